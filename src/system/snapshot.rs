//! Corrects the copy of a rotated log from the agent's snapshot of its conversation. Mistral Vibe's log shows
//! neither a rewind nor the turns from before the agent was started.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::agent::SnapshotRules;

/// Finds the index of the latest snapshot of the log that `part` belongs to.
pub fn latest_index(rules: &SnapshotRules, part: &Path) -> Option<PathBuf> {
    let folder = glob::Pattern::escape(part.parent()?.to_str()?);
    let paths = glob::glob(&format!("{folder}/{}", rules.index_glob)).ok()?;
    paths.flatten().last()
}

/// Reads a snapshot's entries. `None` if the log does not go on from it in `part`, or it is incomplete.
pub fn read_entries(rules: &SnapshotRules, index: &Path, part: &Path) -> Option<Vec<Value>> {
    let index: Value = serde_json::from_slice(&std::fs::read(index).ok()?).ok()?;
    if !part.ends_with(index.pointer(&rules.next_part_pointer)?.as_str()?) {
        return None;
    }
    let mut entries = Vec::new();
    for name in index.pointer(&rules.pieces_pointer)?.as_array()? {
        let path = (part.parent()?).join(rules.piece_path.replace('*', name.as_str()?));
        entries.extend(serde_json::from_slice::<Vec<Value>>(&std::fs::read(path).ok()?).ok()?);
    }
    Some(entries)
}

/// Returns a log of the turns in `entries`. A turn that `copy` has keeps its lines, since only those say how it
/// ended.
pub fn to_log(rules: &SnapshotRules, entries: &[Value], copy: &str) -> String {
    let mut known: HashMap<&str, String> = HashMap::new();
    let mut turn = None;
    for line in copy.split_inclusive('\n') {
        // A line without the key belongs to the turn before it.
        if let Some((_, rest)) = line.split_once(&format!("\"{}\":", rules.turn_key)) {
            turn = rest.strip_prefix('"').and_then(|id| id.split('"').next());
        }
        if let Some(turn) = turn {
            known.entry(turn).or_default().push_str(line);
        }
    }
    let mut log = String::new();
    for entry in entries {
        match (entry[&rules.turn_key].as_str()).and_then(|turn| known.get_mut(turn)) {
            Some(lines) => log.push_str(&std::mem::take(lines)),
            None => log.extend([&rules.line.replace('*', &entry.to_string()), "\n"]),
        }
    }
    log
}
