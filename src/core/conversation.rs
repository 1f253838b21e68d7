//! Reads a pane's conversation back.

use super::Core;
use super::commands::{answer, observe};
use super::job::{BRIEF, Step, job};
use crate::protocol::{Answer, Fault, Logged, PaneId, Receipt, Status, TurnPage, TurnQuery};
use crate::system::{OffLoop, transcript, wall_clock};

pub fn turns(core: &mut Core, id: PaneId, query: TurnQuery) -> Step {
    observe(core, id)?;
    let pane = core.panes.get(id)?;
    let (agent, name) = (pane.run.tracker.seen(), pane.spec.name.clone());
    let Some(profile) = agent.profile.clone().filter(|it| it.reads_turns()) else {
        return Err(Fault::Refused(format!(
            "{name} runs no agent whose conversation cuebar can read; `cuebar read` shows its screen"
        )));
    };
    let busy =
        pane.run.exit().is_none() && (agent.status == Status::Working || agent.status.asks());
    let Some(path) = pane.run.transcript().cloned() else {
        return answer(Answer::Turns(TurnPage {
            busy,
            ..TurnPage::default()
        }));
    };
    let is_newest = query.before.is_none() && query.find.is_none();
    let last_turn = agent.turns.last.as_ref().filter(|_| is_newest && !busy);
    let last_outcome = last_turn.filter(|it| it.prompted).map(|it| it.outcome);
    let (receipts, log, now) = (pane.state().receipts, core.paths.cue_log(), core.now);
    let (ended, checks) = (pane.run.tracker.ended().clone(), pane.recent_checks.clone());
    let read = move |off_loop: &OffLoop| {
        let mut page = transcript::page(off_loop, &profile, &path, &query)?;
        page.busy = busy;
        if let Some(newest) = page.turns.first_mut() {
            newest.outcome = newest.outcome.or(last_outcome);
        }
        let time_of = |at| wall_clock() - now.since(at).as_secs_f64();
        let seen: Vec<_> = ended
            .iter()
            .map(|turn| (time_of(turn.at), turn.outcome))
            .collect();
        if !profile.records_outcomes() {
            transcript::add_outcomes(&mut page.turns, &seen);
        }
        let recent = receipts.into_iter().rev().map(|(at, cue)| Logged {
            time: time_of(at),
            receipt: Receipt {
                pane: name.clone(),
                cue,
            },
            check: None,
        });
        let recent = recent.chain(checks.into_iter().rev()).collect();
        transcript::add_cues_and_checks(&mut page.turns, &name, recent, &log);
        Ok(page)
    };
    job(transcript::WHAT, BRIEF, read, |_, page| {
        answer(Answer::Turns(page?))
    })
}
