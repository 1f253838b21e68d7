//! What the end of a turn means for the cues behind it.

use super::rig::Rig;
use crate::agent::{Payload, PromptFate, StopKey, Typed};
use crate::persist::Cue;
use crate::protocol::{CueId, CueState, Outcome, PauseReason, Source};

fn pause_reason(rig: &Rig) -> Option<PauseReason> {
    rig.gate.paused().map(|pause| pause.reason)
}

fn steps(texts: &[&str]) -> Vec<Cue> {
    let cue = |(text, id): (&&str, u64)| {
        Cue::new(CueId(id), Payload::Text((*text).into()), Source::Click)
    };
    texts.iter().zip(100..).map(cue).collect()
}

/// The cue `first` is running, with these behind it.
fn busy(behind: &[&str]) -> Rig {
    let mut rig = Rig::new();
    rig.cue("first");
    rig.run(100);
    rig.agent.turn = 60_000;
    behind.iter().for_each(|text| rig.cue(text));
    rig
}

#[test]
fn only_a_completed_turn_lets_the_queue_go_on() {
    let cases = [
        (Outcome::Completed, None),
        (Outcome::Interrupted, Some(PauseReason::Interrupted)),
        (Outcome::Refused, Some(PauseReason::Refused)),
        (Outcome::Error, Some(PauseReason::Error)),
        (Outcome::Limit, Some(PauseReason::Limit)),
    ];
    for (outcome, reason) in cases {
        let mut rig = busy(&["second"]);
        rig.end_turn(outcome, PromptFate::Accepted);
        rig.run(5000);
        assert_eq!(pause_reason(&rig), reason);
        assert_eq!(rig.agent.submitted.len(), 1 + usize::from(reason.is_none()));
        rig.gate.resume();
        rig.step();
        rig.run(5000);
        assert_eq!(rig.agent.submitted, ["first", "second"]);
    }
}

#[test]
fn an_empty_queue_is_not_paused_and_neither_is_one_that_is_emptied() {
    let mut rig = busy(&[]);
    rig.end_turn(Outcome::Interrupted, PromptFate::Accepted);
    assert_eq!(pause_reason(&rig), None);

    let mut rig = busy(&["second"]);
    rig.end_turn(Outcome::Interrupted, PromptFate::Accepted);
    rig.gate.cancel(None, "");
    assert_eq!(pause_reason(&rig), None);
}

#[test]
fn model_goes_after_an_interrupt_and_nothing_that_changes_the_work_does() {
    let mut rig = busy(&["second", "/clear", "/plan", "/model"]);
    rig.end_turn(Outcome::Interrupted, PromptFate::Accepted);
    rig.run(5000);
    rig.key(Typed::Abort(StopKey::Esc));
    rig.run(5000);
    assert_eq!(rig.agent.submitted, ["first", "/model"]);
    assert_eq!(pause_reason(&rig), Some(PauseReason::Interrupted));
}

#[test]
fn the_persons_pause_holds_everything_and_outlasts_a_retry() {
    let mut rig = busy(&["/model"]);
    rig.gate.pause();
    rig.end_turn(Outcome::Error, PromptFate::Accepted);
    rig.gate.retry(CueId(9)).unwrap();
    rig.run(5000);
    assert_eq!(rig.agent.submitted, ["first"]);
    assert_eq!(pause_reason(&rig), Some(PauseReason::Person));
}

#[test]
fn retry_sends_the_cue_once_more_before_the_others() {
    let mut rig = busy(&["second"]);
    rig.end_turn(Outcome::Limit, PromptFate::Accepted);
    rig.gate.retry(CueId(9)).unwrap();
    assert!(rig.gate.retry(CueId(10)).is_err());
    rig.step();
    rig.run(5000);
    assert_eq!(rig.agent.submitted, ["first", "first", "second"]);
}

#[test]
fn a_late_receipt_lifts_only_its_own_pause() {
    let mut rig = Rig::new();
    rig.agent.ignores_enter = true;
    rig.cue("first");
    rig.run(10_000);
    rig.gate.pause();
    rig.seen.prompts_received += 1;
    rig.step();
    assert_eq!(rig.states(), [CueState::Unconfirmed, CueState::Delivered]);
    assert_eq!(pause_reason(&rig), Some(PauseReason::Person));
}

