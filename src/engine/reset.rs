//! Reads from an error message how long to stay away.

use std::sync::LazyLock;
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use regex::{Captures, Regex};

use crate::model::parse_duration;

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// "try again in 2 days 3 hours", "retry after 1.5s", `"retryDelay": "7s"`.
static DELAY: LazyLock<Regex> = LazyLock::new(|| {
    let unit = "(?:ms|days?|hours?|minutes?|mins?|seconds?|secs?|[dhms])";
    pattern(&format!(r#"(?:(?:again|retry|resets?) (?:in|after) |retrydelay"?: ?"?)((?:[0-9.]+ ?{unit},? ?)+)"#))
});

/// `"resets_at": 1798200000`.
static EPOCH: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?:resets_at"?: ?|limit reached\|)([0-9]{10})"#));

/// "resets 3pm (Europe/Paris)", "try again at Jan 2nd, 2027 9:05 AM".
static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let date = "(?:(?<month>[a-z]{3})[a-z]* (?<day>[0-9]{1,2})(?:st|nd|rd|th)?,? (?:[0-9]{4},? )?(?:at )?)?";
    let time = "(?<hour>[0-9]{1,2})(?::(?<minute>[0-9]{2}))? ?(?<half>am|pm)";
    pattern(&format!(r"(?:resets?|again) (?:at |on )?{date}{time}(?: \((?<zone>[a-z0-9_/+-]+)\))?"))
});

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i-u){source}")).expect("the pattern is a constant")
}

/// A time of day that names no zone is in the `local` one.
pub(super) fn wait_named_in(message: &str, now: Timestamp, local: fn() -> TimeZone) -> Option<Duration> {
    let until = |reset: Timestamp| Duration::try_from(now.duration_until(reset)).ok();
    let delay = || parse_duration(&DELAY.captures(message)?[1].replace([',', ' '], ""));
    let epoch = || until(Timestamp::from_second(EPOCH.captures(message)?[1].parse().ok()?).ok()?);
    let clock = || until(next_occurrence(&CLOCK.captures(message)?, now, local)?);
    let daily = || {
        // Google's daily quotas start again at midnight, Pacific time, whatever delay comes with them.
        let is_daily = message.contains("PerDay") || message.contains("exhausted your daily quota");
        let zone = is_daily.then(|| TimeZone::get("America/Los_Angeles").ok()).flatten()?;
        until(instant(now.to_zoned_datetime(zone.clone()).date().tomorrow().ok()?, Time::midnight(), &zone)?)
    };
    daily().or_else(epoch).or_else(clock).or_else(delay)
}

fn next_occurrence(clock: &Captures<'_>, now: Timestamp, local: fn() -> TimeZone) -> Option<Timestamp> {
    let number = |name: &str| clock.name(name)?.as_str().parse::<i8>().ok();
    let afternoon = if clock["half"].eq_ignore_ascii_case("pm") { 12 } else { 0 };
    let time = Time::new(number("hour")? % 12 + afternoon, number("minute").unwrap_or(0), 0, 0).ok()?;
    let zone = clock.name("zone").and_then(|name| TimeZone::get(name.as_str()).ok()).unwrap_or_else(local);
    let today = now.to_zoned_datetime(zone.clone()).date();
    let dates = match clock.name("month") {
        Some(month) => {
            let month = (1..).zip(MONTHS).find(|(_, name)| name.eq_ignore_ascii_case(month.as_str()))?.0;
            [today.year(), today.year() + 1].map(|year| Date::new(year, month, number("day")?).ok())
        }
        None => [Some(today), today.tomorrow().ok()],
    };
    // Seconds are not shown, so the reset may come as late as the end of that minute.
    let ends =
        dates.into_iter().filter_map(|date| instant(date?, time, &zone)?.checked_add(Duration::from_secs(59)).ok());
    // A time that has only just passed is a clock that is slightly off, and not tomorrow.
    ends.into_iter().find(|end| end.duration_until(now).as_hours() < 1)
}

fn instant(date: Date, time: Time, zone: &TimeZone) -> Option<Timestamp> {
    zone.to_timestamp(date.to_datetime(time)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_are_read_as_vendors_word_them() {
        let now: Timestamp = "2026-12-30T12:00:30Z".parse().unwrap();
        for (message, expected) in [
            ("Suggested retry after 2s.", Some("2s")),
            ("Please try again in 1.5s", Some("1500ms")),
            ("try again in 2 days 3 hours.", Some("51h")),
            ("Your quota will reset after 1h2m3s.", Some("1h 2m 3s")),
            (r#"{"retryDelay": "7s"}"#, Some("7s")),
            ("limit · resets 3pm (UTC)", Some("3h 29s")),
            ("limit · resets 3pm (Europe/Paris)", Some("2h 29s")),
            ("or try again at 10:00 AM.", Some("22h 29s")),
            ("or try again at 12:00 PM.", Some("29s")),
            ("try again at Jan 2nd, 2027 12:00 PM.", Some("3d 29s")),
            ("You have exhausted your daily quota", Some("19h 59m 30s")),
            ("resets 11:58am", None),
            ("resets 99:99pm", None),
            ("try again in a moment", None),
            ("try again in 18446744073709551615s 1000ms", None),
        ] {
            let expected = expected.map(|text| humantime::parse_duration(text).unwrap());
            assert_eq!(wait_named_in(message, now, || TimeZone::UTC), expected, "{message}");
        }
    }
}
