//! One pane: a spec, a gate and a run.

mod attention;
mod edges;
mod input;
mod misfit;
pub mod progress;
mod pull;
mod question;
mod report;
mod run;
pub mod setup;
mod waiting;
pub mod whereabouts;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use attention::Attention;
use question::Questions;
use run::Foreground;
pub use run::{Flow, Run};
use serde::{Deserialize, Serialize};
pub use waiting::World;

use super::{Catalog, Event, PaneDetails, Saved, Viewing};
use crate::agent::InputBox;
use crate::gate::{Cause, Gate, Out, Setback};
use crate::git::{BranchPosition, Checkout};
use crate::protocol::{
    Caller, Changes, CueId, CueInfo, Fault, PaneId, PullRequest, RUN_VARIABLE, Receipt, Source,
    State, Status, Uptime,
};
use crate::system::Stamp;
use crate::system::launch::Spec;
use crate::system::processes::Family;
use crate::system::settings::Settings;
use crate::term::{self};

const KEPT_RECEIPTS: usize = 20;
/// At a reboot an agent can end just before the server does. It is then still offered back.
const LATELY: Duration = Duration::from_secs(5);

/// What a pane needs a job for.
pub enum Need {
    Files,
    Checkout,
    Project,
    /// What has the terminal: which agent, if any, and in which folder.
    Identity,
    /// The working tree, as a turn begins or ends.
    Snapshot(crate::git::TurnEdge, Uptime),
    Close,
    /// With the number of this run of it, and its cue.
    Check(u64, crate::protocol::ShellCheck, CueInfo),
    /// The cue that tells the agent to go on after a usage limit.
    Continuation,
    Restart,
    /// The program, now that its setup has ended well.
    Start,
    PullRequest,
    /// Which release of its agent runs.
    Release,
}

/// What is known of the folder that a pane runs in.
#[derive(Default, Serialize, Deserialize)]
pub struct Workplace {
    pub checkout: Option<Checkout>,
    pub changes: Option<Changes>,
    /// The commit that was checked out when the changes were counted.
    #[serde(default)]
    pub head: Option<String>,
    #[serde(default)]
    pub is_landed: bool,
    /// A turn has ended, and the changes have not been counted since.
    #[serde(default)]
    pub lags_behind_turn: bool,
    #[serde(skip)]
    pub catalog: Arc<Catalog>,
    /// The project's file, or its absence, as it was last read.
    #[serde(skip)]
    pub project_file: Option<Option<Stamp>>,
    /// The branch or the project's file may have changed.
    pub stale: bool,
    pub reading: bool,
    pub pull: pull::Pull,
    /// What a pane with no agent runs at the moment, unless that is a shell.
    pub runs: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Pane {
    pub spec: Spec,
    pub gate: Gate,
    pub run: Run,
    pub caller: Arc<Caller>,
    pub workplace: Workplace,
    pub reading: Arc<crate::protocol::ReviewProgress>,
    pub edges: edges::Edges,
    /// It was opened for one errand, and closes when its program ends well.
    pub closes_when_done: bool,
    pub questions: Questions,
    /// The panes that review this one's changes, each with the cue that asked it to.
    #[serde(default)]
    pub reviews: Vec<(PaneId, CueId)>,
    /// The latest runs of checks, oldest first. They may not be in the log yet.
    #[serde(skip)]
    pub recent_checks: Vec<crate::protocol::Logged>,
    /// How many landings of its branch are under way.
    #[serde(skip)]
    pub landings: usize,
    /// Notifications that are yet to be sent, besides those of its state.
    #[serde(skip)]
    calls: Vec<String>,
    #[serde(default)]
    timed: progress::Timed,
    /// The run of a check that is under way.
    #[serde(skip)]
    pub check: Option<(u64, crate::system::check::Leash)>,
    #[serde(skip)]
    wall: waiting::Wall,
    pub viewing: Viewing,
    pub misfit: misfit::Misfit,
    /// Its processes are being ended, for good or for a restart.
    pub stopping: bool,
    /// Its program is being started, after its setup.
    pub is_starting: bool,
    /// The server is shutting down, and the pane stays in the store when it closes.
    pub kept_for_restore: bool,
    /// It runs an agent for a single prompt, which a restore would run again.
    pub is_one_shot: bool,
    last_cue: Option<CueId>,
    guest_start: Option<whereabouts::GuestStart>,
    guest_left: Option<Uptime>,
    attention: Attention,
    receipts: VecDeque<(Uptime, CueInfo)>,
    notice: Option<(Uptime, String)>,
    /// What the events have said so far.
    #[serde(skip)]
    published: Option<PaneDetails>,
    saved: Option<Arc<Saved>>,
}

impl Pane {
    pub fn new(spec: Spec, caller: Arc<Caller>, run: Run) -> Self {
        Self {
            spec,
            gate: Gate::default(),
            run,
            caller,
            workplace: Workplace {
                stale: true,
                ..Workplace::default()
            },
            reading: Arc::default(),
            edges: edges::Edges::default(),
            closes_when_done: false,
            questions: Questions::default(),
            reviews: Vec::new(),
            recent_checks: Vec::new(),
            landings: 0,
            calls: Vec::new(),
            timed: Default::default(),
            check: None,
            wall: Default::default(),
            viewing: Viewing::default(),
            misfit: Default::default(),
            stopping: false,
            is_starting: false,
            kept_for_restore: false,
            is_one_shot: false,
            last_cue: None,
            guest_start: None,
            guest_left: None,
            attention: Attention::default(),
            receipts: VecDeque::new(),
            notice: None,
            published: None,
            saved: None,
        }
    }

