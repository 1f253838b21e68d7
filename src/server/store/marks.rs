//! What became of cues while the state could not be written. A mark is an empty file named
//! `CUE.PANE.STATE`, which a full disk still takes.

use std::collections::BTreeMap;
use std::path::Path;

use crate::protocol::{CueId, CueState, PaneId};

pub struct Mark {
    pub pane: PaneId,
    pub state: CueState,
}

pub fn set(folder: &Path, cue: CueId, pane: PaneId, state: CueState) -> std::io::Result<()> {
    std::fs::File::create(folder.join(format!("{cue}.{}.{state}", pane.0))).map(drop)
}

/// A cue's receipt stands over the mark that it was being sent.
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
        // One that stays is about a cue that the log has.
        let _ = std::fs::remove_file(entry.path());
    }
}
