//! The check and the hooks that see a merged result before the base moves.

use crate::harness::*;

const AT_MOST_ONE: &str = "[worktree]\ncheck = 'set -- *.only; echo \"found $#\"; [ $# -le 1 ]'";

fn main_commit(home: &Home) -> String {
    home.sh("git -C shop rev-parse main")
}

fn hook(home: &Home, name: &str, body: &str) {
    home.program(name, body);
    home.sh(&format!("mv ../bin/{name} shop/.git/hooks/"));
}

#[test]
fn two_branches_that_pass_alone_do_not_break_the_base_and_one_click_tells_the_agent() {
    let home = Home::with_task();
    home.configure(AT_MOST_ONE);
    home.task("other", &[]).exits(0);
    home.commit(TREE, "a.only", "a\n");
    home.commit("shop.worktrees/other", "b.only", "b\n");
    has(&home.ok(&["land", "other"]), "passed on it");
    let before = main_commit(&home);

    home.cuebar(&["land", "fix"]).fails(1, "found 2");
    assert_eq!(main_commit(&home), before);
    assert_eq!(home.pane("fix")["state"], "failed");
    assert_eq!(home.panes().len(), 2);
    assert_eq!(home.sh("git -C shop worktree list").lines().count(), 3);

    let terminal = home.attach();
    terminal.click("fix");
    terminal.leader("L");
    terminal.sees("found 2");
    terminal.click("Send to the agent");
    until("it is told", || {
        let prompt = home.logged("fix", "prompt").concat();
        prompt.contains(&format!("git merge {}", before.trim())) && prompt.contains("found 2")
    });
    home.ok(&["wait", "fix"]);
    has(
        &home.ok(&["land", "fix", "--no-verify"]),
        "Nothing was tested",
    );
}

#[test]
fn the_check_runs_on_exactly_the_merged_tree_in_a_folder_that_is_set_up_and_torn_down() {
    let home = Home::with_shop();
    home.write("shop/.env", "KEY=1\n");
    home.write("shop/.worktreeinclude", ".env");
    home.task("fix", &[]).exits(0);
    home.ok(&["wait", "fix"]);
    home.configure(
        "[worktree]\nsetup = 'mkdir -p build; echo edited >a; echo $CUEBAR_PORT >build/port'\n\
         check = 'cat a b c .env build/port >~/seen; [ ! -e build/secret ]'\nteardown = 'echo $CUEBAR_BRANCH >~/down'",
    );
    home.commit(TREE, "b", "b\n");
    home.write(&format!("{TREE}/build/secret"), "only here");
    home.commit("shop", "c", "c\n");
    home.ok(&["land", "fix", "--squash"]);
    has(&home.read("seen"), "one\ntwo\nthree\nb\nc\nKEY=1\n2");
    assert_eq!(home.read("down"), "fix\n");
}

#[test]
fn a_projects_check_needs_consent_and_cannot_be_edited_away_or_lost_to_a_typo() {
    let home = Home::with_task();
    home.commit(TREE, ".cuebar.toml", "");
    home.commit("shop", "other", "x");
    home.write("shop/.cuebar.toml", "[worktree]\ncheck = 'false");
    home.sh(&format!(
        "cd {TREE}; git mv .cuebar.toml moved; git commit -qm Move"
    ));
    home.cuebar(&["land", "fix"]).fails(1, ".cuebar.toml");
    home.write(
        "shop/.cuebar.toml",
        "\u{feff}[worktree]\r\ncheck = 'false'\r\n",
    );
    home.cuebar(&["land", "fix"]).fails(1, "cuebar allow");
}

#[test]
fn hooks_refuse_as_they_do_for_git_and_see_the_base_with_the_merge_staged() {
    for (name, flags) in [
        ("pre-merge-commit", &[][..]),
        ("commit-msg", &[]),
        ("pre-commit", &["--squash"]),
    ] {
        let home = Home::with_task();
        home.commit(TREE, "b", "b\n");
        home.commit("shop", "c", "c\n");
        hook(
            &home,
            name,
            "echo $(git branch --show-current) $(git diff --cached --name-only); exit 1",
        );
        let before = main_commit(&home);
        let refused = home
            .cuebar(&[&["land", "fix"], flags].concat())
            .fails(1, &format!("the {name} hook failed"));
        has(&refused.stderr, "main b");
        assert_eq!(main_commit(&home), before);
        home.ok(&[&["land", "fix", "--no-verify"], flags].concat());
    }
}

