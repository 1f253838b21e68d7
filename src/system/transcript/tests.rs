use serde_json::{Value, json};

use super::*;
use crate::protocol::Outcome::{self, *};

fn profile(name: &str) -> Profile {
    let text = std::fs::read_to_string(format!("config/agents/{name}.toml")).unwrap();
    toml::from_str(&text).unwrap()
}

/// Reads all turns of a transcript in pages of `most` turns, and returns them oldest first.
fn read_all_turns(agent: &str, bytes: &[u8], find: Option<&str>, most: usize) -> Vec<Turn> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read_file(agent, file.path(), find, most)
}

fn read_file(agent: &str, path: &Path, find: Option<&str>, most: usize) -> Vec<Turn> {
    let (profile, mut turns) = (profile(agent), Vec::new());
    let mut query = TurnQuery {
        before: None,
        most,
        find: find.map(|text| Phrase(text.into())),
    };
    loop {
        let page = page(&OffLoop::without_loop(), &profile, path, &query).unwrap();
        turns.extend(page.turns);
        query.before = page.older;
        if query.before.is_none() {
            turns.reverse();
            return turns;
        }
    }
}

/// Reduces each turn to its prompt, reply and outcome.
fn summarize(turns: &[Turn]) -> Vec<(&str, Option<&str>, Option<Outcome>)> {
    let summaries = turns.iter();
    summaries
        .map(|turn| (turn.prompt.as_str(), turn.reply.as_deref(), turn.outcome))
        .collect()
}

/// Returns the transcript records in an agent's recording.
fn recorded_records(agent: &str) -> Vec<Value> {
    let path = format!("tests/recordings/{agent}/turns/turns.jsonl");
    let text = std::fs::read_to_string(path).unwrap();
    let lines = text.lines().map(|line| line.parse::<Value>().unwrap());
    lines.filter_map(|it| it.get("record").cloned()).collect()
}

/// Builds the line that Claude Code's transcript has for a prompt.
fn prompt(text: &str) -> String {
    let record = json!({"type": "user", "isSidechain": false, "message": {"content": text}});
    format!("{record}\n")
}

/// Builds the lines that Claude Code's transcript has for a reply and the end of its turn.
fn reply(text: &str) -> String {
    let message = json!({"stop_reason": "end_turn", "content": [{"type": "text", "text": text}]});
    let record = json!({"type": "assistant", "isSidechain": false, "message": message});
    let end = json!({"type": "system", "subtype": "turn_duration"});
    format!("{record}\n{end}\n")
}

#[test]
fn the_recorded_agents_tell_each_prompt_with_its_reply_outcome_and_time() {
    for agent in [
        "claude", "codex", "gemini", "copilot", "cline", "pi", "qwen", "vibe",
    ] {
        let records = recorded_records(agent);
        let text: String = if agent == "cline" {
            // The recording keeps only the end of each version of the file.
            let ends = records
                .iter()
                .filter_map(|it| it["messages"].as_array())
                .flatten();
            let messages: std::collections::BTreeMap<_, _> = ends
                .map(|it| ((it["ts"].as_u64(), it["role"] != "user"), it))
                .collect();
            json!({"messages": messages.values().collect::<Vec<_>>()}).to_string()
        } else {
            records.iter().map(|it| format!("{it}\n")).collect()
        };
        let turns = read_all_turns(agent, text.as_bytes(), None, 100);
        let summaries = summarize(&turns);
        let first = ("hello in scene 1", Some("Reply number 1."), Some(Completed));
        assert_eq!(summaries[0], first, "{agent}");
        assert_eq!(summaries[1].0, "HANG in scene 2", "{agent}");
        let outcome = |word: &str| {
            summaries
                .iter()
                .find(|it| it.0.starts_with(word))
                .unwrap()
                .2
        };
        assert_ne!(outcome("HANG"), Some(Completed), "{agent}");
        assert_eq!(outcome("HTTP=400"), Some(Error), "{agent}");
        assert!(summaries.iter().any(|it| it.2 == Some(Refused)), "{agent}");
        assert_eq!(
            summaries.last().map(|it| (it.1, it.2)),
            Some((None, Some(Limit))),
            "{agent}"
        );
        assert!(
            summaries.iter().all(|it| it.0.contains(" in scene ")),
            "{summaries:?}"
        );
        assert!(turns.is_sorted_by_key(|turn| turn.time.unwrap()), "{agent}");
        assert_eq!(
            read_all_turns(agent, text.as_bytes(), None, 1),
            turns,
            "{agent}"
        );
        let found = read_all_turns(agent, text.as_bytes(), Some("reply NUMBER"), 1);
        assert_eq!(found, [], "{agent}");
        let found = read_all_turns(agent, text.as_bytes(), Some("reply number 1."), 1);
        assert_eq!(
            Vec::from_iter(found.iter().map(|it| it.offset)),
            [turns[0].offset],
            "{agent}"
        );
        assert_eq!(found[0].reply, turns[0].reply, "{agent}");
    }
}

