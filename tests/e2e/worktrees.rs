//! Making, setting up and removing worktrees.

use crate::harness::*;

fn head(home: &Home, folder: &str) -> String {
    home.sh(&format!("git -C {folder} rev-parse HEAD"))
}

#[test]
fn a_task_starts_from_the_main_checkouts_branch_and_never_from_another_tasks() {
    let home = Home::with_task();
    home.commit(TREE, "b", "fix\n");
    home.ok(&[
        "run",
        "--detach",
        "--cwd",
        TREE,
        "--worktree",
        "other",
        "cat",
    ]);
    assert_eq!(head(&home, "shop.worktrees/other"), head(&home, "shop"));
    home.task("stacked", &["--base", "fix", "--prompt", "go"])
        .exits(0);
    assert_eq!(head(&home, "shop.worktrees/stacked"), head(&home, TREE));
    home.got("stacked", &["go"]);

    home.commit("shop.worktrees/stacked", "c", "c\n");
    home.expect("stacked", "/last_outcome", "completed");
    home.sh("cd shop; cuebar worktree remove stacked");
    home.task("stacked", &[]).exits(0);
    let listed: serde_json::Value =
        serde_json::from_str(&home.sh("cd shop; cuebar worktree list --json")).unwrap();
    let stacked = listed
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["branch"] == "stacked")
        .unwrap();
    assert_eq!(
        (&stacked["base"], &stacked["changes"]["ahead"]),
        (&"fix".into(), &1.into())
    );
}

#[test]
fn a_branch_of_a_remote_is_checked_out_even_in_a_shallow_clone_that_never_fetched_it() {
    let home = Home::with_shop();
    home.sh("mv shop origin; git clone -q --depth 1 file://$PWD/origin shop; git -C origin checkout -qb theirs");
    home.commit("origin", "b", "theirs\n");
    home.task("theirs", &[]).exits(0);
    assert_eq!(home.read("shop.worktrees/theirs/b"), "theirs\n");
}

#[test]
fn every_layout_of_a_repository_gets_a_worktree() {
    for (layout, made) in [
        ("git clone -q --bare first shop", TREE),
        (
            "mkdir shop; git clone -q --bare first shop/.bare; echo 'gitdir: .bare' >shop/.git",
            TREE,
        ),
        ("git clone -q --separate-git-dir elsewhere first shop", TREE),
        (
            "git clone -q first real; git -C real worktree add -q ../shop",
            "real.worktrees/fix",
        ),
        (
            "git init -q outer; git -C outer submodule -q add ../first inner; ln -s outer/inner shop",
            "outer/inner.worktrees/fix",
        ),
    ] {
        let home = Home::with_shop();
        assert!(home.offers("ln"));
        home.sh(&format!("mv shop first; {layout}"));
        home.task("fix", &[]).exits(0);
        home.expect("fix", "/branch", "fix");
        let folder = home.pane("fix")["cwd"].as_str().unwrap().to_owned();
        assert!(folder.ends_with(made), "{layout}: {folder}");
        assert_eq!(
            home.read(&format!("{folder}/a")),
            "one\ntwo\nthree\n",
            "{layout}"
        );
    }
}

#[test]
fn submodules_come_along_and_a_branchs_list_of_them_runs_and_changes_nothing() {
    let home = Home::with_shop();
    home.sh("git clone -q shop lib; cd shop; git remote add origin ../lib; git submodule -q add ../lib lib; git commit -qm lib");
    let list = home.read("shop/.gitmodules");
    home.commit(
        "shop",
        ".gitmodules",
        &format!("[submodule \"lib.update=!touch ~/ran #\"]\npath = .\nurl = x\n{list}"),
    );
    home.task("fix", &[]).exits(0);
    assert_eq!(home.read(&format!("{TREE}/lib/a")), "one\ntwo\nthree\n");
    assert!(!home.path("ran").exists());
    assert_eq!(home.sh("git -C shop remote get-url origin"), "../lib\n");
}

#[test]
fn a_failure_names_its_cause_and_leaves_nothing_half_made() {
    let home = Home::with_shop();
    home.task("a..b", &[]).fails(1, "not a valid name");
    home.task("main", &[]).fails(1, "is checked out in");
    home.task("fix", &["--base", "nonesuch"])
        .fails(1, "nonesuch");
    home.commit("shop", ".gitattributes", "a filter=broken\n");
    home.sh(
        "cd shop; git config filter.broken.smudge 'exit 1'; git config filter.broken.required true",
    );
    home.task("fix", &[]).fails(1, "filter broken failed");
    lacks(&home.read("shop/.git/config"), "fix");
    assert_eq!(
        home.sh("git -C shop branch --format='%(refname:short)'"),
        "main\n"
    );
    assert!(!home.path("shop.worktrees").exists());
    assert_eq!(home.panes().len(), 0);
}

