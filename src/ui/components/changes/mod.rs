//! The Changes view: a pane's diff, file by file, with the person's notes.

mod draw;
mod sheet;

use std::sync::Arc;
use std::time::Duration;

use ratatui::layout::Position;
use sheet::{Row, Sheet};

use super::reader::{Cursor, Finder};
use super::{Component, Form, Reaction, pane_area};
use crate::protocol::{
    self, Answer, ChangesCommand, Diff, Fault, FileDiff, Note, Opened, PaneCommand, PaneDetails,
    PaneId, RequestId, ReviewProgress, Scope, Status, Uptime,
};
use crate::term::Key;
use crate::ui::action::Action;
use crate::ui::command::{Part, UiCommand};
use crate::ui::context::Context;
use crate::ui::effect::{Clip, to_pane};
use crate::ui::keys::{MenuKey, ViewKey};
use crate::ui::paint::{Drawn, Painter, Scroll};
use crate::ui::requests::Sequel;
use crate::ui::{Model, Ui};

/// How often the diff is read again while the agent works.
const WHILE_BUSY: Duration = Duration::from_secs(3);
const SCOPES: [(Scope, &str); 3] = [
    (Scope::Branch, "Branch"),
    (Scope::Uncommitted, "Uncommitted"),
    (Scope::LastTurn, "Last turn"),
];

pub struct Changes {
    pane: PaneId,
    scope: Scope,
    /// `None` until the first answer.
    diff: Option<Result<Arc<Diff>, String>>,
    request: Option<RequestId>,
    /// The request that opens the editor.
    editing: Option<RequestId>,
    /// When the diff was last read, and how the pane stood then.
    read: Option<(Uptime, Status, Option<protocol::Changes>)>,
    file: usize,
    sheet: Sheet,
    /// The notes and the width that `sheet` was made for.
    laid_out: Option<(Arc<ReviewProgress>, u16)>,
    cursor: Cursor,
    /// The other end of the selection.
    mark: Option<usize>,
    shift: usize,
    /// The keys move in the list of files, which in a narrow pane takes the diff's place.
    in_list: bool,
    is_list_hovered: bool,
    finder: Finder,
}

impl Changes {
    pub fn new(pane: PaneId, scope: Scope) -> Self {
        Self {
            pane,
            scope,
            diff: None,
            request: None,
            editing: None,
            read: None,
            file: 0,
            sheet: Sheet::default(),
            laid_out: None,
            cursor: Cursor::default(),
            mark: None,
            shift: 0,
            in_list: false,
            is_list_hovered: false,
            finder: Finder::default(),
        }
    }

    fn files(&self) -> &[FileDiff] {
        self.diff
            .iter()
            .flatten()
            .next()
            .map_or(&[], |diff| &diff.files)
    }

    fn command(&self, command: ChangesCommand) -> protocol::Command {
        to_pane(self.pane, PaneCommand::Changes(command))
    }

    fn keep_fresh(&mut self, pane: &PaneDetails, cx: &mut Context) {
        let (info, now) = (&pane.info, cx.model.now);
        let is_stale = self.read.is_none_or(|(at, status, changes)| {
            let has_changed = status != info.status || changes.is_some() && changes != info.changes;
            self.mark.is_none()
                && (has_changed || status == Status::Working && now >= at + WHILE_BUSY)
        });
        if is_stale && self.request.is_none() {
            self.read = Some((now, info.status, info.changes));
            self.request = Some(cx.send_then(
                self.command(ChangesCommand::Diff(self.scope)),
                Sequel::Silence,
            ));
        }
    }

    fn lay_out(&mut self, cx: &Context) {
        let Some(pane) = cx.model.pane(self.pane) else {
            return;
        };
        let columns = draw::diff_columns(pane_area(self.pane, cx.ui, cx.model).width);
        if self
            .laid_out
            .as_ref()
            .is_some_and(|(reading, width)| Arc::ptr_eq(reading, &pane.review) && *width == columns)
        {
            return;
        }
        let before = self.laid_out.replace((Arc::clone(&pane.review), columns));
        let place = before
            .filter(|before| before.1 != columns)
            .and_then(|_| self.place());
        let sheet = |file: &FileDiff| {
            Sheet::new(
                file,
                &pane.review.notes,
                columns,
                draw::is_side_by_side(file, columns),
            )
        };
        self.sheet = self.files().get(self.file).map(sheet).unwrap_or_default();
        self.cursor.step(0, self.sheet.rows.len());
        self.return_to(place);
    }

