//! Tolerates unambiguous mistakes in TOML files: a name in the wrong letter case, and quotes around a
//! number or a boolean.

use std::ops::Range;

use serde::de::DeserializeOwned;

/// The limit on the bytes parsed for one file, over all passes. Each correction parses the file again.
const MAX_BYTES_PARSED: usize = 16 << 20;

/// Normalizes the name of a setting, action, theme or colour for comparison: lower case, with `_` for `-`
/// and spaces.
pub(super) fn normalize_name(name: &str) -> String {
    name.trim().to_ascii_lowercase().replace(['-', ' '], "_")
}

/// Parses `text`, and corrects tolerated mistakes in place. Corrections keep the text's length, so error
/// offsets also apply to the original.
pub(super) fn parse<T: DeserializeOwned>(text: &mut String) -> Result<T, toml::de::Error> {
    let mut passes_left = MAX_BYTES_PARSED / text.len().max(1024);
    loop {
        match toml::from_str(text) {
            Err(error) if passes_left > 0 && correct_mistake(text, &error).is_some() => {
                passes_left -= 1
            }
            result => return result,
        }
    }
}

/// Extracts the unknown name and the valid names from serde's "unknown field" or "unknown variant" message.
pub(super) fn parse_unknown_name_error(
    message: &str,
) -> Option<(&str, impl Iterator<Item = &str>)> {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let name = quoted.next()?;
    message.starts_with("unknown ").then_some((name, quoted))
}

/// Corrects the mistake that `error` points at. Returns `None` if it is not a tolerated mistake.
fn correct_mistake(text: &mut String, error: &toml::de::Error) -> Option<()> {
    let (span, message) = (error.span()?, error.message());
    let written = text.get(span.clone())?;
    let normalized = normalize_name(written.trim_matches(['"', '\'']));
    if let Some((_, mut valid)) = parse_unknown_name_error(message) {
        let name = valid.find(|name| normalize_name(name) == normalized)?;
        return replace_name(text, span, name);
    }
    let expected = message.strip_prefix("invalid type: string ")?;
    let fits = match expected.rsplit_once(", expected ")?.1 {
        "a boolean" => normalized.parse::<bool>().is_ok(),
        "i64" | "u8" | "u16" | "u32" | "u64" | "usize" => normalized.parse::<u64>().is_ok(),
        _ => false,
    };
    if fits {
        overwrite(text, span, &normalized)
    } else {
        None
    }
}

/// Replaces the key or string at `span` with `name`, quoted if the original was quoted.
pub(super) fn replace_name(text: &mut String, span: Range<usize>, name: &str) -> Option<()> {
    if text.get(span.clone())?.starts_with(['"', '\'']) {
        overwrite(text, span, &format!("'{name}'"))
    } else {
        overwrite(text, span, name)
    }
}

/// Replaces the text at `span` with `new`, padded with spaces to the same length. Returns `None` if `new`
/// does not fit or nothing would change.
fn overwrite(text: &mut String, span: Range<usize>, new: &str) -> Option<()> {
    let padded = new.to_owned() + &" ".repeat(span.len().checked_sub(new.len())?);
    (text[span.clone()] != padded).then(|| text.replace_range(span, &padded))
}

/// Describes the first character in `line` that is invisible or only looks like TOML syntax, such as a
/// curly quote pasted from a web page.
pub(super) fn describe_lookalike_character(line: &str) -> Option<String> {
    line.chars().find_map(|c| {
        let (what, remedy) = match c {
            '\u{a0}' | '\u{202f}' => ("a no-break space", "type a plain space"),
            '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => {
                ("an invisible character", "delete it")
            }
            '‘' | '’' | '“' | '”' | '„' => ("a curly quote", "type a straight one"),
            _ if c.is_whitespace() && !c.is_ascii() => ("an unusual space", "type a plain one"),
            _ => return None,
        };
        Some(format!(
            "the line holds {what} (U+{:04X}); {remedy}",
            c as u32
        ))
    })
}
