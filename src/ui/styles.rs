//! A theme's colours as styles. Without colour, bold, dim and inverse carry the same meanings.

use ratatui::style::{Color, Style};

use super::syntax::TokenKind;
use crate::config::{self, Colors, Role};

#[derive(Default)]
pub struct ThemeStyles {
    /// Empty with `NO_COLOR`.
    colors: Colors,
    is_light: bool,
}

impl ThemeStyles {
    pub fn new(colors: Colors, is_terminal_light: bool) -> Self {
        let is_light = match colors.get(&Role::Background) {
            Some(&config::Color::Rgb(_, green, _)) => green > 128,
            _ => is_terminal_light,
        };
        Self { colors, is_light }
    }

    /// The ground of an added or a removed line, and a stronger one for what changed within it.
    pub fn diff_background(&self, is_added: bool, is_strong: bool) -> Style {
        if self.colors.is_empty() {
            return if is_strong {
                Style::new().underlined()
            } else {
                Style::new()
            };
        }
        let (r, g, b) = match (self.is_light, is_added, is_strong) {
            (false, true, false) => (16, 48, 28),
            (false, true, true) => (24, 92, 48),
            (false, false, false) => (60, 22, 26),
            (false, false, true) => (118, 34, 42),
            (true, true, false) => (222, 248, 226),
            (true, true, true) => (166, 232, 180),
            (true, false, false) => (255, 230, 230),
            (true, false, true) => (252, 186, 188),
        };
        Style::new().bg(Color::Rgb(r, g, b))
    }

    fn color(&self, role: Role) -> Color {
        match self.colors.get(&role) {
            None | Some(config::Color::Default) => Color::Reset,
            Some(&config::Color::Indexed(index)) => Color::Indexed(index),
            Some(&config::Color::Rgb(r, g, b)) => Color::Rgb(r, g, b),
        }
    }

    pub fn base(&self) -> Style {
        self.text_on_background(Role::Text, Role::Background)
    }

    /// Text in the role's colour, on whatever is under it.
    pub fn foreground(&self, role: Role) -> Style {
        match (role, self.color(role)) {
            (Role::Muted | Role::Border, Color::Reset) => Style::new().dim(),
            // The surface has set the colour of plain text.
            (Role::Text, _) => Style::new(),
            (_, color) => Style::new().fg(color),
        }
    }

    /// A piece of code, on whatever is under it.
    pub fn syntax(&self, token: TokenKind) -> Style {
        match token {
            TokenKind::Plain => Style::new(),
            // A palette's accent is also its colour for work, which types have.
            TokenKind::Keyword if matches!(self.color(Role::Accent), Color::Indexed(_)) => {
                Style::new().fg(Color::Indexed(5))
            }
            TokenKind::Keyword => self.foreground(Role::Accent),
            TokenKind::Name => self.foreground(Role::Working),
            TokenKind::String => self.foreground(Role::Success),
            TokenKind::Constant => self.foreground(Role::Attention),
            TokenKind::Comment => self.foreground(Role::Muted),
        }
    }

    pub fn button(&self) -> Style {
        self.text_on_background(Role::OnButton, Role::Button)
    }

    /// What is under the pointer or would be pressed by Enter.
    pub fn highlight(&self) -> Style {
        self.filled(Role::OnAccent, Role::Accent)
    }

    /// The chosen row of a list.
    pub fn selected(&self) -> Style {
        self.filled(Role::OnButton, Role::Button)
    }

    fn filled(&self, text: Role, background: Role) -> Style {
        match self.color(background) {
            Color::Reset => self.base().reversed(),
            _ => self.text_on_background(text, background),
        }
    }

    fn text_on_background(&self, text: Role, background: Role) -> Style {
        Style::new().fg(self.color(text)).bg(self.color(background))
    }
}
