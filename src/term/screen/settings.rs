//! The terminal modes that a program can set, and the resets that undo them.

use serde::{Deserialize, Serialize};

use super::{CursorState, Event, Screen, ScreenBuffer};
use crate::term::scanner::{Csi, Token};
use crate::term::{Cursor, CursorShape, Modes, MouseEncoding, MouseMode, Size};

/// The private mode that is set to begin a frame and reset to end it.
const SYNCHRONIZED_UPDATE_MODE: u16 = 2026;
/// The most entries on a stack of kitty keyboard flags. A further push drops the oldest.
const MAX_KITTY_STACK_DEPTH: usize = 16;

/// The modes and other settings that the program has chosen.
#[derive(Default, Serialize, Deserialize)]
pub struct ScreenSettings {
    /// The input modes. `alternate_screen` and `kitty_flags` are not kept up to date here:
    /// [`Screen::modes`] fills them in.
    pub modes: Modes,
    /// Whether insert mode (IRM) is on: printed text pushes the rest of the row to the right.
    pub insert: bool,
    /// Whether auto-wrap (DECAWM) is off.
    pub no_wrap: bool,
    /// Whether the program wants a report when the colour scheme changes (mode 2031).
    pub scheme_reports: bool,
    pub tabs: TabStops,
    /// Whether a synchronized update (mode 2026) is in progress.
    in_frame: bool,
    hide_cursor: bool,
    /// The cursor's shape.
    shape: CursorShape,
    /// The stacks of kitty keyboard flags for the main screen and the alternate screen.
    keyboard_stacks: [Vec<u8>; 2],
}

/// Which columns are tab stops. `None` is the default of one every eight columns.
#[derive(Default, Serialize, Deserialize)]
pub struct TabStops(Option<Vec<bool>>);

impl TabStops {
    pub fn is_stop(&self, x: u16) -> bool {
        self.0
            .as_ref()
            .map_or(x.is_multiple_of(8), |stops| stops[usize::from(x)])
    }

    /// Whether the program has never changed the tab stops since the last full reset.
    pub fn are_default(&self) -> bool {
        self.0.is_none()
    }

    pub fn set(&mut self, x: u16, stop: bool) {
        let default_stops = || (0..Size::MAX).map(|x| Self(None).is_stop(x)).collect();
        self.0.get_or_insert_with(default_stops)[usize::from(x)] = stop;
    }

    pub fn clear(&mut self) {
        self.0 = Some(vec![false; Size::MAX.into()]);
    }
}

/// Returns `Some(true)` if a token begins a synchronized update, and `Some(false)` if it ends one,
/// as a full reset also does.
#[inline]
pub fn frame_boundary(token: &Token<'_>) -> Option<bool> {
    match token {
        Token::Csi(csi) if matches!(csi.function_id(), (b'?', 0, b'h' | b'l')) => csi
            .numbers()
            .contains(&SYNCHRONIZED_UPDATE_MODE)
            .then_some(csi.last == b'h'),
        Token::Escape {
            intermediate: 0,
            final_byte: b'c',
        } => Some(false),
        _ => None,
    }
}

/// Returns the kind of mouse reporting that a private mode number selects.
fn mouse_mode(number: u16) -> Option<MouseMode> {
    match number {
        9 => Some(MouseMode::Press),
        1000 => Some(MouseMode::Click),
        1002 => Some(MouseMode::Drag),
        1003 => Some(MouseMode::Motion),
        _ => None,
    }
}

/// Returns the mouse encoding that a private mode number selects.
fn mouse_encoding(number: u16) -> Option<MouseEncoding> {
    match number {
        1005 => Some(MouseEncoding::Utf8),
        1006 => Some(MouseEncoding::Sgr),
        _ => None,
    }
}

impl Screen {
    pub fn modes(&self) -> Modes {
        let alternate_screen = self.parked.is_some();
        let stack = &self.settings.keyboard_stacks[usize::from(alternate_screen)];
        Modes {
            alternate_screen,
            kitty_flags: stack.last().copied().unwrap_or(0),
            ..self.settings.modes
        }
    }

    pub fn cursor(&self) -> Cursor {
        Cursor {
            x: self.cursor_column(),
            y: self.head.y,
            visible: !self.settings.hide_cursor,
            shape: self.settings.shape,
        }
    }

    /// Applies a control sequence that changes a mode or setting. Ignores any other sequence.
    pub(super) fn change_setting(&mut self, csi: &Csi) {
        let (first, on) = (csi.number(0), csi.last == b'h');
        match csi.function_id() {
            (b'?', 0, b'h' | b'l') => csi
                .numbers()
                .iter()
                .for_each(|&mode| self.set_private_mode(mode, on)),
            (0, 0, b'h' | b'l') if csi.numbers().contains(&4) => self.settings.insert = on,
            (b'>', 0, b'm' | b'n') if first == 4 || csi.numbers().is_empty() => {
                self.settings.modes.modify_other_keys = csi.number(1).min(2) as u8;
            }
            (b'>' | b'<' | b'=', 0, b'u') => self.change_kitty_flags(csi),
            (0, b' ', b'q') => {
                self.settings.shape = CursorShape::from_decscusr(first);
            }
            (0, b'!', b'p') => self.soft_reset(),
            _ => {}
        }
    }

