//! Draws the window: sidebar, bars, notices and the hint line, then the open component.

mod bar;
mod buttons;
mod cue_line;
mod hints;
mod overlays;
mod sidebar;
mod unstarted;
mod view_buttons;
mod welcome;

pub use bar::overflow as bar_overflow;
pub use cue_line::format_receipt;
use ratatui::layout::Rect;
pub use sidebar::SidebarScroll;
pub use welcome::choices as welcome_choices;

use super::command::{ClickTarget, UiCommand};
use super::effect::pane_command;
use super::paint::{Painter, take_right};
use super::regions::{row, split_bar_and_viewport, to_area};
use super::styles::ThemeStyles;
use super::text::width;
use super::{Chrome, CursorPlacement, Model, Prefs, Ui, Viewport};
use crate::config::Role;
use crate::persist::Axis;
use crate::protocol::PaneCommand;

/// Draws one whole frame.
pub fn draw(ui: &Ui, model: &Model, prefs: &Prefs) -> Chrome {
    let component = ui.components.last();
    let theme = component
        .and_then(|open| open.previewed_theme())
        .unwrap_or(prefs.theme(model.config));
    let theme = model
        .config
        .themes
        .iter()
        .find(|other| other.name == theme && !ui.no_color);
    let styles = theme.map_or_else(ThemeStyles::default, |theme| {
        ThemeStyles::new(theme.colors(ui.is_light).clone(), ui.is_light)
    });
    let p = &mut Painter::new(ui.window, styles, ui.pointer.hovered);
    let regions = ui.regions(model);
    // The overview, Changes or Turns stays visible, but not clickable, under a form or list that it opened.
    let backdrop = match &ui.components[..] {
        [.., view, top] if view.toggled_by().is_some() && !top.fills_pane() => Some(view),
        _ => None,
    };
    let live = (backdrop.or(component)).is_some_and(|open| open.replaces_panes());
    let mut viewports = Vec::new();
    if model.panes.is_empty() && ui.sole_pane.is_none() {
        welcome::draw(p, regions.main, ui, model);
    } else if !live {
        sidebar::draw(p, regions.sidebar, ui, model);
        viewports = draw_panes(p, ui, model);
    }
    hints::draw(p, &regions, ui, model, component.is_some());
    if let Some(component) = component {
        if let Some(view) = backdrop {
            let targets = p.frame_layout.targets.len();
            view.draw(p, ui, model);
            p.frame_layout.targets.truncate(targets);
        }
        p.cursor = CursorPlacement::Hidden;
        p.frame_layout.component = component.draw(p, ui, model);
    }
    overlays::draw_messages(p, regions.main, ui, model, component.is_some());

    Chrome {
        buffer: std::mem::take(&mut p.buffer),
        viewports,
        covered: std::mem::take(&mut p.covered),
        cursor: p.cursor,
        redraw_at: p.redraw_at,
        live,
        frame_layout: std::mem::take(&mut p.frame_layout),
    }
}

/// Draws the split borders and each visible pane's bar and overlays. Returns the panes' viewports.
fn draw_panes(p: &mut Painter, ui: &Ui, model: &Model) -> Vec<Viewport> {
    let tiles = ui.tiles(model);
    let is_split = tiles.panes.len() > 1;
    for border in tiles.borders {
        let (line, symbol) = (
            border.line,
            if border.axis == Axis::Stacked {
                "─"
            } else {
                "│"
            },
        );
        let held = ui.pointer.is_dragging(&border);
        let role = if p.add_target(line, ClickTarget::Border(border)) || held {
            Role::Accent
        } else {
            Role::Border
        };
        p.fill(line, symbol, p.styles.foreground(role));
    }
    let mut viewports = Vec::new();
    let mut places = Vec::new();
    for (id, tile) in tiles.panes {
        let Some(pane) = model.pane(id) else { continue };
        let (bar, viewport) = split_bar_and_viewport(tile);
        if ui.focused() == Some(id) {
            p.cursor = caret(ui, model, id, viewport);
        }
        p.add_target(viewport, ClickTarget::Viewport(id));
        bar::draw(p, bar, pane, is_split, ui, model);

        let view = ui.views.get(&id).cloned().unwrap_or_default();
        if pane.is_unstarted {
            unstarted::draw(p, viewport, pane);
        }
        viewports.push(Viewport {
            pane: id,
            area: to_area(viewport),
            view,
            is_dim: !pane.info.connected,
        });
        places.push((pane, viewport));
    }
    for (pane, viewport) in places {
        if let Some(under) = ui.pane_under_ended_tool(pane.id, model) {
            draw_way_back(p, viewport, pane.id, &under.info.name);
        }
        overlays::draw_for_pane(p, viewport, pane, ui, model);
    }
    viewports
}

/// Draws the button that closes a tool which has ended, in the corner that output seldom reaches.
fn draw_way_back(p: &mut Painter, viewport: Rect, tool: crate::protocol::PaneId, pane_name: &str) {
    let label = format!("Enter: back to {pane_name}");
    let mut last_row = row(viewport, viewport.height.saturating_sub(1));
    let area = take_right(&mut last_row, width(&label) + 2);
    let close = UiCommand::Send(pane_command(tool, PaneCommand::Stop));
    p.cover(area);
    p.button_in(
        area,
        &label,
        p.styles.highlight(),
        ClickTarget::Button(close),
    );
}

/// Returns where the cursor goes in the focused pane: the program's cursor, or the selection caret.
fn caret(ui: &Ui, model: &Model, pane: crate::protocol::PaneId, viewport: Rect) -> CursorPlacement {
    if ui.selecting.is_none() {
        return CursorPlacement::Pane(pane);
    }
    let view = ui.views.get(&pane).zip((model.terminal)(pane));
    match view.and_then(|(view, terminal)| view.caret(terminal)) {
        Some((x, y)) if x < viewport.width && y < viewport.height => {
            CursorPlacement::At(viewport.x + x, viewport.y + y)
        }
        _ => CursorPlacement::Hidden,
    }
}
