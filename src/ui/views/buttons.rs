//! The bar's row of buttons. Their places depend on the width and the config, never on the agent.

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::config::Role;
use crate::protocol::{Button, Offer, PaneDetails};
use crate::ui::command::{Cueable, Target, UiCommand};
use crate::ui::paint::{Painter, take, take_last};
use crate::ui::regions::padded;
use crate::ui::text::{fit, width};
use crate::ui::{Action, Model};

const COMPACT: &str = "Compact";
/// The least room for the meter and its figure.
const NARROWEST_METER: u16 = 8;
const WIDEST_CONTEXT: u16 = 33;
const WIDEST_CUSTOM: u16 = 18;

/// The labels for one range of widths. A button with no label is left to Commands.
struct Labels {
    padding: u16,
    prompts: &'static str,
    /// The least room for the meter and Compact together.
    context: u16,

    model: &'static str,
    plan: &'static str,
    plan_on: &'static str,
    review: &'static str,
    commands: &'static str,
}

const FULL: Labels = Labels {
    padding: 2,
    prompts: "Prompts",
    context: 19,

    model: "Model",
    plan: "Plan",
    plan_on: "Plan on",
    review: "Review",
    commands: "/ Commands",
};
const SHORT: Labels = Labels {
    context: 16,
    plan_on: "Plan✓",
    commands: "/",
    ..FULL
};
const TIGHT: Labels = Labels {
    padding: 0,
    context: 12,
    ..SHORT
};
const TIGHTER: Labels = Labels {
    review: "Rev",
    ..TIGHT
};
const LEAST: Labels = Labels {
    prompts: "",
    ..TIGHTER
};
const ONLY_COMMANDS: Labels = Labels {
    context: 0,
    model: "",
    plan: "",
    plan_on: "",
    review: "",
    commands: "/ Commands",
    ..LEAST
};

impl Labels {
    fn cell(&self, label: &str) -> u16 {
        if label.is_empty() {
            0
        } else {
            width(label) + self.padding
        }
    }

    /// With the margin and the gaps.
    fn width(&self) -> u16 {
        let cells = [
            self.prompts,
            self.model,
            self.plan_on,
            self.review,
            self.commands,
        ]
        .map(|label| self.cell(label));
        cells
            .into_iter()
            .chain([self.context])
            .filter(|&cell| cell > 0)
            .map(|cell| cell + 1)
            .sum()
    }
}

/// The room that the person's own buttons would like.
fn wished(model: &Model) -> u16 {
    let own = model.config.commands.iter().filter(|command| command.bar);
    own.take(8)
        .map(|command| width(&command.name).min(WIDEST_CUSTOM) + 3)
        .sum()
}

/// The columns of a row of this width that no button needs.
pub fn spare(columns: u16, model: &Model) -> u16 {
    columns.saturating_sub(FULL.width() + wished(model) + 1)
}

pub fn draw(p: &mut Painter, mut line: Rect, pane: &PaneDetails, model: &Model) {
    let wished = wished(model);
    let fits = |labels: &&Labels, extra| labels.width() + extra <= line.width;
    let labels = [&FULL, &SHORT]
        .into_iter()
        .find(|labels| fits(labels, wished));
    let labels = labels.or([&FULL, &SHORT, &TIGHT, &TIGHTER, &LEAST]
        .into_iter()
        .find(|labels| fits(labels, 0)));
    let labels = labels.unwrap_or(&ONLY_COMMANDS);
    let spare = line.width.saturating_sub(labels.width() + wished + 1);
    let context = if labels.context == 0 {
        0
    } else {
        (labels.context + spare).min(WIDEST_CONTEXT)
    };

    let mut next = |columns: u16| {
        take(&mut line, columns.min(1));
        take(&mut line, columns)
    };
    let prompts = next(labels.cell(labels.prompts));
    let context = next(context);
    let [model_area, plan, review, commands] =
        [labels.model, labels.plan_on, labels.review, labels.commands]
            .map(|label| next(labels.cell(label)));

    let mut bar = Row {
        p,
        pane,
        model,
        labels,
    };
    let plain = bar.p.styles.button();
    bar.button(prompts, labels.prompts, Action::Prompts, plain);
    bar.context(context);
    bar.button(model_area, labels.model, Action::Model, plain);
    match pane.info.plan {
        Some(true) => bar.button(
            plan,
            labels.plan_on,
            Action::Plan,
            bar.p.styles.lit().bold(),
        ),
        _ => bar.button(plan, labels.plan, Action::Plan, plain),
    };
    bar.button(review, labels.review, Action::Review, plain);
    bar.button(commands, labels.commands, Action::Commands, plain);
    if pane.offers.is_empty() {
        let mut gap = padded(context.union(review), 1);
        let notes = ["No profile: cues go only with Send now", "No profile"];
        let note = notes.into_iter().find(|note| width(note) <= gap.width);
        bar.p.say(&mut gap, note.unwrap_or_default(), Role::Muted);
    }
    take(&mut line, 1);
    bar.custom(line);
}

