//! Finds the agent's input box by its structure, starting from the cursor, and reads it.

use std::collections::BTreeSet;
use std::ops::Range;

use super::grid::ScreenRow;
use super::profile::{BoxShape, Caret, Pattern, Style};
use crate::protocol::InputState;
use crate::term::{Color, Cursor, Pen, Terminal};

/// The state of the agent's input box, as read from the screen.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum InputBox {
    Empty,
    Draft(Draft),
    /// A dialog or picker that the profile knows has the focus.
    Dialog,
    /// Neither a focused input box nor a known dialog was found.
    #[default]
    Unrecognised,
}

/// The visible part of the unsent text in an input box, without the agent's own hints.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Draft {
    pub before_caret: String,
    pub after_caret: String,
    /// Whether the draft has several rows or has scrolled, so that its start may be out of view.
    pub is_multiline_or_scrolled: bool,
    /// Why there is a draft although the box looks empty, if that is the case.
    pub hidden: Option<HiddenDraft>,
}

/// The ways in which an agent has a draft that its box does not show.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HiddenDraft {
    /// The agent has set the draft aside, and restores it after the next prompt.
    Stashed,
    /// A paste is still on its way into the box.
    Arriving,
    /// An attachment is shown outside the box, and will be sent with the next prompt.
    Attached,
    /// The draft is in the box, but is only whitespace or looks like the placeholder.
    LooksEmpty,
    /// The draft left the box after a key that is not known to submit or delete it.
    Vanished,
}

impl InputBox {
    pub fn state(&self) -> InputState {
        match self {
            Self::Empty => InputState::Empty,
            Self::Draft(_) => InputState::Draft,
            Self::Dialog | Self::Unrecognised => InputState::Unavailable,
        }
    }

    pub fn is_focused(&self) -> bool {
        self.state() != InputState::Unavailable
    }
}

/// The contents of a box that the screen alone cannot tell from an empty one.
pub enum UnclearText {
    /// Words without a hint's style that follow a caret at the start of the box.
    Words {
        text: String,
        /// Whether they are the words of the profile's placeholder, rather than a hint in any words.
        is_placeholder: bool,
    },
    /// This many blanks before the caret, which may be padding.
    Blanks(usize),
}

/// An input box that was found on the screen.
pub struct FoundBox {
    /// The screen rows that the box covers, including its borders.
    pub rows: Range<u16>,
    pub input: InputBox,
    /// The text after the caret that the screen alone shows to be the agent's hint.
    pub hint_text: String,
    /// Set if `input` is a draft that the agent may have drawn itself.
    pub unclear_text: Option<UnclearText>,
}

/// Whether the caret stands between a bare slash command and a summary of its arguments, such as `[name]`.
fn is_usage_hint(before_caret: &str, after_caret: &str) -> bool {
    before_caret.starts_with('/')
        && !before_caret.trim_end().contains(' ')
        && after_caret.trim_start().starts_with(['[', '<'])
}

/// Finds and reads a focused input box of this shape around the cursor.
pub fn find(terminal: &Terminal, shape: &BoxShape) -> Option<FoundBox> {
    let (prompt, mut cursor) = (shape.prompt.as_ref()?, terminal.cursor());
    if shape.ignores_alternate_screen && terminal.modes().alternate_screen {
        return None;
    }
    let cells_with = |style: Style, y: u16| {
        let fits = move |x: &u16| {
            let cell = terminal.cell(*x, y);
            cell.is_some_and(|cell| cell.width > 0 && style.matches(cell.pen))
        };
        (0..terminal.size().cols).filter(fits)
    };
    let drawn_caret = |y| match cells_with(Style::Filled, y).collect::<Vec<u16>>()[..] {
        [x] => Some(x),
        _ => cells_with(Style::Inverse, y).next(),
    };
    match shape.caret {
        Caret::Visible if !cursor.visible => return None,
        // After a tab or a joined emoji, the agent parks the cursor some cells off.
        Caret::Inverse => cursor.x = cells_with(Style::Inverse, cursor.y).next()?,
        Caret::Any => cursor.x = drawn_caret(cursor.y).or(cursor.visible.then_some(cursor.x))?,
        Caret::Drawn => {
            (cursor.x, cursor.y) = (0..=cursor.y)
                .rev()
                .find_map(|y| Some((drawn_caret(y)?, y)))?
        }
        Caret::Visible | Caret::Placed => {}
    }
    let from = |left| {
        let columns = left..terminal.size().cols;
        BoxFinder {
            terminal,
            shape,
            prompt,
            cursor,
            columns,
            footer_colour: None,
            has_visible_border: false,
        }
        .find()
    };
    if !shape.may_start_in_any_column {
        return from(0);
    }
    let mut tried = BTreeSet::new();
    (0..=cursor.y).rev().find_map(|y| {
        let row = ScreenRow::read(terminal, y, 0..cursor.x, None);
        let lefts = prompt
            .find_iter(&row.text)
            .filter_map(|found| row.column_at_offset(found.start()));
        lefts.filter(|left| tried.insert(*left)).find_map(from)
    })
}

