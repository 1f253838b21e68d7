//! Finds the files of a person's commands and skills.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::OffLoop;
use crate::agent::{self, Command, Profile, Values};
use crate::config::read_text;

const MAX_DEPTH: usize = 6;
/// The most that is looked at in one folder and below it.
const MAX_ENTRIES: usize = 20_000;

/// The agent's built-in commands, then those in its folders.
pub fn commands(off_loop: &OffLoop, profile: &Profile, values: &Values) -> Vec<Command> {
    let mut found = Vec::new();
    for place in agent::command_folders(profile, values) {
        for file in files(off_loop, &place.folder, place.files()) {
            let text = read_text(&place.folder.join(&file)).unwrap_or_default();
            found.extend(place.describe(&file, &text));
        }
    }
    agent::with_built_in(profile, found)
}

/// The files below `folder` that match, relative to it. Links are followed, to each folder once.
fn files(off_loop: &OffLoop, folder: &Path, glob: &str) -> Vec<PathBuf> {
    let Ok(pattern) = glob::Pattern::new(glob) else {
        return Vec::new();
    };
    let options = glob::MatchOptions {
        require_literal_separator: true,
        ..Default::default()
    };
    let depth = if glob.contains("**") {
        MAX_DEPTH
    } else {
        glob.split('/').count()
    };
    let mut seen = BTreeSet::new();
    let is_new = |entry: &walkdir::DirEntry| {
        !entry.file_type().is_dir()
            || entry
                .path()
                .canonicalize()
                .is_ok_and(|real| seen.insert(real))
    };
    let walk = walkdir::WalkDir::new(folder)
        .follow_links(true)
        .max_depth(depth)
        .sort_by_file_name();
    walk.into_iter()
        .filter_entry(is_new)
        .take(MAX_ENTRIES)
        .take_while(|_| off_loop.go_on("the search for commands").is_ok())
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .filter_map(|entry| Some(entry.path().strip_prefix(folder).ok()?.to_owned()))
        .filter(|file| pattern.matches_path_with(file, options))
        .collect()
}
