//! A task as it is ordered, and the name that it gets from its prompt.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::PaneRef;

/// The text of the last cue of a task, which sends nothing and waits for its check.
pub const TASK_END_LABEL: &str = "Finishing";
const MAX_NAME_WORDS: usize = 3;
const MAX_WORD_CHARS: usize = 16;
/// Words that do not tell one task from another.
const FILLER_WORDS: &str = "a add all also an and are as at be by can could create do for from i implement in \
    into is it its let lets make me my new of on or our please s should so some that the there this to us we when \
    with would you";

/// A prompt that gets a branch, a worktree and an agent of its own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NewTask {
    pub prompt: String,
    /// A folder in the repository.
    pub folder: PathBuf,
    /// The agent and its arguments. Empty means the agent that was last used in the repository.
    pub command: Vec<String>,
    /// The name of its branch and its pane.
    pub name: Option<String>,
    /// What its branch starts from and lands in.
    pub base: Option<String>,
    /// A pane that must finish first.
    pub after: Option<PaneRef>,
    /// Ignored files to copy into its worktree.
    pub copy: Vec<String>,
    /// The remote machine to run it on. `folder` may then be relative to its home folder.
    pub host: Option<String>,
}

/// Returns a branch name from a prompt's first words: "Add a sales tax" gives `sales-tax`.
pub fn name_from_prompt(prompt: &str) -> String {
    let line = prompt.lines().find(|it| it.contains(char::is_alphanumeric));
    let letters = line.unwrap_or_default().chars().take(500).nfkd();
    let is_accent = |c: &char| ('\u{300}'..='\u{36f}').contains(c);
    let plain: String = letters.filter(|c| !is_accent(c)).nfc().collect();
    let plain = plain.to_lowercase();
    let is_telling = |word: &&str| !FILLER_WORDS.split(' ').any(|filler| filler == *word);
    let words: Vec<String> = (plain.split(|c: char| !c.is_alphanumeric()))
        .filter(|word| !word.is_empty())
        .filter(is_telling)
        .take(MAX_NAME_WORDS)
        .map(|word| word.chars().take(MAX_WORD_CHARS).collect())
        .collect();
    if words.is_empty() {
        "task".into()
    } else {
        words.join("-")
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_is_the_first_telling_words_of_any_prompt() {
        for (prompt, name) in [
            ("Add sales tax", "sales-tax"),
            (
                "\n  Please fix the Café's date-picker!\nMore",
                "fix-cafe-date",
            ),
            ("--force ../HEAD.lock", "force-head-lock"),
            ("結帳 버그", "結帳-버그"),
            ("Do it 🙂", "task"),
        ] {
            assert_eq!(super::name_from_prompt(prompt), name);
        }
    }
}
