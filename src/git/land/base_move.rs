//! Moves a base branch, with the files and the index of its checkout, whole or not at all.
//!
//! A journal is written first. The files change while cuebar holds the index's lock, and git works on a
//! copy of the index. The branch moves next, and that decides: [`recover`] then puts the new index in
//! place, and before that it puts the old files back.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::landing_lock::LandingLock;
use super::plan::unfinished_operation;
use super::restore::restore_files;
use crate::git::base::short_name;
use crate::git::checkout::commit_id;
use crate::git::files::{read_json, write_json};
use crate::git::lock::RepositoryLock;
use crate::git::run::{CallerEnv, Git, args, as_path, lossy, split_nul};
use crate::git::scratch::copy_index;
use crate::git::worktrees;
use crate::persist::BaseMove;
use crate::protocol::summarize_names;
use crate::system::OffLoop;

/// The journal while a move is under way, and its name once the move is complete.
const JOURNAL_FILE: &str = "moving.json";
pub(super) const LAST_MOVE_FILE: &str = "last-move.json";
/// The text of an `index.lock` that cuebar holds, by which it knows one that a crash has left.
const LOCK_TEXT: &[u8] =
    b"cuebar is moving this branch. If it has crashed, start it again to put this right.\n";
const MOVE_TIMEOUT: Duration = Duration::from_secs(600);
/// How long another git, such as an editor's, gets to release the index.
const INDEX_LOCK_TIMEOUT: Duration = Duration::from_secs(2);
/// Up to this many changing files, only those are looked at in the base's checkout.
const MAX_PATHSPECS: usize = 100;

/// One process does it all, so that the move is completed even if the server is killed.
const MOVE_SCRIPT: &str = r#"
git update-index -q --refresh >/dev/null
git read-tree -m -u --no-recurse-submodules "$1" "$2" &&
git update-ref -m "$4" "$3" "$2" "$1" &&
command -p mv "$GIT_INDEX_FILE" "$5" && command -p rm "$5.lock"
"#;

/// A file that differs between two trees. A blob is `None` in the tree that lacks the file.
pub struct FileChange {
    pub path: PathBuf,
    pub old_blob: Option<String>,
    pub new_blob: Option<String>,
}

/// Lists the files that differ between two commits or trees. A submodule is not a file.
pub fn changes_between(git: &Git, old: &str, new: &str) -> Result<Vec<FileChange>> {
    let listing = git.bytes(args("diff-tree -r -z --no-renames", &[old, new]))?;
    let parse = |[fields, path]: &[&[u8]; 2]| {
        let fields = lossy(fields);
        let [old_mode, new_mode, old, new, _] = fields
            .trim_start_matches(':')
            .split(' ')
            .collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let blob =
            |mode: &str, id: &str| (mode != "000000" && mode != "160000").then(|| id.to_owned());
        Some(FileChange {
            path: as_path(path).into(),
            old_blob: blob(old_mode, old),
            new_blob: blob(new_mode, new),
        })
    };
    Ok(split_nul(&listing)
        .collect::<Vec<_>>()
        .as_chunks()
        .0
        .iter()
        .filter_map(parse)
        .collect())
}

/// Returns why `git`'s checkout cannot take these changes now.
pub fn obstacle_in_checkout(git: &Git, changes: &[FileChange]) -> Result<Option<String>> {
    let root = git.folder.display();
    if let Some(operation) = unfinished_operation(&git_dir(git)?) {
        return Ok(Some(format!("{root} is in the middle of a {operation}")));
    }
    let names: Vec<String> = changes
        .iter()
        .map(|it| it.path.to_string_lossy().into())
        .collect();
    let mut options: Vec<String> = ["--untracked-files=no", "--ignore-submodules=all", "--"]
        .map(Into::into)
        .into();
    if changes.len() <= MAX_PATHSPECS && changes.iter().all(|it| it.path.to_str().is_some()) {
        options.extend(names.iter().map(|name| format!(":(literal){name}")));
    }
    let mut edited =
        worktrees::status(git, &options.iter().map(String::as_str).collect::<Vec<_>>())?
            .uncommitted;
    let changing: std::collections::BTreeSet<&String> = names.iter().collect();
    edited.retain(|name| changing.contains(name));
    edited.extend(files_in_the_way(git, changes)?);
    Ok((!edited.is_empty()).then(|| {
        format!(
            "{root} has uncommitted work in files that would change: {}",
            summarize_names(&edited)
        )
    }))
}

