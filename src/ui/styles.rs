//! A theme's colours as styles. Without colour, bold, dim and inverse carry the same meanings.

use ratatui::style::{Color, Style};

use super::syntax::Token;
use crate::config::{self, Colors, Role};

#[derive(Default)]
pub struct Styles {
    /// Empty with `NO_COLOR`.
    colors: Colors,
    is_light: bool,
}

impl Styles {
    pub fn new(colors: Colors, is_terminal_light: bool) -> Self {
        let is_light = match colors.get(&Role::Background) {
            Some(&config::Color::Rgb(_, green, _)) => green > 128,
            _ => is_terminal_light,
        };
        Self { colors, is_light }
    }

    /// The ground of an added or a removed line, and a stronger one for what changed within it.
    pub fn tint(&self, is_added: bool, is_strong: bool) -> Style {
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
        self.pair(Role::Text, Role::Background)
    }

    /// Text in the role's colour, on whatever is under it.
    pub fn ink(&self, role: Role) -> Style {
        match (role, self.color(role)) {
            (Role::Muted | Role::Border, Color::Reset) => Style::new().dim(),
            // The surface has set the colour of plain text.
            (Role::Text, _) => Style::new(),
            (_, color) => Style::new().fg(color),
        }
    }

    /// A piece of code, on whatever is under it.
    pub fn code(&self, token: Token) -> Style {
        match token {
            Token::Plain => Style::new(),
            // A palette's accent is also its colour for work, which types have.
            Token::Keyword if matches!(self.color(Role::Accent), Color::Indexed(_)) => {
                Style::new().fg(Color::Indexed(5))
            }
            Token::Keyword => self.ink(Role::Accent),
            Token::Name => self.ink(Role::Working),
            Token::String => self.ink(Role::Success),
            Token::Constant => self.ink(Role::Attention),
            Token::Comment => self.ink(Role::Muted),
        }
    }

    pub fn button(&self) -> Style {
        self.pair(Role::OnButton, Role::Button)
    }

    /// What is under the pointer or would be pressed by Enter.
    pub fn lit(&self) -> Style {
        self.solid(Role::OnAccent, Role::Accent)
    }

    /// The chosen row of a list.
    pub fn chosen(&self) -> Style {
        self.solid(Role::OnButton, Role::Button)
    }

    fn solid(&self, text: Role, ground: Role) -> Style {
        match self.color(ground) {
            Color::Reset => self.base().reversed(),
            _ => self.pair(text, ground),
        }
    }

    fn pair(&self, text: Role, ground: Role) -> Style {
        Style::new().fg(self.color(text)).bg(self.color(ground))
    }
}
