//! The one way in for a cue: a queue, the conditions that open it, and the delivery.
//! Observations and `now` come in; writes and receipts go out. There is no I/O and no clock.

mod awaiting;
mod conditions;
mod delivery;
mod echo;
mod handover;
mod hold;
mod ledger;
mod mode;
mod pause;
mod ports;
mod queue;
mod receipt;
mod record;
mod reservation;
mod sent;
#[cfg(test)]
mod tests;
mod typing;
mod waits;

use std::time::Duration;

use conditions::Wait;
pub use conditions::{Check, SETTLE, Subject};
use delivery::{Clearing, Delivery, Ending};
use hold::Hold;
use ports::Outbox;
pub use ports::{CheckRequest, Out, Presence, Process, QueuedCues, Snapshot};
pub use queue::MAX_CUES;
use queue::Queue;
use reservation::Reservation;
use sent::{News, Sent};
use typing::Typing;
pub use waits::Checked;

use crate::agent::{EndedTurn, InputBox, Observation, Payload, Profile, Typed};
use crate::persist::handover::Pause;
use crate::persist::{Cause, CheckStage, Cue, Record, Setback};
use crate::protocol::{
    Await, CueId, CueInfo, CueState, Fault, Outcome, PauseReason, Reason, ShellCheck, Source,
    Status, Uptime,
};

/// How often unread input is looked at again, since reading it raises no event.
const RECHECK: Duration = Duration::from_millis(15);
const RECHECK_STOPPED: Duration = Duration::from_millis(500);
/// An Esc this near to the end of a turn was meant to stop it, although it came too late.
const NEAR_THE_END: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Gate {
    queue: Queue,
    record: Record,
    /// How many turns of this run had begun at the last step, and whether the latest still ran.
    turns_begun: u64,
    is_in_turn: bool,
    /// If the last text submitted was one of the agent's own commands, the number of the turn it would begin.
    command_turn: Option<u64>,
    /// The number of a turn that was cut short. What the dying agent says of it does not count.
    cut_turn: Option<u64>,
    reservation: Reservation,
    /// The run of a check that was last asked for with [`Out::Check`].
    requested_check: Option<u64>,
    flight: Option<(Cue, Delivery)>,
    /// The cue for which the agent is being restarted.
    restarting: Option<Cue>,
    /// The latest cue whose Enter was written.
    sent: Option<Sent>,
    /// Takes that cue's text out of the box, after the agent has put it back.
    clearing: Option<Clearing>,
    /// The cue whose turn did not complete.
    retryable: Option<Cue>,
    /// The latest turn that the queue has answered to.
    last_turn: Option<EndedTurn>,
    /// When the person last pressed Esc or Ctrl+C at an empty box.
    stop_key: Option<Uptime>,
    hold: Hold,
    typing: Typing,
    /// The place of the cue that goes next, and what it waits for.
    wait: Option<(usize, Wait)>,
    may_force: bool,
    /// Why the sender of the cue in flight has withdrawn it. It is then not queued again.
    withdrawn: Option<String>,
    /// Whether a key of the person's has reached the agent since the last paste.
    disturbed: bool,
    out: Outbox,
}

impl Gate {
    /// Whether a step needs a fresh reading of the screen.
    pub fn is_active(&self) -> bool {
        self.has_work() || self.sent.as_ref().is_some_and(Sent::is_late) || self.hold.is_on()
    }

    pub fn has_cues(&self) -> bool {
        self.in_flight().is_some() || !self.queue.cues.is_empty()
    }

    /// Whether a cue is under way or lined up. One that stands aside for a time is neither.
    pub fn has_work(&self) -> bool {
        self.in_flight().is_some() || self.queue.lined_up().next().is_some()
    }

    /// Whether a cue is on its way, or will be once the agent can take it or a check has passed.
    pub fn is_moving(&self, profile: Option<&Profile>) -> bool {
        self.in_flight().is_some()
            || self.restarting.is_some()
            || self.queue.next(profile).is_some()
            || self.next_check().is_some()
    }

