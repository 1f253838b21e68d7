//! A conversation, as it is read from an agent's own transcript: a page at a time, newest first.

use serde::{Deserialize, Serialize};

use super::{CueId, Outcome};

/// One prompt, and what came of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    /// Where it starts in its transcript. It tells the turns of one conversation apart.
    pub offset: u64,
    /// Empty for a turn that the agent began by itself.
    pub prompt: String,
    pub reply: Option<String>,
    /// `None` while it runs, and if nothing recorded how it ended.
    pub outcome: Option<Outcome>,
    /// The agent's words on why it did not complete.
    pub cause: Option<String>,
    pub cue: Option<CueId>,
    /// Of its prompt and of its last record, in seconds since 1970.
    pub time: Option<f64>,
    pub last_time: Option<f64>,
    /// The time of the next turn's prompt, while the turn is being read.
    #[serde(skip)]
    pub next_time: Option<f64>,
    /// The checks that ran after it, oldest first.
    #[serde(default)]
    pub checks: Vec<super::CheckRun>,
}

/// Where to go on reading.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bookmark {
    /// Stands for the file, since the agent may move on to another between two pages.
    pub transcript: u32,
    pub offset: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TurnQuery {
    /// `None` starts at the newest turn.
    pub before: Option<Bookmark>,
    pub most: usize,
    /// Only the turns with this in their prompt or reply.
    pub find: Option<Phrase>,
}

/// It may hold fewer turns than were asked for, or none, although older ones follow.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TurnPage {
    /// Newest first.
    pub turns: Vec<Turn>,
    pub older: Option<Bookmark>,
    /// Whether the agent is in a turn.
    pub busy: bool,
}

/// Text to search for. Case is ignored unless it has a capital.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Phrase(pub String);

impl Phrase {
    pub fn ignores_case(&self) -> bool {
        !self.0.contains(char::is_uppercase)
    }

    /// Where it first is in `text`.
    pub fn find(&self, text: &str) -> Option<usize> {
        if !self.ignores_case() {
            return text.find(&self.0);
        }
        if text.is_ascii() || self.0.is_ascii() {
            return text.to_ascii_lowercase().find(&self.0);
        }
        let wanted: String = self.0.chars().map(fold).collect();
        let folded: String = text.chars().map(fold).collect();
        let before = folded[..folded.find(&wanted)?].chars().count();
        text.char_indices().nth(before).map(|(at, _)| at)
    }

    pub fn is_in(&self, turn: &Turn) -> bool {
        let mut texts = turn.reply.iter().chain([&turn.prompt]);
        texts.any(|text| self.find(text).is_some())
    }

    /// The line of `text` that holds it, cut to what is near it.
    pub fn excerpt(&self, text: &str) -> Option<String> {
        const BEFORE: usize = 40;
        const LENGTH: usize = 160;
        let at = self.find(text)?;
        let start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
        let skipped = text[start..at].chars().count().saturating_sub(BEFORE);
        let mut rest = text[start..].lines().next()?.chars().skip(skipped);
        let near: String = rest.by_ref().take(LENGTH).collect();
        let dots = |is_cut: bool| if is_cut { "…" } else { "" };
        let (head, tail) = (dots(skipped > 0), dots(rest.next().is_some()));
        Some(format!("{head}{}{tail}", near.trim()))
    }
}

/// One character for one, so that a place in the folded text is a place in the text.
fn fold(letter: char) -> char {
    match letter {
        'ς' => 'σ',
        _ => letter.to_lowercase().next().unwrap_or(letter),
    }
}
