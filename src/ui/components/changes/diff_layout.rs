//! Lays out one file's diff as rows, unified or side by side, with each note under its lines.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::protocol::{FileDiff, KeptNote, Note, NoteId, NoteState};
use crate::ui::text::wrap;

/// How many lines above and below its quote a note stores, to find its place after the file
/// changes.
const NOTE_CONTEXT_LINES: usize = 3;
/// Longer lines are not stored as a note's context.
const MAX_CONTEXT_LINE_BYTES: usize = 400;

#[derive(Clone, Copy, PartialEq)]
pub enum DiffLineKind {
    /// An `@@` line.
    HunkHeader,
    /// An unchanged line.
    Context,
    Added,
    Removed,
}

/// One parsed line of a unified diff.
pub struct DiffLine {
    pub kind: DiffLineKind,
    /// The line's number in the old file.
    pub old_number: u32,
    /// The line's number in the new file.
    pub new_number: u32,
    /// The byte range of the line in `FileDiff::hunks`, without its leading sign.
    pub text: Range<usize>,
    /// The index of the removed line that this added line replaces, or the reverse.
    pub partner: Option<usize>,
}

impl DiffLine {
    /// Whether this is a removed line (if `of_removed`) or a line of the new file (if not). A note
    /// is attached to lines of only one of these sides.
    fn is_on_side(&self, of_removed: bool) -> bool {
        self.kind != DiffLineKind::HunkHeader && (self.kind == DiffLineKind::Removed) == of_removed
    }
}

/// One screen row of a diff. Lines are given as indices into `DiffLayout::lines`.
#[derive(Clone, PartialEq)]
pub enum DiffRow {
    /// One line across the whole width.
    FullWidth(usize),
    /// The old file's line on the left and the new file's on the right.
    SideBySide(Option<usize>, Option<usize>),
    /// One wrapped row of a note's text.
    Note(NoteId, String),
}

impl DiffRow {
    /// Returns the indices of the diff lines on this row.
    pub fn lines(&self) -> impl Iterator<Item = usize> {
        let pair = match *self {
            Self::FullWidth(line) => [Some(line), None],
            Self::SideBySide(old, new) if old == new => [old, None],
            Self::SideBySide(old, new) => [old, new],
            Self::Note(..) => [None, None],
        };
        pair.into_iter().flatten()
    }
}

/// One file's diff, parsed into lines and arranged into screen rows.
#[derive(Default)]
pub struct DiffLayout {
    pub lines: Vec<DiffLine>,
    pub rows: Vec<DiffRow>,
}

impl DiffLayout {
    pub fn new(file: &FileDiff, notes: &[KeptNote], columns: u16, side_by_side: bool) -> Self {
        let lines = parse_hunks(&file.hunks);
        let mut under = notes_by_line(file, &lines, notes, columns);
        let mut rows = under.remove(&None).unwrap_or_default();
        for (index, line) in lines.iter().enumerate() {
            let row = match (line.kind, line.partner) {
                _ if !side_by_side => DiffRow::FullWidth(index),
                (DiffLineKind::HunkHeader, _) => DiffRow::FullWidth(index),
                (DiffLineKind::Context, _) => DiffRow::SideBySide(Some(index), Some(index)),
                (DiffLineKind::Removed, partner) => DiffRow::SideBySide(Some(index), partner),
                (DiffLineKind::Added, None) => DiffRow::SideBySide(None, Some(index)),
                (DiffLineKind::Added, Some(_)) => continue,
            };
            rows.push(row.clone());
            rows.extend(
                row.lines()
                    .filter_map(|line| under.remove(&Some(line)))
                    .flatten(),
            );
        }
        Self { lines, rows }
    }

