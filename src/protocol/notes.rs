//! A person's notes on changed lines, and the prompt that they become.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{CueId, CueState};

/// How far from a note's lines those that were around it still count.
const NEAR: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NoteId(pub u64);

/// How far a person has got with a pane's changes. This is stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReviewProgress {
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
    /// The lines above and below, nearest first. They tell its own from others that read the same.
    #[serde(default)]
    pub around: [Vec<String>; 2],
    pub text: String,
}

impl ReviewProgress {
    pub fn has_notes_in(&self, cue: CueId) -> bool {
        self.notes.iter().any(|kept| kept.is_in(cue))
    }

    /// Takes the receipt of a cue that carries notes. Only a delivery removes them.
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
    fn is_in(&self, cue: CueId) -> bool {
        [NoteState::Queued(cue), NoteState::Unconfirmed(cue)].contains(&self.state)
    }
    pub fn is_queued(&self) -> bool {
        matches!(self.state, NoteState::Queued(_))
    }
}

/// Text from a file, without what could act on a terminal.
pub fn quotable(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\r');
    text.replace(|c: char| c.is_control() && c != '\t', "\u{fffd}")
}

fn is_same(quoted: &str, line: &str) -> bool {
    quoted == line
        || line.contains(|c: char| c.is_control() || c == '\u{feff}') && quoted == quotable(line)
}

/// A blank line or a bracket could be anywhere.
fn is_telling(line: &str) -> bool {
    line.contains(char::is_alphanumeric)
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

    /// Where among these numbered lines its own now are. Of several places, the one that has most
    /// of its surroundings, and then the nearest.
    pub fn find(&self, among: &[(u32, &str)]) -> Option<Range<usize>> {
        let own = self.lines();
        let places = (0..).zip(among.windows(own.len().max(1)));
        let (likeness, _, start) = places
            .filter(|(_, lines)| {
                !own.is_empty()
                    && own
                        .iter()
                        .zip(*lines)
                        .all(|(own, line)| is_same(own, line.1))
            })
            .map(|(start, lines)| {
                let likeness = self.likeness(among, start..start + own.len());
                (likeness, Reverse(lines[0].0.abs_diff(self.line)), start)
            })
            .max()?;
        let mut surroundings = self.around.iter().flatten().filter(|line| is_telling(line));
        // Its surroundings are elsewhere, so these lines only look like its own, which have changed.
        let is_other =
            likeness == 0 && surroundings.any(|own| among.iter().any(|line| is_same(own, line.1)));
        (!is_other).then_some(start..start + own.len())
    }

    fn likeness(&self, among: &[(u32, &str)], place: Range<usize>) -> usize {
        let sides: [Vec<_>; 2] = [
            among[..place.start].iter().rev().take(NEAR).collect(),
            among[place.end..].iter().take(NEAR).collect(),
        ];
        let of_side = |(before, now): (&Vec<String>, Vec<&(u32, &str)>)| -> usize {
            let telling = before
                .iter()
                .enumerate()
                .filter(|(_, line)| is_telling(line));
            telling
                .filter_map(|(was, own)| {
                    let places = (0..now.len()).filter(|at| is_same(own, now[*at].1));
                    places.map(|at| NEAR.saturating_sub(at.abs_diff(was))).max()
                })
                .sum()
        };
        self.around.iter().zip(sides).map(of_side).sum()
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
