//! The Changes view: a pane's diff, file by file, with the person's notes.

mod diff_layout;
mod draw;
mod reading;

use std::sync::Arc;
use std::time::Duration;

use diff_layout::{DiffLayout, DiffRow};
use ratatui::layout::Position;
use reading::NoteReading;

use super::view_parts::{RowCursor, SearchBox};
use super::{Component, Form, Reaction, pane_area};
use crate::protocol::{
    self, Answer, ChangesCommand, Diff, Fault, FileDiff, Note, Opened, PaneCommand, PaneDetails,
    PaneId, RequestId, ReviewProgress, Scope, Status, Uptime,
};
use crate::term::Key;
use crate::ui::action::Action;
use crate::ui::command::{ComponentPart, UiCommand};
use crate::ui::context::Context;
use crate::ui::effect::{ClipboardContent, pane_command};
use crate::ui::keys::{MenuKey, ViewKey};
use crate::ui::paint::{FrameLayout, Painter, ScrollState};
use crate::ui::requests::OnAnswer;
use crate::ui::{Model, Ui};

/// How often the diff is fetched again while the agent is working.
const DIFF_REFRESH_INTERVAL: Duration = Duration::from_secs(3);
/// The diffs that the view's tabs switch between, with their labels.
const SCOPES: [(Scope, &str); 3] = [
    (Scope::Branch, "Branch"),
    (Scope::Uncommitted, "Uncommitted"),
    (Scope::LastTurn, "Last turn"),
];

/// The view that shows a pane's diff one file at a time, and lets the user write notes on it.
pub struct ChangesView {
    pane: PaneId,
    /// Which diff is shown, such as the whole branch or the last turn.
    scope: Scope,
    /// The diff, or the error from fetching it. `None` until the first answer.
    diff: Option<Result<Arc<Diff>, String>>,
    diff_request: Option<RequestId>,
    /// The pending request that opens a file in the editor.
    editor_request: Option<RequestId>,
    /// When the diff was last fetched, with the pane's status and diff stats at that time.
    last_fetch: Option<(Uptime, Status, Option<protocol::Changes>)>,
    /// The index of the file that is shown.
    file_index: usize,
    diff_layout: DiffLayout,
    /// The notes and the width from which `diff_layout` was built. `None` forces a rebuild.
    layout_inputs: Option<(Arc<ReviewProgress>, u16)>,
    cursor: RowCursor,
    /// The row where the selection began. The cursor is its other end.
    selection_anchor: Option<usize>,
    /// How many columns the code is scrolled to the right.
    horizontal_scroll: usize,
    /// Whether keys move in the file list. In a narrow pane, the list is then shown instead of the
    /// diff.
    is_list_focused: bool,
    is_list_hovered: bool,
    search: SearchBox,
    reading: NoteReading,
}

impl ChangesView {
    pub fn new(pane: PaneId, scope: Scope) -> Self {
        Self {
            pane,
            scope,
            diff: None,
            diff_request: None,
            editor_request: None,
            last_fetch: None,
            file_index: 0,
            diff_layout: DiffLayout::default(),
            layout_inputs: None,
            cursor: RowCursor::default(),
            selection_anchor: None,
            horizontal_scroll: 0,
            is_list_focused: false,
            is_list_hovered: false,
            search: SearchBox::default(),
            reading: NoteReading::default(),
        }
    }

    fn files(&self) -> &[FileDiff] {
        self.diff
            .iter()
            .flatten()
            .next()
            .map_or(&[], |diff| &diff.files)
    }

    /// Builds a changes command for this view's pane.
    fn command(&self, command: ChangesCommand) -> protocol::Command {
        pane_command(self.pane, PaneCommand::Changes(command))
    }

    /// Fetches the diff if it may have changed, unless lines are selected or a fetch is in
    /// progress.
    fn refresh_if_stale(&mut self, pane: &PaneDetails, cx: &mut Context) {
        let (info, now) = (&pane.info, cx.model.now);
        let is_stale = self.last_fetch.is_none_or(|(at, status, changes)| {
            let has_changed = status != info.status || changes.is_some() && changes != info.changes;
            self.selection_anchor.is_none()
                && (has_changed || status == Status::Working && now >= at + DIFF_REFRESH_INTERVAL)
        });
        if is_stale && self.diff_request.is_none() {
            self.last_fetch = Some((now, info.status, info.changes));
            self.diff_request = Some(cx.send_then(
                self.command(ChangesCommand::Diff(self.scope)),
                OnAnswer::IgnoreError,
            ));
        }
    }

