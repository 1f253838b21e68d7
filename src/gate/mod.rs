//! The gate decides when a cue may be typed into an agent, and delivers it. It owns a pane's queue, the
//! conditions for sending, and the delivery in progress. It is a state machine with no I/O and no clock:
//! observations and `now` come in, and writes and receipts go out.

mod awaiting;
mod conditions;
mod delivery;
mod draft;
mod echo;
mod handover;
mod hold;
mod mode;
mod pause;
mod queue;
mod receipt;
mod record;
mod reservation;
mod sent;
#[cfg(test)]
mod tests;
mod types;
mod typing;
mod waits;

use std::time::Duration;

use conditions::Blocker;
pub use conditions::{ConditionKind, GateCondition, IDLE_SETTLE_DELAY};
use delivery::{CueTextDeletion, Delivery, DeliveryResult};
use hold::InputHold;
pub use queue::MAX_CUES;
use queue::Queue;
use reservation::Reservation;
use sent::{SentCue, SentCueEvent};
use types::Outbox;
pub use types::{CheckRequest, GateOutput, Process, ProcessPresence, QueueActionOnExit, Snapshot};
use typing::TypingTracker;
pub use waits::CheckOutcome;

use crate::agent::{EndedTurn, InputBox, Observation, Payload, Profile, Typed};
use crate::persist::handover::Pause;
use crate::persist::{Cause, CheckStage, Cue, Record, Setback};
use crate::protocol::{
    Await, CueId, CueInfo, CueState, Fault, Outcome, PauseReason, Reason, ShellCheck, Source,
    Status, Uptime,
};

/// How often to poll whether the agent has read its input, since reading raises no event.
const POLL_INTERVAL: Duration = Duration::from_millis(15);
/// The same poll's interval while the agent is suspended.
const SUSPENDED_POLL_INTERVAL: Duration = Duration::from_millis(500);
/// An Esc or Ctrl+C this close to a turn's end counts as a stop, even though the turn completed.
const STOP_KEY_WINDOW: Duration = Duration::from_secs(1);
/// How long cues wait for the turn of the person's first prompt, on an agent that is slow to report it.
const FIRST_TURN_TIMEOUT: Duration = Duration::from_secs(15);

/// One pane's cue queue and delivery state machine. [`Gate::step`] drives it.
#[derive(Default)]
pub struct Gate {
    queue: Queue,
    /// The pane's failures and stops that are still unresolved.
    record: Record,
    /// How many turns of this run had begun at the last step.
    turns_begun: u64,
    /// Whether a turn was running at the last step. A turn of one of the agent's own commands does not
    /// count.
    is_in_turn: bool,
    /// If the last text submitted was one of the agent's own commands, the number of the turn it would begin.
    command_turn: Option<u64>,
    /// Until when the person's first prompt may still begin its turn, while the agent reports idle.
    first_turn_expected_until: Option<Uptime>,
    /// The number of a turn during which the agent was ended. Its reported outcome is ignored.
    aborted_turn: Option<u64>,
    reservation: Reservation,
    /// The id of the check run that was last requested with [`GateOutput::Check`].
    requested_check: Option<u64>,
    /// The cue that is being written to the agent, and the state of its delivery.
    delivery: Option<(Cue, Delivery)>,
    /// The cue for which the agent is being restarted.
    restart_cue: Option<Cue>,
    /// The latest cue whose Enter was written.
    last_sent_cue: Option<SentCue>,
    /// Deletes the sent cue's text from the input box, after the agent has put it back there.
    text_deletion: Option<CueTextDeletion>,
    /// The cue that Retry would queue again, because its turn did not complete.
    retryable_cue: Option<Cue>,
    /// The latest ended turn that the gate has already handled.
    last_turn: Option<EndedTurn>,
    /// When the person last pressed Esc or Ctrl+C at an empty input box during a turn.
    stop_key_pressed_at: Option<Uptime>,
    hold: InputHold,
    typing: TypingTracker,
    /// The queue index of the next cue, and the condition that blocks it.
    blocked_cue: Option<(usize, Blocker)>,
    /// Whether Send now was possible at the last step.
    is_send_now_offered: bool,
    /// Set, with the reason, if the sender withdrew the cue in flight. That cue is then not queued again.
    withdraw_reason: Option<String>,
    /// Whether a key of the person's has reached the agent since the last paste.
    has_key_since_paste: bool,
    outbox: Outbox,
}

