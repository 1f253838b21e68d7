//! The user interface of one client. It draws the [`Model`] and turns keys and clicks into
//! [`UiEffect`]s. It does no I/O and reads no clock.
//!
//! `views` draws the main window, and `components` are the lists, forms and views that open over
//! it. While drawing, both record what a click on each area does. `handle` processes input and the
//! answers to commands.

mod action;
mod arrangement;
mod command;
mod components;
mod context;
mod effect;
mod ending;
mod handle;
mod keys;
mod layout;
mod markdown;
mod model;
mod notices;
mod paint;
mod panes;
mod prefs;
mod regions;
mod requests;
mod steps;
mod styles;
mod syntax;
mod text;
mod views;

use std::collections::{BTreeMap, BTreeSet};

use crate::persist::{Arrangement, Prefs};
pub use action::Action;
use command::ClickTarget;
use components::Component;
use context::Context;
pub use effect::{ClipboardContent, UiEffect};
use handle::{KeyboardState, PointerState, SelectionMode};
pub use model::{ClientDirs, Model};
use notices::Notices;
use paint::FrameLayout;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
pub use regions::pane_size;
use requests::{OnAnswer, PendingRequests};

use crate::persist::handover::{Blob, UiHandover};
use crate::protocol::{
    Answer, Command, Fault, InputState, PaneDetails, PaneId, Program, RequestId, State, Status,
    Uptime,
};
use crate::term::{Area, Input, Size, View};

/// The result of asking about a git repository: the host and folder that were asked about, and
/// either the repository's branches and worktrees or an error message.
type RepositorySurvey = (
    (Option<String>, std::path::PathBuf),
    Result<crate::protocol::Repository, String>,
);

/// The part of the window in which the server draws a pane's terminal. The pane is resized to
/// `area`.
#[derive(Clone, PartialEq)]
pub struct Viewport {
    pub pane: PaneId,
    pub area: Area,
    /// The pane's scroll position and text selection.
    pub view: View,
    /// Whether to dim the pane, because its host is disconnected and the screen may be out of date.
    pub is_dim: bool,
}

/// One drawn frame of the interface: everything in the window except the panes' own terminals.
pub struct Chrome {
    pub buffer: Buffer,
    pub viewports: Vec<Viewport>,
    /// The areas where `buffer` is drawn on top of the viewports, such as menus and messages.
    pub covered: Vec<Area>,
    pub cursor: CursorPlacement,
    /// When the frame must be drawn again even without input: a message expires or an age changes.
    pub redraw_at: Option<Uptime>,
    /// Whether `buffer` contains text from the panes' screens, as the overview does. If so, pane
    /// output requires a redraw.
    pub live: bool,
    frame_layout: FrameLayout,
}

/// Where the terminal's cursor is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CursorPlacement {
    /// Wherever this pane's program has put its cursor.
    Pane(PaneId),
    /// At this column and row of the window.
    At(u16, u16),
    Hidden,
}

