//! Lands a branch. The merge is worked out apart from any checkout, and the base then only moves
//! forward to it, so a conflict or a crash leaves nothing half merged.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::checkout::{Base, Checkout, base_of_checkout, checkout, commit_of};
use super::history::{ahead_and_behind, merged, tree_of};
use super::run::{ask, bytes, command_as, git, names};
use super::{pull, worktrees};
use crate::protocol::{Landing, some_of};
use crate::system::OffLoop;

const MOST_SUBJECTS: usize = 50;
const MOVING: Duration = Duration::from_secs(300);

pub struct Plan {
    pub landing: Landing,
    pub root: PathBuf,
    /// Where the base is checked out.
    pub base_root: Option<PathBuf>,
    base: Base,
    base_commit: String,
    tip: String,
    tree: String,
}

pub fn plan(off_loop: &OffLoop, folder: &Path) -> Result<Plan> {
    let here = checkout(off_loop, folder)?;
    ensure!(
        here.root != here.repository,
        "{} is a main checkout, not a worktree",
        here.root.display()
    );
    let branch = here
        .branch
        .clone()
        .context("the worktree is on no branch; if it is in a rebase, finish that first")?;
    let base = local_base(off_loop, &here)?;
    let commit = |name: &str| {
        commit_of(off_loop, folder, name)?.with_context(|| format!("{name} has no commit"))
    };
    let (base_commit, tip) = (commit(&base.reference)?, commit("HEAD")?);
    let (ahead, behind) = ahead_and_behind(off_loop, folder, &base_commit)?;
    let (tree, conflicts) = merged(off_loop, folder, &base_commit, &tip)?;
    let (most, range) = (
        format!("--max-count={MOST_SUBJECTS}"),
        format!("{base_commit}..{tip}"),
    );
    let listed = worktrees::list(off_loop, &here.repository)?;
    let has_base = |it: &&worktrees::Listed| {
        it.branch.is_some() && it.branch.as_deref() == base.branch() && it.path.is_dir()
    };
    let mut plan = Plan {
        landing: Landing {
            is_landed: conflicts.is_empty() && tree == tree_of(off_loop, folder, &base_commit)?,
            commits: names(
                off_loop,
                folder,
                &[
                    "log",
                    "-z",
                    "--no-merges",
                    "--no-show-signature",
                    "--format=%s",
                    &most,
                    &range,
                ],
            )?,
            uncommitted: worktrees::status(off_loop, &here.root, &[])?.uncommitted,
            remote: pull::remote_of(off_loop, folder, &branch)?,
            base: base.name.clone(),
            obstacle: None,
            branch,
            ahead,
            behind,
            conflicts,
        },
        base_root: listed.iter().find(has_base).map(|it| it.path.clone()),
        root: here.root,
        base,
        base_commit,
        tip,
        tree,
    };
    plan.landing.obstacle = plan.obstacle(off_loop, &listed)?;
    Ok(plan)
}

/// A branch that started from `origin/main` lands in `main`.
pub(super) fn local_base(off_loop: &OffLoop, here: &Checkout) -> Result<Base> {
    let base = base_of_checkout(off_loop, here)?.context(
        "the branch has no base; give it one with `cuebar run --worktree BRANCH --base REF`",
    )?;
    let remote = base
        .reference
        .strip_prefix("refs/remotes/")
        .and_then(|name| name.split_once('/'));
    let local = remote
        .filter(|(_, name)| Some(*name) != here.branch.as_deref())
        .map(|(_, name)| format!("refs/heads/{name}"));
    match local {
        Some(local) if commit_of(off_loop, &here.root, &local)?.is_some() => Ok(Base::new(local)),
        _ => Ok(base),
    }
}

