//! What `cuebar send` takes and refuses, and its receipts.

use rustix::process::Signal;
use serde_json::json;

use crate::harness::*;

#[test]
fn awkward_texts_arrive_as_written_straight_after_the_start() {
    let home = Home::with_demo(&[]);
    let lines: String = (0..40)
        .map(|line| format!("{line} {}\n\n", "word ".repeat(24)))
        .collect();
    let texts = [
        "日本語 مرحبا e\u{301} 👩‍👩‍👧 1️⃣",
        "wow! $(date) `id`\ttabbed",
        "look at @src",
        "ends in \\",
        "- a list item",
        lines.trim_end(),
    ];
    for text in texts {
        has(&home.ok(&["send", "api", "--", text]), "delivered");
    }
    let prompts = home.logged("api", "prompt");
    assert_eq!(
        prompts
            .iter()
            .map(|prompt| prompt.trim_end())
            .collect::<Vec<_>>(),
        texts
    );
}

#[test]
fn a_bom_and_crlf_on_stdin_change_nothing() {
    let home = Home::with_demo(&[]);
    home.piped(
        "\u{feff}one\r\n\r\ntwo\r\n".as_bytes(),
        &["send", "api", "-"],
    )
    .exits(0);
    home.got("api", &["one\n\ntwo"]);
}

#[test]
fn a_mebibyte_is_delivered_and_a_byte_more_is_refused() {
    let home = Home::with_demo(&[]);
    let text = "0123456789abcde.".repeat(1 << 16);
    for too_long in [format!("{text}x"), text.repeat(5)] {
        home.piped(too_long.as_bytes(), &["send", "api", "-"])
            .fails(3, "longer than 1 MiB");
    }
    home.piped(text.as_bytes(), &["send", "api", "-"]).exits(0);
    assert!(home.logged("api", "prompt") == [text]);
}

#[test]
fn text_that_would_act_as_keys_is_refused_and_never_echoed() {
    let home = Home::with_demo(&[]);
    let refusals: [(&[u8], &str); 7] = [
        (b"a\x1b[201~b", "U+001B"),
        (b"a\rb", "U+000D"),
        (b"a\x03", "U+0003"),
        (b"a\0b", "U+0000"),
        ("a\u{9b}2J".as_bytes(), "U+009B"),
        (b" \n", "empty"),
        (b"caf\xe9", "UTF-8"),
    ];
    for (text, cause) in refusals {
        home.piped(text, &["send", "api", "-"]).fails(3, cause);
    }
    for log in [home.ok(&["log"]), home.ok(&["log", "--json"])] {
        assert!(
            !log.contains(|c: char| c.is_control() && c != '\n'),
            "{log:?}"
        );
    }
    home.ok(&["send", "api", "fine"]);
    home.got("api", &["fine"]);
}

#[test]
fn many_senders_at_once_are_each_delivered_once() {
    let home = Home::with_demo(&[]);
    let texts: Vec<String> = (0..8).map(|sender| format!("sender {sender}")).collect();
    let jobs: Vec<Job> = texts
        .iter()
        .map(|text| home.start(&["send", "--json", "api", text]))
        .collect();
    for (job, text) in jobs.into_iter().zip(&texts) {
        let receipt = job.end().exits(0).json();
        assert!(
            receipt["text"] == **text && receipt["state"] == "delivered",
            "{receipt}"
        );
    }
    let mut prompts = home.logged("api", "prompt");
    prompts.sort();
    assert_eq!(prompts, texts);
}

#[test]
fn a_queue_holds_a_thousand_cues_and_refuses_the_next() {
    let home = Home::new();
    home.configure(&format!(
        "[[commands]]\nname = 'fifty'\nsteps = {:?}",
        ["step"; 50]
    ));
    home.demo("api", &["--trust"]);
    for _ in 0..20 {
        home.ok(&["do", "api", "fifty", "--no-wait"]);
    }
    home.cuebar(&["send", "api", "one more"])
        .fails(3, "1000 cues");
    let queue = &home.pane("api")["queue"];
    assert_eq!(
        (queue.as_array().unwrap().len(), &queue[999]["reason"]),
        (1000, &json!("behind"))
    );
    home.ok(&["cancel", "api", queue[500]["id"].as_str().unwrap()]);
    home.queue("api", "one more");
    home.ok(&["cancel", "api"]);
    assert_eq!(home.pane("api")["queue"], json!([]));
}