impl Gate {
    /// Whether a step needs a fresh reading of the screen.
    pub fn needs_screen_reading(&self) -> bool {
        self.has_work()
            || self
                .last_sent_cue
                .as_ref()
                .is_some_and(SentCue::awaits_late_receipt)
            || self.hold.is_holding()
    }

    pub fn has_cues(&self) -> bool {
        self.cue_in_flight().is_some() || !self.queue.cues.is_empty()
    }

    /// Whether a cue is in flight or queued, not counting cues that wait for a scheduled time.
    pub fn has_work(&self) -> bool {
        self.cue_in_flight().is_some() || self.queue.unscheduled_cues().next().is_some()
    }

    /// Whether a cue is in flight, or will be sent as soon as the agent is ready or a check has passed.
    pub fn has_runnable_cue(&self, profile: Option<&Profile>) -> bool {
        self.cue_in_flight().is_some()
            || self.restart_cue.is_some()
            || self.queue.next_cue_index(profile).is_some()
            || self.next_check().is_some()
    }

    /// The check that runs, or that will once the agent is between turns.
    pub fn next_check(&self) -> Option<&ShellCheck> {
        let (_, cue) = self.queue.unscheduled_cues().next()?;
        match self.queue.waits.first_unmet(cue)? {
            (_, Await::Check(check)) if self.paused().is_none() => Some(check),
            _ => None,
        }
    }

    pub fn record(&self) -> &Record {
        &self.record
    }

    /// Lets the caller record failures that the gate does not see by itself, such as CI's.
    pub fn record_mut(&mut self) -> &mut Record {
        &mut self.record
    }

    /// The record to save to disk. A running turn is saved as a stop, in case the server ends during it.
    pub fn record_to_store(&self) -> Record {
        let mut record = Record::clone(&self.record);
        if self.is_in_turn {
            record.add(Setback::new(
                Cause::Stop,
                "the server ended during its turn",
            ));
        }
        record
    }

    /// Records a stop if a turn is running. Call this when the agent is being ended.
    pub fn record_interrupted_turn(&mut self, why: &str) {
        if std::mem::take(&mut self.is_in_turn) {
            self.aborted_turn = Some(self.turns_begun);
            let detail = format!("{why} during its turn");
            self.record.add(Setback::new(Cause::Stop, detail));
        }
    }

    /// The usage limit's reset time, in seconds since 1970, if a cue to continue can still be queued for
    /// it.
    pub fn limit_reset_for_continue_offer(&self) -> Option<i64> {
        self.queue.limit_reset_for_continue_offer()
    }

    /// The latest failed check that the agent is not fixing.
    pub fn failed_check(&self) -> Option<&std::sync::Arc<crate::protocol::FailedCheck>> {
        let mut failures = self.record.failed_checks();
        let latest = failures.rfind(|it| it.stage != CheckStage::Fixing)?;
        Some(&latest.result)
    }

    /// Whether the agent is at a usage limit and a cue to continue should be queued once the reset time is
    /// known. `by_rule` is true if the config asks for that at every limit.
    pub fn should_continue_after_limit(&self, by_rule: bool) -> bool {
        let limit = self.queue.waits.reached_usage_limit.as_ref();
        limit.is_some_and(|limit| !limit.is_answered && (by_rule || limit.continue_requested))
    }

    /// Whether a cue is queued that tells the agent to continue after its usage limit resets.
    fn has_continue_cue(&self) -> bool {
        self.queued().any(|cue| cue.source == Source::Limit)
    }

    /// Saves text that the person typed while no agent could take it. The bar shows it.
    pub fn park_typed_text(&mut self, text: &str) {
        self.hold.parked_text.push_str(text);
    }

    /// The cue that has left the queue and has no receipt yet.
    pub fn cue_in_flight(&self) -> Option<&Cue> {
        let taken = self
            .last_sent_cue
            .as_ref()
            .filter(|sent| sent.lacks_receipt());
        let writing = self.delivery.as_ref().map(|(cue, _)| cue);
        writing.or(taken.map(|sent| &sent.cue))
    }

    pub fn offers_retry(&self) -> bool {
        self.retryable_cue.is_some()
    }

