//! What Clean up names, keeps and runs.

use crate::harness::*;

fn remove(home: &Home, arguments: &str) -> Outcome {
    let script = format!("cd shop; cuebar worktree remove {arguments}");
    Job::start(home.command("sh", &["-c", &script]), b"").end()
}

fn with_submodule() -> Home {
    let home = Home::with_shop();
    home.sh("git clone -q shop lib; cd shop; git submodule -q add ../lib lib; git commit -qm lib");
    home.task("fix", &[]).exits(0);
    home.expect("fix", "/status", "idle");
    home
}

#[test]
fn whatever_cannot_be_proved_safe_is_named() {
    let commit = "git commit -q --allow-empty -m";
    for (steps, named) in [
        (
            format!(
                "{commit} One; echo day >>a; git rebase --autostash --exec 'exit 1' HEAD~ || true"
            ),
            "the edits that the rebase has stashed",
        ),
        (
            format!("git checkout -q --detach; {commit} Left; git checkout -q fix"),
            "Left",
        ),
        (
            format!("{commit} Aside; git update-ref refs/worktree/mine HEAD; git reset -q HEAD~"),
            "Aside",
        ),
        (
            "touch $(git rev-parse --git-dir)/notes.txt".into(),
            "notes.txt in its git folder",
        ),
        (
            "git update-index --assume-unchanged a; echo hidden >>a".into(),
            "edits:\ncuebar:   a",
        ),
        (
            format!("cd lib; {commit} Tagged; git tag v1; git checkout -q HEAD~"),
            "Tagged",
        ),
        (
            "git rm -qf lib; git commit -qm Drop".into(),
            "the former submodule lib",
        ),
        (
            "rm -r lib; mkdir lib; echo mine >lib/plan".into(),
            "lib/plan",
        ),
    ] {
        let home = with_submodule();
        home.sh(&format!("cd {TREE}; {steps}"));
        remove(&home, &format!("../{TREE}")).fails(1, named);
        assert!(home.path(&format!("{TREE}/a")).exists());
        remove(&home, &format!("../{TREE} --force")).exits(0);
        assert!(!home.path("shop.worktrees").exists());
    }
}

#[test]
fn unchanged_copies_empty_folders_and_clean_submodules_are_no_obstacle() {
    let home = with_submodule();
    home.write("shop/.worktreeinclude", ".env\n");
    home.write("shop/.env", "KEY=1\n");
    home.task("same", &[]).exits(0);
    home.task("edited", &[]).exits(0);
    home.write("shop/.env", "KEY=2\n");
    home.write("shop.worktrees/edited/.env", "KEY=3\n");
    home.write("shop/build/out", "built");
    home.write("shop.worktrees/same/build/out", "built");
    home.sh("cd shop.worktrees/same; mkdir -p x/y; touch .DS_Store x/.DS_Store lib/.DS_Store");
    home.expect("same", "/status", "idle");
    remove(&home, "same").exits(0);
    remove(&home, "edited").fails(1, "ignored files:\ncuebar:   .env");
}

#[test]
fn a_draft_is_named() {
    let home = Home::with_task();
    let terminal = home.attach();
    terminal.sees("Ask the demo anything");
    terminal.keys("a long thought");
    home.expect("fix", "/input", "draft");
    remove(&home, "fix").fails(1, "the draft in fix");
}

#[test]
fn a_deleted_branch_can_be_had_back_for_thirty_days() {
    let home = Home::with_task();
    home.commit(TREE, "b", "work\n");
    let tip = home.sh(
        "cd shop; git merge -q --squash fix >/dev/null; git commit -qm Squash; git rev-parse fix",
    );
    home.sh("git -C shop update-ref refs/cuebar/deleted/1000/old HEAD");
    let said = remove(&home, "fix").exits(0).stdout;
    assert_eq!(home.sh("git -C shop branch --list fix"), "");
    let command = said.split('`').nth(1).unwrap();
    assert_eq!(
        home.sh(&format!("cd shop; {command}; git rev-parse fix")),
        tip
    );
    lacks(&home.sh("git -C shop for-each-ref"), "1000/old");
}

#[test]
fn the_only_branch_of_a_commit_is_kept() {
    let home = Home::with_shop();
    home.sh("git -C shop checkout -q --detach");
    home.commit("shop", "b", "work\n");
    home.task("rescue", &["--base", "HEAD"]).exits(0);
    home.expect("rescue", "/status", "idle");
    home.sh("git -C shop checkout -q main");
    has(&remove(&home, "rescue").exits(0).stdout, "is kept");
    assert_eq!(home.sh("git -C shop show rescue:b"), "work\n");
}

#[test]
fn a_failed_teardown_keeps_the_worktree_until_the_person_insists() {
    let home = Home::with_task();
    home.configure(
        "[worktree]\nteardown = 'echo $CUEBAR_BRANCH >>~/ran; echo still in use; exit 1'",
    );
    home.write(&format!("{TREE}/a"), "edited\n");
    remove(&home, "fix").fails(1, "uncommitted");
    assert!(!home.path("ran").exists());
    home.sh(&format!("git -C {TREE} checkout -q a"));
    remove(&home, "fix").fails(1, "still in use");
    remove(&home, "fix").fails(1, "the teardown failed");
    assert!(home.path(TREE).exists());
    has(
        &remove(&home, "fix --force").exits(0).stdout,
        "still in use",
    );
    assert!(!home.path(TREE).exists());
    assert_eq!(home.read("ran"), "fix\nfix\nfix\n");
}

#[test]
fn a_worktree_is_kept_while_it_lands() {
    let home = Home::with_task();
    home.configure("[worktree]\ncheck = 'touch ~/began; until [ -e ~/go ]; do sleep 0.05; done'");
    home.commit(TREE, "b", "work\n");
    let landing = home.start(&["land", "fix"]);
    until("the check runs", || home.path("began").exists());
    remove(&home, "fix --force").fails(1, "under way");
    home.write("go", "");
    landing.end().exits(0);
}

#[test]
fn a_removal_that_was_killed_is_finished_by_the_next() {
    let home = Home::with_task();
    let git = installed("git").unwrap().display().to_string();
    home.sh("rm ../bin/git; touch kill");
    home.program("git", &format!(r#"case "$*" in *"worktree remove"*) rm ~/kill 2>/dev/null && kill -9 $PPID $$;; esac; exec {git} "$@""#));
    remove(&home, "fix");
    assert!(!home.path("kill").exists());
    has(
        &remove(&home, "fix").exits(0).stdout,
        "the merged branch fix",
    );
    assert!(!home.path("shop.worktrees").exists());
}

#[test]
fn a_commit_that_a_rebase_left_on_no_branch_is_named_and_an_amended_one_is_not() {
    let home = Home::with_task();
    home.commit(TREE, "b", "b\n");
    home.sh(&format!("cd {TREE}; git checkout -q --detach; git checkout -q fix; git commit -q --amend -m Amended; git checkout -q --detach"));
    home.commit(TREE, "lost", "x\n");
    home.sh(&format!("git -C {TREE} rebase -q main fix"));
    let said = home.sh("cd shop; cuebar worktree remove fix 2>&1 || true");
    has(&said, "Change lost");
    lacks(&said, "Change b");
}
