//! Makes a worktree, whole or not at all.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::checkout::{
    Base, MAIN_CHECKOUT_KEY, base_key, branch_of, commit_of, repository_of, resolve,
};
use super::lock::RepositoryLock;
use super::run::{ask, bytes, command_as, git};
use super::{include, worktrees};
use crate::system::OffLoop;

/// A remote that is slower than this to say whether it has a branch is taken not to.
const ASKING: Duration = Duration::from_secs(5);
const UNDOING: Duration = Duration::from_secs(60);

pub enum Wanted {
    There(PathBuf),
    New(NewWorktree),
}

pub struct NewWorktree {
    repository: PathBuf,
    /// The checkout that its ignored files come from.
    pub source: Option<PathBuf>,
    branch: String,
    base: Base,
    is_base_chosen: bool,
}

/// Changes nothing, but for giving a branch that has a worktree the base that is asked for.
pub fn plan_worktree(
    off_loop: &OffLoop,
    folder: &Path,
    branch: &str,
    base: Option<&str>,
) -> Result<Wanted> {
    let repository = repository_of(off_loop, folder)
        .with_context(|| format!("cannot make a worktree from {}", folder.display()))?;
    let is_valid = git(
        off_loop,
        folder,
        &["check-ref-format", &format!("refs/heads/{branch}")],
    )
    .is_ok();
    ensure!(
        is_valid && !branch.starts_with('-') && !["HEAD", "@"].contains(&branch),
        "{branch:?} is not a valid name for a branch"
    );
    let own = branch_of(off_loop, &repository)?
        .map_or("HEAD".to_owned(), |name| format!("refs/heads/{name}"));
    let found = match base {
        Some(name) => resolve(off_loop, folder, name)?
            .with_context(|| format!("there is no branch, tag or commit {name:?} to start from"))?,
        None => resolve(off_loop, &repository, &own)?
            .with_context(|| format!("{} has no commit to start from yet", repository.display()))?,
    };
    let listed = worktrees::list(off_loop, &repository)?;
    match listed
        .iter()
        .position(|it| it.branch.as_deref() == Some(branch))
    {
        Some(0) => bail!(
            "{branch} is checked out in {} already",
            repository.display()
        ),
        Some(place) if listed[place].path.is_dir() => {
            if base.is_some() {
                git(
                    off_loop,
                    &repository,
                    &["config", &base_key(branch), &found.reference],
                )?;
            }
            Ok(Wanted::There(listed[place].path.clone()))
        }
        _ => Ok(Wanted::New(NewWorktree {
            source: include::source(off_loop, folder, &listed),
            repository,
            branch: branch.to_owned(),
            base: found,
            is_base_chosen: base.is_some(),
        })),
    }
}

impl NewWorktree {
    /// Checks the branch out in `REPOSITORY.worktrees/BRANCH`, making it if need be, and returns the folder.
    pub fn make(
        &self,
        off_loop: &OffLoop,
        copy: &[String],
        env: &BTreeMap<String, String>,
    ) -> Result<PathBuf> {
        let Self {
            repository, branch, ..
        } = self;
        let _lock = RepositoryLock::acquire(off_loop, repository)?;
        let listed = worktrees::list(off_loop, repository)?;
        // Git still counts a worktree whose folder was deleted by hand.
        if let Some(gone) = listed
            .iter()
            .find(|it| it.branch.as_ref() == Some(branch) && !it.path.exists())
        {
            git(
                off_loop,
                repository,
                &["worktree", "remove", &gone.path.to_string_lossy()],
            )?;
        }
        let is_new = commit_of(off_loop, repository, &format!("refs/heads/{branch}"))?.is_none();
        let start = if is_new {
            self.on_remote(off_loop, env)?
        } else {
            None
        };
        let root = self.claim_folder(&listed)?;
        let mut made_branch = false;
        let mut build = || {
            if is_new {
                let from = start
                    .as_ref()
                    .map_or(self.base.reference.clone(), |remote| {
                        format!("refs/remotes/{remote}/{branch}")
                    });
                git(
                    off_loop,
                    repository,
                    &["branch", "--quiet", "--no-track", branch, &from],
                )?;
                made_branch = true;
            }
            // `--track` fails in a clone of a single branch.
            if let Some(remote) = &start {
                git(
                    off_loop,
                    repository,
                    &["config", &format!("branch.{branch}.remote"), remote],
                )?;
                git(
                    off_loop,
                    repository,
                    &[
                        "config",
                        &format!("branch.{branch}.merge"),
                        &format!("refs/heads/{branch}"),
                    ],
                )?;
            }
            bytes(
                off_loop,
                command_as(repository, env)
                    .args(["worktree", "add", "--quiet"])
                    .arg(&root)
                    .arg(branch),
            )?;
            include::check_out_submodules(off_loop, self.source.as_deref(), &root, env)?;
            self.furnish(off_loop, &root, copy)?;
            let key = base_key(branch);
            if is_new
                || self.is_base_chosen
                || ask(off_loop, repository, &["config", &key])?.is_none()
            {
                git(
                    off_loop,
                    repository,
                    &["config", &key, &self.base.reference],
                )?;
            }
            anyhow::Ok(())
        };
        if let Err(error) = build() {
            self.undo(&root, made_branch);
            return Err(error.context("no worktree was made"));
        }
        Ok(root.canonicalize()?)
    }

