//! One attached terminal: its interface, and what it shows.

use std::sync::Arc;
use std::time::Duration;

use super::copy::Copies;
use super::paint;
use super::typeahead::Typeahead;
use crate::persist::Prefs;
use crate::protocol::{Caller, PaneId, Uptime};
use crate::system::channel::Channel;
use crate::term::{Area, Canvas, ColorDepth, Cursor, InputParser, Modes, Size};
use crate::ui::{Chrome, ClientDirs, CursorPlacement, Model, Ui, UiEffect};

/// Output that goes on and on is drawn at this pace. After a key or a quiet spell it is drawn at once.
const FRAME_PAUSE: Duration = Duration::from_millis(12);
const LIVE_PAUSE: Duration = Duration::from_millis(100);
const MAX_ASIDE: usize = 32 << 20;

pub struct Window {
    pub ui: Ui,
    pub canvas: Canvas,
    pub input_parser: InputParser,
    pub typeahead: Typeahead,
    pub copies: Copies,
    pub terminal: Channel,
    pub caller: Arc<Caller>,
    pub machine: Arc<ClientDirs>,
    pub size: Size,
    /// When the person last typed here, or attached.
    pub active: Uptime,
    /// When the person was last known to be here: that, or a gain of the focus.
    pub attended: Uptime,
    pub has_focus: bool,
    /// When an unfinished sequence is taken for the keys that it starts with.
    pub split_due: Option<Uptime>,
    chrome: Option<Chrome>,
    /// Queries, titles, notifications and clipboard text, which go with the next frame.
    aside: Vec<u8>,
    title: String,
    /// The cache's revision and the versions of the panes on show, as last drawn.
    drawn: Option<(u64, Vec<u64>)>,
    pacer: crate::term::FramePacer,
    cursor: Option<Cursor>,
}

impl Window {
    pub fn new(
        caller: Arc<Caller>,
        size: Size,
        terminal: Channel,
        prefs: &Prefs,
        now: Uptime,
    ) -> Self {
        let variable = |name: &str| caller.env.get(name).map_or("", String::as_str);
        let mut pacer = crate::term::FramePacer::default();
        pacer.expect_echo();
        Self {
            ui: Ui::new(size, !variable("NO_COLOR").is_empty(), prefs),
            canvas: Canvas::new(
                size,
                ColorDepth::detect(variable("TERM"), variable("COLORTERM")),
            ),
            input_parser: InputParser::default(),
            typeahead: Typeahead::default(),
            copies: Copies::default(),
            terminal,
            machine: Arc::new(ClientDirs {
                cwd: caller.cwd.clone(),
                home: variable("HOME").into(),
            }),
            caller,
            size,
            active: now,
            attended: now,
            has_focus: true,
            split_due: None,
            chrome: None,
            aside: Canvas::greeting().to_vec(),
            title: String::new(),
            drawn: None,
            pacer,
            cursor: None,
        }
    }

    /// A slow terminal skips frames: the next is drawn only once it has taken the last.
    fn is_busy(&self) -> bool {
        self.terminal.backlog() > 0
    }

    pub fn deadline(&self) -> Option<Uptime> {
        let unfinished = self
            .ui
            .needs_redraw()
            .then(|| self.pacer.last_frame().unwrap_or(self.active) + FRAME_PAUSE);
        let redraw = self
            .pacer
            .postponed_until()
            .or(unfinished)
            .or_else(|| self.chrome.as_ref()?.redraw_at);
        [
            redraw.filter(|_| !self.is_busy()),
            self.split_due,
            self.typeahead.deadline(self.active),
        ]
        .into_iter()
        .flatten()
        .min()
    }

    pub fn invalidate(&mut self) {
        self.drawn = None;
    }

    pub fn resize(&mut self, size: Size) {
        self.size = size;
        self.ui.resize(size);
        self.canvas.resize(size);
        self.invalidate();
    }

    pub fn expect_echo(&mut self) {
        self.pacer.expect_echo();
    }

    /// Adds a sequence for the terminal, unless that is far behind.
    pub fn say(&mut self, write: impl FnOnce(&Canvas, &mut Vec<u8>)) {
        if self.aside.len() < MAX_ASIDE {
            write(&self.canvas, &mut self.aside);
        }
    }

    /// Whether it shows text of every pane.
    pub fn shows_all(&self) -> bool {
        self.chrome.as_ref().is_some_and(|chrome| chrome.live)
    }

    pub fn viewport(&self, pane: PaneId) -> Option<Area> {
        let viewports = &self.chrome.as_ref()?.viewports;
        viewports
            .iter()
            .find(|viewport| viewport.pane == pane)
            .map(|viewport| viewport.area)
    }

