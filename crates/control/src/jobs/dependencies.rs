//! Jobs that wait for other jobs. A change wakes only those that it concerns.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use drover_model::{
    Code, Condition, Dependency, DependencyKind, Failure, IndexSet, Job, JobId, JobRef, JobState, Timestamp,
};

use super::Ending;
use crate::Control;
use crate::state::{JobTable, Timer};

/// What of a job or an array is awaited.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Whole,
    Task(u32),
    /// Each task, by the waiting tasks with the same indexes.
    Corresponding,
}

#[derive(Default)]
pub(crate) struct Dependents {
    /// The awaited job, its part, and the job that waits.
    waiting: BTreeSet<(JobId, Part, JobId)>,
    /// Every unfinished job by owner and a hash of its name, for `singleton`.
    namesakes: BTreeSet<(u32, u64, JobId)>,
    /// The same, of those that wait for `singleton`, with the submitted id before the record's.
    singletons: BTreeSet<(u32, u64, JobId, JobId)>,
    /// To be looked at again: the whole record, or one of its tasks.
    woken: BTreeSet<(JobId, Option<u32>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Met,
    Unmet,
    MetAt(Timestamp),
    Failed,
}

/// What a dependency needs to know of a job, a task or a whole array.
struct Progress {
    /// When it started or was cancelled.
    began: Option<Timestamp>,
    /// Whether it completed, once it has finished.
    succeeded: Option<bool>,
    stages_out: bool,
}

fn conditions(job: &Job) -> &[Condition] {
    let dependency = job.status.dependency.as_ref().filter(|_| job.status.state() == JobState::Pending);
    dependency.map_or(&[], |dependency| &dependency.conditions)
}

fn name_key(job: &Job) -> (u32, u64, JobId) {
    let mut hasher = DefaultHasher::new();
    job.request.name.hash(&mut hasher);
    (job.request.uid(), hasher.finish(), job.id())
}

fn singleton_key(job: &Job) -> (u32, u64, JobId, JobId) {
    let (uid, name, id) = name_key(job);
    (uid, name, job.submitted_id(), id)
}

fn awaited(job: &Job) -> impl Iterator<Item = (JobId, Part, JobId)> {
    conditions(job).iter().flat_map(move |condition| {
        let by_index = (condition.kind() == DependencyKind::AfterCorr && job.status.array.is_some())
            .then(|| job.task().map_or(Part::Corresponding, Part::Task));
        let named = condition.task.map_or(Part::Whole, Part::Task);
        by_index.into_iter().chain([named]).map(|part| (condition.job, part, job.id()))
    })
}

impl Dependents {
    pub fn refile(&mut self, old: Option<&Job>, job: &Job) {
        let name = |job: &Job| (!job.is_finished()).then(|| name_key(job));
        let (old_name, new_name) = (old.and_then(name), name(job));
        if old_name != new_name {
            old_name.map(|key| self.namesakes.remove(&key));
            self.namesakes.extend(new_name);
        }
        if let Some(old) = old.filter(|old| !conditions(old).is_empty()) {
            awaited(old).for_each(|entry| _ = self.waiting.remove(&entry));
            self.singletons.remove(&singleton_key(old));
        }
        self.waiting.extend(awaited(job));
        if conditions(job).iter().any(|condition| condition.kind() == DependencyKind::Singleton) {
            self.singletons.insert(singleton_key(job));
        }
    }

    pub fn wake(&mut self, id: JobId) {
        self.woken.insert((id, None));
    }

    fn wake_waiters(&mut self, target: JobId, part: Part, task: Option<u32>) {
        let waiters = self.waiting.range((target, part, 0)..=(target, part, JobId::MAX));
        self.woken.extend(waiters.map(|(.., waiter)| (*waiter, task)));
    }
}

impl Control {
    /// Reads and checks the dependency of a new job, or of the job `own`.
    pub(super) fn read_dependency(&self, text: &str, own: Option<&Job>) -> Result<Option<Dependency>, Failure> {
        let mut dependency: Dependency = text.parse()?;
        for condition in dependency.conditions.iter_mut().filter(|it| it.kind() != DependencyKind::Singleton) {
            let array = self.jobs.array(condition.job);
            condition.whole_array = array.is_some() && condition.task.is_none();
            let known = match condition.task {
                Some(task) => array.is_some_and(|array| array.has_task(task)),
                None => array.is_some() || self.jobs.get(condition.job).is_some(),
            };
            let forgotten =
                array.is_none() && self.jobs.get(condition.job).is_none() && condition.job < self.counters.next_job;
            let outcome_matters = !matches!(condition.kind(), DependencyKind::After | DependencyKind::AfterAny);
            let name = JobRef {
                id: condition.job,
                tasks: condition.task.map(|task| [task].into_iter().collect()),
                ..JobRef::default()
            };
            if forgotten && outcome_matters {
                let detail =
                    format!("job {name} ended too long ago (MinJobAge); see `sacct -j {name}` and drop the condition");
                return Err(Code::Dependency.because(detail));
            }
            if !known && !forgotten {
                return Err(Code::Dependency.because(format!("there is no job {name}")));
            }
        }
        if own.is_some_and(|own| self.leads_to(&dependency, own)) {
            return Err(Code::CircularDependency.because("the job would wait for itself"));
        }
        Ok(Some(dependency).filter(|dependency| !dependency.conditions.is_empty()))
    }

