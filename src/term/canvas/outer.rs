//! Everything that is sent to the outer terminal apart from cells: queries, keyboard modes, the
//! title, the clipboard and notifications.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use super::{Canvas, ColorDepth, SentContents};
use crate::term::modes::kitty;
use crate::term::sgr::strip_controls;
use crate::term::{Modes, TerminalReply};

/// Returns the queries for the foreground, background, cursor and 16 ANSI colours.
fn color_queries() -> String {
    let names = (10..=12)
        .map(|slot| slot.to_string())
        .chain((0..16).map(|index| format!("4;{index}")));
    names.map(|name| format!("\x1b]{name};?\x1b\\")).collect()
}

/// The outer terminal's known capabilities, and the title and modes last set on it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OuterTerminal {
    /// The terminal's name and version (its XTVERSION reply), in lower case.
    name: String,
    /// Whether the terminal supports the kitty keyboard protocol.
    speaks_kitty: bool,
    /// Whether the terminal has reported that it can set the clipboard (OSC 52).
    takes_copies: bool,
    /// Whether the colour scheme changed, so that the colours must be queried again.
    colors_are_stale: bool,
    /// The window title last set.
    title: Option<String>,
    /// The kitty keyboard flags last set, or `None` if none have been pushed.
    kitty_flags: Option<u8>,
    /// The modifyOtherKeys level last set.
    modify_other_keys: u8,
    /// Whether application keypad mode was last turned on.
    application_keypad: bool,
}

impl OuterTerminal {
    /// Appends the sequences that give the outer terminal the keyboard modes that `pane` needs, and
    /// queries the colours if they are stale. If the pane wants either kitty keys or
    /// modifyOtherKeys, both are requested, since the terminal may support only the other.
    pub fn update(&mut self, pane: &Modes, out: &mut Vec<u8>) {
        let (flags, level) = match (pane.kitty_flags, pane.modify_other_keys) {
            (0, 0) => (0, 0),
            (0, level) => (
                kitty::DISAMBIGUATE_KEYS | kitty::REPORT_ALTERNATE_KEYS,
                level,
            ),
            // cuebar's own shortcuts need alternate keys, to see that Shift+`/` is `?` and to find
            // the physical key on other layouts.
            (flags, _) => (flags | kitty::REPORT_ALTERNATE_KEYS, 2),
        };
        if self.kitty_flags.unwrap_or(0) != flags {
            let sequence = match self.kitty_flags.replace(flags) {
                None => format!("\x1b[>{flags}u"),
                Some(_) if self.speaks_kitty => format!("\x1b[={flags}u"),
                // Pop and push, since some terminals without the protocol print part of `CSI = u`
                // as text.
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
    /// Returns the queries for a terminal's colours and capabilities, to send once on attaching.
    /// Never wait for the replies: a terminal may ignore any of them.
    pub fn greeting() -> &'static [u8] {
        static STARTUP_QUERIES: LazyLock<String> = LazyLock::new(|| {
            format!(
                "\x1b[?2031h{}\x1b[16t\x1b[>0q\x1b[?u\x1b[c",
                color_queries()
            )
        });
        STARTUP_QUERIES.as_bytes()
    }

    /// Records what a reply says about the outer terminal. The next [`finish`](Self::finish) may
    /// have output as a result.
    pub fn learn(&mut self, reply: &TerminalReply) {
        match reply {
            TerminalReply::Keyboard => self.outer.speaks_kitty = true,
            TerminalReply::Clipboard => self.outer.takes_copies = true,
            TerminalReply::SchemeChanged => self.outer.colors_are_stale = true,
            TerminalReply::Version(name) => {
                self.outer.name = name.to_lowercase();
                // SSH does not forward COLORTERM, so the name may be the only sign of 24-bit
                // colour.
                if self.depth != ColorDepth::True
                    && ColorDepth::detect(&self.outer.name, "") == ColorDepth::True
                {
                    self.depth = ColorDepth::True;
                    self.rows
                        .iter_mut()
                        .for_each(|row| row.sent = SentContents::Unknown);
                }
            }
            _ => {}
        }
    }

    /// Appends the sequence that sets the window title, unless the title is unchanged.
    pub fn set_title(&mut self, text: &str, out: &mut Vec<u8>) {
        let title = strip_controls(text);
        if self.outer.title.as_ref() != Some(&title) {
            out.extend(format!("\x1b]2;{title}\x1b\\").bytes());
            self.outer.title = Some(title);
        }
    }

    /// Returns the OSC 52 sequence that sets the clipboard to `text`. Many terminals ignore it.
    pub fn copy(text: &str) -> String {
        format!("\x1b]52;c;{}\x07", STANDARD.encode(text))
    }

    /// Whether the outer terminal has reported that it can set the clipboard (OSC 52).
    pub fn supports_clipboard(&self) -> bool {
        self.outer.takes_copies
    }

    /// Appends a desktop notification if the terminal is known to support one, and otherwise a
    /// bell.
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
