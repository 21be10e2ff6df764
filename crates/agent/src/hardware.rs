//! What this machine has, as far as this process may use it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use drover_model::{GresDevice, GresSpec, Hardware, Load};
use rustix::thread::{CpuSet, sched_getaffinity};

use crate::folders;

const AMD_VENDOR: &str = "0x1002";
/// A spool that was full counts as usable again with this much free.
const SPOOL_ROOM_BYTES: u64 = 8 << 20;
const SPOOL_ROOM_FILES: u64 = 64;

pub fn detect_hardware() -> Hardware {
    let places = allowed_cpus().into_iter().map(|cpu| {
        let read = |name| number_in(format!("/sys/devices/system/cpu/cpu{cpu}/topology/{name}"));
        (read("physical_package_id").unwrap_or(0), read("core_id").unwrap_or(cpu as u64))
    });
    let (sockets, cores_per_socket, threads_per_core) = topology(places);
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
        gres: gpus(Path::new("/")),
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

fn allowed_cpus() -> Vec<usize> {
    match sched_getaffinity(None) {
        Ok(mask) => (0..CpuSet::MAX_CPU).filter(|&cpu| mask.is_set(cpu)).collect(),
        // The machine has more CPUs than the mask holds.
        Err(_) => (0..std::thread::available_parallelism().map_or(1, usize::from)).collect(),
    }
}

/// Sockets, cores in each and threads in each, from every CPU's socket and core. An uneven machine is shown as flat.
fn topology(places: impl Iterator<Item = (u64, u64)>) -> (u32, u32, u32) {
    let mut sockets = BTreeMap::<u64, BTreeMap<u64, u32>>::new();
    for (socket, core) in places {
        *sockets.entry(socket).or_default().entry(core).or_default() += 1;
    }
    let threads = || sockets.values().flat_map(BTreeMap::values).copied();
    let distinct = |counts: BTreeSet<u32>| Vec::from_iter(counts);
    match (
        &distinct(sockets.values().map(|cores| cores.len() as u32).collect())[..],
        &distinct(threads().collect())[..],
    ) {
        (&[cores], &[threads]) => (sockets.len() as u32, cores, threads),
        _ => (1, threads().sum(), 1),
    }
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

fn gpus(root: &Path) -> Vec<GresSpec> {
    let devices = |folder: &str, prefix: &str| -> Vec<PathBuf> {
        let mut numbers = folders::numbered(&root.join(folder), prefix, "").unwrap_or_default();
        numbers.sort_unstable();
        numbers.iter().map(|number| root.join(folder).join(format!("{prefix}{number}"))).collect()
    };
    let is_amd = |device: &PathBuf| {
        let vendor = root.join("sys/class/drm").join(device.file_name().unwrap_or_default()).join("device/vendor");
        // Without the compute driver, a render node is only a display's.
        root.join("dev/kfd").exists() && fs::read_to_string(vendor).is_ok_and(|id| id.trim() == AMD_VENDOR)
    };
    let amd = devices("dev/dri", "renderD").into_iter().filter(is_amd).collect();
    let makes = [(devices("dev", "nvidia"), "CUDA_VISIBLE_DEVICES"), (amd, "ROCR_VISIBLE_DEVICES")];
    // Each maker numbers its own from 0, so two makes cannot share one list.
    let found = makes.into_iter().find(|(files, _)| !files.is_empty());
    Vec::from_iter(found.map(|(files, variable)| GresSpec {
        name: "gpu".to_owned(),
        count: files.len() as u64,
        devices:
            files.iter().map(|file| GresDevice { files: vec![file.display().to_string()], cores: vec![] }).collect(),
        visibility_variables: vec![variable.to_owned()],
        ..GresSpec::default()
    }))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn topologies() {
        for (why, places, expected) in [
            ("two sockets of one core", vec![(0, 0), (1, 0)], (2, 1, 1)),
            ("threads numbered apart", vec![(0, 0), (0, 4), (0, 0), (0, 4)], (1, 2, 2)),
            ("one core without its sibling", vec![(0, 0), (0, 0), (0, 1)], (1, 3, 1)),
            ("a mask that cuts a socket", vec![(0, 0), (0, 1), (1, 0)], (1, 3, 1)),
        ] {
            assert_eq!(topology(places.into_iter()), expected, "{why}");
        }
    }

    #[test]
    fn gpus_are_found_by_their_device_files() {
        let vendors =
            ["sys/class/drm/renderD128/device/vendor=0x8086", "sys/class/drm/renderD129/device/vendor=0x1002"];
        let render = [&vendors[..], &["dev/dri/renderD128=", "dev/dri/renderD129="]].concat();
        for (files, expected) in [
            (vec!["dev/nvidia10=", "dev/nvidia2=", "dev/nvidiactl=", "dev/nvidia-uvm="], vec!["nvidia2", "nvidia10"]),
            ([&render[..], &["dev/kfd="]].concat(), vec!["renderD129"]),
            (render.clone(), vec![]),
        ] {
            let root = tempfile::tempdir().unwrap();
            for (name, content) in files.iter().filter_map(|file| file.split_once('=')) {
                fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
                fs::write(root.path().join(name), content).unwrap();
            }
            let specs = gpus(root.path());
            let devices = specs.iter().flat_map(|spec| &spec.devices);
            assert_eq!(devices.filter_map(|device| device.files[0].rsplit('/').next()).collect::<Vec<_>>(), expected);
        }
    }
}
