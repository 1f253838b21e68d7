//! Drafts that the box does not show, known from the person's keys.

use super::rig::{Rig, edit};
use crate::agent::{Edit, InputBox, StopKey, Typed};
use crate::protocol::Reason;

/// Types the text, and presses a key after which the box looks empty.
fn hide(text: &str, key: Typed) -> Rig {
    let mut rig = Rig::new();
    rig.types(text);
    rig.run(1000);
    rig.key(key);
    rig.run(10);
    rig.show(|agent| (agent.draft, agent.after_caret) = (String::new(), 0));
    rig.cue("the cue");
    rig.run(60_000);
    rig
}

fn is_held(rig: &Rig) -> bool {
    rig.written.is_empty() && rig.reason() == Some(Reason::Draft)
}

#[test]
fn spaces_behind_the_caret_hold_a_cue_until_the_last_is_deleted() {
    let mut rig = hide("  ", edit(Edit::Home));
    for key in [
        Typed::Backspace,
        Typed::Abort(StopKey::Esc),
        Typed::Enter,
        edit(Edit::Delete),
    ] {
        rig.key(key.clone());
        rig.run(5000);
        assert!(is_held(&rig), "after {key:?}");
    }
    rig.key(edit(Edit::Delete));
    rig.run(5000);
    assert_eq!(rig.agent.submitted, ["the cue"]);
}

#[test]
fn a_click_after_a_cues_picker_does_not_make_that_cue_a_draft() {
    let mut rig = Rig::new();
    rig.cue("/model");
    rig.run(2000);
    rig.key(Typed::Abort(StopKey::Esc));
    rig.run(50);
    rig.key(Typed::Other);
    rig.cue("the cue");
    rig.run(5000);
    assert_eq!(rig.agent.submitted, ["/model", "the cue"]);
}

#[test]
fn a_draft_that_leaves_on_an_unknown_key_holds_a_cue_and_send_now_too() {
    let mut rig = hide("drop the table", Typed::Other);
    assert!(is_held(&rig));
    rig.seen.is_status_guessed = true;
    assert!(!rig.send_now());
}

#[test]
fn end_or_ctrl_c_frees_a_cue_if_the_box_is_empty_after_all() {
    for way_out in [edit(Edit::End), Typed::Abort(StopKey::CtrlC)] {
        for mut rig in [hide("  ", edit(Edit::Home)), hide("gone", Typed::Other)] {
            assert!(rig.gate.list_cues()[0].detail.contains("press End"));
            rig.key(way_out.clone());
            rig.run(5000);
            assert_eq!(rig.agent.submitted, ["the cue"]);
        }
    }
}

#[test]
fn a_draft_that_was_deleted_or_sent_holds_nothing() {
    for key in [
        edit(Edit::DeleteToHome),
        Typed::Rewrite,
        Typed::Abort(StopKey::Esc),
    ] {
        assert_eq!(hide("gone", key).agent.submitted, ["the cue"]);
    }
    let mut rig = hide("sent by a key of the person's choice", Typed::Other);
    rig.begin_turn(200);
    rig.run(5000);
    assert_eq!(rig.agent.submitted, ["the cue"]);
}

#[test]
fn a_draft_that_passes_for_the_placeholder_holds_a_cue() {
    let mut typed = Rig::of("codex");
    typed.types("Ask Codex to stop");
    typed.run(1000);
    typed.key(edit(Edit::Home));

    let mut recalled = Rig::of("codex");
    recalled.seen.hint_text = "Ask Codex to do anything".into();
    recalled.key(Typed::Recall);

    for mut rig in [typed, recalled] {
        rig.run(10);
        rig.seen.input = InputBox::Empty;
        rig.seen.hint_text = "Ask Codex to stop".into();
        rig.cue("the cue");
        rig.run(60_000);
        assert!(is_held(&rig));
    }
}

#[test]
fn a_paste_key_holds_a_cue_until_the_box_fills_or_five_seconds_pass() {
    for fills in [true, false] {
        let mut rig = Rig::new();
        rig.key(Typed::Fetch);
        rig.cue("the cue");
        rig.run(4000);
        assert!(is_held(&rig));
        if fills {
            rig.show(|agent| agent.draft = "[Image #1]".into());
        }
        rig.run(2000);
        assert_eq!(is_held(&rig), fills);
    }
}

#[test]
fn words_that_the_agent_put_in_the_box_and_took_away_hold_nothing() {
    let mut rig = Rig::of("codex");
    rig.key(Typed::Other);
    rig.show(|agent| {
        agent.draft = "Ask Codex to do anything    a menu".into();
        agent.after_caret = agent.draft.len();
    });
    rig.cue("the cue");
    rig.run(1000);
    rig.key(Typed::Other);
    rig.show(|agent| (agent.draft, agent.after_caret) = (String::new(), 0));
    rig.run(1000);
    assert_eq!(rig.agent.submitted, ["the cue"]);
}

#[test]
fn typed_text_is_a_draft_whatever_its_style() {
    let mut rig = Rig::new();
    rig.agent.mutes_rest = true;
    rig.types(" @a");
    rig.key(edit(Edit::Home));
    rig.cue("the cue");
    rig.run(60_000);
    assert!(is_held(&rig));
    for _ in 0..3 {
        rig.key(edit(Edit::Delete));
    }
    rig.run(5000);
    assert_eq!(rig.agent.submitted, ["the cue"]);
}

#[test]
fn a_hint_that_outlasts_the_paste_is_a_draft_and_the_cue_is_taken_back() {
    let mut rig = Rig::new();
    rig.agent.mutes_rest = true;
    rig.show(|agent| (agent.draft, agent.after_caret) = ("@a".into(), 2));
    rig.cue("the cue");
    rig.run(60_000);
    assert_eq!(
        (rig.agent.draft.as_str(), rig.reason()),
        ("@a", Some(Reason::Draft))
    );
    assert!(rig.agent.submitted.is_empty());
}
