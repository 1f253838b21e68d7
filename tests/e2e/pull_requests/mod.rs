//! Pushing a task's branch and following its pull request, with the real `gh` and a mock of its API.

mod github;

use github::{GitHub, PULL_URL};
use serde_json::{Value, json};

use crate::harness::*;

/// A shop that `clone` makes with these flags, and a task `fix` with one commit. Pushes to `acme/shop` and
/// `ada/shop` arrive in the bare repositories `forge/acme/shop` and `forge/ada/shop`.
fn task(clone_flags: &str) -> Option<(Home, GitHub)> {
    let (mut home, github) = (Home::with_shop(), GitHub::start());
    if !home.offers("gh") {
        return None;
    }
    home.set("GH_HOST", "github.localhost");
    for name in ["GH_TOKEN", "GH_ENTERPRISE_TOKEN"] {
        home.set(name, "made-up");
    }
    for name in ["http_proxy", "https_proxy"] {
        home.set(name, &github.proxy);
    }
    home.commit("shop", "first", "first\n");
    home.sh(&format!(
        "git clone -q --bare shop forge/acme/shop; git clone -q --bare shop forge/ada/shop; mv shop seed
        git clone -q {clone_flags} file://$HOME/forge/acme/shop shop; cd shop
        git config user.name Ada; git config user.email ada@example.com
        git remote set-url origin http://github.localhost/acme/shop
        git config url.$HOME/forge/.pushInsteadOf http://github.localhost/"
    ));
    home.task("fix", &[]).exits(0);
    home.expect("fix", "/status", "idle");
    commit(&home, &github, "b");
    Some((home, github))
}

fn commit(home: &Home, github: &GitHub, file: &str) {
    home.sh(&format!(
        "cd {TREE}; echo total >{file}; git add .; git commit -qm 'Add {file}'"
    ));
    github.forge().commit = home
        .sh(&format!("git -C {TREE} rev-parse HEAD"))
        .trim()
        .into();
}

/// The branches of an account's repository that have the task's commit.
fn published(home: &Home, owner: &str) -> String {
    home.sh(&format!("git -C forge/{owner}/shop for-each-ref --format='%(refname:short)' | while read -r it; do [ $(git -C forge/{owner}/shop rev-parse $it) != $(git -C {TREE} rev-parse HEAD) ] || echo $it; done"))
}

fn job(name: &str, conclusion: &str, minute: u32) -> Value {
    json!({
        "__typename": "CheckRun", "name": name, "status": "COMPLETED", "conclusion": conclusion,
        "startedAt": format!("2024-01-01T10:{minute:02}:00Z"),
        "checkSuite": {"workflowRun": {"workflow": {"name": "Tests"}}},
        "detailsUrl": "http://github.localhost/acme/shop/actions/runs/3/job/7",
    })
}

/// Land's last line to arrive, which moves its buttons. Without its mark, it is also a message.
const FETCH_FAILED: &str = "▲ origin/main was not fetched";

fn open_land(home: &Home) -> Terminal {
    let terminal = home.attach_at(140, 36);
    terminal.sees("Changes");
    terminal.leader("L");
    terminal
}

#[test]
fn land_names_all_that_it_publishes_and_counts_the_latest_run_of_each_job() {
    let Some((home, github)) = task("") else {
        return;
    };
    home.sh(&format!(
        "git -C shop commit -q --allow-empty -m 'Private idea'; git -C {TREE} rebase -q main"
    ));
    commit(&home, &github, "c");
    github.forge().checks = vec![
        job("unit", "FAILURE", 1),
        job("unit", "SUCCESS", 2),
        job("lint", "FAILURE", 1),
        job("deploy", "SKIPPED", 1),
        job("slow", "CANCELLED", 1),
        json!({"__typename": "StatusContext", "context": "docs", "state": "PENDING"}),
    ];
    let terminal = open_land(&home);
    terminal.sees("3 commits to fix on origin");
    terminal.sees("Private idea");
    terminal.sees(FETCH_FAILED);
    terminal.click("Pull request");
    terminal.sees("#12 open, CI failed 1 of 4");
    assert_eq!(published(&home, "acme"), "fix\n");
    let created = github.forge().created.clone();
    assert_eq!(
        (&created[0]["baseRefName"], &created[0]["body"]),
        (&json!("main"), &json!("- Add b\n- Add c\n"))
    );
}

