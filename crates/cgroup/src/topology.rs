//! The machine's CPUs, and which of them each of the scheduler's numbers stands for.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use drover_model::NodeSpec;

use crate::{Cpu, files};

#[derive(Clone, Debug)]
struct Core {
    socket: u64,
    memory_node: u32,
    threads: Vec<u32>,
}

/// The cores that this process may use: socket by socket, and within each, NUMA node by NUMA node.
#[derive(Clone, Debug)]
pub struct Topology(Vec<Core>);

impl Topology {
    pub fn of_this_process() -> Self {
        Self::new(allowed_cpus().into_iter().map(|cpu| {
            let folder = format!("/sys/devices/system/cpu/cpu{cpu}");
            let read = |name| files::number(Path::new(&folder), name);
            let mut entries = fs::read_dir(&folder).into_iter().flatten().flatten();
            let node = entries.find_map(|entry| entry.file_name().to_str()?.strip_prefix("node")?.parse().ok());
            let core = read("topology/core_id").unwrap_or(cpu.into());
            (cpu, read("topology/physical_package_id").unwrap_or(0), node.unwrap_or(0), core)
        }))
    }

    /// From each CPU's number, socket, NUMA node and core.
    fn new(cpus: impl Iterator<Item = (u32, u64, u32, u64)>) -> Self {
        let mut places = BTreeMap::<_, Vec<u32>>::new();
        for (cpu, socket, memory_node, core) in cpus {
            places.entry((socket, memory_node, core)).or_default().push(cpu);
        }
        let core = |((socket, memory_node, _), threads)| Core { socket, memory_node, threads };
        let mut cores: Vec<Core> = places.into_iter().map(core).collect();
        cores.sort_by_key(|core| (core.socket, core.memory_node, core.threads[0]));
        Self(cores)
    }

    fn sockets(&self) -> Vec<&[Core]> {
        self.0.chunk_by(|a, b| a.socket == b.socket).collect()
    }

    /// Sockets, cores in each and threads in each, unless they are uneven.
    fn even_shape(&self) -> Option<(u32, u32, u32)> {
        let only = |counts: BTreeSet<usize>| counts.first().filter(|_| counts.len() == 1).map(|&count| count as u32);
        let sockets = self.sockets();
        let cores = only(sockets.iter().map(|cores| cores.len()).collect())?;
        Some((sockets.len() as u32, cores, only(self.0.iter().map(|core| core.threads.len()).collect())?))
    }

    /// Sockets, cores in each and threads in each. An uneven machine is shown as flat.
    pub fn shape(&self) -> (u32, u32, u32) {
        self.even_shape().unwrap_or_else(|| (1, self.threads().count() as u32, 1))
    }

    /// The cores of [`Self::shape`] that hold any of `cpus`.
    pub fn cores_of(&self, cpus: &[u32]) -> Vec<u32> {
        let (_, _, threads) = self.shape();
        let near = (0..).zip(self.threads()).filter(|(_, (_, thread))| cpus.contains(thread));
        near.map(|(position, _)| position / threads).collect::<BTreeSet<u32>>().into_iter().collect()
    }

    fn threads(&self) -> impl Iterator<Item = (&Core, u32)> {
        self.0.iter().flat_map(|core| core.threads.iter().map(move |&thread| (core, thread)))
    }

