//! Splits a program's output into text, control characters and complete escape sequences, in
//! bounded memory.

use serde::{Deserialize, Serialize};

const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;
/// The ASCII "cancel" character, which aborts an escape sequence.
const CAN: u8 = 0x18;
/// The ASCII "substitute" character, which also aborts an escape sequence.
const SUB: u8 = 0x1a;
/// The token for bytes that are not valid UTF-8.
const REPLACEMENT_TOKEN: Token<'static> = Token::Text("\u{fffd}");

/// The longest OSC or DCS string that is kept. Longer ones are dropped.
const MAX_STRING_BYTES: usize = 8 << 10;
/// The longest OSC 52 (clipboard) string that is kept: 3 MiB of text in base64, plus its header.
const MAX_CLIPBOARD_STRING_BYTES: usize = (4 << 20) + 32;

/// One unit of a program's output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    /// A run of text with no C0 control character and no DEL.
    Text(&'a str),
    /// A C0 control character, such as a line feed.
    Control(u8),
    /// A short escape sequence, such as `ESC 7` or `ESC ( B`. `intermediate` is 0 when absent.
    Escape { intermediate: u8, final_byte: u8 },
    /// A control sequence, which starts with `ESC [`.
    Csi(&'a Csi),
    /// An operating system command (`ESC ]`), with the BEL or `ESC \` that terminated it.
    Osc {
        text: &'a [u8],
        terminator: &'static str,
    },
    /// The contents of a device control string (`ESC P`).
    Dcs(&'a [u8]),
}

/// A parsed control sequence (CSI), such as `ESC [ ? 25 h`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Csi {
    /// The private marker before the parameters (`<`, `=`, `>` or `?`), or 0 if there is none.
    pub marker: u8,
    /// The intermediate byte after the parameters, such as `$`, or 0 if there is none.
    pub intermediate: u8,
    /// The final byte, which ends the sequence.
    pub last: u8,
    /// The numeric parameters. An omitted parameter is 0.
    numbers: [u16; 32],
    /// How many parameters were seen, which may be more than `numbers` can store.
    length: usize,
    /// A bit set of the sub-parameters: bit n is set if parameter n follows a colon.
    colons: u32,
    /// Whether the sequence had a misplaced marker or a second intermediate byte. Such a sequence
    /// is dropped.
    malformed: bool,
}

impl Csi {
    /// Returns the numeric parameters.
    pub fn numbers(&self) -> &[u16] {
        &self.numbers[..self.length.min(self.numbers.len())]
    }

    /// Returns the parameter at `index`, or 0 if it is missing.
    pub fn number(&self, index: usize) -> u16 {
        self.numbers().get(index).copied().unwrap_or(0)
    }

    /// Returns the parameter at `index`, or 1 if it is 0 or missing, as counts and coordinates
    /// need.
    pub fn number_or_one(&self, index: usize) -> u16 {
        self.number(index).max(1)
    }

    /// Whether the parameter at `index` follows a colon, like the 3 in `4:3`.
    pub fn follows_colon(&self, index: usize) -> bool {
        index < self.numbers.len() && self.colons >> index & 1 != 0
    }

    /// Returns the marker, intermediate and final bytes, which together identify the control
    /// function.
    pub fn function_id(&self) -> (u8, u8, u8) {
        (self.marker, self.intermediate, self.last)
    }

    /// Consumes the parameters at the start of a sequence. This is a fast path with the same result
    /// as calling `push_byte` for each byte.
    #[inline]
    fn parse_parameters(&mut self, input: &mut &[u8]) {
        let mut rest = *input;
        loop {
            let (mut number, before) = (0_u32, rest.len());
            while let [digit @ b'0'..=b'9', after @ ..] = rest {
                number = (number * 10 + u32::from(digit - b'0')).min(u16::MAX.into());
                rest = after;
            }
            if rest.len() < before {
                self.length = self.length.max(1);
                if let Some(slot) = self.numbers.get_mut(self.length - 1) {
                    *slot = number as u16;
                }
            }
            let [byte @ (b';' | b':' | b'?'), after @ ..] = rest else {
                break;
            };
            self.push_byte(*byte);
            rest = after;
        }
        *input = rest;
    }

    /// Adds one parameter, marker or intermediate byte to the sequence.
    #[inline]
    fn push_byte(&mut self, byte: u8) {
        match byte {
            b'0'..=b'9' => {
                self.length = self.length.max(1);
                if let Some(number) = self.numbers.get_mut(self.length - 1) {
                    *number = number
                        .saturating_mul(10)
                        .saturating_add(u16::from(byte - b'0'));
                }
            }
            b';' | b':' => {
                self.length = self.length.max(1);
                if byte == b':' && self.length < self.numbers.len() {
                    self.colons |= 1 << self.length;
                }
                self.length = self.length.saturating_add(1);
            }
            b'<'..=b'?' if self.length == 0 && self.marker == 0 => self.marker = byte,
            b' '..=b'/' if self.intermediate == 0 => self.intermediate = byte,
            _ => self.malformed = true,
        }
    }
}

/// The kind of token that the scanner is in the middle of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum ScannerState {
    /// Between tokens.
    #[default]
    Ground,
    /// Inside a UTF-8 character, of which this many bytes have been read.
    Character(usize),
    /// After an ESC. `intermediate` is the latest intermediate byte, or 0.
    Escape { intermediate: u8 },
    /// Inside a control sequence.
    Csi,
    /// Inside an OSC, DCS, APC, PM or SOS string.
    String {
        /// The byte after the ESC that opened the string, or 0 once the string is too long to keep.
        kind: u8,
        /// Whether the previous byte was an ESC, which may begin the terminator `ESC \`.
        after_esc: bool,
        /// Whether BEL also terminates the string, as it does an OSC.
        bell_ends: bool,
    },
}

