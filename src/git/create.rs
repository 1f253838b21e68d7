//! Creates a worktree for a branch, and rolls back if any step fails.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::base::{base_of_branch, resolve_name, set_base};
use super::checkout::{
    MAIN_CHECKOUT_KEY, branch_ref, commit_id, current_branch, is_in_checkout, repository_of,
};
use super::include;
use super::lock::RepositoryLock;
use super::run::{CallerEnv, Git, args};
use super::task::Task;
use super::worktrees::{self, WorktreeEntry};
use crate::system::OffLoop;

/// How long a remote gets to say whether it has a branch. After that, the branch is not fetched.
const LS_REMOTE_TIMEOUT: Duration = Duration::from_secs(5);
const ROLLBACK_TIMEOUT: Duration = Duration::from_secs(60);

/// Whether a branch already has a worktree, or one must be created.
pub enum WorktreePlan {
    /// The root folder of the branch's worktree.
    Existing(PathBuf),
    New(NewWorktree),
}

/// A worktree that is planned but not yet created.
pub struct NewWorktree {
    repository: PathBuf,
    /// The checkout that ignored files and submodules are copied from.
    pub source: Option<PathBuf>,
    branch: String,
    /// The base's full ref, or its commit id.
    base: String,
    /// Whether the user named the base, which then replaces any base recorded for the branch.
    is_base_explicit: bool,
}

/// Finds the worktree of `branch`, or plans a new one that starts from `base` (by default, the main
/// checkout's HEAD). Changes nothing, except that it records an explicit `base` for an existing worktree.
pub fn plan_worktree(git: &Git, branch: &str, base: Option<&str>) -> Result<WorktreePlan> {
    let repository = repository_of(git)
        .with_context(|| format!("cannot make a worktree from {}", git.folder.display()))?;
    let is_valid = git.run(["check-ref-format", &branch_ref(branch)]).is_ok();
    ensure!(
        is_valid && !branch.starts_with('-') && !["HEAD", "@"].contains(&branch),
        "{branch:?} is not a valid name for a branch"
    );
    let (main, main_path) = (&git.at(&repository), repository.display());
    let default_base = current_branch(main)?.map_or("HEAD".to_owned(), |name| branch_ref(&name));
    let resolved = match base {
        Some(name) => resolve_name(git, name)?
            .with_context(|| format!("there is no branch, tag or commit {name:?} to start from"))?,
        None => resolve_name(main, &default_base)?
            .with_context(|| format!("{main_path} has no commit to start from yet"))?,
    };
    let entries = worktrees::list(main)?;
    match worktrees::position_of(&entries, branch) {
        Some(0) => bail!("{branch} is checked out in {main_path} already"),
        Some(index) if entries[index].path.is_dir() => {
            if base.is_some() {
                set_base(
                    main,
                    &Task::require(git.off_loop, &entries[index].path)?,
                    branch,
                    &resolved,
                )?;
            }
            Ok(WorktreePlan::Existing(entries[index].path.clone()))
        }
        _ => Ok(WorktreePlan::New(NewWorktree {
            source: include::source_checkout(git, &entries),
            repository,
            branch: branch.to_owned(),
            base: resolved,
            is_base_explicit: base.is_some(),
        })),
    }
}

impl NewWorktree {
    /// Creates the worktree in `REPOSITORY.worktrees/BRANCH`, and the branch if needed, and returns the
    /// folder. `copy` names ignored files to copy into the worktree.
    pub fn create(&self, off_loop: &OffLoop, copy: &[String], env: &CallerEnv) -> Result<PathBuf> {
        let (git, branch) = (&Git::new(off_loop, &self.repository), &self.branch);
        let _lock = RepositoryLock::acquire(git)?;
        let entries = worktrees::list(git)?;
        // Git still lists a worktree whose folder was deleted by hand.
        let is_stale =
            |it: &&WorktreeEntry| it.branch.as_ref() == Some(branch) && !it.path.exists();
        if let Some(stale) = entries.iter().find(is_stale) {
            git.run(["worktree", "remove", &stale.path.to_string_lossy()])?;
        }
        let reference = branch_ref(branch);
        let is_new = commit_id(git, &reference)?.is_none();
        let remote = is_new.then(|| self.find_remote(git, env));
        let remote = remote.transpose()?.flatten();
        let root = self.create_folder(&entries)?;
        let mut created_branch = false;
        let mut populate = || {
            if is_new {
                let start = match &remote {
                    Some(remote) => &format!("refs/remotes/{remote}/{branch}"),
                    None => &self.base,
                };
                git.run(["branch", "--quiet", "--no-track", branch, start])?;
                created_branch = true;
            }
            // Set the upstream by hand, because `--track` fails in a single-branch clone.
            if let Some(remote) = &remote {
                git.run(["config", &format!("branch.{branch}.remote"), remote])?;
                git.run(["config", &format!("branch.{branch}.merge"), &reference])?;
            }
            let add = ["worktree", "add", "--quiet"].map(Path::new).into_iter();
            let add = add.chain([&root, Path::new(branch)]);
            git.with_env(env).run(add)?;
            include::check_out_submodules(&git.at(&root), self.source.as_deref(), env)?;
            if let Some(source) = &self.source {
                include::copy_files(&git.at(source), &root, copy)?;
            }
            record_main_checkout(git)?;
            let earlier_base = if is_new || self.is_base_explicit {
                None
            } else {
                base_of_branch(git, branch)?
            };
            set_base(
                git,
                &Task::require(off_loop, &root)?,
                branch,
                earlier_base.as_ref().unwrap_or(&self.base),
            )
        };
        if let Err(error) = populate() {
            self.roll_back(&root, created_branch);
            return Err(error.context("no worktree was made"));
        }
        Ok(root.canonicalize()?)
    }

