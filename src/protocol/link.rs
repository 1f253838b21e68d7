//! The messages on a link between two machines.
//!
//! The *near* machine runs `ssh` and shows the panes. The *far* machine has them. Their releases can
//! differ, and each skips what it does not know. So add only variants, and fields with a default.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::lenient::or_default;
use super::{
    AgentReply, Answer, CueId, Fault, Input, Modes, Outcome, PaneDetails, PaneId, Receipt, Size,
    Viewing,
};

/// The line that `cuebar link` prints after whatever a login shell has printed. The number grows only
/// if two releases cannot talk at all.
pub const GREETING: &str = "cuebar link 1";

/// The wrapper of every message. `cuebar link` only copies bytes, so a message must look like the far
/// server's own `ClientMessage::Peer` or `ServerMessage::Peer`.
#[derive(Serialize, Deserialize)]
pub enum Envelope<T> {
    Peer(T),
}

/// A message from the near machine to the far one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ToFar {
    /// The first message of a link. It names the session, which outlasts reconnections so that nothing is
    /// lost or done twice. `heard` is the serial of the last batch of news received.
    Hello {
        session: String,
        heard: u64,
    },
    /// A command to run. Commands are numbered from 1 in each session, and each number runs only once.
    Command {
        number: u64,
        command: Box<RawValue>,
        /// The size that a new pane would have in the window that sends this.
        room: Option<Size>,
        /// Whether a window sent it, and not a script.
        #[serde(default)]
        from_window: bool,
    },
    /// The person's input. `at` is when it was typed, in milliseconds on the session's clock.
    Input {
        pane: PaneId,
        input: Input,
        at: u64,
    },
    /// How a pane is shown. With `is_shown`, its screen is sent whole, and then as it changes.
    View {
        pane: PaneId,
        viewing: Viewing,
        is_shown: bool,
    },
    /// Asks for the whole screen again.
    Repaint(PaneId),
    /// Acknowledges the news up to this serial, and this many bytes of screens.
    Heard {
        news: u64,
        bytes: u64,
    },
    Ping,
}

/// A message from the far machine to the near one. `clock` is the session's age in milliseconds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ToNear {
    /// The reply to [`ToFar::Hello`].
    Hello {
        version: String,
        /// A random id for the far end's memory of this session. If it differs from the last one,
        /// the far end has forgotten the earlier links.
        incarnation: String,
        /// A random id for the far server, the same under every host name that reaches it.
        #[serde(default)]
        identity: Option<String>,
        /// The number of the last command that has arrived.
        last_command: u64,
        clock: u64,
    },
    /// A batch of [`News`]. Each item is parsed separately, so that an unknown one does not lose the rest.
    News {
        serial: u64,
        items: Vec<Box<RawValue>>,
    },
    /// Terminal output that draws a pane's screen, or unless `is_whole`, what has changed on it.
    Screen {
        pane: PaneId,
        size: Size,
        modes: Modes,
        is_whole: bool,
        drawing: String,
    },
    Pong {
        clock: u64,
    },
}

/// Something that has happened on the far machine.
#[derive(Serialize, Deserialize)]
pub enum News {
    /// A pane has changed. Its times count from the session's start. With `is_brief`, its catalog
    /// and its review are left out, since they are as before.
    Pane {
        state: Box<PaneDetails>,
        is_brief: bool,
    },
    /// All panes that are open, in order.
    Order(Vec<PaneId>),
    /// The answer to the command with this number.
    Answer(u64, Result<Answer, Fault>),
    /// A cue was queued, began sending, or got its receipt.
    Cue(PaneId, Receipt),
    /// A cue's Enter was written.
    Entered(PaneId, CueId),
    /// A turn ended, with the cue that began it.
    Turn(PaneId, Outcome, Option<CueId>),
    /// The agent's reply to a cue whose sender waits for it.
    Replied(
        PaneId,
        CueId,
        #[serde(deserialize_with = "or_default")] AgentReply,
    ),
    /// A notification from cuebar about a pane. The text is shown after the pane's name.
    Calls(PaneId, String),
    /// A notification from the pane's program.
    Says(PaneId, String),
    /// Input arrived too late, and was not typed.
    KeysDropped(PaneId),
    /// How many panes can be restored.
    Earlier(usize),
}
