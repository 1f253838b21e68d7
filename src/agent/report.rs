//! Parses OSC 7501, the Program Status Protocol.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use crate::protocol::Status;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// One parsed OSC 7501 status report.
#[derive(Debug, PartialEq)]
pub struct OscReport {
    /// The reported status. `None` clears the previous one.
    pub status: Option<Status>,
    /// The id of the task that the report is about, or `None` for the program itself.
    pub id: Option<String>,
    pub message: String,
}

impl OscReport {
    /// Parses the payload of the escape sequence. `None` if it is malformed or exceeds the protocol's
    /// limits.
    pub fn parse(payload: &str) -> Option<Self> {
        let pairs: BTreeMap<&str, &str> = payload
            .split(':')
            .filter_map(|pair| pair.split_once('='))
            .collect();
        let status = match (*pairs.get("state")?, pairs.get("kind").copied()) {
            ("idle", _) => Some(Status::Idle),
            ("working", _) => Some(Status::Working),
            ("done", _) => Some(Status::Done),
            ("error", _) => Some(Status::Error),
            ("blocked", Some("permission")) => Some(Status::Approval),
            ("blocked", _) => Some(Status::Question),
            ("clear", _) => None,
            _ => return None,
        };
        let text = |key: &str, limit: usize| {
            let decoded =
                String::from_utf8(BASE64.decode(pairs.get(key).unwrap_or(&"")).ok()?).ok()?;
            (decoded.len() <= limit && !decoded.contains(char::is_control)).then_some(decoded)
        };
        text("title", 192)?;
        let id = pairs.get("id").copied();
        let good_id = |id: &str| {
            id.len() <= 128
                && id.split('/').count() <= 8
                && id.split('/').all(|part| (1..=32).contains(&part.len()))
        };
        let within_limits = payload.len() <= 4096
            && pairs.keys().all(|key| key.len() <= 16)
            && pairs.get("app").is_none_or(|app| app.len() <= 32);
        let message = text("msg", 2048)?;
        (within_limits && id.is_none_or(good_id)).then(|| Self {
            status,
            id: id.map(str::to_owned),
            message,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unknown_and_malformed_pairs_are_skipped_and_the_last_key_wins() {
        let report =
            OscReport::parse("state=idle:oops:x=1:state=blocked:kind=permission:msg=aGk=").unwrap();
        assert_eq!(
            report,
            OscReport {
                status: Some(Status::Approval),
                id: None,
                message: "hi".into()
            }
        );
    }

    #[test]
    fn a_broken_report_is_dropped_whole() {
        let long_id = format!("state=idle:id={}", "x".repeat(33));
        for payload in [
            "",
            "app=x",
            "state=asleep",
            "state=idle:msg=!!",
            "state=idle:msg=Gw==",
            "state=idle:id=a//b",
            &long_id,
        ] {
            assert_eq!(OscReport::parse(payload), None, "{payload}");
        }
    }
}
