//! Instants and lengths of time, as records and people write them.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::Timestamp;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::text;

/// An instant, which is written in RFC 3339, in UTC, to the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Time(pub(crate) Timestamp);

impl Time {
    pub(crate) fn now() -> Self {
        Self(Timestamp::now())
    }

    pub(crate) fn plus(self, length: Duration) -> Self {
        Self(self.0.checked_add(length).unwrap_or(Timestamp::MAX))
    }

    pub(crate) fn minus(self, length: Duration) -> Self {
        Self(self.0.checked_sub(length).unwrap_or(Timestamp::MIN))
    }

    /// The day in UTC.
    pub(crate) fn day(self) -> String {
        self.0.strftime("%Y-%m-%d").to_string()
    }

    /// A new id for a run, job or batch. Ids sort by time.
    pub(crate) fn new_id(self) -> String {
        format!("{}-{:06x}", self.0.strftime("%Y%m%d-%H%M%S"), fastrand::u32(..1 << 24))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.strftime("%Y-%m-%dT%H:%M:%SZ").fmt(f)
    }
}

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse().map(Self).map_err(|_| format!("`{text}` is not a time such as 2026-03-01T09:00:00Z"))
    }
}

/// A length of time, written as `90s`, `12h` or `30d`. It is above zero and at most a century.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Period(pub(crate) Duration);

pub(crate) const DAY: Duration = Duration::from_hours(24);

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_nanos() % DAY.as_nanos() {
            0 => write!(f, "{}d", self.0.as_secs() / DAY.as_secs()),
            _ => humantime::format_duration(self.0).fmt(f),
        }
    }
}

impl FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let length = parse_duration(text).filter(|it| !it.is_zero() && *it <= DAY * 36_500);
        length.map(Self).ok_or_else(|| format!("`{text}` is not a length of time such as 90s, 12h or 30d"))
    }
}

/// Reads a duration such as `90s` or `2 days 3h`. The text's length and digits are limited, because `humantime` panics
/// on a total of 2^64 seconds.
pub(crate) fn parse_duration(text: &str) -> Option<Duration> {
    let whole_digits = |number: &str| number.chars().take_while(|c| *c != '.').filter(char::is_ascii_digit).count();
    let is_modest = text.len() <= 100 && text.split(char::is_alphabetic).all(|number| whole_digits(number) <= 10);
    is_modest.then(|| humantime::parse_duration(text).ok())?
}

macro_rules! as_json_string {
    ($name:ident, $schema:tt) => {
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                text::deserialize_parsed(from, str::parse)
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

as_json_string!(Time, {"type": "string", "format": "date-time"});
as_json_string!(Period, {"type": "string", "examples": ["12h", "30d"]});

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_that_overflows_is_refused() {
        for text in ["18446744073709551615s 1000ms", "18446 74407 37095 51615s 1000ms"] {
            assert_eq!(parse_duration(text), None, "{text}");
        }
        assert_eq!(parse_duration("34.074824224s"), Some(Duration::new(34, 74_824_224)));
    }

    #[test]
    fn a_period_reads_back_as_it_is_written() {
        for text in ["500us", "90s", "30d", "1d 1ns", "36499d 23h 59m 59s 999ms 999us 999ns"] {
            let period: Period = text.parse().unwrap();
            assert_eq!(period.to_string().parse::<Period>(), Ok(period), "{text}");
        }
    }
}