struct Row<'a, 'w> {
    p: &'a mut Painter,
    pane: &'a PaneDetails,
    model: &'a Model<'w>,
    labels: &'a Labels,
}

impl Row<'_, '_> {
    /// Returns whether it was drawn plainly, so that more can be written on it.
    fn button(&mut self, area: Rect, label: &str, action: Action, style: Style) -> bool {
        let title = action.title().trim_end_matches('…');
        let (style, tip) = match action.button().map(|button| self.pane.offers.get(&button)) {
            Some(None) => return false,
            // Plan stays lit while it is on, also where the bar cannot turn it off.
            Some(Some(Offer::Unavailable(why)))
                if action == Action::Plan && self.pane.info.plan == Some(true) =>
            {
                (style, why.clone())
            }
            Some(Some(Offer::Unavailable(why))) => (self.p.styles.ink(Role::Muted), why.clone()),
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
            Target::Button(UiCommand::Act(action, Some(self.pane.id))),
        );
        if hovered {
            self.p.tip = Some(tip);
        }
        !hovered
    }

    /// The meter, which gives up its end to Compact.
    fn context(&mut self, mut area: Rect) {
        let percent = self.pane.info.context_percent;
        let from = self.model.config.compact_from;
        let role = match percent {
            Some(percent) if percent >= from.max(90) => Role::Error,
            Some(percent) if percent >= from => Role::Attention,
            _ => Role::Success,
        };
        let compact = self.labels.cell(COMPACT);
        if percent.is_some()
            && role != Role::Success
            && self.pane.offers.contains_key(&Button::Compact)
        {
            let style = self.p.styles.button().patch(self.p.styles.ink(role)).bold();
            self.button(
                take_last(&mut area, compact),
                COMPACT,
                Action::Compact,
                style,
            );
            take_last(&mut area, 1);
        }
        if !self.pane.offers.contains_key(&Button::Context) && percent.is_none() {
            return;
        }
        let plain = self.button(area, "", Action::Context, self.p.styles.button());
        let ink = |role| if plain { role } else { Role::Text };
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
            .and(beside(NARROWEST_METER))
            .or(beside(width(&figure)));
        self.p.say(&mut line, name.unwrap_or_default(), Role::Text);
        if let Some(percent) = percent.filter(|_| line.width >= NARROWEST_METER) {
            self.p
                .say_last(&mut line, &format!("{figure:>3}"), ink(role));
            meter(self.p, line, percent, ink(role));
        } else {
            self.p.say(
                &mut line,
                &figure,
                ink(if percent.is_some() { role } else { Role::Muted }),
            );
        }
    }

    fn custom(&mut self, mut line: Rect) {
        let commands = self.pane.custom_commands(self.model.config);
        let commands: Vec<_> = commands.filter(|(command, _)| command.bar).collect();
        let total = commands.len();
        for (index, (command, cueable)) in commands.into_iter().enumerate() {
            let (mark, origin) = if matches!(cueable, Cueable::Project(_)) {
                ("◈ ", "From the project: ")
            } else {
                ("", "")
            };
            let label = fit(&format!("{mark}{}", command.name), WIDEST_CUSTOM);
            let for_the_rest = if index + 1 < total { 5 } else { 0 };
            if width(&label) + 2 + for_the_rest > line.width {
                if line.width >= 4 {
                    let more = UiCommand::Act(Action::Commands, Some(self.pane.id));
                    self.p
                        .button(&mut line, &format!("+{}", total - index), more);
                }
                return;
            }
            if self.p.button(
                &mut line,
                &label,
                UiCommand::Run(vec![self.pane.id], cueable),
            ) {
                self.p.tip = Some(format!("{origin}{}", command.summary()));
            }
        }
    }
}

pub fn meter(p: &mut Painter, mut line: Rect, percent: u8, role: Role) {
    let full = (usize::from(line.width) * usize::from(percent.min(100)) + 50) / 100;
    p.say(&mut line, &"━".repeat(full), role);
    let empty = "╌".repeat(line.width.into());
    p.say(&mut line, &empty, Role::Muted);
}
