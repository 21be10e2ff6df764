//! Limits, points in time and their formats.

use drover_model::UNLIMITED;
use drover_model::text::time::{self, Direction, TimeFormat};
use jiff::tz::TimeZone;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Wednesday 2026-06-10, 14:30:00 in Berlin.
const NOW: i64 = 1_781_094_600;

fn berlin() -> TimeZone {
    TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").expect("the rule is valid")
}

fn point(text: &str, direction: Direction) -> Option<String> {
    let time = time::parse_point(text, NOW, &berlin(), direction).ok()?;
    Some(time::format_timestamp(time, NOW, &berlin(), &TimeFormat::Standard))
}

#[test]
fn limits_are_read_as_minutes_rounded_up() {
    for (text, minutes) in [
        ("90", 90),
        ("4:00", 4),
        ("0:01", 1),
        ("1:30", 2),
        ("00:00:61", 2),
        ("68:49:05", 4130),
        ("2-12", 3600),
        ("1-2:30", 1590),
        ("1-2:3:4", 1564),
        ("0", 0),
        ("-1", UNLIMITED),
        ("Infinite", UNLIMITED),
        ("UNLIMITED", UNLIMITED),
    ] {
        assert_eq!(time::parse_limit(text), Ok(minutes), "{text}");
    }
    for text in
        ["", "1h", "1 hour", "5.5", "1:", ":5", "-5", "+5", "1:2:3:4", "1-2-3", "4294967295", "99999999999999999-1"]
    {
        assert!(time::parse_limit(text).is_err(), "{text}");
    }
}

#[test]
fn durations_are_printed_long_and_short() {
    for (seconds, long, short) in [
        (0, "00:00:00", "0:00"),
        (65, "00:01:05", "1:05"),
        (5400, "01:30:00", "1:30:00"),
        (93_600, "1-02:00:00", "1-02:00:00"),
        (-1, "INVALID", "INVALID"),
    ] {
        assert_eq!([time::format_duration(seconds), time::format_short_duration(seconds)], [long, short]);
    }
}

#[test]
fn a_start_time_is_the_next_that_fits() {
    for (text, expected) in [
        ("now", "2026-06-10T14:30:00"),
        ("now+90", "2026-06-10T14:31:30"),
        ("now + 1 hour", "2026-06-10T15:30:00"),
        ("NOW-2days", "2026-06-08T14:30:00"),
        ("now+1week", "2026-06-17T14:30:00"),
        ("today", "2026-06-10T00:00:00"),
        ("tomorrow", "2026-06-11T00:00:00"),
        ("midnight", "2026-06-11T00:00:00"),
        ("elevenses", "2026-06-11T11:00:00"),
        ("noon tomorrow", "2026-06-11T12:00:00"),
        ("fika", "2026-06-10T15:00:00"),
        ("teatime", "2026-06-10T16:00:00"),
        ("14:29:59", "2026-06-11T14:29:59"),
        ("4:15 PM", "2026-06-10T16:15:00"),
        ("12:30AM", "2026-06-11T00:30:00"),
        ("tomorrowT10:00", "2026-06-11T10:00:00"),
        ("0704", "2026-07-04T00:00:00"),
        ("010235", "2035-01-02T00:00:00"),
        ("01/02-10:00", "2027-01-02T10:00:00"),
        ("1.2.35", "2035-01-02T00:00:00"),
        ("2035-03-04T05:06", "2035-03-04T05:06:00"),
        ("2035-03-04 05:06:07", "2035-03-04T05:06:07"),
        // The clocks skip this hour.
        ("2027-03-28T02:30", "2027-03-28T03:30:00"),
    ] {
        assert_eq!(point(text, Direction::Future).as_deref(), Some(expected), "{text}");
    }
    for text in [
        "",
        "soon",
        "now+",
        "now+1year",
        "now+9223372036854775807",
        "25:00",
        "13:00pm",
        "2035-02-30",
        "13/01",
        "noon noon",
        "12",
    ] {
        assert_eq!(point(text, Direction::Future), None, "{text}");
    }
}

#[test]
fn a_past_time_is_today_or_the_latest_such_date() {
    for (text, expected) in [
        ("9:00", "2026-06-10T09:00:00"),
        ("midnight", "2026-06-10T00:00:00"),
        ("06/01", "2026-06-01T00:00:00"),
        ("1224", "2025-12-24T00:00:00"),
    ] {
        assert_eq!(point(text, Direction::Past).as_deref(), Some(expected), "{text}");
    }
}

#[test]
fn the_time_format_is_the_users() {
    for (format, days, expected) in [
        ("%s", 0, "1781094600"),
        ("%a %T %Z", 0, "Wed 14:30:00 CEST"),
        ("relative", 0, "14:30:00"),
        ("relative", -1, "Ystday 14:30"),
        ("relative", 1, "Tomorr 14:30"),
        ("relative", 6, "Tue 14:30"),
        ("relative", -9, "1 Jun 14:30"),
        ("relative", 366, "11 Jun 2027"),
    ] {
        assert_eq!(time::format_timestamp(NOW + days * 86_400, NOW, &berlin(), &format.parse().unwrap()), expected);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_printed_limit_reads_back(minutes in prop_oneof![0..3000u32, 0..=i32::MAX as u32, Just(UNLIMITED)]) {
        prop_assert_eq!(time::parse_limit(&time::format_limit(minutes)), Ok(minutes));
        prop_assert_eq!(time::parse_limit(&time::format_short_limit(minutes)), Ok(minutes));
    }

    #[test]
    fn a_printed_time_reads_back(time in 0..200_000_000_000i64, hours in 0..12i8) {
        let zone = TimeZone::fixed(jiff::tz::offset(hours));
        let text = time::format_timestamp(time, NOW, &zone, &TimeFormat::Standard);
        prop_assert_eq!(time::parse_point(&text, NOW, &zone, Direction::Past), Ok(time));
    }

    #[test]
    fn a_time_of_day_is_within_the_next_day(hour in 0..24, minute in 0..60, now in 0..4_000_000_000i64) {
        let time = time::parse_point(&format!("{hour}:{minute:02}"), now, &TimeZone::UTC, Direction::Future).unwrap();
        prop_assert!((1..=86_400).contains(&(time - now)));
    }

    #[test]
    fn any_text_is_read_or_quoted_in_the_error(text in "(now|noon|uts|pm|[0-9]{1,20}|[-+:/.T é]){0,8}") {
        let errors = [time::parse_point(&text, NOW, &berlin(), Direction::Future).err(), time::parse_limit(&text).err()];
        let quoted = format!("{text:?}");
        prop_assert!(errors.iter().flatten().all(|invalid| invalid.0.starts_with(&quoted)));
    }
}
