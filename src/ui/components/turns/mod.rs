//! The Turns view: a conversation read from the agent's transcript, newest first, one page at a
//! time.

mod card;
mod draw;

use card::{TurnCard, TurnRow};
use ratatui::layout::Position;

use super::view_parts::{RowCursor, SearchBox};
use super::{Component, Reaction, pane_area};
use crate::protocol::{
    Answer, ChangesCommand, Fault, PaneCommand, PaneId, RequestId, Scope, TurnChanges, TurnCursor,
    TurnPage, TurnQuery, Uptime,
};
use crate::term::Key;
use crate::ui::action::Action;
use crate::ui::command::{ComponentPart, UiCommand};
use crate::ui::context::Context;
use crate::ui::effect::{ClipboardContent, pane_command};
use crate::ui::keys::{MenuKey, ViewKey};
use crate::ui::markdown::code_blocks;
use crate::ui::paint::{FrameLayout, Painter, ScrollState};
use crate::ui::requests::OnAnswer;
use crate::ui::{Model, Ui};

const TURNS_PER_PAGE: usize = 20;
/// Older turns are fetched and laid out until about this many rows lie below the screen.
const PREFETCH_ROWS: usize = 100;

/// Tracks how far back one pane's conversation has been fetched.
struct TranscriptPager {
    pane: PaneId,
    /// Where the next page starts. `None` before the first page and after the last.
    older: Option<TurnCursor>,
    has_more: bool,
    request: Option<RequestId>,
}

/// The view that lists the turns of one pane's conversation, or of all panes.
pub struct TurnsView {
    pane: PaneId,
    shows_all_panes: bool,
    /// One pager for each pane that is shown. Empty until the first update after opening or a
    /// reset.
    pagers: Vec<TranscriptPager>,
    cards: Vec<TurnCard>,
    /// The view's rows, each as a card's index and the index of a row in that card.
    rows: Vec<(usize, usize)>,
    /// The width at which the cards are laid out.
    columns: u16,
    /// The files that each of this pane's turns changed.
    changes: Vec<TurnChanges>,
    /// The latest request for `changes`.
    changes_request: Option<RequestId>,
    /// The pending request that fetches the newest turns again, after the pane has changed.
    refresh_request: Option<RequestId>,
    /// A fingerprint of the pane's state at the last refresh. A new value triggers another refresh.
    last_pane_state: Option<(Uptime, String, Option<crate::protocol::Changes>)>,
    /// The time of the newest turn that the user had seen before this view opened, in milliseconds
    /// since 1970.
    last_seen_time: Option<u64>,
    /// Whether the pane's newest turn is still in progress.
    is_busy: bool,
    error: Option<String>,
    cursor: RowCursor,
    search: SearchBox,
}

impl TurnsView {
    pub fn new(pane: PaneId) -> Self {
        Self {
            pane,
            shows_all_panes: false,
            pagers: Vec::new(),
            cards: Vec::new(),
            rows: Vec::new(),
            columns: 0,
            changes: Vec::new(),
            changes_request: None,
            refresh_request: None,
            last_pane_state: None,
            last_seen_time: None,
            is_busy: false,
            error: None,
            cursor: RowCursor::default(),
            search: SearchBox::default(),
        }
    }

    /// Discards all fetched turns, so that the next update starts again from the newest.
    fn reset(&mut self) {
        let search = std::mem::take(&mut self.search);
        *self = Self {
            shows_all_panes: self.shows_all_panes,
            last_seen_time: self.last_seen_time,
            search,
            ..Self::new(self.pane)
        };
    }

    fn request_page(
        &self,
        pane: PaneId,
        before: Option<TurnCursor>,
        cx: &mut Context,
    ) -> RequestId {
        let query = TurnQuery {
            before,
            most: TURNS_PER_PAGE,
            find: self.search.phrase.clone(),
        };
        cx.send_then(
            pane_command(pane, PaneCommand::Turns(query)),
            OnAnswer::IgnoreError,
        )
    }

