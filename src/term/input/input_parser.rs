//! Splits the outer terminal's byte stream into inputs, wherever the boundaries between reads fall.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::decode::{self, Decoded};
use super::{ESC, Input, PASTE_END, TerminalReply};

/// The longest paste that is accepted, in bytes.
pub const MAX_PASTE_BYTES: usize = 16 << 20;

/// How long to wait before treating a lone ESC as the Esc key, or ESC and one byte as an Alt key.
/// Too short to notice, but enough for a connection that splits a sequence by 20 ms.
const ESC_TIMEOUT: Duration = Duration::from_millis(50);
/// How long to wait before treating `ESC [` as Alt+`[`. It far more often starts a sequence.
const ESC_BRACKET_TIMEOUT: Duration = Duration::from_millis(250);
/// How long to wait for the rest of a longer sequence. No key looks like the start of one, so only
/// a broken connection leaves it incomplete.
const SEQUENCE_TIMEOUT: Duration = Duration::from_secs(2);
/// How long to wait for more of a bracketed paste. It is long because after a timeout the rest of
/// the paste is read as keys, including Enter.
const PASTE_TIMEOUT: Duration = Duration::from_secs(30);

/// An incremental parser for the outer terminal's input.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct InputParser {
    /// The bytes of an input that is not yet complete.
    pending: Vec<u8>,
    state: SplitterState,
}

/// What the input_parser expects the next bytes to be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum SplitterState {
    /// Ordinary input: keys, mouse reports and replies.
    #[default]
    Keys,
    /// A lone ESC timed out. The next bytes may still show that it began a mouse report.
    AfterEsc,
    /// Inside a bracketed paste. `pending` has the text so far, or only its last bytes once it is
    /// `too_long`.
    Paste { too_long: bool },
    /// Inside a string reply (OSC, DCS or APC) that is too long to keep.
    LongString,
}

impl InputParser {
    /// Parses more bytes, and returns the inputs that they complete.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Input> {
        if self.state == SplitterState::AfterEsc && !bytes.is_empty() {
            self.state = SplitterState::Keys;
            if matches!(bytes, [b'[', b'<', b'0'..=b'9', ..]) {
                self.pending.push(ESC);
            }
        }
        let mut searched = self.pending.len().saturating_sub(PASTE_END.len());
        let mut buffer = std::mem::take(&mut self.pending);
        buffer.extend_from_slice(bytes);
        let mut inputs = Vec::new();
        let mut done = 0;
        while done < buffer.len() {
            let rest = &buffer[done..];
            let used = match self.state {
                SplitterState::Keys | SplitterState::AfterEsc => {
                    self.consume_input(rest, &mut inputs)
                }
                SplitterState::Paste { too_long } => {
                    self.consume_paste(rest, searched, too_long, &mut inputs)
                }
                SplitterState::LongString => self.skip_long_string(rest, &mut inputs),
            };
            let Some(used) = used else { break };
            done += used;
            searched = 0;
        }
        self.pending = if done == 0 {
            buffer
        } else {
            buffer[done..].to_vec()
        };
        inputs
    }

    /// Returns how long to wait for more bytes before calling [`flush`](Self::flush), or `None` if
    /// no input is incomplete.
    pub fn flush_timeout(&self) -> Option<Duration> {
        match (self.state, self.pending.as_slice()) {
            (SplitterState::Paste { .. }, _) => Some(PASTE_TIMEOUT),
            (SplitterState::LongString, _) => Some(SEQUENCE_TIMEOUT),
            (_, []) => None,
            (_, [ESC, b'[']) => Some(ESC_BRACKET_TIMEOUT),
            (_, [ESC] | [ESC, _]) => Some(ESC_TIMEOUT),
            _ => Some(SEQUENCE_TIMEOUT),
        }
    }

    /// Stops waiting for more bytes, and interprets the incomplete input as it stands.
    pub fn flush(&mut self) -> Vec<Input> {
        let pending = std::mem::take(&mut self.pending);
        match std::mem::take(&mut self.state) {
            SplitterState::Paste { too_long } => vec![paste_input(&pending, too_long)],
            SplitterState::LongString => Vec::new(),
            SplitterState::Keys | SplitterState::AfterEsc => {
                if pending.last() == Some(&ESC) {
                    self.state = SplitterState::AfterEsc;
                }
                decode::decode_unfinished(&pending)
                    .into_iter()
                    .map(Input::Key)
                    .collect()
            }
        }
    }

    /// Decodes one input. Returns how many bytes it used, or `None` if it is incomplete.
    fn consume_input(&mut self, bytes: &[u8], inputs: &mut Vec<Input>) -> Option<usize> {
        let (step, used) = decode::decode_next(bytes)?;
        match step {
            Decoded::Input(input) => inputs.push(input),
            Decoded::PasteStart => self.state = SplitterState::Paste { too_long: false },
            Decoded::LongString => self.state = SplitterState::LongString,
            Decoded::Ignored => {}
        }
        Some(used)
    }

    /// Looks for the end of a paste after the first `searched` bytes. Returns how many bytes were
    /// used or discarded, or `None` to keep them all and wait for more.
    fn consume_paste(
        &mut self,
        bytes: &[u8],
        searched: usize,
        too_long: bool,
        inputs: &mut Vec<Input>,
    ) -> Option<usize> {
        if let Some(found) = memchr::memmem::find(&bytes[searched..], PASTE_END) {
            let end = searched + found;
            inputs.push(paste_input(&bytes[..end], too_long));
            self.state = SplitterState::Keys;
            return Some(end + PASTE_END.len());
        }
        let text = bytes.len().saturating_sub(PASTE_END.len());
        (text > if too_long { 0 } else { MAX_PASTE_BYTES }).then(|| {
            self.state = SplitterState::Paste { too_long: true };
            text
        })
    }

    /// Discards the contents of an over-long reply. Returns how many bytes were used, if any.
    fn skip_long_string(&mut self, bytes: &[u8], inputs: &mut Vec<Input>) -> Option<usize> {
        match decode::find_string_end(bytes) {
            Ok((_, used)) => {
                inputs.push(Input::Reply(TerminalReply::Other));
                self.state = SplitterState::Keys;
                Some(used)
            }
            Err(text) => (text > 0).then_some(text),
        }
    }
}

/// Converts the bytes of a finished paste to an input.
fn paste_input(bytes: &[u8], too_long: bool) -> Input {
    if too_long || bytes.len() > MAX_PASTE_BYTES {
        return Input::PasteTooLong;
    }
    Input::Paste(String::from_utf8_lossy(bytes).into_owned())
}
