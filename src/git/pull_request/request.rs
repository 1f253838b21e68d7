//! Finds, opens and reads a task's pull request, and keeps it in the task's record.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;

use super::checks::{Outcome, latest_jobs};
use super::feedback::{comment_notes, job_key, job_notes};
use super::gh::{Gh, one_line, text_of};
use super::push::{Push, plan_push};
use crate::git::base::landing_base;
use crate::git::checkout::current_checkout;
use crate::git::config::GitConfig;
use crate::git::run::{CallerEnv, Git, args};
use crate::git::task::Task;
use crate::protocol::{Note, NoteOrigin, PullRequest};

const FIELDS: &str = "number,url,state,isDraft,headRefName,headRefOid";
/// Land waits this long to learn whether a request is still open.
const RECHECK_TIMEOUT: Duration = Duration::from_secs(10);
/// GitHub's limit for a description is 65,536 characters.
const MAX_BODY_CHARS: usize = 20_000;

/// All that one poll has learned.
pub struct PullRequestNews {
    pub pull: PullRequest,
    pub notes: Vec<(NoteOrigin, Note)>,
    /// The keys of the jobs that count as failed now. `None` if CI is unknown.
    pub failed_jobs: Option<Vec<String>>,
}

/// Runs `gh pr view` for a URL or a branch.
fn view(gh: &Gh, which: &str, fields: &str) -> Result<Value> {
    let mut command = vec!["pr", "view", "--json", fields];
    // gh would take a branch named `12` for a request's number. Given nothing, it goes by the checkout.
    if !which
        .trim_start_matches('#')
        .chars()
        .all(|c| c.is_ascii_digit())
    {
        command.extend(["--", which]);
    }
    gh.json(&command)
}

/// Reads a request, with no CI jobs counted.
fn parse(git: &Git, view: &Value) -> Result<PullRequest> {
    Ok(PullRequest {
        number: view["number"]
            .as_u64()
            .context("gh named no pull request")?,
        url: one_line(text_of(&view["url"])),
        state: match text_of(&view["state"]) {
            "OPEN" if view["isDraft"] == true => "draft".into(),
            state => one_line(state).to_lowercase(),
        },
        branch: one_line(text_of(&view["headRefName"])),
        commit: match view["headRefOid"].as_str() {
            Some(commit) => one_line(commit),
            None => git.line(["rev-parse", "HEAD"])?,
        },
        ..PullRequest::default()
    })
}

/// Names the pushed branch as gh does: `BRANCH`, or `OWNER:BRANCH` in a fork.
fn head_name(gh: &Gh, push: &Push) -> Result<String> {
    if let Some(owner) = &push.owner {
        let repository = gh.json(&["repo", "view", "--json", "owner"])?;
        if repository["owner"]["login"]
            .as_str()
            .is_some_and(|it| !it.eq_ignore_ascii_case(owner))
        {
            return Ok(format!("{owner}:{}", push.branch));
        }
    }
    Ok(push.branch.clone())
}

fn store(git: &Git, task: &Task, pull: &PullRequest) -> Result<()> {
    task.update(git.off_loop, |record| {
        record.pull_request = Some(pull.clone())
    })
    .map(drop)
}

/// Makes sure that the pushed branch has an open request, and stores it.
pub fn open_pull_request(
    git: &Git,
    env: &CallerEnv,
    task: &Task,
    push: &Push,
) -> Result<PullRequest> {
    let gh = Gh { git, env };
    let head = head_name(&gh, push)?;
    let find = |which: &str| parse(git, &view(&gh, which, FIELDS)?);
    let pull = match find(&head) {
        Ok(pull) if pull.is_open() => pull,
        _ => {
            let (title, body) = title_and_body(git, push)?;
            let mut create = vec![
                "pr", "create", "--head", &head, "--title", &title, "--body", &body,
            ];
            create.extend(push.base.iter().flat_map(|base| ["--base", base]));
            let printed = gh.text(&create)?;
            find(
                printed
                    .lines()
                    .rfind(|it| it.starts_with("http"))
                    .unwrap_or(&head),
            )?
        }
    };
    store(git, task, &pull)?;
    Ok(pull)
}

