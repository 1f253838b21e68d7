//! What the Land dialog says about a landing and about a removal.

use crate::protocol::{FailedLanding, Landing, PaneDetails, Removal, summarize_names};
use crate::ui::Model;
use crate::ui::text::pluralize;

const MAX_SHOWN_COMMITS: usize = 5;
const MAX_SHOWN_LOSSES: usize = 200;
const MAX_SHOWN_OUTPUT_LINES: usize = 8;

/// Describes a landing: its commits, its obstacle, what will be tested, and its pull request.
/// `fetch_error` says why the base's upstream may be out of date.
pub fn describe_landing(
    landing: &Landing,
    pane: Option<&PaneDetails>,
    fetch_error: Option<&String>,
) -> String {
    let Landing { base, behind, .. } = landing;
    let mut lines = vec![format!(
        "{} ahead of {base}, {behind} behind",
        pluralize(landing.ahead as usize, "commit")
    )];
    lines.extend(
        landing
            .commits
            .iter()
            .take(MAX_SHOWN_COMMITS)
            .map(|subject| format!("  • {subject}")),
    );
    if landing.commits.len() > MAX_SHOWN_COMMITS {
        lines.push("  …".to_owned());
    }
    lines.push(String::new());

    let conflict = format!(
        "conflicts with {base} in {}",
        summarize_names(&landing.conflicts)
    );
    match &landing.obstacle {
        None => lines.extend(["✓ No conflicts".to_owned(), describe_check(landing)]),
        Some(why) if landing.is_landed && landing.uncommitted.is_empty() => {
            lines.push(format!("✓ {why}"))
        }
        Some(why) if landing.conflicts.is_empty() || why.ends_with(&conflict) => {
            lines.push(format!("▲ {why}"))
        }
        Some(why) => lines.extend([format!("▲ {why}"), format!("▲ It also {conflict}")]),
    }
    lines.extend(
        landing
            .upstream_note
            .iter()
            .chain(fetch_error)
            .map(|note| format!("▲ {note}")),
    );
    if let Some(pane) = pane {
        lines.extend(describe_unsent(pane));
        lines.extend(describe_pull_request(pane));
        lines.splice(..0, pane.failed_landing.as_deref().map(describe_failure));
    }
    if let Some(push) = landing
        .push
        .as_ref()
        .filter(|it| it.count > 0 && !landing.is_landed)
    {
        lines.push(format!("\nA push would publish {}", push.describe()));
    }
    lines.join("\n")
}

fn describe_check(landing: &Landing) -> String {
    match &landing.check {
        Some(check) => format!(
            "● `{}` must pass on the merged result",
            check.trim().lines().next().unwrap_or_default()
        ),
        None => "▲ Nothing is tested, since no `check` is set".into(),
    }
}

fn describe_unsent(pane: &PaneDetails) -> impl Iterator<Item = String> {
    let kinds = [
        (pane.review.notes.len(), "note"),
        (pane.review.findings.iter().len(), "review"),
        (pane.info.queue.len(), "cue"),
    ];
    kinds
        .into_iter()
        .filter(|kind| kind.0 > 0)
        .map(|(number, what)| format!("▲ The agent has yet to get {}", pluralize(number, what)))
}

fn describe_pull_request(pane: &PaneDetails) -> Vec<String> {
    let Some(pull) = &pane.info.pull_request else {
        return Vec::new();
    };
    let mut lines = vec![format!("Pull request {}\n{}", pull.summary(), pull.url)];
    lines.extend(
        pull.unknown
            .iter()
            .map(|why| format!("▲ CI is unknown: {why}")),
    );
    lines
}

fn describe_failure(failure: &FailedLanding) -> String {
    let lines: Vec<&str> = failure.output.lines().collect();
    let end = &lines[lines.len().saturating_sub(MAX_SHOWN_OUTPUT_LINES)..];
    format!(
        "✗ On the merged result, {}:\n  {}\n",
        failure.verdict,
        end.join("\n  ")
    )
}

/// Describes what removing a worktree does and loses. `landed` is the message of a landing just before.
pub fn describe_removal(removal: &Removal, landed: Option<&String>, model: &Model) -> String {
    let mut lines = Vec::from_iter(landed.map(|done| format!("✓ {done}\n")));
    if !removal.panes.is_empty() {
        lines.push(format!("Stops {}", removal.panes.join(", ")));
    }
    lines.push(format!("Deletes {}", model.short_path(&removal.path)));
    lines.extend(
        removal
            .branch
            .iter()
            .map(|branch| match removal.deletes_branch {
                true => format!(
                    "Deletes the branch {branch}, which is merged. It can be had back for 30 days"
                ),
                false => format!("Keeps the branch {branch}"),
            }),
    );
    if let Some(failure) = &removal.failed_teardown {
        lines.push(format!("\n▲ At the last attempt, {failure}"));
    }
    for (what, names) in removal.losses() {
        lines.push(format!("\n▲ You would lose {what}:"));
        lines.extend(
            names
                .iter()
                .take(MAX_SHOWN_LOSSES)
                .map(|name| format!("  {name}")),
        );
        if names.len() > MAX_SHOWN_LOSSES {
            lines.push(format!("  and {} more", names.len() - MAX_SHOWN_LOSSES));
        }
    }
    lines.join("\n")
}
