//! The Turns view: a conversation from the agent's own transcript, newest first, a page at a time.

mod card;
mod draw;

use card::{Card, Row};
use ratatui::layout::Position;

use super::reader::{Cursor, Finder};
use super::{Component, Reaction, pane_area};
use crate::protocol::{
    Answer, Bookmark, ChangesCommand, Fault, PaneCommand, PaneId, RequestId, Scope, TurnChanges,
    TurnPage, TurnQuery, Uptime,
};
use crate::term::Key;
use crate::ui::action::Action;
use crate::ui::command::{Part, UiCommand};
use crate::ui::context::Context;
use crate::ui::effect::{Clip, to_pane};
use crate::ui::keys::{MenuKey, ViewKey};
use crate::ui::markdown::code_blocks;
use crate::ui::paint::{Drawn, Painter, Scroll};
use crate::ui::requests::Sequel;
use crate::ui::{Model, Ui};

const PAGE: usize = 20;
/// Rows are laid out, and older turns read, until this many lie below the view.
const AHEAD: usize = 100;

/// One pane's conversation, as far as it has been read.
struct Source {
    pane: PaneId,
    older: Option<Bookmark>,
    has_more: bool,
    request: Option<RequestId>,
}

pub struct Turns {
    pane: PaneId,
    in_all_panes: bool,
    /// Empty until the next update asks for the newest turns.
    sources: Vec<Source>,
    cards: Vec<Card>,
    /// Each a card's number and one of its rows.
    rows: Vec<(usize, usize)>,
    columns: u16,
    changes: Vec<TurnChanges>,
    /// For those, and for the newest turns once more.
    changes_request: Option<RequestId>,
    news_request: Option<RequestId>,
    /// How the pane stood when its newest turns were asked for.
    known: Option<(Uptime, String, Option<crate::protocol::Changes>)>,
    /// The last turn that the person had seen when the view opened.
    last_look: Option<u64>,
    is_busy: bool,
    fault: Option<String>,
    cursor: Cursor,
    finder: Finder,
}

impl Turns {
    pub fn new(pane: PaneId) -> Self {
        Self {
            pane,
            in_all_panes: false,
            sources: Vec::new(),
            cards: Vec::new(),
            rows: Vec::new(),
            columns: 0,
            changes: Vec::new(),
            changes_request: None,
            news_request: None,
            known: None,
            last_look: None,
            is_busy: false,
            fault: None,
            cursor: Cursor::default(),
            finder: Finder::default(),
        }
    }

    fn start_again(&mut self) {
        let finder = std::mem::take(&mut self.finder);
        *self = Self {
            in_all_panes: self.in_all_panes,
            last_look: self.last_look,
            finder,
            ..Self::new(self.pane)
        };
    }

    fn ask(&self, pane: PaneId, before: Option<Bookmark>, cx: &mut Context) -> RequestId {
        let query = TurnQuery {
            before,
            most: PAGE,
            find: self.finder.phrase.clone(),
        };
        cx.send_then(to_pane(pane, PaneCommand::Turns(query)), Sequel::Silence)
    }

    fn wants_rows(&self) -> bool {
        self.rows.len() < self.cursor.row + self.cursor.page + AHEAD
    }

    fn is_reading(&self) -> bool {
        self.sources.iter().any(|source| source.has_more)
    }

    fn read_on(&mut self, cx: &mut Context) {
        if self.sources.is_empty() {
            let panes = cx
                .model
                .panes
                .iter()
                .filter(|pane| pane.id == self.pane || self.in_all_panes && pane.has_turns);
            self.sources.extend(panes.map(|pane| Source {
                pane: pane.id,
                older: None,
                has_more: true,
                request: None,
            }));
        }
        for index in 0..self.sources.len() {
            let source = &self.sources[index];
            if source.has_more
                && source.request.is_none()
                && (source.older.is_none() || self.wants_rows())
            {
                self.sources[index].request = Some(self.ask(source.pane, source.older, cx));
            }
        }
    }

    fn follow_pane(&mut self, cx: &mut Context) {
        let Some(pane) = cx.model.pane(self.pane) else {
            return;
        };
        self.last_look.get_or_insert(pane.review.saw_turns);
        let now = Some((
            pane.status_since,
            pane.info.state_detail.clone() + pane.last_reply.as_deref().unwrap_or_default(),
            pane.info.changes,
        ));
        if self.known == now || self.news_request.is_some() {
            return;
        }
        if std::mem::replace(&mut self.known, now).is_some()
            && self.finder.phrase.is_none()
            && !self.in_all_panes
        {
            self.news_request = Some(self.ask(self.pane, None, cx));
        }
        self.changes_request = Some(cx.send_then(
            to_pane(self.pane, PaneCommand::Changes(ChangesCommand::Turns)),
            Sequel::Silence,
        ));
    }

