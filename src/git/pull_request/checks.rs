//! Reads a pull request's CI jobs, and sorts them as `gh pr checks` does.

use std::collections::BTreeSet;

use serde_json::Value;

use super::gh::{Gh, items_of, one_line, text_of};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Passed,
    Failed,
    Pending,
    Cancelled,
    Skipped,
}

/// The latest run of one CI job.
pub struct Job {
    pub name: String,
    pub outcome: Outcome,
    /// The address of its page.
    pub link: String,
}

impl Job {
    /// Reads a check run, a commit status, or a row of `gh pr checks --json`.
    fn read(run: &Value) -> Self {
        let first = |keys: &[&str]| {
            let mut texts = keys.iter().map(|key| text_of(&run[key]));
            texts.find(|it| !it.is_empty()).unwrap_or_default()
        };
        let state = match text_of(&run["status"]) {
            "" | "COMPLETED" => first(&["state", "conclusion"]),
            status => status,
        };
        let name = first(&["name", "context"]);
        Self {
            name: one_line(&match first(&["workflowName", "workflow"]) {
                "" => name.to_owned(),
                workflow => format!("{workflow} / {name}"),
            }),
            outcome: match state {
                "SUCCESS" => Outcome::Passed,
                "SKIPPED" | "NEUTRAL" => Outcome::Skipped,
                "ERROR" | "FAILURE" | "TIMED_OUT" | "ACTION_REQUIRED" => Outcome::Failed,
                "CANCELLED" => Outcome::Cancelled,
                _ => Outcome::Pending,
            },
            link: one_line(first(&["detailsUrl", "targetUrl", "link"])),
        }
    }
}

/// Returns the jobs of the request at `url`, given its `statusCheckRollup`.
pub fn latest_jobs(gh: &Gh, url: &str, rollup: &Value) -> Vec<Job> {
    let mut runs: Vec<_> = items_of(rollup).iter().collect();
    runs.sort_by_key(|run| std::cmp::Reverse(text_of(&run["startedAt"])));
    let mut seen = BTreeSet::new();
    runs.retain(|run| {
        let key = ["context", "name", "workflowName"].map(|key| text_of(&run[key]));
        key == [""; 3] || seen.insert(key)
    });
    // The rollup does not tell a re-run from a run for another event. A gh that has `--json` here does.
    if runs.len() < items_of(rollup).len()
        && let Ok(Value::Array(rows)) = gh.json(&[
            "pr",
            "checks",
            "--json",
            "name,workflow,state,link",
            "--",
            url,
        ])
    {
        return rows.iter().map(Job::read).collect();
    }
    runs.into_iter().map(Job::read).collect()
}
