//! Runs `gh`, and makes what it prints safe to show.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::git::run::{CallerEnv, Git, lossy};
use crate::system::find_program;

const CALL_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_LINE_CHARS: usize = 400;

/// Runs `gh` in a checkout, without prompts or colour.
pub struct Gh<'a> {
    pub git: &'a Git<'a>,
    pub env: &'a CallerEnv,
}

impl Gh<'_> {
    pub fn text(&self, args: &[&str]) -> Result<String> {
        let Git {
            off_loop, folder, ..
        } = self.git;
        let program = find_program(off_loop, "gh", self.env.get("PATH"), folder)
            .context("a pull request needs GitHub's `gh`, which is not installed")?;
        let mut command = Command::new(program);
        command
            .envs(self.env)
            .env("GH_PROMPT_DISABLED", "1")
            .env("GH_NO_UPDATE_NOTIFIER", "1")
            .env("NO_COLOR", "1")
            .env_remove("CLICOLOR_FORCE")
            .env_remove("GH_FORCE_TTY")
            .args(args)
            .current_dir(folder);
        let output = off_loop.with_timeout(CALL_TIMEOUT).run(&mut command)?;
        if !output.status.success() {
            bail!("gh: {}", one_line(&lossy(&output.stderr)));
        }
        Ok(lossy(&output.stdout))
    }

    pub fn json(&self, args: &[&str]) -> Result<Value> {
        serde_json::from_str(&self.text(args)?).context("gh printed no JSON")
    }
}

/// Returns a JSON string, or "" for any other value.
pub fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Returns the items of a JSON array, or none for any other value.
pub fn items_of(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Removes what an agent would get but a person would not see: escape sequences, control characters other
/// than newline, and characters that take no space or reorder the text.
pub fn visible(text: &str) -> String {
    use unicode_width::UnicodeWidthChar;
    let is_accent =
        |c: char| ('\u{300}'..'\u{1100}').contains(&c) && !matches!(c, '\u{34f}' | '\u{61c}');
    let mut shown = String::new();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\x1b' if chars.next_if_eq(&'[').is_some() => {
                while chars.next_if(|c| (' '..='?').contains(c)).is_some() {}
                chars.next_if(char::is_ascii_alphabetic);
            }
            '\n' | '\u{2028}' | '\u{2029}' => shown.push('\n'),
            '\t' => shown.push_str("    "),
            _ if c.width().is_some_and(|width| width > 0 || is_accent(c)) => shown.push(c),
            _ => {}
        }
    }
    shown
}

/// Returns [`visible`] text as one line of limited length.
pub fn one_line(text: &str) -> String {
    let text = visible(text);
    let words: Vec<_> = text.split_whitespace().collect();
    words.join(" ").chars().take(MAX_LINE_CHARS).collect()
}
