//! Status and facts from hooks, followed files, terminal modes and OSC 7501.

use std::collections::BTreeMap;
use std::time::Duration;

use cuebar::agent::{PlaceholderValues, Tracker, TrackerInput};
use cuebar::protocol::{Outcome, Status, Uptime};
use cuebar::system::follow::{AgentFileFollower, SearchHints};
use cuebar::term::{Size, Terminal};
use serde_json::json;
use tempfile::TempDir;

use crate::{off_loop, shipped, write};

/// An agent whose folders are all one scratch folder, and whose process is the test's own.
struct Run {
    home: TempDir,
    watch: Tracker,
    followers: AgentFileFollower,
    terminal: Terminal,
    now: Uptime,
}

impl Run {
    fn new(name: &str) -> Self {
        let (home, profile, now) = (
            tempfile::tempdir().unwrap(),
            shipped(name),
            Uptime::default(),
        );
        let folder = home.path().display().to_string();
        let mut values = PlaceholderValues::new(
            &profile,
            home.path(),
            &BTreeMap::from([("HOME".into(), folder.clone())]),
            &off_loop(),
        );
        values.set("dir", folder);
        values.set("pid", std::process::id().to_string());
        values.set_session("11111111-first");
        let terminal = Terminal::new(Size { cols: 60, rows: 12 }, 0);
        Self {
            home,
            followers: AgentFileFollower::new(&profile, values),
            watch: Tracker::new(Some(profile), now),
            terminal,
            now,
        }
    }

    fn draws(&mut self, bytes: &str) -> Status {
        self.now += Duration::from_millis(200);
        self.terminal.feed(bytes.as_bytes());
        for event in self.terminal.take_events() {
            self.watch.apply(TrackerInput::Terminal(&event), self.now);
        }
        for _ in 0..2 {
            let (found, _) = self
                .followers
                .catch_up(&off_loop(), &SearchHints::new(&self.watch, self.now));
            for found in found {
                self.watch.apply(found.signal(), self.now);
            }
        }
        self.watch
            .apply(TrackerInput::Screen(&self.terminal), self.now);
        self.now += Duration::from_millis(200);
        self.watch.apply(TrackerInput::Time, self.now);
        self.watch.observation().status
    }

    fn writes(&mut self, path: &str, text: &str) -> Status {
        let path = self.home.path().join(path);
        write(&path, text);
        // The clock that dates files can lag behind the one that dates the launch.
        std::fs::File::open(path)
            .unwrap()
            .set_modified(std::time::SystemTime::now())
            .unwrap();
        self.draws("")
    }
}

const CLINE_BOX: &str = "\x1b[?2004h\x1b[5H────────────────────\r\n❯ \x1b[90mAsk anything...\x1b[m\r\n────────────────────\x1b[6;3H";

#[test]
fn hooks_alone_carry_claude_through_a_turn() {
    let mut run = Run::new("claude");
    let steps = [
        (
            json!({"hook_event_name": "SessionStart", "source": "startup"}),
            Status::Idle,
        ),
        (
            json!({"hook_event_name": "UserPromptSubmit"}),
            Status::Working,
        ),
        (
            json!({"hook_event_name": "PermissionRequest", "tool_name": "Bash"}),
            Status::Approval,
        ),
        (
            json!({"hook_event_name": "PostToolUse", "agent_id": "helper"}),
            Status::Approval,
        ),
        (json!({"hook_event_name": "PostToolUse"}), Status::Working),
        (
            json!({"hook_event_name": "PermissionRequest", "tool_name": "AskUserQuestion"}),
            Status::Question,
        ),
        (json!({"hook_event_name": "Stop"}), Status::Done),
        (json!({"hook_event_name": ["nonsense"]}), Status::Done),
        (json!({"hook_event_name": "StopFailure"}), Status::Error),
    ];
    for (event, status) in steps {
        run.watch.apply(TrackerInput::Record(&event), run.now);
        run.now += Duration::from_secs(5);
        run.watch.apply(TrackerInput::Time, run.now);
        assert_eq!(
            (
                run.watch.observation().status,
                run.watch.observation().is_status_guessed
            ),
            (status, false),
            "{event}"
        );
    }
    assert_eq!(run.watch.observation().prompts_received, 1);
}

