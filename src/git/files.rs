//! Reads and writes the small JSON files that cuebar keeps beside git's own.

use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Returns `None` if there is no such file.
pub fn read_json<T: DeserializeOwned>(file: &Path) -> Result<Option<T>> {
    let text = match std::fs::read(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        text => text.with_context(|| format!("cannot read {}", file.display()))?,
    };
    let value =
        serde_json::from_slice(&text).with_context(|| format!("{} is damaged", file.display()))?;
    Ok(Some(value))
}

/// Replaces the file in one step.
pub fn write_json(file: &Path, value: &impl Serialize) -> Result<()> {
    let write = || -> Result<()> {
        let folder = file.parent().context("it has no folder")?;
        std::fs::create_dir_all(folder)?;
        let mut temporary = tempfile::Builder::new()
            .prefix("cuebar-")
            .tempfile_in(folder)?;
        temporary.write_all(&serde_json::to_vec(value)?)?;
        temporary.as_file().sync_data()?;
        temporary.persist(file)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", file.display()))
}
