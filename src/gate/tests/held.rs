//! What becomes of keys that are pressed during a delivery and just after it.

use super::rig::{Rig, edit};
use crate::agent::{Edit, StopKey, Typed};

#[test]
fn held_text_and_its_enter_follow_the_cue() {
    let mut rig = Rig::new();
    rig.cue("the cue");
    rig.types("minx");
    rig.key(Typed::Backspace);
    rig.types("e\rand more");
    rig.run(3000);
    assert_eq!(rig.agent.submitted, ["the cue", "mine"]);
    assert_eq!(rig.agent.draft, "and more");
}

#[test]
fn up_and_enter_during_a_delivery_or_just_after_it_do_not_run_the_cue_again() {
    for after in [0, 10, 100, 1000] {
        let mut rig = Rig::new();
        rig.cue("the cue");
        rig.run(after);
        rig.key(Typed::Recall);
        rig.key(Typed::Enter);
        rig.run(3000);
        assert_eq!(rig.agent.submitted, ["the cue"], "after {after} ms");
        assert!(rig.notices[0].contains("dropped"));
    }
}

#[test]
fn up_and_enter_later_on_are_the_persons_own() {
    let mut rig = Rig::new();
    rig.cue("the cue");
    rig.run(3000);
    rig.key(Typed::Recall);
    rig.key(Typed::Enter);
    rig.run(100);
    assert_eq!(rig.agent.submitted, ["the cue", "the cue"]);
}

#[test]
fn a_fast_enter_just_after_a_delivery_is_parted_from_the_keys_before_it() {
    let mut rig = Rig::new();
    rig.cue("the cue");
    rig.run(100);
    rig.types("mine\r");
    rig.run(150);
    assert_eq!(rig.agent.draft, "mine");
    rig.run(100);
    assert_eq!(rig.agent.submitted, ["the cue", "mine"]);
}

#[test]
fn a_fast_enter_is_not_dropped_when_the_echo_came_while_the_keys_looked_unread() {
    let mut rig = Rig::new();
    rig.cue("the cue");
    rig.run(600);
    rig.types("mine\r");
    // The agent reads and draws between cuebar's look at its input and its look at the screen.
    rig.show(|agent| agent.draft = "mine".into());
    rig.agent.inbox.clear();
    rig.run(3000);
    assert_eq!(rig.agent.submitted, ["the cue", "mine"]);
    assert_eq!(rig.notices, [""; 0]);
}

#[test]
fn the_rest_of_a_sentence_does_not_answer_the_picker_that_a_cue_opened() {
    let mut rig = Rig::new();
    rig.cue("/model");
    for key in "a slow sentence\r".chars() {
        rig.types(&key.to_string());
        rig.run(400);
    }
    rig.run(2000);
    assert_eq!(
        (rig.agent.answered, rig.gate.parked_text()),
        (0, Some("a slow sentence\n"))
    );
    rig.key(Typed::Enter);
    rig.run(10);
    assert_eq!(rig.agent.answered, 1);
}

#[test]
fn held_text_waits_for_a_picker_that_takes_seconds_to_open() {
    let mut rig = Rig::new();
    rig.cue("/plan");
    rig.seen.is_using_cpu = true;
    rig.types("mine\r");
    rig.run(4000);
    rig.seen.is_using_cpu = false;
    rig.run(50);
    rig.show(|agent| agent.dialog = true);
    rig.run(2000);
    assert_eq!(
        (rig.agent.answered, rig.gate.parked_text()),
        (0, Some("mine\n"))
    );
}

#[test]
fn keys_stay_out_of_a_prompt_that_the_agent_has_announced_and_not_yet_read() {
    let mut rig = Rig::new();
    rig.agent.ignores_enter = true;
    rig.cue("the cue");
    rig.run(500);
    rig.seen.prompts_received += 1;
    rig.step();
    rig.run(100);
    rig.types("mine");
    rig.run(2000);
    assert_eq!((&*rig.agent.draft, rig.receipts.len()), ("the cue", 1));
    rig.show(|agent| agent.draft.clear());
    rig.run(1000);
    assert_eq!(rig.agent.draft, "mine");
}

#[test]
fn held_text_is_never_put_behind_a_cue_that_is_still_in_the_box() {
    let mut rig = Rig::new();
    rig.agent.ignores_enter = true;
    rig.cue("the cue");
    rig.types("mine\r");
    rig.run(20_000);
    assert_eq!(
        (&*rig.agent.draft, rig.gate.parked_text(), rig.enters()),
        ("the cue", Some("mine\n"), 1)
    );
}

