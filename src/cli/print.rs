//! Prints the server's answers, as text and tables for people or as JSON for scripts.

use std::io::IsTerminal;

use anyhow::Result;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::{Recipient, warn};
use crate::config::Paths;
use crate::protocol::{
    Changes, Condition, LogEntry, PaneInfo, Restorable, ServerMessage, pane_request,
};
use crate::server::journal;

/// Replaces control characters other than newline and tab with U+FFFD, so that printing the text cannot
/// send escape sequences to the terminal.
pub fn sanitize(text: &str) -> String {
    text.replace(
        |c: char| c.is_control() && !matches!(c, '\n' | '\t'),
        "\u{fffd}",
    )
}

/// Serializes a value as one line of JSON with every control character escaped. serde_json leaves DEL and
/// the C1 controls unescaped, and some terminals interpret those.
pub fn to_json_line(value: &impl Serialize) -> String {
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

/// Prints a text, a warning or an event from the server, and ignores every other message.
pub fn server_message(reply: ServerMessage) -> Result<()> {
    match reply {
        ServerMessage::Text(message) => text(&message)?,
        ServerMessage::Warning(warning) => warn(&warning),
        ServerMessage::Event(event) => print_line!("{}", to_json_line(&event)),
        _ => {}
    }
    Ok(())
}

/// Prints text with exactly one final newline. Control characters are replaced only if standard output is a
/// terminal.
pub fn text(text: &str) -> Result<()> {
    let text = text.trim_end_matches('\n');
    if std::io::stdout().is_terminal() {
        print_line!("{}", sanitize(text));
    } else {
        print_line!("{text}");
    }
    Ok(())
}

/// Prints the table of `cuebar restore --list`.
pub fn restorable_panes(panes: &[Restorable]) -> Result<()> {
    if panes.is_empty() {
        return Ok(());
    }
    let header = ["NUMBER", "NAME", "QUEUE", "FOLDER", "COMMAND"]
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
    table([header].into_iter().chain(rows))
}

/// Prints the output of `cuebar explain`: each condition of the gate, then whether a cue would wait.
pub fn explanation(conditions: &[Condition], json: bool) -> Result<()> {
    if json {
        print_line!("{}", to_json_line(&conditions));
        return Ok(());
    }
    for condition in conditions {
        let age = condition
            .age_seconds
            .map(|age| format!(", {age:.1} s ago"))
            .unwrap_or_default();
        print_line!(
            "{}  {}\n     {}{age}",
            if condition.holds { "yes" } else { "NO " },
            condition.condition,
            sanitize(&condition.evidence)
        );
    }
    match conditions
        .iter()
        .find_map(|condition| condition.reason.zip(condition.remedy.as_ref()))
    {
        Some((reason, remedy)) => {
            print_line!("\nA cue would wait ({reason}). What you can do: {remedy}.")
        }
        None => print_line!("\nThe gate is open: a cue would be written now."),
    }
    Ok(())
}

/// Prints rows in aligned columns. The first row determines the number of columns.
pub fn table(rows: impl IntoIterator<Item = Vec<String>>) -> Result<()> {
    let rows: Vec<Vec<String>> = rows
        .into_iter()
        .map(|row| {
            row.iter()
                .map(|cell| sanitize(cell).replace(['\n', '\t'], " "))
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
        print_line!("{}", padded.trim_end());
    }
    Ok(())
}

/// Formats a branch's added and removed lines, and its commits ahead and behind, as `+3 -1 ↑2 ↓0`.
pub fn format_changes(changes: Changes) -> String {
    format!(
        "+{} -{} ↑{} ↓{}",
        changes.added, changes.removed, changes.ahead, changes.behind
    )
}

/// Prints the output of `cuebar list`.
pub fn panes(panes: &[PaneInfo], json: bool) -> Result<()> {
    if json {
        print_line!("{}", to_json_line(&panes));
        return Ok(());
    }
    if panes.is_empty() {
        return Ok(());
    }
    let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".into());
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
        let context = or_dash(pane.context_percent.map(|percent| format!("{percent}%")));
        let folder = pane.cwd.display().to_string();
        vec![
            pane.name.clone(),
            or_dash(pane.profile.clone()),
            pane.state.to_string(),
            status,
            pane.input.to_string(),
            or_dash(pane.model.clone()),
            context,
            queue,
            or_dash(pane.changes.map(format_changes)),
            folder,
        ]
    };
    let header = [
        "NAME", "AGENT", "STATE", "STATUS", "INPUT", "MODEL", "CONTEXT", "QUEUE", "CHANGES",
        "FOLDER",
    ]
    .map(String::from)
    .to_vec();
    table([header].into_iter().chain(panes.iter().map(row)))
}

/// Prints the cue log, for all panes or for one.
pub fn log(paths: &Paths, pane: Option<&str>, json: bool) -> Result<()> {
    let mut entries = journal::read(paths);
    entries.retain(|entry| pane.is_none_or(|pane| entry.receipt.pane == pane));
    if let Some(pane) = pane
        && entries.is_empty()
    {
        anyhow::ensure!(
            super::list_panes(paths)?
                .iter()
                .any(|open| open.name == pane),
            "there is no pane named {pane:?}, and the log has none"
        );
        // A remote pane's entries are in the log of its own machine.
        entries = Recipient::pane(paths, pane)?.call(pane_request::Log {})?;
    }
    if json {
        for entry in entries {
            print_line!("{}", to_json_line(&entry));
        }
        return Ok(());
    }
    table(entries.into_iter().map(
        |LogEntry {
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
