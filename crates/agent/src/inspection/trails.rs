//! The files in which supervisors leave their runs' use over time: `samples/JOB.ATTEMPT/STEP` in the spool.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use drover_supervisor::protocol::{Mark, Trail};
use drover_wire::agent::RunKey;
use drover_wire::inspect::{MAX_POINTS, ReadSamples, SamplePoint, Samples};
use prost::Message;

use super::gpu_log::Reading;
use crate::folders;

const LIFETIME: Duration = Duration::from_secs(7 * 86_400);
/// A sweep leaves no more jobs than these, the latest.
const MAX_KEPT: usize = 2000;
/// Of one job's steps on this node, no more than these are counted.
const MAX_STEPS: usize = 10_000;

#[derive(Clone)]
pub struct Trails(PathBuf);

impl Trails {
    pub fn in_spool(spool: &Path) -> Self {
        Self(spool.join("samples"))
    }

    pub fn file(&self, key: RunKey) -> PathBuf {
        self.0.join(format!("{}.{}/{}", key.job, key.attempt, key.step))
    }

    pub(super) fn read(&self, asked: &ReadSamples, gpus: &[Vec<Reading>]) -> Samples {
        let folder = self.0.join(format!("{}.{}", asked.job, asked.attempt));
        let steps = folders::numbered(&folder, "", "").unwrap_or_default();
        let read = |step: &u64| Trail::decode(&fs::read(folder.join(step.to_string())).ok()?[..]).ok();
        let trails: Vec<Trail> = steps.iter().take(MAX_STEPS).filter_map(read).collect();
        let (count, step) =
            (if trails.is_empty() { 0 } else { asked.count.min(MAX_POINTS) }, asked.step_seconds.max(1));
        let starts = (0..count).map(|index| asked.from.saturating_add(i64::from(index) * i64::from(step)));
        let points = starts.map(|from| point(&trails, gpus, from, from.saturating_add(step.into()))).collect();
        Samples { step_seconds: step, points, ..Samples::default() }
    }

    pub(super) fn sweep(&self) {
        let dated = |entry: fs::DirEntry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()));
        let mut jobs: Vec<_> = fs::read_dir(&self.0).into_iter().flatten().flatten().filter_map(dated).collect();
        jobs.sort_unstable_by(|a, b| b.cmp(a));
        for (rank, (time, folder)) in jobs.into_iter().enumerate() {
            if rank >= MAX_KEPT || time + LIFETIME < SystemTime::now() {
                drop(fs::remove_dir_all(folder));
            }
        }
    }
}

fn point(trails: &[Trail], gpus: &[Vec<Reading>], from: i64, until: i64) -> SamplePoint {
    let busy_us: f64 = trails.iter().map(|trail| cpu_us_by(&trail.marks, until) - cpu_us_by(&trail.marks, from)).sum();
    let readings: Vec<Reading> = gpus.iter().filter_map(|log| Reading::over(log, from, until)).collect();
    let has_gpus = !readings.is_empty();
    SamplePoint {
        time: until,
        cpus: (busy_us.max(0.0) / 1e6 / (until - from).max(1) as f64) as f32,
        memory_kib: trails.iter().map(|trail| memory_kib(&trail.marks, from, until)).sum(),
        gpus: has_gpus.then(|| readings.iter().map(|it| f32::from(it.busy_percent)).sum::<f32>() / 100.0),
        gpu_memory_mib: has_gpus.then(|| readings.iter().map(|it| u64::from(it.memory_mib)).sum()),
    }
}

/// The use between two marks is taken to be even.
fn cpu_us_by(marks: &[Mark], time: i64) -> f64 {
    let (earlier, later) = marks.split_at(marks.partition_point(|mark| mark.time <= time));
    match (earlier.last(), later.first()) {
        (None, _) => 0.0,
        (Some(last), None) => last.cpu_us as f64,
        (Some(before), Some(after)) => {
            let part = (time - before.time) as f64 / (after.time - before.time) as f64;
            before.cpu_us as f64 + part * after.cpu_us.saturating_sub(before.cpu_us) as f64
        }
    }
}

/// Only a run that was there at `until` counts, so that steps which follow each other do not add up.
fn memory_kib(marks: &[Mark], from: i64, until: i64) -> u64 {
    let first = marks.partition_point(|mark| mark.time <= from);
    let covering = marks.partition_point(|mark| mark.time < until);
    marks.get(first..=covering).into_iter().flatten().map(|mark| mark.memory_kib).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trail(marks: &[(i64, u64, u64)]) -> Trail {
        let mark = |&(time, cpu_seconds, memory_kib)| Mark { time, cpu_us: cpu_seconds * 1_000_000, memory_kib };
        Trail { marks: marks.iter().map(mark).collect(), spacing_seconds: 0 }
    }

    #[test]
    fn the_runs_of_a_job_add_up() {
        let script = trail(&[(0, 0, 0), (10, 10, 5), (20, 10, 7), (30, 10, 6), (40, 15, 6)]);
        let steps = [trail(&[(10, 0, 0), (25, 30, 100)]), trail(&[(25, 0, 0), (40, 15, 200)])];
        let trails = [&[script][..], &steps].concat();
        for (why, from, until, expected) in [
            ("the script alone", 0, 10, (1.0, 5)),
            ("a step beside it, between two marks", 10, 20, (2.0, 107)),
            ("one step after another", 20, 30, (1.5, 206)),
            ("a peak within a long interval", 0, 40, (1.5, 207)),
            ("after the end", 40, 50, (0.0, 0)),
        ] {
            let point = point(&trails, &[], from, until);
            assert_eq!((point.cpus, point.memory_kib), expected, "{why}");
        }
    }

    #[test]
    fn a_sweep_removes_only_what_is_old() {
        let spool = tempfile::tempdir().unwrap();
        let trails = Trails::in_spool(spool.path());
        let folders = ["1.0", "2.0"].map(|name| trails.0.join(name));
        folders.iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        fs::File::open(&folders[0]).unwrap().set_modified(SystemTime::now() - 2 * LIFETIME).unwrap();
        trails.sweep();
        assert_eq!(folders.map(|folder| folder.exists()), [false, true]);
    }
}
