//! Speeds up a search by finding the JSON lines that may contain a phrase, without parsing them.

use std::ops::Range;

use memchr::memmem::Finder;

use crate::protocol::Phrase;

/// The length below which an ASCII word matches too many lines. A non-ASCII letter of the phrase is then
/// searched for instead, if there is one.
const MIN_SELECTIVE_WORD_BYTES: usize = 3;

/// A substring filter for one phrase. It may pass lines without the phrase, but rejects none that contain
/// it.
pub struct LinePrefilter {
    /// The substrings to search for. A line with the phrase contains one of them after [`fold_case`].
    needles: Vec<Finder<'static>>,
    /// A reused buffer for the current block after [`fold_case`].
    folded_block: Vec<u8>,
}

impl LinePrefilter {
    pub fn new(Phrase(text): &Phrase) -> Self {
        // JSON writers never escape these characters, so they appear literally in the file.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.,:()".contains(c);
        let words = text.split(|c| !is_plain(c));
        let word = words.max_by_key(|word| word.len()).unwrap_or_default();
        // Skip Greek sigma: it has two lower-case forms, so its spellings cannot be derived from one
        // letter.
        let is_simple = |c: &char| !c.is_ascii() && !"σς".contains(*c);
        let needles = match text.chars().find(is_simple) {
            Some(letter) if word.len() < MIN_SELECTIVE_WORD_BYTES => json_spellings(letter),
            _ => vec![word.to_owned()],
        };
        let finder = |needle: String| {
            let mut bytes = needle.into_bytes();
            fold_case(&mut bytes);
            Finder::new(&bytes).into_owned()
        };
        Self {
            needles: needles.into_iter().map(finder).collect(),
            folded_block: Vec::new(),
        }
    }

    /// Returns the byte ranges of the lines in `block` that may contain the phrase, last line first.
    pub fn candidate_lines(&mut self, block: &[u8]) -> Vec<Range<usize>> {
        block.clone_into(&mut self.folded_block);
        fold_case(&mut self.folded_block);
        let mut lines = Vec::new();
        for needle in &self.needles {
            let mut from = 0;
            while from < block.len()
                && let Some(found) = needle.find(&self.folded_block[from..])
            {
                let at = from + found;
                let start = memchr::memrchr(b'\n', &block[..at]).map_or(0, |end| end + 1);
                from = memchr::memchr(b'\n', &block[at..]).map_or(block.len(), |end| at + end + 1);
                lines.push(start..from);
            }
        }
        lines.sort_by_key(|line| std::cmp::Reverse(line.start));
        lines.dedup();
        lines
    }
}

/// Sets the bit in which the cases of an ASCII letter differ, in every byte. That makes some other bytes
/// equal too, which a prefilter may do. It takes 16 bytes at a time, since a build for size does not vectorize.
fn fold_case(bytes: &mut [u8]) {
    const CASE_BIT: u8 = 0x20;
    let (words, rest) = bytes.as_chunks_mut::<16>();
    for word in words {
        *word = (u128::from_ne_bytes(*word) | u128::from_ne_bytes([CASE_BIT; 16])).to_ne_bytes();
    }
    rest.iter_mut().for_each(|byte| *byte |= CASE_BIT);
}

/// Returns the ways that JSON may spell a letter: as given and in upper case, each literally and as a `\u`
/// escape.
fn json_spellings(letter: char) -> Vec<String> {
    let mut json_spellings = Vec::new();
    for case in letter.to_uppercase().take(1).chain([letter]) {
        let unit = case.encode_utf16(&mut [0; 2])[0];
        json_spellings.push(case.to_string());
        json_spellings.push(format!("\\u{unit:04x}"));
    }
    json_spellings
}
