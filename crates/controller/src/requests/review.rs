//! Taking submissions and edits through JobSubmitPlugins on their way to `control`.

use std::sync::Arc;

use drover_control::Command;
use drover_lua::INFINITE;
use drover_lua::records::Description;
use drover_model::{Code, Failure, Job, JobFilter, JobRef, JobRequest, Payload};
use drover_wire::command::{Act, Acted, Action, ListJobs, Reply, UpdateJobs, reply};

use super::{Call, with_reader};
use crate::filters::Review;
use crate::payloads;
use crate::shared::{Shared, now};

/// A command's key is this long, which leaves room for a suffix.
const KEY_BYTES: usize = 16;

/// The jobs that are to get each version of an edit.
type Versions = Vec<(UpdateJobs, Vec<JobRef>)>;

pub fn script_of(shared: &Shared, job: &Job) -> Option<Vec<u8>> {
    let read = || with_reader(shared, |reader| payloads::read(reader, &job.request.payload_id)).ok();
    job.has_script().then(read).flatten().map(|payload| payload.script)
}

/// Slurm shows its plugins a hold or a release as a change of priority.
fn as_edit(act: &Act) -> Option<UpdateJobs> {
    let priority = match act.action() {
        Action::Hold | Action::UserHold => 0,
        Action::Release => INFINITE,
        _ => return None,
    };
    Some(UpdateJobs { filter: act.filter.clone(), priority: Some(priority), ..UpdateJobs::default() })
}