    /// Creates a note with no text that quotes the lines on these rows.
    pub fn new_note(&self, file: &FileDiff, rows: Range<usize>) -> Note {
        let mut chosen: Vec<usize> = self
            .rows
            .get(rows)
            .unwrap_or_default()
            .iter()
            .flat_map(DiffRow::lines)
            .collect();
        chosen.sort_unstable();
        let is_heading = |index: &usize| self.lines[*index].kind == DiffLineKind::HunkHeader;
        // A quote must be contiguous, so stop at the end of the hunk.
        let chosen = chosen.into_iter().skip_while(is_heading);
        let chosen: Vec<usize> = chosen.take_while(|index| !is_heading(index)).collect();
        let lines = || chosen.iter().map(|index| &self.lines[*index]);
        let first_kept = lines().find(|line| line.kind != DiffLineKind::Removed);
        let around = |lines: &mut dyn Iterator<Item = &DiffLine>| {
            let in_hunk = lines.take_while(|line| line.kind != DiffLineKind::HunkHeader);
            let on_its_side = in_hunk.filter(|line| line.is_on_side(first_kept.is_none()));
            let texts = on_its_side.map(|line| &file.hunks[line.text.clone()]);
            let short = texts.filter(|text| text.len() <= MAX_CONTEXT_LINE_BYTES);
            short.take(NOTE_CONTEXT_LINES).map(str::to_owned).collect()
        };
        let is_on_its_side = |index: &&usize| self.lines[**index].is_on_side(first_kept.is_none());
        let ends = (chosen.iter().find(is_on_its_side)).zip(chosen.iter().rfind(is_on_its_side));
        Note {
            path: file.path.clone(),
            line: first_kept
                .map(|line| line.new_number)
                .or(lines().next().map(|line| line.old_number))
                .unwrap_or(0),
            quote: lines()
                .map(|line| file.hunks[line.text.start - 1..line.text.end].to_owned())
                .collect(),
            around: ends.map_or_else(Default::default, |(first, last)| {
                [
                    around(&mut self.lines[..*first].iter().rev()),
                    around(&mut self.lines[last + 1..].iter()),
                ]
            }),
            text: String::new(),
        }
    }

    /// Returns the row of a note's last quoted line. If the quote is not found, it goes by the
    /// note's line number.
    pub fn row_of(&self, file: &FileDiff, note: &Note) -> Option<usize> {
        let by_number = || {
            self.lines
                .iter()
                .position(|line| line.new_number >= note.line)
        };
        let line = last_line_of(note, file, &self.lines).or_else(by_number)?;
        self.rows
            .iter()
            .position(|row| row.lines().any(|own| own == line))
    }

    /// Returns the line number in the new file for this row, or for the nearest diff line above it.
    pub fn line_number_at(&self, row: usize) -> u32 {
        let above = self
            .rows
            .iter()
            .take(row + 1)
            .rev()
            .find_map(|row| row.lines().last());
        above.map_or(1, |index| self.lines[index].new_number.max(1))
    }
}

fn parse_hunks(hunks: &str) -> Vec<DiffLine> {
    let (mut lines, mut old, mut new, mut start): (Vec<DiffLine>, u32, u32, _) =
        (Vec::new(), 0, 0, 0);
    // The removed lines just above that no added line has been paired with.
    let mut unpaired = 0..0;
    for whole in hunks.split_inclusive('\n') {
        let text = whole.trim_end_matches(['\n', '\r']);
        let range = start + 1..start + text.len().max(1);
        start += whole.len();
        let kind = match text.as_bytes().first() {
            Some(b'@') => DiffLineKind::HunkHeader,
            Some(b' ') => DiffLineKind::Context,
            Some(b'+') => DiffLineKind::Added,
            Some(b'-') => DiffLineKind::Removed,
            _ => continue,
        };
        let (index, mut partner) = (lines.len(), None);
        match kind {
            DiffLineKind::HunkHeader => {
                let mut starts = text
                    .split(' ')
                    .skip(1)
                    .map(|side| side.get(1..)?.split(',').next()?.parse().ok());
                old = starts.next().flatten().unwrap_or(0);
                new = starts.next().flatten().unwrap_or(0);
                unpaired = 0..0;
            }
            DiffLineKind::Removed if unpaired.end == index && !unpaired.is_empty() => {
                unpaired.end += 1
            }
            DiffLineKind::Removed => unpaired = index..index + 1,
            DiffLineKind::Added => partner = unpaired.next(),
            DiffLineKind::Context => unpaired = 0..0,
        }
        if let Some(removed) = partner {
            lines[removed].partner = Some(index);
        }
        lines.push(DiffLine {
            kind,
            old_number: old,
            new_number: new,
            text: range,
            partner,
        });
        old = old
            .saturating_add(matches!(kind, DiffLineKind::Context | DiffLineKind::Removed).into());
        new =
            new.saturating_add(matches!(kind, DiffLineKind::Context | DiffLineKind::Added).into());
    }
    lines
}

