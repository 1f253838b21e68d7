//! A read-only view of a review's findings, or of a failed check's output.

use ratatui::layout::Position;

use super::view_parts::{
    RowCursor, SearchBox, draw_close_button, draw_header_button, draw_markdown, draw_scrollbar,
    view_key_target,
};
use super::{Component, Reaction, fill_pane, pane_area};
use crate::config::Role;
use crate::protocol::{FailedCheck, Findings, PaneCommand, PaneId};
use crate::term::Key;
use crate::ui::command::{ComponentPart, UiCommand};
use crate::ui::context::Context;
use crate::ui::effect::{ClipboardContent, pane_command};
use crate::ui::keys::{MenuKey, ViewKey};
use crate::ui::markdown::{self, StyledText};
use crate::ui::paint::{FrameLayout, Painter, ScrollState};
use crate::ui::regions::{padded, split_rows};
use crate::ui::{Model, Ui};

const SIDE_MARGIN: u16 = 2;
/// Longer text is truncated, because laying it out would stall the event loop. Only a remote host
/// can send this much.
const MAX_REPORT_BYTES: usize = 64 << 10;

/// A scrollable page of text that covers its pane.
pub struct ReportView {
    pane: PaneId,
    title: String,
    text: String,
    /// The function that lays `text` out, as Markdown or as plain text.
    lay_out: fn(&str, u16) -> StyledText,
    /// The command that the Send button runs. `None` if the text is not meant for the agent.
    send: Option<PaneCommand>,
    styled_text: StyledText,
    /// The width at which `styled_text` was laid out.
    columns: u16,
    /// The scroll position. This view does not show a current row.
    cursor: RowCursor,
}

impl ReportView {
    pub fn findings(pane: PaneId, findings: &Findings) -> Self {
        let title = format!("Findings of {}", findings.from);
        Self {
            send: Some(PaneCommand::Findings(Some(findings.clone()))),
            lay_out: markdown::lay_out,
            ..Self::new(pane, title, &findings.text)
        }
    }

    /// Creates the view of a failed check's output. It opens at the end, where test runners print
    /// their summary.
    pub fn check(pane: PaneId, failed: &FailedCheck) -> Self {
        let mut report = Self::new(pane, failed.verdict.clone(), &failed.output);
        report.cursor.top = usize::MAX;
        report
    }

    fn new(pane: PaneId, title: String, text: &str) -> Self {
        Self {
            pane,
            title,
            text: text[..text.floor_char_boundary(MAX_REPORT_BYTES)].to_owned(),
            lay_out: markdown::lay_out_plain,
            send: None,
            styled_text: StyledText::default(),
            columns: 0,
            cursor: RowCursor::default(),
        }
    }

    fn run_view_key(&self, key: ViewKey, cx: &mut Context) -> Reaction {
        match (key, &self.send) {
            (ViewKey::Leave, _) => return Reaction::Close,
            (ViewKey::Send, Some(send)) => {
                return Reaction::CloseAndRun(UiCommand::Send(pane_command(
                    self.pane,
                    send.clone(),
                )));
            }
            (ViewKey::Copy, _) => _ = cx.copy(ClipboardContent::Text(self.text.clone()), None),
            _ => {}
        }
        Reaction::Stay
    }
}

impl Component for ReportView {
    fn update(&mut self, cx: &mut Context) {
        let columns = padded(pane_area(self.pane, cx.ui, cx.model), SIDE_MARGIN).width;
        if std::mem::replace(&mut self.columns, columns) != columns {
            self.styled_text = (self.lay_out)(&self.text, columns);
        }
    }

    fn draw(&self, p: &mut Painter, ui: &Ui, model: &Model) -> ScrollState {
        let (mut head, rest) = split_rows(fill_pane(p, self.pane, ui, model), 1);
        let (body, footer) = split_rows(rest, rest.height.saturating_sub(1));
        let mut keys = vec![(ViewKey::Copy, "copy"), (ViewKey::Leave, "close")];
        p.fill(head, " ", p.styles.button());
        draw_close_button(p, &mut head);
        if self.send.is_some() {
            draw_header_button(p, &mut head, "Send", view_key_target(ViewKey::Send));
            keys.insert(0, (ViewKey::Send, "send to this agent"));
        }
        p.write_bold(&mut padded(head, SIDE_MARGIN), &self.title, Role::Text);
        SearchBox::default().draw_footer(p, footer, &keys, model.config);
        let (rows, height) = (&self.styled_text.rows, usize::from(body.height));
        let top = self.cursor.top.min(rows.len().saturating_sub(height));
        for (place, row) in padded(body, SIDE_MARGIN).rows().zip(&rows[top..]) {
            draw_markdown(p, place, row, 0..0);
        }
        if rows.is_empty() {
            p.write_text(&mut padded(body, SIDE_MARGIN), "It is empty", Role::Muted);
        }
        draw_scrollbar(p, body, top, rows.len());
        ScrollState {
            offset: top,
            rows: height,
        }
    }

    fn store_layout(&mut self, frame_layout: &FrameLayout) {
        self.cursor.store_layout(frame_layout);
    }

    fn key(&mut self, name: Option<MenuKey>, key: Option<&Key>, cx: &mut Context) -> Reaction {
        let view_key = key.and_then(|key| ViewKey::for_key(key, cx.model.config));
        match (self.cursor.motion(name, view_key), view_key) {
            (Some(by), _) => self.wheel(by, cx.model),
            (None, Some(view_key)) => return self.run_view_key(view_key, cx),
            (None, None) => {}
        }
        Reaction::Stay
    }

    fn click(&mut self, part: ComponentPart, _at: Position, cx: &mut Context) -> Reaction {
        match part {
            ComponentPart::ViewKey(key, _) => self.run_view_key(key, cx),
            _ => Reaction::Stay,
        }
    }

    fn wheel(&mut self, lines_down: isize, _model: &Model) {
        self.cursor.wheel(lines_down, self.styled_text.rows.len());
    }

    fn fills_pane(&self) -> bool {
        true
    }

    fn pane(&self) -> Option<PaneId> {
        Some(self.pane)
    }
}
