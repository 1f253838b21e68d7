//! The list component: its search, its selection and its keys.

use std::collections::BTreeSet;

use ratatui::layout::Position;

use super::entries::{ListContents, ListKind};
use super::entry::{ListEntry, search};
use super::{Component, Reaction, TextField, list_view, overlay_bounds};
use crate::persist::Prefs;
use crate::protocol::{Answer, Fault, PaneId, RequestId, Source};
use crate::term::Key;
use crate::ui::command::{ClickTarget, ComponentPart, UiCommand};
use crate::ui::context::Context;
use crate::ui::keys::MenuKey;
use crate::ui::paint::{FrameLayout, Painter, ScrollState};
use crate::ui::prefs::push_recent;
use crate::ui::{Model, Ui};

/// A menu of entries to choose from, often with a search field. `kind` decides what it contains.
pub struct List {
    pub kind: ListKind,
    /// Where the list's top left corner goes. `None` centres it.
    pub anchor: Option<Position>,
    /// The pane that the list's entries act on.
    pane: Option<PaneId>,
    pub(super) title: String,
    /// A paragraph above the rows. Empty for none.
    pub(super) intro: String,
    pub(super) query: TextField,
    pub(super) entries: Vec<ListEntry>,
    pub(super) selected_index: usize,
    /// The selected entry's key, so that the selection follows the entry when rows move.
    selected_key: Option<String>,
    /// The index of the first visible line.
    pub(super) offset: usize,
    /// Whether drawing scrolls to the selected entry. The wheel turns this off, and a key turns it
    /// on.
    pub(super) scrolls_to_selection: bool,
    /// How many entries Page Up and Page Down move by.
    page_rows: usize,
    /// In the restore list, the panes whose tick the user has changed from its default.
    toggled_restorable: BTreeSet<PaneId>,
    /// The reply that the list offers to send to another agent. Empty if there is none.
    forwarded_text: String,
    /// The request whose answer holds that reply.
    reply_request: Option<RequestId>,
}

impl List {
    pub fn new(
        kind: ListKind,
        pane: Option<PaneId>,
        anchor: Option<Position>,
        selected_key: Option<String>,
    ) -> Self {
        let query = TextField::new("", false);
        Self {
            kind,
            anchor,
            pane,
            title: String::new(),
            intro: String::new(),
            query,
            entries: Vec::new(),
            selected_index: 0,
            selected_key,
            offset: 0,
            scrolls_to_selection: true,
            page_rows: 1,
            toggled_restorable: BTreeSet::new(),
            forwarded_text: String::new(),
            reply_request: None,
        }
    }

    /// Takes the reply to send from the answer to this request for turns.
    pub fn awaiting_reply(self, reply_request: Option<RequestId>) -> Self {
        Self {
            reply_request,
            ..self
        }
    }

    pub fn with_forwarded_text(self, forwarded_text: String) -> Self {
        Self {
            forwarded_text,
            ..self
        }
    }

    /// Rebuilds the entries from the model, filters them by the query, and keeps the selection.
    pub fn refresh(&mut self, ui: &Ui, model: &Model, prefs: &Prefs) {
        let contents = ListContents {
            ui,
            model,
            prefs,
            pane: model.pane(self.pane),
            toggled_restorable: &self.toggled_restorable,
            forwarded_text: &self.forwarded_text,
        };
        self.title = contents.title(self.kind);
        self.intro = contents.intro(self.kind).unwrap_or_default();
        self.entries = contents.entries(self.kind);
        let query = self.query.text();
        if !query.trim().is_empty() {
            self.entries = search(
                std::mem::take(&mut self.entries),
                query.trim(),
                &prefs.recent,
            );
            let panes = contents.target_panes(self.kind);
            if self.entries.is_empty()
                && !panes.is_empty()
                && (self.kind.tracks_recent() || self.kind == ListKind::Broadcast)
            {
                let write = UiCommand::ComposeWithText {
                    panes,
                    text: query,
                    saved_as: None,
                };
                self.entries.push(ListEntry::new(
                    "Nothing matches",
                    "write",
                    "Write it as a cue…",
                    write,
                ));
            }
        }
        if !self
            .selected_key
            .clone()
            .is_some_and(|key| self.select_key(&key))
        {
            self.select_index(self.selected_index);
        }
    }

    pub fn selected_entry(&self) -> Option<&ListEntry> {
        self.entries.get(self.selected_index)
    }

    /// Selects the entry with this key. Returns false if there is none.
    pub fn select_key(&mut self, key: &str) -> bool {
        let found = self.entries.iter().position(|entry| entry.key == key);
        found.inspect(|&index| self.select_index(index)).is_some()
    }

    fn select_index(&mut self, index: usize) {
        self.selected_index = index.min(self.entries.len().saturating_sub(1));
        self.selected_key = self.selected_entry().map(|entry| entry.key.clone());
    }

