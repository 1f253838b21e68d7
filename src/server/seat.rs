//! One attached client: its views, and what its terminal shows.

use std::time::{Duration, Instant};

use ratatui::buffer::Cell;
use ratatui::style::{self, Modifier};

use crate::protocol::{Caller, PaneId};
use crate::term::{Area, Canvas, Color, Cursor, Depth, Modes, Pen, Size, Splitter, Underline};
use crate::ui::{Caret, Chrome, Machine, Prefs, Ui, World};

/// Output that goes on and on is drawn at this pace. After a key or a quiet spell it is drawn at once.
const FRAME_PAUSE: Duration = Duration::from_millis(12);
const LIVE_PAUSE: Duration = Duration::from_millis(100);
const EAGER_FRAMES: u8 = 3;
const MAX_ASIDE: usize = 32 << 20;

pub struct Seat {
    pub ui: Ui,
    pub canvas: Canvas,
    pub splitter: Splitter,
    pub caller: Caller,
    pub machine: Machine,
    pub window: Size,
    pub chrome: Option<Chrome>,
    /// When the person last typed here, or attached.
    pub active: Instant,
    /// When the person was last known to be here: that, or a gain of the focus.
    pub attended: Instant,
    pub has_focus: bool,
    pub in_flight: bool,
    pub split_due: Option<Instant>,
    /// Queries, titles, notifications and clipboard text, which go with the next frame.
    aside: Vec<u8>,
    title: String,
    /// The world's count and the versions of the panes on show, as last drawn.
    drawn: Option<(u64, Vec<u64>)>,
    drawn_at: Instant,
    draw_due: Option<Instant>,
    eager: u8,
    cursor: Option<Cursor>,
}