#[test]
fn unknown_records_a_cut_last_line_and_escape_sequences_leave_the_rest_readable() {
    let hostile = "\x1b]52;c;aGk=\x07\x1b[2J red";
    let bytes = [
        "\u{feff}".as_bytes(),
        prompt("one").replace('\n', "\r\n").as_bytes(),
        b"{\"type\":\"from-the-future\",\"message\":7}\n[1]\n\n\xff\x00 no JSON\n",
        reply(hostile).as_bytes(),
        prompt("half HALF").replace("HALF", r"\ud83d").as_bytes(),
        reply("fine").as_bytes(),
        prompt("three").as_bytes(),
        &reply("never finished").as_bytes()[..50],
    ]
    .concat();
    let expected = [
        ("one", Some(hostile), Some(Completed)),
        ("half \u{fffd}", Some("fine"), Some(Completed)),
        ("three", None, None),
    ];
    assert_eq!(
        summarize(&read_all_turns("claude", &bytes, None, 2)),
        expected
    );
}

#[test]
fn a_local_command_is_no_turn_and_a_background_task_starts_its_own() {
    let text = [
        prompt(
            "<command-message>x</command-message>\n<command-name>/fix</command-name>\n<command-args>it</command-args>",
        ),
        reply("started"),
        prompt("<task-notification>done</task-notification>"),
        reply("finished"),
        prompt("<command-name>/model</command-name>\n<command-args></command-args>"),
        prompt("<local-command-stdout>Set</local-command-stdout>"),
    ];
    let expected = [
        ("/fix it", Some("started"), Some(Completed)),
        ("", Some("finished"), Some(Completed)),
    ];
    let turns = read_all_turns("claude", text.concat().as_bytes(), None, 9);
    assert_eq!(summarize(&turns), expected);
}

#[test]
fn a_log_that_repeats_its_conversation_gives_each_turn_once() {
    let log = "TO LLM 2026-01-02T03:04:05\n-------\nSYSTEM rules\n-------\nUSER one\n\
        LLM RESPONSE 2026-01-02T03:04:06\nASSISTANT a\nASSISTANT \nASSISTANT b\n\
        TO LLM 2026-01-02T03:05:00\n-------\nUSER one\n-------\nASSISTANT a\n-------\n\
        USER two\nUSER lines\n-------\nSYSTEM rules\n";
    let expected = [("one", Some("a\n\nb"), None), ("two\nlines", None, None)];
    assert_eq!(
        summarize(&read_all_turns("aider", log.as_bytes(), None, 1)),
        expected
    );
    assert_eq!(
        read_all_turns("aider", log.as_bytes(), Some("one"), 1).len(),
        1
    );
}

#[test]
fn a_search_finds_just_what_reading_every_turn_finds() {
    let words = [
        "Tax", "tax", "\"q\"", "a\\b", "Ärger", "ärger", "ΟΔΟΣ", "税", "🙂", "x\ny", "<i>",
    ];
    let mut random = fastrand::Rng::with_seed(15);
    let mut text = String::new();
    for _ in 0..60 {
        let mut word = || words[random.usize(..words.len())];
        let padding = word().repeat(1500);
        let output = json!({"type": "user", "toolUseResult": padding});
        text += &format!("{}{output}\n{}", prompt(word()), reply(word()));
        // Some writers escape all but ASCII.
        text += &prompt(word())
            .replace('Ä', r"\u00C4")
            .replace('🙂', r"\ud83d\ude42");
    }
    let all = read_all_turns("claude", text.as_bytes(), None, 1000);
    assert_eq!(all.len(), 120);
    for wanted in words.into_iter().chain(["ä", "\"", "οδος"]) {
        let phrase = Phrase(wanted.into());
        let expected: Vec<Turn> = all.iter().filter(|it| phrase.is_in(it)).cloned().collect();
        assert!(!expected.is_empty(), "{wanted}");
        assert_eq!(
            read_all_turns("claude", text.as_bytes(), Some(wanted), 7),
            expected
        );
    }
}

