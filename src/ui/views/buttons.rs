//! Draws the bar's row of buttons. Their positions depend on the width and the config, never on the
//! agent.

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::config::Role;
use crate::protocol::{Button, Offer, PaneDetails};
use crate::ui::command::{ClickTarget, Cueable, UiCommand};
use crate::ui::paint::{Painter, take_left, take_right};
use crate::ui::regions::padded;
use crate::ui::text::{ellipsize, width};
use crate::ui::{Action, Model};

const COMPACT_LABEL: &str = "Compact";
/// The fewest columns in which the context meter is drawn with its percentage.
const MIN_METER_WIDTH: u16 = 8;
/// The most columns that the context meter and the Compact button take together.
const MAX_CONTEXT_WIDTH: u16 = 33;
const MAX_CUSTOM_LABEL_WIDTH: u16 = 18;

/// One set of button labels. Narrower bars use shorter sets, and a button with an empty label is
/// hidden.
struct ButtonLabels {
    /// The columns added around each label, both sides together.
    padding: u16,
    prompts: &'static str,
    /// The minimum width of the context meter and the Compact button together.
    context_width: u16,

    model: &'static str,
    plan: &'static str,
    /// The Plan button's label while plan mode is on.
    plan_on: &'static str,
    review: &'static str,
    commands: &'static str,
}

const FULL_LABELS: ButtonLabels = ButtonLabels {
    padding: 2,
    prompts: "Prompts",
    context_width: 19,

    model: "Model",
    plan: "Plan",
    plan_on: "Plan on",
    review: "Review",
    commands: "/ Commands",
};
const SHORT_LABELS: ButtonLabels = ButtonLabels {
    context_width: 16,
    plan_on: "Plan✓",
    commands: "/",
    ..FULL_LABELS
};
const UNPADDED_LABELS: ButtonLabels = ButtonLabels {
    padding: 0,
    context_width: 12,
    ..SHORT_LABELS
};
const ABBREVIATED_LABELS: ButtonLabels = ButtonLabels {
    review: "Rev",
    ..UNPADDED_LABELS
};
const MINIMAL_LABELS: ButtonLabels = ButtonLabels {
    prompts: "",
    ..ABBREVIATED_LABELS
};
const COMMANDS_ONLY_LABELS: ButtonLabels = ButtonLabels {
    context_width: 0,
    model: "",
    plan: "",
    plan_on: "",
    review: "",
    commands: "/ Commands",
    ..MINIMAL_LABELS
};

impl ButtonLabels {
    fn button_width(&self, label: &str) -> u16 {
        if label.is_empty() {
            0
        } else {
            width(label) + self.padding
        }
    }

    /// Returns the width of the whole row with these labels, including the margin and the gaps.
    fn width(&self) -> u16 {
        let cells = [
            self.prompts,
            self.model,
            self.plan_on,
            self.review,
            self.commands,
        ]
        .map(|label| self.button_width(label));
        cells
            .into_iter()
            .chain([self.context_width])
            .filter(|&cell| cell > 0)
            .map(|cell| cell + 1)
            .sum()
    }
}

/// Returns the columns needed for the user's custom buttons, counting at most eight.
fn custom_buttons_width(model: &Model) -> u16 {
    let own = model.config.commands.iter().filter(|command| command.bar);
    own.take(8)
        .map(|command| width(&command.name).min(MAX_CUSTOM_LABEL_WIDTH) + 3)
        .sum()
}

/// Returns how many of a row's `columns` are left after all buttons at full size.
pub fn spare_columns(columns: u16, model: &Model) -> u16 {
    columns.saturating_sub(FULL_LABELS.width() + custom_buttons_width(model) + 1)
}

