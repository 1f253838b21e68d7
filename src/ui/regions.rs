//! Divides the window into the sidebar, the panes' area and the hint line, with helpers for
//! rectangles.
//!
//! The division depends only on sizes, settings and the number of panes, because resizing a pane
//! makes its agent repaint.

use ratatui::layout::Rect;

use crate::config::{Config, Sidebar};
use crate::term::{Area, Size};

/// The sidebar is hidden if it would leave fewer columns than this for the panes.
const MIN_COLUMNS_FOR_AUTO_SIDEBAR: u16 = 64;
/// The columns that must remain for the panes when the user has explicitly shown the sidebar.
const MIN_COLUMNS_FOR_REQUESTED_SIDEBAR: u16 = 20;

/// The three top-level areas of the window.
pub struct Regions {
    /// The sidebar, including its border. Empty when it is hidden.
    pub sidebar: Rect,
    /// The area for the panes and their bars.
    pub main: Rect,
    /// The bottom row, with key hints. Empty when it is hidden.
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

/// Splits a pane's tile into the bar at the top and the viewport below it.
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

/// Returns the terminal size of a new pane in an unsplit window, given the total number of panes.
pub fn pane_size(window: Size, config: &Config, panes: usize) -> Size {
    let main = Regions::new(self::window_rect(window), config, panes, None).main;
    to_area(split_bar_and_viewport(main).1).size()
}

pub fn window_rect(size: Size) -> Rect {
    let size = size.clamped();
    Rect::new(0, 0, size.cols, size.rows)
}

/// Converts ratatui's rectangle type to the emulator's.
pub fn to_area(rect: Rect) -> Area {
    Area {
        x: rect.x,
        y: rect.y,
        cols: rect.width,
        rows: rect.height,
    }
}

/// Splits `area` into its first `rows` rows and the remainder.
pub fn split_rows(area: Rect, rows: u16) -> (Rect, Rect) {
    let height = rows.min(area.height);
    let first = Rect { height, ..area };
    (
        first,
        Rect::new(area.x, first.bottom(), area.width, area.height - height),
    )
}

/// Splits `area` into its first `columns` columns and the remainder.
pub fn split_columns(area: Rect, columns: u16) -> (Rect, Rect) {
    let width = columns.min(area.width);
    let first = Rect::new(area.x, area.y, width, area.height);
    (
        first,
        Rect::new(first.right(), area.y, area.width - width, area.height),
    )
}

/// Returns one row of `area`, or an empty rectangle if there is no such row.
pub fn row(area: Rect, index: u16) -> Rect {
    split_rows(split_rows(area, index).1, 1).0
}

/// Returns `area` with `columns` removed from both its left and its right.
pub fn padded(area: Rect, columns: u16) -> Rect {
    let rest = split_columns(area, columns).1;
    split_columns(rest, rest.width.saturating_sub(columns)).0
}

/// Returns the scroll offset nearest to `offset` at which `line` is visible, in a view that shows
/// `height` of `lines` lines.
pub fn scroll_into_view(offset: usize, line: Option<usize>, height: usize, lines: usize) -> usize {
    let offset = line.map_or(offset, |line| {
        offset.max((line + 1).saturating_sub(height)).min(line)
    });
    offset.min(lines.saturating_sub(height))
}
