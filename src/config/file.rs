//! Reads text and TOML files. Each error fits on one line, and names the file and, if known, the line.

use std::fmt::Display;
use std::io::{ErrorKind, Read};
use std::path::Path;

use anyhow::{Error, Result, anyhow};
use serde::de::DeserializeOwned;
use toml::Spanned;

use super::spelling;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// Reads a regular UTF-8 file of at most 1 MiB. Removes a byte order mark, and converts CRLF to LF.
pub fn read_text(path: &Path) -> Result<String> {
    let file_error = |cause: &dyn Display| anyhow!("{}: {cause}", path.display());
    // Opening a named pipe would block until somebody writes to it.
    if !path.metadata().map_err(|e| file_error(&e))?.is_file() {
        return Err(file_error(&"not a regular file"));
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|e| file_error(&e))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(file_error(&"larger than 1 MiB"));
    }
    let text = String::from_utf8(bytes).map_err(|e| {
        let line = line_at(e.as_bytes(), e.utf8_error().valid_up_to());
        anyhow!("{}:{line}: not UTF-8 text", path.display())
    })?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// Parses TOML. An error names the file and the line, and for a misspelt name, suggests the nearest valid
/// one.
pub fn parse_toml<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    SourceFile { path, text }.parse()
}

/// Checks that `text` parses as a `T`, and returns the text with letter case and quoted numbers corrected.
pub fn corrected<T: DeserializeOwned>(path: &Path, text: &str) -> Result<String> {
    let mut corrected = text.to_owned();
    spelling::parse::<T>(&mut corrected)
        .map_err(|error| SourceFile { path, text }.describe_parse_error(&error))?;
    Ok(corrected)
}

/// Whether nothing exists at `path`. A broken symlink counts as present, so that reading it reports an
/// error.
pub(super) fn is_absent(path: &Path) -> bool {
    matches!(path.symlink_metadata(), Err(e) if e.kind() == ErrorKind::NotFound)
}

/// Builds the message "unknown `kind` `name`", with the most similar of the `valid` names as a suggestion.
pub(super) fn unknown_name_message<'a>(
    kind: &str,
    name: &str,
    valid: impl Iterator<Item = &'a str>,
) -> String {
    let lower = name.to_lowercase();
    let similarity = |other: &str| {
        strsim::jaro_winkler(&lower, other) + strsim::normalized_damerau_levenshtein(&lower, other)
    };
    match valid.max_by(|a, b| similarity(a).total_cmp(&similarity(b))) {
        Some(nearest) => format!("unknown {kind} `{name}`; did you mean `{nearest}`?"),
        None => format!("unknown {kind} `{name}`"),
    }
}

/// A TOML file's path and text, kept so that errors can name the file and the line.
#[derive(Clone, Copy)]
pub(super) struct SourceFile<'a> {
    pub path: &'a Path,
    pub text: &'a str,
}

impl SourceFile<'_> {
    /// Parses the text, tolerating wrong letter case and quoted numbers.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        spelling::parse(&mut self.text.to_owned())
            .map_err(|error| self.describe_parse_error(&error))
    }

    /// Rewrites a TOML parser error as a one-line message for the user.
    fn describe_parse_error(&self, error: &toml::de::Error) -> Error {
        let offset = error.span().map_or(0, |span| span.start);
        let line = line_at(self.text.as_bytes(), offset);
        let parser_message = error.message();
        let message = match spelling::parse_unknown_name_error(parser_message) {
            Some((name, valid)) if parser_message.starts_with("unknown field") => {
                let misplaced = self.misplaced_setting_hint(name, line);
                let message =
                    misplaced.unwrap_or_else(|| unknown_name_message("setting", name, valid));
                return self.error_at(offset, message);
            }
            Some((name, valid)) if parser_message.starts_with("unknown variant") => {
                unknown_name_message("value", name, valid)
            }
            _ => self.lookalike_hint(line).unwrap_or_else(|| {
                parser_message
                    .replace("expected i64", "expected a whole number")
                    .replace("expected a boolean", "expected true or false")
                    .replace("expected a sequence", "expected a list in [brackets]")
            }),
        };
        match self.setting_at(offset) {
            Some(setting) => self.error_at(offset, format!("`{setting}`: {message}")),
            None => self.error_at(offset, message),
        }
    }

    /// Returns a hint if `name` is a top-level setting that was written below a `[table]` header.
    fn misplaced_setting_hint(&self, name: &str, line: usize) -> Option<String> {
        let is_header = |line: &str| line.starts_with('[');
        let start = format!("{} = ", spelling::normalize_name(name));
        let defaults = super::settings::DEFAULT_CONFIG_TOML.lines();
        let mut top_level = defaults.take_while(|line| !is_header(line));
        let in_table = self.text.lines().take(line).any(is_header);
        (in_table && top_level.any(|line| line.starts_with(&start)))
            .then(|| format!("`{name}` belongs at the top of config.toml, above the first [table]"))
    }

    /// Returns a hint if the line contains a character such as a curly quote. Such characters are valid
    /// inside strings, so the hint is given only if the file has a syntax error.
    fn lookalike_hint(&self, line: usize) -> Option<String> {
        self.text.parse::<toml::Table>().err()?;
        spelling::describe_lookalike_character(self.text.lines().nth(line - 1)?)
    }

    /// Builds an error that points at the line of `spanned`.
    pub fn error<T>(&self, spanned: &Spanned<T>, message: impl Display) -> Error {
        self.error_at(spanned.span().start, message)
    }

    /// Builds a `path:line: message` error for a byte offset.
    fn error_at(&self, offset: usize, message: impl Display) -> Error {
        let line = line_at(self.text.as_bytes(), offset);
        let located = format!("{}:{line}: {message}", self.path.display());
        Error::msg(located.replace(char::is_control, " "))
    }

    /// Returns the key of the `key = value` line that contains this byte offset.
    fn setting_at(&self, offset: usize) -> Option<&str> {
        let line = line_at(self.text.as_bytes(), offset);
        let name = self.text.lines().nth(line - 1)?.split_once('=')?.0.trim();
        let is_key_character = |c: char| c.is_alphanumeric() || "_-.".contains(c);
        (!name.is_empty() && name.chars().all(is_key_character)).then_some(name)
    }
}

/// Returns the 1-based number of the line that contains a byte offset.
fn line_at(bytes: &[u8], offset: usize) -> usize {
    1 + bytes.iter().take(offset).filter(|&&b| b == b'\n').count()
}
