//! The table of all actions. Key bindings, the palette, help, menus and the hint line are built
//! from it.

use super::Model;
use crate::config::{Chord, Config};
use crate::protocol::{Button, Offer, PaneDetails};

/// Declares [`Action`] from groups of rows, each with a variant, its config name and its title.
macro_rules! actions {
    ($($group:literal { $($variant:ident $name:literal $title:literal)* })*) => {
        /// Something that the user can ask cuebar to do, with a key, a click or the palette.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Action { $($($variant,)*)* }

        impl Action {
            pub const ALL: &[Self] = &[$($(Self::$variant,)*)*];

            /// The action's name in the config's `[keys]` table.
            pub fn name(self) -> &'static str {
                match self { $($(Self::$variant => $name,)*)* }
            }

            /// The action's label in menus. It ends in an ellipsis if the action asks for more
            /// input.
            pub fn title(self) -> &'static str {
                match self { $($(Self::$variant => $title,)*)* }
            }

            /// The heading under which the help lists the action.
            pub fn group(self) -> &'static str {
                match self { $($(Self::$variant => $group,)*)* }
            }
        }
    };
}

actions! {
    "The bar" {
        Palette          "palette"           "Search everything…"
        Commands         "commands"          "Commands and skills…"
        Prompts          "prompts"           "Saved prompts…"
        Compose          "compose"           "Write a follow-up…"
        Context          "context"           "Show context use"
        Compact          "compact"           "Compact the conversation"
        Model            "model"             "Choose the model"
        Plan             "plan"              "Switch plan mode"
        Review           "review"            "Review the changes"
        AskAgent         "ask_agent"         "Ask another agent…"
        Turns            "turns"             "Turns of the conversation"
        Changes          "changes"           "Changes, and notes on them"
    }
    "The queue" {
        CarryOn          "carry_on"          "Carry on"
        Queue            "queue"             "Queue and receipts…"
        Cancel           "cancel"            "Cancel the next cue"
        CheckOutput      "check_output"      "Read the failed check's output"
        InsertHeld       "insert_held"       "Insert held text"
    }
    "Agents" {
        NewTask          "new_task"          "New task…"
        NewAgent         "new_agent"         "New agent…"
        NeedsYou         "needs_you"         "Next that needs you"
        NextPane         "next_pane"         "Next pane"
        PreviousPane     "previous_pane"     "Previous pane"
        GoToPane         "go_to_pane"        "Go to a pane…"
        PaneMenu         "pane_menu"         "This pane's menu…"
        Rename           "rename"            "Rename…"
        MoveUp           "move_up"           "Move up the list"
        MoveDown         "move_down"         "Move down the list"
        Restart          "restart"           "Restart"
        Fork             "fork"              "Fork the conversation"
        Shell            "shell"             "Open a shell in this folder"
        Stop             "stop"              "Stop and close"
        Land             "land"              "Land the branch…"
        UndoLanding      "undo_landing"      "Undo the latest landing…"
        Worktrees        "worktrees"         "Worktrees…"
        RemoveWorktree   "remove_worktree"   "Remove the worktree…"
        Mark             "mark"              "Mark or unmark for broadcast"
        Broadcast        "broadcast"         "Broadcast to marked panes…"
        Restore          "restore"           "Restore earlier panes"
        ForgetRestorable "forget_restorable" "Forget earlier panes…"
        Hosts            "hosts"             "Other machines…"
    }
    "Layout" {
        Sidebar          "sidebar"           "Show or hide the sidebar"
        Overview         "overview"          "Overview of all tasks"
        SplitRight       "split_right"       "Split side by side…"
        SplitDown        "split_down"        "Split top and bottom…"
        CloseSplit       "close_split"       "Take out of the split"
        Zoom             "zoom"              "Zoom in or out"
        FocusLeft        "focus_left"        "Focus the pane to the left"
        FocusRight       "focus_right"       "Focus the pane to the right"
        FocusUp          "focus_up"          "Focus the pane above"
        FocusDown        "focus_down"        "Focus the pane below"
        BorderLeft       "border_left"       "Move the border left"
        BorderRight      "border_right"      "Move the border right"
        BorderUp         "border_up"         "Move the border up"
        BorderDown       "border_down"       "Move the border down"
    }
    "History" {
        ScrollUp         "scroll_up"         "Scroll up a page"
        ScrollDown       "scroll_down"       "Scroll down a page"
        History          "history"           "Select and copy text"
        Search           "search"            "Search the history…"
    }
    "cuebar" {
        Theme            "theme"             "Choose a theme…"
        Help             "help"              "Help and keys"
        Detach           "detach"            "Detach and leave agents running"
    }
}