/// Lists the untracked and ignored files that are where new files would go. Git overwrites ignored ones.
fn files_in_the_way(git: &Git, changes: &[FileChange]) -> Result<Vec<String>> {
    let tracked: std::collections::BTreeSet<&Path> = changes
        .iter()
        .filter(|it| it.old_blob.is_some())
        .map(|it| &*it.path)
        .collect();
    let mut found = std::collections::BTreeSet::new();
    for added in changes
        .iter()
        .filter(|it| it.old_blob.is_none() && it.new_blob.is_some())
    {
        let kind = |path: &Path| {
            git.folder
                .join(path)
                .symlink_metadata()
                .ok()
                .map(|it| it.is_dir())
        };
        if kind(&added.path) == Some(true) {
            let inside = format!(":(literal){}/", added.path.display());
            found.extend(git.records(["ls-files", "-z", "--others", "--", &inside])?);
        }
        let files = added
            .path
            .ancestors()
            .filter(|path| kind(path) == Some(false) && !tracked.contains(path));
        found.extend(files.map(|path| path.to_string_lossy().into()));
    }
    Ok(found.into_iter().collect())
}

fn git_dir(git: &Git) -> Result<PathBuf> {
    let usual = git.folder.join(".git");
    if usual.is_dir() {
        Ok(usual)
    } else {
        Ok(git.line(["rev-parse", "--absolute-git-dir"])?.into())
    }
}

/// The paths of a checkout's index, of its lock, and of the copy that git works on.
struct IndexFiles {
    index: PathBuf,
    lock: PathBuf,
    copy: PathBuf,
}

impl IndexFiles {
    fn of(git: &Git) -> Result<Self> {
        let folder = git_dir(git)?;
        Ok(Self {
            index: folder.join("index"),
            lock: folder.join("index.lock"),
            copy: folder.join("cuebar-index"),
        })
    }

