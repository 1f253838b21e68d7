//! Answers the queries that a program sends to its terminal.

use super::Screen;
use crate::term::scanner::{Csi, Token};
use crate::term::{ColorSlot, Palette};

/// The cell width and height in pixels to report until the outer terminal gives the real ones.
const DEFAULT_CELL_PIXELS: (u16, u16) = (8, 16);

/// Whether a token may be a query that needs a reply.
pub fn is_query(token: &Token<'_>) -> bool {
    match token {
        Token::Csi(csi) => matches!(
            csi.function_id(),
            (_, 0, b'c' | b'n' | b't') | (_, b'$', b'p') | (b'>', 0, b'q') | (b'?', 0, b'u' | b'm')
        ),
        Token::Osc { text, .. } => text.ends_with(b";?"),
        Token::Dcs(text) => matches!(text, [b'$' | b'+', b'q', ..]),
        _ => false,
    }
}

impl Screen {
    /// Stores the outer terminal's colours, and reports a changed background to a program that
    /// subscribed to that (mode 2031).
    pub fn set_palette(&mut self, palette: &Palette) {
        let old = std::mem::replace(&mut self.palette, palette.clone());
        if self.settings.scheme_reports && old.background != palette.background {
            self.outbox.push_reply(&self.color_scheme_report());
        }
    }

    /// Returns the sequence that tells a program whether the colour scheme is dark or light.
    fn color_scheme_report(&self) -> String {
        format!("\x1b[?997;{}n", 1 + u8::from(self.palette.is_light()))
    }

    /// Queues the reply to a CSI query. Does nothing if `csi` is not a known query.
    pub(super) fn answer_csi(&mut self, csi: &Csi) {
        let top = if self.head.origin {
            self.region.start
        } else {
            0
        };
        let (row, column) = (
            self.head.y.saturating_sub(top) + 1,
            self.cursor_column() + 1,
        );
        let (cols, rows) = (u32::from(self.size.cols), u32::from(self.size.rows));
        let (width, height) = self.palette.cell_pixels.unwrap_or(DEFAULT_CELL_PIXELS);
        let state = |set: Option<bool>| set.map_or(0, |set| if set { 1 } else { 2 });
        let reply = match (csi.function_id(), csi.number(0)) {
            ((0, 0, b'c'), 0) => "\x1b[?62;22c".to_owned(),
            ((b'>', 0, b'c'), 0) => "\x1b[>1;10;0c".to_owned(),
            ((b'>', 0, b'q'), 0) => format!("\x1bP>|cuebar {}\x1b\\", env!("CARGO_PKG_VERSION")),
            ((0, 0, b'n'), 5) => "\x1b[0n".to_owned(),
            ((0, 0, b'n'), 6) => format!("\x1b[{row};{column}R"),
            ((b'?', 0, b'n'), 6) => format!("\x1b[?{row};{column}R"),
            ((b'?', 0, b'n'), 996) => self.color_scheme_report(),
            ((b'?', b'$', b'p'), mode) => {
                format!("\x1b[?{mode};{}$y", state(self.private_mode(mode)))
            }
            ((0, b'$', b'p'), mode) => {
                format!(
                    "\x1b[{mode};{}$y",
                    state((mode == 4).then_some(self.settings.insert))
                )
            }
            ((b'?', 0, b'u'), _) => format!("\x1b[?{}u", self.modes().kitty_flags),
            ((b'?', 0, b'm'), 4) => format!("\x1b[>4;{}m", self.modes().modify_other_keys),
            ((0, 0, b't'), 14) => format!(
                "\x1b[4;{};{}t",
                rows * u32::from(height),
                cols * u32::from(width)
            ),
            ((0, 0, b't'), 16) => format!("\x1b[6;{height};{width}t"),
            ((0, 0, b't'), request @ (18 | 19)) => format!("\x1b[{};{rows};{cols}t", request - 10),
            _ => return,
        };
        self.outbox.push_reply(&reply);
    }

    /// Queues the reply to a query for a setting (DECRQSS) or a terminfo capability (XTGETTCAP). A
    /// refusal never echoes the request, since that would let output inject text as typed input.
    pub(super) fn answer_dcs(&mut self, text: &[u8]) {
        let reply = match text {
            b"$qm" => {
                let mut attributes = Vec::new();
                self.head.pen.write_sgr_parameters(&mut attributes);
                format!("1$r{}m", String::from_utf8_lossy(&attributes))
            }
            b"$q q" => format!("1$r{} q", self.cursor().shape as u8),
            [kind @ (b'$' | b'+'), b'q', ..] => format!("0{}r", char::from(*kind)),
            _ => return,
        };
        self.outbox.push_reply(&format!("\x1bP{reply}\x1b\\"));
    }

    /// Queues the reply to an OSC colour query, ending in the same terminator as the query.
    pub(super) fn answer_color(&mut self, slot: ColorSlot, terminator: &str) {
        let name = match slot {
            ColorSlot::Foreground => "10".to_owned(),
            ColorSlot::Background => "11".to_owned(),
            ColorSlot::Cursor => "12".to_owned(),
            ColorSlot::Indexed(index) => format!("4;{index}"),
        };
        let (r, g, b) = self.palette.color(slot);
        let [r, g, b] = [r, g, b].map(|channel| u16::from(channel) * 257);
        self.outbox.push_reply(&format!(
            "\x1b]{name};rgb:{r:04x}/{g:04x}/{b:04x}{terminator}"
        ));
    }
}