    /// The check that runs, or that will once the agent is between turns.
    pub fn next_check(&self) -> Option<&ShellCheck> {
        let (_, cue) = self.queue.lined_up().next()?;
        match self.queue.waits.first(cue)? {
            (_, Await::Check(check)) if self.paused().is_none() => Some(check),
            _ => None,
        }
    }

    pub fn record(&self) -> &Record {
        &self.record
    }

    /// For the setbacks that the gate does not see by itself, such as CI's.
    pub fn record_mut(&mut self) -> &mut Record {
        &mut self.record
    }

    /// The record as it will stand if the server ends at this moment.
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

    /// The agent is being ended. If it is in a turn, that is recorded as a stop.
    pub fn cut_turn_short(&mut self, why: &str) {
        if std::mem::take(&mut self.is_in_turn) {
            self.cut_turn = Some(self.turns_begun);
            let detail = format!("{why} during its turn");
            self.record.add(Setback::new(Cause::Stop, detail));
        }
    }

    /// When a usage limit resets, if the agent can be told to go on then.
    pub fn offers_continue(&self) -> Option<i64> {
        self.queue.reset_on_offer()
    }

    /// The latest failed check that the agent is not fixing.
    pub fn failed_check(&self) -> Option<&std::sync::Arc<crate::protocol::FailedCheck>> {
        let mut failures = self.record.checks();
        let latest = failures.rfind(|it| it.stage != CheckStage::Fixing)?;
        Some(&latest.result)
    }

    /// Whether the agent is at a usage limit, and is to be told to go on once the reset is known.
    /// `by_rule` says that the config asks for that at every limit.
    pub fn may_continue(&self, by_rule: bool) -> bool {
        let limit = self.queue.waits.limit.as_ref();
        limit.is_some_and(|limit| !limit.is_answered && (by_rule || limit.continues))
    }

    fn will_continue(&self) -> bool {
        self.queued().any(|cue| cue.source == Source::Limit)
    }

    /// Keeps what the person types while there is no agent to take it.
    pub fn park(&mut self, text: &str) {
        self.hold.parked.push_str(text);
    }

    /// The cue that has left the queue and has no receipt yet.
    pub fn in_flight(&self) -> Option<&Cue> {
        let taken = self.sent.as_ref().filter(|sent| sent.lacks_receipt());
        let writing = self.flight.as_ref().map(|(cue, _)| cue);
        writing.or(taken.map(|sent| &sent.cue))
    }

    pub fn offers_retry(&self) -> bool {
        self.retryable.is_some()
    }

    /// Whether the person's input is held. The pane must not be resized meanwhile.
    pub fn is_delivering(&self) -> bool {
        self.hold.is_on()
    }

    pub fn awaits_picker(&self) -> bool {
        self.hold.awaits_picker()
    }

    /// Whether a key of the person's is yet to be read or drawn.
    pub fn is_typing(&self) -> bool {
        self.typing.is_pending()
    }

    /// Whether the agent's next frame could let a cue in.
    pub fn is_ready_to_send(&self) -> bool {
        self.wait.is_some() || self.paused().is_none()
    }

    pub fn last_key(&self) -> Option<Uptime> {
        self.typing.last()
    }

    /// What the first cue waits for.
    pub fn reason(&self) -> Option<Reason> {
        self.wait.map(|(_, wait)| wait.reason)
    }

    /// The latest of the causes for which the queue is paused.
    pub fn paused(&self) -> Option<&Pause> {
        self.queue.pauses.latest()
    }

    pub fn is_paused_for(&self, reason: PauseReason) -> bool {
        self.queue.pauses.has(reason)
    }

    /// Whether only a guess or an unrecognised screen holds the first cue.
    pub fn offers_send_now(&self) -> bool {
        self.may_force
    }

    /// Text of the person's that could not be put in the box.
    pub fn held(&self) -> Option<&str> {
        Some(self.hold.parked.as_str()).filter(|text| !text.is_empty())
    }