pub fn draw(p: &mut Painter, mut line: Rect, pane: &PaneDetails, model: &Model) {
    let custom_width = custom_buttons_width(model);
    let fits = |labels: &&ButtonLabels, extra| labels.width() + extra <= line.width;
    let labels = [&FULL_LABELS, &SHORT_LABELS]
        .into_iter()
        .find(|labels| fits(labels, custom_width));
    let labels = labels.or([
        &FULL_LABELS,
        &SHORT_LABELS,
        &UNPADDED_LABELS,
        &ABBREVIATED_LABELS,
        &MINIMAL_LABELS,
    ]
    .into_iter()
    .find(|labels| fits(labels, 0)));
    let labels = labels.unwrap_or(&COMMANDS_ONLY_LABELS);
    let spare = line.width.saturating_sub(labels.width() + custom_width + 1);
    let context = if labels.context_width == 0 {
        0
    } else {
        (labels.context_width + spare).min(MAX_CONTEXT_WIDTH)
    };

    let mut next = |columns: u16| {
        take_left(&mut line, columns.min(1));
        take_left(&mut line, columns)
    };
    let prompts = next(labels.button_width(labels.prompts));
    let context = next(context);
    let [model_area, plan, review, commands] =
        [labels.model, labels.plan_on, labels.review, labels.commands]
            .map(|label| next(labels.button_width(label)));

    let mut bar = ButtonRow {
        p,
        pane,
        model,
        labels,
    };
    let plain = bar.p.styles.button();
    bar.draw_button(prompts, labels.prompts, Action::Prompts, plain);
    bar.draw_context_meter(context);
    bar.draw_button(model_area, labels.model, Action::Model, plain);
    match pane.info.plan {
        Some(true) => bar.draw_button(
            plan,
            labels.plan_on,
            Action::Plan,
            bar.p.styles.highlight().bold(),
        ),
        _ => bar.draw_button(plan, labels.plan, Action::Plan, plain),
    };
    bar.draw_button(review, labels.review, Action::Review, plain);
    bar.draw_button(commands, labels.commands, Action::Commands, plain);
    if pane.offers.is_empty() {
        let mut gap = padded(context.union(review), 1);
        let notes = if pane.is_at_shell_prompt {
            ["Start an agent here to get its buttons", "Shell"]
        } else if pane.is_unstarted {
            ["The task has not started", "Not started"]
        } else {
            ["No known agent: cues wait for Send now", "No known agent"]
        };
        let note = notes.into_iter().find(|note| width(note) <= gap.width);
        bar.p
            .write_text(&mut gap, note.unwrap_or_default(), Role::Muted);
    }
    take_left(&mut line, 1);
    bar.draw_custom_buttons(line);
}

/// The context for drawing one pane's row of buttons.
struct ButtonRow<'a, 'w> {
    p: &'a mut Painter,
    pane: &'a PaneDetails,
    model: &'a Model<'w>,
    labels: &'a ButtonLabels,
}

impl ButtonRow<'_, '_> {
    /// Draws an action's button, unless the agent lacks it. Returns true if it was drawn and is not
    /// hovered, so that coloured text can go on top.
    fn draw_button(&mut self, area: Rect, label: &str, action: Action, style: Style) -> bool {
        let title = action.title().trim_end_matches('…');
        let (style, tooltip) = match action.button().map(|button| self.pane.offers.get(&button)) {
            Some(None) => return false,
            // Plan stays highlighted while plan mode is on, even if the bar cannot turn it off.
            Some(Some(Offer::Unavailable(why)))
                if action == Action::Plan && self.pane.info.plan == Some(true) =>
            {
                (style, why.clone())
            }
            Some(Some(Offer::Unavailable(why))) => {
                (self.p.styles.foreground(Role::Muted), why.clone())
            }
            Some(Some(Offer::Cue {
                warning: Some(warning),
                ..
            })) => (style, format!("{title}. {warning}")),
            _ => (
                style,
                format!("{title}   {}", action.shortcut(self.model.config)),
            ),
        };
        let hovered = self.p.button_in(
            area,
            label,
            style,
            ClickTarget::Button(UiCommand::RunAction(action, Some(self.pane.id))),
        );
        if hovered {
            self.p.tooltip = Some(tooltip);
        }
        !hovered
    }

