//! Lands a pane's branch, or opens and follows its pull request.

use std::sync::Arc;

use super::commands::answer;
use super::job::{BRIEF, DONE, LONG, Step, after, job};
use super::{Core, unfinished, worktrees};
use crate::git::{self, Git};
use crate::protocol::{Answer, Fault, LandCommand, PaneId};
use crate::system::OffLoop;

pub fn carry_out(core: &mut Core, id: PaneId, command: LandCommand) -> Step {
    let folder = core.panes.get(id)?.spec.folder().to_owned();
    let look = move |off_loop: &OffLoop| git::plan_landing(&Git::new(off_loop, &folder));
    job("checking the branch", LONG, look, move |core, plan| {
        let mut plan = plan?;
        let roots = [&plan.root].into_iter().chain(
            plan.base_root
                .as_ref()
                .filter(|_| command != LandCommand::Push),
        );
        let busy = roots
            .flat_map(|root| worktrees::at_work_in(core, root))
            .next();
        let busy = busy.map(|name| format!("{name} is at work, or waits for you to answer it"));
        // Red CI is a reason to push again.
        let commit = (command != LandCommand::Push).then_some(plan.tip.as_str());
        let name = &core.panes.get(id)?.spec.name;
        let busy = busy.or_else(|| unfinished::obstacle(core, &plan.root, commit, name));
        plan.landing.obstacle = busy.clone().or(plan.landing.obstacle);
        refresh_repository(core, id);
        let caller = Arc::clone(&core.panes.get(id)?.caller);
        match command {
            LandCommand::Plan => {
                if plan.landing.remote.is_some() {
                    core.panes.get_mut(id)?.workplace.pull.look(core.now);
                }
                answer(Answer::Landing(Box::new(plan.landing)))
            }
            LandCommand::Merge { squash } => {
                if let Some(why) = &plan.landing.obstacle {
                    return Err(Fault::Refused(format!("nothing was landed: {why}")));
                }
                let land = move |off_loop: &OffLoop| plan.land(off_loop, squash, &caller.env);
                let pane = core.panes.get_mut(id)?;
                pane.landings += 1;
                pane.run.observe_by(core.now);
                job("landing", LONG, land, move |core, landed| {
                    refresh_repository(core, id);
                    let counted = super::changes::count(core, id);
                    after(core, counted, move |core, _| {
                        if let Ok(pane) = core.panes.get_mut(id) {
                            pane.landings -= 1;
                            pane.run.observe_by(core.now);
                        }
                        answer(Answer::Text(landed?))
                    })
                })
            }
            LandCommand::Push => {
                if let Some(why) = busy {
                    return Err(Fault::Refused(format!("nothing was pushed: {why}")));
                }
                let push = move |off_loop: &OffLoop| {
                    git::push_and_open_pull_request(
                        &Git::new(off_loop, &plan.root),
                        &plan.landing,
                        &caller.env,
                    )
                };
                job("pushing", LONG, push, move |core, pushed| {
                    let pull = pushed?;
                    let said = format!("Pushed. Pull request {}: {}", pull.summary(), pull.url);
                    let pane = core.panes.get_mut(id)?;
                    pane.learn_pull_request(Ok(pull), core.now);
                    answer(Answer::Text(said))
                })
            }
        }
    })
}

/// Has the figures of every pane in this one's repository counted again.
fn refresh_repository(core: &mut Core, id: PaneId) {
    let repository = |core: &Core, id| {
        Some(
            core.panes
                .get(id)
                .ok()?
                .workplace
                .checkout
                .as_ref()?
                .repository
                .clone(),
        )
    };
    let own = repository(core, id);
    for other in core.panes.ids() {
        if own.is_some()
            && repository(core, other) == own
            && let Ok(pane) = core.panes.get_mut(other)
        {
            pane.workplace.stale = true;
        }
    }
}

pub fn poll(core: &mut Core, id: PaneId) -> Step {
    let pane = core.panes.get(id)?;
    let (folder, caller) = (pane.spec.folder().to_owned(), Arc::clone(&pane.caller));
    let ask =
        move |off_loop: &OffLoop| git::view_pull_request(&Git::new(off_loop, &folder), &caller.env);
    job("gh", BRIEF, ask, move |core, pull| {
        let pane = core.panes.get_mut(id)?;
        pane.learn_pull_request(pull, core.now);
        DONE
    })
}
