//! `notify_command`.

use serde_json::Value;

use crate::harness::*;

const RECORD: &str = r#"notify_command = ["sh", "-c", "cat >>\"$0\"", "~/needs"]"#;

fn needs(home: &Home, count: usize) -> Vec<Value> {
    let read = || std::fs::read_to_string(home.path("needs")).unwrap_or_default();
    becomes(|| read().matches('\n').count(), count);
    json_lines(&read())
}

#[test]
fn each_need_is_told_with_nobody_attached_and_holds_no_prompt_or_reply() {
    let home = Home::new();
    home.configure(RECORD);
    home.demo("api", &[]);
    home.ok(&["send", "api", "a secret"]);
    assert_eq!(needs(&home, 1)[0]["message"], "api is done");
    // An agent's report that it asks for "git push".
    let report = "state=blocked:kind=permission:msg=Z2l0IHB1c2g=";
    home.script("web", &format!(r"printf '\033]7501;{report}\007'; cat"));
    let needs = needs(&home, 2);
    assert_eq!(needs[1]["status"], "approval");
    assert_eq!(needs[1]["asks"], "git push");
    lacks(&needs[0].to_string(), "secret");
}

#[test]
fn a_programs_own_words_are_passed_on_only_if_the_person_asks() {
    for (setting, text) in [(false, Value::Null), (true, "$(a secret)".into())] {
        let home = Home::new();
        home.configure(&format!("{RECORD}\nnotify_with_text = {setting}"));
        home.script("job", r"printf '\033]9;$(a secret)\007'; cat");
        let need = &needs(&home, 1)[0];
        assert_eq!(need["message"], "job sent a notification");
        assert_eq!(need["text"], text);
    }
}

#[test]
fn a_command_that_fails_or_needs_a_shell_is_named() {
    let home = Home::new();
    home.configure("notify_command = 'cat >> needs'");
    home.cuebar(&["config", "check"])
        .fails(1, "no shell runs it");
    home.configure(r#"notify_command = "sh -c 'echo no network >&2; exit 6'""#);
    home.demo("api", &[]);
    home.ok(&["send", "api", "hello"]);
    home.expect("api", "/needs_you", true);
    home.attach().sees("no network");
}

#[test]
fn a_check_that_stops_the_last_cue_calls_and_its_output_is_there_in_the_morning() {
    let home = Home::new();
    home.configure(RECORD);
    home.demo("api", &[]);
    home.cuebar(&["send", "api", "Commit", "--if", "echo why; echo so; false"])
        .exits(3);
    assert_eq!(needs(&home, 1)[0]["message"], "api has stopped at a check");
    let terminal = home.attach();
    terminal.click_in_bar("Read the output");
    terminal.sees("  why");
    home.ok(&["send", "api", "Fix it"]);
    until("the bar has moved on", || {
        !terminal.screen().contains("Read the output")
    });
}
