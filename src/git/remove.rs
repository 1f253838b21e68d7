//! Removes a worktree, and its branch if that is merged.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail, ensure};

use super::base::{Base, base_of, base_of_branch, replace_base};
use super::checkout::{
    branch_ref, commit_id, common_dir, current_branch, current_checkout, repository_of,
};
use super::create::remove_worktrees_folder_if_empty;
use super::land::{inherit_squashes, merged_into};
use super::lock::RepositoryLock;
use super::run::Git;
use super::task::Task;
use super::worktrees::{self, WorktreeEntry};
use super::{include, losses};
use crate::protocol::Removal;
use crate::system::OffLoop;
use crate::system::script::quote;

/// Branches that are never deleted with their worktree, even if they are merged.
const PROTECTED_BRANCHES: [&str; 4] = ["main", "master", "develop", "trunk"];
/// A deleted branch is kept below this, as `SECONDS/BRANCH`.
const DELETED_REFS: &str = "refs/cuebar/deleted";
const DAYS_KEPT: u64 = 30;

/// What removing a worktree would do.
pub struct RemovalPlan {
    pub removal: Removal,
    /// The main checkout, or the bare repository.
    pub repository: PathBuf,
    /// The checkout whose `.cuebar.toml` counts.
    pub source: Option<PathBuf>,
    /// `None` if the worktree's folder is gone, or has lost its link to the repository.
    pub task: Option<Task>,
    /// The branch's commit, and the base that its children get, if the branch is merged.
    merged: Option<(String, String)>,
}

/// Lists what would be lost by removing a worktree, and whether its branch is merged and can be deleted.
pub fn plan_removal(git: &Git, branch_or_path: &str) -> Result<RemovalPlan> {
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
        worktree.lock_reason.is_none() || worktree.is_unfinished(),
        "the worktree is locked; unlock it with `git worktree unlock`"
    );
    let is_nested = |other: &&WorktreeEntry| other.path != *root && other.path.starts_with(root);
    if let Some(nested) = entries.iter().find(is_nested) {
        let nested = nested.path.display();
        bail!("the worktree holds another, {nested}; remove that first");
    }
    let task = Task::at(git.off_loop, root);
    let merged = find_merge(repository, worktree, task.as_ref())?;
    let record = task.as_ref().and_then(|it| it.read(git.off_loop).ok());
    let mut removal = Removal {
        path: root.clone(),
        branch: worktree.branch.clone(),
        deletes_branch: merged.is_some(),
        failed_teardown: record.and_then(|it| it.failed_teardown),
        ..Removal::default()
    };
    let source = include::source_checkout(repository, &entries);
    let git_dir = worktrees::git_dir_of(&common_dir(repository)?, root);
    losses::collect(
        repository,
        source.as_deref(),
        git_dir.as_deref(),
        &mut removal,
    )?;
    Ok(RemovalPlan {
        removal,
        repository: repository.folder.clone(),
        source,
        task,
        merged,
    })
}

/// If another ref has all the work of the worktree's branch, returns the branch's commit and its base.
fn find_merge(
    repository: &Git,
    worktree: &WorktreeEntry,
    task: Option<&Task>,
) -> Result<Option<(String, String)>> {
    let (Some(branch), Some(tip)) = (&worktree.branch, &worktree.head) else {
        return Ok(None);
    };
    if PROTECTED_BRANCHES.contains(&branch.as_str()) {
        return Ok(None);
    }
    let find = |reference: Option<String>| match reference {
        Some(reference) => Base::find(repository, &reference, Some(branch)),
        None => Ok(None),
    };
    let own_base = match task {
        Some(task) => base_of(repository, &current_checkout(&repository.at(&task.root))?)?,
        None => find(base_of_branch(repository, branch)?)?,
    };
    let main_branch = find(current_branch(repository)?.as_deref().map(branch_ref))?;
    let bases: Vec<Base> = (own_base.into_iter().chain(main_branch))
        .filter(|it| it.reference.starts_with("refs/") && it.reference != branch_ref(branch))
        .collect();
    // A git that is too old to recognise a squash gives an error, and the branch is kept.
    let has_work = |base| merged_into(repository, task, base, tip).is_ok_and(|it| it.is_some());
    let is_merged = bases.iter().any(has_work);
    repository.off_loop.check_deadline("git")?;
    Ok(is_merged.then(|| (tip.clone(), bases[0].reference.clone())))
}

