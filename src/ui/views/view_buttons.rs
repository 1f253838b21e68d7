//! Draws the Turns and Changes buttons at the right of the bar. They go at the end of the button
//! row if it is wide enough, and otherwise on the horizontal rule below it.

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::config::Role;
use crate::protocol::PaneDetails;
use crate::ui::command::{ClickTarget, UiCommand};
use crate::ui::paint::{Painter, take_left, take_right};
use crate::ui::text::width;
use crate::ui::{Action, Model, Ui};

/// The columns that the button row reserves for these buttons, whichever of them the pane has.
pub const RESERVED_WIDTH: u16 = 27;

/// A bar button that opens the Turns or the Changes view.
struct ViewButton {
    action: Action,
    label: &'static str,
    /// The counts of added and removed lines, shown after the label if there is room.
    stats: Vec<(String, Role)>,
}

impl ViewButton {
    fn width(&self) -> u16 {
        let stats = self.stats.iter().map(|stat| width(&stat.0) + 1);
        width(self.label) + 2 + stats.sum::<u16>()
    }
}

/// Returns the buttons that apply to `pane`, from left to right.
fn available_buttons(pane: &PaneDetails) -> Vec<ViewButton> {
    let turns = pane.has_turns.then(|| ViewButton {
        action: Action::Turns,
        label: "Turns",
        stats: Vec::new(),
    });
    let mut stats = pane.diff_stats();
    stats.retain(|stat| stat.1 != Role::Muted);
    let changes = pane.repository.as_ref().map(|_| ViewButton {
        action: Action::Changes,
        label: "Changes",
        stats,
    });
    turns.into_iter().chain(changes).collect()
}

/// Draws the buttons at the right of `line` and shrinks it, leaving at least `reserved` columns.
pub fn draw(
    p: &mut Painter,
    line: &mut Rect,
    reserved: u16,
    is_on_rule: bool,
    pane: &PaneDetails,
    ui: &Ui,
    model: &Model,
) {
    let mut buttons = available_buttons(pane);
    let room = line.width.saturating_sub(reserved);
    let needed = |buttons: &[ViewButton]| buttons.iter().map(|it| it.width() + 1).sum::<u16>();
    if needed(&buttons) > room {
        buttons.iter_mut().for_each(|button| button.stats.clear());
    }
    if needed(&buttons) > room {
        return;
    }
    let open = ui.components.last().filter(|it| it.pane() == Some(pane.id));
    for button in buttons.iter().rev() {
        if !is_on_rule {
            take_right(line, 1);
        }
        let mut area = take_right(line, button.width());
        let command = UiCommand::RunAction(button.action, Some(pane.id));
        let is_hovered = p.add_target(area, ClickTarget::Button(command));
        if is_hovered {
            let shortcut = button.action.shortcut(model.config);
            p.tooltip = Some(format!("{}   {shortcut}", button.action.title()));
        }
        let is_highlighted =
            is_hovered || open.is_some_and(|it| it.toggled_by() == Some(button.action));
        let (background, text_style) = match (is_highlighted, is_on_rule) {
            (true, _) => (p.styles.highlight(), Style::new()),
            (false, true) => (Style::new(), p.styles.foreground(Role::Accent).bold()),
            (false, false) => (p.styles.button(), Style::new()),
        };
        p.fill(area, " ", background);
        take_left(&mut area, 1);
        p.write_styled(&mut area, button.label, text_style);
        for (stat, role) in &button.stats {
            take_left(&mut area, 1);
            p.write_text(
                &mut area,
                stat,
                if is_highlighted { Role::Text } else { *role },
            );
        }
    }
}
