//! Each step of a delivery, going well and failing.

use super::rig::Rig;
use crate::agent::{InputBox, Payload, StopKey};
use crate::gate::{ProcessPresence, Typed};
use crate::persist::Cue;
use crate::protocol::CueState::{Cancelled, Delivered, Failed, Unconfirmed};
use crate::protocol::{CueId, Reason, Source, Status};

#[test]
fn a_cue_is_one_paste_and_one_enter() {
    let mut rig = Rig::new();
    rig.cue("two\nlines");
    rig.run(1000);
    assert_eq!(rig.written, ["\x1b[200~two\nlines\x1b[201~", "\r"]);
    assert_eq!(rig.states(), [Delivered]);
}

#[test]
fn an_ending_that_would_catch_enter_gets_a_space() {
    for text in ["path\\", "read @src"] {
        let mut rig = Rig::new();
        rig.cue(text);
        rig.run(1000);
        assert_eq!(rig.agent.submitted, [format!("{text} ")]);
    }
}

#[test]
fn text_that_the_agent_would_run_as_something_else_is_never_written() {
    for text in ["!rm -rf x", "exit"] {
        let mut rig = Rig::new();
        rig.cue(text);
        assert_eq!((rig.states(), rig.written.len()), (vec![Failed], 0));
    }
}

#[test]
fn no_deadline_runs_while_the_paste_is_unread_or_undrawn() {
    for (reads, draws) in [(false, false), (false, true), (true, false)] {
        let mut rig = Rig::new();
        (rig.agent.reads, rig.agent.draws) = (reads, draws);
        rig.cue("hello");
        rig.run(600_000);
        assert_eq!((rig.states(), rig.enters()), (vec![], 0));
        (rig.agent.reads, rig.agent.draws) = (true, true);
        rig.run(1000);
        assert_eq!(
            (rig.states(), rig.agent.submitted),
            (vec![Delivered], vec!["hello".into()])
        );
    }
}

#[test]
fn no_deadline_runs_while_the_agent_is_suspended_after_enter() {
    let mut rig = Rig::new();
    rig.cue("hello");
    rig.run(10);
    (rig.agent.draws, rig.process.presence) = (false, ProcessPresence::Stopped);
    rig.run(600_000);
    (rig.agent.draws, rig.process.presence) = (true, ProcessPresence::Foreground);
    rig.run(1000);
    assert_eq!(rig.states(), [Delivered]);
}

#[test]
fn a_paste_that_never_shows_fails_without_enter_and_pauses() {
    let mut rig = Rig::new();
    rig.agent.ignores_paste = true;
    rig.cue("hello");
    rig.cue("next");
    rig.run(50);
    rig.show(|_| {});
    rig.run(10_000);
    assert_eq!(
        (rig.states(), rig.enters(), rig.reason()),
        (vec![Failed], 0, Some(Reason::Paused))
    );
}

#[test]
fn a_box_that_holds_more_than_the_cue_is_left_alone() {
    let mut rig = Rig::new();
    rig.cue("hello");
    rig.agent.draft = "refilled ".into();
    rig.run(10_000);
    assert_eq!(
        (rig.states(), rig.written.len(), &*rig.agent.draft),
        (vec![Failed], 1, "refilled hello")
    );
    assert!(rig.receipts[0].detail.contains("still be in the box"));
}

#[test]
fn enter_waits_for_the_commands_own_row_in_the_popup() {
    let mut rig = Rig::new();
    rig.agent.popup = Some("clear".into());
    rig.cue("/model");
    rig.run(1000);
    assert_eq!(rig.enters(), 0);
    rig.show(|agent| agent.popup = None);
    rig.run(1000);
    assert_eq!(rig.agent.submitted, ["/model"]);
}

#[test]
fn a_command_that_the_popup_never_offers_is_taken_back() {
    let mut rig = Rig::new();
    rig.agent.popup = Some("context".into());
    rig.cue("/contex");
    rig.run(10_000);
    assert_eq!(
        (rig.states(), rig.enters(), &*rig.agent.draft),
        (vec![Failed], 0, "")
    );
}

