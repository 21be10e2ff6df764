//! Giving out space, in order of rank. A job that waits for space in a pool is not passed by smaller ones.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;

use drover_model::{BufferKind, BufferStep, IndexSet, Job, JobBuffer, JobId, JobState};
use drover_sched::Demand;
use imbl::OrdMap;

use super::directives::{JOB_VARIABLE, PERSISTENT_PREFIX, PRIVATE_VARIABLE};
use super::{Hitch, LineKey};
use crate::Control;
use crate::policy::Measure;
use crate::queue::{Fit, Obstacle, Rank, is_due};

/// No further job is granted a buffer while this many are staging in.
const MAX_STAGING: usize = 256;

/// The first job that waits for space in each pool.
pub(super) type Blocked = BTreeMap<String, JobId>;

impl Control {
    pub(crate) fn grant_buffers(&mut self) {
        if self.buffers.lines.is_empty() && self.buffers.depot.verdicts.is_empty() {
            return;
        }
        let (mut blocked, mut verdicts) = (Blocked::new(), OrdMap::new());
        let mut heads: BinaryHeap<_> = self.buffers.lines.keys().into_iter().filter_map(|key| self.head(key)).collect();
        while let Some(Reverse((rank, key))) = heads.pop() {
            // It may have been served with another component since it was ranked.
            let is_first = self.buffers.lines.first(&key) == Some(rank.place());
            let job = self.jobs.get(rank.place().id).filter(|_| is_first).cloned();
            match job.map_or(Ok(()), |job| self.serve(&job, &mut blocked)) {
                Ok(()) => heads.extend(self.head(key).filter(|Reverse((next, _))| next.place() != rank.place())),
                Err(hitch) => drop(verdicts.insert(key, hitch)),
            }
        }
        if verdicts != self.buffers.depot.verdicts {
            self.buffers.depot_mut().verdicts = verdicts;
            self.out.stale = true;
        }
    }

    fn head(&mut self, key: Arc<LineKey>) -> Option<Reverse<(Rank, Arc<LineKey>)>> {
        let place = self.buffers.lines.first(&key)?;
        let request = &self.jobs.get(place.id)?.request;
        let fit = self.index.queue.fit(&self.site, request, request.partitions.first()?);
        Some(Reverse((Rank::new(&self.site, &fit, place, self.now), key)))
    }

    /// On success the job, or its first task, has left its line.
    fn serve(&mut self, job: &Arc<Job>, blocked: &mut Blocked) -> Result<(), Hitch> {
        if job.buffer_kind() != self.buffers.depot.kind {
            return Err(Hitch::NoPool(String::new()));
        }
        if let Some(part) = &job.status.array {
            let throttle = if part.throttle > 0 { part.throttle } else { u32::MAX };
            let ahead = self.jobs.array(part.job).map_or(0, |array| array.staged);
            if ahead >= self.site.config.buffers.staged_tasks.min(throttle) {
                return Err(Hitch::TasksAhead);
            }
        }
        if self.begin_persistent_step(job, blocked)? {
            return Ok(());
        }
        let family = job.family().filter_map(|id| self.jobs.get(id)).filter(|it| !it.is_finished());
        let (mut wanting, mut bytes) = (Vec::new(), BTreeMap::<String, u64>::new());
        for member in family {
            let is_winding_up = member.buffer_step().is_some_and(|step| step > BufferStep::StagedIn);
            if !is_due(member, self.now) || is_winding_up || self.buffers.depot.has_persistent_step(member) {
                return Err(Hitch::Components);
            }
            if let Some(request) = member.request.buffer.as_ref().filter(|_| member.buffer().is_none()) {
                self.buffers.depot.check_uses(request)?;
                let sum = bytes.entry(request.pool.clone()).or_default();
                *sum = sum.saturating_add(request.bytes);
                wanting.push(member.clone());
            }
        }
        for member in &wanting {
            self.check_could_start(member, member.request.buffer.as_ref().map_or(0, |request| request.bytes))?;
        }
        if self.buffers.staging >= MAX_STAGING {
            return Err(Hitch::Crowded);
        }
        for (pool, bytes) in bytes.iter().filter(|(pool, bytes)| !pool.is_empty() && **bytes > 0) {
            self.find_space(job, pool, *bytes, blocked)?;
        }
        wanting.iter().try_for_each(|member| self.grant(member))
    }

    fn grant(&mut self, queued: &Job) -> Result<(), Hitch> {
        let mut job = self.first_task(queued)?;
        let (depot, request) = (&self.buffers.depot, job.request.buffer.clone().unwrap_or_default());
        let mut buffer = JobBuffer { pool: request.pool.clone(), bytes: request.bytes, ..JobBuffer::default() };
        if request.kind() == BufferKind::Directory {
            if let Some(pool) = depot.pool(&request.pool) {
                buffer.path = format!("{}/job-{}", pool.path, job.id());
                let names = [Some(JOB_VARIABLE), request.is_private.then_some(PRIVATE_VARIABLE)];
                buffer.variables.extend(names.into_iter().flatten().map(|name| format!("{name}={}", buffer.path)));
            }
            let used = request.uses.iter().filter_map(|name| depot.named(name));
            buffer.variables.extend(used.map(|it| format!("{PERSISTENT_PREFIX}{}={}", it.name, it.path)));
        }
        job.status.note(self.now, None, "was granted its burst buffer, and began to stage in");
        self.begin_buffer(job, buffer, BufferStep::Setup);
        Ok(())
    }

