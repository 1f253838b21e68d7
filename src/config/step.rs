//! A command's step as it is written: a text, or a table for a check or a wait.

use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self};

use crate::protocol::{Otherwise, ShellCheck, Step};

const USUAL_TRIES: i64 = 3;

#[derive(Clone)]
pub(super) enum Written {
    Text(String),
    Table(Table),
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Table {
    check: Option<String>,
    fix: Option<String>,
    tries: Option<i64>,
    timeout: Option<i64>,
    wait: Option<String>,
}

/// Unlike an untagged enum, this keeps the place and the name of a misspelt key.
impl<'de> Deserialize<'de> for Written {
    fn deserialize<D: de::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Written;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("a text, or a table with `check` or `wait`")
            }

            fn visit_str<E>(self, text: &str) -> Result<Written, E> {
                Ok(Written::Text(text.to_owned()))
            }

            fn visit_map<M: de::MapAccess<'de>>(self, map: M) -> Result<Written, M::Error> {
                Table::deserialize(MapAccessDeserializer::new(map)).map(Written::Table)
            }
        }
        from.deserialize_any(Visitor)
    }
}

impl Written {
    pub fn check(self) -> Result<Step, &'static str> {
        let table = match self {
            Self::Text(text) => return Ok(Step::Text(text)),
            Self::Table(table) => table,
        };
        let has_more = table.fix.is_some() || table.tries.or(table.timeout).is_some();
        let command = match (table.check, table.wait) {
            (Some(command), None) if !command.trim().is_empty() => command,
            (None, Some(_)) if has_more => {
                return Err("`fix`, `tries` and `timeout` belong to a `check`");
            }
            (None, Some(whom)) if whom.trim().eq_ignore_ascii_case("me") => {
                return Ok(Step::Person);
            }
            (None, Some(_)) => return Err("a step can only have `wait = \"me\"`"),
            _ => return Err("give a step either a command as `check`, or `wait = \"me\"`"),
        };
        let otherwise = match (table.fix, table.tries.unwrap_or(USUAL_TRIES)) {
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
            None => ShellCheck::USUAL_SECONDS,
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