    fn leads_to(&self, dependency: &Dependency, own: &Job) -> bool {
        let (mut to_visit, mut seen) = (dependency.conditions.clone(), BTreeSet::new());
        while let Some(Condition { job: id, task, .. }) = to_visit.pop() {
            let name = JobRef { id, tasks: task.map(|task| [task].into_iter().collect()), ..JobRef::default() };
            if name.names(own) {
                return true;
            }
            if seen.insert((id, task)) {
                to_visit.extend(self.jobs.find(&name).into_iter().flat_map(|job| conditions(job)));
            }
        }
        false
    }

    /// Notes who may care that `job` has started, finished or been renamed.
    pub(crate) fn wake_dependents(&mut self, old: &Job, job: &Job) {
        let dependents = &mut self.index.dependents;
        let (uid, name, _) = name_key(old);
        if job.is_finished() || job.request.name != old.request.name {
            // The eldest submission is next, and an array may have several records.
            let line = dependents.singletons.range((uid, name, 0, 0)..=(uid, name, JobId::MAX, JobId::MAX));
            let eldest = line.clone().next().map(|(_, _, submitted, _)| submitted);
            let next = line.take_while(|(_, _, submitted, _)| Some(submitted) == eldest);
            dependents.woken.extend(next.map(|(.., id)| (*id, None)));
        }
        if dependents.waiting.is_empty() {
            return;
        }
        let array_id = job.submitted_id();
        if job.id() != array_id {
            dependents.wake_waiters(job.id(), Part::Whole, None);
        }
        if let Some(task) = job.task() {
            dependents.wake_waiters(array_id, Part::Task(task), None);
            if job.is_finished() {
                dependents.wake_waiters(array_id, Part::Corresponding, Some(task));
            }
        } else if job.waiting_tasks().is_some() {
            let all =
                dependents.waiting.range((array_id, Part::Whole, 0)..=(array_id, Part::Corresponding, JobId::MAX));
            dependents.woken.extend(all.map(|(.., waiter)| (*waiter, None)));
        }
        let just_left_queue = old.status.state() == JobState::Pending;
        let array = self.jobs.array(array_id);
        if array.is_none_or(|array| array.unfinished_records == 0 || (just_left_queue && array.pending_records == 0)) {
            dependents.wake_waiters(array_id, Part::Whole, None);
        }
    }

    /// Looks at every job that was woken. That may end some, and so wake others.
    pub(crate) fn settle_dependents(&mut self) {
        while let Some((id, task)) = self.index.dependents.woken.pop_first() {
            let Some(job) = self.jobs.get(id).filter(|job| !conditions(job).is_empty()).cloned() else { continue };
            for job in self.split_by_correspondence(job, task) {
                self.evaluate(&job);
            }
        }
    }

    /// Under `aftercorr` each task has a fate of its own. Returns records within which the tasks agree.
    fn split_by_correspondence(&mut self, job: Arc<Job>, only: Option<u32>) -> Vec<Arc<Job>> {
        let corresponding: Vec<_> =
            conditions(&job).iter().filter(|it| it.kind() == DependencyKind::AfterCorr).collect();
        let Some(waiting) = job.waiting_tasks().filter(|_| !corresponding.is_empty()) else { return vec![job] };
        let mut groups: Vec<(Vec<Standing>, Vec<u32>)> = Vec::new();
        let tasks: Vec<u32> = only.map_or_else(|| waiting.iter().collect(), |task| vec![task]);
        for task in tasks.into_iter().filter(|task| waiting.contains(*task)) {
            let standings =
                corresponding.iter().map(|it| standing(&self.jobs, it, &job, Some(task), self.now)).collect();
            match groups.iter_mut().find(|(others, _)| *others == standings) {
                Some((_, tasks)) => tasks.push(task),
                None => groups.push((standings, vec![task])),
            }
        }
        if only.is_none() && groups.len() == 1 {
            return vec![job];
        }
        let isolate = |(_, tasks): (_, Vec<u32>)| {
            let rest = self.jobs.get(job.id())?.clone();
            self.isolate(&rest, Some(&tasks.into_iter().collect::<IndexSet>())).ok()
        };
        groups.into_iter().filter_map(isolate).collect()
    }

