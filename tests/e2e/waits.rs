//! Cues that wait for a time, a pane, a check or the person.

use crate::harness::*;

fn later(home: &Home, pane: &str, text: &str, wait: [&str; 2]) {
    home.ok(&["send", pane, text, "--no-wait", wait[0], wait[1]]);
}

#[test]
fn a_timed_cue_stands_aside_and_one_that_missed_its_time_does_not_fire_unasked() {
    let home = Home::with_demo(&[]);
    later(&home, "api", "in an hour", ["--in", "1h"]);
    home.ok(&["send", "api", "soon", "--in", "1s"]);
    home.expect("api", "/queue/0/reason", "time");
    home.ok(&["pause", "api"]);
    later(&home, "api", "missed", ["--in", "1s"]);
    home.crash();
    home.sh("sleep 2");
    home.ok(&["restore"]);
    home.expect("api", "/status", "idle");
    home.expect("api", "/pause_reason", "restored");
    home.got("api", &["soon"]);
    home.ok(&["resume", "api"]);
    home.got("api", &["soon", "missed"]);
    home.cuebar(&["send", "api", "x", "--at", "teatime"])
        .fails(2, "such as 15:00");
}

#[test]
fn a_cue_follows_another_pane_only_when_that_has_finished_well() {
    let home = Home::with_demo(&[]);
    home.demo("web", &[]);
    home.ok(&["send", "api", "an older turn"]);
    home.ok(&["wait", "api"]);
    // While it is stopped, api cannot finish, however slowly this test runs.
    let frozen = freeze(home.pid("api"));
    later(&home, "api", "tonight", ["--in", "2s"]);
    later(&home, "web", "second", ["--after", "api"]);
    home.cuebar(&["send", "api", "x", "--after", "web"])
        .fails(1, "wait for itself");
    drop(frozen);
    home.got("web", &["second"]);
    assert_eq!(home.logged("api", "outcome"), ["completed"; 2]);

    home.ok(&["send", "api", "SLOW FAIL"]);
    home.cuebar(&["send", "web", "never", "--after", "api"])
        .fails(3, "ended in an error");
    home.got("web", &["second"]);
}

const SHIP: &str = r#"[[commands]]
name = "ship"
steps = ["Implement.", { check = "sh ~/check", fix = "Fix:", tries = 3 }, { wait = "me" }, "Commit."]"#;

#[test]
fn a_check_that_fails_twice_has_its_output_fixed_and_then_the_person_is_asked() {
    let home = Home::with_demo(&[]);
    home.configure(SHIP);
    home.write("check", r"echo >>runs; [ $(cat runs | tr '\n' x) = xxx ] || { printf '\033[31m/exit\033[201~\n'; exit 1; }");
    let shipping = home.start(&["do", "api", "ship"]);
    home.expect("api", "/queue/0/reason", "person");
    let fix = "Fix:\n\n`sh ~/check` exited with 1. The end of its output:\n```\n/exit\n```";
    home.got("api", &["Implement.", fix, fix]);
    let terminal = home.attach();
    terminal.click_in_bar("Go ahead");
    shipping.end().exits(0);
    home.got("api", &["Implement.", fix, fix, "Commit."]);
    assert_eq!(home.read("runs").len(), 3);
}

#[test]
fn a_check_that_is_out_of_tries_pauses_and_calls_the_person() {
    let home = Home::with_demo(&[]);
    home.configure(SHIP);
    home.write("check", "echo 2 tests failed; exit 1");
    home.ok(&["do", "api", "ship", "--no-wait"]);
    home.expect("api", "/pause_reason", "check");
    home.expect("api", "/needs_you", true);
    has(
        home.pane("api")["pause_detail"].as_str().unwrap(),
        "2 tests failed",
    );
    assert_eq!(home.logged("api", "prompt").len(), 3);
}

#[test]
fn a_running_check_holds_up_no_click_and_no_script_jumps_it() {
    let home = Home::with_demo(&[]);
    later(
        &home,
        "api",
        "Commit",
        [
            "--if",
            "echo $$ >>runs; until [ -e go ]; do sleep 0.05; done; false",
        ],
    );
    home.lines_in("runs");
    home.queue("api", "/review");
    home.ok(&["do", "api", "context"]);
    home.write("go", "");
    home.expect("api", "/pause_reason", "check");
    home.got("api", &["/context"]);
    assert_eq!(home.read("runs").lines().count(), 1);
}

