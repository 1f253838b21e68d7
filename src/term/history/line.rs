//! A row packed as text with SGR and OSC 8 sequences, at about a byte a cell.

use serde::{Deserialize, Serialize};

use crate::term::scanner::{Scanner, Token};
use crate::term::{Cell, Pen, width};

/// Stands for a cell that holds nothing.
const EMPTY_CELL_BYTE: u8 = 0;
/// A cell that is more than one ordinary character is its width as a byte, its text, and this.
const CLUSTER_END_BYTE: u8 = 3;
/// Links in a row beyond this many bytes are dropped, since each change of link spells it anew.
const MAX_LINK_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct PackedRow<Bytes = Box<[u8]>> {
    /// Begins with the default pen. A tab is a gap up to the next eighth column.
    pub bytes: Bytes,
    pub width: u16,
    /// The next row goes on with the same line.
    pub wrapped: bool,
}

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

    /// Appends the text, with a space for each gap. Returns the length of `out` without the gaps
    /// at the end.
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
        // Only a tab needs the columns counted.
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

    /// Calls `visit` with each cell's column, leaving out the second halves of wide cells.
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

/// Makes lines of cells.
#[derive(Default)]
pub struct RowPacker {
    bytes: Vec<u8>,
    pen: Pen,
    width: u16,
    link_bytes: usize,
    /// Untouched cells so far, which are left out at the end of a row.
    gaps: u16,
}

impl RowPacker {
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

    pub fn packed_row(&self, wrapped: bool) -> PackedRowRef<'_> {
        PackedRow {
            bytes: &self.bytes,
            width: self.width,
            wrapped,
        }
    }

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
