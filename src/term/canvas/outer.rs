//! All that is said to the outer terminal apart from cells: queries, keyboard modes, the title,
//! the clipboard and notifications.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use super::{Canvas, Depth, SentContents};
use crate::term::modes::kitty;
use crate::term::sgr::strip_controls;
use crate::term::{Modes, TerminalReply};

fn color_queries() -> String {
    let names = (10..=12)
        .map(|slot| slot.to_string())
        .chain((0..16).map(|index| format!("4;{index}")));
    names.map(|name| format!("\x1b]{name};?\x1b\\")).collect()
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outer {
    /// Its answer to XTVERSION, in lower case.
    name: String,
    speaks_kitty: bool,
    takes_copies: bool,
    colors_are_stale: bool,
    title: Option<String>,
    /// `None` until flags have been pushed.
    kitty_flags: Option<u8>,
    modify_other_keys: u8,
    application_keypad: bool,
}

impl Outer {
    /// Asks for both keyboard protocols when the pane wants either, as the terminal may have only
    /// the other.
    pub fn update(&mut self, pane: &Modes, out: &mut Vec<u8>) {
        let (flags, level) = match (pane.kitty_flags, pane.modify_other_keys) {
            (0, 0) => (0, 0),
            (0, level) => (
                kitty::DISAMBIGUATE_KEYS | kitty::REPORT_ALTERNATE_KEYS,
                level,
            ),
            // Without alternates, cuebar's own keys could not tell `?` from Shift and `/`, nor
            // where a key lies on another layout.
            (flags, _) => (flags | kitty::REPORT_ALTERNATE_KEYS, 2),
        };
        if self.kitty_flags.unwrap_or(0) != flags {
            let sequence = match self.kitty_flags.replace(flags) {
                None => format!("\x1b[>{flags}u"),
                Some(_) if self.speaks_kitty => format!("\x1b[={flags}u"),
                // Some terminals without the protocol print the end of `CSI = u`.
                Some(_) => format!("\x1b[<u\x1b[>{flags}u"),
            };
            out.extend(sequence.bytes());
        }
        if std::mem::replace(&mut self.modify_other_keys, level) != level {
            out.extend(format!("\x1b[>4;{level}m").bytes());
        }
        if std::mem::replace(&mut self.application_keypad, pane.application_keypad)
            != pane.application_keypad
        {
            out.extend(if pane.application_keypad {
                b"\x1b="
            } else {
                b"\x1b>"
            });
        }
        if std::mem::take(&mut self.colors_are_stale) {
            out.extend(color_queries().bytes());
        }
    }
}

impl Canvas {
    /// Queries to send once, and never to wait for.
    pub fn greeting() -> &'static [u8] {
        static STARTUP_QUERIES: LazyLock<String> = LazyLock::new(|| {
            format!(
                "\x1b[?2031h{}\x1b[16t\x1b[>0q\x1b[?u\x1b[c",
                color_queries()
            )
        });
        STARTUP_QUERIES.as_bytes()
    }

    /// The next [`finish`](Self::finish) may have something to write because of it.
    pub fn learn(&mut self, reply: &TerminalReply) {
        match reply {
            TerminalReply::Keyboard => self.outer.speaks_kitty = true,
            TerminalReply::Clipboard => self.outer.takes_copies = true,
            TerminalReply::SchemeChanged => self.outer.colors_are_stale = true,
            TerminalReply::Version(name) => {
                self.outer.name = name.to_lowercase();
                // SSH does not pass COLORTERM on.
                if self.depth != Depth::True && Depth::detect(&self.outer.name, "") == Depth::True {
                    self.depth = Depth::True;
                    self.rows
                        .iter_mut()
                        .for_each(|row| row.sent = SentContents::Unknown);
                }
            }
            _ => {}
        }
    }

    /// Writes nothing if the title is the same.
    pub fn set_title(&mut self, text: &str, out: &mut Vec<u8>) {
        let title = strip_controls(text);
        if self.outer.title.as_ref() != Some(&title) {
            out.extend(format!("\x1b]2;{title}\x1b\\").bytes());
            self.outer.title = Some(title);
        }
    }

    /// The sequence that asks a terminal to set the clipboard. Many ignore it.
    pub fn copy(text: &str) -> String {
        format!("\x1b]52;c;{}\x07", STANDARD.encode(text))
    }

    /// Whether the terminal has said that it follows that sequence.
    pub fn takes_copies(&self) -> bool {
        self.outer.takes_copies
    }

    /// The terminal's own notification if it is known to have one, or else one bell.
    pub fn notify(&self, title: &str, body: &str, out: &mut Vec<u8>) {
        let field = |text: &str| {
            strip_controls(text)
                .replace(';', ",")
                .chars()
                .take(400)
                .collect::<String>()
        };
        let (title, body) = (field(title), field(body));
        let is = |name: &&str| self.outer.name.starts_with(name);
        let sequence = if is(&"kitty") {
            format!("\x1b]99;;{title}: {body}\x1b\\")
        } else if is(&"iterm2") {
            format!("\x1b]9;{title}: {body}\x1b\\")
        } else if ["ghostty", "wezterm", "foot"].iter().any(is) {
            format!("\x1b]777;notify;{title};{body}\x1b\\")
        } else {
            "\x07".to_owned()
        };
        out.extend(sequence.bytes());
    }
}