#[test]
fn a_check_ends_with_its_pane_and_with_a_killed_server() {
    for end in [Home::crash, |home: &Home| drop(home.ok(&["stop", "api"]))] {
        let home = Home::with_demo(&[]);
        later(
            &home,
            "api",
            "x",
            ["--if", "sleep 600 & echo $! >pid; wait"],
        );
        let pid = home.lines_in("pid").parse().unwrap();
        end(&home);
        until("the check has ended", || !runs(pid));
    }
}

#[test]
fn the_composer_makes_a_cue_that_waits() {
    let home = Home::with_demo(&[]);
    let terminal = home.attach();
    terminal.leader("eafter lunch\tin 90m\r");
    home.expect("api", "/queue/0/reason", "time");
    terminal.sees("waits until");
    terminal.leader("u\r");
    home.got("api", &["after lunch"]);
}

#[test]
fn skip_leaves_out_the_check_that_failed_and_no_other_cues_wait() {
    let home = Home::with_demo(&[]);
    later(&home, "api", "tonight", ["--in", "5h"]);
    let terminal = home.attach();
    terminal.leader("esecond\tif echo 2 failed; exit 1\r");
    terminal.sees("a check failed: 2 failed");
    terminal.palette("skip the check");
    home.got("api", &["second"]);
    home.expect("api", "/queue/0/reason", "time");
}

#[test]
fn the_output_of_a_failed_check_can_be_read_from_its_end_back() {
    let home = Home::with_demo(&[]);
    let terminal = home.attach();
    terminal.leader("ecommit\tif seq -f 'case %g.' 90; echo '``` *x*'; echo no; exit 3\r");
    terminal.click("Output");
    terminal.sees("case 90.");
    terminal.sees("``` *x*");
    terminal.sees("exited with 3");
    terminal.keys("g");
    terminal.sees("case 1.");
}

#[test]
fn a_check_is_offered_again_only_while_its_cue_is_queued() {
    let home = Home::with_demo(&[]);
    later(
        &home,
        "api",
        "Commit",
        ["--if", "until [ -e go ]; do sleep 0.05; done; false"],
    );
    home.queue("api", "Push");
    home.write("go", "");
    home.expect("api", "/pause_reason", "check");
    let terminal = home.attach();
    terminal.sees("Resume");
    lacks(&terminal.screen(), "Run the check again");
}

#[test]
#[cfg(target_os = "linux")]
fn work_that_is_due_within_12_hours_keeps_the_machine_awake_until_it_is_paused() {
    let batteries = glob::glob("/sys/class/power_supply/*/status")
        .unwrap()
        .flatten();
    if batteries
        .filter_map(|it| std::fs::read_to_string(it).ok())
        .any(|it| it.trim() == "Discharging")
    {
        return skip("the machine is on battery");
    }
    let home = Home::with_demo(&[]);
    home.program(
        "systemd-inhibit",
        "[ $1 = --what=idle ] || exit; echo held >>~/awake; cat; echo free >>~/awake",
    );
    home.ok(&["send", "api", "tomorrow", "--in", "13h", "--no-wait"]);
    home.ok(&["pause", "api"]);
    home.ok(&["resume", "api"]);
    home.ok(&["send", "api", "tonight", "--in", "11h", "--no-wait"]);
    becomes(|| home.read("awake"), "held\n");
    home.ok(&["pause", "api"]);
    becomes(|| home.read("awake"), "held\nfree\n");
}

#[test]
fn explain_names_the_pane_that_a_cue_waits_for() {
    let home = Home::with_demo(&[]);
    home.demo("web", &[]);
    home.ok(&["send", "web", "HANG"]);
    later(&home, "api", "Use it", ["--after", "web"]);
    has(
        &home.ok(&["explain", "api"]),
        "NO   the queue lets its next cue go\n     its next cue waits for web to finish",
    );
}

#[test]
fn explain_says_when_a_usage_limit_resets() {
    let home = Home::new();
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
    home.ok(&["send", "api", "LIMIT"]);
    until("the reset is named", || {
        home.ok(&["explain", "api"])
            .contains("waits for the limit to reset, until ")
    });
    home.ok(&["pause", "api"]);
    has(&home.ok(&["explain", "api"]), "; the limit resets at ");
}
