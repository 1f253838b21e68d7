//! The part of a profile that says how to write to an agent.

use serde::Deserialize;

use super::Pattern;

/// How the agent takes a paste.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sending {
    /// What the box shows in place of a long paste.
    pub chip: Option<Pattern>,
    /// What the box shows in place of an image's path.
    pub image: Option<Pattern>,
    /// What the box puts before the pasted path of any other file.
    pub mention: Option<String>,
    /// What the box shows in place of a tab, if not blanks.
    pub tab: Option<String>,
    /// The box hides the last character of a full row.
    pub clips_rows: bool,
    /// The least time between the paste and Enter.
    pub least_delay_ms: u64,
    /// Text that would catch Enter unless a space follows.
    pub space_after: Option<Pattern>,
    /// Commands that are not built in need a space too.
    pub space_after_custom: bool,
    /// A prompt that starts with a path would be taken for a command, unless a space comes first.
    pub space_before_path: bool,
    pub refuse: Vec<Refusal>,
    /// What the agent prints for a command that it does not know.
    pub rejected: Option<Pattern>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Refusal {
    pub text: Pattern,
    pub why: String,
}
