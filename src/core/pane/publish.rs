//! Turns what has happened in a pane into the core's events.

use std::sync::Arc;

use super::{Pane, PaneWork};
use crate::core::Event;
use crate::core::assessment::Situation;
use crate::gate::GateOutput;
use crate::protocol::{Receipt, State, Status, Uptime};
use crate::term;

const MAX_RECEIPTS: usize = 20;

impl Pane {
    /// Shows a message in the pane's bar.
    pub fn show_notice(&mut self, notice: &str, now: Uptime) {
        self.notice = Some((now, notice.to_owned()));
        self.read_screen_no_later_than(now);
    }

    /// Sends a notification, unless the person is watching. `words` follow the pane's name.
    pub fn queue_notification(&mut self, words: String) {
        self.pending_notifications.push(words);
    }

    /// Tells the person both in the pane's bar and by a notification. `words` follow the pane's name.
    pub fn show_notice_and_notify(&mut self, words: &str, now: Uptime) {
        self.show_notice(&format!("{} {words}", self.spec.name), now);
        self.queue_notification(words.to_owned());
    }

    /// Lifts the queue's pauses and dismisses what has nothing to run again. That is no news to the person.
    pub fn resume_queue(&mut self) {
        if self.gate.paused().is_some() || !self.gate.record().setbacks().is_empty() {
            self.mark_seen();
        }
        self.gate.resume();
    }

    pub(super) fn mark_seen(&mut self) {
        self.attention.mark_seen(
            self.agent_observation().turns.ended,
            self.attention_revision(),
        );
    }

    /// Changes whenever something happens that the person may not have seen.
    pub(super) fn attention_revision(&self) -> super::attention::Revision {
        (
            self.gate.record().revision(),
            self.run.exit_code_and_time().is_some(),
        )
    }

    /// Its state as its clients last heard it.
    pub fn published_state(&self) -> State {
        self.last_published
            .as_ref()
            .map_or(State::Working, |pane| pane.info.state)
    }

    pub(super) fn handle_gate_output(
        &mut self,
        out: GateOutput,
        events: &mut Vec<Event>,
        now: Uptime,
    ) {
        let pane = self.id();
        match out {
            GateOutput::Notice(notice) => self.notice = Some((now, notice)),
            GateOutput::Restart => self.requested_work.push(PaneWork::Restart),
            GateOutput::Check(request) => {
                self.running_check = None;
                self.requested_work.extend(request.map(PaneWork::RunCheck));
            }
            GateOutput::Reserve(cue) => events.push(Event::Reserved(pane, cue)),
            GateOutput::Turn { outcome, cue } => {
                self.last_ended_turn_cue = cue;
                self.recount_changes();
                events.push(Event::Turn { pane, outcome, cue });
            }
            GateOutput::Enter(cue) => {
                self.awaited_replies.on_cue_entered(cue, &self.run.tracker);
                events.push(Event::Entered(pane, cue));
            }
            GateOutput::Cue(cue) => {
                if cue.state.is_final() {
                    self.identify_soon(now);
                    self.awaited_replies.on_cue_receipt(cue.id, cue.state);
                    if self.review.has_notes_in(cue.id) {
                        self.review_progress_mut().apply_receipt(cue.id, cue.state);
                    }
                    self.recent_receipts.push_back((now, cue.clone()));
                    self.recent_receipts
                        .drain(..self.recent_receipts.len().saturating_sub(MAX_RECEIPTS));
                }
                events.push(Event::Cue(
                    pane,
                    Receipt {
                        pane: self.spec.name.clone(),
                        cue,
                    },
                ));
            }
        }
    }

    /// Emits the replies and notifications that are due, and the pane's details if they have changed.
    pub(super) fn publish_changes(&mut self, events: &mut Vec<Event>, now: Uptime) {
        let id = self.id();
        if let Some(at) = self
            .awaited_replies
            .emit_replies(id, &self.run.tracker, events, now)
        {
            self.read_screen_no_later_than(at);
        }

        let is_watched = self.viewing.watched || self.phase.is_stopping();
        if is_watched {
            self.mark_seen();
            self.pending_notifications.clear();
        }
        let (mut details, mut situation) = self.details_and_situation();
        if self.time_dependent_facts.has_just_finished
            && matches!(details.info.state, State::Done | State::Landed)
        {
            situation = Situation::Working;
        }
        let is_paused = details.info.paused && !self.phase.is_stopping();
        let news = self.attention.update_and_take_due_notification(
            situation,
            self.attention_revision(),
            is_paused,
            is_watched,
            now,
        );
        self.pending_notifications.extend(news.map(str::to_owned));
        events.extend(
            self.pending_notifications
                .drain(..)
                .map(|words| Event::Notification(id, words)),
        );
        details.needs_person = self.attention.needs_person_since();
        details.info.needs_you = details.needs_person.is_some();

        let saved = self.to_saved(now);
        if saved.as_ref() != self.last_saved.as_deref() {
            self.last_saved = saved.map(Arc::new);
            events.push(Event::Save(id, self.last_saved.clone()));
        }
        if self.last_published.as_ref() != Some(&details) {
            let was_working = self
                .last_published
                .as_ref()
                .is_some_and(|before| before.info.status == Status::Working);
            let has_stopped_working = was_working && details.info.status != Status::Working;
            // The person may have changed files while another state showed.
            let has_become_landed =
                details.info.state == State::Landed && self.published_state() != State::Landed;
            self.repository.is_stale |= has_stopped_working || has_become_landed;
            self.last_published = Some(details.clone());
            events.push(Event::Changed(Box::new(details)));
        }
    }

    /// Passes on the program's bells, notifications and clipboard text.
    pub(super) fn forward_outer_terminal_events(&mut self, events: &mut Vec<Event>, now: Uptime) {
        let (id, is_watched) = (self.id(), self.viewing.watched);
        for event in std::mem::take(&mut self.run.outer_terminal_events) {
            // An agent that reports its status gets cuebar's notifications in place of its own.
            let may_notify = !is_watched && self.agent_observation().is_status_guessed;
            match event {
                term::Event::Crashed => self.show_notice(
                    "the screen was lost to a fault in the terminal emulator",
                    now,
                ),
                // Only a pane that the person is looking at may change their clipboard.
                term::Event::Clipboard(_) if is_watched => {
                    events.push(Event::ForTerminal(id, event))
                }
                term::Event::Bell if is_watched && self.attention.try_ring_bell(now) => {
                    events.push(Event::ForTerminal(id, event))
                }
                term::Event::Bell if may_notify && self.attention.try_ring_bell(now) => {
                    events.push(Event::Notification(id, "rang its bell".into()))
                }
                term::Event::Notification(text)
                    if may_notify && self.attention.try_ring_bell(now) =>
                {
                    events.push(Event::ProgramNotification(id, text))
                }
                _ => {}
            }
        }
    }
}
