//! Remembers the agent that was last used in each repository, for a task that names none.
//!
//! It is kept in cuebar's state folder and not in the repository, where an agent could change it.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use uuid::Uuid;

use super::OffLoop;
use crate::agent::{self, Profile};
use crate::config::{Paths, ensure_private_folder};

const FOLDER: &str = "last-agents";

fn file_of(paths: &Paths, repository: &Path) -> PathBuf {
    let name = Uuid::new_v5(&Uuid::NAMESPACE_URL, repository.as_os_str().as_bytes());
    paths.state.join(FOLDER).join(format!("{name}.json"))
}

/// Returns the agent's command, if one is remembered.
pub fn read(_: &OffLoop, paths: &Paths, repository: &Path) -> Option<Vec<String>> {
    serde_json::from_slice(&std::fs::read(file_of(paths, repository)).ok()?).ok()
}

/// Remembers a command without what belongs to one run, such as a first prompt or a conversation to resume.
pub fn write(
    off_loop: &OffLoop,
    paths: &Paths,
    repository: &Path,
    profile: &Profile,
    command: &[String],
) -> Result<()> {
    let count = agent::program_word_count(profile, command, repository, off_loop);
    let (program, arguments) = command.split_at(count.min(command.len()));
    let command = [program, &profile.launch.without_secrets(arguments).0].concat();
    if read(off_loop, paths, repository).as_ref() == Some(&command) {
        return Ok(());
    }
    ensure_private_folder(&paths.state.join(FOLDER))?;
    let mut file = tempfile::NamedTempFile::new_in(paths.state.join(FOLDER))?;
    file.write_all(&serde_json::to_vec(&command)?)?;
    file.persist(file_of(paths, repository))?;
    Ok(())
}