#[test]
fn a_fresh_box_stands_for_the_first_report_only_until_there_is_work() {
    let mut run = Run::new("cline");
    assert_eq!(run.draws(CLINE_BOX), Status::Idle);
    assert_eq!(run.draws("\x1b[H ⠋ thinking\x1b[6;3H"), Status::Working);
    run.now += Duration::from_secs(60);
    run.draws("\x1b[H\x1b[K\x1b[6;3H");
    assert!(run.watch.observation().is_status_guessed);
}

#[test]
fn only_the_session_file_of_the_panes_own_process_counts() {
    let mut run = Run::new("cline");
    run.draws(CLINE_BOX);
    let mut session = |id: &str, pid: u32| {
        let text = json!({"session_id": id, "pid": pid, "status": "running"}).to_string();
        run.writes(&format!(".cline/data/sessions/{id}/{id}.json"), &text)
    };
    assert_eq!(session("1_other", u32::MAX), Status::Idle);
    assert_eq!(session("2_yours", std::process::id()), Status::Working);
    let messages =
        json!({"messages": [{"role": "user"}, {"role": "assistant", "content": [{"text": "Hi"}]}]});
    run.writes(
        ".cline/data/sessions/2_yours/2_yours.messages.json",
        &messages.to_string(),
    );
    assert_eq!(
        run.watch.facts().conversation_id.as_deref(),
        Some("2_yours")
    );
    assert_eq!(run.watch.facts().reply, "Hi");
}

#[test]
fn a_session_that_is_picked_or_cleared_is_known_by_the_window_title() {
    let mut run = Run::new("cline");
    run.draws(CLINE_BOX);
    let session = |run: &mut Run, id: &str, prompt: &str, is_closed: bool| {
        let path = format!(".cline/data/sessions/{id}/{id}");
        let text = format!("<user_input mode=\"act\">{prompt}</user_input>");
        let messages = json!({
            "messages": [{"role": "user", "content": [{"text": text}]}],
            "system_prompt": "Messages are in a <user_input mode=\"...\"> tag.\n",
        });
        write(
            run.home.path().join(format!("{path}.messages.json")),
            &messages.to_string(),
        );
        let mut record = json!({"session_id": id, "pid": std::process::id(), "status": "idle"});
        if is_closed {
            record["ended_at"] = "now".into();
        }
        run.writes(&format!("{path}.json"), &record.to_string());
    };
    let conversation = |run: &Run| run.watch.facts().conversation_id.clone();
    session(&mut run, "1_older", "say \"one\"\nand more", true);
    session(&mut run, "2_newer", "two", false);
    // After an undo, the older session is the last to be written.
    session(&mut run, "1_older", "say \"one\"\nand more", true);
    assert_eq!(conversation(&run).as_deref(), Some("2_newer"));

    run.draws("\x1b]0;> two\x07\x1b[6;3H\x1b[K/history");
    run.draws("\x1b[H↑/↓ navigate, Esc to close");
    run.watch
        .apply(TrackerInput::Key(&cuebar::agent::Typed::Enter), run.now);
    session(&mut run, "2_newer", "two", true);
    run.draws(&format!("\x1b[2J{CLINE_BOX}\x1b]0;> say \"one\"\x07"));
    assert_eq!(conversation(&run).as_deref(), Some("1_older"));
    assert!(
        run.followers
            .transcript()
            .unwrap()
            .ends_with("1_older.messages.json")
    );

    run.draws("\x1b]0;Cline\x07");
    assert_eq!(
        (conversation(&run), run.followers.transcript()),
        (None, None)
    );
}

#[test]
fn a_session_whose_file_comes_before_its_window_title_is_not_left() {
    let mut run = Run::new("cline");
    run.draws(&format!("{CLINE_BOX}\x1b]0;Cline\x07"));
    run.draws("\x1b[6;3H\x1b[K/my-skill");
    run.draws(CLINE_BOX);
    let path = ".cline/data/sessions/1_first/1_first.json";
    let record = json!({"session_id": "1_first", "pid": std::process::id(), "status": "running"});
    run.writes(path, &record.to_string());
    run.draws("\x1b]0;> /my-skill\x07");
    let conversation = run.watch.facts().conversation_id.as_deref();
    assert_eq!(conversation, Some("1_first"));
}

#[test]
fn a_prompt_with_no_rule_above_it_counts_only_while_the_agent_runs_no_command() {
    let mut run = Run::new("aider");
    assert_eq!(run.draws("Aider\r\n\r\n\x1b[?2004h> "), Status::Starting);
    run.watch.set_alone(true);
    assert_eq!(run.draws(""), Status::Idle);
}

