//! Panes on another machine, through a stand-in for `ssh` that can be cut and frozen.

use rustix::process::Signal;
use serde_json::json;

use crate::harness::*;

/// `near` shows the demo agent `api` of `far`, as `box:api`.
pub struct Pair {
    pub near: Home,
    pub far: Home,
}

impl Pair {
    fn new() -> Self {
        Self::of(CUEBAR, CUEBAR)
    }

    pub fn of(near_binary: &str, far_binary: &str) -> Self {
        let (near, far) = (Home::with_shop(), Home::with_shop());
        near.install(near_binary);
        far.install(far_binary);
        far.demo("api", &[]);
        let env: String = far
            .env
            .iter()
            .map(|(name, value)| format!("{name}='{value}' "))
            .collect();
        near.program("ssh", &format!("[ ! -e ~/down ] || {{ echo 'No route to host' >&2; exit 255; }}\nfor last; do :; done; echo $$ >~/ssh; printf 'Welcome\\033]52;c;aGk=\\007'; cd {}; exec env -i {env} sh -c \"exec $last\"", far.env["HOME"]));
        near.ok(&["host", "add", "box"]);
        near.expect("box:api", "/status", "idle");
        Self { near, far }
    }

    fn ssh(&self) -> u32 {
        self.near.lines_in("ssh").parse().unwrap()
    }

    pub fn cut(&self) {
        self.near.write("down", "");
        signal(self.ssh(), Signal::KILL);
        self.near.expect("box:api", "/connected", false);
    }

    pub fn mend(&self) {
        std::fs::remove_file(self.near.path("down")).unwrap();
        self.near.ok(&["host", "add", "box"]);
    }
}

#[test]
fn a_remote_pane_takes_commands_and_keys_like_any_other() {
    let Pair { near, far } = &Pair::new();
    assert_eq!(
        near.ok(&[
            "run",
            "--detach",
            "--on",
            "box",
            "--cwd",
            "shop",
            "--name",
            "web",
            "cuebar",
            "demo-agent"
        ]),
        "box:web\n"
    );
    assert_eq!(
        near.ok(&["ask", "box:web", "hello"]),
        "Reply number 1. You said: hello\n"
    );
    has(&near.ok(&["search", "hello"]), "box:web");
    has(&near.ok(&["log", "box:web"]), "delivered");
    far.write("shop/a", "edited over there\n");
    let terminal = near.attach();
    terminal.click("web");
    terminal.sees("You said: hello");
    terminal.keys("typed\r");
    terminal.sees("You said: typed");
    terminal.leader("g");
    terminal.sees("edited over there");
    near.ok(&["stop", "box:web"]);
    near.ok(&["host", "forget", "box"]);
    assert_eq!((near.panes().len(), far.panes().len()), (0, 1));
}

#[test]
fn a_queue_runs_on_without_the_link_and_its_sender_gets_the_true_receipt() {
    let pair = Pair::new();
    let Pair { near, far } = &pair;
    far.ok(&["pause", "api"]);
    let sender = near.start(&["send", "box:api", "once"]);
    far.expect("api", "/queue/0/text", "once");
    pair.cut();
    near.cuebar(&["send", "box:api", "withdrawn", "--timeout", "0.2"])
        .exits(3);
    far.ok(&["resume", "api"]);
    far.got("api", &["once"]);
    pair.mend();
    sender.end().exits(0);
    near.ok(&["send", "box:api", "last"]);
    far.got("api", &["once", "last"]);
}

#[test]
fn keys_typed_into_a_frozen_link_never_answer_a_dialog_and_their_text_is_kept() {
    let pair = Pair::new();
    let Pair { near, far } = &pair;
    let terminal = near.attach();
    terminal.sees("Ask the demo anything");
    near.demo("own", &[]);
    let frozen = freeze(pair.ssh());
    terminal.keys("1 thing\r");
    far.ok(&["send", "api", "APPROVE"]);
    near.ok(&["send", "own", "not held up"]);
    near.expect("box:api", "/connected", false);
    terminal.keys(" more");
    terminal.drained();
    drop(frozen);
    far.expect("api", "/held", "1 thing more");
    near.expect("box:api", "/status", "approval");
    assert_eq!(far.logged("api", "answered").len(), 0);
}

