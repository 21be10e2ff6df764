//! Printing a point in time.

use jiff::Zoned;
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::TimeZone;

use crate::Timestamp;
use crate::text::Invalid;

/// The value of `SLURM_TIME_FORMAT`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum TimeFormat {
    #[default]
    Standard,
    /// Shorter the nearer it is to today.
    Relative,
    Strftime(String),
}

impl std::str::FromStr for TimeFormat {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text {
            "" | "standard" => Ok(Self::Standard),
            "relative" => Ok(Self::Relative),
            _ if text.contains('%') => Ok(Self::Strftime(text.to_owned())),
            _ => Err(Invalid::new(text, "is not standard, relative or a strftime format")),
        }
    }
}

/// `now` matters only to [`TimeFormat::Relative`]. A time beyond the calendar is `Unknown`.
pub fn format_timestamp(time: Timestamp, now: Timestamp, zone: &TimeZone, format: &TimeFormat) -> String {
    let Ok(instant) = jiff::Timestamp::from_second(time) else { return "Unknown".to_owned() };
    let standard = || zone.to_datetime(instant).to_string();
    let pattern = match format {
        TimeFormat::Standard => return standard(),
        TimeFormat::Strftime(pattern) => pattern,
        TimeFormat::Relative => {
            let today = zone.to_datetime(jiff::Timestamp::from_second(now).unwrap_or(instant)).date();
            match zone.to_datetime(instant).date().duration_since(today).as_hours() / 24 {
                -1 => "Ystday %H:%M",
                0 => "%H:%M:%S",
                1 => "Tomorr %H:%M",
                2..=6 => "%a %H:%M",
                -365..=365 => "%-d %b %H:%M",
                _ => "%-d %b %Y",
            }
        }
    };
    let as_in_c = Config::new().custom(PosixCustom::new()).lenient(true);
    let zoned = Zoned::new(instant, zone.clone());
    BrokenDownTime::from(&zoned).to_string_with_config(&as_in_c, pattern).unwrap_or_else(|_| standard())
}
