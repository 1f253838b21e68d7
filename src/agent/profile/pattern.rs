//! A regular expression that is checked when its profile is read.

use std::ops::Deref;
use std::sync::OnceLock;

use regex_lite::Regex;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern(Regex, OnceLock<Option<Regex>>);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        Regex::new(&source)
            .map(|regex| Self(regex, OnceLock::new()))
            .map_err(|error| format!("`{source}` is not a valid pattern: {error}"))
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.as_str().to_owned()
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
        // A search would stop at the first alternative that matches, which may be too short.
        let anchored = self
            .1
            .get_or_init(|| Regex::new(&format!(r"\A(?:{})\z", self.as_str())).ok());
        anchored.as_ref().is_some_and(|regex| regex.is_match(text))
    }

    /// The length in bytes of a match at the very start of `text`.
    pub fn prefix_of(&self, text: &str) -> Option<usize> {
        self.find(text)
            .filter(|found| found.start() == 0)
            .map(|found| found.end())
    }
}
