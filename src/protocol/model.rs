//! What is said about panes and cues. The JSON of these types is part of the command line.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Identifies a pane through renames, restarts and restores.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct PaneId(pub u64);

/// Identifies a cue. In JSON it is a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct CueId(pub u64);

impl std::fmt::Display for CueId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl From<CueId> for String {
    fn from(id: CueId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for CueId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let number = text
            .parse()
            .map_err(|_| format!("there is no cue {text:?}: an id is a number"));
        number.map(Self)
    }
}

/// Declares an enum whose variants have one spelling in JSON, on the command line and in messages.
/// With `or else`, a word from a newer release is read as that variant. Choose one that never looks
/// like success.
macro_rules! words {
    (
        $(#[$about:meta])*
        $name:ident $(or else $fallback:ident)? { $($(#[$doc:meta])* $variant:ident = $word:literal),* $(,)? }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
        $(#[$about])*
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $word)] $variant),*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),*
                }
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let known = String::deserialize(from)?.parse();
                $(let known = known.or(Ok::<_, String>(Self::$fallback));)?
                known.map_err(serde::de::Error::custom)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.word())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let found = Self::ALL.iter().find(|value| value.word().eq_ignore_ascii_case(text));
                found.copied().ok_or_else(|| format!("expected one of {}", [$($word),*].join(", ")))
            }
        }
    };
}

words! {
    /// What an agent is doing.
    Status or else Unknown {
        Starting = "starting",
        Working = "working",
        Approval = "approval",
        Question = "question",
        /// A turn ended and nobody has looked at it yet.
        Done = "done",
        Idle = "idle",
        Error = "error",
        Exited = "exited",
        Unknown = "unknown",
    }
}

impl Status {
    /// A person's glance turns `done` into `idle`, which must not matter to a script.
    pub fn is_ready(self) -> bool {
        matches!(self, Self::Done | Self::Idle)
    }

    /// Whether the agent waits for a prompt.
    pub fn waits(self) -> bool {
        matches!(self, Self::Done | Self::Idle | Self::Error)
    }

    /// Whether the agent waits for a person's answer.
    pub fn asks(self) -> bool {
        matches!(self, Self::Approval | Self::Question)
    }
}

words! {
    /// What the agent's input box holds.
    InputState or else Unavailable { Empty = "empty", Draft = "draft", Unavailable = "unavailable" }
}

words! {
    CueState or else Unconfirmed {
        Queued = "queued",
        Sending = "sending",
        Delivered = "delivered",
        /// Enter was written and no receipt came. The cue may have run.
        Unconfirmed = "unconfirmed",
        Failed = "failed",
        Cancelled = "cancelled",
    }
}

impl CueState {
    /// Whether it is a receipt.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Queued | Self::Sending)
    }
}

words! {
    /// What a queued cue waits for.
    Reason or else Behind {
        Starting = "starting",
        Working = "working",
        Dialog = "dialog",
        Draft = "draft",
        Typing = "typing",
        UnknownScreen = "unknown-screen",
        Guessed = "guessed",
        Paused = "paused",
        Behind = "behind",
        Time = "time",
        Pane = "pane",
        Check = "check",
        Person = "person",
        Limit = "limit",
    }
}

impl Reason {
    /// Follows "waited for".
    pub fn awaited(self) -> &'static str {
        match self {
            Self::Starting => "the agent to start",
            Self::Working => "the turn to end",
            Self::Dialog => "a dialog to close",
            Self::Draft => "your draft",
            Self::Typing => "typing to end",
            Self::UnknownScreen => "the agent's prompt, on a screen that is not recognised",
            Self::Guessed => "the agent to say that it waits",
            Self::Paused => "the queue to be resumed",
            Self::Behind => "the cue before it",
            Self::Time => "its time",
            Self::Pane => "another pane",
            Self::Check => "its check",
            Self::Person => "your go-ahead",
            Self::Limit => "a usage limit to reset",
        }
    }
}

words! {
    /// How a turn ended. Of two that apply, the later one here stands.
    Outcome or else Error {
        Completed = "completed",
        Interrupted = "interrupted",
        /// An approval or the prompt was turned down.
        Refused = "refused",
        Error = "error",
        Limit = "limit",
    }
}

impl Outcome {
    /// Whether the turn went wrong by itself. One that was interrupted or refused was stopped.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Error | Self::Limit)
    }
}