#[test]
fn clearing_a_chat_empties_the_model_log() {
    let mut run = Run::new("aider");
    run.writes(
        "model.log",
        "TO LLM 1\nUSER hi\nLLM RESPONSE 1\nASSISTANT old\n",
    );
    let history = "#### /clear  \n> All chat history cleared.  \n";
    run.writes(".aider.chat.history.11111111-first.md", history);
    assert_eq!(
        std::fs::read(run.followers.transcript().unwrap()).unwrap(),
        b""
    );
    assert_eq!(run.watch.facts().reply_first_line, None);
}

#[test]
fn a_snapshot_adds_earlier_turns_to_a_log_and_drops_those_that_were_taken_back() {
    let mut run = Run::new("vibe");
    run.draws("\x1b]7501;state=done\x1b\\");
    let path = |name: &str| format!(".vibe/logs/session/unified/11111111-first/{name}");
    let entry = |turn: &str| json!({"turnId": turn});
    let line = |turn| {
        let delta = json!([{"entry": entry(turn), "op": "append_entry"}, {}]);
        format!("{}\n", json!({"payload": {"delta": delta}}))
    };
    let failure = "{\"type\":\"turn_failed\"}\n";
    run.writes(
        &path("journal/1.jsonl"),
        &(line("two") + failure + &line("three")),
    );
    run.writes(&path("journal/2.jsonl"), "");
    run.writes(
        &path("chunks/a.json"),
        &json!([entry("one"), entry("two")]).to_string(),
    );
    let index = json!({
        "recovery_journal_segment": {"path": "journal/2.jsonl"}, "projection_state": {"chunks": ["a"]}
    });
    run.writes(&path("generations/1/manifest.json"), &index.to_string());
    let kept = std::fs::read_to_string(run.followers.transcript().unwrap()).unwrap();
    assert_eq!(kept, line("one") + &line("two") + failure);
}

#[test]
fn a_conversation_can_be_resumed_once_it_has_a_reply() {
    let (mut run, file) = (
        Run::new("gemini"),
        ".gemini/tmp/app/chats/session-2026-11111111.jsonl",
    );
    let header = json!({"kind": "main", "sessionId": "11111111-first"});
    let reply = json!({"type": "gemini", "content": "Hi", "tokens": {"input": 524_288}});
    run.writes(file, &format!("{header}\n{}", &reply.to_string()[..9]));
    assert_eq!(run.watch.facts().conversation_id, None);
    run.writes(file, &format!("{header}\n{reply}\n"));
    assert_eq!(
        run.watch.facts().conversation_id.as_deref(),
        Some("11111111-first")
    );
    assert_eq!(run.watch.facts().context_used_percent(), Some(50));
}

#[test]
fn paste_mode_means_waiting_only_once_the_prompt_or_a_question_is_drawn() {
    let mut run = Run::new("aider");
    assert_eq!(run.draws("─────\r\n\x1b[?2004h> "), Status::Idle);
    assert_eq!(run.draws("hi\r\n\x1b[?2004l"), Status::Working);
    assert_eq!(
        run.draws("Tokens: 2.5k sent\r\n\x1b[?2004h"),
        Status::Working
    );
    assert_eq!(
        run.draws("Run shell command? (Y)es/(N)o [Yes]: "),
        Status::Approval
    );
    assert_eq!(
        run.draws("\r\n\x1b[?2004l\r\nWelcome to Node.js\r\n\x1b[?2004h> "),
        Status::Working
    );
    assert_eq!(run.draws("\r\n─────\r\n> "), Status::Done);
    assert_eq!(
        (
            run.watch.observation().turns.ended,
            run.watch.facts().context_tokens
        ),
        (1, Some(2500))
    );
}

#[test]
fn a_reply_is_read_from_a_text_log_without_the_history_that_was_sent() {
    let mut run = Run::new("aider");
    let log = "LLM RESPONSE 1\nASSISTANT old\nTO LLM 2\nASSISTANT old\nLLM RESPONSE 2\nASSISTANT one\nASSISTANT \nASSISTANT two\nTO LLM 3\nASSISTANT sent\n";
    run.writes("model.log", log);
    assert_eq!(
        (&*run.watch.facts().reply, run.watch.facts().reply_count),
        ("one\n\ntwo", 2)
    );
}

