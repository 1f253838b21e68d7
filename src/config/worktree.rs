//! The `[worktree]` table of the user's config or of a project's `.cuebar.toml`.

use serde::Deserialize;
use toml::Spanned;

const MAX_SETUP_BYTES: usize = 16 << 10;

/// The `[worktree]` table as written, before validation.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct WorktreeTable {
    /// The shell command that runs in a new worktree before its agent starts.
    setup: Option<Spanned<String>>,
}

impl WorktreeTable {
    /// Validates and returns the setup command. Returns `None` if it is missing or blank.
    pub(super) fn setup(&self, source: super::file::SourceFile) -> anyhow::Result<Option<String>> {
        let Some(spanned) = &self.setup else {
            return Ok(None);
        };
        let text = spanned.get_ref().replace("\r\n", "\n");
        if text.len() > MAX_SETUP_BYTES || text.contains('\0') {
            let message =
                "`setup` must be text of at most 16 KiB; put it in a script and name that";
            return Err(source.error(spanned, message));
        }
        Ok(Some(text).filter(|text| !text.trim().is_empty()))
    }
}
