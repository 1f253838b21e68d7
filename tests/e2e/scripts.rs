//! The commands that let a script follow an agent, and the manual's examples of them.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::harness::*;

#[test]
fn wait_never_takes_the_last_turn_for_this_one() {
    let home = Home::with_demo(&[]);
    for turn in 1..=3 {
        home.ok(&["send", "api", "go"]);
        assert_eq!(home.ok(&["wait", "api"]), "done\n");
        assert_eq!(home.logged("api", "reply").len(), turn);
    }
    home.queue("api", "queued");
    home.queue("api", "behind it");
    home.ok(&["wait", "api"]);
    assert_eq!(home.logged("api", "reply").len(), 5);
}

#[test]
fn wait_has_an_exit_code_for_a_timeout_a_person_and_an_exit() {
    let home = Home::with_demo(&[]);
    home.ok(&["send", "api", "HANG"]);
    assert_eq!(
        home.ok(&["wait", "api", "--for", "error,working"]),
        "working\n"
    );
    home.cuebar(&["wait", "api", "--timeout", "0.1"])
        .fails(3, "timed out");
    let waiter = home.start(&["wait", "api"]);
    signal(home.pid("api"), rustix::process::Signal::KILL);
    assert_eq!(waiter.end().exits(6).stdout, "exited\n");
    home.ok(&["wait", "api", "--for", "exited"]);

    home.demo("web", &[]);
    home.ok(&["send", "web", "APPROVE"]);
    home.cuebar(&["wait", "web"])
        .fails(5, "web needs your approval");
    home.ok(&["wait", "web", "--for", "approval"]);
}

#[test]
fn ask_prints_the_whole_reply_of_its_own_turn() {
    let home = Home::new();
    home.ok(&["run", "--detach", "--size", "40x12", "cuebar", "demo-agent"]);
    let long = "more than the screen holds\n".repeat(200);
    let prompts = ["first", long.trim_end(), "third"];
    let askers = prompts.map(|prompt| home.start(&["ask", "demo", prompt]));
    for (asker, prompt) in askers.into_iter().zip(prompts) {
        let reply = asker.end().exits(0).stdout;
        assert!(
            reply.starts_with("Reply number") && reply.ends_with(&format!(": {prompt}\n")),
            "{reply}"
        );
    }
}

#[test]
fn ask_says_why_there_is_no_reply() {
    let home = Home::new();
    for name in ["fails", "asks", "hangs"] {
        home.ok(&["run", "--detach", "--name", name, "cuebar", "demo-agent"]);
    }
    home.script("plain", "cat");
    let [fails, asks, hangs] = [["fails", "FAIL"], ["asks", "APPROVE"], ["hangs", "HANG"]]
        .map(|[pane, text]| home.start(&["ask", pane, text]));
    home.cuebar(&["ask", "plain", "hello"])
        .fails(1, "cannot read");
    assert_eq!(fails.end().fails(5, "error").stdout, "");
    assert_eq!(asks.end().fails(5, "approval").stdout, "");
    home.expect("hangs", "/status", "working");
    signal(hangs.pid(), rustix::process::Signal::INT);
    hangs.end().fails(7, "delivered");
}

