//! Lengths of time.

use crate::UNLIMITED;
use crate::text::{Invalid, digits};

const DAY: u64 = 86_400;
const FORMS: &str = "is not a length of time; write MINUTES, MINUTES:SECONDS, HOURS:MINUTES:SECONDS, DAYS-HOURS, \
                     DAYS-HOURS:MINUTES, DAYS-HOURS:MINUTES:SECONDS or UNLIMITED";

/// Reads a length of time as `--time` takes it. `None` is unlimited.
pub fn parse_seconds(text: &str) -> Result<Option<u64>, Invalid> {
    if ["-1", "infinite", "unlimited"].iter().any(|word| word.eq_ignore_ascii_case(text)) {
        return Ok(None);
    }
    let (days, clock) = text.split_once('-').map_or((None, text), |(days, clock)| (Some(days), clock));
    let units: &[u64] = match (days, clock.split(':').count()) {
        (None, 1 | 2) => &[60, 1],
        (None, 3) => &[3600, 60, 1],
        (Some(_), 1..=3) => &[DAY, 3600, 60, 1],
        _ => return Err(Invalid::new(text, FORMS)),
    };
    let seconds = days.into_iter().chain(clock.split(':')).zip(units).try_fold(0u64, |sum, (field, unit)| {
        digits::<u64>(field).map(|count| sum.saturating_add(count.saturating_mul(*unit)))
    });
    seconds.map(Some).ok_or_else(|| Invalid::new(text, FORMS))
}

/// Reads a limit as minutes, rounding seconds up. Zero stays zero, though `--time=0` means [`UNLIMITED`].
pub fn parse_limit(text: &str) -> Result<u32, Invalid> {
    let Some(seconds) = parse_seconds(text)? else { return Ok(UNLIMITED) };
    let minutes = i32::try_from(seconds.div_ceil(60)).map(i32::unsigned_abs);
    minutes.map_err(|_| Invalid::new(text, "is too long; for no limit write UNLIMITED"))
}

/// As scontrol and sacct print it: `00:05:00`, `1-02:00:00`.
pub fn format_duration(seconds: i64) -> String {
    match fields(seconds) {
        None => "INVALID".to_owned(),
        Some([0, hours, minutes, seconds]) => format!("{hours:02}:{minutes:02}:{seconds:02}"),
        Some([days, hours, minutes, seconds]) => format!("{days}-{hours:02}:{minutes:02}:{seconds:02}"),
    }
}

/// As squeue and sinfo print it: `5:00`, `1:30:00`, `1-02:00:00`.
pub fn format_short_duration(seconds: i64) -> String {
    match fields(seconds) {
        Some([0, 0, minutes, seconds]) => format!("{minutes}:{seconds:02}"),
        Some([0, hours, minutes, seconds]) => format!("{hours}:{minutes:02}:{seconds:02}"),
        _ => format_duration(seconds),
    }
}

/// [`format_duration`] for a limit in minutes.
pub fn format_limit(minutes: u32) -> String {
    limit(minutes, format_duration)
}

/// [`format_short_duration`] for a limit in minutes.
pub fn format_short_limit(minutes: u32) -> String {
    limit(minutes, format_short_duration)
}

fn limit(minutes: u32, format: fn(i64) -> String) -> String {
    if minutes == UNLIMITED { "UNLIMITED".to_owned() } else { format(i64::from(minutes) * 60) }
}

fn fields(seconds: i64) -> Option<[u64; 4]> {
    let seconds = u64::try_from(seconds).ok()?;
    Some([seconds / DAY, seconds / 3600 % 24, seconds / 60 % 60, seconds % 60])
}
