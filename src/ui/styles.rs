//! Converts a theme's colours to ratatui styles. Without colour, bold, dim and inverse are used
//! instead.

use ratatui::style::{Color, Style};

use super::syntax::TokenKind;
use crate::config::{self, Colors, Role};

#[derive(Default)]
pub struct ThemeStyles {
    /// The theme's colour for each role. Empty if `NO_COLOR` is set.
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

    /// Returns the background of an added or removed line. `is_strong` is for the changed words
    /// within it.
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

    /// The default text and background colours.
    pub fn base(&self) -> Style {
        self.text_on_background(Role::Text, Role::Background)
    }

    /// Returns a style that sets the text to the role's colour and keeps the background.
    pub fn foreground(&self, role: Role) -> Style {
        match (role, self.color(role)) {
            (Role::Muted | Role::Border, Color::Reset) => Style::new().dim(),
            // The fill underneath has already set the colour of plain text.
            (Role::Text, _) => Style::new(),
            (_, color) => Style::new().fg(color),
        }
    }

    /// Returns the text colour for a kind of code token.
    pub fn syntax(&self, token: TokenKind) -> Style {
        match token {
            TokenKind::Plain => Style::new(),
            // Themes of indexed colours use one colour for `Accent` and `Working`, which would make
            // keywords look like names.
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

    /// The style of an element that is hovered or active, or that Enter would press.
    pub fn highlight(&self) -> Style {
        self.filled(Role::OnAccent, Role::Accent)
    }

    /// The style of a list's selected row.
    pub fn selected(&self) -> Style {
        self.filled(Role::OnButton, Role::Button)
    }

    /// Returns a style with a visible background. It uses inverse video if the theme has no such
    /// colour.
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
