//! The queue of cues, and the operations that people and scripts perform on it.

use std::collections::{BTreeMap, VecDeque};
use std::mem::discriminant;

use super::pause::Pauses;
use super::waits::Waits;
use super::{Gate, GateOutput};
use crate::agent::{CueEffect, Payload, Profile};
use crate::persist::handover::Pause;
use crate::persist::{Cause, Cue, Record, Setback};
use crate::protocol::{
    Await, Clock, CueId, CueInfo, CueState, Fault, PaneId, PauseReason, Reason, Source,
};

pub const MAX_CUES: usize = 1000;
const MAX_QUEUE_BYTES: usize = 64 << 20;
const GO_ON_PROMPT: &str = "Your last turn was cut short. Go on from where you stopped.";

impl Cue {
    pub fn new(id: CueId, payload: Payload, source: Source) -> Self {
        Self {
            id,
            payload,
            source,
            from: None,
            command: None,
            waits: Vec::new(),
        }
    }

    /// The other pane that this cue is waiting for, if that is its first wait.
    pub fn awaited_pane(&self) -> Option<PaneId> {
        match self.waits.first()? {
            Await::Pane { id, .. } => Some(*id),
            _ => None,
        }
    }

    /// Describes the cue for clients.
    pub fn info(&self, state: CueState, reason: Option<Reason>, detail: &str) -> CueInfo {
        CueInfo {
            id: self.id,
            text: self.payload.label(),
            state,
            reason,
            detail: detail.into(),
            source: self.source,
            from: self.from.clone(),
            command: self.command,
        }
    }
}

/// A pane's queued cues, with the pauses and waits that hold them back.
#[derive(Default)]
pub struct Queue {
    pub cues: VecDeque<Cue>,
    pub pauses: Pauses,
    pub waits: Waits,
    /// The newest cue that waited when the queue was paused.
    pub newest_cue_when_paused: Option<CueId>,
}

impl Queue {
    pub fn pause(&mut self, pause: Pause) {
        self.newest_cue_when_paused = self.cues.iter().map(|cue| cue.id).max();
        self.pauses.add(pause);
    }

    /// The index of the cue to send next. After a turn that did not complete, only a cue that starts no
    /// turn qualifies: the person may have stopped the agent in order to run it.
    pub fn next_cue_index(&self, profile: Option<&Profile>) -> Option<usize> {
        if self.pauses.latest().is_none() {
            let (first, cue) = self.unscheduled_cues().next()?;
            let is_held =
                self.waits.first_unmet(cue).is_some() || self.limit_blocks_cue(cue, profile);
            let is_aside = |cue: &Cue| {
                cue.command.is_none()
                    && cue.waits.is_empty()
                    && cue.payload.effect(profile) == CueEffect::Aside
            };
            return if is_held {
                self.cues.iter().position(is_aside)
            } else {
                Some(first)
            };
        }
        if !self.pauses.all_from_turns_or_checks() {
            return None;
        }

        let passes = |(index, cue): (usize, &Cue)| match cue.payload.effect(profile) {
            _ if cue.command.is_some() || !cue.waits.is_empty() => false,
            CueEffect::Aside => true,
            // A setting must not overtake older cues, since it would change how they run.
            CueEffect::Setting => index == 0 || Some(cue.id) > self.newest_cue_when_paused,
            CueEffect::Work => false,
        };
        self.cues.iter().enumerate().position(passes)
    }

    /// The cues with their indices, without those that wait for a scheduled time and their later steps.
    pub fn unscheduled_cues(&self) -> impl Iterator<Item = (usize, &Cue)> {
        let mut aside = Vec::new();
        self.cues.iter().enumerate().filter(move |(_, cue)| {
            let has_time = matches!(cue.waits.first(), Some(Await::Time(_)));
            if has_time {
                aside.extend(cue.command);
            }
            !has_time && cue.command.is_none_or(|command| !aside.contains(&command))
        })
    }

    /// Whether `cue` is a prompt that must wait because a usage limit is in force.
    pub fn limit_blocks_cue(&self, cue: &Cue, profile: Option<&Profile>) -> bool {
        let is_prompt = matches!(cue.payload, Payload::Text(_)) && cue.source != Source::Stop;
        self.waits.limit_resets_at().is_some()
            && is_prompt
            && cue.payload.effect(profile) == CueEffect::Work
    }

