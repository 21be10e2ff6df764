//! What a run has used, beyond what its processes say of themselves when they end.

use std::path::Path;
use std::time::Duration;

use drover_model::Usage;

use crate::files::{self, keyed};
use crate::{Cell, Cgroup};

impl Cell {
    /// How long until [`Self::sample`] should be called.
    pub fn sample_interval(&self) -> Option<Duration> {
        Some(Duration::from_secs(self.enclosure.sample_seconds.into())).filter(|interval| !interval.is_zero())
    }

    /// Notes and returns how much memory the run has now, in KiB.
    ///
    /// `processes` is asked only where no cgroup counts memory.
    pub fn sample(&mut self, processes: impl FnOnce() -> Vec<u32>) -> u64 {
        let now_kib = match self.memory_cgroup() {
            Some(cgroup) => cgroup.without_cache_kib(cgroup.either("memory.usage_in_bytes", "memory.current")),
            None => processes().into_iter().map(proportional_kib).sum(),
        };
        self.sampled_kib = self.sampled_kib.max(now_kib);
        now_kib
    }

    /// The CPU time so far, where a cgroup counts it.
    pub fn cpu_us(&self) -> Option<u64> {
        self.enclosure.cgroups.iter().find(|cgroup| cgroup.cpu_time).map(|cgroup| cgroup.cpu_time().0)
    }

    /// Adds to `usage`, which is that of `tasks` tasks, what their cgroups and the samples know.
    pub fn measure(&self, usage: &mut Usage, tasks: u64) {
        let mut peak_kib = self.sampled_kib;
        if let Some(cgroup) = self.memory_cgroup() {
            let peak = cgroup.either("memory.max_usage_in_bytes", "memory.peak");
            let events = files::read(cgroup.of_run(), cgroup.either("memory.oom_control", "memory.events"));
            usage.memory_kills = keyed(&events, "oom_kill") as u32;
            usage.memory_limit_kib = self.enclosure.memory.map_or(0, |limit| limit.bytes >> 10);
            // Before Linux 5.19, v2 keeps no peak.
            let is_kept = cgroup.of_run().join(peak).exists();
            peak_kib = peak_kib.max(if is_kept { cgroup.without_cache_kib(peak) } else { usage.max_rss_kib });
        }
        if self.is_over_watched_limit() {
            (usage.memory_kills, usage.memory_limit_kib) =
                (usage.memory_kills.max(1), self.enclosure.watched_limit_kib);
        }
        usage.max_rss_kib = usage.max_rss_kib.max(peak_kib / tasks.max(1));
        usage.peak_kib = usage.peak_kib.max(peak_kib);
        if let Some(cgroup) = self.enclosure.cgroups.iter().find(|cgroup| cgroup.cpu_time) {
            cgroup.add_unseen_cpu_time(usage);
        }
    }

    /// Whether a sample has found it to be killed for its memory.
    pub fn is_over_watched_limit(&self) -> bool {
        (1..self.sampled_kib).contains(&self.enclosure.watched_limit_kib)
    }

    fn memory_cgroup(&self) -> Option<&Cgroup> {
        self.enclosure.cgroups.iter().find(|cgroup| cgroup.memory)
    }
}

impl Cgroup {
    fn either(&self, v1: &'static str, v2: &'static str) -> &'static str {
        if self.is_v2 { v2 } else { v1 }
    }

    /// A cgroup is also charged for the files that it has read or written, which the kernel drops when it must.
    fn without_cache_kib(&self, counter: &str) -> u64 {
        let stat = files::read(self.of_run(), "memory.stat");
        let cache = keyed(&stat, self.either("total_active_file", "active_file"))
            + keyed(&stat, self.either("total_inactive_file", "inactive_file"));
        files::number(self.of_run(), counter).unwrap_or(0).saturating_sub(cache) >> 10
    }

    /// In all, in microseconds; then in user mode and in the kernel, in some one unit.
    fn cpu_time(&self) -> (u64, u64, u64) {
        if self.is_v2 {
            let stat = files::read(self.of_run(), "cpu.stat");
            (keyed(&stat, "usage_usec"), keyed(&stat, "user_usec"), keyed(&stat, "system_usec"))
        } else {
            let ticks = files::read(self.of_run(), "cpuacct.stat");
            let total_us = files::number(self.of_run(), "cpuacct.usage").unwrap_or(0) / 1000;
            (total_us, keyed(&ticks, "user"), keyed(&ticks, "system"))
        }
    }

    /// The time of a process whose parent ignored its end reaches nobody's account but the cgroup's.
    fn add_unseen_cpu_time(&self, usage: &mut Usage) {
        let (total_us, user, system) = self.cpu_time();
        let unseen = total_us.saturating_sub(usage.user_cpu_us + usage.system_cpu_us);
        let in_kernel = (u128::from(unseen) * u128::from(system) / u128::from((user + system).max(1))) as u64;
        usage.user_cpu_us += unseen - in_kernel;
        usage.system_cpu_us += in_kernel;
    }
}

/// A page that several processes share is divided among them, so that the sum counts it once.
fn proportional_kib(pid: u32) -> u64 {
    let text = files::read(Path::new(&format!("/proc/{pid}")), "smaps_rollup");
    text.lines().find_map(|line| line.strip_prefix("Pss:")?.split_whitespace().next()?.parse().ok()).unwrap_or(0)
}