    /// The cursor keeps to its line as a note would.
    fn place(&self) -> Option<Note> {
        let (file, row) = (self.files().get(self.file)?, self.cursor.row);
        Some(self.sheet.note_on(file, row..row + 1)).filter(|place| !place.quote.is_empty())
    }

    fn return_to(&mut self, place: Option<Note>) {
        if let Some((place, file)) = place.zip(self.files().get(self.file))
            && place.path == file.path
            && let Some(row) = self.sheet.row_of(file, &place)
        {
            self.cursor.top = (self.cursor.top + row).saturating_sub(self.cursor.row);
            self.cursor.row = row;
        }
    }

    fn show_file(&mut self, file: usize, cx: &Context) {
        self.choose_file(file);
        self.lay_out(cx);
    }

    fn choose_file(&mut self, file: usize) {
        self.file = file.min(self.files().len().saturating_sub(1));
        self.cursor.jump(0);
        self.mark = None;
        self.shift = 0;
        self.laid_out = None;
    }

    fn show_scope(&mut self, scope: Scope) {
        *self = Self {
            finder: std::mem::take(&mut self.finder),
            ..Self::new(self.pane, scope)
        };
    }

    /// From a file's last row it goes on to the next file.
    fn step(&mut self, by: isize, cx: &Context) {
        let rows = self.sheet.rows.len();
        let is_free = self.mark.is_none() && by.unsigned_abs() < isize::MAX as usize;
        if self.in_list {
            self.show_file(self.file.saturating_add_signed(by), cx);
        } else if is_free
            && by > 0
            && self.cursor.row + 1 >= rows
            && self.file + 1 < self.files().len()
        {
            self.show_file(self.file + 1, cx);
        } else if is_free && by < 0 && self.cursor.row == 0 && self.file > 0 {
            self.show_file(self.file - 1, cx);
            self.cursor.step(isize::MAX, self.sheet.rows.len());
        } else {
            self.cursor.step(by, rows);
        }
    }

    fn selection(&self) -> std::ops::Range<usize> {
        let other = self.mark.unwrap_or(self.cursor.row);
        other.min(self.cursor.row)..other.max(self.cursor.row) + 1
    }

