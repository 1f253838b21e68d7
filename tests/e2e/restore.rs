//! Getting panes back after a crash or a shutdown, whatever has become of the stored state.

use std::os::unix::fs::MetadataExt;

use serde_json::{Value, json};

use crate::harness::*;

const STATE: &str = "../cuebar/state/state.json";

fn queued(home: &Home, pane: &str) -> Vec<String> {
    let text = |cue: &Value| cue["text"].as_str().unwrap().to_owned();
    home.pane(pane)["queue"]
        .as_array()
        .unwrap()
        .iter()
        .map(text)
        .collect()
}

#[test]
fn after_a_crash_the_layout_is_back_the_queue_paused_and_the_cue_in_flight_unconfirmed() {
    let home = Home::new();
    home.demo("web", &["--trust"]);
    home.demo("api", &["--ignore-first-enter"]);
    let terminal = home.attach_at(180, 40);
    terminal.leader("1");
    terminal.leader("v\r");
    becomes(|| terminal.find("Prompts").len(), 2);
    let sender = home.start(&["send", "api", "in flight"]);
    home.shows("api", "> in flight");
    home.queue("api", "behind it");
    home.crash();
    sender.end().fails(4, "may run");

    let again = home.attach_at(180, 40);
    again.sees("api (1 cued)");
    again.sees("Shell");
    again.click("Restore 2 panes");
    becomes(|| again.find("Prompts").len(), 2);
    again.sees("Do you trust this folder?");
    again.sees("Resume");
    home.expect("api", "/queue/0/reason", "paused");
    assert_eq!(queued(&home, "api"), ["behind it"]);
    let receipt = home.first_receipt();
    assert!(
        receipt["text"] == "in flight" && receipt["state"] == "unconfirmed",
        "{receipt}"
    );
    assert_eq!(home.read("api.jsonl") + &home.read("web.jsonl"), "");
}

#[test]
fn after_a_shutdown_restore_opens_what_was_not_stopped_and_stored_no_secret() {
    let mut home = Home::new();
    home.set("API_TOKEN", "hunter2");
    home.write("project/file", "");
    home.ok(&[
        "run",
        "--detach",
        "--name",
        "kept",
        "--cwd",
        "project",
        "sh",
        "-c",
        "echo \"$0 in $PWD\"; cat",
        "a flag",
    ]);
    home.script("stopped", "cat");
    home.demo("api", &[]);
    home.ok(&["send", "api", "HANG"]);
    home.queue("api", "later");
    let waiting = home.start(&["send", "api", "withdrawn"]);
    home.expect("api", "/queue/1/text", "withdrawn");
    home.ok(&["stop", "stopped"]);
    home.ok(&["shutdown"]);
    waiting.end().fails(3, "shut down");
    lacks(&home.read(STATE), "hunter2");

    assert_eq!(home.ok(&["restore"]), "kept\napi\n");
    home.shows(
        "kept",
        &format!("a flag in {}", home.path("project").display()),
    );
    home.cuebar(&["wait", "api"])
        .fails(5, "the server shut down during its turn");
    home.ok(&["resume", "api"]);
    home.got("api", &["HANG", "later"]);
    home.cuebar(&["restore"]).fails(0, "nothing to restore");
}

#[test]
fn two_agents_in_one_folder_each_get_their_own_conversation_back() {
    let home = Home::new();
    home.write(
        "../cuebar/agents/talker.toml",
        include_str!("fixtures/talker.toml"),
    );
    home.write("talker", include_str!("fixtures/talker.sh"));
    let names = ["one", "two"];
    for name in names {
        home.ok(&[
            "run",
            "--detach",
            "--name",
            name,
            "--profile",
            "talker",
            "sh",
            "talker",
            &format!("--flag-{name}"),
        ]);
        until("it is stored", || {
            home.read(STATE).contains(&format!("talk-{name}"))
        });
    }
    home.crash();
    home.ok(&["restore"]);
    for name in names {
        home.shows(
            name,
            &format!("started with --resume talk-{name} --flag-{name}"),
        );
    }
}

#[test]
fn a_pane_that_cannot_be_restored_stays_on_offer() {
    let home = Home::new();
    home.write("mount/file", "");
    home.ok(&["run", "--detach", "--name", "away", "--cwd", "mount", "cat"]);
    home.script("here", "cat");
    home.crash();
    home.sh("mv mount unmounted");
    assert_eq!(
        home.cuebar(&["restore"])
            .fails(1, "cannot restore away")
            .stdout,
        "here\n"
    );
    home.sh("mv unmounted mount");
    assert_eq!(home.ok(&["restore"]), "away\n");
}

