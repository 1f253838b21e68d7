//! Forgives what can only mean one thing: a name's letter case, and quotes around a number.

use std::ops::Range;

use serde::de::DeserializeOwned;

/// Each correction costs one more pass over the file. This bounds all passes together.
const MOST_BYTES_PARSED: usize = 16 << 20;

/// The form in which the names of settings, actions, themes and colours are compared.
pub(super) fn folded(name: &str) -> String {
    name.trim().to_ascii_lowercase().replace(['-', ' '], "_")
}

/// Parses `text`, and corrects it on the way. Every byte keeps its offset.
pub(super) fn parse<T: DeserializeOwned>(text: &mut String) -> Result<T, toml::de::Error> {
    let mut passes_left = MOST_BYTES_PARSED / text.len().max(1024);
    loop {
        match toml::from_str(text) {
            Err(error) if passes_left > 0 && correct(text, &error).is_some() => passes_left -= 1,
            result => return result,
        }
    }
}

/// The name that serde did not know, and those that it would have known.
pub(super) fn unknown_name(message: &str) -> Option<(&str, impl Iterator<Item = &str>)> {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let name = quoted.next()?;
    message.starts_with("unknown ").then_some((name, quoted))
}

fn correct(text: &mut String, error: &toml::de::Error) -> Option<()> {
    let (span, message) = (error.span()?, error.message());
    let written = text.get(span.clone())?;
    let meant = folded(written.trim_matches(['"', '\'']));
    if let Some((_, mut valid)) = unknown_name(message) {
        let name = valid.find(|name| folded(name) == meant)?;
        return rename(text, span, name);
    }
    let expected = message.strip_prefix("invalid type: string ")?;
    let fits = match expected.rsplit_once(", expected ")?.1 {
        "a boolean" => meant.parse::<bool>().is_ok(),
        "i64" | "u8" | "u16" | "u32" | "u64" | "usize" => meant.parse::<u64>().is_ok(),
        _ => false,
    };
    if fits {
        overwrite(text, span, &meant)
    } else {
        None
    }
}

/// Puts `name` in place of the key or string at `span`.
pub(super) fn rename(text: &mut String, span: Range<usize>, name: &str) -> Option<()> {
    if text.get(span.clone())?.starts_with(['"', '\'']) {
        overwrite(text, span, &format!("'{name}'"))
    } else {
        overwrite(text, span, name)
    }
}

fn overwrite(text: &mut String, span: Range<usize>, new: &str) -> Option<()> {
    let padded = new.to_owned() + &" ".repeat(span.len().checked_sub(new.len())?);
    (text[span.clone()] != padded).then(|| text.replace_range(span, &padded))
}

/// Names a character of a line that looks like TOML's own, as word processors and web pages have.
pub(super) fn lookalike(line: &str) -> Option<String> {
    line.chars().find_map(|c| {
        let (what, mend) = match c {
            '\u{a0}' | '\u{202f}' => ("a no-break space", "type a plain space"),
            '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => {
                ("an invisible character", "delete it")
            }
            '‘' | '’' | '“' | '”' | '„' => ("a curly quote", "type a straight one"),
            _ if c.is_whitespace() && !c.is_ascii() => ("an unusual space", "type a plain one"),
            _ => return None,
        };
        Some(format!(
            "the line holds {what} (U+{:04X}); {mend}",
            c as u32
        ))
    })
}
