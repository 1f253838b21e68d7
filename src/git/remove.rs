//! Finds all that would go with a worktree, and removes it.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::checkout::{Base, base_of, branch_of, commit_of, hand_down_base, repository_of};
use super::lock::RepositoryLock;
use super::run::{ask, git, names};
use super::worktrees;
use crate::protocol::Removal;
use crate::system::OffLoop;

/// These are never deleted, whatever they are merged into.
const LASTING: [&str; 4] = ["main", "master", "develop", "trunk"];

/// `which` is the worktree's branch or its folder.
pub fn plan_removal(off_loop: &OffLoop, folder: &Path, which: &str) -> Result<Removal> {
    let repository = repository_of(off_loop, folder)?;
    let listed = worktrees::list(off_loop, &repository)?;
    let as_path = folder
        .join(which)
        .canonicalize()
        .unwrap_or_else(|_| which.into());
    let by_branch = listed
        .iter()
        .position(|it| it.branch.as_deref() == Some(which));
    let place = by_branch.or_else(|| listed.iter().position(|it| it.path == as_path));
    let place = place.with_context(|| {
        format!("there is no worktree {which:?}; `cuebar worktree list` names them")
    })?;
    let worktree = &listed[place];
    let root = &worktree.path;
    ensure!(
        place > 0,
        "{} is a main checkout, not a worktree",
        root.display()
    );
    ensure!(
        !worktree.is_locked,
        "the worktree is locked; unlock it with `git worktree unlock`"
    );
    if let Some(inner) = listed
        .iter()
        .find(|other| other.path != *root && other.path.starts_with(root))
    {
        bail!(
            "the worktree holds another, {}; remove that first",
            inner.path.display()
        );
    }
    let mut removal = Removal {
        path: root.clone(),
        branch: worktree.branch.clone(),
        ..Removal::default()
    };
    if let Some(head) = worktree.head.as_ref().filter(|_| worktree.branch.is_none()) {
        removal.commits = subjects(
            off_loop,
            &repository,
            &[head, "--not", "--branches", "--tags", "--remotes"],
        )?;
    }
    let is_whole = root.join(".git").exists();
    if is_whole {
        gather(off_loop, root, "", &mut removal)?;
        // A copy of the main checkout's own file is no loss.
        removal
            .ignored
            .retain(|name| !is_same_file(&root.join(name), &repository.join(name)));
    } else {
        // A removal was cut short, and git can no longer tell what is what.
        let left = root.read_dir().into_iter().flatten().flatten();
        removal.uncommitted = left
            .map(|entry| entry.file_name().to_string_lossy().into())
            .collect();
    }
    if let (Some(branch), Some(tip)) = (&worktree.branch, &worktree.head)
        && !LASTING.contains(&branch.as_str())
    {
        let base = if is_whole {
            base_of(off_loop, root)?
        } else {
            None
        };
        let main =
            branch_of(off_loop, &repository)?.map(|name| Base::new(format!("refs/heads/{name}")));
        for base in base.into_iter().chain(main) {
            // A pull request is merged on the remote.
            for name in [
                base.reference.clone(),
                format!("{}@{{upstream}}", base.name),
            ] {
                let Ok(Some(commit)) = commit_of(off_loop, &repository, &name) else {
                    continue;
                };
                removal.deletes_branch = removal.deletes_branch
                    || super::history::is_contained(off_loop, &repository, &commit, tip)?;
            }
        }
    }
    Ok(removal)
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    let read = |file: &Path| {
        file.metadata()
            .ok()
            .filter(|it| it.is_file() && it.len() < 1 << 20)
            .and_then(|_| std::fs::read(file).ok())
    };
    read(one).is_some_and(|bytes| Some(bytes) == read(other))
}

fn subjects(off_loop: &OffLoop, folder: &Path, range: &[&str]) -> Result<Vec<String>> {
    names(
        off_loop,
        folder,
        &[
            &["log", "-z", "--no-show-signature", "--format=%h %s"],
            range,
            &["--"],
        ]
        .concat(),
    )
}

