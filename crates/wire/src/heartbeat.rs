//! How often an agent tells the controller that it is there.

use std::time::Duration;

use crate::agent::Welcome;

const LONGEST: Duration = Duration::from_secs(10);
const BEATS_PER_TIMEOUT: u32 = 5;

impl Welcome {
    pub fn heartbeat_period(&self) -> Duration {
        let period = Duration::from_secs(self.timeout_seconds.into()) / BEATS_PER_TIMEOUT;
        if period.is_zero() { LONGEST } else { period.min(LONGEST) }
    }
}
