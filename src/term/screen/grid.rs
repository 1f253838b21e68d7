//! The cells of one screen, stored and edited by the `vt100` crate.
//!
//! `vt100` is given only what it handles correctly: text that fits its row, at an explicit
//! position, with no combining characters.

use std::num::NonZeroU16;
use std::ops::Range;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::styles::StyleTable;
use crate::term::scanner::push_csi;
use crate::term::{Cell, Size};

/// The characters that `vt100` stores in place of a cluster one or two columns wide. The real text
/// is in the cell's style.
pub const CLUSTER_PLACEHOLDERS: [&str; 2] = ["?", "？"];

/// What the grid tracks about a row outside `vt100`.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct RowInfo {
    /// How many columns are in use. All cells from this column on are blank.
    pub used: u16,
    /// Whether the line continues on the next row.
    pub wrapped: bool,
}

/// A rectangle of cells, each with its text and a style number.
pub struct Grid {
    /// Boxed because it takes kilobytes, for which every terminal would have room twice.
    parser: Box<vt100::Parser>,
    pub rows: Vec<RowInfo>,
    cols: u16,
    /// The number of the style that `vt100` is currently set to write with.
    style: u32,
    /// A reused buffer for the bytes to send to `vt100` next.
    command: Vec<u8>,
}

impl Grid {
    pub fn new(size: Size) -> Self {
        let positive = |n| NonZeroU16::new(n).unwrap_or(NonZeroU16::MIN);
        Self {
            parser: vt100::Parser::new(positive(size.rows), positive(size.cols), 0).into(),
            rows: vec![RowInfo::default(); size.rows.into()],
            cols: size.cols,
            style: 0,
            command: Vec::new(),
        }
    }

    pub fn row(&self, y: u16) -> RowInfo {
        self.rows[usize::from(y)]
    }

    pub fn row_mut(&mut self, y: u16) -> &mut RowInfo {
        &mut self.rows[usize::from(y)]
    }

    #[inline]
    pub fn cell<'a>(&'a self, x: u16, y: u16, styles: &'a StyleTable) -> Option<Cell<'a>> {
        // Most of a screen is blank, and looking up a cell in vt100 is slow.
        if x >= self.rows.get(usize::from(y))?.used {
            return (x < self.cols).then_some(Cell::BLANK);
        }
        let screen = self.parser.screen();
        let cell = screen.cell(y, x)?;
        if cell.is_wide_continuation() {
            let first_half = screen.cell(y, x.saturating_sub(1))?;
            return Some(Cell {
                text: "",
                width: 0,
                pen: &styles.get(style_of(first_half)).style.pen,
            });
        }
        let entry = styles.get(style_of(cell));
        if !cell.has_contents() {
            return Some(Cell {
                text: "",
                width: 1,
                pen: &entry.blank,
            });
        }
        let contents = cell.contents();
        let text = match &entry.style.cluster {
            Some(cluster) if CLUSTER_PLACEHOLDERS.contains(&contents) => cluster,
            _ => contents,
        };
        Some(Cell {
            text,
            width: 1 + u8::from(cell.is_wide()),
            pen: &entry.style.pen,
        })
    }

