//! A server's clients, windows, waiting scripts and links, in a handover.

use std::collections::{BTreeMap, BTreeSet};
use std::os::fd::RawFd;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Blob;
use crate::persist::Arrangement;
use crate::protocol::{
    Caller, ClientId, Command, CueId, Fault, PaneDetails, PaneId, Placement, Reason, RequestId,
    Size, Status, Ticket, Until, Uptime, Viewing,
};

#[derive(Serialize, Deserialize)]
pub struct ClientsHandover {
    pub sockets: Vec<(ClientId, RawFd)>,
    /// The latest id that was given out.
    pub last: u64,
}

/// A script that waits.
#[derive(Serialize, Deserialize)]
pub struct ScriptHandover {
    pub client: ClientId,
    pub waits_for: ScriptWait,
    /// If it runs in a pane: that pane, and the others that it waits for.
    pub blocks: Option<(PaneId, Vec<PaneId>)>,
}

#[derive(Serialize, Deserialize)]
pub enum ScriptWait {
    /// The answer to a command that has gone to another machine.
    Answer { changes_state: bool },
    /// `send`, `do` or `ask`.
    Receipts(SenderHandover),
    /// `wait`. With no statuses, it waits for the pane's work to end.
    Pane {
        pane: PaneId,
        statuses: Vec<Status>,
        is_patient: bool,
        /// A client of 0.2.0 cannot read a result that names a state.
        #[serde(default)]
        with_states: bool,
    },
    /// `events`, of one pane or of all. A client of 0.2.0 cannot read `pane-state` lines.
    Events {
        pane: Option<PaneId>,
        with_states: bool,
    },
}

#[derive(Serialize, Deserialize)]
pub struct SenderHandover {
    pub until: Until,
    pub wants_reply: bool,
    /// The delivered prompt whose reply it waits for.
    pub asking: Option<(PaneId, CueId)>,
    /// How many machines have not answered its order yet.
    pub unplaced: usize,
    /// Why one of them refused it.
    pub fault: Option<Fault>,
    /// The cues that have no receipt yet, each with the reason for its wait that the sender was told.
    pub cues: Vec<(PaneId, CueId, Option<Reason>)>,
    /// The first cue of its order in each pane.
    pub first_cues: BTreeSet<(PaneId, CueId)>,
    /// Why its cues are being withdrawn, if they are.
    pub withdrawn: Option<String>,
    /// The panes in which a cue failed or is unconfirmed.
    pub troubled: BTreeSet<PaneId>,
}

#[derive(Serialize, Deserialize)]
pub struct AttachingHandover {
    pub client: ClientId,
    pub caller: Arc<Caller>,
    pub size: Size,
    pub terminal: RawFd,
    /// The pane that it has opened, and will show first.
    pub show: Option<PaneId>,
    /// The only pane that it will show.
    #[serde(default)]
    pub sole_pane: Option<PaneId>,
}

/// An attached terminal. It is drawn anew afterwards.
#[derive(Serialize, Deserialize)]
pub struct WindowHandover {
    pub client: ClientId,
    pub caller: Arc<Caller>,
    pub size: Size,
    pub terminal: RawFd,
    /// A `term::Outer`: what the terminal supports, and which of its modes are set.
    pub outer: Blob,
    pub ui: UiHandover,
    pub last_typed: Uptime,
    /// The last key, or the last time that it gained the focus.
    pub last_attended: Uptime,
    pub has_focus: bool,
}

/// What one window shows.
#[derive(Serialize, Deserialize)]
pub struct UiHandover {
    /// Request ids go on from this one, since another machine may still answer an earlier request.
    pub last_request: RequestId,
    /// A menu or a view was open, and is closed by the reload.
    pub had_menu: bool,
    pub arrangement: Arrangement,
    /// The only pane that it shows.
    #[serde(default)]
    pub sole_pane: Option<PaneId>,
    pub sidebar: Option<bool>,
    /// The panes that are marked for a broadcast.
    pub marked: BTreeSet<PaneId>,
    /// A map from pane id to `term::View`: how far each history is scrolled.
    pub views: Blob,
}

