//! Buffers that outlast jobs. A job destroys and creates them one at a time, before it is granted its own.

use drover_model::{BufferRequest, BufferStep, Job, JobBuffer, PersistentBuffer, PersistentRequest};

use super::grant::Blocked;
use super::{Depot, Hitch};
use crate::Control;

impl Depot {
    /// The first persistent buffer of another user's that the request would destroy or make again.
    pub(super) fn trespass(&self, request: &BufferRequest, uid: u32) -> Option<(BufferStep, String)> {
        let is_foreign = |it: &&PersistentRequest| self.named(&it.name).is_some_and(|buffer| buffer.uid != uid);
        let destroyed = request.destroys.iter().find(is_foreign).filter(|_| !request.by_operator);
        let destroyed = destroyed.map(|it| (BufferStep::Destroy, format!("{} is another user's buffer", it.name)));
        let created = || request.creates.iter().find(is_foreign);
        destroyed.or_else(|| Some((BufferStep::Create, format!("another user has a buffer named {}", created()?.name))))
    }

    /// What is already so is passed over, which lets a job be requeued.
    fn next_persistent_step<'a>(&self, request: &'a BufferRequest) -> Option<(BufferStep, &'a PersistentRequest)> {
        let destroy = request.destroys.iter().find(|it| self.named(&it.name).is_some());
        let is_wanted = |it: &&PersistentRequest| self.named(&it.name).is_none_or(|it| it.busy_with.is_some());
        let create = || Some((BufferStep::Create, request.creates.iter().find(is_wanted)?));
        destroy.map(|it| (BufferStep::Destroy, it)).or_else(create)
    }

    pub(super) fn has_persistent_step(&self, job: &Job) -> bool {
        let request = job.request.buffer.as_ref().filter(|_| job.buffer().is_none());
        request.is_some_and(|request| self.next_persistent_step(request).is_some())
    }

    pub(super) fn check_uses(&self, request: &BufferRequest) -> Result<(), Hitch> {
        request.uses.iter().try_for_each(|name| match self.named(name) {
            None => Err(Hitch::Missing(name.clone())),
            Some(buffer) if buffer.busy_with.is_some() => Err(Hitch::Busy(name.clone())),
            Some(_) => Ok(()),
        })
    }
}

impl Control {
    /// Returns whether the job had one to begin.
    pub(super) fn begin_persistent_step(&mut self, job: &Job, blocked: &mut Blocked) -> Result<bool, Hitch> {
        let (depot, Some(request)) = (self.buffers.depot.clone(), &job.request.buffer) else { return Ok(false) };
        if let Some((step, cause)) = depot.trespass(request, job.request.uid()) {
            self.hold_for_buffer(job.clone(), step, cause);
            return Ok(true);
        }
        let Some((step, wanted)) = depot.next_persistent_step(request) else { return Ok(false) };
        let name = &wanted.name;
        let uses_it = |other: &Job| {
            other.buffer_step() < Some(BufferStep::Teardown)
                && other.request.buffer.iter().any(|it| it.uses.contains(name))
        };
        let record = match depot.named(name) {
            Some(it) if it.busy_with.is_some() || self.jobs.with_buffers().any(|other| uses_it(other)) => {
                return Err(Hitch::Busy(name.clone()));
            }
            Some(existing) => existing.clone(),
            None => {
                self.check_could_start(job, wanted.bytes)?;
                self.find_space(job, &wanted.pool, wanted.bytes, blocked)?;
                let folder = depot.pool(&wanted.pool).map(|pool| &pool.path).filter(|path| !path.is_empty());
                PersistentBuffer {
                    name: name.clone(),
                    pool: wanted.pool.clone(),
                    bytes: wanted.bytes,
                    uid: job.request.uid(),
                    gid: job.request.gid(),
                    create_time: self.now,
                    path: folder.map(|folder| format!("{folder}/persistent-{name}")).unwrap_or_default(),
                    association_id: job.request.association_id,
                    qos_id: job.request.qos_id,
                    busy_with: None,
                }
            }
        };
        let job = self.first_task(job)?;
        let buffer = JobBuffer { persistent: name.clone(), path: record.path.clone(), ..JobBuffer::default() };
        self.store_persistent(name, Some(PersistentBuffer { busy_with: Some(job.id()), ..record }));
        self.begin_buffer(job, buffer, step);
        Ok(true)
    }

    /// The step of a job that created or destroyed `name` is over, one way or the other.
    pub(super) fn settle_persistent(&mut self, name: &str, exists: bool) {
        let record = self.buffers.depot.persistent.get(name).filter(|_| exists);
        self.store_persistent(name, record.map(|record| PersistentBuffer { busy_with: None, ..record.clone() }));
    }

    fn store_persistent(&mut self, name: &str, record: Option<PersistentBuffer>) {
        let depot = self.buffers.depot_mut();
        depot.found.remove(name);
        depot.persistent.remove(name);
        depot.persistent.extend(record.map(|record| (name.to_owned(), record)));
        self.out.changes.buffers = Some(depot.persistent.values().cloned().collect());
    }
}
