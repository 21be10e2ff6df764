//! How busy each of Nvidia's GPUs has been. It is kept in memory, and looked at only while the node runs something.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use drover_model::GpuUse;
use drover_supervisor::now;
use drover_sys::nvml::{self, Activity};
use drover_wire::agent::RunKey;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{Instant, sleep_until};

/// A week's, at the usual interval.
const MAX_READINGS: usize = 20_160;
/// The driver says how busy a GPU was over up to this long, so an earlier reading may be of the run before.
const DRIVER_PERIOD: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Reading {
    pub time: i64,
    pub busy_percent: u8,
    pub memory_mib: u32,
}

/// What the GPUs of one run have done since it started.
struct Account {
    files: Vec<String>,
    since: Instant,
    looks: u64,
    busy_percents: u64,
    peak_mib: u32,
}

#[derive(Default)]
struct Books {
    /// By device file.
    readings: BTreeMap<String, VecDeque<Reading>>,
    accounts: HashMap<RunKey, Account>,
}

pub struct GpuLog {
    books: Arc<Mutex<Books>>,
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

impl Books {
    fn enter(&mut self, gpus: &[Activity], began: Instant) {
        let read = |gpu: &Activity| {
            let (busy_percent, memory_mib) = (gpu.busy_percent.min(100) as u8, (gpu.memory_bytes >> 20) as u32);
            (format!("/dev/nvidia{}", gpu.minor), Reading { time: now(), busy_percent, memory_mib })
        };
        let latest: BTreeMap<String, Reading> = gpus.iter().map(read).collect();
        for account in self.accounts.values_mut().filter(|account| account.since + DRIVER_PERIOD <= began) {
            let own: Vec<&Reading> = account.files.iter().filter_map(|file| latest.get(file)).collect();
            account.looks += u64::from(!own.is_empty());
            account.busy_percents += own.iter().map(|it| u64::from(it.busy_percent)).sum::<u64>();
            account.peak_mib = account.peak_mib.max(own.iter().map(|it| it.memory_mib).sum());
        }
        for (file, reading) in latest {
            let log = self.readings.entry(file).or_default();
            log.drain(..log.len().saturating_sub(MAX_READINGS - 1));
            log.push_back(reading);
        }
    }
}

fn lock(books: &Mutex<Books>) -> MutexGuard<'_, Books> {
    books.lock().unwrap_or_else(PoisonError::into_inner)
}

impl GpuLog {
    pub fn new(has_gpus: bool) -> Self {
        Self { books: Arc::default(), due: has_gpus.then(Instant::now), looking: None }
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
            let (books, began) = (self.books.clone(), Instant::now());
            self.looking = Some(spawn_blocking(move || {
                let gpus = nvml::activity();
                lock(&books).enter(&gpus, began);
            }));
        }
    }

    pub fn of<'a>(&self, files: impl Iterator<Item = &'a String>) -> Vec<Vec<Reading>> {
        let books = lock(&self.books);
        files.filter_map(|file| books.readings.get(file)).map(|log| log.iter().copied().collect()).collect()
    }

    pub fn watch(&self, key: RunKey, files: Vec<String>) {
        let account = Account { files, since: Instant::now(), looks: 0, busy_percents: 0, peak_mib: 0 };
        lock(&self.books).accounts.insert(key, account);
    }

    pub fn used_by(&self, key: RunKey) -> Option<GpuUse> {
        let books = lock(&self.books);
        let account = books.accounts.get(&key)?;
        let busy_percent = (account.busy_percents + account.looks / 2).checked_div(account.looks)? as u32;
        Some(GpuUse { busy_percent, memory_mib: account.peak_mib })
    }

    pub fn forget(&self, key: RunKey) {
        lock(&self.books).accounts.remove(&key);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_charged_for_its_own_gpus_in_its_own_time() {
        let (log, key) = (GpuLog::new(true), RunKey::default());
        let began = Instant::now();
        log.watch(key, vec!["/dev/nvidia0".into(), "/dev/nvidia2".into()]);
        for (why, seconds, gpus, expected) in [
            ("the run before", 0, vec![(0, 100, 900)], None),
            ("another's GPU", 100, vec![(1, 100, 900)], None),
            ("two add up", 200, vec![(0, 100, 10), (1, 100, 900), (2, 50, 20)], Some((150, 30))),
            ("the mean and the peak", 300, vec![(0, 0, 5), (2, 50, 5)], Some((100, 30))),
        ] {
            let activity =
                |(minor, busy_percent, mib): (_, _, u64)| Activity { minor, busy_percent, memory_bytes: mib << 20 };
            lock(&log.books)
                .enter(&Vec::from_iter(gpus.into_iter().map(activity)), began + Duration::from_secs(seconds));
            assert_eq!(log.used_by(key).map(|it| (it.busy_percent, it.memory_mib)), expected, "{why}");
        }
    }
}