#[test]
fn several_panes_get_a_receipt_each_and_the_worst_is_the_exit_code() {
    let home = Home::with_demo(&[]);
    home.demo("web", &[]);
    home.recorder("plain", "");
    assert_eq!(
        home.cuebar(&["send", "--all", "--json", "to all"])
            .exits(0)
            .json_lines()
            .len(),
        2
    );
    home.demo("stuck", &["--trust"]);
    let sender = home.start(&["send", "--json", "api,stuck", "to two"]);
    until("one is delivered", || {
        sender.so_far().stdout.contains("delivered")
    });
    home.ok(&["cancel", "stuck"]);
    let receipts = sender.end().exits(3).json_lines();
    let ends: Vec<_> = receipts
        .iter()
        .map(|receipt| json!([receipt["pane"], receipt["state"]]))
        .collect();
    assert_eq!(
        ends,
        [json!(["api", "delivered"]), json!(["stuck", "cancelled"])]
    );
    home.got("api", &["to all", "to two"]);
    home.got("web", &["to all"]);
    assert_eq!(home.read("plain"), "");
}

#[test]
fn an_action_that_one_of_several_panes_lacks_is_cued_in_none() {
    let home = Home::with_demo(&["--trust"]);
    home.script("plain", "cat");
    home.cuebar(&["do", "api,plain", "review"])
        .fails(1, "plain has no profile");
    assert_eq!(home.pane("api")["queue"], json!([]));
}

#[test]
fn a_send_to_ones_own_pane_does_not_wait_for_itself() {
    let home = Home::new();
    let script = "until [ -e go ]; do sleep 0.05; done; cuebar send \"$CUEBAR_PANE\" later >sent; cuebar ask \"$CUEBAR_PANE\" now 2>asked; exec cuebar demo-agent";
    home.ok(&["run", "--detach", "--profile", "demo", "sh", "-c", script]);
    home.write("go", "");
    has(&home.lines_in("sent"), "queued");
    has(&home.lines_in("asked"), "wait for itself");
    home.shows("demo", "You said: later");
}

#[test]
fn a_timeout_ctrl_c_or_a_killed_sender_withdraws_the_cue() {
    let home = Home::with_demo(&[]);
    home.ok(&["send", "api", "HANG"]);
    let receipt = home
        .cuebar(&["send", "api", "late", "--json", "--timeout", "0.2"])
        .exits(3)
        .json();
    assert!(
        receipt["state"] == "cancelled" && receipt["reason"] == "working",
        "{receipt}"
    );

    let mut terminal = home.terminal("cuebar", &["send", "api", "interrupted"]);
    terminal.sees("waits for this turn to end");
    terminal.keys("\x03");
    assert_eq!(terminal.ends(), 3);

    let sender = home.start(&["send", "api", "orphan"]);
    home.expect("api", "/queue/0/text", "orphan");
    signal(sender.pid(), Signal::KILL);
    home.expect("api", "/queue", json!([]));
    home.got("api", &["HANG"]);
}

#[test]
fn the_json_of_list_has_the_documented_keys() {
    let home = Home::with_demo(&[]);
    home.script("plain", "cat");
    home.ok(&["send", "api", "HANG"]);
    let id = home.queue("api", "/compact")["id"].clone();
    let (api, plain) = (home.pane("api"), home.pane("plain"));
    let expected = json!({"profile": "demo", "status": "working", "guessed": false, "input": "empty", "model": "Sprinter", "context_percent": 78, "paused": false});
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&api[key], value, "{key}");
    }
    let cue = &api["queue"][0];
    assert_eq!(
        json!([cue["id"], cue["text"], cue["state"], cue["reason"]]),
        json!([id, "/compact", "queued", "working"])
    );
    for unknown in ["profile", "model", "context_percent"] {
        assert_eq!(plain.get(unknown), Some(&json!(null)));
    }
    has(&home.ok(&["list"]), "1 (working)");
}
