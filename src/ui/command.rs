//! The commands that the interface runs for clicks, keys and menu rows, and the targets of clicks.

use ratatui::layout::Rect;

use super::Action;
use super::keys::{HistoryKey, MenuKey};
use super::layout::SplitBorder;
use crate::config::CustomCommand;
use crate::persist::Axis;
use crate::protocol::{Button, Command, CueId, PaneId};

/// What a click, a key or a menu row does. `handle::execute` runs it.
#[derive(Clone, Debug, PartialEq)]
pub enum UiCommand {
    Nothing,
    /// Runs an action on the given pane, or on the focused pane if there is none.
    RunAction(Action, Option<PaneId>),
    /// Sends a command to the server.
    Send(Command),
    /// Sends a command, and shows the text that it answers with.
    SendAndReport(Command),
    /// Queues a cue in these panes. A form opens first if the cue needs values or has a warning.
    QueueCue(Vec<PaneId>, Cueable),
    ShowPane(PaneId),
    /// Opens a split that shows the given pane. With no pane, opens the New agent form for the
    /// split.
    Split(Axis, Option<PaneId>),
    /// Opens the composer for these panes, with the text that it held last time.
    Compose(Vec<PaneId>),
    /// Opens a composer that starts with `text`, and leaves the stored composer text alone.
    ComposeWithText {
        panes: Vec<PaneId>,
        text: String,
        /// The name of the saved prompt that is being edited, if any.
        saved_as: Option<String>,
    },
    EditCue {
        pane: PaneId,
        cue: CueId,
    },
    /// Asks for confirmation, and then runs `then`.
    Confirm {
        title: String,
        body: String,
        /// The label of the confirming button.
        verb: &'static str,
        then: Box<UiCommand>,
    },
    /// Fails the request that was waiting for the user's consent.
    DeclineConsent(crate::protocol::RequestId),
    /// Opens the list of the ways in which a held pane can carry on.
    OpenSteps(PaneId),
    /// Opens the findings that another agent's review has left in this pane.
    OpenFindings(PaneId),
    /// Opens the help with every key, also those that do nothing now.
    OpenAllKeys,
    /// Opens the full text of the config's problems.
    OpenProblems,
    /// Restarts the agents of these panes, each once it is idle.
    RestartWhenIdle(Vec<PaneId>),
    /// Opens the Changes view for a pane.
    OpenChanges(PaneId, crate::protocol::Scope),
    /// Asks which other pane should receive this text, a reply from the given pane.
    ForwardReply(PaneId, String),
    /// Opens the dialog that removes a worktree, given its host and folder.
    RemoveWorktree(Option<String>, std::path::PathBuf),
    /// Opens the New agent form, prefilled with a host and optionally a folder and a worktree
    /// branch.
    NewAgentIn(Option<String>, Option<(std::path::PathBuf, String)>),
    /// Deletes the saved prompt with this name.
    DeletePrompt(String),
    /// Pins or unpins the Commands entry with this key.
    TogglePin(String),
    /// Ticks or unticks a pane in the list of panes to restore.
    ToggleRestore(PaneId),
    /// Marks every pane for a broadcast.
    MarkAll,
    ClearMarks,
    /// Opens the list of commands and prompts that can be sent to all marked panes.
    OpenBroadcastList,
    ChooseTheme(String),
    /// Acts as if this key of `[menu_keys]` had been pressed.
    MenuKey(MenuKey),
    /// Acts as if this key of `[history_keys]` had been pressed.
    HistoryKey(HistoryKey),
    ScrollToBottom(PaneId),
    Dismiss(super::notices::DismissibleNotice),
}

/// A button, command or prompt from which a cue can be made.
#[derive(Clone, Debug, PartialEq)]
pub enum Cueable {
    /// One of the bar's buttons, such as Compact.
    Button(Button),
    /// One of the agent's own slash commands or skills.
    AgentCommand(crate::protocol::AgentCommand),
    /// A custom command or prompt that the user defined.
    UserCommand(CustomCommand),
    /// A custom command or prompt from the project's file. It is always shown before it runs.
    ProjectCommand(CustomCommand),
}

/// What an area of the window is, for the purpose of handling the mouse.
#[derive(Clone, Debug, PartialEq)]
pub enum ClickTarget {
    Button(UiCommand),
    /// A pane's terminal.
    Viewport(PaneId),
    /// The draggable line between two panes.
    Border(SplitBorder),
    /// The sidebar's background.
    Sidebar,
    /// A pane's entry in the sidebar.
    SidebarRow(PaneId),
    /// A part of the open component.
    Component(ComponentPart),
}

/// A clickable part of a component.
#[derive(Clone, Debug, PartialEq)]
pub enum ComponentPart {
    /// The component's border or empty space. A click there does nothing.
    Background,
    /// A row of a list, identified by its entry's key.
    ListRow(String),
    /// A button that runs a command and leaves the component open.
    Button(UiCommand),
    /// A text field, with its index in the form and the area in which it is drawn.
    Field(usize, Rect),
    /// A suggested value for the form field with this index.
    Suggestion(usize, String),
    /// The button with this index at the bottom of a form.
    FormButton(usize),
    /// A pane's row in the overview.
    PaneRow(PaneId),
    /// The button for a pane's next step in the overview.
    NextStep(PaneId),
    /// The row with this index in the Changes or Turns view.
    ViewRow(usize),
    /// The file with this index in the Changes view.
    ChangedFile(usize),
    /// A button that acts as this key of `[view_keys]`, after moving the cursor to the given row,
    /// if any.
    ViewKey(super::keys::ViewKey, Option<usize>),
    /// A tab of the Changes view that selects which diff is shown.
    DiffScope(crate::protocol::Scope),
}

impl UiCommand {
    /// Wraps the command so that a dialog asks before it runs. `verb` labels the confirming button.
    pub fn with_confirmation(self, title: String, body: String, verb: &'static str) -> Self {
        Self::Confirm {
            title,
            body,
            verb,
            then: Box::new(self),
        }
    }
}
