//! Each reason for which a cue waits.

use super::rig::Rig;
use crate::agent::{InputBox, Payload};
use crate::gate::{MAX_CUES, ProcessPresence, Typed};
use crate::persist::Cue;
use crate::protocol::{CueId, CueState, Reason, Source, Status};

type Obstacle = fn(&mut Rig);

#[test]
fn each_obstacle_holds_a_cue_with_its_reason_and_nothing_is_written() {
    let cases: [(Reason, bool, Obstacle); 14] = [
        (Reason::Starting, false, |rig| {
            rig.seen.status = Status::Starting
        }),
        (Reason::Working, false, |rig| {
            rig.seen.status = Status::Working
        }),
        (Reason::Working, false, |rig| {
            rig.process.is_drawing_frame = true
        }),
        (Reason::Dialog, false, |rig| {
            rig.seen.status = Status::Approval
        }),
        (Reason::Dialog, false, |rig| {
            rig.seen.status = Status::Question
        }),
        (Reason::Dialog, false, |rig| {
            rig.seen.input = InputBox::Dialog
        }),
        (Reason::Dialog, false, |rig| {
            (rig.seen.is_status_guessed, rig.seen.input) = (true, InputBox::Dialog)
        }),
        (Reason::Draft, false, |rig| {
            rig.show(|agent| agent.draft = "fix the fl".into())
        }),
        (Reason::Guessed, true, |rig| {
            rig.seen.is_status_guessed = true
        }),
        (Reason::Guessed, false, |rig| {
            rig.seen.is_status_guessed = true;
            rig.show(|agent| agent.draft = "fix the fl".into());
        }),
        (Reason::UnknownScreen, true, |rig| {
            rig.seen.input = InputBox::Unrecognised
        }),
        (Reason::UnknownScreen, false, |rig| {
            rig.process.presence = ProcessPresence::Background
        }),
        (Reason::UnknownScreen, false, |rig| {
            rig.process.presence = ProcessPresence::Stopped
        }),
        (Reason::Typing, false, |rig| {
            rig.agent.reads = false;
            rig.types("f");
        }),
    ];
    for (number, (reason, send_now, obstacle)) in cases.into_iter().enumerate() {
        let mut rig = Rig::new();
        obstacle(&mut rig);
        rig.cue("one");
        rig.cue("two");
        rig.run(60_000);
        let reasons: Vec<_> = rig.gate.list_cues().iter().map(|cue| cue.reason).collect();
        assert_eq!(
            reasons,
            [Some(reason), Some(Reason::Behind)],
            "case {number}"
        );
        assert!(rig.written.is_empty(), "case {number}");
        assert_eq!(
            (rig.gate.offers_send_now(), rig.send_now()),
            (send_now, send_now),
            "case {number}"
        );
    }
}

#[test]
fn an_open_gate_writes_at_once() {
    let mut rig = Rig::new();
    rig.cue("hello");
    assert_eq!(rig.written, ["\x1b[200~hello\x1b[201~"]);
}

#[test]
fn a_flash_of_idle_between_turns_opens_nothing() {
    let mut rig = Rig::new();
    rig.report(Status::Working);
    rig.cue("hello");
    rig.report(Status::Done);
    rig.run(50);
    rig.report(Status::Working);
    rig.run(5000);
    assert!(rig.written.is_empty());
}

#[test]
fn the_gate_stays_shut_for_half_a_second_after_a_key() {
    let mut rig = Rig::new();
    rig.key(Typed::Other);
    rig.cue("hello");
    rig.run(490);
    assert_eq!(rig.reason(), Some(Reason::Typing));
    rig.run(100);
    assert_eq!(rig.agent.submitted, ["hello"]);
}

#[test]
fn an_old_arrow_key_delays_nothing() {
    let mut rig = Rig::new();
    rig.key(Typed::Other);
    rig.run(2000);
    rig.cue("hello");
    assert_eq!(rig.written.len(), 1);
}

