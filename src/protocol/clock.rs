//! The wall clock: parses the times that people write, and formats times for display.

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ToSpan, civil};
use serde::{Deserialize, Serialize};

/// One reading of the wall clock.
#[derive(Clone, Debug, PartialEq)]
pub struct Clock {
    pub now: Timestamp,
    pub zone: TimeZone,
}

/// A scheduled point in wall-clock time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    /// Seconds since 1970.
    pub seconds: i64,
    /// For a local time, the UTC offset in seconds that it was given in, so that it can follow a change of
    /// zone.
    pub offset: Option<i32>,
}

impl Default for Clock {
    fn default() -> Self {
        Self {
            now: Timestamp::UNIX_EPOCH,
            zone: TimeZone::UTC,
        }
    }
}

fn timestamp(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).unwrap_or_default()
}

impl Clock {
    pub fn seconds(&self) -> i64 {
        self.now.as_second()
    }

    /// The zone's UTC offset, in seconds, at a time given in seconds since 1970.
    pub fn offset_at(&self, seconds: i64) -> i32 {
        self.zone.to_offset(timestamp(seconds)).seconds()
    }

    /// When the moment comes in the present zone, in seconds since 1970.
    pub fn due(&self, moment: Moment) -> i64 {
        let shift = moment
            .offset
            .map_or(0, |offset| offset - self.offset_at(moment.seconds));
        moment.seconds.saturating_add(shift.into())
    }

    /// Formats a time given in seconds since 1970, such as "15:00", with the day if that is not today.
    pub fn show(&self, seconds: i64) -> String {
        let (then, now) = (
            self.zone.to_datetime(timestamp(seconds)),
            self.zone.to_datetime(self.now),
        );
        let format = if then.date() == now.date() {
            "%H:%M"
        } else if seconds.abs_diff(self.seconds()) < 6 * 86_400 {
            "%a %H:%M"
        } else {
            "%F %H:%M"
        };
        then.strftime(format).to_string()
    }

    /// Parses a date with a time, or a time of day, which means its next occurrence.
    pub fn at(&self, text: &str) -> Result<Moment, String> {
        let text = text.trim();
        let moment = match text.parse::<Timestamp>() {
            Ok(time) => Moment {
                seconds: time.as_second(),
                offset: None,
            },
            Err(_) => {
                let seconds = self
                    .parse_local(text)
                    .ok_or("expected a time such as 15:00, 9am or 2030-01-31 15:00")?
                    .as_second();
                Moment {
                    seconds,
                    offset: Some(self.offset_at(seconds)),
                }
            }
        };
        if moment.seconds < self.seconds() {
            return Err(format!("{text} has passed"));
        }
        Ok(moment)
    }

    fn parse_local(&self, text: &str) -> Option<Timestamp> {
        let of_day = |format| civil::Time::strptime(format, text.replace(' ', "")).ok();
        let Some(time) = ["%H:%M", "%H:%M:%S", "%I:%M%p", "%I%p"]
            .into_iter()
            .find_map(of_day)
        else {
            return self.zone.to_timestamp(text.parse().ok()?).ok();
        };
        let today = self.zone.to_datetime(self.now).date();
        let days = [today, today.checked_add(1.day()).ok()?];
        let times = days.map(|day| self.zone.to_timestamp(day.to_datetime(time)).ok());
        times
            .into_iter()
            .flatten()
            .find(|time| time.as_second() >= self.seconds())
    }

    /// Parses a duration such as `90m` or `1h30m`, and returns the moment that far from now.
    pub fn after(&self, text: &str) -> Result<Moment, String> {
        let span = text
            .trim()
            .parse::<Span>()
            .ok()
            .filter(|span| !span.is_negative());
        let then = span.and_then(|span| {
            self.now
                .to_zoned_datetime(TimeZone::UTC)
                .checked_add(span)
                .ok()
        });
        let then = then
            .ok_or("expected a length of time such as 30s, 90m or 1h30m")?
            .timestamp();
        Ok(Moment {
            seconds: then.as_second() + i64::from(then.subsec_nanosecond() > 0),
            offset: None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clock(zone: &str) -> Clock {
        Clock {
            now: "2030-03-30T22:00:00Z".parse().unwrap(),
            zone: TimeZone::posix(zone).unwrap(),
        }
    }

    const BERLIN: &str = "CET-1CEST,M3.5.0,M10.5.0/3";

    #[test]
    fn a_time_of_day_is_the_next_such_also_across_summer_time() {
        let clock = clock(BERLIN);
        let hours = |text| (clock.due(clock.at(text).unwrap()) - clock.seconds()) as f64 / 3600.0;
        assert_eq!(
            [
                "23:30",
                "9:00",
                "9 AM",
                "2030-03-31 09:00",
                "2030-03-31T09:00Z"
            ]
            .map(hours),
            [0.5, 9.0, 9.0, 9.0, 11.0]
        );
        assert_eq!(
            clock.at("2030-03-30 08:00"),
            Err("2030-03-30 08:00 has passed".into())
        );
        assert!(
            clock.at("25:00").is_err() && clock.after("90").is_err() && clock.after("-5m").is_err()
        );
    }

    #[test]
    fn a_time_of_day_moves_with_the_zone_and_a_length_of_time_does_not() {
        let (home, abroad) = (clock(BERLIN), clock("EST5"));
        let (nine, soon) = (home.at("9:00").unwrap(), home.after("1h30m").unwrap());
        assert_eq!(abroad.show(abroad.due(nine)), "Sun 09:00");
        assert_eq!(abroad.due(soon), home.seconds() + 5400);
    }
}