    pub fn deadline(&self) -> Option<Uptime> {
        let forgotten = self.forgotten_at().filter(|_| self.saved.is_some());
        [
            self.run.deadline(),
            self.gate.deadline(),
            self.attention.call_at,
            self.timed.due,
            self.wall.due,
            self.workplace
                .pull
                .due
                .filter(|_| self.follows_pull_request()),
            forgotten,
        ]
        .into_iter()
        .flatten()
        .min()
    }

    /// Does what is due, and tells of all that has changed.
    pub fn step(&mut self, events: &mut Vec<Event>, world: &World, now: Uptime) -> Vec<Need> {
        let mut needs = Vec::new();
        waiting::follow_clock(self, world, now);
        if self.run.do_chores(self.gate.is_delivering(), now) {
            self.gate.disturb(now);
        }
        let passed = |moment: Option<Uptime>| moment.is_some_and(|at| at <= now);
        // While the agent works, no cue can begin, so its spinner need not be read frame by frame.
        let urgent = self.gate.is_active()
            && (self.gate.is_delivering()
                || self.run.tracker.seen().status != Status::Working
                    && self.gate.is_ready_to_send());
        let observes = self.run.is_due(now)
            || urgent
            || passed(self.attention.call_at)
            || passed(self.timed.due)
            || passed(self.gate.deadline()) && self.gate.is_active();
        if observes {
            if self.run.is_suspended() {
                self.reap(now);
            }
            if self.run.follow_foreground(self.spec.profile.is_some(), now) == Foreground::AgentLeft
            {
                whereabouts::see_guest_off(self, now);
            }
            self.report_focus();
            self.observe(now);
            whereabouts::forget_guest(self, now);
        }
        if observes || self.gate.is_typing() || passed(self.gate.deadline()) {
            let probes = self.gate.is_active() || self.gate.is_typing();
            self.run.step_gate(&mut self.gate, probes, now);
        }
        let outs = self.gate.take_out();
        needs.extend(outs.contains(&Out::Restart).then_some(Need::Restart));
        waiting::follow_gate(self, world, observes, &mut needs, now);
        if observes || !outs.is_empty() || passed(self.forgotten_at()) {
            progress::follow_time(self, world.continues_after_limit, now);
            self.publish(outs, events, now);
        }
        self.pass_outer_events(events, now);
        if self.run.became_congested() {
            events.push(Event::Congested(self.spec.id));
        }
        // A reload needs a moment with no job. What is not begun now is begun after it.
        let may_look = !world.holds_still || self.gate.is_delivering();
        if may_look && self.run.take_look_need(now) {
            needs.push(Need::Identity);
        }
        if (self.misfit).weigh(self.gate.offers_send_now(), &mut self.run, now) {
            needs.push(Need::Release);
        }
        if let Some((edge, time)) = self.edges.follow(&self.run.tracker.seen().turns, now) {
            needs.push(Need::Snapshot(edge, time));
        }
        if self.closes_when_done && self.run.exit().is_some_and(|(code, _)| code == 0) {
            self.closes_when_done = false;
            needs.push(Need::Close);
        }
        if setup::is_under_way(self)
            && self.run.exit().is_some()
            && !self.stopping
            && !self.is_starting
        {
            needs.push(Need::Start);
        }
        if may_look && self.follows_pull_request() && self.workplace.pull.take_due(now) {
            needs.push(Need::PullRequest);
        }
        if may_look && self.run.take_file_need(now) {
            needs.push(Need::Files);
        }
        if may_look && self.workplace.stale && !self.workplace.reading {
            self.workplace.stale = false;
            self.workplace.reading = true;
            needs.extend([Need::Checkout, Need::Project]);
        }
        needs
    }

