//! The one function that says how a pane's work stands. Whatever shows a pane or waits for it reads
//! the result, and works out nothing of its own.

use crate::persist::{Cause, CheckStage, Setback};
use crate::protocol::{
    NextStep, Outcome, PaneInfo, PauseReason, Reason, ShellCheck, Source, State, Status,
};

/// All that a pane's state depends on.
pub struct Facts<'a> {
    /// Its own `state` and `state_detail` are not read.
    pub info: &'a PaneInfo,
    pub activity: Option<Activity>,
    pub setbacks: &'a [Setback],
    /// Of the last turn that counts as work.
    pub last_outcome: Option<Outcome>,
    pub shows_picker: bool,
    pub is_suspended: bool,
    /// A draft or an unknown screen has held a cue for a minute.
    pub has_held_cue_too_long: bool,
    pub is_landed: bool,
    /// The pane was opened as a task.
    pub is_task: bool,
    /// For a task that has not started, how the pane that it waits for has gone wrong.
    pub awaited_failure: Option<&'a str>,
    /// The last reply ends in a question.
    pub ends_in_question: bool,
    pub has_retryable_cue: bool,
    /// A usage limit has a known reset, and the agent can be told to go on then.
    pub can_continue: bool,
}

/// What is under way in a pane, besides what its agent's status says.
#[derive(Clone, Debug, PartialEq)]
pub enum Activity {
    /// The pane is a task that has not started.
    Backlog,
    MakingWorktree,
    Setup {
        waits_for_input: bool,
    },
    /// The pane is the terminal of a hook, a check or a push.
    Script {
        waits_for_input: bool,
    },
    Restart,
    Landing,
    /// With the check's label.
    Check(String),
    Cue,
    /// A turn has just ended, and what follows from it is not known yet.
    Settling,
}

/// A pane's state, with the reason for it.
#[derive(Clone, Debug, PartialEq)]
pub struct Assessment {
    pub situation: Situation,
    /// The reason, in cuebar's own words but for what a dialog asks.
    pub detail: String,
    pub next_step: Option<NextStep>,
}

macro_rules! situations {
    ($($name:ident: $state:ident, $label:literal, $news:expr;)*) => {
        /// The kinds of each state.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Situation { $($name),* }

        impl Situation {
            pub fn state(self) -> State {
                match self { $(Self::$name => State::$state),* }
            }

            /// A word or two for the sidebar and the bar.
            pub fn label(self) -> &'static str {
                match self { $(Self::$name => $label),* }
            }

            /// What a notification says after the pane's name. `None` if it is not worth one.
            pub fn notification_text(self) -> Option<&'static str> {
                match self { $(Self::$name => $news),* }
            }
        }
    };
}

situations! {
    Approval:    NeedsYou, "needs approval",     Some("needs your approval");
    Question:    NeedsYou, "asked you",    Some("asked you a question");
    Picker:      NeedsYou, "choose",       Some("waits for you to choose");
    GoAhead:     NeedsYou, "go-ahead",     Some("waits for your go-ahead");
    SetupInput:  NeedsYou, "setup asks",   Some("has a setup that waits for input");
    ScriptInput: NeedsYou, "asks you",     Some("waits for input");
    Suspended:   NeedsYou, "suspended",    Some("is suspended");
    HeldCue:     NeedsYou, "cue held",     Some("has held a cue for a minute");
    Setup:       Working,  "setting up",   None;
    Starting:    Working,  "starting",     None;
    Working:     Working,  "working",      None;
    Checking:    Working,  "checking",     None;
    Landing:     Working,  "landing",      None;
    TurnError:   Failed,   "error",        Some("ended a turn in an error");
    Limit:       Failed,   "at its limit", Some("has reached a usage limit");
    CheckFailed: Failed,   "check failed", Some("has stopped at a check");
    CueFailed:   Failed,   "cue failed",   Some("has a cue that failed");
    SetupFailed: Failed,   "setup failed", Some("has a setup that failed");
    NotStarted:  Failed,   "not started",  Some("cannot start, since what it waits for has failed");
    NotLanded:   Failed,   "not landed",   Some("was not landed");
    CiFailed:    Failed,   "CI failed",    Some("has a pull request whose CI failed");
    Crashed:     Failed,   "failed",       Some("has exited with an error");
    Stopped:     Stopped,  "stopped",      Some("was stopped");
    QueueHeld:   Stopped,  "stopped",      Some("has a paused queue");
    Paused:      Stopped,  "paused",       None;
    Exited:      Exited,   "exited",       Some("has exited");
    Waiting:     Waiting,  "waiting",      None;
    Landed:      Landed,   "landed",       Some("is done");
    Done:        Done,     "done",         Some("is done");
    Unchanged:   Done,     "no changes",   Some("has finished, and changed nothing");
    Idle:        Idle,     "idle",         None;
    GuessedIdle: Idle,     "idle?",        None;
}

