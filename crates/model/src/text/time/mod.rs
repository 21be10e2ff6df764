//! Limits, durations and points in time.

mod age;
mod duration;
mod point;
mod stamp;

pub use age::parse_age;
pub use duration::{
    format_duration, format_limit, format_short_duration, format_short_limit, parse_limit, parse_seconds,
};
pub use point::{Direction, parse_point};
pub use stamp::{TimeFormat, format_timestamp};