#[test]
fn listed_files_are_copied_and_setup_runs_before_the_agent_once_it_is_allowed() {
    let home = Home::with_shop();
    home.write("shop/.env", "KEY=1\n");
    home.write("shop/build/big", "x");
    home.write("shop/.worktreeinclude", "\u{feff}.env\r\n");
    home.commit(
        "shop",
        ".cuebar.toml",
        "[worktree]\nsetup = 'echo installing; until [ -e ~/go ]; do sleep 0.05; done'",
    );
    home.task("fix", &[]).fails(1, "cuebar allow");
    assert!(!home.path(TREE).exists());
    let mut asking = home.terminal("sh", &["-c", "cd shop; cuebar allow"]);
    asking.sees("echo installing");
    asking.keys("yes\r");
    assert_eq!(asking.ends(), 0);

    home.task("fix", &["--prompt", "begin"]).exits(0);
    home.demo("next", &[]);
    home.ok(&["send", "next", "after it", "--after", "fix", "--no-wait"]);
    home.shows("fix", "installing");
    assert_eq!(home.read(&format!("{TREE}/.env")), "KEY=1\n");
    assert!(!home.path(&format!("{TREE}/build")).exists());
    home.write("go", "");
    home.got("next", &["after it"]);
    assert_eq!(home.logged("fix", "outcome"), ["completed"]);
}

#[test]
fn a_setup_that_fails_is_shown_and_the_agent_can_start_without_it() {
    let home = Home::with_shop();
    home.configure("[worktree]\nsetup = 'echo no network; exit 3'");
    home.task("fix", &[]).exits(0);
    home.expect("fix", "/branch", "fix");
    let terminal = home.attach();
    terminal.sees("setup failed");
    terminal.sees("no network");
    terminal.click("More");
    terminal.click("Skip the setup");
    terminal.sees("Ask the demo anything");
}

#[test]
fn removal_names_all_that_would_be_lost_and_keeps_an_unmerged_branch() {
    let home = Home::with_task();
    home.commit(TREE, "b", "kept\n");
    home.write(&format!("{TREE}/a"), "edited\n");
    home.write(&format!("{TREE}/.env"), "KEY=2\n");
    home.ok(&["send", "fix", "later", "--in", "1h", "--no-wait"]);
    let remove = |flags: &str| {
        Job::start(
            home.command(
                "sh",
                &[
                    "-c",
                    &format!("cd shop; cuebar worktree remove fix {flags}"),
                ],
            ),
            b"",
        )
        .end()
    };
    let refused = remove("").fails(1, "uncommitted edits:\ncuebar:   a");
    has(&refused.stderr, "ignored files:\ncuebar:   .env");
    has(&refused.stderr, "queued cues in fix (1)");
    assert_eq!(home.pane("fix")["status"], "idle");
    remove("--force").exits(0);
    assert!(!home.path("shop.worktrees").exists());
    assert_eq!(home.panes().len(), 0);
    assert_eq!(home.sh("git -C shop show fix:b"), "kept\n");
}

#[test]
fn a_worktree_with_no_pane_is_listed_and_its_stopped_pane_comes_back() {
    let home = Home::with_task();
    home.ok(&["run", "--detach", "--name", "main", "--cwd", "shop", "cat"]);
    home.ok(&["stop", "fix"]);
    let terminal = home.attach();
    terminal.sees("main");
    terminal.leader("W");
    terminal.click("fix  ");
    home.expect("fix", "/branch", "fix");
}

