//! Recognises a pasted cue in the input box after the agent has turned its file paths into chips or
//! mentions.

use std::collections::BTreeSet;

use super::cue_text::comparable_text;
use super::{Draft, SendRules};

/// The extensions of the files that at least one agent turns into attachments.
const ATTACHABLE_EXTENSIONS: [&str; 13] = [
    "png", "jpg", "jpeg", "gif", "webp", "bmp", "svg", "avif", "heic", "heif", "tif", "tiff", "pdf",
];
const PATH_PREFIXES: [&str; 5] = ["/", "./", "../", "~/", "file://"];
const QUOTES: [char; 2] = ['"', '\''];

/// A cue's text, split at each place where an agent may replace a path.
#[derive(Clone, Debug)]
pub struct PathSegments {
    segments: Vec<TextSegment>,
    /// How many strings in the cue's own text already look like image chips.
    literal_image_chip_count: usize,
}

/// A segment of a cue's text, which the agent either keeps or replaces whole.
#[derive(Clone, Debug)]
struct TextSegment {
    /// The segment's text, normalised for comparison with the screen.
    comparable_text: String,
    is_path: bool,
    /// Whether the segment is a path that the agent may replace with an image chip.
    attachable: bool,
}

impl PathSegments {
    /// Splits a cue's text at its paths. `None` if this agent would rewrite none of them.
    pub fn split(text: &str, send_rules: &SendRules) -> Option<Self> {
        let is_attachable = |words: &str| {
            send_rules.image_chip.is_some() && has_attachable_extension(words) && is_path(words)
        };
        let is_rewritten = |words: &str| {
            is_attachable(words) || send_rules.file_mention_prefix.is_some() && is_path(words)
        };
        if !text.lines().flat_map(split_before_paths).any(is_rewritten) {
            return None;
        }
        let (mut segments, mut literal_chips) = (Vec::new(), 0);
        for words in text.lines().flat_map(split_before_paths) {
            let (rest, chips) = strip_image_chips(words, send_rules);
            literal_chips += chips;
            segments.push(TextSegment {
                comparable_text: normalize_without_quotes(&rest),
                is_path: is_path(words),
                attachable: is_attachable(words),
            });
        }
        Some(Self {
            segments,
            literal_image_chip_count: literal_chips,
        })
    }

    /// Whether the draft is the whole text, with one chip for each path that is missing from it.
    pub fn matches_draft(&self, draft: &Draft, send_rules: &SendRules) -> bool {
        let (rest, chips) = strip_image_chips(&draft.before_caret, send_rules);
        let Some(chips) = chips.checked_sub(self.literal_image_chip_count) else {
            return false;
        };
        if is_paste_chip(&rest, send_rules) {
            return chips
                <= self
                    .segments
                    .iter()
                    .filter(|segment| segment.attachable)
                    .count();
        }
        let shown = normalize_without_quotes(&rest);
        // Chips stand first, so they are the first thing that scrolls out of a tall box.
        let may_be_tail = draft.is_multiline_or_scrolled && chips == 0 && !shown.is_empty();
        // From the end: how much of the draft is still to explain, and how many paths were taken out.
        let mut ways = BTreeSet::from([(shown.len(), 0)]);
        for segment in self.segments.iter().rev() {
            let mut next = BTreeSet::new();
            for (length, taken) in ways {
                let left = &shown[..length];
                if may_be_tail && taken > 0 && segment.comparable_text.ends_with(left) {
                    return true;
                }
                if segment.attachable {
                    next.insert((length, taken + 1));
                }
                let Some(before) = left.strip_suffix(&segment.comparable_text) else {
                    continue;
                };
                next.insert((before.len(), taken));
                if let Some(mark) = &send_rules.file_mention_prefix
                    && segment.is_path
                {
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
pub fn strip_image_chips(text: &str, send_rules: &SendRules) -> (String, usize) {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match &send_rules.image_chip {
        Some(image) => (
            image.replace_all(&line, "").trim().to_owned(),
            image.find_iter(&line).count(),
        ),
        None => (line, 0),
    }
}

/// Whether the line is exactly the chip that replaces a long paste.
pub fn is_paste_chip(line: &str, send_rules: &SendRules) -> bool {
    let chip = send_rules.paste_chip.as_ref();
    chip.is_some_and(|chip| chip.matches_whole(line))
}

pub fn has_attachable_extension(words: &str) -> bool {
    let name = words.trim().trim_end_matches(QUOTES);
    name.rsplit_once('.').is_some_and(|(_, extension)| {
        ATTACHABLE_EXTENSIONS.contains(&extension.to_lowercase().as_str())
    })
}

/// Cuts a line before each word that starts like a path.
fn split_before_paths(line: &str) -> Vec<&str> {
    let mut segments = Vec::new();
    let mut start = 0;
    for (at, _) in line.match_indices(' ') {
        if starts_like_path(&line[at + 1..]) {
            segments.push(&line[start..at]);
            start = at + 1;
        }
    }
    segments.push(&line[start..]);
    segments
}

fn starts_like_path(words: &str) -> bool {
    let words = words.trim_start_matches(QUOTES);
    PATH_PREFIXES.iter().any(|start| words.starts_with(start))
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
fn normalize_without_quotes(text: &str) -> String {
    comparable_text(text).replace(['"', '\'', '\\'], "")
}
