//! Moving between panes, ordering them, and splitting the window.

use ratatui::layout::Rect;

use super::{actions, components};
use crate::persist::Axis;
use crate::protocol::{PaneCommand, PaneId, State};
use crate::ui::components::ListKind;
use crate::ui::context::Context;

/// Focuses a pane and brings it on screen, in a new split if `split` is given.
pub(super) fn show(cx: &mut Context, pane: PaneId, split: Option<Axis>) {
    if let Some(details) = cx.model.pane(pane) {
        if !cx.ui.may_show(pane) {
            return cx.show_message(format!(
                "This window shows one pane. Run `cuebar` to see {}",
                details.info.name
            ));
        }
        cx.ui.arrangement.show(pane, split);
        if let Some(left) = cx.ui.selecting.take_if(|selecting| selecting.pane != pane) {
            cx.ui.views.remove(&left.pane);
        }
    }
}

/// Shows a shell or a tool in the place of `pane`, which comes back when the tool closes. If the
/// window cannot show that pane, the tool covers the focused one.
pub(super) fn show_over(cx: &mut Context, tool: PaneId, pane: Option<PaneId>) {
    if cx.model.pane(tool).is_none() {
        return;
    }
    let pane = pane.filter(|pane| cx.model.pane(*pane).is_some() && cx.ui.may_show(*pane));
    if let Some(pane) = pane
        .or(cx.ui.focused())
        .or(cx.ui.sole_pane)
        .filter(|pane| *pane != tool)
    {
        cx.ui.arrangement.show_over(tool, pane);
    }
    show(cx, tool, None);
}

/// Focuses the pane `step` places after `from` in the sidebar, wrapping around.
pub(super) fn cycle(cx: &mut Context, from: PaneId, step: isize) {
    let panes = cx.model.panes_in_sidebar_order();
    if let Some(index) = panes.iter().position(|pane| pane.id == from) {
        show(
            cx,
            panes[(index as isize + step).rem_euclid(panes.len() as isize) as usize].id,
            None,
        );
    }
}

/// Focuses the pane that has needed the user longest, and one that is merely done only after those. If
/// `from` itself needs the user, it moves to the next, so that repeating the key visits them all.
pub(super) fn focus_next_needing_attention(cx: &mut Context, from: PaneId) {
    let waiting = cx.model.panes.iter().filter_map(|pane| {
        let order = (pane.info.state == State::Done, pane.needs_person?);
        Some((order, pane.id))
    });
    let here = waiting.clone().find(|entry| entry.1 == from);
    match waiting
        .clone()
        .filter(|entry| Some(*entry) > here)
        .min()
        .or(waiting.min())
    {
        Some((_, pane)) if pane != from => show(cx, pane, None),
        _ => cx.show_message("No other agent needs you"),
    }
}

/// Moves a pane up or down one place in the sidebar. At the edge of a group, it swaps the two
/// groups.
pub(super) fn reorder(cx: &mut Context, pane: PaneId, step: isize) {
    let panes = cx.model.panes_in_sidebar_order();
    let index = panes.iter().position(|other| other.id == pane).unwrap_or(0);
    let pair = index
        .checked_add_signed(step.min(0))
        .and_then(|first| panes.get(first..first + 2));
    let Some(&[earlier, later]) = pair else {
        return;
    };
    let first_of_group = panes.iter().find(|other| {
        other.group_folder() == earlier.group_folder()
            && other.group_folder() != later.group_folder()
    });
    // A group is ordered by its first pane, so always move the later pane up: that leaves other
    // groups in place.
    move_pane(cx, later.id, first_of_group.unwrap_or(&earlier).id);
}

/// Moves `pane` to the position that `onto` has in the list of panes.
pub(super) fn move_pane(cx: &mut Context, pane: PaneId, onto: PaneId) {
    let index = cx.model.panes.iter().position(|other| other.id == onto);
    if let Some(index) = index {
        cx.send_to(pane, PaneCommand::Move(index));
    }
}

/// Starts splitting a pane: asks which hidden pane to show, or opens the New agent form if none is
/// hidden.
pub(super) fn split(cx: &mut Context, pane: PaneId, axis: Axis) {
    show(cx, pane, None);
    if !cx
        .ui
        .tiles(cx.model)
        .area_of(pane)
        .is_some_and(|tile| axis.can_split(tile))
    {
        cx.show_pane_message(pane, "This pane is too small to split");
    } else if cx
        .model
        .panes
        .iter()
        .all(|pane| cx.ui.arrangement.shows(pane.id))
    {
        actions::new_agent(cx, Some(axis));
    } else {
        components::open_list(cx, ListKind::Split(axis), Some(pane));
    }
}

/// Focuses the nearest pane along `axis`. `direction` is -1 for left or up, and 1 for right or
/// down.
pub(super) fn move_focus(cx: &mut Context, from: PaneId, axis: Axis, direction: i32) {
    cx.ui.arrangement.zoomed = false;
    let tiles = cx.ui.tiles(cx.model);
    let Some(here) = tiles.area_of(from) else {
        return;
    };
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
        show(cx, pane, None);
    }
}

/// Moves the border of the innermost split along `axis` that contains `pane` by `cells`.
pub(super) fn move_border(cx: &mut Context, pane: PaneId, axis: Axis, cells: i16) {
    let tiles = cx.ui.tiles(cx.model);
    let Some(tile) = tiles.area_of(pane) else {
        return;
    };
    let border = tiles
        .borders
        .iter()
        .rfind(|border| border.axis == axis && border.split_area.intersects(tile));
    if let Some((border, layout)) = border.zip(cx.ui.arrangement.layout.as_mut()) {
        layout.move_border(
            border,
            axis.span(border.line).0.saturating_add_signed(cells),
        );
    }
}
