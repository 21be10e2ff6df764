//! The options that would have fitted what was used.

use drover_model::JobState;
use drover_model::text::time::format_duration;

use super::Tally;

/// On top of the most that was used, as a fraction: a quarter.
const MARGIN: u64 = 4;
const LEAST_MEMORY_MIB: u64 = 100;
/// A task that keeps 1.1 CPUs busy is not given a second.
const SPARE_CPU: f64 = 0.1;

impl Tally {
    /// Such as `--mem=2G`. A job that did not run to its end shows only what is too little.
    pub fn fitting_options(&self) -> Vec<String> {
        let is_whole = self.count(JobState::Completed) > 0 && self.launched > 0;
        let busy = ((self.busy_cpus_per_task - SPARE_CPU).ceil() as u32).max(1);
        let cpus = if is_whole { busy.min(self.cpus_per_task) } else { self.cpus_per_task };
        let fit = |used: u64, exhausted: u64| match exhausted {
            0 => is_whole.then(|| used.saturating_add(used / MARGIN)),
            _ => Some(exhausted.max(used).saturating_mul(2)),
        };
        // A job that was brought from Slurm may have no record of its use.
        let is_measured = self.node_memory > 0;
        let memory = fit(self.node_memory, self.exhausted_memory);
        let memory = memory.filter(|_| is_measured || self.exhausted_memory > 0).map(|kib| {
            let mib = kib.div_ceil(1024).max(LEAST_MEMORY_MIB);
            let per_cpu = mib.div_ceil((u64::from(cpus) * u64::from(self.tasks_per_node)).max(1));
            let (option, mib) = if self.asks_memory_per_cpu { ("mem-per-cpu", per_cpu) } else { ("mem", mib) };
            match mib {
                ..=4096 => format!("--{option}={}M", mib.next_multiple_of(if mib < 1000 { 10 } else { 100 })),
                _ => format!("--{option}={}G", mib.div_ceil(1024)),
            }
        });
        let time = fit(self.elapsed.unsigned_abs(), self.exhausted_time.unsigned_abs()).map(|seconds| {
            let unit = if seconds < 1800 {
                60
            } else if seconds < 6 * 3600 {
                600
            } else {
                3600
            };
            format!("--time={}", format_duration(seconds.max(1).next_multiple_of(unit) as i64))
        });
        let cpus = (is_whole && is_measured && self.cpus_per_task > 1).then(|| format!("--cpus-per-task={cpus}"));
        cpus.into_iter().chain(memory).chain(time).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_follow_use_with_a_margin() {
        let ended = |state| Tally {
            states: [(state, 1)].into(),
            launched: 1,
            elapsed: 3000,
            node_memory: 800 << 10,
            cpus_per_task: 8,
            tasks_per_node: 2,
            busy_cpus_per_task: 2.05,
            ..Tally::default()
        };
        let done = || ended(JobState::Completed);
        for (why, tally, expected) in [
            ("a job that completed", done(), "--cpus-per-task=2 --mem=1000M --time=01:10:00"),
            (
                "memory by the CPU, for the CPUs that are left",
                Tally { asks_memory_per_cpu: true, ..done() },
                "--cpus-per-task=2 --mem-per-cpu=250M --time=01:10:00",
            ),
            (
                "never more CPUs than it had",
                Tally { busy_cpus_per_task: 12.0, node_memory: 10 << 20, elapsed: 100_000, ..done() },
                "--cpus-per-task=8 --mem=13G --time=1-11:00:00",
            ),
            (
                "a tiny job",
                Tally { cpus_per_task: 1, node_memory: 9, elapsed: 0, ..done() },
                "--mem=100M --time=00:01:00",
            ),
            ("out of memory", Tally { exhausted_memory: 1 << 20, ..ended(JobState::OutOfMemory) }, "--mem=2100M"),
            ("out of time", Tally { exhausted_time: 3000, ..ended(JobState::Timeout) }, "--time=01:40:00"),
            ("nothing was measured", Tally { node_memory: 0, ..done() }, "--time=01:10:00"),
            ("a failure proves nothing", ended(JobState::Failed), ""),
        ] {
            assert_eq!(tally.fitting_options().join(" "), expected, "{why}");
        }
    }
}
