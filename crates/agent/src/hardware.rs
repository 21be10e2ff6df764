//! What this machine has, as far as this process may use it.

use std::fs;
use std::path::Path;

use drover_cgroup::Topology;
use drover_model::{Hardware, Load};

use crate::gpus;

/// A spool that was full counts as usable again with this much free.
const SPOOL_ROOM_BYTES: u64 = 8 << 20;
const SPOOL_ROOM_FILES: u64 = 64;

pub fn detect_hardware() -> Hardware {
    let topology = Topology::of_this_process();
    let (sockets, cores_per_socket, threads_per_core) = topology.shape();
    let installed_mib = labelled("/proc/meminfo", "MemTotal:").unwrap_or(0) >> 10;
    let system = rustix::system::uname();
    let names = [system.sysname(), system.release(), system.version()].map(|name| name.to_string_lossy());
    Hardware {
        cpus: sockets * cores_per_socket * threads_per_core,
        sockets,
        cores_per_socket,
        threads_per_core,
        memory_mib: memory_limits().into_iter().map(|bytes| bytes >> 20).fold(installed_mib, u64::min),
        tmp_disk_mib: rustix::fs::statvfs("/tmp").map_or(0, |disk| disk.f_blocks.saturating_mul(disk.f_frsize) >> 20),
        gres: gpus::detect(&topology),
        architecture: system.machine().to_string_lossy().into_owned(),
        operating_system: names.join(" "),
        boot_time: labelled("/proc/stat", "btime").map_or(0, u64::cast_signed),
        hostname: drover_sys::hostname(),
    }
}

pub fn load(spool: &Path) -> Load {
    let text = fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let average: f64 = text.split(' ').next().and_then(|first| first.parse().ok()).unwrap_or(0.0);
    let free_memory_mib = labelled("/proc/meminfo", "MemFree:").unwrap_or(0) >> 10;
    let spool_has_room = rustix::fs::statvfs(spool).is_ok_and(|disk| {
        // Some file systems do not count their files.
        disk.f_bavail.saturating_mul(disk.f_frsize) >= SPOOL_ROOM_BYTES
            && (disk.f_files == 0 || disk.f_favail >= SPOOL_ROOM_FILES)
    });
    Load { cpu_load: (average * 100.0).round() as u32, free_memory_mib, spool_has_room }
}

/// The limits in bytes of this process's cgroup and its ancestors, under either version.
fn memory_limits() -> Vec<u64> {
    let mut limits = Vec::new();
    for line in fs::read_to_string("/proc/self/cgroup").unwrap_or_default().lines() {
        let (root, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("/sys/fs/cgroup", "memory.max", group),
            [_, "memory", group] => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        limits.extend(groups.filter_map(|group| number_in(Path::new(root).join(group).join(file))));
    }
    limits
}

fn number_in(path: impl AsRef<Path>) -> Option<u64> {
    fs::read_to_string(path).ok()?.trim().parse().ok()
}

/// The number that follows `label` at the start of a line.
fn labelled(path: &str, label: &str) -> Option<u64> {
    fs::read_to_string(path)
        .ok()?
        .lines()
        .find_map(|line| line.strip_prefix(label)?.split_whitespace().next()?.parse().ok())
}
