//! Notes on changed lines, by the person or from a pull request, and the prompt that they become.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{CueId, CueState};

/// How many lines above and below a note are compared when it is located again.
const CONTEXT_LINES: usize = 8;
/// The limit for all of a pane's notes with their quoted lines, since they are stored with its state.
pub const MAX_NOTES_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NoteId(pub u64);

/// The stored state of a person's review of a pane's changes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReviewProgress {
    /// The notes that have not been delivered, oldest first.
    pub notes: Vec<KeptNote>,
    /// The latest note's id.
    pub last_note: u64,
    /// The version of each file that was marked as seen.
    pub seen: BTreeMap<String, String>,
    /// The time of the last turn that was seen, in milliseconds since 1970.
    pub saw_turns: u64,
    pub findings: Option<Findings>,
    /// The [`NoteOrigin::key`] of each note that a pull request has brought, so that none comes twice.
    pub imported: BTreeSet<String>,
}

/// Another agent's review of a pane's changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Findings {
    pub from: String,
    pub text: String,
}

/// A stored note, with its id and how far it has been sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeptNote {
    pub id: NoteId,
    pub note: Note,
    pub state: NoteState,
    /// `None` for the person's own note.
    #[serde(default)]
    pub origin: Option<NoteOrigin>,
}

/// The comment or the failed CI job that a note was made from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NoteOrigin {
    /// Identifies the comment, or the job's run.
    pub key: String,
    /// Such as `@ada`, or `CI`.
    pub author: String,
    pub is_job: bool,
}

/// Whether a note has been sent to the agent, and in which cue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NoteState {
    Unsent,
    Queued(CueId),
    /// The note's cue may or may not have reached the agent.
    Unconfirmed(CueId),
}

/// A review comment on a file, or on some lines of its diff.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    pub path: String,
    /// The number of the first of its [`Note::lines`].
    pub line: u32,
    /// The diff lines that the note is on, each with its sign and made [`quotable`]. Empty for a whole
    /// file.
    pub quote: Vec<String>,
    /// The lines above and the lines below, nearest first. They tell the quoted lines from identical ones.
    #[serde(default)]
    pub around: [Vec<String>; 2],
    pub text: String,
}

impl ReviewProgress {
    pub fn add_note(&mut self, note: Note, origin: Option<NoteOrigin>) {
        self.last_note += 1;
        self.notes.push(KeptNote {
            id: NoteId(self.last_note),
            note,
            state: NoteState::Unsent,
            origin,
        });
    }

    /// Adds the notes that have not come before, and returns their number. They get half of the room for
    /// notes, and those that do not fit come once others have been sent or deleted.
    pub fn import_notes(&mut self, notes: Vec<(NoteOrigin, Note)>) -> usize {
        let before = self.notes.len();
        let mut size: usize = self.notes.iter().map(|kept| kept.note.size()).sum();
        for (origin, note) in notes {
            if size + note.size() <= MAX_NOTES_BYTES / 2 && self.imported.insert(origin.key.clone())
            {
                size += note.size();
                self.add_note(note, Some(origin));
            }
        }
        self.notes.len() - before
    }

    /// Drops the unsent notes of the jobs whose keys are no longer among the `failed`.
    pub fn drop_notes_of_past_jobs(&mut self, failed: &[String]) {
        self.notes.retain(|kept| match &kept.origin {
            Some(origin) if origin.is_job && !kept.is_queued() && !failed.contains(&origin.key) => {
                self.imported.remove(&origin.key);
                false
            }
            _ => true,
        });
    }
    pub fn has_notes_in(&self, cue: CueId) -> bool {
        self.notes.iter().any(|kept| kept.is_in(cue))
    }

    /// Updates the notes that a cue carried from its receipt. They are removed only if it was delivered.
    pub fn apply_receipt(&mut self, cue: CueId, receipt: CueState) {
        let state = match receipt {
            CueState::Delivered => return self.notes.retain(|kept| !kept.is_in(cue)),
            CueState::Unconfirmed => NoteState::Unconfirmed(cue),
            _ => NoteState::Unsent,
        };
        for kept in self.notes.iter_mut().filter(|kept| kept.is_in(cue)) {
            kept.state = state;
        }
    }

    /// After a restore, lets the notes whose cue did not come back to the queue be sent again.
    pub fn release_notes_of_lost_cues(&mut self, is_queued: impl Fn(CueId) -> bool) {
        for kept in &mut self.notes {
            if let NoteState::Queued(cue) = kept.state
                && !is_queued(cue)
            {
                kept.state = NoteState::Unconfirmed(cue);
            }
        }
    }
}

impl KeptNote {
    /// Whether Send takes it. A note by somebody else must be among those that the person has `read`.
    pub fn is_sendable(&self, read: &[NoteId]) -> bool {
        !self.is_queued() && (self.origin.is_none() || read.contains(&self.id))
    }

    /// The note's text, after its author's name if that is not the person.
    pub fn signed_text(&self) -> String {
        match &self.origin {
            Some(origin) => format!("{}: {}", origin.author, self.note.text),
            None => self.note.text.clone(),
        }
    }
    fn is_in(&self, cue: CueId) -> bool {
        [NoteState::Queued(cue), NoteState::Unconfirmed(cue)].contains(&self.state)
    }
    pub fn is_queued(&self) -> bool {
        matches!(self.state, NoteState::Queued(_))
    }
}

