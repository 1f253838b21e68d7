//! Draws the Changes view. Only the rows in view are coloured.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::sheet::{Kind, Row, changed_words};
use super::{Changes, SCOPES, WHILE_BUSY, is_seen};
use crate::config::Role;
use crate::protocol::{FileDiff, FileKind, PaneDetails, Scope, Status};
use crate::ui::command::{Part, Target};
use crate::ui::components::fill_pane;
use crate::ui::components::reader::{close_button, thumb, tool, view_key};
use crate::ui::keys::ViewKey;
use crate::ui::paint::{Painter, Scroll, take, take_last};
use crate::ui::regions::{cut_columns, cut_rows, padded, row};
use crate::ui::syntax::Syntax;
use crate::ui::text::{count, fit_end, width, wrap};
use crate::ui::{Model, Ui};

const LIST_FROM: u16 = 96;
const SIDE_BY_SIDE_FROM: u16 = 116;
/// How far above a line its colouring begins, so that an open comment or string is known.
const RUN_UP: usize = 40;
/// Of a longer line, the rest is not coloured.
const COLOURED_BYTES: usize = 1000;

fn list_columns(columns: u16) -> u16 {
    if columns >= LIST_FROM {
        (columns / 5).clamp(28, 44)
    } else {
        0
    }
}

pub fn diff_columns(columns: u16) -> u16 {
    columns - list_columns(columns)
}

pub fn is_side_by_side(file: &FileDiff, columns: u16) -> bool {
    columns >= SIDE_BY_SIDE_FROM && !matches!(file.kind, FileKind::Added | FileKind::Deleted)
}

pub fn draw(view: &Changes, p: &mut Painter, ui: &Ui, model: &Model) -> Scroll {
    let Some(pane) = model.pane(view.pane) else {
        return Scroll::default();
    };
    if pane.info.status == Status::Working {
        p.redraw_by(model.now + WHILE_BUSY);
    }
    let (head, rest) = cut_rows(fill_pane(p, view.pane, ui, model), 1);
    let (body, footer) = cut_rows(rest, rest.height.saturating_sub(1));
    draw_head(view, p, head, pane);
    view.finder
        .draw_footer(p, footer, &keys(view), model.config);
    let mut scroll = Scroll {
        offset: view.cursor.top,
        rows: usize::from(body.height).saturating_sub(1),
        columns: 1,
    };
    let Some(file) = view.files().get(view.file) else {
        let (words, role) = match &view.diff {
            None => ("Comparing…", Role::Muted),
            Some(Ok(_)) => ("Nothing has changed", Role::Muted),
            Some(Err(why)) => (why.as_str(), Role::Error),
        };
        write_centred(p, body, words, role);
        return scroll;
    };
    let (mut list, sheet) = cut_columns(body, list_columns(body.width));
    if list.is_empty() && view.in_list {
        draw_list(view, p, body, pane);
        return scroll;
    }
    p.fill(take_last(&mut list, 1), "│", p.styles.ink(Role::Border));
    draw_list(view, p, list, pane);
    let (title, rows) = cut_rows(sheet, 1);
    draw_title(view, p, title, file, pane);
    scroll.offset = draw_rows(view, p, rows, file);
    scroll
}

fn keys(view: &Changes) -> Vec<(ViewKey, &'static str)> {
    let is_on_note = matches!(view.sheet.rows.get(view.cursor.row), Some(Row::Note(..)));
    let keys = [
        (
            true,
            ViewKey::Note,
            if is_on_note { "edit note" } else { "note" },
        ),
        (is_on_note, ViewKey::Remove, "delete"),
        (!is_on_note, ViewKey::Select, "select"),
        (view.finder.phrase.is_some(), ViewKey::NextMatch, "next"),
        (true, ViewKey::Send, "send"),
        (true, ViewKey::Seen, "seen"),
        (true, ViewKey::Files, "files"),
        (true, ViewKey::Search, "find"),
        (true, ViewKey::Edit, "editor"),
        (true, ViewKey::Scope, "scope"),
        (true, ViewKey::Copy, "copy"),
        (true, ViewKey::Right, "right"),
        (view.shift > 0, ViewKey::Left, "left"),
    ];
    keys.into_iter()
        .filter(|key| key.0)
        .map(|key| (key.1, key.2))
        .collect()
}

