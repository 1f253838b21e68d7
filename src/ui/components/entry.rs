//! A row of a list, and the fuzzy search over rows.

use std::cmp::Reverse;

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use crate::config::Role;
use crate::ui::command::UiCommand;
use crate::ui::keys::MenuKey;

#[derive(Clone)]
pub struct ListEntry {
    /// Identifies it from one draw to the next, and among pins and recents.
    pub key: String,
    pub section: &'static str,
    pub icon: Option<(&'static str, Role)>,
    pub label: String,
    pub detail: String,
    /// Words that find it and are not shown.
    pub synonyms: String,
    /// At the right: its key, or where it comes from.
    pub tag: String,
    /// Shown under the list while it is chosen, if the detail is not enough.
    pub preview: Option<String>,
    pub ui_command: UiCommand,
    /// Whether choosing it leaves the list open.
    pub keeps_list_open: bool,
    pub buttons: Vec<EntryButton>,
}

#[derive(Clone)]
pub struct EntryButton {
    pub key: MenuKey,
    pub label: &'static str,
    pub ui_command: UiCommand,
}

impl ListEntry {
    pub fn new(
        section: &'static str,
        key: impl Into<String>,
        label: impl Into<String>,
        ui_command: UiCommand,
    ) -> Self {
        Self {
            key: key.into(),
            section,
            icon: None,
            label: label.into(),
            detail: String::new(),
            synonyms: String::new(),
            tag: String::new(),
            preview: None,
            ui_command,
            keeps_list_open: false,
            buttons: Vec::new(),
        }
    }

    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self {
            detail: detail.into(),
            ..self
        }
    }

    pub fn synonyms(self, synonyms: String) -> Self {
        Self { synonyms, ..self }
    }

    pub fn tag(self, tag: impl Into<String>) -> Self {
        Self {
            tag: tag.into(),
            ..self
        }
    }

    pub fn with_button(mut self, key: MenuKey, label: &'static str, ui_command: UiCommand) -> Self {
        self.buttons.push(EntryButton {
            key,
            label,
            ui_command,
        });
        self
    }

    pub fn keeping_list_open(self) -> Self {
        Self {
            keeps_list_open: true,
            ..self
        }
    }
}

/// Moves the entries with these keys to the front, in that order, under one heading.
pub fn move_to_front(entries: &mut [ListEntry], keys: &[String], section: &'static str) {
    let place = |entry: &ListEntry| keys.iter().position(|key| *key == entry.key);
    entries.sort_by_cached_key(|entry| place(entry).unwrap_or(usize::MAX));
    for entry in entries
        .iter_mut()
        .take_while(|entry| place(entry).is_some())
    {
        entry.section = section;
    }
}

/// How well an entry matches, from the worst to the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum MatchQuality {
    Substring,
    FuzzyLabel,
    SynonymPrefixes,
    DetailWords,
    LabelPrefixes,
    SynonymWords,
    LabelWords,
    ExactLabel,
}

fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// The fit of an entry that has all the wanted words, or words that start with them.
fn match_by_words(entry: &ListEntry, wanted: &[String]) -> Option<MatchQuality> {
    let has = |texts: &[&str], whole: bool| {
        let words = words(&texts.join(" "));
        let found = |wanted: &String| {
            let fits = |word: &String| word == wanted || !whole && word.starts_with(wanted);
            words.iter().any(fits)
        };
        !wanted.is_empty() && wanted.iter().all(found)
    };
    let (label, synonyms) = (entry.label.as_str(), entry.synonyms.as_str());
    let fits: [(MatchQuality, &[&str], bool); 5] = [
        (MatchQuality::LabelWords, &[label], true),
        (MatchQuality::SynonymWords, &[label, synonyms], true),
        (MatchQuality::LabelPrefixes, &[label], false),
        (MatchQuality::DetailWords, &[label, &entry.detail], true),
        (MatchQuality::SynonymPrefixes, &[label, synonyms], false),
    ];
    let best = fits
        .into_iter()
        .find(|(_, texts, whole)| has(texts, *whole));
    best.map(|(quality, ..)| quality)
}

/// The best matches first: whole words, then their starts, then scattered letters.
pub fn search(entries: Vec<ListEntry>, query: &str, recent: &[String]) -> Vec<ListEntry> {
    const RECENT_BONUS: u32 = 16;
    let mut matcher = Matcher::new(Config::DEFAULT);
    matcher.config.prefer_prefix = true;
    let pattern = |kind| Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, kind);
    let (fuzzy, substring) = (pattern(AtomKind::Fuzzy), pattern(AtomKind::Substring));
    let mut chars = Vec::new();
    let mut score = |pattern: &Pattern, text: &str| {
        pattern.score(Utf32Str::new(text, &mut chars), &mut matcher)
    };
    let wanted = words(query);
    // A sign such as `/` asks for the labels that have it.
    let by_words = query.starts_with(char::is_alphanumeric);
    let mut rank = |entry: &ListEntry| {
        let is_exact = entry
            .label
            .trim_start_matches(['/', '$'])
            .eq_ignore_ascii_case(query)
            || entry.label == query;
        let bonus = if recent.contains(&entry.key) {
            RECENT_BONUS
        } else {
            0
        };
        let fuzzy_score = score(&fuzzy, &entry.label);
        let quality = if is_exact {
            MatchQuality::ExactLabel
        } else if (by_words || fuzzy_score.is_some())
            && let Some(quality) = match_by_words(entry, &wanted)
        {
            quality
        } else if fuzzy_score.is_some() {
            MatchQuality::FuzzyLabel
        } else {
            score(&substring, &entry.detail).or_else(|| score(&substring, &entry.synonyms))?;
            MatchQuality::Substring
        };
        // Letters that happen to be in a label say nothing about a match that lies elsewhere.
        let points = match quality {
            MatchQuality::SynonymWords
            | MatchQuality::SynonymPrefixes
            | MatchQuality::DetailWords => 0,
            _ => fuzzy_score.unwrap_or(0),
        };
        Some((quality, points + bonus))
    };
    let mut ranked: Vec<_> = entries
        .into_iter()
        .filter_map(|entry| Some((rank(&entry)?, entry)))
        .collect();
    ranked.sort_by_cached_key(|(rank, _)| Reverse(*rank));
    ranked
        .into_iter()
        .map(|(_, entry)| ListEntry {
            section: "",
            ..entry
        })
        .collect()
}
