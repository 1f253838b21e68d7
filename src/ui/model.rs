//! Everything that the views may know. The server fills it in.

use std::path::PathBuf;

use crate::config::Config;
use crate::protocol::{PaneDetails, PaneId, Restorable, Uptime};
use crate::term::Terminal;

pub struct Model<'a> {
    /// In the person's order.
    pub panes: &'a [PaneDetails],
    pub terminal: &'a dyn Fn(PaneId) -> Option<&'a Terminal>,
    pub config: &'a Config,
    /// What is wrong with the config, a profile or the stored state. Shown until it is mended.
    pub problems: &'a [String],
    /// Panes that a crash, reboot or shutdown ended.
    pub restorable: &'a [Restorable],
    pub machine: &'a Machine,
    pub hosts: &'a [crate::protocol::HostInfo],
    pub now: Uptime,
    pub clock: &'a crate::protocol::Clock,
}

/// Where the client was started.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Machine {
    pub cwd: PathBuf,
    pub home: PathBuf,
}
