//! The parts of a profile that say how to start an agent, and what it can be asked to do.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Pattern, ScreenPattern};

/// How to start and resume an agent, and how to parse its arguments: the `[launch]` table.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LaunchConfig {
    /// The agent's configuration folder, which is the value of `{agent}`.
    #[serde(rename = "folder")]
    pub config_folder: String,
    /// The environment variable that overrides `config_folder`.
    #[serde(rename = "folder_variable")]
    pub config_folder_variable: Option<String>,
    /// Flags that name the folder to work in.
    #[serde(rename = "folder_flags")]
    pub working_folder_flags: Vec<String>,
    /// Globs for the environment variables that select the API endpoint or the account.
    #[serde(rename = "account")]
    pub account_variable_globs: Vec<String>,
    /// The agent's own files that select the endpoint or the account.
    pub account_files: Vec<String>,
    /// Globs for the keys in `account_files` that do so, besides `account_variable_globs`.
    #[serde(rename = "account_keys")]
    pub account_key_globs: Vec<String>,
    /// The settings that can change while the agent runs, and that a restart keeps, by name.
    #[serde(rename = "keep")]
    pub choices: BTreeMap<String, ChoiceRule>,
    /// Flags whose values may be secret, and are never stored when read from a running process.
    pub secret_flags: Vec<String>,
    /// Arguments that cuebar adds to the user's.
    pub arguments: Vec<String>,
    /// A switch in `arguments` that older releases of the agent reject. It is left out for them (Codex).
    #[serde(rename = "optional")]
    pub switch_dropped_if_rejected: Option<String>,
    /// Environment variables to set, unless the user has set them.
    pub env: BTreeMap<String, String>,
    /// Files to write to the pane's private folder, `{dir}`: the contents by file name.
    pub files: BTreeMap<String, String>,
    pub settings: Option<InjectedSettings>,
    /// Arguments and variables that are left out if the user has made their own choice.
    #[serde(rename = "yields")]
    pub user_overrides: Vec<UserOverrideRule>,
    /// Subcommands and flags with which the program does not run as an interactive agent.
    #[serde(rename = "plain")]
    pub non_interactive_arguments: Vec<String>,
    /// Environment variables that this agent sets for its child processes. `NAME*` matches a prefix.
    #[serde(rename = "markers")]
    pub child_marker_variables: Vec<String>,
    /// Arguments that give a new conversation the id `{session}`. Left out if the user gave a flag in
    /// `conversation_selecting_flags`.
    #[serde(rename = "fresh")]
    pub new_conversation_arguments: Vec<String>,
    /// Flags with which the user selects a conversation.
    #[serde(rename = "chooses")]
    pub conversation_selecting_flags: Vec<String>,
    /// Arguments that resume `{conversation}`. If they do not use that placeholder, every restart gets
    /// them.
    #[serde(rename = "resume")]
    pub resume_arguments: Vec<String>,
    /// Arguments for a restart that knows no conversation, which load a history that panes share (Aider).
    #[serde(rename = "resume_shared")]
    pub shared_resume_arguments: Vec<String>,
    /// Arguments that start a copy of `{conversation}`.
    #[serde(rename = "fork")]
    pub fork_arguments: Vec<String>,
    /// A notice for the user, if a restart loads something other than the pane's own conversation.
    pub resume_note: Option<String>,
    /// Flags that choose a conversation or give a first prompt, and are dropped for resuming.
    #[serde(rename = "once")]
    pub flags_dropped_on_restart: Vec<String>,
    /// Flags that take one value. A word that is neither a flag nor a flag's value is a first prompt.
    #[serde(rename = "valued")]
    pub single_value_flags: Vec<String>,
    /// Flags that take several values.
    #[serde(rename = "variadic")]
    pub multi_value_flags: Vec<String>,
    /// The long flags that take no value. If any are listed, an unknown long flag is assumed to take one.
    pub switches: Vec<String>,
    /// Whether positional arguments are files or folders, rather than a first prompt.
    #[serde(rename = "takes_paths")]
    pub positionals_are_paths: bool,
    /// The command that exits the agent, for an agent that shuts down less cleanly on SIGTERM.
    #[serde(rename = "exit")]
    pub exit_command: Option<String>,
    /// Arguments that identify a process shared by several panes. Stopping a pane leaves that process
    /// running.
    #[serde(rename = "shared")]
    pub shared_process_arguments: Vec<String>,
    /// Whether to withhold focus-out reports, because the agent hides its caret after one (Gemini).
    #[serde(rename = "keep_focus")]
    pub withholds_focus_out: bool,
}

