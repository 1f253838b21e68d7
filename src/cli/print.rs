//! Prints replies, panes and the log for people and for scripts.

use std::io::IsTerminal;

use anyhow::Result;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::{Recipient, warn};
use crate::config::Paths;
use crate::protocol::{
    Changes, Condition, Logged, PaneInfo, Restorable, ServerMessage, pane_request,
};
use crate::server::journal;

/// Text that a terminal shows and does not obey.
pub fn plain(text: &str) -> String {
    text.replace(
        |c: char| c.is_control() && !matches!(c, '\n' | '\t'),
        "\u{fffd}",
    )
}

/// JSON leaves DEL and the C1 controls as they are, and some terminals obey those.
pub fn as_json(value: &impl Serialize) -> String {
    let mut line = String::new();
    for c in serde_json::json!(value).to_string().chars() {
        if c.is_control() {
            line += &format!("\\u{:04x}", u32::from(c));
        } else {
            line.push(c);
        }
    }
    line
}

pub fn reply(reply: ServerMessage) -> Result<()> {
    match reply {
        ServerMessage::Text(words) => text(&words)?,
        ServerMessage::Warning(warning) => warn(&warning),
        ServerMessage::Event(event) => say!("{}", as_json(&event)),
        _ => {}
    }
    Ok(())
}

pub fn text(text: &str) -> Result<()> {
    let text = text.trim_end_matches('\n');
    if std::io::stdout().is_terminal() {
        say!("{}", plain(text));
    } else {
        say!("{text}");
    }
    Ok(())
}

pub fn restorable(panes: &[Restorable]) -> Result<()> {
    let head = ["NUMBER", "NAME", "QUEUE", "FOLDER", "COMMAND"]
        .map(String::from)
        .to_vec();
    let rows = panes.iter().map(|pane| {
        let name = format!(
            "{}{}",
            pane.name,
            if pane.stopped {
                " (stopped)"
            } else if pane.superseded {
                " (older)"
            } else {
                ""
            }
        );
        vec![
            pane.id.0.to_string(),
            name,
            pane.queued.to_string(),
            pane.cwd.display().to_string(),
            pane.command.join(" "),
        ]
    });
    table((!panes.is_empty()).then_some(head).into_iter().chain(rows))
}

pub fn explanation(conditions: &[Condition], json: bool) -> Result<()> {
    if json {
        say!("{}", as_json(&conditions));
        return Ok(());
    }
    for condition in conditions {
        let age = condition
            .age_seconds
            .map(|age| format!(", {age:.1} s ago"))
            .unwrap_or_default();
        say!(
            "{}  {}\n     {}{age}",
            if condition.holds { "yes" } else { "NO " },
            condition.condition,
            plain(&condition.evidence)
        );
    }
    match conditions
        .iter()
        .find_map(|condition| condition.reason.zip(condition.remedy.as_ref()))
    {
        Some((reason, remedy)) => say!("\nA cue would wait ({reason}). What you can do: {remedy}."),
        None => say!("\nThe gate is open: a cue would be written now."),
    }
    Ok(())
}

pub fn table(rows: impl IntoIterator<Item = Vec<String>>) -> Result<()> {
    let rows: Vec<Vec<String>> = rows
        .into_iter()
        .map(|row| {
            row.iter()
                .map(|cell| plain(cell).replace(['\n', '\t'], " "))
                .collect()
        })
        .collect();
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| cell.width())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    for row in &rows {
        let padded: String = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - cell.width())))
            .collect();
        say!("{}", padded.trim_end());
    }
    Ok(())
}

pub fn changes(changes: Changes) -> String {
    format!(
        "+{} -{} ↑{} ↓{}",
        changes.added, changes.removed, changes.ahead, changes.behind
    )
}

pub fn panes(panes: &[PaneInfo], json: bool) -> Result<()> {
    if json {
        say!("{}", as_json(&panes));
        return Ok(());
    }
    let known = |text: Option<String>| text.unwrap_or_else(|| "-".into());
    let row = |pane: &PaneInfo| {
        let queue = match pane.queue.first() {
            Some(cue) => format!(
                "{} ({})",
                pane.queue.len(),
                cue.reason.map_or(cue.state.word(), |reason| reason.word())
            ),
            None if pane.paused => "0 (paused)".into(),
            None => "0".into(),
        };
        let status = if pane.connected {
            format!("{}{}", pane.status, if pane.guessed { "?" } else { "" })
        } else {
            "no link".into()
        };
        let context = known(pane.context_percent.map(|percent| format!("{percent}%")));
        let folder = pane.cwd.display().to_string();
        vec![
            pane.name.clone(),
            known(pane.profile.clone()),
            pane.state.to_string(),
            status,
            pane.input.to_string(),
            known(pane.model.clone()),
            context,
            queue,
            known(pane.changes.map(changes)),
            folder,
        ]
    };
    let head = [
        "NAME", "AGENT", "STATE", "STATUS", "INPUT", "MODEL", "CONTEXT", "QUEUE", "CHANGES",
        "FOLDER",
    ]
    .map(String::from)
    .to_vec();
    table(
        (!panes.is_empty())
            .then_some(head)
            .into_iter()
            .chain(panes.iter().map(row)),
    )
}

pub fn log(paths: &Paths, pane: Option<&str>, json: bool) -> Result<()> {
    let mut entries = journal::read(paths);
    entries.retain(|entry| pane.is_none_or(|pane| entry.receipt.pane == pane));
    if let Some(pane) = pane.filter(|_| entries.is_empty()) {
        anyhow::ensure!(
            super::list(paths)?.iter().any(|open| open.name == pane),
            "there is no pane named {pane:?}, and the log has none"
        );
        // A pane on another machine is in the log there.
        entries = Recipient::pane(paths, pane)?.call(pane_request::Log {})?;
    }
    if json {
        for entry in entries {
            say!("{}", as_json(&entry));
        }
        return Ok(());
    }
    table(entries.into_iter().map(
        |Logged {
             time,
             receipt,
             check,
         }| {
            let time = jiff::Timestamp::from_second(time as i64)
                .unwrap_or_default()
                .to_zoned_datetime(jiff::tz::TimeZone::system());
            let cue = receipt.cue;
            let text = cue
                .text
                .chars()
                .take(40)
                .chain(cue.text.chars().nth(40).map(|_| '…'))
                .collect();
            vec![
                time.strftime("%F %T").to_string(),
                receipt.pane,
                cue.id.to_string(),
                (cue.from).map_or(cue.source.to_string(), |pane| format!("from {pane}")),
                check.map_or(cue.state.to_string(), |check| {
                    format!("check {}", check.result)
                }),
                text,
                cue.detail,
            ]
        },
    ))
}
