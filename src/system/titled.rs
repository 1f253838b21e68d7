//! Finds a session by the window title, in which Cline shows the last prompt of the session on screen.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::agent::TitledSessions;

/// How many of the latest sessions are searched. Cline's picker lists as many.
const MAX_SESSIONS: usize = 50;

/// Lists the session files that match `glob`, and whose transcript was written at or after `since` and has
/// the last prompt that `title` shows.
pub fn find(rules: &TitledSessions, glob: &str, title: &str, since: SystemTime) -> Vec<PathBuf> {
    let Some(groups) = rules.prompt_title.captures(title) else {
        return Vec::new();
    };
    let shown = serde_json::Value::from(groups.get(1).map_or("", |it| it.as_str())).to_string();
    let shown: String = shown[1..shown.len() - 1].split_whitespace().collect();
    let is_cut_short = groups.get(2).is_some();
    let transcript = |path: &Path| path.with_extension(&rules.transcript_extension);
    let mut sessions: Vec<_> = (glob::glob(glob).into_iter().flatten().flatten())
        .filter_map(|path| Some((transcript(&path).metadata().ok()?.modified().ok()?, path)))
        .filter(|(time, _)| *time >= since)
        .collect();
    sessions.sort();
    let has_prompt = |path: &PathBuf| {
        let text = std::fs::read_to_string(transcript(path)).unwrap_or_default();
        let line = (text.rsplit(&rules.prompt_prefix))
            .find_map(|rest| rules.first_line.captures(rest.lines().next()?)?.get(1));
        let line: String = line
            .map_or("", |it| it.as_str())
            .split_whitespace()
            .collect();
        line == shown || is_cut_short && line.starts_with(&shown)
    };
    let latest = sessions.into_iter().rev().take(MAX_SESSIONS);
    latest.map(|(_, path)| path).filter(has_prompt).collect()
}
