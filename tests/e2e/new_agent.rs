//! What the New agent form offers, and where its fields are.

use crate::harness::*;

#[test]
fn a_folder_that_is_gone_is_not_offered() {
    let home = Home::new();
    home.script("first", "echo started; cat");
    let terminal = home.attach();
    terminal.sees("started");
    for folder in ["kept", "gone"] {
        home.write(&format!("{folder}/file"), "");
        terminal.leader("N");
        terminal.sees("Demo agent");
        terminal.keys(&format!("cat\t\x15~/{folder}\r"));
        terminal.loses("Flags");
    }
    becomes(|| home.panes().len(), 3);
    std::fs::remove_dir_all(home.path("gone")).unwrap();
    terminal.leader("N");
    let offers = |folder: &str| {
        let (column, _) = terminal.sees("Flags");
        terminal
            .find(folder)
            .iter()
            .filter(|at| at.0 > column)
            .count()
    };
    // As the field's value, and as a suggestion.
    becomes(|| offers("~/kept"), 2);
    assert_eq!(offers("~/gone"), 0);
}

#[test]
fn the_fields_stay_in_place_while_a_branch_is_typed() {
    let home = Home::with_shop();
    home.write("shop/.env", "KEY=1");
    home.ok(&["run", "--detach", "--cwd", "shop", "cat"]);
    for rows in [24, 40] {
        let terminal = home.attach_at(80, rows);
        terminal.sees("Prompts");
        terminal.leader("N");
        let places = || ["│ Worktree", "│ Name", "│ Prompt", "│ Host"].map(|it| terminal.sees(it));
        let before = places();
        terminal.keys("\t\t\ttopic");
        terminal.sees(".env");
        assert_eq!(places(), before);
    }
}
