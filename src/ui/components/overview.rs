//! The overview: a grid with every pane's state and last lines of output. It resizes no pane.

use ratatui::layout::{Position, Rect};

use super::{Component, Reaction, menu_key_target, whole_area};
use crate::config::Role;
use crate::protocol::{PaneDetails, PaneId};
use crate::term::{Code, Key, Terminal};
use crate::ui::command::{ClickTarget, ComponentPart, UiCommand};
use crate::ui::context::Context;
use crate::ui::keys::MenuKey;
use crate::ui::paint::{FrameLayout, Painter, ScrollState, take_left, take_right};
use crate::ui::regions::{padded, row, scroll_into_view, split_rows};
use crate::ui::text::{format_age, pluralize};
use crate::ui::{Action, Model, Ui};

const MIN_CARD_WIDTH: u16 = 38;
const MIN_CARD_HEIGHT: u16 = 7;

/// The component that shows a card for each pane.
pub struct Overview {
    pub selected: Option<PaneId>,
    /// The number of cards in each row, as last drawn.
    columns: usize,
    /// The index of the first visible row of cards.
    top_row: usize,
}

impl Overview {
    pub fn new(selected: Option<PaneId>) -> Self {
        Self {
            selected,
            columns: 1,
            top_row: 0,
        }
    }

    fn selected_index(&self, panes: &[&PaneDetails]) -> usize {
        panes
            .iter()
            .position(|pane| Some(pane.id) == self.selected)
            .unwrap_or(0)
    }

    fn move_selection(&mut self, cards: isize, model: &Model) {
        let panes = model.panes_in_sidebar_order();
        let index = self.selected_index(&panes).saturating_add_signed(cards);
        self.selected = panes.get(index).or(panes.last()).map(|pane| pane.id);
    }

    pub fn move_selection_by_rows(&mut self, rows: isize, model: &Model) {
        self.move_selection(rows * self.columns as isize, model);
    }

