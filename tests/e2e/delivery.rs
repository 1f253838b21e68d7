//! Delivery and status with awkward agents.

use serde_json::json;

use crate::harness::*;

#[test]
fn a_question_holds_a_cue_until_it_is_answered_and_the_turn_has_ended() {
    let home = Home::with_demo(&[]);
    home.ok(&["send", "api", "QUESTION"]);
    assert_eq!(home.cuebar(&["wait", "api"]).exits(5).stdout, "question\n");
    assert_eq!(home.queue("api", "2")["reason"], "dialog");
    let terminal = home.attach();
    terminal.sees("asked you");
    terminal.keys("\r");
    home.got("api", &["QUESTION", "2"]);
    assert_eq!(home.logged("api", "choice"), ["Red"]);
    has(&home.logged("api", "reply")[0], "QUESTION");
}

#[test]
fn declining_trust_ends_the_send_with_nothing_typed() {
    let home = Home::with_demo(&["--trust"]);
    let sender = home.start(&["send", "api", "1"]);
    home.expect("api", "/queue/0/reason", "dialog");
    let terminal = home.attach();
    terminal.keys("2");
    sender.end().fails(3, "exited");
    assert_eq!(home.logged("api", "choice"), ["No"]);
    home.expect("api", "/exit_code", 1);
    home.cuebar(&["send", "api", "again"])
        .fails(3, "has exited");
}

#[test]
fn an_unknown_screen_holds_a_cue_though_the_agent_reports_idle() {
    let home = Home::new();
    let offer = r"stty raw -echo; printf '\033[?2004h\033]7501;state=idle\033\\Update now? [Y/n]'; exec cat >typed";
    home.ok(&["run", "--detach", "--profile", "demo", "sh", "-c", offer]);
    let sender = home.start(&["send", "demo", "Yes"]);
    home.expect("demo", "/queue/0/reason", "unknown-screen");
    home.expect("demo", "/input", "unavailable");
    signal(sender.pid(), rustix::process::Signal::INT);
    sender.end().fails(3, "not recognised");
    assert_eq!(home.read("typed"), "");
}

#[test]
fn a_picker_holds_a_cue_and_the_model_chosen_there_is_shown() {
    let home = Home::with_demo(&[]);
    home.ok(&["do", "api", "model"]);
    home.queue("api", "3");
    home.expect("api", "/queue/0/reason", "dialog");
    let terminal = home.attach();
    // Keys that follow a command at once are held back, lest the rest of a sentence answer it.
    until("the person has chosen", || {
        let explained = home.cuebar(&["explain", "api", "--json"]).json();
        explained[4]["holds"] == true
    });
    terminal.keys("2");
    home.expect("api", "/model", "Thinker");
    home.got("api", &["/model", "3"]);
}

#[test]
fn an_ignored_enter_is_not_repeated_and_pauses_the_queue() {
    let home = Home::with_demo(&["--ignore-first-enter"]);
    let first = home.start(&["send", "api", "one"]);
    home.shows("api", "> one");
    home.queue("api", "two");
    home.queue("api", "three");
    first.end().fails(4, "cuebar resume api");
    home.expect("api", "/queue/0/reason", "paused");
    home.got("api", &[]);
    let terminal = home.attach();
    terminal.sees("Resume");
    terminal.keys("\x03");
    home.expect("api", "/input", "empty");
    home.ok(&["resume", "api"]);
    home.got("api", &["two", "three"]);
}

#[test]
fn an_agent_that_is_slow_to_take_enter_gets_the_cue_once() {
    let home = Home::with_demo(&["--enter-delay", "3000"]);
    home.queue("api", "once");
    home.ok(&["wait", "api"]);
    home.got("api", &["once"]);
    assert_eq!(home.first_receipt()["state"], "delivered");
}

#[test]
fn a_hint_is_an_empty_box_and_the_same_words_typed_are_a_draft() {
    let home = Home::with_demo(&[]);
    let terminal = home.attach();
    terminal.sees("> Ask the demo anything");
    home.expect("api", "/input", "empty");
    terminal.keys("Ask the demo anything");
    home.queue("api", "cue");
    home.expect("api", "/queue/0/reason", "draft");
    terminal.keys("\r");
    home.got("api", &["Ask the demo anything", "cue"]);
}

