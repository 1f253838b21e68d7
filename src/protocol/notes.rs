//! A person's notes on changed lines, and the prompt that they become.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::{Deserialize, Serialize};

use super::CueId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NoteId(pub u64);

/// How far a person has got with a pane's changes. This is stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    /// Those that have not been delivered, oldest first.
    pub notes: Vec<KeptNote>,
    pub last_note: u64,
    /// The version of each file that was marked as seen.
    pub seen: BTreeMap<String, String>,
    /// The time of the last turn that was seen, in milliseconds since 1970.
    pub saw_turns: u64,
    pub findings: Option<Findings>,
}

/// What another agent said of a pane's changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Findings {
    pub from: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeptNote {
    pub id: NoteId,
    pub note: Note,
    pub state: NoteState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NoteState {
    Unsent,
    Queued(CueId),
    /// Its cue may have arrived, and may not.
    Unconfirmed(CueId),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    pub path: String,
    /// The number of the first of its [`Note::lines`].
    pub line: u32,
    /// Lines of a diff, each with its sign, and made [`quotable`]. Empty for a whole file.
    pub quote: Vec<String>,
    pub text: String,
}

impl KeptNote {
    pub fn is_queued(&self) -> bool {
        matches!(self.state, NoteState::Queued(_))
    }
}

/// Text from a file, without what could act on a terminal.
pub fn quotable(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\r');
    text.replace(|c: char| c.is_control() && c != '\t', "\u{fffd}")
}

impl Note {
    /// Whether all that it quotes was removed. Its numbers are then those of the old file.
    pub fn is_on_removed(&self) -> bool {
        !self.quote.is_empty() && self.quote.iter().all(|line| line.starts_with('-'))
    }

    /// The quoted lines that the file had, or if it had none of them, the removed ones.
    pub fn lines(&self) -> Vec<&str> {
        let is_on_removed = self.is_on_removed();
        let quote = self.quote.iter();
        let lines = quote.filter(|line| is_on_removed || !line.starts_with('-'));
        lines.filter_map(|line| line.get(1..)).collect()
    }

    /// Where among these numbered lines its own now are. Of several places, the nearest.
    pub fn find(&self, among: &[(u32, &str)]) -> Option<std::ops::Range<usize>> {
        let own = self.lines();
        let is_same = |(own, (_, line)): (&&str, &(u32, &str))| {
            own == line
                || line.contains(|c: char| c.is_control() || c == '\u{feff}')
                    && **own == quotable(line)
        };
        let places = among.windows(own.len().max(1)).enumerate();
        let found =
            places.filter(|(_, lines)| !own.is_empty() && own.iter().zip(*lines).all(is_same));
        let (start, _) = found.min_by_key(|(_, lines)| lines[0].0.abs_diff(self.line))?;
        Some(start..start + own.len())
    }

    /// Such as `src/tax.rs:10-12`.
    pub fn place(&self) -> String {
        let path = quotable(&self.path);
        match self.lines().len() as u64 {
            0 => path,
            1 => format!("{path}:{}", self.line),
            count => format!("{path}:{}-{}", self.line, u64::from(self.line) + count - 1),
        }
    }
}

/// One prompt for all notes. Each comes with whether its lines have changed since it was written.
pub fn prompt_for(notes: &[(Note, bool)]) -> String {
    let mut prompt = match notes.len() {
        1 => "Please address this review note.".to_owned(),
        count => format!("Please address these {count} review notes."),
    };
    for (note, is_outdated) in notes {
        let aside = match (note.is_on_removed(), is_outdated) {
            (true, _) => " (removed lines, numbered as they were)",
            (false, true) => " (these lines have changed since)",
            (false, false) => "",
        };
        let _ = write!(prompt, "\n\n{}{aside}\n", note.place());
        for line in &note.quote {
            let _ = writeln!(prompt, "> {line}");
        }
        prompt.push_str(&note.text);
    }
    prompt
}
