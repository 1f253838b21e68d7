//! Marks record the states of cues while the state file cannot be written. A mark is an empty file named
//! `CUE.PANE.STATE`, which can still be created on a full disk.

use std::collections::BTreeMap;
use std::path::Path;

use crate::protocol::{CueId, CueState, PaneId};

/// The pane and the state that a mark file records for a cue.
pub struct Mark {
    pub pane: PaneId,
    pub state: CueState,
}

pub fn set(folder: &Path, cue: CueId, pane: PaneId, state: CueState) -> std::io::Result<()> {
    std::fs::File::create(folder.join(format!("{cue}.{}.{state}", pane.0))).map(drop)
}

/// Reads all marks in `folder`. If a cue has several, a final state takes precedence over `Sending`.
pub fn read(folder: &Path) -> BTreeMap<CueId, Mark> {
    let parse = |name: &str| {
        let [cue, pane, state] = name.split('.').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some((
            CueId(cue.parse().ok()?),
            Mark {
                pane: PaneId(pane.parse().ok()?),
                state: state.parse().ok()?,
            },
        ))
    };
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut marks: Vec<_> = entries
        .filter_map(|entry| parse(entry.file_name().to_str()?))
        .collect();
    marks.sort_by_key(|(_, mark)| (mark.state.is_final(), mark.state == CueState::Delivered));
    marks.into_iter().collect()
}

pub fn clear(folder: &Path) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        // A leftover mark is harmless, since its cue is recorded elsewhere by now.
        let _ = std::fs::remove_file(entry.path());
    }
}
