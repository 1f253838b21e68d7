//! The read-only data from which the interface is drawn.

use std::path::PathBuf;

use crate::config::Config;
use crate::protocol::{PaneDetails, PaneId, Restorable, Uptime};
use crate::term::Terminal;

/// Everything that the interface may know about the server's state. The server builds it for each
/// call.
pub struct Model<'a> {
    /// The open panes, in the order that the user gave them.
    pub panes: &'a [PaneDetails],
    /// Looks up a pane's terminal emulator.
    pub terminal: &'a dyn Fn(PaneId) -> Option<&'a Terminal>,
    pub config: &'a Config,
    /// Error messages about the config, a profile or the stored state. Each shows until it is
    /// fixed.
    pub problems: &'a [String],
    /// Panes that have ended, for example in a crash or a reboot, and that can be opened again.
    pub restorable: &'a [Restorable],
    pub machine: &'a ClientDirs,
    pub hosts: &'a [crate::protocol::HostInfo],
    pub now: Uptime,
    /// The wall clock, for showing and parsing times of day.
    pub clock: &'a crate::protocol::Clock,
}

/// The client's working directory and the user's home directory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClientDirs {
    pub cwd: PathBuf,
    pub home: PathBuf,
}
