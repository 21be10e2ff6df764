//! How busy each of Nvidia's GPUs has been. It is kept in memory, and looked at only while the node runs something.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use drover_supervisor::now;
use drover_sys::nvml;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{Instant, sleep_until};

/// A week's, at the usual interval.
const MAX_READINGS: usize = 20_160;

#[derive(Clone, Copy)]
pub struct Reading {
    pub time: i64,
    pub busy_percent: u8,
    pub memory_mib: u32,
}

pub struct GpuLog {
    /// By device file.
    readings: Arc<Mutex<BTreeMap<String, VecDeque<Reading>>>>,
    /// Absent if the node has no GPUs.
    due: Option<Instant>,
    looking: Option<JoinHandle<()>>,
}

impl Reading {
    /// The mean of how busy it was, and the most memory.
    pub fn over(log: &[Self], from: i64, until: i64) -> Option<Self> {
        let [first, end] = [from, until].map(|time| log.partition_point(|reading| reading.time <= time));
        // Readings drift against the intervals, so one of those may have none of its own.
        let is_recent = |reading: &Self| from - reading.time <= until - from;
        let previous = log.get(first.wrapping_sub(1)..first).filter(|it| it.iter().all(is_recent));
        let within = log.get(first..end).filter(|it| !it.is_empty()).or(previous)?;
        let busy = within.iter().map(|reading| usize::from(reading.busy_percent)).sum::<usize>() / within.len();
        Some(Self { time: until, busy_percent: busy as u8, memory_mib: within.iter().map(|it| it.memory_mib).max()? })
    }
}

impl GpuLog {
    pub fn new(has_gpus: bool) -> Self {
        Self { readings: Arc::default(), due: has_gpus.then(Instant::now), looking: None }
    }

    pub fn has_gpus(&self) -> bool {
        self.due.is_some()
    }

    /// Waits until a look is due, and starts it. Safe to cancel.
    pub async fn look(&mut self, interval: Option<Duration>) {
        let Some((due, interval)) = self.due.zip(interval) else { return std::future::pending().await };
        sleep_until(due).await;
        self.due = Some(Instant::now() + interval);
        // A driver that has hung keeps one thread, and no more.
        if self.looking.as_ref().is_none_or(JoinHandle::is_finished) {
            let readings = self.readings.clone();
            self.looking = Some(spawn_blocking(move || {
                for nvml::Activity { minor, busy_percent, memory_bytes } in nvml::activity() {
                    let mut readings = readings.lock().unwrap_or_else(PoisonError::into_inner);
                    let log = readings.entry(format!("/dev/nvidia{minor}")).or_default();
                    log.drain(..log.len().saturating_sub(MAX_READINGS - 1));
                    let (busy_percent, memory_mib) = (busy_percent.min(100) as u8, (memory_bytes >> 20) as u32);
                    log.push_back(Reading { time: now(), busy_percent, memory_mib });
                }
            }));
        }
    }

    pub fn of<'a>(&self, files: impl Iterator<Item = &'a String>) -> Vec<Vec<Reading>> {
        let readings = self.readings.lock().unwrap_or_else(PoisonError::into_inner);
        files.filter_map(|file| readings.get(file)).map(|log| log.iter().copied().collect()).collect()
    }
}
