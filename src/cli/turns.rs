//! The commands that read conversations: reply, turns and search.

use std::num::NonZeroUsize;

use anyhow::{Result, bail};
use serde::Serialize;

use super::{Exit, Recipient, print, warn};
use crate::config::Paths;
use crate::protocol::{CueId, Fault, Outcome, Phrase, Turn, TurnPage, TurnQuery, pane_request};

const PAGE: usize = 500;

/// One line of `turns --json`.
#[derive(Serialize)]
struct TurnLine<'a> {
    prompt: &'a str,
    reply: Option<&'a str>,
    outcome: Option<Outcome>,
    cause: Option<&'a str>,
    cue: Option<CueId>,
    time: Option<f64>,
    checks: &'a [crate::protocol::CheckRun],
}

/// One line of `search --json`.
#[derive(Serialize)]
struct Hit<'a> {
    pane: &'a str,
    found_in: &'a str,
    line: &'a str,
    #[serde(flatten)]
    turn: TurnLine<'a>,
}

impl<'a> From<&'a Turn> for TurnLine<'a> {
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

fn page(paths: &Paths, pane: &str, query: &TurnQuery) -> Result<TurnPage> {
    let query = query.clone();
    Recipient::pane(paths, pane)?.call(pane_request::Turns { query })
}

/// Hands on up to `most` turns, newest first.
fn each_turn(
    paths: &Paths,
    pane: &str,
    find: Option<Phrase>,
    mut most: usize,
    mut each: impl FnMut(Turn) -> Result<()>,
) -> Result<()> {
    let mut query = TurnQuery {
        find,
        ..TurnQuery::default()
    };
    loop {
        query.most = most.min(PAGE);
        let page = page(paths, pane, &query)?;
        most = most.saturating_sub(page.turns.len());
        page.turns.into_iter().try_for_each(&mut each)?;
        query.before = page.older;
        if most == 0 || query.before.is_none() {
            return Ok(());
        }
    }
}

pub fn reply(paths: &Paths, pane: &str) -> Result<Exit> {
    let query = TurnQuery {
        most: 1,
        ..TurnQuery::default()
    };
    let page = page(paths, pane, &query)?;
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

pub fn list(paths: &Paths, pane: &str, last: Option<NonZeroUsize>, json: bool) -> Result<()> {
    let mut turns = Vec::new();
    let most = last.map_or(usize::MAX, NonZeroUsize::get);
    each_turn(paths, pane, None, most, |turn| {
        turns.push(turn);
        Ok(())
    })?;
    for turn in turns.iter().rev() {
        if json {
            say!("{}", print::as_json(&TurnLine::from(turn)));
            continue;
        }
        let outcome = turn.outcome.map(|outcome| format!("  {outcome}"));
        let cue = turn.cue.map(|cue| format!("  cue {cue}"));
        let head = [Some(clock(turn.time)), outcome, cue];
        say!("── {}", head.into_iter().flatten().collect::<String>());
        for line in turn.prompt.lines() {
            say!("> {}", print::plain(line));
        }
        for text in turn.reply.iter().chain(&turn.cause) {
            say!("\n{}", print::plain(&text.trim_end().replace("\r\n", "\n")));
        }
        for check in &turn.checks {
            say!("\ncheck {}: {}", check.result, print::plain(&check.detail));
            for line in check.output.lines() {
                say!("  {}", print::plain(line));
            }
        }
        say!("");
    }
    Ok(())
}

pub fn search(paths: &Paths, text: String, only: Option<String>, json: bool) -> Result<Exit> {
    let panes = match &only {
        Some(pane) => vec![pane.clone()],
        None => {
            let (near, lost): (Vec<_>, Vec<_>) = super::list(paths)?
                .into_iter()
                .partition(|pane| pane.connected);
            lost.iter().for_each(|pane| {
                warn(&format!("{} was not searched: there is no link", pane.name))
            });
            near.into_iter().map(|pane| pane.name).collect()
        }
    };
    let (phrase, mut exit) = (Phrase(text), Exit::Done);
    for pane in &panes {
        let show = |turn: Turn| show_hit(pane, &phrase, &turn, json);
        let Err(error) = each_turn(paths, pane, Some(phrase.clone()), usize::MAX, show) else {
            continue;
        };
        match error.downcast_ref().filter(|_| only.is_none()) {
            // It has no conversation, or has closed since it was listed.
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

fn show_hit(pane: &str, phrase: &Phrase, turn: &Turn, json: bool) -> Result<()> {
    let reply = turn.reply.as_deref().unwrap_or_default();
    let (found_in, line) = match phrase.excerpt(&turn.prompt) {
        Some(line) => ("prompt", line),
        None => ("reply", phrase.excerpt(reply).unwrap_or_default()),
    };
    if json {
        let hit = Hit {
            pane,
            found_in,
            line: &line,
            turn: turn.into(),
        };
        say!("{}", print::as_json(&hit));
    } else {
        let line = format!("{pane}  {}  {found_in:6}  {line}", clock(turn.time));
        say!("{}", print::plain(&line));
    }
    Ok(())
}

fn clock(time: Option<f64>) -> String {
    let Some(time) = time.and_then(|time| jiff::Timestamp::from_second(time as i64).ok()) else {
        return "-".into();
    };
    let local = time.to_zoned_datetime(jiff::tz::TimeZone::system());
    local.strftime("%F %T").to_string()
}