#[test]
fn an_agent_that_is_deaf_without_the_focus_gets_its_cue_and_the_view_stays() {
    let home = Home::with_demo(&["--deaf-unfocused"]);
    home.recorder("other", "");
    let terminal = home.attach();
    terminal.leader("1");
    terminal.sees("Ask the demo anything");
    terminal.leader("2");
    terminal.sees("recording");
    home.ok(&["send", "api", "hello"]);
    home.got("api", &["hello"]);
    has(&terminal.screen(), "recording");
}

#[test]
fn an_interrupt_pauses_the_queue_until_the_person_resumes_it() {
    let home = Home::with_demo(&[]);
    home.ok(&["send", "api", "HANG"]);
    assert_eq!(home.queue("api", "next")["reason"], "working");
    let terminal = home.attach();
    terminal.keys("\x1b");
    terminal.sees("you interrupted the turn");
    home.got("api", &["HANG"]);
    terminal.click_in_bar("Resume the queue");
    home.got("api", &["HANG", "next"]);
}

#[test]
fn background_work_is_counted_and_holds_no_cue() {
    let home = Home::with_demo(&[]);
    home.ok(&["send", "api", "BACKGROUND"]);
    home.ok(&["wait", "api"]);
    home.expect("api", "/background", 1);
    home.ok(&["send", "api", "next"]);
}

#[test]
fn a_guessed_status_never_opens_the_gate() {
    let home = Home::with_demo(&["--silent"]);
    home.queue("api", "hello");
    home.expect("api", "/queue/0/reason", "guessed");
    home.expect("api", "/guessed", true);
    home.cuebar(&["wait", "api", "--timeout", "1"]).exits(3);
    home.got("api", &[]);
    let terminal = home.attach();
    terminal.click_in_bar("Send now");
    home.got("api", &["hello"]);
}

#[test]
fn an_agent_started_by_hand_takes_cues_and_its_shell_never_does() {
    let mut home = Home::new();
    home.set("CUEBAR_DEMO_LOG", "sh.jsonl");
    let terminal = home.terminal("cuebar", &["run", "sh"]);
    terminal.sees("ready$");
    terminal.keys("cuebar demo-agent\r");
    home.expect("sh", "/profile", "demo");
    home.ok(&["send", "sh", "HANG"]);
    let sender = home.start(&["send", "sh", "echo oops"]);
    home.expect("sh", "/queue/0/text", "echo oops");
    terminal.keys("\x04");
    sender.end().exits(3);
    home.expect("sh", "/profile", json!(null));
    lacks(&home.ok(&["read", "sh"]), "oops");
    home.got("sh", &["HANG"]);
}

#[test]
fn plan_is_switched_on_and_off() {
    let home = Home::with_demo(&[]);
    for on in [true, false] {
        home.ok(&["do", "api", "plan"]);
        home.expect("api", "/plan", on);
    }
}

#[test]
fn a_draft_survives_ctrl_z() {
    let home = Home::with_demo(&[]);
    let terminal = home.attach();
    terminal.sees("Ask the demo anything");
    terminal.keys("fix the fl");
    terminal.sees("> fix the fl");
    home.queue("api", "cue");
    terminal.keys("\x1a");
    terminal.keys("aky");
    terminal.sees("> fix the flaky");
    terminal.keys("\r");
    home.got("api", &["fix the flaky", "cue"]);
}

#[test]
fn an_agent_that_is_slow_to_read_ctrl_z_is_not_stranded() {
    let home = Home::with_demo(&[]);
    let terminal = home.attach();
    terminal.sees("Ask the demo anything");
    terminal.keys("first");
    terminal.sees("> first");
    let _stalled = freeze(home.pid("api"));
    terminal.keys("\r\x1a");
    home.got("api", &["first"]);
    home.ok(&["send", "api", "second"]);
    home.got("api", &["first", "second"]);
}

#[test]
fn keys_that_come_with_a_switch_of_pane_follow_its_focus_report() {
    let home = Home::new();
    home.recorder("in", r"\033[?1004h");
    home.script("other", "cat");
    let terminal = home.attach();
    terminal.leader("1");
    terminal.sees("recording");
    home.pane("in");
    terminal.leader("2");
    until("it has lost the focus", || {
        home.read("in").ends_with("\x1b[O")
    });
    terminal.leader("1typed");
    until("the keys have come", || home.read("in").contains("typed"));
    assert!(home.read("in").ends_with("\x1b[O\x1b[Ityped"));
}
