//! Prepares a cue's text for pasting into one agent, and recognises that text in the agent's input box.

use std::sync::Arc;
use std::time::Duration;

use unicode_normalization::UnicodeNormalization;

use super::attachments::{
    PathSegments, has_attachable_extension, is_paste_chip, strip_image_chips,
};
use super::{Draft, InputBox, Profile, SendRules};
use crate::protocol::{CUE_TOO_LONG, MAX_CUE_BYTES};

/// How many bytes at the end of a text are matched against the profile's `space_after` pattern.
const SPACE_AFTER_PATTERN_TAIL_BYTES: usize = 1024;

/// Removes a byte order mark, CRLF line ends and trailing whitespace. Rejects text that is empty, is too
/// long or contains control characters.
pub fn clean_text(text: &str) -> Result<String, String> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let text = text.trim_end();
    if text.len() > MAX_CUE_BYTES {
        return Err(CUE_TOO_LONG.into());
    }
    if text.is_empty() {
        return Err("the text is empty".into());
    }
    match text
        .chars()
        .find(|c| c.is_control() && !matches!(c, '\n' | '\t'))
    {
        Some(c) => Err(format!(
            "the text holds the control character U+{:04X}, which would act as a key",
            u32::from(c)
        )),
        None => Ok(text.to_owned()),
    }
}

/// Whether a cue is a prompt or a slash command, and whether a turn should follow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CueKind {
    Prompt,
    /// A command that may do its work without a turn, such as opening a picker.
    Command,
    /// A command that is expected to start a turn.
    TurnCommand,
}

/// What the agent's command popup must show before Enter, which runs its chosen row.
#[derive(Clone, Debug)]
enum PopupRequirement {
    Anything,
    /// The selected row must be this command.
    Row(String),
    /// The selected row must be none of these commands. For a path, which starts with `/`, the popup can
    /// briefly offer them.
    NoneOf(Vec<String>),
}

/// A cue's text, prepared for pasting into one agent.
#[derive(Clone, Debug)]
pub struct CueText {
    /// The exact text to paste, with any space that the agent needs.
    pub text_to_paste: String,
    pub kind: CueKind,
    /// Whether the cue is `/exit` or `/quit`, whose receipt is the agent's exit.
    pub exits_agent: bool,
    popup: PopupRequirement,
    /// The text, normalised for comparison with the screen.
    comparable_text: String,
    attachments: Option<PathSegments>,
    send_rules: Arc<SendRules>,
}

impl CueText {
    /// Prepares text that has passed [`clean_text`], or says why this agent must not be sent it.
    pub fn new(text: &str, profile: Option<&Profile>) -> Result<Self, String> {
        let mut cue = Self::from_user_text(text, profile);
        let Some(profile) = profile else {
            return Ok(cue);
        };
        Self::ensure_sendable(text, profile)?;
        let word = text
            .split_whitespace()
            .next()
            .filter(|word| text.starts_with(word))
            .unwrap_or_default();
        let name = word.strip_prefix('/').filter(|name| {
            name.chars()
                .all(|c| c.is_alphanumeric() || "-_:.".contains(c))
        });
        let built_in = profile.commands.get(word);
        cue.kind = match built_in {
            _ if name.is_none() => CueKind::Prompt,
            Some(_) if profile.starts_turn(text) => CueKind::TurnCommand,
            Some(_) => CueKind::Command,
            None => CueKind::TurnCommand,
        };
        cue.exits_agent = matches!(name, Some("exit" | "quit"));
        let bare = if word == text { name } else { None };
        if profile.send.space_after.as_ref().is_some_and(|ending| {
            ending.is_match(
                &text[text.floor_char_boundary(
                    text.len().saturating_sub(SPACE_AFTER_PATTERN_TAIL_BYTES),
                )..],
            )
        }) || profile.send.adds_space_after_custom_command
            && bare.is_some()
            && built_in.is_none()
        {
            cue.text_to_paste.push(' ');
        } else if !profile.input_box.popup_selection_signs.is_empty() {
            cue.popup = bare.map_or(PopupRequirement::Anything, |name| {
                PopupRequirement::Row(name.to_owned())
            });
        }
        // `/shot.png` is an image if it exists, and otherwise most agents call it an unknown command.
        if text.starts_with('/') && (name.is_none() || has_attachable_extension(word)) {
            let names = profile.commands.keys();
            let names = names.map(|name| name.trim_start_matches('/').to_owned());
            cue.popup = PopupRequirement::NoneOf(names.collect());
            if profile.send.space_before_path {
                cue.text_to_paste.insert(0, ' ');
            }
        }
        Ok(cue)
    }

    /// Fails, with the reason, if the profile forbids sending this text.
    pub fn ensure_sendable(text: &str, profile: &Profile) -> Result<(), String> {
        match profile
            .send
            .forbidden_texts
            .iter()
            .find(|refusal| refusal.text.is_match(text))
        {
            Some(refusal) => Err(format!("{} {}", profile.title, refusal.reason)),
            None => Ok(()),
        }
    }

    /// Wraps text that the user typed, which is pasted unchanged.
    pub fn from_user_text(text: &str, profile: Option<&Profile>) -> Self {
        let send_rules = profile
            .map(|profile| Arc::clone(&profile.send))
            .unwrap_or_default();
        let drawn = text.replace('\t', send_rules.tab_shown_as.as_deref().unwrap_or(" "));
        Self {
            text_to_paste: text.to_owned(),
            kind: CueKind::Prompt,
            exits_agent: false,
            popup: PopupRequirement::Anything,
            comparable_text: comparable_text(&drawn),
            attachments: PathSegments::split(&drawn, &send_rules),
            send_rules,
        }
    }

