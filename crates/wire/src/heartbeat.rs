//! How often an agent tells the controller that it is there.

use std::time::Duration;

use crate::agent::Welcome;

const LONGEST: Duration = Duration::from_secs(10);
const BEATS_PER_TIMEOUT: u32 = 5;
/// From all nodes together, as far as the timeout allows.
const BEATS_PER_SECOND: f64 = 200.0;
/// Where SlurmdTimeout is never, beats are spaced as if it were this.
const USUAL_TIMEOUT_SECONDS: u32 = 300;

impl Welcome {
    pub fn heartbeat_period(&self) -> Duration {
        let period = Duration::from_secs(self.timeout_seconds.into()) / BEATS_PER_TIMEOUT;
        if period.is_zero() { LONGEST } else { period.min(LONGEST) }
    }

    /// Lets the agents of a large cluster leave beats out.
    pub fn for_nodes(self, nodes: usize) -> Self {
        let period = self.heartbeat_period().as_secs_f64();
        let timeout = Some(self.timeout_seconds).filter(|seconds| *seconds > 0).unwrap_or(USUAL_TIMEOUT_SECONDS);
        let (wanted, most) = (nodes as f64 / BEATS_PER_SECOND, f64::from(timeout / BEATS_PER_TIMEOUT));
        Self { spare_beats: ((wanted / period).ceil().min(most / period) as u32).saturating_sub(1), ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_cluster_beats_less_often_but_five_times_in_a_timeout() {
        for (nodes, timeout_seconds, seconds) in
            [(4, 300, 10), (2000, 300, 10), (2001, 300, 20), (50_000, 300, 60), (50_000, 0, 60), (50_000, 10, 2)]
        {
            let welcome = Welcome { timeout_seconds, ..Welcome::default() }.for_nodes(nodes);
            assert_eq!((welcome.heartbeat_period() * (welcome.spare_beats + 1)).as_secs(), seconds, "{nodes}");
        }
    }
}