    /// Returns the search field for editing, if the list has one, and resets the selection to the
    /// top.
    pub fn edit_query(&mut self) -> Option<&mut TextField> {
        self.kind.has_search().then(|| {
            (self.selected_index, self.selected_key, self.offset) = (0, None, 0);
            &mut self.query
        })
    }

    /// Runs the selected entry.
    fn accept(&mut self, cx: &mut Context) -> Reaction {
        let Some(entry) = self.selected_entry().cloned() else {
            return Reaction::Stay;
        };
        if self.kind == ListKind::Palette {
            cx.source = Source::Palette;
        }
        if let UiCommand::ToggleRestore(pane) = entry.ui_command {
            if !self.toggled_restorable.remove(&pane) {
                self.toggled_restorable.insert(pane);
            }
            return Reaction::Stay;
        }
        if entry.keeps_list_open {
            return Reaction::Run(entry.ui_command);
        }
        if self.kind.tracks_recent() {
            push_recent(&mut cx.prefs.recent, entry.key);
        }
        Reaction::CloseAllAndRun(entry.ui_command)
    }
}

impl Component for List {
    fn update(&mut self, cx: &mut Context) {
        self.refresh(cx.ui, cx.model, cx.prefs);
    }

    fn draw(&self, p: &mut Painter, ui: &Ui, model: &Model) -> ScrollState {
        list_view::draw(
            p,
            overlay_bounds(self.anchor, ui, model),
            self,
            model.config,
        )
    }

    fn store_layout(&mut self, frame_layout: &FrameLayout) {
        self.offset = frame_layout.component.offset;
        self.page_rows = frame_layout.component.rows.max(2) - 1;
        for (_, target) in &frame_layout.targets {
            if let ClickTarget::Component(ComponentPart::Field(_, area)) = target {
                self.query.store_layout(*area);
            }
        }
    }

    fn click(&mut self, part: ComponentPart, _at: Position, cx: &mut Context) -> Reaction {
        match part {
            ComponentPart::Button(ui_command) => Reaction::Run(ui_command),
            ComponentPart::ListRow(key) if self.select_key(&key) => {
                self.key(Some(MenuKey::Accept), None, cx)
            }
            _ => Reaction::Stay,
        }
    }

    fn hover(&mut self, part: &ComponentPart) {
        if let ComponentPart::ListRow(key) = part {
            self.select_key(key);
        }
    }

    fn wheel(&mut self, lines_down: isize, _model: &Model) {
        self.offset = self.offset.saturating_add_signed(lines_down);
        self.scrolls_to_selection = false;
    }

    fn paste(&mut self, text: &str, cx: &mut Context) -> Reaction {
        if let Some(query) = self.edit_query() {
            query.paste(text, cx);
        }
        Reaction::Stay
    }

    fn awaits_answer(&self, id: RequestId) -> bool {
        self.reply_request == Some(id)
    }

    fn answer(
        &mut self,
        _id: RequestId,
        result: &Result<Answer, Fault>,
        cx: &mut Context,
    ) -> Reaction {
        match result {
            Ok(Answer::Turns(page)) => {
                let reply = page.turns.iter().find_map(|turn| turn.reply.clone());
                self.forwarded_text = reply.unwrap_or_default();
            }
            Ok(_) => {}
            Err(fault) => cx.show_message(format!("The last reply cannot be read: {fault}")),
        }
        Reaction::Stay
    }

    fn anchor(&self) -> Option<Position> {
        self.anchor
    }

    fn previewed_theme(&self) -> Option<&str> {
        match self.kind {
            ListKind::Themes => self.selected_entry().map(|entry| entry.key.as_str()),
            _ => None,
        }
    }

    fn key(&mut self, name: Option<MenuKey>, key: Option<&Key>, cx: &mut Context) -> Reaction {
        self.scrolls_to_selection = true;
        let total = self.entries.len().max(1);
        let buttons = self
            .selected_entry()
            .map_or(&[][..], |entry| &entry.buttons);
        if let Some(tool) = buttons.iter().find(|tool| Some(tool.key) == name) {
            return Reaction::Run(tool.ui_command.clone());
        }
        match name {
            Some(MenuKey::Accept) => return self.accept(cx),
            Some(MenuKey::Up | MenuKey::Previous) => {
                self.select_index((self.selected_index + total - 1) % total)
            }
            Some(MenuKey::Down | MenuKey::Next) => {
                self.select_index((self.selected_index + 1) % total)
            }
            Some(MenuKey::PageUp) => {
                self.select_index(self.selected_index.saturating_sub(self.page_rows))
            }
            Some(MenuKey::PageDown) => self.select_index(self.selected_index + self.page_rows),
            Some(_) => {}
            None => {
                if let Some((key, query)) = key.zip(self.edit_query()) {
                    query.key(key);
                }
            }
        }
        Reaction::Stay
    }
}
