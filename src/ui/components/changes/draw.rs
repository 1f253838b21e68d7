//! Draws the Changes view. Syntax highlighting covers only the visible rows and a few above them.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::diff_layout::{DiffLineKind, DiffRow, changed_words};
use super::{ChangesView, DIFF_REFRESH_INTERVAL, SCOPES, is_seen};
use crate::config::Role;
use crate::protocol::{FileDiff, FileKind, PaneDetails, Scope, Status};
use crate::ui::command::{ClickTarget, ComponentPart};
use crate::ui::components::fill_pane;
use crate::ui::components::view_parts::{
    draw_close_button, draw_header_button, draw_scrollbar, view_key_target,
};
use crate::ui::keys::ViewKey;
use crate::ui::paint::{Painter, ScrollState, take_left, take_right};
use crate::ui::regions::{padded, row, split_columns, split_rows};
use crate::ui::syntax::Highlighter;
use crate::ui::text::{ellipsize_start, pluralize, width, wrap};
use crate::ui::{Model, Ui};

const MIN_WIDTH_FOR_FILE_LIST: u16 = 96;
const MIN_WIDTH_FOR_SIDE_BY_SIDE: u16 = 116;
/// How many rows above the screen highlighting starts, to detect an open comment or string.
const HIGHLIGHT_LOOKBACK_ROWS: usize = 40;
/// Only this much of each line gets syntax highlighting.
const MAX_HIGHLIGHTED_BYTES: usize = 1000;

/// Returns the file list's width in a view `columns` wide, or 0 if the list does not fit.
fn list_columns(columns: u16) -> u16 {
    if columns >= MIN_WIDTH_FOR_FILE_LIST {
        (columns / 5).clamp(28, 44)
    } else {
        0
    }
}

/// Returns the width left for the diff in a view `columns` wide.
pub fn diff_columns(columns: u16) -> u16 {
    columns - list_columns(columns)
}

pub fn is_side_by_side(file: &FileDiff, columns: u16) -> bool {
    columns >= MIN_WIDTH_FOR_SIDE_BY_SIDE
        && !matches!(file.kind, FileKind::Added | FileKind::Deleted)
}

pub fn draw(view: &ChangesView, p: &mut Painter, ui: &Ui, model: &Model) -> ScrollState {
    let Some(pane) = model.pane(view.pane) else {
        return ScrollState::default();
    };
    if pane.info.status == Status::Working {
        p.redraw_by(model.now + DIFF_REFRESH_INTERVAL);
    }
    let (head, rest) = split_rows(fill_pane(p, view.pane, ui, model), 1);
    let (body, footer) = split_rows(rest, rest.height.saturating_sub(1));
    draw_header(view, p, head, pane);
    view.search
        .draw_footer(p, footer, &key_hints(view), model.config);
    let mut scroll = ScrollState {
        offset: view.cursor.top,
        rows: usize::from(body.height).saturating_sub(1),
    };
    let Some(file) = view.files().get(view.file_index) else {
        let (message, role) = match &view.diff {
            None => ("Comparing…", Role::Muted),
            Some(Ok(_)) => ("Nothing has changed", Role::Muted),
            Some(Err(why)) => (why.as_str(), Role::Error),
        };
        write_centred(p, body, message, role);
        return scroll;
    };
    let (mut list, diff_layout) = split_columns(body, list_columns(body.width));
    if list.is_empty() && view.is_list_focused {
        draw_file_list(view, p, body, pane);
        return scroll;
    }
    p.fill(
        take_right(&mut list, 1),
        "│",
        p.styles.foreground(Role::Border),
    );
    draw_file_list(view, p, list, pane);
    let (title, rows) = split_rows(diff_layout, 1);
    draw_file_title(view, p, title, file, pane);
    scroll.offset = draw_rows(view, p, rows, file);
    scroll
}

fn key_hints(view: &ChangesView) -> Vec<(ViewKey, &'static str)> {
    let is_on_note = matches!(
        view.diff_layout.rows.get(view.cursor.row),
        Some(DiffRow::Note(..))
    );
    let keys = [
        (
            true,
            ViewKey::Note,
            if is_on_note { "edit note" } else { "note" },
        ),
        (is_on_note, ViewKey::Remove, "delete"),
        (!is_on_note, ViewKey::Select, "select"),
        (view.search.phrase.is_some(), ViewKey::NextMatch, "next"),
        (true, ViewKey::Send, "send"),
        (true, ViewKey::Seen, "seen"),
        (true, ViewKey::Files, "files"),
        (true, ViewKey::Search, "find"),
        (true, ViewKey::Edit, "editor"),
        (true, ViewKey::Scope, "scope"),
        (true, ViewKey::Copy, "copy"),
        (true, ViewKey::Right, "right"),
        (view.horizontal_scroll > 0, ViewKey::Left, "left"),
    ];
    keys.into_iter()
        .filter(|key| key.0)
        .map(|key| (key.1, key.2))
        .collect()
}