#[test]
fn a_key_that_is_read_and_not_drawn_holds_the_cue() {
    for key in [Typed::Text("f".into()), Typed::Recall] {
        let mut rig = Rig::new();
        rig.agent.submitted.push("earlier".into());
        rig.agent.draws = false;
        rig.key(key);
        rig.cue("hello");
        rig.run(2500);
        assert_eq!(
            (rig.reason(), &rig.seen.input),
            (Some(Reason::Typing), &InputBox::Empty)
        );
        rig.agent.draws = true;
        rig.run(60_000);
        assert_eq!((rig.reason(), rig.written.len()), (Some(Reason::Draft), 0));
    }
}

#[test]
fn the_draft_goes_first_and_the_cue_after_its_turn() {
    let mut rig = Rig::new();
    rig.types("fix the fl");
    rig.cue("/model");
    rig.run(5000);
    rig.types("aky test\r");
    rig.run(5000);
    assert_eq!(rig.agent.submitted, ["fix the flaky test", "/model"]);
    assert_eq!(
        (rig.states(), rig.agent.answered),
        (vec![CueState::Delivered], 0)
    );
}

#[test]
fn an_error_pauses_the_cues_behind_it_and_no_later_ones() {
    let mut rig = Rig::new();
    rig.report(Status::Working);
    rig.cue("one");
    rig.report(Status::Error);
    rig.run(5000);
    assert_eq!(rig.reason(), Some(Reason::Paused));
    rig.gate.resume();
    rig.step();
    rig.run(2000);
    rig.report(Status::Error);
    rig.cue("two");
    rig.run(2000);
    assert_eq!(rig.agent.submitted, ["one", "two"]);
}

#[test]
fn a_full_queue_refuses_all_of_a_commands_steps() {
    let mut rig = Rig::new();
    let cues = |count| {
        (0..count)
            .map(|id: usize| Cue::new(CueId(id as u64), Payload::Text("x".into()), Source::Key))
            .collect()
    };
    rig.gate.enqueue(cues(MAX_CUES - 1), false).unwrap();
    assert!(
        rig.gate
            .enqueue(cues(2), false)
            .unwrap_err()
            .to_string()
            .contains("1000")
    );
    assert_eq!(rig.gate.cues().count(), MAX_CUES - 1);
}

#[test]
fn cues_are_edited_reordered_and_cancelled_while_they_wait() {
    let mut rig = Rig::new();
    rig.begin_turn(500);
    ["a", "b", "c"].into_iter().for_each(|text| rig.cue(text));
    rig.gate
        .edit_cue(CueId(1), Payload::Text("edited".into()), None)
        .unwrap();
    rig.gate.reorder(CueId(3), 0).unwrap();
    assert_eq!(rig.gate.cancel(Some(CueId(2)), "no"), 1);
    rig.run(5000);
    assert_eq!(rig.agent.submitted, ["c", "edited"]);
}

#[test]
fn a_survey_holds_only_the_cues_that_could_answer_it() {
    for (text, waits) in [
        ("1", true),
        ("y", true),
        ("take option 2", true),
        ("1 is best", false),
    ] {
        let mut rig = Rig::new();
        rig.seen.shows_survey = true;
        rig.cue(text);
        rig.run(5000);
        assert_eq!(rig.reason() == Some(Reason::Dialog), waits, "{text}");
        rig.seen.shows_survey = false;
        rig.step();
        rig.run(5000);
        assert_eq!(rig.agent.submitted, [text]);
    }
}

#[test]
fn a_cue_waits_for_the_late_turn_of_the_persons_first_prompt() {
    for (typed, waits) in [("hello\r", true), ("/help\r", false), ("\r", false)] {
        let mut rig = Rig::of("kimi");
        rig.agent.ignores_enter = true;
        rig.types(typed);
        rig.run(100);
        rig.agent.ignores_enter = false;
        rig.show(|agent| agent.draft.clear());
        rig.cue("next");
        rig.run(5000);
        assert_eq!(rig.reason() == Some(Reason::Working), waits, "{typed}");
        rig.run(15_000);
        assert_eq!(rig.agent.submitted, ["next"], "{typed}");
    }
}
