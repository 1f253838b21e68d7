//! The commands that only read: the list of panes, and a pane's screen, log and conversation.

use std::path::PathBuf;

use super::{PaneHandler, ServerHandler};
use crate::core::executor::SHORT_JOB_TIMEOUT;
use crate::protocol::pane_request::*;
use crate::protocol::{
    self, Condition, Fault, Handle, LogEntry, PaneInfo, Receipt, Status, TurnPage, request,
};
use crate::system::{cue_log, transcript};

impl Handle<request::List> for ServerHandler<'_> {
    async fn handle(self, _: request::List) -> Result<Vec<PaneInfo>, Fault> {
        for id in self.core.pane_ids() {
            self.core.bring_pane_up_to_date(id);
        }
        Ok(self
            .core
            .panes()
            .iter()
            .map(|pane| pane.details().info)
            .collect())
    }
}

impl Handle<Observe> for PaneHandler<'_> {
    async fn handle(self, _: Observe) -> Result<(), Fault> {
        self.core.bring_pane_up_to_date(self.id);
        Ok(())
    }
}

impl Handle<Read> for PaneHandler<'_> {
    async fn handle(self, Read { history }: Read) -> Result<String, Fault> {
        // A step reads the output that waits for its batch.
        self.core.step_pane(self.id);
        if !history {
            return Ok(self.pane()?.terminal().text(false));
        }
        let copy = self.pane()?.terminal().text_snapshot();
        let read = move |_: &_| Ok(copy.text());
        let text = (self
            .core
            .job("reading the history", SHORT_JOB_TIMEOUT, read))
        .await;
        // The job has decompressed the history. Borrowing the pane has its next step see that.
        let _ = self.core.pane_mut(self.id);
        text
    }
}

/// A pane on this machine has its history here already.
impl Handle<FetchHistory> for PaneHandler<'_> {
    async fn handle(self, _: FetchHistory) -> Result<(), Fault> {
        Ok(())
    }
}

impl Handle<Explain> for PaneHandler<'_> {
    async fn handle(self, _: Explain) -> Result<Vec<Condition>, Fault> {
        Ok(self.pane_mut()?.explain_gate_conditions(self.core.now()))
    }
}

impl Handle<Capture> for PaneHandler<'_> {
    async fn handle(self, _: Capture) -> Result<protocol::Capture, Fault> {
        Ok(self.pane_mut()?.capture_for_diagnosis(self.core.now()))
    }
}

impl Handle<Log> for PaneHandler<'_> {
    async fn handle(self, _: Log) -> Result<Vec<LogEntry>, Fault> {
        let (paths, name) = (self.core.paths.clone(), self.pane()?.name().to_owned());
        let reading = self
            .core
            .job("reading the log", SHORT_JOB_TIMEOUT, move |off_loop| {
                let mut entries = cue_log::read(off_loop, &paths);
                entries.retain(|entry| entry.receipt.pane == name);
                Ok(entries)
            });
        reading.await
    }
}

impl Handle<Turns> for PaneHandler<'_> {
    async fn handle(self, Turns { query }: Turns) -> Result<TurnPage, Fault> {
        let core = self.core;
        core.bring_pane_up_to_date(self.id);
        let reading = {
            let pane = self.pane()?;
            let (agent, name) = (pane.agent_observation(), pane.name().to_owned());
            let Some(profile) = agent.profile.clone().filter(|it| it.can_extract_turns()) else {
                return Err(Fault::Refused(format!(
                    "{name} runs no agent whose conversation cuebar can read; `cuebar read` shows its screen"
                )));
            };
            let busy = pane.current_run().exit_code_and_time().is_none()
                && (agent.status == Status::Working || agent.status.asks());
            let Some(path) = pane.transcript().cloned() else {
                return Ok(TurnPage {
                    busy,
                    ..TurnPage::default()
                });
            };

            // What cuebar has seen fills in what the transcript and the log do not have, or not yet.
            let wall_clock = core.clock.borrow().now.as_millisecond() as f64 / 1000.0;
            let time_of = |at| wall_clock - core.now().since(at).as_secs_f64();
            let rewound_prompt = pane.tracker().facts().rewound_prompt.clone();
            let starts_at_last_turn =
                query.before.is_none() && query.find.is_none() && !busy && rewound_prompt.is_none();
            let last_turn = agent
                .turns
                .last
                .as_ref()
                .filter(|turn| starts_at_last_turn && turn.prompted);
            let last_outcome = last_turn.map(|turn| turn.outcome);
            let started = time_of(pane.tracker().started());
            let outcomes: Vec<_> = pane
                .tracker()
                .ended_turns()
                .iter()
                .map(|turn| (time_of(turn.at), turn.outcome))
                .collect();
            let receipts = pane
                .details()
                .receipts
                .into_iter()
                .rev()
                .map(|(at, cue)| LogEntry {
                    time: time_of(at),
                    receipt: Receipt {
                        pane: name.clone(),
                        cue,
                    },
                    check: None,
                });
            let recent = receipts
                .chain(pane.recent_checks().iter().rev().cloned())
                .collect();
            let log = core.paths.cue_log();

            core.job(
                transcript::JOB_DESCRIPTION,
                SHORT_JOB_TIMEOUT,
                move |off_loop| {
                    let mut query = query;
                    if let (None, Some(prompt)) = (query.before, rewound_prompt) {
                        query.before = Some(transcript::find_rewound_turn(
                            off_loop, &profile, &path, &prompt,
                        )?);
                    }
                    let mut page = transcript::page(off_loop, &profile, &path, &query)?;
                    page.busy = busy;
                    if let Some(newest) = page.turns.first_mut() {
                        let observed = match newest.time {
                            Some(time) => last_outcome
                                .and(transcript::outcome_of_newest(time, started, &outcomes)),
                            // In a text log, only the turns of earlier runs have no time.
                            None if profile.transcript.prompt.is_some() => None,
                            None => last_outcome,
                        };
                        newest.outcome = newest.outcome.or(observed);
                    }
                    if !profile.has_turn_outcome_rules() {
                        transcript::add_outcomes(&mut page.turns, &outcomes);
                    }
                    transcript::add_cues_and_checks(off_loop, &mut page.turns, &name, recent, &log);
                    Ok(page)
                },
            )
        };
        reading.await
    }
}

impl Handle<request::FindFolders> for ServerHandler<'_> {
    async fn handle(self, request: request::FindFolders) -> Result<Vec<PathBuf>, Fault> {
        let mut folders = request.folders;
        self.core
            .job("looking for folders", SHORT_JOB_TIMEOUT, move |off_loop| {
                folders.retain(|folder| crate::system::is_folder(off_loop, folder));
                Ok(folders)
            })
            .await
    }
}
