//! Default and maximum memory.

use drover_model::{Code, Failure, Memory, MemoryScope, Partition, Selection};

use super::Shape;

impl Shape {
    /// Applies the defaults and maxima. Gives the limit that the request breaks, if it breaks one.
    pub(super) fn settle_memory(&mut self, selection: &Selection, partition: &Partition) -> Option<Failure> {
        let per_gpu = partition.default_memory_per_gpu.or(selection.default_memory_per_gpu).filter(|_| self.has_gpus());
        self.memory = self
            .memory
            .or(per_gpu.map(|mib| Memory { mib, scope: MemoryScope::Gpu.into() }))
            .or(partition.default_memory)
            .or(selection.default_memory);

        let most = partition.max_memory.or(selection.max_memory).filter(|most| most.mib > 0)?;
        if most.scope() == MemoryScope::Cpu {
            self.pay_for_memory_in_cpus(most.mib);
            return None;
        }

        self.most_memory_mib = most.mib;
        let mut least = self.least_part();
        least.slots = least.slots.max(self.slots().div_ceil(self.max_nodes as u64));
        let needed = self.memory_for(self.cpus_for(&least), self.gpus_for(&least), 0);
        (needed > most.mib).then(|| {
            Code::InvalidMemory.because(format!(
                "the job needs {needed} MiB on a node, and partition {} allows {} MiB (MaxMemPerNode)",
                partition.name, most.mib
            ))
        })
    }

    /// Under MaxMemPerCPU, a job that wants more memory is given more CPUs.
    fn pay_for_memory_in_cpus(&mut self, most_per_cpu: u64) {
        match &mut self.memory {
            None => self.memory = Some(Memory { mib: most_per_cpu, scope: MemoryScope::Cpu.into() }),
            Some(memory) if memory.scope() == MemoryScope::Cpu && memory.mib > 0 => {
                let factor = memory.mib.div_ceil(most_per_cpu);
                memory.mib = memory.mib.div_ceil(factor);
                self.cpus_per_task = self.cpus_per_task.saturating_mul(factor);
                self.cpus_per_gpu = self.cpus_per_gpu.saturating_mul(factor);
            }
            Some(_) => self.most_memory_per_cpu = Some(most_per_cpu),
        }
    }

    /// The memory that goes with so many CPUs and GPUs, on a node that has `all`.
    pub fn memory_for(&self, cpus: u64, gpus: u64, all: u64) -> u64 {
        match self.memory.filter(|memory| memory.mib > 0) {
            None => all.min(self.most_memory_mib),
            Some(memory) => memory.mib.saturating_mul(match memory.scope() {
                MemoryScope::Node => 1,
                MemoryScope::Cpu => cpus,
                MemoryScope::Gpu => gpus,
            }),
        }
    }
}
