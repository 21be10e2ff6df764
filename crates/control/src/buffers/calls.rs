//! Putting a step to the back end: to the daemon, or for burst_buffer/directory to an agent.

use std::sync::Arc;

use drover_model::BufferStep::{self, *};
use drover_model::{
    BufferCopy, BufferKind, CopyProgress, Job, JobBuffer, JobId, JobState, NodeRecord, PersistentBuffer, Power,
    Timestamp,
};
use drover_wire::agent::order;
use drover_wire::buffers::{OUT_OF_TOUCH_SECONDS, Stage};

use super::BufferCall;
use crate::state::Timer;
use crate::{Control, Effect, RESTART_GRACE_SECONDS, Session};

/// A copy moves to another node only when its agent must have stopped it.
const MOVE_SECONDS: i64 = 2 * OUT_OF_TOUCH_SECONDS;

pub(super) struct Call {
    serial: u64,
    /// Absent for a call that the daemon makes.
    agent: Option<(String, Session)>,
}

/// Whether the job's back end has anything to do at a step.
pub(crate) fn needs_call(job: &Job, step: BufferStep) -> bool {
    let Some(request) = &job.request.buffer else { return false };
    match (request.kind(), step) {
        (BufferKind::Lua, _) => true,
        (_, TestDataIn | TestDataOut) | (BufferKind::Directory, RealSize | Paths | PostRun) => false,
        (BufferKind::Directory, Setup | Teardown) => request.bytes > 0,
        // It also finds out, before nodes are held, whether the persistent buffers are open to the job's owner.
        (BufferKind::Directory, DataIn) => !(request.stage_in.is_empty() && request.uses.is_empty()),
        (BufferKind::Directory, DataOut) => !request.stage_out.is_empty(),
        _ => true,
    }
}

impl Control {
    /// The key that limits a step, and its seconds.
    pub(super) fn time_allowed(&self, step: BufferStep) -> (&'static str, u32) {
        let config = &self.site.config.buffers;
        match step {
            DataIn | TestDataIn => ("StageInTimeout", config.stage_in_timeout),
            DataOut | TestDataOut => ("StageOutTimeout", config.stage_out_timeout),
            _ => ("OtherTimeout", config.other_timeout),
        }
    }

    /// Sees to it that the step is under way, or that a timer or an agent will bring it back here.
    pub(super) fn pursue(&mut self, job: &Job, buffer: &JobBuffer) {
        let (id, (_, allowed)) = (job.id(), self.time_allowed(buffer.step()));
        let deadline = buffer.deadline.map(|it| it.max(self.started + i64::from(allowed).min(RESTART_GRACE_SECONDS)));
        if deadline.is_some_and(|deadline| deadline <= self.now) {
            return self.time_step_out(job.clone());
        }
        if buffer.pause_until > self.now {
            return self.index.timers.set(Timer::Buffer(id), deadline.into_iter().chain([buffer.pause_until]).min());
        }
        let is_on_agent = job.buffer_kind() == BufferKind::Directory;
        let begins = if is_on_agent && buffer.step() != PreRun { self.wake_a_stager() } else { None };
        // The clock counts whole seconds, and the step must have all of its own.
        let deadline = deadline.unwrap_or(begins.unwrap_or(self.now) + i64::from(allowed) + 1);
        self.index.timers.set(Timer::Buffer(id), Some(deadline));
        let is_connected = |(node, session): &(String, Session)| self.stager_session(node) == Some(*session);
        if self.buffers.calls.get(&id).is_some_and(|call| call.agent.as_ref().is_none_or(is_connected)) {
            return;
        }
        let (serial, seconds) = (buffer.serial, u32::try_from(deadline - self.now).unwrap_or(u32::MAX));
        if is_on_agent && buffer.step() == PreRun && job.batch_host().is_some_and(|node| self.is_too_old(node)) {
            return self.pass_step(job.clone());
        }
        let agent = if is_on_agent { self.choose_stager(job, buffer, deadline) } else { None };
        let node = agent.as_ref().map_or(&buffer.node, |(node, _)| node);
        if buffer.deadline.is_none() || *node != buffer.node {
            let begun = JobBuffer { deadline: Some(deadline), node: node.clone(), ..buffer.clone() };
            self.edit(id, |job| job.status.buffer = Some(begun.into()));
        }
        match &agent {
            Some((_, session)) => self.order(*session, order::Body::Stage(self.stage(job, buffer, seconds))),
            None if is_on_agent => return self.buffers.stranded.extend([id]),
            None => self.out.effects.push(Effect::Buffer(BufferCall::Step { job: job.clone().into(), seconds })),
        }
        self.out.stale = true;
        self.buffers.calls.insert(id, Call { serial, agent });
    }

    /// The job, if it still waits for the answer to this call.
    pub(super) fn awaiting(&self, id: JobId, serial: u64) -> Option<&Arc<Job>> {
        self.buffers.calls.get(&id).filter(|call| call.serial == serial).and(self.jobs.get(id))
    }

