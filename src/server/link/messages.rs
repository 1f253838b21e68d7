//! What crosses a link. Releases that differ skip what they do not know, so these only gain
//! variants, and fields with a default.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::core::{self, PaneState, Viewing};
use crate::protocol::{Answer, CueId, Fault, Outcome, PaneId, Receipt};
use crate::term::{Input, Modes, Size};

/// The line with which `cuebar link` ends whatever a login shell printed. The number grows only
/// if two releases cannot talk at all.
pub const GREETING: &str = "cuebar link 1";

/// Both ways, a frame is the far server's own request or reply of this name.
#[derive(Serialize, Deserialize)]
pub enum Envelope<T> {
    Peer(T),
}

/// From the machine that holds the link.
#[derive(Serialize, Deserialize)]
pub enum Up {
    /// A session outlasts its links, so that nothing is lost or done twice.
    Hello {
        session: String,
        heard: u64,
    },
    Command {
        number: u64,
        command: Box<RawValue>,
        room: Option<Size>,
    },
    /// `at` is when it was typed, on the session's clock.
    Input {
        pane: PaneId,
        input: Input,
        at: u64,
    },
    /// With `is_shown`, the pane's screen is sent whole, and then as it changes.
    View {
        pane: PaneId,
        viewing: Viewing,
        is_shown: bool,
    },
    Repaint(PaneId),
    /// The latest news that has arrived, and how many bytes of screens.
    Heard {
        news: u64,
        bytes: u64,
    },
    Ping,
}

/// To it. The session's clock counts milliseconds.
#[derive(Serialize, Deserialize)]
pub enum Down {
    Hello {
        version: String,
        /// Another one than before says that the far end knows nothing of the earlier links.
        incarnation: String,
        /// The same for all names under which this server is reached.
        #[serde(default)]
        identity: Option<String>,
        last_command: u64,
        clock: u64,
    },
    /// Each item is a [`News`].
    News {
        serial: u64,
        items: Vec<Box<RawValue>>,
    },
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

#[derive(Serialize, Deserialize)]
pub enum News {
    /// With `is_brief`, its catalog and its notes are left out, since they are as before.
    Pane {
        state: Box<PaneState>,
        is_brief: bool,
    },
    /// All panes that are open.
    Order(Vec<PaneId>),
    Answer(u64, Result<Answer, Fault>),
    Cue(PaneId, Receipt),
    Entered(PaneId, CueId),
    Turn(PaneId, Outcome, Option<CueId>),
    Replied(PaneId, CueId, core::Reply),
    Calls(PaneId, String),
    Says(PaneId, String),
    KeysDropped(PaneId),
    /// How many panes are on offer for a restore.
    Earlier(usize),
}
