//! The buttons of the Land dialog, and which of them apply to a landing.

use crate::protocol::{LandCommand, Landing, PaneDetails, Removal, State, summarize_names};

/// What a button of the Land dialog does.
#[derive(Clone, PartialEq)]
pub enum LandStep {
    /// Plan the landing, merge, or push for a pull request.
    Land(LandCommand),
    /// Commit these uncommitted paths, with the message in the dialog's field.
    Commit {
        seen: Vec<String>,
        then_merge: bool,
    },
    /// Queue this prompt for the agent, and close the dialog.
    PromptAgent(String),
    /// Dismiss the failures and stops that keep the work from landing.
    Dismiss,
    /// Take back the landing of this branch.
    Undo(String),
    /// Find out what removing the worktree would delete.
    PlanRemoval,
    /// Remove the worktree, as planned.
    Remove(Box<Removal>),
    /// Show the pane in which a hook, a check or a push is running.
    ShowTerminal,
    Close,
}

pub type LandButton = (&'static str, LandStep);

/// Returns the buttons for a landing, the likeliest first.
pub fn buttons_for(landing: &Landing, pane: Option<&PaneDetails>) -> Vec<LandButton> {
    let Landing { branch, base, .. } = landing;
    let mut buttons = Vec::new();
    let mut prompt = |label, text| buttons.push((label, LandStep::PromptAgent(text)));
    let verify = "Keep what both sides meant, run the tests, and commit.";
    let is_clean = landing.uncommitted.is_empty()
        && landing.unfinished.is_none()
        && landing.markers.is_empty();

    if let Some(operation) = &landing.unfinished {
        prompt(
            "Ask it to finish",
            format!(
                "Finish the {operation} that is under way here, and resolve its conflicts. {verify}"
            ),
        );
    } else if !landing.markers.is_empty() {
        let files = summarize_names(&landing.markers);
        prompt(
            "Ask it to resolve",
            format!("Resolve the conflicts whose markers are still in {files}. {verify}"),
        );
    } else if !landing.uncommitted.is_empty() {
        prompt(
            "Ask it to commit",
            format!(
                "Commit the work that belongs to this task on {branch}, and delete any scratch files that you made. Do not push."
            ),
        );
        // A machine with 0.2.0 names no commit, and cannot make one.
        if !landing.tip.is_empty() {
            let commit = |then_merge| LandStep::Commit {
                seen: landing.uncommitted.clone(),
                then_merge,
            };
            buttons.insert(0, ("Commit", commit(false)));
            if pane.is_some_and(|it| it.info.state == State::Done) {
                buttons.insert(0, ("Commit and merge", commit(true)));
            }
        }
    } else if landing.is_landed {
        return vec![("Clean up…", LandStep::PlanRemoval)];
    } else if !landing.conflicts.is_empty() {
        let files = summarize_names(&landing.conflicts);
        prompt(
            "Ask it to resolve",
            format!(
                "Merge {base} into {branch} here, and resolve the conflicts in {files}. {verify}"
            ),
        );
    } else if landing.obstacle.is_none() {
        if let Some(failure) = pane.and_then(|pane| pane.failed_landing.as_ref()) {
            prompt("Send to the agent", failure.prompt.clone());
        }
        let merge = |squash| {
            LandStep::Land(LandCommand::Merge {
                squash,
                tip: Some(landing.tip.clone()),
                no_verify: false,
            })
        };
        buttons.extend([("Merge", merge(false)), ("Squash", merge(true))]);
    } else {
        buttons.push(("Look again", LandStep::Land(LandCommand::Plan)));
    }
    if landing.can_dismiss {
        buttons.push(("Dismiss", LandStep::Dismiss));
    }
    if landing.remote.is_some() && is_clean {
        // A machine with 0.2.0 gives no preview.
        let push = landing
            .push
            .as_ref()
            .map_or(LandCommand::Push, |push| LandCommand::PushShown {
                tip: landing.tip.clone(),
                destination: push.destination.clone(),
            });
        buttons.push(("Pull request", LandStep::Land(push)));
    }
    buttons.push(("Clean up…", LandStep::PlanRemoval));
    buttons
}

/// Returns a first draft of a commit's message: `feat/sales-tax` gives "Sales tax".
pub fn message_for(branch: &str) -> String {
    let words = branch
        .rsplit('/')
        .next()
        .unwrap_or_default()
        .replace(['-', '_'], " ");
    let mut letters = words.chars();
    letters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(letters)
        .collect()
}