    /// Rebuilds the current file's rows if the file, the notes or the width have changed.
    fn lay_out(&mut self, cx: &Context) {
        let Some(pane) = cx.model.pane(self.pane) else {
            return;
        };
        let columns = draw::diff_columns(pane_area(self.pane, cx.ui, cx.model).width);
        if self
            .layout_inputs
            .as_ref()
            .is_some_and(|(review, width)| Arc::ptr_eq(review, &pane.review) && *width == columns)
        {
            return;
        }
        let before = self
            .layout_inputs
            .replace((Arc::clone(&pane.review), columns));
        // A new note from a pull request may be on a file that the diff does not list yet.
        let is_unlisted = |path: &String| self.files().iter().all(|file| file.path != *path);
        if before
            .as_ref()
            .is_some_and(|it| it.0.last_note != pane.review.last_note)
            && pane
                .review
                .notes
                .iter()
                .any(|kept| is_unlisted(&kept.note.path))
        {
            self.last_fetch = None;
        }
        let place = before
            .filter(|before| before.1 != columns)
            .and_then(|_| self.cursor_bookmark());
        let diff_layout = |file: &FileDiff| {
            DiffLayout::new(
                file,
                &pane.review.notes,
                columns,
                draw::is_side_by_side(file, columns),
            )
        };
        self.diff_layout = self
            .files()
            .get(self.file_index)
            .map(diff_layout)
            .unwrap_or_default();
        self.cursor.step(0, self.diff_layout.rows.len());
        self.restore_cursor(place);
    }

    /// Records the cursor's line as an empty note, so that the line can be found again after the
    /// diff changes.
    fn cursor_bookmark(&self) -> Option<Note> {
        let (file, row) = (self.files().get(self.file_index)?, self.cursor.row);
        Some(self.diff_layout.new_note(file, row..row + 1)).filter(|place| !place.quote.is_empty())
    }

    /// Moves the cursor back to a bookmarked line, at the same height on screen.
    fn restore_cursor(&mut self, place: Option<Note>) {
        if let Some((place, file)) = place.zip(self.files().get(self.file_index))
            && place.path == file.path
            && let Some(row) = self.diff_layout.row_of(file, &place)
        {
            self.cursor.top = (self.cursor.top + row).saturating_sub(self.cursor.row);
            self.cursor.row = row;
        }
    }

    /// Switches to a file and lays it out at once.
    fn show_file(&mut self, file: usize, cx: &Context) {
        self.select_file(file);
        self.lay_out(cx);
    }

    /// Switches to a file, and leaves its layout for the next update.
    fn select_file(&mut self, file: usize) {
        self.file_index = file.min(self.files().len().saturating_sub(1));
        self.cursor.jump(0);
        self.selection_anchor = None;
        self.horizontal_scroll = 0;
        self.layout_inputs = None;
    }

    fn show_scope(&mut self, scope: Scope) {
        *self = Self {
            search: std::mem::take(&mut self.search),
            reading: std::mem::take(&mut self.reading),
            ..Self::new(self.pane, scope)
        };
    }

    /// Moves the cursor down `by` rows, or files if the list is focused. Past either end of a file,
    /// it goes to the adjacent file.
    fn move_cursor(&mut self, by: isize, cx: &Context) {
        let rows = self.diff_layout.rows.len();
        let is_free = self.selection_anchor.is_none() && by.unsigned_abs() < isize::MAX as usize;
        if self.is_list_focused {
            self.show_file(self.file_index.saturating_add_signed(by), cx);
        } else if is_free
            && by > 0
            && self.cursor.row + 1 >= rows
            && self.file_index + 1 < self.files().len()
        {
            self.show_file(self.file_index + 1, cx);
        } else if is_free && by < 0 && self.cursor.row == 0 && self.file_index > 0 {
            self.show_file(self.file_index - 1, cx);
            self.cursor.step(isize::MAX, self.diff_layout.rows.len());
        } else {
            self.cursor.step(by, rows);
        }
    }

    /// Returns the selected rows, or only the cursor's row if nothing is selected.
    fn selection(&self) -> std::ops::Range<usize> {
        let other = self.selection_anchor.unwrap_or(self.cursor.row);
        other.min(self.cursor.row)..other.max(self.cursor.row) + 1
    }

