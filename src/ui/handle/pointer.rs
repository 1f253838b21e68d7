//! Handles the mouse: hovering, clicks, drags and the wheel.

use std::time::Duration;

use ratatui::layout::{Position, Rect};

use super::{actions, components, execute, history, splits};
use crate::protocol::{PaneId, Source, Uptime};
use crate::term::{Input, Mouse, MouseKind, MouseMode, Unit};
use crate::ui::command::{ClickTarget, ComponentPart, UiCommand};
use crate::ui::context::Context;
use crate::ui::layout::SplitBorder;
use crate::ui::notices::DismissibleNotice;
use crate::ui::{Action, UiEffect};

const DOUBLE_CLICK_INTERVAL: Duration = Duration::from_millis(400);
const LEFT_BUTTON: u8 = 0;
const RIGHT_BUTTON: u8 = 2;

/// What must be remembered from one mouse event to the next.
#[derive(Default)]
pub struct PointerState {
    /// The area of the click target under the pointer.
    pub hovered: Option<Rect>,
    /// Forgotten at the next click or key.
    aimed_at: Option<Aim>,
    drag: Option<DragTarget>,
    /// The time and position of the last click, and its number in a run of rapid clicks.
    last_click: Option<(Uptime, Position, usize)>,
}

/// The button on which the pointer came to rest. Panes change at any time, and their buttons then move:
/// a click that was meant for Output can land on Skip the check, and one for Pull request on Merge.
struct Aim {
    at: Position,
    target: ClickTarget,
    /// A dialog's buttons are known only by their order, so their width stands for their label.
    width: u16,
}

impl Aim {
    fn on_button(at: Position, area: Rect, target: &ClickTarget) -> Option<Self> {
        let is_button = matches!(
            target,
            ClickTarget::Button(_)
                | ClickTarget::Component(ComponentPart::FormButton(_) | ComponentPart::NextStep(_))
        );
        is_button.then(|| Self {
            at,
            target: target.clone(),
            width: area.width,
        })
    }

    /// Whether a click would press another button than this one, and that one acts at once.
    fn is_misled(&self, at: Position, area: Rect, target: &ClickTarget) -> bool {
        let is_other = *target != self.target;
        at == self.at
            && match target {
                ClickTarget::Button(ui_command) => is_other && acts_at_once(ui_command),
                ClickTarget::Component(ComponentPart::NextStep(_)) => is_other,
                ClickTarget::Component(ComponentPart::FormButton(_)) => {
                    is_other || area.width != self.width
                }
                _ => false,
            }
    }
}

/// What the held mouse button was pressed on. It receives all events until the button is released.
enum DragTarget {
    /// A pane's program that handles the mouse itself, with the pane's viewport.
    Program(PaneId, Rect),
    /// A text selection in the pane whose viewport is `area`.
    Selection {
        pane: PaneId,
        area: Rect,
        /// True after a single click until the pointer moves. The release then copies nothing.
        is_empty: bool,
    },
    Border(SplitBorder),
    SidebarRow(PaneId),
    Component,
}

impl PointerState {
    /// Forgets the hovered target and the last click, when the user types. Returns whether a target
    /// was hovered.
    pub fn clear_hover(&mut self) -> bool {
        self.last_click = None;
        self.aimed_at = None;
        self.hovered.take().is_some()
    }

    pub fn is_dragging(&self, border: &SplitBorder) -> bool {
        matches!(&self.drag, Some(DragTarget::Border(held)) if held.split_area == border.split_area)
    }

    /// Records a click, and returns 1 for a single click, 2 for a double click, and so on.
    fn count_click(&mut self, at: Position, now: Uptime) -> usize {
        let follows =
            |&(time, place, _): &_| place == at && now.since(time) < DOUBLE_CLICK_INTERVAL;
        let clicks = self.last_click.filter(follows).map_or(1, |last| last.2 + 1);
        self.last_click = Some((now, at, clicks));
        clicks
    }
}

