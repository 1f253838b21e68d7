//! Components are the lists, forms and views that open over the panes and take keyboard input.
//!
//! To add one, implement [`Component`] and add an action that passes it to `Context::open`. Draw it
//! with `draw_box` or `fill_pane`, which cover panes without resizing them.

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
pub mod new_task;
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

/// The fewest columns that a component needs. With fewer, a box also covers the sidebar, and a view
/// covers all splits.
const MIN_OVERLAY_COLUMNS: u16 = 60;
/// The fewest rows in which a view is drawn inside its own split. With fewer, it covers all splits.
const MIN_VIEW_ROWS: u16 = 12;

/// A list, form or view that opens over the panes, with its own state, input handling and drawing.
pub trait Component {
    /// Updates the component from the model before each draw. It may send commands.
    fn update(&mut self, _cx: &mut Context) {}

    /// Draws the component, registers its click targets, and returns its scroll state.
    fn draw(&self, p: &mut Painter, ui: &Ui, model: &Model) -> ScrollState;

    /// Stores the positions that were computed for the frame on screen, for handling later input.
    fn store_layout(&mut self, _frame_layout: &FrameLayout) {}

    /// Handles a key. `name` is its binding in `[menu_keys]`, if any. A click on a key hint has a
    /// `name` but no `key`. `MenuKey::Close` arrives only if `wants_close_key` is true.
    fn key(&mut self, name: Option<MenuKey>, key: Option<&Key>, cx: &mut Context) -> Reaction;

    fn click(&mut self, part: ComponentPart, at: Position, cx: &mut Context) -> Reaction;

    /// Handles the pointer moving over `part` while the button is still held after a click.
    fn drag(&mut self, _part: &ComponentPart) {}

    /// Lets the component use `MenuKey::Close` for something else, such as ending a search. Returns
    /// true if it did, and so stays open.
    fn intercept_close(&mut self, _cx: &mut Context) -> bool {
        false
    }

    /// Whether `MenuKey::Close` is passed to `key` instead of closing the component directly.
    fn wants_close_key(&self) -> bool {
        false
    }

    fn hover(&mut self, _part: &ComponentPart) {}

    fn wheel(&mut self, lines_down: isize, model: &Model);

    fn paste(&mut self, _text: &str, _cx: &mut Context) -> Reaction {
        Reaction::Stay
    }

    /// Whether the component sent the command with this id, and wants its answer.
    fn awaits_answer(&self, _id: RequestId) -> bool {
        false
    }

    /// Handles an answer that the component awaits. The component must show any failure itself.
    fn answer(
        &mut self,
        _id: RequestId,
        _result: &Result<Answer, Fault>,
        _cx: &mut Context,
    ) -> Reaction {
        Reaction::Stay
    }

    /// The pane that leader keys act on while the component is open, instead of the focused pane.
    fn pane(&self) -> Option<PaneId> {
        None
    }

    /// The action that opened the component, if its key or its bar button also closes it.
    fn toggled_by(&self) -> Option<Action> {
        None
    }

    /// The position under the button that opened the component. A second click on that button
    /// closes it.
    fn anchor(&self) -> Option<Position> {
        None
    }

    /// Whether closing would lose typed text or a pending decision. If so, a click outside does not
    /// close the component, and a reload waits.
    fn has_unsaved_input(&self) -> bool {
        false
    }

    /// Whether the component hides all panes and draws their text itself, as the overview does.
    fn replaces_panes(&self) -> bool {
        false
    }

    /// Whether the component covers its pane, as opposed to being a box over what was on screen.
    fn fills_pane(&self) -> bool {
        self.toggled_by().is_some()
    }

    /// The theme to draw the window in while the component is open, instead of the active one.
    fn previewed_theme(&self) -> Option<&str> {
        None
    }
}

/// What should happen after a component has handled an input or an answer.
pub enum Reaction {
    /// Keep the component open.
    Stay,
    Close,
    /// Close the component and the one that opened it.
    CloseWithOpener,
    /// Close every component but the overview.
    CloseToOverview,
    /// Show this pane, and bring the component back once the person has answered what the pane asks.
    SuspendForAnswer(PaneId),
    /// Open another component on top.
    Open(Box<dyn Component>),
    /// Hide the component while this pane is open, and bring it back when the pane closes.
    SuspendFor(PaneId),
    /// Run a command and keep the component open.
    Run(UiCommand),
    CloseAndRun(UiCommand),
    /// Close every component, and then run a command.
    CloseAllAndRun(UiCommand),
}

/// Returns the whole window except the hint line.
fn whole_area(ui: &Ui, model: &Model) -> Rect {
    split_rows(ui.window, ui.regions(model).main.height).0
}

/// Returns the area for a view of `pane`: its viewport, or that of the whole main area if the pane
/// is small or hidden.
fn pane_area(pane: PaneId, ui: &Ui, model: &Model) -> Rect {
    let viewport = ui
        .tiles(model)
        .area_of(pane)
        .map(|it| split_bar_and_viewport(it).1);
    viewport
        .filter(|area| area.width >= MIN_OVERLAY_COLUMNS && area.height >= MIN_VIEW_ROWS)
        .unwrap_or(split_bar_and_viewport(ui.regions(model).main).1)
}

/// Clears the [`pane_area`] for a view and returns it. The pane underneath keeps its size.
fn fill_pane(p: &mut Painter, pane: PaneId, ui: &Ui, model: &Model) -> Rect {
    let area = pane_area(pane, ui, model);
    p.cover(area);
    p.add_target(area, ClickTarget::Component(ComponentPart::Background));
    area
}

/// Returns the area within which a box is placed. It excludes the sidebar, unless the rest is too
/// narrow or `anchor` is in the sidebar.
fn overlay_bounds(anchor: Option<Position>, ui: &Ui, model: &Model) -> Rect {
    let main = ui.regions(model).main;
    if main.width >= MIN_OVERLAY_COLUMNS && anchor.is_none_or(|anchor| anchor.x >= main.x) {
        main
    } else {
        whole_area(ui, model)
    }
}

/// Draws an empty framed box with a close button, as near to `anchor` as fits or else at the top
/// centre. Returns its outer area.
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

/// Returns a click target that acts as a press of this menu key.
fn menu_key_target(name: MenuKey) -> ClickTarget {
    ClickTarget::Component(ComponentPart::Button(UiCommand::MenuKey(name)))
}
