//! Other machines, as this one knows them.

use serde::{Deserialize, Serialize};

/// One entry of `cuebar host list --json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HostInfo {
    pub name: String,
    pub state: HostState,
    /// Why it is not connected, and what to do.
    pub detail: Option<String>,
    /// Of its cuebar.
    pub version: Option<String>,
    /// How many a crash, a reboot or a shutdown has ended over there.
    pub earlier_panes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HostState {
    Connecting,
    Connected,
    Lost,
    NeedsLogin,
}

impl HostState {
    pub fn words(self) -> &'static str {
        match self {
            Self::Connecting => "connecting",
            Self::Connected => "connected",
            Self::Lost => "not connected",
            Self::NeedsLogin => "log in",
        }
    }
}