    pub fn take_held(&mut self) -> String {
        std::mem::take(&mut self.hold.parked)
    }

    /// The cue in flight, if any, then those that wait.
    pub fn cues(&self) -> impl Iterator<Item = (&Cue, CueState)> {
        let flying = self
            .in_flight()
            .into_iter()
            .map(|cue| (cue, CueState::Sending));
        flying.chain(self.queue.cues.iter().map(|cue| (cue, CueState::Queued)))
    }

    pub fn queued(&self) -> impl Iterator<Item = &Cue> {
        self.queue.cues.iter()
    }

    /// The cue that a restore must not run, since it has been written or is about to be.
    pub fn maybe_written(&self) -> Option<&Cue> {
        self.in_flight()
            .or(self.restarting.as_ref())
            .or_else(|| self.queued().find(|cue| self.reservation.is_for(cue.id)))
    }

    /// Answers [`Out::Reserve`].
    pub fn stored(&mut self, cue: CueId) {
        self.reservation.stored(cue);
    }

    pub fn listing(&self) -> Vec<CueInfo> {
        let sending = self.in_flight().into_iter().chain(&self.restarting);
        let sending = sending.map(|cue| cue.info(CueState::Sending, None, "sending"));
        let queued = self.queue.cues.iter().enumerate().map(|(place, cue)| {
            let own = self
                .queue
                .waits
                .first(cue)
                .map(|wait| self.queue.waits.describe(wait.1));
            let (reason, detail) = match (self.wait, self.paused(), own) {
                (Some((next, wait)), ..) if next == place => (wait.reason, wait.detail.into()),
                _ if self.reservation.is_for(cue.id) => {
                    return cue.info(CueState::Queued, None, "waits until it is stored");
                }
                (_, Some(_), _) if let Some(failure) = self.record.check_holding(cue.id) => {
                    let check = ShellCheck::label_of(&failure.command);
                    (Reason::Check, format!("waits for {check}, which failed"))
                }
                (_, Some(_), Some((_, own))) => (Reason::Paused, format!("{own}, and is paused")),
                (_, Some(_), None) => (Reason::Paused, "waits until the queue is resumed".into()),
                // The person is not asked before it is the cue's turn.
                (.., Some((Reason::Person, _))) if self.queue.waits.current != Some(cue.id) => {
                    (Reason::Behind, "waits for its turn, then for you".into())
                }
                (.., Some(own)) => own,
                _ => match self.queue.waits.limit_ends() {
                    Some(at) => self.queue.waits.describe(&Await::Reset(at)),
                    None => (Reason::Behind, "waits for the cue before it".into()),
                },
            };
            cue.info(CueState::Queued, Some(reason), &detail)
        });
        sending.chain(queued).collect()
    }

    pub fn take_out(&mut self) -> Vec<Out> {
        std::mem::take(&mut self.out.items)
    }

    pub fn deadline(&self) -> Option<Uptime> {
        self.out.wake
    }

    /// Takes the person's input, and says whether it may be written to the pane now.
    pub fn person(&mut self, typed: &Typed, snapshot: Snapshot) -> bool {
        if typed.is_abort() {
            if let Some((_, delivery)) = &mut self.flight
                && delivery.abort("you pressed Esc or Ctrl+C before its Enter")
            {
                self.stop_by_key();
                self.hold.interrupt();
                self.typing.postpone(snapshot.now);
                return false;
            }
            self.note_stop_key(snapshot);
        }
        let passes = self.hold.take(typed, snapshot, &mut self.out);
        if passes && *typed != Typed::Passive {
            self.disturbed = true;
            self.note_key(typed, snapshot);
        }
        passes
    }

    fn note_key(&mut self, typed: &Typed, snapshot: Snapshot) {
        if *typed == Typed::Enter {
            // The screen can lag behind the keys, and a key can fill the box from its history.
            let text = match (&snapshot.agent.input, self.typing.text()) {
                (InputBox::Draft(draft), typed) if typed.is_empty() => draft.before_caret.clone(),
                (_, typed) => typed,
            };
            self.note_submitted(&text, snapshot.agent);
        }
        self.typing.key(typed, snapshot);
        self.sent.take_if(|sent| !sent.key(typed, snapshot));
    }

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

