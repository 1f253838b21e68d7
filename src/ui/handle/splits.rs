//! Moving between panes, ordering them, and splitting the window.

use ratatui::layout::Rect;

use super::Turn;
use crate::protocol::PaneId;
use crate::ui::Effect;
use crate::ui::layout::Axis;
use crate::ui::menus::Kind;

impl Turn<'_, '_> {
    pub(super) fn show(&mut self, pane: PaneId, split: Option<Axis>) {
        if self.world.pane(pane).is_some() {
            self.ui.arrangement.show(pane, split);
            if let Some(left) = self
                .ui
                .selecting
                .take_if(|selecting| selecting.pane != pane)
            {
                self.ui.views.remove(&left.pane);
            }
        }
    }

    pub(super) fn cycle(&mut self, from: PaneId, step: isize) {
        let panes = self.world.listed();
        if let Some(index) = panes.iter().position(|pane| pane.id == from) {
            self.show(
                panes[(index as isize + step).rem_euclid(panes.len() as isize) as usize].id,
                None,
            );
        }
    }

    /// To the pane that has waited longest. From one that waits, on to the next, so that a pane
    /// left unanswered does not trap the key.
    pub(super) fn go_where_needed(&mut self, from: PaneId) {
        let waiting = self
            .world
            .panes
            .iter()
            .filter_map(|pane| Some((pane.needs_person?, pane.id)));
        let here = waiting.clone().find(|entry| entry.1 == from);
        match waiting
            .clone()
            .filter(|entry| Some(*entry) > here)
            .min()
            .or(waiting.min())
        {
            Some((_, pane)) if pane != from => self.show(pane, None),
            _ => self.tell("No other agent needs you"),
        }
    }

    /// Swaps a pane with its neighbour in the list, or at a group's edge the two groups.
    pub(super) fn reorder(&mut self, pane: PaneId, step: isize) {
        let panes = self.world.listed();
        let index = panes.iter().position(|other| other.id == pane).unwrap_or(0);
        let pair = index
            .checked_add_signed(step.min(0))
            .and_then(|first| panes.get(first..first + 2));
        let Some(&[earlier, later]) = pair else {
            return;
        };
        let first_of_group = panes
            .iter()
            .find(|other| other.home() == earlier.home() && other.home() != later.home());
        // A group stands where its first pane does, so only a move upwards keeps the others in place.
        self.move_pane(later.id, first_of_group.unwrap_or(&earlier).id);
    }

    pub(super) fn move_pane(&mut self, pane: PaneId, onto: PaneId) {
        let index = self.world.panes.iter().position(|other| other.id == onto);
        self.effects
            .extend(index.map(|index| Effect::MovePane(pane, index)));
    }

    pub(super) fn split(&mut self, pane: PaneId, axis: Axis) {
        self.show(pane, None);
        if !self
            .ui
            .tiles(self.world)
            .of(pane)
            .is_some_and(|tile| axis.can_split(tile))
        {
            self.tell("This pane is too small to split");
        } else if self
            .world
            .panes
            .iter()
            .all(|pane| self.ui.arrangement.shows(pane.id))
        {
            self.new_agent(Some(axis));
        } else {
            self.open_list(Kind::Split(axis), Some(pane));
        }
    }

    pub(super) fn move_focus(&mut self, from: PaneId, axis: Axis, direction: i32) {
        self.ui.arrangement.zoomed = false;
        let tiles = self.ui.tiles(self.world);
        let Some(here) = tiles.of(from) else { return };
        let across = if axis == Axis::Stacked {
            Axis::SideBySide
        } else {
            Axis::Stacked
        };
        let distance = |tile: Rect| {
            let ((start, length), (other, other_length)) = (across.span(here), across.span(tile));
            let overlaps = other < start + length && start < other + other_length;
            let ahead = (i32::from(axis.span(tile).0) - i32::from(axis.span(here).0)) * direction;
            (overlaps && ahead > 0).then_some((ahead, start.abs_diff(other)))
        };
        if let Some((_, pane)) = tiles
            .panes
            .iter()
            .filter_map(|(pane, tile)| Some((distance(*tile)?, *pane)))
            .min()
        {
            self.show(pane, None);
        }
    }

    /// Moves the border of the innermost split along `axis` that holds the pane.
    pub(super) fn move_border(&mut self, pane: PaneId, axis: Axis, cells: i16) {
        let tiles = self.ui.tiles(self.world);
        let Some(tile) = tiles.of(pane) else { return };
        let border = tiles
            .borders
            .iter()
            .rfind(|border| border.axis == axis && border.whole.intersects(tile));
        if let Some((border, layout)) = border.zip(self.ui.arrangement.layout.as_mut()) {
            layout.move_border(
                border,
                axis.span(border.line).0.saturating_add_signed(cells),
            );
        }
    }
}
