//! The tour's on-screen instructions. The current step is derived from what the user has done so
//! far.

use super::agent::DemoAgent;
use super::script::DemoDialog;
use super::shop::TourPane;

/// What the user has done so far in the tour.
#[derive(Default)]
pub struct TourProgress {
    /// Whether a prompt other than a slash command has been sent.
    pub prompted: bool,
    /// Whether `/compact` has finished.
    pub compacted: bool,
    /// Whether an approval dialog has been answered or cancelled.
    pub approval_answered: bool,
    /// The position of the latest edit in the list of scripted edits, from 1, or 0 before any.
    pub edits_done: usize,
}

/// Returns the heading and the instructions of the tour's current step.
pub fn current_step(agent: &DemoAgent) -> (&'static str, &'static str) {
    let progress = &agent.progress;
    match (agent.tour_pane, progress.edits_done) {
        (Some(TourPane::Docs), _) if agent.dialog.is_some() => {
            return (
                "This one needs you",
                "It asked while you were elsewhere, and cuebar called you. Answer it.",
            );
        }
        (Some(TourPane::Docs), _) => {
            return (
                "One more pane",
                "Click demo-tax in the sidebar, or press Ctrl+\\ and then Space, type demo-tax and press Enter.",
            );
        }
        (Some(TourPane::Tax), 0) => {
            return (
                "Review its work",
                "This agent has added sales tax in a worktree. Click Changes in the bar. Click the line with 0.8, press c and write \"too high\". Press Enter, then s to send the note.",
            );
        }
        (Some(TourPane::Tax), 1 | 2) => {
            return (
                "Ship it",
                "Press Ctrl+\\ and then / for the commands. Choose Ship, queue it, and allow its check. Commit then waits for the tests. They fail once, the agent is told why, and the queue goes on without you.",
            );
        }
        (Some(TourPane::Tax), _) => {
            return (
                "That is the tour",
                "Turns tells what happened, and Ctrl+\\ then L merges the branch. Ctrl+\\ then x closes a pane. For a real agent, go to a project of yours and run `cuebar run` with its name.",
            );
        }
        (Some(TourPane::Tour), _) if progress.approval_answered && agent.dialog.is_none() => {
            return (
                "That was the bar. Two more panes",
                "Commands run only when that is safe. Now click demo-docs in the sidebar, or press Ctrl+\\ and then a.",
            );
        }
        _ => {}
    }
    match agent.dialog {
        Some((DemoDialog::Approval, _)) => (
            "Step 4 of 4",
            "Click Model in the bar above. Typed blindly, its Enter would say Yes here; cuebar \
             holds it back. Then answer for yourself.",
        ),
        Some((DemoDialog::ModelPicker, _)) => {
            ("Your choice", "Pick one with the arrows and Enter.")
        }
        Some(_) => (
            "Your answer",
            "Nothing that you click in the bar will answer for you.",
        ),
        None if progress.approval_answered => (
            "That is the whole idea",
            "Commands run only when that is safe. Send SLOW and click during the turn, see /help \
             for more, or press Ctrl+\\ and then n to start a real agent.",
        ),
        None if progress.prompted && progress.compacted => (
            "Step 3 of 4",
            "Your sentence arrived whole, and the meter came down. Now type APPROVE and press Enter.",
        ),
        None if progress.compacted => ("Step 3 of 4", "Type APPROVE and press Enter."),
        None if agent.draft.is_empty() && !agent.is_working() => (
            "Step 1 of 4",
            "Type half a sentence, such as \"rename the par\". Do not send it yet.",
        ),
        None => (
            "Step 2 of 4",
            "Click Compact in the bar above. It is queued, and your words stay as they are. Now \
             finish the sentence and press Enter.",
        ),
    }
}
