//! What an agent can be asked to do: its commands and skills, and the bar's buttons.

/// One of an agent's own commands or skills.
#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    /// As the agent accepts it, such as `/compact` or `$ship`.
    pub text: String,
    pub description: String,
    /// A hint at the arguments, if it takes any. They may be left empty.
    pub arguments: Option<String>,
    /// What a person must be told before it runs, such as that it drops the conversation.
    pub warning: Option<String>,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    BuiltIn,
    /// A file in the person's home.
    Home,
    /// A file in the project.
    Project,
}

/// What one of the bar's buttons does for an agent at the moment.
#[derive(Clone, Debug, PartialEq)]
pub enum Offer {
    /// It queues a cue. A warning is shown first.
    Cue { label: String, warning: Option<String> },
    /// The agent has no context command, so cuebar shows what it knows.
    Popover,
    /// It cannot be done, for this reason.
    Unavailable(String),
}