#[test]
fn a_hundred_kills_while_the_server_stores_leave_the_state_whole() {
    let home = Home::new();
    let steps = [
        "short".to_owned(),
        "long ".repeat(200) + "one",
        "long ".repeat(300) + "two",
    ];
    home.configure(&format!("[[commands]]\nname = 'three'\nsteps = {steps:?}"));
    home.script("plain", "cat");
    let mut random = fastrand::Rng::with_seed(6);
    let stored = || home.path(STATE).metadata().unwrap().ino();
    for _ in 0..100 {
        let (server, before) = (home.server(), stored());
        let senders = [(); 3].map(|()| home.start(&["do", "plain", "three", "--no-wait"]));
        until("it has begun to store", || {
            stored() != before
                || home
                    .own("state/state.texts")
                    .read_dir()
                    .is_ok_and(|mut texts| texts.next().is_some())
        });
        (0..random.u32(..2000)).for_each(|_| _ = stored());
        signal(server, rustix::process::Signal::KILL);
        until("it has died", || !runs(server));
        let promised = senders
            .map(Job::end)
            .iter()
            .filter(|sender| sender.code == Some(0))
            .count();

        assert_eq!(home.ok(&["restore"]), "plain\n");
        let queue = queued(&home, "plain");
        assert!(queue.len() >= 3 * promised && queue.chunks(3).all(|command| command == steps));
        home.ok(&["cancel", "plain"]);
        assert_eq!(
            home.own("state/state.texts")
                .read_dir()
                .map_or(0, Iterator::count),
            0
        );
    }
}

#[test]
fn a_damaged_or_newer_state_file_is_reported_and_never_overwritten() {
    for (text, why) in [
        ("{\"version\":1,\"pan", "damaged"),
        ("", "damaged"),
        ("{\"version\":99}", "newer"),
    ] {
        let home = Home::new();
        home.write(STATE, text);
        home.cuebar(&["restore"])
            .fails(1, "state.json")
            .fails(1, why);
        home.cuebar(&["run", "--detach", "cat"]).fails(0, why);
        home.ok(&["shutdown"]);
        assert_eq!(home.cuebar(&["restore"]).stdout, "cat\n");
        assert_eq!(home.read(STATE), text);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_reported_and_ends_no_pane() {
    let home = Home::with_demo(&[]);
    let terminal = home.attach();
    let files = ["state/state.new", "state/cues.jsonl"].map(|name| home.own(name));
    for file in &files {
        until("the name is free", || {
            std::os::unix::fs::symlink("/dev/full", file).is_ok()
        });
    }
    home.ok(&["send", "api", "hello"]);
    terminal.sees("cannot write");
    serde_json::from_str::<Value>(&home.read(STATE)).unwrap();
    files
        .iter()
        .for_each(|file| std::fs::remove_file(file).unwrap());
    home.ok(&["send", "api", "again"]);
    terminal.loses("cannot write");
    home.got("api", &["hello", "again"]);
}

#[test]
fn state_of_format_1_still_opens() {
    let home = Home::new();
    home.write(STATE, include_str!("fixtures/state-1.json"));
    home.write("../cuebar/state/state.texts/3", "a long text");
    assert_eq!(home.ok(&["restore"]), "api\nshell\n");
    assert_eq!(queued(&home, "api"), ["/review", "a long text"]);
    let api = home.pane("api");
    assert_eq!(
        json!([api["profile"], api["paused"], api["held"]]),
        json!(["demo", true, "held words"])
    );
    assert_eq!(home.first_receipt()["state"], "unconfirmed");
    assert_eq!(home.queue("api", "new")["id"], "4");
    let terminal = home.attach_at(180, 40);
    becomes(|| terminal.find("▾").len(), 2);
    terminal.leader("e");
    terminal.sees("a follow-up");
}

#[test]
fn state_of_format_2_opens_with_its_waits_and_notes() {
    let home = Home::new();
    home.write(STATE, include_str!("fixtures/state-2.json"));
    assert_eq!(home.ok(&["restore"]), "api\n");
    assert_eq!(queued(&home, "api"), ["later", "Implement.", "Commit."]);
    home.ok(&["resume", "api"]);
    home.expect("api", "/queue/0/reason", "time");
    home.expect("api", "/queue/1/reason", "person");
    becomes(|| home.read(STATE).matches("why two?").count(), 1);
}

#[test]
fn state_of_format_3_opens_with_its_failure_and_its_waiting_task() {
    let home = Home::with_shop();
    let shop = home.path("shop").display().to_string();
    home.write(
        "shop/.cuebar.toml",
        "[worktree]\nsetup = 'touch work'\ncheck = 'false'",
    );
    let state = include_str!("fixtures/state-3.json");
    home.write(STATE, &state.replace("/tmp/demo/shop", &shop));
    assert_eq!(home.ok(&["restore", "api"]), "api\n");
    home.expect("api", "/state", "failed");
    assert_eq!(queued(&home, "api"), ["later"]);
    assert_eq!(home.ok(&["restore", "sales-tax"]), "sales-tax\n");
    home.expect("sales-tax", "/state", "failed");
    has(
        &home.pane("sales-tax")["state_detail"].to_string(),
        "`false` has failed",
    );
}
