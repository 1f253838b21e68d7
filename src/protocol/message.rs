//! What crosses the socket: a script's or a window's requests, and the server's replies.

use serde::{Deserialize, Serialize};

use super::{
    Answer, Caller, Command, CueId, CueInfo, Dimensions, Fault, Open, Order, Outcome, RequestId,
    Status,
};

#[derive(Debug, Serialize, Deserialize)]
pub enum ClientMessage {
    Command {
        id: RequestId,
        command: Command,
        /// For the commands that start a program.
        caller: Option<Caller>,
    },
    /// Comes with the descriptor of the client's terminal, which the server then reads and writes.
    Attach {
        caller: Caller,
        window: Dimensions,
        open: Option<Open>,
    },
    /// The terminal is in raw mode, and the server's to use.
    Ready,
    Resize(Dimensions),
    /// What came of a `ServerMessage::Copy`.
    Copied(Desktop),
    /// Places the order, and follows its cues.
    Send(Order, Until),
    /// Withdraws this connection's cues that are still queued.
    Withdraw,
    Wait {
        pane: String,
        /// Empty to wait for the pane's state.
        wanted: Vec<Status>,
        /// A dialog does not end the wait.
        patient: bool,
        /// The pane of this server in which the script runs.
        from: Option<String>,
        /// The script is part of a check of that pane.
        from_check: bool,
    },
    Events {
        pane: Option<String>,
    },
    /// The connection is a link from another machine. This is whom its panes inherit from.
    Link(Caller),
    Peer(Box<serde_json::value::RawValue>),
    /// Has the server become this binary. Like a hook's, this message never changes.
    Reload {
        program: std::path::PathBuf,
        /// The client can do without it, so it must cost the person nothing.
        is_optional: bool,
    },
    /// What an agent gave to a hook, with the token of that run. This message never changes, since
    /// a hook can be of another release than the server.
    Hook {
        run: String,
        event: serde_json::Value,
    },
}

/// What a client's desktop did with a copy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Desktop {
    Took,
    /// There is none, as over SSH.
    Absent,
    /// This package would let it.
    Lacks(String),
    /// Which program, and how.
    Failed(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Until {
    Queued,
    Receipt,
    /// On to the reply, through the dialogs that a person answers meanwhile.
    PatientReply,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ServerMessage {
    /// The last reply to a request that went well.
    Done,
    /// The last reply to one that did not.
    Error(Fault),
    /// A command's answer, or a part of a long one.
    Answer(RequestId, Answer),
    Warning(String),
    Text(String),
    Attached,
    /// Asks an attached client to put this on its desktop's clipboard.
    Copy(String),
    /// A cue that is still under way.
    Progress(Receipt),
    /// The last word on a cue for this sender.
    Receipt(Receipt),
    /// The status that is waited for does not hold yet.
    Waiting,
    Waited(Waited),
    Event(EventLine),
    Peer(Box<serde_json::value::RawValue>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub pane: String,
    #[serde(flatten)]
    pub cue: CueInfo,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Waited {
    Reached(Status),
    NeedsPerson(Status, String),
    Exited,
}

/// One line of `cuebar log`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Logged {
    /// Seconds since 1970.
    pub time: f64,
    #[serde(flatten)]
    pub receipt: Receipt,
    /// With this, the line is about a run of a check, and the receipt is of the cue that waited for it.
    #[serde(default)]
    pub check: Option<super::CheckRun>,
}

impl Logged {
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
    /// Roughly its length in bytes.
    pub fn weight(&self) -> usize {
        let cues = |cues: &[CueInfo]| cues.iter().map(|cue| cue.text.len() + 150).sum::<usize>();
        let text = match self {
            Self::Text(text) | Self::Copy(text) | Self::Answer(_, Answer::Text(text)) => text.len(),
            Self::Progress(receipt) | Self::Receipt(receipt) => receipt.cue.text.len(),
            Self::Event(event) => event.weight(),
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
    Enter {
        id: CueId,
    },
    Turn {
        outcome: Outcome,
        cue: Option<CueId>,
    },
}

impl EventLine {
    fn weight(&self) -> usize {
        match &self.change {
            Change::Cue(cue) => cue.text.len(),
            _ => 0,
        }
    }
}
