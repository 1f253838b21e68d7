//! `cuebar demo`, followed as it is written.

use crate::harness::*;

#[test]
fn the_tour_shows_a_pane_that_needs_you_a_note_and_a_queue_that_waits_for_a_check() {
    let home = Home::with_shop();
    let terminal = home.terminal("cuebar", &["demo"]);
    terminal.sees("Step 1 of 4");
    home.expect("demo-docs", "/status", "approval");
    terminal.leader("a");
    terminal.sees("This one needs you");
    terminal.keys("1");
    terminal.sees("One more pane");
    terminal.palette("demo-tax");
    terminal.sees("Review its work");
    terminal.click("Changes");

    terminal.click("TAX = 0.8");
    terminal.keys("ctoo high\r");
    terminal.sees("Send 1");
    terminal.keys("s");
    terminal.sees("Ship it");
    terminal.click("/ Commands");
    terminal.keys("Ship\r");
    terminal.sees("Commit on feat/tax");
    terminal.keys("\r");
    terminal.click("Allow");
    terminal.sees("waits for `sh test.sh`");
    terminal.sees("That is the tour");
    home.ok(&["wait", "demo-tax"]);
    home.ok(&["land", "demo-tax"]);
    has(&home.read("../cuebar/state/demo/shop/cart.py"), "0.08");
    has(&home.read("../cuebar/state/demo/shop/cart.py"), "round(");
}

#[test]
fn a_second_demo_returns_to_the_tour_and_spares_a_folder_that_is_in_use() {
    let home = Home::with_shop();
    let start = || home.terminal("cuebar", &["demo"]).sees("Step 1 of 4");
    start();
    start();
    assert_eq!(home.panes().len(), 3);
    let shop = "../cuebar/state/demo/shop";
    home.write(&format!("{shop}/mine"), "kept");
    home.ok(&["run", "--detach", "--name", "own", "--cwd", shop, "cat"]);
    for pane in ["demo", "demo-docs", "demo-tax"] {
        home.ok(&["stop", pane]);
    }
    start();
    assert_eq!(home.read(&format!("{shop}/mine")), "kept");
}
