//! What a command-line program is expected to have, and the tools for finding faults.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::harness::*;

#[test]
fn every_command_has_help_and_a_section_in_the_manual_page() {
    let home = Home::new();
    assert_eq!(
        home.ok(&["--version"]),
        format!("cuebar {}\n", env!("CARGO_PKG_VERSION"))
    );
    let (help, page) = (home.ok(&["--help"]), home.ok(&["man"]));
    has(&help, "Examples:");
    has(&page, ".TH cuebar 1");
    let groups = help.split("\nOptions:").next().unwrap();
    let listed = groups.lines().filter(|line| line.starts_with("  "));
    let commands: Vec<&str> = listed
        .filter_map(|line| line.split_whitespace().next())
        .collect();
    has(&page, ".SH \"CUEBAR WORKTREE REMOVE\"");
    has(&page, ".SH \"EXAMPLES\"\n.nf\n  cuebar demo");
    lacks(&page, "CUEBAR SERVER");
    assert_eq!(
        groups.lines().find(|line| line.ends_with(':')),
        Some("Start here:")
    );
    // A command that is in no group would be listed under this heading.
    lacks(&help, "\nOther:");
    assert!(commands.contains(&"send") && !commands.contains(&"server"));
    for command in commands {
        has(
            &home.ok(&[command, "--help"]),
            &format!("Usage: cuebar {command}"),
        );
        has(&page, &format!(".SH \"CUEBAR {}\"", command.to_uppercase()));
    }
}

fn completes_a_panes_name(shell: &str, flags: &[&str], setup: &str) {
    let home = Home::new();
    if !home.offers(shell) {
        return;
    }
    home.script("backend", "echo it was read; cat");
    home.shows("backend", "it was read");
    let terminal = home.terminal(shell, flags);
    terminal.keys(&format!("{setup}; echo set''up\r"));
    terminal.sees("setup");
    terminal.keys("cuebar rea\tbac\t\r");
    terminal.sees("it was read");
}

#[test]
fn bash_completes_commands_and_pane_names() {
    completes_a_panes_name("bash", &["--norc"], "eval \"$(cuebar completions bash)\"");
}

#[test]
fn zsh_completes_commands_and_pane_names() {
    completes_a_panes_name(
        "zsh",
        &["-f"],
        "autoload compinit; compinit -uD; source <(cuebar completions zsh)",
    );
}

#[test]
fn fish_completes_commands_and_pane_names() {
    completes_a_panes_name("fish", &["--no-config"], "cuebar completions fish | source");
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let home = Home::new();
    home.script("plain", "cat");
    home.cuebar(&["send", "plain", ""]).exits(3);
    for line in [
        "list",
        "list --json",
        "read plain",
        "explain plain",
        "log",
        "events",
        "man",
        "completions zsh",
        "--help",
        "doctor",
        "send --no-wait plain hi",
    ] {
        let (_, closed) = std::io::pipe().unwrap();
        let ended = home
            .command("cuebar", &line.split(' ').collect::<Vec<_>>())
            .stdout(closed)
            .output()
            .unwrap();
        assert!(
            ended.status.success() && ended.stderr.is_empty(),
            "{line}: {ended:?}"
        );
    }
}

#[test]
fn events_end_when_their_reader_has_gone_though_nothing_happens() {
    let home = Home::with_demo(&[]);
    home.ok(&["wait", "api"]);
    let mut events = home
        .command("cuebar", &["events"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    assert_eq!(
        BufReader::new(events.stdout.take().unwrap())
            .lines()
            .take(2)
            .count(),
        2
    );
    until("it has ended", || events.try_wait().unwrap().is_some());
    assert!(events.wait().unwrap().success());
}

#[test]
fn doctor_reports_agents_the_terminal_the_log_and_mistakes() {
    let home = Home::new();
    assert!(home.offers("chmod"));
    home.sh("printf '#!/bin/sh\\necho 0.0.7 stand-in\\n' >../bin/claude; chmod +x ../bin/claude");
    let report = home.ok(&["doctor"]);
    let row = |title: &str| report.lines().find(|line| line.starts_with(title)).unwrap();
    has(row("Claude Code"), " 0.0.7 ");
    has(row("Codex"), " no ");
    has(row("log"), "state/server.log");
    has(row("Terminal"), "not checked");

    home.configure("theme = 'nope'");
    let mut terminal = home.terminal("cuebar", &["doctor"]);
    assert_eq!(terminal.ends(), 1);
    terminal.hears("\x1b[?u");
    terminal.sees("nope");
    terminal.is_put_back();
}

#[test]
fn a_captured_screen_can_be_checked_against_a_profile() {
    let home = Home::with_demo(&[]);
    home.ok(&["wait", "api"]);
    home.cuebar(&["capture", "api"]).fails(0, "private");
    home.ok(&["send", "api", "APPROVE"]);
    home.ok(&["wait", "api", "--for", "approval"]);
    assert_eq!(
        home.ok(&["capture", "api"]),
        "cuebar-capture/screen-2.raw\n"
    );
    has(&home.ok(&["profile", "check", "demo"]), "2 of 2");
    let labels = home.read("cuebar-capture/labels.tsv");
    home.write(
        "cuebar-capture/labels.tsv",
        &labels.replace("\tyes\t", "\tnever\t"),
    );
    has(
        &home.cuebar(&["profile", "check", "demo"]).exits(1).stdout,
        "the gate opens, and must not",
    );
    home.cuebar(&["profile", "check", "demo", "nowhere"])
        .fails(1, "nowhere");
}

#[test]
fn statuses_and_profiles_are_completed() {
    let home = Home::new();
    let offered = |words| home.sh(&format!("CUEBAR_COMPLETE=fish cuebar -- cuebar {words}"));
    assert_eq!(offered("wait api --for wor").trim(), "working");
    assert_eq!(offered("run --profile gem").trim(), "gemini");
    assert_eq!(offered("profile check gem").trim(), "gemini");
}
