//! Reads text and TOML files, with errors that fit on one line and say where to look.

use std::fmt::Display;
use std::io::{ErrorKind, Read};
use std::path::Path;

use anyhow::{Error, Result, anyhow};
use serde::de::DeserializeOwned;
use toml::Spanned;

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
    toml::from_str(text).map_err(|error| {
        let source = Source { path, text };
        let offset = error.span().map_or(0, |span| span.start);
        let message = error.message();
        let mut quoted = message.split('`').skip(1).step_by(2);
        let fault = if message.starts_with("unknown field") {
            let name = quoted.next().unwrap_or_default();
            let mut top_level = super::settings::DEFAULTS
                .lines()
                .take_while(|line| !line.starts_with('['));
            let in_table = text
                .lines()
                .take(line_at(text.as_bytes(), offset))
                .any(|line| line.starts_with('['));
            if in_table && top_level.any(|line| line.starts_with(&format!("{name} = "))) {
                format!("`{name}` belongs at the top of config.toml, above the first [table]")
            } else {
                unknown("setting", name, quoted)
            }
        } else {
            let fault = match message.starts_with("unknown variant") {
                true => unknown("value", quoted.next().unwrap_or_default(), quoted),
                false => message.to_owned(),
            };
            match source.setting_at(offset) {
                Some(setting) => format!("`{setting}`: {fault}"),
                None => fault,
            }
        };
        source.error_at(offset, fault)
    })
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
        parse_toml(self.path, self.text)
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
