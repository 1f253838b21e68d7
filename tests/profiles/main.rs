//! The shipped profiles, and the format that they are written in.

mod commands;
mod launch;
mod screens;
mod status;
mod texts;

use std::path::Path;
use std::sync::Arc;

use cuebar::agent::Profile;
use cuebar::system::{OffLoop, settings};

const AGENTS: [&str; 11] = [
    "claude", "codex", "gemini", "opencode", "cline", "copilot", "aider", "pi", "qwen", "kilo",
    "vibe",
];

fn shipped(name: &str) -> Arc<Profile> {
    let profiles = settings::profiles(&off_loop(), Path::new("/nonexistent"));
    assert_eq!(profiles.problems, [""; 0]);
    profiles.named(name).unwrap()
}

fn write(path: impl AsRef<Path>, text: &str) {
    std::fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}

fn off_loop() -> OffLoop {
    OffLoop::without_loop()
}