fn write_centred(p: &mut Painter, area: Rect, text: &str, role: Role) {
    let lines = wrap(text, area.width.saturating_sub(4));
    for (place, line) in area.rows().skip(usize::from(area.height / 3)).zip(lines) {
        p.write_text(
            &mut padded(place, place.width.saturating_sub(width(&line)) / 2),
            &line,
            role,
        );
    }
}

/// Draws the top row: the scope tabs, the total line counts, and the Send, Land and close buttons.
fn draw_header(view: &ChangesView, p: &mut Painter, mut line: Rect, pane: &PaneDetails) {
    draw_close_button(p, &mut line);
    if pane.worktree.is_some() {
        draw_header_button(p, &mut line, "Land…", view_key_target(ViewKey::Land));
    }
    let unsent = pane
        .review
        .notes
        .iter()
        .filter(|kept| !kept.is_queued())
        .count();
    if unsent > 0 {
        draw_header_button(
            p,
            &mut line,
            &format!("Send {}", pluralize(unsent, "note")),
            view_key_target(ViewKey::Send),
        );
    }
    take_left(&mut line, 1);
    let mut scopes = SCOPES.to_vec();
    if matches!(view.scope, Scope::Turn(_)) {
        scopes.push((view.scope, "That turn"));
    }
    if scopes.iter().map(|scope| width(scope.1) + 2).sum::<u16>() > line.width {
        scopes.retain(|scope| scope.0 == view.scope);
    }
    let is_alone = scopes.len() == 1;
    for (scope, label) in scopes {
        let style = if scope == view.scope {
            p.styles.selected().bold()
        } else {
            p.styles.foreground(Role::Muted)
        };
        p.button_in(
            take_left(&mut line, width(label) + 2),
            label,
            style,
            if is_alone {
                view_key_target(ViewKey::Scope)
            } else {
                ClickTarget::Component(ComponentPart::DiffScope(scope))
            },
        );
    }
    if let Some(Ok(diff)) = &view.diff {
        let base = diff.base.as_ref().map(|base| format!(" against {base}"));
        p.write_text(&mut line, &format!("  +{}", diff.added), Role::Success);
        p.write_text(&mut line, &format!(" −{}", diff.removed), Role::Error);
        p.write_text(&mut line, &base.unwrap_or_default(), Role::Muted);
    }
}

fn draw_line_counts(p: &mut Painter, line: &mut Rect, file: &FileDiff) {
    for (number, sign, role) in [
        (file.removed, '−', Role::Error),
        (file.added, '+', Role::Success),
    ] {
        if number > 0 {
            p.write_right(line, &format!("{sign}{number}"), role);
        }
    }
}

fn draw_file_list(view: &ChangesView, p: &mut Painter, area: Rect, pane: &PaneDetails) {
    let (files, height) = (view.files(), usize::from(area.height).max(1));
    // Scroll by whole pages, so that a click does not move the row under the pointer.
    let top = view.file_index / height * height;
    for (place, (index, file)) in area.rows().zip(files.iter().enumerate().skip(top)) {
        p.add_target(
            place,
            ClickTarget::Component(ComponentPart::ChangedFile(index)),
        );
        if index == view.file_index {
            p.fill(place, " ", p.styles.selected());
        }
        let mut line = place;
        p.write_bold(
            &mut line,
            if index == view.file_index && view.is_list_focused {
                "❯"
            } else {
                " "
            },
            Role::Accent,
        );
        let (mark, role) = match file.kind {
            _ if is_seen(file, pane) => ("✓", Role::Muted),
            FileKind::Modified => ("M", Role::Attention),
            FileKind::Added => ("A", Role::Success),
            FileKind::Deleted => ("D", Role::Error),
            FileKind::Renamed(_) => ("R", Role::Working),
            FileKind::Unchanged => ("·", Role::Muted),
        };
        p.write_text(&mut line, &format!("{mark} "), role);
        take_right(&mut line, 1);
        draw_line_counts(p, &mut line, file);
        if pane
            .review
            .notes
            .iter()
            .any(|kept| kept.note.path == file.path)
        {
            p.write_right(&mut line, "✎", Role::Accent);
        }
        let name = ellipsize_start(&file.path, line.width);
        p.write_text(
            &mut line,
            &name,
            if is_seen(file, pane) {
                Role::Muted
            } else {
                Role::Text
            },
        );
    }
    draw_scrollbar(p, area, top, files.len());
}