#[test]
fn a_commit_that_land_did_not_show_is_not_pushed() {
    let Some((home, github)) = task("") else {
        return;
    };
    let terminal = open_land(&home);
    terminal.sees("1 commit to fix on origin");
    terminal.sees(FETCH_FAILED);
    let shown = github.forge().commit.clone();
    // The hook commits between the last look and the upload.
    home.sh("cd shop/.git; mkdir -p hooks; printf '#!/bin/sh\\ngit commit -q --allow-empty -m Late\\n' >hooks/pre-push; chmod +x hooks/pre-push");
    terminal.click("Pull request");
    terminal.sees("#12 open");
    assert_eq!(
        home.sh("git -C forge/acme/shop rev-parse fix").trim(),
        shown
    );
    terminal.sees("Late");
}

#[test]
fn a_shallow_clone_and_a_token_that_cannot_read_checks_get_one_request() {
    let Some((home, github)) = task("--depth 1") else {
        return;
    };
    github.forge().hides_checks = true;
    let said = home.ok(&["land", "fix", "--pr"]);
    for text in ["1 commit to fix on origin", "Add b", PULL_URL] {
        has(&said, text);
    }
    has(
        &home.pane("fix")["pull_request"]["unknown"].to_string(),
        "not accessible",
    );
    commit(&home, &github, "c");
    lacks(&home.ok(&["land", "fix", "--pr"]), "Add b");
    assert_eq!(published(&home, "acme"), "fix\n");
    assert_eq!(github.forge().created.len(), 1);
    assert_eq!(github.forge().created[0]["title"], "Add b");
}

#[test]
fn a_push_goes_where_git_sends_it_but_never_onto_the_base() {
    let fork = "http://github.localhost/ada/shop";
    let tracks = |name| {
        format!(
            "git config branch.fix.remote origin; git config branch.fix.merge refs/heads/{name}; git config push.default upstream"
        )
    };
    let checked_out = format!(
        "git config branch.fix.remote {fork}; git config branch.fix.pushRemote {fork}; git config branch.fix.merge refs/heads/main"
    );
    for (setup, owner, branch, upstream) in [
        (
            format!("git remote add mine {fork}; git config remote.pushDefault mine"),
            "ada",
            "fix",
            "fix",
        ),
        (checked_out, "ada", "main", "main"),
        (tracks("main"), "acme", "fix", "main"),
        (tracks("theirs"), "acme", "theirs", "theirs"),
        (
            "git config remote.origin.push '+refs/heads/*:refs/heads/ada/*'".into(),
            "acme",
            "ada/fix",
            "ada/fix",
        ),
    ] {
        let Some((home, github)) = task("") else {
            return;
        };
        home.sh(&format!("cd shop; {setup}"));
        home.ok(&["land", "fix", "--pr"]);
        assert_eq!(published(&home, owner), format!("{branch}\n"), "{setup}");
        assert_eq!(
            published(&home, if owner == "ada" { "acme" } else { "ada" }),
            ""
        );
        assert_eq!(
            home.sh("git -C shop config branch.fix.merge"),
            format!("refs/heads/{upstream}\n")
        );
        let head = format!("{owner}:{branch}").replace("acme:", "");
        assert_eq!(github.forge().created[0]["headRefName"], head);
    }
}

