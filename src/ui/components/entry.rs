//! The entries of a list, and fuzzy search over them.

use std::cmp::Reverse;

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use crate::config::Role;
use crate::ui::command::UiCommand;
use crate::ui::keys::MenuKey;

/// One selectable row of a list.
#[derive(Clone)]
pub struct ListEntry {
    /// A stable id for the entry. The selection, the pins and the recent list refer to entries by
    /// it.
    pub key: String,
    /// The heading that the entry is listed under. Empty for none.
    pub section: &'static str,
    pub icon: Option<(&'static str, Role)>,
    pub label: String,
    /// Muted text after the label.
    pub detail: String,
    /// Extra search terms, which are not shown.
    pub synonyms: String,
    /// Muted text at the right edge, such as the entry's shortcut or origin.
    pub tag: String,
    /// Text shown under the list while the entry is selected. Defaults to `detail`.
    pub preview: Option<String>,
    /// What choosing the entry does.
    pub ui_command: UiCommand,
    /// Whether the list stays open after the entry is chosen.
    pub keeps_list_open: bool,
    pub buttons: Vec<EntryButton>,
}

/// A button that appears on the selected row of a list, such as Edit or Delete.
#[derive(Clone)]
pub struct EntryButton {
    /// The menu key that also presses the button.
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

/// Moves the entries with these keys to the front, in that order, under the heading `section`.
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

/// How well an entry matches a search, ordered from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum MatchQuality {
    /// Each word of the query occurs somewhere in the detail, or each somewhere in the synonyms.
    Substring,
    /// The query's letters occur in the label, in order.
    FuzzyLabel,
    /// Each word of the query starts a word of the label or the synonyms.
    SynonymPrefixes,
    /// Each word of the query is a word of the label or the detail.
    DetailWords,
    /// Each word of the query starts a word of the label.
    LabelPrefixes,
    /// Each word of the query is a word of the label or the synonyms.
    SynonymWords,
    /// Each word of the query is a word of the label.
    LabelWords,
    ExactLabel,
}

/// Splits text into lowercase alphanumeric words.
fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// Returns the best quality at which all `wanted` words match whole words or prefixes in the entry.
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

/// Returns the entries that match `query`, best first: whole words, then prefixes, then scattered
/// letters. Among matches of one quality, entries in `recent` get a bonus.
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
    // A query that starts with a symbol, such as `/`, should find labels that contain the symbol.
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
        // If the match is in the synonyms or the detail, the label's fuzzy score is only noise.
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
