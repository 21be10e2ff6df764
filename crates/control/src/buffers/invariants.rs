//! Cross-checks what the pools have given out against the records. Tests call it after every event.

use std::collections::BTreeSet;

use drover_model::{BufferKind, BufferStep, Job, JobId};

use crate::Control;
use crate::queue::is_due;

impl Control {
    pub(crate) fn check_buffers(&self) {
        if self.buffers.depot.kind == BufferKind::None {
            return;
        }
        let depot = &self.buffers.depot;
        let ids = |test: &dyn Fn(&Job) -> bool| -> BTreeSet<JobId> {
            self.jobs.iter().filter(|job| test(job)).map(|job| job.id()).collect()
        };
        let buffers = || self.jobs.with_buffers().filter_map(|job| job.buffer());
        for pool in &depot.pools {
            let of_jobs = buffers().filter(|it| it.pool == pool.name).map(|it| it.bytes);
            let persistent = depot.persistent.values().filter(|it| it.pool == pool.name).map(|it| it.bytes);
            let held: u64 = of_jobs.chain(persistent).sum();
            assert!(held <= pool.bytes, "the pool {} has given out {held} of {} bytes", pool.name, pool.bytes);
            assert_eq!(depot.held(&pool.name), held);
        }
        assert_eq!(self.buffers.staging, buffers().filter(|it| it.step().stages_in() && !it.is_stuck).count());
        let with_buffers: BTreeSet<_> = self.jobs.with_buffers().map(|job| job.id()).collect();
        assert_eq!(with_buffers, ids(&|job| job.buffer().is_some()));
        let waiting = |job: &Job| job.request.buffer.is_some() && job.buffer().is_none() && is_due(job, self.now);
        assert!(self.buffers.lines.members().is_subset(&ids(&waiting)), "a job is in line for a buffer too soon");
        assert!(self.buffers.lines.members().is_superset(&ids(&|job| waiting(job) && job.request.begin.is_none())));
        for job in self.jobs.iter().filter(|job| job.request.buffer.is_some()) {
            let (label, step) = (job.label(), job.buffer_step());
            assert!(step.is_none() || job.waiting_tasks().is_none(), "the tasks {label} share a buffer");
            if job.has_started() && !job.status.state().has_ended() {
                let wanted = if job.has_launched() { BufferStep::Mounted } else { BufferStep::StagedIn };
                assert!((Some(wanted)..=Some(BufferStep::Mounted)).contains(&step), "{label} has nodes at {step:?}");
            }
        }
        for record in depot.persistent.values() {
            let worker =
                self.jobs.with_buffers().find(|job| job.buffer().is_some_and(|it| it.persistent == record.name));
            assert_eq!(record.busy_with, worker.map(|job| job.id()), "the buffer {} has lost its job", record.name);
        }
    }
}
