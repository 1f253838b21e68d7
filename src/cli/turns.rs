//! The subcommands that read conversations: `reply`, `turns` and `search`.

use std::io::{BufWriter, Write};
use std::num::NonZeroUsize;

use anyhow::{Result, bail};
use serde::Serialize;

use super::{Exit, Recipient, print, warn};
use crate::config::Paths;
use crate::protocol::{CueId, Fault, Outcome, Phrase, Turn, TurnPage, TurnQuery, pane_request};

/// The maximum number of turns to ask the server for in one request.
const MAX_TURNS_PER_PAGE: usize = 500;

/// One line of the output of `cuebar turns --json`.
#[derive(Serialize)]
struct TurnJson<'a> {
    prompt: &'a str,
    reply: Option<&'a str>,
    outcome: Option<Outcome>,
    /// The agent's explanation of why the turn did not complete.
    cause: Option<&'a str>,
    /// The cue that sent the prompt, if cuebar sent it.
    cue: Option<CueId>,
    /// When the turn started, in seconds since 1970.
    time: Option<f64>,
    /// The checks that ran after the turn.
    checks: &'a [crate::protocol::CheckRun],
}

/// One line of the output of `cuebar search --json`.
#[derive(Serialize)]
struct SearchHitJson<'a> {
    pane: &'a str,
    /// Where the phrase was found: `prompt` or `reply`.
    found_in: &'a str,
    /// An excerpt around the phrase.
    line: &'a str,
    #[serde(flatten)]
    turn: TurnJson<'a>,
}

impl<'a> From<&'a Turn> for TurnJson<'a> {
    fn from(turn: &'a Turn) -> Self {
        Self {
            prompt: &turn.prompt,
            reply: turn.reply.as_deref(),
            outcome: turn.outcome,
            cause: turn.cause.as_deref(),
            cue: turn.cue,
            time: turn.time,
            checks: &turn.checks,
        }
    }
}

/// Asks the server for one page of a pane's turns.
fn fetch_page(paths: &Paths, pane: &str, query: &TurnQuery) -> Result<TurnPage> {
    let query = query.clone();
    Recipient::pane(paths, pane)?.call(pane_request::Turns { query })
}

/// Passes up to `limit` of a pane's turns to `on_turn`, newest first. With `find`, passes only the turns
/// that contain that phrase.
fn for_each_turn(
    paths: &Paths,
    pane: &str,
    find: Option<Phrase>,
    mut limit: usize,
    mut on_turn: impl FnMut(Turn) -> Result<()>,
) -> Result<()> {
    let mut query = TurnQuery {
        find,
        ..TurnQuery::default()
    };
    loop {
        query.most = limit.min(MAX_TURNS_PER_PAGE);
        let page = fetch_page(paths, pane, &query)?;
        limit = limit.saturating_sub(page.turns.len());
        page.turns.into_iter().try_for_each(&mut on_turn)?;
        query.before = page.older;
        if limit == 0 || query.before.is_none() {
            return Ok(());
        }
    }
}

/// Runs `cuebar reply`: prints the final reply of the pane's last turn.
pub fn print_last_reply(paths: &Paths, pane: &str) -> Result<Exit> {
    let query = TurnQuery {
        most: 1,
        ..TurnQuery::default()
    };
    let page = fetch_page(paths, pane, &query)?;
    if page.busy {
        warn(&format!(
            "the turn of {pane} has not ended yet; run `cuebar wait {pane}` first"
        ));
        return Ok(Exit::Unanswered);
    }
    let Some(turn) = page.turns.into_iter().next() else {
        bail!("{pane} has had no turn yet");
    };
    if let Some(outcome) = turn.outcome.filter(|it| *it != Outcome::Completed) {
        let cause = turn.cause.map(|cause| format!(": {cause}"));
        warn(&format!(
            "the last turn of {pane} did not complete ({outcome}){}",
            cause.unwrap_or_default()
        ));
        return Ok(Exit::NeedsPerson);
    }
    let Some(reply) = turn.reply else {
        bail!("{pane} recorded no reply in its last turn; `cuebar read` shows its screen");
    };
    print::text(&reply)?;
    Ok(Exit::Done)
}