    /// Whether the person's input is held. The pane must not be resized meanwhile.
    pub fn is_delivering(&self) -> bool {
        self.hold.is_holding()
    }

    /// Whether input is still held because the command just sent may open a picker.
    pub fn awaits_picker(&self) -> bool {
        self.hold.awaits_picker()
    }

    /// Whether the agent has yet to read or draw the person's last key.
    pub fn is_typing(&self) -> bool {
        self.typing.has_unechoed_key()
    }

    /// Whether the agent's next frame could let a cue in.
    pub fn is_ready_to_send(&self) -> bool {
        self.blocked_cue.is_some() || self.paused().is_none()
    }

    /// When the person last typed, or the screen was last invalidated.
    pub fn last_key_at(&self) -> Option<Uptime> {
        self.typing.last_key_at()
    }

    /// Why the next cue is blocked, if a condition of the gate blocks it.
    pub fn blocked_reason(&self) -> Option<Reason> {
        self.blocked_cue.map(|(_, wait)| wait.reason)
    }

    /// The latest of the causes for which the queue is paused.
    pub fn paused(&self) -> Option<&Pause> {
        self.queue.pauses.latest()
    }

    pub fn is_paused_for(&self, reason: PauseReason) -> bool {
        self.queue.pauses.has(reason)
    }

    /// Whether Send now is available: only a guessed status or an unrecognised screen blocks the next cue.
    pub fn offers_send_now(&self) -> bool {
        self.is_send_now_offered
    }

    /// Text that the person typed and that could not be put in the agent's input box.
    pub fn parked_text(&self) -> Option<&str> {
        Some(self.hold.parked_text.as_str()).filter(|text| !text.is_empty())
    }

    pub fn take_parked_text(&mut self) -> String {
        std::mem::take(&mut self.hold.parked_text)
    }

    /// The cue in flight, if any, then those that wait.
    pub fn cues(&self) -> impl Iterator<Item = (&Cue, CueState)> {
        let flying = self
            .cue_in_flight()
            .into_iter()
            .map(|cue| (cue, CueState::Sending));
        flying.chain(self.queue.cues.iter().map(|cue| (cue, CueState::Queued)))
    }

    pub fn queued(&self) -> impl Iterator<Item = &Cue> {
        self.queue.cues.iter()
    }

    /// The cue that a restore must not run, since it has been written or is about to be.
    pub fn possibly_written_cue(&self) -> Option<&Cue> {
        self.cue_in_flight()
            .or(self.restart_cue.as_ref())
            .or_else(|| self.queued().find(|cue| self.reservation.is_for(cue.id)))
    }

    /// Confirms that the reservation requested by [`GateOutput::Reserve`] is on disk.
    pub fn reservation_stored(&mut self, cue: CueId) {
        self.reservation.mark_stored(cue);
    }

    /// Describes every cue for clients: those being sent first, then the queued ones with why each waits.
    pub fn list_cues(&self) -> Vec<CueInfo> {
        let sending = self.cue_in_flight().into_iter().chain(&self.restart_cue);
        let sending = sending.map(|cue| cue.info(CueState::Sending, None, "sending"));
        let queued = self.queue.cues.iter().enumerate().map(|(index, cue)| {
            let own = self
                .queue
                .waits
                .first_unmet(cue)
                .map(|wait| self.queue.waits.describe(wait.1));
            let (reason, detail) = match (self.blocked_cue, self.paused(), own) {
                (Some((next, wait)), ..) if next == index => (wait.reason, wait.detail.into()),
                _ if self.reservation.is_for(cue.id) => {
                    return cue.info(CueState::Queued, None, "waits until it is stored");
                }
                (_, Some(_), _)
                    if let Some(failure) = self.record.failed_check_blocking_cue(cue.id) =>
                {
                    let check = ShellCheck::label_of(&failure.command);
                    (Reason::Check, format!("waits for {check}, which failed"))
                }
                (_, Some(_), Some((_, own))) => (Reason::Paused, format!("{own}, and is paused")),
                (_, Some(_), None) => (Reason::Paused, "waits until the queue is resumed".into()),
                // The person is not asked before it is the cue's turn.
                (.., Some((Reason::Person, _))) if self.queue.waits.waiting_cue != Some(cue.id) => {
                    (Reason::Behind, "waits for its turn, then for you".into())
                }
                (.., Some(own)) => own,
                _ => match self.queue.waits.limit_resets_at() {
                    Some(at) => self.queue.waits.describe(&Await::Reset(at)),
                    None => (Reason::Behind, "waits for the cue before it".into()),
                },
            };
            cue.info(CueState::Queued, Some(reason), &detail)
        });
        sending.chain(queued).collect()
    }

