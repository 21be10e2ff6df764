//! How a replay went.

use drover_model::Timestamp;

/// In bounded slowdown, a job shorter than this counts as this long.
const SHORTEST_SECONDS: i64 = 10;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Figures {
    /// Those that ran to their end.
    pub jobs: u64,
    /// Those that the configuration refused, and the first one's reason.
    pub refused: u64,
    pub first_refusal: Option<String>,
    /// Those that were taken in and could never start.
    pub stuck: u64,
    pub max_wait_seconds: i64,
    pub(crate) cpus: u64,
    waits: f64,
    slowdowns: f64,
    cpu_seconds: f64,
    span: Option<(Timestamp, Timestamp)>,
}

impl Figures {
    pub(crate) fn add(&mut self, arrival: Timestamp, start: Timestamp, end: Timestamp, cpus: u32) {
        let (wait, run) = (start - arrival, end - start);
        self.jobs += 1;
        self.max_wait_seconds = self.max_wait_seconds.max(wait);
        self.waits += wait as f64;
        self.slowdowns += ((wait + run) as f64 / run.max(SHORTEST_SECONDS) as f64).max(1.0);
        self.cpu_seconds += run as f64 * f64::from(cpus);
        self.span = Some(self.span.map_or((arrival, end), |(first, last)| (first.min(arrival), last.max(end))));
    }

    pub fn mean_wait_seconds(&self) -> f64 {
        self.waits / self.jobs.max(1) as f64
    }

    pub fn mean_bounded_slowdown(&self) -> f64 {
        self.slowdowns / self.jobs.max(1) as f64
    }

    /// From the first arrival to the last end.
    pub fn span_seconds(&self) -> i64 {
        self.span.map_or(0, |(first, last)| last - first)
    }

    pub fn utilization(&self) -> f64 {
        self.cpu_seconds / (self.span_seconds() as f64 * self.cpus as f64).max(1.0)
    }
}