#[test]
fn a_dialog_before_enter_gets_no_key() {
    let mut rig = Rig::new();
    rig.cue("hello");
    rig.report(Status::Approval);
    rig.run(10_000);
    assert_eq!((rig.states(), rig.written.len()), (vec![Failed], 1));
}

#[test]
fn a_turn_that_begins_by_itself_takes_the_cue_back_and_queues_it_again() {
    let mut rig = Rig::new();
    rig.cue("hello");
    rig.begin_turn(1000);
    rig.run(500);
    assert_eq!(
        (rig.reason(), &*rig.agent.draft, rig.enters()),
        (Some(Reason::Working), "", 0)
    );
    rig.run(2000);
    assert_eq!(
        (rig.states(), rig.agent.submitted),
        (vec![Delivered], vec!["hello".into()])
    );
}

#[test]
fn esc_before_enter_takes_the_cue_back_and_is_not_passed_on() {
    let mut rig = Rig::new();
    rig.cue("hello");
    rig.key(Typed::Abort(StopKey::Esc));
    assert_eq!(rig.agent.inbox.len(), 1);
    rig.run(1000);
    assert_eq!(
        (rig.states(), rig.enters(), &*rig.agent.draft),
        (vec![Cancelled], 0, "")
    );
    assert!(rig.gate.paused().is_none());
}

#[test]
fn a_second_esc_frees_the_keyboard_from_an_agent_that_never_draws() {
    let mut rig = Rig::new();
    rig.agent.ignores_paste = true;
    rig.cue("hello");
    rig.run(1000);
    rig.key(Typed::Abort(StopKey::Esc));
    rig.key(Typed::Abort(StopKey::Esc));
    rig.types("x");
    rig.run(100);
    assert_eq!((rig.states(), &*rig.agent.draft), (vec![Failed], "x"));
}

#[test]
fn an_ignored_enter_is_not_repeated_and_pauses_the_queue() {
    let mut rig = Rig::new();
    rig.agent.ignores_enter = true;
    ["one", "two", "three"]
        .into_iter()
        .for_each(|text| rig.cue(text));
    rig.run(60_000);
    assert_eq!((rig.states(), rig.enters()), (vec![Unconfirmed], 1));
    assert!(
        rig.gate
            .list_cues()
            .iter()
            .all(|cue| cue.reason == Some(Reason::Paused))
    );
}

#[test]
fn a_late_receipt_turns_unconfirmed_into_delivered_and_resumes() {
    let mut rig = Rig::new();
    rig.cue("one");
    rig.cue("two");
    rig.run(10);
    rig.agent.draws = false;
    rig.run(20_000);
    rig.agent.draws = true;
    rig.run(2000);
    assert_eq!(rig.states(), [Unconfirmed, Delivered, Delivered]);
    assert_eq!(rig.agent.submitted, ["one", "two"]);
}

#[test]
fn the_persons_own_turn_is_no_late_receipt() {
    let mut rig = Rig::new();
    rig.agent.ignores_enter = true;
    rig.cue("a");
    rig.run(20_000);
    rig.agent.ignores_enter = false;
    rig.key(Typed::Backspace);
    rig.types("mine\r");
    rig.run(2000);
    assert_eq!(
        (rig.states(), rig.agent.submitted),
        (vec![Unconfirmed], vec!["mine".into()])
    );
}

#[test]
fn an_emptied_box_is_a_receipt_for_a_command_and_not_for_a_prompt() {
    for (text, state) in [("/plan", Delivered), ("hello", Unconfirmed)] {
        let mut rig = Rig::new();
        rig.agent.ignores_enter = true;
        rig.cue(text);
        rig.run(50);
        rig.show(|agent| agent.draft.clear());
        rig.run(20_000);
        assert_eq!(rig.states(), [state]);
    }
}