    fn needs_more_rows(&self) -> bool {
        self.rows.len() < self.cursor.row + self.cursor.page_rows + PREFETCH_ROWS
    }

    fn has_more_turns(&self) -> bool {
        self.pagers.iter().any(|pager| pager.has_more)
    }

    /// Requests each pane's first page, or its next page if more rows are needed.
    fn request_older_turns(&mut self, cx: &mut Context) {
        if self.pagers.is_empty() {
            let panes = cx
                .model
                .panes
                .iter()
                .filter(|pane| pane.id == self.pane || self.shows_all_panes && pane.has_turns);
            self.pagers.extend(panes.map(|pane| TranscriptPager {
                pane: pane.id,
                older: None,
                has_more: true,
                request: None,
            }));
        }
        for index in 0..self.pagers.len() {
            let pager = &self.pagers[index];
            if pager.has_more
                && pager.request.is_none()
                && (pager.older.is_none() || self.needs_more_rows())
            {
                self.pagers[index].request = Some(self.request_page(pager.pane, pager.older, cx));
            }
        }
    }

    /// Fetches the newest turns and their changed files again if the pane's state has changed.
    fn refresh_if_pane_changed(&mut self, cx: &mut Context) {
        let Some(pane) = cx.model.pane(self.pane) else {
            return;
        };
        self.last_seen_time.get_or_insert(pane.review.saw_turns);
        let now = Some((
            pane.status_since,
            pane.info.state_detail.clone() + pane.last_reply.as_deref().unwrap_or_default(),
            pane.info.changes,
        ));
        if self.last_pane_state == now || self.refresh_request.is_some() {
            return;
        }
        if std::mem::replace(&mut self.last_pane_state, now).is_some()
            && self.search.phrase.is_none()
            && !self.shows_all_panes
        {
            self.refresh_request = Some(self.request_page(self.pane, None, cx));
        }
        self.changes_request = Some(cx.send_then(
            pane_command(self.pane, PaneCommand::Changes(ChangesCommand::Turns)),
            OnAnswer::IgnoreError,
        ));
    }

    /// Adds fetched turns, and tells the server that they were seen. A refresh replaces the newest
    /// cards, and any other page is appended.
    fn add_page(&mut self, pane: PaneId, page: &TurnPage, is_refresh: bool, cx: &mut Context) {
        let fresh = page
            .turns
            .iter()
            .map(|turn| TurnCard::new(pane, turn.clone()));
        if is_refresh {
            let is_same = |card: &TurnCard| {
                page.turns.last().is_some_and(|last| {
                    (last.offset, &last.prompt) == (card.turn.offset, &card.turn.prompt)
                })
            };
            // With no turn in common, the agent has moved on to another conversation.
            let Some(known) = self.cards.iter().position(is_same) else {
                return self.reset();
            };
            let below = self.rows.len() - self.cursor.row;
            self.cards.splice(..=known, fresh);
            self.lay_out();
            if self.cursor.row > 0 {
                self.cursor.jump(self.rows.len().saturating_sub(below));
            }
        } else {
            self.cards.extend(fresh);
        }
        if self.shows_all_panes {
            self.cards
                .sort_by_key(|card| std::cmp::Reverse(card.last_time_ms()));
        }
        if pane == self.pane {
            self.is_busy = page.busy;
        }
        let newest = self.cards.first().map_or(0, TurnCard::last_time_ms);
        let has_seen = cx
            .model
            .pane(self.pane)
            .is_none_or(|pane| pane.review.saw_turns >= newest);
        if !has_seen && !self.shows_all_panes && self.search.phrase.is_none() {
            cx.send_then(
                pane_command(self.pane, PaneCommand::SawTurns(newest)),
                OnAnswer::IgnoreError,
            );
        }
    }