    /// The cue and the wait that alone keep the idle agent from continuing.
    pub fn current_wait(&self) -> Option<(&Cue, &Await)> {
        let cue = &self.cues[self.index_of(self.waits.waiting_cue?).ok()?];
        Some((cue, self.waits.first_unmet(cue)?.1))
    }

    /// When the limit resets, if no cue is queued to tell the agent to go on then.
    pub fn limit_reset_for_continue_offer(&self) -> Option<i64> {
        if self.cues.iter().any(|cue| cue.source == Source::Limit) {
            return None;
        }
        self.waits.limit_resets_at()
    }

    /// Moves a cue whose time has come behind any command that has begun, so that it does not run between
    /// that command's steps.
    pub fn move_behind_started_command(&mut self, id: CueId) {
        let Ok(index) = self.index_of(id) else { return };
        let own = self.cues[index].command;
        let has_begun = |cue: &Cue| {
            cue.command
                .is_some_and(|first| Some(first) != own && self.index_of(first).is_err())
        };
        let Some(last) = self
            .cues
            .iter()
            .rposition(has_begun)
            .filter(|last| *last > index)
        else {
            return;
        };
        let ahead = &mut self.cues.make_contiguous()[..=last];
        ahead.sort_by_key(|cue| cue.id == id || own.is_some() && cue.command == own);
    }

    /// Moves each cue that waits for a time, with the rest of its command, behind those that are due
    /// before it. They then keep that order however late their turn comes.
    fn order_by_time(&mut self) {
        let group = |cue: &Cue| cue.command.unwrap_or(cue.id);
        let mut timed: Vec<(i64, CueId)> = Vec::new();
        let mut last_places = BTreeMap::new();
        for (index, cue) in self.cues.iter().enumerate() {
            if let Some(Await::Time(moment)) = cue.waits.first() {
                timed.push((self.waits.clock.due(*moment), group(cue)));
            }
            last_places.insert(group(cue), index);
        }
        timed.sort_by_key(|(due, _)| *due);
        let (mut index, mut keys) = (0, BTreeMap::new());
        for (rank, (_, group)) in timed.into_iter().enumerate() {
            index = last_places[&group].max(index);
            keys.insert(group, (index, rank));
        }
        let mut cues: Vec<(usize, Cue)> = self.cues.drain(..).enumerate().collect();
        cues.sort_by_key(|(index, cue)| keys.get(&group(cue)).copied().unwrap_or((*index, 0)));
        self.cues = cues.into_iter().map(|(_, cue)| cue).collect();
    }

    pub fn index_of(&self, id: CueId) -> Result<usize, Fault> {
        self.cues
            .iter()
            .position(|cue| cue.id == id)
            .ok_or(Fault::CueGone(id))
    }

    /// The index at which to insert new cues: the end, or ahead of a current wait that must not delay them.
    fn insertion_index(&self, cues: &[Cue], is_click: bool) -> usize {
        let is_plain = matches!(cues, [only] if only.waits.is_empty());
        let passed = self
            .current_wait()
            .filter(|(_, wait)| is_plain && (is_click || **wait == Await::Person));
        passed
            .and_then(|(cue, _)| self.index_of(cue.id).ok())
            .unwrap_or(self.cues.len())
    }
}

impl Gate {
    /// Queues all of the cues or none. Several cues are the steps of one command. `is_click` is true for a
    /// bar button or one of the agent's own commands, which may go ahead of a waiting cue.
    pub fn enqueue(&mut self, mut cues: Vec<Cue>, is_click: bool) -> Result<(), Fault> {
        let all = || self.cues().map(|(cue, _)| cue).chain(&cues);
        if all().count() > MAX_CUES {
            return Err(Fault::Refused(format!(
                "the queue is full: it holds up to {MAX_CUES} cues"
            )));
        }
        if all().map(|cue| cue.payload.label().len()).sum::<usize>() > MAX_QUEUE_BYTES {
            return Err(Fault::Refused(format!(
                "the queue is full: it holds up to {} MiB of text",
                MAX_QUEUE_BYTES >> 20
            )));
        }
        let command = (cues.len() > 1).then(|| cues[0].id);
        for cue in &mut cues {
            cue.command = command;
            self.report_state(cue, CueState::Queued, "queued");
        }

        let mut behind = self
            .queue
            .cues
            .split_off(self.queue.insertion_index(&cues, is_click));
        let has_time = |cue: &Cue| matches!(cue.waits.first(), Some(Await::Time(_)));
        let is_timed = cues.iter().any(has_time);
        self.queue.cues.extend(cues);
        self.queue.cues.append(&mut behind);
        if is_timed {
            self.queue.order_by_time();
        }
        Ok(())
    }

