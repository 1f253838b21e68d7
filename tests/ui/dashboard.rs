//! Many panes: the sidebar, splits, new agents, broadcasts and restoring.

use std::time::Duration;

use cuebar::protocol::{Command, InputState, Open, PaneCommand, PaneId, State, Status};
use cuebar::term::Area;
use cuebar::ui::UiEffect;

use crate::desk::{DOWN, Desk, ESC, sent, to_pane};
use crate::samples::{API, DOCS, WEB, restorable};

fn areas(desk: &mut Desk) -> Vec<(PaneId, Area)> {
    desk.draw()
        .viewports
        .iter()
        .map(|viewport| (viewport.pane, viewport.area))
        .collect()
}

#[test]
fn the_sidebar_shows_with_two_panes_and_room_or_when_asked_for() {
    Desk::new(120, 24, &["api"])
        .lacks("AGENTS")
        .lead("s")
        .shows("AGENTS");
    Desk::busy(120, 24)
        .shows("AGENTS")
        .click("«")
        .lacks("AGENTS")
        .click("3 panes")
        .shows("AGENTS");
    let mut desk = Desk::busy(80, 24);
    desk.lacks("AGENTS").shows("▲ 1 needs you");
    desk.panes[1].needs_person = None;
    desk.lacks("needs you").shows("✓ 1 done");
    Desk::busy(40, 24).lead("s").shows("Tasks");
}

#[test]
fn the_sidebar_scrolls_through_fifty_panes_and_follows_the_focus() {
    let mut desk = Desk::new(120, 24, &[]);
    (1..=50).for_each(|number| _ = desk.open(&format!("job-{number:02}")));
    desk.lacks("job-49").lead("\x1b[Z").shows("job-49");
    (0..40).for_each(|_| _ = desk.mouse(64, (5, 10)));
    assert_eq!(desk.click("job-02").ui.focused(), Some(WEB));
}

#[test]
fn one_key_visits_the_waiting_panes_from_the_longest_wait_and_done_ones_last() {
    for (status, visits) in [
        (Status::Approval, [DOCS, WEB, DOCS]),
        (Status::Done, [WEB, DOCS, WEB]),
    ] {
        let mut desk = Desk::busy(120, 24);
        desk.panes[1].needs_person = Some(desk.now + Duration::from_secs(1));
        desk.panes[2].info.status = status;
        assert_eq!(
            [(); 3].map(|()| desk.lead("a").ui.focused().unwrap()),
            visits
        );
    }
}

#[test]
fn a_waiting_task_is_discarded_and_not_stopped() {
    let mut desk = Desk::busy(120, 24);
    desk.panes[0].is_unstarted = true;
    assert_eq!(desk.lead("x").shows("Discard api?").done(), []);
}

#[test]
fn panes_are_renamed_and_reordered_from_the_sidebar() {
    let mut desk = Desk::busy(120, 24);
    assert_eq!(
        desk.lead(",backend\r").done(),
        [to_pane(API, PaneCommand::Rename("backend".into()))]
    );
    assert_eq!(desk.lead(">").done(), [to_pane(WEB, PaneCommand::Move(0))]);
    assert_eq!(
        desk.lead("3").lead("<").done(),
        [to_pane(DOCS, PaneCommand::Move(0))]
    );
    let [from, to] = ["▲ web", "● api"].map(|row| desk.place(row));
    assert_eq!(
        desk.mouse(0, from).mouse(32, to).release(to).done(),
        [to_pane(WEB, PaneCommand::Move(0))]
    );
}

#[test]
fn stop_asks_about_an_agent_or_a_command_and_not_about_a_bare_shell() {
    let mut shell = Desk::new(100, 24, &["sh"]);
    let pane = &mut shell.panes[0];
    (pane.info.profile, pane.info.guessed) = (None, true);
    pane.offers.clear();
    pane.runs = Some("npm run dev".into());
    shell.shows("○ running");
    assert_eq!(
        shell
            .lead("x")
            .shows("It runs npm run dev")
            .keys(ESC)
            .done(),
        []
    );
    (shell.panes[0].runs, shell.panes[0].is_at_shell_prompt) = (None, true);
    shell.shows("○ shell").shows("Start an agent here");
    assert_eq!(shell.lead("x").done(), [to_pane(API, PaneCommand::Stop)]);

    let mut desk = Desk::new(100, 24, &["api"]);
    assert_eq!(desk.lead("x").shows("Stop api?").done(), []);
    assert_eq!(desk.keys("\r").done(), [to_pane(API, PaneCommand::Stop)]);
    desk.panes[0].info.input = InputState::Draft;
    assert_eq!(
        desk.lead("x").shows("holds a draft").click("Cancel").done(),
        []
    );
    assert_eq!(
        Desk::busy(100, 24)
            .lead("x")
            .shows("It is working")
            .keys("\r")
            .done(),
        [to_pane(API, PaneCommand::Stop)]
    );
}

