//! Keeps an `ssh` that runs in the background from asking anything.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

/// What [`ASKPASS`] prints.
pub const ASKPASS_MESSAGE: &str = "ssh needs an answer from you";

/// Options do not reach the `ssh` of git or of a jump host, which would send an empty password for each
/// prompt that nobody answers. The environment does reach it, so it runs this script, which ends the whole
/// process group. A key's passphrase is merely declined, and a request to touch a security key needs no answer.
const ASKPASS: &str = r#"#!/bin/sh
[ "$SSH_ASKPASS_PROMPT" = none ] && exit 0
case $1 in *"passphrase for key"*) exit 1 ;; esac
echo "ssh needs an answer from you" >&2
kill -KILL 0
"#;

/// Returns the variables that make `ssh` fail where it would prompt. The program that gets them must run in
/// a process group of its own.
pub fn refuse_prompts(run_folder: &Path) -> Result<[(String, String); 2]> {
    let path = run_folder.join("askpass");
    if !std::fs::read(&path).is_ok_and(|script| script == ASKPASS.as_bytes()) {
        // Another `ssh` may be about to run it, so it is replaced in one step.
        let write = || -> Result<()> {
            let file = tempfile::NamedTempFile::new_in(run_folder)?;
            std::fs::write(&file, ASKPASS)?;
            file.as_file()
                .set_permissions(PermissionsExt::from_mode(0o700))?;
            file.persist(&path)?;
            Ok(())
        };
        write().with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok([
        ("SSH_ASKPASS".into(), path.to_string_lossy().into()),
        ("SSH_ASKPASS_REQUIRE".into(), "force".into()),
    ])
}