/// Replaces control characters in a file's text, so that it is safe to show and to paste.
pub fn quotable(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\r');
    text.replace(|c: char| c.is_control() && c != '\t', "\u{fffd}")
}

/// Whether `line` matches a quoted line, allowing for the changes that [`quotable`] makes.
fn matches_quote(quoted: &str, line: &str) -> bool {
    quoted == line
        || line.contains(|c: char| c.is_control() || c == '\u{feff}') && quoted == quotable(line)
}

/// Whether a line helps to identify a position. A blank line or a lone bracket could be anywhere.
fn is_distinctive(line: &str) -> bool {
    line.contains(char::is_alphanumeric)
}

impl Note {
    /// The bytes of all its text.
    pub fn size(&self) -> usize {
        let lines = self.quote.iter().chain(self.around.iter().flatten());
        lines.chain([&self.text, &self.path]).map(String::len).sum()
    }
    /// Whether the note quotes only removed lines. Its line numbers are then those of the old file.
    pub fn quotes_only_removed_lines(&self) -> bool {
        !self.quote.is_empty() && self.quote.iter().all(|line| line.starts_with('-'))
    }

    /// The quoted lines without their signs. Removed lines are left out, unless there are no others.
    pub fn lines(&self) -> Vec<&str> {
        let quotes_only_removed_lines = self.quotes_only_removed_lines();
        let quote = self.quote.iter();
        let lines = quote.filter(|line| quotes_only_removed_lines || !line.starts_with('-'));
        lines.filter_map(|line| line.get(1..)).collect()
    }

    /// Locates the quoted lines among these numbered lines, and returns their indices. Of several matches,
    /// the one with the most similar context wins, and then the one nearest to the original line.
    pub fn find(&self, among: &[(u32, &str)]) -> Option<Range<usize>> {
        let own = self.lines();
        let places = (0..).zip(among.windows(own.len().max(1)));
        let (context_score, _, start) = places
            .filter(|(_, lines)| {
                !own.is_empty()
                    && own
                        .iter()
                        .zip(*lines)
                        .all(|(own, line)| matches_quote(own, line.1))
            })
            .map(|(start, lines)| {
                let context_score = self.context_score(among, start..start + own.len());
                (
                    context_score,
                    Reverse(lines[0].0.abs_diff(self.line)),
                    start,
                )
            })
            .max()?;
        let mut surroundings = self
            .around
            .iter()
            .flatten()
            .filter(|line| is_distinctive(line));
        // If the note's context is elsewhere in the file, this match is a lookalike: its own lines changed.
        let is_other = context_score == 0
            && surroundings.any(|own| among.iter().any(|line| matches_quote(own, line.1)));
        (!is_other).then_some(start..start + own.len())
    }

    /// Scores how well the lines around `place` match the note's saved context.
    fn context_score(&self, among: &[(u32, &str)], place: Range<usize>) -> usize {
        let sides: [Vec<_>; 2] = [
            among[..place.start]
                .iter()
                .rev()
                .take(CONTEXT_LINES)
                .collect(),
            among[place.end..].iter().take(CONTEXT_LINES).collect(),
        ];
        let of_side = |(before, now): (&Vec<String>, Vec<&(u32, &str)>)| -> usize {
            let telling = before
                .iter()
                .enumerate()
                .filter(|(_, line)| is_distinctive(line));
            telling
                .filter_map(|(was, own)| {
                    let places = (0..now.len()).filter(|at| matches_quote(own, now[*at].1));
                    places
                        .map(|at| CONTEXT_LINES.saturating_sub(at.abs_diff(was)))
                        .max()
                })
                .sum()
        };
        self.around.iter().zip(sides).map(of_side).sum()
    }

    /// The note's file and line range, such as `src/tax.rs:10-12`.
    pub fn place(&self) -> String {
        let path = quotable(&self.path);
        match self.lines().len() as u64 {
            0 => path,
            1 => format!("{path}:{}", self.line),
            count => format!("{path}:{}-{}", self.line, u64::from(self.line) + count - 1),
        }
    }
}

/// Builds one prompt from all notes. Each note's flag says whether its lines have changed since.
pub fn prompt_from_notes(notes: &[(Note, bool)]) -> String {
    let mut prompt = match notes.len() {
        1 => "Please address this review note.".to_owned(),
        count => format!("Please address these {count} review notes."),
    };
    for (note, is_outdated) in notes {
        let aside = match (note.quotes_only_removed_lines(), is_outdated) {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_keeps_to_its_own_line_among_others_that_read_the_same() {
        let note = Note {
            line: 4,
            quote: vec!["+return".into()],
            around: [vec!["def b".into()], Vec::new()],
            ..Note::default()
        };
        let line_in = |text: &str| {
            let lines: Vec<_> = (1..).zip(text.split(',')).collect();
            note.find(&lines).map(|found| found.start + 1)
        };
        assert_eq!(line_in("x,y,def a,return,def b,return"), Some(6));
        assert_eq!(line_in("def a,return,def b,x,y,z,return"), Some(7));
        assert_eq!(line_in("def a,return,def b,raise"), None);
        assert_eq!(line_in("def c,return"), Some(2));
    }
}