/// Puts a script before git. `cases` are arms of a `case` on its arguments, in which `$git` is the real one.
fn wrap_git(home: &Home, cases: &str) {
    let git = installed("git").unwrap().display().to_string();
    home.sh("rm ../bin/git");
    home.program(
        "git",
        &format!(r#"git={git}; case "$*" in {cases} esac; exec $git "$@""#),
    );
}

#[test]
fn a_task_starts_from_the_upstream_if_its_base_only_lags_and_a_failed_fetch_blocks_nothing() {
    let home = Home::with_shop();
    home.sh("mv shop origin; git clone -q origin shop");
    home.commit("origin", "b", "theirs\n");
    home.task("fresh", &[]).exits(0);
    assert_eq!(head(&home, "shop.worktrees/fresh"), head(&home, "origin"));
    home.commit("shop", "c", "mine\n");
    home.sh("mv origin gone");
    has(
        &home.task("offline", &[]).exits(0).stderr,
        "origin/main was not fetched",
    );
    assert_eq!(head(&home, "shop.worktrees/offline"), head(&home, "shop"));
}

#[test]
fn what_a_new_worktree_lacks_is_said_and_blocks_nothing() {
    let home = Home::with_shop();
    home.write("shop/.env", "KEY=1\n");
    home.write(
        "shop/.git/hooks/post-checkout",
        "#!/bin/sh\necho the hook says no >&2; exit 1\n",
    );
    home.sh("chmod +x shop/.git/hooks/post-checkout");
    let said = home.task("fix", &[]).exits(0).stderr;
    has(&said, "the post-checkout hook failed: the hook says no");
    has(&said, "has no .env");
    has(
        home.pane("fix")["notice"].as_str().unwrap(),
        "the hook says no",
    );
    home.write("shop/.worktreeinclude", ".emv\n");
    has(&home.task("other", &[]).exits(0).stderr, "matches no file");
}

#[test]
fn a_submodule_that_the_main_checkout_leaves_out_is_left_out() {
    let home = Home::with_shop();
    home.sh(
        "git clone -q shop lib; (cd shop; git submodule -q add ../lib lib; git commit -qm lib)",
    );
    home.sh("mv shop origin; git clone -q origin shop; rm -rf lib");
    assert_eq!(home.task("fix", &[]).exits(0).stderr, "");
    lacks(&home.read("shop/.git/config"), "submodule");
}

#[test]
fn a_worktree_whose_making_was_killed_is_completed_at_the_next_open() {
    for interrupted in [r#"$git "$@""#, r#"$git "$@" --no-checkout"#, ":"] {
        let home = Home::with_shop();
        home.write("shop/.env", "KEY=1\n");
        home.write("shop/.worktreeinclude", ".env\n");
        home.write("kill", "");
        wrap_git(
            &home,
            &format!(
                r#"*"worktree add"*) rm ~/kill 2>/dev/null && {{ {interrupted}; kill -9 $PPID $$; }};;"#
            ),
        );
        home.task("fix", &[]);
        assert!(!home.path("kill").exists());
        home.task("fix", &[]).exits(0);
        assert_eq!(home.read(&format!("{TREE}/.env")), "KEY=1\n");
        assert_eq!(home.sh(&format!("git -C {TREE} status --porcelain")), "");
        lacks(&home.sh("git -C shop worktree list"), "locked");
    }
}

#[test]
fn the_setup_runs_at_each_open_until_it_has_passed() {
    let home = Home::with_shop();
    home.configure("[worktree]\nsetup = 'echo ran >>~/log; test -e ~/online'");
    home.task("fix", &[]).exits(0);
    let terminal = home.attach();
    terminal.sees("setup failed");
    terminal.click("More");
    terminal.click("Skip the setup");
    terminal.sees("Ask the demo anything");
    home.write("online", "");
    for name in ["second", "third"] {
        home.ok(&[
            "run",
            "--detach",
            "--name",
            name,
            "--cwd",
            "shop",
            "--worktree",
            "fix",
            "--",
            "sh",
            "-c",
            "echo started; cat",
        ]);
        home.shows(name, "started");
    }
    assert_eq!(home.read("log"), "ran\nran\n");
}

#[test]
fn twelve_worktrees_are_made_at_once() {
    let home = Home::with_task();
    let start = |number| {
        home.start(&[
            "run",
            "--detach",
            "--cwd",
            "shop",
            "--worktree",
            &format!("t{number}"),
            "cat",
        ])
    };
    for job in (0..12).map(start).collect::<Vec<_>>() {
        job.end().exits(0);
    }
    assert_eq!(home.sh("git -C shop worktree list").lines().count(), 14);
}

#[test]
fn git_2_34_makes_a_worktree_and_doctor_says_what_it_is_too_old_for() {
    let home = Home::with_shop();
    wrap_git(
        &home,
        r#"*--version) echo git version 2.34.1; exit;; *"worktree list"*" -z") exit 129;;"#,
    );
    home.task("fix", &[]).exits(0);
    has(
        &home.ok(&["doctor"]),
        "2.34.1, which is too old: landing needs 2.38 or later",
    );
}

#[test]
fn looking_at_changes_stores_nothing_in_git_lfs() {
    if installed("git-lfs").is_none() {
        return skip("git-lfs is not installed");
    }
    let home = Home::with_shop();
    assert!(home.offers("git-lfs"));
    home.sh("cd shop; git lfs install --skip-repo");
    home.commit("shop", ".gitattributes", "*.bin filter=lfs\n");
    home.task("fix", &[]).exits(0);
    home.write(&format!("{TREE}/data.bin"), "large");
    home.ok(&["send", "fix", "go"]);
    home.got("fix", &["go"]);
    home.expect("fix", "/last_outcome", "completed");
    home.expect("fix", "/changes/files", 1);
    assert!(!home.path("shop/.git/lfs/objects").exists());
}

#[test]
fn a_branch_that_the_remote_has_deleted_does_not_come_back_under_a_new_task() {
    let home = Home::with_shop();
    home.sh("git clone -q --bare shop origin; cd shop; git remote add origin ~/origin; git push -q origin main:fix; git -C ~/origin branch -qD fix");
    home.commit("shop", "newer", "x\n");
    home.task("fix", &[]).exits(0);
    assert_eq!(head(&home, TREE), head(&home, "shop"));
}
