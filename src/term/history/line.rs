//! The compact form of a row: text with SGR and OSC 8 sequences, at about one byte per cell.

use serde::{Deserialize, Serialize};

use crate::term::scanner::{Scanner, Token};
use crate::term::{Cell, Pen, width};

/// The byte that encodes a cell with no text.
const EMPTY_CELL_BYTE: u8 = 0;
/// The byte that ends a cell of several characters. Such a cell is encoded as its width (byte 1 or
/// 2), its text, and this byte.
const CLUSTER_END_BYTE: u8 = 3;
/// The most bytes of hyperlinks in one row. Further links are dropped, since every change of link
/// repeats its whole URI.
const MAX_LINK_BYTES: usize = 16 << 10;

/// One row of cells, encoded as text with escape sequences.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct PackedRow<Bytes = Box<[u8]>> {
    /// The encoded cells, starting from the default pen. A tab stands for blank cells up to the
    /// next multiple of 8 columns.
    pub bytes: Bytes,
    /// How many columns the encoded cells take.
    pub width: u16,
    /// Whether the line continues on the next row.
    pub wrapped: bool,
}

/// A [`PackedRow`] that borrows its bytes.
pub type PackedRowRef<'a> = PackedRow<&'a [u8]>;

impl PackedRow {
    pub fn borrowed(&self) -> PackedRowRef<'_> {
        PackedRow {
            bytes: &self.bytes,
            width: self.width,
            wrapped: self.wrapped,
        }
    }
}

impl PackedRowRef<'_> {
    pub fn into_owned(self) -> PackedRow {
        PackedRow {
            bytes: self.bytes.into(),
            width: self.width,
            wrapped: self.wrapped,
        }
    }

    /// Appends the row's text, with a space for each empty cell. Returns the length that `out`
    /// would have without the row's trailing empty cells.
    pub fn write_text(self, out: &mut String) -> usize {
        let mut written = out.len();
        let mut write = |text: &str| {
            if text.is_empty() {
                out.push(' ');
            } else {
                out.push_str(text);
                written = out.len();
            }
        };
        // Only a row with tabs needs the slower walk that counts columns.
        if self.bytes.contains(&b'\t') {
            self.for_each_cell(|_, cell| write(cell.text));
            return written;
        }
        let (mut scanner, mut input) = (Scanner::default(), self.bytes);
        while let Some(token) = scanner.next(&mut input) {
            match token {
                Token::Text(text) => write(text),
                Token::Control(EMPTY_CELL_BYTE) => write(""),
                _ => {}
            }
        }
        written
    }

    /// Calls `visit` with the column and contents of each cell, skipping the second halves of wide
    /// cells.
    pub fn for_each_cell(self, mut visit: impl FnMut(u16, Cell<'_>)) {
        let (mut scanner, mut input) = (Scanner::default(), self.bytes);
        let (mut pen, mut x, mut cluster_width) = (Pen::default(), 0_u16, None);
        let mut emit = |text: &str, width: u8, pen: &Pen| {
            visit(x, Cell { text, width, pen });
            x += u16::from(width);
            x
        };
        while let Some(token) = scanner.next(&mut input) {
            match (token, cluster_width) {
                (Token::Text(text), Some(width)) => _ = emit(text, width, &pen),
                (Token::Text(text), None) => {
                    for (at, c) in text.char_indices() {
                        emit(&text[at..at + c.len_utf8()], width::char_width(c), &pen);
                    }
                }
                (Token::Control(EMPTY_CELL_BYTE), _) => _ = emit("", 1, &pen),
                (Token::Control(b'\t'), _) => while !emit("", 1, &Pen::PLAIN).is_multiple_of(8) {},
                (Token::Control(width @ (1 | 2)), _) => cluster_width = Some(width),
                (Token::Control(_), _) => cluster_width = None,
                (Token::Csi(csi), _) if csi.last == b'm' => pen.apply_sgr(csi),
                (
                    Token::Osc {
                        text: [b'8', b';', link @ ..],
                        ..
                    },
                    _,
                ) => pen.set_link(link),
                _ => {}
            }
        }
    }
}

/// Builds a [`PackedRow`] from cells, left to right.
#[derive(Default)]
pub struct RowPacker {
    bytes: Vec<u8>,
    /// The pen in effect at the end of `bytes`.
    pen: Pen,
    /// How many columns `bytes` encodes.
    width: u16,
    /// How much of [`MAX_LINK_BYTES`] this row has used.
    link_bytes: usize,
    /// How many blank cells are pending. They are encoded only if another cell follows.
    gaps: u16,
}

impl RowPacker {
    /// Returns how many columns have been pushed, trailing blank cells included.
    pub fn width(&self) -> u16 {
        self.width + self.gaps
    }

    pub fn push(&mut self, cell: Cell<'_>) {
        if cell.text.is_empty() && *cell.pen == Pen::PLAIN {
            self.gaps += 1;
            return;
        }
        if self.gaps > 0 {
            self.set_pen(&Pen::PLAIN);
            self.bytes
                .extend(std::iter::repeat_n(EMPTY_CELL_BYTE, self.gaps.into()));
            self.width += std::mem::take(&mut self.gaps);
        }
        self.set_pen(cell.pen);
        match cell.text.as_bytes() {
            [] => self.bytes.push(EMPTY_CELL_BYTE),
            &[byte] => self.bytes.push(byte),
            text if cell.text.chars().nth(1).is_none() => self.bytes.extend(text),
            text => self
                .bytes
                .extend([cell.width].iter().chain(text).chain(&[CLUSTER_END_BYTE])),
        }
        self.width += u16::from(cell.width);
    }

    /// Returns the row built so far.
    pub fn packed_row(&self, wrapped: bool) -> PackedRowRef<'_> {
        PackedRow {
            bytes: &self.bytes,
            width: self.width,
            wrapped,
        }
    }

    /// Starts a new row, reusing the buffer.
    pub fn clear(&mut self) {
        self.bytes.clear();
        *self = Self {
            bytes: std::mem::take(&mut self.bytes),
            ..Self::default()
        };
    }

    fn set_pen(&mut self, pen: &Pen) {
        if *pen == self.pen {
            return;
        }
        let mut pen = pen.clone();
        if pen.link != self.pen.link {
            self.link_bytes += pen
                .link
                .as_ref()
                .map_or(0, |link| link.uri.len() + link.id.len());
            if self.link_bytes > MAX_LINK_BYTES {
                pen.link = None;
            }
        }
        pen.write_transition(&self.pen, &mut self.bytes);
        self.pen = pen;
    }
}