    /// The person means to stop the agent, even if its turn gets to its end first.
    fn note_stop_key(&mut self, snapshot: Snapshot) {
        let agent = snapshot.agent;
        if agent.input != InputBox::Empty {
            return;
        }
        if agent.status == Status::Working {
            self.stop_key = Some(snapshot.now);
        }
        let just_ended = |turn: &EndedTurn| snapshot.now < turn.at + NEAR_THE_END;
        if agent.status.waits()
            && self.paused().is_none()
            && self.last_turn.as_ref().is_some_and(just_ended)
        {
            self.pause_cues_behind(Pause::stop_key());
        }
        // Claude Code counts down to a limit's reset by itself, and offers Esc to call that off.
        if agent.status.waits() && self.will_continue() {
            self.stop_by_key();
        }
    }

    fn stop_by_key(&mut self) {
        let pause = Pause::stop_key();
        self.record.add(Setback::new(Cause::Stop, &pause.detail));
        self.pause_cues_behind(pause);
    }

    /// Decides what is to be done at this moment, and has `write` give the agent its part at once.
    pub fn step(&mut self, snapshot: Snapshot, write: &mut dyn FnMut(&[u8])) {
        self.out.wake = None;
        self.typing
            .observe(self.hold.is_on(), snapshot, &mut self.out);
        if let Some((_, Delivery::Pasted(_))) = self.flight {
            // Late news of the turn before must come before this cue's Enter.
            self.follow_turns(snapshot);
        }
        if let Some((_, Delivery::Pasted(pasted))) = &mut self.flight
            && let Some(words) = pasted.hidden_draft(snapshot.agent)
        {
            pasted.put_off("the box turned out to hold a draft");
            self.typing.add_hidden_draft(&words);
        }
        if let Some((cue, mut delivery)) = self.flight.take() {
            match delivery.step(cue.id, snapshot, &mut self.out) {
                Some(ending) => self.land(cue, ending, snapshot),
                None => self.flight = Some((cue, delivery)),
            }
        }
        self.follow_sent(snapshot);
        self.follow_turns(snapshot);
        self.clear_returned_text(snapshot);
        if let Some(replayed) = self.hold.step(snapshot, &mut self.out) {
            self.note_key(&replayed, snapshot);
        }
        self.follow_waits(snapshot);
        self.try_next(snapshot);
        self.request_check();
        let queue = &self.queue;
        self.record.follow_queue(|cue| queue.place_of(cue).is_ok());
        for bytes in self.out.writes.drain(..) {
            write(&bytes);
        }
        if self.is_active() && snapshot.process.stalled() {
            let pause = if snapshot.process.presence == Presence::Stopped {
                RECHECK_STOPPED
            } else {
                RECHECK
            };
            self.out.reached(snapshot.now + pause, snapshot.now);
        }
    }

    /// The screen is about to be drawn anew, as after a resize, so it says nothing for a moment.
    pub fn disturb(&mut self, now: Uptime) {
        self.typing.postpone(now);
    }

    /// Sends the first cue on the person's own judgement.
    pub fn send_now(&mut self, snapshot: Snapshot) -> Result<(), Fault> {
        if !self.can_force(snapshot) {
            return Err(Fault::refused(
                "Send now is only for a guessed status or an unrecognised screen",
            ));
        }
        if let Some(place) = self.queue.next(snapshot.agent.profile.as_deref()) {
            self.reservation
                .force(self.queue.cues[place].id, snapshot.now, &mut self.out);
        }
        Ok(())
    }