/// The other machines whose panes this one shows.
#[derive(Serialize, Deserialize)]
pub struct HostsHandover {
    pub hosts: Vec<HostHandover>,
    /// The client whose environment `ssh` gets.
    pub caller: Option<Arc<Caller>>,
}

/// The near end of a session. Its `ssh` is ended, and the session goes on over a new one.
#[derive(Serialize, Deserialize)]
pub struct HostHandover {
    pub name: String,
    /// It has been connected once, and so is remembered.
    pub is_known: bool,
    pub session: String,
    pub incarnation: String,
    pub identity: Option<String>,
    pub version: Option<String>,
    /// When the session's clock started.
    pub session_start: Uptime,
    /// The serial of the last news that has arrived.
    pub heard: u64,
    pub last_command: u64,
    /// The commands that have no answer yet, by number.
    pub pending: BTreeMap<u64, PendingCommand>,
    /// The commands that wait for it to be connected.
    pub connecting: Vec<Ticket>,
    /// Its panes as it last described them, in order.
    pub panes: Vec<PaneDetails>,
    pub restorable_panes: usize,
}

/// A command for another machine that has not been answered.
#[derive(Clone, Serialize, Deserialize)]
pub struct PendingCommand {
    pub command: Command,
    /// The size that a new pane would have in the window that sent it.
    pub room: Option<Size>,
    pub from_window: bool,
    pub purpose: AnswerUse,
    pub since: Uptime,
    /// It has been written to a link, and so may have run.
    pub is_written: bool,
    /// Its sender no longer wants it.
    pub is_withdrawn: bool,
}

/// What is done with another machine's answer.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum AnswerUse {
    /// It is passed on.
    Answer(Option<Ticket>),
    /// It is this pane's history, and is put in the pane's local terminal.
    History(Option<Ticket>, PaneId),
    /// It is the path of an uploaded image, and is pasted.
    Paste,
}

/// One machine's part of an order that a window has sent to panes on several.
#[derive(Clone, Serialize, Deserialize)]
pub struct BroadcastPart {
    /// The request id under which this part was sent.
    pub number: u64,
    /// The ticket of the whole order.
    pub whole: Ticket,
    /// The ids and names of this part's panes.
    pub panes: Vec<(PaneId, String)>,
    /// This part's answer, once it has come.
    pub placed: Option<Vec<Placement>>,
}

/// The other machines that show this one's panes.
#[derive(Serialize, Deserialize)]
pub struct PeersHandover {
    /// The links that have not named their session yet.
    pub arriving: BTreeMap<ClientId, Arc<Caller>>,
    pub sessions: Vec<PeerSessionHandover>,
    pub identity: Option<String>,
}

/// The far end of a session. Its link stays open.
#[derive(Serialize, Deserialize)]
pub struct PeerSessionHandover {
    pub id: String,
    pub incarnation: String,
    /// The client id that its commands carry, which is that of its first link.
    pub owner: ClientId,
    pub link: Option<ClientId>,
    pub caller: Arc<Caller>,
    pub began: Uptime,
    pub last_heard: Uptime,
    pub last_command: u64,
    /// The serial of the last batch of news.
    pub serial: u64,
    /// The news that is not acknowledged yet, as JSON, each after its batch's serial.
    pub unacknowledged: Vec<(u64, String)>,
    /// Its own cues that have no receipt yet, each with the first cue of its order.
    pub own_cues: BTreeMap<CueId, CueId>,
    /// How it shows each pane, and whether it needs the pane's screen.
    pub views: BTreeMap<PaneId, (Viewing, bool)>,
    /// When the last input that came too late was typed, on the session's clock.
    pub withheld_at: Option<u64>,
}
