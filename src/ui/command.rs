//! What a click, a key or a menu's row asks for.

use ratatui::layout::Rect;

use super::Action;
use super::keys::{HistoryKey, MenuKey};
use super::layout::{Axis, SplitBorder};
use crate::config::CustomCommand;
use crate::protocol::{Button, Command, CueId, PaneId};

#[derive(Clone, Debug, PartialEq)]
pub enum UiCommand {
    Nothing,
    /// On that pane, or else on the focused one.
    RunAction(Action, Option<PaneId>),
    Send(Command),
    QueueCue(Vec<PaneId>, Cueable),
    ShowPane(PaneId),
    /// Shows a pane, or else a new one, in a new split.
    Split(Axis, Option<PaneId>),
    /// Opens the composer with the text that it kept.
    Compose(Vec<PaneId>),
    /// Opens a composer on other text, which may be that of a saved prompt.
    ComposeWithText {
        panes: Vec<PaneId>,
        text: String,
        saved_as: Option<String>,
    },
    EditCue {
        pane: PaneId,
        cue: CueId,
    },
    /// Asks before it does `then`.
    Confirm {
        title: String,
        body: String,
        verb: &'static str,
        then: Box<UiCommand>,
    },
    /// Ends a command that waited for the person's consent.
    DeclineConsent(crate::protocol::RequestId),
    /// Opens the changes of a pane.
    OpenChanges(PaneId, crate::protocol::Scope),
    /// Asks which pane is to get a text of this one's.
    ForwardReply(PaneId, String),
    /// Opens the dialog that removes the worktree in this folder, on that machine.
    RemoveWorktree(Option<String>, std::path::PathBuf),
    /// Opens the New agent form for a host, and for a worktree's branch in a folder.
    NewAgentIn(Option<String>, Option<(std::path::PathBuf, String)>),
    DeletePrompt(String),
    TogglePin(String),
    /// Ticks or unticks a pane in the list of earlier panes.
    ToggleRestore(PaneId),
    MarkAll,
    /// Opens the list of what can be cued in every marked pane.
    OpenBroadcastList,
    ChooseTheme(String),
    /// Does what a key of `[menu_keys]` does.
    MenuKey(MenuKey),
    /// Does what a key of `[history_keys]` does.
    HistoryKey(HistoryKey),
    ScrollToBottom(PaneId),
    Dismiss(super::notices::DismissibleNotice),
}

/// Something that ends in a cue.
#[derive(Clone, Debug, PartialEq)]
pub enum Cueable {
    Button(Button),
    AgentCommand(crate::protocol::AgentCommand),
    UserCommand(CustomCommand),
    /// From the project's file, and so shown before it runs.
    ProjectCommand(CustomCommand),
}

/// What lies under the pointer.
#[derive(Clone, Debug, PartialEq)]
pub enum ClickTarget {
    Button(UiCommand),
    Viewport(PaneId),
    Border(SplitBorder),
    Sidebar,
    SidebarRow(PaneId),
    /// A part of the open component.
    Component(ComponentPart),
}

#[derive(Clone, Debug, PartialEq)]
pub enum ComponentPart {
    Background,
    /// A list's row, by its entry's key.
    ListRow(String),
    /// A button that leaves the menu open.
    Button(UiCommand),
    Field(usize, Rect),
    Suggestion(usize, String),
    FormButton(usize),
    PaneCard(PaneId),
    /// A row of a view, by its number.
    ViewRow(usize),
    /// A file in a view's list, by its number.
    ChangedFile(usize),
    /// Does what a key of `[view_keys]` does, after moving to that row if one is given.
    ViewKey(super::keys::ViewKey, Option<usize>),
    DiffScope(crate::protocol::Scope),
}

impl UiCommand {
    pub fn with_confirmation(self, title: String, body: String, verb: &'static str) -> Self {
        Self::Confirm {
            title,
            body,
            verb,
            then: Box::new(self),
        }
    }
}
