//! When a cue waits because cuebar cannot read an agent, names that agent's version. An untested
//! version is the likely cause.

use std::time::Duration;

use super::{Pane, PaneWork};
use crate::agent::Profile;
use crate::protocol::{CueInfo, Reason, Uptime};

/// A screen that is unknown for less than this is only a transition.
const UNKNOWN_SCREEN_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct VersionHint {
    stuck_since: Option<Uptime>,
    was_version_requested: bool,
    version: Option<String>,
}

impl VersionHint {
    /// Rewrites the reason for a cue's wait, to name the agent and its version.
    pub fn add_hint_to_cue(&self, cue: &mut CueInfo, profile: &Profile) {
        let (title, tested) = (&profile.title, &profile.tested_version);
        let agent = match &self.version {
            None => title.clone(),
            Some(version) if version == tested || tested.is_empty() => format!("{title} {version}"),
            Some(version) => format!("{title} {version} (tested: {tested})"),
        };
        cue.detail = match cue.reason {
            Some(Reason::UnknownScreen) => format!("waits: {agent} shows an unknown screen"),
            Some(Reason::Guessed) => format!("waits: {agent} does not say when it is ready"),
            _ => return,
        };
    }
}

impl Pane {
    pub fn set_agent_version(&mut self, version: Option<String>) {
        self.version_hint.version = version;
    }

    pub(super) fn ask_version_if_stuck(&mut self, now: Uptime) {
        let hint = &mut self.version_hint;
        if self.run.tracker.profile().is_none() {
            *hint = VersionHint::default();
        } else if hint.was_version_requested || !self.gate.offers_send_now() {
            hint.stuck_since = None;
        } else {
            let due = *hint.stuck_since.get_or_insert(now) + UNKNOWN_SCREEN_TIMEOUT;
            if due <= now {
                hint.was_version_requested = true;
                self.requested_work.push(PaneWork::AskVersion);
            } else {
                self.read_screen_no_later_than(due);
            }
        }
    }
}
