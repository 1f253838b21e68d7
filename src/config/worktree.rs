//! The `[worktree]` table of the user's config or of a project's `.cuebar.toml`.

use anyhow::Result;
use serde::Deserialize;
use toml::Spanned;

use super::file::SourceFile;
use crate::protocol::WorktreeCommands;

const MAX_COMMAND_BYTES: usize = 16 << 10;

/// The `[worktree]` table as written, before validation.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct WorktreeTable {
    setup: Option<Spanned<String>>,
    check: Option<Spanned<String>>,
    teardown: Option<Spanned<String>>,
}

impl WorktreeTable {
    /// Returns the commands. A blank one counts as missing.
    pub(super) fn validate(&self, source: SourceFile) -> Result<WorktreeCommands> {
        let command = |name: &str, written: &Option<Spanned<String>>| {
            let Some(spanned) = written else {
                return Ok(None);
            };
            let text = spanned.get_ref().replace("\r\n", "\n");
            if text.len() > MAX_COMMAND_BYTES || text.contains('\0') {
                let message = format!(
                    "`{name}` must be text of at most 16 KiB; put it in a script and name that"
                );
                return Err(source.error(spanned, message));
            }
            Ok(Some(text).filter(|text| !text.trim().is_empty()))
        };
        Ok(WorktreeCommands {
            setup: command("setup", &self.setup)?,
            check: command("check", &self.check)?,
            teardown: command("teardown", &self.teardown)?,
        })
    }
}
