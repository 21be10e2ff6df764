//! The CPUs and NUMA nodes of one task.

use drover_model::MemoryBinding;
use drover_sys::confine::Confinement;

use crate::Cell;

/// The kernel has no more.
const MAX_MEMORY_NODES: u32 = 1024;

/// What srun asks for a task.
#[derive(Clone, Copy, Default)]
pub struct Binding<'a> {
    /// Empty is all of the run's.
    pub cpus: &'a [u32],
    /// They are numbered as the machine does, and not as the scheduler does.
    pub is_native: bool,
    pub memory: Option<&'a MemoryBinding>,
}

impl Cell {
    /// Whether the site binds tasks, and this node can.
    pub fn binds(&self) -> bool {
        !self.enclosure.job_cpus.is_empty()
    }

    /// Fails with the run's own CPUs if `binding` names others.
    pub fn bind(&self, binding: Binding) -> Result<Confinement, &[u32]> {
        if !self.binds() {
            return Ok(self.confinement());
        }
        let (of_job, of_run) = (&self.enclosure.job_cpus, &self.enclosure.cpus);
        let threads: Vec<u32> = match binding.cpus {
            [] => of_run.clone(),
            cpus if binding.is_native => cpus.to_vec(),
            cpus => {
                of_job.iter().filter(|cpu| cpus.contains(&cpu.number)).flat_map(|cpu| cpu.threads.clone()).collect()
            }
        };
        if !threads.iter().all(|thread| of_run.contains(thread)) {
            return Err(of_run);
        }
        let local = of_job.iter().filter(|cpu| cpu.threads.iter().any(|thread| threads.contains(thread)));
        Ok(Confinement {
            memory_nodes: match binding.memory.map(|memory| &memory.nodes[..]) {
                None => Default::default(),
                Some([]) => local.map(|cpu| cpu.memory_node).collect(),
                Some(nodes) => nodes.iter().map(|&node| node.min(MAX_MEMORY_NODES)).collect(),
            },
            memory_is_preference: binding.memory.is_some_and(|memory| memory.is_preference),
            cpus: threads.iter().copied().collect(),
            ..self.confinement()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Cpu, Enclosure};

    #[test]
    fn a_task_is_bound_within_its_run() {
        let cpu = |number, thread, memory_node| Cpu { number, threads: vec![thread], memory_node };
        let job_cpus = vec![cpu(0, 0, 0), cpu(1, 4, 0), cpu(2, 65, 1)];
        let cell = Cell::build(Enclosure { job_cpus, cpus: vec![4, 65], ..Enclosure::default() }).unwrap();
        for (why, cpus, is_native, expected) in [
            ("all of the run's", &[][..], false, Some("0x20000000000000010 0x3")),
            ("the scheduler's number", &[1], false, Some("0x10 0x1")),
            ("the machine's number", &[65], true, Some("0x20000000000000000 0x2")),
            ("another step's", &[0], false, None),
            ("no CPU at all", &[u32::MAX], true, None),
        ] {
            let bound = cell.bind(Binding { cpus, is_native, memory: Some(&MemoryBinding::default()) });
            let masks = bound.ok().map(|bound| format!("{} {}", bound.cpus, bound.memory_nodes));
            assert_eq!(masks.as_deref(), expected, "{why}");
        }
    }
}
