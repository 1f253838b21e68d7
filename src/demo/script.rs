//! All that the demo agent can be asked: its commands, its dialogs and the words that steer a turn.

use std::time::Duration;

pub const MODELS: &[&str] = &["Sprinter", "Thinker", "Daydreamer"];
pub const CONTEXT_WINDOW_TOKENS: u64 = 200_000;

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
pub enum DemoDialog {
    Trust,
    Approval,
    Question,
    ModelPicker,
}

impl DemoDialog {
    /// Its name in the log.
    pub fn name(self) -> &'static str {
        match self {
            Self::Trust => "trust",
            Self::Approval => "approval",
            Self::Question => "question",
            Self::ModelPicker => "picker",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Trust => "Do you trust this folder?",
            Self::Approval => "Run `touch approved.txt`? (The demo only pretends to.)",
            Self::Question => "Which colour?",
            Self::ModelPicker => "Select a model",
        }
    }

    pub fn choices(self) -> &'static [&'static str] {
        match self {
            Self::Trust | Self::Approval => &["Yes", "No"],
            Self::Question => &["Red", "Blue"],
            Self::ModelPicker => MODELS,
        }
    }

    /// Like the real agents, the demo reports nothing about a picker that the person opened.
    pub fn status(self) -> Option<&'static str> {
        match self {
            Self::Trust | Self::Approval => Some("blocked:kind=permission"),
            Self::Question => Some("blocked:kind=question"),
            Self::ModelPicker => None,
        }
    }
}

/// What a turn does when its time is up.
#[derive(Clone, Copy, PartialEq)]
pub enum TurnEnding {
    Reply,
    Ask(DemoDialog),
    Fail,
    /// At a usage limit, which resets in an hour.
    UsageLimit,
    Compact,
}

pub struct DemoTurn {
    pub prompt: String,
    pub ending: TurnEnding,
    pub duration: Duration,
    pub tokens: Option<u64>,
    pub background: bool,
}

impl DemoTurn {
    pub fn plain(prompt: String, ending: TurnEnding) -> Self {
        Self {
            prompt,
            ending,
            duration: Duration::from_millis(300),
            tokens: None,
            background: false,
        }
    }

    pub fn from_keywords(prompt: &str) -> Self {
        let endings = [
            ("APPROVE", TurnEnding::Ask(DemoDialog::Approval)),
            ("QUESTION", TurnEnding::Ask(DemoDialog::Question)),
            ("FAIL", TurnEnding::Fail),
            ("LIMIT", TurnEnding::UsageLimit),
        ];
        let ending = endings.iter().find(|(word, _)| prompt.contains(word));
        let mut turn = Self::plain(
            prompt.to_owned(),
            ending.map_or(TurnEnding::Reply, |found| found.1),
        );
        if prompt.contains("HANG") {
            turn.duration = Duration::from_secs(600);
        } else if prompt.contains("SLOW") {
            turn.duration = Duration::from_secs(3);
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
