//! Creates a worktree for a branch. A failure is rolled back, and what a kill interrupts is completed later.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::base::{Base, base_of_branch, resolve_name, set_base, set_base_of_branch};
use super::checkout::{
    MAIN_CHECKOUT_KEY, branch_ref, commit_id, common_dir, current_branch, is_in_checkout,
    repository_of,
};
use super::fetch::{fetch_branch, fetch_upstream, without_prompts};
use super::history::is_ancestor;
use super::lock::RepositoryLock;
use super::run::{CallerEnv, Git, args};
use super::task::Task;
use super::worktrees::{self, WorktreeEntry};
use super::{include, remove};
use crate::system::OffLoop;

/// How long a remote gets to say whether it has a branch. After that, the branch is not fetched.
const LS_REMOTE_TIMEOUT: Duration = Duration::from_secs(5);
const ROLLBACK_TIMEOUT: Duration = Duration::from_secs(60);
/// The reason with which a worktree is locked in git until it is complete.
pub(super) const UNFINISHED_REASON: &str = "cuebar has not finished making it";

/// What opening a branch's worktree takes.
pub struct WorktreePlan {
    /// The main checkout, or the bare repository.
    pub repository: PathBuf,
    /// The checkout that settings, ignored files and submodules come from.
    pub source: Option<PathBuf>,
    /// The branch's worktree, if it has a complete one.
    pub existing: Option<Task>,
    branch: String,
    /// The base's full ref, or its commit id.
    pub base: String,
    /// The base with its upstream, as they were before the fetch.
    found_base: Option<Base>,
    /// Whether the user named the base, which then replaces any base recorded for the branch.
    is_base_explicit: bool,
    /// A remote that has said that it has no such branch. Its tracking ref is left from an earlier branch.
    remote_without_branch: std::sync::OnceLock<String>,
}

/// How to make a worktree.
pub struct WorktreeOptions<'a> {
    /// Ignored files to copy, besides those of `.worktreeinclude`.
    pub copy: &'a [String],
    pub env: &'a CallerEnv,
    /// The environment for a fetch that asks nothing, or `None` if nothing is to be fetched.
    pub fetch_env: Option<&'a CallerEnv>,
    pub has_setup: bool,
    /// Whether a remote is asked for a branch of this name, to start from that.
    pub may_be_on_remote: bool,
}

/// A complete worktree.
pub struct MadeWorktree {
    pub task: Task,
    /// What went wrong without keeping it from being made.
    pub notices: Vec<String>,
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
    // Git fails to list worktrees while it adds one.
    let _lock = RepositoryLock::acquire(main)?;
    let entries = worktrees::list(main)?;
    if worktrees::position_of(&entries, branch) == Some(0) {
        bail!("{branch} is checked out in {main_path} already");
    }
    let existing = complete_worktree(git.off_loop, &entries, branch)?;
    if let (Some(task), Some(_)) = (&existing, base) {
        set_base(main, task, branch, &resolved)?;
    }
    Ok(WorktreePlan {
        source: include::source_checkout(git, &entries),
        found_base: Base::find(main, &resolved, Some(branch))?,
        repository,
        existing,
        branch: branch.to_owned(),
        base: resolved,
        is_base_explicit: base.is_some(),
        remote_without_branch: Default::default(),
    })
}

/// Returns `wanted`, or that with a number, so that no local or remote branch has the name and `is_taken`
/// does not hold for it.
pub fn unused_branch_like(
    git: &Git,
    wanted: &str,
    is_taken: impl Fn(&str) -> bool,
) -> Result<String> {
    let refs = git.lines([
        "for-each-ref",
        "--format=%(refname)",
        "refs/heads",
        "refs/remotes",
    ])?;
    let mut used = std::collections::HashSet::new();
    for reference in &refs {
        let remote = || Some(reference.strip_prefix("refs/remotes/")?.split_once('/')?.1);
        let Some(name) = reference.strip_prefix("refs/heads/").or_else(remote) else {
            continue;
        };
        // `fix/login` leaves no room for `fix`, and some file systems ignore case.
        let ends = name.match_indices('/').map(|it| it.0).chain([name.len()]);
        used.extend(ends.map(|end| name[..end].to_lowercase()));
    }
    let numbered = (2..).map(|number| format!("{wanted}-{number}"));
    let mut names = std::iter::once(wanted.to_owned()).chain(numbered);
    let is_free = |name: &String| !used.contains(&name.to_lowercase()) && !is_taken(name);
    names.find(is_free).context("no name is free")
}

fn complete_worktree(
    off_loop: &OffLoop,
    entries: &[WorktreeEntry],
    branch: &str,
) -> Result<Option<Task>> {
    worktrees::position_of(entries, branch)
        .map(|index| &entries[index])
        .filter(|it| it.path.is_dir() && !it.is_unfinished())
        .map(|it| Task::require(off_loop, &it.path))
        .transpose()
}

