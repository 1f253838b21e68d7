//! The bar, and where keys go.

use cuebar::protocol::{
    Button, CueId, CueInfo, CueState, Offer, PaneCommand, Source, Status, What,
};
use cuebar::term::{Code, Input, Key, Mods, Size};
use cuebar::ui::{CursorPlacement, UiEffect, pane_size};

use crate::desk::{Desk, ESC, LEADER, order, to_pane};
use crate::samples::{API, MODEL_WARNING, WEB, config, cue};
use crate::screens::SCENES;

fn desk() -> Desk {
    Desk::new(100, 24, &["api"])
}

#[test]
fn a_click_on_model_queues_at_once_and_leaves_the_keyboard_with_the_agent() {
    let mut desk = desk();
    desk.keys("fix the fl").done();
    desk.click("Model");
    assert_eq!(
        desk.done(),
        [order(API, What::Button(Button::Model), Source::Click)]
    );
    assert_eq!(desk.keys("aky test").typed(API), "aky test");
    assert_eq!(desk.draw().cursor, CursorPlacement::Pane(API));
    desk.wait(60);
    desk.shows("/model waits for your draft")
        .shows(MODEL_WARNING);
    desk.panes[0].info.queue.clear();
    desk.lacks(MODEL_WARNING);
}

#[test]
fn a_double_click_queues_one_cue() {
    let mut desk = desk();
    let place = desk.place("Review");
    desk.mouse(0, place)
        .release(place)
        .mouse(0, place)
        .release(place);
    assert_eq!(desk.queue(0), ["/review"]);
}

#[test]
fn the_context_popover_takes_no_key_but_esc() {
    let mut desk = desk();
    desk.click("31%").shows("62.0k").keys("a").lacks("62.0k");
    assert_eq!(desk.typed(API), "a");
    assert_eq!(desk.click("31%").keys(ESC).lacks("62.0k").done(), []);
}

#[test]
fn a_click_on_another_panes_bar_does_not_move_the_focus() {
    let mut desk = Desk::new(200, 24, &["api", "web"]);
    desk.lead("v").keys("\r").lead("1").click("Review");
    assert_eq!(desk.queue(1), ["/review"]);
    assert_eq!(desk.keys("x").typed(API), "x");
}

#[test]
fn buttons_keep_their_cells_whatever_the_agent_offers() {
    for cols in 39..130 {
        let mut desk = Desk::new(cols, 24, &["api"]);
        let places = |desk: &mut Desk| ["Model", "Rev", "/"].map(|label| desk.place(label));
        let before = places(&mut desk);
        desk.lacks("Compact");
        desk.panes[0].info.context_percent = Some(100);
        desk.panes[0].info.plan = Some(true);
        desk.panes[0]
            .offers
            .insert(Button::Review, Offer::Unavailable("no".into()));
        desk.shows("Compact").shows("100%");
        assert_eq!(places(&mut desk), before, "{cols}");
        desk.panes[0].info.context_percent = None;
        assert_eq!(places(desk.shows("unknown").lacks("%")), before, "{cols}");
    }
}

#[test]
fn compact_is_offered_from_the_configured_share() {
    let mut desk = desk();
    desk.config = config("compact_from = 32");
    desk.lacks("Compact").config = config("compact_from = 31");
    assert_eq!(desk.click("Compact").queue(0), ["/compact"]);
}

#[test]
fn an_unavailable_button_says_why_and_sends_nothing() {
    let mut desk = desk();
    desk.panes[0].offers.insert(
        Button::Plan,
        Offer::Unavailable("This agent has no plan mode".into()),
    );
    desk.hover("Plan")
        .shows("has no plan mode")
        .keys("a")
        .lacks("has no plan mode")
        .done();
    assert_eq!(
        desk.click("Plan")
            .keys(LEADER)
            .shows("has no plan mode")
            .done(),
        []
    );
}

#[test]
fn a_button_lights_up_under_the_pointer() {
    let mut desk = desk();
    let place = desk.place("Review");
    let before = desk.draw().buffer[place].style();
    assert_ne!(desk.hover("Review").draw().buffer[place].style(), before);
}

#[test]
fn the_bar_offers_what_each_state_calls_for() {
    let mut desk = desk();
    let pane = &mut desk.panes[0];
    (
        pane.send_now,
        pane.suspended,
        pane.info.paused,
        pane.info.background,
    ) = (true, true, true, 2);
    pane.info.pause_detail = Some("you paused it".into());
    (pane.info.held, pane.info.queue) = (
        Some("and this".into()),
        vec![cue(7, "/usage"), cue(8, "next")],
    );
    desk.shows("suspended +2 in background")
        .shows("+1")
        .shows("and this");
    for (label, effect) in [
        ("Wake it", to_pane(API, PaneCommand::Continue)),
        ("Insert", to_pane(API, PaneCommand::InsertHeld)),
        ("Discard", to_pane(API, PaneCommand::DiscardHeld)),
        ("✕", to_pane(API, PaneCommand::Cancel(Some(CueId(7))))),
    ] {
        assert_eq!(desk.click(label).done(), [effect]);
    }
    desk.panes[0].suspended = false;
    assert_eq!(
        desk.click("Send now").done(),
        [to_pane(API, PaneCommand::SendNow)]
    );
    let pane = &mut desk.panes[0];
    pane.send_now = false;
    (
        pane.suspended,
        pane.info.status,
        pane.info.exit_code,
        pane.info.held,
    ) = (false, Status::Exited, Some(3), None);
    assert_eq!(
        desk.shows("exited (3)").click("Restart").done(),
        [to_pane(API, PaneCommand::Restart)]
    );
}