/// Runs `cuebar turns`: prints the pane's turns, oldest first.
pub fn list(paths: &Paths, pane: &str, last: Option<NonZeroUsize>, json: bool) -> Result<()> {
    let mut turns = Vec::new();
    let limit = last.map_or(usize::MAX, NonZeroUsize::get);
    for_each_turn(paths, pane, None, limit, |turn| {
        turns.push(turn);
        Ok(())
    })?;
    let mut out = BufWriter::with_capacity(64 << 10, std::io::stdout().lock());
    for turn in turns.iter().rev() {
        if json {
            writeln!(out, "{}", print::to_json_line(&TurnJson::from(turn)))?;
            continue;
        }
        let outcome = turn.outcome.map(|outcome| format!("  {outcome}"));
        let cue = turn.cue.map(|cue| format!("  cue {cue}"));
        let header = [Some(format_time(turn.time)), outcome, cue];
        writeln!(
            out,
            "── {}",
            header.into_iter().flatten().collect::<String>()
        )?;
        for line in turn.prompt.lines() {
            writeln!(out, "> {}", print::sanitize(line))?;
        }
        for text in turn.reply.iter().chain(&turn.cause) {
            writeln!(
                out,
                "\n{}",
                print::sanitize(&text.trim_end().replace("\r\n", "\n"))
            )?;
        }
        for check in &turn.checks {
            writeln!(
                out,
                "\ncheck {}: {}",
                check.result,
                print::sanitize(&check.detail)
            )?;
            for line in check.output.lines() {
                writeln!(out, "  {}", print::sanitize(line))?;
            }
        }
        writeln!(out)?;
    }
    Ok(out.flush()?)
}

/// Runs `cuebar search`: prints the turns that contain `text`, in `only_pane` or in every connected pane.
pub fn search(paths: &Paths, text: String, only_pane: Option<String>, json: bool) -> Result<Exit> {
    let panes = match &only_pane {
        Some(pane) => vec![pane.clone()],
        None => {
            let (connected, disconnected): (Vec<_>, Vec<_>) = super::list_panes(paths)?
                .into_iter()
                .partition(|pane| pane.connected);
            disconnected.iter().for_each(|pane| {
                warn(&format!("{} was not searched: there is no link", pane.name))
            });
            connected.into_iter().map(|pane| pane.name).collect()
        }
    };
    let (phrase, mut exit) = (Phrase(text), Exit::Done);
    for pane in &panes {
        let show = |turn: Turn| print_search_hit(pane, &phrase, &turn, json);
        let Err(error) = for_each_turn(paths, pane, Some(phrase.clone()), usize::MAX, show) else {
            continue;
        };
        if only_pane.is_some() {
            return Err(error);
        }
        match error.downcast_ref() {
            // The pane has no conversation, or has closed since it was listed.
            Some(Fault::Refused(_) | Fault::NoSuchPane { .. }) => {}
            Some(fault) => {
                warn(&format!("{pane} was not searched to its end: {fault}"));
                exit = Exit::Error;
            }
            None => return Err(error),
        }
    }
    Ok(exit)
}

/// Prints one search result.
fn print_search_hit(pane: &str, phrase: &Phrase, turn: &Turn, json: bool) -> Result<()> {
    let reply = turn.reply.as_deref().unwrap_or_default();
    let (found_in, line) = match phrase.excerpt(&turn.prompt) {
        Some(line) => ("prompt", line),
        None => ("reply", phrase.excerpt(reply).unwrap_or_default()),
    };
    if json {
        let hit = SearchHitJson {
            pane,
            found_in,
            line: &line,
            turn: turn.into(),
        };
        print_line!("{}", print::to_json_line(&hit));
    } else {
        let line = format!("{pane}  {}  {found_in:6}  {line}", format_time(turn.time));
        print_line!("{}", print::sanitize(&line));
    }
    Ok(())
}

/// Formats seconds since 1970 as a local date and time, or as `-` if the time is unknown.
fn format_time(time: Option<f64>) -> String {
    let Some(time) = time.and_then(|time| jiff::Timestamp::from_second(time as i64).ok()) else {
        return "-".into();
    };
    let local = time.to_zoned_datetime(jiff::tz::TimeZone::system());
    local.strftime("%F %T").to_string()
}
