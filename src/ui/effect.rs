//! What the interface asks the server to do.

use crate::protocol::{Command, PaneCommand, PaneId, PaneRef, RequestId};
use crate::term::{Input, TextSnapshot};

/// Something that the server must do on behalf of the interface.
#[derive(Clone, Debug, PartialEq)]
pub enum UiEffect {
    /// Run a command. The result is passed to `Ui::answer` with the same id.
    Command(RequestId, Command),
    /// Send the user's key, paste or mouse event to a pane. Mouse positions are relative to the
    /// pane.
    Input(PaneId, Input),
    /// Put text on the user's clipboard. The result is passed to `Ui::answer`, as for a command.
    Copy(RequestId, ClipboardContent),
    /// Disconnect this client and leave the panes running.
    Detach,
}

/// Content for the clipboard. A selection can be long, so it is converted to text off the event
/// loop.
#[derive(Clone)]
pub enum ClipboardContent {
    Text(String),
    Selection(Box<TextSnapshot>),
}

impl ClipboardContent {
    pub fn into_text(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Selection(selection) => selection.text(),
        }
    }
}

impl PartialEq for ClipboardContent {
    fn eq(&self, other: &Self) -> bool {
        self.clone().into_text() == other.clone().into_text()
    }
}

impl std::fmt::Debug for ClipboardContent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}", self.clone().into_text())
    }
}

/// Builds the command that applies `command` to one pane.
pub fn pane_command(pane: PaneId, command: PaneCommand) -> Command {
    Command::Pane(PaneRef::Id(pane), command)
}
