//! Landing a branch, whole or not at all.

use crate::harness::*;

/// Both checkouts: their commits, indexes and files.
fn state(home: &Home) -> String {
    home.sh(&format!("for it in shop {TREE}; do git -C $it rev-parse HEAD; git -C $it status --porcelain; git -C $it diff HEAD; done"))
}

#[test]
fn a_branch_is_merged_or_squashed_and_then_goes_with_its_worktree() {
    for (flags, parents) in [(&[][..], 2), (&["--squash"], 1)] {
        let home = Home::with_task();
        home.commit(TREE, "b", "b\n");
        home.commit(TREE, "c", "c\n");
        home.commit("shop", "d", "d\n");
        home.write("shop/a", "an edit that does not get in the way\n");
        has(
            &home.ok(&[&["land", "fix"], flags].concat()),
            "2 commits of fix into main",
        );
        assert_eq!(
            home.sh("cat shop/b shop/c; git -C shop status --porcelain"),
            "b\nc\n M a\n"
        );
        assert_eq!(
            home.sh("git -C shop log -1 --format=%p").split(' ').count(),
            parents
        );
        has(
            &home.sh("cd shop; cuebar worktree remove fix"),
            "and the merged branch fix",
        );
    }
}

#[test]
fn landing_is_refused_and_changes_nothing_while_work_could_be_harmed() {
    let home = Home::with_task();
    let refused = |why: &str| {
        let before = state(&home);
        home.cuebar(&["land", "fix"]).fails(1, why);
        assert_eq!(state(&home), before);
    };
    refused("has all that fix has");
    home.commit(TREE, "a", "theirs\n");
    home.write(&format!("{TREE}/scratch"), "x");
    refused("uncommitted work, which must be committed first: scratch");
    home.sh(&format!("rm {TREE}/scratch"));
    home.write("shop/a", "ours\n");
    refused("uncommitted work in files that would change: a");
    home.commit("shop", "a", "ours\n");
    refused("conflicts with main in a");

    let terminal = home.attach();
    terminal.sees("Changes");
    terminal.leader("L");
    terminal.click("Ask it to resolve");
    until("it is cued", || {
        home.logged("fix", "prompt")
            .concat()
            .contains("resolve the conflicts in a")
    });
    home.ok(&["send", "fix", "HANG"]);
    refused("fix is at work");
}

#[test]
fn a_checkout_that_fails_midway_is_undone() {
    let home = Home::with_task();
    home.commit(TREE, "a", "new\n");
    home.commit(TREE, "b", "b\n");
    home.commit(TREE, "z.bin", "z\n");
    home.write("shop/.git/info/attributes", "*.bin filter=far");
    home.sh("cd shop; git config filter.far.smudge 'echo offline >&2; exit 1'; git config filter.far.clean cat; git config filter.far.required true");
    let before = state(&home);
    home.cuebar(&["land", "fix"]).fails(1, "nothing was landed");
    assert_eq!(state(&home), before);
}

#[test]
fn a_refusal_by_git_leaves_the_files_that_stood_in_its_way() {
    let home = Home::with_task();
    home.commit(TREE, "a", "new\n");
    home.commit(TREE, "deps.lock", "same\n");
    home.sh("cd shop; echo '*.lock' >.git/info/exclude; echo same >deps.lock");
    home.sh("cd shop; git update-index --assume-unchanged a; echo new >a");
    home.cuebar(&["land", "fix"]).fails(1, "nothing was landed");
    assert_eq!(home.sh("cat shop/a shop/deps.lock"), "new\nsame\n");
}

#[test]
fn what_a_branch_takes_back_after_a_squash_is_kept_until_it_has_landed_too() {
    let home = Home::with_task();
    home.commit(TREE, "b", "first\n");
    home.commit(TREE, "debug", "x\n");
    home.ok(&["land", "fix", "--squash"]);
    home.sh(&format!("cd {TREE}; git rm -q debug; git commit -qm tidy"));
    has(
        &home.sh("cd shop; cuebar worktree remove fix"),
        "fix is kept",
    );

    home.task("fix", &[]).exits(0);
    home.commit(TREE, "b", "second\n");
    has(&home.ok(&["land", "fix", "--squash"]), "2 commits");
    assert_eq!(home.sh("cd shop; echo *; cat b"), "a b\nsecond\n");
    has(
        &home.sh("cd shop; cuebar worktree remove fix"),
        "the merged branch",
    );
}

#[test]
fn a_squash_that_the_base_has_changed_since_is_a_conflict_that_can_be_resolved() {
    let home = Home::with_task();
    home.commit(TREE, "a", "theirs\n");
    home.commit(TREE, "feature", "x\n");
    home.ok(&["land", "fix", "--squash"]);
    home.sh("git -C shop revert --no-edit HEAD");
    home.commit("shop", "a", "ours\n");
    home.cuebar(&["land", "fix"])
        .fails(1, "conflicts with main in a");
    home.sh(&format!("git -C {TREE} merge -q -X ours --no-edit main"));
    home.ok(&["land", "fix"]);
    assert_eq!(home.sh("cat shop/a shop/feature"), "theirs\nx\n");
}

