//! What a click, a key or a menu's row asks for.

use ratatui::layout::Rect;

use super::layout::{Axis, Border};
use super::{Action, Effect};
use crate::agent::Command;
use crate::config::CustomCommand;
use crate::protocol::{Button, PaneId};

#[derive(Clone, Debug, PartialEq)]
pub enum Intent {
    Nothing,
    /// On that pane, or else on the focused one.
    Act(Action, Option<PaneId>),
    Send(Effect),
    Run(Vec<PaneId>, Job),
    Show(PaneId),
    /// Shows a pane, or else a new one, in a new split.
    Split(Axis, Option<PaneId>),
    /// Opens the composer with the text that it kept.
    Compose(Vec<PaneId>),
    /// Opens a composer on other text, which may be that of a saved prompt.
    Rewrite {
        panes: Vec<PaneId>,
        text: String,
        saved_as: Option<String>,
    },
    EditCue {
        pane: PaneId,
        cue: String,
    },
    /// Asks before it does the intent.
    Confirm {
        title: String,
        body: String,
        verb: &'static str,
        then: Box<Intent>,
    },
    DeletePrompt(String),
    TogglePin(String),
    MarkAll,
    /// Opens the list of what can be cued in every marked pane.
    BroadcastTo,
    ChooseTheme(String),
    /// Does what a key of `[menu_keys]` does.
    MenuKey(&'static str),
    /// Does what a key of `[history_keys]` does.
    HistoryKey(&'static str),
    ToBottom(PaneId),
    Dismiss(super::notices::Notice),
}

/// Something that ends in a cue.
#[derive(Clone, Debug, PartialEq)]
pub enum Job {
    Button(Button),
    Command(Command),
    Own(CustomCommand),
    /// From the project's file, and so shown before it runs.
    Project(CustomCommand),
}

/// What lies under the pointer.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Button(Intent),
    Viewport(PaneId),
    Border(Border),
    Sidebar,
    SidebarRow(PaneId),
    /// A part of the open menu.
    Menu(Part),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Frame,
    /// A list's row, by its entry's key.
    Row(String),
    /// A button that leaves the menu open.
    Tool(Intent),
    Field(usize, Rect),
    Suggestion(usize, String),
    FormButton(usize),
    Card(PaneId),
}

impl Intent {
    pub fn confirmed(self, title: String, body: String, verb: &'static str) -> Self {
        Self::Confirm {
            title,
            body,
            verb,
            then: Box::new(self),
        }
    }
}