/// Finds a note's quote among `lines`, and returns the index of its last line.
fn last_line_of(note: &Note, file: &FileDiff, lines: &[DiffLine]) -> Option<usize> {
    let quotes_only_removed_lines = note.quotes_only_removed_lines();
    let side: Vec<usize> = (0..lines.len())
        .filter(|index| lines[*index].is_on_side(quotes_only_removed_lines))
        .collect();
    let numbered = side.iter().map(|index| {
        let line = &lines[*index];
        let number = if quotes_only_removed_lines {
            line.old_number
        } else {
            line.new_number
        };
        (number, &file.hunks[line.text.clone()])
    });
    let found = note.find(&numbered.collect::<Vec<_>>())?;
    Some(side[found.end - 1])
}

/// Returns the rows of the file's notes, keyed by the line that they go under. Notes whose lines
/// are not in this diff have the key `None`, and go at the top.
fn notes_by_line(
    file: &FileDiff,
    lines: &[DiffLine],
    notes: &[KeptNote],
    columns: u16,
) -> BTreeMap<Option<usize>, Vec<DiffRow>> {
    let mut under: BTreeMap<_, Vec<DiffRow>> = BTreeMap::new();
    for kept in notes.iter().filter(|kept| kept.note.path == file.path) {
        let KeptNote {
            id,
            note,
            state,
            origin,
        } = kept;
        let last = last_line_of(note, file, lines);
        let aside = match state {
            NoteState::Queued(_) => "(queued) ".to_owned(),
            NoteState::Unconfirmed(_) => "(may have arrived) ".to_owned(),
            NoteState::Unsent if last.is_none() && !note.quote.is_empty() => {
                format!("(on line {}, not shown) ", note.line)
            }
            NoteState::Unsent => String::new(),
        };
        let mut text = format!("{aside}{}", kept.signed_text());
        // The quote is sent too, so the person must see it.
        if origin.is_some() && last.is_none() {
            text.extend(note.quote.iter().map(|line| format!("\n> {line}")));
        }
        let text = wrap(&text, columns.saturating_sub(12));
        under
            .entry(last)
            .or_default()
            .extend(text.into_iter().map(|text| DiffRow::Note(*id, text)));
    }
    under
}

/// Returns the byte ranges of the words in `own` that differ from `other`. It returns none if the
/// lines are too long, or too different for highlighting to help.
pub fn changed_words(own: &str, other: &str) -> Vec<Range<usize>> {
    use unicode_segmentation::UnicodeSegmentation;
    const MAX_WORD_DIFF_BYTES: usize = 400;
    if own.len().max(other.len()) > MAX_WORD_DIFF_BYTES {
        return Vec::new();
    }
    let words = |text| -> Vec<&str> {
        str::split_word_bounds(text)
            .flat_map(|word| word.split_inclusive(['.', ':']))
            .collect()
    };
    let (own_words, other_words) = (words(own), words(other));
    let offset = |count: usize| {
        own_words[..count]
            .iter()
            .map(|word| word.len())
            .sum::<usize>()
    };
    let steps = similar::capture_diff_slices(similar::Algorithm::Myers, &own_words, &other_words);
    let changed = steps
        .iter()
        .filter(|step| step.tag() != similar::DiffTag::Equal);
    let changed: Vec<_> = changed
        .map(|step| offset(step.old_range().start)..offset(step.old_range().end))
        .collect();
    let kept = own
        .trim_start()
        .len()
        .saturating_sub(changed.iter().map(Range::len).sum());
    if kept * 3 >= own.trim_start().len().max(other.trim_start().len()) {
        changed
    } else {
        Vec::new()
    }
}
