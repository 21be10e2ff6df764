//! What was acknowledged is on disk, and a job id is never given out twice.

use drover_model::{IndexSet, Job, JobId};
use drover_wire::command::{Action, Progress, Reply, progress, reply, request};

use super::require;
use crate::world::World;

impl World {
    pub fn check_reply(&mut self, id: usize, reply: &Reply) {
        let request = &self.clients.requests[id];
        let is_obeyed = |reply: &&Reply| !matches!(reply.body, Some(reply::Body::Failure(_)));
        if let Some(earlier) = request.reply.as_ref().filter(is_obeyed) {
            require!("durability", earlier == reply, "request {id} was answered {earlier:?}, and then {reply:?}");
        }
        match (&request.body, &reply.body) {
            (_, Some(reply::Body::Submitted(submitted))) => self.check_acknowledged(id, submitted.id),
            (body, Some(reply::Body::Progress(Progress { body: Some(progress::Body::Created(created)) }))) => {
                if let request::Body::Allocate(_) = body {
                    return self.check_acknowledged(id, created.job);
                }
                let mut steps = self.disk.steps.keys().filter(|key| key.job == created.job);
                require!("durability", steps.any(|key| Some(key.step) == created.step), "{created:?} is not on disk");
            }
            (request::Body::Act(act), Some(reply::Body::Acted(acted))) if act.action() == Action::Cancel => {
                let names = act.filter.iter().flat_map(|filter| &filter.jobs);
                for name in names.filter(|name| name.step.is_none() && acted.changed > 0 && acted.failures.is_empty()) {
                    let is_stored = self.disk.attempts().any(|job| name.names(job) && job.status.state().has_ended());
                    require!("durability", is_stored, "the cancel of request {id} is not on disk");
                }
            }
            _ => {}
        }
    }

    fn check_acknowledged(&mut self, request: usize, id: JobId) {
        let first = *self.facts.acknowledged.entry(id).or_insert(request);
        require!("durability", first == request, "requests {first} and {request} were both given the id {id}");
        let stored = self.disk.job(id).map(|job| job.request.submit_session as usize);
        require!("durability", stored == Some(request), "job {id} was acknowledged, and is not on disk");
    }

    pub(super) fn check_identity(&self, job: &Job, old: Option<&Job>, only_steps: bool) {
        let (id, request) = (job.id(), job.request.submit_session);
        let is_same = old.is_some_and(|old| old.shown_state() == job.shown_state());
        require!("durability", !only_steps || is_same, "job {id} changed state in a commit that is not synced");
        match self.disk.job(id) {
            Some(old) => {
                let is_same =
                    old.request.submit_session == request && old.task().is_none_or(|it| Some(it) == job.task());
                require!("durability", is_same, "the id {id} of {} has gone to another job", old.label());
            }
            None => {
                let mut twins = self.disk.last_attempts().filter(|other| other.request.submit_session == request);
                let is_one = twins.all(|other| other.submitted_id() == job.submitted_id());
                require!("durability", is_one, "request {request} has made a second job, {id}");
            }
        }
    }

    /// Every task and component of an acknowledged job has one record.
    pub(super) fn check_nothing_acknowledged_is_missing(&self) {
        for id in self.facts.acknowledged.keys() {
            let records: Vec<_> = self.disk.last_attempts().filter(|job| job.submitted_id() == *id).collect();
            let Some(asked) = records[0].request.indexes() else {
                require!("durability", records.len() == records[0].family().count(), "job {id} lacks a component");
                continue;
            };
            let waiting = records.iter().filter_map(|job| job.waiting_tasks()).flat_map(IndexSet::iter);
            let mut tasks: Vec<u32> = records.iter().filter_map(|job| job.task()).chain(waiting).collect();
            tasks.sort_unstable();
            require!("durability", asked.iter().eq(tasks.clone()), "array {id} has the tasks {tasks:?}, not {asked}");
        }
    }
}
