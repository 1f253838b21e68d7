//! Hints and padding that only the person's keys tell from a draft.

use std::time::Duration;

use cuebar::agent::{Edit, StopKey, Tracker, TrackerInput, Typed};
use cuebar::protocol::InputState::{self, Draft, Empty};
use cuebar::protocol::Uptime;
use cuebar::term::{Size, Terminal};

use crate::shipped;

/// An agent that draws without colours.
struct Agent {
    tracker: Tracker,
    terminal: Terminal,
    prompt: &'static str,
    now: Uptime,
}

impl Agent {
    fn new(name: &str, prompt: &'static str) -> Self {
        let now = Uptime::default();
        Self {
            tracker: Tracker::new(Some(shipped(name)), now),
            terminal: Terminal::new(Size { cols: 40, rows: 8 }, 0),
            prompt,
            now,
        }
    }

    fn claude() -> Self {
        let mut claude = Self::new("claude", "❯ ");
        claude.reports("idle");
        assert_eq!(claude.draws("|Try this"), Empty);
        claude
    }

    /// Draws the box with its caret at the `|`, two seconds later.
    fn draws(&mut self, text: &str) -> InputState {
        self.draws_with_footer(text, "")
    }

    fn draws_with_footer(&mut self, text: &str, footer: &str) -> InputState {
        let (before, after) = text.split_once('|').unwrap();
        let (border, prompt) = ("─".repeat(40), self.prompt);
        self.writes(&format!(
            "\x1b[?2004h\x1b[H\x1b[J{border}\r\n{prompt}{before}\x1b7{after}\r\n{border}\r\n{footer}\x1b8"
        ));
        self.tracker.observation().input.state()
    }

    fn reports(&mut self, state: &str) {
        self.writes(&format!("\x1b]7501;state={state}\x1b\\"));
    }

    fn writes(&mut self, output: &str) {
        self.now += Duration::from_secs(2);
        self.terminal.feed(output.as_bytes());
        for event in self.terminal.take_events() {
            self.tracker.apply(TrackerInput::Terminal(&event), self.now);
        }
        self.tracker
            .apply(TrackerInput::Screen(&self.terminal), self.now);
    }

    fn press(&mut self, key: Typed) {
        self.tracker.apply(TrackerInput::Key(&key), self.now);
    }

    fn edit(&mut self, edit: Edit) {
        self.press(Typed::Edit(edit, Vec::new()));
    }

    fn types(&mut self, text: &str) {
        self.press(Typed::Text(text.into()));
        assert_eq!(self.draws(&format!("{text}|")), Draft);
    }

    fn reload(&mut self) {
        let profile = self.tracker.profile().cloned();
        self.tracker = Tracker::import(self.tracker.export(), profile, self.now);
    }
}

#[test]
fn words_that_no_key_put_behind_the_caret_are_a_hint() {
    let mut claude = Agent::claude();
    assert_eq!(claude.draws("|run the tests"), Empty);
    claude.types("x");
    claude.press(Typed::Backspace);
    assert_eq!(claude.draws("|commit this"), Empty);
    claude.reload();
    assert_eq!(claude.draws("|commit this"), Empty);
}

#[test]
fn a_draft_stays_one_with_the_caret_at_its_start() {
    let mut claude = Agent::claude();
    claude.types("Try this");
    claude.edit(Edit::Home);
    assert_eq!(claude.draws("|Try this"), Draft);
    claude.edit(Edit::Delete);
    assert_eq!(claude.draws("|ry this"), Draft);
    claude.reload();
    assert_eq!(claude.draws("|ry this"), Draft);
}

#[test]
fn words_that_a_key_may_have_put_there_are_a_draft_until_end_leaves_the_caret_before_them() {
    for key in [
        Typed::Recall,
        Typed::Fetch,
        Typed::Other,
        Typed::Text("k".into()),
    ] {
        let mut claude = Agent::claude();
        claude.press(key);
        assert_eq!(claude.draws("|an old prompt"), Draft);
        assert_eq!(claude.draws("|an old prompt"), Draft);
        claude.edit(Edit::End);
        assert_eq!(claude.draws("|an old prompt"), Empty);
    }
}

#[test]
fn a_prompt_that_the_agent_gives_back_is_a_draft() {
    let mut claude = Agent::claude();
    claude.types("drop the table");
    claude.press(Typed::Enter);
    claude.draws("|");
    claude.reports("working");
    claude.press(Typed::Abort(StopKey::CtrlC));
    claude.reports("idle");
    assert_eq!(claude.draws("|"), Empty);
    assert_eq!(claude.draws("|drop the table"), Draft);
}

#[test]
fn a_suggestion_that_comes_before_the_turn_has_ended_is_a_hint() {
    let mut claude = Agent::claude();
    claude.types("fix it");
    claude.press(Typed::Enter);
    claude.draws("|");
    claude.reports("working");
    assert_eq!(claude.draws("|run the tests"), Empty);
}

#[test]
fn a_stashed_draft_that_comes_back_is_a_draft() {
    let mut claude = Agent::claude();
    claude.types("aside");
    claude.press(Typed::Other);
    assert_eq!(claude.draws_with_footer("|", "   draft stashed"), Draft);
    claude.types("first this");
    claude.press(Typed::Enter);
    claude.draws("|");
    assert_eq!(claude.draws("|aside"), Draft);
}

#[test]
fn padding_is_no_draft_and_a_space_after_it_is() {
    for padding in ["", " ", "   "] {
        let mut pi = Agent::new("pi", padding);
        assert_eq!(pi.draws("|"), Empty);
        pi.types(" ");
        pi.reload();
        assert_eq!(pi.draws(" |"), Draft);
        pi.press(Typed::Backspace);
        assert_eq!(pi.draws("|"), Empty);
    }
}

#[test]
fn a_sidebar_beside_a_transparent_box_and_a_wrapped_footer_are_no_draft() {
    let footer = "Code  \x1b[90m·\x1b[m Mock Large";
    let sidebar = "\x1b[101G• Disabled";
    for (cols, beside, rest) in [
        (140, sidebar, "\r\n\r\n"),
        (
            30,
            "",
            "\r\n  ┃         Mock\r\n  ┃\r\n  ╹▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀",
        ),
    ] {
        for (text, state) in [("", Empty), ("mine", Draft)] {
            let mut kilo = Agent::new("kilo", "");
            kilo.terminal = Terminal::new(Size { cols, rows: 9 }, 0);
            kilo.writes(&format!(
                "\x1b[?2004h  ┃\r\n  ┃  \x1b7{text}{beside}\r\n  ┃\r\n  ┃  {footer}{rest}\x1b8"
            ));
            assert_eq!(
                kilo.tracker.observation().input.state(),
                state,
                "{cols} columns"
            );
        }
    }
}
