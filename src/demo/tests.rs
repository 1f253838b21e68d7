//! Tests of the demo agent's behaviour and screen, with no real terminal or clock.

use std::time::{Duration, Instant};

use super::agent::{AgentEffect, DemoAgent};
use super::keys::KeyDecoder;
use super::screen::{DemoFrame, render};

/// The demo agent with a simulated keyboard and clock.
struct Demo {
    agent: DemoAgent,
    decoder: KeyDecoder,
    now: Instant,
}

impl Demo {
    fn after_typing(keys: &str) -> Self {
        let mut demo = Self {
            agent: DemoAgent::new(false),
            decoder: KeyDecoder::default(),
            now: Instant::now(),
        };
        demo.press(keys);
        demo
    }

    /// Types `keys` one byte at a time, as a very slow connection would deliver them.
    fn press(&mut self, keys: &str) -> &mut Self {
        let mut decoded: Vec<_> = keys.bytes().flat_map(|b| self.decoder.feed(&[b])).collect();
        decoded.extend(self.decoder.flush());
        decoded
            .into_iter()
            .for_each(|key| self.agent.press(key, self.now));
        self
    }

    fn advance_seconds(&mut self, seconds: u64) -> &mut Self {
        self.now += Duration::from_secs(seconds);
        self.agent.advance(self.now);
        self
    }

    /// Returns the value of `field` in each log entry that has it.
    fn logged(&self, field: &str) -> Vec<&str> {
        let entries = self.agent.effects.iter().filter_map(|effect| match effect {
            AgentEffect::Log(entry) => entry[field].as_str(),
            _ => None,
        });
        entries.collect()
    }

    /// Returns the state in the agent's latest status report.
    fn state(&self) -> Option<&str> {
        self.agent
            .effects
            .iter()
            .rev()
            .find_map(|effect| match effect {
                AgentEffect::Report(fields) => fields
                    .strip_prefix("state=")?
                    .strip_suffix(":app=cuebar-demo"),
                _ => None,
            })
    }

    fn screen(&self) -> vt100::Screen {
        let mut parser = vt100::Parser::new(24.try_into().unwrap(), 100.try_into().unwrap(), 0);
        parser.process(
            render(&self.agent, (100, 24))
                .diff_from(&DemoFrame::default())
                .as_bytes(),
        );
        parser.screen().clone()
    }

    fn shows(&self, text: &str) -> bool {
        self.screen().contents().contains(text)
    }
}

#[test]
fn a_draft_is_edited_at_its_caret() {
    let mut demo = Demo::after_typing("日本x\x7f\x1b[D語\x1b[F\x1b[13;2utwo");
    assert!(demo.shows("> 日語本\n  two\n"));
    assert_eq!(demo.screen().cursor_position(), (21, 5));
    assert_eq!(
        demo.press("\r\x1b[A\r").logged("prompt"),
        ["日語本\ntwo"; 2]
    );
}

#[test]
fn a_long_paste_is_a_chip_that_one_backspace_removes() {
    let paste = "\x1b[200~a\rb\r\nc\nd\x1b[201~";
    let mut demo = Demo::after_typing(paste);
    assert!(demo.shows("> [Pasted 7 characters]"));
    assert!(demo.press("\x7f").agent.draft.is_empty());
    assert_eq!(
        demo.press(paste).press("\r").logged("prompt"),
        ["a\nb\nc\nd"]
    );
}

#[test]
fn enter_runs_the_chosen_row_of_the_popup() {
    let mut demo = Demo::after_typing("/co\x1b[B");
    assert!(demo.shows("  ❯ /context  "));
    assert_eq!(demo.press("\r").logged("prompt"), ["/context"]);
    assert!(demo.press("/nosuch\r").shows("Unknown command: /nosuch"));
}

#[test]
fn words_in_the_prompt_steer_the_turn() {
    for (prompt, state) in [
        ("hello", "done"),
        ("SLOW", "working"),
        ("APPROVE", "blocked:kind=permission"),
        ("QUESTION", "blocked:kind=question"),
        ("FAIL", "error"),
        ("BACKGROUND", "done"),
    ] {
        assert_eq!(
            Demo::after_typing(prompt)
                .press("\r")
                .advance_seconds(1)
                .state(),
            Some(state),
            "{prompt}"
        );
    }
    assert_eq!(
        Demo::after_typing("TOKENS=50000\r")
            .advance_seconds(1)
            .agent
            .context_percent(),
        25
    );
    assert_eq!(
        Demo::after_typing("HANG\r")
            .advance_seconds(60)
            .press("\x1b")
            .state(),
        Some("idle")
    );
}

#[test]
fn a_dialog_hides_the_draft_and_gives_it_back() {
    let mut demo = Demo::after_typing("APPROVE\rhalf");
    assert!(demo.advance_seconds(1).shows("Esc to cancel") && !demo.shows("> half"));
    assert!(demo.screen().hide_cursor());
    assert!(demo.press("\r").shows("> half"));
    assert_eq!(demo.logged("answered"), ["approval"]);
    assert_eq!(
        demo.advance_seconds(1).logged("reply"),
        ["Reply number 1. You said: APPROVE"]
    );
}

#[test]
fn the_guide_follows_the_story() {
    let mut demo = Demo::after_typing("");
    assert!(demo.shows("Step 1"));
    assert!(demo.press("fix the fl").shows("Step 2"));
    assert!(
        demo.press("ag\r")
            .advance_seconds(1)
            .press("/compact\r")
            .advance_seconds(1)
            .shows("Step 3")
    );
    assert_eq!(demo.agent.context_percent(), 12);
    assert!(demo.press("APPROVE\r").advance_seconds(1).shows("Step 4"));
    assert!(demo.press("\r").shows("the whole idea"));
}

#[test]
fn a_frame_fills_a_window_of_any_size() {
    for keys in ["", "/", "/model\r", "日本語\t\n\n\n\nmore\rand a draft"] {
        for size in [(0, 0), (1, 1), (2, 3), (5, 40), (200, 2)] {
            assert_eq!(
                render(&Demo::after_typing(keys).agent, size).rows.len(),
                size.1
            );
        }
    }
}
