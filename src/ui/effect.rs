//! What the interface asks the server to do.

use crate::protocol::{Command, PaneCommand, PaneId, PaneRef, RequestId};
use crate::term::Input;

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Its result comes back through `Ui::answer`, with the same id.
    Command(RequestId, Command),
    /// The person's own key, paste or mouse report, the last in the pane's coordinates.
    Input(PaneId, Input),
    /// Puts text on the outer terminal's clipboard.
    Copy(String),
    Detach,
}

pub fn to_pane(pane: PaneId, command: PaneCommand) -> Command {
    Command::Pane(PaneRef::Id(pane), command)
}
