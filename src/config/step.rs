//! Reads and writes the steps of a custom command. A step is a prompt string, or a table for a check or a
//! wait.

use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self};

use crate::protocol::{Otherwise, ShellCheck, Step};

/// The value of `tries` for a check that has a `fix` and does not set `tries`.
const DEFAULT_TRIES: i64 = ShellCheck::DEFAULT_TRIES as i64;

/// A step as written in a config file, before validation.
#[derive(Clone)]
pub(super) enum RawStep {
    Text(String),
    Table(StepTable),
}

/// A step written as a table. It must have either `check` or `wait`.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct StepTable {
    /// The shell command that must succeed before the next step runs.
    check: Option<String>,
    /// The prompt that is sent to the agent when the check fails.
    fix: Option<String>,
    /// With `fix`, the maximum number of times that the check runs.
    tries: Option<i64>,
    /// The check's time limit, in seconds.
    timeout: Option<i64>,
    /// Whom to wait for. The only valid value is `"me"`, the user.
    wait: Option<String>,
}

/// Implemented manually, because an untagged enum would lose the position and the name of a misspelt key.
impl<'de> Deserialize<'de> for RawStep {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl<'de> de::Visitor<'de> for Visitor {
            type Value = RawStep;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("a text, or a table with `check` or `wait`")
            }

            fn visit_str<E>(self, text: &str) -> Result<RawStep, E> {
                Ok(RawStep::Text(text.to_owned()))
            }

            fn visit_map<M: de::MapAccess<'de>>(self, map: M) -> Result<RawStep, M::Error> {
                StepTable::deserialize(MapAccessDeserializer::new(map)).map(RawStep::Table)
            }
        }
        deserializer.deserialize_any(Visitor)
    }
}

impl RawStep {
    /// Validates the step and converts it to a [`Step`].
    pub fn validate(self) -> Result<Step, &'static str> {
        let table = match self {
            Self::Text(text) => return Ok(Step::Text(text)),
            Self::Table(table) => table,
        };
        let has_check_options = table.fix.is_some() || table.tries.or(table.timeout).is_some();
        let command = match (table.check, table.wait) {
            (Some(command), None) if !command.trim().is_empty() => command,
            (None, Some(_)) if has_check_options => {
                return Err("`fix`, `tries` and `timeout` belong to a `check`");
            }
            (None, Some(whom)) if whom.trim().eq_ignore_ascii_case("me") => {
                return Ok(Step::Person);
            }
            (None, Some(_)) => return Err("a step can only have `wait = \"me\"`"),
            _ => return Err("give a step either a command as `check`, or `wait = \"me\"`"),
        };
        let otherwise = match (table.fix, table.tries.unwrap_or(DEFAULT_TRIES)) {
            (Some(text), tries @ 1..=20) => Otherwise::Fix {
                text,
                tries: tries as u8,
            },
            (None, _) if table.tries.is_some() => {
                return Err(
                    "`tries` needs a `fix`, since nothing changes between tries without one",
                );
            }
            (None, _) => Otherwise::Pause,
            _ => return Err("`tries` must be from 1 to 20"),
        };
        let seconds = match table.timeout {
            None => ShellCheck::DEFAULT_TIMEOUT_SECONDS,
            Some(seconds @ 1..=86_400) => seconds as u64,
            Some(_) => return Err("`timeout` must be from 1 to 86400 seconds"),
        };
        Ok(Step::Check(ShellCheck {
            command,
            seconds,
            otherwise,
        }))
    }
}

/// Converts a step back to the form that a config file uses.
pub(super) fn to_toml(step: &Step) -> toml::Value {
    let mut table = toml::Table::new();
    let mut set = |name: &str, value: toml::Value| table.insert(name.to_owned(), value);
    match step {
        Step::Text(text) => return text.as_str().into(),
        Step::Person => _ = set("wait", "me".into()),
        Step::Check(check) => {
            set("check", check.command.as_str().into());
            set("timeout", (check.seconds as i64).into());
            if let Otherwise::Fix { text, tries } = &check.otherwise {
                set("fix", text.as_str().into());
                set("tries", (*tries).into());
            }
        }
    }
    table.into()
}
