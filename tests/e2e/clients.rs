//! Several terminals at once, and the size of panes.

use crate::harness::*;

/// Opens a program that adds its size to a file at the start and at each resize.
fn measurer(home: &Home, name: &str) {
    home.script(
        name,
        &format!(
            "trap 'stty size >>{name}' WINCH; stty size >{name}; while :; do sleep 0.05; echo >>{name}.rounds; done"
        ),
    );
    home.lines_in(name);
}

fn widths(home: &Home, name: &str) -> Vec<u16> {
    home.read(name)
        .lines()
        .filter_map(|size| size.split(' ').nth(1)?.parse().ok())
        .collect()
}

#[track_caller]
fn reaches(home: &Home, name: &str, width: u16) {
    becomes(|| widths(home, name).pop(), Some(width));
}

#[test]
fn a_pane_follows_the_client_last_typed_in_and_hidden_ones_stay() {
    let home = Home::new();
    home.configure("sidebar = 'never'");
    measurer(&home, "shown");
    measurer(&home, "hidden");
    let wide = home.attach_at(160, 40);
    wide.leader("1");
    // The echo shows that no key of this client is still on its way.
    wide.keys("echoed");
    wide.sees("echoed");
    reaches(&home, "shown", 160);
    let narrow = home.attach_at(50, 20);
    narrow.sees("shown");
    reaches(&home, "shown", 50);
    wide.keys("x");
    reaches(&home, "shown", 160);
    narrow.keys("x");
    reaches(&home, "shown", 50);
    assert!(!widths(&home, "hidden").contains(&50));
}

#[test]
fn a_burst_of_resizes_is_one_or_two_and_menus_and_reattaching_are_none() {
    let home = Home::new();
    measurer(&home, "sizes");
    let mut terminal = home.attach_at(100, 30);
    reaches(&home, "sizes", 100);
    let before = widths(&home, "sizes").len();
    // It is a burst for the server however slowly this test runs.
    let frozen = freeze(home.server());
    for cols in 81..=99 {
        terminal.resize(cols, 30);
    }
    drop(frozen);
    reaches(&home, "sizes", 99);
    let rounds = home.read("sizes.rounds").len();
    until("no trap is pending", || {
        home.read("sizes.rounds").len() >= rounds + 2
    });
    let settled = widths(&home, "sizes");
    assert!(settled.len() - before <= 2, "{settled:?}");
    terminal.leader(" ");
    terminal.sees("Palette");
    terminal.keys("\x03");
    terminal.leader("d");
    terminal.ends();
    let again = home.attach_at(99, 30);
    again.keys("echoed");
    again.sees("echoed");
    again.resize(70, 30);
    reaches(&home, "sizes", 70);
    assert_eq!(widths(&home, "sizes"), [settled, vec![70]].concat());
}

#[test]
fn a_detached_pane_has_the_size_that_was_asked_for() {
    let home = Home::new();
    home.ok(&[
        "run",
        "--detach",
        "--size",
        "91x17",
        "sh",
        "-c",
        "stty size; cat",
    ]);
    home.shows("sh", "17 91");
}

#[test]
fn a_stopped_client_holds_up_nobody_and_catches_up() {
    let home = Home::new();
    home.script("flood", "read _; seq 100000; echo finished; cat");
    let (stopped, lively) = (home.attach(), home.attach());
    let frozen = freeze(stopped.pid());
    lively.keys("\r");
    lively.sees("finished");
    lively.keys("typed after");
    lively.sees("typed after");
    drop(frozen);
    stopped.sees("typed after");
    becomes(|| stopped.screen() == lively.screen(), true);
}
