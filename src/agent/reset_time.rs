//! Reads the time at which a usage limit resets from an agent's message.

use std::sync::LazyLock;

use jiff::civil::{Date, Time};
use regex_lite::Regex;

use crate::protocol::Clock;

/// A reset in local time, to the minute, as in Codex's "Try again at Jan 5th, 2027 3:05 PM".
#[derive(Clone, Copy, Debug)]
pub struct LocalResetTime {
    /// `None` for today.
    date: Option<Date>,
    time: Time,
}

impl LocalResetTime {
    pub fn find_in(message: &str) -> Option<Self> {
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\bat (?:(\w{3} \d\d?)(?:st|nd|rd|th)?, (\d{4}) )?(\d\d?:\d\d [AP]M)")
                .expect("a valid pattern")
        });
        let found = PATTERN.captures(message)?;
        let date = match found.get(1) {
            Some(day) => {
                Some(Date::strptime("%b %d %Y", format!("{} {}", day.as_str(), &found[2])).ok()?)
            }
            None => None,
        };
        Some(Self {
            date,
            time: Time::strptime("%I:%M %p", &found[3]).ok()?,
        })
    }

    /// Returns the end of that minute in seconds since 1970, since the agent cuts the seconds off.
    pub fn to_seconds(self, clock: &Clock) -> Option<i64> {
        let date = self
            .date
            .unwrap_or(clock.zone.to_datetime(clock.now).date());
        Some(
            clock
                .zone
                .to_timestamp(date.to_datetime(self.time))
                .ok()?
                .as_second()
                + 60,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reset_is_the_end_of_the_named_minute_in_the_local_zone() {
        let clock = Clock {
            now: "2027-01-02T23:30:00Z".parse().unwrap(),
            zone: jiff::tz::TimeZone::fixed(jiff::tz::offset(2)),
        };
        let reset = |message| {
            let seconds = LocalResetTime::find_in(message)?.to_seconds(&clock)?;
            Some(jiff::Timestamp::from_second(seconds).unwrap().to_string())
        };
        assert_eq!(
            reset("You've hit your usage limit. Try again at 3:05 PM.").unwrap(),
            "2027-01-03T13:06:00Z"
        );
        assert_eq!(
            reset("Upgrade, or try again at Jan 9th, 2027 12:00 AM.").unwrap(),
            "2027-01-08T22:01:00Z"
        );
        assert_eq!(reset("Upgrade for $20, or try again later."), None);
    }
}
