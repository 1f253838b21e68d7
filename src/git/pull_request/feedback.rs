//! Turns a pull request's failed jobs and review comments into notes.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde_json::Value;

use super::checks::Job;
use super::gh::{Gh, items_of, one_line, text_of, visible};
use crate::protocol::{Note, NoteOrigin, PullRequest, quotable};

const MAX_NOTE_CHARS: usize = 4000;
const MAX_LOG_LINES: usize = 30;
/// The other jobs' logs are fetched by the next poll.
const MAX_LOGS_PER_POLL: usize = 10;

const COMMENTS_QUERY: &str =
    "query Feedback($url: URI!) { resource(url: $url) { ... on PullRequest {
  reviews(last: 50) { nodes { id state body author { login } } }
  comments(last: 50) { nodes { id isMinimized body author { login __typename } } }
  reviewThreads(last: 100) { nodes { isResolved comments(last: 20) { nodes {
    id state isMinimized body author { login } path line originalLine diffHunk } } } }
} } }";

/// Splits `https://HOST/OWNER/NAME/pull/12` into the host and `OWNER/NAME`.
fn host_and_repository(pull: &PullRequest) -> Result<(&str, &str)> {
    let split = || {
        pull.url
            .split_once("://")?
            .1
            .rsplit_once("/pull/")?
            .0
            .split_once('/')
    };
    split().context("gh gave no address for the pull request")
}

/// A note that is on no file. Changes lists it under the request's number.
fn general_note(pull: &PullRequest, text: &str) -> Note {
    let mut text = visible(text).trim().to_owned();
    if let Some((end, _)) = text.char_indices().nth(MAX_NOTE_CHARS) {
        text.replace_range(end.., "… (the rest is in the pull request)");
    }
    Note {
        path: format!("Pull request #{}", pull.number),
        text,
        ..Note::default()
    }
}

/// Returns a note for each comment, except those that are resolved, hidden or not yet submitted.
pub fn comment_notes(gh: &Gh, pull: &PullRequest) -> Result<Vec<(NoteOrigin, Note)>> {
    let (query, url) = (
        format!("query={COMMENTS_QUERY}"),
        format!("url={}", pull.url),
    );
    let host = host_and_repository(pull)?.0;
    let answer = gh.json(&[
        "api",
        "graphql",
        "--hostname",
        host,
        "-f",
        &query,
        "-f",
        &url,
    ])?;
    let nodes = |kind: &str| items_of(&answer["data"]["resource"][kind]["nodes"]).iter();
    let in_threads = nodes("reviewThreads")
        .filter(|thread| thread["isResolved"] != true)
        .flat_map(|thread| items_of(&thread["comments"]["nodes"]));
    // In the conversation, bots report on coverage and deployments.
    let by_people = nodes("comments").filter(|it| it["author"]["__typename"] != "Bot");
    Ok(nodes("reviews")
        .chain(by_people)
        .chain(in_threads)
        .filter(|it| {
            it["isMinimized"] != true && !matches!(text_of(&it["state"]), "PENDING" | "DISMISSED")
        })
        .map(|comment| comment_note(pull, comment))
        .filter(|it| !it.1.text.is_empty())
        .collect())
}

fn comment_note(pull: &PullRequest, comment: &Value) -> (NoteOrigin, Note) {
    let mut note = general_note(pull, text_of(&comment["body"]));
    if let Some(path) = comment["path"].as_str() {
        note.path = quotable(&visible(path));
    }
    // The hunk ends with the line that the comment is on.
    if let Some(line) = comment["line"]
        .as_u64()
        .or(comment["originalLine"].as_u64())
        && let Some(quoted) = text_of(&comment["diffHunk"]).lines().last()
        && quoted.starts_with([' ', '+', '-'])
        && quoted.len() <= MAX_NOTE_CHARS
    {
        note.line = line.try_into().unwrap_or_default();
        // Tabs are kept, so that the line can be found in its file.
        note.quote = vec![
            quoted
                .split('\t')
                .map(|part| quotable(&visible(part)))
                .collect::<Vec<_>>()
                .join("\t"),
        ];
    }
    // GitHub shows a deleted account as "ghost".
    let login = comment["author"]["login"].as_str().unwrap_or("ghost");
    let origin = NoteOrigin {
        key: one_line(text_of(&comment["id"])),
        author: format!("@{}", one_line(login)),
        is_job: false,
    };
    (origin, note)
}

/// Identifies one run of a job.
pub fn job_key(pull: &PullRequest, job: &Job) -> String {
    format!("{:.12} {} {}", pull.commit, job.name, job.link)
}

/// Returns a note for each of these failed jobs whose key is not `known`.
pub fn job_notes(
    gh: &Gh,
    pull: &PullRequest,
    failed: &[Job],
    known: &BTreeSet<String>,
) -> Vec<(NoteOrigin, Note)> {
    let note = |job: &Job| {
        let log = match job_log(gh, pull, job) {
            Ok(log) => end_of_log(&log),
            Err(error) => format!("Its log could not be read: {error:#}"),
        };
        let origin = NoteOrigin {
            key: job_key(pull, job),
            author: "CI".into(),
            is_job: true,
        };
        (
            origin,
            general_note(pull, &format!("{} failed. {}\n{log}", job.name, job.link)),
        )
    };
    let new = failed
        .iter()
        .filter(|job| !known.contains(&job_key(pull, job)));
    new.take(MAX_LOGS_PER_POLL).map(note).collect()
}

/// Fetches the log of a job of GitHub Actions. Other services keep their logs to themselves.
fn job_log(gh: &Gh, pull: &PullRequest, job: &Job) -> Result<String> {
    let id = || {
        let (_, in_run) = job.link.split_once("/actions/runs/")?;
        let (_, id) = in_run.split_once("/job")?.1.split_once('/')?;
        id.split(['?', '#']).next()?.parse::<u64>().ok()
    };
    let Some(id) = id() else {
        return Ok(String::new());
    };
    let (host, repository) = host_and_repository(pull)?;
    gh.text(&[
        "api",
        "--hostname",
        host,
        &format!("repos/{repository}/actions/jobs/{id}/logs"),
    ])
}

/// Returns the lines up to the log's last error, without their times. What follows is the runner's cleanup.
fn end_of_log(log: &str) -> String {
    let lines: Vec<_> = log.lines().collect();
    let last_error = lines.iter().rposition(|line| line.contains("##[error]"));
    let mut room = MAX_NOTE_CHARS * 3 / 4;
    let mut end = Vec::new();
    for line in lines[..last_error.map_or(lines.len(), |at| at + 1)]
        .iter()
        .rev()
        .take(MAX_LOG_LINES)
    {
        let line = visible(line);
        let text = match line.split_once("Z ") {
            Some((time, text))
                if time
                    .chars()
                    .all(|c| c.is_ascii_digit() || "-:.T".contains(c)) =>
            {
                text
            }
            _ => &line,
        };
        let text: String = text.chars().take(MAX_NOTE_CHARS / 8).collect();
        let Some(left) = room.checked_sub(text.chars().count() + 1) else {
            break;
        };
        room = left;
        end.push(text);
    }
    end.reverse();
    end.join("\n")
}