    /// Brings the terminal up to date. If the interface was laid out anew, returns what it asks for.
    pub fn draw(
        &mut self,
        model: &Model,
        revision: u64,
        prefs: &mut Prefs,
    ) -> Option<Vec<UiEffect>> {
        if self.is_busy() {
            return None;
        }
        let now = model.now;
        let live = self.chrome.as_ref().is_some_and(|chrome| chrome.live);
        let expired = self
            .chrome
            .as_ref()
            .and_then(|chrome| chrome.redraw_at)
            .is_some_and(|at| at <= now);
        let stale = expired
            || self.ui.needs_redraw()
            || self
                .drawn
                .as_ref()
                .is_none_or(|(drawn, _)| *drawn != revision);
        let has_changes = stale
            || self
                .drawn
                .as_ref()
                .is_none_or(|(_, versions)| *versions != self.versions(model));
        if !self.pacer.should_draw(
            has_changes,
            if live { LIVE_PAUSE } else { FRAME_PAUSE },
            now,
        ) {
            if !has_changes && !self.aside.is_empty() {
                self.terminal.write(&std::mem::take(&mut self.aside));
            }
            return None;
        }
        let effects = (stale || live).then(|| self.draw_chrome(model, prefs));
        let mut bytes = Vec::new();
        self.draw_panes(model, effects.is_some(), &mut bytes);
        bytes.append(&mut self.aside);
        if !bytes.is_empty() {
            self.terminal.write(&bytes);
        }
        self.drawn = Some((revision, self.versions(model)));
        effects
    }

    fn draw_chrome(&mut self, model: &Model, prefs: &mut Prefs) -> Vec<UiEffect> {
        let effects = self.ui.update(model, prefs);
        let mut chrome = self.ui.draw(model, prefs);
        self.ui.present(&chrome);
        paint::chrome(&mut self.canvas, &chrome);
        // The canvas has these cells now.
        chrome.buffer = Default::default();
        self.chrome = Some(chrome);
        let title = match model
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
        effects
    }

    /// A pane that is in the middle of a frame counts as never drawn.
    fn versions(&self, model: &Model) -> Vec<u64> {
        let Some(chrome) = &self.chrome else {
            return Vec::new();
        };
        let shown = chrome.viewports.iter().map(|viewport| viewport.pane);
        let others = model
            .panes
            .iter()
            .map(|pane| pane.id)
            .filter(|_| chrome.live);
        shown
            .chain(others)
            .map(|pane| {
                (model.terminal)(pane)
                    .filter(|terminal| !terminal.shows_partial_frame())
                    .map_or(0, |terminal| terminal.version())
            })
            .collect()
    }

    fn draw_panes(&mut self, model: &Model, whole: bool, bytes: &mut Vec<u8>) {
        let Some(chrome) = &self.chrome else { return };
        let mut cursor = match chrome.cursor {
            CursorPlacement::Pane(_) => self.cursor,
            CursorPlacement::At(x, y) => Some(Cursor {
                x,
                y,
                visible: true,
                ..Cursor::default()
            }),
            CursorPlacement::Hidden => None,
        };
        for (place, viewport) in chrome.viewports.iter().enumerate() {
            // The screen of a pane on another machine takes a moment to come.
            if whole && (model.terminal)(viewport.pane).is_none() {
                let blank = crate::term::Terminal::new(viewport.area.size(), 0);
                self.canvas.blit(
                    &blank,
                    &Default::default(),
                    viewport.area,
                    &chrome.covered,
                    None,
                );
            }
            let Some(terminal) =
                (model.terminal)(viewport.pane).filter(|terminal| !terminal.shows_partial_frame())
            else {
                continue;
            };
            let since = self
                .drawn
                .as_ref()
                .and_then(|(_, versions)| versions.get(place).copied())
                .filter(|version| !whole && *version > 0 && *version <= terminal.version());
            let shown = self.canvas.blit(
                terminal,
                &viewport.view,
                viewport.area,
                &chrome.covered,
                since,
            );
            if viewport.is_dim {
                self.canvas.dim(viewport.area, &chrome.covered);
            }
            if matches!(chrome.cursor, CursorPlacement::Pane(pane) if pane == viewport.pane) {
                cursor = shown;
            }
        }
        self.cursor = cursor;
        let modes = self
            .ui
            .focused()
            .and_then(model.terminal)
            .map_or_else(Modes::default, |terminal| terminal.modes());
        self.canvas.finish(cursor, &modes, bytes);
    }
}
