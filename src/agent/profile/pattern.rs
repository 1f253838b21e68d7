//! A regular expression that is checked when its profile is read.

use std::ops::Deref;

use regex_lite::Regex;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        Regex::new(&source)
            .map(Self)
            .map_err(|error| format!("`{source}` is not a valid pattern: {error}"))
    }
}

impl Deref for Pattern {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        &self.0
    }
}

impl Pattern {
    pub fn matches_whole(&self, text: &str) -> bool {
        self.find(text)
            .is_some_and(|found| found.len() == text.len())
    }

    /// The length in bytes of a match at the very start of `text`.
    pub fn prefix_of(&self, text: &str) -> Option<usize> {
        self.find(text)
            .filter(|found| found.start() == 0)
            .map(|found| found.end())
    }
}