/// Extra search terms that find an action in the palette.
const SYNONYMS: &[(Action, &str)] = &[
    (Action::Detach, "quit exit disconnect"),
    (Action::Stop, "kill end terminate delete"),
    (
        Action::Restart,
        "reload relaunch respawn when idle all agents",
    ),
    (Action::NewAgent, "add create open start launch spawn tab"),
    (Action::GoToPane, "switch jump"),
    (Action::Rename, "name title"),
    (Action::CloseSplit, "close unsplit"),
    (Action::SplitRight, "vertical vsplit"),
    (Action::SplitDown, "horizontal hsplit"),
    (Action::Zoom, "maximise maximize fullscreen"),
    (Action::Overview, "dashboard backlog morning panes"),
    (Action::Cancel, "abort"),
    (Action::Changes, "diff git comment"),
    (Action::Turns, "transcript replies"),
    (Action::Land, "merge squash push pull request"),
    (Action::RemoveWorktree, "clean up"),
    (Action::Hosts, "ssh remote hosts"),
    (Action::CarryOn, "resume retry continue go unpause"),
    (
        Action::AskAgent,
        "review with findings send last reply hand",
    ),
    (Action::Compose, "message"),
    (Action::Compact, "summarise summarize compress"),
    (Action::Context, "tokens"),
    (Action::History, "scrollback yank clipboard"),
    (Action::Search, "find grep"),
    (Action::Theme, "colours colors dark light"),
    (Action::Help, "shortcuts bindings keybindings"),
];

