//! Starting the server anew, and restarting agents, with nothing lost.

use cuebar::persist::Cause;
use cuebar::persist::handover::Handover;
use cuebar::protocol::Await;
use std::io::Cursor;

use crate::harness::*;

/// A copy of the binary, as another release's would be.
fn install(home: &Home, name: &str) -> String {
    let path = home.path(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::hard_link(CUEBAR, &path)
        .or_else(|_| std::fs::copy(CUEBAR, &path).map(drop))
        .unwrap();
    path.display().to_string()
}

#[test]
fn processes_drafts_queues_windows_and_waiting_scripts_all_carry_on() {
    let home = Home::with_demo(&[]);
    let (terminal, pid) = (home.attach(), home.pid("api"));
    terminal.keys("half a sen");
    home.shows("api", "half a sen");
    let (sender, events) = (
        home.start(&["send", "api", "queued"]),
        home.start(&["events"]),
    );
    until("it listens", || !events.so_far().stdout.is_empty());
    home.expect("api", "/queue/0/reason", "draft");
    let before = home.pane("api");
    home.ok(&["reload"]);
    until("it is logged", || {
        home.read("../cuebar/state/server.log")
            .contains("reloaded as")
    });
    assert_eq!(home.pane("api"), before);
    terminal.sees("waits for your draft");
    terminal.keys("tence\r");
    sender.end().exits(0);
    home.got("api", &["half a sentence", "queued"]);
    until("the events go on", || {
        events.so_far().stdout.contains("delivered")
    });
    assert_eq!(home.pid("api"), pid);
    home.ok(&["stop", "api"]);
    assert!(!runs(pid));
}

/// `CUEBAR_PANES=200` tries the most that a server holds.
#[test]
fn every_cell_and_all_history_are_as_they_were() {
    let count = std::env::var("CUEBAR_PANES").map_or(4, |count| count.parse().unwrap());
    let home = Home::new();
    let names: Vec<_> = (0..count).map(|number| format!("p{number}")).collect();
    for name in &names {
        home.script(name, r"seq -f $CUEBAR_PANE-%g 11000; printf '\033[?2004h\033[1;38;5;99mbold 日本\033[0;4;48;2;1;2;3m e\314\201nd'; cat");
    }
    let look = |name: &String| {
        home.shows(name, "bold");
        let file = home.ok(&["capture", name]);
        (
            home.ok(&["read", "--history", name]),
            home.read(file.trim()),
        )
    };
    let before: Vec<_> = names.iter().map(look).collect();
    assert!(before[0].0.lines().count() >= 10_000 && before[0].1.contains("99m"));
    home.ok(&["reload"]);
    assert!(names.iter().map(look).eq(before));
}

#[test]
fn no_delivery_is_cut_however_often_it_reloads() {
    let home = Home::with_demo(&[]);
    let prompts: Vec<_> = (0..8).map(|number| format!("cue {number}")).collect();
    prompts
        .iter()
        .for_each(|prompt| _ = home.queue("api", prompt));
    until("the queue is empty", || {
        home.ok(&["reload"]);
        home.pane("api")["queue"] == serde_json::json!([])
    });
    assert_eq!(home.logged("api", "prompt"), prompts);
    becomes(
        || {
            home.receipts()
                .iter()
                .filter(|it| it["state"] == "delivered")
                .count()
        },
        8,
    );
}

#[test]
fn a_binary_that_cannot_take_over_changes_nothing() {
    let home = Home::with_demo(&[]);
    for (script, why) in [
        (
            "echo 'cuebar: cannot load the state' >&2; exit 1",
            "cannot load the state",
        ),
        ("exit 0", "cannot take over"),
        ("kill -SEGV $$", "SIGSEGV"),
    ] {
        home.program("broken", script);
        let mut link = cuebar::client::ServerConnection::connect(&home.own("run"))
            .unwrap()
            .unwrap();
        link.send(&cuebar::protocol::ClientMessage::Reload {
            program: home.path("../bin/broken"),
            is_optional: false,
        })
        .unwrap();
        let cuebar::client::ReceiveResult::Message(cuebar::protocol::ServerMessage::Error(fault)) =
            link.receive(None, None).unwrap()
        else {
            panic!("{script} took over")
        };
        has(&fault.to_string(), why);
    }
    home.ok(&["send", "api", "still here"]);
}

#[test]
fn hooks_work_and_a_reload_does_after_the_servers_binary_is_deleted() {
    let mut home = Home::new();
    home.write(
        "../cuebar/agents/talker.toml",
        include_str!("fixtures/talker.toml"),
    );
    home.program(
        "talker",
        r#"read line; echo '{"conversation": "talk"}' | sh -c "$TALKER_HOOK"; cat"#,
    );
    let (old, own) = (
        install(&home, "old/cuebar"),
        home.env["CUEBAR_HOME"].clone(),
    );
    home.set("CUEBAR_HOME", "../cuebar");
    home.sh(&format!("{old} run --detach talker"));
    home.set("CUEBAR_HOME", &own);
    std::fs::remove_file(old).unwrap();
    let terminal = home.attach();
    terminal.keys("\r");
    home.expect("talker", "/guessed", false);
    home.ok(&["reload"]);
    home.script("after-it", "cat");
    has(&home.read("../cuebar/state/state.json"), "after-it");
}

#[test]
fn a_restart_waits_until_it_costs_nothing_and_the_queue_goes_on() {
    let home = Home::with_demo(&[]);
    let (terminal, pid) = (home.attach(), home.pid("api"));
    terminal.keys("a draft");
    home.shows("api", "a draft");
    let restart = home.start(&["restart", "--all"]);
    home.expect("api", "/queue/0/reason", "draft");
    home.queue("api", "after it");
    terminal.keys("\r");
    restart.end().exits(0);
    home.got("api", &["a draft", "after it"]);
    assert_eq!(home.logged("api", "outcome")[0], "completed");
    assert_ne!(home.pid("api"), pid);

    home.ok(&["send", "api", "BACKGROUND"]);
    home.ok(&["wait", "api"]);
    home.cuebar(&["restart", "api", "--timeout", "0.5"])
        .exits(3);
}

#[test]
fn an_agent_whose_program_has_gone_is_not_restarted() {
    let home = Home::new();
    home.program("mine", "exec cuebar demo-agent");
    home.ok(&[
        "run",
        "--detach",
        "--name",
        "api",
        "--profile",
        "demo",
        "mine",
    ]);
    home.expect("api", "/status", "idle");
    std::fs::remove_file(home.path("../bin/mine")).unwrap();
    home.cuebar(&["restart", "api"])
        .fails(3, "cannot find the program");
    home.ok(&["ask", "api", "still here"]);
}

#[test]
fn an_agent_in_a_shell_is_not_restarted_over_the_shells_other_jobs() {
    let home = Home::new();
    home.ok(&["run", "--detach", "--name", "api", "sh", "-i"]);
    let terminal = home.attach();
    terminal.sees("ready$");
    terminal.keys("sleep 600 & cuebar demo-agent\r");
    home.expect("api", "/profile", "demo");
    home.cuebar(&["restart", "api"])
        .fails(3, "what its shell runs: sleep");
}

#[test]
fn keys_that_were_meant_for_a_menu_do_not_reach_the_agent_after_a_reload() {
    let home = Home::with_demo(&["--trust"]);
    let terminal = home.attach();
    terminal.leader("enot yet");
    terminal.sees("not yet");
    home.ok(&["reload"]);
    terminal.sees("cuebar was reloaded");
    terminal.keys("1\r");
    terminal.leader("e");
    terminal.sees("not yet");
    assert_eq!(home.logged("api", "answered").len(), 0);
}

/// The fixtures are what servers gave to `cuebar server --trial`. They are never made anew.
const HANDOVER_0_2: &[u8] = include_bytes!("fixtures/handover-0.2.0-busy.cbor");

const HANDOVER_0_3: &[u8] = include_bytes!("fixtures/handover-0.3.0.cbor");

#[test]
fn the_handover_of_0_3_has_its_compressed_history_and_its_waiting_task() {
    let panes = Handover::read(Cursor::new(HANDOVER_0_3))
        .unwrap()
        .core
        .panes;
    let pane = |name: &str| panes.iter().find(|pane| pane.spec.name == name).unwrap();
    let history: cuebar::term::Terminal = pane("long").run.terminal.read().unwrap();
    assert!(!history.can_compress_history());
    assert!(
        history
            .text(true)
            .lines()
            .map(|line| line.parse::<u32>().unwrap())
            .eq(1..=3000)
    );
    assert_eq!(
        pane("sales-tax").spec.planned_worktree().unwrap().branch,
        "sales-tax"
    );
}

#[test]
fn the_state_of_each_release_can_be_taken_over() {
    for fixture in [
        include_bytes!("fixtures/handover-0.2.0.cbor"),
        HANDOVER_0_2,
        HANDOVER_0_3,
    ] {
        let trial = Home::new().piped(fixture, &["server", "--trial"]);
        assert_eq!(trial.exits(0).stdout, "cuebar can take over\n");
    }
}

#[test]
fn the_migration_from_0_2_keeps_the_host_window_scripts_draft_queues_and_failures() {
    let handover = Handover::read(Cursor::new(HANDOVER_0_2)).unwrap();
    let pane = |name: &str| {
        handover
            .core
            .panes
            .iter()
            .find(|pane| pane.spec.name == name)
            .unwrap()
    };
    assert_eq!(pane("typed").gate.draft.before_caret, "half a sen");
    assert!(matches!(
        pane("checked").gate.cues[0].waits[..],
        [Await::Check(_)]
    ));
    assert!(matches!(
        pane("errs").gate.record.setbacks()[0].cause,
        Cause::Turn(_)
    ));
    assert_eq!(
        pane("broken").gate.record.setbacks()[0]
            .check()
            .unwrap()
            .result
            .output,
        "2 failing"
    );
    let history: cuebar::term::Terminal = pane("long").run.terminal.read().unwrap();
    assert_eq!(history.text(true).lines().count(), 5000);
    assert_eq!(&*handover.hosts.hosts[0].panes[0].info.queue[0].text, "far");
    assert_eq!((handover.windows.len(), handover.scripts.len()), (1, 5));
}

#[test]
fn a_handover_with_a_field_that_would_be_dropped_fails_its_trial() {
    let mut bytes = Vec::new();
    Handover::read(Cursor::new(HANDOVER_0_2))
        .unwrap()
        .write(&mut bytes)
        .unwrap();
    Home::new().piped(&bytes, &["server", "--trial"]).exits(0);
    // An `Option` of the gate's, and a field inside the terminal's blob.
    for field in ["retryable", "cell_pixels"] {
        let mut renamed = bytes.clone();
        let at = memchr::memmem::find(&renamed, field.as_bytes()).unwrap();
        renamed[at] = b'x';
        Home::new()
            .piped(&renamed, &["server", "--trial"])
            .fails(1, &format!("x{}`", &field[1..]));
    }
}

#[test]
fn a_handover_that_is_cut_short_or_of_a_later_format_fails_its_trial() {
    let trial = |bytes: &[u8]| Home::new().piped(bytes, &["server", "--trial"]);
    for whole in [HANDOVER_0_2, HANDOVER_0_3] {
        trial(&whole[..whole.len() / 2]).fails(1, "it is damaged");
    }
    trial(b"cuebar handover \x63").fails(1, "a newer cuebar wrote it, in format 99");
}

#[test]
fn a_newer_client_has_an_older_server_reload_before_it_asks_anything() {
    use std::io::{Read, Write};
    let home = Home::new();
    std::fs::create_dir(home.own("run")).unwrap();
    let listener = std::os::unix::net::UnixListener::bind(home.own("run/socket")).unwrap();
    let _client = home.start(&["list"]);
    let (mut socket, _) = listener.accept().unwrap();
    writeln!(
        socket,
        "cuebar 0.1.9 {} 1",
        cuebar::protocol::Greeting::ours().protocol
    )
    .unwrap();
    let mut first = [0; 15];
    socket.read_exact(&mut first).unwrap();
    assert_eq!(&first[5..], br#"{"Reload":"#);
}

#[test]
fn a_script_that_waits_for_a_pane_waits_on_through_a_reload() {
    let home = Home::new();
    home.demo("api", &[]);
    home.ok(&["send", "api", "APPROVE"]);
    let waiter = home.start(&["wait", "api", "--patient"]);
    home.expect("api", "/status", "approval");
    home.ok(&["reload"]);
    let terminal = home.attach();
    terminal.sees("approval");
    terminal.keys("\x1b");
    waiter.end().fails(5, "stopped");
}

#[test]
fn checks_that_have_passed_and_a_go_ahead_stay_as_they_are_through_a_reload() {
    let home = Home::new();
    home.configure("[[commands]]\nname = 'ship'\nsteps = [{ check = 'echo ran >>~/runs' }, { wait = 'me' }, 'Commit']");
    home.demo("api", &[]);
    home.ok(&["do", "api", "ship", "--no-wait"]);
    home.expect("api", "/queue/0/reason", "person");
    home.ok(&["reload"]);
    assert_eq!(home.pane("api")["state"], "needs-you");
    home.ok(&["resume", "api"]);
    home.got("api", &["Commit"]);
    assert_eq!(home.read("runs"), "ran\n");
}
