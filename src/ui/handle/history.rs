//! Scrolling, selecting, searching and copying a pane's text.

use super::splits;
use crate::config::Chord;
use crate::protocol::{PaneCommand, PaneId};
use crate::term::{Key, Motion, Search, Terminal, Unit, View};
use crate::ui::ClipboardContent;
use crate::ui::components::TextField;
use crate::ui::context::Context;
use crate::ui::effect::pane_command;
use crate::ui::keys::{HistoryKey, MenuKey};
use crate::ui::requests::OnAnswer;

/// The state of the mode in which keys select and search a pane's text instead of going to its
/// program.
pub struct SelectionMode {
    pub pane: PaneId,
    pub search_field: TextField,
    /// Whether keys edit the search field, instead of moving the caret.
    pub is_typing: bool,
    /// Whether the last search found nothing.
    pub has_no_match: bool,
    /// The search in progress. A long history is searched in steps, between frames.
    pub search: Option<Search>,
    /// The view when the search began. Each edit of the search text searches again from there.
    search_origin: View,
}

/// Returns the caret movement for a key, if it is a movement key.
fn motion(name: HistoryKey) -> Option<Motion> {
    Some(match name {
        HistoryKey::Left => Motion::Left,
        HistoryKey::Right => Motion::Right,
        HistoryKey::Up => Motion::Up,
        HistoryKey::Down => Motion::Down,
        HistoryKey::WordLeft => Motion::WordLeft,
        HistoryKey::WordRight => Motion::WordRight,
        HistoryKey::LineStart => Motion::LineStart,
        HistoryKey::LineEnd => Motion::LineEnd,
        HistoryKey::PageUp => Motion::PageUp,
        HistoryKey::PageDown => Motion::PageDown,
        HistoryKey::Top => Motion::Top,
        HistoryKey::Bottom => Motion::Bottom,
        _ => return None,
    })
}

/// Calls `change` with the pane's view and terminal, and requests a redraw. `None` if the pane has
/// no terminal.
pub(super) fn with_view<T>(
    cx: &mut Context,
    pane: PaneId,
    change: impl FnOnce(&mut View, &Terminal) -> T,
) -> Option<T> {
    cx.ui.stale = true;
    let terminal = (cx.model.terminal)(pane)?;
    Some(change(cx.ui.views.entry(pane).or_default(), terminal))
}

/// What the user asked to do with a pane's scrollback. Negative amounts scroll down.
#[derive(Clone, Copy)]
pub enum HistoryRequest {
    LinesUp(i32),
    PagesUp(i32),
    Select,
    Search,
}

/// Scrolls, selects or searches a pane's history. A remote pane's history is fetched from its host
/// first.
pub(super) fn browse(cx: &mut Context, pane: PaneId, request: HistoryRequest) {
    let is_remote = cx
        .model
        .pane(pane)
        .is_some_and(|pane| pane.info.host.is_some() && pane.info.connected);
    let is_live = cx.ui.lines_scrolled(pane, cx.model) == 0 && cx.ui.selecting.is_none();
    if !is_remote
        || !is_live
        || matches!(
            request,
            HistoryRequest::LinesUp(..=0) | HistoryRequest::PagesUp(..=0)
        )
    {
        browse_local(cx, pane, request);
    } else if !cx.ui.requests.is_fetching_history() {
        cx.send_then(
            pane_command(pane, PaneCommand::FetchHistory),
            OnAnswer::BrowseHistory(pane, request),
        );
    }
}

/// Applies `request` to the history that this server already has.
pub(super) fn browse_local(cx: &mut Context, pane: PaneId, request: HistoryRequest) {
    match request {
        HistoryRequest::LinesUp(lines) => {
            _ = with_view(cx, pane, |view, terminal| view.scroll(terminal, lines))
        }
        HistoryRequest::PagesUp(pages) => scroll_pages(cx, pane, pages),
        HistoryRequest::Select => enter_selection_mode(cx, pane, false),
        HistoryRequest::Search => enter_selection_mode(cx, pane, true),
    }
}

fn scroll_pages(cx: &mut Context, pane: PaneId, pages_up: i32) {
    let has_history = with_view(cx, pane, |view, terminal| {
        view.scroll(
            terminal,
            pages_up * (i32::from(terminal.size().rows) - 1).max(1),
        );
        !terminal.modes().alternate_screen
    });
    if has_history == Some(false) {
        cx.show_pane_message(
            pane,
            "This program keeps its own history. Scroll with the wheel or its own keys",
        );
    }
}

