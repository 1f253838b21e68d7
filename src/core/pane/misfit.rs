//! Names the agent's release when a cue waits because cuebar cannot read that agent.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Run;
use crate::agent::Profile;
use crate::protocol::{CueInfo, Reason, Uptime};

/// A screen that is unknown for less is only passing by.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default, Serialize, Deserialize)]
pub struct Misfit {
    #[serde(skip)]
    since: Option<Uptime>,
    asked: bool,
    pub release: Option<String>,
}

impl Misfit {
    /// Returns whether a job should ask for the release now.
    pub fn weigh(&mut self, is_unsure: bool, run: &mut Run, now: Uptime) -> bool {
        if run.tracker.profile().is_none() {
            *self = Self::default();
            return false;
        }
        if !is_unsure || self.asked {
            self.since = None;
            return false;
        }
        let due = *self.since.get_or_insert(now) + PATIENCE;
        self.asked = due <= now;
        if !self.asked {
            run.observe_by(due);
        }
        self.asked
    }

    pub fn explain(&self, cue: &mut CueInfo, profile: &Profile) {
        let (title, tested) = (&profile.title, &profile.tested);
        let agent = match &self.release {
            None => title.clone(),
            Some(release) if release == tested || tested.is_empty() => format!("{title} {release}"),
            Some(release) => format!("{title} {release} (tested: {tested})"),
        };
        cue.detail = match cue.reason {
            Some(Reason::UnknownScreen) => format!("waits: {agent} shows an unknown screen"),
            Some(Reason::Guessed) => format!("waits: {agent} does not say when it is ready"),
            _ => return,
        };
    }
}
