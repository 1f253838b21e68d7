//! What opens over the panes and takes the person's keys: lists, forms and views.
//!
//! A new view is a type that implements [`Component`], and an action that hands it to
//! `Context::open`. It lies over panes with `open_box` or `fill_pane`, which resize none.

mod changes;
mod consent;
mod entries;
mod entry;
mod field;
mod form;
mod form_kinds;
mod form_submit;
mod form_view;
mod land;
mod list;
mod list_view;
pub mod new_agent;
mod overview;
mod report;
mod turns;
mod view_parts;

pub use changes::ChangesView;
pub use consent::ConsentDialog;
pub use entries::ListKind;
pub use field::TextField;
pub use form::Form;
pub use form_kinds::FormKind;
pub use land::LandDialog;
pub use list::List;
pub use overview::Overview;
use ratatui::layout::{Position, Rect};
pub use report::ReportView;
pub use turns::TurnsView;

use super::command::{ClickTarget, ComponentPart, UiCommand};
use super::context::Context;
use super::keys::MenuKey;
use super::paint::{FrameLayout, Painter, ScrollState, take_right};
use super::regions::{padded, row, split_bar_and_viewport, split_rows};
use super::{Action, Model, Ui};
use crate::config::Role;
use crate::protocol::{Answer, Fault, PaneId, RequestId};
use crate::term::Key;

/// The fewest columns beside the sidebar in which a box leaves the sidebar in view.
const MIN_OVERLAY_COLUMNS: u16 = 60;
/// The fewest rows of a split in which a view can be read.
const MIN_VIEW_ROWS: u16 = 12;

pub trait Component {
    /// Catches up with the model before each draw. It may send commands.
    fn update(&mut self, _cx: &mut Context) {}

    /// Draws it and its click targets, and returns how layout scrolled it.
    fn draw(&self, p: &mut Painter, ui: &Ui, model: &Model) -> ScrollState;

    /// Keeps what layout settled in the frame that is now on screen.
    fn store_layout(&mut self, _frame_layout: &FrameLayout) {}

    /// A click on a key's hint has a `name` and no `key`. `MenuKey::Close` goes to `step_back`.
    fn key(&mut self, name: Option<MenuKey>, key: Option<&Key>, cx: &mut Context) -> Reaction;

    fn click(&mut self, part: ComponentPart, at: Position, cx: &mut Context) -> Reaction;

    /// The pointer has moved onto `part` with the button still held from a click.
    fn drag(&mut self, _part: &ComponentPart) {}

    /// Takes `MenuKey::Close` to leave a search, a selection or the like. Returns whether it did.
    fn intercept_close(&mut self, _cx: &mut Context) -> bool {
        false
    }

    /// Whether `MenuKey::Close` goes to `key`, for one that has something to do as it closes.
    fn wants_close_key(&self) -> bool {
        false
    }

    fn hover(&mut self, _part: &ComponentPart) {}

    fn wheel(&mut self, lines_down: isize, model: &Model);

    fn paste(&mut self, _text: &str, _cx: &mut Context) -> Reaction {
        Reaction::Stay
    }

    /// Whether the command with this id, from `Context::send`, is its own.
    fn awaits_answer(&self, _id: RequestId) -> bool {
        false
    }

    /// Takes an answer that it awaits. Showing a failure is then up to it.
    fn answer(
        &mut self,
        _id: RequestId,
        _result: &Result<Answer, Fault>,
        _cx: &mut Context,
    ) -> Reaction {
        Reaction::Stay
    }

    /// The pane that the leader's keys act on, in place of the focused one.
    fn pane(&self) -> Option<PaneId> {
        None
    }

    /// The action whose key, or whose button in the bar of its `pane`, closes it again.
    fn toggled_by(&self) -> Option<Action> {
        None
    }

    /// Where it hangs from a button. A second click on that button closes it.
    fn anchor(&self) -> Option<Position> {
        None
    }

    /// Whether it stays open at a click beside it, which would throw away something typed.
    fn has_unsaved_input(&self) -> bool {
        false
    }

    /// Whether it takes the place of all panes, and shows their text itself.
    fn replaces_panes(&self) -> bool {
        false
    }

    fn previewed_theme(&self) -> Option<&str> {
        None
    }
}

/// What a component makes of an input or an answer.
pub enum Reaction {
    Stay,
    Close,
    /// Also closes the component that it was opened from.
    CloseWithOpener,
    /// Opens another over it.
    Open(Box<dyn Component>),
    /// Makes way for this pane, and comes back as it was when that closes.
    SuspendFor(PaneId),
    /// Does it with the component still open.
    Run(UiCommand),
    CloseAndRun(UiCommand),
    /// Closes every component, then does it.
    CloseAllAndRun(UiCommand),
}

/// All of the window above the hint line.
fn whole_area(ui: &Ui, model: &Model) -> Rect {
    split_rows(ui.window, ui.regions(model).main.height).0
}

/// Where a view of `pane` lies: under its bar, or over all panes if its split is small or hidden.
fn pane_area(pane: PaneId, ui: &Ui, model: &Model) -> Rect {
    let viewport = ui
        .tiles(model)
        .area_of(pane)
        .map(|it| split_bar_and_viewport(it).1);
    viewport
        .filter(|area| area.width >= MIN_OVERLAY_COLUMNS && area.height >= MIN_VIEW_ROWS)
        .unwrap_or(split_bar_and_viewport(ui.regions(model).main).1)
}

/// Clears the [`pane_area`] for a view, and returns it. The pane keeps its size underneath.
fn fill_pane(p: &mut Painter, pane: PaneId, ui: &Ui, model: &Model) -> Rect {
    let area = pane_area(pane, ui, model);
    p.cover(area);
    p.add_target(area, ClickTarget::Component(ComponentPart::Background));
    area
}

/// Where a box may lie: beside the sidebar if it has room and does not hang from it.
fn area_for_box(anchor: Option<Position>, ui: &Ui, model: &Model) -> Rect {
    let main = ui.regions(model).main;
    if main.width >= MIN_OVERLAY_COLUMNS && anchor.is_none_or(|anchor| anchor.x >= main.x) {
        main
    } else {
        whole_area(ui, model)
    }
}

/// Opens a framed box as near to `anchor` as fits, or else at the top centre. Returns its area.
fn draw_box(
    p: &mut Painter,
    window: Rect,
    anchor: Option<Position>,
    columns: u16,
    rows: u16,
    title: &str,
) -> Rect {
    let (width, height) = (columns.min(window.width), rows.min(window.height));
    let centre = Position::new(window.x + (window.width - width) / 2, 3);
    let Position { x, y } = anchor.unwrap_or(centre);
    let area = Rect::new(x, y, width, height).clamp(window);
    p.cover(area);
    p.add_target(area, ClickTarget::Component(ComponentPart::Background));
    p.draw_frame(area, title, Role::Accent);
    let corner = take_right(&mut padded(row(area, 0), 1), 3);
    p.button_in(
        corner,
        "✕",
        p.styles.foreground(Role::Muted),
        menu_key_target(MenuKey::Close),
    );
    area
}

fn menu_key_target(name: MenuKey) -> ClickTarget {
    ClickTarget::Component(ComponentPart::Button(UiCommand::MenuKey(name)))
}
