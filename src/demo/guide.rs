//! The demo agent's on-screen instructions. The current step is derived from what the user has done
//! so far.

use super::agent::DemoAgent;
use super::script::DemoDialog;
use super::tour::{OTHER_TASK, Role, Stage, Tour};

/// What the user has done so far in this pane.
#[derive(Default)]
pub struct GuideProgress {
    /// Whether a prompt other than a slash command has been sent.
    pub prompted: bool,
    /// Whether `/review` has run after such a prompt.
    pub reviewed_after_prompt: bool,
    /// Whether `/compact` has finished.
    pub compacted: bool,
    /// Whether an approval dialog has been answered or cancelled.
    pub approval_answered: bool,
}

/// Returns the heading and the instructions of the current step.
pub fn current_step(agent: &DemoAgent) -> (&'static str, String) {
    match &agent.tour {
        Some(tour) => tour_step(tour, agent),
        None => {
            let (heading, advice) = bar_step(agent);
            (heading, advice.to_owned())
        }
    }
}

/// Returns the note that is shown below every step of the tour.
pub fn how_to_leave(tour: &Tour) -> String {
    format!(
        "To leave, press {} then d. That ends everything in the tour, even a real agent, and \
         deletes the sample repository with its worktrees.",
        tour.leader
    )
}

/// Returns the step of `cuebar demo`. The overview shows a pane's screen too, so a step that can be
/// read there must also be true there.
fn tour_step(tour: &Tour, agent: &DemoAgent) -> (&'static str, String) {
    let (leader, other_task) = (&tour.leader, OTHER_TASK.0);
    let wait = format!(
        "Wait a moment.\nTo continue after an interrupt, press {leader} then u in its pane."
    );
    match &tour.stage {
        Stage::NoTask => (
            "Step 1 of 4: start a task",
            format!(
                "This is a sample shop. Press {leader}, let go, and press n.\n\
                 Type \"Add sales tax\" and press Enter.\n\
                 cuebar asks once whether it may run the shop's tests: press ← and Enter."
            ),
        ),
        Stage::Working(task) => (
            "Step 2 of 4: it checks itself",
            format!(
                "{task} has its own branch, worktree and agent. When the agent is done, cuebar \
                 runs the tests. {wait}"
            ),
        ),
        Stage::Fixing => (
            "Step 2 of 4: it checks itself",
            format!(
                "A test fails: the total is not rounded. cuebar gives the agent the output, and \
                 asks for a fix. {wait}"
            ),
        ),
        Stage::Done(task) => (
            "Step 3 of 4: review and land",
            format!(
                "The check failed once, and the agent fixed it. Open the overview with {leader} \
                 then o. Leave {other_task} for now, and choose {task} with ↓.\n\
                 Enter shows its diff, L opens Land, Enter merges, and Enter cleans up."
            ),
        ),
        Stage::Landed(task) => (
            "Step 3 of 4: clean up",
            format!(
                "{task} is merged. In the overview ({leader} then o), choose it and press Enter, \
                 and then confirm that its worktree is removed."
            ),
        ),
        Stage::CleanedUp if agent.progress.reviewed_after_prompt => (
            "That is the tour",
            format!(
                "Your sentence arrived whole, and /review ran after it.\n\
                 For a real task, leave the tour, run `cuebar` in a repository of yours, and \
                 press the leader and n. Here, {leader} then ? lists every key."
            ),
        ),
        Stage::CleanedUp if tour.role != Role::Guide => (
            "Step 4 of 4: your draft is yours",
            format!("The task is merged. Press {leader} then 1 for the pane named guide."),
        ),
        Stage::CleanedUp if agent.draft.is_empty() => (
            "Step 4 of 4: your draft is yours",
            format!(
                "The task is merged. If you are in the overview, press {leader} then 1.\n\
                 Type half a sentence, such as \"rename the par\". Do not send it yet."
            ),
        ),
        Stage::CleanedUp => (
            "Step 4 of 4: your draft is yours",
            format!(
                "Press {leader} then r, or click Review in the bar. The command waits, and your \
                 words stay as they are. Then finish the sentence and press Enter."
            ),
        ),
    }
}

/// Returns the step of a demo agent outside the tour, which introduces the bar.
fn bar_step(agent: &DemoAgent) -> (&'static str, &'static str) {
    let progress = &agent.progress;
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
             for more, or press Ctrl+\\ and then N to start a real agent.",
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
