//! One turn as rows: its heading, its prompt, its reply and its files.

use crate::protocol::{PaneId, Turn, TurnChanges};
use crate::ui::markdown::{self, Page};
use crate::ui::text::{count, wrap};

/// Of a longer prompt or reply the rest is only copied, so that laying it out holds up no pane.
const SHOWN_BYTES: usize = 48 << 10;
const FOLDED_PROMPT: usize = 5;
const FOLDED_FILES: usize = 4;
const FOLDED_OUTPUT: usize = 3;

pub enum Row {
    /// Above the newest turn that the person had seen.
    LastLook,
    Heading,
    Prompt(String),
    /// By its number in the page.
    Reply(usize),
    Cause(String),
    /// By its number in the turn's changes.
    File(usize),
    /// By its number among the turn's checks.
    Check(usize),
    /// A line that a failed check printed.
    Output(String),
    /// What is left out.
    More(String),
    Gap,
}

pub struct Card {
    pub pane: PaneId,
    pub turn: Turn,
    pub changes: Option<TurnChanges>,
    pub is_unfolded: bool,
    pub follows_last_look: bool,
    pub page: Page,
    /// Empty until it is laid out.
    pub rows: Vec<Row>,
}

fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(SHOWN_BYTES)]
}

impl Card {
    pub fn new(pane: PaneId, turn: Turn) -> Self {
        Self {
            pane,
            turn,
            changes: None,
            is_unfolded: false,
            follows_last_look: false,
            page: Page::default(),
            rows: Vec::new(),
        }
    }

    /// In milliseconds since 1970.
    pub fn last_time(&self) -> u64 {
        (self.turn.last_time.or(self.turn.time).unwrap_or(0.0) * 1000.0) as u64
    }

    pub fn lay_out(&mut self, columns: u16) {
        let (reply, most) = (self.turn.reply.as_deref().unwrap_or_default(), |rows| {
            if self.is_unfolded { usize::MAX } else { rows }
        });
        self.page = markdown::lay_out(start_of(reply), columns);
        let mut rows = Vec::from_iter(self.follows_last_look.then_some(Row::LastLook));
        rows.push(Row::Heading);
        let prompt = wrap(start_of(self.turn.prompt.trim()), columns.saturating_sub(2));
        let hidden = prompt.len().saturating_sub(most(FOLDED_PROMPT));
        rows.extend(
            prompt
                .into_iter()
                .take(most(FOLDED_PROMPT))
                .map(Row::Prompt),
        );
        rows.extend(
            (hidden > 0).then(|| Row::More(format!("  … and {}", count(hidden, "more line")))),
        );
        rows.extend((!self.page.rows.is_empty()).then_some(Row::Gap));
        rows.extend((0..self.page.rows.len()).map(Row::Reply));
        if reply.len() > SHOWN_BYTES {
            rows.push(Row::More("… the reply goes on; Copy has all of it".into()));
        }
        rows.extend(
            self.turn
                .cause
                .iter()
                .flat_map(|cause| wrap(start_of(cause), columns))
                .map(Row::Cause),
        );
        let files = self
            .changes
            .as_ref()
            .map_or(0, |changes| changes.files.len());
        rows.extend((files > 0).then_some(Row::Gap));
        rows.extend((0..files.min(most(FOLDED_FILES))).map(Row::File));
        let hidden = files.saturating_sub(most(FOLDED_FILES));
        rows.extend(
            (hidden > 0).then(|| Row::More(format!("… and {}", count(hidden, "more file")))),
        );
        if let Some(why) = self.changes.as_ref().and_then(|it| it.unknown.as_ref()) {
            rows.extend([
                Row::Gap,
                Row::More(format!("Its changes were not recorded: {why}")),
            ]);
        }
        rows.extend((!self.turn.checks.is_empty()).then_some(Row::Gap));
        for (number, check) in self.turn.checks.iter().enumerate() {
            rows.push(Row::Check(number));
            let lines = wrap(start_of(&check.output), columns.saturating_sub(2));
            let hidden = lines.len().saturating_sub(most(FOLDED_OUTPUT));
            rows.extend(
                (hidden > 0).then(|| Row::More(format!("  … {}", count(hidden, "earlier line")))),
            );
            rows.extend(lines.into_iter().skip(hidden).map(Row::Output));
        }
        rows.push(Row::Gap);
        self.rows = rows;
    }

    /// The number of the code block that a row is part of.
    pub fn block_at(&self, row: usize) -> Option<usize> {
        match self.rows.get(row)? {
            Row::Reply(line) => self.page.rows[*line].block,
            _ => None,
        }
    }

    pub fn text_at(&self, row: usize) -> &str {
        match &self.rows[row] {
            Row::Prompt(text) | Row::Cause(text) | Row::Output(text) => text,
            Row::Reply(line) => &self.page.rows[*line].text,
            _ => "",
        }
    }
}