    /// Goes round all files, and ends where it began.
    fn find(&mut self, is_forward: bool, cx: &mut Context) {
        let (Some(phrase), Some(Ok(diff))) = (self.finder.phrase.clone(), self.diff.clone()) else {
            return;
        };
        let (start, from, count) = (self.file, self.cursor.row, diff.files.len());
        for step in (0..=count).filter(|_| count > 0) {
            let index = (start + if is_forward { step } else { count - step }) % count;
            let file = &diff.files[index];
            let is_named = step > 0 && phrase.find(&file.path).is_some();
            if !is_named && phrase.find(&file.hunks).is_none() {
                continue;
            }
            if index != self.file {
                self.show_file(index, cx);
            }
            let has_it = |row: &usize| {
                self.sheet.rows[*row].lines().any(|line| {
                    phrase
                        .find(&file.hunks[self.sheet.lines[line].text.clone()])
                        .is_some()
                })
            };
            let mut rows = (0..self.sheet.rows.len())
                .filter(|row| step > 0 || *row != from && (*row > from) == is_forward);
            let found = if is_forward {
                rows.find(has_it)
            } else {
                rows.rfind(has_it)
            };
            if let Some(row) = found.or(is_named.then_some(0)) {
                let text = |line: usize| &file.hunks[self.sheet.lines[line].text.clone()];
                let lines = self.sheet.rows.get(row).into_iter().flat_map(Row::lines);
                let column = lines
                    .map(text)
                    .find_map(|text| Some(text[..phrase.find(text)?].chars().count()));
                let room = self
                    .laid_out
                    .as_ref()
                    .map_or(0, |laid_out| usize::from(laid_out.1) / 3);
                self.shift = column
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
        cx.tell(match unread {
            0 => format!("“{}” is not in these changes", phrase.0),
            _ => format!(
                "“{}” was not found. Too large to search: {}",
                phrase.0,
                crate::ui::text::count(unread, "file")
            ),
        });
    }

    fn act(&mut self, key: ViewKey, cx: &mut Context) -> Reaction {
        let Some(pane) = cx.model.pane(self.pane) else {
            return Reaction::Close;
        };
        match key {
            ViewKey::Leave => return Reaction::Close,
            ViewKey::Land => return Reaction::Do(UiCommand::Act(Action::Land, Some(self.pane))),
            ViewKey::Scope => {
                let place = SCOPES.iter().position(|scope| scope.0 == self.scope);
                self.show_scope(SCOPES[place.map_or(0, |place| (place + 1) % SCOPES.len())].0);
            }
            ViewKey::Refresh => self.read = None,
            ViewKey::Files => self.in_list ^= true,
            ViewKey::Search => self.finder.open(),
            ViewKey::NextMatch | ViewKey::PreviousMatch => self.find(key == ViewKey::NextMatch, cx),
            ViewKey::Left => self.shift = self.shift.saturating_sub(16),
            ViewKey::Right => self.shift += 16,
            ViewKey::Select => self.mark = self.mark.xor(Some(self.cursor.row)),
            ViewKey::Send if pane.review.notes.iter().all(|kept| kept.is_queued()) => {
                cx.tell("There is no note to send")
            }
            ViewKey::Send => {
                return Reaction::CloseAndDo(UiCommand::Send(
                    self.command(ChangesCommand::SendNotes(cx.source)),
                ));
            }
            _ => return self.act_on_file(key, pane, cx),
        }
        Reaction::Stay
    }

    fn act_on_file(&mut self, key: ViewKey, pane: &PaneDetails, cx: &mut Context) -> Reaction {
        let Some(file) = self.files().get(self.file) else {
            return Reaction::Stay;
        };
        let kept = match self.sheet.rows.get(self.cursor.row) {
            Some(Row::Note(id, _)) if self.mark.is_none() => {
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
                let note = self.sheet.note_on(file, self.selection());
                self.mark = None;
                return Reaction::Open(Box::new(Form::note(self.pane, None, note)));
            }
            (ViewKey::Remove, Some(kept)) => {
                let remove = UiCommand::Send(self.command(ChangesCommand::RemoveNote(kept.id)));
                return Reaction::Do(remove.confirmed(
                    "Delete the note?".into(),
                    kept.note.text.clone(),
                    "Delete",
                ));
            }
            (ViewKey::Edit, _) if self.editing.is_none() => {
                let edit = self.command(ChangesCommand::Edit {
                    path: file.path.clone(),
                    line: self.sheet.number_at(self.cursor.row),
                });
                let show = Sequel::Opened {
                    split: None,
                    choices: None,
                };
                self.editing = Some(cx.send_then(edit, show));
            }
            (ViewKey::Copy, _) => {
                let note = self.sheet.note_on(file, self.selection());
                cx.copy(Clip::Text(note.lines().join("\n")), None);
                self.mark = None;
            }
            (ViewKey::Seen, _) => {
                let version = (!is_seen(file, pane)).then(|| file.version.clone());
                let next = version.as_ref().and_then(|_| {
                    (self.file + 1..self.files().len())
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

fn is_seen(file: &FileDiff, pane: &PaneDetails) -> bool {
    pane.review.seen.get(&file.path) == Some(&file.version)
}

impl Component for Changes {
    fn update(&mut self, cx: &mut Context) {
        if let Some(pane) = cx.model.pane(self.pane) {
            self.keep_fresh(pane, cx);
            self.lay_out(cx);
        }
    }

    fn draw(&self, p: &mut Painter, ui: &Ui, model: &Model) -> Scroll {
        draw::draw(self, p, ui, model)
    }

    fn present(&mut self, drawn: &Drawn) {
        self.cursor.present(drawn);
    }

    fn key(&mut self, name: Option<MenuKey>, key: Option<&Key>, cx: &mut Context) -> Reaction {
        self.lay_out(cx);
        if self.finder.field.is_some() {
            if self.finder.key(name, key) {
                self.find(true, cx);
            }
            return Reaction::Stay;
        }
        let own = key.and_then(|key| ViewKey::of_key(key, cx.model.config));
        match (name, self.cursor.motion(name, own), own) {
            (_, Some(by), _) => self.step(by, cx),
            (Some(MenuKey::Next), ..) => self.show_file(self.file + 1, cx),
            (Some(MenuKey::Previous), ..) => self.show_file(self.file.saturating_sub(1), cx),
            (Some(MenuKey::MoveUp | MenuKey::MoveDown), ..) => {
                self.mark.get_or_insert(self.cursor.row);
                self.step(if name == Some(MenuKey::MoveUp) { -1 } else { 1 }, cx);
            }
            (Some(MenuKey::Accept), ..) if self.in_list => self.in_list = false,
            (Some(MenuKey::Accept), ..) => return self.act(ViewKey::Note, cx),
            (.., Some(own)) => return self.act(own, cx),
            _ => {}
        }
        Reaction::Stay
    }

    fn click(&mut self, part: Part, _at: Position, cx: &mut Context) -> Reaction {
        match part {
            Part::ViewKey(key, row) => {
                self.cursor.row = row.unwrap_or(self.cursor.row);
                return self.act(key, cx);
            }
            Part::Scope(scope) => self.show_scope(scope),
            Part::File(file) => {
                self.in_list = false;
                self.show_file(file, cx);
            }
            Part::Line(row) => {
                self.cursor.row = row;
                self.mark = None;
                self.in_list = false;
            }
            _ => {}
        }
        Reaction::Stay
    }

    fn drag(&mut self, part: &Part) {
        if let Part::Line(row) = part {
            self.mark.get_or_insert(self.cursor.row);
            self.cursor.row = *row;
        }
    }

    fn hover(&mut self, part: &Part) {
        self.is_list_hovered = matches!(part, Part::File(_));
    }

    fn wheel(&mut self, lines_down: isize, _model: &Model) {
        if self.in_list || self.is_list_hovered {
            self.choose_file(self.file.saturating_add_signed(lines_down.signum()));
        } else {
            self.cursor.wheel(lines_down, self.sheet.rows.len());
        }
    }

    fn paste(&mut self, text: &str, cx: &mut Context) -> Reaction {
        if let Some(field) = &mut self.finder.field {
            field.paste(text, cx);
        }
        Reaction::Stay
    }

    fn step_back(&mut self, _cx: &mut Context) -> bool {
        self.finder.field.take().is_some()
            || self.mark.take().is_some()
            || std::mem::take(&mut self.in_list)
            || self.finder.phrase.take().is_some()
    }

    fn awaits(&self, id: RequestId) -> bool {
        [self.request, self.editing].contains(&Some(id))
    }

    fn answer(
        &mut self,
        id: RequestId,
        result: &Result<Answer, Fault>,
        cx: &mut Context,
    ) -> Reaction {
        if self.editing.take_if(|editing| *editing == id).is_some() {
            match result {
                Ok(Answer::Opened(Opened { pane, .. })) => {
                    // No answer reaches it meanwhile.
                    (self.read, self.request) = (None, None);
                    return Reaction::StepAside(*pane);
                }
                other => cx.warn(other.clone().err().unwrap_or(Fault::Bug).to_string()),
            }
            return Reaction::Stay;
        }
        self.request = None;
        if let Some((at, ..)) = &mut self.read {
            *at = cx.model.now;
        }
        // The lines under a selection must stay those that the person chose.
        if self.mark.is_some() {
            return Reaction::Stay;
        }
        let place = self.place();
        let shown = self.files().get(self.file).map(|file| file.path.clone());
        self.diff = Some(match result {
            Ok(Answer::Diff(diff)) => Ok(Arc::clone(diff)),
            other => Err(other.clone().err().unwrap_or(Fault::Bug).to_string()),
        });
        match self
            .files()
            .iter()
            .position(|file| Some(&file.path) == shown.as_ref())
        {
            Some(same) => self.file = same,
            None => self.choose_file(self.file),
        }
        self.laid_out = None;
        self.lay_out(cx);
        self.return_to(place);
        Reaction::Stay
    }

    fn pane(&self) -> Option<PaneId> {
        Some(self.pane)
    }

    fn toggled_by(&self) -> Option<Action> {
        Some(Action::Changes)
    }
}