/// Adds what a checkout and the repositories inside it hold, each name after `prefix`.
fn gather(off_loop: &OffLoop, root: &Path, prefix: &str, removal: &mut Removal) -> Result<()> {
    let whole = |name: String| format!("{prefix}{name}");
    let status = worktrees::status(off_loop, root, &["--ignored"])?;
    let edits = status
        .uncommitted
        .into_iter()
        .chain(hidden_edits(off_loop, root)?);
    removal.uncommitted.extend(edits.map(whole));
    removal
        .ignored
        .extend(status.ignored.into_iter().map(whole));
    for path in inner_repositories(off_loop, root)? {
        let inner = root.join(&path);
        // Its history is stored in the worktree, and goes with it.
        let own = subjects(off_loop, &inner, &["--all", "--not", "--remotes"])?;
        let main = repository_of(off_loop, root)?.join(&path);
        let is_in_main = |line: &String| {
            let id = line.split(' ').next().unwrap_or_default();
            main != inner
                && main.join(".git").exists()
                && commit_of(off_loop, &main, id).is_ok_and(|it| it.is_some())
        };
        removal.commits.extend(
            own.iter()
                .filter(|line| !is_in_main(line))
                .map(|line| format!("{prefix}{path}: {line}")),
        );
        gather(off_loop, &inner, &format!("{prefix}{path}/"), removal)?;
    }
    Ok(())
}

/// The repositories inside a checkout that `git status` does not list: submodules, repositories
/// that were added as they stood, and tracked folders in which somebody ran `git init`.
fn inner_repositories(off_loop: &OffLoop, root: &Path) -> Result<Vec<String>> {
    let index = names(off_loop, root, &["ls-files", "-z", "--stage"])?;
    let mut folders = BTreeSet::new();
    for (about, path) in index.iter().filter_map(|entry| entry.split_once('\t')) {
        let is_gitlink = about.starts_with("160000 ");
        folders.extend(Path::new(path).ancestors().skip(usize::from(!is_gitlink)));
    }
    folders.remove(Path::new(""));
    let is_repository = |folder: &&Path| {
        let folder = root.join(folder);
        !folder.is_symlink() && folder.join(".git").exists()
    };
    let found = folders.into_iter().filter(is_repository);
    Ok(found.map(|it| it.to_string_lossy().into()).collect())
}

/// Edits to files that git has been told not to look at.
fn hidden_edits(off_loop: &OffLoop, root: &Path) -> Result<Vec<String>> {
    let mut edited = Vec::new();
    for entry in names(off_loop, root, &["ls-files", "-z", "-v", "--stage"])? {
        let Some((about, path)) = entry.split_once('\t') else {
            continue;
        };
        let is_unwatched = about.starts_with(|tag: char| tag == 'S' || tag.is_ascii_lowercase());
        if is_unwatched
            && root
                .join(path)
                .symlink_metadata()
                .is_ok_and(|it| it.is_file())
        {
            let id = git(off_loop, root, &["hash-object", "--", path])?;
            edited.extend((!about.contains(&id)).then(|| path.to_owned()));
        }
    }
    Ok(edited)
}

/// Returns what was done, in words. `repository` must outlast the worktree.
pub fn remove_worktree(off_loop: &OffLoop, repository: &Path, agreed: &Removal) -> Result<String> {
    let _lock = RepositoryLock::acquire(off_loop, repository)?;
    let path = agreed.path.to_string_lossy();
    let now = plan_removal(off_loop, repository, &path)?;
    if let Some(more) = now.beyond(agreed) {
        bail!("the worktree is kept, since {more} would be lost too");
    }
    if now.path.exists() && !now.path.join(".git").exists() {
        std::fs::remove_dir_all(&now.path).with_context(|| format!("cannot remove {path}"))?;
    }
    // Git asks for this much to remove a worktree with submodules, or with any file of its own.
    git(
        off_loop,
        repository,
        &["worktree", "remove", "--force", &path],
    )?;
    // The folder of worktrees goes with its last one.
    let _ = now
        .path
        .parent()
        .filter(|it| it.extension().is_some_and(|it| it == "worktrees"))
        .map(std::fs::remove_dir);
    Ok(match &now.branch {
        Some(branch) if now.deletes_branch && agreed.deletes_branch => {
            hand_down_base(off_loop, repository, branch)?;
            ask(off_loop, repository, &["branch", "--quiet", "-D", branch])?
                .with_context(|| format!("removed {path}, but cannot delete {branch}"))?;
            format!("Removed {path} and the merged branch {branch}")
        }
        Some(branch) => format!("Removed {path}. The branch {branch} is kept"),
        None => format!("Removed {path}"),
    })
}
