//! Assembles a kitty desktop notification (OSC 99), which may arrive in several parts.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde::{Deserialize, Serialize};

/// Once a notification's title or body has this many bytes, further parts of it are dropped.
const MAX_FIELD_BYTES: usize = 1024;

/// The parts of an OSC 99 notification that have arrived so far.
#[derive(Default, Serialize, Deserialize)]
pub struct KittyNotification {
    /// The id that the parts share. A part with another id starts a new notification.
    id: String,
    title: Vec<u8>,
    body: Vec<u8>,
}

impl KittyNotification {
    /// Adds one part, given as the text after `99;`. If it is the last part, returns the
    /// notification as "title: body".
    pub fn add_part(&mut self, part: &str) -> Option<String> {
        let (options, payload) = part.split_once(';')?;
        let option = |key| {
            let mut pairs = options.split(':').filter_map(|pair| pair.split_once('='));
            pairs.find(|(name, _)| *name == key).map(|(_, value)| value)
        };
        let kind = option("p").unwrap_or("title");
        if matches!(kind, "?" | "alive" | "close") {
            return None;
        }
        let id = option("i").unwrap_or_default();
        if id != self.id {
            *self = Self {
                id: id.to_owned(),
                ..Self::default()
            };
        }
        let payload = match option("e") {
            Some("1") => STANDARD_NO_PAD
                .decode(payload.trim_end_matches('='))
                .unwrap_or_default(),
            _ => payload.into(),
        };
        match kind {
            "title" if self.title.len() < MAX_FIELD_BYTES => self.title.extend(payload),
            "body" if self.body.len() < MAX_FIELD_BYTES => self.body.extend(payload),
            _ => {}
        }
        if option("d") == Some("0") {
            return None;
        }
        let Self { title, body, .. } = std::mem::take(self);
        let fields: Vec<_> = [&title, &body]
            .into_iter()
            .filter(|field| !field.is_empty())
            .map(|field| String::from_utf8_lossy(field))
            .collect();
        (!fields.is_empty()).then(|| fields.join(": "))
    }
}
