//! A page of text over its pane: a review's findings, or what a failed check printed.

use ratatui::layout::Position;

use super::reader::{Cursor, Finder, close_button, draw_markdown, thumb, tool, view_key};
use super::{Component, Reaction, fill_pane, pane_area};
use crate::config::Role;
use crate::protocol::{FailedCheck, Findings, PaneCommand, PaneId};
use crate::term::Key;
use crate::ui::command::{Part, UiCommand};
use crate::ui::context::Context;
use crate::ui::effect::{Clip, to_pane};
use crate::ui::keys::{MenuKey, ViewKey};
use crate::ui::markdown::{self, Page};
use crate::ui::paint::{Drawn, Painter, Scroll};
use crate::ui::regions::{cut_rows, padded};
use crate::ui::{Model, Ui};

const MARGIN: u16 = 2;
/// More than this can only come from another machine, and laying it out would hold up the panes.
const MOST_BYTES: usize = 64 << 10;

pub struct Report {
    pane: PaneId,
    title: String,
    text: String,
    lay_out: fn(&str, u16) -> Page,
    /// What Send does, if the text is meant for the agent.
    send: Option<PaneCommand>,
    page: Page,
    /// The width that `page` was made for.
    columns: u16,
    /// It shows no row of its own, and only scrolls.
    cursor: Cursor,
}

impl Report {
    pub fn findings(pane: PaneId, findings: &Findings) -> Self {
        let title = format!("Findings of {}", findings.from);
        Self {
            send: Some(PaneCommand::Findings(Some(findings.clone()))),
            lay_out: markdown::lay_out,
            ..Self::new(pane, title, &findings.text)
        }
    }

    /// It opens at the end, where a test runner sums up.
    pub fn check(pane: PaneId, failed: &FailedCheck) -> Self {
        let mut report = Self::new(pane, failed.verdict.clone(), &failed.output);
        report.cursor.top = usize::MAX;
        report
    }

    fn new(pane: PaneId, title: String, text: &str) -> Self {
        Self {
            pane,
            title,
            text: text[..text.floor_char_boundary(MOST_BYTES)].to_owned(),
            lay_out: markdown::verbatim,
            send: None,
            page: Page::default(),
            columns: 0,
            cursor: Cursor::default(),
        }
    }

    fn act(&self, key: ViewKey, cx: &mut Context) -> Reaction {
        match (key, &self.send) {
            (ViewKey::Leave, _) => return Reaction::Close,
            (ViewKey::Send, Some(send)) => {
                return Reaction::CloseAndDo(UiCommand::Send(to_pane(self.pane, send.clone())));
            }
            (ViewKey::Copy, _) => _ = cx.copy(Clip::Text(self.text.clone()), None),
            _ => {}
        }
        Reaction::Stay
    }
}

impl Component for Report {
    fn update(&mut self, cx: &mut Context) {
        let columns = padded(pane_area(self.pane, cx.ui, cx.model), MARGIN).width;
        if std::mem::replace(&mut self.columns, columns) != columns {
            self.page = (self.lay_out)(&self.text, columns);
        }
    }

    fn draw(&self, p: &mut Painter, ui: &Ui, model: &Model) -> Scroll {
        let (mut head, rest) = cut_rows(fill_pane(p, self.pane, ui, model), 1);
        let (body, footer) = cut_rows(rest, rest.height.saturating_sub(1));
        let mut keys = vec![(ViewKey::Copy, "copy"), (ViewKey::Leave, "close")];
        p.fill(head, " ", p.styles.button());
        close_button(p, &mut head);
        if self.send.is_some() {
            tool(p, &mut head, "Send", view_key(ViewKey::Send));
            keys.insert(0, (ViewKey::Send, "send to this agent"));
        }
        p.bold(&mut padded(head, MARGIN), &self.title, Role::Text);
        Finder::default().draw_footer(p, footer, &keys, model.config);
        let (rows, height) = (&self.page.rows, usize::from(body.height));
        let top = self.cursor.top.min(rows.len().saturating_sub(height));
        for (place, row) in padded(body, MARGIN).rows().zip(&rows[top..]) {
            draw_markdown(p, place, row, 0..0);
        }
        if rows.is_empty() {
            p.say(&mut padded(body, MARGIN), "It is empty", Role::Muted);
        }
        thumb(p, body, top, rows.len());
        Scroll {
            offset: top,
            rows: height,
            columns: 1,
        }
    }

    fn present(&mut self, drawn: &Drawn) {
        self.cursor.present(drawn);
    }

    fn key(&mut self, name: Option<MenuKey>, key: Option<&Key>, cx: &mut Context) -> Reaction {
        let own = key.and_then(|key| ViewKey::of_key(key, cx.model.config));
        match (self.cursor.motion(name, own), own) {
            (Some(by), _) => self.wheel(by, cx.model),
            (None, Some(own)) => return self.act(own, cx),
            (None, None) => {}
        }
        Reaction::Stay
    }

    fn click(&mut self, part: Part, _at: Position, cx: &mut Context) -> Reaction {
        match part {
            Part::ViewKey(key, _) => self.act(key, cx),
            _ => Reaction::Stay,
        }
    }

    fn wheel(&mut self, lines_down: isize, _model: &Model) {
        self.cursor.wheel(lines_down, self.page.rows.len());
    }

    fn pane(&self) -> Option<PaneId> {
        Some(self.pane)
    }
}
