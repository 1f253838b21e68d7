//! A list to choose from: its search, its chosen row and its keys.

use std::collections::BTreeSet;

use ratatui::layout::Position;

use super::entries::{ListContents, ListKind};
use super::entry::{Entry, search};
use super::{Component, Field, Reaction, area_for_box, list_view};
use crate::persist::Prefs;
use crate::protocol::{PaneId, Source};
use crate::term::Key;
use crate::ui::command::{Part, Target, UiCommand};
use crate::ui::context::Context;
use crate::ui::keys::MenuKey;
use crate::ui::paint::{Drawn, Painter, Scroll};
use crate::ui::prefs::remember;
use crate::ui::{Model, Ui};

pub struct List {
    pub kind: ListKind,
    pub anchor: Option<Position>,
    pane: Option<PaneId>,
    pub(super) title: String,
    pub(super) query: Field,
    pub(super) entries: Vec<Entry>,
    pub(super) index: usize,
    /// The chosen entry's key, so that the choice stays with it when rows move.
    chosen: Option<String>,
    pub(super) offset: usize,
    /// Whether the view must come to the chosen row. The wheel turns it off.
    pub(super) follows: bool,
    page: usize,
    /// The earlier panes whose tick the person has changed.
    toggled: BTreeSet<PaneId>,
    /// The text that is being handed on.
    text: String,
}

impl List {
    pub fn new(
        kind: ListKind,
        pane: Option<PaneId>,
        anchor: Option<Position>,
        chosen: Option<String>,
    ) -> Self {
        let query = Field::new("", false);
        Self {
            kind,
            anchor,
            pane,
            title: String::new(),
            query,
            entries: Vec::new(),
            index: 0,
            chosen,
            offset: 0,
            follows: true,
            page: 1,
            toggled: BTreeSet::new(),
            text: String::new(),
        }
    }

    pub fn passing(self, text: String) -> Self {
        Self { text, ..self }
    }

    pub fn refresh(&mut self, ui: &Ui, model: &Model, prefs: &Prefs) {
        let contents = ListContents {
            ui,
            model,
            prefs,
            pane: model.pane(self.pane),
            toggled: &self.toggled,
            text: &self.text,
        };
        self.title = contents.title(self.kind);
        self.entries = contents.entries(self.kind);
        let query = self.query.text();
        if !query.trim().is_empty() {
            self.entries = search(
                std::mem::take(&mut self.entries),
                query.trim(),
                &prefs.recent,
            );
            let panes = contents.targets(self.kind);
            if self.entries.is_empty()
                && !panes.is_empty()
                && (self.kind.is_remembered() || self.kind == ListKind::Broadcast)
            {
                let write = UiCommand::Rewrite {
                    panes,
                    text: query,
                    saved_as: None,
                };
                self.entries.push(Entry::new(
                    "Nothing matches",
                    "write",
                    "Write it as a cue…",
                    write,
                ));
            }
        }
        if !self.chosen.clone().is_some_and(|key| self.select(&key)) {
            self.choose(self.index);
        }
    }

    pub fn chosen(&self) -> Option<&Entry> {
        self.entries.get(self.index)
    }

    /// Returns whether there is such an entry.
    pub fn select(&mut self, key: &str) -> bool {
        let found = self.entries.iter().position(|entry| entry.key == key);
        found.inspect(|&index| self.choose(index)).is_some()
    }

    fn choose(&mut self, index: usize) {
        self.index = index.min(self.entries.len().saturating_sub(1));
        self.chosen = self.chosen().map(|entry| entry.key.clone());
    }

    /// The search field, if there is one. The choice goes back to the best match.
    pub fn query_to_change(&mut self) -> Option<&mut Field> {
        self.kind.has_search().then(|| {
            (self.index, self.chosen, self.offset) = (0, None, 0);
            &mut self.query
        })
    }

    fn accept(&mut self, cx: &mut Context) -> Reaction {
        let Some(entry) = self.chosen().cloned() else {
            return Reaction::Stay;
        };
        if self.kind == ListKind::Palette {
            cx.source = Source::Palette;
        }
        if let UiCommand::Tick(pane) = entry.ui_command {
            if !self.toggled.remove(&pane) {
                self.toggled.insert(pane);
            }
            return Reaction::Stay;
        }
        if entry.stays {
            return Reaction::Do(entry.ui_command);
        }
        if self.kind.is_remembered() {
            remember(&mut cx.prefs.recent, entry.key);
        }
        Reaction::Finish(entry.ui_command)
    }
}

impl Component for List {
    fn update(&mut self, cx: &mut Context) {
        self.refresh(cx.ui, cx.model, cx.prefs);
    }

    fn draw(&self, p: &mut Painter, ui: &Ui, model: &Model) -> Scroll {
        list_view::draw(p, area_for_box(self.anchor, ui, model), self, model.config)
    }

    fn present(&mut self, drawn: &Drawn) {
        self.offset = drawn.component.offset;
        self.page = drawn.component.rows.max(2) - 1;
        for (_, target) in &drawn.targets {
            if let Target::Component(Part::Field(_, area)) = target {
                self.query.present(*area);
            }
        }
    }

    fn click(&mut self, part: Part, _at: Position, cx: &mut Context) -> Reaction {
        match part {
            Part::Tool(ui_command) => Reaction::Do(ui_command),
            Part::Row(key) if self.select(&key) => self.key(Some(MenuKey::Accept), None, cx),
            _ => Reaction::Stay,
        }
    }

    fn hover(&mut self, part: &Part) {
        if let Part::Row(key) = part {
            self.select(key);
        }
    }

    fn wheel(&mut self, lines_down: isize, _model: &Model) {
        self.offset = self.offset.saturating_add_signed(lines_down);
        self.follows = false;
    }

    fn paste(&mut self, text: &str, cx: &mut Context) -> Reaction {
        if let Some(query) = self.query_to_change() {
            query.paste(text, cx);
        }
        Reaction::Stay
    }

    fn anchor(&self) -> Option<Position> {
        self.anchor
    }

    fn previewed_theme(&self) -> Option<&str> {
        match self.kind {
            ListKind::Themes => self.chosen().map(|entry| entry.key.as_str()),
            _ => None,
        }
    }

    fn key(&mut self, name: Option<MenuKey>, key: Option<&Key>, cx: &mut Context) -> Reaction {
        self.follows = true;
        let total = self.entries.len().max(1);
        let tools = self.chosen().map_or(&[][..], |entry| &entry.tools);
        if let Some(tool) = tools.iter().find(|tool| Some(tool.key) == name) {
            return Reaction::Do(tool.ui_command.clone());
        }
        match name {
            Some(MenuKey::Accept) => return self.accept(cx),
            Some(MenuKey::Up | MenuKey::Previous) => self.choose((self.index + total - 1) % total),
            Some(MenuKey::Down | MenuKey::Next) => self.choose((self.index + 1) % total),
            Some(MenuKey::PageUp) => self.choose(self.index.saturating_sub(self.page)),
            Some(MenuKey::PageDown) => self.choose(self.index + self.page),
            Some(_) => {}
            None => {
                if let Some((key, query)) = key.zip(self.query_to_change()) {
                    query.key(key);
                }
            }
        }
        Reaction::Stay
    }
}
