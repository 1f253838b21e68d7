//! Tasks: the backlog, a task's own check, and the way from the overview to landed.

use serde_json::{Value, json};

use crate::harness::{CUEBAR, Home, becomes, has, until};
use crate::machines::Pair;

/// The demo agent changes no file, so the setup does it.
const EDITS: &str = "[worktree]\nsetup = 'echo new >$CUEBAR_PANE.txt'\n";

fn shop(config: &str) -> Home {
    let mut home = Home::with_shop();
    let log = home.path("all.jsonl");
    home.set("CUEBAR_DEMO_LOG", log.to_str().unwrap());
    home.configure(config);
    home
}

fn task(home: &Home, prompt: &str, flags: &[&str]) -> String {
    let start = ["task", prompt, "--cwd", "shop"];
    let name = home.ok(&[&start, flags, &["--", "cuebar", "demo-agent"]].concat());
    name.trim().to_owned()
}

fn standing(home: &Home, pane: &str) -> Value {
    let pane = home.pane(pane);
    json!([pane["state"], pane["state_detail"]])
}

fn branches(home: &Home) -> String {
    home.sh("git -C shop for-each-ref --format='%(refname:short)' refs/heads")
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn waiting_tasks_have_nothing_yet_and_start_in_order_from_the_base_as_it_is_then() {
    let home = shop("max_working = 1");
    assert_eq!(task(&home, "Add HANG forever", &[]), "hang-forever");
    task(&home, "Please APPROVE", &[]);
    task(&home, "Never", &[]);
    task(&home, "Last", &[]);
    home.expect("hang-forever", "/status", "working");
    home.ok(&["reload"]);
    let waiting = home.pane("approve");
    assert_eq!(
        standing(&home, "approve"),
        json!(["waiting", "starts when a place is free"])
    );
    assert_eq!(
        (&waiting["status"], &waiting["pid"]),
        (&json!("starting"), &Value::Null)
    );
    assert_eq!(branches(&home), "hang-forever main");

    // The cap holds no cue for a pane that is open.
    home.demo("own", &[]);
    home.ok(&["send", "own", "hello"]);
    home.ok(&["cancel", "never"]);
    home.commit("shop", "later", "later\n");
    home.ok(&["stop", "hang-forever"]);
    // A task that needs the person frees its place.
    home.ok(&["wait", "last"]);
    assert_eq!(home.pane("approve")["state"], "needs-you");
    assert_eq!(
        home.logged("all", "prompt"),
        ["Add HANG forever", "Please APPROVE", "Last"]
    );
    assert_eq!(branches(&home), "approve hang-forever last main");
    assert_eq!(home.read("shop.worktrees/last/later"), "later\n");
    assert_eq!(home.panes().len(), 3);
}

#[test]
fn the_backlog_outlasts_a_crash_and_never_takes_over_a_branch() {
    let home = shop("max_working = 1");
    task(&home, "HANG", &[]);
    task(&home, "Sales tax", &[]);
    until("the turn is stored", || {
        home.read("../cuebar/state/state.json")
            .contains("during its turn")
    });
    becomes(|| home.receipts().len(), 1);
    home.crash();
    home.sh("cd shop; git checkout -qb sales-tax; git commit -q --allow-empty -m mine; git checkout -q main");
    home.ok(&["restore"]);
    home.ok(&["wait", "sales-tax"]);
    assert_eq!(home.pane("hang")["state"], "stopped");
    assert_eq!(home.pane("sales-tax")["branch"], "sales-tax-2");
    assert_eq!(task(&home, "Sales tax", &[]), "sales-tax-3");
    assert_eq!(home.logged("all", "prompt")[..2], ["HANG", "Sales tax"]);

    // The rows move until this task is done.
    home.ok(&["wait", "sales-tax-3"]);
    let terminal = home.attach();
    terminal.leader("o");
    terminal.click("Tell it to go on");
    home.expect("hang", "/state", "done");
    has(
        &home.logged("all", "prompt").concat(),
        "Go on from where you stopped",
    );
}

#[test]
fn a_task_checks_itself_and_a_later_edit_makes_that_stale() {
    let check = "check = 'echo run >>~/runs; test ! -e bad.txt'";
    let home = shop(&format!("{EDITS}{check}"));
    task(&home, "Bad", &[]);
    home.cuebar(&["wait", "bad"]).fails(5, "has failed 3 times");
    assert_eq!(home.read("runs"), "run\n".repeat(3));
    assert_eq!(home.logged("all", "prompt").len(), 3);
    home.cuebar(&["land", "bad"]).exits(1);
    let terminal = home.attach();
    terminal.leader("o");
    terminal.click("Enter Read the output");
    terminal.sees("copy");
    terminal.keys("q");
    terminal.sees("bad: check failed");
    drop(terminal);

    task(&home, "Good", &[]);
    home.ok(&["wait", "good"]);
    let check = home.pane("good")["check"].clone();
    assert_eq!(
        (&check["passed"], &check["stale"]),
        (&json!(true), &json!(false))
    );
    home.sh("cd shop.worktrees/good; git add .; git commit -qm same");
    home.ok(&["send", "good", "Commit"]);
    home.ok(&["wait", "good"]);
    assert_eq!(home.pane("good")["check"]["stale"], false);
    home.write("shop.worktrees/good/good.txt", "edited\n");
    let terminal = home.attach();
    terminal.leader("o");
    terminal.sees("not checked: edited since");
}

#[test]
fn a_task_that_changed_nothing_says_so_and_runs_no_check() {
    let home = shop("[worktree]\ncheck = 'echo run >>~/runs'");
    task(&home, "Think", &[]);
    home.ok(&["wait", "think"]);
    assert_eq!(standing(&home, "think"), json!(["done", "changed nothing"]));
    assert_eq!(home.read("runs"), "");
}

#[test]
fn a_task_after_another_starts_only_if_that_went_well() {
    let home = shop("");
    task(&home, "SLOW FAIL", &["--name", "first"]);
    task(&home, "Second", &["--after", "first"]);
    task(&home, "Third", &["--after", "second"]);
    home.cuebar(&["wait", "third"])
        .fails(5, "second has not started");
    assert_eq!(branches(&home), "first main");
    home.crash();
    home.ok(&["restore"]);
    home.cuebar(&["wait", "second"]).fails(5, "in first");
    home.ok(&["send", "first", "Again"]);
    home.expect("third", "/state", "done");
    assert_eq!(
        home.logged("all", "prompt"),
        ["SLOW FAIL", "Again", "Second", "Third"]
    );
}

#[test]
fn a_task_keeps_its_prompt_through_a_failed_setup_and_a_changed_project() {
    let home = shop("max_working = 1\n[worktree]\nsetup = 'test -e ~/online'");
    task(&home, "HANG", &[]);
    home.cuebar(&["wait", "hang"]).fails(6, "exited");
    home.write("online", "");
    home.ok(&["resume", "hang"]);
    home.got("all", &["HANG"]);
    task(&home, "Next", &[]);
    home.write("shop/.cuebar.toml", "[worktree]\nsetup = 'touch ~/unasked'");
    home.ok(&["stop", "hang"]);
    home.got("all", &["HANG", "Next"]);
    assert!(!home.path("unasked").exists());
}

#[test]
fn what_would_keep_a_task_from_starting_is_said_at_once() {
    let home = shop("");
    let queue = |flags: &[&str]| home.cuebar(&[&["task", "Work", "--cwd", "shop"], flags].concat());
    queue(&[]).fails(1, "no agent has been used in this repository");
    queue(&["--", "sh"]).fails(1, "needs an agent");
    queue(&["--", "missing"]).fails(1, "missing");
    home.cuebar(&["task", "Work", "--", "cuebar", "demo-agent"])
        .fails(1, "needs a git repository");
    home.task("fix", &[]).exits(0);
    until("the agent to be remembered", || {
        home.own("state/last-agents")
            .read_dir()
            .is_ok_and(|mut it| it.next().is_some())
    });
    queue(&["--name", "fix"]).fails(1, "needs a new name");
    queue(&["--base", "nowhere"]).fails(1, "nowhere");
    home.write("shop/.cuebar.toml", "[worktree]\ncheck = 'true'");
    queue(&[]).fails(1, "cuebar allow");
    assert_eq!(home.panes().len(), 1);
}

#[test]
fn a_task_whose_worktree_cannot_be_made_strands_no_other_and_can_start_again() {
    let home = shop("max_working = 1");
    home.sh("git -C shop branch old");
    task(&home, "HANG", &[]);
    task(&home, "Lost", &["--base", "old"]);
    task(&home, "Next", &[]);
    home.sh("git -C shop branch -D old");
    home.ok(&["stop", "hang"]);
    home.ok(&["wait", "next"]);
    has(home.pane("lost")["state_detail"].as_str().unwrap(), "old");
    home.sh("git -C shop branch old");
    let terminal = home.attach();
    terminal.leader("o");
    terminal.sees("lost: not started");
    terminal.keys("\r");
    becomes(|| home.pane("lost")["state"].clone(), "done");
    has(
        home.pane("lost")["cwd"].as_str().unwrap(),
        "shop.worktrees/lost",
    );
}

#[test]
fn three_keys_start_a_task_and_four_take_it_from_done_to_landed_and_cleaned_up() {
    let home = shop(&format!("{EDITS}check = 'test -e a'"));
    task(&home, "First", &[]);
    home.ok(&["wait", "first"]);
    let terminal = home.attach();
    terminal.sees("first");
    terminal.leader("n");
    terminal.keys("Add a sales tax");
    terminal.sees("sales-tax");
    terminal.keys("\r");
    terminal.sees("Added the task");
    home.ok(&["wait", "sales-tax"]);

    terminal.leader("o");
    for name in ["first", "sales-tax"] {
        terminal.sees(&format!("{name}: done"));
        for (key, then) in [
            ("\r", &*format!("{name}.txt")),
            ("L", "Commit and merge"),
            ("\r", "Clean up the worktree?"),
        ] {
            terminal.keys(key);
            terminal.sees(then);
        }
        terminal.keys("\r");
        until("the worktree to go", || {
            !home.path(&format!("shop.worktrees/{name}")).exists()
        });
        assert_eq!(home.read(&format!("shop/{name}.txt")), "new\n");
    }
    becomes(|| branches(&home), "main");
}

#[test]
fn a_task_runs_on_another_machine() {
    let Pair { near, far } = &Pair::of(CUEBAR, CUEBAR);
    let queue = [
        "task",
        "Sales tax",
        "--on",
        "box",
        "--cwd",
        "shop",
        "--after",
        "box:api",
    ];
    let name = near.ok(&[&queue[..], &["--", "cuebar", "demo-agent"]].concat());
    assert_eq!(name.trim(), "box:sales-tax");
    near.ok(&["send", "box:api", "Go"]);
    near.expect("box:sales-tax", "/state", "done");
    assert_eq!(
        (branches(far), branches(near)),
        ("main sales-tax".into(), "main".into())
    );
}