fn enter_selection_mode(cx: &mut Context, pane: PaneId, searching: bool) {
    let full_screen = with_view(cx, pane, |_, terminal| terminal.modes().alternate_screen);
    if searching && full_screen == Some(true) {
        cx.show_pane_message(
            pane,
            "This program keeps its own history, so only its screen is searched",
        );
    }
    splits::show(cx, pane, None);
    let is_new = cx.ui.selecting.is_none();
    let search_origin = with_view(cx, pane, |view, terminal| {
        if is_new {
            view.show_caret(terminal);
        }
        view.clone()
    });
    let search_field = TextField::new("", false);
    cx.ui.selecting = search_origin.map(|search_origin| SelectionMode {
        pane,
        search_field,
        is_typing: searching,
        has_no_match: false,
        search: None,
        search_origin,
    });
}

/// Handles a key in selection mode: it edits the search text, or acts as a history key.
pub(super) fn selection_mode_key(cx: &mut Context, chord: Chord, key: &Key) {
    let config = cx.model.config;
    let Some(selecting) = cx
        .ui
        .selecting
        .as_mut()
        .filter(|selecting| selecting.is_typing)
    else {
        if let Some(name) = HistoryKey::for_chord(chord, config) {
            history_key(cx, name);
        }
        return;
    };
    match MenuKey::for_chord(chord, config) {
        Some(MenuKey::Accept) => selecting.is_typing = false,
        Some(MenuKey::Close) => history_key(cx, HistoryKey::Leave),
        Some(MenuKey::Up) => history_key(cx, HistoryKey::OlderMatch),
        Some(MenuKey::Down) => history_key(cx, HistoryKey::NewerMatch),
        _ => edit_search_field(cx, |search_field| search_field.key(key)),
    }
}

/// Edits the search text, and restarts the search from where it began.
pub(super) fn edit_search_field(cx: &mut Context, change: impl FnOnce(&mut TextField)) {
    if let Some(selecting) = &mut cx.ui.selecting {
        change(&mut selecting.search_field);
        cx.ui
            .views
            .insert(selecting.pane, selecting.search_origin.clone());
        history_key(cx, HistoryKey::OlderMatch);
    }
}

impl SelectionMode {
    /// Runs a few more steps of the search in progress, if there is one.
    pub fn continue_search(&mut self, view: &mut View, terminal: &Terminal) {
        const STEPS_PER_FRAME: usize = 3;
        let Some(search) = &mut self.search else {
            return;
        };
        if let Some(found) = (0..STEPS_PER_FRAME).find_map(|_| search.step(view, terminal)) {
            self.has_no_match = !found;
            self.search = None;
        }
    }
}

/// Runs a key of `[history_keys]` in selection mode.
pub(super) fn history_key(cx: &mut Context, name: HistoryKey) {
    cx.ui.stale = true;
    let Some(selecting) = &mut cx.ui.selecting else {
        return;
    };
    let (pane, search_field) = (selecting.pane, selecting.search_field.text());
    let Some(terminal) = (cx.model.terminal)(pane) else {
        return;
    };
    let view = cx.ui.views.entry(pane).or_default();
    match name {
        HistoryKey::Select => view.toggle_selection(terminal, Unit::Cell),
        HistoryKey::SelectLines => view.toggle_selection(terminal, Unit::Line),
        HistoryKey::Search => enter_selection_mode(cx, pane, true),
        HistoryKey::OlderMatch | HistoryKey::NewerMatch => {
            let backwards = name == HistoryKey::OlderMatch;
            selecting.has_no_match = false;
            selecting.search = (!search_field.is_empty())
                .then(|| view.begin_search(terminal, &search_field, backwards));
            selecting.continue_search(view, terminal);
        }
        HistoryKey::Copy if !copy(cx, pane) => cx.show_pane_message(pane, "Nothing is selected"),
        HistoryKey::Copy | HistoryKey::Leave => {
            cx.ui.selecting = None;
            cx.ui.views.remove(&pane);
        }
        other => {
            if let Some((motion, view)) = motion(other).zip(cx.ui.views.get_mut(&pane)) {
                view.move_caret(terminal, motion);
            }
        }
    }
}

/// Copies the pane's selection to the clipboard. Returns false if nothing is selected.
pub(super) fn copy(cx: &mut Context, pane: PaneId) -> bool {
    let selection = with_view(cx, pane, |view, terminal| view.copy_selection(terminal));
    let Some(selection) = selection.flatten() else {
        return false;
    };
    cx.copy(ClipboardContent::Selection(Box::new(selection)), Some(pane));
    true
}
