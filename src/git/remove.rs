//! Works out what removing a worktree would lose, and removes the worktree.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::base::{Base, base_of, base_of_branch, replace_base};
use super::checkout::{branch_ref, commit_id, current_branch, current_checkout, repository_of};
use super::land::{inherit_squashes, merged_into};
use super::lock::RepositoryLock;
use super::run::Git;
use super::task::Task;
use super::worktrees::{self, WorktreeEntry};
use crate::protocol::Removal;

/// Branches that are never deleted with their worktree, even if they are merged.
const PROTECTED_BRANCHES: [&str; 4] = ["main", "master", "develop", "trunk"];

/// Lists what would be lost by removing a worktree, and whether its branch is merged and can be deleted.
pub fn plan_removal(git: &Git, branch_or_path: &str) -> Result<Removal> {
    let repository = &git.at(repository_of(git)?);
    let entries = worktrees::list(repository)?;
    let path = git.folder.join(branch_or_path).canonicalize();
    let path = path.unwrap_or_else(|_| branch_or_path.into());
    let by_branch = worktrees::position_of(&entries, branch_or_path);
    let index = by_branch.or_else(|| entries.iter().position(|it| it.path == path));
    let index = index.with_context(|| {
        format!("there is no worktree {branch_or_path:?}; `cuebar worktree list` names them")
    })?;
    let (worktree, root) = (&entries[index], &entries[index].path);
    if index == 0 {
        bail!("{} is a main checkout, not a worktree", root.display());
    }
    ensure!(
        !worktree.is_locked,
        "the worktree is locked; unlock it with `git worktree unlock`"
    );
    let is_nested = |other: &&WorktreeEntry| other.path != *root && other.path.starts_with(root);
    if let Some(nested) = entries.iter().find(is_nested) {
        let nested = nested.path.display();
        bail!("the worktree holds another, {nested}; remove that first");
    }
    let mut removal = Removal {
        path: root.clone(),
        branch: worktree.branch.clone(),
        ..Removal::default()
    };
    if let (None, Some(head)) = (&worktree.branch, &worktree.head) {
        let on_no_ref = [head, "--not", "--branches", "--tags", "--remotes"];
        removal.commits = commit_summaries(repository, &on_no_ref)?;
    }
    let is_intact = root.join(".git").exists();
    if is_intact {
        collect_losses(&git.at(root), "", &mut removal)?;
        // An ignored file is not lost if the main checkout has an identical one.
        let is_copy =
            |name: &str| has_same_content(&root.join(name), &repository.folder.join(name));
        removal.ignored.retain(|name| !is_copy(name));
    } else {
        // An earlier removal was interrupted. Git cannot classify the files, so all count as uncommitted.
        let files = root.read_dir().into_iter().flatten().flatten();
        let names = files.map(|entry| entry.file_name().to_string_lossy().into());
        removal.uncommitted = names.collect();
    }
    if let (Some(branch), Some(tip)) = (&worktree.branch, &worktree.head)
        && !PROTECTED_BRANCHES.contains(&branch.as_str())
    {
        let mut bases = Vec::new();
        if is_intact {
            bases.extend(base_of(git, &current_checkout(&git.at(root))?)?);
        }
        if let Some(name) = current_branch(repository)? {
            bases.extend(Base::find(repository, &branch_ref(&name), None)?);
        }
        let task = Task::find(git.off_loop, root);
        for base in bases.iter().filter(|it| it.reference.starts_with("refs/")) {
            removal.deletes_branch |= merged_into(repository, task.as_ref(), base, tip)?.is_some();
        }
    }
    Ok(removal)
}

/// Whether both paths are regular files, under 1 MiB, with the same bytes.
fn has_same_content(one: &Path, other: &Path) -> bool {
    let read = |file: &Path| match file.metadata() {
        Ok(metadata) if metadata.is_file() && metadata.len() < 1 << 20 => std::fs::read(file).ok(),
        _ => None,
    };
    read(one).is_some_and(|bytes| Some(bytes) == read(other))
}

/// Returns the short id and subject of each commit that `revisions` selects.
fn commit_summaries(git: &Git, revisions: &[&str]) -> Result<Vec<String>> {
    let log = ["log", "-z", "--no-show-signature", "--format=%h %s"];
    git.records([&log, revisions, &["--"]].concat())
}