    /// Loads a stored queue, and pauses it until a person resumes it.
    pub fn restore(
        &mut self,
        cues: Vec<Cue>,
        held: String,
        in_flight: Option<Cue>,
        record: Record,
        clock: &Clock,
    ) {
        if record.setbacks().iter().any(|it| it.cause == Cause::Pause) {
            self.pause();
        }
        self.record.restore(record);
        let is_missed = |cue: &Cue| matches!(cue.waits.first(), Some(Await::Time(time)) if clock.due(*time) <= clock.seconds());
        let why = if cues.iter().any(is_missed) {
            "the pane was restored, and a cue has missed its time"
        } else {
            "the pane was restored"
        };
        if !cues.is_empty() || in_flight.is_some() {
            let pause = Pause::new(PauseReason::Restored, why);
            self.queue.pause(pause);
        }
        self.queue.cues = cues.into();
        self.queue.waits.clock.clone_from(clock);
        self.queue.order_by_time();
        self.hold.parked_text = held;
        if let Some(cue) = in_flight {
            let why = "the server ended during its delivery; it may have run";
            self.finish_cue(&cue, CueState::Unconfirmed, why);
        }
    }

    /// Pauses the queue and gives up any delivery, since the cues are to wait for the program's next run.
    pub fn pause_until_next_run(&mut self, why: &str) {
        self.record_interrupted_turn(why);
        if !self.queue.cues.is_empty() {
            self.queue.pause(Pause::new(PauseReason::Restarted, why));
        }
        if let Some((_, delivery)) = &mut self.delivery {
            delivery.abort(why);
        }
        self.hold.abandon(&mut self.outbox);
    }

    /// Lifts the pause left by a failed setup or launch. No agent has had any of the cues yet.
    pub fn lift_pause_before_first_run(&mut self) {
        self.queue.pauses.lift(PauseReason::Restarted);
    }

    /// Whether the first cue lacks only an agent, as opposed to a time or another pane.
    pub fn awaits_agent(&self) -> bool {
        let is_free = |(_, cue): (usize, &Cue)| {
            let wait = self.queue.waits.first_unmet(cue);
            matches!(wait, None | Some((_, Await::Check(_) | Await::Person)))
        };
        self.paused().is_none() && self.queue.unscheduled_cues().next().is_some_and(is_free)
    }

    /// Lifts the pause of a restore, for a task whose agent had not started and so cannot have been cut short.
    pub fn lift_pause_of_restore(&mut self) {
        self.queue.pauses.lift(PauseReason::Restored);
    }

    /// Cancels one cue, or all with `None`, and returns how many. A cue in flight ends at a later step.
    pub fn cancel(&mut self, id: Option<CueId>, why: &str) -> usize {
        let meant = |cue: &Cue| id.is_none_or(|id| cue.id == id);
        self.record_cancelled_checks(meant);
        let (gone, kept): (VecDeque<Cue>, _) = self.queue.cues.drain(..).partition(meant);
        self.queue.cues = kept;
        for cue in &gone {
            self.finish_cue(cue, CueState::Cancelled, why);
        }
        if self.queue.cues.is_empty() && !gone.is_empty() {
            self.queue.pauses.lift_for_empty_queue();
        }
        let flying = self
            .delivery
            .as_mut()
            .is_some_and(|(cue, delivery)| meant(cue) && delivery.abort(why));
        gone.len() + usize::from(flying)
    }

