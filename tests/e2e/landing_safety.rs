//! What lands is what was shown and is the task's own, and a landing can be taken back.

use crate::harness::*;

fn log(home: &Home) -> String {
    home.sh("git -C shop log --format=%s main")
}

/// `shop` follows `origin`, and a colleague has pushed `theirs` since it was last fetched.
fn with_colleague(home: &Home) {
    home.sh("git clone -q --bare shop origin; git clone -q origin colleague; cd shop; git remote add origin ~/origin; git fetch -q; git branch -qu origin/main");
    home.commit("colleague", "theirs", "x\n");
    home.sh("git -C colleague push -q");
}

#[test]
fn the_base_belongs_to_the_worktree_also_to_one_that_0_2_made() {
    for is_old in [false, true] {
        let home = Home::with_shop();
        home.sh("git -C shop branch dev");
        home.task("fix", &["--base", "dev"]).exits(0);
        if is_old {
            std::fs::remove_file(home.path("shop/.git/worktrees/fix/cuebar-task.json")).unwrap();
        }
        home.sh(&format!("git -C {TREE} checkout -qb feat/own"));
        home.commit(TREE, "b", "b\n");
        home.ok(&["stop", "fix"]);
        has(
            &home.sh("cd shop; cuebar land feat/own"),
            "of feat/own into dev",
        );
    }
}

#[test]
fn a_commit_that_comes_after_land_has_opened_does_not_land_unseen() {
    let home = Home::with_task();
    home.commit(TREE, "shown", "x\n");
    // With this lock held, a landing waits for its turn.
    home.sh("mkdir -p shop/.git/cuebar");
    let other_landing = std::fs::File::open(home.path("shop/.git/cuebar")).unwrap();
    other_landing.lock().unwrap();
    let terminal = home.attach();
    terminal.sees("Changes");
    terminal.leader("L");
    terminal.click(" Merge ");
    home.expect("fix", "/state", "working");
    home.commit(TREE, "unseen", "x\n");
    other_landing.unlock().unwrap();
    terminal.sees("fix has changed since");
    terminal.sees("2 commits ahead");
    assert!(!home.path("shop/shown").exists());
}

#[test]
fn land_commits_with_the_persons_message_and_undo_takes_the_landing_back() {
    let home = Home::with_task();
    home.write(&format!("{TREE}/b"), "b\n");
    let terminal = home.attach();
    terminal.sees("Changes");
    terminal.leader("L");
    terminal.sees("Message");
    terminal.keys("It's $(b)\r");
    terminal.click(" Merge ");
    terminal.sees("Clean up the worktree?");
    has(&log(&home), "It's $(b)");
    terminal.click(" Undo ");
    terminal.sees("Took back the landing of fix");
    assert!(!home.path("shop/b").exists());
    assert_eq!(home.sh("git -C shop status --porcelain"), "");
}

#[test]
fn an_unfinished_rebase_and_conflict_markers_are_named() {
    let home = Home::with_task();
    home.commit(TREE, "a", "theirs\n");
    home.commit("shop", "a", "ours\n");
    home.sh(&format!("git -C {TREE} rebase main || true"));
    home.cuebar(&["land", "fix"])
        .fails(1, "fix is in the middle of a rebase");
    home.sh(&format!(
        "cd {TREE}; git add a; GIT_EDITOR=: git rebase --continue"
    ));
    home.cuebar(&["land", "fix"])
        .fails(1, "conflict markers in a");
}

#[test]
fn undo_brings_back_a_branch_and_keeps_edits_but_not_after_a_move_or_a_push() {
    let home = Home::with_task();
    let undo = || {
        Job::start(
            home.command("sh", &["-c", "cd shop; cuebar land --undo"]),
            b"",
        )
        .end()
    };
    undo().fails(1, "has landed nothing");
    let before = log(&home);
    home.commit(TREE, "b", "b\n");
    home.ok(&["land", "fix", "--squash"]);
    home.sh("cd shop; cuebar worktree remove fix; echo staged >a; git add a; echo edited >a; echo mine >b");
    undo().fails(1, "files that would change: b");
    home.sh("git -C shop checkout b");
    has(&undo().exits(0).stdout, "on the branch fix");
    assert_eq!(log(&home), before);
    assert_eq!(
        home.sh("cd shop; git show fix:b :a; cat a"),
        "b\nstaged\nedited\n"
    );
    undo().fails(1, "taken back already");

    home.task("fix", &[]).exits(0);
    home.ok(&["land", "fix"]);
    home.sh("git init -q --bare origin; cd shop; git remote add origin ~/origin; git push -q origin main");
    undo().fails(1, "pushed to origin/main");
    home.commit("shop", "c", "c\n");
    undo().fails(1, "has moved since");
}

