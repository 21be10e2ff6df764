//! Picking jobs by id and by attribute.

use std::fmt;
use std::str::FromStr;

use super::steps::NAMED;
use crate::{ArrayRequest, Code, Failure, Job, JobFilter, JobId, JobRef};

impl JobRef {
    pub fn whole(id: JobId) -> Self {
        Self { id, ..Self::default() }
    }

    /// Names one record, and not the other tasks or components that share its id.
    pub fn exactly(job: &Job) -> Self {
        let tasks = job.task().map(|task| [task].into_iter().collect()).or_else(|| job.waiting_tasks().cloned());
        Self { id: job.submitted_id(), tasks, step: None, het_offset: job.status.het.map(|het| het.offset) }
    }

    /// Whether it names `job`, or some of the tasks that `job` stands for. An array's id names all its tasks,
    /// and a leader's all its components.
    pub fn names(&self, job: &Job) -> bool {
        if let Some(offset) = self.het_offset {
            return job.status.het.is_some_and(|het| (het.leader, het.offset) == (self.id, offset));
        }
        let Some(tasks) = &self.tasks else { return self.id == job.id() || self.id == job.submitted_id() };
        self.id == job.submitted_id()
            && (job.task().is_some_and(|task| tasks.contains(task))
                || job.waiting_tasks().is_some_and(|waiting| waiting.intersects(tasks)))
    }

    /// Reads a list separated by commas, which may also stand inside brackets.
    pub fn parse_list(text: &str) -> Result<Vec<Self>, Failure> {
        let mut in_brackets = false;
        text.split(|letter| {
            in_brackets = (in_brackets || letter == '[') && letter != ']';
            letter == ',' && !in_brackets
        })
        .filter(|item| !item.is_empty())
        .map(str::parse)
        .collect()
    }

    /// A step's id as it follows the dot.
    pub fn step_name(step: u32) -> String {
        NAMED.iter().find(|(id, _)| *id == step).map_or_else(|| step.to_string(), |(_, name)| (*name).to_owned())
    }
}

impl FromStr for JobRef {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self, Failure> {
        let invalid = || Code::InvalidJobId.because(format!("{text:?} is not like 7, 7_3, 7_[1-4], 7+1 or 7.0"));
        let (job, step) = text.trim().split_once('.').map_or((text.trim(), None), |(job, step)| (job, Some(step)));
        let (job, het_offset) = job.split_once('+').map_or((job, None), |(job, offset)| (job, Some(offset)));
        let (id, tasks) = job.split_once('_').unwrap_or((job, "*"));
        let step = step.map(|step| {
            let named = NAMED.iter().find(|(_, name)| *name == step).map(|(id, _)| *id);
            named.or_else(|| step.parse().ok()).ok_or_else(invalid)
        });
        Ok(Self {
            id: id.parse().map_err(|_| invalid())?,
            // squeue prints a throttle inside the brackets, and people paste what it prints.
            tasks: if tasks == "*" { None } else { tasks.parse::<ArrayRequest>().map_err(|_| invalid())?.indexes },
            step: step.transpose()?,
            het_offset: het_offset.map(|offset| offset.parse().map_err(|_| invalid())).transpose()?,
        })
    }
}

impl fmt::Display for JobRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.tasks {
            None => write!(f, "{}", self.id)?,
            Some(tasks) if tasks.len() == 1 => write!(f, "{}_{tasks}", self.id)?,
            Some(tasks) => write!(f, "{}_[{tasks}]", self.id)?,
        }
        self.het_offset.map_or(Ok(()), |offset| write!(f, "+{offset}"))?;
        self.step.map_or(Ok(()), |step| write!(f, ".{}", Self::step_name(step)))
    }
}

impl JobFilter {
    pub fn of(jobs: Vec<JobRef>) -> Self {
        Self { jobs, ..Self::default() }
    }

    /// Whether `job` passes every list but those of ids and states, whose meaning depends on who asks.
    pub fn admits(&self, job: &Job) -> bool {
        fn any<T>(wanted: &[T], test: impl FnMut(&T) -> bool) -> bool {
            wanted.is_empty() || wanted.iter().any(test)
        }
        let request = &job.request;
        any(&self.uids, |uid| *uid == request.uid())
            && any(&self.gids, |gid| *gid == request.gid())
            && any(&self.names, |name| *name == request.name)
            && any(&self.partitions, |name| job.partitions().contains(name))
            && any(&self.accounts, |name| name.eq_ignore_ascii_case(&request.account))
            && any(&self.qos, |name| name.eq_ignore_ascii_case(&request.qos))
            && any(&self.reservations, |name| *name == request.reservation)
            && (self.associations.is_empty() || self.associations.contains(&request.association_id))
            && any(&self.wckeys, |name| *name == request.wckey)
            && any(&self.licenses, |name| request.shape().licenses.iter().any(|license| license.name == *name))
            && any(&self.nodes, |name| job.shares().iter().any(|share| share.node == *name))
    }
}
