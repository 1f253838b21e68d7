//! A regular expression that is checked when its profile is read.

use std::cell::Cell;
use std::ops::Deref;
use std::sync::OnceLock;

use regex_lite::Regex;
use serde::{Deserialize, Serialize};

/// A regular expression that is validated when a profile is parsed, and compiled for use on first use.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern {
    source: String,
    unanchored: OnceLock<Box<Regex>>,
    /// The same expression anchored at both ends, for `matches_whole`.
    anchored: OnceLock<Option<Box<Regex>>>,
    /// The same expression anchored at its start, for `match_len_at_start`.
    start_anchored: OnceLock<Option<Box<Regex>>>,
}

thread_local! { static SKIP_VALIDATION: Cell<bool> = const { Cell::new(false) }; }

/// Runs `read` with pattern validation turned off. This is for the shipped profiles, which a test
/// validates: compiling all their patterns would slow every start.
pub fn without_validation<T>(read: impl FnOnce() -> T) -> T {
    SKIP_VALIDATION.set(true);
    let read = read();
    SKIP_VALIDATION.set(false);
    read
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        if !SKIP_VALIDATION.get() {
            Regex::new(&source)
                .map_err(|error| format!("`{source}` is not a valid pattern: {error}"))?;
        }
        Ok(Self {
            source,
            unanchored: OnceLock::new(),
            anchored: OnceLock::new(),
            start_anchored: OnceLock::new(),
        })
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.source
    }
}

impl Deref for Pattern {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        self.unanchored
            .get_or_init(|| Box::new(Regex::new(&self.source).expect("a checked pattern")))
    }
}

impl Pattern {
    pub fn matches_whole(&self, text: &str) -> bool {
        // Most conditions on a record are one plain word, and each record meets dozens of them.
        if (self.source.bytes()).all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            return self.source == text;
        }
        // A search would stop at the first alternative that matches, which may be too short.
        let anchored = self.anchored.get_or_init(|| self.anchor(r"\z"));
        anchored.as_ref().is_some_and(|regex| regex.is_match(text))
    }

    /// The length in bytes of a match at the very start of `text`.
    pub fn match_len_at_start(&self, text: &str) -> Option<usize> {
        let anchored = self.start_anchored.get_or_init(|| self.anchor(""));
        Some(anchored.as_ref()?.find(text)?.end())
    }

    /// Compiles the expression so that it must match at the start of a text, and be followed by `end`.
    fn anchor(&self, end: &str) -> Option<Box<Regex>> {
        // The flag and the line break match nothing. They end a comment, which `(?x)` allows there.
        let regex = Regex::new(&format!("\\A(?:{}(?x)\n){end}", self.source));
        regex.ok().map(Box::new)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_anchored_match_counts_only_at_the_start_whatever_the_pattern_ends_with() {
        for source in ["> |>> ", "(?x) >\\x20 # the prompt"] {
            let pattern = Pattern::try_from(source.to_owned()).unwrap();
            assert_eq!(pattern.match_len_at_start("> text"), Some(2), "{source}");
            assert_eq!(pattern.match_len_at_start(" > text"), None, "{source}");
            assert!(pattern.matches_whole("> ") && !pattern.matches_whole("> \n"));
        }
    }
}