/// Converts a mouse event to coordinates relative to `area`, clamped to lie inside it.
fn relative_to(area: Rect, mouse: Mouse) -> Mouse {
    let x = mouse
        .x
        .saturating_sub(area.x)
        .min(area.width.saturating_sub(1));
    let y = mouse
        .y
        .saturating_sub(area.y)
        .min(area.height.saturating_sub(1));
    Mouse { x, y, ..mouse }
}

pub(super) fn mouse(cx: &mut Context, mouse: Mouse) {
    cx.source = Source::Click;
    let at = Position::new(mouse.x, mouse.y);
    let under = cx
        .ui
        .click_targets
        .iter()
        .rfind(|(area, _)| area.contains(at))
        .cloned();
    let (area, target) = under.unwrap_or((Rect::ZERO, ClickTarget::Button(UiCommand::Nothing)));
    match mouse.kind {
        MouseKind::Move => {
            cx.ui.pointer.aimed_at = Aim::on_button(at, area, &target);
            hover(cx, mouse, area, target)
        }
        MouseKind::Press(button) => {
            // Some terminals report no motion, and a row shows its buttons only once it is hovered.
            if matches!(
                target,
                ClickTarget::Component(_) | ClickTarget::SidebarRow(_)
            ) {
                hover(cx, mouse, area, target.clone());
            }
            press(cx, button, mouse, area, target);
        }
        MouseKind::Drag(_) => drag(cx, mouse, target),
        MouseKind::Release(_) => release(cx, mouse, target),
        _ => wheel(cx, mouse, area, target),
    }
}

/// Whether a mouse event over a pane goes to its program. `wants` tests the program's terminal
/// modes.
fn is_for_program(
    cx: &Context,
    pane: PaneId,
    mouse: Mouse,
    wants: impl Fn(crate::term::Modes) -> bool,
) -> bool {
    let is_for_cuebar = mouse.mods.shift
        || mouse.mods.alt
        || cx.ui.selecting.is_some()
        || !cx.ui.components.is_empty();
    let is_running = cx
        .model
        .pane(pane)
        .is_some_and(|pane| pane.info.status != crate::protocol::Status::Exited);
    let wants_mouse_report =
        (cx.model.terminal)(pane).is_some_and(|terminal| wants(terminal.modes()));
    is_running && wants_mouse_report && !is_for_cuebar && cx.ui.lines_scrolled(pane, cx.model) == 0
}

/// Sends a mouse event to the program in the pane whose viewport is `area`.
fn forward(cx: &mut Context, pane: PaneId, area: Rect, mouse: Mouse) {
    cx.effects.push(UiEffect::Input(
        pane,
        Input::Mouse(relative_to(area, mouse)),
    ));
}

fn hover(cx: &mut Context, mouse: Mouse, area: Rect, target: ClickTarget) {
    let is_inert = matches!(
        target,
        ClickTarget::Viewport(_)
            | ClickTarget::Sidebar
            | ClickTarget::Component(ComponentPart::Background | ComponentPart::Field(..))
    );
    let hovered = Some(area).filter(|area| !is_inert && !area.is_empty());
    let changed = std::mem::replace(&mut cx.ui.pointer.hovered, hovered) != hovered;
    cx.ui.stale |= changed;
    if let ClickTarget::Viewport(pane) = target
        && mouse.kind == MouseKind::Move
        && cx.ui.focused() == Some(pane)
        && is_for_program(cx, pane, mouse, |modes| modes.mouse == MouseMode::Motion)
    {
        forward(cx, pane, area, mouse);
    } else if changed
        && let ClickTarget::Component(part) = target
        && let Some(component) = cx.ui.components.last_mut()
    {
        component.hover(&part);
    }
}

