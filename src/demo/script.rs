//! All that the demo agent can be asked: its commands, its dialogs and the words that steer a turn.

use std::time::Duration;

pub const MODELS: &[&str] = &["Sprinter", "Thinker", "Daydreamer"];
pub const WINDOW_TOKENS: u64 = 200_000;

pub const COMMANDS: &[(&str, &str)] = &[
    ("/clear", "Forget the conversation"),
    ("/compact", "Shorten the conversation"),
    ("/context", "Show how full the context is"),
    ("/exit", "Leave the demo agent"),
    ("/help", "List the words that steer a turn"),
    ("/model", "Choose a model"),
    ("/plan", "Turn on planning"),
    ("/review", "Look over the changes"),
];

pub const HELP: &str = "Words in a prompt steer the turn: SLOW takes 3 s, HANG lasts until Esc, \
    APPROVE and QUESTION open a dialog, FAIL ends in an error, LIMIT at a usage limit, BACKGROUND leaves a task running, \
    and TOKENS=n fills the context.";

#[derive(Clone, Copy, PartialEq)]
pub enum Dialog {
    Trust,
    Approval,
    Question,
    Picker,
}

impl Dialog {
    /// Its name in the log.
    pub fn name(self) -> &'static str {
        match self {
            Self::Trust => "trust",
            Self::Approval => "approval",
            Self::Question => "question",
            Self::Picker => "picker",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Trust => "Do you trust this folder?",
            Self::Approval => "Run `touch approved.txt`? (The demo only pretends to.)",
            Self::Question => "Which colour?",
            Self::Picker => "Select a model",
        }
    }

    pub fn choices(self) -> &'static [&'static str] {
        match self {
            Self::Trust | Self::Approval => &["Yes", "No"],
            Self::Question => &["Red", "Blue"],
            Self::Picker => MODELS,
        }
    }

    /// Like the real agents, the demo reports nothing about a picker that the person opened.
    pub fn report(self) -> Option<&'static str> {
        match self {
            Self::Trust | Self::Approval => Some("blocked:kind=permission"),
            Self::Question => Some("blocked:kind=question"),
            Self::Picker => None,
        }
    }
}

/// What a turn does when its time is up.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Reply,
    Ask(Dialog),
    Fail,
    /// At a usage limit, which resets in an hour.
    Limit,
    Compact,
}

pub struct Turn {
    pub prompt: String,
    pub ending: Ending,
    pub length: Duration,
    pub tokens: Option<u64>,
    pub background: bool,
}

impl Turn {
    pub fn plain(prompt: String, ending: Ending) -> Self {
        Self {
            prompt,
            ending,
            length: Duration::from_millis(300),
            tokens: None,
            background: false,
        }
    }

    pub fn steered_by(prompt: &str) -> Self {
        let endings = [
            ("APPROVE", Ending::Ask(Dialog::Approval)),
            ("QUESTION", Ending::Ask(Dialog::Question)),
            ("FAIL", Ending::Fail),
            ("LIMIT", Ending::Limit),
        ];
        let ending = endings.iter().find(|(word, _)| prompt.contains(word));
        let mut turn = Self::plain(
            prompt.to_owned(),
            ending.map_or(Ending::Reply, |found| found.1),
        );
        if prompt.contains("HANG") {
            turn.length = Duration::from_secs(600);
        } else if prompt.contains("SLOW") {
            turn.length = Duration::from_secs(3);
        }
        turn.background = prompt.contains("BACKGROUND");
        turn.tokens = prompt.split_once("TOKENS=").and_then(|(_, rest)| {
            rest.split(|c: char| !c.is_ascii_digit())
                .next()?
                .parse()
                .ok()
        });
        turn
    }
}