impl WorktreePlan {
    /// Creates the worktree in `REPOSITORY.worktrees/BRANCH`, and the branch if needed.
    pub fn create(&self, off_loop: &OffLoop, options: &WorktreeOptions) -> Result<MadeWorktree> {
        let (git, branch) = (&Git::new(off_loop, &self.repository), &self.branch);
        let mut notices = Vec::new();
        if let Some(env) = options.fetch_env {
            if let Some(Err(error)) =
                (self.found_base.as_ref()).map(|it| fetch_upstream(git, it, env))
            {
                notices.push(format!("{error:#}"));
            }
            if options.may_be_on_remote {
                self.fetch_own_branch(git, env)?;
            }
        }

        let _lock = RepositoryLock::acquire(git)?;
        let entries = worktrees::list(git)?;
        // Another command may have made it during the fetch.
        if let Some(task) = complete_worktree(off_loop, &entries, branch)? {
            return Ok(MadeWorktree { task, notices });
        }
        if let Some(task) = self.clear_leftovers(git, &entries)? {
            self.finish(git, &task, options, &mut notices)?;
            return Ok(MadeWorktree { task, notices });
        }
        let common_dir = common_dir(git)?;
        let is_new = commit_id(git, &branch_ref(branch))?.is_none();
        let root = self.create_folder(&worktrees::list(git)?)?;
        let mut make = || {
            if is_new {
                self.create_branch(git)?;
            }
            let task = self.check_out(&git.with_env(options.env), &root, &mut notices)?;
            self.finish(git, &task, options, &mut notices)?;
            anyhow::Ok(task)
        };
        match make() {
            Ok(task) => Ok(MadeWorktree { task, notices }),
            Err(error) => {
                self.roll_back(&common_dir, &root, is_new);
                Err(error.context("no worktree was made"))
            }
        }
    }

    /// Names the ignored files that look needed, which are copied only if somebody asks for them.
    pub fn suggested_files(&self, off_loop: &OffLoop) -> Vec<String> {
        let source = self.source.as_ref().map(|it| Git::new(off_loop, it));
        source.map_or(Vec::new(), |it| include::suggest_files(&it))
    }

    /// Removes the branch's worktree if its folder was deleted by hand, or if its making was interrupted
    /// before its files were checked out. Returns it if that was interrupted later.
    fn clear_leftovers(&self, git: &Git, entries: &[WorktreeEntry]) -> Result<Option<Task>> {
        for entry in entries.iter().skip(1) {
            let is_own = entry.branch.as_ref() == Some(&self.branch);
            let checked_out = task_if_checkout_finished(git.off_loop, &entry.path);
            match (entry.is_unfinished(), checked_out) {
                (true, Some(task)) if is_own => return Ok(Some(task)),
                (true, None) if is_own || entry.branch.is_none() => {
                    discard(&common_dir(git)?, &entry.path)
                }
                (false, _) if is_own => remove::forget_deleted(git, entry)?,
                _ => {}
            }
        }
        Ok(None)
    }

    /// Creates the branch from a remote's branch of that name, or else from the base.
    fn create_branch(&self, git: &Git) -> Result<()> {
        let branch = &self.branch;
        // The settings come first, so that a kill leaves no branch without them.
        set_base_of_branch(git, branch, &self.base)?;
        let mut start = self.start_in_base(git)?;
        for remote in remotes(git)? {
            if self.remote_without_branch.get() != Some(&remote)
                && let Some(commit) = commit_id(git, &self.tracking_ref(&remote))?
            {
                // Set the upstream by hand, because `--track` fails in a single-branch clone.
                git.run(["config", &format!("branch.{branch}.remote"), &remote])?;
                git.run([
                    "config",
                    &format!("branch.{branch}.merge"),
                    &branch_ref(branch),
                ])?;
                start = commit;
                break;
            }
        }
        git.run(["branch", "--quiet", "--no-track", branch, &start])
    }

    /// Returns the base, or its upstream if the base is a local branch that only lags behind that.
    fn start_in_base(&self, git: &Git) -> Result<String> {
        let local = (self.found_base.as_ref()).filter(|it| it.reference == self.base);
        Ok(match local.and_then(|it| it.upstream.as_ref()) {
            Some(upstream) if is_ancestor(git, &self.base, &upstream.reference)? => {
                upstream.reference.clone()
            }
            _ => self.base.clone(),
        })
    }

    /// Runs `git worktree add`. Like git, it keeps a worktree whose `post-checkout` hook fails.
    fn check_out(&self, git: &Git, root: &Path, notices: &mut Vec<String>) -> Result<Task> {
        let add = args("worktree add --quiet --lock --reason", &[UNFINISHED_REASON]);
        let add = add.into_iter().map(Path::new);
        let Err(error) = git.run(add.chain([root, Path::new(&self.branch)])) else {
            return Task::require(git.off_loop, root);
        };
        let Some(task) = task_if_checkout_finished(git.off_loop, root) else {
            return Err(error);
        };
        git.off_loop.check_deadline("git")?;
        let output = format!("{error:#}");
        let output = output.trim_start_matches("git: ");
        notices.push(format!("the post-checkout hook failed: {output}"));
        Ok(task)
    }