    fn draw_card(&self, p: &mut Painter, area: Rect, pane: &PaneDetails, ui: &Ui, model: &Model) {
        let hovered = p.add_target(
            area,
            ClickTarget::Component(ComponentPart::PaneCard(pane.id)),
        );
        let selected = self.selected == Some(pane.id);
        let title = format!("{}{}", if selected { "❯ " } else { "" }, pane.info.name);
        let inside = padded(
            p.draw_frame(
                area,
                &title,
                if selected || hovered {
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
        let toggle = ClickTarget::Component(ComponentPart::Button(UiCommand::RunAction(
            Action::Mark,
            Some(pane.id),
        )));
        p.button_in(
            take_right(&mut padded(row(area, 0), 1), 3),
            mark,
            p.styles.foreground(role),
            toggle,
        );

        let (mut line, mut body) = split_rows(inside, 1);
        if let Some(reply) = &pane.last_reply {
            let (mut first, rest) = split_rows(body, 1);
            p.write_bold(&mut first, &format!("“{reply}”"), Role::Text);
            body = rest;
        }
        let (icon, word, role) = pane.badge();
        p.write_bold(&mut line, &format!("{icon} {word}"), role);
        take_left(&mut line, 2);
        let age = format_age(model.now.since(pane.status_since)).0;
        let facts = [age]
            .into_iter()
            .chain(pane.context_and_queue_labels())
            .chain(pane.info.branch.clone())
            .chain(pane.diff_stats().into_iter().map(|figure| figure.0))
            .filter(|fact| !fact.is_empty());
        p.write_text(
            &mut line,
            &facts.collect::<Vec<_>>().join(" · "),
            Role::Muted,
        );
        let lines = (model.terminal)(pane.id).map_or(Vec::new(), |terminal| {
            last_lines(terminal, body.height.into())
        });
        for (mut place, text) in body.rows().zip(lines.iter().rev()) {
            p.write_text(&mut place, text, Role::Text);
        }
    }
}

impl Component for Overview {
    fn update(&mut self, cx: &mut Context) {
        self.move_selection(0, cx.model);
    }

    fn store_layout(&mut self, frame_layout: &FrameLayout) {
        self.top_row = frame_layout.component.offset;
        self.columns = frame_layout.component.columns.max(1);
    }

    fn click(&mut self, part: ComponentPart, _at: Position, _cx: &mut Context) -> Reaction {
        match part {
            ComponentPart::Button(ui_command) => Reaction::Run(ui_command),
            ComponentPart::PaneCard(pane) => Reaction::CloseAllAndRun(UiCommand::ShowPane(pane)),
            _ => Reaction::Stay,
        }
    }

    fn wheel(&mut self, lines_down: isize, model: &Model) {
        self.move_selection_by_rows(lines_down.signum(), model);
    }

    fn pane(&self) -> Option<PaneId> {
        self.selected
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
                return self.selected.map_or(Reaction::Close, |pane| {
                    Reaction::CloseAllAndRun(UiCommand::ShowPane(pane))
                });
            }
            (None, Some(Code::Char(' '))) => {
                return Reaction::Run(UiCommand::RunAction(Action::Mark, self.selected));
            }
            (Some(MenuKey::Up | MenuKey::PageUp), _) => self.move_selection_by_rows(-1, model),
            (Some(MenuKey::Down | MenuKey::PageDown), _) => self.move_selection_by_rows(1, model),
            (Some(MenuKey::Previous), _) | (None, Some(Code::Left)) => {
                self.move_selection(-1, model)
            }
            (Some(MenuKey::Next), _) | (None, Some(Code::Right)) => self.move_selection(1, model),
            _ => {}
        }
        Reaction::Stay
    }

    fn draw(&self, p: &mut Painter, ui: &Ui, model: &Model) -> ScrollState {
        let window = whole_area(ui, model);
        p.cover(window);
        p.add_target(window, ClickTarget::Component(ComponentPart::Background));
        let panes = model.panes_in_sidebar_order();
        let (mut head, grid) = split_rows(window, 1);
        let square = (1..).find(|side| side * side >= panes.len()).unwrap_or(1);
        let max_rows = usize::from(grid.height / MIN_CARD_HEIGHT).max(1);
        let max_columns = usize::from(grid.width / MIN_CARD_WIDTH).max(1);
        let columns = square.max(panes.len().div_ceil(max_rows)).min(max_columns);
        let rows = panes.len().div_ceil(columns);
        let shown = rows.clamp(1, max_rows);
        let top_row = scroll_into_view(
            self.top_row,
            Some(self.selected_index(&panes) / columns),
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
            take_right(&mut head, 3),
            "✕",
            p.styles.foreground(Role::Muted),
            menu_key_target(MenuKey::Close),
        );
        p.write_bold(&mut head, " Overview ", Role::Text);
        let range = if last - first < panes.len() {
            format!("{}–{last} of ", first + 1)
        } else {
            String::new()
        };
        p.write_text(
            &mut head,
            &format!(" {range}{}  ", pluralize(panes.len(), "pane")),
            Role::Muted,
        );
        let tool = |action, pane| {
            ClickTarget::Component(ComponentPart::Button(UiCommand::RunAction(action, pane)))
        };
        if !ui.marked.is_empty() {
            let label = format!("to {}", ui.marked.len());
            p.key_hint(
                &mut head,
                "Broadcast",
                &label,
                tool(Action::Broadcast, None),
            );
        }
        p.key_hint(
            &mut head,
            &MenuKey::Accept.label(model.config),
            "open",
            menu_key_target(MenuKey::Accept),
        );
        p.key_hint(
            &mut head,
            "Space",
            "mark",
            tool(Action::Mark, self.selected),
        );
        p.key_hint(
            &mut head,
            &MenuKey::Close.label(model.config),
            "close",
            menu_key_target(MenuKey::Close),
        );
        ScrollState {
            offset: top_row,
            rows: shown,
            columns,
        }
    }
}

/// Returns a screen's last lines, bottom first. Lines without a letter or digit are skipped to save
/// space.
fn last_lines(terminal: &Terminal, max_lines: usize) -> Vec<String> {
    let lines = (0..terminal.size().rows)
        .rev()
        .map(|y| terminal.row_text(y));
    lines
        .filter(|line| line.contains(char::is_alphanumeric))
        .take(max_lines)
        .collect()
}
