//! Schedules the reading of an agent's transcript and its other files. A job does the reading.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use super::{Pane, PaneWork, Timer};
use crate::agent::{PlaceholderValues, Profile};
use crate::persist::handover::{AgentFilesHandover, KeyFilesHandover};
use crate::protocol::Uptime;
use crate::system::follow::{AgentFileFollower, FileUpdate, SearchHints};

/// Agents can write their files this long after they draw.
const LATE_FILE_WRITE_DELAY: Duration = Duration::from_millis(500);
/// How often the files are read while a cue's receipt may be in them.
const RECEIPT_POLL_INTERVAL: Duration = Duration::from_millis(25);
const MIN_FILE_READ_INTERVAL: Duration = Duration::from_millis(10);

pub struct AgentFiles {
    /// What fills the placeholders in the profile's paths.
    placeholder_values: PlaceholderValues,
    /// How far each file has been read. A job holds the lock while it reads. `None` if the profile
    /// names no file.
    followers: Option<Arc<Mutex<AgentFileFollower>>>,
    transcript: Option<PathBuf>,
    is_being_read: bool,
    /// Another reading came due during the one that is under way.
    needs_another_read: bool,
    last_read: Option<Uptime>,
}

impl AgentFiles {
    /// `started` is when the agent started, if that was before it was noticed.
    pub fn new(profile: &Profile, values: PlaceholderValues, started: Option<SystemTime>) -> Self {
        Self::with_followers(
            profile,
            values.clone(),
            AgentFileFollower::new(profile, values).since(started),
        )
    }

    fn with_followers(
        profile: &Profile,
        values: PlaceholderValues,
        followers: AgentFileFollower,
    ) -> Self {
        let has_files = !profile.status.watched_files.is_empty() || profile.send.keys.is_some();
        Self {
            placeholder_values: values,
            transcript: followers.transcript().cloned(),
            followers: has_files.then(|| Arc::new(Mutex::new(followers))),
            is_being_read: false,
            needs_another_read: false,
            last_read: None,
        }
    }

    pub fn export(&self) -> anyhow::Result<AgentFilesHandover> {
        let values = self.placeholder_values.clone();
        let Some(followers) = &self.followers else {
            return Ok(AgentFilesHandover {
                values,
                launched: SystemTime::UNIX_EPOCH,
                files: Vec::new(),
                keys: KeyFilesHandover::default(),
            });
        };
        let followers = followers
            .try_lock()
            .map_err(|_| anyhow::anyhow!("an agent's files are being read"))?;
        Ok(AgentFilesHandover {
            values,
            ..followers.export()
        })
    }

    pub fn import(handover: AgentFilesHandover, profile: &Profile) -> Self {
        Self::with_followers(
            profile,
            handover.values.clone(),
            AgentFileFollower::import(handover, profile),
        )
    }
}

impl Pane {
    /// What fills the placeholders in its profile's paths.
    pub fn profile_values(&self) -> Option<&PlaceholderValues> {
        Some(&self.run.agent_files.as_ref()?.placeholder_values)
    }

    pub fn transcript(&self) -> Option<&PathBuf> {
        self.run.agent_files.as_ref()?.transcript.as_ref()
    }

    /// What a job needs to read the files.
    pub fn files_to_read(
        &self,
        now: Uptime,
    ) -> Option<(Arc<Mutex<AgentFileFollower>>, SearchHints)> {
        let files = self.run.agent_files.as_ref()?;
        Some((
            files.followers.clone()?,
            SearchHints::new(&self.run.tracker, now).with(&files.placeholder_values),
        ))
    }

    /// Takes what a job has found. It is ignored if `followers` belong to an earlier agent.
    pub fn apply_file_updates(
        &mut self,
        followers: &Arc<Mutex<AgentFileFollower>>,
        found: &[FileUpdate],
        has_more: bool,
        now: Uptime,
    ) {
        let is_current = |files: &&mut AgentFiles| {
            files
                .followers
                .as_ref()
                .is_some_and(|own| Arc::ptr_eq(own, followers))
        };
        let Some(files) = self.run.agent_files.as_mut().filter(is_current) else {
            return;
        };
        files.is_being_read = false;
        if let Ok(followers) = followers.try_lock() {
            files.transcript = followers.transcript().cloned();
        }
        if std::mem::take(&mut files.needs_another_read) {
            self.read_files_no_later_than(now);
        }
        if found.is_empty() && !has_more {
            return;
        }
        // What the agent wrote to its terminal before it wrote these is parsed first.
        self.drain_output(now);
        for found in found {
            self.send_to_tracker(found.signal(), now);
        }
        self.read_screen_no_later_than(now);
    }

    /// Takes the values that the agent's process shows. Returns whether any is new.
    pub(super) fn update_profile_values(
        &mut self,
        values: &PlaceholderValues,
        now: Uptime,
    ) -> bool {
        let Some(files) = &mut self.run.agent_files else {
            return false;
        };
        let before = files.placeholder_values.clone();
        files.placeholder_values.update(values);
        let has_changed = files.placeholder_values != before;
        if has_changed {
            self.read_files_no_later_than(now);
        }
        has_changed
    }

    /// Sets the timers after the screen has been read. `was_requested` says that this was not
    /// merely because of a delivery.
    pub(super) fn schedule_file_reading(
        &mut self,
        had_output: bool,
        was_requested: bool,
        now: Uptime,
    ) {
        if self
            .run
            .agent_files
            .as_ref()
            .is_none_or(|files| files.followers.is_none())
        {
            return;
        }
        if had_output || was_requested {
            self.read_files_no_later_than(now);
        } else if self.gate.cue_in_flight().is_some() {
            self.read_files_no_later_than(now + RECEIPT_POLL_INTERVAL);
        }
        if had_output {
            self.timers
                .set(Timer::ReadFilesAgain, now + LATE_FILE_WRITE_DELAY);
        }
    }

    fn read_files_no_later_than(&mut self, moment: Uptime) {
        let last_read = self
            .run
            .agent_files
            .as_ref()
            .and_then(|files| files.last_read);
        let earliest = last_read.map_or(moment, |last| last + MIN_FILE_READ_INTERVAL);
        self.timers
            .set_no_later_than(Timer::ReadFiles, moment.max(earliest));
    }

    pub(super) fn read_files_if_due(&mut self, now: Uptime) {
        let is_due = self.timers.take_expired(Timer::ReadFiles, now)
            | self.timers.take_expired(Timer::ReadFilesAgain, now);
        let Some(files) = &mut self.run.agent_files else {
            return;
        };
        if !is_due || files.followers.is_none() {
            return;
        }
        if files.is_being_read {
            files.needs_another_read = true;
            return;
        }
        files.is_being_read = true;
        files.last_read = Some(now);
        self.timers.set(Timer::ReadFiles, None);
        self.requested_work.push(PaneWork::ReadFiles);
    }
}