    /// Cancels these cues, if still queued, with the other steps of their commands. Each receipt says what
    /// its cue was waiting for.
    pub fn withdraw_cues(&mut self, ids: &[CueId], why: &str) {
        let all = || self.cues().map(|(cue, _)| cue);
        let named = all().filter(|cue| ids.contains(&cue.id));
        let commands: Vec<CueId> = named.map(|cue| cue.command.unwrap_or(cue.id)).collect();
        let meant = all().filter(|cue| commands.contains(&cue.command.unwrap_or(cue.id)));
        let ids: Vec<CueId> = meant.map(|cue| cue.id).collect();
        if self
            .cue_in_flight()
            .is_some_and(|cue| ids.contains(&cue.id))
        {
            self.withdraw_reason = Some(why.to_owned());
        }
        self.record_cancelled_checks(|cue| ids.contains(&cue.id));
        let is_at_failed_check = ids
            .iter()
            .any(|id| self.record.failed_check_blocking_cue(*id).is_some());
        let mut listing = self.list_cues();
        listing.retain(|cue| cue.state == CueState::Queued && ids.contains(&cue.id));
        self.queue.cues.retain(|cue| !ids.contains(&cue.id));
        for mut cue in listing {
            cue.state = CueState::Cancelled;
            cue.detail = match cue.reason {
                Some(Reason::Paused | Reason::Check) if is_at_failed_check => why.to_owned(),
                Some(reason) => format!("{why} while it waited for {}", reason.awaited_phrase()),
                None => why.to_owned(),
            };
            self.record.cue_ended(cue.state);
            self.outbox.items.push(GateOutput::Cue(cue));
        }
        if self.queue.cues.is_empty() {
            self.queue.pauses.lift_turn_and_check_pauses();
        }
    }

    /// Records a stop if a cue being removed has a check that is running, or is due for work that has
    /// begun. That work would otherwise appear to have passed its check.
    fn record_cancelled_checks(&mut self, is_removed: impl Fn(&Cue) -> bool) {
        let queue = &self.queue;
        let running = queue.waits.running_check().map(|(_, cue)| cue);
        let has_begun = |cue: &Cue| {
            cue.command
                .is_some_and(|first| queue.index_of(first).is_err())
        };
        let has_failed = |cue: &Cue| {
            self.record
                .failed_checks()
                .any(|it| it.result.cue == cue.id)
        };
        let is_due = |cue: &&Cue| {
            is_removed(cue) && !has_failed(cue) && (running == Some(cue.id) || has_begun(cue))
        };
        let mut waits = queue.cues.iter().filter(is_due).flat_map(|cue| &cue.waits);
        if let Some(Await::Check(check)) = waits.find(|wait| matches!(wait, Await::Check(_))) {
            let detail = format!("the check {} was called off", check.label());
            self.record.add(Setback::new(Cause::Stop, detail));
        }
    }

    /// Pauses the queue at the person's request.
    pub fn pause(&mut self) {
        let pause = Pause::new(PauseReason::Person, "you paused it");
        self.record
            .add(Setback::new(Cause::Pause, "you paused the queue"));
        self.queue.pause(pause);
    }

    /// Puts the cue of the pending restart back at the front of the queue.
    pub fn requeue_restart(&mut self) {
        if let Some(cue) = self.restart_cue.take() {
            self.report_state(&cue, CueState::Queued, "queued again");
            self.queue.cues.push_front(cue);
        }
    }

    /// Fails the cue of the pending restart. The agent keeps running.
    pub fn refuse_restart(&mut self, why: &str) {
        if let Some(cue) = self.restart_cue.take() {
            // Its work is untouched, so this is no failure for the record.
            self.outbox
                .items
                .push(GateOutput::Cue(cue.info(CueState::Failed, None, why)));
            self.outbox.items.push(GateOutput::Notice(format!(
                "the agent was not restarted: {why}"
            )));
        }
    }

    /// Ends a restart, and gives its cue, if any, a receipt. A queued restart interrupts nothing, so the
    /// queue continues.
    pub fn finish_restart(&mut self, started: bool) {
        if self.queue.cues.is_empty() {
            self.queue.pauses.lift_for_empty_queue();
        }
        let Some(cue) = self.restart_cue.take() else {
            return;
        };
        if started {
            self.queue.pauses.lift(PauseReason::Restarted);
            self.finish_cue(&cue, CueState::Delivered, "the agent was started again");
        } else {
            self.finish_cue(&cue, CueState::Failed, "the agent did not start again");
        }
    }

    /// Queues the cue whose turn did not complete again, first and under a new id.
    pub fn retry(&mut self, id: CueId) -> Result<(), Fault> {
        let why = "there is nothing to retry: the last turn completed, or no cue began it";
        let cue = Cue {
            id,
            waits: Vec::new(),
            ..self.retryable_cue.take().ok_or(Fault::refused(why))?
        };
        self.report_state(&cue, CueState::Queued, "queued again");
        self.queue.cues.push_front(cue);
        self.queue.pauses.lift_turn_and_check_pauses();
        self.queue.waits.reached_usage_limit = None;
        Ok(())
    }