/// Returns each turn of a transcript as `prompt: reply`, after checking that small pages and searches agree.
fn conversation_in(agent: &str, path: impl AsRef<Path>) -> Vec<String> {
    let read = |find, most| {
        let mut turns = read_file(agent, path.as_ref(), find, most);
        // Codex starts a turn with two records, and a search takes this time from the first of them.
        for turn in &mut turns {
            turn.next_time = None;
        }
        turns
    };
    let turns = read(None, 100);
    assert_eq!(read(None, 1), turns);
    for word in ["one", "two", "three", "four", "number", "review"] {
        let phrase = Phrase(word.into());
        let expected: Vec<_> = turns
            .iter()
            .filter(|it| phrase.is_in(it))
            .cloned()
            .collect();
        assert_eq!(read(Some(word), 1), expected, "{word}");
        assert_eq!(read(Some(word), 100), expected, "{word}");
    }
    let describe = |turn: &Turn| {
        let reply = turn.reply.as_deref().unwrap_or_default();
        format!("{}: {}", turn.prompt, reply.replace("Reply number ", ""))
    };
    turns.iter().map(describe).collect()
}

fn conversation_of(agent: &str, records: &[Value]) -> Vec<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let text: String = records.iter().map(|it| format!("{it}\n")).collect();
    std::fs::write(&file, text).unwrap();
    conversation_in(agent, &file)
}

#[test]
fn rewound_turns_are_left_out_and_compacted_ones_are_listed_once() {
    for (agent, expected) in [
        (
            "claude",
            &["one: 1.", "three: 3.", "five: 8.", "PLAN it: 9."][..],
        ),
        ("gemini", &["one: 1.", "two: 2.", "four: 4.", "five: 5."]),
        ("pi", &["one: 1.", "three: 3.", "four: 5."]),
    ] {
        let path = format!("tests/recordings/{agent}/branches/transcript.jsonl");
        assert_eq!(conversation_in(agent, path), expected, "{agent}");
    }
}

#[test]
fn a_codex_conversation_is_read_through_a_backtrack_and_a_fork() {
    let files = glob::glob("tests/recordings/codex/branches/*/*/*/*.jsonl").unwrap();
    let files: Vec<_> = files.flatten().collect();
    assert_eq!(conversation_in("codex", &files[0]), ["one: 1.", "two: 2."]);
    for file in &files[1..3] {
        let expected = ["one: 1.", "three: 3.", "four: 4.", "look: Mock review."];
        assert_eq!(conversation_in("codex", file), expected);
        let turns = read_file("codex", file, None, 9);
        assert!(turns.iter().all(|turn| turn.outcome == Some(Completed)));
    }
}

#[test]
fn claudes_fork_of_a_compacted_conversation_starts_in_the_file_that_it_came_from() {
    let fork = "tests/recordings/claude/branches/fork/47e8f4c3-05f5-4d73-bbf1-441a032edb1e.jsonl";
    let expected = [131, 132, 133, 136, 138].map(|n| format!("ECHO={n}: Echo {n}."));
    assert_eq!(conversation_in("claude", fork), expected);
}

#[test]
fn a_count_of_turns_is_taken_back_and_a_plan_is_part_of_its_reply() {
    let event = |payload| json!({"type": "event_msg", "payload": payload});
    let asks = |text| event(json!({"type": "user_message", "message": text}));
    let says = |text| event(json!({"type": "task_complete", "last_agent_message": text}));
    let plan = event(json!({"type": "item_completed", "item": {"type": "Plan", "text": "review"}}));
    let back = r#"{"type":"event_msg","payload":{"type":"thread_rolled_back","num_turns":1}}"#;
    let file = tempfile::NamedTempFile::new().unwrap();
    let (one, two, three, end) = (asks("one"), asks("two"), asks("three"), says("Here"));
    let text =
        format!("{one}\n{plan}\n{end}\n{two}\n{end}\n{three}\n{back}\n{back}\n{three}\n{plan}\n");
    std::fs::write(&file, text).unwrap();
    let expected = ["one: Here\n\nreview", "three: review"];
    assert_eq!(conversation_in("codex", &file), expected);
}

#[test]
fn an_undo_in_kimi_takes_back_that_many_turns() {
    let asks = |text: &str| json!({"type": "turn.prompt", "input": [{"text": text}]});
    let undo = r#"{"type":"context.undo","agentId":"main","count":2,"time":1}"#;
    let [one, two, three, four] = ["one", "two", "three", "four"].map(asks);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("{one}\n{two}\n{three}\n{undo}\n{four}\n")).unwrap();
    assert_eq!(conversation_in("kimi", &file), ["one: ", "four: "]);
}

