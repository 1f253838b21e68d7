//! Lists a repository's checkouts and branches, and the uncommitted files of a checkout.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;

use super::base::{Base, base_of};
use super::checkout::{current_branch, current_checkout, repository_of};
use super::create::UNFINISHED_REASON;
use super::run::{Git, args, lossy, split_nul, stdout_if};
use super::task::Task;
use super::{diff, include};
use crate::protocol::{Repository, Worktree};

const MAX_RECENT_BRANCHES: usize = 8;
/// How many worktrees have their changes counted at once.
const COUNTING_THREADS: usize = 4;
/// Git fails to list worktrees during a moment in which it adds one, so it is asked again after this long.
const LIST_RETRY_DELAY: Duration = Duration::from_millis(50);
/// Git's exit code for an option that it does not know.
const USAGE_ERROR: i32 = 129;

/// One entry of `git worktree list`.
#[derive(Default)]
pub struct WorktreeEntry {
    pub path: PathBuf,
    pub branch: Option<String>,
    pub head: Option<String>,
    pub is_bare: bool,
    /// Set, if only to an empty text, while the worktree is locked.
    pub lock_reason: Option<String>,
}

impl WorktreeEntry {
    /// Whether cuebar is making it, or was interrupted while it did.
    pub fn is_unfinished(&self) -> bool {
        self.lock_reason.as_deref() == Some(UNFINISHED_REASON)
    }
}

fn porcelain_records(git: &Git) -> Result<Vec<String>> {
    let output = git.output(["worktree", "list", "--porcelain", "-z"])?;
    // `-z` came with git 2.36.
    if output.status.code() == Some(USAGE_ERROR) {
        return git.lines(["worktree", "list", "--porcelain"]);
    }
    Ok(split_nul(&stdout_if(output, &[0])?).map(lossy).collect())
}

/// Returns the git folder of the worktree that is, or was, in `root`.
pub fn git_dir_of(common_dir: &Path, root: &Path) -> Option<PathBuf> {
    // The link may be relative, and its last two parts may be gone.
    let resolve = |root: &Path| Some(root.parent()?.canonicalize().ok()?.join(root.file_name()?));
    let links_to_root = |git_dir: &PathBuf| {
        let link = std::fs::read_to_string(git_dir.join("gitdir")).unwrap_or_default();
        let link = git_dir.join(link.trim_end_matches(['\r', '\n']));
        link.parent()
            .is_some_and(|it| it == root || resolve(it).is_some_and(|it| Some(it) == resolve(root)))
    };
    let entries = common_dir.join("worktrees").read_dir().ok()?;
    entries.flatten().map(|it| it.path()).find(links_to_root)
}

/// Lists a repository's checkouts. The first is the main checkout or bare repository, where `git` must run.
pub fn list(git: &Git) -> Result<Vec<WorktreeEntry>> {
    let mut entries: Vec<WorktreeEntry> = Vec::new();
    let entry_at = |path: &Path| WorktreeEntry {
        path: path.into(),
        ..WorktreeEntry::default()
    };
    let records = porcelain_records(git).or_else(|_| {
        std::thread::sleep(LIST_RETRY_DELAY);
        porcelain_records(git)
    });
    for line in records? {
        let (key, value) = line.split_once(' ').unwrap_or((&line, ""));
        match (key, entries.last_mut()) {
            // With `--separate-git-dir`, git would give the git folder as the main checkout's path.
            ("worktree", None) => entries.push(entry_at(&git.folder)),
            ("worktree", _) => entries.push(entry_at(Path::new(value))),
            ("branch", Some(it)) => it.branch = value.strip_prefix("refs/heads/").map(Into::into),
            ("HEAD", Some(it)) => it.head = Some(value.into()),
            ("bare", Some(it)) => it.is_bare = true,
            ("locked", Some(it)) => it.lock_reason = Some(value.into()),
            _ => {}
        }
    }
    entries.retain(|it| !it.path.ends_with(super::land::LANDING_FOLDER));
    Ok(entries)
}

/// Returns the task whose worktree has this branch, or is in this folder.
pub fn find_task(git: &Git, branch_or_path: &str) -> Result<Task> {
    let entries = list(git)?;
    let path = git.folder.join(branch_or_path).canonicalize().ok();
    let by_branch = position_of(&entries, branch_or_path).map(|index| &entries[index]);
    // Refuse the main checkout's branch here: that entry's path is `git`'s folder, which may be another task.
    anyhow::ensure!(
        position_of(&entries, branch_or_path) != Some(0),
        "{branch_or_path} is in the main checkout, not in a worktree"
    );
    match by_branch.or_else(|| {
        entries
            .iter()
            .skip(1)
            .find(|it| Some(&it.path) == path.as_ref())
    }) {
        Some(entry) => Task::require(git.off_loop, &entry.path),
        None => anyhow::bail!(
            "there is no pane or worktree {branch_or_path:?}; `cuebar worktree list` names them"
        ),
    }
}