#[test]
fn a_squash_holds_nobody_elses_commits() {
    let home = Home::with_task();
    with_colleague(&home);
    home.commit(TREE, "mine", "x\n");
    home.sh(&format!("cd {TREE}; git pull -q --rebase origin main"));
    home.ok(&["send", "fix", "hello"]);
    home.ok(&["wait", "fix"]);
    home.expect("fix", "/changes/files", 1);
    home.expect("fix", "/changes/ahead", 1);

    home.commit("shop", "local", "x\n");
    home.cuebar(&["land", "fix", "--squash"])
        .fails(1, "a squash would swallow them");
    home.sh("git -C shop reset -q --hard HEAD~");
    home.ok(&["land", "fix", "--squash"]);
    assert_eq!(home.sh("git -C shop show --format= --name-only"), "mine\n");
    assert_eq!(home.read("shop/theirs"), "x\n");
}

#[test]
fn work_that_was_squashed_on_the_remote_and_edited_since_counts_as_landed() {
    let home = Home::with_task();
    with_colleague(&home);
    home.commit(TREE, "b", "first\n");
    home.commit(TREE, "b", "second\n");
    home.commit("colleague", "b", "second\n");
    home.commit("colleague", "b", "third\n");
    home.sh("git -C colleague push -q");
    home.cuebar(&["land", "fix"])
        .fails(1, "origin/main has all that fix has");
}

#[test]
fn a_fetch_that_fails_is_shown_and_blocks_nothing() {
    let home = Home::with_task();
    with_colleague(&home);
    home.sh("mv origin gone");
    home.commit(TREE, "b", "b\n");
    has(
        &home.cuebar(&["land", "fix"]).exits(0).stderr,
        "origin/main was not fetched",
    );
}

#[test]
fn a_landing_that_was_killed_while_it_wrote_files_is_taken_back_at_the_next_start() {
    let home = Home::with_task();
    for (name, text) in [
        ("a", "new\n"),
        ("b/c", "c\n"),
        ("d", "d\n"),
        ("z.slow", "z\n"),
    ] {
        home.commit(TREE, name, text);
    }
    home.write("shop/.git/info/attributes", "*.slow filter=slow");
    home.sh(
        "git -C shop config filter.slow.smudge 'cat >/dev/null; echo $$ >~/writing; sleep 100'",
    );
    let landing = home.start(&["land", "fix"]);
    let filter = rustix::process::Pid::from_raw(home.lines_in("writing").parse().unwrap());
    let group = rustix::process::getpgid(filter).unwrap();
    home.crash();
    rustix::process::kill_process_group(group, rustix::process::Signal::KILL).unwrap();
    landing.end().exits(1);
    assert_eq!(home.read("shop/a"), "new\n");
    home.write("shop/d", "written after the crash\n");

    home.sh("cd shop; cuebar worktree list");
    becomes(|| home.sh("git -C shop status --porcelain"), "?? d\n");
    until("git is free", || {
        !home.path("shop/.git/index.lock").exists()
    });
    assert_eq!(home.read("shop/d"), "written after the crash\n");
}

#[test]
fn each_task_has_ports_of_its_own_for_its_panes_and_checks() {
    let home = Home::with_task();
    home.task("other", &[]).exits(0);
    home.ok(&[
        "run",
        "--detach",
        "--cwd",
        TREE,
        "sh",
        "-c",
        "echo $CUEBAR_PORT >~/pane",
    ]);
    for name in ["fix", "other"] {
        home.ok(&[
            "send",
            name,
            "hello",
            "--if",
            &format!("echo $CUEBAR_PORT >~/{name}"),
        ]);
    }
    let port = |name: &str| home.lines_in(name).parse::<u16>().unwrap();
    assert_eq!(port("pane"), port("fix"));
    assert!(port("fix").abs_diff(port("other")) >= 10);
}

#[test]
fn no_pane_or_check_is_told_to_ask_for_a_passphrase_on_the_outer_terminal() {
    let mut home = Home::new();
    home.set("GPG_TTY", "/dev/outer");
    home.demo("api", &[]);
    home.script(
        "shell",
        "[ \"$GPG_TTY\" -ef /dev/stdin ] && echo own >~/pane",
    );
    home.ok(&["send", "api", "hello", "--if", "[ -z \"$GPG_TTY\" ]"]);
    assert_eq!(home.lines_in("pane"), "own");
}
