//! The time of day.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, UNIX_EPOCH};

/// By how many milliseconds this machine's clock is ahead of the one that this process goes by.
static SKEW: AtomicI64 = AtomicI64::new(0);

/// A change of less than a second is let be, so that the time does not jitter.
pub fn set_skew(millis: i64) {
    if millis.abs_diff(SKEW.load(Ordering::Relaxed)) > 1000 {
        SKEW.store(millis, Ordering::Relaxed);
    }
}

pub fn since_epoch() -> Duration {
    let (own, skew) = (UNIX_EPOCH.elapsed().unwrap_or_default(), SKEW.load(Ordering::Relaxed));
    let distance = Duration::from_millis(skew.unsigned_abs());
    if skew < 0 { own + distance } else { own.saturating_sub(distance) }
}

/// Unix seconds.
pub fn now() -> i64 {
    since_epoch().as_secs() as i64
}
