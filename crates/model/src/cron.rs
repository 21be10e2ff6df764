//! When a job of `scrontab` runs.

use jiff::tz::TimeZone;

use crate::text::Invalid;
use crate::{CronSchedule, Timestamp};

const SHORTCUTS: [(&str, &str); 10] = [
    ("@yearly", "0 0 1 1 *"),
    ("@annually", "0 0 1 1 *"),
    ("@monthly", "0 0 1 * *"),
    ("@weekly", "0 0 * * 0"),
    ("@daily", "0 0 * * *"),
    ("@midnight", "0 0 * * *"),
    ("@hourly", "0 * * * *"),
    ("@elevenses", "0 11 * * *"),
    ("@fika", "0 15 * * *"),
    ("@teatime", "0 16 * * *"),
];
const MONTHS: &str = "jan feb mar apr may jun jul aug sep oct nov dec";
const WEEKDAYS: &str = "sun mon tue wed thu fri sat";
/// The longest gap between two 29ths of February.
const MAX_DAYS_AHEAD: usize = 8 * 366;

impl CronSchedule {
    /// Reads five fields, or a word such as `@daily`.
    pub fn parse(text: &str, utc_offset_seconds: i32) -> Result<Self, Invalid> {
        let spelt_out =
            SHORTCUTS.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map_or(text, |(_, fields)| fields);
        let [minutes, hours, days, months, weekdays] = spelt_out.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(Invalid(format!("{text:?} is neither five fields nor a word such as @daily")));
        };
        let sundays_twice = field(weekdays, 0, 7, WEEKDAYS)?;
        Ok(Self {
            text: text.to_owned(),
            minutes: field(minutes, 0, 59, "")?,
            hours: field(hours, 0, 23, "")?,
            days: field(days, 1, 31, "")?,
            months: field(months, 1, 12, MONTHS)?,
            weekdays: sundays_twice | sundays_twice >> 7,
            either_day: !days.starts_with('*') && !weekdays.starts_with('*'),
            utc_offset_seconds,
        })
    }

    /// The first matching minute after `time`, by the clocks of `zone`.
    pub fn next_after(&self, time: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let has = |bits: u64, number: i8| bits >> number & 1 == 1;
        let today = zone.to_datetime(jiff::Timestamp::from_second(time).ok()?).date();
        let days = today.series(jiff::Span::new().days(1)).take(MAX_DAYS_AHEAD).filter(|date| {
            let (day, weekday) =
                (has(self.days, date.day()), has(self.weekdays, date.weekday().to_sunday_zero_offset()));
            has(self.months, date.month()) && if self.either_day { day || weekday } else { day && weekday }
        });
        let times_of_day =
            || (0..24).filter(|hour| has(self.hours, *hour)).flat_map(|hour| (0..60).map(move |minute| (hour, minute)));
        let minutes = days.flat_map(|date| {
            times_of_day()
                .filter(|(_, minute)| has(self.minutes, *minute))
                .map(move |(hour, minute)| date.at(hour, minute, 0, 0))
        });
        minutes.filter_map(|local| zone.to_timestamp(local).ok()).map(|it| it.as_second()).find(|next| *next > time)
    }
}

/// A bit for each number of a list such as `1,10-20/5,*/15`.
fn field(text: &str, least: u32, most: u32, names: &str) -> Result<u64, Invalid> {
    let invalid =
        || Invalid(format!("{text:?} is not a list of numbers from {least} to {most}, with ranges and /steps"));
    let named = |word: &str| {
        (least..)
            .zip(names.split_whitespace())
            .find(|(_, name)| name.eq_ignore_ascii_case(word))
            .map(|(number, _)| number)
    };
    let number = |word: &str| {
        word.parse().ok().or_else(|| named(word)).filter(|it| (least..=most).contains(it)).ok_or_else(invalid)
    };
    let mut bits = 0;
    for item in text.split(',') {
        let (range, step) = item.split_once('/').map_or((item, None), |(range, step)| (range, Some(step)));
        let (first, last) = match range.split_once('-') {
            _ if range == "*" => (least, most),
            Some((first, last)) => (number(first)?, number(last)?),
            None => (number(range)?, if step.is_some() { most } else { number(range)? }),
        };
        let step = step
            .map_or(Some(1), |step| step.parse().ok())
            .filter(|step| *step > 0 && first <= last)
            .ok_or_else(invalid)?;
        (first..=last).step_by(step).for_each(|number| bits |= 1 << number);
    }
    Ok(bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_run_is_the_first_matching_minute() {
        let friday: jiff::Timestamp = "2027-01-15T08:00:00Z".parse().unwrap();
        for (text, zone, expected) in [
            ("* * * * *", "UTC0", Some("2027-01-15T08:01:00Z")),
            ("*/20 9-17 * * mon-fri", "UTC0", Some("2027-01-15T09:00:00Z")),
            ("@daily", "CET-1", Some("2027-01-15T23:00:00Z")),
            ("0 9 1 jul *", "CET-1CEST,M3.5.0,M10.5.0/3", Some("2027-07-01T07:00:00Z")),
            ("0 0 * * 7", "UTC0", Some("2027-01-17T00:00:00Z")),
            ("0 0 20 * mon", "UTC0", Some("2027-01-18T00:00:00Z")),
            ("0 0 29 feb *", "UTC0", Some("2028-02-29T00:00:00Z")),
            ("0 0 30 feb *", "UTC0", None),
        ] {
            let next =
                CronSchedule::parse(text, 0).unwrap().next_after(friday.as_second(), &TimeZone::posix(zone).unwrap());
            assert_eq!(
                next.map(|it| jiff::Timestamp::from_second(it).unwrap().to_string()).as_deref(),
                expected,
                "{text}"
            );
        }
        for text in ["60 * * * *", "* * * *", "*/0 * * * *", "5-1 * * * *", "@often"] {
            assert!(CronSchedule::parse(text, 0).is_err(), "{text}");
        }
    }
}