#[test]
fn events_tell_a_cues_whole_life_and_end_with_the_pane() {
    let home = Home::with_demo(&[]);
    home.ok(&["wait", "api"]);
    let stream = home.start(&["events", "api"]);
    until("it listens", || !stream.so_far().stdout.is_empty());
    home.ok(&["send", "api", "TOKENS=170000"]);
    home.ok(&["wait", "api"]);
    home.ok(&["stop", "api"]);
    let events = stream.end().exits(0).json_lines();
    assert!(
        events
            .iter()
            .all(|event| event["pane"] == "api" && event["time"].is_f64())
    );
    let values = |kind: &str, field: &str| {
        json!(
            events
                .iter()
                .filter(|event| event["event"] == kind)
                .map(|event| &event[field])
                .collect::<Vec<_>>()
        )
        .to_string()
    };
    has(&values("status", "status"), r#"["idle","working","done""#);
    has(&values("context", "percent"), "[78,85");
    has(
        &values("cue", "state"),
        r#"["queued","sending","delivered""#,
    );
    has(&values("enter", "id"), r#"["1""#);
}

#[test]
fn explain_names_the_condition_that_fails_and_the_remedy() {
    let home = Home::with_demo(&[]);
    until("the gate opens", || {
        home.ok(&["explain", "api"]).contains("The gate is open")
    });
    let terminal = home.attach();
    terminal.keys("my secret");
    terminal.sees("> my secret");
    let told = home.ok(&["explain", "api"]);
    has(&told, "(draft). What you can do: send or clear the draft");
    lacks(&told, "secret");
    let conditions = home.cuebar(&["explain", "api", "--json"]).exits(0).json();
    let failing = conditions
        .as_array()
        .unwrap()
        .iter()
        .find(|condition| condition["holds"] == false)
        .unwrap();
    assert!(
        failing["reason"] == "draft" && failing["age_seconds"].is_f64(),
        "{failing}"
    );
}

#[test]
fn the_log_is_private_outlives_the_server_and_holds_nothing_that_was_typed() {
    let home = Home::with_demo(&[]);
    let terminal = home.attach();
    terminal.sees("Ask the demo anything");
    terminal.keys("my secret");
    terminal.click("Review");
    terminal.keys("\r");
    home.got("api", &["my secret", "/review"]);
    home.ok(&["send", "api", "from a script"]);
    home.ok(&["shutdown"]);
    let log = home.ok(&["log", "api"]);
    let rows: Vec<Vec<&str>> = log
        .lines()
        .map(|line| line.split_whitespace().collect())
        .collect();
    assert_eq!(rows[0][2..7], ["api", "1", "click", "delivered", "/review"]);
    assert_eq!(rows[1][4..7], ["command-line", "delivered", "from"]);
    for file in home.own("state").read_dir().unwrap().flatten() {
        assert_eq!(
            file.metadata().unwrap().permissions().mode() & 0o077,
            0,
            "{file:?}"
        );
        if file.path().is_file() {
            lacks(&std::fs::read_to_string(file.path()).unwrap(), "secret");
        }
    }
}

#[test]
fn the_log_is_bounded() {
    let home = Home::new();
    home.script("plain", "cat");
    let refuse = || {
        home.cuebar(&["send", "plain", &"\x01".repeat(50_000)])
            .exits(3)
    };
    refuse();
    let line = home.read("../cuebar/state/cues.jsonl");
    assert!(line.len() < 8000);
    for _ in 0..3 {
        home.write(
            "../cuebar/state/cues.jsonl",
            &line.repeat((2 << 20) / line.len() + 1),
        );
        refuse();
    }
    let files = home.own("state").read_dir().unwrap().flatten();
    assert!(
        files
            .map(|file| file.metadata().unwrap().len())
            .sum::<u64>()
            < 3 << 20
    );
    assert_eq!(home.receipts().last().unwrap()["id"], "4");
}

const MANUAL: &str = include_str!("../../docs/scripting.md");

fn blocks(language: &str) -> Vec<&'static str> {
    MANUAL
        .split("```")
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .collect()
}

fn with_the_demo(script: &str) -> String {
    script
        .replace("-- claude", "-- cuebar demo-agent")
        .replace("-- codex", "-- cuebar demo-agent")
}

#[test]
fn the_manuals_examples_run() {
    let home = Home::new();
    home.write("task.md", "Do this.\nThen that.\n");
    let [opening, codes, asking, _compact] = blocks("sh")[..] else {
        panic!("an example is not tested")
    };
    home.sh(&with_the_demo(opening));
    home.shows("web", "You said: Describe the new endpoint");
    has(&home.sh(codes), "done");
    has(&home.sh(asking), "You said: What is left to do?");
    let habits = MANUAL
        .split("\n## ")
        .find(|section| section.starts_with("From tmux"))
        .unwrap();
    let replacements: Vec<&str> = habits
        .split('`')
        .filter(|code| code.starts_with("cuebar "))
        .collect();
    assert!(replacements.len() >= 10);
    has(
        &home.sh(&with_the_demo(&replacements.join("\n"))),
        "You said: What changed?",
    );
}

#[test]
fn the_manuals_five_lines_compact_once_at_80_percent() {
    let home = Home::with_demo(&[]);
    if !home.offers("jq") {
        return;
    }
    let five_lines = blocks("sh")[3];
    assert_eq!(five_lines.lines().count(), 5);
    let script = Job::start(home.command("sh", &["-c", five_lines]), b"");
    home.ok(&["send", "api", "to 79"]);
    home.ok(&["send", "api", "to 80"]);
    home.expect("api", "/context_percent", 12);
    home.ok(&["send", "api", "last"]);
    home.got("api", &["to 79", "to 80", "/compact", "last"]);
    home.ok(&["stop", "api"]);
    script.end();
}

#[test]
fn the_manual_names_every_field_of_the_json() {
    let home = Home::new();
    home.script("plain", "cat");
    let keys = |value: serde_json::Value| {
        value
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect::<Vec<_>>()
    };
    assert_eq!(
        keys(serde_json::from_str(blocks("json")[0]).unwrap()),
        keys(home.queue("plain", "hello"))
    );
    for key in keys(home.pane("plain")) {
        has(MANUAL, &format!("`{key}`"));
    }
}

#[test]
fn ask_says_that_its_prompt_was_delivered_when_the_server_dies() {
    let home = Home::with_demo(&[]);
    let asker = home.start(&["ask", "api", "HANG"]);
    becomes(|| home.receipts().len(), 1);
    // The asker hears of its receipt after the log has it, and before a later write is answered.
    home.queue("api", "later");
    home.crash();
    asker.end().fails(6, "delivered");
}
