//! Several agents in one window: splits, broadcast, and who needs the person.

use crate::harness::*;

fn two_agents() -> (Home, Terminal) {
    let home = Home::with_demo(&[]);
    home.demo("web", &[]);
    let terminal = home.attach_at(180, 40);
    terminal.leader("1");
    terminal.sees("api ▾");
    (home, terminal)
}

#[test]
fn each_side_of_a_split_has_its_own_keys_and_bar() {
    let (home, terminal) = two_agents();
    terminal.leader("v\r");
    becomes(|| terminal.find("Ask the demo anything").len(), 2);
    let left = terminal.sees("Ask the demo anything");
    terminal.keys("right");
    terminal.drag(terminal.find("Review")[0], None);
    terminal.keys(" side\r");
    home.got("web", &["right side"]);
    home.got("api", &["/review"]);
    terminal.drag(left, None);
    terminal.keys("left side\r");
    home.got("api", &["/review", "left side"]);

    let border = *terminal.find("│").iter().rfind(|(_, y)| *y == 20).unwrap();
    terminal.drag(border, Some((border.0 - 20, 20)));
    until("the border moves", || {
        terminal.find("│").contains(&(border.0 - 20, 20))
    });
    terminal.leader("z");
    becomes(|| terminal.find("Prompts").len(), 1);
}

#[test]
fn a_broadcast_goes_through_each_panes_own_gate() {
    let (home, terminal) = two_agents();
    terminal.sees("Ask the demo anything");
    terminal.keys("a draft");
    terminal.leader("b");
    for choice in [
        "☐ api",
        "☐ web",
        "Broadcast to 2 panes",
        "Review the changes",
    ] {
        terminal.click(choice);
    }
    home.got("web", &["/review"]);
    terminal.sees("/review waits for your draft");
    terminal.keys("\r");
    home.got("api", &["a draft", "/review"]);
}

#[test]
fn only_a_pane_that_is_not_watched_rings_and_the_title_counts_it() {
    let (home, terminal) = two_agents();
    home.ok(&["send", "api", "watched"]);
    home.ok(&["wait", "api"]);
    home.ok(&["send", "web", "APPROVE"]);
    becomes(|| terminal.seen().title.clone(), "(1) cuebar");
    terminal.leader("a");
    terminal.sees("touch approved.txt");
    assert_eq!(terminal.seen().bells, 1);
    home.ok(&["send", "api", "not watched"]);
    becomes(|| terminal.seen().title.clone(), "(2) cuebar");
    terminal.leader("a");
    becomes(|| terminal.seen().title.clone(), "(1) cuebar");
    assert_eq!(terminal.seen().bells, 2);
}

#[test]
fn a_terminal_without_the_focus_gets_its_own_kind_of_notification() {
    let home = Home::with_demo(&[]);
    let terminal = home.attach();
    terminal.keys("\x1bP>|WezTerm 2026\x1b\\\x1b[O");
    terminal.drained();
    home.ok(&["send", "api", "hello"]);
    terminal.hears("\x1b]777;notify;cuebar;api is done\x1b\\");
    assert_eq!(terminal.seen().bells, 0);
}

#[test]
fn a_program_that_exits_leaves_its_screen_and_code_and_can_be_restarted() {
    let home = Home::new();
    let terminal = home.terminal(
        "cuebar",
        &[
            "run",
            "sh",
            "-c",
            "echo run >>runs; echo last words; exit 7",
        ],
    );
    terminal.sees("exited (7)");
    terminal.sees("last words");
    terminal.click_in_bar("Restart");
    becomes(|| home.read("runs"), "run\nrun\n");
}

#[test]
fn stop_asks_first_when_there_is_a_draft_and_types_nothing_on_it() {
    let home = Home::with_demo(&[]);
    let terminal = home.attach();
    terminal.sees("Ask the demo anything");
    terminal.keys("fix the fl");
    home.expect("api", "/input", "draft");
    terminal.leader("x");
    terminal.sees("Stop api?");
    terminal.keys("\r");
    until("it has closed", || home.panes().is_empty());
    terminal.sees("Demo agent");
    home.got("api", &[]);
}

#[test]
fn a_terminal_left_behind_does_not_count_as_watching() {
    let (home, _desk) = two_agents();
    let train = home.attach();
    train.leader("2");
    train.sees("web ▾");
    home.ok(&["send", "api", "APPROVE"]);
    becomes(|| train.seen().bells, 1);
}

#[test]
fn the_new_agent_form_starts_with_a_program_and_stays_open_if_no_worktree_can_be_made() {
    let home = Home::with_demo(&[]);
    let terminal = home.attach();
    terminal.sees("api");
    terminal.keys("\x1cN");
    terminal.sees("Worktree");
    terminal.keys("\t\t\tbad..name\r");
    terminal.sees("cannot make a worktree");
    terminal.sees("Flags");
}