#[test]
fn a_hook_edits_the_message_and_post_merge_runs_once_in_the_bases_checkout() {
    let home = Home::with_task();
    home.commit(TREE, "b", "b\n");
    home.commit("shop", "c", "c\n");
    hook(&home, "commit-msg", "echo 'Change-Id: 1' >>\"$1\"");
    hook(
        &home,
        "post-merge",
        "echo ${PWD##*/} $(git diff --name-only ORIG_HEAD HEAD) >>~/after",
    );
    home.ok(&["land", "fix"]);
    has(&home.sh("git -C shop log -1 --format=%B"), "Change-Id: 1");
    assert_eq!(home.read("after"), "shop b\n");
}

#[test]
fn a_prompt_has_a_terminal_of_its_own_in_which_the_person_answers() {
    let home = Home::with_task();
    home.configure(
        "[worktree]\ncheck = 'printf \"Passphrase: \"; read word </dev/tty; [ $word = sesame ]'",
    );
    home.commit(TREE, "b", "b\n");
    let terminal = home.attach();
    terminal.sees("Changes");
    terminal.leader("L");
    terminal.sees("must pass on the merged result");
    terminal.click(" Merge ");
    terminal.click("Answer its question");
    terminal.loses("Land fix in main");
    terminal.keys("sesame\r");
    terminal.sees("Clean up the worktree?");
    assert_eq!(home.read("shop/b"), "b\n");
    assert_eq!(home.logged("fix", "prompt").len(), 0);
}

#[test]
fn a_base_that_moves_during_the_check_is_merged_and_tested_again() {
    let home = Home::with_task();
    home.configure("[worktree]\ncheck = 'echo * >>~/runs; until [ -e ~/go ]; do sleep 0.05; done'");
    home.commit(TREE, "b", "b\n");
    let landing = home.start(&["land", "fix"]);
    assert_eq!(home.lines_in("runs"), "a b");
    home.commit("shop", "c", "c\n");
    home.commit(TREE, "unseen", "x\n");
    home.write("go", "");
    landing.end().fails(1, "has changed since");
    home.ok(&["land", "fix"]);
    assert_eq!(home.read("runs"), "a b\na b c unseen\n");
}

#[test]
fn stopping_the_checks_pane_lands_nothing_and_is_no_failure() {
    let home = Home::with_task();
    home.configure("[worktree]\ncheck = 'echo begun; sleep 100'");
    home.commit(TREE, "b", "b\n");
    let landing = home.start(&["land", "fix"]);
    home.expect("land-fix", "/state", "working");
    home.ok(&["stop", "land-fix"]);
    landing.end().fails(1, "nothing was landed: it was stopped");
    assert!(!home.path("shop/b").exists());
    assert_eq!(home.pane("fix")["state"], "idle");
}

#[test]
fn a_commit_on_the_base_during_the_check_has_the_landing_tested_again() {
    let home = Home::with_task();
    home.configure("[worktree]\ncheck = 'echo * >>~/runs; until [ -e ~/go ]; do sleep 0.05; done'");
    home.commit(TREE, "b", "b\n");
    let landing = home.start(&["land", "fix"]);
    home.lines_in("runs");
    home.commit("shop", "c", "c\n");
    home.write("go", "");
    landing.end().exits(0);
    assert_eq!(home.read("runs"), "a b\na b c\n");
}

#[test]
fn a_hook_that_commits_does_not_move_the_base() {
    let home = Home::with_task();
    home.commit(TREE, "b", "b\n");
    hook(&home, "pre-commit", "git commit -q --no-verify -m Bump");
    let before = main_commit(&home);
    home.cuebar(&["land", "fix", "--squash"])
        .fails(1, "a commit of its own");
    assert_eq!(main_commit(&home), before);
}

#[test]
fn hooks_and_the_whole_tree_count_wherever_the_main_checkout_is() {
    let home = Home::with_task();
    home.configure("[worktree]\ncheck = 'cat deep/b'");
    home.commit(TREE, "deep/b", "b\n");
    home.sh("cd shop; git switch -qc other; git sparse-checkout set shallow");
    hook(&home, "commit-msg", "echo ran >~/hook");
    home.ok(&["land", "fix", "--squash"]);
    assert_eq!(home.read("hook"), "ran\n");

    home.sh("git -C shop switch -q main");
    home.commit("shop", ".cuebar.toml", "[worktree]\ncheck = 'false'");
    home.sh("git -C shop switch -q other");
    home.commit(TREE, "c", "c\n");
    home.cuebar(&["land", "fix"]).fails(1, "cuebar allow");
}

#[test]
fn interrupting_land_calls_the_landing_off() {
    let home = Home::with_task();
    home.configure("[worktree]\ncheck = 'sleep 100'");
    home.commit(TREE, "b", "b\n");
    let landing = home.start(&["land", "fix"]);
    home.expect("land-fix", "/state", "working");
    signal(landing.pid(), rustix::process::Signal::INT);
    landing.end().fails(1, "it was stopped");
    assert!(!home.path("shop/b").exists());
}
