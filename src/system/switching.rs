//! Recognises from an agent's files that the user has moved it to another session, before any prompt.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;

use crate::agent::Pattern;

/// Returns the session id in the last of these lines that matches `announcement`.
pub fn last_announced(lines: &[u8], announcement: &Pattern) -> Option<String> {
    let text = String::from_utf8_lossy(lines);
    let id_in = |line| Some(announcement.captures(line)?.get(1)?.as_str().to_owned());
    text.lines().rev().find_map(id_in)
}

/// Whether the record has an RFC 3339 time at `pointer` that is earlier than `moment`.
pub fn is_dated_before(record: &Value, pointer: &str, moment: SystemTime) -> bool {
    let text = record.pointer(pointer).and_then(Value::as_str);
    let time = text.and_then(|text| text.parse::<jiff::Timestamp>().ok());
    let moment = moment.duration_since(UNIX_EPOCH).unwrap_or_default();
    time.is_some_and(|time| time.as_nanosecond() < moment.as_nanos() as i128)
}

/// Whether these JSON lines have a record with a value at `mark`, and after it none dated before `moment`.
pub fn is_marked_since(lines: &[u8], mark: &str, time: &str, moment: SystemTime) -> bool {
    lines
        .rsplit(|byte| *byte == b'\n')
        .filter_map(|line| serde_json::from_slice::<Value>(line).ok())
        .take_while(|record| !is_dated_before(record, time, moment))
        .any(|record| record.pointer(mark).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::{Profile, WatchedFile};

    fn first_followed_file(agent: &str) -> WatchedFile {
        let text = std::fs::read_to_string(format!("config/agents/{agent}.toml")).unwrap();
        let mut profile: Profile = toml::from_str(&text).unwrap();
        profile.status.watched_files.remove(0)
    }

    #[test]
    fn copilots_log_names_the_session_that_it_shows() {
        let rule = first_followed_file("copilot").session_log.unwrap();
        let log = b"2027-01-02T16:19:25.866Z [INFO] Registering foreground session: 80995d5a\n\
            2027-01-02T16:19:36.037Z [INFO] Registering foreground session: 602b6ec3\n\
            2027-01-02T16:19:36.997Z [INFO] Unregistering foreground session: 80995d5a\n";
        let session = last_announced(log, &rule.announcement);
        assert_eq!(session.as_deref(), Some("602b6ec3"));
    }

    #[test]
    fn a_gemini_transcript_counts_as_just_resumed_only_if_no_older_turn_follows_its_mark() {
        let rule = first_followed_file("gemini");
        let (mark, time) = (
            rule.picker.unwrap().mark_pointer,
            rule.time_pointer.unwrap(),
        );
        // 2027-01-02T16:20:49Z
        let moment = UNIX_EPOCH + std::time::Duration::from_secs(1_798_906_849);
        let turn = r#"{"timestamp":"2027-01-02T16:20:38.050Z","type":"gemini"}"#;
        let resumed = r#"{"$set":{"sessionId":"85ee46b0"}}"#;
        let updated = r#"{"$set":{"lastUpdated":"2027-01-02T16:20:49.456Z"}}"#;
        let is_marked =
            |lines: [&str; 3]| is_marked_since(lines.join("\n").as_bytes(), &mark, &time, moment);
        assert!(is_marked([turn, resumed, updated]));
        assert!(!is_marked([resumed, turn, updated]));
    }
}