/// How to read one setting that can change while the agent runs, and how to start the agent with it: a
/// `[launch.keep.NAME]` table.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ChoiceRule {
    /// Signs on the screen whose first group is the value.
    pub signs: Vec<ScreenPattern>,
    /// JSON pointers to the value in hooks' input and followed files.
    #[serde(rename = "at")]
    pub pointers: Vec<String>,
    /// Something that other rules read already, as the value.
    #[serde(rename = "from")]
    pub source: Option<ChoiceSource>,
    /// Matches the flags that set it. A flag's value follows it after a space.
    pub flags: Option<Pattern>,
    /// Matches those that let the agent do more without asking. They are dropped if the value is unknown.
    #[serde(rename = "widening")]
    pub widening_flags: Option<Pattern>,
    /// The arguments for each value, as a shell would split them.
    #[serde(rename = "values")]
    pub arguments_by_value: BTreeMap<String, String>,
    /// The arguments for any other `{value}`. Empty if the agent recalls it once the flags are gone.
    #[serde(rename = "pass")]
    pub arguments_for_any_value: Option<String>,
    /// A file in the pane's folder that holds the value at a restart, for a plugin to apply (OpenCode 2).
    pub file: Option<String>,
    /// Whether the value is passed even if it has not changed and no flag set it.
    #[serde(rename = "always")]
    pub is_always_passed: bool,
    /// Whether a flag can say more than the value does, as an alias for a model does. It then stays until
    /// the value changes.
    #[serde(rename = "aliases")]
    pub flags_take_aliases: bool,
}

/// Something that a profile's other rules read, and that a [`ChoiceRule`] can use as its value.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChoiceSource {
    /// The model's name, as the bar shows it.
    Model,
}

/// JSON settings that cuebar passes by a flag or a variable, merged with any that the user passes that way.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct InjectedSettings {
    pub flag: Option<String>,
    pub variable: Option<String>,
    /// The settings to merge into the user's. Lists are appended.
    #[serde(rename = "add")]
    pub values_to_merge: serde_json::Value,
    /// Settings files in which the added lists would replace the user's, as with OpenCode 2's plugins. The
    /// user's entries are copied from the first of them that can be read.
    #[serde(default, rename = "replaces_lists_in")]
    pub files_with_replaced_lists: Vec<String>,
    /// A JSON pointer to an object whose `command` cuebar replaces with its hook. The hook then runs the
    /// user's command.
    #[serde(rename = "wraps")]
    pub wrapped_command_pointer: Option<String>,
    /// The settings files in which the user may have set the `wrapped_command_pointer` object, highest
    /// priority first.
    #[serde(default)]
    pub files: Vec<String>,
    /// A flag that selects which of `files` are read, followed by the flag's keyword for each file.
    #[serde(default, rename = "sources")]
    pub file_selection_flag: Vec<String>,
    /// Switches and variables that make the agent ignore all of `files`.
    #[serde(default, rename = "ignored_with")]
    pub files_ignored_with: Vec<String>,
    /// A JSON pointer into the wrapped command's input, to the folder that is `{cwd}` in `files`.
    #[serde(rename = "cwd")]
    pub cwd_pointer: Option<String>,
}

/// An argument or variable that cuebar passes only if the user has not made that choice themselves.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UserOverrideRule {
    /// What to leave out: the name of a variable in `env`, or the value of a flag in `arguments`.
    #[serde(rename = "passed")]
    pub variable_or_flag_to_omit: String,
    /// A pattern that detects the user's own choice, in their arguments or in one of `files`.
    #[serde(rename = "to")]
    pub user_choice_pattern: Pattern,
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
    #[serde(rename = "cannot")]
    pub unsupported_reason: Option<String>,
    /// For the Plan button: the sign that plan mode is on.
    #[serde(rename = "on")]
    pub plan_mode_sign: Option<ScreenPattern>,
    /// For the Plan button: what to send to leave plan mode.
    #[serde(rename = "off")]
    pub leave_plan_mode: Option<Box<ButtonRule>>,
    /// For a key that cycles through several modes: a sign whose first group names the current mode.
    #[serde(rename = "mode")]
    pub current_mode_sign: Option<ScreenPattern>,
    /// The mode to return to if none was seen before plan mode.
    #[serde(rename = "usual_mode")]
    pub default_mode: Option<String>,
}

/// A built-in command's entry in a profile: only a description, or a full table.
#[derive(Debug, Deserialize)]
#[serde(
    untagged,
    expecting = "a description, or a table of about, arguments, warning, turn and prompts"
)]
pub enum BuiltInCommand {
    About(String),
    Full(BuiltInCommandDetails),
}

/// The full table that describes a built-in command.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BuiltInCommandDetails {
    /// The command's description.
    #[serde(rename = "about")]
    pub description: String,
    /// A hint that names the command's arguments.
    pub arguments: Option<String>,
    pub warning: Option<String>,
    /// Whether the command starts a turn. The turn is then the cue's receipt.
    #[serde(rename = "turn")]
    pub starts_turn: bool,
    /// Whether the command's arguments, if any, are a prompt that starts a turn.
    #[serde(rename = "prompts")]
    pub arguments_are_prompt: bool,
}