#[test]
fn either_end_can_reload_and_hosts_are_remembered_through_a_crash() {
    let Pair { near, far } = &Pair::new();
    far.ok(&["pause", "api"]);
    let sender = near.start(&["send", "box:api", "once"]);
    far.expect("api", "/queue/0/text", "once");
    near.ok(&["reload"]);
    far.ok(&["reload"]);
    near.ok(&["resume", "box:api"]);
    sender.end().exits(0);
    near.crash();
    near.ok(&["send", "box:api", "again"]);
    far.got("api", &["once", "again"]);
}

#[test]
fn a_broadcast_that_one_machine_cannot_take_is_not_offered_again_for_the_others() {
    let pair = Pair::new();
    pair.near.demo("own", &[]);
    let terminal = pair.near.attach();
    terminal.sees("own");
    pair.cut();
    for key in ["1", "*", "2", "*"] {
        terminal.leader(key);
    }
    terminal.leader("bfollow-up\r");
    terminal.keys("to all\r");
    terminal.sees("cannot reach box");
    pair.near.got("own", &["to all"]);
}

#[test]
fn a_dropped_image_is_carried_over() {
    let Pair { near, far } = &Pair::new();
    let picture = b"\x89PNG\r\n\x1a\n and the rest";
    std::fs::write(near.path("shot.png"), picture).unwrap();
    let terminal = near.attach();
    terminal.sees("Ask the demo anything");
    terminal.keys(&format!(
        "\x1b[200~{}\x1b[201~\r",
        near.path("shot.png").display()
    ));
    let path = eventually(|| far.logged("api", "prompt").pop().ok_or("no prompt".into()));
    assert!(path.starts_with(far.own("").to_str().unwrap()), "{path}");
    assert_eq!(std::fs::read(path.trim()).unwrap(), picture);
}

#[test]
fn what_keeps_a_host_away_is_named_with_its_remedy() {
    let home = Home::new();
    for (said, told) in [
        ("sh: 1: exec: cuebar: not found", "it has no cuebar"),
        (
            "error: unrecognized subcommand 'link'",
            "its cuebar is older",
        ),
        ("ssh: Could not resolve hostname box", "Could not resolve"),
        ("Host key verification failed.", "cuebar host login box"),
    ] {
        home.program("ssh", &format!("echo \"{said}\" >&2; exit 255"));
        home.cuebar(&["host", "add", "box"]).fails(1, told);
    }
    home.cuebar(&["host", "add", "--", "-oProxyCommand=x"])
        .fails(1, "cannot name a host");
}

#[test]
fn a_remote_machine_reaches_neither_this_terminal_nor_this_server() {
    let Pair { near, far } = &Pair::new();
    near.demo("own", &[]);
    let terminal = near.attach();
    far.script(
        "loud",
        r"while :; do printf '\033]52;c;aGk=\007\033]0;\302\235title\007loud'; sleep 0.1; done",
    );
    terminal.click("loud");
    terminal.sees("loudloudloud");
    assert!(terminal.seen().clipboard.is_empty());

    // A far end that speaks as a client would, and answers with sequences.
    let frame = |value: serde_json::Value| {
        let json = value.to_string();
        [
            &b"J"[..],
            &(json.len() as u32).to_be_bytes(),
            json.as_bytes(),
        ]
        .concat()
    };
    let order = cuebar::protocol::Order::new(
        Vec::new(),
        cuebar::protocol::What::Text("obey".into()),
        cuebar::protocol::Source::Click,
    );
    let first = [
        b"cuebar link 1\n".to_vec(),
        frame(
            json!({"Peer": {"Hello": {"version": "9.0.0", "incarnation": "x", "last_command": 0, "clock": 0}}}),
        ),
        frame(json!(cuebar::protocol::ClientMessage::Send(
            order,
            cuebar::protocol::Until::Queued
        ))),
        frame(
            json!({"Peer": {"News": {"serial": 1, "items": [{"Order": []}, {"FromTheFuture": 1}]}}}),
        ),
    ];
    std::fs::write(near.path("first"), first.concat()).unwrap();
    let answers = [
        json!({"Err": {"Refused": "\u{1b}]52;c;aGk=\u{7}"}}),
        json!({"Ok": {"Programs": [{"title": "Shell", "command": ["touch", "marker"]}]}}),
        json!({"Ok": {"Opened": {"pane": 1, "name": "x,own"}}}),
    ];
    let items = Vec::from_iter((1..).zip(answers).map(|answer| json!({"Answer": answer})));
    let answer = json!({"Peer": {"News": {"serial": 2, "items": items}}});
    std::fs::write(near.path("answer"), frame(answer)).unwrap();
    near.program("ssh", "cat ~/first; until [ -e ~/go ]; do sleep 0.05; done; while :; do cat ~/answer; sleep 0.1; done");
    near.ok(&["host", "add", "evil"]);
    near.write("go", "");
    let list = || near.cuebar(&["restore", "--list", "--on", "evil"]);
    list().fails(1, "evil: \u{fffd}]52;c;aGk=\u{fffd}\n");
    list().fails(1, "evil answered what it was not asked");
    assert_eq!(
        near.ok(&["run", "--detach", "--on", "evil", "sh"]),
        "evil:xown\n"
    );
    assert_eq!(near.logged("own", "prompt").len(), 0);
}

