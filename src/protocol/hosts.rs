//! The remote machines that this server connects to.

use serde::{Deserialize, Serialize};

/// One entry of `cuebar host list --json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HostInfo {
    pub name: String,
    pub state: HostState,
    /// Why it is not connected, and what to do.
    pub detail: Option<String>,
    /// The version of cuebar on the host.
    pub version: Option<String>,
    /// How many panes on the host were ended by a crash, a reboot or a shutdown.
    pub earlier_panes: usize,
}

/// The state of the connection to a host.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HostState {
    Connecting,
    Connected,
    Lost,
    /// `ssh` needs an answer from the person, such as a password.
    NeedsLogin,
}

impl HostState {
    /// The state as it is shown to the person.
    pub fn words(self) -> &'static str {
        match self {
            Self::Connecting => "connecting",
            Self::Connected => "connected",
            Self::Lost => "not connected",
            Self::NeedsLogin => "log in",
        }
    }
}