impl Seat {
    pub fn new(caller: Caller, window: Size, prefs: &Prefs, now: Instant) -> Self {
        let variable = |name: &str| caller.env.get(name).map_or("", String::as_str);
        Self {
            ui: Ui::new(window, !variable("NO_COLOR").is_empty(), prefs),
            canvas: Canvas::new(
                window,
                Depth::detect(variable("TERM"), variable("COLORTERM")),
            ),
            splitter: Splitter::default(),
            machine: Machine {
                cwd: caller.cwd.clone(),
                home: variable("HOME").into(),
                ..Machine::default()
            },
            caller,
            window,
            chrome: None,
            active: now,
            attended: now,
            has_focus: true,
            in_flight: false,
            split_due: None,
            aside: Canvas::greeting().to_vec(),
            title: String::new(),
            drawn: None,
            drawn_at: now,
            draw_due: None,
            eager: EAGER_FRAMES,
            cursor: None,
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        let redraw = self.draw_due.or_else(|| self.chrome.as_ref()?.redraw_at);
        [redraw.filter(|_| !self.in_flight), self.split_due]
            .into_iter()
            .flatten()
            .min()
    }

    pub fn invalidate(&mut self) {
        self.drawn = None;
    }

    pub fn resize(&mut self, window: Size) {
        self.window = window;
        self.ui.resize(window);
        self.canvas.resize(window);
        self.invalidate();
    }

    pub fn show(&mut self, pane: PaneId) {
        self.ui.show(pane);
        self.invalidate();
    }

    pub fn notify(&mut self, message: String, now: Instant) {
        self.ui.notify(message, now);
        self.invalidate();
    }

    pub fn expect_echo(&mut self) {
        self.eager = EAGER_FRAMES;
    }

    /// Adds a sequence for the terminal, unless the client is far behind.
    pub fn say(&mut self, write: impl FnOnce(&Canvas, &mut Vec<u8>)) {
        if self.aside.len() < MAX_ASIDE {
            write(&self.canvas, &mut self.aside);
        }
    }

    pub fn viewport(&self, pane: PaneId) -> Option<Area> {
        self.chrome
            .as_ref()?
            .viewports
            .iter()
            .find(|viewport| viewport.pane == pane)
            .map(|viewport| viewport.area)
    }

    /// The bytes that bring the terminal up to date, and whether the views were drawn anew.
    pub fn frame(&mut self, world: &World, count: u64, prefs: &mut Prefs) -> (Vec<u8>, bool) {
        let (now, live) = (
            world.now,
            self.chrome.as_ref().is_some_and(|chrome| chrome.live),
        );
        let expired = self
            .chrome
            .as_ref()
            .and_then(|chrome| chrome.redraw_at)
            .is_some_and(|at| at <= now);
        let stale = expired
            || self.ui.is_stale()
            || self.drawn.as_ref().is_none_or(|(drawn, _)| *drawn != count);
        self.draw_due = None;
        if !stale
            && self
                .drawn
                .as_ref()
                .is_some_and(|(_, versions)| *versions == self.versions(world))
        {
            return (std::mem::take(&mut self.aside), false);
        }
        let earliest = self.drawn_at + if live { LIVE_PAUSE } else { FRAME_PAUSE };
        if self.eager == 0 && now < earliest {
            self.draw_due = Some(earliest);
            return (Vec::new(), false);
        }
        let anew = stale || live;
        if anew {
            self.draw_chrome(world, prefs);
        }
        let mut bytes = Vec::new();
        self.draw_panes(world, anew, &mut bytes);
        bytes.append(&mut self.aside);
        (self.drawn, self.drawn_at, self.eager) = (
            Some((count, self.versions(world))),
            now,
            self.eager.saturating_sub(1),
        );
        (bytes, anew)
    }

    /// A pane that is in the middle of a frame counts as never drawn.
    fn versions(&self, world: &World) -> Vec<u64> {
        let Some(chrome) = &self.chrome else {
            return Vec::new();
        };
        let shown = chrome.viewports.iter().map(|viewport| viewport.pane);
        let others = world
            .panes
            .iter()
            .map(|pane| pane.id)
            .filter(|_| chrome.live);
        shown
            .chain(others)
            .map(|pane| {
                (world.terminal)(pane)
                    .filter(|terminal| !terminal.torn())
                    .map_or(0, |terminal| terminal.version())
            })
            .collect()
    }

    fn draw_chrome(&mut self, world: &World, prefs: &mut Prefs) {
        let chrome = self.ui.draw(world, prefs);
        let within = |area: &Area, x: u16, y: u16| {
            (area.x..area.x + area.cols).contains(&x) && (area.y..area.y + area.rows).contains(&y)
        };
        for y in 0..chrome.buffer.area.height {
            let mut x = 0;
            while let Some(cell) = chrome.buffer.cell((x, y)) {
                let is_pane = chrome
                    .viewports
                    .iter()
                    .any(|viewport| within(&viewport.area, x, y))
                    && !chrome.covered.iter().any(|area| within(area, x, y));
                if !is_pane {
                    self.canvas.put(x, y, cell.symbol(), &pen(cell));
                }
                x += if is_pane {
                    1
                } else {
                    unicode_width::UnicodeWidthStr::width(cell.symbol()).clamp(1, 2) as u16
                };
            }
        }
        self.chrome = Some(chrome);
        let title = match world
            .panes
            .iter()
            .filter(|pane| pane.needs_person.is_some())
            .count()
        {
            0 => "cuebar".to_owned(),
            count => format!("({count}) cuebar"),
        };
        if title != self.title {
            self.canvas.set_title(&title, &mut self.aside);
            self.title = title;
        }
    }

    fn draw_panes(&mut self, world: &World, whole: bool, bytes: &mut Vec<u8>) {
        let Some(chrome) = &self.chrome else { return };
        let mut cursor = match chrome.cursor {
            Caret::Pane(_) => self.cursor,
            Caret::At(x, y) => Some(Cursor {
                x,
                y,
                visible: true,
                ..Cursor::default()
            }),
            Caret::Hidden => None,
        };
        for (place, viewport) in chrome.viewports.iter().enumerate() {
            let Some(terminal) =
                (world.terminal)(viewport.pane).filter(|terminal| !terminal.torn())
            else {
                continue;
            };
            let since = self
                .drawn
                .as_ref()
                .and_then(|(_, versions)| versions.get(place).copied())
                .filter(|version| !whole && *version > 0);
            let shown = self.canvas.blit(
                terminal,
                &viewport.view,
                viewport.area,
                &chrome.covered,
                since,
            );
            if matches!(chrome.cursor, Caret::Pane(pane) if pane == viewport.pane) {
                cursor = shown;
            }
        }
        self.cursor = cursor;
        let modes = self
            .ui
            .focused()
            .and_then(world.terminal)
            .map_or_else(Modes::default, |terminal| terminal.modes());
        self.canvas.finish(cursor, &modes, bytes);
    }
}

fn pen(cell: &Cell) -> Pen {
    let has = |modifier| cell.modifier.contains(modifier);
    Pen {
        fg: color(cell.fg),
        bg: color(cell.bg),
        bold: has(Modifier::BOLD),
        dim: has(Modifier::DIM),
        italic: has(Modifier::ITALIC),
        inverse: has(Modifier::REVERSED),
        underline: if has(Modifier::UNDERLINED) {
            Underline::Single
        } else {
            Underline::None
        },
        ..Pen::default()
    }
}

fn color(color: style::Color) -> Color {
    use style::Color::*;
    const NAMED: [style::Color; 16] = [
        Black,
        Red,
        Green,
        Yellow,
        Blue,
        Magenta,
        Cyan,
        Gray,
        DarkGray,
        LightRed,
        LightGreen,
        LightYellow,
        LightBlue,
        LightMagenta,
        LightCyan,
        White,
    ];
    match color {
        Rgb(r, g, b) => Color::Rgb(r, g, b),
        Indexed(index) => Color::Indexed(index),
        _ => NAMED
            .iter()
            .position(|named| *named == color)
            .map_or(Color::Default, |index| Color::Indexed(index as u8)),
    }
}
