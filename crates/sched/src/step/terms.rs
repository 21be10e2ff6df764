//! What a request means under an edition. Nothing else in a step's layout depends on the edition.

use drover_model::edition::{CpusVariable, DefaultCpus};
use drover_model::{Edition, JobKind, MemoryScope, StepRequest};

use super::Within;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Terms {
    pub cpus_per_task: Option<u32>,
    /// It gets the CPUs that it asks for, rather than all the job's on its nodes.
    pub exact: bool,
    /// It neither shares these with other steps that hold them, nor starts while they are held.
    pub holds_cpus: bool,
    pub holds_memory: bool,
    pub holds_gres: bool,
    pub overlap_shares_all: bool,
    pub waits_for_memory: bool,
}

impl Within<'_> {
    /// The step is that of an srun outside any job, whose options have already shaped the allocation.
    pub(super) fn made_for_step(&self) -> bool {
        self.job.kind() == JobKind::OneStep && self.running.is_empty()
    }
}

impl Terms {
    pub fn new(within: &Within, request: &StepRequest, edition: Edition) -> Self {
        let (rules, shape) = (edition.rules(), request.shape());
        let inherited = match rules.cpus_variable {
            CpusVariable::Slurm => request.slurm_cpus_per_task,
            CpusVariable::Srun => request.srun_cpus_per_task,
        };
        let cpus_per_task = shape.cpus_per_task.or(inherited).filter(|cpus| *cpus > 0);
        let exclusive = request.exclusive && !within.made_for_step();
        let counts_cpus = cpus_per_task.is_some() || (shape.cpus_per_gpu.is_some() && !request.gres_inherited);
        let exact_anyway = match rules.default_cpus {
            DefaultCpus::All => false,
            DefaultCpus::Asked => !(request.whole || request.whole_variable),
            DefaultCpus::AllUnlessExact => request.exact_variable && !request.whole,
        };
        let typed_memory = shape.memory.filter(|_| !request.memory_inherited || within.made_for_step());
        let job_named_memory = within.job.shape().memory.is_some_and(|memory| memory.scope() == MemoryScope::Node);
        let counts_memory = match typed_memory {
            Some(memory) => memory.mib > 0 || within.made_for_step(),
            None => rules.waits_for_memory || job_named_memory,
        };
        let terms = Self {
            cpus_per_task,
            exact: request.exact || exclusive || exact_anyway || (counts_cpus && rules.cpus_per_task_implies_exact),
            holds_cpus: exclusive || !rules.steps_share_cpus,
            holds_memory: counts_memory && within.selection.memory_is_consumable,
            holds_gres: true,
            overlap_shares_all: rules.overlap_shares_all,
            waits_for_memory: rules.waits_for_memory,
        };
        if request.external_launcher {
            return Self { cpus_per_task: None, exact: false, overlap_shares_all: true, ..terms }.overlapping();
        }
        if request.overlap { terms.overlapping() } else { terms }
    }

    /// A step that can start gets the same under both.
    pub fn lays_out_like(self, other: Self) -> bool {
        self == Self { overlap_shares_all: self.overlap_shares_all, waits_for_memory: self.waits_for_memory, ..other }
    }

    /// With `--overlap`.
    pub fn overlapping(self) -> Self {
        let holds = |held: bool| held && !self.overlap_shares_all;
        Self { holds_cpus: false, holds_memory: holds(self.holds_memory), holds_gres: holds(self.holds_gres), ..self }
    }
}