    /// Brings what is known of the agent up to date with all that it has written.
    fn observe(&mut self, now: Uptime) {
        self.run.observe(&self.gate, now);
        let facts = self.run.tracker.facts();
        // A conversation that has no file yet cannot be resumed, and the one before it is over.
        if self.spec.agent().is_some() && (facts.session.is_some() || facts.conversation.is_some())
        {
            self.spec.conversation.clone_from(&facts.conversation);
            self.spec
                .forked_from
                .take_if(|_| facts.conversation.is_some());
        }
        let has_worked = self.run.tracker.seen().turns.begun > 0;
        if has_worked && self.run.tracker.profile().is_some() {
            self.spec.untraced = facts.session.is_none() && facts.conversation.is_none();
        }
        if let Some(folder) = facts.folder.clone() {
            whereabouts::move_to(self, &folder);
        }
    }

    fn publish(&mut self, outs: Vec<Out>, events: &mut Vec<Event>, now: Uptime) {
        let id = self.spec.id;
        for out in outs {
            match out {
                Out::Notice(notice) => self.notice = Some((now, notice)),
                Out::Restart => {}
                Out::Reserve(cue) => events.push(Event::Reserved(id, cue)),
                Out::Turn { outcome, cue } => {
                    self.last_cue = cue;
                    self.workplace.lags_behind_turn = true;
                    self.workplace.stale = true;
                    events.push(Event::Turn {
                        pane: id,
                        outcome,
                        cue,
                    });
                }
                Out::Enter(cue) => {
                    self.questions.entered(cue, &self.run.tracker);
                    events.push(Event::Entered(id, cue));
                }
                Out::Cue(cue) => {
                    if cue.state.is_final() {
                        self.run.look_soon(now);
                        self.questions.receipt(cue.id, cue.state);
                        super::notes::settle(&mut self.reading, cue.id, cue.state);
                        self.receipts.push_back((now, cue.clone()));
                        self.receipts
                            .drain(..self.receipts.len().saturating_sub(KEPT_RECEIPTS));
                    }
                    events.push(Event::Cue(
                        id,
                        Receipt {
                            pane: self.spec.name.clone(),
                            cue,
                        },
                    ));
                }
            }
        }
        if let Some(at) = self.questions.answer(id, &self.run.tracker, events, now) {
            self.run.observe_by(at);
        }
        let watched = self.viewing.watched || self.stopping;
        let revision = self.gate.record().revision();
        if watched {
            self.attention.mark_seen(&self.run, revision);
        }
        let (mut state, mut situation) = self.assessed_state();
        if self.timed.has_just_finished && matches!(state.info.state, State::Done | State::Landed) {
            situation = super::assessment::Situation::Working;
        }
        let holds_cues = state.info.paused && !self.stopping;
        let revision = (revision, self.run.exit().is_some());
        let news = self
            .attention
            .follow(situation, revision, holds_cues, watched, now);
        let calls = std::mem::take(&mut self.calls)
            .into_iter()
            .filter(|_| !watched);
        events.extend(
            calls
                .chain(news.map(str::to_owned))
                .map(|words| Event::Calls(id, words)),
        );
        state.info.needs_you = self.attention.need.is_some();
        state.needs_person = self.attention.need.map(|(_, since)| since);
        let saved = self.to_save(now);
        if saved.as_ref() != self.saved.as_deref() {
            self.saved = saved.map(Arc::new);
            events.push(Event::Save(id, self.saved.clone()));
        }
        if self.published.as_ref() != Some(&state) {
            let was_working = self
                .published
                .as_ref()
                .is_some_and(|before| before.info.status == Status::Working);
            self.workplace.stale |= was_working && state.info.status != Status::Working;
            // The person may have changed files while another state showed.
            self.workplace.stale |=
                state.info.state == State::Landed && self.published_state() != State::Landed;
            self.published = Some(state.clone());
            events.push(Event::Changed(Box::new(state)));
        }
    }

