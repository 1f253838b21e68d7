//! The `[worktree]` table, of the person's config or of a project's.

use serde::Deserialize;
use toml::Spanned;

const MOST_BYTES: usize = 16 << 10;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct WorktreeTable {
    setup: Option<Spanned<String>>,
}

impl WorktreeTable {
    /// `None` for a text with nothing in it.
    pub(super) fn setup(&self, source: super::file::Source) -> anyhow::Result<Option<String>> {
        let Some(place) = &self.setup else {
            return Ok(None);
        };
        let text = place.get_ref().replace("\r\n", "\n");
        if text.len() > MOST_BYTES || text.contains('\0') {
            let fault = "`setup` must be text of at most 16 KiB; put it in a script and name that";
            return Err(source.error(place, fault));
        }
        Ok(Some(text).filter(|text| !text.trim().is_empty()))
    }
}
