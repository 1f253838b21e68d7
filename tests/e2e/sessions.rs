//! What a pane inherits, and what is left when it ends.

use crate::harness::*;

#[test]
fn a_pane_gets_its_callers_world_without_the_outer_terminal_or_a_parent_agent() {
    let mut home = Home::new();
    home.set("ONLY_FIRST", "1");
    home.script("first", "cat");
    home.env.remove("ONLY_FIRST");
    let outer = [
        "TMUX",
        "TMUX_PANE",
        "TERM_PROGRAM",
        "KITTY_WINDOW_ID",
        "CLAUDECODE",
    ];
    for name in outer.iter().chain(&["MINE", "CUEBAR_PANE", "TERM"]) {
        home.set(name, "caller");
    }
    home.write("project/file", "");
    home.sh("cd project; umask 027; cuebar run --detach --name second sh -c '{ env; umask; } >new; mv new seen; cat'");
    let seen = format!("\n{}\n", home.lines_in("project/seen"));
    for line in [
        "MINE=caller",
        "CUEBAR_PANE=second",
        "TERM=xterm-256color",
        "0027",
    ] {
        has(&seen, &format!("\n{line}\n"));
    }
    for name in outer.iter().chain(&["ONLY_FIRST"]) {
        lacks(&seen, &format!("\n{name}="));
    }
}

#[test]
fn a_pane_keeps_what_leads_an_agent_to_its_editor() {
    let mut home = Home::new();
    home.set("TERM_PROGRAM", "vscode");
    home.set("GEMINI_CLI_IDE_SERVER_PORT", "1");
    home.write("project/file", "");
    home.sh("cd project; cuebar run --detach sh -c 'env >new; mv new seen; cat'");
    let seen = home.lines_in("project/seen");
    has(&seen, "TERM_PROGRAM=vscode");
    has(&seen, "GEMINI_CLI_IDE_SERVER_PORT=1");
}

#[test]
fn stop_and_shutdown_leave_no_descendant_and_no_zombie() {
    let home = Home::new();
    let families = ["stopped", "shut"].map(|name| {
        let stubborn = "trap '' HUP TERM; sleep 600 & child=$!; set -m; orphan=$(env -i PATH=$PATH sleep 600 >/dev/null & echo $!)";
        home.script(name, &format!("{stubborn}; echo $$ $child $orphan >{name}; wait"));
        home.lines_in(name).split(' ').map(|pid| pid.parse().unwrap()).collect::<Vec<u32>>()
    });
    assert!(families.concat().into_iter().all(runs));
    home.ok(&["stop", "stopped"]);
    assert!(!families[0].iter().copied().any(runs));
    assert_eq!(process(families[0][0], sysinfo::Process::status), None);
    assert!(families[1].iter().copied().all(runs));
    home.ok(&["shutdown"]);
    assert!(!families[1].iter().copied().any(runs));
}

#[test]
fn stop_asks_a_waiting_agent_to_exit_and_types_nothing_into_a_dialog() {
    let home = Home::with_demo(&[]);
    home.demo("asking", &["--trust"]);
    let sender = home.start(&["send", "asking", "1"]);
    home.expect("asking", "/queue/0/reason", "dialog");
    home.ok(&["stop", "asking"]);
    sender.end().fails(3, "stopped");
    assert_eq!(home.read("asking.jsonl"), "");

    let profile = include_str!("../../config/agents/demo.toml");
    home.write(
        "../cuebar/agents/demo.toml",
        &profile.replace("[launch]", "[launch]\nexit = '/exit'"),
    );
    home.demo("polite", &[]);
    home.ok(&["send", "polite", "/context"]);
    home.ok(&["stop", "polite"]);
    home.got("polite", &["/context", "/exit"]);
}

#[test]
fn stopping_panes_keeps_every_file_branch_and_commit_of_a_worktree() {
    let home = Home::new();
    if !home.offers("git") {
        return;
    }
    let commit = "git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m";
    home.sh(&format!(
        "git init -q -b main shop; cd shop; {commit} first; echo a >untracked"
    ));
    home.ok(&["run", "--detach", "--name", "main", "--cwd", "shop", "cat"]);
    let in_worktree = [
        "run",
        "--detach",
        "--name",
        "fix",
        "--cwd",
        "shop",
        "--worktree",
        "fix/login",
        "cat",
    ];
    home.ok(&in_worktree);
    home.expect("main", "/branch", "main");
    home.expect("fix", "/branch", "fix/login");
    let folder = home.pane("fix")["cwd"].as_str().unwrap().to_owned();
    home.sh(&format!(
        "cd {folder}; {commit} unpushed; echo b >untracked"
    ));
    home.ok(&["stop", "main"]);
    home.ok(&["stop", "fix"]);
    let kept =
        format!("cat shop/untracked {folder}/untracked; git -C shop log -1 --format=%s fix/login");
    assert_eq!(home.sh(&kept), "a\nb\nunpushed\n");
}

#[test]
#[cfg(target_os = "linux")]
fn twenty_idle_panes_never_wake_the_server() {
    let home = Home::with_demo(&[]);
    for pane in 1..20 {
        home.script(&format!("idle-{pane}"), "echo hello; cat");
    }
    let status = format!("/proc/{}/status", home.server());
    let switches = || {
        std::fs::read_to_string(&status)
            .unwrap()
            .lines()
            .filter(|line| line.contains("ctxt_switches"))
            .collect::<String>()
    };
    until("a second passes with no wake", || {
        let before = switches();
        home.sh("sleep 1");
        switches() == before
    });
}

#[test]
fn a_flood_does_not_grow_the_server_or_keep_a_cue_from_another_pane() {
    let home = Home::with_demo(&[]);
    home.script(
        "flood",
        "while :; do seq -f '%0100g' 12000; echo >>rounds; done",
    );
    let memory_after = |rounds| {
        until("it has flooded", || home.read("rounds").len() >= rounds);
        process(home.server(), sysinfo::Process::memory).unwrap()
    };
    home.ok(&["send", "api", "meanwhile"]);
    let full = memory_after(2);
    let later = memory_after(home.read("rounds").len() + 6);
    assert!(later < full + (4 << 20), "{full} bytes, then {later}");
}

#[test]
fn signals_that_the_first_command_ignored_reach_later_panes() {
    let home = Home::new();
    // An interactive shell ignores these in `name=$(cuebar run --detach ...)`.
    home.sh("trap '' TSTP TTIN TTOU USR1; cuebar run --detach cat");
    home.script(
        "later",
        "trap 'echo caught' TSTP USR1; echo set; while :; do sleep 0.05; done",
    );
    home.shows("later", "set");
    signal(home.pid("later"), rustix::process::Signal::USR1);
    signal(home.pid("later"), rustix::process::Signal::TSTP);
    home.shows("later", "caught\ncaught");
}
