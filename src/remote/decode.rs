//! Parses what the far end of a link says.

use serde::Deserialize;
use serde_json::Value;

use crate::protocol::Fault;
use crate::protocol::link::{Envelope, News, ToNear};

/// A message from the far end. If it is a batch of news, `news` has the items.
pub struct Incoming {
    pub message: ToNear,
    pub news: Vec<News>,
}

/// `None` for a message that this release does not know.
pub fn decode(json: &[u8]) -> Option<Incoming> {
    let Envelope::Peer(message) = serde_json::from_slice(json).ok()?;
    let news = match &message {
        ToNear::News { items, .. } => items
            .iter()
            .filter_map(|item| decode_news(item.get()))
            .collect(),
        _ => Vec::new(),
    };
    Some(Incoming { message, news })
}

/// News of an unknown kind is skipped. An answer that cannot be read becomes an error, so that its
/// command does not wait for ever.
fn decode_news(json: &str) -> Option<News> {
    #[derive(Deserialize)]
    enum Unreadable {
        Answer(u64, serde::de::IgnoredAny),
    }
    let mut value = serde_json::from_str(json).ok()?;
    replace_control_characters(&mut value);
    News::deserialize(&value).ok().or_else(|| {
        let Unreadable::Answer(number, _) = Unreadable::deserialize(&value).ok()?;
        Some(News::Answer(
            number,
            Err(Fault::refused(
                "this cuebar is too old to read the answer; upgrade it",
            )),
        ))
    })
}

/// Makes every text safe to print in a terminal.
fn replace_control_characters(value: &mut Value) {
    let is_unsafe = |c: char| c.is_control() && !matches!(c, '\n' | '\r' | '\t');
    match value {
        Value::String(text) if text.contains(is_unsafe) => {
            *text = text.replace(is_unsafe, "\u{fffd}")
        }
        Value::Array(items) => items.iter_mut().for_each(replace_control_characters),
        Value::Object(fields) => fields.values_mut().for_each(replace_control_characters),
        _ => {}
    }
}