#[test]
fn an_esc_that_comes_just_too_late_still_stops_the_queue() {
    let mut rig = busy(&["second"]);
    rig.end_turn(Outcome::Completed, PromptFate::Accepted);
    rig.run(50);
    rig.key(Typed::Abort(StopKey::Esc));
    rig.run(5000);
    assert_eq!(rig.agent.submitted, ["first"]);
}

#[test]
fn a_blocked_prompt_fails_and_its_text_is_taken_out_of_the_box() {
    let mut rig = Rig::new();
    rig.seen.turns.prompt_may_be_blocked = true;
    rig.cue("first");
    rig.run(100);
    assert_eq!(rig.states(), []);
    assert!(!rig.gate.is_delivering(), "keys are held during a hook");
    rig.show(|agent| agent.draft = "first".into());
    rig.end_turn(Outcome::Refused, PromptFate::Blocked);
    rig.run(1000);
    assert_eq!(rig.states(), [CueState::Failed]);
    assert_eq!((&*rig.agent.draft, pause_reason(&rig)), ("", None));
}

#[test]
fn an_interrupted_prompt_that_comes_back_stays_until_a_cue_needs_the_box() {
    for edited in [false, true] {
        let mut rig = busy(&["second"]);
        rig.show(|agent| agent.draft = "first".into());
        rig.end_turn(Outcome::Interrupted, PromptFate::Accepted);
        rig.run(3000);
        assert_eq!(rig.agent.draft, "first");
        if edited {
            rig.key(Typed::Other);
        }
        rig.gate.resume();
        rig.step();
        rig.run(5000);
        assert_eq!(rig.agent.draft, if edited { "first" } else { "" });
        assert_eq!(rig.agent.submitted.len(), if edited { 1 } else { 2 });
    }
}

#[test]
fn steps_fall_with_one_that_fails_or_is_cancelled() {
    let mut rig = Rig::new();
    rig.agent.popup = Some("other".into());
    rig.gate
        .enqueue(steps(&["/nonesuch", "second"]), false)
        .unwrap();
    rig.step();
    rig.run(10_000);
    assert_eq!(rig.states(), [CueState::Failed, CueState::Cancelled]);

    let mut rig = busy(&[]);
    rig.gate.enqueue(steps(&["a", "b", "c"]), false).unwrap();
    rig.gate.cancel(Some(CueId(101)), "");
    assert!(!rig.gate.has_cues());
}

#[test]
fn late_news_of_a_refusal_takes_back_the_cue_that_is_pasted() {
    let mut rig = busy(&["push it"]);
    rig.end_turn(Outcome::Completed, PromptFate::Accepted);
    while !rig.written.iter().any(|text| text.contains("push it")) {
        rig.run(10);
    }
    rig.end_turn(Outcome::Refused, PromptFate::Accepted);
    rig.run(5000);
    assert_eq!(rig.agent.submitted, ["first"]);
    assert_eq!(pause_reason(&rig), Some(PauseReason::Refused));
    rig.gate.resume();
    rig.step();
    rig.run(5000);
    assert_eq!(rig.agent.submitted, ["first", "push it"]);
}

#[test]
fn a_setting_from_before_the_pause_stays_behind_when_a_later_one_has_gone() {
    let mut rig = busy(&["second", "/plan"]);
    rig.end_turn(Outcome::Interrupted, PromptFate::Accepted);
    rig.cue("third");
    rig.gate.cancel(Some(CueId(4)), "");
    rig.step();
    rig.run(5000);
    assert_eq!(rig.agent.submitted, ["first"]);
}

#[test]
fn the_command_to_exit_never_reaches_the_next_agent() {
    let mut rig = busy(&[]);
    rig.gate.pause_until_next_run("restarted");
    let mut exit = steps(&["/exit"]);
    exit[0].source = Source::Stop;
    rig.gate.enqueue(exit, false).unwrap();
    rig.gate
        .handle_agent_gone("killed", &rig.seen, crate::gate::QueueActionOnExit::Keep);
    assert_eq!(rig.gate.queued().count(), 0);
}