fn draw_file_title(
    view: &ChangesView,
    p: &mut Painter,
    mut line: Rect,
    file: &FileDiff,
    pane: &PaneDetails,
) {
    p.fill(line, " ", p.styles.button());
    draw_header_button(
        p,
        &mut line,
        if is_seen(file, pane) {
            "☑ Seen"
        } else {
            "☐ Seen"
        },
        view_key_target(ViewKey::Seen),
    );
    let total = view.files().len();
    for (label, target) in [
        (
            "›",
            ClickTarget::Component(ComponentPart::ChangedFile((view.file_index + 1) % total)),
        ),
        (
            &format!("{}/{total}", view.file_index + 1),
            view_key_target(ViewKey::Files),
        ),
        (
            "‹",
            ClickTarget::Component(ComponentPart::ChangedFile(
                (view.file_index + total - 1) % total,
            )),
        ),
    ] {
        p.button_in(
            take_right(&mut line, width(label) + 2),
            label,
            p.styles.button(),
            target,
        );
    }
    take_left(&mut line, 1);
    draw_line_counts(p, &mut line, file);
    let name = ellipsize_start(&file.path, line.width);
    p.write_bold(&mut line, &name, Role::Text);
    let kind = match &file.kind {
        FileKind::Renamed(old) => format!("  was {old}"),
        FileKind::Added => "  new".to_owned(),
        FileKind::Deleted => "  deleted".to_owned(),
        FileKind::Modified | FileKind::Unchanged => String::new(),
    };
    p.write_text(&mut line, &kind, Role::Muted);
    if let Some(remark) = &file.remark
        && !view.diff_layout.lines.is_empty()
    {
        p.write_text(&mut line, &format!("  {remark}"), Role::Attention);
    }
}

/// Draws the visible rows of the diff, and returns the index of the first.
fn draw_rows(view: &ChangesView, p: &mut Painter, area: Rect, file: &FileDiff) -> usize {
    let rows = &view.diff_layout.rows;
    if rows.is_empty()
        || view.diff_layout.lines.is_empty() && rows.len() < usize::from(area.height / 3)
    {
        write_centred(
            p,
            area,
            file.remark.as_deref().unwrap_or("No line has changed"),
            Role::Muted,
        );
    }
    let top = view.cursor.top_for_height(area.height.into(), rows.len());
    view.reading
        .drawn_rows
        .set(top..top + usize::from(area.height));
    let digits = view.diff_layout.lines.last().map_or(1, |last| {
        last.old_number.max(last.new_number).max(100).ilog10() as usize + 1
    });
    let mut code = DiffLinePainter {
        view,
        file,
        digits,
        highlighters: [Highlighter::for_path(&file.path); 2],
    };
    for index in rows[top.saturating_sub(HIGHLIGHT_LOOKBACK_ROWS)..top]
        .iter()
        .flat_map(DiffRow::lines)
    {
        code.highlight_line(index);
    }
    for (number, index) in (0..area.height).zip(top..rows.len()) {
        let mut place = row(area, number);
        p.add_target(place, ClickTarget::Component(ComponentPart::ViewRow(index)));
        let mut edge = take_left(&mut place, 1);
        if view.selection().contains(&index) {
            p.write_bold(
                &mut edge,
                if view.selection_anchor.is_some() {
                    "█"
                } else {
                    "▌"
                },
                Role::Accent,
            );
        }
        take_right(&mut place, 1);
        match &rows[index] {
            DiffRow::FullWidth(line) => code.draw(p, place, *line, &[true, false]),
            DiffRow::SideBySide(old, new) => {
                let (left, mut right) = split_columns(place, place.width / 2);
                p.fill(
                    take_left(&mut right, 1),
                    "│",
                    p.styles.foreground(Role::Border),
                );
                let before = code.highlighters;
                old.inspect(|line| code.draw(p, left, *line, &[true]));
                if old == new {
                    code.highlighters = before;
                }
                new.inspect(|line| code.draw(p, right, *line, &[false]));
            }
            DiffRow::Note(id, text) => {
                let is_continuation =
                    index > 0 && matches!(&rows[index - 1], DiffRow::Note(above, _) if above == id);
                take_left(&mut place, digits as u16);
                p.fill(place, " ", p.styles.button());
                p.write_bold(
                    &mut place,
                    if is_continuation { "   " } else { " ✎ " },
                    Role::Accent,
                );
                p.write_text(&mut place, text, Role::Text);
            }
        }
        if index == view.cursor.row {
            let label = if matches!(rows[index], DiffRow::Note(..)) {
                "Edit"
            } else {
                "+ Note"
            };
            let place = take_right(&mut padded(row(area, number), 1), width(label) + 2);
            // Draw the button only over blank cells, so that it never hides code.
            if place
                .positions()
                .all(|at| p.buffer.cell(at).is_some_and(|cell| cell.symbol() == " "))
            {
                draw_header_button(p, &mut { place }, label, view_key_target(ViewKey::Note));
            }
        }
    }
    draw_scrollbar(p, area, top, rows.len());
    top
}