impl Situation {
    fn to_assessment(
        self,
        detail: impl Into<String>,
        next: impl Into<Option<NextStep>>,
    ) -> Assessment {
        Assessment {
            situation: self,
            detail: detail.into(),
            next_step: next.into(),
        }
    }
}

/// The first state that applies wins.
pub fn assess_pane_state(facts: &Facts) -> Assessment {
    assess_needs_you(facts)
        .or_else(|| assess_working(facts))
        .or_else(|| assess_failed(facts))
        .or_else(|| assess_stopped(facts))
        .unwrap_or_else(|| assess_at_rest(facts))
}

fn assess_needs_you(facts: &Facts) -> Option<Assessment> {
    let info = facts.info;
    let first_cue = info
        .queue
        .iter()
        .find(|cue| cue.reason != Some(Reason::Time));
    let situation = match (info.status, &facts.activity) {
        _ if facts.is_suspended => Situation::Suspended,
        (Status::Approval, _) => Situation::Approval,
        (Status::Question, _) => Situation::Question,
        (
            _,
            Some(Activity::Setup {
                waits_for_input: true,
            }),
        ) => Situation::SetupInput,
        (
            _,
            Some(Activity::Script {
                waits_for_input: true,
            }),
        ) => Situation::ScriptInput,
        (Status::Exited, _) | (_, Some(Activity::Settling | Activity::Restart)) => return None,
        _ if facts.shows_picker => Situation::Picker,
        _ if facts.has_held_cue_too_long => Situation::HeldCue,
        _ if first_cue.is_some_and(|cue| cue.reason == Some(Reason::Person)) => Situation::GoAhead,
        _ => return None,
    };
    let news = situation.notification_text().unwrap_or_default();
    Some(match (situation, &info.asks, first_cue) {
        (Situation::GoAhead, ..) => situation.to_assessment(news, NextStep::GoAhead),
        (Situation::HeldCue, _, Some(cue)) => {
            situation.to_assessment(format!("has a cue that {}", cue.detail), NextStep::Answer)
        }
        (_, Some(asks), _) => {
            let asks = asks.strip_prefix("approve ").unwrap_or(asks);
            situation.to_assessment(format!("{news}: {asks}"), NextStep::Answer)
        }
        _ => situation.to_assessment(news, NextStep::Answer),
    })
}

fn assess_working(facts: &Facts) -> Option<Assessment> {
    let (situation, detail) = match (&facts.activity, facts.info.status) {
        (Some(Activity::Backlog), _) => return None,
        (Some(Activity::MakingWorktree), _) => (Situation::Starting, "its worktree is being made"),
        (Some(Activity::Setup { .. }), _) => (Situation::Setup, "the worktree's setup runs"),
        (Some(Activity::Script { .. }), _) => (Situation::Working, "a hook or a check runs"),
        (Some(Activity::Restart), _) => (Situation::Starting, "it is being restarted"),
        (Some(Activity::Landing), _) => (Situation::Landing, "its branch is being landed"),
        (_, Status::Exited) => return None,
        (_, Status::Starting) if is_agent(facts.info) => (Situation::Starting, "the agent starts"),
        (_, Status::Working) if is_agent(facts.info) => (Situation::Working, "the agent works"),
        (Some(Activity::Check(label)), _) => {
            return Some(
                Situation::Checking.to_assessment(format!("the check {label} runs"), None),
            );
        }
        (Some(Activity::Cue), _) => (Situation::Working, "a cue is on its way"),
        (Some(Activity::Settling), _) => (Situation::Working, "the agent works"),
        (None, _) => return None,
    };
    Some(situation.to_assessment(detail, None))
}