/// Removes a worktree, and its branch if that is merged, and returns a message for the user. Fails if more
/// would be lost than the user `agreed` to. `repository` must run outside the worktree.
///
/// The folder leaves its place in one step. After a kill, the worktree is therefore either whole, or one
/// with no folder, which the same call removes.
pub fn remove_worktree(repository: &Git, agreed: &Removal) -> Result<String> {
    let _lock = RepositoryLock::acquire(repository)?;
    let (root, path) = (&agreed.path, agreed.path.to_string_lossy());
    let plan = plan_removal(repository, &path)?;
    if let Some(more) = plan.removal.first_unagreed_loss(agreed) {
        bail!("the worktree is kept, since {more} would be lost too");
    }
    let trash = trash_of(root);
    if root.exists() {
        delete_folder(repository.off_loop, &trash)?;
        std::fs::rename(root, &trash).with_context(|| format!("cannot remove {path}"))?;
    }
    delete_folder(repository.off_loop, &trash)?;
    // The second `--force` is for a worktree that is still locked as unfinished.
    repository.run(["worktree", "remove", "--force", "--force", &path])?;
    root.parent().map(remove_worktrees_folder_if_empty);
    // What is not pruned now is pruned at the next removal.
    let _ = prune_deleted_branches(repository);
    Ok(match (&plan.removal.branch, &plan.merged) {
        (Some(branch), Some((tip, base))) if agreed.deletes_branch => {
            let kept_as = delete_branch(repository, branch, tip, base)
                .with_context(|| format!("removed {path}, but cannot delete {branch}"))?;
            let [name, kept_as] = [branch, &kept_as].map(|it| quote_if_needed(it));
            format!(
                "Removed {path} and the merged branch {branch}. For {DAYS_KEPT} days, `git branch {name} {kept_as}` brings the branch back"
            )
        }
        (Some(branch), _) => format!("Removed {path}. The branch {branch} is kept"),
        (None, _) => format!("Removed {path}"),
    })
}

/// Has git forget a worktree whose folder is gone, unless its git folder still holds work.
pub(super) fn forget_deleted(repository: &Git, worktree: &WorktreeEntry) -> Result<()> {
    let path = worktree.path.to_string_lossy();
    if let Some((_, [lost, ..])) = plan_removal(repository, &path)?.removal.losses().first() {
        bail!(
            "{path} is gone, but git still keeps {lost} for it; run `cuebar worktree remove` first"
        );
    }
    delete_folder(repository.off_loop, &trash_of(&worktree.path))?;
    repository.run(["worktree", "remove", &path])
}

/// Returns where a worktree's folder is while it is being deleted.
fn trash_of(root: &Path) -> PathBuf {
    let name = root.as_os_str().as_encoded_bytes();
    let id = uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_OID, name);
    root.with_file_name(format!(".cuebar-removing-{id}"))
}

fn delete_folder(off_loop: &OffLoop, folder: &Path) -> Result<()> {
    if !folder.exists() || std::fs::remove_dir_all(folder).is_ok() {
        return Ok(());
    }
    // A module cache, such as Go's, is read-only.
    let _ = off_loop.run(
        std::process::Command::new("chmod")
            .args(["-R", "u+w"])
            .arg(folder),
    );
    std::fs::remove_dir_all(folder).with_context(|| format!("cannot remove {}", folder.display()))
}

/// Deletes a branch that is at `tip`, and gives `base` to its children. Returns the ref that keeps it.
fn delete_branch(git: &Git, branch: &str, tip: &str, base: &str) -> Result<String> {
    ensure!(
        commit_id(git, &branch_ref(branch))?.as_deref() == Some(tip),
        "it has moved"
    );
    let mut seconds = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs();
    // The same name may have been deleted within this second.
    while commit_id(git, &format!("{DELETED_REFS}/{seconds}/{branch}"))?.is_some() {
        seconds += 1;
    }
    let kept_as = format!("{DELETED_REFS}/{seconds}/{branch}");
    git.run(["update-ref", &kept_as, tip])?;
    inherit_squashes(git, branch, &replace_base(git, branch, base)?)?;
    git.run(["branch", "--quiet", "-D", branch])?;
    Ok(kept_as)
}

fn prune_deleted_branches(git: &Git) -> Result<()> {
    let oldest =
        SystemTime::now().duration_since(UNIX_EPOCH)? - Duration::from_secs(DAYS_KEPT * 86_400);
    for reference in git.lines(["for-each-ref", "--format=%(refname)", DELETED_REFS])? {
        let seconds = reference
            .split('/')
            .nth(3)
            .and_then(|it| it.parse::<u64>().ok());
        if seconds.is_some_and(|it| it < oldest.as_secs()) {
            git.run(["update-ref", "-d", &reference])?;
        }
    }
    Ok(())
}

/// Makes a ref's name safe to paste into a shell.
fn quote_if_needed(name: &str) -> String {
    match name
        .chars()
        .all(|it| it.is_alphanumeric() || "/-_.".contains(it))
    {
        true => name.to_owned(),
        false => quote(name),
    }
}
