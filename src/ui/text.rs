//! Sanitizes, measures, truncates and wraps text for display.

use std::time::Duration;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// Text is cut to this length before it is measured, so that a huge cue is cheap to draw.
const MAX_LINE_CHARS: usize = 2000;

/// Whether `c` is a control character, or one that reorders or hides the text around it.
fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}')
}

fn printable(c: char) -> char {
    match c {
        '\n' | '\r' | '\t' => ' ',
        c if is_unsafe(c) => '\u{fffd}',
        c => c,
    }
}

/// Makes text safe to draw on one row: line breaks become spaces, and unsafe characters become
/// U+FFFD.
pub fn one_line(text: &str) -> String {
    text.chars().take(MAX_LINE_CHARS).map(printable).collect()
}

/// Returns the number of terminal columns that `text` takes on one row.
pub fn width(text: &str) -> u16 {
    if text.is_ascii() {
        return text.len().min(MAX_LINE_CHARS) as u16;
    }
    one_line(text)
        .graphemes(true)
        .map(|grapheme| grapheme.width() as u16)
        .sum()
}

/// Truncates text to one line of at most `columns`, ending in an ellipsis if it was cut.
pub fn ellipsize(text: &str, columns: u16) -> String {
    let line = one_line(text);
    if width(&line) <= columns {
        return line;
    }
    let Some(mut room) = usize::from(columns).checked_sub(1) else {
        return String::new();
    };
    let kept = line.graphemes(true).map_while(|grapheme| {
        room = room.checked_sub(grapheme.width())?;
        Some(grapheme)
    });
    kept.collect::<String>().trim_end().to_owned() + "…"
}

/// Like `ellipsize`, but cuts the start and keeps the end, which suits paths.
pub fn ellipsize_start(text: &str, columns: u16) -> String {
    let line = one_line(text);
    if width(&line) <= columns {
        return line;
    }
    let backwards: String = line.graphemes(true).rev().collect();
    ellipsize(&backwards, columns)
        .graphemes(true)
        .rev()
        .collect()
}

/// Wraps text into lines of at most `columns`, breaking at spaces where possible. It never
/// truncates.
pub fn wrap(text: &str, columns: u16) -> Vec<String> {
    let columns = usize::from(columns.max(2));
    let mut lines = Vec::new();
    for paragraph in text.lines() {
        let paragraph: String = paragraph.chars().map(printable).collect();
        let (mut line, mut used) = (String::new(), 0);
        for word in paragraph.split_inclusive(' ') {
            let needed = word.trim_end().width();
            let mut breaks = used + needed > columns && needed <= columns;
            for grapheme in word.graphemes(true) {
                if grapheme != " " && (breaks || used + grapheme.width() > columns) {
                    lines.push(std::mem::take(&mut line).trim_end().to_owned());
                    (used, breaks) = (0, false);
                }
                line.push_str(grapheme);
                used += grapheme.width();
            }
        }
        lines.push(line.trim_end().to_owned());
    }
    lines
}

/// Like `wrap`, but returns at most `rows` lines, ending in an ellipsis if more were needed.
pub fn wrap_to_rows(text: &str, columns: u16, rows: usize) -> Vec<String> {
    let mut lines = wrap(
        &text.chars().take(MAX_LINE_CHARS).collect::<String>(),
        columns,
    );
    if lines.len() > rows {
        lines.truncate(rows);
        if let Some(last) = lines.last_mut() {
            *last = ellipsize(&format!("{last} …"), columns);
        }
    }
    lines
}

/// Formats a number with its noun, such as "1 pane" or "2 panes".
pub fn pluralize(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Formats an age such as "5m", or "" under a minute. Also returns the time until that text
/// changes.
pub fn format_age(elapsed: Duration) -> (String, Duration) {
    let seconds = elapsed.as_secs();
    let units = [(86_400, "d"), (3600, "h")];
    let (unit, letter) = units
        .into_iter()
        .find(|unit| seconds >= unit.0)
        .unwrap_or((60, "m"));
    let text = if seconds < 60 {
        String::new()
    } else {
        format!("{}{letter}", seconds / unit)
    };
    (text, Duration::from_secs(unit - seconds % unit))
}
