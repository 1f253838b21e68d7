//! Records which shell commands from a project's `.cuebar.toml` the user has allowed.
//!
//! Each consent is a file that holds the project's path and the command's exact text.

use std::path::PathBuf;

use anyhow::{Context, Result};
use uuid::Uuid;

use super::OffLoop;
use crate::config::{Paths, ensure_private_folder};
use crate::protocol::{Fault, ShellText};

/// Fails with [`Fault::NeedsConsent`] unless the user has allowed all of `texts` for the project.
/// A window then shows the commands, asks the user, and repeats its request.
pub fn require(
    off_loop: &OffLoop,
    paths: &Paths,
    project: impl FnOnce() -> PathBuf,
    texts: &[String],
) -> Result<()> {
    let missing = unapproved_commands(off_loop, paths, project, texts)?;
    if missing.is_empty() {
        return Ok(());
    }
    Err(Fault::NeedsConsent(missing, None).into())
}

/// Returns the commands among `texts` that the user has not allowed. `project` finds the project's root,
/// and is called only if there are any commands.
pub fn unapproved_commands(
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
        let (file, contents) = consent_file(paths, &shell_text);
        let is_agreed = std::fs::read(file).is_ok_and(|stored| stored == contents);
        if !is_agreed && !missing.contains(&shell_text) {
            missing.push(shell_text);
        }
    }
    Ok(missing)
}

/// Records that the user has allowed these commands.
pub fn agree(_: &OffLoop, paths: &Paths, texts: &[ShellText]) -> Result<()> {
    ensure_private_folder(&consent_folder(paths))?;
    for text in texts {
        let (file, contents) = consent_file(paths, text);
        std::fs::write(&file, contents)
            .with_context(|| format!("cannot write {}", file.display()))?;
    }
    Ok(())
}

/// Returns the folder that holds the consent files.
fn consent_folder(paths: &Paths) -> PathBuf {
    paths.state.join("allowed")
}

/// Returns the path and the contents of the file that records consent to one command. The file's name is a
/// hash of its contents.
fn consent_file(paths: &Paths, ShellText { project, text }: &ShellText) -> (PathBuf, Vec<u8>) {
    let contents = [project.as_os_str().as_encoded_bytes(), text.as_bytes()].join(&0);
    let name = Uuid::new_v5(&Uuid::NAMESPACE_OID, &contents);
    (consent_folder(paths).join(name.to_string()), contents)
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
            unapproved_commands(&off_loop, &paths, || at(project), &[text.into()]).unwrap()
        };
        agree(&off_loop, &paths, &lacking("shop", "make")).unwrap();
        assert_eq!(lacking("shop", "make"), []);
        assert_eq!(lacking("shop", "make ").len(), 1);
        assert_eq!(lacking("blog", "make").len(), 1);
    }
}
