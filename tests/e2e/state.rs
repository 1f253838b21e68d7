//! A pane's state, and all that reads it.

use rustix::process::Signal;

use crate::harness::{Home, TREE, becomes, has, json_lines, runs, signal, until};

const SHIP: &str = r#"
notify_command = ["sh", "-c", "cat >>~/calls"]
[[commands]]
name = "ship"
steps = ["Implement", { check = "echo lint >>~/runs" }, { check = "echo test >>~/runs; cat ~/said; test -e ~/good" }, "Commit"]
[[commands]]
name = "mend"
steps = [{ check = "test -e ~/good", fix = "Fix:", tries = 2 }, "Commit"]
"#;

/// A task with one commit, whose second check fails until `~/good` exists.
fn task() -> Home {
    let home = Home::with_task();
    home.configure(SHIP);
    home.write("said", "2 failing\n");
    home.commit(TREE, "b", "b\n");
    home
}

fn at_failed_check() -> Home {
    let home = task();
    home.ok(&["do", "fix", "ship", "--no-wait"]);
    home.cuebar(&["wait", "fix"])
        .fails(5, "test -e ~/good` exited with 1");
    home
}

fn calls(home: &Home) -> Vec<String> {
    let lines = json_lines(&home.read("calls"));
    lines
        .iter()
        .map(|call| format!("{} {}", call["state"], call["message"]).replace('"', ""))
        .collect()
}

#[test]
fn a_failed_check_shows_everywhere_and_outlasts_a_reload_and_a_crash() {
    let home = at_failed_check();
    becomes(|| calls(&home), ["failed fix has stopped at a check"]);
    has(&home.ok(&["log"]), "check failed");
    home.ok(&["reload"]);
    home.cuebar(&["land", "fix"])
        .fails(1, "the check `echo test");
    home.crash();
    home.ok(&["restore"]);
    let waited = home.cuebar(&["wait", "fix"]).fails(5, "has failed");
    assert_eq!(waited.stdout, "failed\n");
    let terminal = home.attach();
    // The model and the commits arrive after the first frame, and move the buttons.
    terminal.sees("Sprinter · fix ↑1  ✗ check failed");
    terminal.click("Output");
    terminal.sees("2 failing");
    assert_eq!(home.pane("fix")["state"], "failed");
    assert_eq!(home.read("shop/b"), "");
}

#[test]
fn each_run_of_a_check_is_told_with_the_turn_before_it() {
    let home = task();
    home.ok(&[
        "run",
        "--detach",
        "--name",
        "api",
        "--profile",
        "demo",
        "cuebar",
        "demo-agent",
    ]);
    home.cuebar(&["do", "api", "ship"]).exits(1);
    home.ok(&["send", "api", "Later"]);
    let turns = home.cuebar(&["turns", "api", "--json"]).json_lines();
    let checks = &turns[0]["checks"];
    assert_eq!(
        [&checks[0]["result"], &checks[1]["result"]],
        ["passed", "failed"]
    );
    assert_eq!(checks[1]["output"], "2 failing");
    assert_eq!(turns[1]["checks"], serde_json::json!([]));
}

#[test]
fn skip_leaves_out_the_check_that_failed_even_after_another_turn() {
    for has_turn in [false, true] {
        let home = at_failed_check();
        let terminal = home.attach_at(200, 30);
        has(
            home.pane("fix")["queue"][0]["detail"].as_str().unwrap(),
            "echo test",
        );
        if has_turn {
            terminal.keys("Mine\r");
            home.got("fix", &["Implement", "Mine"]);
            home.cuebar(&["wait", "fix"]).exits(5);
        }
        terminal.click("Skip the check");
        until("the cue is sent", || {
            home.logged("fix", "prompt").contains(&"Commit".into())
        });
        assert_eq!(home.read("runs").matches("test").count(), 1);
        home.ok(&["wait", "fix"]);
        home.ok(&["land", "fix"]);
        assert_eq!(home.pane("fix")["state"], "landed");
    }
}

#[test]
fn do_gives_up_at_its_own_check_and_only_a_pass_or_resume_ends_the_failure() {
    let home = task();
    home.cuebar(&["do", "fix", "mend"])
        .fails(1, "a check failed");
    assert_eq!(home.pane("fix")["queue"], serde_json::json!([]));
    home.cuebar(&["send", "fix", "No", "--if", "test -e ~/good"])
        .exits(3);
    home.ok(&["send", "fix", "Something else"]);
    home.cuebar(&["wait", "fix"])
        .fails(5, "the check `test -e ~/good`");
    home.ok(&["wait", "fix", "--for", "idle"]);
    home.write("good", "");
    home.ok(&["do", "fix", "mend"]);
    home.ok(&["wait", "fix"]);

    home.sh("rm good");
    home.cuebar(&["do", "fix", "ship"]).exits(1);
    home.ok(&["resume", "fix"]);
    home.ok(&["wait", "fix"]);
}