    /// The agent is gone, or another program has taken its place.
    pub fn agent_left(&mut self, why: &str, agent: &Observation, queued: QueuedCues) {
        self.stop_key = None;
        if let Some((cue, delivery)) = self.flight.take() {
            self.finish(&cue, delivery.state_after_exit(agent), why);
        }
        if let Some(sent) = self.sent.take().filter(Sent::lacks_receipt) {
            self.finish(&sent.cue, CueState::Unconfirmed, why);
        }
        // The command to exit was meant for that agent alone.
        let exit = self.queued().find(|cue| cue.source == Source::Stop);
        if let Some(exit) = exit.map(|cue| cue.id) {
            self.cancel(Some(exit), why);
        }
        if queued == QueuedCues::Fail {
            for cue in std::mem::take(&mut self.queue.cues) {
                self.tell(&cue, CueState::Failed, why);
            }
            self.queue.pauses.lift_all();
        }
        self.hold.give_up(&mut self.out);
        self.agent_came();
        // Its turns are still on show until another run begins, and must not count again.
        self.turns_begun = agent.turns.begun;
        self.last_turn.clone_from(&agent.turns.last);
    }

    /// Forgets what was known about the program that had the pane before.
    pub fn agent_came(&mut self) {
        self.queue.waits.forget_checks(None);
        self.queue.waits.current = None;
        self.sent = None;
        self.clearing = None;
        self.last_turn = None;
        self.turns_begun = 0;
        self.is_in_turn = false;
        self.command_turn = None;
        self.cut_turn = None;
        self.may_force = false;
        self.typing = Typing::default();
    }

    fn can_force(&self, snapshot: Snapshot) -> bool {
        let agent = snapshot.agent;
        let ready = self.queue.next(agent.profile.as_deref()).is_some()
            && self.paused().is_none()
            && !self.hold.is_on()
            && self.in_flight().is_none();
        let unsure = agent.guessed || agent.status.waits() && agent.input == InputBox::Unrecognised;
        ready
            && unsure
            && self.typing.unseen(snapshot).is_none()
            && matches!(agent.input, InputBox::Empty | InputBox::Unrecognised)
            && snapshot.process.presence == Presence::Foreground
            && !snapshot.process.unread
    }

    /// A check runs, and the person is asked, only once the turns before its cue are over.
    fn follow_waits(&mut self, snapshot: Snapshot) {
        let turns_begun = snapshot.agent.turns.begun;
        self.queue.waits.note_turns(turns_begun);
        if self.paused().is_some() {
            self.queue.waits.stop_check();
        }
        let first = self.queue.lined_up().next().map(|(_, cue)| cue);
        let waiting = first.filter(|cue| self.queue.waits.first(cue).is_some());
        let is_due = waiting.is_some()
            && self.paused().is_none()
            && self.in_flight().is_none()
            && conditions::is_between_turns(snapshot, &mut self.out);
        let due = waiting.filter(|_| is_due).cloned();
        if let Some(cue) = &due
            && self.cancel_after_bad_turn(cue)
        {
            return;
        }
        self.queue.waits.hold(due.as_ref(), turns_begun);
    }

    fn try_next(&mut self, snapshot: Snapshot) {
        self.wait = None;
        self.may_force = self.can_force(snapshot);
        while self.in_flight().is_none()
            && self.restarting.is_none()
            && let Some(place) = self.queue.next(snapshot.agent.profile.as_deref())
        {
            if matches!(self.queue.cues[place].payload, Payload::End(_)) {
                if let Some(cue) = self.queue.cues.remove(place) {
                    self.finish(&cue, CueState::Delivered, "its last step is over");
                }
                self.follow_waits(snapshot);
                continue;
            }
            let checks = self.checks(snapshot);
            for ready_at in checks.iter().filter_map(|check| check.ready_at) {
                self.out.reached(ready_at, snapshot.now);
            }
            let id = self.queue.cues[place].id;
            let forced = self.may_force && self.reservation.is_forced(id);
            if let Some(wait) = checks
                .iter()
                .find_map(|check| check.wait)
                .filter(|_| !forced)
            {
                self.wait = Some((place, wait));
                return self.reservation.wait(id, snapshot.now, &mut self.out);
            }
            if !self.reservation.take(id, snapshot.now, &mut self.out) {
                return;
            }
            self.begin(place, snapshot, forced);
            self.follow_waits(snapshot);
        }
        self.reservation = Reservation::default();
    }