    /// An agent that reports its status gets cuebar's notifications in place of its own.
    fn pass_outer_events(&mut self, events: &mut Vec<Event>, now: Uptime) {
        let (id, watched) = (self.spec.id, self.viewing.watched);
        for event in self.run.take_outer_events() {
            let calls = !watched && self.run.tracker.seen().guessed;
            match event {
                term::Event::Crashed => self.notify(
                    "the screen was lost to a fault in the terminal emulator",
                    now,
                ),
                // Only a pane that the person is looking at may change their clipboard.
                term::Event::Clipboard(_) if watched => events.push(Event::Outer(id, event)),
                term::Event::Bell if watched && self.attention.may_ring(now) => {
                    events.push(Event::Outer(id, event))
                }
                term::Event::Bell if calls && self.attention.may_ring(now) => {
                    events.push(Event::Calls(id, "rang its bell".into()))
                }
                term::Event::Notification(text) if calls && self.attention.may_ring(now) => {
                    events.push(Event::Says(id, text))
                }
                _ => {}
            }
        }
    }

    /// When a pane whose program has exited stops being offered back.
    fn forgotten_at(&self) -> Option<Uptime> {
        let is_needed =
            self.gate.is_set_aside() || self.spec.setup.is_some() || !self.reading.notes.is_empty();
        let (code, at) = self.run.exit().filter(|_| !is_needed)?;
        // A program that is no agent and ended well is simply over.
        let is_over = code == 0 && self.spec.agent().is_none();
        Some(if is_over { at } else { at + LATELY })
    }

    pub fn to_save(&self, now: Uptime) -> Option<Saved> {
        if self.is_one_shot || self.forgotten_at().is_some_and(|at| at <= now) {
            return None;
        }
        let in_flight = self
            .gate
            .maybe_written()
            .filter(|cue| cue.source != Source::Stop);
        let queued = self.gate.queued().filter(|cue| {
            cue.source != Source::Stop && Some(cue.id) != in_flight.map(|cue| cue.id)
        });
        Some(Saved {
            spec: self.spec.clone(),
            in_flight: in_flight.cloned(),
            queue: queued.cloned().collect(),
            held: self.gate.held().unwrap_or_default().to_owned(),
            reading: Arc::clone(&self.reading),
            record: self.gate.record_to_store(),
            awaits_review: !self.reviews.is_empty(),
        })
    }

    /// What is left to bring back of a pane that the person has stopped.
    pub fn as_stopped(&self) -> Option<Saved> {
        let is_worth_it =
            self.spec.agent().is_some() && !self.is_one_shot || !self.reading.notes.is_empty();
        is_worth_it.then(|| Saved {
            spec: Spec {
                stopped: true,
                ..self.spec.clone()
            },
            in_flight: None,
            queue: Vec::new(),
            held: self.gate.held().unwrap_or_default().to_owned(),
            reading: Arc::clone(&self.reading),
            record: self.gate.record_to_store(),
            awaits_review: false,
        })
    }

