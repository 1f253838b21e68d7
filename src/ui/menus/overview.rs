//! Every pane's status and last lines at once. It reads the panes and resizes none.

use ratatui::layout::Rect;

use super::{Step, key_text, menu_key};
use crate::config::Role;
use crate::protocol::PaneId;
use crate::term::{Code, Key, Terminal};
use crate::ui::intent::{Intent, Part, Target};
use crate::ui::paint::{Painter, take, take_last};
use crate::ui::regions::{cut_rows, padded, row, scrolled_to};
use crate::ui::text::{age, count};
use crate::ui::{Action, PaneView, Ui, World};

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

    fn index(&self, panes: &[&PaneView]) -> usize {
        panes
            .iter()
            .position(|pane| Some(pane.id) == self.chosen)
            .unwrap_or(0)
    }

    fn step(&mut self, cards: isize, world: &World) {
        let panes = world.listed();
        let index = self.index(&panes).saturating_add_signed(cards);
        self.chosen = panes.get(index).or(panes.last()).map(|pane| pane.id);
    }

    pub fn step_rows(&mut self, rows: isize, world: &World) {
        self.step(rows * self.columns as isize, world);
    }

    pub fn key(&mut self, name: Option<&str>, key: Option<&Key>, world: &World) -> Step {
        match (name, key.map(|key| key.code)) {
            (Some("accept"), _) => {
                return self
                    .chosen
                    .map_or(Step::Close, |pane| Step::Finish(Intent::Show(pane)));
            }
            (None, Some(Code::Char(' '))) => {
                return Step::Do(Intent::Act(Action::Mark, self.chosen));
            }
            (Some("up" | "page_up"), _) => self.step_rows(-1, world),
            (Some("down" | "page_down"), _) => self.step_rows(1, world),
            (Some("previous"), _) | (None, Some(Code::Left)) => self.step(-1, world),
            (Some("next"), _) | (None, Some(Code::Right)) => self.step(1, world),
            _ => {}
        }
        Step::Stay
    }

    pub fn draw(&mut self, p: &mut Painter, window: Rect, ui: &Ui, world: &World) {
        self.step(0, world);
        p.cover(window);
        p.target(window, Target::Menu(Part::Frame));
        let panes = world.listed();
        let (mut head, grid) = cut_rows(window, 1);
        let square = (1..).find(|side| side * side >= panes.len()).unwrap_or(1);
        let most_rows = usize::from(grid.height / LEAST_ROWS).max(1);
        let most_columns = usize::from(grid.width / LEAST_COLUMNS).max(1);
        self.columns = square
            .max(panes.len().div_ceil(most_rows))
            .min(most_columns);
        let rows = panes.len().div_ceil(self.columns);
        let shown = rows.clamp(1, most_rows);
        self.top_row = scrolled_to(
            self.top_row,
            Some(self.index(&panes) / self.columns),
            shown,
            rows,
        );
        let first = self.top_row * self.columns;
        let last = panes.len().min(first + shown * self.columns);
        let (width, height) = (grid.width / self.columns as u16, grid.height / shown as u16);
        for (index, pane) in panes[first..last].iter().enumerate() {
            let (x, y) = (
                (index % self.columns) as u16 * width,
                (index / self.columns) as u16 * height,
            );
            self.draw_card(
                p,
                Rect::new(grid.x + x, grid.y + y, width, height),
                pane,
                ui,
                world,
            );
        }

        p.button_in(
            take_last(&mut head, 3),
            "✕",
            p.look.ink(Role::Muted),
            menu_key("close"),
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
        let tool = |action, pane| Target::Menu(Part::Tool(Intent::Act(action, pane)));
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
            &key_text("accept", world.config),
            "open",
            menu_key("accept"),
        );
        p.hint(&mut head, "Space", "mark", tool(Action::Mark, self.chosen));
        p.hint(
            &mut head,
            &key_text("close", world.config),
            "close",
            menu_key("close"),
        );
    }

    fn draw_card(&self, p: &mut Painter, area: Rect, pane: &PaneView, ui: &Ui, world: &World) {
        let hovered = p.target(area, Target::Menu(Part::Card(pane.id)));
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
        let toggle = Target::Menu(Part::Tool(Intent::Act(Action::Mark, Some(pane.id))));
        p.button_in(
            take_last(&mut padded(row(area, 0), 1), 3),
            mark,
            p.look.ink(role),
            toggle,
        );

        let (mut line, body) = cut_rows(inside, 1);
        let (shape, word, role) = pane.status();
        p.bold(&mut line, &format!("{shape} {word}"), role);
        take(&mut line, 2);
        let age = age(world.now.saturating_duration_since(pane.status_since)).0;
        let facts = [age]
            .into_iter()
            .chain(pane.load())
            .chain(pane.info.branch.clone())
            .filter(|fact| !fact.is_empty());
        p.say(
            &mut line,
            &facts.collect::<Vec<_>>().join(" · "),
            Role::Muted,
        );
        let lines = (world.terminal)(pane.id).map_or(Vec::new(), |terminal| {
            last_lines(terminal, body.height.into())
        });
        for (mut place, text) in body.rows().zip(lines.iter().rev()) {
            p.say(&mut place, text, Role::Text);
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