    /// A record for the job or its first task, not yet put in the table.
    pub(super) fn first_task(&mut self, job: &Job) -> Result<Job, Hitch> {
        let first: IndexSet = job.waiting_tasks().and_then(IndexSet::first).into_iter().collect();
        self.split_off(job, &first).map_err(|failure| Hitch::Obstacle(Obstacle::Unfit(failure)))
    }

    /// Space is not given to a job that would only sit on it.
    pub(super) fn check_could_start(&mut self, job: &Job, bytes: u64) -> Result<(), Hitch> {
        let mut first_hitch = None;
        for partition in &job.request.partitions {
            let fit = self.index.queue.fit(&self.site, &job.request, partition);
            let way = self.check_way_is_open(&fit).and_then(|_| self.limit_in_the_way(&fit)).map_err(Hitch::Obstacle);
            match way.and_then(|()| self.check_buffer_limits(&fit, bytes)) {
                Ok(()) => return Ok(()),
                Err(hitch) => first_hitch = first_hitch.or(Some(hitch)),
            }
        }
        first_hitch.map_or(Ok(()), Err)
    }

    pub(crate) fn check_way_is_open<'a>(&self, fit: &'a Fit) -> Result<&'a Demand, Obstacle> {
        let demand = fit.runnable()?;
        match self.calendar.named(&fit.reservation) {
            None if !fit.reservation.is_empty() => Err(Obstacle::ReservationGone),
            Some(reservation) if !reservation.is_active(self.now) => Err(Obstacle::Reservation),
            _ => Ok(demand),
        }
    }

    /// The ledger counts jobs while they run. A limit on space must count every buffer that exists.
    fn check_buffer_limits(&self, fit: &Fit, bytes: u64) -> Result<(), Hitch> {
        let resource = format!("bb/{}", self.buffers.depot.kind.name());
        let rules = fit.terms.rules.iter().filter(|rule| rule.measure == Measure::Held && rule.resource == resource);
        for rule in rules.filter(|_| bytes > 0) {
            let counts = |job: &Job| rule.scope.counts(&self.site, job);
            let of_jobs =
                self.jobs.with_buffers().filter(|job| counts(job)).filter_map(|job| Some(job.buffer()?.bytes));
            let persistent =
                self.buffers.depot.persistent.values().filter(|it| counts(&it.as_job())).map(|it| it.bytes);
            let held = of_jobs.chain(persistent).fold(0, u64::saturating_add);
            if held.saturating_add(bytes) > rule.bound.saturating_mul(1 << 20) {
                return Err(Hitch::Limit(rule.clone(), held >> 20));
            }
        }
        Ok(())
    }

    pub(super) fn find_space(&mut self, job: &Job, name: &str, bytes: u64, blocked: &mut Blocked) -> Result<(), Hitch> {
        let depot = &self.buffers.depot;
        let free = depot.free(depot.pool(name).ok_or_else(|| Hitch::NoPool(name.to_owned()))?);
        if let Some(ahead) = blocked.get(name) {
            return Err(Hitch::Behind(*ahead));
        }
        if bytes <= free {
            return Ok(());
        }
        let holders = self.jobs.with_buffers().filter(|it| !job.family().contains(&it.id()));
        let holders: Vec<_> =
            holders.filter(|it| it.buffer().is_some_and(|it| it.pool == name && !it.is_stuck)).cloned().collect();
        let size = |job: &Arc<Job>| job.buffer().map_or(0, |buffer| buffer.bytes);
        // One that would not fit even when those are gone waits for an administrator, and holds nobody up.
        if holders.iter().map(size).fold(free, u64::saturating_add) >= bytes {
            blocked.insert(name.to_owned(), job.id());
            let leaving = holders.iter().filter(|it| it.buffer_step() == Some(BufferStep::Teardown));
            let mut coming = leaving.map(size).fold(free, u64::saturating_add);
            for holder in holders.iter().rev() {
                if coming < bytes && self.sits_on_its_buffer(holder) {
                    coming = coming.saturating_add(size(holder));
                    self.abandon_buffer(Job::clone(holder), &format!("job {} needs the space", job.label()));
                }
            }
        }
        Err(Hitch::Space(name.to_owned(), bytes))
    }

    /// Whether a job with a buffer has since been held, or lost its way to nodes. It is not served while that lasts.
    fn sits_on_its_buffer(&mut self, job: &Job) -> bool {
        if job.status.state() != JobState::Pending || job.buffer_step().is_none_or(|step| step > BufferStep::StagedIn) {
            return false;
        }
        let mut family = job.family().filter_map(|id| self.jobs.get(id));
        family.any(|it| it.status.state() == JobState::Pending && !is_due(it, self.now))
            || self.check_could_start(job, 0).is_err_and(|hitch| !matches!(hitch, Hitch::Obstacle(Obstacle::Limit(_))))
    }
}
