//! The messages on the server's socket: requests from scripts and windows, and the server's replies.

use serde::{Deserialize, Serialize};

use super::{
    Answer, Caller, Command, CueId, CueInfo, Dimensions, Fault, Open, Order, Outcome, RequestId,
    Status,
};

/// A message from a client to the server.
#[derive(Debug, Serialize, Deserialize)]
pub enum ClientMessage {
    Command {
        id: RequestId,
        command: Command,
        /// The client's environment, for commands that start a program.
        caller: Option<Caller>,
    },
    /// Opens a window. The client's terminal descriptor is sent along, for the server to read and write.
    Attach {
        caller: Caller,
        window: Dimensions,
        open: Option<Open>,
        /// The name of the only pane that the window shows.
        #[serde(default)]
        sole_pane: Option<String>,
    },
    /// The client has put its terminal in raw mode, and the server may use it.
    Ready,
    Resize(Dimensions),
    /// The result of a [`ServerMessage::Copy`].
    Copied(Desktop),
    /// Queues the order's cues, and reports on them up to the given point.
    Send(Order, Until),
    /// Withdraws this connection's cues that are still queued.
    Withdraw,
    /// Waits for a pane to reach a status or a state, for `cuebar wait`.
    Wait {
        pane: String,
        /// The statuses that end the wait. If empty, the pane's state decides.
        wanted: Vec<Status>,
        /// Whether to keep waiting when a dialog opens.
        patient: bool,
        /// The pane of this server in which the script runs.
        from: Option<String>,
        /// Whether the script runs as part of a check of the pane `from`.
        from_check: bool,
    },
    /// Subscribes to the events of one pane, or of all.
    Events {
        pane: Option<String>,
    },
    /// Declares the connection a link from another machine. Panes that it opens inherit this environment.
    Link(Caller),
    /// A message of the link protocol. See [`super::link`].
    Peer(Box<serde_json::value::RawValue>),
    /// Asks the server to replace itself with this binary. The message's format must never change.
    Reload {
        program: std::path::PathBuf,
        /// Whether the client can work without the reload, which must then not disturb the person.
        is_optional: bool,
    },
    /// The event that an agent passed to a hook, with the token of the pane's run. The format must never
    /// change, since the hook and the server can be of different releases.
    Hook {
        run: String,
        event: serde_json::Value,
    },
}

/// The result of copying text to the clipboard of a client's desktop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Desktop {
    /// The clipboard has the text.
    Took,
    /// There is no desktop, as over SSH.
    Absent,
    /// No clipboard program is installed. Holds the name of a package that provides one.
    Lacks(String),
    /// The clipboard program failed. The message says which program, and how.
    Failed(String),
}

/// How long the sender of an order waits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Until {
    /// Until the cues are queued.
    Queued,
    /// Until the cues have their receipts.
    Receipt,
    /// Until the agent's reply, even if dialogs open for a person to answer meanwhile.
    PatientReply,
}

/// A message from the server to a client.
#[derive(Debug, Serialize, Deserialize)]
pub enum ServerMessage {
    /// The final reply to a request that succeeded.
    Done,
    /// The final reply to a request that failed.
    Error(Fault),
    /// A command's answer, or a part of a long one.
    Answer(RequestId, Answer),
    Warning(String),
    Text(String),
    /// Confirms a [`ClientMessage::Attach`].
    Attached,
    /// Asks an attached client to put this on its desktop's clipboard.
    Copy(String),
    /// An update on a cue that has no final state yet.
    Progress(Receipt),
    /// The last update on a cue that this sender gets.
    Receipt(Receipt),
    /// The awaited status has not been reached yet.
    Waiting,
    Waited(Waited),
    Event(EventLine),
    /// A message of the link protocol. See [`super::link`].
    Peer(Box<serde_json::value::RawValue>),
}

/// A cue's state, with the name of its pane.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub pane: String,
    #[serde(flatten)]
    pub cue: CueInfo,
}

/// How a wait for a pane ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Waited {
    Reached(Status),
    /// The pane cannot continue without a person. The text says why.
    NeedsPerson(Status, String),
    /// The same for an agent that is `done` or `idle`. That status would read as success.
    Unfinished(super::State, String),
    Exited,
}

/// One line of `cuebar log`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogEntry {
    /// Seconds since 1970.
    pub time: f64,
    #[serde(flatten)]
    pub receipt: Receipt,
    /// Set if the line records a run of a check. `receipt` then describes the cue that waited for it.
    #[serde(default)]
    pub check: Option<super::CheckRun>,
}

impl LogEntry {
    /// The log keeps this many characters of a cue's text.
    const MAX_CHARACTERS: usize = 1000;

    pub fn new(time: f64, mut receipt: Receipt) -> Self {
        if let Some((cut, _)) = receipt.cue.text.char_indices().nth(Self::MAX_CHARACTERS) {
            receipt.cue.text = format!("{}…", &receipt.cue.text[..cut]).into();
        }
        Self {
            time,
            receipt,
            check: None,
        }
    }
}

impl ServerMessage {
    /// The message's approximate size in bytes.
    pub fn approximate_bytes(&self) -> usize {
        let cues = |cues: &[CueInfo]| cues.iter().map(|cue| cue.text.len() + 150).sum::<usize>();
        let text = match self {
            Self::Text(text) | Self::Copy(text) => text.len(),
            Self::Answer(_, Answer::Text(text)) => text.len(),
            Self::Progress(receipt) | Self::Receipt(receipt) => receipt.cue.text.len(),
            Self::Event(event) => event.approximate_bytes(),
            Self::Peer(message) => message.get().len(),
            Self::Answer(_, Answer::Turns(page)) => page
                .turns
                .iter()
                .map(|turn| turn.prompt.len() + turn.reply.as_ref().map_or(0, String::len))
                .sum(),
            Self::Answer(_, Answer::Panes(panes)) => {
                panes.iter().map(|pane| cues(&pane.queue)).sum()
            }
            Self::Answer(_, Answer::Placed(placed)) => {
                placed.iter().map(|one| cues(&one.cues)).sum()
            }
            _ => 0,
        };
        text + 200
    }
}

/// One line of `cuebar events`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EventLine {
    /// Seconds since 1970.
    pub time: f64,
    pub pane: String,
    #[serde(flatten)]
    pub change: Change,
}

/// What an [`EventLine`] reports.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum Change {
    Status {
        status: Status,
        guessed: bool,
        asks: Option<String>,
    },
    #[serde(rename = "pane-state")]
    State {
        state: super::State,
        state_detail: String,
    },
    Context {
        percent: Option<u8>,
    },
    Cue(CueInfo),
    /// A cue's Enter was written.
    Enter {
        id: CueId,
    },
    /// A turn ended, with the cue that began it.
    Turn {
        outcome: Outcome,
        cue: Option<CueId>,
    },
}

impl EventLine {
    fn approximate_bytes(&self) -> usize {
        match &self.change {
            Change::Cue(cue) => cue.text.len(),
            _ => 0,
        }
    }
}