fn press(cx: &mut Context, button: u8, mouse: Mouse, area: Rect, target: ClickTarget) {
    let at = Position::new(mouse.x, mouse.y);
    let earlier_click = cx.ui.pointer.last_click;
    let clicks = cx.ui.pointer.count_click(at, cx.model.now);
    cx.ui.stale = true;
    cx.ui.keyboard.after_leader = false;
    cx.ui.pointer.drag = None;
    let aimed_at = cx.ui.pointer.aimed_at.take();
    cx.anchor = Some(if button == LEFT_BUTTON {
        Position::new(area.x, area.bottom())
    } else {
        at
    });
    let popover = cx.ui.notices.context_popover.take();
    match target {
        _ if button == LEFT_BUTTON
            && aimed_at.is_some_and(|aim| aim.is_misled(at, area, &target)) =>
        {
            cx.show_message("Another button has moved under the pointer. Click again to press it")
        }
        ClickTarget::Component(part) if button == LEFT_BUTTON => {
            cx.anchor = None;
            cx.ui.pointer.drag = Some(DragTarget::Component);
            match part {
                ComponentPart::Button(UiCommand::MenuKey(name)) => {
                    components::menu_key(cx, Some(name), None)
                }
                part => components::dispatch(cx, |component, cx| component.click(part, at, cx)),
            }
            // The click may uncover a bar button, and a click on that must not count as a double
            // click.
            cx.ui.pointer.last_click = None;
        }
        ClickTarget::Component(_) => {}
        ClickTarget::Button(ui_command @ UiCommand::Dismiss(DismissibleNotice::Message(_))) => {
            execute(cx, ui_command)
        }
        _ if !cx.ui.components.is_empty() && !click_outside_component(cx, &target) => {}
        ClickTarget::Viewport(pane) => press_in_pane(cx, button, mouse, pane, area, clicks),
        ClickTarget::SidebarRow(pane) if button == RIGHT_BUTTON => {
            actions::run_action(cx, Action::PaneMenu, Some(pane))
        }
        _ if button != LEFT_BUTTON => {}
        ClickTarget::Button(UiCommand::RunAction(Action::Context, pane)) if pane == popover => {}
        ClickTarget::Button(ui_command) if clicks > 1 && acts_at_once(&ui_command) => {
            // A click that is ignored does not prolong the double click, or steady clicking would never act.
            cx.ui.pointer.last_click = earlier_click;
        }
        ClickTarget::Button(ui_command) => execute(cx, ui_command),
        ClickTarget::Border(border) => cx.ui.pointer.drag = Some(DragTarget::Border(border)),
        ClickTarget::SidebarRow(pane) if clicks == 2 => {
            actions::run_action(cx, Action::Rename, Some(pane))
        }
        ClickTarget::SidebarRow(pane) => {
            cx.ui.pointer.drag = Some(DragTarget::SidebarRow(pane));
            splits::show(cx, pane, None);
        }
        ClickTarget::Sidebar => {}
    }
}

/// Handles a click outside the open component, which closes unless it has unsaved input. Returns
/// whether the click should also act on its target.
fn click_outside_component(cx: &mut Context, target: &ClickTarget) -> bool {
    let reopens = match cx.ui.components.last() {
        Some(open) if open.has_unsaved_input() => return false,
        Some(open) => {
            let toggle = open
                .toggled_by()
                .map(|it| UiCommand::RunAction(it, open.pane()));
            open.anchor() == cx.anchor || toggle.map(ClickTarget::Button).as_ref() == Some(target)
        }
        None => false,
    };
    cx.ui.components.clear();
    !reopens && matches!(target, ClickTarget::Button(_) | ClickTarget::SidebarRow(_))
}

fn press_in_pane(
    cx: &mut Context,
    button: u8,
    mouse: Mouse,
    pane: PaneId,
    area: Rect,
    clicks: usize,
) {
    // The click that gives a pane the focus must not also answer its dialog.
    let had_focus = cx.ui.focused() == Some(pane);
    splits::show(cx, pane, None);
    if is_for_program(cx, pane, mouse, |modes| modes.wants_mouse()) {
        if had_focus {
            cx.ui.views.remove(&pane);
            cx.ui.pointer.drag = Some(DragTarget::Program(pane, area));
            forward(cx, pane, area, mouse);
        }
    } else if button == RIGHT_BUTTON {
        actions::run_action(cx, Action::PaneMenu, Some(pane));
    } else if button == LEFT_BUTTON {
        let unit = [Unit::Cell, Unit::Word, Unit::Line][(clicks - 1) % 3];
        let Mouse { x, y, .. } = relative_to(area, mouse);
        history::with_view(cx, pane, |view, terminal| {
            view.select_from(terminal, x, y, unit)
        });
        cx.ui.pointer.drag = Some(DragTarget::Selection {
            pane,
            area,
            is_empty: matches!(unit, Unit::Cell),
        });
    }
}

