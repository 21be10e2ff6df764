//! The time of day.

use std::time::{Duration, UNIX_EPOCH};

pub fn since_epoch() -> Duration {
    UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// Unix seconds.
pub fn now() -> i64 {
    since_epoch().as_secs() as i64
}
