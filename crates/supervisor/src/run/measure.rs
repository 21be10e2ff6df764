//! What each task of a run has used so far.

use std::fs;

use drover_cgroup::Cell;
use drover_model::{GpuUse, Usage};
use drover_sys::children::Ended;
use drover_sys::processes;
use drover_wire::stream::{TaskUsage, TaskUsages};

use super::task::Task;

pub fn add_ended(total: &mut Usage, child: &Ended) {
    total.user_cpu_us += child.user_cpu_us;
    total.system_cpu_us += child.system_cpu_us;
    total.max_rss_kib = total.max_rss_kib.max(child.max_rss_kib);
    total.read_bytes += child.read_bytes;
    total.written_bytes += child.written_bytes;
}

pub fn tasks(tasks: &[Task], cell: &Cell, gpus: Option<GpuUse>) -> TaskUsages {
    let own = std::process::id();
    let ours = processes::families(&processes::all(), |process| process.parent == own);
    let measure = |(position, task): (u32, &Task)| {
        let pid = task.pid().unwrap_or(0);
        let mut total = TaskUsage { id: task.id, pid, usage: Some(task.usage), ..TaskUsage::default() };
        for member in processes::families(&ours, |process| process.session == pid && pid != 0) {
            add_living(&mut total, member.pid);
        }
        // A cgroup cannot tell one task from another.
        if tasks.len() == 1 {
            cell.measure(total.usage.get_or_insert_default(), 1);
        }
        // Nor does a GPU, so each has an equal part.
        let part = |whole: u32| whole.saturating_sub(position).div_ceil(tasks.len() as u32);
        total.usage.get_or_insert_default().gpus =
            gpus.map(|it| GpuUse { busy_percent: part(it.busy_percent), memory_mib: part(it.memory_mib) });
        total
    };
    TaskUsages { tasks: (0..).zip(tasks).map(measure).collect() }
}

pub fn living_cpu_us(pids: &[u32]) -> u64 {
    let mut total = TaskUsage::default();
    pids.iter().for_each(|&pid| add_living(&mut total, pid));
    total.usage.map_or(0, |usage| usage.user_cpu_us + usage.system_cpu_us)
}

/// Adds a process, and the children that it has waited for.
fn add_living(total: &mut TaskUsage, pid: u32) {
    let read =
        |name| String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/{name}")).unwrap_or_default()).into_owned();
    let (stat, keyed) = (read("stat"), read("status") + &read("io"));
    let fields: Vec<&str> = stat.rsplit(')').next().unwrap_or_default().split_ascii_whitespace().collect();
    // Numbered as in proc_pid_stat(5).
    let sum =
        |numbers: [usize; 2]| numbers.iter().filter_map(|at| fields.get(at - 3)?.parse::<u64>().ok()).sum::<u64>();
    let value = |key: &str| {
        let number = |line: &str| line.strip_prefix(key)?.split_ascii_whitespace().next()?.parse::<u64>().ok();
        keyed.lines().find_map(number).unwrap_or(0)
    };
    let microseconds = |ticks: u64| ticks * 1_000_000 / rustix::param::clock_ticks_per_second();
    let usage = total.usage.get_or_insert_default();
    usage.user_cpu_us += microseconds(sum([14, 16]));
    usage.system_cpu_us += microseconds(sum([15, 17]));
    usage.read_bytes += value("rchar:");
    usage.written_bytes += value("wchar:");
    total.major_faults += sum([12, 13]);
    total.rss_kib += value("VmRSS:");
    total.virtual_kib += value("VmSize:");
    // Its processes need not have had their peaks at the same time.
    usage.max_rss_kib = usage.max_rss_kib.max(value("VmHWM:")).max(total.rss_kib);
    total.max_virtual_kib = total.max_virtual_kib.max(value("VmPeak:")).max(total.virtual_kib);
}