    fn begin(&mut self, place: usize, snapshot: Snapshot, forced: bool) {
        let Some(cue) = self.queue.cues.remove(place) else {
            return;
        };
        self.sent = None;
        self.may_force = false;
        self.disturbed = false;
        self.withdrawn = None;
        self.tell(&cue, CueState::Sending, "sending");
        if cue.payload == Payload::Restart {
            self.restarting = Some(cue);
            return self.out.items.push(Out::Restart);
        }
        self.note_submitted(&cue.payload.label(), snapshot.agent);
        if cue.source == Source::Stop {
            self.command_turn = Some(snapshot.agent.turns.begun + 1);
        }
        self.hold.begin();
        match Delivery::begin(&cue.payload, forced, snapshot, &mut self.out) {
            Ok(delivery) => {
                self.flight = Some((cue, delivery));
                self.out.reached(snapshot.now + RECHECK, snapshot.now);
            }
            Err(ending) => {
                self.land(cue, ending, snapshot);
                self.hold.step(snapshot, &mut self.out);
            }
        }
    }

    fn land(&mut self, cue: Cue, ending: Ending, snapshot: Snapshot) {
        self.hold.release(&ending, snapshot);
        let Ending {
            state,
            detail,
            entered,
            ..
        } = ending;
        match (state, entered) {
            (CueState::Queued, _) => match self.withdrawn.take() {
                Some(why) => self.finish(&cue, CueState::Cancelled, &why),
                None => {
                    self.tell(&cue, state, &detail);
                    self.queue.cues.push_front(cue);
                }
            },
            (CueState::Delivered, Some(entered)) => {
                self.sent = Some(Sent::taken(cue, *entered, detail, snapshot.now));
            }
            (CueState::Failed | CueState::Unconfirmed, entered) => {
                self.fail(&cue, state, &detail);
                if state == CueState::Unconfirmed && !self.disturbed {
                    self.sent =
                        entered.map(|entered| Sent::unconfirmed(cue, *entered, snapshot.now));
                }
            }
            _ => self.finish(&cue, state, &detail),
        }
        if self.queue.cues.is_empty() {
            self.queue.pauses.lift_for_turns();
        }
    }

    /// A delivery that went wrong pauses the queue even if that is empty: a person should look
    /// before a script sends the same again.
    fn fail(&mut self, cue: &Cue, state: CueState, detail: &str) {
        self.finish(cue, state, detail);
        let (reason, detail) = match state {
            CueState::Unconfirmed => (PauseReason::Unconfirmed, "a cue may not have arrived"),
            _ => (PauseReason::Failed, "a cue failed"),
        };
        self.queue.pause(Pause {
            cue: Some(cue.id),
            ..Pause::new(reason, detail)
        });
    }

    fn pause_cues_behind(&mut self, pause: Pause) {
        if !self.queue.cues.is_empty() {
            self.queue.pause(pause);
        }
    }

    fn follow_sent(&mut self, snapshot: Snapshot) {
        let Some(sent) = &mut self.sent else { return };
        let Some(news) = sent.step(!self.typing.is_pending(), snapshot, &mut self.out) else {
            return;
        };
        let cue = sent.cue.clone();
        let last = snapshot.agent.turns.last.as_ref();
        let by_person = last.is_some_and(|turn| turn.outcome == Outcome::Interrupted);
        match news {
            News::Receipt(state @ CueState::Unconfirmed, detail) if !by_person => {
                self.fail(&cue, state, &detail)
            }
            News::Receipt(state, detail) => self.finish(&cue, state, &detail),
            News::Rejected(detail) => self.fail(&cue, CueState::Failed, detail),
            News::LateReceipt(how) => {
                self.finish(&cue, CueState::Delivered, &how);
                self.queue.pauses.lift_for_cue(cue.id);
                self.record.end(|cause| *cause == Cause::Cue(cue.id));
            }
            News::Dismissed => {
                self.retryable = Some(cue);
                let why = "you closed the picker, so its command did not run";
                self.pause_cues_behind(Pause::new(PauseReason::Interrupted, why));
            }
        }
    }