words! {
    /// How a pane's work stands, all things considered.
    #[derive(Default)]
    State or else NeedsYou {
        NeedsYou = "needs-you",
        Working = "working",
        Failed = "failed",
        Stopped = "stopped",
        Exited = "exited",
        Waiting = "waiting",
        Landed = "landed",
        Done = "done",
        #[default]
        Idle = "idle",
    }
}

words! {
    /// What a person is likely to do next about a pane.
    NextStep or else Answer {
        /// Go to the pane, and answer what it shows.
        Answer = "answer",
        GoAhead = "go-ahead",
        ReadOutput = "read-output",
        Retry = "retry",
        Resume = "resume",
        ContinueAtReset = "continue-at-reset",
        Restart = "restart",
        Review = "review",
        Land = "land",
        CleanUp = "clean-up",
    }
}

words! {
    /// How one run of a check ended.
    CheckResult or else Failed { Passed = "passed", Failed = "failed", Cancelled = "cancelled" }
}

words! {
    /// Why a queue is paused.
    PauseReason or else Person {
        Interrupted = "interrupted",
        Refused = "refused",
        Error = "error",
        Limit = "limit",
        Failed = "failed",
        Unconfirmed = "unconfirmed",
        Check = "check",
        Restored = "restored",
        Restarted = "restarted",
        Person = "person",
    }
}

words! {
    /// Who asked for a cue.
    Source or else CommandLine { Click = "click", Palette = "palette", Key = "key", CommandLine = "command-line", Stop = "stop", Limit = "limit" }
}

words! {
    /// The actions that mean the same for every agent.
    Button { Context = "context", Model = "model", Plan = "plan", Review = "review", Compact = "compact" }
}

/// A cue, or its receipt once `state` is past `Sending`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CueInfo {
    pub id: CueId,
    pub text: std::sync::Arc<str>,
    pub state: CueState,
    pub reason: Option<Reason>,
    /// For a queued cue, what it waits for, such as "waits for your draft". For a receipt, how the
    /// outcome is known.
    pub detail: String,
    pub source: Source,
    /// The pane whose program sent it.
    pub from: Option<String>,
    /// For a step of a custom command, or a fix that its check asked for, the id of the first step.
    #[serde(default)]
    pub command: Option<CueId>,
}

/// A working tree, with its untracked files, against the commit at which it left its base.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    pub files: u64,
    pub added: u64,
    pub removed: u64,
    /// Commits that the base lacks.
    pub ahead: u64,
    /// Commits that only the base has.
    pub behind: u64,
}

/// How much of one of an account's usage limits is used, as the agent last reported it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limit {
    pub window_minutes: u64,
    pub used_percent: f64,
    /// Seconds since 1970.
    pub resets_at: Option<i64>,
}

/// One entry of `cuebar list --json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PaneInfo {
    pub name: String,
    pub host: Option<String>,
    /// False while the link to its machine is down. All else is then as it was last heard.
    pub connected: bool,
    pub profile: Option<String>,
    pub pid: Option<u32>,
    pub cwd: PathBuf,
    pub branch: Option<String>,
    /// `None` outside a repository, and until they have been counted.
    pub changes: Option<Changes>,
    pub pull_request: Option<super::PullRequest>,
    #[serde(default)]
    pub state: State,
    /// The reason for the state, in plain words.
    #[serde(default)]
    pub state_detail: String,
    pub status: Status,
    pub guessed: bool,
    /// Tasks that run while the agent waits, such as a dev server.
    pub background: u32,
    pub input: InputState,
    pub model: Option<String>,
    pub context_percent: Option<u8>,
    pub context_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    pub limits: Vec<Limit>,
    /// Whether plan mode is on.
    pub plan: Option<bool>,
    pub exit_code: Option<i32>,
    pub needs_you: bool,
    /// What an approval or a question asks for.
    pub asks: Option<String>,
    pub last_outcome: Option<Outcome>,
    pub paused: bool,
    pub pause_reason: Option<PauseReason>,
    /// The reason in a person's words.
    pub pause_detail: Option<String>,
    /// What the person typed during a delivery, if it could not be put in the agent's box.
    pub held: Option<String>,
    /// The last thing that the bar told the person, such as that a key was dropped.
    pub notice: Option<String>,
    pub queue: Vec<CueInfo>,
}
