//! Cuts the outer terminal's bytes into inputs, however the link cut them into reads.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::decode::{self, Decoded};
use super::{ESC, Input, PASTE_END, TerminalReply};

/// The longest paste, in bytes.
pub const MAX_PASTE: usize = 16 << 20;

/// Esc, or Alt with a key that also opens a sequence. Too short to feel, yet it bridges a link that
/// parts a sequence by 20 ms.
const ESC_TIMEOUT: Duration = Duration::from_millis(50);
/// Far more often the start of a sequence than Alt and `[`.
const ESC_BRACKET_TIMEOUT: Duration = Duration::from_millis(250);
/// No key looks like this, so only a broken link leaves it unfinished.
const SEQUENCE_TIMEOUT: Duration = Duration::from_secs(2);
/// Giving up on a paste turns the rest of it into keys, Enter among them.
const PASTE_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Splitter {
    pending: Vec<u8>,
    state: SplitterState,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum SplitterState {
    #[default]
    Keys,
    /// An Esc was given up on; it may yet turn out to have begun a mouse report.
    AfterEsc,
    /// `pending` is the paste so far, or only its last bytes once it is too long.
    Paste { too_long: bool },
    /// Inside a reply that is too long to keep.
    LongString,
}

impl Splitter {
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

    /// How long to wait for more bytes before calling [`flush`](Self::flush).
    pub fn patience(&self) -> Option<Duration> {
        match (self.state, self.pending.as_slice()) {
            (SplitterState::Paste { .. }, _) => Some(PASTE_TIMEOUT),
            (SplitterState::LongString, _) => Some(SEQUENCE_TIMEOUT),
            (_, []) => None,
            (_, [ESC, b'[']) => Some(ESC_BRACKET_TIMEOUT),
            (_, [ESC] | [ESC, _]) => Some(ESC_TIMEOUT),
            _ => Some(SEQUENCE_TIMEOUT),
        }
    }

    /// Takes the unfinished bytes for all that will come.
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
        (text > if too_long { 0 } else { MAX_PASTE }).then(|| {
            self.state = SplitterState::Paste { too_long: true };
            text
        })
    }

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

fn paste_input(bytes: &[u8], too_long: bool) -> Input {
    if too_long || bytes.len() > MAX_PASTE {
        return Input::PasteTooLong;
    }
    Input::Paste(String::from_utf8_lossy(bytes).into_owned())
}