    /// Draws the context meter. Once use reaches the config's `compact_from`, Compact takes its
    /// right end.
    fn draw_context_meter(&mut self, mut area: Rect) {
        let percent = self.pane.info.context_percent;
        let from = self.model.config.compact_from;
        let role = match percent {
            Some(percent) if percent >= from.max(90) => Role::Error,
            Some(percent) if percent >= from => Role::Attention,
            _ => Role::Success,
        };
        let compact = self.labels.button_width(COMPACT_LABEL);
        if percent.is_some()
            && role != Role::Success
            && self.pane.offers.contains_key(&Button::Compact)
        {
            let style = self
                .p
                .styles
                .button()
                .patch(self.p.styles.foreground(role))
                .bold();
            self.draw_button(
                take_right(&mut area, compact),
                COMPACT_LABEL,
                Action::Compact,
                style,
            );
            take_right(&mut area, 1);
        }
        if !self.pane.offers.contains_key(&Button::Context) && percent.is_none() {
            return;
        }
        let plain = self.draw_button(area, "", Action::Context, self.p.styles.button());
        let text_role = |role| if plain { role } else { Role::Text };
        let mut line = padded(area, self.labels.padding / 2);
        let figure = match percent {
            Some(percent) => format!("{percent}%"),
            None if line.width >= 7 => "unknown".to_owned(),
            None => "?".to_owned(),
        };
        let names = ["Context ", "Ctx "];
        let beside = |room: u16| {
            names
                .into_iter()
                .find(|name| width(name) + room <= line.width)
        };
        let name = percent
            .and(beside(MIN_METER_WIDTH))
            .or(beside(width(&figure)));
        self.p
            .write_text(&mut line, name.unwrap_or_default(), Role::Text);
        if let Some(percent) = percent
            && line.width >= MIN_METER_WIDTH
        {
            self.p
                .write_right(&mut line, &format!("{figure:>3}"), text_role(role));
            draw_meter(self.p, line, percent, text_role(role));
        } else {
            self.p.write_text(
                &mut line,
                &figure,
                text_role(if percent.is_some() { role } else { Role::Muted }),
            );
        }
    }

    /// Draws the buttons of custom commands, and a "+N" button for those that do not fit.
    fn draw_custom_buttons(&mut self, mut line: Rect) {
        let commands = self.pane.custom_commands(self.model.config);
        let commands: Vec<_> = commands.filter(|(command, _)| command.bar).collect();
        let total = commands.len();
        for (index, (command, cueable)) in commands.into_iter().enumerate() {
            let (mark, origin) = if matches!(cueable, Cueable::ProjectCommand(_)) {
                ("◈ ", "From the project: ")
            } else {
                ("", "")
            };
            let label = ellipsize(&format!("{mark}{}", command.name), MAX_CUSTOM_LABEL_WIDTH);
            let for_the_rest = if index + 1 < total { 5 } else { 0 };
            if width(&label) + 2 + for_the_rest > line.width {
                if line.width >= 4 {
                    let more = UiCommand::RunAction(Action::Commands, Some(self.pane.id));
                    self.p
                        .button(&mut line, &format!("+{}", total - index), more);
                }
                return;
            }
            if self.p.button(
                &mut line,
                &label,
                UiCommand::QueueCue(vec![self.pane.id], cueable),
            ) {
                self.p.tooltip = Some(format!("{origin}{}", command.summary()));
            }
        }
    }
}

/// Draws a horizontal progress bar that fills `line`.
pub fn draw_meter(p: &mut Painter, mut line: Rect, percent: u8, role: Role) {
    let full = (usize::from(line.width) * usize::from(percent.min(100)) + 50) / 100;
    p.write_text(&mut line, &"━".repeat(full), role);
    let empty = "╌".repeat(line.width.into());
    p.write_text(&mut line, &empty, Role::Muted);
}