/// Returns the index of the entry that has `branch` checked out.
pub fn position_of(entries: &[WorktreeEntry], branch: &str) -> Option<usize> {
    let has_branch = |it: &WorktreeEntry| it.branch.as_deref() == Some(branch);
    entries.iter().position(has_branch)
}

/// Lists the worktrees, recent branches and local settings files of `git`'s repository. Given a `store` for
/// temporary objects, it also finds each worktree's base and counts its changes.
pub fn describe_repository(git: &Git, store: Option<&Path>) -> Result<Repository> {
    let repository = &git.at(repository_of(git)?);
    let entries = list(repository)?;
    let describe = |entry: &WorktreeEntry| Worktree {
        branch: entry.branch.clone(),
        path: entry.path.clone(),
        base: None,
        changes: None,
        panes: Vec::new(),
    };
    let mut worktrees: Vec<_> = entries.iter().skip(1).map(describe).collect();
    if let Some(store) = store {
        count_all(repository, store, &mut worktrees);
    }
    let limit = format!("--count={MAX_RECENT_BRANCHES}");
    let (sort, format) = ("--sort=-committerdate", "--format=%(refname:lstrip=2)");
    Ok(Repository {
        base: current_branch(repository)?,
        branches: repository.lines(["for-each-ref", &limit, sort, format, "refs/heads"])?,
        needed: include::source_checkout(git, &entries)
            .map_or(Vec::new(), |source| include::suggest_files(&git.at(source))),
        worktrees,
        agent: None,
    })
}

/// Fills in the base and the changes of each worktree for which git can tell them.
fn count_all(git: &Git, store: &Path, worktrees: &mut [Worktree]) {
    // Most tasks share a base, which is looked up once.
    let mut bases: HashMap<String, Option<Base>> = HashMap::new();
    let mut queue = Vec::new();
    for worktree in worktrees {
        let Some(task) = Task::at(git.off_loop, &worktree.path) else {
            continue;
        };
        let recorded = task.read(git.off_loop).ok().and_then(|it| it.base);
        // What a base means depends on the task if it has the name of the task's own branch.
        let own_name = format!("/{}", worktree.branch.as_deref().unwrap_or_default());
        let shared = recorded
            .filter(|it| !it.ends_with(&own_name))
            .and_then(|reference| {
                let find = |reference: &String| Base::find(git, reference, None).ok().flatten();
                bases.entry(reference).or_insert_with_key(find).clone()
            });
        queue.push((worktree, shared));
    }
    let queue = Mutex::new(queue);
    let next = || queue.lock().ok()?.pop();
    let work = || {
        while let Some((worktree, shared)) = next() {
            let git = &git.at(&worktree.path);
            let base = shared.or_else(|| base_of(git, &current_checkout(git).ok()?).ok()?);
            worktree.changes = diff::count_changes_since(git, store, base.as_ref()).ok();
            worktree.base = base.map(|it| it.name());
        }
    };
    std::thread::scope(|threads| {
        for _ in 0..COUNTING_THREADS {
            threads.spawn(work);
        }
    });
}

/// The paths that `git status` reports.
#[derive(Default)]
pub struct GitStatus {
    /// The edited, staged and untracked paths. By default, a wholly untracked folder is one entry.
    pub uncommitted: Vec<String>,
    /// The ignored paths, which git lists only with the option `--ignored`.
    pub ignored: Vec<String>,
}

/// Runs `git status`. `options` come after the default options, and override them.
pub fn status(git: &Git, options: &[&str]) -> Result<GitStatus> {
    let command =
        "status --porcelain -z --no-renames --untracked-files=normal --ignore-submodules=none";
    let mut status = GitStatus::default();
    for line in git.records(args(command, options))? {
        match line.split_at_checked(3) {
            Some(("!! ", name)) => status.ignored.push(name.into()),
            Some((_, name)) => status.uncommitted.push(name.into()),
            None => {}
        }
    }
    Ok(status)
}

/// Lists a checkout's edited, staged and untracked paths.
pub fn uncommitted(git: &Git) -> Result<Vec<String>> {
    Ok(status(git, &[])?.uncommitted)
}
