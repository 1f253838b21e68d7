//! `cuebar demo`, followed as it is written, and what it leaves behind.

use std::path::{Path, PathBuf};

use rustix::process::Signal;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::harness::*;

/// A git config with no identity, and with signing and hooks that always fail.
const HOSTILE_GIT_CONFIG: &str = "[user]\nuseConfigOnly = true\n[commit]\ngpgSign = true\n\
    [gpg]\nprogram = refuse\n[merge]\nverifySignatures = true\n[core]\nhooksPath = ~/hooks\n";

/// A home with git, and with a folder of its own for temporary files.
fn home() -> Home {
    let mut home = Home::new();
    assert!(home.offers("git mkdir rm ln grep"));
    home.write(".gitconfig", HOSTILE_GIT_CONFIG);
    home.program("refuse", "exit 1");
    home.sh("mkdir tmp hooks; for hook in pre-commit pre-merge-commit post-checkout; do ln -s ../../bin/refuse hooks/$hook; done");
    let tmp = home.path("tmp");
    home.set("TMPDIR", tmp.to_str().unwrap());
    home
}

/// The tour's folder. If the test fails, dropping this stops the tour's server.
struct TourFolder(PathBuf);

impl Drop for TourFolder {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let mut command = std::process::Command::new(CUEBAR);
            let _ = command
                .arg("shutdown")
                .env("CUEBAR_HOME", self.0.join("home"))
                .output();
        }
    }
}

/// Starts the tour at 80 by 24, and returns its terminal and its folder.
fn start(home: &Home) -> (Terminal, TourFolder) {
    let terminal = Terminal::open(home.command("cuebar", &["demo"]), 80, 24);
    let folder = folder_of_tour(home);
    terminal.sees("Step 1 of 4");
    // The server and two agents.
    until("the tour runs", || processes_in(&folder.0).len() >= 3);
    (terminal, folder)
}

