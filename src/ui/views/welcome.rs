//! The screen with no panes: what can be opened, and the three keys that matter.

use ratatui::layout::Rect;

use crate::config::Role;
use crate::ui::intent::{Intent, Target};
use crate::ui::paint::{Painter, take};
use crate::ui::regions::{padded, scrolled_to};
use crate::ui::text::{count, width, wrap};
use crate::ui::{Action, Effect, Ui, World};

const WIDTH: u16 = 62;
const ABOUT: &str = "Run coding agents under an action bar that never touches your draft.";
const KEYS: [(Action, &str); 3] = [
    (Action::Palette, "search everything"),
    (Action::Help, "all the keys"),
    (Action::Detach, "leave; agents keep running"),
];

pub struct Choice {
    label: String,
    detail: String,
    pub intent: Intent,
}

pub fn choices(world: &World) -> Vec<Choice> {
    let machine = world.machine;
    let choice = |label: &str, detail: &str, intent| Choice {
        label: label.to_owned(),
        detail: detail.to_owned(),
        intent,
    };
    let act = |action| Intent::Act(action, None);
    let mut choices = Vec::new();
    if !machine.restorable.is_empty() {
        let names = machine.restorable.iter().map(|pane| match pane.queued {
            0 => pane.name.clone(),
            queued => format!("{} ({queued} cued)", pane.name),
        });
        let label = format!("Restore {}", count(machine.restorable.len(), "pane"));
        choices.push(choice(
            &label,
            &names.collect::<Vec<_>>().join(", "),
            act(Action::Restore),
        ));
    }
    for program in &machine.programs {
        let open = Effect::Open {
            command: program.command.clone(),
            cwd: machine.cwd.clone(),
            worktree: None,
        };
        choices.push(choice(&program.title, "", Intent::Send(open)));
    }
    choices.push(choice(
        "More options…",
        "another folder, flags, a worktree",
        act(Action::NewAgent),
    ));
    if !machine.restorable.is_empty() {
        choices.push(choice(
            Action::ForgetRestorable.title(),
            "",
            act(Action::ForgetRestorable),
        ));
    }
    choices.push(choice("Quit", "", act(Action::Detach)));
    choices
}

enum Line {
    Text(String, Role),
    Title,
    Choice(usize, Choice),
    Key(Action, &'static str),
}

pub fn draw(p: &mut Painter, main: Rect, ui: &mut Ui, world: &World) {
    p.clear(main);
    let column = padded(
        main,
        (main.width.saturating_sub(WIDTH) / 2).max(main.width.min(20) / 20),
    );
    let gap = || Line::Text(String::new(), Role::Text);
    let choices = choices(world);
    ui.welcome_row = ui.welcome_row.min(choices.len() - 1);
    let labels = choices
        .iter()
        .map(|choice| width(&choice.label))
        .max()
        .unwrap_or(0);

    let mut lines = vec![Line::Title];
    lines.extend(
        wrap(ABOUT, column.width.min(44))
            .into_iter()
            .map(|text| Line::Text(text, Role::Muted)),
    );
    lines.extend([
        gap(),
        Line::Text(
            format!("Start in {}", world.short_path(&world.machine.cwd)),
            Role::Text,
        ),
        gap(),
    ]);
    let chosen = lines.len() + ui.welcome_row;
    lines.extend(
        choices
            .into_iter()
            .enumerate()
            .map(|(index, choice)| Line::Choice(index, choice)),
    );
    lines.push(gap());
    lines.extend(KEYS.map(|(action, what)| Line::Key(action, what)));

    let height = usize::from(column.height);
    let offset = scrolled_to(0, Some(chosen), height, lines.len());
    let places = column.rows().skip(height.saturating_sub(lines.len()) / 2);
    for (mut place, line) in places.zip(lines.into_iter().skip(offset)) {
        match line {
            Line::Text(text, role) => _ = p.say(&mut place, &text, role),
            Line::Title => _ = p.bold(&mut place, "cuebar", Role::Accent),
            Line::Choice(index, choice) => {
                let chosen = index == ui.welcome_row;
                if p.target(place, Target::Button(choice.intent)) || chosen {
                    p.fill(place, " ", p.look.chosen());
                }
                p.bold(&mut place, if chosen { " ❯ " } else { "   " }, Role::Accent);
                p.say(&mut take(&mut place, labels + 3), &choice.label, Role::Text);
                p.say(&mut place, &choice.detail, Role::Muted);
            }
            Line::Key(action, what) => {
                p.target(place, Target::Button(Intent::Act(action, None)));
                let keys = KEYS
                    .iter()
                    .map(|key| width(&key.0.shortcut(world.config)))
                    .max();
                p.bold(
                    &mut take(&mut place, keys.unwrap_or(0) + 2),
                    &action.shortcut(world.config),
                    Role::Text,
                );
                p.say(&mut place, what, Role::Muted);
            }
        }
    }
}