    /// The minimum delay between the paste and Enter.
    pub fn min_enter_delay(&self) -> Duration {
        Duration::from_millis(self.send_rules.min_enter_delay_ms)
    }

    /// Whether the box holds this text and nothing else.
    pub fn is_whole_draft(&self, input: &InputBox) -> bool {
        let InputBox::Draft(draft) = input else {
            return false;
        };
        let shown = comparable_text(&draft.before_caret);
        let whole = shown == self.comparable_text && !draft.before_caret.trim().is_empty();
        let tail = draft.is_multiline_or_scrolled
            && !shown.is_empty()
            && (self.comparable_text.ends_with(&shown)
                || self.send_rules.hides_last_char_of_full_row
                    && self.matches_clipped_draft(draft));
        // In vim's normal mode, the caret rests on the last character.
        let on_last = draft.after_caret.chars().count() == 1
            && !shown.is_empty()
            && self.comparable_text.strip_prefix(&shown) == Some(&draft.after_caret);
        let rewritten = self.matches_paste_chip(draft) || self.matches_with_attachments(draft);
        on_last
            || (whole || tail || rewritten) && draft.after_caret.trim().is_empty()
            || self.matches_right_to_left_draft(draft)
    }

    /// Whether the box ends with this text, after whatever it held before.
    pub fn is_at_end_of_draft(&self, input: &InputBox) -> bool {
        let InputBox::Draft(draft) = input else {
            return false;
        };
        let chip = self
            .send_rules
            .paste_chip
            .as_ref()
            .is_some_and(|chip| chip.is_match(&draft.before_caret));
        chip || comparable_text(&draft.before_caret).ends_with(&self.comparable_text)
            || self.is_whole_draft(input)
    }

    /// Whether Enter would run this command, and not another row of the popup.
    pub fn is_selected_in_popup(&self, chosen: &[String]) -> bool {
        match &self.popup {
            PopupRequirement::Anything => true,
            PopupRequirement::Row(name) => chosen.contains(name),
            PopupRequirement::NoneOf(names) => !chosen.iter().any(|name| names.contains(name)),
        }
    }

    /// How many Backspaces empty a box that holds only this text.
    pub fn backspaces_to_clear(&self, input: &InputBox) -> usize {
        // Some agents turn a tab into four spaces. One Backspace too many does nothing.
        let pasted =
            self.text_to_paste.chars().count() + 3 * self.text_to_paste.matches('\t').count();
        match input {
            // Some agents put a space after the chip.
            InputBox::Draft(draft) if self.matches_paste_chip(draft) => {
                1 + usize::from(draft.before_caret.ends_with(' '))
            }
            // What an agent makes of a path can be longer than the path.
            InputBox::Draft(draft) if self.matches_with_attachments(draft) => {
                let shown = draft.before_caret.chars().count();
                let (rest, _) = strip_image_chips(&draft.before_caret, &self.send_rules);
                if is_paste_chip(&rest, &self.send_rules) {
                    shown
                } else {
                    shown + pasted
                }
            }
            _ => pasted,
        }
    }

    /// Whether the draft is only the chip that replaces a long paste.
    fn matches_paste_chip(&self, draft: &Draft) -> bool {
        let (rest, images) = strip_image_chips(&draft.before_caret, &self.send_rules);
        images == 0 && is_paste_chip(&rest, &self.send_rules)
    }

    /// Whether the draft is this text with its paths turned into chips or mentions.
    fn matches_with_attachments(&self, draft: &Draft) -> bool {
        let attachments = self.attachments.as_ref();
        attachments.is_some_and(|paths| paths.matches_draft(draft, &self.send_rules))
    }

    /// Whether the draft is the end of this text, allowing for one hidden character at the end of each row.
    fn matches_clipped_draft(&self, draft: &Draft) -> bool {
        // With repeated letters, a row can fit both with and without a hidden one.
        let mut rests = vec![self.comparable_text.as_str()];
        for row in draft.before_caret.lines().rev().map(comparable_text) {
            let endings = rests
                .iter()
                .flat_map(|rest| [Some(*rest), rest.strip_suffix(|_| true)]);
            rests = endings
                .filter_map(|rest| rest?.strip_suffix(&row))
                .collect();
            rests.dedup_by_key(|rest| rest.len());
        }
        !rests.is_empty()
    }

    /// Whether the draft contains right-to-left text and has this text's characters in any order. An agent
    /// may reorder such text for display.
    fn matches_right_to_left_draft(&self, draft: &Draft) -> bool {
        let sorted = |text: &str| {
            let mut all: Vec<char> = text.chars().collect();
            all.sort_unstable();
            all
        };
        let shown = comparable_text(&draft.before_caret) + &comparable_text(&draft.after_caret);
        shown.len() == self.comparable_text.len()
            && shown.contains(|c| matches!(c, '\u{590}'..='\u{8ff}'))
            && sorted(&shown) == sorted(&self.comparable_text)
    }
}

/// Reduces text to the letters, digits and ASCII symbols that can be compared with the screen. Agents wrap
/// lines, compose accents and disagree on the width of other symbols.
pub(super) fn comparable_text(text: &str) -> String {
    let drawn = |c: &char| {
        c.is_ascii_graphic()
            || c.is_alphanumeric() && !unicode_normalization::char::is_combining_mark(*c)
    };
    text.nfkd().filter(drawn).collect()
}
