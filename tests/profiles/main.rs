//! The shipped profiles, and the format that they are written in.

mod commands;
mod hints;
mod launch;
mod screens;
mod status;
mod texts;

use std::path::Path;
use std::sync::Arc;

use cuebar::agent::Profile;
use cuebar::system::{OffLoop, settings};

const AGENTS: [&str; 13] = [
    "claude",
    "codex",
    "gemini",
    "opencode",
    "cline",
    "copilot",
    "aider",
    "pi",
    "qwen",
    "kilo",
    "vibe",
    "opencode2",
    "kimi",
];

fn shipped(name: &str) -> Arc<Profile> {
    let profiles = settings::profiles(&off_loop(), Path::new("/nonexistent"));
    assert_eq!(profiles.load_errors, [""; 0]);
    profiles.find_by_name(name).unwrap()
}

fn write(path: impl AsRef<Path>, text: &str) {
    std::fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}

fn off_loop() -> OffLoop {
    OffLoop::without_loop()
}

/// A shipped profile's patterns are checked only when a person's file is laid over it.
#[test]
fn every_shipped_pattern_is_valid() {
    let folder = tempfile::tempdir().unwrap();
    let shipped = cuebar::agent::Profiles::new(Vec::new(), &off_loop());
    let empty = |name: &str| {
        let path = folder.path().join(format!("{name}.toml"));
        write(&path, "");
        path
    };
    let own = shipped.all().map(|profile| empty(&profile.name)).collect();
    assert_eq!(
        cuebar::agent::Profiles::new(own, &off_loop()).load_errors,
        [""; 0]
    );
}