    fn evaluate(&mut self, job: &Job) {
        let Some(dependency) = &job.status.dependency else { return };
        let task = job.task().or_else(|| job.waiting_tasks()?.first());
        let (mut left, mut any_met, mut look_again) = (Vec::new(), false, None::<Timestamp>);
        for condition in &dependency.conditions {
            let standing = match condition.kind() {
                _ if condition.failed => Standing::Failed,
                DependencyKind::Singleton if self.has_elder_namesake(job) => Standing::Unmet,
                DependencyKind::Singleton => Standing::Met,
                _ => standing(&self.jobs, condition, job, task, self.now),
            };
            match standing {
                Standing::Met => any_met = true,
                _ => left.push(Condition { failed: standing == Standing::Failed, ..*condition }),
            }
            if let Standing::MetAt(time) = standing {
                look_again = Some(look_again.map_or(time, |other| other.min(time)));
            }
        }
        let met = if dependency.any { any_met } else { left.is_empty() };
        let left = (!met).then_some(Dependency { conditions: left, any: dependency.any });
        let mut job = Job::clone(job);
        let changed = job.status.dependency != left;
        job.status.dependency = left;
        let kill = job.request.kill_on_invalid_dependency.unwrap_or(self.site.config.kill_invalid_depend);
        self.index.timers.set(Timer::Dependency(job.id()), look_again);
        if kill && job.status.dependency.as_ref().is_some_and(Dependency::is_hopeless) {
            self.end(&job, Ending::InvalidDependency);
        } else if changed {
            self.put(job);
        }
    }

    /// Whether a job of the same owner and name came earlier, or is under way.
    fn has_elder_namesake(&self, job: &Job) -> bool {
        let (uid, name, _) = name_key(job);
        let namesakes = self.index.dependents.namesakes.range((uid, name, 0)..=(uid, name, JobId::MAX));
        namesakes.filter_map(|(.., id)| self.jobs.get(*id)).any(|other| {
            let sibling = other.submitted_id() == job.submitted_id();
            !sibling
                && other.request.name == job.request.name
                && (other.submitted_id() < job.submitted_id() || other.has_started())
        })
    }
}

/// How a condition stands for a job whose own index, if it has one, is `own_task`.
fn standing(jobs: &JobTable, condition: &Condition, waiter: &Job, own_task: Option<u32>, now: Timestamp) -> Standing {
    let counterpart = own_task.filter(|task| {
        condition.kind() == DependencyKind::AfterCorr && jobs.array(condition.job).is_some_and(|it| it.has_task(*task))
    });
    let Progress { began, succeeded, stages_out } = progress(jobs, condition.job, counterpart.or(condition.task));
    // A job with a burst buffer may stage in what the other stages out.
    let needs_data = condition.kind() == DependencyKind::AfterBurstBuffer || waiter.request.buffer.is_some();
    let succeeded = succeeded.filter(|_| !(needs_data && stages_out));
    let met_if = |wanted: bool| {
        succeeded.map_or(Standing::Unmet, |it| if it == wanted { Standing::Met } else { Standing::Failed })
    };
    match condition.kind() {
        DependencyKind::After => match began.map(|time| time + i64::from(condition.delay_minutes) * 60) {
            None => Standing::Unmet,
            Some(time) if time > now && condition.delay_minutes > 0 => Standing::MetAt(time),
            Some(_) => Standing::Met,
        },
        DependencyKind::AfterOk | DependencyKind::AfterCorr => met_if(true),
        DependencyKind::AfterNotOk => met_if(false),
        _ => succeeded.map_or(Standing::Unmet, |_| Standing::Met),
    }
}

fn progress(jobs: &JobTable, id: JobId, task: Option<u32>) -> Progress {
    let of_record = |job: &Job| Progress {
        began: job.status.start_time.or(job.status.end_time).filter(|_| job.status.state() != JobState::Configuring),
        succeeded: job.is_finished().then(|| job.status.state() == JobState::Completed),
        stages_out: job.is_staging_out(),
    };
    let long_gone = |succeeded: bool| Progress { began: Some(0), succeeded: Some(succeeded), stages_out: false };
    match (jobs.array(id), task) {
        (None, _) => jobs.get(id).map_or(long_gone(true), |job| of_record(job)),
        (Some(array), Some(task)) => {
            jobs.task(array, task).map_or(long_gone(!array.has_failed(task)), |job| of_record(job))
        }
        (Some(array), None) => Progress {
            // The record with the array's id is the last to start.
            began: (array.pending_records == 0).then(|| jobs.get(id).and_then(|job| of_record(job).began).unwrap_or(0)),
            succeeded: (array.unfinished_records == 0).then(|| !array.any_failed()),
            stages_out: array.staging_out > 0,
        },
    }
}
