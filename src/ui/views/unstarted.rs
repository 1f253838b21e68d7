//! Draws a task that has no program yet, in place of its terminal.

use ratatui::layout::{Margin, Rect};

use crate::config::Role;
use crate::protocol::{PaneCommand, PaneDetails};
use crate::ui::CursorPlacement;
use crate::ui::command::UiCommand;
use crate::ui::effect::pane_command;
use crate::ui::paint::Painter;
use crate::ui::text::{wrap, wrap_to_rows};

pub fn draw(p: &mut Painter, viewport: Rect, pane: &PaneDetails) {
    p.cover(viewport);
    if p.cursor == CursorPlacement::Pane(pane.id) {
        p.cursor = CursorPlacement::Hidden;
    }
    let area = viewport.inner(Margin::new(2, 1));
    let mut rows = area.rows();
    let heading = format!("This task has not started: {}", pane.info.state_detail);
    for (text, mut row) in wrap(&heading, area.width).iter().zip(&mut rows) {
        p.write_text(&mut row, text, Role::Muted);
    }
    let Some((cue, mut row)) = pane.info.queue.first().zip(rows.nth(1)) else {
        return;
    };
    let (pane, id) = (pane.id, cue.id);
    p.button(&mut row, "Edit", UiCommand::EditCue { pane, cue: id });
    let cancel = pane_command(pane, PaneCommand::Cancel(None));
    p.button(&mut row, "Cancel the task", UiCommand::Send(cancel));
    let prompt = wrap_to_rows(&cue.text, area.width, area.height.into());
    for (text, mut row) in prompt.iter().zip(rows.skip(1)) {
        p.write_text(&mut row, text, Role::Text);
    }
}