    /// Jumps to the next or previous match in any file's path or diff, wrapping around.
    fn find(&mut self, is_forward: bool, cx: &mut Context) {
        let (Some(phrase), Some(Ok(diff))) = (self.search.phrase.clone(), self.diff.clone()) else {
            return;
        };
        let (start, from, count) = (self.file_index, self.cursor.row, diff.files.len());
        // The first file is visited twice: once after the cursor, and at the end before it.
        let visits = if count == 0 { 0 } else { count + 1 };
        for step in 0..visits {
            let index = (start + if is_forward { step } else { count - step }) % count;
            let file = &diff.files[index];
            let is_named = step > 0 && phrase.find(&file.path).is_some();
            if !is_named && phrase.find(&file.hunks).is_none() {
                continue;
            }
            if index != self.file_index {
                self.show_file(index, cx);
            }
            let has_match = |row: &usize| {
                self.diff_layout.rows[*row].lines().any(|line| {
                    phrase
                        .find(&file.hunks[self.diff_layout.lines[line].text.clone()])
                        .is_some()
                })
            };
            let mut rows = (0..self.diff_layout.rows.len())
                .filter(|row| step > 0 || *row != from && (*row > from) == is_forward);
            let found = if is_forward {
                rows.find(has_match)
            } else {
                rows.rfind(has_match)
            };
            if let Some(row) = found.or(is_named.then_some(0)) {
                let text = |line: usize| &file.hunks[self.diff_layout.lines[line].text.clone()];
                let lines = self
                    .diff_layout
                    .rows
                    .get(row)
                    .into_iter()
                    .flat_map(DiffRow::lines);
                let column = lines
                    .map(text)
                    .find_map(|text| Some(text[..phrase.find(text)?].chars().count()));
                let room = self
                    .layout_inputs
                    .as_ref()
                    .map_or(0, |layout_inputs| usize::from(layout_inputs.1) / 3);
                self.horizontal_scroll = column
                    .filter(|column| *column > room)
                    .map_or(0, |column| column - room / 2);
                return self.cursor.jump(row);
            }
        }
        let unread = diff
            .files
            .iter()
            .filter(|file| file.hunks.is_empty() && file.added + file.removed > 0)
            .count();
        cx.show_message(match unread {
            0 => format!("“{}” is not in these changes", phrase.0),
            _ => format!(
                "“{}” was not found. Too large to search: {}",
                phrase.0,
                crate::ui::text::pluralize(unread, "file")
            ),
        });
    }

    fn run_view_key(&mut self, key: ViewKey, cx: &mut Context) -> Reaction {
        let Some(pane) = cx.model.pane(self.pane) else {
            return Reaction::Close;
        };
        match key {
            ViewKey::Leave => return Reaction::Close,
            ViewKey::Land => {
                return Reaction::Run(UiCommand::RunAction(Action::Land, Some(self.pane)));
            }
            ViewKey::Scope => {
                let place = SCOPES.iter().position(|scope| scope.0 == self.scope);
                self.show_scope(SCOPES[place.map_or(0, |place| (place + 1) % SCOPES.len())].0);
            }
            ViewKey::Refresh => self.last_fetch = None,
            ViewKey::Files => self.is_list_focused ^= true,
            ViewKey::Search => self.search.open(),
            ViewKey::NextMatch | ViewKey::PreviousMatch => self.find(key == ViewKey::NextMatch, cx),
            ViewKey::Left => self.horizontal_scroll = self.horizontal_scroll.saturating_sub(16),
            ViewKey::Right => self.horizontal_scroll += 16,
            ViewKey::Select => {
                self.selection_anchor = self.selection_anchor.xor(Some(self.cursor.row))
            }
            ViewKey::Send => return self.send_notes(pane, cx),
            _ => return self.run_file_key(key, pane, cx),
        }
        Reaction::Stay
    }

    /// Sends the person's notes and those that they have read. With none, goes to an unread one.
    fn send_notes(&mut self, pane: &PaneDetails, cx: &mut Context) -> Reaction {
        let (notes, read, source) = (&pane.review.notes, self.reading.read_notes(), cx.source);
        if notes.iter().any(|kept| kept.is_sendable(&read)) {
            let unread = notes
                .iter()
                .filter(|kept| !kept.is_queued() && !kept.is_sendable(&read))
                .count();
            if unread > 0 {
                cx.show_message(format!(
                    "Not sent: {}",
                    crate::ui::text::pluralize(unread, "unread note")
                ));
            }
            // A machine with 0.2.0 has no notes by others, and knows only `SendNotes`.
            let command = if notes.iter().any(|kept| kept.origin.is_some()) {
                ChangesCommand::SendReadNotes { source, read }
            } else {
                ChangesCommand::SendNotes(source)
            };
            return Reaction::CloseAndRun(UiCommand::Send(self.command(command)));
        }
        let Some(unread) = notes.iter().find(|kept| !kept.is_queued()) else {
            cx.show_message("There is no note to send");
            return Reaction::Stay;
        };
        cx.show_message("Notes by others are sent once you have read them to the end");
        if let Some(file) = self
            .files()
            .iter()
            .position(|file| file.path == unread.note.path)
        {
            self.is_list_focused = false;
            self.show_file(file, cx);
            let is_unread = |row: &DiffRow| matches!(row, DiffRow::Note(id, _) if *id == unread.id);
            self.cursor.jump(
                self.diff_layout
                    .rows
                    .iter()
                    .position(is_unread)
                    .unwrap_or(0),
            );
        }
        Reaction::Stay
    }

