//! The shell texts from projects' files that the person has read and agreed to.
//!
//! Each agreement is a file of its own that holds the project and the exact text.

use std::path::PathBuf;

use anyhow::{Context, Result};
use uuid::Uuid;

use super::OffLoop;
use crate::config::{Paths, private_folder};
use crate::protocol::{Fault, ShellText};

/// Fails with [`Fault::NeedsConsent`] unless all `texts` are agreed to for the project.
/// A window then shows them, asks, and sends its `Open` or `Send` again.
pub fn require(
    off_loop: &OffLoop,
    paths: &Paths,
    project: impl FnOnce() -> PathBuf,
    texts: &[String],
) -> Result<()> {
    let missing = missing(off_loop, paths, project, texts)?;
    if missing.is_empty() {
        return Ok(());
    }
    Err(Fault::NeedsConsent(missing, None).into())
}

/// Those of `texts` that are not agreed to. `project` finds the project's root, and is called only if
/// there are texts.
pub fn missing(
    _: &OffLoop,
    paths: &Paths,
    project: impl FnOnce() -> PathBuf,
    texts: &[String],
) -> Result<Vec<ShellText>> {
    let mut missing = Vec::new();
    if texts.is_empty() {
        return Ok(missing);
    }
    let project = project();
    for text in texts {
        let shell_text = ShellText {
            project: project.clone(),
            text: text.clone(),
        };
        let (file, record) = record(paths, &shell_text);
        let is_agreed = std::fs::read(file).is_ok_and(|stored| stored == record);
        if !is_agreed && !missing.contains(&shell_text) {
            missing.push(shell_text);
        }
    }
    Ok(missing)
}

pub fn agree(_: &OffLoop, paths: &Paths, texts: &[ShellText]) -> Result<()> {
    private_folder(&folder(paths))?;
    for text in texts {
        let (file, record) = record(paths, text);
        std::fs::write(&file, record)
            .with_context(|| format!("cannot write {}", file.display()))?;
    }
    Ok(())
}

fn folder(paths: &Paths) -> PathBuf {
    paths.state.join("allowed")
}

fn record(paths: &Paths, ShellText { project, text }: &ShellText) -> (PathBuf, Vec<u8>) {
    let record = [project.as_os_str().as_encoded_bytes(), text.as_bytes()].join(&0);
    let name = Uuid::new_v5(&Uuid::NAMESPACE_OID, &record);
    (folder(paths).join(name.to_string()), record)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agreement_covers_one_exact_text_in_one_project() {
        let (home, off_loop) = (tempfile::tempdir().unwrap(), OffLoop::without_loop());
        let at = |name: &str| home.path().join(name);
        let paths = Paths {
            config: at("config"),
            state: at("state"),
            run: at("run"),
            lock: at("lock"),
        };
        let lacking = |project: &str, text: &str| {
            missing(&off_loop, &paths, || at(project), &[text.into()]).unwrap()
        };
        agree(&off_loop, &paths, &lacking("shop", "make")).unwrap();
        assert_eq!(lacking("shop", "make"), []);
        assert_eq!(lacking("shop", "make ").len(), 1);
        assert_eq!(lacking("blog", "make").len(), 1);
    }
}
