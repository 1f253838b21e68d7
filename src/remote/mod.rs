//! The link between two machines, as state machines with no I/O and no clock.
//!
//! Each machine runs its own server, with its gates beside its terminals. The *near* one shows the
//! panes of the *far* one. `server/ssh/` carries the messages, which `protocol/link.rs` declares.
//!
//! ```text
//!  commands, keys ─→ Host ─── ToFar ──→ Peers ─→ the far core
//! events, screens ←─ Mirror ←─ ToNear ───┘
//! ```
//!
//! A *session* outlasts the *links* that carry it. Commands are numbered and run once, and answers and
//! receipts are sent again until they are acknowledged. Keys are never sent again.

mod decode;
mod failure;
mod host;
mod hosts;
mod mirror;
mod paste;
mod peers;
mod retry;
mod screens;
mod session;
#[cfg(test)]
mod tests;

pub use decode::{Incoming, decode};
pub use failure::{Failure, FailureKind};
pub use host::{Host, failed_placement};
pub use hosts::Hosts;
pub use paste::ImageSource;
pub use peers::{PeerOutput, PeerRequest, Peers, SendOrder};
pub use retry::Urgency;

use crate::protocol::PaneId;

/// Identifies a machine. It is the upper half of the ids that this server gives that machine's panes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MachineId(pub u64);

impl MachineId {
    pub const LOCAL: Self = Self(0);

    /// It is the same after every start, since the stored layout names panes by id.
    pub fn of_host(name: &str) -> Self {
        let hash = uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_DNS, name.as_bytes()).as_u128() as u64;
        Self((hash & 0x7fff_ffff) + 1)
    }

    pub fn of_pane(pane: PaneId) -> Self {
        Self(pane.0 >> 32)
    }

    /// The id here of one of that machine's panes. Whatever id it sends, the result is one of its own.
    pub fn near_id(self, far: PaneId) -> PaneId {
        PaneId(self.0 << 32 | far_id(far).0)
    }
}

/// The id that a pane has on its own machine.
pub fn far_id(pane: PaneId) -> PaneId {
    PaneId(pane.0 & u64::from(u32::MAX))
}

/// Keys that follow a dropped one within this many milliseconds are dropped too. Otherwise the second
/// half of a sentence would arrive without the first.
const SAME_SENTENCE_MS: u64 = 1000;
