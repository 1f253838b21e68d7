//! The demo agent's script: its slash commands, its dialogs, and the keywords that control a turn.

use std::time::Duration;

/// The names of the pretend models. The first is the default.
pub const MODELS: &[&str] = &["Sprinter", "Thinker", "Daydreamer"];
pub const CONTEXT_WINDOW_TOKENS: u64 = 200_000;

/// The name and description of each slash command.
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

/// The text that `/help` shows.
pub const HELP: &str = "Words in a prompt steer the turn: SLOW takes 3 s, HANG lasts until Esc, \
    APPROVE and QUESTION open a dialog, FAIL ends in an error, LIMIT at a usage limit, BACKGROUND leaves a task running, \
    and TOKENS=n fills the context.";

/// A multiple-choice dialog that replaces the input box until it is answered.
#[derive(Clone, Copy, PartialEq)]
pub enum DemoDialog {
    /// Asks at startup whether to trust the folder.
    Trust,
    /// Asks for permission to run a command.
    Approval,
    /// Asks for permission to install a package, in the tour.
    Install,
    /// Asks the user a question in the middle of a turn.
    Question,
    ModelPicker,
}

impl DemoDialog {
    /// Returns the name that identifies this dialog in the log.
    pub fn name(self) -> &'static str {
        match self {
            Self::Trust => "trust",
            Self::Approval | Self::Install => "approval",
            Self::Question => "question",
            Self::ModelPicker => "picker",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Trust => "Do you trust this folder?",
            Self::Approval => "Run `touch approved.txt`? (The demo only pretends to.)",
            Self::Install => "Run `pip install tkcalendar`? (The demo only pretends to.)",
            Self::Question => "Which colour?",
            Self::ModelPicker => "Select a model",
        }
    }

    pub fn choices(self) -> &'static [&'static str] {
        match self {
            Self::Trust | Self::Approval | Self::Install => &["Yes", "No"],
            Self::Question => &["Red", "Blue"],
            Self::ModelPicker => MODELS,
        }
    }

    /// Returns the status to report while this dialog is open. Like the real agents, the demo
    /// reports none for a picker that the user opened.
    pub fn status(self) -> Option<&'static str> {
        match self {
            Self::Trust | Self::Approval | Self::Install => Some("blocked:kind=permission"),
            Self::Question => Some("blocked:kind=question"),
            Self::ModelPicker => None,
        }
    }
}

/// What a turn does when its time is up.
#[derive(Clone, Copy, PartialEq)]
pub enum TurnEnding {
    /// Replies and completes normally.
    Reply,
    /// Opens a dialog and waits for its answer.
    Ask(DemoDialog),
    /// Reports an error.
    Fail,
    /// Reports a usage limit that resets in an hour.
    UsageLimit,
    /// Reduces the context use, as `/compact` asks.
    Compact,
    /// Runs an action of `shop.sh`, and replies.
    Edit {
        action: &'static str,
        reply: &'static str,
    },
}

/// The script for one turn: how long it takes and how it ends.
pub struct DemoTurn {
    pub prompt: String,
    pub ending: TurnEnding,
    pub duration: Duration,
    /// The context use to set when the turn replies, from `TOKENS=n` in the prompt.
    pub tokens: Option<u64>,
    /// Whether the turn leaves a background task running.
    pub background: bool,
}

impl DemoTurn {
    /// Creates a turn of 300 ms that ignores any keywords in its prompt.
    pub fn plain(prompt: String, ending: TurnEnding) -> Self {
        Self {
            prompt,
            ending,
            duration: Duration::from_millis(300),
            tokens: None,
            background: false,
        }
    }

    /// Creates the turn that the keywords in `prompt` ask for. [`HELP`] lists them.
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
