//! What jobs asked for and used, added up.

use std::collections::BTreeMap;

use drover_model::{BATCH_STEP, Job, JobState, MemoryScope, Step, Timestamp};
use drover_wire::inspect::Samples;

/// Of one job, or of several runs of one script. Sizes are in KiB and times in seconds.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub states: BTreeMap<JobState, u64>,
    /// The rest is about the jobs that have been launched, and counts no others.
    pub launched: u64,
    pub cpu_seconds: f64,
    pub held_cpu_seconds: u64,
    /// Each of these is the most of any one job.
    pub cpus: u32,
    pub elapsed: i64,
    /// Absent is unlimited.
    pub time_limit: Option<i64>,
    pub memory: u64,
    pub held_memory: u64,
    pub node_memory: u64,
    pub held_node_memory: u64,
    pub gpus: u64,
    /// On average, over the time of the jobs whose GPUs were read.
    pub busy_gpus: Option<f64>,
    pub(super) seconds_of_gpu_readings: f64,
    pub(super) busy_cpus_per_task: f64,
    pub(super) cpus_per_task: u32,
    pub(super) tasks_per_node: u32,
    pub(super) asks_memory_per_cpu: bool,
    /// The memory was worked out from the largest of several tasks.
    pub(super) is_estimate: bool,
    /// The most that has proved too little.
    pub(super) exhausted_memory: u64,
    pub(super) exhausted_time: i64,
}

impl Tally {
    pub fn count(&self, state: JobState) -> u64 {
        self.states.get(&state).copied().unwrap_or(0)
    }

    pub fn jobs(&self) -> u64 {
        self.states.values().sum()
    }

    pub fn cpu_efficiency(&self) -> f64 {
        ratio(self.cpu_seconds, self.held_cpu_seconds as f64)
    }

    pub fn memory_efficiency(&self) -> f64 {
        ratio(self.memory as f64, self.held_memory as f64)
    }

    pub fn time_efficiency(&self) -> Option<f64> {
        self.time_limit.map(|limit| ratio(self.elapsed as f64, limit as f64))
    }

    /// `job` has its steps. `samples` tell of what still runs, and of the CPUs' peak.
    pub fn add(&mut self, job: &Job, samples: Option<&Samples>, now: Timestamp) {
        *self.states.entry(job.status.state()).or_default() += u64::from(job.multiplicity());
        if !job.has_launched() {
            return;
        }
        let (steps, elapsed): (Vec<Step>, _) = (job.steps().collect(), job.elapsed(now));
        let (points, interval) = samples.map_or((&[][..], 0), |it| (&it.points[..], it.step_seconds));
        let counted =
            steps.iter().filter_map(|step| step.usage).map(|it| it.user_cpu_us as f64 + it.system_cpu_us as f64);
        let sampled: f64 = points.iter().map(|point| f64::from(point.cpus) * f64::from(interval)).sum();
        let cpu_seconds = (counted.sum::<f64>() / 1e6).max(if job.is_finished() { 0.0 } else { sampled });
        let (nodes, tasks) = (job.node_count().max(1), job.task_count().max(1));
        let sampled_memory = points.iter().map(|point| point.memory_kib).max().unwrap_or(0);
        let memory =
            peak(&steps, now, |step| on_a_node(step).saturating_mul(step.node_count.into())).max(sampled_memory);
        let largest = |script: bool| steps.iter().filter(|it| (it.id == BATCH_STEP) == script).map(on_a_node).max();
        let crowded = largest(true).unwrap_or(0).saturating_add(largest(false).unwrap_or(0));
        let held = job.shares().iter().map(|share| share.memory_mib.saturating_mul(1024));
        let held_on_a_node = held.clone().max().unwrap_or(0);
        let busy_cpus = points.iter().map(|it| f64::from(it.cpus)).fold(cpu_seconds / elapsed.max(1) as f64, f64::max);
        let gpus = job.shares().iter().flat_map(|share| &share.gres).filter(|gres| gres.name == "gpu");
        let held_gpus: u64 = gpus.map(|gres| gres.count).sum();
        let sampled_gpus: Vec<f64> = points.iter().filter_map(|point| point.gpus).map(f64::from).collect();
        let busy_gpus = match sampled_gpus.len() {
            0 => busy_gpu_seconds(&steps, now).map(|seconds| (seconds / elapsed.max(1) as f64).min(held_gpus as f64)),
            count => Some(sampled_gpus.iter().sum::<f64>() / count as f64),
        };
        let limit = (job.status.time_limit != drover_model::UNLIMITED).then(|| i64::from(job.status.time_limit) * 60);

        self.time_limit = if self.launched == 0 { limit } else { self.time_limit.zip(limit).map(|(a, b)| a.max(b)) };
        self.launched += 1;
        self.cpu_seconds += cpu_seconds;
        self.held_cpu_seconds += u64::from(job.cpu_count()) * elapsed.unsigned_abs();
        self.cpus = self.cpus.max(job.cpu_count());
        self.elapsed = self.elapsed.max(elapsed);
        self.memory = self.memory.max(memory);
        self.held_memory = self.held_memory.max(held.fold(0, u64::saturating_add));
        self.node_memory = self.node_memory.max(crowded).max(memory / u64::from(nodes));
        self.held_node_memory = self.held_node_memory.max(held_on_a_node);
        self.gpus = self.gpus.max(held_gpus);
        if let Some(busy) = busy_gpus {
            let (seconds, mean) = (elapsed.max(1) as f64, self.busy_gpus.get_or_insert(0.0));
            self.seconds_of_gpu_readings += seconds;
            *mean += (busy - *mean) * (seconds / self.seconds_of_gpu_readings);
        }
        self.busy_cpus_per_task = self.busy_cpus_per_task.max(busy_cpus / f64::from(tasks));
        self.cpus_per_task = self.cpus_per_task.max(job.request.shape().cpus_per_task.unwrap_or(1));
        self.tasks_per_node = self.tasks_per_node.max(tasks / nodes);
        self.asks_memory_per_cpu |= job.request.shape().memory.is_some_and(|it| it.scope() == MemoryScope::Cpu);
        self.is_estimate |= steps.iter().any(|step| step.tasks > 1 && step.usage.is_some());
        let was_killed = |step: &Step| step.usage.is_some_and(|usage| usage.memory_kills > 0);
        if job.status.state() == JobState::OutOfMemory || steps.iter().any(was_killed) {
            self.exhausted_memory = self.exhausted_memory.max(held_on_a_node);
        }
        if job.status.state() == JobState::Timeout && job.status.spent_budget.is_empty() {
            self.exhausted_time = self.exhausted_time.max(limit.unwrap_or(elapsed));
        }
    }
}

fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

/// The script holds all the GPUs of its node, so its figure includes what the steps did there.
fn busy_gpu_seconds(steps: &[Step], now: Timestamp) -> Option<f64> {
    let seconds = |step: &Step| Some(f64::from(step.usage?.gpus?.busy_percent) / 100.0 * step.elapsed(now) as f64);
    let total =
        |script| steps.iter().filter(|it| (it.id == BATCH_STEP) == script).filter_map(seconds).reduce(|a, b| a + b);
    [true, false].into_iter().filter_map(total).reduce(f64::max)
}

fn on_a_node(step: &Step) -> u64 {
    let tasks = step.tasks.div_ceil(step.node_count.max(1)).max(1);
    step.usage.map_or(0, |usage| match usage.peak_kib {
        0 => usage.max_rss_kib.saturating_mul(tasks.into()),
        peak => peak.max(usage.max_rss_kib),
    })
}

/// The script, and the most that the steps which ran at one time add up to.
fn peak(steps: &[Step], now: Timestamp, size: impl Fn(&Step) -> u64) -> u64 {
    let (mut script, mut changes) = (0, Vec::new());
    for step in steps {
        let (start, end, size) = (step.start_time, step.end_time.unwrap_or(now), i128::from(size(step)));
        // In one second come the ends, then the steps that began and ended in it, and then the starts.
        match step.id {
            BATCH_STEP => script = size,
            _ if end <= start => changes.extend([(start, 1, size), (start, 1, -size)]),
            _ => changes.extend([(start, 2, size), (end, 0, -size)]),
        }
    }
    changes.sort_by_key(|&(time, rank, _)| (time, rank));
    let sums = changes.iter().scan(0i128, |sum, (.., change)| {
        *sum += change;
        Some(*sum)
    });
    u64::try_from(script + sums.max().unwrap_or(0)).unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_steps_that_overlap_add_up() {
        let step =
            |id, start_time, end, size| Step { id, start_time, end_time: Some(end), cpus: size, ..Step::default() };
        for (why, steps, expected) in [
            ("one after another", vec![step(0, 0, 5, 10), step(1, 5, 9, 20)], 20),
            ("side by side", vec![step(0, 0, 6, 10), step(1, 5, 9, 20), step(2, 9, 12, 25)], 30),
            ("quick ones in one second", vec![step(0, 3, 3, 10), step(1, 3, 3, 20), step(2, 0, 9, 1)], 21),
            ("beside the script", vec![step(BATCH_STEP, 0, 0, 7), step(0, 0, 0, 10)], 17),
        ] {
            assert_eq!(peak(&steps, 99, |step| step.cpus.into()), expected, "{why}");
        }
    }
}