/// Describes the task's commits as `gh pr create --fill` would. That option needs refs that a single-branch
/// clone lacks.
fn title_and_body(git: &Git, push: &Push) -> Result<(String, String)> {
    let mut log = args(
        "log -z --no-show-signature --no-merges --reverse",
        &["--format=%s%n%b", &push.tip, "--not"],
    );
    log.extend(push.base_commits.iter().map(String::as_str).chain(["--"]));
    let messages = git.records(log)?;
    let commits: Vec<_> = messages
        .iter()
        .filter_map(|it| it.split_once('\n'))
        .collect();
    let (title, body) = match commits[..] {
        [(subject, body)] if !subject.is_empty() => (subject.to_owned(), body.trim().to_owned()),
        _ => (
            push.branch.replace(['-', '_'], " "),
            commits.iter().map(|it| format!("- {}\n", it.0)).collect(),
        ),
    };
    Ok((title, body.chars().take(MAX_BODY_CHARS).collect()))
}

/// Names the request to read: the stored one while it is open, or else the latest of the branch.
fn which_request(gh: &Gh, task: &Task) -> Result<String> {
    let git = gh.git;
    let stored = task.read(git.off_loop)?.pull_request;
    if let Some(pull) = stored.filter(PullRequest::is_open) {
        return Ok(pull.url);
    }
    let checkout = current_checkout(git)?;
    let branch = checkout
        .branch
        .as_deref()
        .context("the worktree is on no branch")?;
    let base = landing_base(git, task, &checkout)?;
    match plan_push(&GitConfig::read(git)?, &base, branch, "HEAD", None) {
        Some(push) => head_name(gh, &push),
        None => Ok(String::new()),
    }
}

/// Reads and stores the request of `git`'s task, with its CI. Notes whose keys are `known` are left out.
pub fn read_pull_request(
    git: &Git,
    env: &CallerEnv,
    known: &BTreeSet<String>,
) -> Result<PullRequestNews> {
    let (gh, task) = (Gh { git, env }, Task::require(git.off_loop, &git.folder)?);
    let which = which_request(&gh, &task)?;
    let (mut pull, mut jobs) = match view(&gh, &which, &format!("{FIELDS},statusCheckRollup")) {
        Ok(view) => {
            let pull = parse(git, &view)?;
            let jobs = latest_jobs(&gh, &pull.url, &view["statusCheckRollup"]);
            (pull, jobs)
        }
        Err(error) if error.to_string().contains("no pull requests found") => return Err(error),
        // A fine-grained token may read the request, but not its checks.
        Err(error) => (
            parse(git, &view(&gh, &which, FIELDS)?)?.without_ci(&error.to_string()),
            Vec::new(),
        ),
    };
    let count = |outcome| jobs.iter().filter(|job| job.outcome == outcome).count();
    pull.passed = count(Outcome::Passed);
    pull.failed = count(Outcome::Failed);
    pull.pending = count(Outcome::Pending);
    pull.cancelled = count(Outcome::Cancelled);
    store(git, &task, &pull)?;

    jobs.retain(|job| job.outcome == Outcome::Failed && pull.is_open());
    let mut notes = job_notes(&gh, &pull, &jobs, known);
    if pull.is_open() {
        match comment_notes(&gh, &pull) {
            Ok(comments) => {
                notes.extend(comments.into_iter().filter(|it| !known.contains(&it.0.key)))
            }
            Err(error) => {
                tracing::warn!("the comments on #{} were not read: {error:#}", pull.number)
            }
        }
    }
    let failed_jobs = pull
        .unknown
        .is_none()
        .then(|| jobs.iter().map(|job| job_key(&pull, job)).collect());
    Ok(PullRequestNews {
        pull,
        notes,
        failed_jobs,
    })
}

/// Asks whether the task's stored request is still open. If it is not, stores and returns it.
pub fn recheck_pull_request(
    git: &Git,
    env: &CallerEnv,
    task: &Task,
) -> Result<Option<PullRequest>> {
    let Some(stored) = task
        .read(git.off_loop)?
        .pull_request
        .filter(PullRequest::is_open)
    else {
        return Ok(None);
    };
    let deadline = git.off_loop.with_timeout(RECHECK_TIMEOUT);
    let brief = Git::new(&deadline, &git.folder);
    let pull = parse(git, &view(&Gh { git: &brief, env }, &stored.url, FIELDS)?)?;
    if pull.is_open() {
        return Ok(None);
    }
    store(git, task, &pull)?;
    Ok(Some(pull))
}
