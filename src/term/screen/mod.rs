//! The state of a pane's terminal, and what each token does to it.

mod control;
mod edit;
mod flood;
mod grid;
mod notification;
mod osc;
mod outbox;
mod print;
mod queries;
mod read;
mod resize;
mod settings;
mod styles;

use std::ops::Range;

use flood::FloodBuffer;
use grid::Grid;
use notification::KittyNotification;
pub use outbox::Event;
use outbox::Outbox;
pub use queries::is_query;
use serde::{Deserialize, Serialize};
use settings::ScreenSettings;
pub use settings::frame_boundary;
use styles::{CellStyle, StyleTable};

use super::history::History;
use super::scanner::Token;
use super::{Palette, Pen, Size};

/// The cursor and what is saved with it.
#[derive(Clone, Default, Serialize, Deserialize)]
struct CursorState {
    /// Equals the width after a character in the last column, until the next one wraps.
    x: u16,
    y: u16,
    pen: Pen,
    /// Rows count from the top of the scroll region.
    origin: bool,
    /// Whether G0 and G1 are the line-drawing set.
    line_drawing: [bool; 2],
    shifted_out: bool,
}

/// The main screen or the alternate one.
#[derive(Serialize, Deserialize)]
struct ScreenBuffer {
    grid: Grid,
    saved: CursorState,
}

impl ScreenBuffer {
    fn new(size: Size) -> Self {
        Self {
            grid: Grid::new(size),
            saved: CursorState::default(),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Screen {
    pub size: Size,
    pub history: History,
    pub outbox: Outbox,
    pub palette: Palette,
    pub shelf: FloodBuffer,
    pub damage: Damage,
    /// Grows whenever the numbers of rows come to mean other rows.
    pub epoch: u64,
    page: ScreenBuffer,
    /// The main screen while the alternate one shows.
    parked: Option<ScreenBuffer>,
    /// The alternate screen's saved cursor while the main one shows.
    alternate_saved: CursorState,
    head: CursorState,
    region: Range<u16>,
    /// The alternate screen's height before a resize, until the program clears it to draw anew.
    old_height: Option<u16>,
    settings: ScreenSettings,
    styles: StyleTable,
    /// The number of the head's pen, once it has been looked up.
    pen_number: Option<u32>,
    /// What REP repeats.
    last_character: Option<char>,
    /// Until then an ordinary character need not look at the cell before it.
    has_seen_joiner: bool,
    notice: KittyNotification,
}

impl Screen {
    pub fn new(size: Size, history: History) -> Self {
        Self {
            size,
            history,
            outbox: Outbox::default(),
            palette: Palette::default(),
            shelf: FloodBuffer::default(),
            damage: Damage::default(),
            epoch: 0,
            page: ScreenBuffer::new(size),
            parked: None,
            alternate_saved: CursorState::default(),
            head: CursorState::default(),
            region: 0..size.rows,
            old_height: None,
            settings: ScreenSettings::default(),
            styles: StyleTable::default(),
            pen_number: None,
            last_character: None,
            has_seen_joiner: false,
            notice: KittyNotification::default(),
        }
    }

    pub fn apply_token(&mut self, token: Token<'_>) {
        match token {
            Token::Text(text) => self.print(text),
            Token::Control(byte) => self.apply_control(byte),
            Token::Escape {
                intermediate,
                final_byte,
            } => self.apply_escape(intermediate, final_byte),
            Token::Csi(csi) => self.apply_csi(csi),
            Token::Osc { text, terminator } => self.apply_osc(text, terminator),
            Token::Dcs(text) => self.answer_dcs(text),
        }
    }

    /// Starts again after a panic. History and modes stay: the program still counts on them.
    pub fn recover(&mut self) {
        self.page = ScreenBuffer::new(self.size);
        self.parked = self.parked.as_ref().map(|_| ScreenBuffer::new(self.size));
        (self.shelf, self.head, self.styles) = Default::default();
        (self.region, self.pen_number) = (0..self.size.rows, None);
        self.invalidate_row_numbers();
        self.outbox.push_event(Event::Crashed);
    }

    fn invalidate_row_numbers(&mut self) {
        self.epoch += 1;
        self.old_height = None;
        self.damage.work += u64::from(self.size.rows);
        self.damage.mark_all();
    }

    /// The number is good until the next call.
    fn intern_style(&mut self, pen: Pen, cluster: Option<&str>) -> u32 {
        if self.styles.needs_sweep() {
            let pages = self.parked.iter().chain([&self.page]);
            self.styles
                .sweep(pages.flat_map(|page| page.grid.styles_in_use()));
            self.pen_number = None;
        }
        self.styles.intern(CellStyle {
            pen,
            cluster: cluster.map(Box::from),
        })
    }
}

/// The version at which each row last changed.
#[derive(Default, Serialize, Deserialize)]
pub struct Damage {
    pub version: u64,
    /// Rows touched in this share of output.
    pub work: u64,
    rows: Vec<u64>,
    all: u64,
}

impl Damage {
    pub fn changed_since(&self, y: u16, version: u64) -> bool {
        self.all > version
            || self
                .rows
                .get(usize::from(y))
                .is_some_and(|&changed| changed > version)
    }

    fn mark_rows(&mut self, rows: Range<u16>) {
        self.work += rows.len() as u64;
        self.version += 1;
        self.rows.resize(self.rows.len().max(rows.end.into()), 0);
        self.rows[rows.start.into()..rows.end.into()].fill(self.version);
    }

    fn mark_all(&mut self) {
        self.version += 1;
        self.all = self.version;
    }
}

#[cfg(test)]
impl Screen {
    /// Makes the next character panic, which no output is known to do.
    pub fn corrupt_grid(&mut self) {
        self.page.grid.rows.clear();
    }
}
