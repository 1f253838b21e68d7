//! Handles operating system commands (OSC): titles, colour queries, hyperlinks, notifications, the
//! clipboard and status reports. None is forwarded verbatim to the outer terminal.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::{Event, Screen};
use crate::term::ColorSlot;
use crate::term::sgr::strip_controls;

/// The longest OSC 7501 sequence that the Program Status Protocol allows, delimiters included.
const MAX_STATUS_REPORT_BYTES: usize = 4096;
/// The length that titles and notifications are truncated to.
const MAX_LABEL_BYTES: usize = 1024;

impl Screen {
    pub(super) fn apply_osc(&mut self, bytes: &[u8], terminator: &str) {
        let whole = String::from_utf8_lossy(bytes);
        let (command, text) = whole.split_once(';').unwrap_or((&whole, ""));
        match command {
            "0" | "2" => self.outbox.push_event(Event::Title(sanitize_label(text))),
            "4" => {
                let mut fields = text.split(';');
                while let (Some(index), Some(color)) = (fields.next(), fields.next()) {
                    if let (Ok(index), "?") = (index.parse(), color) {
                        self.answer_color(ColorSlot::Indexed(index), terminator);
                    }
                }
            }
            "8" => {
                self.head.pen.set_link(text.as_bytes());
                self.pen_number = None;
            }
            // OSC 9 is a notification, unless a leading number makes it a ConEmu command, such as
            // progress.
            "9" if text
                .split(';')
                .next()
                .is_some_and(|first| first.parse::<u8>().is_err()) =>
            {
                self.outbox
                    .push_event(Event::Notification(sanitize_label(text)));
            }
            "10" | "11" | "12" => {
                let slots = [
                    ("10", ColorSlot::Foreground),
                    ("11", ColorSlot::Background),
                    ("12", ColorSlot::Cursor),
                ];
                let slots = slots.into_iter().skip_while(|(name, _)| *name != command);
                for ((_, slot), _) in slots
                    .zip(text.split(';'))
                    .filter(|(_, color)| *color == "?")
                {
                    self.answer_color(slot, terminator);
                }
            }
            // A request to read the clipboard (`?`) is not valid base64, so it is ignored.
            "52" => {
                let data = text
                    .split_once(';')
                    .map_or("", |(_, data)| data.trim_end_matches('='));
                if let Ok(copied) = STANDARD_NO_PAD.decode(data)
                    && !copied.is_empty()
                {
                    self.outbox.push_event(Event::Clipboard(
                        String::from_utf8_lossy(&copied).into_owned(),
                    ));
                }
            }
            "99" => {
                if let Some(text) = self.notice.add_part(text) {
                    self.outbox
                        .push_event(Event::Notification(sanitize_label(&text)));
                }
            }
            "777" => {
                if let Some(text) = text.strip_prefix("notify;") {
                    self.outbox.push_event(Event::Notification(sanitize_label(
                        &text.replacen(';', ": ", 1),
                    )));
                }
            }
            "7501" if text == "?" => self.outbox.push_reply(&format!("\x1b]7501;?{terminator}")),
            "7501" if "\x1b]".len() + bytes.len() + terminator.len() <= MAX_STATUS_REPORT_BYTES => {
                self.outbox.push_event(Event::Status(text.to_owned()));
            }
            _ => {}
        }
    }
}

/// Truncates a title or notification, and removes its control characters.
fn sanitize_label(text: &str) -> String {
    strip_controls(&text[..text.floor_char_boundary(MAX_LABEL_BYTES)])
}
