//! One client's interface: draws the [`World`] and turns keys and clicks into [`Effect`]s.
//! No I/O and no clock.
//!
//! `views` and `menus` draw, and record what a click on each place means. `handle` reads input.

mod action;
mod arrangement;
mod effect;
mod handle;
mod intent;
mod layout;
mod look;
mod menus;
mod notices;
mod paint;
mod panes;
mod prefs;
mod regions;
mod text;
mod views;
mod world;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

pub use action::Action;
pub use effect::Effect;
pub use prefs::Prefs;
pub use regions::pane_size;
pub use world::{Catalog, Machine, PaneView, Program, Restorable, World};

use crate::protocol::PaneId;
use crate::term::{Area, Input, Size, View};
use arrangement::Arrangement;
use handle::{Keyboard, Pointer, Selecting, Turn};
use intent::Target;
use layout::Axis;
use menus::{Menu, Submitted};
use notices::Notices;

/// Where a pane's own screen shows. The pane is sized to `area`.
#[derive(Clone, PartialEq)]
pub struct Viewport {
    pub pane: PaneId,
    pub area: Area,
    pub view: View,
}

/// All of the window but the panes' own screens.
pub struct Chrome {
    pub buffer: Buffer,
    pub viewports: Vec<Viewport>,
    /// Where the buffer lies over viewports.
    pub covered: Vec<Area>,
    pub cursor: Caret,
    /// When something fades or an age changes.
    pub redraw_at: Option<Instant>,
    /// Whether the buffer shows text of panes, and so must be drawn again on their output.
    pub live: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caret {
    Pane(PaneId),
    At(u16, u16),
    Hidden,
}

#[derive(Default)]
pub struct Ui {
    window: Rect,
    no_color: bool,
    light: bool,
    stale: bool,
    arrangement: Arrangement,
    /// The arrangement as this client last stored it, so that idle clients leave `Prefs` alone.
    stored: Arrangement,
    /// The pane to show once the world is at hand.
    wanted: Option<PaneId>,
    /// Whether the pane that is being opened goes in a new split.
    split_next: Option<Axis>,
    /// The person's choice, where it differs from the config's.
    sidebar: Option<bool>,
    sidebar_scroll: views::SidebarScroll,
    welcome_row: usize,
    marked: BTreeSet<PaneId>,
    /// Panes that are not here are live.
    views: BTreeMap<PaneId, View>,
    selecting: Option<Selecting>,
    /// Only the last shows. Closing it uncovers the one that it was opened from.
    menus: Vec<Menu>,
    submitted: Option<Submitted>,
    notices: Notices,
    keyboard: Keyboard,
    pointer: Pointer,
    /// What was drawn where, topmost last.
    targets: Vec<(Rect, Target)>,
}

impl Ui {
    pub fn new(size: Size, no_color: bool, prefs: &Prefs) -> Self {
        let mut ui = Self {
            no_color,
            arrangement: prefs.arrangement.clone(),
            stored: prefs.arrangement.clone(),
            sidebar: prefs.sidebar,
            ..Self::default()
        };
        ui.resize(size);
        ui
    }

    pub fn resize(&mut self, size: Size) {
        self.window = regions::window(size);
        self.targets.clear();
        self.stale = true;
    }

    pub fn set_light(&mut self, light: bool) {
        self.stale |= self.light != light;
        self.light = light;
    }

    /// Brings a pane on screen and focuses it.
    pub fn show(&mut self, pane: PaneId) {
        self.wanted = Some(pane);
        self.stale = true;
    }

    /// The pane that typing goes to.
    pub fn focused(&self) -> Option<PaneId> {
        self.wanted.or(self.arrangement.focus)
    }

    /// Tells the person of a failure. Between a form's effects and the next draw, it is taken as
    /// their refusal, and the form comes back with all that was typed.
    pub fn notify(&mut self, message: String, now: Instant) {
        self.stale = true;
        self.split_next = None;
        let submitted = self.submitted.take().filter(|_| self.wanted.is_none());
        match submitted.and_then(|submitted| submitted.refused(&message)) {
            Some(form) => self.menus.push(Menu::Form(form)),
            None => self.notices.warn(message, now),
        }
    }

    pub fn input(&mut self, input: Input, world: &World, prefs: &mut Prefs) -> Vec<Effect> {
        if self.stale || world.pane(self.focused()).is_none() {
            self.follow(world, prefs);
        }
        let effects = Turn::new(self, world, prefs).handle(input);
        if self.stale {
            self.store_arrangement(prefs);
        }
        effects
    }

    /// Whether `draw` must run again though the world is unchanged.
    pub fn is_stale(&self) -> bool {
        self.stale
    }

    pub fn draw(&mut self, world: &World, prefs: &mut Prefs) -> Chrome {
        self.follow(world, prefs);
        self.wanted = None;
        self.store_arrangement(prefs);
        self.notices.follow(world);
        if let Some(submitted) = self.submitted.take() {
            submitted.accepted(world, prefs);
        }
        self.stale = false;
        views::draw(self, world, prefs)
    }

    /// Catches up with panes that came and went.
    fn follow(&mut self, world: &World, prefs: &mut Prefs) {
        let is_open = |pane: PaneId| world.pane(pane).is_some();
        if let Some(restored) = prefs.restored_arrangement(world) {
            self.arrangement = restored;
        }
        if !self.arrangement.shows_any(is_open) {
            self.arrangement = prefs.arrangement.clone();
        }
        self.arrangement.keep(is_open);
        let first = world.panes.first().map(|pane| pane.id);
        match self.wanted.take_if(|pane| is_open(*pane)) {
            Some(pane) => self.arrangement.show(pane, self.split_next.take()),
            None if self.arrangement.focus.is_none() => {
                first
                    .into_iter()
                    .for_each(|pane| self.arrangement.show(pane, None));
            }
            None => {}
        }
        self.marked.retain(|pane| is_open(*pane));
        self.views.retain(|pane, _| is_open(*pane));
        let focus = self.arrangement.focus;
        if let Some(left) = self
            .selecting
            .take_if(|selecting| Some(selecting.pane) != focus)
        {
            self.views.remove(&left.pane);
        }
    }

    fn store_arrangement(&mut self, prefs: &mut Prefs) {
        if self.arrangement != self.stored && self.arrangement.focus.is_some() {
            self.stored = self.arrangement.clone();
            prefs.arrangement = self.arrangement.clone();
        }
    }

    fn regions(&self, world: &World) -> regions::Regions {
        regions::Regions::new(self.window, world.config, world.panes.len(), self.sidebar)
    }

    fn tiles(&self, world: &World) -> layout::Tiles {
        self.arrangement.tiles(self.regions(world).main)
    }

    /// How far the pane is scrolled back, in lines.
    fn scrolled(&self, pane: PaneId, world: &World) -> usize {
        let view = self.views.get(&pane).zip((world.terminal)(pane));
        view.map_or(0, |(view, terminal)| view.lines_above_bottom(terminal))
    }
}