    /// Does all that follows the checkout. Each step can be done again after a kill.
    fn finish(
        &self,
        git: &Git,
        task: &Task,
        options: &WorktreeOptions,
        notices: &mut Vec<String>,
    ) -> Result<()> {
        let (there, sources) = (git.at(&task.root), Vec::from_iter(self.source.clone()));
        notices.extend(include::check_out_submodules(
            &there,
            &sources,
            options.env,
        )?);
        if let Some(source) = &self.source {
            notices.extend(include::copy_files(&git.at(source), task, options.copy)?);
        }
        record_main_checkout(git)?;
        let base = match base_of_branch(git, &self.branch)? {
            Some(recorded) if !self.is_base_explicit => recorded,
            _ => self.base.clone(),
        };
        set_base(git, task, &self.branch, &base)?;
        task.update(git.off_loop, |task| task.needs_setup = options.has_setup)?;
        git.run([Path::new("worktree"), Path::new("unlock"), &task.root])
    }

    fn tracking_ref(&self, remote: &str) -> String {
        format!("refs/remotes/{remote}/{}", self.branch)
    }

    /// Fetches a branch that is not here yet from the preferred remote, if that has it.
    fn fetch_own_branch(&self, git: &Git, env: &CallerEnv) -> Result<()> {
        let (branch, reference) = (&self.branch, branch_ref(&self.branch));
        let Some(remote) = remotes(git)?.into_iter().next() else {
            return Ok(());
        };
        let deadline = git.off_loop.with_timeout(LS_REMOTE_TIMEOUT);
        let brief = without_prompts(&Git::new(&deadline, &git.folder), env);
        let ls_remote = ["ls-remote", "--exit-code", "--", &remote, &reference];
        if commit_id(git, &reference)?.is_some() {
            return Ok(());
        }
        match brief.output(ls_remote).map(|it| it.status.code()) {
            Ok(Some(0)) => {}
            Ok(Some(2)) => {
                self.remote_without_branch.get_or_init(|| remote);
                return Ok(());
            }
            _ => return Ok(()),
        }
        let into = self.tracking_ref(&remote);
        let fetch = || fetch_branch(&without_prompts(git, env), &remote, &reference, &into);
        // A fetch reads every worktree's HEAD, so it can fail while another worktree is being added.
        fetch()
            .or_else(|_| RepositoryLock::acquire(git).and_then(|_lock| fetch()))
            .with_context(|| format!("{remote} has {branch}, but it cannot be fetched"))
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
                    Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {
                        // An interrupted attempt may have left an empty folder.
                        if std::fs::remove_dir(&root).is_ok() {
                            continue;
                        }
                    }
                    result => return result.map(|()| root).with_context(context),
                }
            }
            number += 1;
            root = parent.join(format!("{name}-{number}"));
        }
    }

    /// Removes what a failed [`Self::create`] made. It has its own deadline, as the failure may be a timeout.
    fn roll_back(&self, common_dir: &Path, root: &Path, is_branch_new: bool) {
        let off_loop = OffLoop::new(ROLLBACK_TIMEOUT, Default::default());
        let git = Git::new(&off_loop, &self.repository);
        discard(common_dir, root);
        root.parent().map(remove_worktrees_folder_if_empty);
        // Errors are ignored, because the failure may have come before any of these things existed.
        if is_branch_new && git.run(["branch", "--quiet", "-D", &self.branch]).is_err() {
            // Git needs room on the disk even to delete a branch.
            for folder in [common_dir, &common_dir.join("logs")] {
                let _ = std::fs::remove_file(folder.join(branch_ref(&self.branch)));
            }
            let _ = git.run([
                "config",
                "--remove-section",
                &format!("branch.{}", self.branch),
            ]);
        }
    }
}

/// Lists the remotes, with `origin` first.
fn remotes(git: &Git) -> Result<Vec<String>> {
    let mut remotes = git.lines(["remote"])?;
    remotes.sort_by_key(|remote| remote != "origin");
    Ok(remotes)
}

/// Returns the task in `root` if git got to the end of its checkout, which is when it writes the index.
fn task_if_checkout_finished(off_loop: &OffLoop, root: &Path) -> Option<Task> {
    Task::at(off_loop, root).filter(|task| task.git_dir.join("index").exists())
}

/// Deletes a worktree that nobody has been given. Git itself refuses one that is half made.
fn discard(common_dir: &Path, root: &Path) {
    let git_dir = worktrees::git_dir_of(common_dir, root);
    for folder in [root].into_iter().chain(git_dir.as_deref()) {
        // Whatever stays is in the way of the next attempt, which then reports it.
        let _ = std::fs::remove_dir_all(folder);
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
