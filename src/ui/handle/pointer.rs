//! The mouse: hover, clicks, drags and the wheel.

use std::time::{Duration, Instant};

use ratatui::layout::{Position, Rect};

use super::Turn;
use crate::protocol::{PaneId, Source};
use crate::term::{Input, Mouse, MouseKind, MouseMode, Unit};
use crate::ui::intent::{Intent, Part, Target};
use crate::ui::layout::Border;
use crate::ui::menus::Menu;
use crate::ui::notices::Notice;
use crate::ui::{Action, Effect};

const DOUBLE_CLICK: Duration = Duration::from_millis(400);
const LEFT: u8 = 0;
const RIGHT: u8 = 2;

#[derive(Default)]
pub struct Pointer {
    pub hovered: Option<Rect>,
    drag: Option<Drag>,
    /// When, where, and how many in a row.
    last_click: Option<(Instant, Position, usize)>,
}

/// What a held button belongs to, wherever the pointer goes.
enum Drag {
    Program(PaneId, Rect),
    Selection {
        pane: PaneId,
        area: Rect,
        is_empty: bool,
    },
    Border(Border),
    SidebarRow(PaneId),
}

impl Pointer {
    /// The hand has gone to the keyboard. Returns whether something was lit.
    pub fn rest(&mut self) -> bool {
        self.last_click = None;
        self.hovered.take().is_some()
    }

    pub fn holds(&self, border: &Border) -> bool {
        matches!(&self.drag, Some(Drag::Border(held)) if held.whole == border.whole)
    }

    fn count_click(&mut self, at: Position, now: Instant) -> usize {
        let follows = |&(time, place, _): &_| {
            place == at && now.saturating_duration_since(time) < DOUBLE_CLICK
        };
        let clicks = self.last_click.filter(follows).map_or(1, |last| last.2 + 1);
        self.last_click = Some((now, at, clicks));
        clicks
    }
}