#[test]
fn a_branch_lands_in_no_other_base_than_its_own_or_the_one_that_took_that_in() {
    let home = Home::with_task();
    home.commit(TREE, "b", "b\n");
    home.task("next", &["--base", "fix"]).exits(0);
    home.commit("shop.worktrees/next", "c", "c\n");
    home.sh("git -C shop branch -m fix other");
    home.cuebar(&["land", "next"]).fails(1, "fix, is gone");
    home.sh("git -C shop branch -m other fix");
    home.ok(&["land", "fix"]);
    home.sh("cd shop; cuebar worktree remove fix");
    home.commit("shop", "d", "d\n");
    home.sh("git -C shop config merge.ff only");
    home.cuebar(&["land", "next"]).fails(1, "merge.ff = only");
    has(&home.ok(&["land", "next", "--squash"]), "of next into main");
}

/// Git is run through a script that counts, and at one count kills itself or the server.
#[test]
fn no_commit_or_edit_is_lost_whichever_step_of_landing_and_removal_is_killed() {
    let git = installed("git").unwrap().display().to_string();
    for victim in ["$$", "$PPID"] {
        let home = Home::with_shop();
        let steps = "*commit-tree* read-tree* update-ref?-m* *worktree?remove* *branch?--quiet?-D*";
        home.sh("rm ../bin/git");
        home.program("git", &format!(r#"case "$*" in $(cat ~/step)) read when <~/when; echo none >~/step; [ $when = before ] || {git} "$@"; kill -9 {victim}; exit 1;; esac; exec {git} "$@""#));
        home.write("step", "none");
        for (round, (step, when)) in steps
            .split(' ')
            .flat_map(|step| [(step, "before"), (step, "after")])
            .enumerate()
        {
            let (branch, edit) = (format!("t{round}"), format!("edit {round}\n"));
            home.task(&branch, &[]).exits(0);
            home.commit(&format!("shop.worktrees/{branch}"), &branch, "work\n");
            home.commit("shop", &format!("m{round}"), "main\n");
            home.write("shop/a", &edit);
            home.write("when", when);
            home.write("step", step);
            let finish =
                format!("cd shop; cuebar land {branch} && cuebar worktree remove {branch}");
            let ended = Job::start(home.command("sh", &["-c", &finish]), b"").end();
            assert_eq!(
                home.read("step"),
                "none\n",
                "{step} was never run: {ended:?}"
            );
            // The next start puts right what is left.
            home.sh("cd shop; cuebar worktree list");
            until("the checkout is whole", || {
                !home.path("shop/.git/cuebar/moving.json").exists()
            });
            let about = format!("{victim} {when} {step}");
            let kept = home.sh(&format!(
                "cd shop; git show main:{branch} || git show {branch}:{branch}"
            ));
            assert_eq!(kept, "work\n", "{about}");
            assert_eq!(
                (
                    home.read("shop/a"),
                    home.sh("git -C shop status --porcelain")
                ),
                (edit, " M a\n".into()),
                "{about}"
            );
        }
    }
}

#[test]
fn landings_at_once_take_turns_and_leave_the_base_as_its_commit_has_it() {
    let home = Home::with_task();
    home.task("other", &[]).exits(0);
    for branch in ["fix", "other"] {
        home.sh(&format!("cd shop.worktrees/{branch}; mkdir {branch}; for n in $(seq 500); do echo $n >{branch}/$n; done; git add .; git commit -qm {branch}"));
    }
    let landings = ["fix", "fix", "other"].map(|pane| home.start(&["land", pane]));
    let mut codes = landings.map(|landing| landing.end().code);
    codes.sort();
    assert_eq!(codes, [Some(0), Some(0), Some(1)]);
    assert_eq!(home.sh("cd shop; git status --porcelain"), "");
    assert_eq!(
        home.sh("cd shop; git ls-files fix other").lines().count(),
        1000
    );
}

#[test]
fn a_repository_made_inside_a_worktree_is_named_before_it_is_deleted() {
    let inner = "git init -q; git add .; git commit -qm Service; git tag v1";
    let outer = "git add -A 2>/dev/null; git commit -qm Add";
    // Git tracks the first as a link to a commit, and the second as plain files.
    for steps in [
        format!("(cd service; {inner}); {outer}"),
        format!("{outer}; cd service; {inner}"),
    ] {
        let home = Home::with_task();
        home.sh(&format!(
            "cd {TREE}; mkdir service; echo work >service/main.py; {steps}"
        ));
        home.ok(&["land", "fix"]);
        let said = home.sh("cd shop; cuebar worktree remove fix 2>&1 || true");
        has(&said, "service: ");
        assert_eq!(home.read(&format!("{TREE}/service/main.py")), "work\n");
    }
}

#[test]
fn land_keeps_all_its_buttons_in_a_narrow_window() {
    let home = Home::with_task();
    home.commit(TREE, "b", "b\n");
    home.sh("git init -q --bare origin; git -C shop remote add origin ~/origin");
    for (cols, rows) in [(80, 24), (45, 30)] {
        let terminal = home.attach_at(cols, rows);
        terminal.sees("Prompts");
        terminal.leader("L");
        for label in [" Merge ", " Squash ", " Pull request ", " Clean up… "] {
            terminal.sees(label);
        }
        terminal.click(" Close ");
        until("it has closed", || !terminal.screen().contains("Squash"));
    }
}