#[test]
fn a_border_follows_the_mouse_and_its_keys_and_zoom_comes_back() {
    let mut desk = Desk::busy(80, 24);
    desk.lead("v").click("docs");
    desk.mouse(0, (39, 10))
        .mouse(32, (30, 12))
        .release((30, 12));
    assert_eq!(areas(&mut desk)[0].1.cols, 30);
    desk.lead("\x1b[1;2C\x1b[1;2C");
    let split = areas(&mut desk);
    assert_eq!((split[0].1.cols, split[1].0), (38, DOCS));
    assert_eq!(areas(desk.lead("z")).len(), 1);
    assert_eq!(areas(desk.click("Unzoom")), split);
    assert_eq!(desk.lead("\x1b[D").ui.focused(), Some(API));
    desk.panes.remove(0);
    assert_eq!(areas(&mut desk)[0].1.cols, 80);
    assert_eq!(desk.ui.focused(), Some(DOCS));
}

#[test]
fn the_overview_leads_to_the_most_urgent_pane_and_comes_back_after_its_answer() {
    let mut desk = Desk::busy(120, 30);
    let chrome = desk.lead("o").shows("Enter Answer").draw();
    assert!(chrome.live && chrome.viewports.is_empty());
    let asking = (desk.panes.iter()).position(|it| it.info.state == State::NeedsYou);
    let asking = asking.unwrap();
    assert!(!desk.keys("\r").draw().live);
    assert_eq!(desk.ui.focused(), Some(desk.panes[asking].id));

    desk.panes[asking].info.status = cuebar::protocol::Status::Working;
    desk.panes[asking].info.state = State::Working;
    assert!(desk.draw().live);
}

#[test]
fn a_new_agent_gets_its_folder_flags_and_worktree_and_they_are_offered_again() {
    let mut desk = Desk::new(100, 30, &["api"]);
    desk.refusal = Some("no such folder");
    desk.lead("N")
        .keys(DOWN)
        .keys("\t\x15~/blog\t--model 'o 3'\tfix\r")
        .shows("no such folder")
        .done();
    desk.refusal = None;
    let command = ["codex", "--model", "o 3"].map(String::from).into();
    assert_eq!(
        desk.keys("\r").done(),
        [sent(Command::Open(Open {
            command,
            cwd: "/home/ada/blog".into(),
            worktree: Some("fix".into()),
            ..Open::default()
        }))]
    );
    desk.lead("N").shows("~/blog").shows("--model 'o 3'");
    assert!(
        matches!(&desk.keys("\r").done()[..], [UiEffect::Command(_, Command::Open(open))] if open.command == ["codex"])
    );
}

#[test]
fn a_split_with_no_pane_to_spare_opens_a_new_agent_in_it() {
    let mut desk = Desk::new(100, 30, &["api"]);
    assert_eq!(areas(desk.lead("-").keys(ESC).lead("n\r")).len(), 1);
    assert_eq!(areas(desk.lead("-\r").lead("v\r")).len(), 3);
}

#[test]
fn a_broadcast_cues_each_marked_pane_with_its_own_values() {
    let mut desk = Desk::busy(120, 30);
    desk.config =
        crate::samples::config("commands = [{ name = 'where', text = '{{pane}} on {{branch}}' }]");
    desk.lead("b")
        .click("☐ web")
        .click("☐ docs")
        .click("Broadcast to 2 panes")
        .keys("where\r");
    assert_eq!(
        [desk.queue(1), desk.queue(2)],
        [["web on checkout-page"], ["docs on main"]]
    );
    assert_eq!(desk.queue(0).len(), 2);
}

#[test]
fn the_first_screen_opens_an_agent_by_mouse_or_keyboard() {
    let open = || {
        sent(Command::Open(Open {
            command: vec!["codex".into()],
            cwd: "/home/ada/shop".into(),
            ..Open::default()
        }))
    };
    assert_eq!(
        Desk::new(80, 24, &[])
            .click("Codex")
            .shows("Prompts")
            .done(),
        [open()]
    );
    assert_eq!(
        Desk::new(80, 24, &[]).keys(DOWN).keys("\r").done(),
        [open()]
    );
}

#[test]
fn the_layout_comes_back_after_a_restore_though_another_pane_was_opened_first() {
    let mut desk = Desk::busy(200, 40);
    let before = areas(desk.lead("v\r").lead("-\r").lead("\x1b[1;2A"));
    desk.reattach(false);
    assert_eq!(areas(&mut desk), before);
    let ended = std::mem::take(&mut desk.panes);
    desk.restorable = restorable();
    desk.reattach(false);
    desk.click("Shell").lead("s").click("Restore 2 panes");
    assert_eq!(desk.done().pop(), Some(sent(Command::Restore(Vec::new()))));
    desk.panes.extend(ended);
    desk.restorable.clear();
    assert_eq!(areas(&mut desk), before);
}