    /// Each of the node's CPUs in turn, or `None` if it declares more than there are.
    pub(crate) fn map(&self, node: &NodeSpec) -> Option<Vec<Cpu>> {
        let cpu = |number, core: &Core, threads| Cpu { number, threads, memory_node: core.memory_node };
        let per_core = (node.cpus / node.cores().max(1)).max(1);
        let per_socket = node.cores_per_socket.max(1);
        let sockets = self.sockets();
        let by_core = |find: &dyn Fn(u32) -> Option<Core>| -> Option<Vec<Cpu>> {
            let one = |number: u32| {
                let core = find(number / per_core)?;
                let threads = match per_core {
                    1 => core.threads.clone(),
                    _ => vec![*core.threads.get((number % per_core) as usize)?],
                };
                Some(cpu(number, &core, threads))
            };
            (0..node.cpus).map(one).collect()
        };
        let flat = || {
            let all =
                (0..node.cpus).zip(self.threads()).map(|(number, (core, thread))| cpu(number, core, vec![thread]));
            Some(all.collect::<Vec<_>>()).filter(|all| all.len() == node.cpus as usize)
        };
        // As much of the declared shape is kept as the machine has.
        by_core(&|core| sockets.get((core / per_socket) as usize)?.get((core % per_socket) as usize).cloned())
            .or_else(|| by_core(&|core| self.0.get(core as usize).cloned()))
            .or_else(flat)
    }
}

fn allowed_cpus() -> Vec<u32> {
    let status = files::read(Path::new("/proc/self"), "status");
    let list = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap_or_default();
    // That list may name CPUs that could be plugged in.
    let online = numbers(&files::read(Path::new("/sys/devices/system/cpu"), "online"));
    let cpus: Vec<u32> = numbers(list).into_iter().filter(|cpu| online.is_empty() || online.contains(cpu)).collect();
    let count = || std::thread::available_parallelism().map_or(1, |count| count.get() as u32);
    if cpus.is_empty() { (0..count()).collect() } else { cpus }
}

/// From a list such as `0-3,8`.
fn numbers(list: &str) -> BTreeSet<u32> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(first.parse().ok()?..=last.parse().ok()?)
    };
    list.trim().split(',').filter_map(range).flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two sockets of two cores of two threads, numbered as on most servers: the second threads come last.
    fn server(allowed: &str) -> Topology {
        Topology::new(numbers(allowed).into_iter().map(|cpu| (cpu, (cpu % 2).into(), cpu % 2, (cpu % 4 / 2).into())))
    }

    #[test]
    fn shapes() {
        for (why, allowed, expected) in [
            ("all of it", "0-7", (2, 2, 2)),
            ("one socket", "0,2,4,6", (1, 2, 2)),
            ("one core without its sibling", "0,2,4", (1, 3, 1)),
            ("a mask that cuts a socket", "0-2", (1, 3, 1)),
        ] {
            assert_eq!(server(allowed).shape(), expected, "{why}");
        }
    }

    #[test]
    fn the_schedulers_numbers_become_the_machines() {
        for (why, allowed, (cpus, sockets, cores_per_socket), expected) in [
            ("as it is", "0-7", (8, 2, 2), Some("0 4 2 6 1 5 3 7")),
            ("a CPU for each core", "0-7", (4, 2, 2), Some("0+4 2+6 1+5 3+7")),
            ("a core of each socket is left out", "0-7", (4, 2, 1), Some("0 4 1 5")),
            ("sockets are not declared", "0-7", (4, 4, 1), Some("0+4 2+6 1+5 3+7")),
            ("only CPUs are declared", "0-7", (8, 8, 1), Some("0 4 2 6 1 5 3 7")),
            ("a restricted mask", "3,5,7", (3, 1, 3), Some("3 7 5")),
            ("more than there are", "0-7", (9, 1, 9), None),
        ] {
            let map = server(allowed).map(&NodeSpec { cpus, sockets, cores_per_socket, ..NodeSpec::default() });
            let word = |cpu: &Cpu| cpu.threads.iter().map(u32::to_string).collect::<Vec<_>>().join("+");
            let text = map.map(|map| map.iter().map(word).collect::<Vec<_>>().join(" "));
            assert_eq!(text.as_deref(), expected, "{why}");
        }
    }

    #[test]
    fn a_device_is_near_cores() {
        assert_eq!(server("0-7").cores_of(&[1, 3, 5, 7]), [2, 3]);
    }
}
