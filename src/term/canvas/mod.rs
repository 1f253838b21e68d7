//! What one outer terminal shows. Only changes are written.

mod blit;
mod depth;
mod outer;
mod paint;
mod row;

pub use depth::Depth;
pub use outer::Outer;
use paint::Painter;
use row::{Row, Shown};
use unicode_width::UnicodeWidthStr;

use super::{Cell, Cursor, CursorShape, Modes, Pen, Size};

const BEGIN_UPDATE: &[u8] = b"\x1b[?2026h";
const END_UPDATE: &[u8] = b"\x1b[?2026l";

#[derive(Debug)]
pub struct Canvas {
    size: Size,
    depth: Depth,
    rows: Vec<Row>,
    pub outer: Outer,
    /// The outer cursor's place and visibility, where they are known.
    at: Option<(usize, u16)>,
    cursor_visible: Option<bool>,
    shape: CursorShape,
    /// The second half of the cell that was put last, if that was wide.
    shadow: Option<(u16, u16)>,
}

impl Canvas {
    pub fn new(size: Size, depth: Depth) -> Self {
        let size = size.clamped();
        Self {
            size,
            depth,
            rows: vec![Row::default(); size.rows.into()],
            outer: Outer::default(),
            at: None,
            cursor_visible: None,
            shape: CursorShape::Default,
            shadow: None,
        }
    }

    /// Blanks the canvas, and has the next update write every row.
    pub fn resize(&mut self, size: Size) {
        *self = Self {
            outer: std::mem::take(&mut self.outer),
            shape: self.shape,
            ..Self::new(size, self.depth)
        };
    }

    /// Sets one grapheme. The blank that a ratatui buffer holds after a wide one is ignored.
    pub fn put(&mut self, x: u16, y: u16, text: &str, pen: &Pen) {
        if self.shadow.take() == Some((x, y)) && matches!(text, "" | " ") {
            return;
        }
        let Some(row) = self
            .rows
            .get_mut(usize::from(y))
            .filter(|_| x < self.size.cols)
        else {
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
        self.shadow = (width == 2).then_some((x + 1, y));
    }

    /// Appends one synchronized update, or nothing if nothing changed, and sets the outer
    /// terminal's keyboard modes to suit the `focused` pane.
    pub fn finish(&mut self, cursor: Option<Cursor>, focused: &Modes, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend(BEGIN_UPDATE);
        self.outer.update(focused, out);

        let mut changes = Vec::new();
        for (y, row) in (0..).zip(&mut self.rows) {
            match std::mem::replace(&mut row.shown, Shown::Same) {
                Shown::Unknown => changes.push((y, None)),
                Shown::Older(old) if !row::look_alike(&old, &row.spots) => {
                    changes.push((y, Some(old)))
                }
                _ => {}
            }
        }
        let cursor = cursor.filter(|cursor| cursor.x < self.size.cols && cursor.y < self.size.rows);
        let visible = cursor.is_some_and(|cursor| cursor.visible);
        // A terminal without synchronized updates would show the cursor darting about.
        let stays_in_its_row = changes
            .iter()
            .all(|(y, _)| cursor.is_some_and(|cursor| cursor.y == *y));
        self.show_cursor(
            visible && stays_in_its_row && self.cursor_visible == Some(true),
            out,
        );

        let mut painter = Painter {
            out,
            at: self.at,
            pen: Pen::PLAIN,
            depth: self.depth,
            cols: self.size.cols.into(),
        };
        for (y, old) in changes {
            painter.row(y, &self.rows[usize::from(y)].spots, old.as_deref());
        }
        painter.set_pen(&Pen::PLAIN);
        // A hidden cursor is placed too: input methods open their window there.
        if let Some(cursor) = cursor {
            painter.go_to(cursor.x.into(), cursor.y);
        }
        self.at = painter.at;
        if let Some(cursor) = cursor.filter(|cursor| cursor.visible && cursor.shape != self.shape) {
            self.shape = cursor.shape;
            out.extend(format!("\x1b[{} q", cursor.shape as u8).bytes());
        }
        self.show_cursor(visible, out);

        if out.len() == start + BEGIN_UPDATE.len() {
            out.truncate(start);
        } else {
            out.extend(END_UPDATE);
        }
    }

    fn show_cursor(&mut self, visible: bool, out: &mut Vec<u8>) {
        if self.cursor_visible.replace(visible) != Some(visible) {
            out.extend(if visible { b"\x1b[?25h" } else { b"\x1b[?25l" });
        }
    }
}