/// One attempt to match a box shape, with its left edge in a given column.
struct BoxFinder<'a> {
    terminal: &'a Terminal,
    shape: &'a BoxShape,
    prompt: &'a Pattern,
    cursor: Cursor,
    columns: Range<u16>,
    /// The colour of the row under the box, if the agent draws hints in that colour.
    footer_colour: Option<Color>,
    /// Whether a bottom border shows how wide the box is.
    has_visible_border: bool,
}

/// One row of text in the input box.
struct BoxLine<'a> {
    row: ScreenRow<'a>,
    /// The byte offset at which the text starts, after the prompt or indent.
    start: usize,
}

impl<'a> BoxFinder<'a> {
    fn row(&self, y: u16) -> ScreenRow<'a> {
        ScreenRow::read(
            self.terminal,
            y,
            self.columns.clone(),
            self.shape.decoration.as_ref(),
        )
    }

    /// The length in bytes of the pattern's match at the start of row `y`.
    fn prefix_len_at(&self, pattern: &Option<Pattern>, y: u16) -> Option<usize> {
        pattern.as_ref()?.match_len_at_start(&self.row(y).text)
    }

    /// The length in bytes of the prompt prefix, if row `y` starts with one in the right style.
    fn prompt_len_at(&self, y: u16) -> Option<usize> {
        let row = self.row(y);
        let styled = |style: &Style| {
            row.non_blank_pens(0)
                .next()
                .is_some_and(|pen| style.matches(pen))
        };
        let width = self.margin_len(self.prompt, &row)?;
        self.shape.prompt_style.iter().all(styled).then_some(width)
    }

    fn indent_len_at(&self, y: u16) -> Option<usize> {
        self.margin_len(self.shape.indent.as_ref()?, &self.row(y))
    }

    /// The length in bytes of the row's prefix that matches `margin`. An empty match does not count on a
    /// border.
    fn margin_len(&self, margin: &Pattern, row: &ScreenRow) -> Option<usize> {
        let width = margin.match_len_at_start(&row.text)?;
        let mut borders = self
            .shape
            .top_border
            .iter()
            .chain(&self.shape.bottom_border);
        (width > 0 || borders.all(|border| border.match_len_at_start(&row.text).is_none()))
            .then_some(width)
    }

    fn is_row_inside_box(&self, y: u16) -> bool {
        self.indent_len_at(y)
            .or_else(|| self.prompt_len_at(y))
            .is_some()
    }

    /// Finds the row of the top border above the row `first`. For a shape with no top border, this is
    /// `first`.
    fn find_top_border(&self, first: u16) -> Option<u16> {
        if self.shape.top_border.is_none() {
            return Some(first);
        }
        for y in (0..first).rev() {
            if self.prefix_len_at(&self.shape.top_border, y).is_some() {
                return Some(y);
            }
            if first - y > self.shape.top_gap
                || self.is_row_inside_box(y)
                || self.row(y).text.trim().is_empty()
            {
                return None;
            }
        }
        // A border that is printed apart from the box scrolls away like any other line.
        (self.shape.top_gap > 0).then_some(0)
    }

    fn first_row(&self) -> Option<u16> {
        if self.shape.first_row.is_some() {
            let under = (0..=self.cursor.y).rfind(|y| {
                self.prefix_len_at(&self.shape.first_row_search_start, *y)
                    .is_some()
            });
            return (under.unwrap_or(0)..=self.cursor.y)
                .find(|y| self.prefix_len_at(&self.shape.first_row, *y).is_some());
        }
        let mut first = self.cursor.y;
        while first > 0 && self.indent_len_at(first).is_some() && self.is_row_inside_box(first - 1)
        {
            first -= 1;
        }
        Some(first)
    }

    fn find(mut self) -> Option<FoundBox> {
        let (shape, cursor) = (self.shape, self.cursor);
        if !self.is_row_inside_box(cursor.y) {
            return None;
        }
        let first = self.first_row()?;
        let top = self.find_top_border(first)?;
        let scrolled = shape
            .scrolled_top_border
            .as_ref()
            .is_some_and(|pattern| pattern.is_match(&self.row(top).text));
        if !scrolled {
            self.prompt_len_at(first)?;
        }
        let mut end = cursor.y + 1;
        // Without a border, a footer can look like more rows. A placeholder then tells that there are none.
        if shape.bottom_border.is_some() || shape.placeholder.is_none() {
            while end < self.terminal.size().rows && self.indent_len_at(end).is_some() {
                end += 1;
            }
        }
        if shape.bottom_border.is_some() {
            let border = self.prefix_len_at(&shape.bottom_border, end)?;
            if shape.hint_has_footer_colour {
                let colour = self.row(end + 1).non_blank_pens(0).next().map(|pen| pen.fg);
                self.footer_colour = colour.filter(|colour| *colour != Color::Default);
            }
            self.has_visible_border =
                shape.may_start_in_any_column && !self.row(end).text[..border].trim().is_empty();
            if shape.may_start_in_any_column {
                self.columns.end = self
                    .row(end)
                    .column_at_offset(border)
                    .unwrap_or(self.columns.end);
            }
        }
        let mut text = first + shape.padding[0]..end.saturating_sub(shape.padding[1]);
        if shape.padding[1] > 0 {
            // A blank row parts the text from OpenCode's footer, which wraps in a narrow window.
            let is_blank = |y: &u16| self.read_box_line(*y, false).text().is_empty();
            let above_footer = (cursor.y + 1..end)
                .rev()
                .skip_while(is_blank)
                .find(is_blank);
            text.end = text.end.min(above_footer.unwrap_or(end));
        }
        if !text.contains(&cursor.y) {
            return None;
        }
        let caret_line = usize::from(cursor.y - text.start);
        let mut lines: Vec<BoxLine> = text.map(|y| self.read_box_line(y, y == first)).collect();
        if lines.len() <= shape.min_text_rows {
            let last_written = lines.iter().rposition(|line| !line.text().is_empty());
            lines.truncate(last_written.unwrap_or(0).max(caret_line) + 1);
        }
        let (input, hint) = self.read_contents_and_hint(&lines, caret_line, scrolled)?;
        // A caret above the cursor may be left over from an earlier frame, so it never shows an empty box.
        let is_at_cursor = cursor.y == self.terminal.cursor().y;
        let unclear_text = match &input {
            InputBox::Empty if !is_at_cursor => return None,
            InputBox::Draft(draft) if is_at_cursor && !scrolled => {
                self.unclear_text(draft, &lines).filter(|text| {
                    matches!(text, UnclearText::Blanks(_)) || self.is_unstyled(top..=end)
                })
            }
            _ => None,
        };
        Some(FoundBox {
            unclear_text,
            hint_text: hint,
            rows: top..end + u16::from(shape.bottom_border.is_some()),
            input,
        })
    }

    /// Whether these rows have no colour and nothing dim. Where they have, the agent styles its hints too.
    fn is_unstyled(&self, rows: std::ops::RangeInclusive<u16>) -> bool {
        let is_plain = |pen: &crate::term::Pen| !pen.dim && pen.fg == Default::default();
        rows.filter(|y| *y < self.terminal.size().rows)
            .all(|y| self.row(y).non_blank_pens(0).all(is_plain))
    }

    /// What the draft holds, if an empty box could look the same.
    fn unclear_text(&self, draft: &Draft, lines: &[BoxLine]) -> Option<UnclearText> {
        let (before, after) = (&draft.before_caret, &draft.after_caret);
        if let [line] = lines
            && line.text().is_empty()
        {
            let is_narrow_enough = (1..=self.shape.max_side_padding).contains(&before.len());
            return is_narrow_enough.then_some(UnclearText::Blanks(before.len()));
        }
        let has_fitting_words = match &self.shape.placeholder {
            Some(words) => words.match_len_at_start(after.trim_start()) > Some(0),
            None => !self.shape.hint_style.is_empty() && !after.trim().is_empty(),
        };
        let has_no_blank_row = lines.iter().all(|line| !line.text().is_empty());
        (before.is_empty() && has_fitting_words && has_no_blank_row).then(|| UnclearText::Words {
            text: after.clone(),
            is_placeholder: self.shape.placeholder.is_some(),
        })
    }

    /// Reads row `y` as a line of the box, cut off at the box's right edge.
    fn read_box_line(&self, y: u16, is_first: bool) -> BoxLine<'a> {
        let mut row = self.row(y);
        let prompt = if is_first || self.shape.first_row.is_none() {
            self.prompt_len_at(y)
        } else {
            None
        };
        let start = prompt.or_else(|| self.indent_len_at(y)).unwrap_or(0);
        let from = if y == self.cursor.y {
            row.offset_of_column(self.cursor.x).max(start)
        } else {
            start
        };
        let edge = self
            .shape
            .right_edge
            .as_ref()
            .filter(|_| !self.has_visible_border)
            .and_then(|edge| edge.find_at(&row.text, from));
        if let Some(column) = edge.and_then(|found| row.column_at_offset(found.start())) {
            row = ScreenRow::read(
                self.terminal,
                y,
                self.columns.start..column,
                self.shape.decoration.as_ref(),
            );
        }
        BoxLine { row, start }
    }

    fn is_hint(&self, pen: &Pen) -> bool {
        self.footer_colour == Some(pen.fg)
            || self.shape.hint_style.iter().any(|style| style.matches(pen))
    }

    /// Returns what the box holds, and the words after the caret that have a hint's style.
    fn read_contents_and_hint(
        &self,
        lines: &[BoxLine],
        caret_line: usize,
        scrolled: bool,
    ) -> Option<(InputBox, String)> {
        let (line, later) = (&lines[caret_line], &lines[caret_line + 1..]);
        let caret = line.row.offset_of_column(self.cursor.x);
        let typed = line.row.text.get(line.start..caret)?;
        let mut before: Vec<&str> = lines[..caret_line].iter().map(BoxLine::text).collect();
        before.push(typed);
        let mut after = vec![line.row.text[caret..].trim_end()];
        after.extend(later.iter().map(BoxLine::text));
        let after_caret = after.join(" ");

        let mut pens: Vec<&Pen> = line
            .row
            .non_blank_pens(caret)
            .chain(
                later
                    .iter()
                    .flat_map(|line| line.row.non_blank_pens(line.start)),
            )
            .collect();
        let blank = pens.is_empty();
        // A drawn caret hides the style of a hint's first character. Alone, that character is a draft.
        let is_filled_caret = |pen: &Pen| {
            matches!(self.shape.caret, Caret::Any | Caret::Drawn) && Style::Filled.matches(pen)
        };
        if pens.len() > 1 && (pens[0].inverse || is_filled_caret(pens[0])) {
            pens.remove(0);
        }
        // A filled caret keeps the colour of typed text, which in some themes is as muted as a hint.
        let on_typed = (line.row.pen_at_offset(caret))
            .is_some_and(|pen| is_filled_caret(pen) && self.is_hint(pen));
        let hint = !blank && pens.iter().all(|pen| self.is_hint(pen))
            || caret_line == 0 && is_usage_hint(typed, &after_caret);

        if caret_line == 0 && typed.is_empty() && !scrolled {
            let placeholder = self.shape.placeholder.as_ref();
            if hint && !on_typed && lines.iter().all(|line| !line.text().is_empty()) {
                let known = placeholder.is_none_or(|words| {
                    words.match_len_at_start(after_caret.trim_start()).is_some()
                });
                return known.then_some((InputBox::Empty, after_caret));
            }
            let last_pen = line
                .row
                .pen_at_offset(line.row.text.len().saturating_sub(1));
            let spaces = self.shape.coloured_spaces
                && line.row.pen_at_offset(caret).map(|pen| pen.fg) != last_pen.map(|pen| pen.fg);
            if blank
                && later.is_empty()
                && placeholder.is_none_or(|words| words.is_match(""))
                && !spaces
            {
                return Some((InputBox::Empty, String::new()));
            }
        } else if self.shows_placeholder(&lines[0]) {
            return None;
        }
        let (after_caret, hint) = if hint {
            (String::new(), after_caret)
        } else {
            (after_caret, String::new())
        };
        let draft = Draft {
            before_caret: before.join("\n"),
            after_caret,
            is_multiline_or_scrolled: scrolled || lines.len() > 1,
            hidden: None,
        };
        Some((InputBox::Draft(draft), hint))
    }

    /// Whether this line is the placeholder. If the caret is elsewhere, the box then does not have the
    /// focus.
    fn shows_placeholder(&self, line: &BoxLine) -> bool {
        self.shape
            .placeholder
            .as_ref()
            .is_some_and(|words| words.match_len_at_start(line.text().trim_start()) > Some(0))
            && line
                .row
                .non_blank_pens(line.start)
                .all(|pen| self.is_hint(pen))
    }
}

impl BoxLine<'_> {
    fn text(&self) -> &str {
        self.row
            .text
            .get(self.start..)
            .unwrap_or_default()
            .trim_end()
    }
}
