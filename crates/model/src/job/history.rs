//! What has happened to an attempt, within a bound.

use crate::{Happening, JobState, JobStatus, Timestamp};

/// An attempt keeps this many of its first happenings, and as many of its latest.
const KEPT_AT_EACH_END: usize = 24;
const MAX_TEXT_BYTES: usize = 512;

impl JobStatus {
    /// `text` is a phrase such as "held". `uid` is who asked for it.
    pub fn note(&mut self, time: Timestamp, uid: Option<u32>, text: impl Into<String>) {
        let mut text: String = text.into();
        text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
        if self.history.len() >= 2 * KEPT_AT_EACH_END {
            self.history.remove(KEPT_AT_EACH_END);
            let last_early = &mut self.history[KEPT_AT_EACH_END - 1];
            last_early.dropped = last_early.dropped.saturating_add(1);
        }
        self.history.push(Happening { time, uid, text, dropped: 0, job_state: self.state });
    }
}

impl Happening {
    pub fn state(&self) -> JobState {
        JobState::try_from(self.job_state).unwrap_or_default()
    }
}
