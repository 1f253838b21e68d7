//! The shell and a command's `run`, which open over a pane and give its place back.

use crate::harness::*;

/// Three panes in the repository `shop`, each showing its name, and a tool on the key `Y`.
fn with_tool(run: &str) -> Home {
    let home = Home::with_shop();
    home.configure(&format!(
        "[[commands]]\nname = 'tool'\nkey = 'Y'\nrun = '''{run}'''"
    ));
    for name in ["first", "second", "third"] {
        let script = format!("echo {name}-output; cat");
        home.ok(&[
            "run", "--detach", "--cwd", "shop", "--name", name, "--", "sh", "-c", &script,
        ]);
    }
    home
}

#[test]
fn a_tool_runs_in_the_panes_folder_and_half_of_a_split_and_the_pane_comes_back() {
    let home = with_tool(
        "echo $CUEBAR_PANE $CUEBAR_BRANCH ${PWD##*/} {{pane}} >~/seen; echo tool-output; read _",
    );
    let terminal = home.attach_at(160, 40);
    terminal.sees("first-output");
    terminal.leader("vthird\r");
    let place = terminal.sees("third-output");
    terminal.leader("Y");
    assert_eq!(terminal.sees("tool-output"), place);
    assert_eq!(home.lines_in("seen"), "third main shop {{pane}}");
    terminal.sees("first-output");
    home.ok(&["reload"]);
    terminal.keys("\r");
    assert_eq!(terminal.sees("third-output"), place);
    terminal.keys("typed\r");
    home.shows("third", "typed");
    assert_eq!(home.panes().len(), 3);
}

#[test]
fn a_tool_that_fails_stays_until_it_is_closed_also_in_a_window_for_one_pane() {
    let home = with_tool("echo 2 failing; exit 3");
    let terminal = home.terminal("cuebar", &["attach", "second"]);
    for by_mouse in [false, true] {
        terminal.sees("second-output");
        terminal.leader("Y");
        terminal.sees("exited (3)");
        terminal.sees("2 failing");
        if by_mouse {
            terminal.click("back to second");
        } else {
            terminal.keys("\r");
        }
        terminal.sees("second-output");
        becomes(|| home.panes().len(), 3);
    }
}

#[test]
fn leaving_the_shell_goes_back_whatever_its_last_command_gave_and_after_a_detach() {
    let mut home = with_tool("true");
    home.set("SHELL", "/bin/sh");
    let mut terminal = home.attach();
    terminal.sees("first-output");
    terminal.leader("3");
    terminal.leader("$");
    terminal.sees("ready$");
    terminal.leader("d");
    terminal.ends();
    let terminal = home.attach();
    terminal.sees("ready$");
    terminal.keys("false; exit\r");
    terminal.sees("third-output");
    assert_eq!(home.panes().len(), 3);
}

#[test]
fn a_shell_that_cannot_start_stays() {
    let mut home = with_tool("true");
    home.program("broken", "echo bad startup file; exit 2");
    home.set("SHELL", "broken");
    let terminal = home.attach();
    terminal.sees("first-output");
    terminal.leader("$");
    terminal.sees("back to first");
    terminal.sees("bad startup file");
}

#[test]
fn a_projects_tool_runs_only_with_consent() {
    let home = with_tool("true");
    home.write(
        "shop/.cuebar.toml",
        "[[commands]]\nname = 'theirs'\nbar = true\nrun = 'echo ran >>~/proof'",
    );
    home.cuebar(&["do", "first", "theirs"])
        .fails(1, "opens a tool");
    let terminal = home.attach_at(160, 40);
    terminal.click("theirs");
    terminal.sees("│ echo ran >>~/proof");
    terminal.click("Cancel");
    terminal.sees("Nothing was run");
    assert_eq!(home.read("proof"), "");
    terminal.click("theirs");
    terminal.click("Allow");
    becomes(|| home.read("proof"), "ran\n");
}

#[test]
fn the_config_shows_run_and_refuses_it_blank_or_beside_text() {
    let home = Home::new();
    home.configure("[[commands]]\nname = 'git'\nrun = 'lazygit'");
    has(
        &home.ok(&["config", "check", "--show"]),
        "run = \"lazygit\"",
    );
    for (fields, why) in [
        ("run = ' '", "is empty"),
        ("run = 'a'\ntext = 'b'", "give one of"),
    ] {
        home.configure(&format!("[[commands]]\nname = 'git'\n{fields}"));
        home.cuebar(&["config", "check"]).fails(1, why);
    }
}

#[test]
fn stop_asks_about_a_shell_that_has_a_job() {
    let home = Home::with_demo(&[]);
    let terminal = home.attach();
    terminal.sees("api");
    terminal.leader("$");
    terminal.sees("○ shell");
    terminal.keys("sleep 500 &\r");
    terminal.loses("○ shell");
    terminal.leader("x");
    terminal.sees("cannot tell what it is doing");
}
