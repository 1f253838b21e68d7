//! The bar's buttons by mouse and keys, and what they must never touch.

use crate::harness::*;

#[test]
fn a_half_typed_prompt_survives_a_command_that_blind_keys_glue_to_it() {
    let mut home = Home::with_demo(&[]);
    let terminal = home.attach();
    terminal.sees("Ask the demo anything");
    terminal.keys("fix the fl");
    terminal.sees("> fix the fl");
    terminal.leader(" /help");
    terminal.sees("Show the tour again");
    terminal.keys("\r");
    terminal.sees("/help waits for your draft");
    home.cuebar(&["send", "api", "/help", "--timeout", "0.7"])
        .exits(3);
    terminal.keys("aky test\r");
    home.got("api", &["fix the flaky test", "/help"]);

    home.set("CUEBAR_DEMO_LOG", "control.jsonl");
    let control = home.terminal("cuebar", &["demo-agent"]);
    control.sees("Ask the demo anything");
    control.keys("fix the fl");
    control.keys("/help\r");
    home.got("control", &["fix the fl/help"]);
}

#[test]
fn a_demo_agent_outside_the_tour_introduces_the_bar() {
    let home = Home::with_demo(&[]);
    let terminal = home.attach();
    terminal.sees("Step 1 of 4");
    terminal.keys("rename the par");
    terminal.sees("Step 2 of 4");
    terminal.click("Compact  ");
    terminal.sees("/compact waits for your draft");
    terminal.keys("ser\r");
    terminal.sees("You said: rename the parser");
    terminal.sees("12%");
    terminal.sees("Step 3 of 4");
}

fn presses_each_button(press: impl Fn(&Terminal, &str, &str), source: &str) {
    let home = Home::with_demo(&[]);
    let terminal = home.attach();
    terminal.sees("78%");
    let buttons = [
        ("Context", "Show context"),
        ("Review", "Review the changes"),
        ("Compact", "Compact the conv"),
        ("Plan", "Switch plan"),
        ("Model", "Choose the model"),
    ];
    for (label, search) in buttons {
        press(&terminal, label, search);
    }
    home.got(
        "api",
        &["/context", "/review", "/compact", "/plan", "/model"],
    );
    terminal.sees("Select a model");
    becomes(|| home.receipts().len(), 5);
    for receipt in home.receipts() {
        assert!(
            receipt["state"] == "delivered" && receipt["source"] == source,
            "{receipt}"
        );
    }
    home.expect("api", "/context_percent", 12);
}

#[test]
fn each_button_works_by_a_click() {
    presses_each_button(|terminal, label, _| terminal.click(label), "click");
}

#[test]
fn each_button_works_from_the_palette() {
    presses_each_button(|terminal, _, search| terminal.palette(search), "palette");
}

#[test]
fn the_commands_list_runs_one_of_the_agents_own() {
    let home = Home::with_demo(&[]);
    let terminal = home.attach();
    terminal.click("/ Commands");
    terminal.click("Show the tour again");
    home.got("api", &["/help"]);
}

#[test]
fn a_click_leaves_an_approval_to_the_person() {
    let home = Home::with_demo(&[]);
    home.ok(&["send", "api", "APPROVE"]);
    let terminal = home.attach();
    terminal.sees("needs approval");
    terminal.click("Review");
    terminal.sees("/review waits for your approval");
    home.cuebar(&["send", "api", "yes 1 please", "--timeout", "1"])
        .exits(3);
    assert!(home.logged("api", "answered").is_empty());
    terminal.keys("1");
    home.got("api", &["APPROVE", "/review"]);
    assert_eq!(home.logged("api", "choice"), ["Yes"]);
}

#[test]
fn a_cancelled_cue_never_runs() {
    let home = Home::with_demo(&[]);
    home.ok(&["send", "api", "HANG"]);
    let terminal = home.attach();
    terminal.click("Review");
    terminal.sees("/review waits for this turn");
    terminal.click("✕");
    terminal.sees("/review cancelled");
    terminal.keys("\x1b[27u");
    home.expect("api", "/last_outcome", "interrupted");
    home.ok(&["send", "api", "next"]);
    home.got("api", &["HANG", "next"]);
}

#[test]
fn an_error_pauses_the_queue_until_resume_is_clicked() {
    let home = Home::new();
    home.configure("[[commands]]\nname = 'three'\nsteps = ['FAIL', 'second', 'third']");
    home.demo("api", &[]);
    home.ok(&["do", "api", "three", "--no-wait"]);
    let terminal = home.attach();
    terminal.sees("Send it again");
    home.expect("api", "/status", "error");
    home.cuebar(&["wait", "api"]).fails(5, "error");
    home.got("api", &["FAIL"]);
    terminal.click("More");
    terminal.click("Resume the queue");
    home.got("api", &["FAIL", "second", "third"]);
}

#[test]
fn a_shell_is_written_to_only_by_send_now() {
    let home = Home::new();
    home.ok(&["run", "--detach", "sh"]);
    home.shows("sh", "ready$");
    home.attach().sees("○ shell");
    home.cuebar(&["send", "sh", "echo early", "--timeout", "1"])
        .fails(3, "guess");
    home.queue("sh", "echo sent >proof");
    let terminal = home.attach();
    terminal.sees("Send now");
    lacks(&home.ok(&["read", "sh"]), "echo");
    terminal.click_in_bar("Send now");
    assert_eq!(home.lines_in("proof"), "sent");
}

#[test]
fn what_is_typed_during_a_delivery_arrives_after_the_cue() {
    let home = Home::with_demo(&["--enter-delay", "1500"]);
    let terminal = home.attach();
    let events = home.start(&["events", "api"]);
    until("it listens", || !events.so_far().stdout.is_empty());
    home.queue("api", "the cue");
    until("Enter is written", || {
        events.so_far().stdout.contains("\"enter\"")
    });
    terminal.keys("my words");
    terminal.sees("> my words");
    home.got("api", &["the cue"]);
}