impl Plan {
    fn obstacle(&self, off_loop: &OffLoop, listed: &[worktrees::Listed]) -> Result<Option<String>> {
        let Landing {
            branch,
            base,
            uncommitted,
            conflicts,
            ..
        } = &self.landing;
        let why = if !uncommitted.is_empty() {
            format!(
                "{branch} has uncommitted work, which would not land: {}",
                some_of(uncommitted)
            )
        } else if !conflicts.is_empty() {
            format!("{branch} conflicts with {base} in {}", some_of(conflicts))
        } else if self.landing.is_landed {
            format!("{base} has all that {branch} has")
        } else if self.base.branch().is_none() {
            format!("its base, {base}, is no local branch")
        } else if let Some(busy) = listed
            .iter()
            .find(|it| it.branch.is_none() && self.is_rebased_in(off_loop, &it.path))
        {
            format!(
                "{base} is in the middle of a rebase in {}",
                busy.path.display()
            )
        } else if let Some(root) = &self.base_root {
            let harmed = self.harmed_in(off_loop, root)?;
            if harmed.is_empty() {
                return Ok(None);
            }
            format!(
                "{} has uncommitted work in files that would change: {}",
                root.display(),
                some_of(&harmed)
            )
        } else {
            return Ok(None);
        };
        Ok(Some(why))
    }

    fn is_rebased_in(&self, off_loop: &OffLoop, root: &Path) -> bool {
        let Ok(own) = git(off_loop, root, &["rev-parse", "--absolute-git-dir"]) else {
            return false;
        };
        ["rebase-merge", "rebase-apply"].iter().any(|kind| {
            let name = std::fs::read_to_string(Path::new(&own).join(kind).join("head-name"));
            name.is_ok_and(|name| name.trim() == self.base.reference)
        })
    }

    fn harmed_in(&self, off_loop: &OffLoop, root: &Path) -> Result<Vec<String>> {
        let changing = [
            "diff-tree",
            "-r",
            "-z",
            "--name-only",
            "--no-renames",
            &self.base_commit,
            &self.tree,
        ];
        let changing: BTreeSet<_> = names(off_loop, root, &changing)?.into_iter().collect();
        let mut edited = worktrees::status(
            off_loop,
            root,
            &["--untracked-files=all", "--ignore-submodules=all"],
        )?
        .uncommitted;
        edited.retain(|name| changing.contains(name));
        Ok(edited)
    }

    /// Returns what was done, in words.
    pub fn land(
        &self,
        off_loop: &OffLoop,
        squash: bool,
        env: &BTreeMap<String, String>,
    ) -> Result<String> {
        let Landing {
            branch,
            base,
            ahead,
            behind,
            ..
        } = &self.landing;
        let setting = |key: &str| ask(off_loop, &self.root, &["config", "--type=bool-or-str", key]);
        let is_forward =
            !squash && *behind == 0 && setting("merge.ff")?.as_deref() != Some("false");
        let landed = if is_forward {
            self.tip.clone()
        } else {
            let mut commit = command_as(&self.root, env);
            commit.args([
                "commit-tree",
                &self.tree,
                "-p",
                &self.base_commit,
                "-m",
                &self.message(off_loop, squash)?,
            ]);
            if !squash {
                commit.args(["-p", &self.tip]);
            }
            if setting("commit.gpgSign")?.as_deref() == Some("true") {
                commit.arg("-S");
            }
            String::from_utf8(bytes(off_loop, &mut commit)?)?
                .trim()
                .to_owned()
        };
        self.move_base_to(&landed, env)
            .context("nothing was landed")?;
        let (verb, noun) = (
            if squash { "Squashed" } else { "Merged" },
            if *ahead == 1 { "commit" } else { "commits" },
        );
        Ok(format!(
            "{verb} {ahead} {noun} of {branch} into {base}, now at {}",
            &landed[..8]
        ))
    }

    fn message(&self, off_loop: &OffLoop, squash: bool) -> Result<String> {
        let Landing {
            branch,
            base,
            commits,
            ..
        } = &self.landing;
        let range = format!("{}..{}", self.base_commit, self.tip);
        Ok(match commits.as_slice() {
            _ if !squash => format!("Merge branch '{branch}' into {base}"),
            [_] => git(
                off_loop,
                &self.root,
                &[
                    "log",
                    "--no-merges",
                    "--no-show-signature",
                    "--format=%B",
                    &range,
                ],
            )?,
            all => {
                let list: String = all
                    .iter()
                    .rev()
                    .map(|subject| format!("\n* {subject}"))
                    .collect();
                format!(
                    "{}\n\nSquashed from {branch}:\n{list}",
                    all.last().unwrap_or(branch)
                )
            }
        })
    }

