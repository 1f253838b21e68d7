//! Draws the welcome screen, shown when no pane is open: what can be started, and three essential
//! keys.

use ratatui::layout::Rect;

use crate::config::Role;
use crate::protocol::{Command, Open};
use crate::ui::command::{ClickTarget, UiCommand};
use crate::ui::paint::{Painter, take_left};
use crate::ui::regions::{padded, scroll_into_view};
use crate::ui::text::{pluralize, width, wrap};
use crate::ui::{Action, Model, Ui};

const CONTENT_WIDTH: u16 = 62;
const TAGLINE: &str = "Run coding agents under an action bar that never touches your draft.";
const KEY_HINTS: [(Action, &str); 3] = [
    (Action::Palette, "search everything"),
    (Action::Help, "all the keys"),
    (Action::Detach, "leave; agents keep running"),
];

/// One selectable row of the welcome screen.
pub struct WelcomeChoice {
    label: String,
    detail: String,
    pub ui_command: UiCommand,
}

/// Returns the welcome screen's rows. There is always at least one.
pub fn choices(ui: &Ui, model: &Model) -> Vec<WelcomeChoice> {
    let machine = model.machine;
    let choice = |label: &str, detail: &str, ui_command| WelcomeChoice {
        label: label.to_owned(),
        detail: detail.to_owned(),
        ui_command,
    };
    let act = |action| UiCommand::RunAction(action, None);
    let mut choices = Vec::new();
    let latest = model.latest_restorable();
    if !latest.is_empty() {
        let names = latest.iter().map(|pane| match pane.queued {
            0 => pane.name.clone(),
            queued => format!("{} ({queued} cued)", pane.name),
        });
        let label = format!("Restore {}", pluralize(latest.len(), "pane"));
        choices.push(choice(
            &label,
            &names.collect::<Vec<_>>().join(", "),
            UiCommand::Send(Command::Restore(Vec::new())),
        ));
    }
    for program in &ui.programs {
        let open = Command::Open(Open {
            command: program.command.clone(),
            cwd: machine.cwd.clone(),
            ..Open::default()
        });
        choices.push(choice(&program.title, "", UiCommand::Send(open)));
    }
    choices.push(choice(
        Action::NewTask.title(),
        "a prompt in a worktree of its own",
        act(Action::NewTask),
    ));
    choices.push(choice(
        "More options…",
        "another folder, flags, a worktree",
        act(Action::NewAgent),
    ));
    if model.restorable.len() > 1 || model.restorable.len() > latest.len() {
        choices.push(choice(
            if latest.is_empty() {
                "Bring a pane back…"
            } else {
                "Restore only some…"
            },
            "",
            act(Action::Restore),
        ));
    }
    if !model.restorable.is_empty() {
        choices.push(choice(
            Action::ForgetRestorable.title(),
            "",
            act(Action::ForgetRestorable),
        ));
    }
    if !model.hosts.is_empty() {
        let states: Vec<_> = model
            .hosts
            .iter()
            .map(|host| format!("{} ({})", host.name, host.state.words()))
            .collect();
        choices.push(choice(
            Action::Hosts.title(),
            &states.join(", "),
            act(Action::Hosts),
        ));
    }
    choices.push(choice("Quit", "", act(Action::Detach)));
    choices
}

/// One line of the welcome screen.
enum WelcomeLine {
    Text(String, Role),
    Title,
    Choice(usize, Box<WelcomeChoice>),
    Key(Action, &'static str),
}

pub fn draw(p: &mut Painter, main: Rect, ui: &Ui, model: &Model) {
    p.clear(main);
    let column = padded(
        main,
        (main.width.saturating_sub(CONTENT_WIDTH) / 2).max(main.width.min(20) / 20),
    );
    let gap = || WelcomeLine::Text(String::new(), Role::Text);
    let choices = choices(ui, model);
    let selected_row = ui.welcome_row.min(choices.len() - 1);
    let verb = if ui.requests.is_opening() {
        "Starting"
    } else {
        "Start"
    };
    let labels = choices
        .iter()
        .map(|choice| width(&choice.label))
        .max()
        .unwrap_or(0);

    let mut lines = vec![WelcomeLine::Title];
    lines.extend(
        wrap(TAGLINE, column.width.min(44))
            .into_iter()
            .map(|text| WelcomeLine::Text(text, Role::Muted)),
    );
    lines.extend([
        gap(),
        WelcomeLine::Text(
            format!("{verb} in {}", model.short_path(&model.machine.cwd)),
            Role::Text,
        ),
        gap(),
    ]);
    let selected = lines.len() + selected_row;
    lines.extend(
        choices
            .into_iter()
            .enumerate()
            .map(|(index, choice)| WelcomeLine::Choice(index, Box::new(choice))),
    );
    lines.push(gap());
    lines.extend(KEY_HINTS.map(|(action, description)| WelcomeLine::Key(action, description)));

    let height = usize::from(column.height);
    let offset = scroll_into_view(0, Some(selected), height, lines.len());
    let places = column.rows().skip(height.saturating_sub(lines.len()) / 2);
    for (mut place, line) in places.zip(lines.into_iter().skip(offset)) {
        match line {
            WelcomeLine::Text(text, role) => _ = p.write_text(&mut place, &text, role),
            WelcomeLine::Title => _ = p.write_bold(&mut place, "cuebar", Role::Accent),
            WelcomeLine::Choice(index, choice) => {
                let selected = index == selected_row;
                if p.add_target(place, ClickTarget::Button(choice.ui_command)) || selected {
                    p.fill(place, " ", p.styles.selected());
                }
                p.write_bold(
                    &mut place,
                    if selected { " ❯ " } else { "   " },
                    Role::Accent,
                );
                p.write_text(
                    &mut take_left(&mut place, labels + 3),
                    &choice.label,
                    Role::Text,
                );
                p.write_text(&mut place, &choice.detail, Role::Muted);
            }
            WelcomeLine::Key(action, description) => {
                p.add_target(
                    place,
                    ClickTarget::Button(UiCommand::RunAction(action, None)),
                );
                let keys = KEY_HINTS
                    .iter()
                    .map(|key| width(&key.0.shortcut(model.config)))
                    .max();
                p.write_bold(
                    &mut take_left(&mut place, keys.unwrap_or(0) + 2),
                    &action.shortcut(model.config),
                    Role::Text,
                );
                p.write_text(&mut place, description, Role::Muted);
            }
        }
    }
}
