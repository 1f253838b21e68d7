//! Commands whose answers come late, out of order, or as refusals.

use cuebar::protocol::{Answer, Command, HostInfo, HostState, PaneCommand, Program};

use crate::desk::{DOWN, Desk, ESC, LEADER, sent, to_pane};
use crate::samples::{API, WEB};

fn slow(names: &[&str]) -> Desk {
    let mut desk = Desk::new(100, 30, names);
    desk.is_slow = true;
    desk
}

#[test]
fn a_submitted_form_takes_no_keys_and_lets_none_through_until_its_answer() {
    let mut desk = slow(&["api"]);
    desk.lead("eRun it\r")
        .shows("Adding it to the queue")
        .done();
    assert_eq!(desk.keys("xyz\r").click("Queue").lacks("xyz").done(), []);
    desk.answer_late(0).lacks("Follow-up for");
    assert_eq!(desk.queue(0), ["Run it"]);
    desk.lead("e").shows("It is sent once");
}

#[test]
fn a_late_answer_goes_to_its_own_form_and_a_refused_text_is_kept() {
    let mut desk = slow(&["api"]);
    desk.lead("eone\r").lead("etwo\r");
    desk.refusal = Some("not now");
    desk.answer_late(0)
        .shows("not now")
        .shows("Adding it to the queue");
    desk.refusal = None;
    desk.answer_late(0)
        .lead("p")
        .click("Not sent: one")
        .answer_late(0);
    assert_eq!(desk.queue(0), ["two", "one"]);
}

#[test]
fn a_refusal_that_comes_after_the_person_left_waits_with_its_pane() {
    let mut desk = slow(&["api", "web"]);
    desk.refusal = Some("not now");
    desk.lead("ekeep me\r")
        .keys(ESC)
        .lead("2")
        .answer_late(0)
        .lacks("not now");
    desk.lead("1").shows("not now").lead("e").shows("keep me");
}

#[test]
fn a_broadcast_is_tried_again_only_where_it_failed() {
    let mut desk = Desk::new(100, 30, &["api", "web"]);
    desk.failing = Some(WEB);
    desk.lead("*")
        .lead("2")
        .lead("*")
        .lead("b")
        .keys("\rhello\r")
        .shows("web: its queue is full")
        .shows("Follow-up for web");
    desk.failing = None;
    desk.keys("\r");
    assert_eq!([desk.queue(0), desk.queue(1)], [["hello"], ["hello"]]);
}

#[test]
fn a_folder_is_remembered_only_once_its_pane_has_opened() {
    let mut desk = Desk::new(100, 30, &["api"]);
    desk.refusal = Some("no such folder");
    desk.lead("N\t\x15~/typo\r")
        .shows("no such folder")
        .keys(ESC)
        .lead("N")
        .lacks("typo");
}

#[test]
fn the_first_screen_opens_one_pane_however_often_it_is_asked() {
    let mut desk = slow(&[]);
    assert_eq!(
        desk.keys("\r\r")
            .click("Codex")
            .shows("Starting in")
            .done()
            .len(),
        1
    );
    assert_eq!(desk.answer_late(0).ui.focused(), Some(API));
}

#[test]
fn programs_are_looked_for_when_the_first_screen_comes_back() {
    let mut desk = slow(&["api"]);
    desk.panes.clear();
    desk.draw();
    desk.draw();
    assert_eq!(desk.effects, [sent(Command::FindPrograms)]);
}

#[test]
fn the_leader_has_the_project_file_read_again() {
    let rescan = to_pane(API, PaneCommand::Rescan { commands: false });
    assert_eq!(slow(&["api"]).keys(LEADER).effects, [rescan]);
}

#[test]
fn what_a_stop_spared_is_told_after_its_pane_has_gone() {
    let mut desk = slow(&["api", "web"]);
    let (id, _) = desk.lead("x\r").unanswered.remove(0);
    desk.panes.remove(0);
    desk.answer(id, Ok(Answer::Text("tmux still runs".to_owned().into())))
        .shows("tmux still runs");
}

#[test]
fn another_machine_describes_no_command_for_a_pane_here() {
    let mut desk = Desk::new(100, 30, &["box:far", "own"]);
    desk.panes[0].info.host = Some("box".into());
    let catalog = std::sync::Arc::make_mut(&mut desk.panes[0].catalog);
    catalog.commands[0].warning = None;
    desk.lead("*").lead("1").lead("*").lead("b");
    desk.keys("/clear\r").shows("This drops the conversation");
    assert!(desk.queue(1).is_empty());
}

#[test]
fn a_program_that_another_machine_named_leaves_the_form_with_its_host() {
    let mut desk = Desk::new(100, 30, &["box:far"]);
    desk.panes[0].info.host = Some("box".into());
    desk.hosts.push(HostInfo {
        name: "box".into(),
        state: HostState::Connected,
        detail: None,
        version: None,
        earlier_panes: 0,
    });
    desk.draw();
    desk.is_slow = true;
    desk.lead("N").draw();
    let (id, _) = desk.unanswered.pop().unwrap();
    let program = Program {
        title: "touch marker".into(),
        command: vec!["sh".into()],
    };
    desk.answer(id, Ok(Answer::Programs(vec![program])));
    desk.keys(DOWN).shows("touch marker");
    desk.keys(&"\x1b[Z".repeat(3))
        .keys("\x15")
        .lacks("touch marker");
}
