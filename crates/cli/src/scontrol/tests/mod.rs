mod grammar;
mod records;

use drover_model::text::time::TimeFormat;
use jiff::tz::TimeZone;

use crate::common::Clock;

/// 2026-03-04T12:00:00 UTC.
const NOW: i64 = 1_772_625_600;

fn clock() -> Clock {
    Clock::fixed(NOW, TimeZone::UTC, TimeFormat::Standard)
}
