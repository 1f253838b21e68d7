//! The part of a profile that says how to write to an agent.

use serde::{Deserialize, Serialize};

use super::Pattern;

/// How the agent takes a paste.
#[derive(Debug, Default, Serialize, Deserialize)]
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
    pub keys: Option<KeyFiles>,
    pub rebound: Option<Rebound>,
}

/// A mode of the agent's, in which other keys submit and start a new line.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rebound {
    /// What the cursor's row starts with in that mode.
    pub prompt: Pattern,
    pub submit: String,
    pub newline: String,
}

/// Where the person can rebind the keys that submit and that start a new line.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeyFiles {
    /// JSON or TOML, weakest first.
    pub files: Vec<String>,
    /// Flags whose values are lines of TOML, and stronger than the files.
    #[serde(default)]
    pub overrides: Vec<String>,
    pub layout: KeyLayout,
    /// The agent's name for its box, in the layout that has contexts.
    #[serde(default)]
    pub context: String,
    pub submit: BoundAction,
    pub newline: BoundAction,
    /// Enter runs the chosen row of the command popup, whichever key submits.
    #[serde(default)]
    pub popup_takes_enter: bool,
    /// The agent applies a change to these files while it runs.
    #[serde(default)]
    pub live: bool,
    /// Or it does so only for the changes that this command of its own makes.
    pub edited_by: Option<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KeyLayout {
    /// An action's name is a pointer to its keys. The first that is set counts.
    Actions,
    /// `bindings` lists blocks, each with a `context` and `bindings` from keys to actions.
    Contexts,
    /// A list of `{ key, command }`, where `-` before the command unbinds the key.
    Rules,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BoundAction {
    pub names: Vec<String>,
    /// Its keys until the person changes them.
    pub usual: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Refusal {
    pub text: Pattern,
    pub why: String,
}