    /// Removes and returns the outputs produced since the last call.
    pub fn take_outputs(&mut self) -> Vec<GateOutput> {
        std::mem::take(&mut self.outbox.items)
    }

    /// When [`Gate::step`] must be called again if nothing else happens.
    pub fn deadline(&self) -> Option<Uptime> {
        self.outbox.wake_at
    }

    /// Handles input from the person. Returns whether the caller may write it to the pane at once.
    pub fn handle_input(&mut self, typed: &Typed, snapshot: Snapshot) -> bool {
        if typed.is_abort() {
            if let Some((_, delivery)) = &mut self.delivery
                && delivery.abort("you pressed Esc or Ctrl+C before its Enter")
            {
                self.stop_by_key();
                self.hold.interrupt();
                self.typing.restart_settle_delay(snapshot.now);
                return false;
            }
            self.note_stop_key(snapshot);
        }
        let passes = self.hold.filter_input(typed, snapshot, &mut self.outbox);
        if passes && *typed != Typed::Passive {
            self.has_key_since_paste = true;
            self.note_key(typed, snapshot);
        }
        passes
    }

    /// Tracks a key of the person's that has reached the agent.
    fn note_key(&mut self, typed: &Typed, snapshot: Snapshot) {
        if *typed == Typed::Enter {
            // The screen can lag behind the keys, and a key can fill the box from its history.
            let text = match (&snapshot.agent.input, self.typing.text()) {
                (InputBox::Draft(draft), typed) if typed.is_empty() => draft.before_caret.clone(),
                (_, typed) => typed,
            };
            self.note_submitted(&text, snapshot.agent);
            let is_late = (snapshot.agent.profile.as_ref())
                .is_some_and(|profile| profile.status.reports_first_turn_late);
            if is_late && !text.trim().is_empty() && self.command_turn.is_none() {
                self.first_turn_expected_until = Some(snapshot.now + FIRST_TURN_TIMEOUT);
            }
        }
        self.typing.track_key(typed, snapshot);
        self.last_sent_cue
            .take_if(|sent| !sent.track_key(typed, snapshot));
    }

    /// Notes whether submitted text is an agent command, so that its turn is not counted as a prompt's.
    fn note_submitted(&mut self, text: &str, agent: &Observation) {
        let word = text.split_whitespace().next().unwrap_or_default();
        // Enter completes a command's name from its first letters.
        let mut commands = agent
            .profile
            .iter()
            .flat_map(|profile| profile.commands.keys());
        let is_shell_escape = word.starts_with('!');
        let is_command =
            is_shell_escape || word.starts_with('/') && commands.any(|name| name.starts_with(word));
        if agent.status.waits() && !word.is_empty() {
            self.command_turn = is_command.then_some(agent.turns.begun + 1);
        }
    }

    /// Notes an Esc or Ctrl+C, so that the queue pauses even if the turn completes before the key acts.
    fn note_stop_key(&mut self, snapshot: Snapshot) {
        let agent = snapshot.agent;
        if agent.input != InputBox::Empty {
            return;
        }
        if agent.status == Status::Working {
            self.stop_key_pressed_at = Some(snapshot.now);
        }
        let just_ended = |turn: &EndedTurn| snapshot.now < turn.at + STOP_KEY_WINDOW;
        if agent.status.waits()
            && self.paused().is_none()
            && self.last_turn.as_ref().is_some_and(just_ended)
        {
            self.pause_if_not_empty(Pause::stop_key());
        }
        // Claude Code counts down to a limit's reset by itself, and offers Esc to call that off.
        if agent.status.waits() && self.has_continue_cue() {
            self.stop_by_key();
        }
    }

    /// Records a stop by Esc or Ctrl+C, and pauses any queued cues.
    fn stop_by_key(&mut self) {
        let pause = Pause::stop_key();
        self.record.add(Setback::new(Cause::Stop, &pause.detail));
        self.pause_if_not_empty(pause);
    }