/// Draws diff lines with syntax highlighting. Lines must be drawn in order, because the
/// highlighter's state carries over.
struct DiffLinePainter<'a> {
    view: &'a ChangesView,
    file: &'a FileDiff,
    /// The width of a column of line numbers.
    digits: usize,
    /// One highlighter for the old file and one for the new.
    highlighters: [Highlighter; 2],
}

impl<'a> DiffLinePainter<'a> {
    fn text(&self, index: usize) -> &'a str {
        &self.file.hunks[self.view.diff_layout.lines[index].text.clone()]
    }

    fn highlight_line(
        &mut self,
        index: usize,
    ) -> Vec<(std::ops::Range<usize>, crate::ui::syntax::TokenKind)> {
        let text = self.text(index);
        let text = &text[..text.floor_char_boundary(MAX_HIGHLIGHTED_BYTES)];
        match self.view.diff_layout.lines[index].kind {
            DiffLineKind::HunkHeader => {
                self.highlighters = [Highlighter::for_path(&self.file.path); 2];
                Vec::new()
            }
            DiffLineKind::Removed => self.highlighters[0].highlight_line(text),
            DiffLineKind::Added => self.highlighters[1].highlight_line(text),
            DiffLineKind::Context => {
                let colours = self.highlighters[1].highlight_line(text);
                self.highlighters[0] = self.highlighters[1];
                colours
            }
        }
    }

    /// Draws one diff line. `numbers` lists its line-number columns: true for the old file, false
    /// for the new.
    fn draw(&mut self, p: &mut Painter, mut place: Rect, index: usize, numbers: &[bool]) {
        let (line, text, colours) = (
            &self.view.diff_layout.lines[index],
            self.text(index),
            self.highlight_line(index),
        );
        let (sign, role) = match line.kind {
            DiffLineKind::HunkHeader => {
                let within = text.split_once(" @@").map_or("", |split| split.1);
                p.fill(place, "╌", p.styles.foreground(Role::Border));
                take_left(&mut place, 2);
                p.write_text(
                    &mut place,
                    &format!("{within}{}", if within.is_empty() { "" } else { " " }),
                    Role::Muted,
                );
                return;
            }
            DiffLineKind::Context => (" ", Role::Text),
            DiffLineKind::Added => ("+", Role::Success),
            DiffLineKind::Removed => ("−", Role::Error),
        };
        let is_added = line.kind == DiffLineKind::Added;
        if line.kind != DiffLineKind::Context {
            p.fill(place, " ", p.styles.diff_background(is_added, false));
        }
        for &is_old in numbers {
            let lacks = if is_old {
                DiffLineKind::Added
            } else {
                DiffLineKind::Removed
            };
            let number = if line.kind == lacks {
                String::new()
            } else {
                (if is_old {
                    line.old_number
                } else {
                    line.new_number
                })
                .to_string()
            };
            p.write_text(
                &mut place,
                &format!("{number:>0$} ", self.digits),
                Role::Muted,
            );
        }
        p.write_bold(&mut place, &format!("{sign} "), role);
        let changed = line
            .partner
            .map_or(Vec::new(), |other| changed_words(text, self.text(other)));
        let found = self.view.search.match_range(text);
        let styles: Vec<_> = colours
            .into_iter()
            .map(|(range, token)| (range, p.styles.syntax(token)))
            .collect();
        let (strong, highlight) = (
            p.styles.diff_background(is_added, true),
            p.styles.highlight(),
        );
        let rest = |index: usize| &self.file.hunks[self.view.diff_layout.lines[index].text.end..];
        let has_return = |index: usize| rest(index).starts_with('\r');
        let suffix = match line.partner {
            Some(other) if has_return(index) && !has_return(other) => "  (CRLF)",
            Some(_) if rest(index).trim_start_matches('\r').starts_with("\n\\") => {
                "  (no line break)"
            }
            _ => "",
        };
        let muted = p.styles.foreground(Role::Muted);
        p.write_code(
            place,
            &[text, suffix].concat(),
            self.view.horizontal_scroll,
            |at| {
                if at >= text.len() {
                    return muted;
                }
                let style = styles
                    .iter()
                    .find(|style| style.0.contains(&at))
                    .map_or(Style::new(), |style| style.1);
                match changed.iter().any(|range| range.contains(&at)) {
                    _ if found.contains(&at) => highlight,
                    true => style.patch(strong),
                    false => style,
                }
            },
        );
    }
}
