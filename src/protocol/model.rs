//! The ids, states and descriptions of panes and cues. Their JSON is part of the command line's output.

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
        $(#[$attribute:meta])*
        $name:ident $(or else $fallback:ident)? { $($(#[$doc:meta])* $variant:ident = $word:literal),* $(,)? }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
        $(#[$attribute])*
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
    /// Whether the status is `done` or `idle`. Looking at a pane turns the first into the second, so
    /// scripts must treat them alike.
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
    /// Where a cue is in its life. Every state after `Sending` is final.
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
    /// Whether the cue has ended, so that this state is its receipt.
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
        /// The person has unsent text in the input box.
        Draft = "draft",
        Typing = "typing",
        UnknownScreen = "unknown-screen",
        /// The agent reports no status, so cuebar cannot be sure that it is idle.
        Guessed = "guessed",
        Paused = "paused",
        /// An earlier cue must go first.
        Behind = "behind",
        Time = "time",
        /// Another pane must finish first.
        Pane = "pane",
        Check = "check",
        /// The person must give the go-ahead.
        Person = "person",
        /// A usage limit must reset first.
        Limit = "limit",
    }
}

impl Reason {
    /// The phrase that completes "waited for ..." in a message.
    pub fn awaited_phrase(self) -> &'static str {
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
    /// How a turn ended. If two variants apply, the later one in this list wins.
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
    /// Whether the turn ended in an error or at a limit, as opposed to completing or being stopped.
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
        /// Have a task's agent take up the turn that was cut short.
        TellToGoOn = "tell-to-go-on",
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
    /// What a queued cue waits for.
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

/// The size of a working tree's changes, with untracked files, since the commit at which it left its base.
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
    /// The length of the period that the limit applies to.
    pub window_minutes: u64,
    pub used_percent: f64,
    /// When the limit resets, in seconds since 1970.
    pub resets_at: Option<i64>,
}

/// One entry of `cuebar list --json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PaneInfo {
    pub name: String,
    pub host: Option<String>,
    /// False while the link to the pane's machine is down. The other fields then hold the last known
    /// values.
    pub connected: bool,
    pub profile: Option<String>,
    pub pid: Option<u32>,
    pub cwd: PathBuf,
    pub branch: Option<String>,
    /// The size of the pane's changes. `None` outside a repository, and until they have been counted.
    pub changes: Option<Changes>,
    pub pull_request: Option<super::PullRequest>,
    /// The latest run of the project's check in the pane's worktree.
    #[serde(default)]
    pub check: Option<super::CheckStanding>,
    #[serde(default)]
    pub state: State,
    /// The reason for the state, in plain words.
    #[serde(default)]
    pub state_detail: String,
    pub status: Status,
    /// Whether `status` is a guess, because the agent does not report it.
    pub guessed: bool,
    /// How many background tasks the agent has, such as a dev server.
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
    /// Why the queue is paused, in plain words.
    pub pause_detail: Option<String>,
    /// What the person typed during a delivery, if it could not be put in the agent's box.
    pub held: Option<String>,
    /// The last thing that the bar told the person, such as that a key was dropped.
    pub notice: Option<String>,
    pub queue: Vec<CueInfo>,
}