    /// Advances the state machine. Bytes for the agent are passed to `write` before this returns.
    pub fn step(&mut self, snapshot: Snapshot, write: &mut dyn FnMut(&[u8])) {
        self.outbox.wake_at = None;
        self.typing
            .observe(self.hold.is_holding(), snapshot, &mut self.outbox);
        if let Some((_, Delivery::Pasted(_))) = self.delivery {
            // Learn of a late failure of the previous turn before this cue's Enter is written.
            self.update_turns(snapshot);
        }
        if let Some((_, Delivery::Pasted(pasted))) = &mut self.delivery
            && let Some(words) = pasted.hidden_draft(snapshot.agent)
        {
            pasted.requeue("the box turned out to hold a draft");
            self.typing.add_hidden_draft(&words);
        }
        if let Some((cue, mut delivery)) = self.delivery.take() {
            match delivery.step(cue.id, snapshot, &mut self.outbox) {
                Some(result) => self.end_delivery(cue, result, snapshot),
                None => self.delivery = Some((cue, delivery)),
            }
        }
        self.update_sent_cue(snapshot);
        self.update_turns(snapshot);
        self.clear_returned_text(snapshot);
        if let Some(replayed) = self.hold.step(snapshot, &mut self.outbox) {
            self.note_key(&replayed, snapshot);
        }
        self.update_waits(snapshot);
        self.try_send_next(snapshot);
        self.request_check();
        let queue = &self.queue;
        self.record
            .mark_abandoned_checks(|cue| queue.index_of(cue).is_ok());
        for bytes in self.outbox.writes.drain(..) {
            write(&bytes);
        }
        if self.needs_screen_reading() && snapshot.process.is_stalled() {
            let pause = if snapshot.process.presence == ProcessPresence::Stopped {
                SUSPENDED_POLL_INTERVAL
            } else {
                POLL_INTERVAL
            };
            self.outbox
                .is_due_else_schedule_wake(snapshot.now + pause, snapshot.now);
        }
    }

    /// Delays delivery as a key press would, because the screen is about to be redrawn, as after a resize.
    pub fn expect_redraw(&mut self, now: Uptime) {
        self.typing.restart_settle_delay(now);
    }

    /// Sends the next cue at the person's request, despite a guessed status or an unrecognised screen.
    pub fn send_now(&mut self, snapshot: Snapshot) -> Result<(), Fault> {
        if !self.can_send_now(snapshot) {
            return Err(Fault::refused(
                "Send now is only for a guessed status or an unrecognised screen",
            ));
        }
        if let Some(index) = self.queue.next_cue_index(snapshot.agent.profile.as_deref()) {
            self.reservation.reserve_for_send_now(
                self.queue.cues[index].id,
                snapshot.now,
                &mut self.outbox,
            );
        }
        Ok(())
    }

    /// Ends any delivery because the agent has exited or another program has replaced it.
    pub fn handle_agent_gone(&mut self, why: &str, agent: &Observation, queued: QueueActionOnExit) {
        self.stop_key_pressed_at = None;
        if let Some((cue, delivery)) = self.delivery.take() {
            self.finish_cue(&cue, delivery.state_after_exit(agent), why);
        }
        if let Some(sent) = self.last_sent_cue.take().filter(SentCue::lacks_receipt) {
            self.finish_cue(&sent.cue, CueState::Unconfirmed, why);
        }
        // The command to exit was meant for that agent alone.
        let exit = self.queued().find(|cue| cue.source == Source::Stop);
        if let Some(exit) = exit.map(|cue| cue.id) {
            self.cancel(Some(exit), why);
        }
        if queued == QueueActionOnExit::Fail {
            for cue in std::mem::take(&mut self.queue.cues) {
                self.report_state(&cue, CueState::Failed, why);
            }
            self.queue.pauses.lift_all();
        }
        self.hold.abandon(&mut self.outbox);
        self.reset_for_new_agent();
        // The observation keeps the old turns until another run begins. They must not count again.
        self.turns_begun = agent.turns.begun;
        self.last_turn.clone_from(&agent.turns.last);
    }

