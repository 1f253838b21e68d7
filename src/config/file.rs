//! Reads text and TOML files, with errors that fit on one line and say where to look.

use std::fmt::Display;
use std::io::{ErrorKind, Read};
use std::path::Path;

use anyhow::{Error, Result, anyhow};
use serde::de::DeserializeOwned;
use toml::Spanned;

use super::spelling;

const MOST_BYTES: u64 = 1 << 20;

/// Reads a regular file of at most 1 MiB, without its BOM and with plain line ends.
pub fn read_text(path: &Path) -> Result<String> {
    let fault = |what: &dyn Display| anyhow!("{}: {what}", path.display());
    // Opening a named pipe would block until somebody writes to it.
    if !path.metadata().map_err(|e| fault(&e))?.is_file() {
        return Err(fault(&"not a regular file"));
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|e| fault(&e))?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err(fault(&"larger than 1 MiB"));
    }
    let text = String::from_utf8(bytes).map_err(|e| {
        let line = line_at(e.as_bytes(), e.utf8_error().valid_up_to());
        anyhow!("{}:{line}: not UTF-8 text", path.display())
    })?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// Parses TOML. An error gives the file, the line, the fault and the nearest valid name.
pub fn parse_toml<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    Source { path, text }.parse()
}

/// Checks that the text is a `T`, and returns it with every name spelled as `T` has it.
pub fn corrected<T: DeserializeOwned>(path: &Path, text: &str) -> Result<String> {
    let mut corrected = text.to_owned();
    spelling::parse::<T>(&mut corrected).map_err(|error| Source { path, text }.explain(&error))?;
    Ok(corrected)
}

/// Whether nothing at all is at `path`. A broken link is there, and reading it says what is wrong.
pub(super) fn is_absent(path: &Path) -> bool {
    matches!(path.symlink_metadata(), Err(e) if e.kind() == ErrorKind::NotFound)
}

/// Says that `name` is no known `kind`, and which valid name is nearest.
pub(super) fn unknown<'a>(kind: &str, name: &str, valid: impl Iterator<Item = &'a str>) -> String {
    let lower = name.to_lowercase();
    let likeness = |other: &str| {
        strsim::jaro_winkler(&lower, other) + strsim::normalized_damerau_levenshtein(&lower, other)
    };
    match valid.max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) => format!("unknown {kind} `{name}`; did you mean `{nearest}`?"),
        None => format!("unknown {kind} `{name}`"),
    }
}

/// A file's text, kept to turn offsets into line numbers.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub path: &'a Path,
    pub text: &'a str,
}

impl Source<'_> {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        spelling::parse(&mut self.text.to_owned()).map_err(|error| self.explain(&error))
    }

    fn explain(&self, error: &toml::de::Error) -> Error {
        let offset = error.span().map_or(0, |span| span.start);
        let line = line_at(self.text.as_bytes(), offset);
        let message = error.message();
        let fault = match spelling::unknown_name(message) {
            Some((name, valid)) if message.starts_with("unknown field") => {
                let misplaced = self.misplaced(name, line);
                let fault = misplaced.unwrap_or_else(|| unknown("setting", name, valid));
                return self.error_at(offset, fault);
            }
            Some((name, valid)) if message.starts_with("unknown variant") => {
                unknown("value", name, valid)
            }
            _ => self.lookalike(line).unwrap_or_else(|| {
                message
                    .replace("expected i64", "expected a whole number")
                    .replace("expected a boolean", "expected true or false")
                    .replace("expected a sequence", "expected a list in [brackets]")
            }),
        };
        match self.setting_at(offset) {
            Some(setting) => self.error_at(offset, format!("`{setting}`: {fault}")),
            None => self.error_at(offset, fault),
        }
    }

    fn misplaced(&self, name: &str, line: usize) -> Option<String> {
        let is_header = |line: &str| line.starts_with('[');
        let start = format!("{} = ", spelling::folded(name));
        let defaults = super::settings::DEFAULTS.lines();
        let mut top_level = defaults.take_while(|line| !is_header(line));
        let in_table = self.text.lines().take(line).any(is_header);
        (in_table && top_level.any(|line| line.starts_with(&start)))
            .then(|| format!("`{name}` belongs at the top of config.toml, above the first [table]"))
    }

    /// Such characters are at home in strings, so they are blamed only for broken syntax.
    fn lookalike(&self, line: usize) -> Option<String> {
        self.text.parse::<toml::Table>().err()?;
        spelling::lookalike(self.text.lines().nth(line - 1)?)
    }

    pub fn error<T>(&self, place: &Spanned<T>, fault: impl Display) -> Error {
        self.error_at(place.span().start, fault)
    }

    fn error_at(&self, offset: usize, fault: impl Display) -> Error {
        let line = line_at(self.text.as_bytes(), offset);
        let message = format!("{}:{line}: {fault}", self.path.display());
        Error::msg(message.replace(char::is_control, " "))
    }

    fn setting_at(&self, offset: usize) -> Option<&str> {
        let line = line_at(self.text.as_bytes(), offset);
        let name = self.text.lines().nth(line - 1)?.split_once('=')?.0.trim();
        let plain = |c: char| c.is_alphanumeric() || "_-.".contains(c);
        (!name.is_empty() && name.chars().all(plain)).then_some(name)
    }
}

fn line_at(bytes: &[u8], offset: usize) -> usize {
    1 + bytes.iter().take(offset).filter(|&&b| b == b'\n').count()
}