    /// Takes the turns that have begun and ended since the last step.
    pub fn follow_turns(&mut self, snapshot: Snapshot) {
        let turns = &snapshot.agent.turns;
        let has_new_turn = std::mem::replace(&mut self.turns_begun, turns.begun) < turns.begun;
        let has_ended = turns.ended == turns.begun;
        if has_new_turn && has_ended {
            self.record.turn_began();
        }
        self.follow_ended_turn(snapshot);
        if has_new_turn && !has_ended {
            self.record.turn_began();
        }
        // Some agents report work for a moment as they take a command, such as the one to exit.
        let is_command = self.command_turn == Some(turns.begun);
        self.is_in_turn = (self.is_in_turn || has_new_turn) && !has_ended && !is_command;
    }

    /// The queue goes on only after a turn that completed.
    fn follow_ended_turn(&mut self, snapshot: Snapshot) {
        let Some(turn) = &snapshot.agent.turns.last else {
            return;
        };
        // A quick turn can be over before its cue's receipt, which must come first.
        let awaits_receipt = matches!(self.flight, Some((_, Delivery::Entered(..))));
        if self.last_turn.as_ref() == Some(turn) || awaits_receipt {
            return;
        }
        self.last_turn = Some(turn.clone());
        let own = self.sent.as_ref().filter(|sent| sent.began(turn.number));
        let cue = own.map(|sent| sent.cue.clone());
        self.out.items.push(Out::Turn {
            outcome: turn.outcome,
            cue: cue.as_ref().map(|cue| cue.id),
        });
        if self.cut_turn == Some(turn.number) {
            return;
        }
        let last_key = self.typing.last();
        self.follow_limit(turn, last_key);
        let is_command = self.command_turn == Some(turn.number);
        self.record.turn_ended(turn, is_command);
        let too_late = self
            .stop_key
            .take()
            .is_some_and(|at| turn.at < at + NEAR_THE_END);
        let pause = Pause::after(turn);
        if pause.is_some() || turn.prompted && !is_command {
            self.retryable = cue.filter(|_| pause.is_some());
        }
        if too_late && pause.is_none() {
            self.record
                .add(Setback::new(Cause::Stop, Pause::stop_key().detail));
        }
        let Some(pause) = pause.or(too_late.then(Pause::stop_key)) else {
            return;
        };
        if let Some((_, Delivery::Pasted(pasted))) = &mut self.flight {
            pasted.put_off("the turn before it did not complete");
            self.queue.pause(pause);
        } else {
            self.pause_cues_behind(pause);
        }
    }

    /// Cues that were ordered before this turn's end, and queued only after it, are behind it too.
    pub fn follow_missed_turn(&mut self, turn: &EndedTurn) {
        if let Some(pause) = Pause::after(turn) {
            self.pause_cues_behind(pause);
        }
    }

    /// A blocked prompt is taken out at once. One that the person interrupted is theirs to edit,
    /// until a cue needs the box.
    fn clear_returned_text(&mut self, snapshot: Snapshot) {
        if let Some(clearing) = &mut self.clearing {
            if let Some(ending) = clearing.step(snapshot, &mut self.out) {
                self.hold.release(&ending, snapshot);
                self.clearing = None;
            }
            return;
        }
        let needed = self.queue.next(snapshot.agent.profile.as_deref()).is_some();
        if let Some(sent) = &mut self.sent
            && let Some((text, blocked)) = sent.returned(snapshot)
            && (blocked || needed)
            && snapshot.process.in_step()
            && !self.hold.is_on()
        {
            let ending = Ending::new(CueState::Cancelled, "");
            self.clearing = Clearing::begin(text, ending, snapshot, &mut self.out).ok();
            sent.text_is_gone();
            if self.clearing.is_some() {
                self.hold.begin();
            }
        }
    }
}