    /// Forgets what was known about the program that had the pane before.
    pub fn reset_for_new_agent(&mut self) {
        self.queue.waits.forget_checks(None);
        self.queue.waits.waiting_cue = None;
        self.last_sent_cue = None;
        self.text_deletion = None;
        self.last_turn = None;
        self.turns_begun = 0;
        self.is_in_turn = false;
        self.command_turn = None;
        self.aborted_turn = None;
        self.is_send_now_offered = false;
        self.typing = TypingTracker::default();
    }

    /// Whether Send now is allowed in this snapshot.
    fn can_send_now(&self, snapshot: Snapshot) -> bool {
        let agent = snapshot.agent;
        let ready = self
            .queue
            .next_cue_index(agent.profile.as_deref())
            .is_some()
            && self.paused().is_none()
            && !self.hold.is_holding()
            && self.cue_in_flight().is_none();
        let unsure = agent.is_status_guessed
            || agent.status.waits() && agent.input == InputBox::Unrecognised;
        ready
            && unsure
            && self.typing.hidden_draft(snapshot).is_none()
            && matches!(agent.input, InputBox::Empty | InputBox::Unrecognised)
            && snapshot.process.presence == ProcessPresence::Foreground
            && !snapshot.process.has_unread_input
    }

    /// Starts the first cue's check or go-ahead request, once the turns before that cue are over.
    fn update_waits(&mut self, snapshot: Snapshot) {
        let turns_begun = snapshot.agent.turns.begun;
        self.queue.waits.reset_checks_on_new_turn(turns_begun);
        if self.paused().is_some() {
            self.queue.waits.stop_check();
        }
        let first = self.queue.unscheduled_cues().next().map(|(_, cue)| cue);
        let waiting = first.filter(|cue| self.queue.waits.first_unmet(cue).is_some());
        let is_due = waiting.is_some()
            && self.paused().is_none()
            && self.cue_in_flight().is_none()
            && self.first_turn_deadline(snapshot).is_none()
            && conditions::is_between_turns(snapshot, &mut self.outbox);
        let due = if is_due { waiting.cloned() } else { None };
        if let Some(cue) = &due
            && self.cancel_conditional_cue_after_incomplete_turn(cue)
        {
            return;
        }
        self.queue
            .waits
            .set_waiting_cue_and_check(due.as_ref(), turns_begun);
    }

    /// Starts delivering the next cue if every condition holds. Otherwise notes what blocks it.
    fn try_send_next(&mut self, snapshot: Snapshot) {
        self.blocked_cue = None;
        self.is_send_now_offered = self.can_send_now(snapshot);
        while self.cue_in_flight().is_none()
            && self.restart_cue.is_none()
            && let Some(index) = self.queue.next_cue_index(snapshot.agent.profile.as_deref())
        {
            if matches!(self.queue.cues[index].payload, Payload::End(_)) {
                if let Some(cue) = self.queue.cues.remove(index) {
                    self.finish_cue(&cue, CueState::Delivered, "its last step is over");
                }
                self.update_waits(snapshot);
                continue;
            }
            let conditions = self.conditions(snapshot);
            for ready_at in conditions.iter().filter_map(|it| it.ready_at) {
                self.outbox
                    .is_due_else_schedule_wake(ready_at, snapshot.now);
            }
            let id = self.queue.cues[index].id;
            let forced = self.is_send_now_offered && self.reservation.is_forced(id);
            if !forced && let Some(wait) = conditions.iter().find_map(|it| it.blocker) {
                self.blocked_cue = Some((index, wait));
                return self.reservation.expire(id, snapshot.now, &mut self.outbox);
            }
            if !self
                .reservation
                .try_claim(id, snapshot.now, &mut self.outbox)
            {
                return;
            }
            self.begin_delivery(index, snapshot, forced);
            self.update_waits(snapshot);
        }
        self.reservation = Reservation::default();
    }

