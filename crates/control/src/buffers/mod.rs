//! Burst buffers: who gets how much, and which call to the back end comes next.
//!
//! A job waits in `lines` for space, and joins the queue for nodes only when its data is staged in. From the grant to
//! the teardown its position is the `JobBuffer` in its record, and `steps` brings that into line with the job.

mod calls;
mod directives;
mod grant;
#[cfg(test)]
mod invariants;
mod lines;
mod orders;
mod outcomes;
mod persistent;
mod request;
mod script;
mod steps;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use drover_model::{BufferKind, BufferPool, BufferSurvey, CopyProgress, Job, JobId, PersistentBuffer};
use imbl::OrdMap;

pub(crate) use self::calls::needs_call;
use self::lines::Lines;
pub(crate) use self::lines::{Hitch, LineKey};
pub(crate) use self::outcomes::buffer_failure;
pub(crate) use self::script::misplaced_directive;
pub use self::script::script_for_back_end;
use crate::state::Timer;
use crate::{Control, Effect};

const SURVEY_SECONDS: i64 = 30;
const SURVEY_RETRY_SECONDS: i64 = 5;

/// For the daemon to put to burst_buffer/datawarp or burst_buffer/lua.
#[derive(Debug)]
pub enum BufferCall {
    /// Gets `Event::BuffersSurveyed`.
    Survey,
    /// The step at which the job's buffer stands. It gets `Event::BufferAnswered`, unless a later call for the same job
    /// comes first, which kills it.
    Step { job: Arc<Job>, seconds: u32 },
}

/// What the view shares.
#[derive(Clone, Default)]
pub(crate) struct Depot {
    /// The back end that `pools` are from.
    pub kind: BufferKind,
    /// Each `taken` is what others than this cluster's jobs hold.
    pub pools: Vec<BufferPool>,
    /// How the back end last answered when it was asked for its pools.
    pub survey: Option<Result<(), String>>,
    pub persistent: OrdMap<String, PersistentBuffer>,
    /// Persistent buffers that the back end has, and that no job of this cluster made.
    pub found: OrdMap<String, PersistentBuffer>,
    /// What jobs' own buffers hold, by pool.
    used: BTreeMap<String, u64>,
    pub progress: OrdMap<JobId, CopyProgress>,
    /// Why the first job of each line was not served in the last pass.
    pub verdicts: OrdMap<Arc<LineKey>, Hitch>,
}

#[derive(Default)]
pub(crate) struct Buffers {
    pub depot: Arc<Depot>,
    lines: Lines,
    /// How many jobs are staging in.
    staging: usize,
    /// The calls whose answers are awaited.
    calls: BTreeMap<JobId, calls::Call>,
    /// The jobs whose next call waits for an agent.
    stranded: BTreeSet<JobId>,
    /// The jobs whose buffers are to be looked at.
    woken: BTreeSet<JobId>,
}

impl Depot {
    pub fn pool(&self, name: &str) -> Option<&BufferPool> {
        self.pools.iter().find(|pool| pool.name == name)
    }

    pub fn named(&self, name: &str) -> Option<&PersistentBuffer> {
        self.persistent.get(name).or_else(|| self.found.get(name))
    }

    /// By this cluster's jobs and persistent buffers.
    pub fn held(&self, pool: &str) -> u64 {
        let persistent = self.persistent.values().filter(|buffer| buffer.pool == pool).map(|buffer| buffer.bytes);
        persistent.fold(self.used.get(pool).copied().unwrap_or_default(), u64::saturating_add)
    }

    pub fn free(&self, pool: &BufferPool) -> u64 {
        pool.bytes.saturating_sub(pool.taken).saturating_sub(self.held(&pool.name))
    }
}

impl Buffers {
    pub fn restore(persistent: Vec<PersistentBuffer>) -> Self {
        let persistent = persistent.into_iter().map(|buffer| (buffer.name.clone(), buffer)).collect();
        Self { depot: Arc::new(Depot { persistent, ..Depot::default() }), ..Self::default() }
    }

    fn depot_mut(&mut self) -> &mut Depot {
        Arc::make_mut(&mut self.depot)
    }

    fn count(&mut self, job: &Job, is_added: bool) {
        let Some(buffer) = job.buffer() else { return };
        let staging = usize::from(buffer.step().stages_in() && !buffer.is_stuck);
        self.staging = if is_added { self.staging + staging } else { self.staging - staging };
        let used = self.depot_mut().used.entry(buffer.pool.clone()).or_default();
        *used = if is_added { *used + buffer.bytes } else { *used - buffer.bytes };
    }
}

impl Control {
    /// Forgets all that is derived from the jobs, which are about to be indexed afresh.
    pub(crate) fn adopt_buffers(&mut self) {
        let config = &self.site.config.buffers;
        (self.buffers.lines, self.buffers.staging) = Default::default();
        let depot = self.buffers.depot_mut();
        depot.used.clear();
        if depot.kind != config.kind || !config.is_surveyed() {
            (depot.kind, depot.pools, depot.found) = (config.kind, config.pools.clone(), OrdMap::new());
            depot.survey = (!config.is_surveyed()).then_some(Ok(()));
        }
        self.index.timers.set(Timer::BufferSurvey, config.is_surveyed().then_some(self.now));
    }

    pub(crate) fn reindex_buffer(&mut self, old: Option<&Job>, job: &Job) {
        if job.request.buffer.is_none() {
            return;
        }
        if let Some(old) = old {
            self.buffers.lines.remove(&self.site, old);
            self.buffers.count(old, false);
        }
        self.buffers.lines.insert(&self.site, job, self.now);
        self.buffers.count(job, true);
        self.buffers.woken.insert(job.id());
        self.index.queue.touch();
    }

    pub(crate) fn on_survey_timer(&mut self) {
        self.out.effects.push(Effect::Buffer(BufferCall::Survey));
    }

    /// After a failure, the pools that were known stay in use.
    pub(crate) fn on_buffers_surveyed(&mut self, answer: Result<BufferSurvey, String>) {
        if !self.site.config.buffers.is_surveyed() {
            return;
        }
        let pause = if answer.is_ok() { SURVEY_SECONDS } else { SURVEY_RETRY_SECONDS };
        self.index.timers.set(Timer::BufferSurvey, Some(self.now + pause));
        let depot = self.buffers.depot_mut();
        let outcome = answer.map(|BufferSurvey { mut pools, persistent }| {
            pools.iter_mut().for_each(|pool| pool.taken = pool.taken.saturating_sub(depot.held(&pool.name)));
            let strangers = persistent.into_iter().filter(|buffer| !depot.persistent.contains_key(&buffer.name));
            (depot.pools, depot.found) = (pools, strangers.map(|buffer| (buffer.name.clone(), buffer)).collect());
        });
        if depot.survey.replace(outcome.clone()).as_ref() != Some(&outcome)
            && let Err(cause) = outcome
        {
            self.log(format!("the burst buffer pools are not known: {cause:?}"));
        }
        if !self.buffers.lines.is_empty() {
            self.index.queue.touch();
        }
    }
}