/// The nearest cell of `area`, counted from its corner.
fn inside(area: Rect, mouse: Mouse) -> Mouse {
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

impl Turn<'_, '_> {
    pub(super) fn mouse(&mut self, mouse: Mouse) {
        self.source = Source::Click;
        let at = Position::new(mouse.x, mouse.y);
        let under = self
            .ui
            .targets
            .iter()
            .rfind(|(area, _)| area.contains(at))
            .cloned();
        let (area, target) = under.unwrap_or((Rect::ZERO, Target::Button(Intent::Nothing)));
        match mouse.kind {
            MouseKind::Move => self.hover(mouse, area, target),
            MouseKind::Press(button) => {
                // A terminal may report no motion, and a row shows its tools only once pointed at.
                if matches!(target, Target::Menu(_) | Target::SidebarRow(_)) {
                    self.hover(mouse, area, target.clone());
                }
                self.press(button, mouse, area, target);
            }
            MouseKind::Drag(_) => self.drag(mouse),
            MouseKind::Release(_) => self.let_go(mouse, target),
            _ => self.wheel(mouse, area, target),
        }
    }

    /// Whether a report over a pane is for its program.
    fn is_for_program(
        &self,
        pane: PaneId,
        mouse: Mouse,
        wants: impl Fn(crate::term::Modes) -> bool,
    ) -> bool {
        let is_ours = mouse.mods.shift
            || mouse.mods.alt
            || self.ui.selecting.is_some()
            || !self.ui.menus.is_empty();
        let runs = self
            .world
            .pane(pane)
            .is_some_and(|pane| pane.info.status != crate::protocol::Status::Exited);
        let asked = (self.world.terminal)(pane).is_some_and(|terminal| wants(terminal.modes()));
        runs && asked && !is_ours && self.ui.scrolled(pane, self.world) == 0
    }

    fn forward(&mut self, pane: PaneId, area: Rect, mouse: Mouse) {
        self.effects
            .push(Effect::Input(pane, Input::Mouse(inside(area, mouse))));
    }

    fn hover(&mut self, mouse: Mouse, area: Rect, target: Target) {
        let is_inert = matches!(
            target,
            Target::Viewport(_) | Target::Sidebar | Target::Menu(Part::Frame | Part::Field(..))
        );
        let hovered = Some(area).filter(|area| !is_inert && !area.is_empty());
        let changed = std::mem::replace(&mut self.ui.pointer.hovered, hovered) != hovered;
        self.ui.stale |= changed;
        if let Target::Viewport(pane) = target
            && mouse.kind == MouseKind::Move
            && self.ui.focused() == Some(pane)
            && self.is_for_program(pane, mouse, |modes| modes.mouse == MouseMode::Motion)
        {
            self.forward(pane, area, mouse);
        } else if let (Target::Menu(Part::Row(key)), Some(Menu::List(list)), true) =
            (target, self.ui.menus.last_mut(), changed)
        {
            list.select(&key);
        }
    }

    fn press(&mut self, button: u8, mouse: Mouse, area: Rect, target: Target) {
        let at = Position::new(mouse.x, mouse.y);
        let clicks = self.ui.pointer.count_click(at, self.world.now);
        self.ui.stale = true;
        self.ui.keyboard.after_leader = false;
        self.ui.pointer.drag = None;
        self.anchor = Some(if button == LEFT {
            Position::new(area.x, area.bottom())
        } else {
            at
        });
        let popover = self.ui.notices.context.take();
        match target {
            Target::Menu(part) if button == LEFT => {
                self.anchor = None;
                self.in_menu(|menu, _| menu.click(part, at));
                // The same cell may now hold a button of the bar.
                self.ui.pointer.last_click = None;
            }
            Target::Menu(_) => {}
            Target::Button(intent @ Intent::Dismiss(Notice::Message(_))) => self.carry_out(intent),
            _ if !self.ui.menus.is_empty() && !self.click_beside_menu(&target) => {}
            Target::Viewport(pane) => self.press_in_pane(button, mouse, pane, area, clicks),
            Target::SidebarRow(pane) if button == RIGHT => self.act(Action::PaneMenu, Some(pane)),
            _ if button != LEFT => {}
            Target::Button(Intent::Act(Action::Context, pane)) if pane == popover => {}
            Target::Button(intent) if clicks > 1 && counts_once(&intent) => {}
            Target::Button(intent) => self.carry_out(intent),
            Target::Border(border) => self.ui.pointer.drag = Some(Drag::Border(border)),
            Target::SidebarRow(pane) if clicks == 2 => self.act(Action::Rename, Some(pane)),
            Target::SidebarRow(pane) => {
                self.ui.pointer.drag = Some(Drag::SidebarRow(pane));
                self.show(pane, None);
            }
            Target::Sidebar => {}
        }
    }

    /// Closes the menu, and returns whether the click also does its usual job.
    fn click_beside_menu(&mut self, target: &Target) -> bool {
        let reopens = match self.ui.menus.last() {
            Some(Menu::Form(form)) if form.guards_text() => return false,
            Some(Menu::List(list)) => list.anchor == self.anchor,
            _ => false,
        };
        self.ui.menus.clear();
        !reopens && matches!(target, Target::Button(_) | Target::SidebarRow(_))
    }

    fn press_in_pane(&mut self, button: u8, mouse: Mouse, pane: PaneId, area: Rect, clicks: usize) {
        // The click that gives a pane the focus must not also answer its dialog.
        let had_focus = self.ui.focused() == Some(pane);
        self.show(pane, None);
        if self.is_for_program(pane, mouse, |modes| modes.wants_mouse()) {
            if had_focus {
                self.ui.views.remove(&pane);
                self.ui.pointer.drag = Some(Drag::Program(pane, area));
                self.forward(pane, area, mouse);
            }
        } else if button == RIGHT {
            self.act(Action::PaneMenu, Some(pane));
        } else if button == LEFT {
            let unit = [Unit::Cell, Unit::Word, Unit::Line][(clicks - 1) % 3];
            let Mouse { x, y, .. } = inside(area, mouse);
            self.with_view(pane, |view, terminal| {
                view.select_from(terminal, x, y, unit)
            });
            self.ui.pointer.drag = Some(Drag::Selection {
                pane,
                area,
                is_empty: matches!(unit, Unit::Cell),
            });
        }
    }

    fn drag(&mut self, mouse: Mouse) {
        match &mut self.ui.pointer.drag {
            &mut Some(Drag::Program(pane, area)) => self.forward(pane, area, mouse),
            Some(Drag::Selection {
                pane,
                area,
                is_empty,
            }) => {
                *is_empty = false;
                let (pane, Mouse { x, y, .. }) = (*pane, inside(*area, mouse));
                let beyond = i32::from(area.y + y) - i32::from(mouse.y);
                self.with_view(pane, |view, terminal| {
                    view.scroll(terminal, beyond);
                    view.select_to(terminal, x, y);
                });
            }
            Some(Drag::Border(border)) => {
                if let Some(layout) = &mut self.ui.arrangement.layout {
                    layout.move_border(border, border.axis.of(Position::new(mouse.x, mouse.y)));
                    self.ui.stale = true;
                }
            }
            Some(Drag::SidebarRow(_)) | None => {}
        }
    }

    fn let_go(&mut self, mouse: Mouse, target: Target) {
        let Some(drag) = self.ui.pointer.drag.take() else {
            return;
        };
        self.ui.stale = true;
        match (drag, target) {
            (Drag::Program(pane, area), _) => self.forward(pane, area, mouse),
            (
                Drag::Selection {
                    pane,
                    is_empty: true,
                    ..
                },
                _,
            ) => _ = self.with_view(pane, |view, _| view.clear_selection()),
            (Drag::Selection { pane, .. }, _) => _ = self.copy(pane),
            (Drag::SidebarRow(pane), Target::SidebarRow(onto)) if pane != onto => {
                self.move_pane(pane, onto)
            }
            _ => {}
        }
    }

    fn wheel(&mut self, mouse: Mouse, area: Rect, target: Target) {
        let lines = isize::from(self.world.config.wheel_lines);
        let down = match mouse.kind {
            MouseKind::WheelUp => -lines,
            MouseKind::WheelDown => lines,
            _ => 0,
        };
        if let Some(menu) = self.ui.menus.last_mut() {
            menu.wheel(down, self.world);
            self.ui.stale = true;
        } else if let Target::Viewport(pane) = target {
            if self.is_for_program(pane, mouse, |modes| {
                modes.wants_mouse() || modes.alternate_screen
            }) {
                self.forward(pane, area, mouse);
            } else {
                self.with_view(pane, |view, terminal| view.scroll(terminal, -down as i32));
            }
        } else if self
            .ui
            .regions(self.world)
            .sidebar
            .contains(Position::new(mouse.x, mouse.y))
        {
            let offset = &mut self.ui.sidebar_scroll.offset;
            *offset = offset.saturating_add_signed(down);
            self.ui.stale = true;
        }
    }
}

/// A double click must not queue two cues, cancel two, or open two panes.
fn counts_once(intent: &Intent) -> bool {
    match intent {
        Intent::Act(action, _) => action.button().is_some() || *action == Action::SendNow,
        other => matches!(other, Intent::Run(..) | Intent::Send(_)),
    }
}
