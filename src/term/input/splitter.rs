//! Cuts the outer terminal's bytes into inputs, however the link cut them into reads.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::decode::{self, Step};
use super::{ESC, Input, PASTE_END, TerminalReply};

/// The longest paste, in bytes.
pub const MAX_PASTE: usize = 16 << 20;

/// Esc, or Alt with a key that also opens a sequence. Too short to feel, yet it bridges a link that
/// parts a sequence by 20 ms.
const KEY_PATIENCE: Duration = Duration::from_millis(50);
/// Far more often the start of a sequence than Alt and `[`.
const BRACKET_PATIENCE: Duration = Duration::from_millis(250);
/// No key looks like this, so only a broken link leaves it unfinished.
const SEQUENCE_PATIENCE: Duration = Duration::from_secs(2);
/// Giving up on a paste turns the rest of it into keys, Enter among them.
const PASTE_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Splitter {
    pending: Vec<u8>,
    state: State,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum State {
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
        if self.state == State::AfterEsc && !bytes.is_empty() {
            self.state = State::Keys;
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
                State::Keys | State::AfterEsc => self.keys(rest, &mut inputs),
                State::Paste { too_long } => self.paste(rest, searched, too_long, &mut inputs),
                State::LongString => self.long_string(rest, &mut inputs),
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
            (State::Paste { .. }, _) => Some(PASTE_PATIENCE),
            (State::LongString, _) => Some(SEQUENCE_PATIENCE),
            (_, []) => None,
            (_, [ESC, b'[']) => Some(BRACKET_PATIENCE),
            (_, [ESC] | [ESC, _]) => Some(KEY_PATIENCE),
            _ => Some(SEQUENCE_PATIENCE),
        }
    }

    /// Takes the unfinished bytes for all that will come.
    pub fn flush(&mut self) -> Vec<Input> {
        let pending = std::mem::take(&mut self.pending);
        match std::mem::take(&mut self.state) {
            State::Paste { too_long } => vec![pasted(&pending, too_long)],
            State::LongString => Vec::new(),
            State::Keys | State::AfterEsc => {
                if pending.last() == Some(&ESC) {
                    self.state = State::AfterEsc;
                }
                decode::unfinished(&pending)
                    .into_iter()
                    .map(Input::Key)
                    .collect()
            }
        }
    }

    fn keys(&mut self, bytes: &[u8], inputs: &mut Vec<Input>) -> Option<usize> {
        let (step, used) = decode::next(bytes)?;
        match step {
            Step::Input(input) => inputs.push(input),
            Step::PasteStart => self.state = State::Paste { too_long: false },
            Step::LongString => self.state = State::LongString,
            Step::Nothing => {}
        }
        Some(used)
    }

    fn paste(
        &mut self,
        bytes: &[u8],
        searched: usize,
        too_long: bool,
        inputs: &mut Vec<Input>,
    ) -> Option<usize> {
        if let Some(found) = memchr::memmem::find(&bytes[searched..], PASTE_END) {
            let end = searched + found;
            inputs.push(pasted(&bytes[..end], too_long));
            self.state = State::Keys;
            return Some(end + PASTE_END.len());
        }
        let text = bytes.len().saturating_sub(PASTE_END.len());
        (text > if too_long { 0 } else { MAX_PASTE }).then(|| {
            self.state = State::Paste { too_long: true };
            text
        })
    }

    fn long_string(&mut self, bytes: &[u8], inputs: &mut Vec<Input>) -> Option<usize> {
        match decode::string_end(bytes) {
            Ok((_, used)) => {
                inputs.push(Input::Reply(TerminalReply::Other));
                self.state = State::Keys;
                Some(used)
            }
            Err(text) => (text > 0).then_some(text),
        }
    }
}

fn pasted(bytes: &[u8], too_long: bool) -> Input {
    if too_long || bytes.len() > MAX_PASTE {
        return Input::PasteTooLong;
    }
    Input::Paste(String::from_utf8_lossy(bytes).into_owned())
}
