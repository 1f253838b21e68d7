//! What else a key may stand for as a shortcut, on a keyboard that is not a US one.

use super::{Code, Key, Mods};
use crate::key::layout::{us_key_for_letter, us_shifted};

/// With Ctrl, the keys of each group are one byte to a terminal without extended keys.
const SAME_CONTROL_BYTE_GROUPS: [&str; 5] = [" 2@", "\\4", "]5", "^6", "_7/"];

impl Key {
    /// The key as it was reported, and then each other way to read it, likeliest first.
    pub fn readings(&self) -> Vec<(Code, Mods)> {
        let Code::Char(reported) = self.code else {
            return vec![(self.code, self.mods)];
        };
        let c = self.text().unwrap_or(reported);
        let unshifted = Mods {
            shift: false,
            ..self.mods
        };
        let mut readings = vec![(c, self.mods)];
        if c.is_ascii_punctuation() {
            // The layout may need Shift for this sign.
            readings.push((c, unshifted));
        }
        let place = match self.place {
            place if !c.is_ascii() => place.or_else(|| us_key_for_letter(c)),
            // Dvorak and AZERTY move letters, and a shortcut moves with its letter.
            Some(place) if self.mods.ctrl && !c.is_alphabetic() && !place.is_alphabetic() => {
                Some(place)
            }
            _ => None,
        };
        match place {
            Some(place) if !self.mods.ctrl && (c.is_uppercase() || self.mods.shift) => {
                readings.push((us_shifted(place), unshifted));
            }
            Some(place) => readings.push((place, self.mods)),
            None => {}
        }
        for (c, mods) in readings.clone() {
            if mods.ctrl && !mods.shift {
                let group = SAME_CONTROL_BYTE_GROUPS
                    .iter()
                    .filter(|group| group.contains(c));
                readings.extend(group.flat_map(|group| group.chars()).map(|c| (c, mods)));
            }
        }
        if c.is_ascii_punctuation() && self.mods.alt && !self.mods.meta {
            // AltGr may be reported as Ctrl and Alt, and a Mac's Option as Alt.
            if self.place.is_some_and(|place| place != c) {
                readings.push((
                    c,
                    Mods {
                        alt: false,
                        ..unshifted
                    },
                ));
            }
            readings.push((c, Mods::NONE));
        }
        readings
            .into_iter()
            .map(|(c, mods)| (Code::Char(c), mods))
            .collect()
    }
}