#[test]
fn a_prompts_reply_is_neither_the_late_one_before_it_nor_the_one_after() {
    let mut run = Run::new("codex");
    let mut hears = |kind: &str, reply: &str| {
        let event =
            json!({"type": "event_msg", "payload": {"type": kind, "last_agent_message": reply}});
        run.watch.apply(TrackerInput::Record(&event), run.now);
        run.watch.facts().reply_to_prompt_after(1, 0).cloned()
    };
    hears("task_started", "");
    assert_eq!(hears("task_complete", "before"), None);
    hears("task_started", "");
    hears("task_complete", "own");
    hears("task_started", "");
    assert_eq!(hears("task_complete", "after").as_deref(), Some("own"));
}

#[test]
fn the_moment_between_a_subagents_end_and_the_turn_that_it_starts_is_work() {
    let mut run = Run::new("claude");
    let mut reports = |pairs: &str| run.draws(&format!("\x1b]7501;{pairs}\x1b\\"));
    for pairs in [
        "state=working",
        "state=working:id=a",
        "state=idle",
        "state=clear:id=a",
        "state=working",
    ] {
        assert_eq!(reports(pairs), Status::Working, "{pairs}");
    }
    reports("state=done");
    let end = json!({"type": "system", "subtype": "turn_duration"});
    run.watch.apply(TrackerInput::Record(&end), run.now);
    assert_eq!(run.watch.observation().status, Status::Done);
    assert_eq!(run.watch.observation().turns.ended, 1);
}

#[test]
fn a_hook_that_comes_after_another_has_blocked_its_prompt_begins_no_turn() {
    let mut run = Run::new("claude");
    let report = |state: &str| format!("\x1b]7501;state={state}\x07");
    run.draws(&report("idle"));
    run.draws(&report("working"));
    let blocked = json!({"subtype": "informational", "preventContinuation": true});
    run.watch.apply(TrackerInput::Record(&blocked), run.now);
    assert!(run.draws(&report("done")).waits());
    let late = json!({"hook_event_name": "UserPromptSubmit"});
    run.watch.apply(TrackerInput::Record(&late), run.now);
    assert!(run.draws("").waits());
    assert_eq!(run.watch.observation().turns.begun, 1);
}

#[test]
fn done_in_new_words_is_no_turn() {
    let mut run = Run::new("vibe");
    for pairs in ["working", "done:msg=VmliZQ==", "done:msg=VGF4"] {
        run.draws(&format!("\x1b]7501;state={pairs}\x1b\\"));
    }
    assert_eq!(run.watch.observation().turns.begun, 1);
}

#[test]
fn a_log_in_parts_is_read_in_order_and_outlasts_its_parts() {
    let mut run = Run::new("vibe");
    let part =
        |number: u8| format!(".vibe/logs/session/unified/11111111-first/journal/{number}.jsonl");
    let reply = |text: &str| {
        let entry = json!({
            "role": "assistant", "outcome": {"type": "committed"}, "content": [{"text": text}]
        });
        let delta = json!([{"op": "append_entry", "entry": entry}, {}]);
        format!("{}\n", json!({"payload": {"delta": delta}}))
    };
    run.writes(&part(1), &reply("one"));
    std::fs::remove_file(run.home.path().join(part(1))).unwrap();
    write(run.home.path().join(part(2)), &(reply("two") + "{}\n"));
    run.writes(&part(3), &reply("three"));
    assert_eq!(run.watch.facts().reply, "three");
    let kept = std::fs::read_to_string(run.followers.transcript().unwrap()).unwrap();
    assert_eq!(kept, ["one", "two", "three"].map(reply).concat());
}

#[test]
fn a_failure_that_is_retried_counts_only_if_the_turn_ends_with_it() {
    let event = json!({"prompt_id": "a########0", "event.name": "qwen-code.api_error"});
    let failure = json!({"systemPayload": {"uiEvent": event}});
    let reply = json!({"type": "assistant", "usageMetadata": {"promptTokenCount": 9}});
    for (records, status) in [
        (vec![&failure, &reply], Status::Done),
        (vec![&failure], Status::Error),
    ] {
        let mut run = Run::new("qwen");
        run.draws("\x1b]0;◐ Qwen\x07");
        for record in records {
            run.watch.apply(TrackerInput::Record(record), run.now);
        }
        run.draws("\x1b]0;Qwen\x07");
        run.now += Duration::from_secs(2);
        assert_eq!(run.draws(""), status);
    }
}

