//! A conversation, as it is read from an agent's own transcript: a page at a time, newest first.

use serde::{Deserialize, Serialize};

use super::{CueId, Outcome};

/// One prompt, with the agent's reply and the outcome.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    /// Where the turn starts in the transcript. This identifies it within its conversation.
    pub offset: u64,
    /// The prompt's text. Empty for a turn that the agent began by itself.
    pub prompt: String,
    pub reply: Option<String>,
    /// How the turn ended. `None` while it runs, or if that was not recorded.
    pub outcome: Option<Outcome>,
    /// The agent's explanation of why the turn did not complete.
    pub cause: Option<String>,
    /// The cue that began the turn.
    pub cue: Option<CueId>,
    /// When the prompt was recorded, in seconds since 1970.
    pub time: Option<f64>,
    /// When the turn's last record was written, in seconds since 1970.
    pub last_time: Option<f64>,
    /// The time of the next turn's prompt, while the turn is being read.
    #[serde(skip)]
    pub next_time: Option<f64>,
    /// The checks that ran after the turn, oldest first.
    #[serde(default)]
    pub checks: Vec<super::CheckRun>,
}

/// A pagination cursor: the position in a transcript at which the next page starts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnCursor {
    /// Identifies the transcript file, since the agent may switch to another between two pages.
    pub transcript: u32,
    pub offset: u64,
}

/// A request for one page of turns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TurnQuery {
    /// Where the page starts. `None` starts at the newest turn.
    pub before: Option<TurnCursor>,
    /// The maximum number of turns to return.
    pub most: usize,
    /// If set, only turns with this text in their prompt or reply are returned.
    pub find: Option<Phrase>,
}

/// One page of turns. It may hold fewer than were asked for, or none, even if older turns remain.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TurnPage {
    /// The turns, newest first.
    pub turns: Vec<Turn>,
    /// The cursor for the next page, if there is one.
    pub older: Option<TurnCursor>,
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

    /// The byte offset of the first match in `text`.
    pub fn find(&self, text: &str) -> Option<usize> {
        if !self.ignores_case() {
            return text.find(&self.0);
        }
        if text.is_ascii() || self.0.is_ascii() {
            return text.to_ascii_lowercase().find(&self.0);
        }
        let wanted: String = self.0.chars().map(fold_case).collect();
        let folded: String = text.chars().map(fold_case).collect();
        let before = folded[..folded.find(&wanted)?].chars().count();
        text.char_indices().nth(before).map(|(at, _)| at)
    }

    pub fn is_in(&self, turn: &Turn) -> bool {
        let mut texts = turn.reply.iter().chain([&turn.prompt]);
        texts.any(|text| self.find(text).is_some())
    }

    /// The line of `text` with the first match, shortened to the part around the match.
    pub fn excerpt(&self, text: &str) -> Option<String> {
        const MAX_CHARS_BEFORE: usize = 40;
        const MAX_CHARS: usize = 160;
        let at = self.find(text)?;
        let start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
        let skipped = text[start..at]
            .chars()
            .count()
            .saturating_sub(MAX_CHARS_BEFORE);
        let mut rest = text[start..].lines().next()?.chars().skip(skipped);
        let near: String = rest.by_ref().take(MAX_CHARS).collect();
        let dots = |is_cut: bool| if is_cut { "…" } else { "" };
        let (head, tail) = (dots(skipped > 0), dots(rest.next().is_some()));
        Some(format!("{head}{}{tail}", near.trim()))
    }
}

/// Lowercases a character to exactly one character, so that positions in the text are preserved.
fn fold_case(letter: char) -> char {
    match letter {
        'ς' => 'σ',
        _ => letter.to_lowercase().next().unwrap_or(letter),
    }
}
