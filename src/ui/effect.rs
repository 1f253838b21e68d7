//! What the interface asks the server to do.

use crate::protocol::{Command, PaneCommand, PaneId, PaneRef, RequestId};
use crate::term::{Input, TextCopy};

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Its result comes back through `Ui::answer`, with the same id.
    Command(RequestId, Command),
    /// The person's own key, paste or mouse report, the last in the pane's coordinates.
    Input(PaneId, Input),
    /// Puts text on the person's clipboard. It is answered as a command is.
    Copy(RequestId, Clip),
    Detach,
}

/// What is to be copied. A selection may be long, so it becomes text only off the loop.
#[derive(Clone)]
pub enum Clip {
    Text(String),
    Selection(Box<TextCopy>),
}

impl Clip {
    pub fn into_text(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Selection(selection) => selection.text(),
        }
    }
}

impl PartialEq for Clip {
    fn eq(&self, other: &Self) -> bool {
        self.clone().into_text() == other.clone().into_text()
    }
}

impl std::fmt::Debug for Clip {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}", self.clone().into_text())
    }
}

pub fn pane_command(pane: PaneId, command: PaneCommand) -> Command {
    Command::Pane(PaneRef::Id(pane), command)
}