#[test]
fn opencode_2_lists_only_the_session_that_its_plugin_told_last() {
    let records = [
        json!({"session": "a", "prompt": "one"}),
        json!({"parent": null, "session": "b", "left": false}),
        json!({"past": {"prompt": "two"}}),
        json!({"past": {"reply": "Here"}}),
        json!({"past": {"outcome": "completed"}}),
        // A compaction that failed.
        json!({"outcome": "error", "aside": true}),
    ];
    let text = records.map(|it| format!("{it}\n")).concat();
    let turns = read_all_turns("opencode2", text.as_bytes(), None, 9);
    assert_eq!(summarize(&turns), [("two", Some("Here"), Some(Completed))]);
}

#[test]
fn a_null_parent_starts_afresh_and_a_missing_one_hides_nothing() {
    let asks = |id: &str, parent: Value| json!({"id": id, "parentId": parent, "message": {"role": "user", "content": id}});
    let records = [
        asks("one", Value::Null),
        asks("two", Value::Null),
        asks("three", json!("lost")),
        asks("four", json!("three")),
    ];
    assert_eq!(
        conversation_of("pi", &records),
        ["two: ", "three: ", "four: "]
    );
}

#[test]
fn a_move_in_pis_tree_shows_before_the_next_prompt() {
    let asks = |id: &str, parent: Value| {
        let message = json!({"role": "user", "content": id});
        json!({"id": id, "parentId": parent, "message": message})
    };
    let records = [
        asks("one", Value::Null),
        asks("two", json!("one")),
        json!({"type": "custom", "customType": "cuebar-move", "id": "m", "parentId": "one"}),
    ];
    assert_eq!(conversation_of("pi", &records), ["one: "]);
}

#[test]
fn taking_back_a_copy_that_a_compression_made_takes_back_its_original() {
    let asks =
        |id: &str, text: &str| json!({"id": id, "type": "user", "content": [{"text": text}]});
    let records = [
        asks("a", "one"),
        asks("b", "two"),
        json!({"$set": {}}),
        asks("s", "<state_snapshot>"),
        asks("c", "two"),
        json!({"$patch": {"removeIds": ["a", "b"]}}),
        json!({"$rewindTo": "c"}),
        asks("d", "three"),
    ];
    assert_eq!(conversation_of("gemini", &records[..6]), ["one: ", "two: "]);
    assert_eq!(conversation_of("gemini", &records), ["one: ", "three: "]);
}

#[test]
fn claudes_reply_may_be_a_plan_or_have_no_stop_reason() {
    let asks = |text| json!({"type": "user", "isSidechain": false, "message": {"content": text}});
    let says = |reason: Value, block: Value| {
        let message = json!({"stop_reason": reason, "content": [block]});
        json!({"type": "assistant", "isSidechain": false, "message": message})
    };
    let plan = json!({"type": "tool_use", "name": "ExitPlanMode", "input": {"plan": "Steps"}});
    let records = [
        asks("one"),
        says(Value::Null, json!({"type": "text", "text": "Late"})),
        asks("two"),
        says(json!("tool_use"), plan),
        asks("three"),
        json!({"type": "assistant", "isSidechain": false, "message": {"content": [{"type": "text", "text": "Later"}]}}),
    ];
    assert_eq!(
        conversation_of("claude", &records),
        ["one: Late", "two: Steps", "three: Later"]
    );
}

#[test]
fn a_rewind_that_is_not_recorded_yet_is_found_by_its_prompt_or_said_to_be_unknown() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let turns = ["one", "go on", "add the tax", "go on", "add the taxes"];
    let text = turns.map(|text| prompt(text) + &reply("Done.")).concat();
    std::fs::write(&file, text).unwrap();
    let (claude, off_loop) = (profile("claude"), OffLoop::without_loop());
    let find = |prompt| find_rewound_turn(&off_loop, &claude, file.path(), prompt);

    let query = TurnQuery {
        before: Some(find("add the\n  tax").unwrap()),
        most: 9,
        find: None,
    };
    let kept = page(&off_loop, &claude, file.path(), &query).unwrap().turns;
    let prompts: Vec<_> = kept.iter().map(|turn| turn.prompt.as_str()).collect();
    assert_eq!(prompts, ["go on", "one"]);
    for unclear in ["go on", "[Pasted text #1]"] {
        assert!(
            find(unclear)
                .unwrap_err()
                .to_string()
                .contains("taken back")
        );
    }
}
