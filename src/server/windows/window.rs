//! A window: the interface state and the drawing of one attached terminal.

use std::sync::Arc;
use std::time::Duration;

use super::copy::CopyQueue;
use super::paint;
use super::typeahead::Typeahead;
use crate::persist::Prefs;
use crate::protocol::{Caller, PaneId, Uptime};
use crate::system::channel::Channel;
use crate::term::{Area, Canvas, ColorDepth, Cursor, InputParser, Modes, Size};
use crate::ui::{Chrome, ClientDirs, CursorPlacement, Model, Ui, UiEffect};

/// The time between frames during continuous output. Output after a key or a pause is drawn at once.
const FRAME_INTERVAL: Duration = Duration::from_millis(12);
/// The time between frames while the window displays text from every pane.
const LIVE_FRAME_INTERVAL: Duration = Duration::from_millis(100);
/// The size of `Window::pending_sequences` at which further escape sequences are dropped.
const MAX_PENDING_SEQUENCE_BYTES: usize = 32 << 20;

/// One attached client terminal.
pub struct Window {
    pub ui: Ui,
    pub canvas: Canvas,
    pub input_parser: InputParser,
    pub typeahead: Typeahead,
    pub copies: CopyQueue,
    pub terminal: Channel,
    /// The attached client's environment and working directory.
    pub caller: Arc<Caller>,
    pub client_dirs: Arc<ClientDirs>,
    pub size: Size,
    /// When the user last typed or clicked in this window, or attached it.
    pub last_typed: Uptime,
    /// When the user was last known to be at this window: `last_typed`, or when it last gained the focus.
    pub last_attended: Uptime,
    pub has_focus: bool,
    /// In a window for one pane, that pane's latest name.
    pub sole_pane_name: Option<String>,
    /// When an incomplete escape sequence times out and is treated as separate keys.
    pub escape_deadline: Option<Uptime>,
    /// The last layout of everything around the panes' own screens.
    chrome: Option<Chrome>,
    /// Escape sequences to send with the next frame: queries, titles, notifications and clipboard text.
    pending_sequences: Vec<u8>,
    title: String,
    /// The cache revision and the visible panes' screen versions at the last frame. `None` forces a redraw.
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
            copies: CopyQueue::default(),
            terminal,
            client_dirs: Arc::new(ClientDirs {
                cwd: caller.cwd.clone(),
                home: variable("HOME").into(),
            }),
            caller,
            size,
            last_typed: now,
            last_attended: now,
            has_focus: true,
            sole_pane_name: None,
            escape_deadline: None,
            chrome: None,
            pending_sequences: Canvas::greeting().to_vec(),
            title: String::new(),
            drawn: None,
            pacer,
            cursor: None,
        }
    }

    /// Whether part of the last frame is still unwritten. No frame is drawn meanwhile, so a slow terminal
    /// skips frames.
    fn is_busy(&self) -> bool {
        self.terminal.backlog() > 0
    }

    /// The earliest time at which this window has to redraw or handle delayed input.
    pub fn deadline(&self) -> Option<Uptime> {
        let unfinished = self
            .ui
            .needs_redraw()
            .then(|| self.pacer.last_frame().unwrap_or(self.last_typed) + FRAME_INTERVAL);
        let redraw = self
            .pacer
            .postponed_until()
            .or(unfinished)
            .or_else(|| self.chrome.as_ref()?.redraw_at);
        [
            if self.is_busy() { None } else { redraw },
            self.escape_deadline,
            self.typeahead.deadline(self.last_typed),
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

    /// Makes the next change be drawn at once, without waiting for the frame interval.
    pub fn expect_echo(&mut self) {
        self.pacer.expect_echo();
    }

    /// Queues an escape sequence for the terminal, unless too many bytes are queued already.
    pub fn queue_sequence(&mut self, write: impl FnOnce(&Canvas, &mut Vec<u8>)) {
        if self.pending_sequences.len() < MAX_PENDING_SEQUENCE_BYTES {
            write(&self.canvas, &mut self.pending_sequences);
        }
    }

    /// Whether this window displays text from every pane.
    pub fn shows_all_panes(&self) -> bool {
        self.chrome.as_ref().is_some_and(|chrome| chrome.live)
    }

    /// The area in which this window shows a pane, if the pane is visible.
    pub fn viewport(&self, pane: PaneId) -> Option<Area> {
        let viewports = &self.chrome.as_ref()?.viewports;
        viewports
            .iter()
            .find(|viewport| viewport.pane == pane)
            .map(|viewport| viewport.area)
    }

    /// Draws a frame if one is due. Returns the interface's effects if the layout was recomputed.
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
            if live {
                LIVE_FRAME_INTERVAL
            } else {
                FRAME_INTERVAL
            },
            now,
        ) {
            if !has_changes && !self.pending_sequences.is_empty() {
                self.terminal
                    .write(&std::mem::take(&mut self.pending_sequences));
            }
            return None;
        }
        let effects = (stale || live).then(|| self.draw_chrome(model, prefs));
        let mut bytes = Vec::new();
        self.draw_panes(model, effects.is_some(), &mut bytes);
        bytes.append(&mut self.pending_sequences);
        if !bytes.is_empty() {
            self.terminal.write(&bytes);
        }
        self.drawn = Some((revision, self.versions(model)));
        effects
    }

    /// Lays out and draws everything around the panes' screens, and updates the terminal's title.
    fn draw_chrome(&mut self, model: &Model, prefs: &mut Prefs) -> Vec<UiEffect> {
        let effects = self.ui.update(model, prefs);
        let mut chrome = self.ui.draw(model, prefs);
        self.ui.present(&chrome);
        paint::chrome(&mut self.canvas, &chrome);
        // The canvas has these cells now.
        chrome.buffer = Default::default();
        self.chrome = Some(chrome);
        if let Some(pane) = model
            .panes
            .iter()
            .find(|pane| Some(pane.id) == self.ui.sole_pane())
        {
            self.sole_pane_name = Some(pane.info.name.clone());
        }
        let name = self.sole_pane_name.as_deref().unwrap_or("cuebar");
        let title = match model
            .panes
            .iter()
            .filter(|pane| pane.needs_person.is_some() && self.ui.may_show(pane.id))
            .count()
        {
            0 => name.to_owned(),
            count => format!("({count}) {name}"),
        };
        if title != self.title {
            self.canvas.set_title(&title, &mut self.pending_sequences);
            self.title = title;
        }
        effects
    }

    /// The screen version of each displayed pane. A pane that is in the middle of a frame gets 0, which means
    /// never drawn.
    fn versions(&self, model: &Model) -> Vec<u64> {
        let Some(chrome) = &self.chrome else {
            return Vec::new();
        };
        let shown = chrome.viewports.iter().map(|viewport| viewport.pane);
        let others = if chrome.live { model.panes } else { &[] };
        shown
            .chain(others.iter().map(|pane| pane.id))
            .map(|pane| {
                (model.terminal)(pane)
                    .filter(|terminal| !terminal.shows_partial_frame())
                    .map_or(0, |terminal| terminal.version())
            })
            .collect()
    }

    /// Copies the visible panes' screens to the canvas, and appends the frame to `bytes`. Unless `whole` is
    /// set, only what changed is copied.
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