    /// Removes the cue at `index` from the queue and starts its delivery. `forced` means Send now.
    fn begin_delivery(&mut self, index: usize, snapshot: Snapshot, forced: bool) {
        let Some(cue) = self.queue.cues.remove(index) else {
            return;
        };
        self.last_sent_cue = None;
        self.is_send_now_offered = false;
        self.has_key_since_paste = false;
        self.withdraw_reason = None;
        self.report_state(&cue, CueState::Sending, "sending");
        if cue.payload == Payload::Restart {
            self.restart_cue = Some(cue);
            return self.outbox.items.push(GateOutput::Restart);
        }
        self.note_submitted(&cue.payload.label(), snapshot.agent);
        if cue.source == Source::Stop {
            self.command_turn = Some(snapshot.agent.turns.begun + 1);
        }
        self.hold.begin();
        match Delivery::begin(&cue.payload, forced, snapshot, &mut self.outbox) {
            Ok(delivery) => {
                self.delivery = Some((cue, delivery));
                self.outbox
                    .is_due_else_schedule_wake(snapshot.now + POLL_INTERVAL, snapshot.now);
            }
            Err(result) => {
                self.end_delivery(cue, result, snapshot);
                self.hold.step(snapshot, &mut self.outbox);
            }
        }
    }

    /// Applies a delivery's result: queues the cue again, gives it a receipt, or keeps tracking it as sent.
    fn end_delivery(&mut self, cue: Cue, result: DeliveryResult, snapshot: Snapshot) {
        self.hold.release(&result, snapshot);
        let DeliveryResult {
            state,
            detail,
            entered,
            ..
        } = result;
        match (state, entered) {
            (CueState::Queued, _) => match self.withdraw_reason.take() {
                Some(why) => self.finish_cue(&cue, CueState::Cancelled, &why),
                None => {
                    self.report_state(&cue, state, &detail);
                    self.queue.cues.push_front(cue);
                }
            },
            (CueState::Delivered, Some(entered)) => {
                self.last_sent_cue = Some(SentCue::accepted_by_agent(
                    cue,
                    *entered,
                    detail,
                    snapshot.now,
                ));
            }
            (CueState::Failed | CueState::Unconfirmed, entered) => {
                self.fail_cue_and_pause(&cue, state, &detail);
                if state == CueState::Unconfirmed && !self.has_key_since_paste {
                    self.last_sent_cue =
                        entered.map(|entered| SentCue::unconfirmed(cue, *entered, snapshot.now));
                }
            }
            _ => self.finish_cue(&cue, state, &detail),
        }
        if self.queue.cues.is_empty() {
            self.queue.pauses.lift_turn_and_check_pauses();
        }
    }

    /// Gives a cue a failed or unconfirmed receipt, and pauses the queue. Even an empty queue is paused, so
    /// that a person can look before a script sends the same text again.
    fn fail_cue_and_pause(&mut self, cue: &Cue, state: CueState, detail: &str) {
        self.finish_cue(cue, state, detail);
        let (reason, detail) = match state {
            CueState::Unconfirmed => (PauseReason::Unconfirmed, "a cue may not have arrived"),
            _ => (PauseReason::Failed, "a cue failed"),
        };
        self.queue.pause(Pause {
            cue: Some(cue.id),
            ..Pause::new(reason, detail)
        });
    }

    /// Pauses the queue unless it is empty.
    fn pause_if_not_empty(&mut self, pause: Pause) {
        if !self.queue.cues.is_empty() {
            self.queue.pause(pause);
        }
    }

    /// Advances the tracking of the last sent cue, and acts on its receipt.
    fn update_sent_cue(&mut self, snapshot: Snapshot) {
        let Some(sent) = &mut self.last_sent_cue else {
            return;
        };
        let Some(event) = sent.step(!self.typing.has_unechoed_key(), snapshot, &mut self.outbox)
        else {
            return;
        };
        let cue = sent.cue.clone();
        let last = snapshot.agent.turns.last.as_ref();
        let by_person = last.is_some_and(|turn| turn.outcome == Outcome::Interrupted);
        match event {
            SentCueEvent::Receipt(state @ CueState::Unconfirmed, detail) if !by_person => {
                self.fail_cue_and_pause(&cue, state, &detail)
            }
            SentCueEvent::Receipt(state, detail) => self.finish_cue(&cue, state, &detail),
            SentCueEvent::Rejected(detail) => {
                self.fail_cue_and_pause(&cue, CueState::Failed, detail)
            }
            SentCueEvent::LateReceipt(how) => {
                self.finish_cue(&cue, CueState::Delivered, &how);
                self.queue.pauses.lift_for_cue(cue.id);
                self.record.end(|cause| *cause == Cause::Cue(cue.id));
            }
            SentCueEvent::Dismissed => {
                self.retryable_cue = Some(cue);
                let why = "you closed the picker, so its command did not run";
                self.pause_if_not_empty(Pause::new(PauseReason::Interrupted, why));
            }
        }
    }

