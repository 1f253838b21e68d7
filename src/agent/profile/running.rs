//! The parts of a profile that say how to start an agent, and what it can be asked to do.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Pattern, Sign};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Launching {
    /// The agent's own folder, `{agent}`, and the variable that moves it.
    pub folder: String,
    pub folder_variable: Option<String>,
    /// Flags that name the folder to work in.
    pub folder_flags: Vec<String>,
    /// Globs for the variables that choose the endpoint or the account.
    pub account: Vec<String>,
    /// Flags whose values are never stored when they are learnt from a process.
    pub secret_flags: Vec<String>,
    /// Added to the person's arguments.
    pub arguments: Vec<String>,
    /// A switch among them that older releases reject. They start without it.
    pub optional: Option<String>,
    /// Set unless the person has set them.
    pub env: BTreeMap<String, String>,
    /// Written to the pane's private folder, `{dir}`.
    pub files: BTreeMap<String, String>,
    pub settings: Option<Settings>,
    pub yields: Vec<Yielding>,
    /// Subcommands and flags with which the program is no interactive agent.
    pub plain: Vec<String>,
    /// Variables that this agent gives its children. `NAME*` is a prefix.
    pub markers: Vec<String>,
    /// Arguments that name a new conversation `{session}`, unless the person gave a flag in `chooses`.
    pub fresh: Vec<String>,
    pub chooses: Vec<String>,
    /// Arguments that resume `{conversation}`. Without that value, every restart gets them.
    pub resume: Vec<String>,
    /// Arguments that start a copy of `{conversation}`.
    pub fork: Vec<String>,
    /// What the person is told when those of `resume` bring back something else than the pane's conversation.
    pub resume_note: Option<String>,
    /// Flags that choose a conversation or give a first prompt, and are dropped for resuming.
    pub once: Vec<String>,
    /// Flags that take one value, and flags that take several. Any other word is a first prompt.
    pub valued: Vec<String>,
    pub variadic: Vec<String>,
    /// The long flags that take no value. If this is set, any other is taken to have one.
    pub switches: Vec<String>,
    /// The other words are files or a folder, and no prompt.
    pub takes_paths: bool,
    /// The command that ends the agent, where SIGTERM is not as gentle.
    pub exit: Option<String>,
    /// Arguments that mark a process which several panes share. Stopping one pane spares it.
    pub shared: Vec<String>,
    /// The agent hides its caret after a focus-out report, so it never gets one.
    pub keep_focus: bool,
}

/// JSON settings that are passed by a flag or a variable, and so must be joined with the person's.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub flag: Option<String>,
    pub variable: Option<String>,
    /// Merged into the person's settings. Lists are appended.
    pub add: serde_json::Value,
    /// A pointer to an object whose `command` ours replaces. Ours then runs theirs.
    pub wraps: Option<String>,
    /// Where else the person may have set that object, strongest first.
    #[serde(default)]
    pub files: Vec<String>,
    /// A flag that chooses among those files, then its word for each of them.
    #[serde(default)]
    pub sources: Vec<String>,
    /// Switches and variables with which the agent reads none of those files.
    #[serde(default)]
    pub ignored_with: Vec<String>,
    /// A pointer into the command's input, to the folder that is `{cwd}` for those files.
    pub cwd: Option<String>,
}

/// Something that cuebar passes only if the person has not made that choice themselves.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Yielding {
    /// A variable in `env`, or the value of a flag in `arguments`.
    pub passed: String,
    /// The person's choice, in one of their arguments or one of `files`.
    pub to: Pattern,
    #[serde(default)]
    pub files: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ButtonRule {
    pub text: Option<String>,
    /// A key in place of text, such as Tab.
    pub key: Option<String>,
    pub warning: Option<String>,
    /// Why the agent cannot do it.
    pub cannot: Option<String>,
    /// For Plan: the sign that it is on, and the way out.
    pub on: Option<Sign>,
    pub off: Option<Box<ButtonRule>>,
    /// For a key that goes round several modes: a sign whose first group names the mode, and the
    /// mode to go back to if none was seen before plan mode.
    pub mode: Option<Sign>,
    pub usual_mode: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(
    untagged,
    expecting = "a description, or a table of about, arguments, warning, turn and prompts"
)]
pub enum BuiltIn {
    About(String),
    Full(Described),
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Described {
    pub about: String,
    pub arguments: Option<String>,
    pub warning: Option<String>,
    /// It starts a turn, which is then its receipt.
    pub turn: bool,
    /// Words after it are a prompt.
    pub prompts: bool,
}
