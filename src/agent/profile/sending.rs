//! The part of a profile that says how to write to an agent.

use serde::{Deserialize, Serialize};

use super::Pattern;

/// How to paste text into an agent and submit it: the `[send]` table.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sending {
    /// Matches the chip (a label such as `[Pasted text #1]`) that the input box shows in place of a long
    /// paste.
    pub chip: Option<Pattern>,
    /// Matches the chip that the input box shows in place of an image's path.
    pub image: Option<Pattern>,
    /// The prefix that the input box adds to the pasted path of a file that is not an image.
    pub mention: Option<String>,
    /// What the box shows in place of a tab, if not blanks.
    pub tab: Option<String>,
    /// Whether the input box hides the last character of a full row (Cline).
    pub clips_rows: bool,
    /// The minimum delay between the paste and Enter, in milliseconds (Cline, Gemini).
    pub least_delay_ms: u64,
    /// Matches text endings that would intercept Enter, such as an `@` mention. A space is appended to
    /// them.
    pub space_after: Option<Pattern>,
    /// Whether to append a space to a bare command that is not built in.
    pub space_after_custom: bool,
    /// Whether to put a space before a prompt that starts with a path, so that it is not taken for a
    /// command.
    pub space_before_path: bool,
    /// Texts that must not be sent to this agent.
    pub refuse: Vec<Refusal>,
    /// Matches the agent's error message for an unknown command.
    pub rejected: Option<Pattern>,
    pub keys: Option<KeyFiles>,
    pub rebound: Option<Rebound>,
}

/// An input mode of the agent in which different keys submit and insert a newline (Aider).
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rebound {
    /// Matches the start of the cursor's row while that mode is on.
    pub prompt: Pattern,
    pub submit: String,
    pub newline: String,
}

/// The settings files in which the user can rebind the agent's submit and newline keys.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeyFiles {
    /// Paths of JSON or TOML files, lowest priority first.
    pub files: Vec<String>,
    /// Flags whose values are lines of TOML that override the files.
    #[serde(default)]
    pub overrides: Vec<String>,
    pub layout: KeyLayout,
    /// The name of the input box's context, for `KeyLayout::Contexts`.
    #[serde(default)]
    pub context: String,
    pub submit: BoundAction,
    pub newline: BoundAction,
    /// Whether Enter runs the selected row of the command popup, whichever key is bound to submit.
    #[serde(default)]
    pub popup_takes_enter: bool,
    /// Whether the agent reloads these files while it runs.
    #[serde(default)]
    pub live: bool,
    /// The agent's own command for editing keys. Changes made through it apply at once, even without
    /// `live`.
    pub edited_by: Option<String>,
}

/// The structure of an agent's key binding file.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KeyLayout {
    /// Each name of an action is a JSON pointer to its keys. The first that is set wins.
    Actions,
    /// `bindings` lists blocks, each with a `context` and `bindings` from keys to actions.
    Contexts,
    /// A list of `{ key, command }`, where `-` before the command unbinds the key.
    Rules,
}

/// An action of the agent, submit or newline, that the user can bind keys to.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BoundAction {
    /// The action's names in the key binding files.
    pub names: Vec<String>,
    /// The action's default keys.
    pub usual: Vec<String>,
}

/// A kind of text that must not be sent to the agent.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Refusal {
    pub text: Pattern,
    /// The reason shown to the user, worded to follow the agent's title.
    pub why: String,
}