    fn move_base_to(&self, landed: &str, env: &BTreeMap<String, String>) -> Result<()> {
        // Not even a shutdown may end git while it writes the base's files.
        let off_loop = &OffLoop::new(MOVING, Default::default());
        let (reference, before) = (&self.base.reference, &self.base_commit);
        let Some(root) = &self.base_root else {
            return git(
                off_loop,
                &self.root,
                &["update-ref", "-m", "cuebar land", reference, landed, before],
            )
            .map(drop);
        };
        let head = ask(off_loop, root, &["symbolic-ref", "--quiet", "HEAD"])?;
        ensure!(
            head.as_ref() == Some(reference),
            "{} has just left {}",
            root.display(),
            self.base.name
        );
        let staged = git(off_loop, root, &["write-tree"])?;
        // The person's options for merges into this branch could turn it into another kind.
        let options = format!("branch.{}.mergeOptions=", self.base.name);
        let forward = [
            "-c",
            &options,
            "merge",
            "--quiet",
            "--ff-only",
            "--no-autostash",
            "--no-overwrite-ignore",
            landed,
        ];
        let Err(error) = bytes(off_loop, command_as(root, env).args(forward)) else {
            return Ok(());
        };
        // Git writes the files first and moves the branch last, and may have ended in between or after.
        let now = commit_of(off_loop, root, reference)?;
        if now.as_deref() == Some(landed) {
            return Ok(());
        }
        if now.as_ref() == Some(before)
            && git(off_loop, root, &["write-tree"]).is_ok_and(|now| now != staged)
        {
            git(off_loop, root, &["read-tree", "-m", "-u", landed, before])?;
        }
        if now.as_ref() == Some(before) {
            let left = put_back(off_loop, root, (before, landed), env)?;
            ensure!(
                left.is_empty(),
                "{error:#}; these differ from {} and were left as they are: {}",
                self.base.name,
                some_of(&left)
            );
        }
        Err(error)
    }
}

/// Undoes what a checkout that failed midway wrote. Returns the files that are as in neither commit,
/// which may be the person's edits, and those that cannot be written.
fn put_back(
    off_loop: &OffLoop,
    root: &Path,
    (before, landed): (&str, &str),
    env: &BTreeMap<String, String>,
) -> Result<Vec<String>> {
    // Git may have left the real index locked.
    let folder = tempfile::tempdir()?;
    let apart = || {
        let mut git = command_as(root, env);
        git.env("GIT_INDEX_FILE", folder.path().join("index"));
        git
    };
    bytes(off_loop, apart().args(["read-tree", before]))?;
    let listing = names(
        off_loop,
        root,
        &["diff-tree", "-r", "-z", "--no-renames", before, landed],
    )?;
    let mut left = Vec::new();
    for [about, path] in listing.as_chunks().0 {
        let [.., old, new, kind] = about.split(' ').collect::<Vec<_>>()[..] else {
            continue;
        };
        let file = root.join(path);
        if file.is_dir() || file.is_symlink() {
            continue;
        }
        let present = bytes(off_loop, apart().args(["hash-object", "--", path])).ok();
        let is_as = |blob: &str| {
            present
                .as_ref()
                .is_some_and(|id| id.trim_ascii() == blob.as_bytes())
        };
        let is_mended = match kind {
            "A" => !file.exists() || is_as(new) && std::fs::remove_file(&file).is_ok(),
            _ => {
                is_as(old)
                    || (!file.exists() || is_as(new))
                        && bytes(off_loop, apart().args(["checkout-index", "-f", "--", path]))
                            .is_ok()
            }
        };
        left.extend((!is_mended).then(|| path.clone()));
    }
    Ok(left)
}
