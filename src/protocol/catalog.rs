//! The commands that can be cued in a pane: its agent's, its project's and the bar's buttons.

use serde::{Deserialize, Serialize};

use super::{Code, Step};

/// The commands of a pane's agent and project, as they were last read from their files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Catalog {
    pub commands: Vec<AgentCommand>,
    pub project: Project,
}

/// One of an agent's own commands or skills.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentCommand {
    /// As the agent accepts it, such as `/compact` or `$ship`.
    pub text: String,
    pub description: String,
    /// A hint at the arguments, if it takes any. They may be left empty.
    pub arguments: Option<String>,
    /// What a person must be told before it runs, such as that it drops the conversation.
    pub warning: Option<String>,
    pub origin: DefinedIn,
}

/// Where an agent's command is defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum DefinedIn {
    /// A file in the person's home.
    Home,
    /// A file in the project.
    Project,
    BuiltIn,
}

/// The contents of a project's `.cuebar.toml`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Project {
    pub commands: Vec<CustomCommand>,
    pub prompts: Vec<CustomCommand>,
    #[serde(default)]
    pub worktree: super::WorktreeCommands,
    /// A message for each entry of the file that was left out.
    pub problems: Vec<String>,
}

/// A command or a prompt from a config file. A prompt has one step, and no key, agents or place on the bar.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CustomCommand {
    pub name: String,
    pub description: String,
    pub steps: Vec<Step>,
    /// The shell command of a tool that opens over the pane. Such a command has no steps.
    #[serde(default)]
    pub run: Option<String>,
    /// The key that runs it, after the leader.
    pub key: Option<Chord>,
    /// The profiles that it is for. Empty means all.
    pub agents: Vec<String>,
    /// Whether it has a button on the bar.
    pub bar: bool,
}

/// A key with its modifiers, normalised so that it is equal however it was written or reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Chord {
    pub key: Code,
    pub ctrl: bool,
    pub alt: bool,
    pub shift: bool,
}

/// What a click on one of the bar's buttons would do for an agent at the moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Offer {
    /// A click queues a cue, after showing the warning if there is one.
    Cue {
        label: String,
        warning: Option<String>,
    },
    /// The agent has no context command, so cuebar shows what it knows.
    Popover,
    /// The button is disabled, for this reason.
    Unavailable(String),
}