fn write_centred(p: &mut Painter, area: Rect, text: &str, role: Role) {
    let lines = wrap(text, area.width.saturating_sub(4));
    for (place, line) in area.rows().skip(usize::from(area.height / 3)).zip(lines) {
        p.say(
            &mut padded(place, place.width.saturating_sub(width(&line)) / 2),
            &line,
            role,
        );
    }
}

fn draw_head(view: &Changes, p: &mut Painter, mut line: Rect, pane: &PaneDetails) {
    close_button(p, &mut line);
    if pane.worktree.is_some() {
        tool(p, &mut line, "Land…", view_key(ViewKey::Land));
    }
    let unsent = pane
        .review
        .notes
        .iter()
        .filter(|kept| !kept.is_queued())
        .count();
    if unsent > 0 {
        tool(
            p,
            &mut line,
            &format!("Send {}", count(unsent, "note")),
            view_key(ViewKey::Send),
        );
    }
    take(&mut line, 1);
    let own = matches!(view.scope, Scope::Turn(_)).then_some((view.scope, "That turn"));
    let mut scopes: Vec<_> = SCOPES.into_iter().chain(own).collect();
    if scopes.iter().map(|scope| width(scope.1) + 2).sum::<u16>() > line.width {
        scopes.retain(|scope| scope.0 == view.scope);
    }
    let is_alone = scopes.len() == 1;
    for (scope, label) in scopes {
        let style = if scope == view.scope {
            p.styles.chosen().bold()
        } else {
            p.styles.ink(Role::Muted)
        };
        p.button_in(
            take(&mut line, width(label) + 2),
            label,
            style,
            if is_alone {
                view_key(ViewKey::Scope)
            } else {
                Target::Component(Part::Scope(scope))
            },
        );
    }
    if let Some(Ok(diff)) = &view.diff {
        let base = diff.base.as_ref().map(|base| format!(" against {base}"));
        p.say(&mut line, &format!("  +{}", diff.added), Role::Success);
        p.say(&mut line, &format!(" −{}", diff.removed), Role::Error);
        p.say(&mut line, &base.unwrap_or_default(), Role::Muted);
    }
}

fn figures(p: &mut Painter, line: &mut Rect, file: &FileDiff) {
    for (number, sign, role) in [
        (file.removed, '−', Role::Error),
        (file.added, '+', Role::Success),
    ] {
        if number > 0 {
            p.say_last(line, &format!("{sign}{number}"), role);
        }
    }
}

