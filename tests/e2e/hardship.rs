//! The server under load, beside a program that hangs, and with its files taken away.

use serde_json::json;

use crate::harness::*;

fn stand_in(home: &Home, name: &str, script: &str) {
    home.write(&format!("../bin/{name}"), &format!("#!/bin/sh\n{script}\n"));
    let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    std::fs::set_permissions(home.path(&format!("../bin/{name}")), executable).unwrap();
}

#[test]
fn the_last_pane_is_read_beside_twenty_floods() {
    let home = Home::new();
    assert!(home.offers("yes"));
    for number in 0..20 {
        home.script(&format!("flood{number}"), "exec yes");
    }
    home.script("counter", "seq 3000; echo counted; cat");
    home.shows("counter", "counted");
}

#[test]
fn a_git_that_hangs_holds_up_no_other_command_and_no_shutdown() {
    let home = Home::with_demo(&[]);
    stand_in(&home, "git", "echo $$ >~/git; exec sleep 600");
    let opening = home.start(&["run", "--detach", "--worktree", "task", "cat"]);
    let git = home.lines_in("git").parse().unwrap();
    home.ok(&["send", "api", "meanwhile"]);
    home.ok(&["shutdown"]);
    opening.end().fails(1, "shutting down");
    until("git has ended", || !runs(git));
}

#[test]
fn a_stalled_server_lets_a_hook_go() {
    let home = Home::with_demo(&[]);
    let _frozen = freeze(home.server());
    let run = home.own("run");
    let arguments = ["hook", run.to_str().unwrap(), "token", "--then", "echo own"];
    assert_eq!(home.piped(b"{}", &arguments).exits(0).stdout, "own\n");
}

#[test]
fn answers_of_any_size_arrive() {
    let home = Home::new();
    home.configure("history_lines = 100000");
    let names: Vec<String> = (0..20).map(|number| format!("p{number}")).collect();
    for name in &names {
        home.script(name, "cat");
    }
    let text = "x".repeat(1_000_000);
    let sent = home.piped(
        text.as_bytes(),
        &["send", "--no-wait", &names.join(","), "-"],
    );
    assert_eq!(sent.exits(0).stdout.lines().count(), 20);
    assert!(
        home.panes()
            .iter()
            .all(|pane| pane["queue"][0]["text"] == *text)
    );
    home.script("long", "seq -f %0200g 90000; echo over; cat");
    home.shows("long", "over");
    assert_eq!(
        home.ok(&["read", "--history", "long"]).lines().count(),
        90_001
    );
}

#[test]
fn a_server_whose_folders_are_deleted_is_reached_again_and_stays_the_only_one() {
    let home = Home::with_demo(&["--trust"]);
    let (server, long) = (home.server(), "long ".repeat(200) + "text");
    home.queue("api", &long);
    std::fs::remove_file(home.own("run/socket")).unwrap();
    assert_eq!(home.panes().len(), 1);
    for folder in ["run", "state"] {
        until("it is deleted", || {
            std::fs::remove_dir_all(home.own(folder)).is_ok()
        });
    }
    home.queue("api", "short");
    assert_eq!(home.server(), server);
    home.crash();
    home.ok(&["restore"]);
    let queue = &home.pane("api")["queue"];
    assert_eq!(
        json!([queue[0]["text"], queue[1]["text"]]),
        json!([long, "short"])
    );
}

#[test]
fn a_missing_text_or_a_damaged_pane_costs_only_itself() {
    let home = Home::with_demo(&["--trust"]);
    home.script("other", "cat");
    let id = home.queue("api", &"long ".repeat(200))["id"].clone();
    home.queue("api", "short");
    home.crash();
    std::fs::remove_file(home.own(&format!("state/state.texts/{}", id.as_str().unwrap()))).unwrap();
    let state = "../cuebar/state/state.json";
    home.write(
        state,
        &home
            .read(state)
            .replace(r#""command":["sh","-c","cat"]"#, r#""command":7"#),
    );
    assert_eq!(home.cuebar(&["restore"]).fails(1, "other").stdout, "api\n");
    home.expect("api", "/queue/0/text", "short");
    assert_eq!(
        json!([home.receipts()[0]["id"], home.receipts()[0]["state"]]),
        json!([id, "failed"])
    );
}

#[test]
#[cfg(target_os = "linux")]
fn on_a_full_disk_nothing_claims_to_be_stored_and_a_cue_runs_once() {
    let home = Home::with_demo(&[]);
    home.ok(&["pause", "api"]);
    home.queue("api", "once");
    let fresh = home.own("state/state.new");
    until("the name is free", || {
        std::os::unix::fs::symlink("/dev/full", &fresh).is_ok()
    });
    home.cuebar(&["send", "--no-wait", "api", "unstored"])
        .fails(3, "cannot write");
    home.ok(&["resume", "api"]);
    home.got("api", &["once"]);
    home.cuebar(&["shutdown"]).fails(1, "cannot write");
    std::fs::remove_file(fresh).unwrap();
    home.ok(&["restore"]);
    assert_eq!(home.pane("api")["queue"], json!([]));
    assert_eq!(
        home.receipts()
            .iter()
            .filter(|cue| cue["text"] == "once")
            .count(),
        1
    );
}

#[test]
fn a_pane_that_is_opened_again_and_again_is_restored_once() {
    let home = Home::new();
    for script in ["cat", "cat", "cat -u", "cat"] {
        home.script("job", script);
        home.ok(&["shutdown"]);
    }
    assert_eq!(home.ok(&["restore", "--list"]).lines().count(), 3);
    assert_eq!(home.ok(&["restore"]), "job\n");
    assert_eq!(home.ok(&["restore", "3"]), "job-2\n");
}

#[test]
fn stopping_a_pane_spares_a_server_that_others_use() {
    let home = Home::new();
    if !home.offers("tmux") {
        return;
    }
    home.script(
        "api",
        "tmux -S socket new -d 'sleep 600'; tmux -S socket display -p '#{pid}' >pid; cat",
    );
    let tmux = home.lines_in("pid").parse().unwrap();
    has(&home.ok(&["stop", "api"]), "tmux");
    assert!(runs(tmux));
    home.sh("tmux -S socket kill-server");
}

#[test]
fn with_few_descriptors_every_program_still_ends_and_has_its_callers_limit() {
    let home = Home::new();
    home.sh("ulimit -n 80; ulimit -Sn 70; for n in $(seq 50); do cuebar run --detach -- sh -c 'trap \"\" HUP; ulimit -n; exec sleep 600'; done");
    home.shows("sh", "70");
    let programs: Vec<u32> = home
        .panes()
        .iter()
        .map(|pane| pane["pid"].as_u64().unwrap() as u32)
        .collect();
    home.ok(&["shutdown"]);
    assert_eq!(
        programs
            .into_iter()
            .filter(|program| runs(*program))
            .count(),
        0
    );
}

#[test]
fn a_program_may_close_its_terminal_and_open_it_again() {
    let home = Home::new();
    home.script(
        "api",
        "exec </dev/null >/dev/null 2>&1; sleep 0.3; echo back >/dev/tty; sleep 600",
    );
    home.shows("api", "back");
}

#[test]
fn a_variable_that_is_not_utf_8_reaches_the_pane() {
    let home = Home::new();
    home.sh(r#"ODD=$(printf 'a\377b') cuebar run --detach -- sh -c 'echo "$ODD" >odd; cat'"#);
    home.lines_in("odd");
    assert_eq!(std::fs::read(home.path("odd")).unwrap(), b"a\xffb\n");
}
