//! The pace at which a daemon that is away is tried again.

use std::time::{Duration, Instant};

const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug)]
pub struct Outage {
    pub since: Instant,
    pause: Duration,
    has_complained: bool,
}

impl Outage {
    pub fn begin() -> Self {
        Self { since: Instant::now(), pause: FIRST_PAUSE, has_complained: false }
    }

    /// One that begins now, and is not news again if this has been.
    pub fn renewed(self) -> Self {
        Self { since: Instant::now(), ..self }
    }

    /// How long to wait before the next try.
    pub fn pause(&mut self) -> Duration {
        let next = (self.pause * 2).min(LONGEST_PAUSE);
        std::mem::replace(&mut self.pause, next)
    }

    /// True once, when it has lasted `quiet`.
    pub fn is_news(&mut self, quiet: Duration) -> bool {
        self.since.elapsed() >= quiet && !std::mem::replace(&mut self.has_complained, true)
    }

    /// When it will be news, or else will have lasted `limit`.
    pub fn next_mark(&self, quiet: Duration, limit: Duration) -> Instant {
        self.since + if self.has_complained { limit } else { quiet.min(limit) }
    }
}