    /// Runs a view key that acts on the current file or lines.
    fn run_file_key(&mut self, key: ViewKey, pane: &PaneDetails, cx: &mut Context) -> Reaction {
        let Some(file) = self.files().get(self.file_index) else {
            return Reaction::Stay;
        };
        let kept = match self.diff_layout.rows.get(self.cursor.row) {
            Some(DiffRow::Note(id, _)) if self.selection_anchor.is_none() => {
                pane.review.notes.iter().find(|kept| kept.id == *id)
            }
            _ => None,
        };
        match (key, kept) {
            (ViewKey::Note, Some(kept)) => {
                return Reaction::Open(Box::new(Form::note(
                    self.pane,
                    Some(kept.id),
                    kept.note.clone(),
                )));
            }
            (ViewKey::Note, None) => {
                let note = self.diff_layout.new_note(file, self.selection());
                self.selection_anchor = None;
                return Reaction::Open(Box::new(Form::note(self.pane, None, note)));
            }
            (ViewKey::Remove, Some(kept)) => {
                let remove = UiCommand::Send(self.command(ChangesCommand::RemoveNote(kept.id)));
                return Reaction::Run(remove.with_confirmation(
                    "Delete the note?".into(),
                    kept.note.text.clone(),
                    "Delete",
                ));
            }
            (ViewKey::Edit, _) if self.editor_request.is_none() => {
                let edit = self.command(ChangesCommand::Edit {
                    path: file.path.clone(),
                    line: self.diff_layout.line_number_at(self.cursor.row),
                });
                let show = OnAnswer::ShowNewPane {
                    split: None,
                    choices: None,
                };
                self.editor_request = Some(cx.send_then(edit, show));
            }
            (ViewKey::Copy, _) => {
                let note = self.diff_layout.new_note(file, self.selection());
                cx.copy(ClipboardContent::Text(note.lines().join("\n")), None);
                self.selection_anchor = None;
            }
            (ViewKey::Seen, _) => {
                let version = (!is_seen(file, pane)).then(|| file.version.clone());
                let next = version.as_ref().and_then(|_| {
                    (self.file_index + 1..self.files().len())
                        .find(|index| !is_seen(&self.files()[*index], pane))
                });
                cx.send(self.command(ChangesCommand::See {
                    path: file.path.clone(),
                    version,
                }));
                if let Some(next) = next {
                    self.show_file(next, cx);
                }
            }
            _ => {}
        }
        Reaction::Stay
    }
}

/// Whether the user has marked this version of the file as seen.
fn is_seen(file: &FileDiff, pane: &PaneDetails) -> bool {
    pane.review.seen.get(&file.path) == Some(&file.version)
}

impl Component for ChangesView {
    fn update(&mut self, cx: &mut Context) {
        if let Some(pane) = cx.model.pane(self.pane) {
            self.lay_out(cx);
            self.refresh_if_stale(pane, cx);
        }
    }

    fn draw(&self, p: &mut Painter, ui: &Ui, model: &Model) -> ScrollState {
        draw::draw(self, p, ui, model)
    }

    fn store_layout(&mut self, frame_layout: &FrameLayout) {
        self.cursor.store_layout(frame_layout);
        self.reading.record_frame(&self.diff_layout.rows);
    }

