//! Recognises a pasted cue in the input box after the agent has turned its file paths into chips or
//! mentions.

use std::collections::BTreeSet;

use super::cue_text::letters;
use super::{Draft, Sending};

/// The extensions of the files that at least one agent turns into attachments.
const ATTACHED: [&str; 13] = [
    "png", "jpg", "jpeg", "gif", "webp", "bmp", "svg", "avif", "heic", "heif", "tif", "tiff", "pdf",
];
const PATH_STARTS: [&str; 5] = ["/", "./", "../", "~/", "file://"];
const QUOTES: [char; 2] = ['"', '\''];

/// A cue's text, split at each place where an agent may replace a path.
#[derive(Clone, Debug)]
pub struct Attachments {
    pieces: Vec<Piece>,
    /// How many strings in the cue's own text already look like image chips.
    spelled: usize,
}

/// A segment of a cue's text, which the agent either keeps or replaces whole.
#[derive(Clone, Debug)]
struct Piece {
    /// The segment's text, normalised for comparison with the screen.
    letters: String,
    is_path: bool,
    /// Whether the segment is a path that the agent may replace with an image chip.
    attachable: bool,
}

impl Attachments {
    /// Splits a cue's text at its paths. `None` if this agent would rewrite none of them.
    pub fn of(text: &str, manner: &Sending) -> Option<Self> {
        let is_attachable =
            |words: &str| manner.image.is_some() && has_attached_ending(words) && is_path(words);
        let is_rewritten =
            |words: &str| is_attachable(words) || manner.mention.is_some() && is_path(words);
        if !text.lines().flat_map(cut).any(is_rewritten) {
            return None;
        }
        let (mut pieces, mut spelled) = (Vec::new(), 0);
        for words in text.lines().flat_map(cut) {
            let (rest, chips) = without_chips(words, manner);
            spelled += chips;
            pieces.push(Piece {
                letters: unquoted(&rest),
                is_path: is_path(words),
                attachable: is_attachable(words),
            });
        }
        Some(Self { pieces, spelled })
    }

    /// Whether the draft is the whole text, with one chip for each path that is missing from it.
    pub fn fill(&self, draft: &Draft, manner: &Sending) -> bool {
        let (rest, chips) = without_chips(&draft.before_caret, manner);
        let Some(chips) = chips.checked_sub(self.spelled) else {
            return false;
        };
        if is_paste_chip(&rest, manner) {
            return chips <= self.pieces.iter().filter(|piece| piece.attachable).count();
        }
        let shown = unquoted(&rest);
        // Chips stand first, so they are the first thing that scrolls out of a tall box.
        let may_be_tail = draft.tall && chips == 0 && !shown.is_empty();
        // From the end: how much of the draft is still to explain, and how many paths were taken out.
        let mut ways = BTreeSet::from([(shown.len(), 0)]);
        for piece in self.pieces.iter().rev() {
            let mut next = BTreeSet::new();
            for (length, taken) in ways {
                let left = &shown[..length];
                if may_be_tail && taken > 0 && piece.letters.ends_with(left) {
                    return true;
                }
                if piece.attachable {
                    next.insert((length, taken + 1));
                }
                let Some(before) = left.strip_suffix(&piece.letters) else {
                    continue;
                };
                next.insert((before.len(), taken));
                if let Some(mark) = manner.mention.as_ref().filter(|_| piece.is_path) {
                    next.extend(
                        before
                            .strip_suffix(mark)
                            .map(|before| (before.len(), taken)),
                    );
                }
            }
            ways = next;
        }
        ways.contains(&(0, chips)) && (chips > 0 || !shown.is_empty())
    }
}

/// Joins the text into one line and removes its image chips. Also returns how many were removed.
pub fn without_chips(text: &str, manner: &Sending) -> (String, usize) {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match &manner.image {
        Some(image) => (
            image.replace_all(&line, "").trim().to_owned(),
            image.find_iter(&line).count(),
        ),
        None => (line, 0),
    }
}

/// Whether the line is exactly the chip that replaces a long paste.
pub fn is_paste_chip(line: &str, manner: &Sending) -> bool {
    let chip = manner.chip.as_ref();
    chip.is_some_and(|chip| chip.matches_whole(line))
}

pub fn has_attached_ending(words: &str) -> bool {
    let name = words.trim().trim_end_matches(QUOTES);
    name.rsplit_once('.')
        .is_some_and(|(_, ending)| ATTACHED.contains(&ending.to_lowercase().as_str()))
}

/// Cuts a line before each word that starts like a path.
fn cut(line: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    let mut start = 0;
    for (at, _) in line.match_indices(' ') {
        if starts_like_path(&line[at + 1..]) {
            pieces.push(&line[start..at]);
            start = at + 1;
        }
    }
    pieces.push(&line[start..]);
    pieces
}

fn starts_like_path(words: &str) -> bool {
    let words = words.trim_start_matches(QUOTES);
    PATH_STARTS.iter().any(|start| words.starts_with(start))
}

/// Whether text looks like a file path. A relative path with unescaped spaces does not count, since any
/// sentence could pass for one.
fn is_path(words: &str) -> bool {
    let words = words.trim();
    let quoted = words.starts_with(QUOTES) && words.ends_with(QUOTES);
    let one_word = !words.replace("\\ ", "").contains(char::is_whitespace);
    starts_like_path(words) || (quoted || one_word) && words.contains(['.', '/'])
}

/// Normalises text and removes quotes and backslashes, which agents add to paths or drop from them.
fn unquoted(text: &str) -> String {
    letters(text).replace(['"', '\'', '\\'], "")
}