    pub fn keep_for_restore(&mut self, now: Uptime) {
        if self.to_save(now).is_some() {
            self.kept_for_restore = true;
            self.gate.set_aside("the server shut down");
        }
    }

    pub fn reap(&mut self, now: Uptime) {
        if self.run.reap(now) {
            self.observe(now);
            self.run.observe_by(now);
            if self.spec.setup.is_some() {
                return setup::end(self, now);
            }
            // The end of its last turn may have come with its last output.
            self.gate.follow_turns(self.run.snapshot(false, now));
            let code = self.run.exit().map_or(0, |(code, _)| code);
            if code != 0 || !self.is_one_shot && self.spec.agent().is_some() {
                self.gate.cut_turn_short("the agent exited");
            }
            self.gate
                .agent_left("the agent exited", self.run.tracker.seen());
            if code != 0 && !self.stopping {
                let detail = format!("the program exited with {code}");
                self.gate
                    .record_mut()
                    .add(Setback::new(Cause::Exit, detail));
            }
        }
    }

    pub fn replace_run(&mut self, run: Run) {
        self.run = run;
        self.gate
            .record_mut()
            .end(|cause| matches!(cause, Cause::Exit | Cause::Setup));
        self.attention
            .mark_seen(&self.run, self.gate.record().revision());
        self.misfit = Default::default();
        self.questions.drop_asked();
        self.gate.agent_came();
    }

    pub fn end_restart(&mut self, started: bool, now: Uptime) {
        self.stopping = false;
        self.gate.take_up();
        self.gate.restarted(started && self.run.exit().is_none());
        if !started || self.run.exit().is_some() && self.spec.setup.is_none() {
            self.gate
                .agent_left("the agent did not start again", self.run.tracker.seen());
        }
        if !started {
            self.fail_to_start("the program did not start again");
        }
        self.run.observe_by(now);
    }

    pub fn take_settings(&mut self, settings: &Settings, now: Uptime) {
        self.workplace.project_file = None;
        self.workplace.stale = true;
        self.run
            .terminal
            .set_history_limit(settings.config.history_lines);
        let edited = self
            .run
            .tracker
            .profile()
            .and_then(|old| settings.profiles.named(&old.name).ok());
        if let Some(profile) = edited {
            self.run.tracker.reload(profile);
        }
        self.run.observe_by(now);
    }

    pub fn survive_fault(&mut self, now: Uptime) {
        self.gate
            .agent_left("a fault in cuebar", self.run.tracker.seen());
        self.run.forget_agent(now);
        self.questions.drop_asked();
        self.notify(
            "a fault in cuebar cost this pane what it knew of its agent; restart the pane",
            now,
        );
    }

    pub fn notify(&mut self, notice: &str, now: Uptime) {
        self.notice = Some((now, notice.to_owned()));
        self.run.observe_by(now);
    }

    /// Sends a notification, unless the person is watching. `words` follow the pane's name.
    pub fn call(&mut self, words: String, now: Uptime) {
        self.calls.push(words);
        self.run.observe_by(now);
    }

    /// Tells the person in the pane's bar, and by a notification. `words` follow the pane's name.
    pub fn announce(&mut self, words: &str, now: Uptime) {
        self.notify(&format!("{} {words}", self.spec.name), now);
        self.call(words.to_owned(), now);
    }

    pub fn fail_to_start(&mut self, why: &str) {
        self.gate.record_mut().add(Setback::new(Cause::Exit, why));
    }

    /// Its state as its clients last heard it.
    pub fn published_state(&self) -> State {
        self.published
            .as_ref()
            .map_or(State::Working, |pane| pane.info.state)
    }

