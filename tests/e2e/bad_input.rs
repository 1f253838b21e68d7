//! Bad input gets its cause and an exit code, and ends no pane.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};

use crate::harness::*;

#[test]
fn each_mistake_is_named_and_ends_no_pane() {
    let home = Home::with_demo(&[]);
    let pid = home.pid("api");
    home.write("plain", "not a program");
    let mistakes = [
        (
            "send nope hi",
            1,
            "no pane named \"nope\"; the panes are api",
        ),
        ("send api,nope hi", 1, "nope"),
        ("do nope model", 1, "nope"),
        ("do api dance", 1, "no action named \"dance\""),
        ("cancel api 99", 1, "no cue 99"),
        ("run --detach no-such-program", 1, "no-such-program"),
        ("run --detach ./plain", 1, "not an executable"),
        ("run --detach --cwd no/such/folder sh", 1, "no/such/folder"),
        ("run --detach --cwd plain sh", 1, "plain"),
        ("run --detach --profile nope sh", 1, "nope"),
        ("run --detach --name api sh", 1, "already"),
        ("run --detach --name a,b sh", 1, "comma"),
        ("run --detach --worktree fix sh", 1, "worktree"),
        ("run sh", 1, "no terminal"),
        ("demo", 1, "no terminal"),
        ("", 1, "no terminal"),
        ("run --detach --size 0x5 sh", 2, "120x40"),
        ("run", 2, "COMMAND"),
        ("send api", 2, "PANE TEXT"),
        ("send api two words", 2, "quotes"),
        ("send api hi --timeout soon", 2, "seconds"),
        ("send api hi --timeout 1 --no-wait", 2, "--no-wait"),
        ("wait api --for asleep", 2, "approval"),
        ("lsit", 2, "list"),
    ];
    for (line, code, cause) in mistakes {
        let outcome = home.cuebar(&line.split_whitespace().collect::<Vec<_>>());
        assert_eq!(outcome.fails(code, cause).stdout, "", "{line}");
    }
    for command in [
        "read", "stop", "resume", "cancel", "wait", "explain", "events", "log", "capture",
    ] {
        home.cuebar(&[command, "nope"])
            .fails(1, "no pane named \"nope\"");
    }
    assert_eq!((home.panes().len(), home.pid("api")), (1, pid));
    assert!(home.receipts().is_empty());
}

#[test]
fn without_a_server_questions_are_answered_and_start_none() {
    let home = Home::new();
    assert_eq!(home.ok(&["list", "--json"]), "[]\n");
    assert_eq!(home.ok(&["log"]) + &home.ok(&["shutdown"]), "");
    home.cuebar(&["send", "api", "hi"])
        .fails(1, "no pane is open");
    home.cuebar(&["send", "--all", "hi"]).fails(1, "no agent");
    assert!(!home.own("run").exists());
}

#[test]
fn a_stale_socket_is_replaced_in_a_folder_that_only_the_user_can_enter() {
    let home = Home::new();
    std::fs::create_dir(home.own("run")).unwrap();
    drop(UnixListener::bind(home.own("run/socket")).unwrap());
    home.script("cat", "cat");
    assert_eq!(home.panes().len(), 1);
    assert_eq!(
        home.own("run").metadata().unwrap().permissions().mode() & 0o777,
        0o700
    );
}

#[test]
fn a_home_too_long_for_a_socket_works_and_one_that_is_a_file_is_named() {
    let mut home = Home::new();
    home.write("file", "");
    home.set("CUEBAR_HOME", "file");
    home.cuebar(&["run", "--detach", "cat"])
        .fails(1, "file/state");
    home.set("CUEBAR_HOME", &"long folder/".repeat(15));
    home.demo("api", &[]);
    home.ok(&["send", "api", "hello"]);
}

#[test]
fn nonsense_on_the_socket_costs_only_that_connection() {
    let home = Home::new();
    home.script("cat", "cat");
    for nonsense in [
        &b"GET / HTTP/1.1\r\n\r\n"[..],
        b"J\0\0\0\x02{}",
        b"?\0\0\0\0",
    ] {
        let mut socket = BufReader::new(UnixStream::connect(home.own("run/socket")).unwrap());
        socket.read_line(&mut String::new()).unwrap();
        socket.get_mut().write_all(nonsense).unwrap();
        let mut answer = Vec::new();
        socket.read_to_end(&mut answer).unwrap();
        has(&String::from_utf8_lossy(&answer), "Error");
    }
    assert!(runs(home.pid("cat")));
}

#[test]
fn a_server_of_another_version_is_named_and_left_running_until_a_shutdown() {
    for (version, protocol) in [("0.0.1", 0), ("99.0.0", 99)] {
        let home = Home::new();
        let stand_in = Job::start(home.command("sleep", &["600"]), b"");
        let pid = stand_in.pid();
        std::fs::create_dir(home.own("run")).unwrap();
        let listener = UnixListener::bind(home.own("run/socket")).unwrap();
        listener.set_nonblocking(true).unwrap();
        let server = std::thread::spawn(move || {
            let mut clients = Vec::new();
            until("it is shut down", || {
                if let Ok((mut client, _)) = listener.accept() {
                    writeln!(client, "cuebar {version} {protocol} {pid}").unwrap();
                    clients.push(client);
                }
                !runs(pid)
            });
        });
        for command in [
            &["send", "api", "hi"][..],
            &["list"],
            &["run", "--detach", "cat"],
        ] {
            let refused = home
                .cuebar(command)
                .fails(1, version)
                .fails(1, env!("CARGO_PKG_VERSION"));
            has(
                &refused.stderr,
                "`cuebar shutdown` and then `cuebar restore`",
            );
        }
        let mut terminal = home.terminal("cuebar", &[]);
        assert_eq!(terminal.ends(), 1);
        terminal.sees(version);
        assert!(runs(pid));
        home.ok(&["shutdown"]);
        server.join().unwrap();
    }
}

#[test]
fn panes_still_open_after_the_binary_has_been_replaced() {
    let home = Home::new();
    assert!(home.offers("cp rm"));
    home.sh(&format!(
        "cp '{CUEBAR}' old; ./old run --detach cat; rm old; cp '{CUEBAR}' old"
    ));
    let terminal = home.attach();
    terminal.keys("still here");
    terminal.sees("still here");
    home.demo("api", &[]);
    home.ok(&["send", "api", "hello"]);
}