    /// Calls `visit` with the column and contents of each used cell of row `y`, skipping the second
    /// halves of wide cells.
    pub fn for_each_cell(&self, y: u16, styles: &StyleTable, mut visit: impl FnMut(u16, Cell<'_>)) {
        for x in 0..self.row(y).used {
            if let Some(cell) = self.cell(x, y, styles).filter(|cell| cell.width > 0) {
                visit(x, cell);
            }
        }
    }

    /// Returns the style number of every used cell, duplicates included.
    pub fn styles_in_use(&self) -> impl Iterator<Item = u32> {
        let positions = (0..)
            .zip(&self.rows)
            .flat_map(|(y, row)| (0..row.used).map(move |x| (y, x)));
        positions
            .filter_map(|(y, x)| self.parser.screen().cell(y, x))
            .map(style_of)
    }

    /// Writes `text`, which must be exactly as wide as `columns`, to row `y`.
    pub fn write(&mut self, columns: Range<u16>, y: u16, text: &str, style: u32) {
        self.queue_position_and_style(columns.start, y, style);
        self.command.extend(text.as_bytes());
        self.flush_command();
        let row = self.row_mut(y);
        row.used = row.used.max(columns.end);
    }

    /// Erases `columns` of row `y` to the given style. Returns whether any cell may have changed.
    pub fn erase(&mut self, mut columns: Range<u16>, y: u16, style: u32) -> bool {
        let reaches_edge = columns.end >= self.cols;
        let row = self.row_mut(y);
        row.wrapped &= !reaches_edge;
        if style != 0 {
            row.used = row.used.max(columns.end);
        } else if columns.end >= row.used {
            columns.end = row.used;
            row.used = row.used.min(columns.start);
        }
        if columns.is_empty() {
            return false;
        }
        self.queue_position_and_style(columns.start, y, style);
        // vt100 clears a whole row faster than it erases part of one.
        if columns.start == 0 && (reaches_edge || self.row(y).used == 0) {
            push_csi(&mut self.command, &[2], b'K');
        } else {
            push_csi(&mut self.command, &[columns.end - columns.start], b'X');
        }
        self.flush_command();
        true
    }

    /// Inserts `count` cells at column `x` if `right`, and otherwise deletes them. The rest of the
    /// row moves to suit.
    pub fn shift(&mut self, x: u16, y: u16, count: u16, right: bool) {
        self.queue_position_and_style(x, y, self.style);
        push_csi(&mut self.command, &[count], if right { b'@' } else { b'P' });
        self.flush_command();
        let used = self.row(y).used;
        self.row_mut(y).used = if right {
            self.cols.min(used + count)
        } else {
            used
        };
    }

    /// Scrolls `rows` up or down by `count`, which must not exceed their number. The vacated rows
    /// become blank.
    pub fn scroll(&mut self, rows: Range<u16>, count: u16, up: bool) {
        let vacated = if up {
            rows.end - count..rows.end
        } else {
            rows.start..rows.start + count
        };
        if vacated != rows {
            push_csi(&mut self.command, &[rows.start + 1, rows.end], b'r');
            push_csi(&mut self.command, &[count], if up { b'S' } else { b'T' });
            self.flush_command();
            let infos = &mut self.rows[rows.start.into()..rows.end.into()];
            if up {
                infos.rotate_left(count.into())
            } else {
                infos.rotate_right(count.into())
            }
            vacated.for_each(|y| *self.row_mut(y) = RowInfo::default());
        } else {
            for y in rows {
                self.erase(0..self.cols, y, 0);
            }
        }
    }

    /// Queues the sequences that give `vt100` this cursor position and style, where they differ.
    fn queue_position_and_style(&mut self, x: u16, y: u16, style: u32) {
        if self.parser.screen().cursor_position() != (y, x) {
            push_csi(&mut self.command, &[y + 1, x + 1], b'H');
        }
        if std::mem::replace(&mut self.style, style) != style {
            let [_, r, g, b] = style.to_be_bytes().map(u16::from);
            let numbers: &[u16] = if style == 0 { &[] } else { &[38, 2, r, g, b] };
            push_csi(&mut self.command, numbers, b'm');
        }
    }

    /// Sends the queued bytes to `vt100`.
    fn flush_command(&mut self) {
        self.parser.process(&self.command);
        self.command.clear();
    }
}

/// The form in which a grid is saved for a reload, since `vt100`'s state cannot be serialized.
#[derive(Serialize, Deserialize)]
struct SerializedGrid {
    cols: u16,
    rows: Vec<(RowInfo, Vec<CellRun>)>,
}

/// A run of adjacent cells of one style: its width in columns, its style number, and its text,
/// which is empty for erased cells.
#[derive(Serialize, Deserialize)]
struct CellRun(u16, u32, String);

impl Grid {
    /// Groups the used cells of row `y` into runs.
    fn cell_runs(&self, y: u16) -> Vec<CellRun> {
        let mut cell_runs: Vec<CellRun> = Vec::new();
        let cells = (0..self.row(y).used).filter_map(|x| self.parser.screen().cell(y, x));
        for cell in cells.filter(|cell| !cell.is_wide_continuation()) {
            let (style, text) = (style_of(cell), cell.contents());
            let width = 1 + u16::from(cell.is_wide());
            match cell_runs.last_mut() {
                Some(last) if last.1 == style && last.2.is_empty() == text.is_empty() => {
                    last.0 += width;
                    last.2.push_str(text);
                }
                _ => cell_runs.push(CellRun(width, style, text.to_owned())),
            }
        }
        cell_runs
    }
}

impl Serialize for Grid {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let rows = self.rows.iter().zip(0..);
        let rows = rows.map(|(row, y)| (*row, self.cell_runs(y))).collect();
        SerializedGrid {
            cols: self.cols,
            rows,
        }
        .serialize(to)
    }
}

impl<'de> Deserialize<'de> for Grid {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let SerializedGrid { cols, rows } = SerializedGrid::deserialize(from)?;
        let mut grid = Self::new(Size {
            cols,
            rows: rows.len() as u16,
        });
        for ((row, cell_runs), y) in rows.into_iter().zip(0..) {
            let mut x = 0;
            for CellRun(width, style, text) in cell_runs {
                if text.is_empty() {
                    grid.erase(x..x + width, y, style);
                } else {
                    grid.write(x..x + width, y, &text, style);
                }
                x += width;
            }
            *grid.row_mut(y) = row;
        }
        Ok(grid)
    }
}

/// Returns a cell's style number, which is stored as its RGB foreground colour.
fn style_of(cell: &vt100::Cell) -> u32 {
    match cell.fgcolor() {
        vt100::Color::Rgb(r, g, b) => u32::from_be_bytes([0, r, g, b]),
        _ => 0,
    }
}
