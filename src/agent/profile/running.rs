//! The parts of a profile that say how to start an agent, and what it can be asked to do.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Pattern, Sign};

/// How to start and resume an agent, and how to parse its arguments: the `[launch]` table.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Launching {
    /// The agent's configuration folder, which is the value of `{agent}`.
    pub folder: String,
    /// The environment variable that overrides `folder`.
    pub folder_variable: Option<String>,
    /// Flags that name the folder to work in.
    pub folder_flags: Vec<String>,
    /// Globs for the environment variables that select the API endpoint or the account.
    pub account: Vec<String>,
    /// Flags whose values may be secret, and are never stored when read from a running process.
    pub secret_flags: Vec<String>,
    /// Arguments that cuebar adds to the user's.
    pub arguments: Vec<String>,
    /// A switch in `arguments` that older releases of the agent reject. It is left out for them (Codex).
    pub optional: Option<String>,
    /// Environment variables to set, unless the user has set them.
    pub env: BTreeMap<String, String>,
    /// Files to write to the pane's private folder, `{dir}`: the contents by file name.
    pub files: BTreeMap<String, String>,
    pub settings: Option<Settings>,
    /// Arguments and variables that are left out if the user has made their own choice.
    pub yields: Vec<Yielding>,
    /// Subcommands and flags with which the program does not run as an interactive agent.
    pub plain: Vec<String>,
    /// Environment variables that this agent sets for its child processes. `NAME*` matches a prefix.
    pub markers: Vec<String>,
    /// Arguments that give a new conversation the id `{session}`. Left out if the user gave a flag in
    /// `chooses`.
    pub fresh: Vec<String>,
    /// Flags with which the user selects a conversation.
    pub chooses: Vec<String>,
    /// Arguments that resume `{conversation}`. If they do not use that placeholder, every restart gets
    /// them.
    pub resume: Vec<String>,
    /// Arguments that start a copy of `{conversation}`.
    pub fork: Vec<String>,
    /// A notice for the user, if `resume` restores something other than the pane's own conversation.
    pub resume_note: Option<String>,
    /// Flags that choose a conversation or give a first prompt, and are dropped for resuming.
    pub once: Vec<String>,
    /// Flags that take one value. A word that is neither a flag nor a flag's value is a first prompt.
    pub valued: Vec<String>,
    /// Flags that take several values.
    pub variadic: Vec<String>,
    /// The long flags that take no value. If any are listed, an unknown long flag is assumed to take one.
    pub switches: Vec<String>,
    /// Whether positional arguments are files or folders, rather than a first prompt.
    pub takes_paths: bool,
    /// The command that exits the agent, for an agent that shuts down less cleanly on SIGTERM.
    pub exit: Option<String>,
    /// Arguments that identify a process shared by several panes. Stopping a pane leaves that process
    /// running.
    pub shared: Vec<String>,
    /// Whether to withhold focus-out reports, because the agent hides its caret after one (Gemini).
    pub keep_focus: bool,
}

/// JSON settings that cuebar passes by a flag or a variable, merged with any that the user passes that way.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub flag: Option<String>,
    pub variable: Option<String>,
    /// The settings to merge into the user's. Lists are appended.
    pub add: serde_json::Value,
    /// A JSON pointer to an object whose `command` cuebar replaces with its hook. The hook then runs the
    /// user's command.
    pub wraps: Option<String>,
    /// The settings files in which the user may have set the `wraps` object, highest priority first.
    #[serde(default)]
    pub files: Vec<String>,
    /// A flag that selects which of `files` are read, followed by the flag's keyword for each file.
    #[serde(default)]
    pub sources: Vec<String>,
    /// Switches and variables that make the agent ignore all of `files`.
    #[serde(default)]
    pub ignored_with: Vec<String>,
    /// A JSON pointer into the wrapped command's input, to the folder that is `{cwd}` in `files`.
    pub cwd: Option<String>,
}

/// An argument or variable that cuebar passes only if the user has not made that choice themselves.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Yielding {
    /// What to leave out: the name of a variable in `env`, or the value of a flag in `arguments`.
    pub passed: String,
    /// A pattern that detects the user's own choice, in their arguments or in one of `files`.
    pub to: Pattern,
    #[serde(default)]
    pub files: Vec<String>,
}

/// What one button of the bar sends to the agent.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ButtonRule {
    /// The command or prompt to send.
    pub text: Option<String>,
    /// A key to send instead of text, such as Tab. Only for the Plan button.
    pub key: Option<String>,
    pub warning: Option<String>,
    /// The reason to show if the agent does not support this button.
    pub cannot: Option<String>,
    /// For the Plan button: the sign that plan mode is on.
    pub on: Option<Sign>,
    /// For the Plan button: what to send to leave plan mode.
    pub off: Option<Box<ButtonRule>>,
    /// For a key that cycles through several modes: a sign whose first group names the current mode.
    pub mode: Option<Sign>,
    /// The mode to return to if none was seen before plan mode.
    pub usual_mode: Option<String>,
}

/// A built-in command's entry in a profile: only a description, or a full table.
#[derive(Debug, Deserialize)]
#[serde(
    untagged,
    expecting = "a description, or a table of about, arguments, warning, turn and prompts"
)]
pub enum BuiltIn {
    About(String),
    Full(Described),
}

/// The full table that describes a built-in command.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Described {
    /// The command's description.
    pub about: String,
    /// A hint that names the command's arguments.
    pub arguments: Option<String>,
    pub warning: Option<String>,
    /// Whether the command starts a turn. The turn is then the cue's receipt.
    pub turn: bool,
    /// Whether the command's arguments, if any, are a prompt that starts a turn.
    pub prompts: bool,
}