/// An incremental tokenizer for terminal output. A token may be split across reads.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Scanner {
    state: ScannerState,
    /// The control sequence being read.
    csi: Csi,
    /// The bytes of the UTF-8 character being read.
    character: [u8; 4],
    /// The contents of the OSC or other string being read.
    string: Vec<u8>,
}

impl Scanner {
    /// Whether the input so far ends on a token boundary, with nothing half read.
    pub fn is_between_tokens(&self) -> bool {
        self.state == ScannerState::Ground
    }

    /// Consumes and returns the next token of `input`. Returns `None` when `input` runs out, and
    /// keeps any incomplete token for the next call.
    #[inline]
    pub fn next<'a, 'input: 'a>(&'a mut self, input: &mut &'input [u8]) -> Option<Token<'a>> {
        loop {
            let (&byte, rest) = input.split_first()?;
            match self.state {
                ScannerState::Ground if byte >= b' ' && byte != 0x7f => {
                    let text = leading_text(input);
                    if !text.is_empty() {
                        *input = &input[text.len()..];
                        return Some(Token::Text(text));
                    }
                    self.state = ScannerState::Character(0);
                }
                ScannerState::Ground if byte == ESC && rest.first() == Some(&b'[') => {
                    *input = &rest[1..];
                    self.csi = Csi::default();
                    self.state = ScannerState::Csi;
                    self.csi.parse_parameters(input);
                    if let [final_byte @ b'@'..=b'~', rest @ ..] = *input
                        && !self.csi.malformed
                    {
                        *input = rest;
                        self.state = ScannerState::Ground;
                        self.csi.last = *final_byte;
                        return Some(Token::Csi(&self.csi));
                    }
                }
                ScannerState::Character(held) => {
                    self.character[held] = byte;
                    let outcome =
                        str::from_utf8(&self.character[..=held]).map_err(|error| error.error_len());
                    // Do not consume a byte that is invalid in mid-character: it may start a token.
                    if held == 0 || !matches!(outcome, Err(Some(_))) {
                        *input = rest;
                    }
                    if outcome == Err(None) {
                        self.state = ScannerState::Character(held + 1);
                        continue;
                    }
                    self.state = ScannerState::Ground;
                    return Some(
                        str::from_utf8(&self.character[..=held])
                            .map_or(REPLACEMENT_TOKEN, Token::Text),
                    );
                }
                ScannerState::String {
                    kind,
                    after_esc,
                    bell_ends,
                } => {
                    let terminator = match byte {
                        b'\\' if after_esc => "\x1b\\",
                        BEL if bell_ends && !after_esc => "\x07",
                        _ => {
                            self.read_string(kind, after_esc, bell_ends, input);
                            continue;
                        }
                    };
                    *input = rest;
                    self.state = ScannerState::Ground;
                    match kind {
                        b']' => {
                            return Some(Token::Osc {
                                text: &self.string,
                                terminator,
                            });
                        }
                        b'P' => return Some(Token::Dcs(&self.string)),
                        _ => {}
                    }
                }
                _ => {
                    *input = rest;
                    match (self.state, byte) {
                        (ScannerState::Csi, b' '..=b'?') => self.csi.push_byte(byte),
                        (ScannerState::Csi, b'@'..=b'~') => {
                            self.state = ScannerState::Ground;
                            self.csi.last = byte;
                            if !self.csi.malformed {
                                return Some(Token::Csi(&self.csi));
                            }
                        }
                        (_, ESC) => self.state = ScannerState::Escape { intermediate: 0 },
                        (_, CAN | SUB) => self.state = ScannerState::Ground,
                        (_, ..b' ') => return Some(Token::Control(byte)),
                        (ScannerState::Escape { intermediate: 0 }, b'[') => {
                            self.csi = Csi::default();
                            self.state = ScannerState::Csi;
                        }
                        (
                            ScannerState::Escape { intermediate: 0 },
                            b']' | b'P' | b'_' | b'^' | b'X',
                        ) => {
                            self.string.clear();
                            self.string.shrink_to(MAX_STRING_BYTES);
                            self.state = ScannerState::String {
                                kind: byte,
                                after_esc: false,
                                bell_ends: byte == b']',
                            };
                        }
                        (ScannerState::Escape { .. }, b' '..=b'/') => {
                            self.state = ScannerState::Escape { intermediate: byte }
                        }
                        (ScannerState::Escape { intermediate }, b'0'..=b'~') => {
                            self.state = ScannerState::Ground;
                            return Some(Token::Escape {
                                intermediate,
                                final_byte: byte,
                            });
                        }
                        _ => {}
                    }
                }
            }
        }
    }

