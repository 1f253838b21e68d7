//! How the window is divided. It depends only on sizes and settings, because a resize makes agents
//! repaint.

use ratatui::layout::Rect;

use crate::config::{Config, Sidebar};
use crate::term::{Area, Size};

/// The sidebar folds away when it would leave the panes fewer columns than this.
const MIN_COLUMNS_FOR_AUTO_SIDEBAR: u16 = 64;
/// The same, once the person has asked for the sidebar.
const MIN_COLUMNS_FOR_REQUESTED_SIDEBAR: u16 = 20;

pub struct Regions {
    /// With its border. Empty when it is folded away, as `hints` may be.
    pub sidebar: Rect,
    pub main: Rect,
    pub hints: Rect,
}

impl Regions {
    pub fn new(window: Rect, config: &Config, panes: usize, sidebar: Option<bool>) -> Self {
        let hint_rows = u16::from(config.hint_line && window.height >= 10);
        let (body, hints) = split_rows(window, window.height - hint_rows);
        let by_default = match config.sidebar {
            Sidebar::Auto => panes > 1,
            Sidebar::Always => true,
            Sidebar::Never => false,
        };
        let left = window.width.saturating_sub(config.sidebar_width);
        let shows = sidebar.map_or(
            by_default && left >= MIN_COLUMNS_FOR_AUTO_SIDEBAR,
            |shows| shows && left >= MIN_COLUMNS_FOR_REQUESTED_SIDEBAR,
        );
        let (sidebar, main) = split_columns(
            body,
            if shows && panes > 0 {
                config.sidebar_width
            } else {
                0
            },
        );
        Self {
            sidebar,
            main,
            hints,
        }
    }
}

/// A pane's bar and viewport.
pub fn split_bar_and_viewport(tile: Rect) -> (Rect, Rect) {
    split_rows(
        tile,
        if tile.height >= 6 {
            3
        } else {
            tile.height.saturating_sub(2).min(2)
        },
    )
}

/// The viewport that a new pane gets in an unsplit window with that many panes in all.
pub fn pane_size(window: Size, config: &Config, panes: usize) -> Size {
    let main = Regions::new(self::window_rect(window), config, panes, None).main;
    to_area(split_bar_and_viewport(main).1).size()
}

pub fn window_rect(size: Size) -> Rect {
    let size = size.clamped();
    Rect::new(0, 0, size.cols, size.rows)
}

pub fn to_area(rect: Rect) -> Area {
    Area {
        x: rect.x,
        y: rect.y,
        cols: rect.width,
        rows: rect.height,
    }
}

/// The first `rows` of `area`, and the rest.
pub fn split_rows(area: Rect, rows: u16) -> (Rect, Rect) {
    let height = rows.min(area.height);
    let first = Rect { height, ..area };
    (
        first,
        Rect::new(area.x, first.bottom(), area.width, area.height - height),
    )
}

/// The first `columns` of `area`, and the rest.
pub fn split_columns(area: Rect, columns: u16) -> (Rect, Rect) {
    let width = columns.min(area.width);
    let first = Rect::new(area.x, area.y, width, area.height);
    (
        first,
        Rect::new(first.right(), area.y, area.width - width, area.height),
    )
}

/// One row of `area`, empty if there is no such row.
pub fn row(area: Rect, index: u16) -> Rect {
    split_rows(split_rows(area, index).1, 1).0
}

/// `area` without `columns` at either side.
pub fn padded(area: Rect, columns: u16) -> Rect {
    let rest = split_columns(area, columns).1;
    split_columns(rest, rest.width.saturating_sub(columns)).0
}

/// The least change to `offset` that brings `line` among the `height` lines that show of `lines`.
pub fn scroll_into_view(offset: usize, line: Option<usize>, height: usize, lines: usize) -> usize {
    let offset = line.map_or(offset, |line| {
        offset.max((line + 1).saturating_sub(height)).min(line)
    });
    offset.min(lines.saturating_sub(height))
}