    /// A node speaks only for the steps that it was given.
    pub(crate) fn is_stager_of(&self, id: JobId, name: &str) -> bool {
        self.buffers.calls.get(&id).and_then(|call| call.agent.as_ref()).is_some_and(|(node, _)| node == name)
    }

    pub(crate) fn on_copy_progress(&mut self, progress: CopyProgress) {
        if self.awaiting(progress.job, progress.serial).is_some() {
            self.buffers.depot_mut().progress.insert(progress.job, progress);
        }
    }

    /// A node has connected, left or changed.
    pub(crate) fn review_stager(&mut self, name: &str) {
        let concerned = self.buffers.calls.keys().filter(|id| self.is_stager_of(**id, name));
        let concerned: Vec<JobId> = concerned.chain(&self.buffers.stranded).copied().collect();
        self.buffers.woken.extend(concerned);
    }

    pub(crate) fn is_staging(&self, name: &str) -> bool {
        self.buffers.calls.keys().any(|id| self.is_stager_of(*id, name))
    }

    /// Has a node powered up if all that could do a step are asleep. Returns by when it will be there.
    fn wake_a_stager(&mut self) -> Option<Timestamp> {
        // One that was up has yet to find a controller that has just started.
        let is_expected = |name: &String| {
            let is_up = |record: &NodeRecord| !record.down && record.cycle().is_steady() && !record.boot_id.is_empty();
            !self.links.contains_key(name) && self.node_records.get(name).is_some_and(is_up)
        };
        let is_needed = self.site.config.power.is_enabled()
            && !self.site.nodes.iter().any(|spec| self.stager_session(&spec.name).is_some() || is_expected(&spec.name));
        is_needed.then(|| self.power_any_node_up())?
    }

    fn stager_session(&self, node: &str) -> Option<Session> {
        let is_leaving = self.node_records.get(node).is_some_and(|it| it.cycle().power() == Power::GoingDown);
        self.links.get(node).filter(|link| link.stages && !is_leaving)?.session
    }

    fn is_too_old(&self, node: &str) -> bool {
        self.links.get(node).is_some_and(|link| link.session.is_some() && !link.stages)
    }

    /// The mount is checked where the job will run. All else is spread over the nodes of its partitions.
    fn choose_stager(&mut self, job: &Job, buffer: &JobBuffer, deadline: Timestamp) -> Option<(String, Session)> {
        let with_session = |node: &str| Some((node.to_owned(), self.stager_session(node)?));
        if buffer.step() == PreRun {
            return with_session(job.batch_host()?);
        }
        if let Some(same) = with_session(&buffer.node) {
            return Some(same);
        }
        let moves = self.links.get(&buffer.node).map_or(self.started, |link| link.since) + MOVE_SECONDS;
        let is_copying = matches!(buffer.step(), DataIn | DataOut) && buffer.deadline.is_some();
        if is_copying && !buffer.node.is_empty() && moves > self.now {
            self.index.timers.set(Timer::Buffer(job.id()), Some(moves.min(deadline)));
            return None;
        }
        let partitions = job.partitions().iter().filter_map(|name| self.site.partition(name));
        let mut near: Vec<_> = partitions.flat_map(|partition| &partition.nodes).collect();
        let first = job.id() as usize % near.len().max(1);
        near.rotate_left(first);
        let all = || near.iter().copied().chain(self.site.nodes.iter().map(|spec| &spec.name));
        let is_sound = |node: &&String| self.node_records.get(*node).is_none_or(|it| !(it.down || it.drain || it.fail));
        all().filter(is_sound).chain(all()).find_map(|node| with_session(node))
    }

    fn stage(&self, job: &Job, buffer: &JobBuffer, seconds: u32) -> Stage {
        let copies = job.request.buffer.iter().flat_map(|request| match buffer.step() {
            DataIn => &request.stage_in[..],
            DataOut => &request.stage_out[..],
            _ => &[],
        });
        let fill = |path: &str| job.fill_buffer_symbols(path, str::to_owned);
        let filled = |it: &BufferCopy| BufferCopy {
            kind: it.kind,
            source: fill(&it.source),
            destination: fill(&it.destination),
        };
        // An operator's job removes a persistent buffer as the user whose it is.
        let other = self.buffers.depot.named(&buffer.persistent).filter(|it| it.uid != job.request.uid());
        let other = other.map(PersistentBuffer::owner);
        let used = job.request.buffer.iter().flat_map(|request| &request.uses);
        Stage {
            job: job.id(),
            serial: buffer.serial,
            step: buffer.step,
            seconds,
            owner: other.or_else(|| job.request.owner.clone()),
            path: buffer.path.clone(),
            copies: copies.map(filled).collect(),
            variables: buffer.variables.clone(),
            capacity: buffer.bytes,
            persistent: used.filter_map(|name| self.buffers.depot.named(name)).cloned().collect(),
            may_lack_sources: buffer.step() == DataOut && job.status.state() != JobState::Completed,
            work_dir: job.request.work_dir.clone(),
        }
    }
}
