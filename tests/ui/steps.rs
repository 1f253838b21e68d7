//! The one main button of a held pane, and menus that show only what applies.

use cuebar::protocol::{
    Button, CueId, FailedCheck, Offer, Outcome, PaneCommand, PaneDetails, Reason, Source, Status,
    What,
};

use crate::desk::{DOWN, Desk, ESC, order, to_pane};
use crate::samples::{API, cue};

const LONG_REASON: &str =
    "a check failed: 2 failing in tests/checkout/coupons.test.ts (`npm test` exited with 1)";
const NARROW_SIZES: [(u16, u16); 2] = [(80, 24), (45, 30)];

fn wait_for(pane: &mut PaneDetails, reason: Reason) {
    pane.info.queue = vec![cue(1, "Commit")];
    pane.info.queue[0].reason = Some(reason);
}

fn pause(pane: &mut PaneDetails, why: &str) {
    wait_for(pane, Reason::Paused);
    (pane.info.paused, pane.info.pause_detail) = (true, Some(why.into()));
}

fn fail_check(pane: &mut PaneDetails) {
    pause(pane, LONG_REASON);
    wait_for(pane, Reason::Check);
    let failed = FailedCheck {
        cue: CueId(1),
        verdict: "`npm test` exited with 1".into(),
        output: "2 failing".into(),
    };
    pane.failed_check = Some(failed.into());
}

/// Whether `text` is on screen in full, on one row or wrapped inside a box.
fn is_readable(desk: &mut Desk, text: &str) -> bool {
    let screen = desk.screen().replace('│', " ");
    let words: Vec<_> = screen.split_whitespace().collect();
    words.join(" ").contains(text)
}

