//! Annotates turns from the cue log: the cue that started each turn, and the checks that ran after it.

use std::path::Path;

use super::backward::{BackwardReader, lines_reversed};
use super::joined::JoinedFile;
use crate::protocol::{CueState, LogEntry, Turn};
use crate::system::OffLoop;

/// How many seconds before a prompt's time in the transcript its cue's receipt may be logged.
const MAX_RECEIPT_LEAD_SECONDS: f64 = 5.0;
/// How many seconds after a prompt's time its cue's receipt may be logged. The user's hooks can delay a
/// receipt for long.
const MAX_RECEIPT_LAG_SECONDS: f64 = 100.0;

/// Fills in the `cue` and `checks` of a pane's turns from the cue log at `log`. `recent` holds entries that
/// may not have been written to the log yet. Both `turns` and `recent` are newest first.
pub fn add_cues_and_checks(
    _: &OffLoop,
    turns: &mut [Turn],
    pane: &str,
    recent: Vec<LogEntry>,
    log: &Path,
) {
    let Some(oldest) = turns.iter().rev().find_map(|turn| turn.time) else {
        return;
    };
    // Older pages would otherwise compare each of their turns with all that was logged since.
    let next_page_began = turns[0].next_time.unwrap_or(f64::INFINITY);
    let is_for_later_page = |entry: &LogEntry| {
        entry.check.is_none() && entry.time > next_page_began + MAX_RECEIPT_LAG_SECONDS
    };
    for entry in &recent {
        attach_log_entry(turns, entry);
    }
    for path in [log.to_owned(), log.with_extension("old")] {
        // Without the log the turns are still worth showing.
        let Ok(file) = JoinedFile::single(&path) else {
            continue;
        };
        let mut blocks = BackwardReader::new(&file, file.length());
        while let Ok(Some((offset, block))) = blocks.next_block() {
            for (_, line) in lines_reversed(offset, block) {
                match serde_json::from_slice::<LogEntry>(line) {
                    Ok(entry) if entry.time < oldest - MAX_RECEIPT_LEAD_SECONDS => return,
                    Ok(entry) if is_for_later_page(&entry) => {}
                    Ok(entry) if entry.check.is_some() && recent.contains(&entry) => {}
                    Ok(entry) if entry.receipt.pane == pane => attach_log_entry(turns, &entry),
                    _ => {}
                }
            }
        }
    }
}

/// Attaches one log entry to its turn. A check belongs to the last turn that started before it. A delivered
/// cue belongs to the turn with the same text that is nearest in time.
fn attach_log_entry(
    turns: &mut [Turn],
    LogEntry {
        time,
        receipt,
        check,
    }: &LogEntry,
) {
    if let Some(check) = check {
        let began = time - check.seconds;
        let precedes_check = |turn: &&mut Turn| {
            turn.time.is_some_and(|started| started <= began)
                && turn.next_time.is_none_or(|next| began < next)
        };
        if let Some(turn) = turns.iter_mut().find(precedes_check) {
            turn.checks.insert(0, check.clone());
        }
        return;
    }
    let cue = &receipt.cue;
    if cue.state != CueState::Delivered || turns.iter().any(|turn| turn.cue == Some(cue.id)) {
        return;
    }
    let candidates = turns.iter_mut().filter_map(|turn| {
        let lag = time - turn.time?;
        let fits = turn.cue.is_none()
            && (-MAX_RECEIPT_LEAD_SECONDS..MAX_RECEIPT_LAG_SECONDS).contains(&lag)
            && prompt_matches_cue(&turn.prompt, &cue.text);
        fits.then_some((lag.abs(), turn))
    });
    if let Some((_, turn)) = candidates.min_by(|a, b| a.0.total_cmp(&b.0)) {
        turn.cue = Some(cue.id);
    }
}

/// Whether a prompt in the transcript is the text of this cue.
fn prompt_matches_cue(prompt: &str, cue: &str) -> bool {
    // For a slash command, an agent may record only the arguments.
    let after_command = cue
        .strip_prefix('/')
        .and_then(|rest| rest.split_once(char::is_whitespace));
    is_same_text(prompt, cue)
        || after_command.is_some_and(|(_, arguments)| is_same_text(prompt, arguments))
}

/// Compares a prompt with a cue's text, ignoring whitespace, which agents change. If the log truncated the
/// cue's text with `…`, compares only the start.
fn is_same_text(prompt: &str, cue: &str) -> bool {
    let letters = |text| str::chars(text).filter(|c| !c.is_whitespace());
    match cue.strip_suffix('…') {
        Some(start) => letters(start).eq(letters(prompt).take(letters(start).count())),
        None => letters(cue).eq(letters(prompt)),
    }
}