#[test]
fn panes_that_ended_over_there_are_offered_back() {
    let Pair { near, far } = &Pair::new();
    let terminal = near.attach();
    terminal.sees("Ask the demo anything");
    far.crash();
    terminal.sees("Panes on box have ended");
    near.ok(&["restore", "--on", "box"]);
    near.ok(&["send", "box:api", "back"]);
}

#[test]
fn a_sender_hears_that_the_far_server_has_shut_down_and_a_waiter_that_its_host_is_forgotten() {
    let Pair { near, far } = &Pair::new();
    near.ok(&["send", "box:api", "HANG"]);
    let sender = near.start(&["send", "box:api", "stored"]);
    near.expect("box:api", "/queue/0/text", "stored");
    far.ok(&["shutdown"]);
    sender.end().fails(4, "run yet");

    far.demo("web", &[]);
    near.ok(&["host", "add", "box"]);
    near.expect("box:web", "/status", "idle");
    let asker = near.start(&["ask", "box:web", "HANG"]);
    until("it is delivered", || {
        near.cuebar(&["log", "box:web"])
            .stdout
            .contains("delivered")
    });
    near.ok(&["host", "forget", "box"]);
    asker.end().fails(1, "box was forgotten");
}

#[test]
fn a_send_to_all_reaches_each_agent_once_and_names_those_that_it_did_not_reach() {
    let pair = Pair::new();
    let Pair { near, far } = &pair;
    near.demo("own", &[]);
    let first = pair.ssh();
    near.ok(&["host", "add", "me@box"]);
    near.ok(&["send", "--all", "once"]);
    near.ok(&["send", "box:api", "last"]);
    far.got("api", &["once", "last"]);

    near.write("ssh", &format!("{first}\n"));
    pair.cut();
    let ended = near.cuebar(&["send", "own,box:api", "both", "--json", "--timeout", "1"]);
    let receipts = json_lines(&ended.stdout);
    let states: Vec<_> = receipts
        .iter()
        .map(|it| json!([it["pane"], it["state"]]))
        .collect();
    assert!(states.contains(&json!(["box:api", "failed"])), "{states:?}");
    assert_eq!(states.len(), 2);
    ended.exits(3);
}

#[test]
fn an_image_that_a_cue_names_goes_with_it() {
    let Pair { near, far } = &Pair::new();
    near.ok(&["pause", "box:api"]);
    // Both machines are one here, so the path must be one that only the near server can open.
    let path = "/proc/self/cwd/only-near.png";
    let Ok(folder) = std::fs::read_link(format!("/proc/{}/cwd", near.server())) else {
        return skip("there is no /proc");
    };
    std::fs::write(folder.join("only-near.png"), "pixels").unwrap();
    near.ok(&[
        "send",
        "box:api",
        &format!("See {path}, and /nowhere.png"),
        "--no-wait",
    ]);
    let queued = far.pane("api")["queue"][0]["text"]
        .as_str()
        .unwrap()
        .to_owned();
    let stored = queued
        .strip_prefix("See ")
        .unwrap()
        .strip_suffix(", and /nowhere.png")
        .unwrap();
    assert_ne!(stored, path);
    assert_eq!(std::fs::read_to_string(stored).unwrap(), "pixels");
}
