//! What macOS does differently, imitated.

use std::io::Write;
use std::os::unix::net::UnixListener;

use rustix::fs::{FlockOperation, fcntl_lock};

use crate::harness::*;

#[test]
fn an_agent_knows_that_it_runs_in_terminal_app() {
    let mut home = Home::new();
    home.set("TERM_PROGRAM", "Apple_Terminal");
    home.script("out", "echo $TERM_PROGRAM >seen; cat");
    assert_eq!(home.lines_in("seen"), "Apple_Terminal");
}

/// A full backlog refuses a client there, as a socket with no listener does here.
#[test]
fn a_client_that_is_refused_tries_again_while_a_server_holds_the_lock() {
    let home = Home::new();
    std::fs::create_dir(home.own("run")).unwrap();
    let lock = std::fs::File::create(home.own("lock")).unwrap();
    fcntl_lock(&lock, FlockOperation::LockExclusive).unwrap();
    drop(UnixListener::bind(home.own("run/socket")).unwrap());
    let client = home.start(&["list"]);
    std::thread::sleep(std::time::Duration::from_millis(300));

    let listener = UnixListener::bind(home.own("run/new")).unwrap();
    listener.set_nonblocking(true).unwrap();
    std::fs::rename(home.own("run/new"), home.own("run/socket")).unwrap();
    let (mut socket, _) = eventually(|| listener.accept().map_err(|error| error.to_string()));
    writeln!(socket, "someone else").unwrap();
    client.end().fails(1, "not a cuebar socket");
}

#[test]
fn the_finders_files_do_not_keep_a_worktree() {
    let home = Home::with_task();
    home.write("shop/.git/info/exclude", ".DS_Store\n");
    home.write(&format!("{TREE}/.DS_Store"), "");
    home.sh("cd shop; cuebar worktree remove fix --force");
    assert!(!home.path(TREE).exists());
}