    /// Handles the turns that have begun or ended since the last step.
    pub fn update_turns(&mut self, snapshot: Snapshot) {
        let turns = &snapshot.agent.turns;
        let has_new_turn = std::mem::replace(&mut self.turns_begun, turns.begun) < turns.begun;
        let has_ended = turns.ended == turns.begun;
        if has_new_turn && has_ended {
            self.record.turn_began();
        }
        self.handle_ended_turn(snapshot);
        if has_new_turn && !has_ended {
            self.record.turn_began();
        }
        // Some agents report work for a moment as they take a command, such as the one to exit.
        let is_command = self.command_turn == Some(turns.begun);
        self.is_in_turn = (self.is_in_turn || has_new_turn) && !has_ended && !is_command;
    }

    /// Records a newly ended turn, and pauses the queue unless that turn completed.
    fn handle_ended_turn(&mut self, snapshot: Snapshot) {
        let Some(turn) = &snapshot.agent.turns.last else {
            return;
        };
        // A quick turn can be over before its cue's receipt, which must come first.
        let awaits_receipt = matches!(self.delivery, Some((_, Delivery::Entered(..))));
        if self.last_turn.as_ref() == Some(turn) || awaits_receipt {
            return;
        }
        self.last_turn = Some(turn.clone());
        let own = self
            .last_sent_cue
            .as_ref()
            .filter(|sent| sent.began_turn(turn.number));
        let cue = own.map(|sent| sent.cue.clone());
        self.outbox.items.push(GateOutput::Turn {
            outcome: turn.outcome,
            cue: cue.as_ref().map(|cue| cue.id),
        });
        if self.aborted_turn == Some(turn.number) {
            return;
        }
        let last_key = self.typing.last_key_at();
        self.update_limit(turn, last_key);
        let is_command = self.command_turn == Some(turn.number);
        self.record.turn_ended(turn, is_command);
        let too_late = self
            .stop_key_pressed_at
            .take()
            .is_some_and(|at| turn.at < at + STOP_KEY_WINDOW);
        let pause = Pause::for_turn_outcome(turn);
        if pause.is_some() || turn.prompted && !is_command {
            self.retryable_cue = if pause.is_some() { cue } else { None };
        }
        if too_late && pause.is_none() {
            self.record
                .add(Setback::new(Cause::Stop, Pause::stop_key().detail));
        }
        let Some(pause) = pause.or(too_late.then(Pause::stop_key)) else {
            return;
        };
        if let Some((_, Delivery::Pasted(pasted))) = &mut self.delivery {
            pasted.requeue("the turn before it did not complete");
            self.queue.pause(pause);
        } else {
            self.pause_if_not_empty(pause);
        }
    }

    /// Pauses the queue if `turn` did not complete. This is for cues that were requested before the turn
    /// ended but queued only afterwards.
    pub fn pause_if_turn_incomplete(&mut self, turn: &EndedTurn) {
        if let Some(pause) = Pause::for_turn_outcome(turn) {
            self.pause_if_not_empty(pause);
        }
    }

    /// Deletes a cue's text that the agent has put back in its input box. A prompt that a hook blocked is
    /// deleted at once. An interrupted one stays for the person to edit until another cue needs the box.
    fn clear_returned_text(&mut self, snapshot: Snapshot) {
        if let Some(clearing) = &mut self.text_deletion {
            if let Some(result) = clearing.step(snapshot, &mut self.outbox) {
                self.hold.release(&result, snapshot);
                self.text_deletion = None;
            }
            return;
        }
        let needed = self
            .queue
            .next_cue_index(snapshot.agent.profile.as_deref())
            .is_some();
        if let Some(sent) = &mut self.last_sent_cue
            && let Some((text, blocked)) = sent.text_returned_to_box(snapshot)
            && (blocked || needed)
            && snapshot.process.is_screen_current()
            && !self.hold.is_holding()
        {
            let result = DeliveryResult::new(CueState::Cancelled, "");
            self.text_deletion =
                CueTextDeletion::begin(text, result, snapshot, &mut self.outbox).ok();
            sent.mark_text_cleared();
            if self.text_deletion.is_some() {
                self.hold.begin();
            }
        }
    }
}