#[test]
fn receipts_and_notices_fade_on_a_deadline_and_then_nothing_is_due() {
    let mut desk = desk();
    desk.panes[0].receipts.push((
        desk.now,
        CueInfo {
            state: CueState::Delivered,
            ..cue(1, "/usage")
        },
    ));
    desk.panes[0].notice = Some((desk.now, "A key was dropped".into()));
    desk.shows("/usage delivered").shows("A key was dropped");
    while let Some(due) = desk.draw().redraw_at {
        assert!(due > desk.now);
        desk.now = due;
    }
    desk.lacks("delivered").lacks("dropped");
}

#[test]
fn a_failure_that_does_not_fit_a_narrow_bar_is_spelled_out_once() {
    let mut desk = Desk::busy(40, 24);
    let failed = CueInfo {
        state: CueState::Failed,
        detail: "no echo".into(),
        ..cue(0, "/usage")
    };
    desk.panes[0].info.pause_reason = Some(cuebar::protocol::PauseReason::Failed);
    desk.panes[0].receipts.push((desk.now, failed));
    desk.shows("waits for your draft")
        .click("/usage failed: no echo")
        .lacks("no echo");
}

#[test]
fn no_menu_or_notice_changes_a_viewports_size() {
    for (cols, rows) in [(40, 12), (80, 24), (200, 50)] {
        for (name, arrange) in SCENES.into_iter().filter(|scene| scene.0 != "split") {
            let mut desk = Desk::busy(cols, rows);
            arrange(&mut desk);
            desk.draw();
            let expected = pane_size(Size { cols, rows }, &desk.config, 3);
            assert_eq!(desk.terminals[&API].size(), expected, "{name}");
        }
    }
}

#[test]
fn a_key_for_the_pane_needs_no_redraw() {
    let mut desk = desk();
    desk.input(Input::Key(Key::new(Code::Char('a'), Mods::NONE)));
    desk.input(Input::Paste("text".into()));
    assert!(!desk.ui.needs_redraw());
    assert_eq!(desk.done().len(), 2);
}

#[test]
fn the_leader_twice_is_passed_on_and_can_be_changed() {
    let mut desk = desk();
    let ctrl = |c| UiEffect::Input(API, Input::Key(Key::new(Code::Char(c), Mods::CTRL)));
    assert_eq!(desk.lead(LEADER).done(), [ctrl('\\')]);
    desk.config = config("leader = 'ctrl+g'\n[keys]\ndetach = 'Q'");
    assert_eq!(
        desk.keys(LEADER).keys("\x07Q\x07d").done(),
        [ctrl('\\'), UiEffect::Detach]
    );
    desk.shows("Ctrl+G then").shows("Q detach");
    desk.config = config("leader = 'ctrl+space'");
    assert_eq!(desk.keys("\0d").done(), [UiEffect::Detach]);
}

#[test]
fn a_release_goes_where_its_press_went() {
    let mut desk = Desk::new(100, 24, &["api", "web"]);
    desk.keys("a").lead("\t").done();
    assert_eq!(desk.ui.focused(), Some(WEB));
    desk.keys("\x1b[92;5:3u\x1b[9;1:3u\x1b[97;1:3u");
    assert!(matches!(&desk.done()[..], [UiEffect::Input(API, Input::Key(key))] if key.release));
}

#[test]
fn a_config_problem_shows_until_it_is_mended() {
    let mut desk = desk();
    desk.problems
        .push("config.toml:3: unknown setting `them`".into());
    assert_eq!(desk.shows("config.toml:3").keys("hi").typed(API), "hi");
    desk.click("Hide")
        .lacks("config.toml:3")
        .click("1 problem")
        .shows("config.toml:3")
        .keys(ESC);
    desk.problems.clear();
    desk.lacks("problem");
}

#[test]
fn a_buttons_warning_shows_once_at_any_width() {
    for cols in [40, 80, 200] {
        let mut desk = Desk::new(cols, 24, &["api"]);
        let screen = desk.click("Model").shows("default").screen();
        assert_eq!(screen.matches("The agent saves").count(), 1, "{screen}");
    }
}

#[test]
fn a_message_about_a_pane_stays_with_that_pane() {
    let mut desk = Desk::new(100, 24, &["api", "web"]);
    desk.panes[0].notice = Some((desk.now, "A key was dropped".into()));
    desk.shows("dropped").lead("2").lacks("dropped").wait(60);
    desk.lead("1").shows("dropped").wait(60);
    desk.lacks("dropped");
}

#[test]
fn a_pause_can_be_read_and_acted_on_beside_the_sidebar_at_80_columns() {
    let why = "the turn ended because a usage limit was reached";
    for scrolled in [false, true] {
        let mut desk = Desk::busy(80, 24);
        desk.print(API, &"history\r\n".repeat(2000));
        let pane = &mut desk.panes[0];
        pane.retry = true;
        pane.info.paused = true;
        pane.info.pause_detail = Some(why.into());
        for cue in &mut pane.info.queue {
            cue.reason = Some(cuebar::protocol::Reason::Paused);
        }
        desk.lead("s").shows("AGENTS");
        if scrolled {
            desk.lead("\x1b[5~");
        }
        for (label, command) in [
            ("Resume the queue", PaneCommand::Resume),
            ("Send it again", PaneCommand::Retry),
            ("Cancel all cues", PaneCommand::Cancel(None)),
        ] {
            assert_eq!(
                desk.click("More").click(label).done(),
                [to_pane(API, command)]
            );
        }
        desk.lead("q").shows(why);
    }
}
