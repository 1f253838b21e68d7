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
    terminal.click("demo-tax  ");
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