#[test]
fn a_command_that_the_agent_rejects_has_failed() {
    let mut rig = Rig::new();
    rig.agent.ignores_enter = true;
    rig.cue("/nosuch x");
    rig.run(50);
    rig.seen
        .unknown_command_errors
        .push("Unknown command: /nosuch".into());
    rig.show(|agent| agent.draft.clear());
    rig.run(3000);
    assert_eq!(rig.states(), [Failed]);
}

#[test]
fn an_exit_fails_what_was_not_entered_and_leaves_the_rest_unconfirmed() {
    for (time, state) in [(0, Failed), (10, Unconfirmed)] {
        let mut rig = Rig::new();
        rig.cue("one");
        rig.cue("two");
        rig.run(time);
        rig.gate
            .handle_agent_gone("it exited", &rig.seen, crate::gate::QueueActionOnExit::Fail);
        rig.step();
        assert_eq!(rig.states(), [state, Failed]);
    }
}

#[test]
fn the_plan_key_is_written_only_if_the_mode_is_not_yet_as_wanted() {
    for (plan, writes) in [(true, 1), (false, 0)] {
        let mut rig = Rig::new();
        rig.seen.is_plan_mode = Some(plan);
        rig.queue(Payload::PlanKey {
            key: "\x1b[Z".into(),
            on: false,
        });
        rig.seen.is_plan_mode = Some(false);
        rig.run(100);
        assert_eq!((rig.states(), rig.written.len()), (vec![Delivered], writes));
    }
}

#[test]
fn send_now_refuses_several_lines_to_a_program_that_takes_no_pastes() {
    let mut rig = Rig::new();
    (
        rig.seen.is_status_guessed,
        rig.seen.bracketed_paste,
        rig.seen.input,
    ) = (true, false, InputBox::Unrecognised);
    rig.cue("one\ntwo");
    assert!(rig.send_now());
    assert_eq!((rig.states(), rig.written.len()), (vec![Failed], 0));
}

#[test]
fn send_now_submits_no_draft_that_its_paste_brings_to_light() {
    let mut rig = Rig::new();
    (rig.agent.draft, rig.seen.input) = ("hidden ".into(), InputBox::Unrecognised);
    rig.cue("hello");
    assert!(rig.send_now());
    rig.run(3000);
    assert_eq!((rig.states(), rig.enters()), (vec![Failed], 0));
}

#[test]
fn cancelling_a_step_cancels_its_command_and_no_other_cue() {
    let mut rig = Rig::new();
    let step = |id: &str| {
        Cue::new(
            CueId(100 + id.len() as u64),
            Payload::Text(id.into()),
            Source::Key,
        )
    };
    rig.gate
        .enqueue(vec![step("test"), step("commit")], false)
        .unwrap();
    rig.cue("other");
    rig.key(Typed::Abort(StopKey::Esc));
    rig.run(3000);
    assert_eq!(rig.reason(), Some(crate::protocol::Reason::Paused));
    rig.gate.resume();
    rig.step();
    rig.run(3000);
    assert_eq!(rig.states(), [Cancelled, Cancelled, Delivered]);
    assert_eq!(rig.agent.submitted, ["other"]);
}

#[test]
fn a_cue_that_is_being_taken_back_can_still_be_cancelled() {
    let mut rig = Rig::new();
    rig.cue("hello");
    rig.begin_turn(500);
    rig.run(10);
    assert_eq!((rig.written.len(), rig.gate.cancel(None, "no")), (2, 1));
    rig.run(3000);
    assert_eq!((rig.states(), rig.enters()), (vec![Cancelled], 0));
}

#[test]
fn cues_that_are_set_aside_outlast_the_agent_and_wait_paused() {
    let mut rig = Rig::new();
    rig.report(Status::Working);
    rig.cue("hello");
    rig.gate.pause_until_next_run("a restart");
    rig.gate
        .handle_agent_gone("it exited", &rig.seen, crate::gate::QueueActionOnExit::Keep);
    rig.gate.finish_restart(true);
    rig.step();
    assert_eq!((rig.states(), rig.reason()), (vec![], Some(Reason::Paused)));
}