    fn take_lock(&self) -> Result<()> {
        let folder = self.index.parent().context("the index has no folder")?;
        let mut file = tempfile::Builder::new()
            .prefix("cuebar-")
            .tempfile_in(folder)?;
        file.write_all(LOCK_TEXT)?;
        let deadline = Instant::now() + INDEX_LOCK_TIMEOUT;
        while let Err(refused) = file.persist_noclobber(&self.lock) {
            ensure!(
                Instant::now() < deadline,
                "another git is at work there, or has left {}",
                self.lock.display()
            );
            file = refused.file;
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(())
    }

    fn is_locked_by_cuebar(&self) -> bool {
        std::fs::read(&self.lock).is_ok_and(|text| text == LOCK_TEXT)
    }
}

/// Moves the base. With `is_checked`, [`obstacle_in_checkout`] has just found nothing in the way.
pub fn move_base(
    git: &Git,
    landing_lock: &LandingLock,
    base_move: &BaseMove,
    is_checked: bool,
    env: &CallerEnv,
) -> Result<()> {
    let lock = RepositoryLock::of_folder(git.off_loop, &landing_lock.common_dir)?;
    // A shutdown must not kill git while it writes the base's files.
    let off_loop = &OffLoop::new(MOVE_TIMEOUT, Default::default());
    let git = &Git::new(off_loop, &landing_lock.common_dir);
    write_json(&landing_lock.file(JOURNAL_FILE), base_move)?;
    let moved = run_move(git, &lock, base_move, is_checked, env);
    if moved.is_ok() {
        return complete(landing_lock);
    }
    match (settle(git, landing_lock, base_move, Some(env)), moved) {
        (Ok(true), _) => Ok(()),
        (Err(left), Err(error)) => bail!("{error:#}; {left:#}"),
        (_, moved) => moved,
    }
}

fn run_move(
    git: &Git,
    lock: &RepositoryLock,
    base_move: &BaseMove,
    is_checked: bool,
    env: &CallerEnv,
) -> Result<()> {
    let BaseMove {
        base,
        from,
        to,
        branch,
        ..
    } = base_move;
    let reason = format!(
        "cuebar {} {branch}",
        if base_move.is_undo { "undo" } else { "land" }
    );
    let Some(root) = &base_move.checkout else {
        let checkout = git.line([
            "for-each-ref",
            "--count=1",
            "--format=%(worktreepath)",
            base,
        ])?;
        ensure!(
            !Path::new(&checkout).join(".git").exists() || checkout.is_empty(),
            "{} has just been checked out in {checkout}",
            short_name(base)
        );
        return git
            .with_env(env)
            .run(["update-ref", "-m", &reason, base, to, from]);
    };
    let git = &git.at(root);
    let files = IndexFiles::of(git)?;
    files.take_lock()?;
    let head = git.line(["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"])?;
    ensure!(
        head == format!("{from}\n{base}"),
        "{} has just left {}",
        root.display(),
        short_name(base)
    );
    if !is_checked && let Some(why) = obstacle_in_checkout(git, &changes_between(git, from, to)?)? {
        bail!("{why}");
    }
    copy_index(&files.index, &files.copy)?;
    let arguments = [from, to, base, &reason].map(Path::new);
    let moving = git
        .with_env(env)
        .with_variable("GIT_INDEX_FILE", &files.copy);
    moving
        .run_detached_script(
            MOVE_SCRIPT,
            arguments.into_iter().chain([&*files.index]),
            lock.share()?,
        )
        .map_err(|error| {
            match git
                .line(["ls-files", "--unmerged"])
                .is_ok_and(|unmerged| !unmerged.is_empty())
            {
                true => anyhow::anyhow!("{} has conflicts that are not resolved", root.display()),
                false => error,
            }
        })
}

fn complete(landing_lock: &LandingLock) -> Result<()> {
    Ok(std::fs::rename(
        landing_lock.file(JOURNAL_FILE),
        landing_lock.file(LAST_MOVE_FILE),
    )?)
}

/// Completes or takes back a move that was cut short, if there is one.
pub fn recover(git: &Git, landing_lock: &LandingLock) -> Result<()> {
    if !landing_lock.file(JOURNAL_FILE).exists() {
        return Ok(());
    }
    // The script of a server that was killed holds this lock until it has ended.
    let _lock = RepositoryLock::of_folder(git.off_loop, &landing_lock.common_dir)?;
    match read_json(&landing_lock.file(JOURNAL_FILE))? {
        Some(base_move) => settle(git, landing_lock, &base_move, None).map(drop),
        None => Ok(()),
    }
}

/// Makes the checkout agree with the branch, and returns whether the branch has moved. If files cannot be
/// written back, the journal stays for another try.
fn settle(
    git: &Git,
    landing_lock: &LandingLock,
    base_move: &BaseMove,
    env: Option<&CallerEnv>,
) -> Result<bool> {
    let journal = landing_lock.file(JOURNAL_FILE);
    let current = commit_id(git, &base_move.base)?;
    let has_moved = current.as_ref() == Some(&base_move.to);
    let mut kept = Vec::new();
    remove_stale_lock(
        &landing_lock
            .common_dir
            .join(format!("{}.lock", base_move.base)),
        &base_move.to,
    );
    if let Some(root) = base_move.checkout.as_ref().filter(|root| root.is_dir()) {
        let git = &git.at(root);
        let files = IndexFiles::of(git)?;
        // Git has touched no file unless the copy of the index was made.
        let has_begun = files.copy.exists();
        if files.is_locked_by_cuebar() {
            remove_stale_lock(&files.index.with_file_name("HEAD.lock"), &base_move.to);
            if has_moved && has_begun {
                std::fs::rename(&files.copy, &files.index)?;
            }
            std::fs::remove_file(&files.lock)?;
        } else if has_moved && has_begun {
            // The person has removed the lock, as git advises, and may have changed the index since.
            git.run(["read-tree", "-m", "-i", &base_move.from, &base_move.to])?;
        }
        let _ = std::fs::remove_file(files.copy.with_extension("lock"));
        let is_on_base =
            git.query(["symbolic-ref", "--quiet", "HEAD"])?.as_ref() == Some(&base_move.base);
        if has_begun && is_on_base && current.as_ref() == Some(&base_move.from) {
            // Emptied, it frees its space and still says that the move has begun.
            std::fs::File::create(&files.copy)?;
            let git = &env.map_or(git.clone(), |env| git.with_env(env));
            kept = restore_files(
                git,
                &changes_between(git, &base_move.from, &base_move.to)?,
                &journal,
            )
            .with_context(|| {
                format!(
                    "the files of {} are put back when cuebar next starts or lands",
                    root.display()
                )
            })?;
        }
        let _ = std::fs::remove_file(&files.copy);
    }
    if has_moved {
        complete(landing_lock)?
    } else {
        std::fs::remove_file(&journal)?
    }
    ensure!(
        kept.is_empty(),
        "these were edited meanwhile, and are left as they are: {}",
        summarize_names(&kept)
    );
    Ok(has_moved)
}

/// Removes the lock file of a ref if it is as a killed `git update-ref` to `commit` leaves it.
fn remove_stale_lock(file: &Path, commit: &str) {
    let is_ours =
        || std::fs::read_to_string(file).is_ok_and(|text| text.is_empty() || text.trim() == commit);
    // A running git leaves a ref's lock file empty only briefly, so wait and look again before removing it.
    if is_ours() {
        std::thread::sleep(Duration::from_millis(200));
        if is_ours() {
            let _ = std::fs::remove_file(file);
        }
    }
}
