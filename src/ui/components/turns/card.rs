//! Lays out one turn as rows: its heading, prompt, reply, changed files and checks.

use crate::protocol::{PaneId, Turn, TurnChanges};
use crate::ui::markdown::{self, StyledText};
use crate::ui::text::{pluralize, wrap};

/// Longer text is truncated for display, so that layout does not stall the event loop. Copy still
/// gets the whole reply.
const MAX_SHOWN_BYTES: usize = 48 << 10;
/// How many lines of the prompt a folded card shows.
const FOLDED_PROMPT_LINES: usize = 5;
/// How many changed files a folded card lists.
const FOLDED_FILE_LINES: usize = 4;
/// How many of the last lines of a check's output a folded card shows.
const FOLDED_OUTPUT_LINES: usize = 3;

/// One screen row of a turn's card.
pub enum TurnRow {
    /// The rule above the newest turn that the user had already seen.
    SeenDivider,
    Heading,
    Prompt(String),
    /// The row with this index in `TurnCard::reply_text`.
    Reply(usize),
    /// A line of the reason why the turn did not complete.
    ErrorCause(String),
    /// The changed file with this index.
    File(usize),
    /// The result of the check with this index.
    Check(usize),
    /// A line of a check's output.
    Output(String),
    /// A remark that stands in for content that is not shown, such as "… and 3 more lines".
    Omitted(String),
    Gap,
}

/// One turn in the Turns view, with its laid-out rows.
pub struct TurnCard {
    pub pane: PaneId,
    pub turn: Turn,
    /// The files that the turn changed, if cuebar recorded them.
    pub changes: Option<TurnChanges>,
    /// Whether the prompt, the files and the checks' output are shown in full.
    pub is_unfolded: bool,
    /// Whether the card starts with a [`TurnRow::SeenDivider`].
    pub has_seen_divider: bool,
    pub reply_text: StyledText,
    /// The card's rows. Empty until `lay_out` runs, and cleared to request a new layout.
    pub rows: Vec<TurnRow>,
}

fn truncate_for_display(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_SHOWN_BYTES)]
}

impl TurnCard {
    pub fn new(pane: PaneId, turn: Turn) -> Self {
        Self {
            pane,
            turn,
            changes: None,
            is_unfolded: false,
            has_seen_divider: false,
            reply_text: StyledText::default(),
            rows: Vec::new(),
        }
    }

    /// Returns the time of the turn's last activity, in milliseconds since 1970.
    pub fn last_time_ms(&self) -> u64 {
        (self.turn.last_time.or(self.turn.time).unwrap_or(0.0) * 1000.0) as u64
    }

    pub fn lay_out(&mut self, columns: u16) {
        let (reply, max_rows) = (self.turn.reply.as_deref().unwrap_or_default(), |rows| {
            if self.is_unfolded { usize::MAX } else { rows }
        });
        self.reply_text = markdown::lay_out(truncate_for_display(reply), columns);
        let mut rows = Vec::new();
        if self.has_seen_divider {
            rows.push(TurnRow::SeenDivider);
        }
        rows.push(TurnRow::Heading);
        let prompt = wrap(
            truncate_for_display(self.turn.prompt.trim()),
            columns.saturating_sub(2),
        );
        let hidden = prompt.len().saturating_sub(max_rows(FOLDED_PROMPT_LINES));
        rows.extend(
            prompt
                .into_iter()
                .take(max_rows(FOLDED_PROMPT_LINES))
                .map(TurnRow::Prompt),
        );
        if hidden > 0 {
            rows.push(TurnRow::Omitted(format!(
                "  … and {}",
                pluralize(hidden, "more line")
            )));
        }
        if !self.reply_text.rows.is_empty() {
            rows.push(TurnRow::Gap);
        }
        rows.extend((0..self.reply_text.rows.len()).map(TurnRow::Reply));
        if reply.len() > MAX_SHOWN_BYTES {
            rows.push(TurnRow::Omitted(
                "… the reply goes on; Copy has all of it".into(),
            ));
        }
        rows.extend(
            self.turn
                .cause
                .iter()
                .flat_map(|cause| wrap(truncate_for_display(cause), columns))
                .map(TurnRow::ErrorCause),
        );
        let files = self
            .changes
            .as_ref()
            .map_or(0, |changes| changes.files.len());
        if files > 0 {
            rows.push(TurnRow::Gap);
        }
        rows.extend((0..files.min(max_rows(FOLDED_FILE_LINES))).map(TurnRow::File));
        let hidden = files.saturating_sub(max_rows(FOLDED_FILE_LINES));
        if hidden > 0 {
            rows.push(TurnRow::Omitted(format!(
                "… and {}",
                pluralize(hidden, "more file")
            )));
        }
        if let Some(why) = self.changes.as_ref().and_then(|it| it.unknown.as_ref()) {
            rows.extend([
                TurnRow::Gap,
                TurnRow::Omitted(format!("Its changes were not recorded: {why}")),
            ]);
        }
        if !self.turn.checks.is_empty() {
            rows.push(TurnRow::Gap);
        }
        for (number, check) in self.turn.checks.iter().enumerate() {
            rows.push(TurnRow::Check(number));
            let lines = wrap(
                truncate_for_display(&check.output),
                columns.saturating_sub(2),
            );
            let hidden = lines.len().saturating_sub(max_rows(FOLDED_OUTPUT_LINES));
            if hidden > 0 {
                rows.push(TurnRow::Omitted(format!(
                    "  … {}",
                    pluralize(hidden, "earlier line")
                )));
            }
            rows.extend(lines.into_iter().skip(hidden).map(TurnRow::Output));
        }
        rows.push(TurnRow::Gap);
        self.rows = rows;
    }

    /// Returns the index of the reply's code block that a row belongs to, if any.
    pub fn block_at(&self, row: usize) -> Option<usize> {
        match self.rows.get(row)? {
            TurnRow::Reply(line) => self.reply_text.rows[*line].block,
            _ => None,
        }
    }

    /// Returns a row's searchable text, or "" for a row that has none.
    pub fn text_at(&self, row: usize) -> &str {
        match &self.rows[row] {
            TurnRow::Prompt(text) | TurnRow::ErrorCause(text) | TurnRow::Output(text) => text,
            TurnRow::Reply(line) => &self.reply_text.rows[*line].text,
            _ => "",
        }
    }
}