/// The state of one client's interface, such as its splits, open menus and unanswered commands.
#[derive(Default)]
pub struct Ui {
    window: Rect,
    no_color: bool,
    /// Whether the user's terminal has a light background.
    is_light: bool,
    /// Whether this state has changed since the last frame, so that a redraw is needed.
    stale: bool,
    arrangement: Arrangement,
    /// The arrangement that this client last wrote to `Prefs`. It writes again only after a change,
    /// so an idle client does not overwrite another client's arrangement.
    stored: Arrangement,
    /// The only pane that this window shows, for `cuebar attach PANE`. Such a window has no
    /// sidebar, and neither reads nor writes the stored arrangement.
    sole_pane: Option<PaneId>,
    /// A pane requested by `Ui::show`. It is focused at the next update, when the model is
    /// available.
    pane_to_show: Option<PaneId>,
    /// The programs that a new local pane can run: installed agents, then the demo, then the user's
    /// shell.
    programs: Vec<Program>,
    /// The programs that each remote host can run, by host name. Empty until the host has answered.
    remote_programs: BTreeMap<String, Vec<Program>>,
    /// Whether each local folder that a form may offer exists, as of the last time that one opened.
    folder_exists: BTreeMap<std::path::PathBuf, bool>,
    /// The latest repository survey, which the New agent form and the worktree list read.
    repository_survey: Option<RepositorySurvey>,
    /// The host and the repository of the last landing from this window.
    last_landed_in: Option<(Option<String>, std::path::PathBuf)>,
    /// The hosts that had panes to restore at the last update, so that each is announced only once.
    hosts_with_restorable: BTreeSet<String>,
    /// Whether the last update showed the welcome screen. `None` before the first update.
    showed_welcome: Option<bool>,
    /// Whether the user has shown or hidden the sidebar. `None` follows the config.
    sidebar: Option<bool>,
    sidebar_scroll: views::SidebarScroll,
    /// The index of the selected choice on the welcome screen.
    welcome_row: usize,
    /// The panes that the user has marked to receive a broadcast.
    marked: BTreeSet<PaneId>,
    /// The scroll position and selection of each pane. A pane without an entry shows its live
    /// screen.
    views: BTreeMap<PaneId, View>,
    /// Set while the user selects or searches a pane's text with the keyboard.
    selecting: Option<SelectionMode>,
    /// The stack of open components. The last one receives input, and closing it returns to the one
    /// below.
    components: Vec<Box<dyn Component>>,
    /// A component that is hidden until this pane closes, as Changes is while its editor runs.
    suspended: Option<(PaneId, Box<dyn Component>)>,
    /// The overview, while it is hidden for the person to answer this pane.
    awaiting_answer: Option<(PaneId, Box<dyn Component>)>,
    requests: PendingRequests,
    notices: Notices,
    keyboard: KeyboardState,
    pointer: PointerState,
    /// The clickable areas of the frame on screen. Later entries lie on top of earlier ones.
    click_targets: Vec<(Rect, ClickTarget)>,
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
        self.window = regions::window_rect(size);
        self.click_targets.clear();
        self.stale = true;
    }

    /// Records whether the terminal has a light background, which selects the theme's variant.
    pub fn set_light(&mut self, is_light: bool) {
        self.stale |= self.is_light != is_light;
        self.is_light = is_light;
    }

    pub fn export(&self) -> anyhow::Result<UiHandover> {
        let mut views = self.views.clone();
        if let Some(selecting) = &self.selecting {
            views.remove(&selecting.pane);
        }
        Ok(UiHandover {
            last_request: self.requests.last,
            had_menu: self.captures_keyboard(),
            arrangement: self.arrangement.clone(),
            sole_pane: self.sole_pane,
            sidebar: self.sidebar,
            marked: self.marked.clone(),
            views: Blob::new(&views)?,
        })
    }

    pub fn import(&mut self, handover: UiHandover) -> anyhow::Result<()> {
        self.stored = handover.arrangement.clone();
        self.arrangement = handover.arrangement;
        self.sole_pane = handover.sole_pane;
        self.sidebar = handover.sidebar;
        self.requests.last = handover.last_request;
        // The person's next keys are meant for that menu, and must not reach an agent.
        if handover.had_menu {
            let body =
                "That closed what you had open. A follow-up that you were writing is kept.".into();
            self.components.push(Box::new(components::Form::report(
                "cuebar was reloaded",
                body,
            )));
        }
        self.marked = handover.marked;
        self.views = handover.views.read()?;
        Ok(())
    }

    /// Whether an open component has unsaved input or a pending command that closing it would lose.
    pub fn has_unsaved_input(&self) -> bool {
        self.components.iter().any(|open| open.has_unsaved_input())
    }

    /// Whether the next key goes to cuebar instead of the focused pane.
    pub fn captures_keyboard(&self) -> bool {
        !self.components.is_empty() || self.selecting.is_some() || self.keyboard.after_leader
    }

    /// Brings a pane on screen and focuses it.
    pub fn show(&mut self, pane: PaneId) {
        self.pane_to_show = Some(pane);
        self.stale = true;
    }

    /// Makes this a window for one pane, and for the tools that are opened over it.
    pub fn show_alone(&mut self, pane: PaneId) {
        self.sole_pane = Some(pane);
        self.arrangement = Arrangement::default();
        self.arrangement.show(pane, None);
        self.stale = true;
    }

    pub fn sole_pane(&self) -> Option<PaneId> {
        self.sole_pane
    }

    /// Whether this window can bring `pane` on screen.
    pub fn may_show(&self, pane: PaneId) -> bool {
        self.sole_pane
            .is_none_or(|sole| sole == pane || self.arrangement.pane_under(pane).is_some())
    }

    /// Whether this is a window for one pane that has nothing left to show. A dialog keeps it open,
    /// since it may hold the person's text or the result of a clean-up.
    pub fn has_ended(&self) -> bool {
        self.sole_pane.is_some()
            && self.arrangement.focus.is_none()
            && self.components.iter().all(|it| it.toggled_by().is_some())
    }

    /// Returns the pane that receives typed input.
    pub fn focused(&self) -> Option<PaneId> {
        self.pane_to_show.or(self.arrangement.focus)
    }

    /// Handles a key, paste or mouse event, and returns what the server should do.
    pub fn input(&mut self, input: Input, model: &Model, prefs: &mut Prefs) -> Vec<UiEffect> {
        if self.stale || model.pane(self.focused()).is_none() {
            self.sync_with_model(model, prefs);
        }
        if self.has_ended() {
            return Vec::new();
        }
        let mut cx = Context::new(self, model, prefs);
        handle::input(&mut cx, input);
        let effects = cx.effects;
        if self.stale {
            self.store_arrangement(prefs);
        }
        effects
    }

    /// Whether `draw` must run again even though the model has not changed.
    pub fn needs_redraw(&self) -> bool {
        self.stale
            || self
                .selecting
                .as_ref()
                .is_some_and(|selecting| selecting.search.is_some())
    }

    /// Handles the result of an earlier command. `model` must already reflect that result.
    pub fn answer(
        &mut self,
        id: RequestId,
        result: Result<Answer, Fault>,
        model: &Model,
        prefs: &mut Prefs,
    ) -> Vec<UiEffect> {
        let mut cx = Context::new(self, model, prefs);
        handle::answer(&mut cx, id, result);
        cx.effects
    }

    /// Brings the interface's state up to date with the model. Call this before every `draw`.
    pub fn update(&mut self, model: &Model, prefs: &mut Prefs) -> Vec<UiEffect> {
        self.sync_with_model(model, prefs);
        self.pane_to_show = None;
        self.store_arrangement(prefs);
        if let Some(selecting) = &mut self.selecting
            && let Some(terminal) = (model.terminal)(selecting.pane)
        {
            selecting.continue_search(self.views.entry(selecting.pane).or_default(), terminal);
        }
        let shows_welcome = model.panes.is_empty();
        let needs_programs = match self.showed_welcome.replace(shows_welcome) {
            Some(showed_welcome) => shows_welcome && !showed_welcome,
            None => true,
        };
        let hosts = model
            .hosts
            .iter()
            .filter(|host| host.earlier_panes > 0 && self.sole_pane.is_none())
            .map(|host| host.name.clone());
        let previous_hosts = std::mem::replace(&mut self.hosts_with_restorable, hosts.collect());
        let new_hosts: Vec<_> = self
            .hosts_with_restorable
            .difference(&previous_hosts)
            .cloned()
            .collect();
        let mut cx = Context::new(self, model, prefs);
        for host in new_hosts {
            cx.show_warning(format!(
                "Panes on {host} have ended. Other machines restores them: {}",
                Action::Hosts.shortcut(model.config)
            ));
        }
        if needs_programs {
            cx.send_then(Command::FindPrograms, OnAnswer::IgnoreError);
        }
        handle::update_component(&mut cx);
        let effects = cx.effects;
        self.update_notices(model);
        effects
    }

    pub fn draw(&self, model: &Model, prefs: &Prefs) -> Chrome {
        views::draw(self, model, prefs)
    }

    /// Records that `chrome` is now on screen, so that clicks and scrolling refer to what it shows.
    pub fn present(&mut self, chrome: &Chrome) {
        let frame_layout = &chrome.frame_layout;
        self.stale = false;
        self.click_targets.clone_from(&frame_layout.targets);
        if let Some(scroll) = frame_layout.sidebar {
            self.sidebar_scroll = scroll;
        }
        if let (Some(selecting), Some(area)) = (&mut self.selecting, frame_layout.search_field) {
            selecting.search_field.store_layout(area);
        }
        if let Some(component) = self.components.last_mut() {
            component.store_layout(frame_layout);
        }
    }

    /// Removes expired messages, adds new ones for the visible panes, and starts their timers.
    fn update_notices(&mut self, model: &Model) {
        self.notices.expire(model);
        let tiles = self.tiles(model);
        for &(id, tile) in &tiles.panes {
            let Some(pane) = model.pane(id) else { continue };
            self.notices.show_pane_notice(pane);
            // What is open has the reason, or is about something else.
            if self.components.is_empty() {
                let cut_short = views::bar_overflow(tile, pane, self, model);
                self.notices.show_overflow(id, cut_short);
            }
        }
        self.notices
            .update_timers(|pane| tiles.area_of(pane).is_some(), model.now);
    }

    /// Updates the splits, the focus and all per-pane state after panes have opened or closed.
    fn sync_with_model(&mut self, model: &Model, prefs: &mut Prefs) {
        let is_open = |pane: PaneId| model.pane(pane).is_some();
        if let Some((closed, component)) = self.suspended.take_if(|suspended| !is_open(suspended.0))
            && [Some(closed), component.pane()].contains(&self.focused())
            && let Some(pane) = component.pane().filter(|pane| is_open(*pane))
        {
            self.arrangement.show(pane, None);
            if !self.captures_keyboard() {
                self.components.push(component);
            }
        }
        self.arrangement.uncover(is_open);
        self.return_after_answer(model);
        if self.sole_pane.is_none() {
            if let Some(restored) = prefs.restored_arrangement(model) {
                self.arrangement = restored;
            }
            if !self.arrangement.shows_any(is_open) {
                self.arrangement = prefs.arrangement.clone();
            }
            self.arrangement.uncover(is_open);
        }
        self.arrangement.retain(is_open);
        let first = model
            .panes
            .iter()
            .map(|pane| pane.id)
            .find(|pane| self.may_show(*pane));
        match self.pane_to_show.take_if(|pane| is_open(*pane)) {
            Some(pane) => self.arrangement.show(pane, None),
            None if self.arrangement.focus.is_none() => {
                if let Some(pane) = first {
                    self.arrangement.show(pane, None);
                }
            }
            None => {}
        }
        self.marked.retain(|pane| is_open(*pane));
        self.views.retain(|pane, _| is_open(*pane));
        let focus = self.arrangement.focus;
        if let Some(ended) = self
            .selecting
            .take_if(|selecting| Some(selecting.pane) != focus)
        {
            self.views.remove(&ended.pane);
        }
    }

    /// Brings the overview back once the pane that it led to goes on. After a refusal the person stays, to
    /// say what they want instead.
    fn return_after_answer(&mut self, model: &Model) {
        let Some((id, _)) = self.awaiting_answer else {
            return;
        };
        let pane = model.pane(id).filter(|_| self.focused() == Some(id));
        let goes_on = match pane.map(|it| (it.info.state, it.info.input)) {
            Some((State::NeedsYou, _) | (State::Working, InputState::Draft)) => return,
            Some((state, _)) => !matches!(state, State::Stopped | State::Failed),
            None => false,
        };
        let overview = self.awaiting_answer.take().map(|it| it.1);
        if goes_on && !self.captures_keyboard() {
            self.components.extend(overview);
        }
    }

    /// Copies the arrangement to `prefs` if this client has changed it.
    fn store_arrangement(&mut self, prefs: &mut Prefs) {
        if self.sole_pane.is_none()
            && self.arrangement != self.stored
            && self.arrangement.focus.is_some()
        {
            self.stored = self.arrangement.clone();
            prefs.arrangement = self.arrangement.clone();
        }
    }

    fn regions(&self, model: &Model) -> regions::Regions {
        self.regions_with(self.sidebar, model)
    }

    /// Divides the window as it would be with this choice about the sidebar.
    fn regions_with(&self, sidebar: Option<bool>, model: &Model) -> regions::Regions {
        let sidebar = if self.sole_pane.is_some() {
            Some(false)
        } else {
            sidebar
        };
        // A tool over the only pane does not bring the sidebar out.
        let is_tool = |pane: PaneId| model.pane(self.arrangement.pane_under(pane)).is_some();
        let panes = model.panes.iter().filter(|pane| !is_tool(pane.id)).count();
        regions::Regions::new(self.window, model.config, panes, sidebar)
    }

    /// If `tool` has failed and waits to be read, returns the pane that closing it goes back to.
    fn pane_under_ended_tool<'m>(
        &self,
        tool: PaneId,
        model: &Model<'m>,
    ) -> Option<&'m PaneDetails> {
        let under = model.pane(self.arrangement.pane_under(tool))?;
        let tool = model.pane(tool)?;
        (tool.info.status == Status::Exited && !tool.runs_script).then_some(under)
    }

    fn tiles(&self, model: &Model) -> layout::Tiles {
        self.arrangement.tiles(self.regions(model).main)
    }

    /// Returns how many lines the pane is scrolled back into its history.
    fn lines_scrolled(&self, pane: PaneId, model: &Model) -> usize {
        let view = self.views.get(&pane).zip((model.terminal)(pane));
        view.map_or(0, |(view, terminal)| view.lines_above_bottom(terminal))
    }
}
