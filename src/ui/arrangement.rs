//! Which panes a client shows, and which of them has the focus.

use ratatui::layout::Rect;

use super::layout::Tiles;
use crate::persist::{Arrangement, Axis, Cover, Layout};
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

    /// Focuses `tool` in the place of `pane`, until the tool closes.
    pub fn show_over(&mut self, tool: PaneId, pane: PaneId) {
        self.show(pane, None);
        self.show(tool, None);
        self.covers.retain(|cover| cover.tool != tool);
        self.covers.push(Cover { tool, pane });
    }

    /// Returns the pane over which `tool` was opened.
    pub fn pane_under(&self, tool: PaneId) -> Option<PaneId> {
        let cover = self.covers.iter().find(|cover| cover.tool == tool)?;
        Some(cover.pane)
    }

    /// Gives each pane its place back from a tool that has closed.
    pub fn uncover(&mut self, is_open: impl Fn(PaneId) -> bool) {
        while let Some(index) = self.covers.iter().position(|cover| !is_open(cover.tool)) {
            let Cover { tool, pane } = self.covers.remove(index);
            for above in self.covers.iter_mut().filter(|cover| cover.pane == tool) {
                above.pane = pane;
            }
            if !self.shows(pane)
                && let Some(leaf) = self.layout.as_mut().and_then(|all| all.leaf_mut(tool))
            {
                *leaf = Layout::Pane(pane);
            }
            if self.focus == Some(tool) {
                self.focus = Some(pane);
            }
        }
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