#[test]
fn a_turn_whose_record_says_completed_is_not_interrupted_by_a_report_of_idle() {
    let mut run = Run::new("codex");
    run.draws("\x1b]7501;state=idle\x07");
    run.now += Duration::from_secs(5);
    run.draws("\x1b]7501;state=working\x07");
    for kind in ["task_started", "user_message", "task_complete"] {
        let record = json!({"type": "event_msg", "payload": {"type": kind}});
        run.watch.apply(TrackerInput::Record(&record), run.now);
    }
    run.draws("\x1b]7501;state=idle\x07");
    let last = run.watch.observation().turns.last.as_ref().unwrap();
    assert!(
        last.prompted && last.outcome == cuebar::protocol::Outcome::Completed,
        "{last:?}"
    );
}

#[test]
fn the_late_end_of_the_turn_before_does_not_hide_a_refusal() {
    let mut run = Run::new("qwen");
    run.draws("\x1b]0;Qwen\x07");
    run.draws("\x1b]0;◐ Qwen\x07");
    let late = json!({"type": "assistant", "usageMetadata": {"promptTokenCount": 1}});
    run.watch.apply(TrackerInput::Record(&late), run.now);
    assert_eq!(run.draws("\x1b]0;✳ Qwen\x07"), Status::Approval);
    let esc = cuebar::agent::Typed::Abort(cuebar::agent::StopKey::Esc);
    run.watch.apply(TrackerInput::Key(&esc), run.now);
    run.draws("\x1b]0;Qwen\x07");
    run.watch.apply(
        TrackerInput::Time,
        run.now + std::time::Duration::from_secs(2),
    );
    let last = run.watch.observation().turns.last.as_ref();
    assert_eq!(last.map(|turn| turn.outcome.word()), Some("refused"));
}

#[test]
fn an_error_that_is_still_on_file_is_not_the_outcome_of_the_next_turn() {
    let mut run = Run::new("cline");
    let mut turn_ends_with = |message: serde_json::Value| {
        run.watch.apply(
            TrackerInput::Record(&json!({"messages": [message]})),
            run.now,
        );
        run.draws("\x1b[2J");
        run.watch
            .apply(TrackerInput::Time, run.now + Duration::from_secs(2));
        let outcome = run
            .watch
            .observation()
            .turns
            .last
            .as_ref()
            .unwrap()
            .outcome
            .word();
        run.now += Duration::from_secs(5);
        assert_eq!(run.draws("\x1b[H ⠋ Thinking"), Status::Working);
        outcome
    };
    let error = json!({"role": "assistant", "metadata": {"displayRole": "error"}, "content": [{"type": "text", "text": "no"}]});
    let reply = json!({"role": "assistant", "content": [{"type": "text", "text": "yes"}]});
    let outcomes = [error.clone(), error, reply].map(&mut turn_ends_with);
    assert_eq!(outcomes, ["error", "error", "completed"]);
}

#[test]
fn codex_is_followed_into_the_file_of_a_backtrack_and_keeps_its_threads_id() {
    let mut run = Run::new("codex");
    let thread = "11111111-aaaa-bbbb-cccc-dddddddddddd";
    run.draws(&format!("\x1b]2;m | {thread} | Ready\x07"));
    let start = |time| json!({"timestamp": time, "type": "session_meta"});
    let end = json!({"type": "event_msg", "payload": {"type": "task_complete", "last_agent_message": "Bad"}});
    let old = format!(".codex/sessions/2027/01/02/rollout-T-{thread}.jsonl");
    let old_text = format!("{}\n{end}\n", start("2027-01-02T10:00:00Z"));
    run.writes(&old, &old_text);
    assert_eq!(run.watch.facts().reply_first_line.as_deref(), Some("Bad"));
    run.now += Duration::from_secs(60);
    let new = old.replace(".jsonl", "_22222222-aaaa-bbbb-cccc-dddddddddddd.jsonl");
    run.writes(&new, &format!("{}\n", start("2027-01-02T10:01:00Z")));
    run.writes(&old, &old_text);
    assert_eq!(run.followers.transcript(), Some(&run.home.path().join(new)));
    assert_eq!(run.watch.facts().conversation_id.as_deref(), Some(thread));
    assert_eq!(run.watch.facts().reply_first_line, None);
}