impl Call<'_> {
    pub(super) async fn review(&self, mut command: Command) -> Result<Reply, Failure> {
        let mut review = Review::new(&self.caller);
        let passed = match &mut command {
            Command::Submit { request, payload, .. } => {
                self.pass_job(&mut review, std::slice::from_mut(&mut **request), Some(payload)).await
            }
            Command::Allocate { components, script, .. } => {
                self.pass_job(&mut review, components, script.as_mut()).await
            }
            Command::SetCrontab(_, entries) => self.pass_crontab(&mut review, entries).await,
            Command::UpdateJobs(edit) if !edit.every_step => return self.review_edit(review, edit, None).await,
            Command::Act(act) => match as_edit(act) {
                Some(edit) => return self.review_edit(review, &edit, Some(act)).await,
                None => Ok(()),
            },
            _ => Ok(()),
        };
        // A refusal goes to `control` too, which knows whether this is the retry of something that it has done.
        let command = passed.map_or_else(|failure| Command::Refused(Box::new(failure)), |()| command);
        let reply = self.commit(self.key.clone(), review.vouched_caller(), command).await?;
        Ok(review.annotate(reply))
    }

    async fn pass_crontab(
        &self,
        review: &mut Review,
        entries: &mut [(JobRequest, Arc<Payload>)],
    ) -> Result<(), Failure> {
        for (request, payload) in entries {
            self.pass_job(review, std::slice::from_mut(request), Some(payload)).await?;
        }
        Ok(())
    }

    async fn pass_job(
        &self,
        review: &mut Review,
        components: &mut [JobRequest],
        script: Option<&mut Arc<Payload>>,
    ) -> Result<(), Failure> {
        let (mut payload, is_het) = (script.as_deref().cloned(), components.len() > 1);
        for (offset, request) in (0..).zip(components.iter_mut()) {
            let asked = self.signed(std::mem::take(request));
            let job = Description::of_submission(asked, payload, is_het.then_some(offset));
            let job = review.pass(self.shared, job, None).await?;
            (payload, *request) = (job.script.clone(), job.into_request());
        }
        if let Some((script, changed)) = script.zip(payload).filter(|(old, new)| !Arc::ptr_eq(old, new)) {
            let id = drover_store::payload_id(&changed);
            components.iter_mut().for_each(|request| request.payload_id.clone_from(&id));
            *script = changed;
        }
        Ok(())
    }

    /// A plugin must see who really asks, whatever the command sent.
    fn signed(&self, request: JobRequest) -> JobRequest {
        JobRequest { owner: Some(self.caller.identity.clone()), user_name: self.caller.user_name.clone(), ..request }
    }

    /// Plugins judge each job by itself. `act` is the hold or release for which the edit stands.
    async fn review_edit(&self, mut review: Review, edit: &UpdateJobs, act: Option<&Act>) -> Result<Reply, Failure> {
        let filter = edit.filter.clone().ok_or_else(|| Code::InvalidJobId.because("no job was named"))?;
        let (mut versions, mut acted) = (Versions::new(), Acted::default());
        let mut add = |version: UpdateJobs, name| match versions.iter_mut().find(|(known, _)| *known == version) {
            Some((_, names)) => names.push(name),
            None => versions.push((version, vec![name])),
        };
        for name in self.names_in(&filter)? {
            let records = self.records_of(&filter, &name);
            // Passed on, it might name a job that has been submitted since, and that no plugin has seen.
            if records.is_empty() {
                let detail = format!("job {name} is not in the queue; `sacct -j {name}` knows old jobs");
                acted.failures.push(Failure { job: name.to_string(), ..Code::InvalidJobId.because(detail) });
            }
            let has_unfinished = records.iter().any(|job| !job.is_finished());
            for record in records.iter().filter(|job| !has_unfinished || !job.is_finished()) {
                let own = JobRef { step: name.step, ..JobRef::exactly(record) };
                if name.step.is_some() || !self.caller.may_touch(record) {
                    add(edit.clone(), own);
                    continue;
                }
                let job = Description::of_edit(with_plain_limit(edit, record), self.signed(JobRequest::default()));
                match review.pass(self.shared, job, Some(record)).await {
                    Ok(job) => add(job.changes, own),
                    Err(failure) => acted.failures.push(Failure { job: record.label(), ..failure }),
                }
            }
        }
        let mut warnings = Vec::new();
        for (position, command) in (0_u32..).zip(versions.into_iter().flat_map(|it| commands(it, &filter, edit, act))) {
            let key = self.key.iter().take(KEY_BYTES).copied().chain(position.to_be_bytes());
            let key = if self.key.is_empty() { Vec::new() } else { key.collect() };
            let mut reply = self.commit(key, review.vouched_caller(), command).await?;
            warnings.append(&mut reply.warnings);
            let Some(reply::Body::Acted(part)) = reply.body else { return Ok(review.annotate(reply)) };
            acted.changed += part.changed;
            acted.failures.extend(part.failures);
        }
        Ok(review.annotate(Reply { warnings, ..reply::Body::Acted(acted).into() }))
    }

    fn names_in(&self, filter: &JobFilter) -> Result<Vec<JobRef>, Failure> {
        if !filter.jobs.is_empty() {
            return Ok(filter.jobs.clone());
        }
        let (view, list) =
            (self.shared.view(), ListJobs { filter: Some(filter.clone()), hidden: true, ..Default::default() });
        let own = view.jobs(&list, &self.caller, now())?.filter(|job| self.caller.may_touch(job));
        Ok(own.map(|job| JobRef::exactly(&job)).collect())
    }

    fn records_of(&self, filter: &JobFilter, name: &JobRef) -> Vec<Job> {
        let view = self.shared.view();
        let mut records = view.find(name);
        records.retain(|job| filter.admits(job));
        records.iter_mut().for_each(|job| view.annotate(job, now()));
        records
    }
}

/// `TimeLimit+=` as the limit that it comes to.
fn with_plain_limit(edit: &UpdateJobs, job: &Job) -> UpdateJobs {
    let current = Some(job.status.time_limit).filter(|limit| *limit != INFINITE);
    match edit.time_limit_change.and_then(|change| current?.checked_add_signed(change)).filter(|limit| *limit > 0) {
        Some(limit) => UpdateJobs { time_limit: Some(limit), time_limit_change: None, ..edit.clone() },
        None => edit.clone(),
    }
}

/// A hold or a release stands if the plugins left its priority alone; whatever else they set is an edit.
fn commands(
    (mut version, jobs): (UpdateJobs, Vec<JobRef>),
    filter: &JobFilter,
    asked: &UpdateJobs,
    act: Option<&Act>,
) -> impl Iterator<Item = Command> + use<> {
    let filter = Some(JobFilter { jobs, ..filter.clone() });
    let kept =
        act.filter(|_| version.priority == asked.priority).map(|act| Act { filter: filter.clone(), ..act.clone() });
    if kept.is_some() {
        version.priority = None;
    }
    version.filter = None;
    let edit = (act.is_none() || version != UpdateJobs::default()).then_some(UpdateJobs { filter, ..version });
    let edit = edit.map(|edit| Command::UpdateJobs(edit.into()));
    edit.into_iter().chain(kept.map(|act| Command::Act(act.into())))
}
