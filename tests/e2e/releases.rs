//! This release beside the real 0.2.0. `.ci/run` builds that, and names its binary in `CUEBAR_RELEASED`.

use crate::harness::*;
use crate::machines::Pair;

fn released() -> String {
    std::env::var("CUEBAR_RELEASED").expect("CUEBAR_RELEASED must name the binary of 0.2.0")
}

const SHIP: &str = r#"
[[commands]]
name = "ship"
steps = ["Build", { check = "echo ran >>~/runs; until [ -e ~/go ]; do sleep 0.05; done" }, "Commit"]
[[commands]]
name = "fail"
steps = [{ check = "echo 2 failing; false" }, "Commit"]
"#;

#[test]
#[ignore = "needs the binary of 0.2.0"]
fn a_running_release_hands_over_its_host_window_draft_scripts_check_and_failures() {
    let Pair { near, far } = &Pair::of(&released(), &released());
    near.configure(SHIP);
    for name in ["checked", "broken", "errs", "busy", "typed"] {
        near.demo(name, &[]);
    }
    near.script("long", "seq 5000; cat");
    near.shows("long", "5000");
    let terminal = near.attach();
    terminal.click("typed");
    terminal.keys("half a sen");
    near.shows("typed", "half a sen");
    near.ok(&["do", "broken", "fail", "--no-wait"]);
    near.expect("broken", "/pause_reason", "check");
    near.ok(&["send", "errs", "FAIL"]);
    near.expect("errs", "/last_outcome", "error");
    near.ok(&["send", "busy", "APPROVE"]);
    near.ok(&["pause", "box:api"]);
    let events = near.start(&["events"]);
    let shipper = near.start(&["do", "checked", "ship"]);
    let sender = near.start(&["send", "typed", "queued"]);
    let far_sender = near.start(&["send", "box:api", "far"]);
    let waiter = near.start(&["wait", "busy", "--patient"]);
    becomes(|| near.read("runs"), "ran\n");
    near.expect("typed", "/queue/0/reason", "draft");
    near.expect("box:api", "/queue/0/text", "far");
    let (server, history) = (near.server(), near.ok(&["read", "--history", "long"]));
    let summary = |pane: &serde_json::Value| {
        format!(
            "{} {} {} {}",
            pane["name"], pane["pid"], pane["status"], pane["queue"][0]["text"]
        )
    };
    let before: Vec<String> = near.panes().iter().map(summary).collect();

    near.install(CUEBAR);
    near.ok(&["reload"]);
    assert_eq!(near.server(), server);
    assert_eq!(near.panes().iter().map(summary).collect::<Vec<_>>(), before);
    assert_eq!(near.ok(&["read", "--history", "long"]), history);
    near.cuebar(&["wait", "broken"]).fails(5, "exited with 1");
    near.cuebar(&["wait", "errs"]).fails(5, "has failed");

    becomes(|| near.read("runs"), "ran\nran\n");
    near.write("go", "");
    shipper.end().exits(0);
    near.got("checked", &["Build", "Commit"]);
    terminal.keys("tence\r");
    sender.end().exits(0);
    near.got("typed", &["half a sentence", "queued"]);
    near.ok(&["resume", "box:api"]);
    far_sender.end().exits(0);
    far.got("api", &["far"]);
    terminal.click("busy");
    terminal.keys("\x1b");
    waiter.end().exits(5);
    until("the old reader of events goes on", || {
        events.so_far().stdout.contains("refused")
    });
}

fn works_over_a_link(pair: &Pair) {
    let Pair { near, far } = pair;
    near.ok(&["send", "box:api", "hello"]);
    near.ok(&[
        "run",
        "--detach",
        "--on",
        "box",
        "--cwd",
        "shop",
        "--name",
        "fix",
        "--worktree",
        "fix",
        "cuebar",
        "demo-agent",
    ]);
    far.commit(TREE, "b", "b\n");
    has(&near.ok(&["ask", "box:fix", "hello"]), "You said: hello");
    has(&near.ok(&["land", "box:fix"]), "into main");
    assert_eq!(far.read("shop/b"), "b\n");

    near.ok(&["pause", "box:api"]);
    let sender = near.start(&["send", "box:api", "across a cut"]);
    near.expect("box:api", "/queue/0/text", "across a cut");
    pair.cut();
    far.ok(&["resume", "api"]);
    far.got("api", &["hello", "across a cut"]);
    pair.mend();
    sender.end().exits(0);

    let terminal = near.attach();
    terminal.sees("You said: across a cut");
    // Just after a cue, 0.2.0 can drop an Enter that comes together with its text.
    terminal.keys("typed");
    terminal.sees("> typed");
    terminal.keys("\r");
    far.got("api", &["hello", "across a cut", "typed"]);
    near.ok(&["send", "box:api", "FAIL"]);
    near.cuebar(&["wait", "box:api"]).exits(5);
    has(&near.ok(&["turns", "box:fix"]), "hello");
    has(&near.ok(&["log", "box:api"]), "delivered");
}

#[test]
#[ignore = "needs the binary of 0.2.0"]
fn this_release_shows_the_panes_of_the_last() {
    let pair = Pair::of(CUEBAR, &released());
    works_over_a_link(&pair);
    assert_eq!(pair.near.pane("box:api")["state"], "failed");
}

#[test]
#[ignore = "needs the binary of 0.2.0"]
fn the_last_release_shows_the_panes_of_this_one() {
    works_over_a_link(&Pair::of(&released(), CUEBAR));
}

#[test]
#[ignore = "needs the binary of 0.2.0"]
fn the_far_end_of_a_link_can_be_upgraded_while_a_cue_waits() {
    let Pair { near, far } = &Pair::of(&released(), &released());
    near.ok(&["pause", "box:api"]);
    let sender = near.start(&["send", "box:api", "waits"]);
    near.expect("box:api", "/queue/0/text", "waits");
    far.install(CUEBAR);
    far.ok(&["reload"]);
    near.ok(&["resume", "box:api"]);
    sender.end().exits(0);
    far.got("api", &["waits"]);
}