fn folder_of_tour(home: &Home) -> TourFolder {
    TourFolder(eventually(|| {
        entries(&home.path("tmp")).pop().ok_or("no folder".into())
    }))
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

/// The processes that work in `folder`, also after it has been deleted.
fn processes_in(folder: &Path) -> Vec<u32> {
    let mut system = System::new().unwrap();
    let wanted = ProcessRefreshKind::nothing().without_tasks();
    let wanted = wanted.with_cwd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    let is_inside = |it: &&sysinfo::Process| it.cwd().is_some_and(|cwd| cwd.starts_with(folder));
    let inside = system.processes().values().filter(is_inside);
    inside.map(|it| it.pid().as_u32()).collect()
}

#[track_caller]
fn nothing_is_left(home: &Home, folder: &TourFolder) {
    becomes(|| processes_in(&folder.0), [0; 0]);
    becomes(|| entries(&home.path("tmp")).len(), 0);
}

#[test]
fn the_tour_leads_from_a_task_to_merged_and_spares_what_is_real() {
    let home = home();
    home.demo("real", &[]);
    home.expect("real", "/status", "idle");
    let real = home.pid("real");
    let (mut terminal, folder) = start(&home);
    let git = |arguments| home.sh(&format!("git -C {}/shop {arguments}", folder.0.display()));
    terminal.sees("That ends everything in the tour, even a real");

    terminal.leader("n");
    terminal.sees("Demo agent");
    terminal.keys("Add sales tax\r");
    terminal.sees("Allow");
    terminal.sees("press ← and Enter");
    terminal.keys("\x1b[D\r");
    terminal.sees("Step 2 of 4");
    terminal.sees("A test fails");
    terminal.sees("choose sales-tax");

    terminal.leader("o");
    terminal.sees("needs your approval");
    terminal.sees("`sh test.sh` passed");
    terminal.sees("choose sales-tax");
    lacks(&terminal.screen(), " real  ");
    terminal.keys("\x1b[B");
    terminal.sees("Tour: Enter shows the diff");
    terminal.keys("\r");
    terminal.sees("press L, then Enter to merge, and Enter to clean up.");
    lacks(&git("show main:cart.py"), "TAX");
    terminal.keys("L");
    terminal.sees("must pass on the merged result");
    terminal.keys("\r");
    terminal.sees("Deletes the branch sales-tax");
    terminal.keys("\r");
    terminal.sees("Step 4 of 4");
    has(
        &git("show main:cart.py"),
        "round(subtotal(items) * (1 + TAX)",
    );
    has(
        &git("log --format=%s main"),
        "Round the total to cents\nAdd sales tax\n",
    );
    becomes(|| git("branch --list sales-tax"), "");
    lacks(&git("worktree list"), "sales-tax");

    terminal.leader("1");
    terminal.loses("New task");
    terminal.sees("Type half a sentence");
    terminal.keys("rename the par");
    terminal.sees("then r");
    terminal.leader("r");
    terminal.sees("/review waits for your draft");
    terminal.keys("ser\r");
    terminal.sees("You said: rename the parser");
    terminal.sees("That is the tour");

    assert_eq!(home.panes().len(), 1);
    terminal.leader("d");
    assert_eq!(terminal.ends(), 0);
    terminal.sees("The tour has ended");
    lacks(&terminal.screen(), "come back");
    terminal.is_put_back();
    nothing_is_left(&home, &folder);
    assert_eq!((home.panes().len(), home.pid("real")), (1, real));
    assert!(home.receipts().is_empty());
    assert!(!home.own("state/allowed").exists() && !home.own("state/last-agents").exists());
    assert_eq!(home.read(".gitconfig"), HOSTILE_GIT_CONFIG);
}

#[test]
fn a_signal_ends_the_tour_and_leaves_nothing() {
    let home = home();
    for ending in [Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL] {
        let (mut terminal, folder) = start(&home);
        signal(terminal.pid(), ending);
        assert_eq!(terminal.ends() == 0, ending != Signal::KILL);
        nothing_is_left(&home, &folder);
    }
    assert!(entries(&home.own("")).is_empty());
}

#[test]
fn stopping_a_pane_that_runs_the_tour_leaves_nothing() {
    let home = home();
    home.ok(&[
        "run",
        "--detach",
        "--name",
        "outer",
        "--",
        "sh",
        "-c",
        "cuebar demo; read x",
    ]);
    let folder = folder_of_tour(&home);
    until("the tour runs", || processes_in(&folder.0).len() >= 3);
    home.ok(&["stop", "outer"]);
    nothing_is_left(&home, &folder);
}

#[test]
fn a_signal_while_the_tour_starts_leaves_nothing() {
    let home = home();
    let mut terminal = home.terminal("cuebar", &["demo"]);
    let folder = folder_of_tour(&home);
    signal(terminal.pid(), Signal::TERM);
    terminal.ends();
    nothing_is_left(&home, &folder);
}

#[test]
fn the_tour_names_the_users_leader_unless_a_cuebar_around_it_would_take_that() {
    let mut home = home();
    home.configure("leader = 'ctrl+b'\n[keys]\ndetach = 'D'");
    for (name, key) in [("Ctrl+B", "\x02"), ("Ctrl+G", "\x07")] {
        let (mut terminal, _folder) = start(&home);
        terminal.sees(&format!("To leave, press {name} then d"));
        terminal.keys(&format!("{key}d"));
        assert_eq!(terminal.ends(), 0);
        home.set("CUEBAR_PANE", "shell");
    }
}

#[test]
fn the_tour_says_that_git_is_missing() {
    let home = home();
    home.sh("rm ../bin/git");
    let mut terminal = home.terminal("cuebar", &["demo"]);
    assert_eq!(terminal.ends(), 1);
    terminal.sees("the tour needs git, and none was found");
    assert!(entries(&home.path("tmp")).is_empty());
}
