//! `cuebar attach PANE`: a window for one pane and its bar.

use crate::harness::*;
use crate::machines::Pair;

fn two_panes() -> Home {
    let home = Home::new();
    home.script("first", "echo one-output; cat");
    home.script("second", "echo two-output; cat");
    home
}

#[test]
fn the_window_shows_one_pane_through_a_reload_and_leaves_the_stored_arrangement_alone() {
    let home = two_panes();
    let mut whole = home.attach();
    whole.sees("one-output");
    whole.leader("d");
    whole.ends();

    let mut alone = home.terminal("cuebar", &["attach", "second"]);
    alone.sees("two-output");
    lacks(&alone.screen(), "first");
    alone.leader("1");
    alone.sees("This window shows one pane");
    home.ok(&["reload"]);
    alone.leader("\t");
    alone.keys("typed-after\r");
    home.shows("second", "typed-after");
    alone.sees("typed-after");
    lacks(&alone.screen(), "one-output");
    alone.leader("d");
    assert_eq!(alone.ends(), 0);
    alone.sees("run `cuebar attach second` to come back");
    home.attach().sees("one-output");
}

#[test]
fn the_window_ends_with_its_pane_and_an_unknown_name_is_an_error() {
    let home = two_panes();
    let mut alone = home.terminal("cuebar", &["attach", "second"]);
    alone.sees("two-output");
    home.ok(&["stop", "second"]);
    assert_eq!(alone.ends(), 0);
    alone.sees("second has closed");
    alone.is_put_back();

    let mut unknown = home.terminal("cuebar", &["attach", "third"]);
    assert_eq!(unknown.ends(), 1);
    unknown.sees("there is no pane named \"third\"; the panes are first");
}

#[test]
fn the_name_is_completed() {
    let home = two_panes();
    let offered = home.sh("CUEBAR_COMPLETE=fish cuebar -- cuebar attach se");
    assert_eq!(offered.trim(), "second");
}

#[test]
fn a_pane_on_another_machine_is_shown_alone_and_runs_its_tools_there() {
    let pair = Pair::of(CUEBAR, CUEBAR);
    let Pair { near, far } = &pair;
    near.configure("[[commands]]\nname = 'mark'\nkey = 'Y'\nrun = 'echo $CUEBAR_PANE >~/marked; echo tool-output; read _'");
    near.ok(&["shutdown"]);
    let mut alone = near.terminal("cuebar", &["attach", "box:api"]);
    alone.sees("Ask the demo anything");
    alone.leader("Y");
    alone.sees("tool-output");
    assert_eq!(far.lines_in("marked"), "api");
    alone.keys("\r");
    alone.sees("Ask the demo anything");

    pair.cut();
    alone.sees("no link");
    pair.mend();
    alone.loses("no link");
    far.ok(&["stop", "api"]);
    assert_eq!(alone.ends(), 0);
    alone.sees("box:api has closed");
}