    /// Takes the result of counting its changes, which is `None` if git failed.
    pub fn take_count(&mut self, counted: Option<(Changes, BranchPosition)>, now: Uptime) {
        let (changes, position) = counted.unzip();
        let BranchPosition { head, is_landed } = position.unwrap_or_default();
        if let Some(head) = &head {
            let is_older = |cause: &Cause| matches!(cause, Cause::Ci(commit) if commit != head);
            self.gate.record_mut().end(is_older);
        }
        if head != self.workplace.head && self.workplace.pull.known.is_some() {
            self.workplace.pull.look(now);
        }
        self.workplace.changes = changes;
        self.workplace.head = head;
        self.workplace.is_landed = is_landed;
        self.record_red_ci();
        self.run.observe_by(now);
    }

    fn follows_pull_request(&self) -> bool {
        self.viewing.anyone_attached || self.workplace.pull.awaits_ci(self.workplace.head.as_ref())
    }

    /// Records a failure of CI on the branch's commit, once, so that a dismissed one stays away.
    fn record_red_ci(&mut self) {
        let Workplace { pull, head, .. } = &mut self.workplace;
        if let Some(red) = pull
            .shown(head.as_ref())
            .filter(|it| it.is_open() && it.failed > 0)
            && pull.recorded.replace(red.commit.clone()).as_ref() != Some(&red.commit)
        {
            let detail = format!("CI failed on pull request #{}", red.number);
            self.gate
                .record_mut()
                .add(Setback::new(Cause::Ci(red.commit), detail));
        }
    }

    /// Takes what gh said of its pull request. A failure of CI is recorded, and a success announced.
    pub fn learn_pull_request(&mut self, answer: Result<PullRequest, Fault>, now: Uptime) {
        let head = self.workplace.head.clone();
        let before = self.workplace.pull.shown(head.as_ref());
        self.workplace.pull.learn(answer, now);
        self.run.observe_by(now);
        let Some(pull) = self.workplace.pull.shown(head.as_ref()) else {
            return;
        };
        let was = |such: fn(&PullRequest) -> bool| {
            before
                .as_ref()
                .is_some_and(|it| it.commit == pull.commit && such(it))
        };
        if pull.is_open() && pull.failed > 0 {
            self.record_red_ci();
        } else if pull.unknown.is_none() {
            self.workplace.pull.recorded = None;
            self.gate
                .record_mut()
                .end(|cause| matches!(cause, Cause::Ci(_)));
            if pull.pending == 0 && was(|before| before.pending > 0) {
                self.announce(
                    &format!("has news of its pull request: {}", pull.summary()),
                    now,
                );
            }
        } else if was(|before| before.pending > 0) {
            self.announce(
                "cannot learn how its pull request's CI stands; Land says why",
                now,
            );
        }
    }

    /// Lifts the queue's pauses and dismisses what has nothing to run again. That is no news to the person.
    pub fn resume(&mut self) {
        self.gate.awaiting().resume();
        self.attention
            .mark_seen(&self.run, self.gate.record().revision());
    }

    pub fn check_not_stopping(&self) -> Result<(), Fault> {
        if self.stopping {
            return Err(Fault::Stopping(self.spec.name.clone()));
        }
        Ok(())
    }

    pub fn check_running(&self) -> Result<(), Fault> {
        self.check_not_stopping()?;
        match self.run.exit() {
            Some(_) if !setup::is_under_way(self) => Err(Fault::Exited(self.spec.name.clone())),
            _ => Ok(()),
        }
    }

    /// The agent's own command to exit, if the gate would let it in now.
    pub fn exit_command(&self) -> Option<String> {
        let agent = self.run.tracker.seen();
        let is_open = agent.status.waits()
            && !agent.guessed
            && agent.input == InputBox::Empty
            && self.gate.paused().is_none();
        let is_own =
            self.spec.profile.is_some() && self.spec.setup.is_none() && self.run.exit().is_none();
        agent
            .profile
            .as_ref()
            .filter(|_| is_open && is_own)?
            .launch
            .exit
            .clone()
    }

    pub fn family(&self, spared: Vec<String>, asked: bool) -> Family {
        Family {
            leader: self.run.pid(),
            marker: format!("{RUN_VARIABLE}={}", self.run.token).into(),
            spared,
            asked,
            hang_up: self.spec.profile.is_none(),
        }
    }
}
