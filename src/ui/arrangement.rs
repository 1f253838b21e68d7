//! Which panes a client shows, and which of them has the focus.

use ratatui::layout::Rect;

use super::layout::Tiles;
use crate::persist::{Arrangement, Axis, Layout};
use crate::protocol::PaneId;

impl Arrangement {
    fn panes(&self) -> Vec<PaneId> {
        self.layout.as_ref().map(Layout::panes).unwrap_or_default()
    }

    /// Whether the layout contains a pane that satisfies `predicate`.
    pub fn shows_any(&self, predicate: impl Fn(PaneId) -> bool) -> bool {
        self.panes().into_iter().any(predicate)
    }

    /// Whether the layout contains `pane`, even if zooming hides it.
    pub fn shows(&self, pane: PaneId) -> bool {
        self.panes().contains(&pane)
    }

    /// Whether `pane` shares the window with another pane.
    pub fn is_in_split(&self, pane: PaneId) -> bool {
        matches!(self.layout, Some(Layout::Split { .. })) && self.shows(pane)
    }

    /// Removes the panes for which `keep` is false, and moves the focus if its pane was removed.
    pub fn retain(&mut self, keep: impl Fn(PaneId) -> bool) {
        self.layout = self
            .layout
            .take()
            .and_then(|layout| layout.retain_panes(&keep));
        let panes = self.panes();
        let focus = self.focus.filter(|pane| panes.contains(pane));
        self.zoomed &= focus.is_some() && panes.len() > 1;
        self.focus = focus.or(panes.first().copied());
    }

    /// Focuses `pane`. If it is not in the layout, it replaces the focused pane, or with `split`
    /// takes half of that pane's area.
    pub fn show(&mut self, pane: PaneId, split: Option<Axis>) {
        if !self.shows(pane) {
            let place = self.layout.as_mut().zip(self.focus);
            match (
                place.and_then(|(layout, focus)| Some((layout.leaf_mut(focus)?, focus))),
                split,
            ) {
                (Some((leaf, focus)), Some(axis)) => *leaf = Layout::even_split(axis, focus, pane),
                (Some((leaf, _)), None) => *leaf = Layout::Pane(pane),
                (None, _) => self.layout = Some(Layout::Pane(pane)),
            }
        }
        self.zoomed &= split.is_none();
        self.focus = Some(pane);
    }

    /// Computes the rectangles of the visible panes and borders within `area`.
    pub fn tiles(&self, area: Rect) -> Tiles {
        let mut tiles = Tiles::default();
        match self.layout.as_ref().zip(self.focus) {
            Some((_, focus)) if self.zoomed => tiles.panes.push((focus, area)),
            Some((layout, focus)) => layout.compute_tiles(area, focus, Vec::new(), &mut tiles),
            None => {}
        }
        tiles
    }
}
