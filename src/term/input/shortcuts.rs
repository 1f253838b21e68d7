//! Lists the shortcuts that a key press could mean, so that they also work on non-US keyboard
//! layouts.

use super::{Code, Key, Mods};
use crate::key::layout::{us_key_for_letter, us_shifted};

/// Groups of keys that send the same byte with Ctrl in the legacy keyboard encoding.
const SAME_CONTROL_BYTE_GROUPS: [&str; 5] = [" 2@", "\\4", "]5", "^6", "_7/"];

impl Key {
    /// Returns the key combinations to match against shortcuts: the key as reported, then its other
    /// interpretations, most likely first.
    pub fn shortcut_candidates(&self) -> Vec<(Code, Mods)> {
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
            // Shift may be held only because this layout needs it to type the symbol.
            readings.push((c, unshifted));
        }
        let place = match self.place {
            place if !c.is_ascii() => place.or_else(|| us_key_for_letter(c)),
            // Use the physical key only for non-letters: on Dvorak and AZERTY a shortcut follows
            // its letter.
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
