//! Why a command was not carried out.

use serde::{Deserialize, Serialize};

use super::{CueId, ShellText};

/// The error that a command fails with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Fault {
    #[error("there is no pane named {name:?}; {}", describe_open_panes(open))]
    NoSuchPane { name: String, open: Vec<String> },
    #[error("{0} is not open; `cuebar restore` brings it back")]
    NotRestored(String),
    /// Restoring could switch endpoint or account. The text says which environment variables changed.
    #[error("its conversation might go to another endpoint or account: {0}")]
    OtherAccount(String),
    #[error(
        "the project's .cuebar.toml has a shell command that you have not allowed; read it with `cuebar allow` in a checkout of {}{}",
        .0.first().map_or("its folder".into(), |text| text.project.to_string_lossy()),
        .1.as_ref().map_or(String::new(), |host| format!(" on {host}"))
    )]
    /// These shell commands need the person's consent. The second field names the host, if remote.
    NeedsConsent(Vec<ShellText>, Option<String>),
    #[error("ssh needs an answer from you before it can reach {0}; run `cuebar host login {0}`")]
    NeedsLogin(String),
    /// A host cannot be reached. Holds its name and the reason.
    #[error("cannot reach {0}, so nothing was done: {1}")]
    Unreachable(String, String),
    /// A command went to another machine, and its answer can no longer come.
    #[error("{0}, and it is not known whether this was done")]
    Unheard(String),
    #[error("that pane has closed")]
    PaneClosed,
    #[error("{0} has exited")]
    Exited(String),
    #[error("{0} is being stopped")]
    Stopping(String),
    #[error("there is no cue {0} in the queue; it may have been sent already")]
    CueGone(CueId),
    #[error("the server is shutting down")]
    ShuttingDown,
    /// The command, or text in it, is not acceptable in the current state.
    #[error("{0}")]
    Refused(String),
    /// An external program or a file operation failed.
    #[error("{0}")]
    Failed(String),
    #[error("{what} took more than {seconds} s, and was given up")]
    TimedOut { what: String, seconds: u64 },
    #[error(
        "a fault in cuebar ended this command; your other panes still run. `cuebar doctor` names the log"
    )]
    /// An internal error ended the command.
    Bug,
}

impl Fault {
    pub fn refused(why: impl Into<String>) -> Self {
        Self::Refused(why.into())
    }
}

impl From<anyhow::Error> for Fault {
    fn from(error: anyhow::Error) -> Self {
        error
            .downcast()
            .unwrap_or_else(|error| Self::Failed(format!("{error:#}")))
    }
}

fn describe_open_panes(open: &[String]) -> String {
    match open {
        [] => "no pane is open".into(),
        names => format!("the panes are {}", names.join(", ")),
    }
}
