//! A list to choose from: its search, its chosen row and its keys.

use ratatui::layout::Position;

use super::entries::{Kind, Sources};
use super::entry::{Entry, search};
use super::{Field, Step};
use crate::protocol::PaneId;
use crate::term::Key;
use crate::ui::intent::Intent;
use crate::ui::{Prefs, Ui, World};

pub struct List {
    pub kind: Kind,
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
    pub(super) page: usize,
}

impl List {
    pub fn new(
        kind: Kind,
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
        }
    }

    pub fn refresh(&mut self, ui: &Ui, world: &World, prefs: &Prefs) {
        let sources = Sources {
            ui,
            world,
            prefs,
            pane: world.pane(self.pane),
        };
        self.title = sources.title(self.kind);
        self.entries = sources.entries(self.kind);
        let query = self.query.text();
        if !query.trim().is_empty() {
            self.entries = search(
                std::mem::take(&mut self.entries),
                query.trim(),
                &prefs.recent,
            );
            let panes = sources.targets(self.kind);
            if self.entries.is_empty()
                && !panes.is_empty()
                && (self.kind.is_remembered() || self.kind == Kind::Broadcast)
            {
                let write = Intent::Rewrite {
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

    pub fn scroll(&mut self, lines_down: isize) {
        self.offset = self.offset.saturating_add_signed(lines_down);
        self.follows = false;
    }

    /// The search field, if there is one. The choice goes back to the best match.
    pub fn query_to_change(&mut self) -> Option<&mut Field> {
        self.kind.has_search().then(|| {
            (self.index, self.chosen, self.offset) = (0, None, 0);
            &mut self.query
        })
    }

    pub fn key(&mut self, name: Option<&str>, key: Option<&Key>) -> Step {
        self.follows = true;
        let total = self.entries.len().max(1);
        let tools = self.chosen().map_or(&[][..], |entry| &entry.tools);
        if let Some(tool) = tools.iter().find(|tool| Some(tool.key) == name) {
            return Step::Do(tool.intent.clone());
        }
        match (name, self.chosen()) {
            (Some("accept"), Some(entry)) if entry.stays => return Step::Do(entry.intent.clone()),
            (Some("accept"), Some(entry)) => return Step::Finish(entry.intent.clone()),
            (Some("up" | "previous"), _) => self.choose((self.index + total - 1) % total),
            (Some("down" | "next"), _) => self.choose((self.index + 1) % total),
            (Some("page_up"), _) => self.choose(self.index.saturating_sub(self.page)),
            (Some("page_down"), _) => self.choose(self.index + self.page),
            (Some(_), _) => {}
            (None, _) => {
                if let Some((key, query)) = key.zip(self.query_to_change()) {
                    query.key(key);
                }
            }
        }
        Step::Stay
    }
}
