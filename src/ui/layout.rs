//! The tree of splits, and the rectangles that are computed from it.

use ratatui::layout::{Position, Rect};

use crate::persist::{Axis, Layout};
use crate::protocol::PaneId;

/// The denominator of a split's `share`, which is the fraction that its first half gets.
const SHARE_SCALE: u32 = 10_000;

impl Axis {
    /// Returns the start and the length of `area` along this axis.
    pub fn span(self, area: Rect) -> (u16, u16) {
        match self {
            Self::SideBySide => (area.x, area.width),
            Self::Stacked => (area.y, area.height),
        }
    }

    /// Returns the column of `position` for a side-by-side split, and its row for a stacked one.
    pub fn coordinate(self, position: Position) -> u16 {
        self.span(Rect::new(position.x, position.y, 0, 0)).0
    }

    /// Whether `area` has room for two panes and a border.
    pub fn can_split(self, area: Rect) -> bool {
        self.span(area).1 > 2 * self.min_pane_length()
    }

    /// The fewest columns or rows that a pane may have along this axis.
    fn min_pane_length(self) -> u16 {
        match self {
            Self::SideBySide => 16,
            Self::Stacked => 6,
        }
    }

    /// Returns the part of `area` that begins `from` cells along this axis and is `length` long.
    fn slice(self, area: Rect, from: u16, length: u16) -> Rect {
        match self {
            Self::SideBySide => Rect {
                x: area.x + from,
                width: length,
                ..area
            },
            Self::Stacked => Rect {
                y: area.y + from,
                height: length,
                ..area
            },
        }
    }
}

/// The line between the two halves of a split.
#[derive(Clone, Debug, PartialEq)]
pub struct SplitBorder {
    pub axis: Axis,
    pub line: Rect,
    /// The area of the whole split: both halves and the line.
    pub split_area: Rect,
    /// The path from the layout's root to the split, as the index of the half taken at each level.
    path: Vec<usize>,
}

/// A computed layout: the rectangle of each visible pane, including its bar, and the borders.
#[derive(Default)]
pub struct Tiles {
    pub panes: Vec<(PaneId, Rect)>,
    /// The borders, each listed before those of the splits nested inside it.
    pub borders: Vec<SplitBorder>,
}

impl Tiles {
    /// Returns the pane's rectangle, or `None` if the pane is not visible.
    pub fn area_of(&self, pane: PaneId) -> Option<Rect> {
        self.panes
            .iter()
            .find(|tile| tile.0 == pane)
            .map(|tile| tile.1)
    }
}

impl Layout {
    pub fn even_split(axis: Axis, first: PaneId, second: PaneId) -> Self {
        let halves = Box::new([first, second].map(Self::Pane));
        Self::Split {
            axis,
            share: (SHARE_SCALE / 2) as u16,
            halves,
        }
    }

    pub fn panes(&self) -> Vec<PaneId> {
        match self {
            Self::Pane(pane) => vec![*pane],
            Self::Split { halves, .. } => halves.iter().flat_map(Self::panes).collect(),
        }
    }

    /// Finds the node of the tree that holds this pane.
    pub fn leaf_mut(&mut self, wanted: PaneId) -> Option<&mut Self> {
        match self {
            Self::Pane(pane) => (*pane == wanted).then_some(self),
            Self::Split { halves, .. } => halves.iter_mut().find_map(|half| half.leaf_mut(wanted)),
        }
    }

    /// Removes the panes for which `keep` is false, and collapses splits that have one half left.
    pub fn retain_panes(self, keep: &impl Fn(PaneId) -> bool) -> Option<Self> {
        match self {
            Self::Pane(pane) => keep(pane).then_some(self),
            Self::Split {
                axis,
                share,
                halves,
            } => match halves.map(|half| half.retain_panes(keep)) {
                [Some(first), Some(second)] => Some(Self::Split {
                    axis,
                    share,
                    halves: Box::new([first, second]),
                }),
                [first, second] => first.or(second),
            },
        }
    }

    /// Resizes a split so that its border is at the column or row `to`.
    pub fn move_border(&mut self, border: &SplitBorder, to: u16) {
        let split = border.path.iter().try_fold(self, |node, &half| match node {
            Self::Split { halves, .. } => halves.get_mut(half),
            Self::Pane(_) => None,
        });
        if let Some(Self::Split { share, .. }) = split {
            let (start, length) = border.axis.span(border.split_area);
            let room = u32::from(length).max(2) - 1;
            let first = u32::from(to.saturating_sub(start)).min(room);
            *share = (first * SHARE_SCALE).div_ceil(room) as u16;
        }
    }

    /// Lays this subtree out in `area` and appends the result to `tiles`. A split that is too small
    /// shows only the half with the focus.
    pub fn compute_tiles(&self, area: Rect, focus: PaneId, path: Vec<usize>, tiles: &mut Tiles) {
        let (axis, share, halves) = match self {
            Self::Pane(pane) => return tiles.panes.push((*pane, area)),
            Self::Split {
                axis,
                share,
                halves,
            } => (*axis, u32::from(*share).min(SHARE_SCALE), halves),
        };
        let place = |half: usize, area, tiles: &mut Tiles| {
            halves[half].compute_tiles(area, focus, [&path[..], &[half]].concat(), tiles);
        };
        if !axis.can_split(area) {
            return place(usize::from(halves[1].panes().contains(&focus)), area, tiles);
        }
        let room = axis.span(area).1 - 1;
        let first = ((u32::from(room) * share / SHARE_SCALE) as u16)
            .clamp(axis.min_pane_length(), room - axis.min_pane_length());
        let line = axis.slice(area, first, 1);
        tiles.borders.push(SplitBorder {
            axis,
            line,
            split_area: area,
            path: path.clone(),
        });
        place(0, axis.slice(area, 0, first), tiles);
        place(1, axis.slice(area, first + 1, room - first), tiles);
    }
}
