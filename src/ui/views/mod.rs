//! Draws the window: sidebar, bars, notices and the hint line, then the open menu.

mod bar;
mod buttons;
mod cue_line;
mod hints;
mod overlays;
mod sidebar;
mod welcome;

use ratatui::layout::Rect;

pub use cue_line::outcome;
pub use sidebar::SidebarScroll;
pub use welcome::choices as welcome_choices;

use super::intent::Target;
use super::layout::Axis;
use super::look::Look;
use super::menus::Menu;
use super::paint::Painter;
use super::regions::{area, bar_and_viewport, cut_rows};
use super::{Caret, Chrome, Prefs, Ui, Viewport, World};
use crate::config::Role;

pub fn draw(ui: &mut Ui, world: &World, prefs: &Prefs) -> Chrome {
    let mut menu = ui.menus.pop();
    if let Some(menu) = &mut menu {
        menu.refresh(ui, world, prefs);
    }
    let theme = menu
        .as_ref()
        .and_then(Menu::previewed_theme)
        .unwrap_or(prefs.theme(world.config));
    let theme = world
        .config
        .themes
        .iter()
        .find(|other| other.name == theme && !ui.no_color);
    let look = theme.map_or_else(Look::default, |theme| {
        Look::new(theme.colors(ui.light).clone())
    });
    let p = &mut Painter::new(ui.window, look, ui.pointer.hovered);
    let regions = ui.regions(world);
    let live = matches!(menu, Some(Menu::Overview(_)));
    let mut viewports = Vec::new();
    if world.panes.is_empty() {
        welcome::draw(p, regions.main, ui, world);
    } else if !live {
        sidebar::draw(p, regions.sidebar, ui, world);
        viewports = draw_panes(p, ui, world);
    }
    hints::draw(p, &regions, ui, world, menu.is_some());
    if let Some(menu) = &mut menu {
        let whole = cut_rows(ui.window, regions.main.height).0;
        let body = if menu.stays_within(regions.main) {
            regions.main
        } else {
            whole
        };
        p.cursor = Caret::Hidden;
        menu.draw(p, body, ui, world);
    }
    overlays::draw_messages(p, regions.main, ui, world, menu.is_some());
    ui.menus.extend(menu);
    ui.targets = std::mem::take(&mut p.targets);
    Chrome {
        buffer: std::mem::take(&mut p.buffer),
        viewports,
        covered: std::mem::take(&mut p.covered),
        cursor: p.cursor,
        redraw_at: p.redraw_at,
        live,
    }
}

fn draw_panes(p: &mut Painter, ui: &mut Ui, world: &World) -> Vec<Viewport> {
    let tiles = ui.tiles(world);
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
        let held = ui.pointer.holds(&border);
        let role = if p.target(line, Target::Border(border)) || held {
            Role::Accent
        } else {
            Role::Border
        };
        p.fill(line, symbol, p.look.ink(role));
    }
    let mut viewports = Vec::new();
    let mut places = Vec::new();
    for (id, tile) in tiles.panes {
        let Some(pane) = world.pane(id) else { continue };
        let (bar, viewport) = bar_and_viewport(tile);
        if ui.focused() == Some(id) {
            p.cursor = caret(ui, world, id, viewport);
        }
        p.target(viewport, Target::Viewport(id));
        bar::draw(p, bar, pane, is_split, ui, world);
        ui.notices.pass_on(pane, is_split, world.now);
        let view = ui.views.get(&id).cloned().unwrap_or_default();
        viewports.push(Viewport {
            pane: id,
            area: area(viewport),
            view,
        });
        places.push((pane, viewport));
    }
    for (pane, viewport) in places {
        overlays::draw_for_pane(p, viewport, pane, ui, world);
    }
    viewports
}

fn caret(ui: &Ui, world: &World, pane: crate::protocol::PaneId, viewport: Rect) -> Caret {
    if ui.selecting.is_none() {
        return Caret::Pane(pane);
    }
    let view = ui.views.get(&pane).zip((world.terminal)(pane));
    match view.and_then(|(view, terminal)| view.caret(terminal)) {
        Some((x, y)) if x < viewport.width && y < viewport.height => {
            Caret::At(viewport.x + x, viewport.y + y)
        }
        _ => Caret::Hidden,
    }
}
