//! Adds to turns what cuebar's own log knows: the cue behind each, and the checks that ran after it.

use std::fs::File;
use std::path::Path;

use super::backward::{Backward, lines};
use crate::protocol::{CueState, Logged, Turn};

/// A receipt can be a little before the record of its prompt, or wait long for the person's hooks.
const EARLY: f64 = 5.0;
const LATE: f64 = 100.0;

/// `recent` holds entries that may not be in the log yet, newest first.
pub fn add_cues_and_checks(turns: &mut [Turn], pane: &str, recent: Vec<Logged>, log: &Path) {
    let Some(oldest) = turns.iter().rev().find_map(|turn| turn.time) else {
        return;
    };
    for entry in &recent {
        assign(turns, entry);
    }
    for path in [log.to_owned(), log.with_extension("old")] {
        // Without the log the turns are still worth showing.
        let Some(file) = path.is_file().then(|| File::open(path).ok()).flatten() else {
            continue;
        };
        let mut blocks = Backward::new(&file, file.metadata().map_or(0, |about| about.len()));
        while let Ok(Some((offset, block))) = blocks.block() {
            for (_, line) in lines(offset, block) {
                match serde_json::from_slice::<Logged>(line) {
                    Ok(entry) if entry.time < oldest - EARLY => return,
                    Ok(entry) if entry.check.is_some() && recent.contains(&entry) => {}
                    Ok(entry) if entry.receipt.pane == pane => assign(turns, &entry),
                    _ => {}
                }
            }
        }
    }
}

/// A turn's cue is the one with its words that was delivered at its time.
fn assign(
    turns: &mut [Turn],
    Logged {
        time,
        receipt,
        check,
    }: &Logged,
) {
    if let Some(check) = check {
        let began = time - check.seconds;
        let is_before_it = |turn: &&mut Turn| {
            turn.time.is_some_and(|own| own <= began)
                && turn.next_time.is_none_or(|next| began < next)
        };
        if let Some(turn) = turns.iter_mut().find(is_before_it) {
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
            && (-EARLY..LATE).contains(&lag)
            && has_words(&turn.prompt, &cue.text);
        fits.then_some((lag.abs(), turn))
    });
    if let Some((_, turn)) = candidates.min_by(|a, b| a.0.total_cmp(&b.0)) {
        turn.cue = Some(cue.id);
    }
}

fn has_words(prompt: &str, cue: &str) -> bool {
    // An agent may record only what follows a command.
    let after_command = cue
        .strip_prefix('/')
        .and_then(|rest| rest.split_once(char::is_whitespace));
    is_same(prompt, cue) || after_command.is_some_and(|(_, words)| is_same(prompt, words))
}

/// Agents change white space, and the log ends a long text with `…`.
fn is_same(prompt: &str, cue: &str) -> bool {
    let letters = |text| str::chars(text).filter(|c| !c.is_whitespace());
    match cue.strip_suffix('…') {
        Some(start) => letters(start).eq(letters(prompt).take(letters(start).count())),
        None => letters(cue).eq(letters(prompt)),
    }
}
