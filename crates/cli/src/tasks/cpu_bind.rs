//! `--cpu-bind`, `--hint` and the lower levels of `--distribution`: the CPUs to which each task is bound.

use std::collections::VecDeque;
use std::str::FromStr;

use drover_model::text::Invalid;
use drover_model::text::distribution::{Distribution, Turn};
use drover_model::{Geometry, Variables};

use super::lists::{self, List};
use super::{Node, Part};

/// What a task gets all of, once it has one CPU there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Level {
    Threads,
    Cores,
    Sockets,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
enum Way {
    #[default]
    Automatic,
    None,
    To(Level),
    /// A CPU for each task, in order.
    Rank,
    /// Numbered as the node's kernel does.
    Cpus(List),
    /// Sockets stand for NUMA domains.
    RankSockets,
    Sockets(List),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CpuBind {
    way: Way,
    verbose: bool,
    /// As SLURM_CPU_BIND_TYPE has it; absent without the option.
    kind: Option<&'static str>,
}

impl FromStr for CpuBind {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let mut bind = Self { kind: Some(""), ..Self::default() };
        for (word, list) in lists::words(text) {
            let (kind, way) = match word.as_str() {
                "q" | "quiet" | "v" | "verbose" => {
                    bind.verbose = word.starts_with('v');
                    continue;
                }
                "no" | "none" => ("none", Way::None),
                "rank" => ("rank", Way::Rank),
                "thread" | "threads" => ("threads", Way::To(Level::Threads)),
                "core" | "cores" => ("cores", Way::To(Level::Cores)),
                "socket" | "sockets" => ("sockets", Way::To(Level::Sockets)),
                "ldom" | "ldoms" => ("ldoms", Way::To(Level::Sockets)),
                "map_cpu" | "mapcpu" => ("map_cpu:", Way::Cpus(List::map(&list)?)),
                "mask_cpu" | "maskcpu" => ("mask_cpu:", Way::Cpus(List::masks(&list)?)),
                "rank_ldom" | "rankldom" => ("rank_ldom", Way::RankSockets),
                "map_ldom" | "mapldom" => ("map_ldom:", Way::Sockets(List::map(&list)?)),
                "mask_ldom" | "maskldom" => ("mask_ldom:", Way::Sockets(List::masks(&list)?)),
                _ => {
                    let known = "none, threads, cores, sockets, ldoms, rank, rank_ldom, \
                                 or a list after map_cpu:, mask_cpu:, map_ldom: or mask_ldom:";
                    return Err(lists::unknown(&word, known));
                }
            };
            (bind.kind, bind.way) = (Some(kind), way);
        }
        Ok(bind)
    }
}

impl CpuBind {
    pub(super) fn is_verbose(&self) -> bool {
        self.verbose
    }

    pub(super) fn names_cpus(&self) -> bool {
        matches!(self.way, Way::Cpus(_))
    }

    pub(super) fn describe(&self, variables: &mut Variables) {
        let Some(kind) = self.kind else { return };
        let list = if let Way::Cpus(list) | Way::Sockets(list) = &self.way { list.text() } else { "" };
        let voice = if self.verbose { "verbose" } else { "quiet" };
        variables.set("SLURM_CPU_BIND", format!("{voice},{kind}{list}").trim_end_matches(','));
        variables.set("SLURM_CPU_BIND_VERBOSE", voice);
        variables.set("SLURM_CPU_BIND_TYPE", kind);
        variables.set("SLURM_CPU_BIND_LIST", list);
    }
}

/// The CPUs of each task of `node`. None leaves a task all the step's.
pub(super) fn bind(part: &Part, node: &Node) -> Result<Vec<Vec<u32>>, Invalid> {
    let (cpus, geometry, tasks) = (&node.share.cpus, node.spec.geometry(), node.task_ids.len());
    let on_sockets = |sockets: &[u32]| {
        let on: Vec<u32> = cpus.iter().copied().filter(|cpu| sockets.contains(&geometry.socket_of(*cpu))).collect();
        let why =
            || format!("the step has no CPU in domain {sockets:?} of {}; ask for the whole node", node.share.node);
        if on.is_empty() {
            Err(Invalid(format!("CPU binding outside of job step allocation: {}", why())))
        } else {
            Ok(on)
        }
    };
    let level = match &part.choices.cpu_bind.way {
        _ if cpus.is_empty() => None,
        Way::Rank => return Ok(cpus.iter().cycle().take(tasks).map(|cpu| vec![*cpu]).collect()),
        Way::Cpus(list) => return Ok(list.sets().take(tasks).map(<[u32]>::to_vec).collect()),
        Way::RankSockets => return (0..geometry.sockets).cycle().take(tasks).map(|it| on_sockets(&[it])).collect(),
        Way::Sockets(list) => return list.sets().take(tasks).map(on_sockets).collect(),
        Way::To(level) => Some(*level),
        Way::None => None,
        Way::Automatic => automatic(part, node),
    };
    Ok(level.map_or_else(|| vec![Vec::new(); tasks], |level| deal(part, node, level)))
}