#[test]
fn a_transcript_that_moves_is_followed_and_not_read_twice() {
    let mut run = Run::new("claude");
    let prompt = json!({"type": "user", "isSidechain": false});
    let file = |folder| format!(".claude/projects/{folder}/11111111-first.jsonl");
    run.writes(&file("app"), &format!("{prompt}\n"));
    run.now += Duration::from_secs(60);
    std::fs::remove_file(run.home.path().join(file("app"))).unwrap();
    run.writes(&file("side"), &format!("{prompt}\n{prompt}\n"));
    let moved = run.home.path().join(file("side"));
    assert_eq!(run.followers.transcript(), Some(&moved));
    assert_eq!(run.watch.facts().prompt_count, 2);
}

#[test]
fn returning_to_a_session_does_not_repeat_its_prompts() {
    let mut run = Run::new("copilot");
    let prompt = json!({"type": "user.message"});
    let file = ".copilot/session-state/11111111-first/events.jsonl";
    run.writes(file, &format!("{prompt}\n"));
    for session in ["second", "11111111-first"] {
        let start = json!({"hook": "start", "sessionId": session});
        run.watch.apply(TrackerInput::Record(&start), run.now);
        run.draws("");
    }
    run.writes(file, &format!("{prompt}\n{prompt}\n"));
    assert_eq!(run.watch.observation().prompts_received, 2);
}

#[test]
fn claudes_turn_has_not_ended_while_its_subagent_runs() {
    let mut run = Run::new("claude");
    run.draws("\x1b]7501;state=working\x1b\\");
    let end = |count| json!({"type": "system", "subtype": "turn_duration", "pendingBackgroundAgentCount": count});
    run.watch.apply(TrackerInput::Record(&end(1)), run.now);
    run.draws("\x1b]7501;state=done\x1b\\");
    assert_eq!(run.watch.observation().turns.ended, 0);
    run.watch.apply(TrackerInput::Record(&end(0)), run.now);
    run.draws("");
    assert_eq!(run.watch.observation().turns.ended, 1);
}

#[test]
fn opencode_2s_turn_outlasts_the_idle_that_it_reports_after_an_undo() {
    let mut run = Run::new("opencode2");
    run.draws("\x1b]7501;state=idle\x07");
    run.draws("\x1b]7501;state=working\x07");
    let prompt = json!({"session": "ses_1", "prompt": "Again"});
    run.watch.apply(TrackerInput::Record(&prompt), run.now);
    run.draws("\x1b]7501;state=idle\x07");
    run.draws("\x1b]7501;state=working\x07");
    assert_eq!(run.watch.observation().turns.ended, 0);
    let end = json!({"outcome": "completed"});
    run.watch.apply(TrackerInput::Record(&end), run.now);
    run.draws("\x1b]7501;state=idle\x07");
    let turn = run.watch.observation().turns.last.clone().unwrap();
    assert_eq!((turn.number, turn.outcome), (1, Outcome::Completed));
}

#[test]
fn copilots_turn_is_one_when_its_records_come_after_its_screen() {
    let mut run = Run::new("copilot");
    let prompt = json!({"type": "user.message"});
    let end = json!({"type": "hook.end", "data": {"hookType": "agentStop"}});
    let record_turn = |run: &mut Run| {
        for record in [&prompt, &end] {
            run.watch.apply(TrackerInput::Record(record), run.now);
        }
        run.draws("");
    };
    run.draws("\x1b[?2004h\x1b[9H─────\r\n❯ \r\n─────");
    record_turn(&mut run);
    run.now += Duration::from_secs(5);
    assert_eq!(run.draws("\x1b[12H o Working\x1b[10;3H"), Status::Working);
    run.draws("\x1b[12H\x1b[2K\x1b[10;3H");
    record_turn(&mut run);
    assert_eq!(run.watch.observation().turns.ended, 2);
}

#[test]
fn opencode_2s_failure_ends_its_turn_though_work_resumes_at_once() {
    let mut run = Run::new("opencode2");
    run.draws("\x1b]7501;state=idle\x07");
    run.draws("\x1b]7501;state=working\x07");
    let prompt = json!({"session": "ses_1", "prompt": "First"});
    let failure = json!({"outcome": "error", "cause": "Overloaded"});
    for record in [&prompt, &failure] {
        run.watch.apply(TrackerInput::Record(record), run.now);
    }
    run.draws("\x1b]7501;state=idle\x07");
    run.draws("\x1b]7501;state=working\x07");
    let last = run.watch.observation().turns.last.clone();
    assert_eq!(last.map(|turn| turn.outcome), Some(Outcome::Error));
}