    fn take_page(&mut self, pane: PaneId, page: &TurnPage, is_news: bool, cx: &mut Context) {
        let fresh = page.turns.iter().map(|turn| Card::new(pane, turn.clone()));
        if is_news {
            let is_same = |card: &Card| {
                page.turns.last().is_some_and(|last| {
                    (last.offset, &last.prompt) == (card.turn.offset, &card.turn.prompt)
                })
            };
            // With no turn in common, the agent has moved on to another conversation.
            let Some(known) = self.cards.iter().position(is_same) else {
                return self.start_again();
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
        if self.in_all_panes {
            self.cards
                .sort_by_key(|card| std::cmp::Reverse(card.last_time()));
        }
        if pane == self.pane {
            self.is_busy = page.busy;
        }
        let newest = self.cards.first().map_or(0, Card::last_time);
        let has_seen = cx
            .model
            .pane(self.pane)
            .is_none_or(|pane| pane.review.saw_turns >= newest);
        if !has_seen && !self.in_all_panes && self.finder.phrase.is_none() {
            cx.send_then(
                to_pane(self.pane, PaneCommand::SawTurns(newest)),
                Sequel::Silence,
            );
        }
    }

    fn lay_out(&mut self) {
        let last_look = self
            .last_look
            .filter(|at| *at > 0 && !self.in_all_panes && self.finder.phrase.is_none());
        let first_seen = self
            .cards
            .iter()
            .position(|card| Some(card.last_time()) <= last_look)
            .filter(|place| *place > 0);
        self.rows.clear();
        for index in 0..self.cards.len() {
            let wants_rows = self.wants_rows();
            let card = &mut self.cards[index];
            let changes = card
                .turn
                .time
                .filter(|_| card.pane == self.pane)
                .and_then(|time| TurnChanges::of_prompt(&self.changes, time));
            if changes != card.changes.as_ref()
                || card.follows_last_look != (first_seen == Some(index))
            {
                card.changes = changes.cloned();
                card.follows_last_look = first_seen == Some(index);
                card.rows.clear();
            }
            if card.rows.is_empty() && !wants_rows {
                break;
            } else if card.rows.is_empty() {
                card.lay_out(self.columns);
            }
            self.rows
                .extend((0..card.rows.len()).map(|row| (index, row)));
        }
        self.cursor.step(0, self.rows.len());
    }

    /// Moves to the next row, up or down, that is such.
    fn go_to(&mut self, is_down: bool, such: impl Fn(&Card, usize) -> bool) {
        let is_such = |at: &usize| such(&self.cards[self.rows[*at].0], self.rows[*at].1);
        let found = if is_down {
            (self.cursor.row + 1..self.rows.len()).find(is_such)
        } else {
            (0..self.cursor.row).rfind(is_such)
        };
        if let Some(row) = found {
            self.cursor.jump(row);
        }
    }

    fn act(&mut self, key: ViewKey, cx: &mut Context) -> Reaction {
        match key {
            ViewKey::Leave => return Reaction::Close,
            ViewKey::Search => self.finder.open(),
            ViewKey::Scope | ViewKey::Refresh => {
                self.in_all_panes ^= key == ViewKey::Scope;
                self.start_again();
            }
            ViewKey::NextMatch | ViewKey::PreviousMatch => {
                let phrase = self.finder.phrase.clone();
                self.go_to(key == ViewKey::NextMatch, |card, row| {
                    phrase
                        .as_ref()
                        .is_some_and(|it| it.find(card.text_at(row)).is_some())
                });
            }
            _ => return self.act_on_turn(key, cx),
        }
        Reaction::Stay
    }

    fn act_on_turn(&mut self, key: ViewKey, cx: &mut Context) -> Reaction {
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
                    return Reaction::Do(UiCommand::Changes(card.pane, Scope::Turn(changes.began)));
                }
                None => cx.tell("cuebar has no changes of that turn"),
            },
            (ViewKey::Copy | ViewKey::Send, None) => cx.tell("That turn has no reply"),
            (ViewKey::Copy, Some(reply)) => {
                let block = card
                    .block_at(row)
                    .and_then(|block| code_blocks(reply).into_iter().nth(block));
                cx.copy(Clip::Text(block.unwrap_or_else(|| reply.clone())), None);
            }
            (ViewKey::Send, Some(reply)) => {
                return Reaction::Do(UiCommand::HandOn(card.pane, reply.clone()));
            }
            _ => {}
        }
        Reaction::Stay
    }
}