impl Action {
    pub(super) fn synonyms(self) -> &'static str {
        let found = SYNONYMS.iter().find(|entry| entry.0 == self);
        found.map_or("", |entry| entry.1)
    }

    /// The actions that press one of the bar's agent buttons, each with that button and its label.
    pub(super) const BUTTONS: [(Self, Button, &str); 5] = [
        (Self::Context, Button::Context, "Context"),
        (Self::Model, Button::Model, "Model"),
        (Self::Plan, Button::Plan, "Plan"),
        (Self::Review, Button::Review, "Review"),
        (Self::Compact, Button::Compact, "Compact"),
    ];

    /// Returns the action that is bound to `chord` after the leader key.
    pub(super) fn for_chord(chord: Chord, config: &Config) -> Option<Self> {
        let name = config.keys.name_of(chord)?;
        Self::ALL
            .iter()
            .copied()
            .find(|action| action.name() == name)
    }

    /// Returns the bar button that this action presses, if any.
    pub(super) fn button(self) -> Option<Button> {
        Self::BUTTONS
            .iter()
            .find(|entry| entry.0 == self)
            .map(|entry| entry.1)
    }

    /// Returns the label of the key that runs this action after the leader key.
    pub(super) fn key(self, config: &Config) -> Option<String> {
        match config.keys.keys(self.name()) {
            [first, .., last] if self == Self::GoToPane => Some(format!("{first}…{last}")),
            keys => keys.first().map(Chord::to_string),
        }
    }

    /// Returns the full shortcut, the leader and then the key. Empty if the action is unbound.
    pub(super) fn shortcut(self, config: &Config) -> String {
        self.key(config)
            .map_or(String::new(), |key| format!("{} {key}", config.leader))
    }

    pub(super) fn moves_border(self) -> bool {
        matches!(
            self,
            Self::BorderLeft | Self::BorderRight | Self::BorderUp | Self::BorderDown
        )
    }

    /// Whether the action is of any use now. The palette, the help and menus list only such actions.
    pub(super) fn applies(self, ui: &super::Ui, model: &Model, pane: Option<&PaneDetails>) -> bool {
        let is_useful = match (self, self.button(), pane) {
            (_, Some(button), Some(pane)) => matches!(
                pane.offers.get(&button),
                Some(Offer::Cue { .. } | Offer::Popover)
            ),
            (Self::ScrollDown, _, Some(pane)) => ui.lines_scrolled(pane.id, model) > 0,
            (Self::GoToPane | Self::Mark, ..) => model.panes.len() > 1,
            _ => true,
        };
        is_useful && self.unavailable_reason(ui, model, pane).is_none()
    }

    /// Returns a message that says why the action cannot run now, or `None` if it can.
    pub(super) fn unavailable_reason(
        self,
        ui: &super::Ui,
        model: &Model,
        pane: Option<&PaneDetails>,
    ) -> Option<&'static str> {
        use Action::*;
        let needs_other_panes = self.group() == "Layout"
            || matches!(
                self,
                NewAgent
                    | NeedsYou
                    | NextPane
                    | PreviousPane
                    | GoToPane
                    | MoveUp
                    | MoveDown
                    | Restore
            );
        if needs_other_panes && ui.sole_pane.is_some() {
            return Some("This window shows one pane. Run `cuebar` to see them all");
        }
        let (possible, otherwise) = match (self, pane) {
            (Palette | NewTask | NewAgent | Theme | Help | Detach | Hosts | Worktrees, _) => {
                return None;
            }
            (Restore | ForgetRestorable, _) => {
                (!model.restorable.is_empty(), "There are no earlier panes")
            }
            (UndoLanding, _) => (
                ui.last_landed_in.is_some() || pane.is_some_and(|it| it.repository.is_some()),
                "This pane is not in a git repository",
            ),
            (_, None) => (false, "No agent is open"),
            (Cancel, Some(pane)) => (!pane.info.queue.is_empty(), "Nothing is queued"),
            (CarryOn, Some(pane)) => (
                !pane.steps(model.clock).is_empty(),
                "Nothing here waits for you",
            ),
            (InsertHeld, Some(pane)) => (pane.info.held.is_some(), "No text is held"),
            (AskAgent, Some(pane)) => (
                pane.repository.is_some() || pane.has_turns || pane.review.findings.is_some(),
                "This pane has no changes to review and no reply to send",
            ),
            (Changes, Some(pane)) => (
                pane.repository.is_some(),
                "This pane is not in a git repository",
            ),
            (Turns, Some(pane)) => (
                pane.has_turns,
                "cuebar cannot read this program's conversation",
            ),
            (CheckOutput, Some(pane)) => (pane.failed_check.is_some(), "No check has failed"),
            (Fork, Some(pane)) => (pane.can_fork, "This program cannot fork a conversation"),
            (Land | RemoveWorktree, Some(pane)) => {
                (pane.worktree.is_some(), "This pane is not in a worktree")
            }
            (NeedsYou, _) => (model.count_needing_attention() > 0, "No agent needs you"),
            (NextPane | PreviousPane | MoveUp | MoveDown, _) => {
                (model.panes.len() > 1, "There is only one pane")
            }
            (Broadcast, _) => (
                model.panes.len() > 1 || !ui.marked.is_empty(),
                "There is only one pane",
            ),
            (
                CloseSplit | Zoom | FocusLeft | FocusRight | FocusUp | FocusDown | BorderLeft
                | BorderRight | BorderUp | BorderDown,
                Some(pane),
            ) => (
                ui.arrangement.is_in_split(pane.id),
                "This pane is not in a split",
            ),
            _ => return None,
        };
        (!possible).then_some(otherwise)
    }
}
