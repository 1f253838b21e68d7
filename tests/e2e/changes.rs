//! The Changes view, and notes on it.

use crate::harness::*;

fn open(home: &Home) -> Terminal {
    let terminal = home.attach_at(140, 36);
    terminal.click_in_bar("Changes");
    terminal.sees("Uncommitted");
    terminal
}

#[test]
fn any_kind_of_file_is_shown_as_text_and_looking_changes_nothing() {
    let home = Home::with_task();
    home.sh(&format!(
        r"cd {TREE}; git mv a moved; printf '\0\1' >picture; printf 'x\033]52;c;aGk=\007\n' >'-odd é
name'; seq 30000 >long"
    ));
    let look =
        || home.sh("cd shop; cat .git/worktrees/fix/index; git count-objects; git stash list");
    let before = look();
    let terminal = open(&home);
    for text in ["moved", "picture", "-odd é", "long", "]52;c;aGk="] {
        terminal.sees(text);
    }
    terminal.click("picture");
    terminal.sees("inary");
    assert!(terminal.seen().clipboard.is_empty());
    assert_eq!(look(), before);
}

#[test]
fn a_note_outlasts_a_crash_and_further_edits_and_arrives_once_with_its_lines() {
    let home = Home::with_task();
    home.write(&format!("{TREE}/a"), "one\nsecond\nthree\n");
    let terminal = open(&home);
    terminal.click("second");
    terminal.keys("cwhy?\r");
    terminal.sees("Send 1");
    until("it is stored", || {
        home.read("../cuebar/state/state.json").contains("why?")
    });
    home.crash();

    home.write(&format!("{TREE}/a"), "zero\none\nsecond\nthree\n");
    home.ok(&["restore"]);
    home.ok(&["pause", "fix"]);
    let terminal = open(&home);
    terminal.sees("why?");
    terminal.keys("s");
    home.expect("fix", "/queue/0/reason", "paused");
    home.ok(&["cancel", "fix"]);
    home.ok(&["resume", "fix"]);
    terminal.click_in_bar("Changes");
    terminal.click("Send 1");
    home.got(
        "fix",
        &["Please address this review note.\n\na:3\n> +second\nwhy?"],
    );
    home.ok(&["wait", "fix"]);
    terminal.leader("g");
    terminal.sees("Uncommitted");
    terminal.sees("second");
    lacks(&terminal.screen(), "why?");
}

#[test]
fn the_figures_are_fresh_after_a_turn_and_its_own_edits_can_be_seen_alone() {
    let home = Home::with_task();
    home.commit(TREE, "before", "earlier work\n");
    home.ok(&["send", "fix", "APPROVE"]);
    home.expect("fix", "/status", "approval");
    home.write(&format!("{TREE}/during"), "this turn\nand more\n");
    let terminal = home.attach_at(140, 36);
    terminal.sees("1. Yes");
    terminal.keys("1");
    home.expect(
        "fix",
        "/changes",
        serde_json::json!({"files": 2, "added": 3, "removed": 0, "ahead": 1, "behind": 0}),
    );
    terminal.leader("g");
    terminal.sees("earlier work");
    terminal.click("Last turn");
    terminal.sees("this turn");
    lacks(&terminal.screen(), "before");
}

#[test]
fn a_key_opens_the_line_in_the_persons_editor_and_the_diff_comes_back() {
    let mut home = Home::with_task();
    let editor = r#"echo "$*" >~/edited; echo INSERT; read -r line; echo "$line" | cat - "$2" >~/new; mv ~/new "$2""#;
    home.program("vim", editor);
    home.set("EDITOR", "vim");
    home.write(&format!("{TREE}/a"), "one\nsecond\nthree\n");
    home.script("beside", "echo NEIGHBOUR; cat");
    let terminal = home.attach_at(180, 36);
    terminal.sees("Changes");
    terminal.leader("v\r");
    terminal.sees("NEIGHBOUR");
    terminal.click_in_bar("Changes");
    terminal.click("second");
    terminal.keys("e");
    let words = home.lines_in("edited");
    assert!(words.starts_with("+2 ") && words.ends_with("/a"), "{words}");
    terminal.sees("INSERT");
    terminal.keys("zero\r");
    terminal.sees("Uncommitted");
    terminal.sees("zero");
    terminal.sees("NEIGHBOUR");
    terminal.keys("c");
    terminal.sees("a:3");
}

#[test]
fn a_change_of_line_endings_shows_and_one_esc_does_not_discard_a_note() {
    let home = Home::with_task();
    home.write(&format!("{TREE}/a"), "one\r\ntwo\nthree");
    let terminal = open(&home);
    terminal.sees("one  (CRLF)");
    terminal.click("three  (no line break)");
    terminal.keys("cwhy?\x03");
    terminal.sees("again to discard");
    terminal.keys("\r");
    terminal.sees("Send 1");
}

#[test]
fn a_new_file_outside_a_sparse_checkout_is_a_change() {
    let home = Home::with_task();
    home.commit(TREE, "far/old", "old\n");
    home.ok(&["land", "fix"]);
    home.sh(&format!(
        "cd {TREE}; git sparse-checkout set near; mkdir else; echo fresh >else/new"
    ));
    let terminal = open(&home);
    terminal.sees("fresh");
    lacks(&terminal.screen(), "far/old");
}

#[test]
fn a_note_on_the_last_of_many_replaced_lines_keeps_to_it_side_by_side() {
    let home = Home::with_task();
    let body = |word: &str| {
        format!(
            "start\n{}}}\n",
            (1..=12)
                .map(|line| format!("{word} {line}.\n"))
                .collect::<String>()
        )
    };
    home.commit(TREE, "a", &body("old"));
    home.ok(&["land", "fix"]);
    home.write(&format!("{TREE}/a"), &body("new"));
    let terminal = home.attach_at(210, 36);
    terminal.click_in_bar("Changes");
    terminal.click("new 12.");
    terminal.keys("cwhy?\r");
    terminal.click("Send 1");
    home.got(
        "fix",
        &["Please address this review note.\n\na:13\n> -old 12.\n> +new 12.\nwhy?"],
    );
}