fn assess_failed(facts: &Facts) -> Option<Assessment> {
    if let Some(why) = facts.awaited_failure {
        let detail = format!("has not started: {why}");
        return Some(Situation::NotStarted.to_assessment(detail, NextStep::GoAhead));
    }
    let has_exited = facts.info.status == Status::Exited;
    let retry = if facts.has_retryable_cue {
        NextStep::Retry
    } else {
        NextStep::Resume
    };
    let mut queue = facts.info.queue.iter();
    let goes_on_at_reset =
        queue.any(|cue| cue.source == Source::Limit || cue.reason == Some(Reason::Limit));
    facts.setbacks.iter().rev().find_map(|setback| {
        let (situation, next) = match &setback.cause {
            Cause::Turn(Outcome::Error) => (Situation::TurnError, retry),
            Cause::Turn(Outcome::Limit) if goes_on_at_reset => return None,
            Cause::Turn(Outcome::Limit) if facts.can_continue => {
                (Situation::Limit, NextStep::ContinueAtReset)
            }
            Cause::Turn(Outcome::Limit) => (Situation::Limit, retry),
            Cause::Check(failure) if failure.stage == CheckStage::Fixing => return None,
            Cause::Check(failure)
                if failure.is_queued() && setback.has_later_turn && !has_exited =>
            {
                let detail = format!("{}, and has not run since the last turn", setback.detail);
                return Some(Situation::CheckFailed.to_assessment(detail, NextStep::Resume));
            }
            Cause::Check(_) => (Situation::CheckFailed, NextStep::ReadOutput),
            Cause::Cue(_) => (Situation::CueFailed, NextStep::Resume),
            Cause::Ci(_) => (Situation::CiFailed, NextStep::Review),
            Cause::Landing(_) => (Situation::NotLanded, NextStep::Land),
            Cause::Exit => (Situation::Crashed, NextStep::Restart),
            Cause::Setup => (Situation::SetupFailed, NextStep::Restart),
            Cause::Turn(_) | Cause::Stop | Cause::Pause => return None,
        };
        let next = if has_exited { NextStep::Restart } else { next };
        Some(situation.to_assessment(&setback.detail, next))
    })
}

fn assess_stopped(facts: &Facts) -> Option<Assessment> {
    let info = facts.info;
    let next = if info.status == Status::Exited {
        NextStep::Restart
    } else {
        NextStep::Resume
    };
    let stop = facts.setbacks.iter().rfind(|setback| match setback.cause {
        Cause::Turn(outcome) => !outcome.is_failure(),
        Cause::Stop | Cause::Pause => true,
        _ => false,
    });
    let holds_cues = info.paused && !info.queue.is_empty();
    // To resume alone would run a task's check on half its work.
    let was_cut_short = stop.is_some_and(|it| it.cause != Cause::Pause)
        && facts.last_outcome != Some(Outcome::Completed);
    let next = match next {
        NextStep::Resume if facts.is_task && was_cut_short => NextStep::TellToGoOn,
        next => next,
    };
    Some(match (stop, &info.pause_detail) {
        (Some(stop), _) if stop.cause == Cause::Pause => {
            Situation::Paused.to_assessment(&stop.detail, next)
        }
        (Some(stop), _) if holds_cues => Situation::QueueHeld.to_assessment(&stop.detail, next),
        (Some(stop), _) => Situation::Stopped.to_assessment(&stop.detail, next),
        (None, Some(_)) if facts.is_task && info.pause_reason == Some(PauseReason::Restored) => {
            Situation::QueueHeld.to_assessment("cuebar ended before the task was through", next)
        }
        (None, Some(why)) => {
            Situation::QueueHeld.to_assessment(format!("the queue is paused: {why}"), next)
        }
        (None, None) => return None,
    })
}