    /// The remote that has the branch, whether or not it had been fetched.
    fn on_remote(
        &self,
        off_loop: &OffLoop,
        env: &BTreeMap<String, String>,
    ) -> Result<Option<String>> {
        let (repository, branch) = (&self.repository, &self.branch);
        let mut remotes: Vec<String> = git(off_loop, repository, &["remote"])?
            .lines()
            .map(Into::into)
            .collect();
        remotes.sort_by_key(|remote| remote != "origin");
        let tracking = |remote: &String| format!("refs/remotes/{remote}/{branch}");
        if let Some(first) = remotes.first() {
            let wanted = format!("+refs/heads/{branch}:{}", tracking(first));
            let fetch = [
                "fetch",
                "--quiet",
                "--no-tags",
                "--no-write-fetch-head",
                "--no-auto-gc",
                "--",
                first,
                &wanted,
            ];
            let question = [
                "ls-remote",
                "--exit-code",
                "--",
                first,
                &format!("refs/heads/{branch}"),
            ];
            if bytes(
                &off_loop.within(ASKING),
                command_as(repository, env).args(question),
            )
            .is_ok()
            {
                bytes(off_loop, command_as(repository, env).args(fetch))
                    .with_context(|| format!("{first} has {branch}, but it cannot be fetched"))?;
            }
        }
        for remote in &remotes {
            if commit_of(off_loop, repository, &tracking(remote))?.is_some() {
                return Ok(Some(remote.clone()));
            }
        }
        Ok(None)
    }

    /// Makes an empty folder that no other worktree has, since `a/b` and `a-b` would share a name.
    fn claim_folder(&self, listed: &[worktrees::Listed]) -> Result<PathBuf> {
        let parent = PathBuf::from(format!("{}.worktrees", self.repository.display()));
        let cannot = || format!("cannot make a folder in {}", parent.display());
        std::fs::create_dir_all(&parent).with_context(cannot)?;
        // A submodule's worktrees would otherwise be untracked files of the repository around it.
        if parent
            .ancestors()
            .any(|folder| folder.join(".git").exists())
        {
            std::fs::write(parent.join(".gitignore"), "*\n").with_context(cannot)?;
        }
        let name = self.branch.replace('/', "-");
        let mut number = 1;
        loop {
            let root = parent.join(if number == 1 {
                name.clone()
            } else {
                format!("{name}-{number}")
            });
            number += 1;
            if listed.iter().any(|other| other.path == root) {
                continue;
            }
            match std::fs::create_dir(&root) {
                Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
                made => return made.map(|()| root).with_context(cannot),
            }
        }
    }

    fn furnish(&self, off_loop: &OffLoop, root: &Path, copy: &[String]) -> Result<()> {
        let repository = &self.repository;

        if let Some(source) = &self.source {
            include::copy_files(off_loop, source, root, copy)?;
        }
        if repository.join(".git").is_file()
            && ask(off_loop, repository, &["config", "core.worktree"])?.is_none()
        {
            git(
                off_loop,
                repository,
                &["config", MAIN_CHECKOUT_KEY, &repository.to_string_lossy()],
            )?;
        }
        Ok(())
    }

    /// It has time of its own, since running out of time may be what is being undone.
    fn undo(&self, root: &Path, made_branch: bool) {
        let off_loop = OffLoop::new(UNDOING, Default::default());
        // Each of these fails only for what was never made.
        let _ = git(
            &off_loop,
            &self.repository,
            &[
                "worktree",
                "remove",
                "--force",
                "--force",
                &root.to_string_lossy(),
            ],
        );
        let _ = std::fs::remove_dir_all(root);
        let _ = root.parent().map(std::fs::remove_dir);
        if made_branch {
            let _ = git(
                &off_loop,
                &self.repository,
                &["branch", "--quiet", "-D", &self.branch],
            );
        }
    }
}
