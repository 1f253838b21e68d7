//! Draws on the outer terminal, writing only what has changed since the last update.

mod blit;
mod depth;
mod outer;
mod paint;
mod row;

pub use depth::ColorDepth;
pub use outer::OuterTerminal;
use paint::Painter;
use row::{CanvasRow, SentContents};
use unicode_width::UnicodeWidthStr;

use super::{Cell, Cursor, CursorShape, Modes, Pen, Size};

/// The sequence that begins a synchronized update, which the terminal shows all at once.
const BEGIN_UPDATE: &[u8] = b"\x1b[?2026h";
/// The sequence that ends a synchronized update.
const END_UPDATE: &[u8] = b"\x1b[?2026l";

/// An off-screen copy of what one outer terminal should show. Draw with [`put`](Self::put) and
/// [`blit`](Self::blit), then get the bytes to send from [`finish`](Self::finish).
#[derive(Debug)]
pub struct Canvas {
    size: Size,
    /// How many colours the outer terminal can show.
    depth: ColorDepth,
    rows: Vec<CanvasRow>,
    /// What is known of the outer terminal, and the modes that were set on it.
    pub outer: OuterTerminal,
    /// The column and row of the outer terminal's cursor, if known.
    cursor_position: Option<(usize, u16)>,
    /// Whether the outer terminal's cursor is visible, if known.
    cursor_visible: Option<bool>,
    cursor_shape: CursorShape,
    /// The position of the second half of the last cell that was `put`, if that cell was wide.
    wide_cell_tail: Option<(u16, u16)>,
}

impl Canvas {
    pub fn new(size: Size, depth: ColorDepth) -> Self {
        let size = size.clamped();
        Self {
            size,
            depth,
            rows: vec![CanvasRow::default(); size.rows.into()],
            outer: OuterTerminal::default(),
            cursor_position: None,
            cursor_visible: None,
            cursor_shape: CursorShape::Default,
            wide_cell_tail: None,
        }
    }

    /// Resizes and clears the canvas. The next update rewrites every row.
    pub fn resize(&mut self, size: Size) {
        *self = Self {
            outer: std::mem::take(&mut self.outer),
            cursor_shape: self.cursor_shape,
            ..Self::new(size, self.depth)
        };
    }

    /// Sets one cell to a grapheme. The blank that follows a wide grapheme in a ratatui buffer is
    /// ignored.
    pub fn put(&mut self, x: u16, y: u16, text: &str, pen: &Pen) {
        if self.wide_cell_tail.take() == Some((x, y)) && matches!(text, "" | " ") {
            return;
        }
        if x >= self.size.cols {
            return;
        }
        let Some(row) = self.rows.get_mut(usize::from(y)) else {
            return;
        };
        let (text, width) = match text.as_bytes() {
            [b' '..=b'~'] => (text, 1),
            _ if text.contains(char::is_control) => (" ", 1),
            _ => match text.width() {
                1 => (text, 1),
                2.. if x + 1 < self.size.cols => (text, 2),
                _ => (" ", 1),
            },
        };
        row.set(x, Cell { text, width, pen }.into());
        self.wide_cell_tail = (width == 2).then_some((x + 1, y));
    }

    /// Appends to `out` one synchronized update that brings the outer terminal up to date, or
    /// nothing if nothing changed. The update also sets the keyboard modes that the `focused` pane
    /// needs.
    pub fn finish(&mut self, cursor: Option<Cursor>, focused: &Modes, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend(BEGIN_UPDATE);
        self.outer.update(focused, out);

        let mut changes = Vec::new();
        for (y, row) in (0..).zip(&mut self.rows) {
            match std::mem::replace(&mut row.sent, SentContents::UpToDate) {
                SentContents::Unknown => changes.push((y, None)),
                SentContents::Outdated(old) if !row::rows_equal(&old, &row.cells) => {
                    changes.push((y, Some(old)))
                }
                _ => {}
            }
        }
        let cursor = cursor.filter(|cursor| cursor.x < self.size.cols && cursor.y < self.size.rows);
        let visible = cursor.is_some_and(|cursor| cursor.visible);
        // Hide the cursor while other rows are drawn: without synchronized updates it would visibly
        // jump.
        let stays_in_its_row = changes
            .iter()
            .all(|(y, _)| cursor.is_some_and(|cursor| cursor.y == *y));
        self.set_cursor_visible(
            visible && stays_in_its_row && self.cursor_visible == Some(true),
            out,
        );

        let mut painter = Painter {
            out,
            cursor_position: self.cursor_position,
            pen: Pen::PLAIN,
            depth: self.depth,
            cols: self.size.cols.into(),
        };
        for (y, old) in changes {
            painter.paint_row(y, &self.rows[usize::from(y)].cells, old.as_deref());
        }
        painter.set_pen(&Pen::PLAIN);
        // Position even a hidden cursor, since input methods open their window there.
        if let Some(cursor) = cursor {
            painter.move_cursor_to(cursor.x.into(), cursor.y);
        }
        self.cursor_position = painter.cursor_position;
        if let Some(cursor) =
            cursor.filter(|cursor| cursor.visible && cursor.shape != self.cursor_shape)
        {
            self.cursor_shape = cursor.shape;
            out.extend(format!("\x1b[{} q", cursor.shape as u8).bytes());
        }
        self.set_cursor_visible(visible, out);

        if out.len() == start + BEGIN_UPDATE.len() {
            out.truncate(start);
        } else {
            out.extend(END_UPDATE);
        }
    }

    fn set_cursor_visible(&mut self, visible: bool, out: &mut Vec<u8>) {
        if self.cursor_visible.replace(visible) != Some(visible) {
            out.extend(if visible { b"\x1b[?25h" } else { b"\x1b[?25l" });
        }
    }
}