/// What other options imply, or else the level of which the step has just one for each CPU that it asked for.
fn automatic(part: &Part, node: &Node) -> Option<Level> {
    let (choices, shape) = (part.choices, part.choices.request.shape());
    if choices.request.external_launcher || choices.preserve_environment {
        return None;
    }
    match choices.hint.as_str() {
        "compute_bound" | "memory_bound" => return Some(Level::Cores),
        "multithread" | "nomultithread" => return Some(Level::Threads),
        _ if threads_per_core(part).is_some() => return Some(Level::Threads),
        _ if shape.tasks_per_core.is_some() => return Some(Level::Cores),
        _ if shape.tasks_per_socket.is_some() => return Some(Level::Sockets),
        _ => {}
    }
    let count = |level: Level| groups(&node.share.cpus, node.spec.geometry(), level).count();
    [Level::Threads, Level::Cores, Level::Sockets].into_iter().find(|level| count(*level) == wanted(part, node))
}

fn threads_per_core(part: &Part) -> Option<u32> {
    let of_hint = ["nomultithread", "compute_bound", "memory_bound"].contains(&&*part.choices.hint).then_some(1);
    part.choices.request.shape().threads_per_core.or(of_hint).or(part.job.request.shape().threads_per_core)
}

fn wanted(part: &Part, node: &Node) -> usize {
    node.task_ids.len() * part.layout.cpus_per_task.unwrap_or(1) as usize
}

fn group_of(cpu: u32, geometry: Geometry, level: Level) -> u32 {
    match level {
        Level::Threads => cpu,
        Level::Cores => geometry.core_of(cpu),
        Level::Sockets => geometry.socket_of(cpu),
    }
}

fn groups(cpus: &[u32], geometry: Geometry, level: Level) -> impl Iterator<Item = &[u32]> {
    cpus.chunk_by(move |a, b| group_of(*a, geometry, level) == group_of(*b, geometry, level))
}

fn deal(part: &Part, node: &Node, level: Level) -> Vec<Vec<u32>> {
    let geometry = node.spec.geometry();
    let distribution = Distribution::read(&part.choices.request.shape().distribution);
    let cores = || groups(&node.share.cpus, geometry, Level::Cores);
    let first_threads = |count: usize| cores().flat_map(|core| core.iter().take(count)).copied().collect::<Vec<u32>>();
    let usable = first_threads(threads_per_core(part).map_or(usize::MAX, |threads| threads.max(1) as usize));
    // Tasks that are bound to whole cores share none while there are enough.
    let dealt = if level != Level::Threads && wanted(part, node) <= cores().count() {
        first_threads(1)
    } else {
        usable.clone()
    };
    let per_task = (part.layout.cpus_per_task.unwrap_or(1) as usize).clamp(1, dealt.len());
    let in_order = |socket: &[u32]| {
        let together = match distribution.cores {
            None | Some(Turn::Block) => usize::MAX,
            Some(Turn::Cyclic) => per_task,
            Some(Turn::FullCyclic) => 1,
        };
        let mut cpus = socket.to_vec();
        cpus.sort_by_key(|cpu| (cpu % geometry.cpus_per_core) as usize / together);
        VecDeque::from(cpus)
    };
    let full: Vec<VecDeque<u32>> = groups(&dealt, geometry, Level::Sockets).map(in_order).collect();
    let mut sockets = Sockets { left: full.clone(), full, next: 0 };
    let task = |_| {
        let mut own: Vec<u32> = sockets.take(per_task, distribution.sockets);
        own.iter_mut().for_each(|cpu| *cpu = group_of(*cpu, geometry, level));
        own.sort_unstable();
        usable.iter().copied().filter(|cpu| own.binary_search(&group_of(*cpu, geometry, level)).is_ok()).collect()
    };
    node.task_ids.iter().map(task).collect()
}

/// The CPUs that no task has yet, by socket. When there are none, all are dealt again.
struct Sockets {
    full: Vec<VecDeque<u32>>,
    left: Vec<VecDeque<u32>>,
    next: usize,
}

impl Sockets {
    fn take(&mut self, count: usize, turn: Turn) -> Vec<u32> {
        let sockets = self.full.len();
        if self.left.iter().map(VecDeque::len).sum::<usize>() < count {
            (self.left, self.next) = (self.full.clone(), 0);
        }
        if turn == Turn::Cyclic {
            let mut in_turn = (self.next..self.next + sockets).map(|socket| socket % sockets);
            self.next = in_turn.find(|socket| self.left[*socket].len() >= count).unwrap_or(self.next);
        }
        let mut taken = Vec::with_capacity(count);
        while taken.len() < count {
            let cpu = self.left[self.next].pop_front();
            taken.extend(cpu);
            let moves_on = cpu.is_none() || turn == Turn::FullCyclic || (turn == Turn::Cyclic && taken.len() == count);
            self.next = (self.next + usize::from(moves_on)) % sockets;
        }
        taken
    }
}