fn assess_at_rest(facts: &Facts) -> Assessment {
    let info = facts.info;
    if info.status == Status::Exited {
        let code = info
            .exit_code
            .map_or(String::new(), |code| format!(" with {code}"));
        Situation::Exited.to_assessment(format!("the program exited{code}"), None)
    } else if let Some(cue) = info
        .queue
        .iter()
        .min_by_key(|cue| cue.reason == Some(Reason::Behind))
    {
        Situation::Waiting.to_assessment(&cue.detail, None)
    } else if facts.is_landed {
        Situation::Landed.to_assessment("the base has all its commits", NextStep::CleanUp)
    } else if !is_agent(info) {
        Situation::Idle.to_assessment("the program is no agent", None)
    } else if info.guessed {
        Situation::GuessedIdle.to_assessment("the agent does not say how it is doing", None)
    } else {
        match facts.last_outcome {
            Some(Outcome::Completed) => assess_completed_work(facts),
            Some(_) => {
                Situation::Idle.to_assessment("nothing has been asked since you resumed", None)
            }
            None => Situation::Idle.to_assessment("nothing has been asked yet", None),
        }
    }
}

fn assess_completed_work(facts: &Facts) -> Assessment {
    let files = facts.info.changes.map(|it| it.files);
    if facts.is_task && files == Some(0) {
        return if facts.ends_in_question {
            let detail = "changed nothing, and asked you a question";
            Situation::Question.to_assessment(detail, NextStep::Answer)
        } else {
            Situation::Unchanged.to_assessment("changed nothing", NextStep::CleanUp)
        };
    }
    let detail = match &facts.info.check {
        Some(check) => {
            let label = ShellCheck::label_of(&check.command);
            let result = if check.passed { "passed" } else { "failed" };
            if check.stale {
                format!("not checked: edited since {label} {result}")
            } else {
                format!("{label} {result}")
            }
        }
        None if facts.is_task => "finished, and not checked".to_owned(),
        None => "the last turn completed".to_owned(),
    };
    Situation::Done.to_assessment(detail, (files > Some(0)).then_some(NextStep::Review))
}

/// A program with no profile counts as an agent if it reports its own status.
fn is_agent(info: &PaneInfo) -> bool {
    info.profile.is_some() || !info.guessed
}

/// Gives a state to a pane that cuebar 0.2.0 describes over a link. That release keeps no record, so
/// the last turn and the last failed check stand in for one.
pub fn assess_without_record(pane: &mut crate::protocol::PaneDetails) {
    let info = &pane.info;
    let mut setbacks = Vec::new();
    if let Some(outcome) = info.last_outcome.filter(|it| *it != Outcome::Completed) {
        let detail = format!("the last turn did not complete ({outcome})");
        setbacks.push(Setback::new(Cause::Turn(outcome), detail));
    }
    if let Some(failed) = &pane.failed_check {
        setbacks.push(Setback::new(
            Cause::Cue(failed.cue),
            format!("the check {}", failed.verdict),
        ));
    }
    if let Some(code) = info.exit_code.filter(|code| *code != 0) {
        setbacks.push(Setback::new(
            Cause::Exit,
            format!("the program exited with {code}"),
        ));
    }
    let has_runnable_cue = |cue: &crate::protocol::CueInfo| {
        !matches!(
            cue.reason,
            Some(Reason::Time | Reason::Pane | Reason::Limit | Reason::Behind)
        )
    };
    let has_moving_cue = !info.paused && info.queue.iter().any(has_runnable_cue);
    let assessment = assess_pane_state(&Facts {
        info,
        activity: has_moving_cue.then_some(Activity::Cue),
        setbacks: &setbacks,
        last_outcome: info.last_outcome,
        shows_picker: pane.shows_picker,
        is_suspended: pane.suspended,
        has_held_cue_too_long: false,
        is_landed: false,
        is_task: false,
        awaited_failure: None,
        ends_in_question: false,
        has_retryable_cue: pane.retry,
        can_continue: pane.continue_at.is_some(),
    });
    pane.set_assessment(assessment);
}

impl crate::protocol::PaneDetails {
    pub(super) fn set_assessment(&mut self, assessment: Assessment) {
        self.info.state = assessment.situation.state();
        self.info.state_detail = assessment.detail;
        self.state_label = assessment.situation.label().to_owned();
        self.next = assessment.next_step;
    }
}
