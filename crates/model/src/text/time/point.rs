//! Points in time, as `--begin`, `--deadline` and `sacct -S` take them.

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;

use crate::Timestamp;
use crate::text::{Invalid, digits, split_number};

const FORMS: &str = "is not a time; write YYYY-MM-DD[THH:MM[:SS]], MM/DD[/YY][-HH:MM[:SS]], MMDD[YY], HH:MM[:SS] [AM|PM], \
                     now[+COUNT[seconds|minutes|hours|days|weeks]], today, tomorrow, midnight or noon";
const UNITS: [(&str, i64); 5] =
    [("seconds", 1), ("minutes", 60), ("hours", 3600), ("days", 86_400), ("weeks", 604_800)];
const HOURS: [(&str, i8); 5] = [("midnight", 0), ("elevenses", 11), ("noon", 12), ("fika", 15), ("teatime", 16)];

/// Which day is meant by a time with no date, and which year by a date with no year.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// The next such time, as for `--begin`.
    Future,
    /// Today's, or the latest such date, as for `sacct`.
    Past,
}

pub fn parse_point(text: &str, now: Timestamp, zone: &TimeZone, direction: Direction) -> Result<Timestamp, Invalid> {
    let lower = text.trim().to_ascii_lowercase();
    let point = if let Some(offset) = lower.strip_prefix("now") {
        parse_offset(&offset.replace(' ', "")).and_then(|offset| now.checked_add(offset))
    } else if let Some(seconds) = lower.strip_prefix("uts") {
        digits(seconds)
    } else {
        Parts::read(&lower).and_then(|parts| parts.resolve(now, zone, direction))
    };
    point.filter(|point| jiff::Timestamp::from_second(*point).is_ok()).ok_or_else(|| Invalid::new(text, FORMS))
}

fn parse_offset(text: &str) -> Option<i64> {
    if text.is_empty() {
        return Some(0);
    }
    let (sign, rest) = text.strip_prefix('+').map(|rest| (1, rest)).or_else(|| Some((-1, text.strip_prefix('-')?)))?;
    let (count, unit) = split_number(rest);
    let (_, seconds) = UNITS.iter().find(|(name, _)| name.starts_with(unit))?;
    digits::<i64>(count)?.checked_mul(sign * seconds)
}

#[derive(Clone, Copy)]
enum Day {
    Today,
    Tomorrow,
    Date { year: Option<i16>, month: i8, day: i8 },
}

#[derive(Default)]
struct Parts {
    day: Option<Day>,
    time: Option<Time>,
}

impl Parts {
    /// Reads a day and a time of day, in either order.
    fn read(mut text: &str) -> Option<Self> {
        let mut parts = Self::default();
        while !text.is_empty() {
            let (repeated, rest) = match take_time(text) {
                Some((time, rest)) => (parts.time.replace(time).is_some(), rest),
                None => take_day(text).map(|(day, rest)| (parts.day.replace(day).is_some(), rest))?,
            };
            if repeated {
                return None;
            }
            text = rest.trim_start_matches([' ', '-']);
            text = text.strip_prefix('t').filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit())).unwrap_or(text);
        }
        (parts.day.is_some() || parts.time.is_some()).then_some(parts)
    }

    fn resolve(self, now: Timestamp, zone: &TimeZone, direction: Direction) -> Option<Timestamp> {
        let now = zone.to_datetime(jiff::Timestamp::from_second(now).ok()?);
        let time = self.time.unwrap_or_default();
        let date = match self.day {
            None if direction == Direction::Future && time <= now.time() => now.date().tomorrow().ok()?,
            None | Some(Day::Today) => now.date(),
            Some(Day::Tomorrow) => now.date().tomorrow().ok()?,
            Some(Day::Date { year, month, day }) => {
                let year = year.unwrap_or_else(|| match direction {
                    Direction::Future => {
                        now.year() + i16::from((month, day, time) <= (now.month(), now.day(), now.time()))
                    }
                    Direction::Past => now.year() - i16::from(month > now.month()),
                });
                Date::new(year, month, day).ok()?
            }
        };
        zone.to_timestamp(date.to_datetime(time)).ok().map(jiff::Timestamp::as_second)
    }
}

/// Takes the numbers that `separator` joins at the start of `text`, up to three.
fn take_numbers(text: &str, separator: char) -> (Vec<&str>, &str) {
    let (first, mut rest) = split_number(text);
    let mut numbers = vec![first];
    while numbers.len() < 3
        && let Some(more) = rest.strip_prefix(separator)
    {
        let (number, after) = split_number(more);
        numbers.push(number);
        rest = after;
    }
    (numbers, rest)
}

fn take_time(text: &str) -> Option<(Time, &str)> {
    if let Some((hour, rest)) = HOURS.iter().find_map(|(name, hour)| Some((*hour, text.strip_prefix(name)?))) {
        return Some((Time::new(hour, 0, 0, 0).ok()?, rest));
    }
    let (numbers, rest) = take_numbers(text, ':');
    let field = |position: usize| numbers.get(position).map_or(Some(0), |number| digits::<i8>(number));
    let half =
        [("am", 0), ("pm", 12)].iter().find_map(|(name, add)| Some((add, rest.trim_start().strip_prefix(name)?)));
    let (hour, rest) = match (half, field(0)?) {
        (Some((add, rest)), hour @ 0..=12) => (hour % 12 + add, rest),
        (None, hour) if numbers.len() > 1 => (hour, rest),
        _ => return None,
    };
    Some((Time::new(hour, field(1)?, field(2)?, 0).ok()?, rest))
}

fn take_day(text: &str) -> Option<(Day, &str)> {
    for (name, day) in [("today", Day::Today), ("tomorrow", Day::Tomorrow)] {
        if let Some(rest) = text.strip_prefix(name) {
            return Some((day, rest));
        }
    }
    let (first, after) = split_number(text);
    let date = |year: Option<&str>, month, day| {
        let year = match year {
            None => None,
            Some(year) if year.len() == 2 => Some(2000 + digits::<i16>(year)?),
            Some(year) => Some(digits(year).filter(|year| *year >= 1970)?),
        };
        Some(Day::Date { year, month: digits(month)?, day: digits(day)? })
    };
    if let (numbers, rest) = take_numbers(text, '-')
        && let [year, month, day] = numbers[..]
    {
        return Some((date(Some(year), month, day)?, rest));
    }
    if let Some(separator) = after.chars().next().filter(|next| matches!(next, '/' | '.')) {
        let (numbers, rest) = take_numbers(text, separator);
        return Some((date(numbers.get(2).copied(), first, numbers.get(1)?)?, rest));
    }
    let year = match first.len() {
        4 => None,
        6 => Some(&first[4..]),
        _ => return None,
    };
    Some((date(year, &first[..2], &first[2..4])?, after))
}