#[test]
fn a_sender_that_gives_up_takes_its_fix_along_and_leaves_the_failure() {
    let home = task();
    let terminal = home.attach();
    terminal.keys("x");
    home.expect("fix", "/input", "draft");
    let sender = home.start(&["do", "fix", "mend"]);
    home.expect("fix", "/queue/1/text", "Commit");
    signal(sender.pid(), Signal::INT);
    sender.end().exits(3);
    home.expect("fix", "/state", "failed");
    assert_eq!(home.pane("fix")["queue"], serde_json::json!([]));
}

#[test]
fn a_failed_if_ends_with_a_later_turn_and_not_with_a_command() {
    let home = task();
    home.cuebar(&["send", "fix", "Commit", "--if", "false"])
        .exits(3);
    home.ok(&["do", "fix", "compact"]);
    home.cuebar(&["wait", "fix"]).exits(5);
    let terminal = home.attach();
    terminal.keys("/comp");
    terminal.sees("Shorten the conversation");
    terminal.keys("\r");
    until("it compacts again", || {
        home.logged("fix", "outcome").len() == 2
    });
    home.cuebar(&["wait", "fix"]).fails(5, "`false`");
    home.ok(&["send", "fix", "Mend it"]);
    home.ok(&["wait", "fix"]);
    assert_eq!(home.pane("fix")["state"], "done");
}

#[test]
fn a_turn_that_is_cut_short_in_any_way_does_not_land() {
    let ways: [fn(&Home); 5] = [
        |home| {
            signal(home.pid("fix"), Signal::TERM);
            home.expect("fix", "/status", "exited");
            home.ok(&["stop", "fix"]);
            home.task("fix", &[]).exits(0);
        },
        |home| {
            let terminal = home.attach();
            terminal.keys("\x1b");
            home.expect("fix", "/last_outcome", "interrupted");
        },
        |home| {
            let terminal = home.attach();
            let pid = home.pid("fix");
            terminal.palette("restart");
            terminal.sees("When it is idle");
            terminal.keys("\r");
            terminal.sees("It is working");
            terminal.keys("\r");
            until("it is started again", || {
                home.pane("fix")["pid"]
                    .as_u64()
                    .is_some_and(|new| new != u64::from(pid))
            });
        },
        |home| {
            becomes(
                || {
                    home.read("../cuebar/state/state.json")
                        .contains("during its turn")
                },
                true,
            );
            home.crash();
            home.ok(&["restore"]);
        },
        |home| {
            home.ok(&["stop", "fix"]);
            home.task("fix", &[]).exits(0);
        },
    ];
    for cut_short in ways {
        let home = task();
        home.ok(&["send", "fix", "HANG"]);
        home.expect("fix", "/status", "working");
        cut_short(&home);
        home.cuebar(&["wait", "fix"]).fails(5, "is stopped");
        home.cuebar(&["land", "fix"]).fails(1, "cuebar resume fix");
        home.ok(&["resume", "fix"]);
        home.ok(&["land", "fix"]);
    }
}

#[test]
fn a_closed_panes_failure_keeps_another_pane_from_landing_its_work() {
    let home = at_failed_check();
    home.ok(&["stop", "fix"]);
    home.ok(&["shutdown"]);
    home.ok(&["restore", "--forget"]);
    home.ok(&["run", "--detach", "--name", "shell", "--cwd", TREE, "sh"]);
    home.cuebar(&["land", "shell"])
        .fails(1, "in fix, which has closed, the check");
    home.ok(&["resume", "shell"]);
    home.ok(&["land", "shell"]);
}

#[test]
fn a_branch_that_was_reset_or_only_pulled_is_not_landed() {
    let home = task();
    home.sh(&format!("git -C {TREE} reset -q --hard main"));
    home.commit("shop", "c", "c\n");
    home.sh(&format!("git -C {TREE} merge -q main"));
    home.ok(&["send", "fix", "hello"]);
    home.ok(&["wait", "fix"]);
    home.commit("shop", "d", "d\n");
    home.cuebar(&["land", "fix"]).exits(1);
    home.expect("fix", "/changes/behind", 1);
    assert_eq!(home.pane("fix")["state"], "done");
}

#[test]
fn a_setup_needs_a_person_only_while_it_reads_its_terminal() {
    let home = Home::with_shop();
    home.configure("[worktree]\nsetup = 'printf \"Loading: \"; sleep 2; echo >~/asks; read answer; exit $answer'");
    home.task("fix", &[]).exits(0);
    home.cuebar(&["wait", "fix"])
        .fails(5, "a setup that waits for input");
    assert_eq!(home.read("asks"), "\n");
    let terminal = home.attach();
    terminal.keys("3\r");
    home.cuebar(&["wait", "fix", "--patient"]).exits(6);
    assert_eq!(home.pane("fix")["state"], "failed");
}

#[test]
fn a_check_cannot_wait_for_its_own_pane() {
    let home = Home::with_demo(&[]);
    for check in ["cuebar wait api", "cuebar send api hello"] {
        home.cuebar(&["send", "api", "Commit", "--if", check])
            .fails(3, "in a circle");
    }
}

