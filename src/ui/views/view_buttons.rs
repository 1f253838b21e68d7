//! The buttons at the right of the bar, which open a view over the pane. They end the row of
//! buttons where that is wide enough, and else stand on the rule below it.

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::config::Role;
use crate::protocol::PaneDetails;
use crate::ui::command::{Target, UiCommand};
use crate::ui::paint::{Painter, take, take_last};
use crate::ui::text::width;
use crate::ui::{Action, Model, Ui};

/// What the row of buttons sets aside for them, whichever the pane has.
pub const ROOM: u16 = 27;

struct ViewButton {
    action: Action,
    label: &'static str,
    /// Follow the label where there is room.
    figures: Vec<(String, Role)>,
}

impl ViewButton {
    fn width(&self) -> u16 {
        let figures = self.figures.iter().map(|figure| width(&figure.0) + 1);
        width(self.label) + 2 + figures.sum::<u16>()
    }
}

/// From left to right.
fn offered(pane: &PaneDetails) -> Vec<ViewButton> {
    let turns = pane.has_turns.then(|| ViewButton {
        action: Action::Turns,
        label: "Turns",
        figures: Vec::new(),
    });
    let mut figures = pane.figures();
    figures.retain(|figure| figure.1 != Role::Muted);
    let changes = pane.repository.as_ref().map(|_| ViewButton {
        action: Action::Changes,
        label: "Changes",
        figures,
    });
    turns.into_iter().chain(changes).collect()
}

/// Draws them at the end of `line`, and takes that part off it. At least `spared` columns are left.
pub fn draw(
    p: &mut Painter,
    line: &mut Rect,
    spared: u16,
    is_on_rule: bool,
    pane: &PaneDetails,
    ui: &Ui,
    model: &Model,
) {
    let mut buttons = offered(pane);
    let room = line.width.saturating_sub(spared);
    let needed = |buttons: &[ViewButton]| buttons.iter().map(|it| it.width() + 1).sum::<u16>();
    if needed(&buttons) > room {
        buttons.iter_mut().for_each(|button| button.figures.clear());
    }
    if needed(&buttons) > room {
        return;
    }
    let open = ui.components.last().filter(|it| it.pane() == Some(pane.id));
    for button in buttons.iter().rev() {
        if !is_on_rule {
            take_last(line, 1);
        }
        let mut area = take_last(line, button.width());
        let command = UiCommand::Act(button.action, Some(pane.id));
        let is_hovered = p.target(area, Target::Button(command));
        if is_hovered {
            let shortcut = button.action.shortcut(model.config);
            p.tip = Some(format!("{}   {shortcut}", button.action.title()));
        }
        let is_lit = is_hovered || open.is_some_and(|it| it.toggled_by() == Some(button.action));
        let (ground, ink) = match (is_lit, is_on_rule) {
            (true, _) => (p.styles.lit(), Style::new()),
            (false, true) => (Style::new(), p.styles.ink(Role::Accent).bold()),
            (false, false) => (p.styles.button(), Style::new()),
        };
        p.fill(area, " ", ground);
        take(&mut area, 1);
        p.write(&mut area, button.label, ink);
        for (figure, role) in &button.figures {
            take(&mut area, 1);
            p.say(&mut area, figure, if is_lit { Role::Text } else { *role });
        }
    }
}
