//! The state of the terminal emulator, and how each token of output changes it.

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

/// The cursor's position, pen and character sets: everything that "save cursor" (DECSC) saves.
#[derive(Clone, Default, Serialize, Deserialize)]
struct CursorState {
    /// The column. After a character is written in the last column this equals the screen's width,
    /// until the next character wraps.
    x: u16,
    y: u16,
    pen: Pen,
    /// Whether origin mode (DECOM) is on: rows are addressed from the top of the scroll region.
    origin: bool,
    /// For the character sets G0 and G1, whether each is the DEC line-drawing set.
    line_drawing: [bool; 2],
    /// Whether G1 is the active character set, and not G0. The controls SO and SI switch this.
    shifted_out: bool,
}

/// The cells and saved cursor of either the main screen or the alternate screen.
#[derive(Serialize, Deserialize)]
struct ScreenBuffer {
    grid: Grid,
    /// The cursor as last saved by DECSC.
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

/// All the emulator's state apart from the parser: cells, history, cursor and modes.
#[derive(Serialize, Deserialize)]
pub struct Screen {
    pub size: Size,
    pub history: History,
    /// Replies and events that are waiting to be collected.
    pub outbox: Outbox,
    /// The outer terminal's colours and cell size, used to answer the program's queries.
    pub palette: Palette,
    /// The screen rows that are kept packed during a flood of output.
    pub shelf: FloodBuffer,
    /// Which rows have changed, and when.
    pub damage: Damage,
    /// A counter that increases whenever row numbers are invalidated, as by a change of width.
    pub epoch: u64,
    /// The buffer that is showing.
    page: ScreenBuffer,
    /// The main screen's buffer while the alternate screen is showing, and otherwise `None`.
    parked: Option<ScreenBuffer>,
    /// The alternate screen's saved cursor, kept here while the main screen is showing.
    alternate_saved: CursorState,
    /// The current cursor position, pen and character sets.
    head: CursorState,
    /// The rows of the scroll region (DECSTBM).
    region: Range<u16>,
    /// The alternate screen's height before the last resize, kept until the program clears the
    /// screen to redraw. See `set_scroll_region`.
    old_height: Option<u16>,
    settings: ScreenSettings,
    /// The styles that the grid's cells refer to by number.
    styles: StyleTable,
    /// The cached style number of the current pen. Reset to `None` whenever the pen changes.
    pen_number: Option<u32>,
    /// The last character printed, which REP (`CSI b`) repeats.
    last_character: Option<char>,
    /// Whether a zero-width joiner or virama has ever been printed. Until then, an ordinary
    /// character cannot combine with the previous cell, so printing skips that check.
    has_seen_joiner: bool,
    /// The parts of a kitty notification (OSC 99) received so far.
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

    /// Resets the cells and the cursor after a panic. The history and the modes are kept, since the
    /// program still relies on them.
    pub fn recover(&mut self) {
        self.page = ScreenBuffer::new(self.size);
        self.parked = self.parked.as_ref().map(|_| ScreenBuffer::new(self.size));
        (self.shelf, self.head, self.styles) = Default::default();
        (self.region, self.pen_number) = (0..self.size.rows, None);
        self.invalidate_row_numbers();
        self.outbox.push_event(Event::Crashed);
    }

    /// Starts a new epoch, so that views drop their positions, and marks every row as changed.
    fn invalidate_row_numbers(&mut self) {
        self.epoch += 1;
        self.old_height = None;
        self.damage.work += u64::from(self.size.rows);
        self.damage.mark_all();
    }

    /// Returns the style number for a pen and an optional cluster. Write it to the grid before the
    /// next call, which may free the numbers that no cell uses.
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

/// Records when each screen row last changed, so that only changed rows are redrawn.
#[derive(Default, Serialize, Deserialize)]
pub struct Damage {
    /// A counter that increases with every change.
    pub version: u64,
    /// How many rows the current feed has touched, to be checked against its work budget.
    pub work: u64,
    /// The version at which each row last changed.
    rows: Vec<u64>,
    /// The version at which the whole screen last changed.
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

    /// Records that `rows` have changed, and charges them to the work budget.
    fn mark_rows(&mut self, rows: Range<u16>) {
        self.work += rows.len() as u64;
        self.version += 1;
        self.rows.resize(self.rows.len().max(rows.end.into()), 0);
        self.rows[rows.start.into()..rows.end.into()].fill(self.version);
    }

    /// Records that the whole screen has changed.
    fn mark_all(&mut self) {
        self.version += 1;
        self.all = self.version;
    }
}

#[cfg(test)]
impl Screen {
    /// Corrupts the grid so that printing panics. No real output is known to cause a panic.
    pub fn corrupt_grid(&mut self) {
        self.page.grid.rows.clear();
    }
}