fn drag(cx: &mut Context, mouse: Mouse, target: ClickTarget) {
    match &mut cx.ui.pointer.drag {
        &mut Some(DragTarget::Program(pane, area)) => forward(cx, pane, area, mouse),
        Some(DragTarget::Selection {
            pane,
            area,
            is_empty,
        }) => {
            *is_empty = false;
            let (pane, Mouse { x, y, .. }) = (*pane, relative_to(*area, mouse));
            let beyond = i32::from(area.y + y) - i32::from(mouse.y);
            history::with_view(cx, pane, |view, terminal| {
                view.scroll(terminal, beyond);
                view.select_to(terminal, x, y);
            });
        }
        Some(DragTarget::Border(border)) => {
            if let Some(layout) = &mut cx.ui.arrangement.layout {
                layout.move_border(
                    border,
                    border.axis.coordinate(Position::new(mouse.x, mouse.y)),
                );
                cx.ui.stale = true;
            }
        }
        Some(DragTarget::Component) => {
            if let (ClickTarget::Component(part), Some(open)) =
                (target, cx.ui.components.last_mut())
            {
                open.drag(&part);
                cx.ui.stale = true;
            }
        }
        Some(DragTarget::SidebarRow(_)) | None => {}
    }
}

fn release(cx: &mut Context, mouse: Mouse, target: ClickTarget) {
    let Some(drag) = cx.ui.pointer.drag.take() else {
        return;
    };
    cx.ui.stale = true;
    match (drag, target) {
        (DragTarget::Program(pane, area), _) => forward(cx, pane, area, mouse),
        (
            DragTarget::Selection {
                pane,
                is_empty: true,
                ..
            },
            _,
        ) => _ = history::with_view(cx, pane, |view, _| view.clear_selection()),
        (DragTarget::Selection { pane, .. }, _) => _ = history::copy(cx, pane),
        (DragTarget::SidebarRow(pane), ClickTarget::SidebarRow(onto)) if pane != onto => {
            splits::move_pane(cx, pane, onto)
        }
        _ => {}
    }
}

fn wheel(cx: &mut Context, mouse: Mouse, area: Rect, target: ClickTarget) {
    let lines = isize::from(cx.model.config.wheel_lines);
    let down = match mouse.kind {
        MouseKind::WheelUp => -lines,
        MouseKind::WheelDown => lines,
        _ => 0,
    };
    if let Some(component) = cx.ui.components.last_mut() {
        component.wheel(down, cx.model);
        cx.ui.stale = true;
    } else if let ClickTarget::Viewport(pane) = target {
        if is_for_program(cx, pane, mouse, |modes| {
            modes.wants_mouse() || modes.alternate_screen
        }) {
            forward(cx, pane, area, mouse);
        } else {
            history::browse(cx, pane, history::HistoryRequest::LinesUp(-down as i32));
        }
    } else if cx
        .ui
        .regions(cx.model)
        .sidebar
        .contains(Position::new(mouse.x, mouse.y))
    {
        let offset = &mut cx.ui.sidebar_scroll.offset;
        *offset = offset.saturating_add_signed(down);
        cx.ui.stale = true;
    }
}

/// Whether a command changes a pane with no further question. Only the first click of a double click runs
/// it, which must not queue two cues, cancel two, or open two panes.
fn acts_at_once(ui_command: &UiCommand) -> bool {
    match ui_command {
        UiCommand::RunAction(action, _) => action.button().is_some(),
        other => matches!(other, UiCommand::QueueCue(..) | UiCommand::Send(_)),
    }
}