#[test]
fn held_text_is_kept_when_the_agent_exits() {
    let mut rig = Rig::new();
    rig.cue("the cue");
    rig.types("mine");
    rig.gate
        .handle_agent_gone("it exited", &rig.seen, crate::gate::QueueActionOnExit::Fail);
    assert_eq!(rig.gate.parked_text(), Some("mine"));
}

#[test]
fn a_held_enter_does_not_answer_an_approval() {
    let mut rig = Rig::new();
    rig.cue("the cue");
    rig.types("mine\r");
    while rig.agent.draft != "mine" {
        rig.agent.draws = rig.written.len() < 3;
        rig.run(10);
    }
    rig.agent.draws = true;
    rig.show(|agent| agent.dialog = true);
    rig.run(5000);
    assert_eq!((rig.agent.answered, rig.enters()), (0, 1));
    assert!(rig.notices[0].contains("dropped"));
}

#[test]
fn held_text_never_follows_a_paste_that_was_given_up_on() {
    let mut rig = Rig::new();
    rig.agent.draws = false;
    rig.cue("the cue");
    rig.key(Typed::Abort(StopKey::Esc));
    rig.types("hi\r");
    rig.key(Typed::Abort(StopKey::Esc));
    rig.run(3000);
    rig.agent.draws = true;
    rig.run(3000);
    assert_eq!((rig.written.len(), rig.gate.parked_text()), (1, Some("hi")));
}

#[test]
fn a_sentence_that_was_edited_or_interrupted_is_not_submitted() {
    for (before, key, after) in [
        ("all", Typed::Other, " list\r"),
        ("all list\r", Typed::Abort(StopKey::Esc), ""),
    ] {
        let mut rig = Rig::new();
        rig.cue("/plan");
        rig.run(50);
        rig.types(before);
        rig.key(key);
        rig.types(after);
        rig.run(5000);
        assert_eq!(
            (rig.agent.submitted, &*rig.agent.draft),
            (vec!["/plan".into()], "all list")
        );
        assert!(rig.notices[0].contains("Enter was dropped"));
    }
}

#[test]
fn a_new_key_cannot_overtake_held_text_that_is_not_yet_drawn() {
    let mut rig = Rig::new();
    rig.cue("the cue");
    rig.types("min");
    while rig.written.len() < 3 {
        rig.run(10);
    }
    rig.agent.draws = false;
    rig.run(50);
    rig.types("e");
    assert!(rig.agent.inbox.is_empty());
    rig.agent.draws = true;
    rig.run(100);
    assert_eq!(rig.agent.draft, "mine");
}

#[test]
fn editing_keys_are_given_to_the_box_in_order_with_the_text() {
    let mut rig = Rig::new();
    rig.cue("the cue");
    rig.types("xmne");
    [Edit::Left, Edit::Left]
        .map(edit)
        .into_iter()
        .for_each(|key| rig.key(key));
    rig.types("i");
    // The second Home draws nothing.
    for key in [Edit::Home, Edit::Home, Edit::Delete, Edit::End] {
        rig.key(edit(key));
    }
    rig.types(" too\r");
    rig.run(3000);
    assert_eq!(rig.agent.submitted, ["the cue", "mine too"]);
    assert!(rig.notices.is_empty(), "{:?}", rig.notices);
}

#[test]
fn text_that_stays_in_the_bar_has_its_edits() {
    let mut rig = Rig::new();
    rig.cue("/model");
    rig.types("mnxe");
    rig.key(edit(Edit::Left));
    rig.key(Typed::Backspace);
    rig.key(edit(Edit::Left));
    rig.types("i\r");
    rig.run(5000);
    assert_eq!(
        (rig.agent.answered, rig.gate.parked_text()),
        (0, Some("mine\n"))
    );
}

#[test]
fn a_held_arrow_is_not_given_to_an_empty_box() {
    let mut rig = Rig::new();
    rig.cue("the cue");
    rig.types("x");
    rig.key(Typed::Backspace);
    rig.key(edit(Edit::Left));
    rig.run(3000);
    assert_eq!(rig.written.len(), 2);
}

#[test]
fn up_after_some_text_does_not_bring_back_the_cue_either() {
    let mut rig = Rig::new();
    rig.cue("the cue");
    rig.run(500);
    rig.types("x");
    rig.run(50);
    rig.key(Typed::Recall);
    rig.key(Typed::Enter);
    rig.run(3000);
    assert_eq!(rig.agent.submitted, ["the cue"]);
    assert_eq!(rig.agent.draft, "x");
}