#[test]
fn a_hook_can_refuse_a_push_and_rewritten_history_is_not_forced() {
    let Some((home, github)) = task("") else {
        return;
    };
    home.sh("cd shop/.git; mkdir -p hooks; printf '#!/bin/sh\\necho Not today; exit 1\\n' >hooks/pre-push; chmod +x hooks/pre-push");
    home.cuebar(&["land", "fix", "--pr"]).fails(1, "Not today");
    assert!(github.forge().created.is_empty());
    home.sh("rm shop/.git/hooks/pre-push");
    home.ok(&["land", "fix", "--pr"]);
    home.sh(&format!("git -C {TREE} commit -q --amend -m Reworded"));
    home.cuebar(&["land", "fix", "--pr"])
        .fails(1, "nothing was pushed");
    assert_eq!(published(&home, "acme"), "");
}

#[test]
fn a_request_outlasts_a_crash_and_a_new_branch_and_is_not_merged_twice() {
    let Some((home, github)) = task("") else {
        return;
    };
    home.ok(&["land", "fix", "--pr"]);
    home.crash();
    home.sh(&format!("git -C {TREE} switch -qc other"));
    github.forge().checks = vec![job("unit", "SUCCESS", 1)];
    home.task("other", &[]).exits(0);
    home.expect("other", "/pull_request/passed", 1);
    home.expect("other", "/status", "idle");
    github.forge().is_merged = true;
    home.cuebar(&["land", "other"])
        .fails(1, "the merged pull request #12");
    home.expect("other", "/pull_request/state", "merged");
}

#[test]
fn comments_and_failed_jobs_become_notes_once_and_only_those_read_are_sent() {
    let Some((home, github)) = task("") else {
        return;
    };
    let comment = |id: &str, body: &str| json!({"id": id, "body": body, "author": {"login": "bob"}, "path": "b", "line": 1, "diffHunk": "@@ -0,0 +1 @@\n+total"});
    let thread =
        |is_resolved, comment| json!({"isResolved": is_resolved, "comments": {"nodes": [comment]}});
    let long = format!("Begin{}\nEnd", "\nmore".repeat(60));
    {
        let mut forge = github.forge();
        forge.checks = vec![job("unit", "FAILURE", 1)];
        forge.log = format!(
            "{}2024-01-01T10:00:00.1Z \x1b[31mexpected 3\x1b[0m\n##[error]Exit 1\nCleaning up\n",
            "noise\n".repeat(9000)
        );
        forge.feedback = json!({"reviewThreads": {"nodes": [
            thread(false, comment("C1", "Round\u{202e} it\u{e0041}\x07")),
            thread(true, comment("C2", "Settled")),
            thread(false, comment("C3", &long)),
        ]}});
    }
    home.ok(&["land", "fix", "--pr"]);
    home.ok(&["land", "fix", "--pr"]);
    let terminal = home.attach_at(140, 50);
    terminal.click_in_bar("Changes");
    terminal.sees("Send 3 notes");
    terminal.click("· Pull request #12");
    terminal.sees("CI: Tests / unit failed");
    terminal.sees("expected 3");
    terminal.click("A b");
    terminal.sees("@bob: Round it");
    terminal.sees("@bob: Begin");
    home.ok(&["pause", "fix"]);
    terminal.keys("s");
    until("they are queued", || {
        !home.pane("fix")["queue"][0].is_null()
    });
    home.ok(&["resume", "fix"]);
    until("the notes arrive", || {
        home.read("fix.jsonl").contains("Round it")
    });
    let got = home.read("fix.jsonl");
    has(
        &got,
        r"noise\nexpected 3\n##[error]Exit 1\n\nb:1\n> +total\n@bob: Round it",
    );
    for text in ["Begin", "Settled", "Cleaning up"] {
        lacks(&got, text);
    }

    home.ok(&["wait", "fix"]);
    home.ok(&["land", "fix", "--pr"]);
    terminal.click_in_bar("Changes");
    terminal.click("Send 1 note");
    terminal.sees("once you have read them");
}
