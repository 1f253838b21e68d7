//! Picks out the lines of JSON that could hold a phrase, without parsing any.

use std::ops::Range;

use memchr::memmem::Finder;

use crate::protocol::Phrase;

/// A shorter word is in too many lines to be worth looking for.
const TELLING: usize = 3;

pub struct Sieve {
    /// A line that holds the phrase has one of these, once its ASCII is in lower case.
    keys: Vec<Finder<'static>>,
    lowered: Vec<u8>,
}

impl Sieve {
    pub fn new(Phrase(text): &Phrase) -> Self {
        // No writer of JSON escapes these.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.,:()".contains(c);
        let words = text.split(|c| !is_plain(c));
        let word = words.max_by_key(|word| word.len()).unwrap_or_default();
        // The other cases of these two are not all known from the letter itself.
        let is_simple = |c: &char| !c.is_ascii() && !"σς".contains(*c);
        let keys = match text.chars().find(is_simple) {
            Some(letter) if word.len() < TELLING => spellings(letter),
            _ => vec![word.to_ascii_lowercase()],
        };
        Self {
            keys: (keys.iter().map(|key| Finder::new(key).into_owned())).collect(),
            lowered: Vec::new(),
        }
    }

    /// The last first.
    pub fn lines_in(&mut self, block: &[u8]) -> Vec<Range<usize>> {
        self.lowered.clear();
        self.lowered
            .extend(block.iter().map(u8::to_ascii_lowercase));
        let mut lines = Vec::new();
        for key in &self.keys {
            let mut from = 0;
            while from < block.len()
                && let Some(found) = key.find(&self.lowered[from..])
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

/// A letter in both cases, each as it is and as an escape.
fn spellings(letter: char) -> Vec<String> {
    let mut spellings = Vec::new();
    for case in letter.to_uppercase().take(1).chain([letter]) {
        let unit = case.encode_utf16(&mut [0; 2])[0];
        spellings.push(case.to_ascii_lowercase().to_string());
        spellings.push(format!("\\u{unit:04x}"));
    }
    spellings
}
