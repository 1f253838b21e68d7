//! The person's `notify_command`: a program and its arguments, which no shell reads.

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(untagged, expecting = "a command, or a list of its words")]
pub(super) enum Written {
    Line(String),
    Words(Vec<String>),
}

impl Written {
    pub(super) fn words(&self) -> Result<Vec<String>, String> {
        let line = match self {
            Self::Words(words) => return Ok(words.clone()),
            Self::Line(line) => line,
        };
        let words = shlex::split(line).ok_or("a quote is not closed")?;
        let is_operator = |word: &&String| word.starts_with(['|', '>', '<', '&', ';']);
        match words.iter().find(is_operator) {
            Some(operator) => Err(format!(
                "no shell runs it, so `{operator}` would do nothing; write [\"sh\", \"-c\", {line:?}]"
            )),
            None => Ok(words),
        }
    }
}
