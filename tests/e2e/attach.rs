//! Attaching and leaving: panes outlive the terminal, and the terminal is always put back.

use rustix::process::Signal;

use crate::harness::*;

#[test]
fn a_draft_and_its_queue_are_there_after_a_detach_and_after_a_lost_terminal() {
    let home = Home::with_demo(&[]);
    let mut terminal = home.attach();
    terminal.sees("Ask the demo anything");
    terminal.keys("fix the fl");
    terminal.click("Review");
    terminal.leader("d");
    assert_eq!(terminal.ends(), 0);
    terminal.sees("detached");
    terminal.is_put_back();
    for _ in 0..2 {
        let again = home.attach();
        again.sees("> fix the fl");
        again.sees("/review waits for your draft");
    }
    home.got("api", &[]);
}

#[test]
fn the_terminal_is_put_back_on_a_signal() {
    let home = Home::new();
    home.recorder("keys", r"\033[>1u\033[?1h\033=\033[?25l\033[5 q");
    for ending in [Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT] {
        let mut terminal = home.attach();
        terminal.sees("recording");
        signal(terminal.pid(), ending);
        terminal.ends();
        terminal.is_put_back();
    }
    assert!(runs(home.pid("keys")));
}

#[test]
fn the_terminal_is_put_back_when_the_server_shuts_down_or_dies() {
    let home = Home::new();
    let mut terminal = home.attach();
    home.ok(&["shutdown"]);
    assert_eq!(terminal.ends(), 0);
    terminal.sees("cuebar has shut down");
    terminal.is_put_back();

    let mut terminal = home.attach();
    home.crash();
    assert_eq!(terminal.ends(), 1);
    terminal.sees("the server has gone");
    terminal.is_put_back();
}

#[test]
fn a_first_run_offers_the_demo_and_no_agent_that_is_missing() {
    let home = Home::new();
    let terminal = home.attach();
    terminal.sees("Demo agent");
    lacks(&terminal.screen(), "Claude");
    terminal.click("Demo agent");
    terminal.sees("Step 1 of 4");
}

#[test]
fn a_window_of_one_cell_ends_nothing() {
    let home = Home::with_demo(&[]);
    let terminal = home.attach_at(1, 1);
    terminal.leader(" ");
    terminal.drag((0, 0), None);
    home.ok(&["send", "api", "hello"]);
    terminal.resize(100, 30);
    terminal.sees("api");
    home.ok(&["run", "--detach", "--size", "1x1", "cuebar", "demo-agent"]);
    home.expect("demo", "/status", "idle");
}

#[test]
fn a_pane_cannot_attach_to_its_own_server() {
    let home = Home::new();
    home.script("inner", "cuebar; echo code $?; cat");
    home.shows("inner", "code 1");
    home.shows("inner", "cannot show itself");
}

#[test]
fn clients_that_start_at_once_share_one_server() {
    let home = Home::new();
    let jobs: Vec<Job> = (0..8)
        .map(|_| home.start(&["run", "--detach", "cat"]))
        .collect();
    let names: std::collections::BTreeSet<String> = jobs
        .into_iter()
        .map(|job| job.end().exits(0).stdout)
        .collect();
    assert_eq!((names.len(), home.panes().len()), (8, 8));
}

#[test]
fn attaching_works_from_a_folder_that_has_been_removed() {
    let home = Home::new();
    assert!(home.offers("mkdir rmdir"));
    home.recorder("kept", "");
    let script =
        "mkdir gone; cd gone; rmdir ../gone; cuebar run cat; cuebar config check && cuebar";
    let mut terminal = home.terminal("sh", &["-c", script]);
    terminal.sees("recording");
    terminal.leader("d");
    assert_eq!(terminal.ends(), 0);
    terminal.sees("the current folder");
}