#[test]
fn a_held_pane_has_one_main_button_and_one_key_presses_it() {
    type Case = (&'static str, PaneCommand, fn(&mut PaneDetails));
    let cases: [Case; 9] = [
        ("Run the check again", PaneCommand::Resume, fail_check),
        ("Resume the queue", PaneCommand::Resume, |pane| {
            pause(pane, "you paused it")
        }),
        ("Send it again", PaneCommand::Retry, |pane| {
            pause(pane, "the turn ended in an error");
            (pane.info.last_outcome, pane.retry) = (Some(Outcome::Error), true);
        }),
        ("Continue at", PaneCommand::ContinueAtReset, |pane| {
            pause(pane, "a usage limit was reached");
            (pane.info.last_outcome, pane.retry) = (Some(Outcome::Limit), true);
            pane.continue_at = Some(3600);
        }),
        (
            "Go ahead",
            PaneCommand::GoOn(CueId(1), Some(Reason::Person)),
            |pane| wait_for(pane, Reason::Person),
        ),
        ("Send now", PaneCommand::SendNow, |pane| {
            wait_for(pane, Reason::Guessed);
            pane.send_now = true;
        }),
        ("Wake it", PaneCommand::Continue, |pane| {
            pane.suspended = true
        }),
        ("Dismiss the failure", PaneCommand::Resume, |pane| {
            pane.info.last_outcome = Some(Outcome::Error)
        }),
        ("Run the setup again", PaneCommand::Restart, |pane| {
            (pane.has_setup, pane.info.status, pane.info.exit_code) =
                (true, Status::Exited, Some(3));
        }),
    ];
    for (cols, rows) in NARROW_SIZES {
        for (label, command, arrange) in cases.clone() {
            let mut desk = Desk::new(cols, rows, &["sales-tax"]);
            arrange(&mut desk.panes[0]);
            for other in cases.iter().map(|case| case.0).filter(|it| *it != label) {
                desk.lacks(other);
            }
            let expected = [to_pane(API, command)];
            assert_eq!(desk.click(label).done(), expected, "{label}");
            desk.lead("u");
            if ["Send now", "Run the setup again"].contains(&label) {
                assert_eq!(desk.done(), []);
                desk.keys("\r");
            }
            assert_eq!(desk.done(), expected, "{label}");
        }
    }
}

#[test]
fn one_key_never_skips_a_check_or_a_wait() {
    for (reason, label) in [
        (Reason::Check, "Skip the check"),
        (Reason::Time, "Skip the wait"),
    ] {
        let mut desk = Desk::new(80, 24, &["api"]);
        wait_for(&mut desk.panes[0], reason);
        assert_eq!(desk.lead("u").shows(label).done(), []);
        let skip = PaneCommand::GoOn(CueId(1), Some(reason));
        assert_eq!(desk.keys("\r").done(), [to_pane(API, skip)]);
    }
}

#[test]
fn the_other_steps_are_under_more_and_in_the_palette() {
    let mut desk = Desk::new(80, 24, &["api"]);
    fail_check(&mut desk.panes[0]);
    let skip = [to_pane(
        API,
        PaneCommand::GoOn(CueId(1), Some(Reason::Check)),
    )];
    assert_eq!(desk.click("More").click("Skip the check").done(), skip);
    assert_eq!(desk.lead(" skip\r").done(), skip);
    assert_eq!(
        desk.lead(" cancel all\r").done(),
        [to_pane(API, PaneCommand::Cancel(None))]
    );
}

#[test]
fn a_reason_that_the_bar_cuts_short_is_shown_whole_and_stays_a_click_away() {
    for (cols, rows) in NARROW_SIZES {
        let mut desk = Desk::new(cols, rows, &["api"]);
        fail_check(&mut desk.panes[0]);
        assert!(is_readable(&mut desk, LONG_REASON), "{}", desk.screen());
        desk.wait(60);
        assert!(!is_readable(&mut desk, LONG_REASON));
        assert!(
            is_readable(desk.click("More"), LONG_REASON),
            "{}",
            desk.screen()
        );
        assert!(
            is_readable(desk.keys(ESC).lead("q"), LONG_REASON),
            "{}",
            desk.screen()
        );

        pause(&mut desk.panes[0], "you interrupted the turn");
        desk.keys(ESC).wait(60);
        desk.shows("you interrupted the turn");
    }
}

#[test]
fn the_whole_reason_leaves_the_screen_when_the_pane_carries_on() {
    let mut desk = Desk::new(45, 30, &["api"]);
    let before = desk.panes[0].clone();
    fail_check(&mut desk.panes[0]);
    desk.shows("exited with 1").panes[0] = before;
    desk.lacks("exited with 1");
}

#[test]
fn the_palette_and_the_help_list_only_what_applies() {
    let mut desk = Desk::new(80, 90, &["api"]);
    desk.panes[0].offers.insert(
        Button::Plan,
        Offer::Unavailable("It has no plan mode".into()),
    );
    desk.lead(" plan").lacks("no plan mode").keys(ESC);
    desk.lead("?").shows("Choose the model");
    for title in [
        "Switch plan mode",
        "Carry on",
        "Zoom in or out",
        "Land the branch",
    ] {
        desk.lacks(title);
    }
    pause(&mut desk.panes[0], "you paused it");
    desk.shows("Carry on")
        .click("Every key")
        .shows("Zoom in or out")
        .shows("In menus");
}

#[test]
fn the_key_for_a_new_window_in_tmux_sends_nothing() {
    let mut desk = Desk::new(80, 24, &["api"]);
    assert_eq!(desk.lead("c").shows("Cancel").keys(ESC).done(), []);
}

#[test]
fn restart_offers_now_or_when_idle() {
    let mut desk = Desk::new(80, 24, &["api"]);
    assert_eq!(
        desk.lead("R\r").done(),
        [to_pane(API, PaneCommand::Restart)]
    );
    assert_eq!(
        desk.lead("R").keys(DOWN).keys("\r").done(),
        [order(API, What::Restart, Source::Key)]
    );
    let mut desk = Desk::busy(80, 24);
    desk.lead("R").click("All agents");
    assert!((0..3).all(|pane| desk.queue(pane).contains(&"restart")));
}

#[test]
fn a_click_does_not_press_a_button_that_has_moved_under_the_pointer() {
    let mut desk = Desk::new(150, 24, &["api"]);
    fail_check(&mut desk.panes[0]);
    desk.panes[0].info.pause_detail = Some("a check failed: 2 failing".into());
    let place = desk.place("Output");
    desk.mouse(35, place);
    // The longer name pushes the reason down a row, and the waiting cue takes its place.
    desk.panes[0].info.name = "a".repeat(30);
    desk.panes[0].info.model = Some("m".repeat(28));
    let skip = desk.place("Skip the check");
    assert!(skip.1 == place.1 && (skip.0..skip.0 + 14).contains(&place.0));

    desk.mouse(0, place).release(place);
    desk.mouse(0, place).release(place);
    assert_eq!(desk.shows("Click again").done(), []);
    desk.wait(1);
    let skipped = PaneCommand::GoOn(CueId(1), Some(Reason::Check));
    assert_eq!(desk.mouse(0, place).done(), [to_pane(API, skipped)]);
}

#[test]
fn a_double_click_acts_once_and_steady_clicking_goes_on_acting() {
    let mut desk = Desk::new(150, 24, &["api"]);
    wait_for(&mut desk.panes[0], Reason::Time);
    let place = desk.place("✕");
    let acted = [0, 150, 150, 150, 300, 300].map(|pause| {
        desk.now += std::time::Duration::from_millis(pause);
        wait_for(&mut desk.panes[0], Reason::Time);
        desk.mouse(0, place).release(place).done().len()
    });
    assert_eq!(acted, [1, 0, 0, 1, 0, 1]);
}

#[test]
fn a_click_does_not_take_the_step_of_a_row_that_has_moved_under_the_pointer() {
    let mut desk = Desk::new(150, 24, &["api", "web"]);
    pause(&mut desk.panes[0], "you paused it");
    desk.lead("o");
    let place = (140, 1);
    desk.mouse(35, place).done();
    fail_check(&mut desk.panes[1]);
    assert_eq!(desk.place("check again").1, place.1);
    assert_eq!(desk.mouse(0, place).shows("Click again").done(), []);
}