    fn key(&mut self, name: Option<MenuKey>, key: Option<&Key>, cx: &mut Context) -> Reaction {
        self.lay_out(cx);
        if self.search.field.is_some() {
            if self.search.key(name, key) {
                self.find(true, cx);
            }
            return Reaction::Stay;
        }
        let view_key = key.and_then(|key| ViewKey::for_key(key, cx.model.config));
        match (name, self.cursor.motion(name, view_key), view_key) {
            (_, Some(by), _) => self.move_cursor(by, cx),
            (Some(MenuKey::Next), ..) => self.show_file(self.file_index + 1, cx),
            (Some(MenuKey::Previous), ..) => self.show_file(self.file_index.saturating_sub(1), cx),
            (Some(MenuKey::MoveUp | MenuKey::MoveDown), ..) => {
                self.selection_anchor.get_or_insert(self.cursor.row);
                self.move_cursor(if name == Some(MenuKey::MoveUp) { -1 } else { 1 }, cx);
            }
            (Some(MenuKey::Accept), ..) if self.is_list_focused => self.is_list_focused = false,
            (Some(MenuKey::Accept), ..) => return self.run_view_key(ViewKey::Note, cx),
            (.., Some(view_key)) => return self.run_view_key(view_key, cx),
            _ => {}
        }
        Reaction::Stay
    }

    fn click(&mut self, part: ComponentPart, _at: Position, cx: &mut Context) -> Reaction {
        match part {
            ComponentPart::ViewKey(key, row) => {
                self.cursor.row = row.unwrap_or(self.cursor.row);
                return self.run_view_key(key, cx);
            }
            ComponentPart::DiffScope(scope) => self.show_scope(scope),
            ComponentPart::ChangedFile(file) => {
                self.is_list_focused = false;
                self.show_file(file, cx);
            }
            ComponentPart::ViewRow(row) => {
                self.cursor.row = row;
                self.selection_anchor = None;
                self.is_list_focused = false;
            }
            _ => {}
        }
        Reaction::Stay
    }

    fn drag(&mut self, part: &ComponentPart) {
        if let ComponentPart::ViewRow(row) = part {
            self.selection_anchor.get_or_insert(self.cursor.row);
            self.cursor.row = *row;
        }
    }

    fn hover(&mut self, part: &ComponentPart) {
        self.is_list_hovered = matches!(part, ComponentPart::ChangedFile(_));
    }

    fn wheel(&mut self, lines_down: isize, _model: &Model) {
        if self.is_list_focused || self.is_list_hovered {
            self.select_file(self.file_index.saturating_add_signed(lines_down.signum()));
        } else {
            self.cursor.wheel(lines_down, self.diff_layout.rows.len());
        }
    }

    fn paste(&mut self, text: &str, cx: &mut Context) -> Reaction {
        if let Some(field) = &mut self.search.field {
            field.paste(text, cx);
        }
        Reaction::Stay
    }

    fn intercept_close(&mut self, _cx: &mut Context) -> bool {
        self.search.field.take().is_some()
            || self.selection_anchor.take().is_some()
            || std::mem::take(&mut self.is_list_focused)
            || self.search.phrase.take().is_some()
    }

    fn awaits_answer(&self, id: RequestId) -> bool {
        [self.diff_request, self.editor_request].contains(&Some(id))
    }

    fn answer(
        &mut self,
        id: RequestId,
        result: &Result<Answer, Fault>,
        cx: &mut Context,
    ) -> Reaction {
        if self
            .editor_request
            .take_if(|editor_request| *editor_request == id)
            .is_some()
        {
            match result {
                Ok(Answer::Opened(Opened { pane, .. })) => {
                    // A suspended component receives no answers, so fetch again when it comes back.
                    (self.last_fetch, self.diff_request) = (None, None);
                    return Reaction::SuspendFor(*pane);
                }
                other => cx.show_warning(other.clone().err().unwrap_or(Fault::Bug).to_string()),
            }
            return Reaction::Stay;
        }
        self.diff_request = None;
        if let Some((at, ..)) = &mut self.last_fetch {
            *at = cx.model.now;
        }
        // Discard the new diff while lines are selected, so that they do not change under the user.
        if self.selection_anchor.is_some() {
            return Reaction::Stay;
        }
        let place = self.cursor_bookmark();
        let shown = self
            .files()
            .get(self.file_index)
            .map(|file| file.path.clone());
        self.diff = Some(match result {
            Ok(Answer::Diff(diff)) => Ok(Arc::clone(diff)),
            other => Err(other.clone().err().unwrap_or(Fault::Bug).to_string()),
        });
        match self
            .files()
            .iter()
            .position(|file| Some(&file.path) == shown.as_ref())
        {
            Some(same) => self.file_index = same,
            None => self.select_file(self.file_index),
        }
        self.layout_inputs = None;
        self.lay_out(cx);
        self.restore_cursor(place);
        Reaction::Stay
    }

    fn pane(&self) -> Option<PaneId> {
        Some(self.pane)
    }

    fn toggled_by(&self) -> Option<Action> {
        Some(Action::Changes)
    }
}