    /// Pushes (`>`), pops (`<`) or modifies (`=`) the current screen's kitty keyboard flags.
    fn change_kitty_flags(&mut self, csi: &Csi) {
        let stack = &mut self.settings.keyboard_stacks[usize::from(self.parked.is_some())];
        let flags = (csi.number(0) & 31) as u8;
        match csi.marker {
            b'<' => stack.truncate(stack.len().saturating_sub(csi.number_or_one(0).into())),
            b'>' => {
                stack.push(flags);
                stack.drain(..stack.len().saturating_sub(MAX_KITTY_STACK_DEPTH));
            }
            _ => {
                let old = stack.pop().unwrap_or(0);
                stack.push(match csi.number_or_one(1) {
                    2 => old | flags,
                    3 => old & !flags,
                    _ => flags,
                });
            }
        }
    }

    /// Returns whether a DEC private mode is set, or `None` if the mode is unknown.
    pub(super) fn private_mode(&self, number: u16) -> Option<bool> {
        let ScreenSettings { modes, .. } = self.settings;
        Some(match number {
            1 => modes.application_cursor,
            6 => self.head.origin,
            7 => !self.settings.no_wrap,
            25 => !self.settings.hide_cursor,
            47 | 1047 | 1049 => self.parked.is_some(),
            66 => modes.application_keypad,
            1004 => modes.focus_reports,
            1005 | 1006 => mouse_encoding(number)? == modes.mouse_encoding,
            2004 => modes.bracketed_paste,
            SYNCHRONIZED_UPDATE_MODE => self.settings.in_frame,
            2031 => self.settings.scheme_reports,
            _ => mouse_mode(number)? == modes.mouse,
        })
    }

    fn set_private_mode(&mut self, number: u16, on: bool) {
        let changes = self.private_mode(number) != Some(on);
        let modes = &mut self.settings.modes;
        match number {
            1 => modes.application_cursor = on,
            6 => {
                self.head.origin = on;
                self.move_cursor_from_origin(0, 0);
            }
            7 => self.settings.no_wrap = !on,
            25 => self.settings.hide_cursor = !on,
            47 | 1047 if changes => self.toggle_alternate_screen(),
            66 => modes.application_keypad = on,
            9 | 1000 | 1002 | 1003 if on => modes.mouse = mouse_mode(number).unwrap_or_default(),
            9 | 1000 | 1002 | 1003 => modes.mouse = MouseMode::default(),
            1004 => modes.focus_reports = on,
            1005 | 1006 if changes && on => {
                modes.mouse_encoding = mouse_encoding(number).unwrap_or_default();
            }
            1005 | 1006 if changes => modes.mouse_encoding = MouseEncoding::default(),
            1048 if on => self.save_cursor(),
            1048 => self.restore_cursor(),
            1049 if changes && on => {
                self.save_cursor();
                self.toggle_alternate_screen();
            }
            1049 if changes => {
                self.toggle_alternate_screen();
                self.restore_cursor();
            }
            2004 if changes => {
                modes.bracketed_paste = on;
                self.outbox.push_event(Event::PasteMode(on));
            }
            SYNCHRONIZED_UPDATE_MODE => self.settings.in_frame = on,
            2031 => self.settings.scheme_reports = on,
            _ => {}
        }
    }

    /// Switches between the main and alternate screens. The alternate screen's cells are discarded
    /// on leaving it, so it always starts blank.
    fn toggle_alternate_screen(&mut self) {
        self.end_flood();
        match self.parked.take() {
            Some(main) => self.alternate_saved = std::mem::replace(&mut self.page, main).saved,
            None => {
                self.parked = Some(std::mem::replace(
                    &mut self.page,
                    ScreenBuffer::new(self.size),
                ));
                self.page.saved = std::mem::take(&mut self.alternate_saved);
            }
        }
        self.settings.keyboard_stacks[1].clear();
        self.invalidate_row_numbers();
    }

    /// Resets the pen, the saved cursor, the scroll region and some modes (DECSTR). The cells and
    /// the cursor's position do not change.
    fn soft_reset(&mut self) {
        self.end_flood();
        self.head = CursorState {
            x: self.head.x,
            y: self.head.y,
            ..CursorState::default()
        };
        (self.page.saved, self.pen_number, self.region) =
            (CursorState::default(), None, 0..self.size.rows);
        let settings = &mut self.settings;
        (settings.insert, settings.no_wrap, settings.hide_cursor) = (false, false, false);
        (
            settings.modes.application_cursor,
            settings.modes.application_keypad,
        ) = (false, false);
    }

    /// Resets all settings and clears the screen (RIS). The history is kept.
    pub(super) fn full_reset(&mut self) {
        self.set_private_mode(47, false);
        self.set_private_mode(2004, false);
        self.soft_reset();
        (self.settings, self.head, self.alternate_saved) = Default::default();
        self.erase_rows(0..self.size.rows);
    }
}