#[test]
fn a_check_ends_with_all_that_it_started_also_when_the_server_is_killed() {
    for is_killed in [false, true] {
        let home = Home::with_demo(&[]);
        if !home.offers("setsid timeout") {
            return;
        }
        let check = "timeout 600 sh -c 'echo $$ >one; exec env -i sleep 600' & setsid sh -c 'echo $$ >two; exec sleep 600' & wait";
        home.ok(&["send", "api", "Commit", "--if", check, "--no-wait"]);
        let pids = ["one", "two"].map(|name| home.lines_in(name).parse().unwrap());
        if is_killed {
            home.crash();
        } else {
            home.ok(&["cancel", "api"]);
        }
        until("both have ended", || !pids.into_iter().any(runs));
        if !is_killed {
            home.cuebar(&["wait", "api"]).fails(5, "was called off");
        }
    }
}

#[test]
fn timed_cues_keep_the_order_of_their_times_behind_a_long_turn() {
    let home = Home::with_demo(&[]);
    home.ok(&["pause", "api"]);
    home.ok(&["send", "api", "deploy", "--in", "3s", "--no-wait"]);
    home.ok(&["send", "api", "test", "--in", "0s", "--no-wait"]);
    let is_due = |cue: &serde_json::Value| cue["detail"] == "waits until the queue is resumed";
    until("both are due", || {
        home.pane("api")["queue"]
            .as_array()
            .unwrap()
            .iter()
            .all(is_due)
    });
    home.ok(&["resume", "api"]);
    home.got("api", &["test", "deploy"]);
}

#[test]
fn failed_ci_counts_for_its_commit_alone_and_blocks_no_push() {
    let home = task();
    home.sh("git init -q --bare origin; git -C shop remote add origin ~/origin");
    home.program(
        "gh",
        &r#"echo '{"number":12,"state":"OPEN","headRefOid":"TIP","statusCheckRollup":[{"conclusion":"FAILURE"}]}'"#
            .replace("TIP", home.sh("git -C shop rev-parse fix").trim()),
    );
    let terminal = home.attach();
    terminal.palette("land the branch");
    terminal.sees("✗ CI failed");
    home.cuebar(&["land", "fix"])
        .fails(1, "CI failed on pull request #12");
    terminal.sees("Dismiss");
    terminal.keys("\t\t\r");
    until("it is pushed", || {
        home.path("origin/refs/heads/fix").exists()
    });
    home.commit(TREE, "b", "better\n");
    home.ok(&["send", "fix", "hello"]);
    home.ok(&["wait", "fix"]);
    assert_eq!(home.pane("fix")["pull_request"]["failed"], 0);
}

#[test]
fn a_review_that_cannot_end_is_announced_to_its_author() {
    let home = task();
    home.demo("other", &[]);
    home.ok(&["pause", "other"]);
    let terminal = home.attach();
    terminal.palette("review with another");
    terminal.keys("other\r");
    home.expect("other", "/queue/0/reason", "paused");
    home.ok(&["stop", "other"]);
    terminal.sees("got no findings");
}

#[test]
fn a_turn_past_the_limit_of_snapshots_says_so_and_shows_no_older_one() {
    let home = task();
    home.ok(&["send", "fix", "one"]);
    home.ok(&["wait", "fix"]);
    home.sh(&format!(
        "cd {TREE}; mkdir many; cd many; touch $(seq 20001)"
    ));
    home.ok(&["send", "fix", "two"]);
    home.ok(&["wait", "fix"]);
    let terminal = home.attach();
    terminal.click_in_bar("Changes");
    terminal.click("Last turn");
    terminal.sees("were not recorded: more than 20000 files");
}

#[test]
fn events_tell_each_state_once() {
    let home = Home::with_demo(&[]);
    home.ok(&["wait", "api"]);
    let events = home.start(&["events", "api"]);
    let states = || {
        let lines = events.so_far().json_lines();
        let of_state = lines.iter().filter(|line| line["event"] == "pane-state");
        let mut states: Vec<_> = of_state
            .map(|line| line["state"].as_str().unwrap().to_owned())
            .collect();
        states.dedup();
        states
    };
    becomes(states, ["idle"]);
    home.ok(&["send", "api", "FAIL"]);
    becomes(states, ["idle", "working", "failed"]);
}

#[test]
fn a_condition_after_a_bad_turn_is_cancelled_however_late_it_is_sent() {
    let home = task();
    home.ok(&["send", "fix", "FAIL"]);
    home.cuebar(&["wait", "fix"]).fails(5, "an error");
    home.cuebar(&["send", "fix", "Commit", "--if", "true"])
        .fails(3, "the turn ended in an error");
    home.cuebar(&["land", "fix"]).fails(1, "an error");
    home.ok(&["resume", "fix"]);
    home.ok(&["send", "fix", "Commit", "--if", "true"]);
    home.ok(&["wait", "fix"]);
}

#[test]
fn a_turn_that_is_cut_short_makes_up_for_no_failure() {
    let home = task();
    home.ok(&["send", "fix", "FAIL"]);
    home.cuebar(&["wait", "fix"]).fails(5, "an error");
    home.ok(&["send", "fix", "HANG"]);
    home.ok(&["stop", "fix"]);
    home.ok(&["restore", "fix"]);
    home.cuebar(&["wait", "fix"]).fails(5, "an error");
}