    /// Returns a remote that has the branch, preferring `origin`. Only the preferred remote is asked and
    /// fetched from. The others count if the branch was fetched from them before.
    fn find_remote(&self, git: &Git, env: &CallerEnv) -> Result<Option<String>> {
        let (branch, reference) = (&self.branch, branch_ref(&self.branch));
        let mut remotes = git.lines(["remote"])?;
        remotes.sort_by_key(|remote| remote != "origin");
        let tracking_ref = |remote: &String| format!("refs/remotes/{remote}/{branch}");
        if let Some(first) = remotes.first() {
            let deadline = git.off_loop.with_timeout(LS_REMOTE_TIMEOUT);
            let ls_remote = ["ls-remote", "--exit-code", "--", first, &reference];
            let brief = Git::new(&deadline, &git.folder).with_env(env);
            if brief.run(ls_remote).is_ok() {
                let fetch = "fetch --quiet --no-tags --no-write-fetch-head --no-auto-gc --";
                let refspec = format!("+{reference}:{}", tracking_ref(first));
                git.with_env(env)
                    .run(args(fetch, &[first, &refspec]))
                    .with_context(|| format!("{first} has {branch}, but it cannot be fetched"))?;
            }
        }
        for remote in remotes {
            if commit_id(git, &tracking_ref(&remote))?.is_some() {
                return Ok(Some(remote));
            }
        }
        Ok(None)
    }

    /// Creates the worktree's empty folder. A name that is taken gets a number: the branches `a/b` and
    /// `a-b` would otherwise share a folder.
    fn create_folder(&self, entries: &[WorktreeEntry]) -> Result<PathBuf> {
        let parent = worktrees_folder(&self.repository)?;
        let context = || format!("cannot make a folder in {}", parent.display());
        let name = self.branch.replace('/', "-");
        let (mut root, mut number) = (parent.join(&name), 1);
        loop {
            if entries.iter().all(|other| other.path != root) {
                match std::fs::create_dir(&root) {
                    Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
                    result => return result.map(|()| root).with_context(context),
                }
            }
            number += 1;
            root = parent.join(format!("{name}-{number}"));
        }
    }

    /// Removes what a failed [`Self::create`] made. It has its own deadline, as the failure may be a timeout.
    fn roll_back(&self, root: &Path, created_branch: bool) {
        let off_loop = OffLoop::new(ROLLBACK_TIMEOUT, Default::default());
        let (git, path) = (
            Git::new(&off_loop, &self.repository),
            root.to_string_lossy(),
        );
        // Errors are ignored, because the failure may have come before any of these things existed.
        let _ = git.run(["worktree", "remove", "--force", "--force", &path]);
        let _ = std::fs::remove_dir_all(root);
        let _ = root.parent().map(std::fs::remove_dir);
        if created_branch {
            let _ = git.run(["branch", "--quiet", "-D", &self.branch]);
        }
    }
}

/// Makes the folder that holds a repository's worktrees, and returns it.
pub(super) fn worktrees_folder(repository: &Path) -> Result<PathBuf> {
    let folder = PathBuf::from(format!("{}.worktrees", repository.display()));
    let context = || format!("cannot make a folder in {}", folder.display());
    std::fs::create_dir_all(&folder).with_context(context)?;
    // A submodule's worktrees would otherwise be untracked files of the repository around it.
    if is_in_checkout(&folder) {
        std::fs::write(folder.join(".gitignore"), "*\n").with_context(context)?;
    }
    Ok(folder)
}

/// Removes a folder that [`worktrees_folder`] made, once it holds no worktree.
pub(super) fn remove_worktrees_folder_if_empty(folder: &Path) {
    let is_own = |entry: std::fs::DirEntry| entry.file_name() == ".gitignore";
    if folder.extension().is_some_and(|it| it == "worktrees")
        && folder.read_dir().is_ok_and(|it| it.flatten().all(is_own))
    {
        let _ = std::fs::remove_file(folder.join(".gitignore"));
        let _ = std::fs::remove_dir(folder);
    }
}

/// Stores the main checkout's path under [`MAIN_CHECKOUT_KEY`], if git could not find it from a worktree.
fn record_main_checkout(main: &Git) -> Result<()> {
    if main.folder.join(".git").is_file() && main.query(["config", "core.worktree"])?.is_none() {
        main.run(["config", MAIN_CHECKOUT_KEY, &main.folder.to_string_lossy()])?;
    }
    Ok(())
}