    /// Rebuilds `rows`. Cards far below the screen are not laid out yet.
    fn lay_out(&mut self) {
        let last_seen_time = self
            .last_seen_time
            .filter(|at| *at > 0 && !self.shows_all_panes && self.search.phrase.is_none());
        let first_seen = self
            .cards
            .iter()
            .position(|card| Some(card.last_time_ms()) <= last_seen_time)
            .filter(|place| *place > 0);
        self.rows.clear();
        for index in 0..self.cards.len() {
            let needs_more_rows = self.needs_more_rows();
            let card = &mut self.cards[index];
            let changes = match card.turn.time {
                Some(time) if card.pane == self.pane => TurnChanges::of_prompt(&self.changes, time),
                _ => None,
            };
            if changes != card.changes.as_ref()
                || card.has_seen_divider != (first_seen == Some(index))
            {
                card.changes = changes.cloned();
                card.has_seen_divider = first_seen == Some(index);
                card.rows.clear();
            }
            if card.rows.is_empty() && !needs_more_rows {
                break;
            } else if card.rows.is_empty() {
                card.lay_out(self.columns);
            }
            self.rows
                .extend((0..card.rows.len()).map(|row| (index, row)));
        }
        self.cursor.step(0, self.rows.len());
    }

    /// Moves the cursor to the nearest row, below or above, that satisfies `predicate`.
    fn jump_to_next(&mut self, is_down: bool, predicate: impl Fn(&TurnCard, usize) -> bool) {
        let is_match = |at: &usize| predicate(&self.cards[self.rows[*at].0], self.rows[*at].1);
        let found = if is_down {
            (self.cursor.row + 1..self.rows.len()).find(is_match)
        } else {
            (0..self.cursor.row).rfind(is_match)
        };
        if let Some(row) = found {
            self.cursor.jump(row);
        }
    }

    fn run_view_key(&mut self, key: ViewKey, cx: &mut Context) -> Reaction {
        match key {
            ViewKey::Leave => return Reaction::Close,
            ViewKey::Search => self.search.open(),
            ViewKey::Scope | ViewKey::Refresh => {
                self.shows_all_panes ^= key == ViewKey::Scope;
                self.reset();
            }
            ViewKey::NextMatch | ViewKey::PreviousMatch => {
                let phrase = self.search.phrase.clone();
                self.jump_to_next(key == ViewKey::NextMatch, |card, row| {
                    phrase
                        .as_ref()
                        .is_some_and(|it| it.find(card.text_at(row)).is_some())
                });
            }
            _ => return self.run_turn_key(key, cx),
        }
        Reaction::Stay
    }

    /// Runs a view key that acts on the turn under the cursor.
    fn run_turn_key(&mut self, key: ViewKey, cx: &mut Context) -> Reaction {
        let Some(&(index, row)) = self.rows.get(self.cursor.row) else {
            return Reaction::Stay;
        };
        let card = &mut self.cards[index];
        match (key, &card.turn.reply) {
            (ViewKey::Select, _) => {
                card.is_unfolded ^= true;
                card.rows.clear();
            }
            (ViewKey::Diff, _) => match &card.changes {
                Some(changes) => {
                    return Reaction::Run(UiCommand::OpenChanges(
                        card.pane,
                        Scope::Turn(changes.began),
                    ));
                }
                None => cx.show_message("cuebar has no changes of that turn"),
            },
            (ViewKey::Copy | ViewKey::Send, None) => cx.show_message("That turn has no reply"),
            (ViewKey::Copy, Some(reply)) => {
                let block = card
                    .block_at(row)
                    .and_then(|block| code_blocks(reply).into_iter().nth(block));
                cx.copy(
                    ClipboardContent::Text(block.unwrap_or_else(|| reply.clone())),
                    None,
                );
            }
            (ViewKey::Send, Some(reply)) => {
                return Reaction::Run(UiCommand::ForwardReply(card.pane, reply.clone()));
            }
            _ => {}
        }
        Reaction::Stay
    }
}

impl Component for TurnsView {
    fn update(&mut self, cx: &mut Context) {
        let columns = pane_area(self.pane, cx.ui, cx.model)
            .width
            .saturating_sub(5)
            .min(110);
        if std::mem::replace(&mut self.columns, columns) != columns {
            self.cards.iter_mut().for_each(|card| card.rows.clear());
        }
        self.refresh_if_pane_changed(cx);
        self.lay_out();
        self.request_older_turns(cx);
    }