impl Component for Turns {
    fn update(&mut self, cx: &mut Context) {
        let columns = pane_area(self.pane, cx.ui, cx.model)
            .width
            .saturating_sub(5)
            .min(110);
        if std::mem::replace(&mut self.columns, columns) != columns {
            self.cards.iter_mut().for_each(|card| card.rows.clear());
        }
        self.follow_pane(cx);
        self.lay_out();
        self.read_on(cx);
    }

    fn draw(&self, p: &mut Painter, ui: &Ui, model: &Model) -> Scroll {
        draw::draw(self, p, ui, model)
    }

    fn present(&mut self, drawn: &Drawn) {
        self.cursor.present(drawn);
    }

    fn key(&mut self, name: Option<MenuKey>, key: Option<&Key>, cx: &mut Context) -> Reaction {
        if self.finder.field.is_some() {
            if self.finder.key(name, key) {
                self.start_again();
            }
            return Reaction::Stay;
        }
        let own = key.and_then(|key| ViewKey::of_key(key, cx.model.config));
        match (name, self.cursor.motion(name, own), own) {
            (_, Some(by), _) => self.cursor.step(by, self.rows.len()),
            (Some(MenuKey::Next | MenuKey::Previous), ..) => {
                let starts = |card: &Card, row: usize| {
                    matches!(card.rows[row], Row::Heading)
                        || card.block_at(row).is_some()
                            && card.block_at(row) != card.block_at(row - 1)
                };
                self.go_to(name == Some(MenuKey::Next), starts);
            }
            (Some(MenuKey::Accept), ..) => return self.act(ViewKey::Select, cx),
            (.., Some(own)) => return self.act(own, cx),
            _ => {}
        }
        Reaction::Stay
    }

    fn click(&mut self, part: Part, _at: Position, cx: &mut Context) -> Reaction {
        match part {
            Part::Line(row) => self.cursor.row = row,
            Part::ViewKey(key, row) => {
                self.cursor.row = row.unwrap_or(self.cursor.row);
                return self.act(key, cx);
            }
            _ => {}
        }
        Reaction::Stay
    }

    fn wheel(&mut self, lines_down: isize, _model: &Model) {
        self.cursor.wheel(lines_down, self.rows.len());
    }

    fn paste(&mut self, text: &str, cx: &mut Context) -> Reaction {
        if let Some(field) = &mut self.finder.field {
            field.paste(text, cx);
        }
        Reaction::Stay
    }

    fn step_back(&mut self, _cx: &mut Context) -> bool {
        if self.finder.field.take().is_some() {
            return true;
        }
        let had_search = self.finder.phrase.take().is_some();
        if had_search {
            self.start_again();
        }
        had_search
    }

    fn awaits(&self, id: RequestId) -> bool {
        let pages = self.sources.iter().map(|source| source.request);
        pages
            .chain([self.changes_request, self.news_request])
            .any(|request| request == Some(id))
    }

    fn answer(
        &mut self,
        id: RequestId,
        result: &Result<Answer, Fault>,
        cx: &mut Context,
    ) -> Reaction {
        let is_news = self
            .news_request
            .take_if(|request| *request == id)
            .is_some();
        let mut pane = self.pane;
        if let Some(source) = self
            .sources
            .iter_mut()
            .find(|source| source.request == Some(id))
        {
            source.older = if let Ok(Answer::Turns(page)) = result {
                page.older
            } else {
                None
            };
            source.has_more = source.older.is_some();
            source.request = None;
            pane = source.pane;
        }
        let was_empty = self.cards.is_empty();
        match result {
            Ok(Answer::Turns(page)) => self.take_page(pane, page, is_news, cx),
            Ok(Answer::TurnChanges(changes)) => self.changes.clone_from(changes),
            Err(fault) if self.changes_request != Some(id) => self.fault = Some(fault.to_string()),
            _ => {}
        }
        self.lay_out();
        if was_empty && self.finder.phrase.is_some() {
            return self.act(ViewKey::NextMatch, cx);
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
