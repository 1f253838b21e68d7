//! Follows the files in which the person has rebound an agent's keys.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde_json::Value;

use super::OffLoop;
use crate::agent::{Bindings, Files, Sending, Submission, Values};

/// Each file that is there, with its time and length.
type Versions = Vec<(PathBuf, Option<SystemTime>, u64)>;

pub struct KeyFollower {
    rules: Arc<Sending>,
    read: Option<Versions>,
    /// The person has opened the agent's own editor of keys, whose changes apply at once.
    edited_inside: bool,
}

impl KeyFollower {
    pub fn new(rules: Arc<Sending>) -> Self {
        Self {
            rules,
            read: None,
            edited_inside: false,
        }
    }

    /// The keys in force, if they may have changed.
    pub fn catch_up(
        &mut self,
        off_loop: &OffLoop,
        values: &Values,
        submission: Option<&Submission>,
    ) -> Option<Bindings> {
        let rules = self.rules.keys.as_ref()?;
        self.edited_inside |= (rules.edited_by.as_ref().zip(submission))
            .is_some_and(|(command, last)| last.chosen.contains(command));
        if self.read.is_some() && !rules.live && !self.edited_inside {
            return None;
        }
        let versions: Versions = (rules.files.iter())
            .filter_map(|file| {
                let path = PathBuf::from(values.fill(file)?);
                let about = path.metadata().ok().filter(|about| about.is_file())?;
                Some((path, about.modified().ok(), about.len()))
            })
            .collect();
        if self.read.as_ref() == Some(&versions) {
            return None;
        }
        // The agent too does without a file that it cannot parse.
        let documents: Vec<Value> = (versions.iter())
            .filter_map(|(path, ..)| document(off_loop, path))
            .collect();
        self.read = Some(versions);
        Some(Bindings::read(rules, &documents))
    }
}

fn document(off_loop: &OffLoop, path: &Path) -> Option<Value> {
    let mut text = off_loop.read(path).ok()?;
    if path.extension().is_some_and(|ending| ending == "toml") {
        return toml::from_str(&text).ok();
    }
    json_strip_comments::strip(&mut text).ok()?;
    serde_json::from_str(&text).ok()
}
