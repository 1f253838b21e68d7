//! Every pane's status and last lines at once. It reads the panes and resizes none.

use ratatui::layout::{Position, Rect};

use super::{Component, Reaction, menu_key, whole_area};
use crate::config::Role;
use crate::protocol::{PaneDetails, PaneId};
use crate::term::{Code, Key, Terminal};
use crate::ui::command::{Part, Target, UiCommand};
use crate::ui::context::Context;
use crate::ui::keys::MenuKey;
use crate::ui::paint::{Drawn, Painter, Scroll, take, take_last};
use crate::ui::regions::{cut_rows, padded, row, scrolled_to};
use crate::ui::text::{age, count};
use crate::ui::{Action, Model, Ui};

const LEAST_COLUMNS: u16 = 38;
const LEAST_ROWS: u16 = 7;

pub struct Overview {
    pub chosen: Option<PaneId>,
    columns: usize,
    top_row: usize,
}

impl Overview {
    pub fn new(chosen: Option<PaneId>) -> Self {
        Self {
            chosen,
            columns: 1,
            top_row: 0,
        }
    }

    fn index(&self, panes: &[&PaneDetails]) -> usize {
        panes
            .iter()
            .position(|pane| Some(pane.id) == self.chosen)
            .unwrap_or(0)
    }

    fn step(&mut self, cards: isize, model: &Model) {
        let panes = model.listed();
        let index = self.index(&panes).saturating_add_signed(cards);
        self.chosen = panes.get(index).or(panes.last()).map(|pane| pane.id);
    }

    pub fn step_rows(&mut self, rows: isize, model: &Model) {
        self.step(rows * self.columns as isize, model);
    }

    fn draw_card(&self, p: &mut Painter, area: Rect, pane: &PaneDetails, ui: &Ui, model: &Model) {
        let hovered = p.target(area, Target::Component(Part::Card(pane.id)));
        let chosen = self.chosen == Some(pane.id);
        let title = format!("{}{}", if chosen { "❯ " } else { "" }, pane.info.name);
        let inside = padded(
            p.frame(
                area,
                &title,
                if chosen || hovered {
                    Role::Accent
                } else {
                    Role::Border
                },
            ),
            1,
        );
        let (mark, role) = if ui.marked.contains(&pane.id) {
            ("☑", Role::Accent)
        } else {
            ("☐", Role::Muted)
        };
        let toggle = Target::Component(Part::Tool(UiCommand::Act(Action::Mark, Some(pane.id))));
        p.button_in(
            take_last(&mut padded(row(area, 0), 1), 3),
            mark,
            p.styles.ink(role),
            toggle,
        );

        let (mut line, mut body) = cut_rows(inside, 1);
        if let Some(reply) = &pane.last_reply {
            let (mut first, rest) = cut_rows(body, 1);
            p.bold(&mut first, &format!("“{reply}”"), Role::Text);
            body = rest;
        }
        let (shape, word, role) = pane.badge();
        p.bold(&mut line, &format!("{shape} {word}"), role);
        take(&mut line, 2);
        let age = age(model.now.since(pane.status_since)).0;
        let facts = [age]
            .into_iter()
            .chain(pane.load())
            .chain(pane.info.branch.clone())
            .chain(pane.figures().into_iter().map(|figure| figure.0))
            .filter(|fact| !fact.is_empty());
        p.say(
            &mut line,
            &facts.collect::<Vec<_>>().join(" · "),
            Role::Muted,
        );
        let lines = (model.terminal)(pane.id).map_or(Vec::new(), |terminal| {
            last_lines(terminal, body.height.into())
        });
        for (mut place, text) in body.rows().zip(lines.iter().rev()) {
            p.say(&mut place, text, Role::Text);
        }
    }
}

impl Component for Overview {
    fn update(&mut self, cx: &mut Context) {
        self.step(0, cx.model);
    }

    fn present(&mut self, drawn: &Drawn) {
        self.top_row = drawn.component.offset;
        self.columns = drawn.component.columns.max(1);
    }

    fn click(&mut self, part: Part, _at: Position, _cx: &mut Context) -> Reaction {
        match part {
            Part::Tool(ui_command) => Reaction::Do(ui_command),
            Part::Card(pane) => Reaction::Finish(UiCommand::Show(pane)),
            _ => Reaction::Stay,
        }
    }

