//! The part of a profile that says how to write to an agent.

use serde::{Deserialize, Serialize};

use super::Pattern;

/// How to paste text into an agent and submit it: the `[send]` table.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SendRules {
    /// Matches the chip (a label such as `[Pasted text #1]`) that the input box shows in place of a long
    /// paste.
    #[serde(rename = "chip")]
    pub paste_chip: Option<Pattern>,
    /// Matches the chip that the input box shows in place of an image's path.
    #[serde(rename = "image")]
    pub image_chip: Option<Pattern>,
    /// The prefix that the input box adds to the pasted path of a file that is not an image.
    #[serde(rename = "mention")]
    pub file_mention_prefix: Option<String>,
    /// What the box shows in place of a tab, if not blanks.
    #[serde(rename = "tab")]
    pub tab_shown_as: Option<String>,
    /// Whether the input box hides the last character of a full row (Cline).
    #[serde(rename = "clips_rows")]
    pub hides_last_char_of_full_row: bool,
    /// The minimum delay between the paste and Enter, in milliseconds (Cline, Gemini).
    #[serde(rename = "least_delay_ms")]
    pub min_enter_delay_ms: u64,
    /// Matches text endings that would intercept Enter, such as an `@` mention. A space is appended to
    /// them.
    pub space_after: Option<Pattern>,
    /// Whether to append a space to a bare command that is not built in.
    #[serde(rename = "space_after_custom")]
    pub adds_space_after_custom_command: bool,
    /// Whether to put a space before a prompt that starts with a path, so that it is not taken for a
    /// command.
    pub space_before_path: bool,
    /// Texts that must not be sent to this agent.
    #[serde(rename = "refuse")]
    pub forbidden_texts: Vec<ForbiddenText>,
    /// Matches the agent's error message for an unknown command.
    #[serde(rename = "rejected")]
    pub unknown_command_error: Option<Pattern>,
    pub keys: Option<KeyBindingFiles>,
    #[serde(rename = "rebound")]
    pub alternate_input_mode: Option<AlternateInputMode>,
}

/// An input mode of the agent in which different keys submit and insert a newline (Aider).
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AlternateInputMode {
    /// Matches the start of the cursor's row while that mode is on.
    pub prompt: Pattern,
    pub submit: String,
    pub newline: String,
}

/// The settings files in which the user can rebind the agent's submit and newline keys.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeyBindingFiles {
    /// Paths of JSON or TOML files, lowest priority first.
    pub files: Vec<String>,
    /// Flags whose values are lines of TOML that override the files.
    #[serde(default, rename = "overrides")]
    pub override_flags: Vec<String>,
    pub layout: KeyBindingFormat,
    /// The name of the input box's context, for `KeyBindingFormat::Contexts`.
    #[serde(default)]
    pub context: String,
    pub submit: BoundAction,
    pub newline: BoundAction,
    /// Whether Enter runs the selected row of the command popup, whichever key is bound to submit.
    #[serde(default)]
    pub popup_takes_enter: bool,
    /// Whether the agent reloads these files while it runs.
    #[serde(default, rename = "live")]
    pub is_reloaded_while_running: bool,
    /// The agent's own command for editing keys. Changes made through it apply at once, even without
    /// `is_reloaded_while_running`.
    #[serde(rename = "edited_by")]
    pub edit_command: Option<String>,
}

/// The structure of an agent's key binding file.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KeyBindingFormat {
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
    #[serde(rename = "usual")]
    pub default_keys: Vec<String>,
}

/// A kind of text that must not be sent to the agent.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ForbiddenText {
    pub text: Pattern,
    /// The reason shown to the user, worded to follow the agent's title.
    #[serde(rename = "why")]
    pub reason: String,
}
