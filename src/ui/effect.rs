//! What the views ask the server to do. A failure comes back through `Ui::notify`.

use std::path::PathBuf;

use crate::protocol::{Button, PaneId, Source};
use crate::term::Input;

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// The person's own key, paste or mouse report, the last in the pane's coordinates.
    Input(PaneId, Input),
    /// Queues the steps in order, all or none.
    Cue {
        pane: PaneId,
        steps: Vec<String>,
        source: Source,
    },
    Press {
        pane: PaneId,
        button: Button,
        source: Source,
    },
    /// Withdraws one cue, or all.
    Cancel {
        pane: PaneId,
        cue: Option<String>,
    },
    EditCue {
        pane: PaneId,
        cue: String,
        text: String,
    },
    MoveCue {
        pane: PaneId,
        cue: String,
        to: usize,
    },
    Pause(PaneId),
    Resume(PaneId),
    Retry(PaneId),
    SendNow(PaneId),
    InsertHeld(PaneId),
    DiscardHeld(PaneId),
    /// Wakes a suspended agent.
    Continue(PaneId),
    /// Reads the pane's commands, skills and project file again, before the next draw.
    Scan(PaneId),
    /// Looks for installed agents again, before the next draw.
    FindPrograms,
    /// Opens a pane. The server then calls `Ui::show`.
    Open {
        command: Vec<String>,
        cwd: PathBuf,
        worktree: Option<String>,
    },
    Rename(PaneId, String),
    /// Gives the pane this index in `World::panes`.
    MovePane(PaneId, usize),
    Restart(PaneId),
    /// Ends the pane's program, if it runs, and closes the pane.
    Stop(PaneId),
    /// Removes the worktree of a pane whose program has exited, unless work would be lost.
    RemoveWorktree(PaneId),
    Restore,
    ForgetRestorable,
    /// Puts text on the outer terminal's clipboard.
    Copy(String),
    Detach,
}
