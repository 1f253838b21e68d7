//! Takes back a repository's latest landing.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::base_move::{LAST_MOVE_FILE, changes_between, move_base, obstacle_in_checkout};
use super::landing_lock::LandingLock;
use super::plan::{base_checkout, is_being_rebased};
use crate::git::base::{Base, set_base_of_branch, short_name};
use crate::git::checkout::{branch_ref, commit_id, repository_of};
use crate::git::files::read_json;
use crate::git::run::{CallerEnv, Git};
use crate::persist::BaseMove;
use crate::system::OffLoop;

/// The move that would take back the latest landing.
pub struct UndoPlan {
    base_move: BaseMove,
    /// The repository's main checkout, or its git folder if it is bare.
    pub repository: PathBuf,
}

/// Fails unless the base is where the latest landing left it, and has not been pushed. With `branch`, that
/// landing must be this branch's.
pub fn plan_undo(git: &Git, landing_lock: &LandingLock, branch: Option<&str>) -> Result<UndoPlan> {
    let last: BaseMove = read_json(&landing_lock.file(LAST_MOVE_FILE))?
        .context("cuebar has landed nothing in this repository")?;
    let (name, landed) = (short_name(&last.base), &last.branch);
    ensure!(
        !last.is_undo,
        "the latest landing, of {landed}, has been taken back already"
    );
    ensure!(
        branch.is_none_or(|it| it == landed),
        "{landed} has landed since"
    );
    let base = Base::find(git, &last.base, None)?.with_context(|| format!("{name} is gone"))?;
    ensure!(
        base.commit == last.to,
        "{name} has moved since {landed} landed"
    );
    ensure!(
        !is_being_rebased(&landing_lock.common_dir, &name),
        "{name} is in the middle of a rebase"
    );
    let mut on_remotes = vec![format!("refs/remotes/*/{name}")];
    on_remotes.extend(base.upstream.iter().map(|it| it.reference.clone()));
    let pushed = [
        "for-each-ref",
        "--format=%(refname:short)",
        "--contains",
        &last.to,
    ]
    .map(String::from);
    if let Some(remote) = git.lines(pushed.into_iter().chain(on_remotes))?.first() {
        bail!("the landing of {landed} has been pushed to {remote}; use `git revert`");
    }
    let repository = repository_of(git)?;
    let base_move = BaseMove {
        from: last.to,
        to: last.from,
        checkout: base_checkout(&base, &landing_lock.common_dir, &repository),
        is_undo: true,
        ..last
    };
    if let Some(root) = &base_move.checkout
        && let Some(why) = obstacle_in_checkout(
            &git.at(root),
            &changes_between(git, &base_move.from, &base_move.to)?,
        )?
    {
        bail!("{why}");
    }
    Ok(UndoPlan {
        base_move,
        repository,
    })
}

impl UndoPlan {
    /// The root folder of the checkout that has the base checked out, if any does.
    pub fn base_root(&self) -> Option<&PathBuf> {
        self.base_move.checkout.as_ref()
    }

    /// Moves the base back, and returns a message for the person.
    pub fn undo(
        &self,
        off_loop: &OffLoop,
        landing_lock: &LandingLock,
        env: &CallerEnv,
    ) -> Result<String> {
        let git = &Git::new(off_loop, &self.repository);
        let BaseMove {
            base,
            to,
            branch,
            tip,
            ..
        } = &self.base_move;
        let (name, short_id) = (short_name(base), &to[..8]);
        let message = format!("Took back the landing of {branch}. {name} is at {short_id} again");
        // The branch comes first, so that its commits are never on none.
        let kept_as = match commit_id(git, &branch_ref(branch))? {
            Some(commit) if crate::git::history::is_ancestor(git, tip, &commit)? => None,
            Some(_) => Some(format!("{branch}-{}", &tip[..8])),
            None => Some(branch.clone()),
        };
        if let Some(kept_as) = &kept_as {
            git.run(["update-ref", &branch_ref(kept_as), tip])?;
            set_base_of_branch(git, kept_as, base)?;
        }
        move_base(git, landing_lock, &self.base_move, false, env)?;
        Ok(match kept_as {
            Some(kept_as) => format!("{message}, and its work is on the branch {kept_as}"),
            None => message,
        })
    }
}