    /// Consumes the contents of an OSC or other string, up to a possible terminator. A string that
    /// is too long, or is interrupted by another sequence, is dropped entirely.
    fn read_string(&mut self, mut kind: u8, after_esc: bool, bell_ends: bool, input: &mut &[u8]) {
        if after_esc {
            self.state = ScannerState::Escape { intermediate: 0 };
            return;
        }
        let ends = |&byte: &u8| matches!(byte, ESC | CAN | SUB) || (byte == BEL && bell_ends);
        let (text, rest) = input.split_at(input.iter().position(ends).unwrap_or(input.len()));
        if kind != 0 {
            let is_clipboard = kind == b']' && self.string.iter().chain(text).take(3).eq(b"52;");
            let limit = if is_clipboard {
                MAX_CLIPBOARD_STRING_BYTES
            } else {
                MAX_STRING_BYTES
            };
            if self.string.len() + text.len() > limit {
                (kind, self.string) = (0, Vec::new());
            } else {
                self.string.extend_from_slice(text);
            }
        }
        let string = |after_esc| ScannerState::String {
            kind,
            after_esc,
            bell_ends,
        };
        (self.state, *input) = match rest {
            [ESC, rest @ ..] => (string(true), rest),
            [CAN | SUB, rest @ ..] => (ScannerState::Ground, rest),
            _ => (string(false), rest),
        };
    }
}

/// Returns the valid UTF-8 before the first control character of `input`, up to 256 bytes.
#[inline]
fn leading_text(input: &[u8]) -> &str {
    // Without a limit, a long run of invalid bytes would be rescanned once for each byte.
    let window = &input[..input.len().min(256)];
    let end = window
        .iter()
        .position(|&byte| byte < b' ' || byte == 0x7f)
        .unwrap_or(window.len());
    str::from_utf8(&window[..end])
        .unwrap_or_else(|error| str::from_utf8(&window[..error.valid_up_to()]).unwrap_or_default())
}

/// Appends a number in decimal, several times faster than `write!`.
#[inline]
pub fn push_number(out: &mut Vec<u8>, number: u16) {
    for power in [10_000, 1000, 100, 10] {
        if number >= power {
            out.push(b'0' + (number / power % 10) as u8);
        }
    }
    out.push(b'0' + (number % 10) as u8);
}

/// Appends a control sequence with the given parameters and final byte.
#[inline]
pub fn push_csi(out: &mut Vec<u8>, numbers: &[u16], final_byte: u8) {
    out.extend(b"\x1b[");
    for (index, &number) in numbers.iter().enumerate() {
        if index > 0 {
            out.push(b';');
        }
        push_number(out, number);
    }
    out.push(final_byte);
}