/// Adds to `removal` the uncommitted and ignored files of a checkout and of the repositories nested in it,
/// and the commits that only those repositories have. `prefix` is the checkout's path in the worktree.
fn collect_losses(git: &Git, prefix: &str, removal: &mut Removal) -> Result<()> {
    let prefixed = |name: &String| format!("{prefix}{name}");
    let status = worktrees::status(git, &["--ignored"])?;
    let edits = [status.uncommitted, hidden_edits(git)?].concat();
    removal.uncommitted.extend(edits.iter().map(prefixed));
    removal.ignored.extend(status.ignored.iter().map(prefixed));
    for path in nested_repositories(git)? {
        let nested = git.at(git.folder.join(&path));
        // A nested repository's history is stored with the worktree, and is deleted with it.
        let unpushed = commit_summaries(&nested, &["--all", "--not", "--remotes"])?;
        let in_main = git.at(repository_of(git)?.join(&path));
        for summary in unpushed {
            let id = summary.split(' ').next().unwrap_or_default();
            let main_has_it = in_main.folder != nested.folder
                && in_main.folder.join(".git").exists()
                && commit_id(&in_main, id).is_ok_and(|it| it.is_some());
            if !main_has_it {
                removal.commits.push(format!("{prefix}{path}: {summary}"));
            }
        }
        collect_losses(&nested, &format!("{prefix}{path}/"), removal)?;
    }
    Ok(())
}

/// Lists the repositories inside a checkout that `git status` does not show: submodules, repositories
/// that were added with `git add`, and tracked folders in which somebody ran `git init`.
fn nested_repositories(git: &Git) -> Result<Vec<String>> {
    let index = git.records(["ls-files", "-z", "--stage"])?;
    let mut folders = BTreeSet::new();
    for (fields, path) in index.iter().filter_map(|entry| entry.split_once('\t')) {
        let is_gitlink = fields.starts_with("160000 ");
        folders.extend(Path::new(path).ancestors().skip(usize::from(!is_gitlink)));
    }
    folders.remove(Path::new(""));
    let is_repository = |folder: &Path| !folder.is_symlink() && folder.join(".git").exists();
    folders.retain(|folder| is_repository(&git.folder.join(folder)));
    Ok(folders.iter().map(|it| it.display().to_string()).collect())
}

/// Lists the edited files that `git status` misses because they are `skip-worktree` or `assume-unchanged`.
fn hidden_edits(git: &Git) -> Result<Vec<String>> {
    let mut edited = Vec::new();
    for entry in git.records(["ls-files", "-z", "-v", "--stage"])? {
        if let Some((fields, path)) = entry.split_once('\t')
            && fields.starts_with(|tag: char| tag == 'S' || tag.is_ascii_lowercase())
            && let Ok(metadata) = git.folder.join(path).symlink_metadata()
            && metadata.is_file()
            && !fields.contains(&git.line(["hash-object", "--", path])?)
        {
            edited.push(path.to_owned());
        }
    }
    Ok(edited)
}

/// Removes a worktree, and its branch if that is merged, and returns a message for the user. Fails if more
/// would be lost than the user `agreed` to. `repository` must run outside the worktree.
pub fn remove_worktree(repository: &Git, agreed: &Removal) -> Result<String> {
    let _lock = RepositoryLock::acquire(repository)?;
    let path = agreed.path.to_string_lossy();
    let current = plan_removal(repository, &path)?;
    if let Some(more) = current.first_unagreed_loss(agreed) {
        bail!("the worktree is kept, since {more} would be lost too");
    }
    if current.path.exists() && !current.path.join(".git").exists() {
        std::fs::remove_dir_all(&current.path).with_context(|| format!("cannot remove {path}"))?;
    }
    // Git needs `--force` for a worktree that has submodules or uncommitted files.
    repository.run(["worktree", "remove", "--force", &path])?;
    if let Some(parent) = current.path.parent()
        && parent.extension().is_some_and(|it| it == "worktrees")
    {
        // This fails, as intended, while `REPOSITORY.worktrees` is not empty.
        let _ = std::fs::remove_dir(parent);
    }
    Ok(match &current.branch {
        Some(branch) if current.deletes_branch && agreed.deletes_branch => {
            if let Some(base) = base_of_branch(repository, branch)? {
                inherit_squashes(
                    repository,
                    branch,
                    &replace_base(repository, branch, &base)?,
                )?;
            }
            let deleted = repository.query(["branch", "--quiet", "-D", branch])?;
            deleted.with_context(|| format!("removed {path}, but cannot delete {branch}"))?;
            format!("Removed {path} and the merged branch {branch}")
        }
        Some(branch) => format!("Removed {path}. The branch {branch} is kept"),
        None => format!("Removed {path}"),
    })
}
