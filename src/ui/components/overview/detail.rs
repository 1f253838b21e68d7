//! What the overview shows below its rows: the chosen pane's dialog, failure, prompt or last reply.

use ratatui::layout::Rect;

use crate::config::Role;
use crate::protocol::{
    Answer, Fault, NextStep, PaneCommand, PaneDetails, PaneId, RequestId, State, TurnQuery, Uptime,
};
use crate::ui::Model;
use crate::ui::components::view_parts::draw_markdown;
use crate::ui::context::Context;
use crate::ui::effect::pane_command;
use crate::ui::markdown::{self, StyledText};
use crate::ui::paint::Painter;
use crate::ui::requests::OnAnswer;
use crate::ui::text::{wrap, wrap_to_rows};

/// More of a reply than this cannot be on screen.
const MAX_REPLY_BYTES: usize = 16 << 10;
pub const SIDE_MARGIN: u16 = 1;

/// The whole last reply of the chosen pane. A pane's details hold only one line of it.
#[derive(Default)]
pub struct LastReply {
    /// The pane that was asked, and when its status had last changed.
    asked: Option<(PaneId, Uptime)>,
    pub request: Option<RequestId>,
    text: String,
    /// `text` in rows, with the width that they were made for.
    laid_out: Option<(u16, StyledText)>,
}

impl LastReply {
    pub fn update(&mut self, pane: &PaneDetails, cx: &mut Context) {
        let has_reply = pane.has_turns && pane.info.connected && pane.last_reply.is_some();
        let wanted = has_reply.then_some((pane.id, pane.status_since));
        if self.asked != wanted {
            let latest = PaneCommand::Turns(TurnQuery {
                most: 1,
                ..TurnQuery::default()
            });
            let ask = |_| cx.send_then(pane_command(pane.id, latest), OnAnswer::IgnoreError);
            *self = Self {
                asked: wanted,
                request: wanted.map(ask),
                ..Self::default()
            };
        }
        let columns = cx.ui.window.width.saturating_sub(2 * SIDE_MARGIN);
        if !self.text.is_empty() && self.laid_out.as_ref().is_none_or(|it| it.0 != columns) {
            self.laid_out = Some((columns, markdown::lay_out(&self.text, columns)));
        }
    }

    pub fn take_answer(&mut self, result: &Result<Answer, Fault>) {
        if let Ok(Answer::Turns(page)) = result
            && let Some(reply) = page.turns.first().and_then(|turn| turn.reply.as_ref())
        {
            let start = reply.floor_char_boundary(reply.len().saturating_sub(MAX_REPLY_BYTES));
            self.text = reply[start..].to_owned();
        }
    }
}

pub fn draw(p: &mut Painter, area: Rect, pane: &PaneDetails, reply: &LastReply, model: &Model) {
    let height = usize::from(area.height);
    let output = match pane.next {
        Some(NextStep::ReadOutput) => pane.failed_check.as_ref().map(|it| &it.output),
        Some(NextStep::Land) => pane.failed_landing.as_ref().map(|it| &it.output),
        _ => None,
    };
    let shows_reply =
        !pane.shows_picker && pane.info.status.is_ready() && pane.info.state != State::Failed;
    let lines = if let Some(output) = output {
        let last: Vec<_> = output.lines().rev().take(height).collect();
        let wrapped = last.iter().rev().flat_map(|line| wrap(line, area.width));
        wrapped.collect()
    } else if pane.is_unstarted {
        let prompt = pane.info.queue.first().map_or("", |cue| &cue.text);
        wrap_to_rows(prompt, area.width, height)
    } else if let Some((_, text)) = reply.laid_out.as_ref().filter(|_| shows_reply) {
        // A reply says at its end what is left and what it asks.
        let rows = &text.rows[text.rows.len().saturating_sub(height)..];
        return (area.rows().zip(rows)).for_each(|(place, row)| draw_markdown(p, place, row, 0..0));
    } else {
        screen_lines(pane, model)
    };
    let shown = &lines[lines.len().saturating_sub(height)..];
    for (mut place, text) in area.rows().zip(shown) {
        p.write_text(&mut place, text, Role::Text);
    }
}

/// A pane's screen, without the lines that have no letter or digit.
fn screen_lines(pane: &PaneDetails, model: &Model) -> Vec<String> {
    let Some(terminal) = (model.terminal)(pane.id) else {
        return Vec::new();
    };
    let lines = (0..terminal.size().rows).map(|y| terminal.row_text(y));
    lines
        .filter(|line| line.contains(char::is_alphanumeric))
        .collect()
}