fn draw_list(view: &Changes, p: &mut Painter, area: Rect, pane: &PaneDetails) {
    let (files, height) = (view.files(), usize::from(area.height).max(1));
    // It turns whole pages, so that a click does not move the row under the pointer.
    let top = view.file / height * height;
    for (place, (index, file)) in area.rows().zip(files.iter().enumerate().skip(top)) {
        p.target(place, Target::Component(Part::File(index)));
        if index == view.file {
            p.fill(place, " ", p.styles.chosen());
        }
        let mut line = place;
        p.bold(
            &mut line,
            if index == view.file && view.in_list {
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
        p.say(&mut line, &format!("{mark} "), role);
        take_last(&mut line, 1);
        figures(p, &mut line, file);
        if pane
            .review
            .notes
            .iter()
            .any(|kept| kept.note.path == file.path)
        {
            p.say_last(&mut line, "✎", Role::Accent);
        }
        let name = fit_end(&file.path, line.width);
        p.say(
            &mut line,
            &name,
            if is_seen(file, pane) {
                Role::Muted
            } else {
                Role::Text
            },
        );
    }
    thumb(p, area, top, files.len());
}

fn draw_title(
    view: &Changes,
    p: &mut Painter,
    mut line: Rect,
    file: &FileDiff,
    pane: &PaneDetails,
) {
    p.fill(line, " ", p.styles.button());
    tool(
        p,
        &mut line,
        if is_seen(file, pane) {
            "☑ Seen"
        } else {
            "☐ Seen"
        },
        view_key(ViewKey::Seen),
    );
    let total = view.files().len();
    for (label, target) in [
        ("›", Target::Component(Part::File((view.file + 1) % total))),
        (
            &format!("{}/{total}", view.file + 1),
            view_key(ViewKey::Files),
        ),
        (
            "‹",
            Target::Component(Part::File((view.file + total - 1) % total)),
        ),
    ] {
        p.button_in(
            take_last(&mut line, width(label) + 2),
            label,
            p.styles.button(),
            target,
        );
    }
    take(&mut line, 1);
    figures(p, &mut line, file);
    let name = fit_end(&file.path, line.width);
    p.bold(&mut line, &name, Role::Text);
    let kind = match &file.kind {
        FileKind::Renamed(old) => format!("  was {old}"),
        FileKind::Added => "  new".to_owned(),
        FileKind::Deleted => "  deleted".to_owned(),
        FileKind::Modified | FileKind::Unchanged => String::new(),
    };
    p.say(&mut line, &kind, Role::Muted);
    if let Some(remark) = file
        .remark
        .as_ref()
        .filter(|_| !view.sheet.lines.is_empty())
    {
        p.say(&mut line, &format!("  {remark}"), Role::Attention);
    }
}

/// Returns the first row in view.
fn draw_rows(view: &Changes, p: &mut Painter, area: Rect, file: &FileDiff) -> usize {
    let rows = &view.sheet.rows;
    if view.sheet.lines.is_empty() {
        write_centred(
            p,
            area,
            file.remark.as_deref().unwrap_or("No line has changed"),
            Role::Muted,
        );
    }
    let top = view.cursor.top_for(area.height.into(), rows.len());
    let digits = view.sheet.lines.last().map_or(1, |last| {
        last.old.max(last.new).max(100).ilog10() as usize + 1
    });
    let mut code = Code {
        view,
        file,
        digits,
        sides: [Syntax::for_path(&file.path); 2],
    };
    for index in rows[top.saturating_sub(RUN_UP)..top]
        .iter()
        .flat_map(Row::lines)
    {
        code.colours(index);
    }
    for (number, index) in (0..area.height).zip(top..rows.len()) {
        let mut place = row(area, number);
        p.target(place, Target::Component(Part::Line(index)));
        let mut edge = take(&mut place, 1);
        if view.selection().contains(&index) {
            p.bold(
                &mut edge,
                if view.mark.is_some() { "█" } else { "▌" },
                Role::Accent,
            );
        }
        take_last(&mut place, 1);
        match &rows[index] {
            Row::Whole(line) => code.draw(p, place, *line, &[true, false]),
            Row::Halves(old, new) => {
                let (left, mut right) = cut_columns(place, place.width / 2);
                p.fill(take(&mut right, 1), "│", p.styles.ink(Role::Border));
                let before = code.sides;
                old.inspect(|line| code.draw(p, left, *line, &[true]));
                if old == new {
                    code.sides = before;
                }
                new.inspect(|line| code.draw(p, right, *line, &[false]));
            }
            Row::Note(id, text) => {
                let goes_on =
                    index > 0 && matches!(&rows[index - 1], Row::Note(above, _) if above == id);
                take(&mut place, digits as u16);
                p.fill(place, " ", p.styles.button());
                p.bold(
                    &mut place,
                    if goes_on { "   " } else { " ✎ " },
                    Role::Accent,
                );
                p.say(&mut place, text, Role::Text);
            }
        }
        if index == view.cursor.row {
            let label = if matches!(rows[index], Row::Note(..)) {
                "Edit"
            } else {
                "+ Note"
            };
            let place = take_last(&mut padded(row(area, number), 1), width(label) + 2);
            // It must not hide code that reaches the edge.
            if place
                .positions()
                .all(|at| p.buffer.cell(at).is_some_and(|cell| cell.symbol() == " "))
            {
                tool(p, &mut { place }, label, view_key(ViewKey::Note));
            }
        }
    }
    thumb(p, area, top, rows.len());
    top
}

/// Draws lines in order, since colouring carries over from one to the next.
struct Code<'a> {
    view: &'a Changes,
    file: &'a FileDiff,
    digits: usize,
    /// For the old file and the new.
    sides: [Syntax; 2],
}

impl<'a> Code<'a> {
    fn text(&self, index: usize) -> &'a str {
        &self.file.hunks[self.view.sheet.lines[index].text.clone()]
    }

    fn colours(&mut self, index: usize) -> Vec<(std::ops::Range<usize>, crate::ui::syntax::Token)> {
        let text = self.text(index);
        let text = &text[..text.floor_char_boundary(COLOURED_BYTES)];
        match self.view.sheet.lines[index].kind {
            Kind::Heading => {
                self.sides = [Syntax::for_path(&self.file.path); 2];
                Vec::new()
            }
            Kind::Removed => self.sides[0].line(text),
            Kind::Added => self.sides[1].line(text),
            Kind::Same => {
                let colours = self.sides[1].line(text);
                self.sides[0] = self.sides[1];
                colours
            }
        }
    }

    /// Each of `numbers` is a column of line numbers: the old file's if true.
    fn draw(&mut self, p: &mut Painter, mut place: Rect, index: usize, numbers: &[bool]) {
        let (line, text, colours) = (
            &self.view.sheet.lines[index],
            self.text(index),
            self.colours(index),
        );
        let (sign, role) = match line.kind {
            Kind::Heading => {
                let within = text.split_once(" @@").map_or("", |split| split.1);
                p.fill(place, "╌", p.styles.ink(Role::Border));
                take(&mut place, 2);
                p.say(
                    &mut place,
                    &format!("{within}{}", if within.is_empty() { "" } else { " " }),
                    Role::Muted,
                );
                return;
            }
            Kind::Same => (" ", Role::Text),
            Kind::Added => ("+", Role::Success),
            Kind::Removed => ("−", Role::Error),
        };
        let is_added = line.kind == Kind::Added;
        if line.kind != Kind::Same {
            p.fill(place, " ", p.styles.tint(is_added, false));
        }
        for &is_old in numbers {
            let lacks = if is_old { Kind::Added } else { Kind::Removed };
            let number = if line.kind == lacks {
                String::new()
            } else {
                (if is_old { line.old } else { line.new }).to_string()
            };
            p.say(
                &mut place,
                &format!("{number:>0$} ", self.digits),
                Role::Muted,
            );
        }
        p.bold(&mut place, &format!("{sign} "), role);
        let changed = line
            .partner
            .map_or(Vec::new(), |other| changed_words(text, self.text(other)));
        let found = self.view.finder.range_in(text);
        let inks: Vec<_> = colours
            .into_iter()
            .map(|(range, token)| (range, p.styles.code(token)))
            .collect();
        let (strong, lit) = (p.styles.tint(is_added, true), p.styles.lit());
        let rest = |index: usize| &self.file.hunks[self.view.sheet.lines[index].text.end..];
        let has_return = |index: usize| rest(index).starts_with('\r');
        let ending = match line.partner {
            Some(other) if has_return(index) && !has_return(other) => "  (CRLF)",
            Some(_) if rest(index).trim_start_matches('\r').starts_with("\n\\") => {
                "  (no line break)"
            }
            _ => "",
        };
        let muted = p.styles.ink(Role::Muted);
        p.code(place, &[text, ending].concat(), self.view.shift, |at| {
            if at >= text.len() {
                return muted;
            }
            let ink = inks
                .iter()
                .find(|ink| ink.0.contains(&at))
                .map_or(Style::new(), |ink| ink.1);
            match changed.iter().any(|range| range.contains(&at)) {
                _ if found.contains(&at) => lit,
                true => ink.patch(strong),
                false => ink,
            }
        });
    }
}
