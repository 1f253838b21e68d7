//! The `notify_command` setting: a program and its arguments, which are run without a shell.

use serde::Deserialize;

/// The `notify_command` setting as written in the config.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a command, or a list of its words")]
pub(super) enum RawNotifyCommand {
    /// One string, which is split with shell quoting rules.
    Line(String),
    /// A list of the program and its arguments.
    Words(Vec<String>),
}

impl RawNotifyCommand {
    /// Returns the program and its arguments. Rejects shell operators in a string, because no shell would
    /// interpret them.
    pub(super) fn to_arguments(&self) -> Result<Vec<String>, String> {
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