    /// Queues, first, a prompt to take up a turn that was cut short. The stop ends when that turn completes.
    pub fn tell_to_go_on(&mut self, id: CueId) -> Result<(), Fault> {
        let prompt = Payload::Text(GO_ON_PROMPT.into());
        if self.is_in_turn || self.cues().any(|(cue, _)| cue.payload == prompt) {
            return Err(Fault::refused("the agent is going on already"));
        }
        let cue = Cue::new(id, prompt, Source::Click);
        self.report_state(&cue, CueState::Queued, "queued");
        self.queue.cues.push_front(cue);
        self.queue.pauses.lift_all();
        Ok(())
    }

    /// Replaces a queued cue's payload and, if `waits` is given, what it waits for.
    pub fn edit_cue(
        &mut self,
        id: CueId,
        payload: Payload,
        waits: Option<Vec<Await>>,
    ) -> Result<(), Fault> {
        let at = self.queue.index_of(id)?;
        let cue = &mut self.queue.cues[at];
        if cue.payload.label() != payload.label() {
            cue.payload = payload;
        }
        if let Some(waits) = waits {
            // A step keeps its command's checks, unless it is told to wait for nothing.
            let is_kept = |old: &Await| {
                cue.command.is_some()
                    && !waits.is_empty()
                    && waits
                        .iter()
                        .all(|new| discriminant(new) != discriminant(old))
            };
            let kept: Vec<Await> = cue
                .waits
                .iter()
                .filter(|old| is_kept(old))
                .cloned()
                .collect();
            cue.waits = [kept, waits].concat();
            cue.waits.sort_by_key(|wait| match wait {
                Await::Time(_) => 0,
                Await::Pane { .. } => 1,
                _ => 2,
            });
            let has_check = |command: &str| {
                let mut waits = cue.waits.iter();
                waits.any(|wait| matches!(wait, Await::Check(check) if check.command == command))
            };
            // To take a failed check off its cue is to skip it.
            self.record.end(|cause| {
                matches!(cause, Cause::Check(it) if it.result.cue == id && !has_check(&it.command))
            });
            self.queue.waits.forget_checks(Some(id));
            self.queue.order_by_time();
        }
        Ok(())
    }

    /// Moves a queued cue to position `to`, counted in a list that includes the cue in flight.
    pub fn reorder(&mut self, id: CueId, to: usize) -> Result<(), Fault> {
        let from = self.queue.index_of(id)?;
        let to = to.saturating_sub(usize::from(self.cue_in_flight().is_some()));
        if let Some(cue) = self.queue.cues.remove(from) {
            self.queue.cues.insert(to.min(self.queue.cues.len()), cue);
        }
        Ok(())
    }

    /// Gives a cue its receipt. Unless it was delivered, the other steps of its command are cancelled.
    pub(super) fn finish_cue(&mut self, cue: &Cue, state: CueState, detail: &str) {
        self.report_state(cue, state, detail);
        if cue.source == Source::Limit && state != CueState::Delivered {
            self.pause_if_not_empty(Pause::new(
                PauseReason::Limit,
                "a usage limit cut the turn short",
            ));
        }
        if state == CueState::Delivered || cue.command.is_none() {
            return;
        }
        let is_step = |other: &Cue| other.command == cue.command;
        let (steps, others): (VecDeque<Cue>, _) = self.queue.cues.drain(..).partition(is_step);
        self.queue.cues = others;
        for step in &steps {
            let why = "another step of its command was not delivered";
            self.report_state(step, CueState::Cancelled, why);
        }
    }

    /// Emits a cue's new state, and records it if it is a failure.
    pub(super) fn report_state(&mut self, cue: &Cue, state: CueState, detail: &str) {
        let problem = match state {
            CueState::Failed => Some("a cue failed"),
            CueState::Unconfirmed => Some("a cue may not have arrived"),
            _ => None,
        };
        if let Some(problem) = problem
            && cue.source != Source::Stop
        {
            self.record.add(Setback::new(Cause::Cue(cue.id), problem));
        }
        if state.is_final() && cue.source != Source::Limit {
            self.record.cue_ended(state);
        }
        self.outbox
            .items
            .push(GateOutput::Cue(cue.info(state, None, detail)));
    }
}