    fn wheel(&mut self, lines_down: isize, model: &Model) {
        self.step_rows(lines_down.signum(), model);
    }

    fn pane(&self) -> Option<PaneId> {
        self.chosen
    }

    fn toggled_by(&self) -> Option<Action> {
        Some(Action::Overview)
    }

    fn replaces_panes(&self) -> bool {
        true
    }

    fn key(&mut self, name: Option<MenuKey>, key: Option<&Key>, cx: &mut Context) -> Reaction {
        let model = cx.model;
        match (name, key.map(|key| key.code)) {
            (Some(MenuKey::Accept), _) => {
                return self.chosen.map_or(Reaction::Close, |pane| {
                    Reaction::Finish(UiCommand::Show(pane))
                });
            }
            (None, Some(Code::Char(' '))) => {
                return Reaction::Do(UiCommand::Act(Action::Mark, self.chosen));
            }
            (Some(MenuKey::Up | MenuKey::PageUp), _) => self.step_rows(-1, model),
            (Some(MenuKey::Down | MenuKey::PageDown), _) => self.step_rows(1, model),
            (Some(MenuKey::Previous), _) | (None, Some(Code::Left)) => self.step(-1, model),
            (Some(MenuKey::Next), _) | (None, Some(Code::Right)) => self.step(1, model),
            _ => {}
        }
        Reaction::Stay
    }

    fn draw(&self, p: &mut Painter, ui: &Ui, model: &Model) -> Scroll {
        let window = whole_area(ui, model);
        p.cover(window);
        p.target(window, Target::Component(Part::Frame));
        let panes = model.listed();
        let (mut head, grid) = cut_rows(window, 1);
        let square = (1..).find(|side| side * side >= panes.len()).unwrap_or(1);
        let most_rows = usize::from(grid.height / LEAST_ROWS).max(1);
        let most_columns = usize::from(grid.width / LEAST_COLUMNS).max(1);
        let columns = square
            .max(panes.len().div_ceil(most_rows))
            .min(most_columns);
        let rows = panes.len().div_ceil(columns);
        let shown = rows.clamp(1, most_rows);
        let top_row = scrolled_to(
            self.top_row,
            Some(self.index(&panes) / columns),
            shown,
            rows,
        );
        let first = top_row * columns;
        let last = panes.len().min(first + shown * columns);
        let (width, height) = (grid.width / columns as u16, grid.height / shown as u16);
        for (index, pane) in panes[first..last].iter().enumerate() {
            let (x, y) = (
                (index % columns) as u16 * width,
                (index / columns) as u16 * height,
            );
            self.draw_card(
                p,
                Rect::new(grid.x + x, grid.y + y, width, height),
                pane,
                ui,
                model,
            );
        }

        p.button_in(
            take_last(&mut head, 3),
            "✕",
            p.styles.ink(Role::Muted),
            menu_key(MenuKey::Close),
        );
        p.bold(&mut head, " Overview ", Role::Text);
        let range = if last - first < panes.len() {
            format!("{}–{last} of ", first + 1)
        } else {
            String::new()
        };
        p.say(
            &mut head,
            &format!(" {range}{}  ", count(panes.len(), "pane")),
            Role::Muted,
        );
        let tool = |action, pane| Target::Component(Part::Tool(UiCommand::Act(action, pane)));
        if !ui.marked.is_empty() {
            let label = format!("to {}", ui.marked.len());
            p.hint(
                &mut head,
                "Broadcast",
                &label,
                tool(Action::Broadcast, None),
            );
        }
        p.hint(
            &mut head,
            &MenuKey::Accept.label(model.config),
            "open",
            menu_key(MenuKey::Accept),
        );
        p.hint(&mut head, "Space", "mark", tool(Action::Mark, self.chosen));
        p.hint(
            &mut head,
            &MenuKey::Close.label(model.config),
            "close",
            menu_key(MenuKey::Close),
        );
        Scroll {
            offset: top_row,
            rows: shown,
            columns,
        }
    }
}

/// From the bottom up, without the blank lines and rules that would fill a small card.
fn last_lines(terminal: &Terminal, most: usize) -> Vec<String> {
    let lines = (0..terminal.size().rows)
        .rev()
        .map(|y| terminal.row_text(y));
    lines
        .filter(|line| line.contains(char::is_alphanumeric))
        .take(most)
        .collect()
}