    fn draw(&self, p: &mut Painter, ui: &Ui, model: &Model) -> ScrollState {
        draw::draw(self, p, ui, model)
    }

    fn store_layout(&mut self, frame_layout: &FrameLayout) {
        self.cursor.store_layout(frame_layout);
    }

    fn key(&mut self, name: Option<MenuKey>, key: Option<&Key>, cx: &mut Context) -> Reaction {
        if self.search.field.is_some() {
            if self.search.key(name, key) {
                self.reset();
            }
            return Reaction::Stay;
        }
        let view_key = key.and_then(|key| ViewKey::for_key(key, cx.model.config));
        match (name, self.cursor.motion(name, view_key), view_key) {
            (_, Some(by), _) => self.cursor.step(by, self.rows.len()),
            (Some(MenuKey::Next | MenuKey::Previous), ..) => {
                let starts = |card: &TurnCard, row: usize| {
                    matches!(card.rows[row], TurnRow::Heading)
                        || card.block_at(row).is_some()
                            && card.block_at(row) != card.block_at(row - 1)
                };
                self.jump_to_next(name == Some(MenuKey::Next), starts);
            }
            (Some(MenuKey::Accept), ..) => return self.run_view_key(ViewKey::Select, cx),
            (.., Some(view_key)) => return self.run_view_key(view_key, cx),
            _ => {}
        }
        Reaction::Stay
    }

    fn click(&mut self, part: ComponentPart, _at: Position, cx: &mut Context) -> Reaction {
        match part {
            ComponentPart::ViewRow(row) => self.cursor.row = row,
            ComponentPart::ViewKey(key, row) => {
                self.cursor.row = row.unwrap_or(self.cursor.row);
                return self.run_view_key(key, cx);
            }
            _ => {}
        }
        Reaction::Stay
    }

    fn wheel(&mut self, lines_down: isize, _model: &Model) {
        self.cursor.wheel(lines_down, self.rows.len());
    }

    fn paste(&mut self, text: &str, cx: &mut Context) -> Reaction {
        if let Some(field) = &mut self.search.field {
            field.paste(text, cx);
        }
        Reaction::Stay
    }

    fn intercept_close(&mut self, _cx: &mut Context) -> bool {
        if self.search.field.take().is_some() {
            return true;
        }
        let had_search = self.search.phrase.take().is_some();
        if had_search {
            self.reset();
        }
        had_search
    }

    fn awaits_answer(&self, id: RequestId) -> bool {
        let pages = self.pagers.iter().map(|pager| pager.request);
        pages
            .chain([self.changes_request, self.refresh_request])
            .any(|request| request == Some(id))
    }

    fn answer(
        &mut self,
        id: RequestId,
        result: &Result<Answer, Fault>,
        cx: &mut Context,
    ) -> Reaction {
        let is_refresh = self
            .refresh_request
            .take_if(|request| *request == id)
            .is_some();
        let mut pane = self.pane;
        if let Some(pager) = self
            .pagers
            .iter_mut()
            .find(|pager| pager.request == Some(id))
        {
            pager.older = if let Ok(Answer::Turns(page)) = result {
                page.older
            } else {
                None
            };
            pager.has_more = pager.older.is_some();
            pager.request = None;
            pane = pager.pane;
        }
        let was_empty = self.cards.is_empty();
        match result {
            Ok(Answer::Turns(page)) => self.add_page(pane, page, is_refresh, cx),
            Ok(Answer::TurnChanges(changes)) => self.changes.clone_from(changes),
            Err(fault) if self.changes_request != Some(id) => self.error = Some(fault.to_string()),
            _ => {}
        }
        self.lay_out();
        if was_empty && self.search.phrase.is_some() {
            return self.run_view_key(ViewKey::NextMatch, cx);
        }
        Reaction::Stay
    }

    fn pane(&self) -> Option<PaneId> {
        Some(self.pane)
    }

    fn toggled_by(&self) -> Option<Action> {
        Some(Action::Turns)
    }
}
