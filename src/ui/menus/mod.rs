//! What the person opens, and what therefore takes their keys: lists, forms and the overview.

mod entries;
mod entry;
mod field;
mod form;
mod form_view;
mod list;
mod list_view;
mod overview;
mod purpose;

use ratatui::layout::{Position, Rect};

pub use entries::Kind;
pub use field::Field;
pub use form::{Form, Submitted};
pub use list::List;
pub use overview::Overview;
pub use purpose::Purpose;

use super::intent::{Intent, Part, Target};
use super::paint::{Painter, take_last};
use super::regions::{padded, row};
use super::{Prefs, Ui, World};
use crate::config::Role;
use crate::term::Key;

pub enum Menu {
    List(List),
    Form(Form),
    Overview(Overview),
}

/// What a menu makes of a key or a click.
pub enum Step {
    Stay,
    Close,
    /// Does it with the menu still open.
    Do(Intent),
    /// Closes every menu, then does it.
    Finish(Intent),
    Submit,
    Save,
    /// Says why nothing happened.
    Refuse(&'static str),
}

impl Menu {
    /// Catches up with the world.
    pub fn refresh(&mut self, ui: &Ui, world: &World, prefs: &Prefs) {
        match self {
            Self::List(list) => list.refresh(ui, world, prefs),
            Self::Form(form) => form.refresh(world, prefs),
            Self::Overview(_) => {}
        }
    }

    /// Whether it can leave the sidebar in view.
    pub fn stays_within(&self, main: Rect) -> bool {
        match self {
            Self::Overview(_) => false,
            Self::List(list) if list.anchor.is_some_and(|anchor| anchor.x < main.x) => false,
            _ => main.width >= 60,
        }
    }

    pub fn draw(&mut self, p: &mut Painter, window: Rect, ui: &Ui, world: &World) {
        match self {
            Self::List(list) => list_view::draw(p, window, list, world.config),
            Self::Form(form) => form_view::draw(p, window, form, world.config),
            Self::Overview(overview) => overview.draw(p, window, ui, world),
        }
    }

    /// `name` is the key's name in `[menu_keys]`. A click on a key's hint has only that.
    pub fn key(&mut self, name: Option<&str>, key: Option<&Key>, world: &World) -> Step {
        match self {
            _ if name == Some("close") => Step::Close,
            Self::List(list) => list.key(name, key),
            Self::Form(form) => form.key(name, key),
            Self::Overview(overview) => overview.key(name, key, world),
        }
    }

    pub fn paste(&mut self, text: &str) -> Step {
        let field = match self {
            Self::List(list) => list.query_to_change(),
            Self::Form(form) => form.field(),
            Self::Overview(_) => None,
        };
        match field.map(|field| field.insert(text)) {
            Some(false) => Step::Refuse(field::TOO_LONG),
            _ => Step::Stay,
        }
    }

    pub fn click(&mut self, part: Part, at: Position) -> Step {
        match (self, part) {
            (_, Part::Tool(intent)) => Step::Do(intent),
            (_, Part::Card(pane)) => Step::Finish(Intent::Show(pane)),
            (Self::List(list), Part::Row(key)) => match list.select(&key) {
                true => list.key(Some("accept"), None),
                false => Step::Stay,
            },
            (Self::Form(form), part) => form.click(part, at),
            _ => Step::Stay,
        }
    }

    pub fn wheel(&mut self, lines_down: isize, world: &World) {
        match self {
            Self::List(list) => list.scroll(lines_down),
            Self::Form(form) => form.scroll(lines_down),
            Self::Overview(overview) => overview.step_rows(lines_down.signum(), world),
        }
    }

    pub fn previewed_theme(&self) -> Option<&str> {
        match self {
            Self::List(list) if list.kind == Kind::Themes => {
                list.chosen().map(|entry| entry.key.as_str())
            }
            _ => None,
        }
    }
}

/// Opens a framed box as near to `anchor` as fits, or else at the top centre. Returns its area.
fn open_box(
    p: &mut Painter,
    window: Rect,
    anchor: Option<Position>,
    columns: u16,
    rows: u16,
    title: &str,
) -> Rect {
    let (width, height) = (columns.min(window.width), rows.min(window.height));
    let centre = Position::new(window.x + (window.width - width) / 2, 3);
    let Position { x, y } = anchor.unwrap_or(centre);
    let area = Rect::new(x, y, width, height).clamp(window);
    p.cover(area);
    p.target(area, Target::Menu(Part::Frame));
    p.frame(area, title, Role::Accent);
    let corner = take_last(&mut padded(row(area, 0), 1), 3);
    p.button_in(corner, "✕", p.look.ink(Role::Muted), menu_key("close"));
    area
}

fn menu_key(name: &'static str) -> Target {
    Target::Menu(Part::Tool(Intent::MenuKey(name)))
}

/// The first key that `[menu_keys]` gives `name`.
fn key_text(name: &str, config: &crate::config::Config) -> String {
    config
        .menu_keys
        .keys(name)
        .first()
        .map(ToString::to_string)
        .unwrap_or_default()
}
