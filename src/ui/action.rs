//! The table of all actions. Key bindings, the palette, help, menus and the hint line are built
//! from it.

use super::Model;
use crate::config::{Chord, Config};
use crate::protocol::{Button, PaneDetails, PauseReason, State};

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
        ReviewWith       "review_with"       "Review with another agent…"
        Findings         "findings"          "Read a review's findings…"
        Turns            "turns"             "Turns of the conversation"
        HandOn           "hand_on"           "Send the last reply to…"
        Changes          "changes"           "Changes, and notes on them"
    }
    "The queue" {
        Queue            "queue"             "Queue and receipts…"
        Cancel           "cancel"            "Cancel the next cue"
        CancelAll        "cancel_all"        "Cancel all cues"
        Pause            "pause"             "Pause the queue"
        Retry            "retry"             "Retry the last cue"
        Resume           "resume"            "Resume the queue"
        GoOn             "go_on"             "Let the waiting cue go on"
        CheckOutput      "check_output"      "Read the failed check's output"
        ContinueAtReset  "continue_at_reset" "Continue when the limit resets"
        SendNow          "send_now"          "Send the next cue now"
        InsertHeld       "insert_held"       "Insert held text"
        DiscardHeld      "discard_held"      "Discard held text"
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
        Continue         "continue"          "Continue after a suspend or setup"
        Restart          "restart"           "Restart"
        RestartWhenIdle  "restart_when_idle" "Restart when idle"
        RestartAll       "restart_all"       "Restart all agents when idle"
        Fork             "fork"              "Fork the conversation"
        Shell            "shell"             "Open a shell in this folder"
        Stop             "stop"              "Stop and close"
        Land             "land"              "Land the branch…"
        UndoLanding      "undo_landing"      "Undo the latest landing…"
        Worktrees        "worktrees"         "Worktrees…"
        RemoveWorktree   "remove_worktree"   "Remove the worktree…"
        Mark             "mark"              "Mark or unmark for broadcast"
        ClearMarks       "clear_marks"       "Clear all marks"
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
        Problems         "problems"          "Show config problems"
        Help             "help"              "Help and keys"
        Detach           "detach"            "Detach and leave agents running"
    }
}

/// Extra search terms that find an action in the palette.
const SYNONYMS: &[(Action, &str)] = &[
    (Action::Detach, "quit exit disconnect"),
    (Action::Stop, "kill end terminate delete"),
    (Action::Restart, "reload relaunch respawn"),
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
    (Action::GoOn, "skip approve"),
    (Action::Resume, "unpause"),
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
            (Problems, _) => (
                model.problems_for(pane).next().is_some(),
                "The config has no problems",
            ),
            (UndoLanding, _) => (
                ui.last_landed_in.is_some() || pane.is_some_and(|it| it.repository.is_some()),
                "This pane is not in a git repository",
            ),
            (_, None) => (false, "No agent is open"),
            (Cancel | CancelAll, Some(pane)) => (!pane.info.queue.is_empty(), "Nothing is queued"),
            (Pause, Some(pane)) => (
                pane.info.pause_reason != Some(PauseReason::Person),
                "The queue is paused already",
            ),
            (Retry, Some(pane)) => (pane.retry, "No cue's turn was cut short"),
            (Resume, Some(pane)) => (
                pane.info.paused || matches!(pane.info.state, State::Failed | State::Stopped),
                "The queue is not paused",
            ),
            (SendNow, Some(pane)) => (
                pane.send_now,
                "Send now is only for a cue that waits on a guess or an unknown screen",
            ),
            (InsertHeld | DiscardHeld, Some(pane)) => (pane.info.held.is_some(), "No text is held"),
            (Continue, Some(pane)) => (
                pane.suspended || pane.has_failed_setup(),
                "The agent is not suspended",
            ),
            (Changes | ReviewWith, Some(pane)) => (
                pane.repository.is_some(),
                "This pane is not in a git repository",
            ),
            (Turns | HandOn, Some(pane)) => (
                pane.has_turns,
                "cuebar cannot read this program's conversation",
            ),
            (Findings, Some(pane)) => (pane.review.findings.is_some(), "No findings are on offer"),
            (CheckOutput, Some(pane)) => (pane.failed_check.is_some(), "No check has failed"),
            (GoOn, Some(pane)) => (
                pane.waiting_cue().is_some(),
                "No cue waits for more than the agent",
            ),
            (ContinueAtReset, Some(pane)) => {
                (pane.continue_at.is_some(), "The agent is at no usage limit")
            }
            (Fork, Some(pane)) => (pane.can_fork, "This program cannot fork a conversation"),
            (RestartWhenIdle, Some(pane)) => {
                (pane.is_running_agent(), "No agent runs in this pane")
            }
            (RestartAll, _) => (
                model.panes.iter().any(PaneDetails::is_running_agent),
                "No agent is running",
            ),
            (Land | RemoveWorktree, Some(pane)) => {
                (pane.worktree.is_some(), "This pane is not in a worktree")
            }
            (NeedsYou, _) => (model.count_needing_attention() > 0, "No agent needs you"),
            (NextPane | PreviousPane | MoveUp | MoveDown, _) => {
                (model.panes.len() > 1, "There is only one pane")
            }
            (ClearMarks, _) => (!ui.marked.is_empty(), "No pane is marked"),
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
