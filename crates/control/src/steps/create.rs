//! Taking a step in.

use std::sync::Arc;

use drover_model::{
    Code, FIRST_TRANSFER_STEP, Failure, INTERACTIVE_STEP, Job, JobState, MAX_COMPONENTS, Step, StepKind, StepRecord,
    StepRequest, UNLIMITED,
};
use drover_wire::command::{CreateStep, Created, Reply, progress};

use super::place::Placement;
use crate::jobs::wrong_state;
use crate::{Caller, Control, Subject};

const MAX_NAME_BYTES: usize = 1024;
/// A longer command line is cut in the record.
const MAX_LINE_BYTES: usize = 4096;
const MAX_REQUEST_BYTES: usize = 1 << 20;
/// Copies take no number, so MaxStepCount does not bound them.
const MAX_TRANSFERS: usize = 64;

type Part = (Arc<Job>, StepRequest);

impl Control {
    pub(crate) fn create_step(&mut self, caller: &Caller, create: CreateStep) -> Result<Reply, Failure> {
        // Those that were waiting have the first claim on whatever has just been freed.
        self.start_waiting_steps();
        let immediate = create.immediate_seconds;
        let parts = self.read_parts(caller, create)?;
        let id = self.next_step_id(&parts)?;
        let mut records = drafts(&parts, id);
        let placement = self.place_step(&records);
        if !matches!(placement, Ok(Placement::Now(_))) {
            records
                .iter()
                .filter(|record| record.further_requests.is_empty())
                .for_each(|record| drop(self.compare_editions(record, None)));
        }
        let placement = placement?;
        if let Placement::Later(why) = &placement {
            if immediate.is_some_and(|seconds| seconds <= 1) {
                return Err(Code::NodesBusy.because(why));
            }
            let give_up_time = immediate.map(|seconds| self.now + i64::from(seconds));
            records.iter_mut().for_each(|record| record.give_up_time = give_up_time);
        }
        self.count_step(&parts, id);
        self.expect_attendant(Subject::of(&parts[0].0, Some(id)));
        self.apply_placement(records, placement);
        Ok(progress::Body::Created(Created { job: parts[0].0.id(), step: Some(id) }).into())
    }

    /// Queues step 0 of a job that srun made for it, once all its components have started.
    pub(crate) fn create_first_step(&mut self, leader: &Job) {
        let jobs = leader.family().filter_map(|id| self.jobs.get(id));
        let parts: Vec<Part> = jobs.filter_map(|job| Some((job.clone(), *job.request.first_step.clone()?))).collect();
        self.count_step(&parts, 0);
        for record in drafts(&parts, 0) {
            self.put_step(record);
        }
        self.index.step_lines.wake(leader.id());
    }

    /// Never empty.
    fn read_parts(&self, caller: &Caller, create: CreateStep) -> Result<Vec<Part>, Failure> {
        let id = create.job;
        let unknown =
            || Code::InvalidJobId.because(format!("job {id} is not in the queue; it may have ended long ago"));
        let named = self.jobs.get(id).ok_or_else(unknown)?;
        // Not even an administrator, since the tasks would run as the owner with another's environment.
        if caller.identity.uid != named.request.uid() {
            let owner = &named.request.user_name;
            return Err(Code::AccessDenied.because(format!("job {id} is {owner}'s, and only they may run steps in it")));
        }
        let mut parts: Vec<Part> = Vec::new();
        let count = create.parts.len();
        let shares_job =
            named.status.het.is_none() && create.parts.iter().map(|it| it.het_offset as usize).eq(0..count);
        if count > MAX_COMPONENTS {
            return Err(Code::NotSupported.because(format!("a step may have {MAX_COMPONENTS} parts")));
        }
        for part in create.parts {
            let offset = if shares_job { 0 } else { part.het_offset };
            let component = id.checked_add(offset).filter(|id| named.family().contains(id));
            let job = component.and_then(|id| self.jobs.get(id)).ok_or_else(|| {
                Code::InvalidJobId.because(format!("job {id} has no component {offset}; check --het-group"))
            })?;
            if !shares_job && parts.iter().any(|(other, _)| other.id() == job.id()) {
                return Err(Code::NotSupported.because(format!("component {offset} is named twice; check --het-group")));
            }
            match job.status.state() {
                JobState::Pending => return Err(wrong_state(Code::JobPending, job)),
                state if state.has_ended() => return Err(wrong_state(Code::AlreadyCompleting, job)),
                _ => {}
            }
            let mut request = part.request.unwrap_or_default();
            check_request(&mut request)?;
            parts.push((job.clone(), request));
        }
        if parts.is_empty() { Err(Code::Protocol.because("a step needs at least one part")) } else { Ok(parts) }
    }

    fn next_step_id(&self, parts: &[Part]) -> Result<u32, Failure> {
        let (job, request) = &parts[0];
        let leader = self.jobs.get(*job.family().start()).unwrap_or(job);
        let (status, limit) = (&leader.status, self.site.config.max_step_count.min(FIRST_TRANSFER_STEP));
        let transfers = || self.steps.of(job.id()).filter(|record| record.step().is_transfer()).count();
        match request.kind() {
            StepKind::Numbered if status.next_step >= limit => Err(Code::StepLimit.because(format!(
                "job {} has had {limit} steps, which is MaxStepCount; split the work among jobs, or have it raised",
                job.label()
            ))),
            StepKind::Numbered => Ok(status.next_step),
            StepKind::Interactive if !self.parts_of(job.id(), INTERACTIVE_STEP).is_empty() => {
                Err(Code::NodesBusy.because("the job has an interactive step already; use `srun --overlap --pty`"))
            }
            StepKind::Interactive => Ok(INTERACTIVE_STEP),
            StepKind::Transfer if transfers() >= MAX_TRANSFERS => {
                Err(Code::StepLimit.because(format!("a job may have {MAX_TRANSFERS} copies under way at once")))
            }
            StepKind::Transfer => {
                Ok(FIRST_TRANSFER_STEP + status.steps_made % (INTERACTIVE_STEP - FIRST_TRANSFER_STEP))
            }
        }
    }

    fn count_step(&mut self, parts: &[Part], id: u32) {
        let leader = parts.first().map(|(job, _)| *job.family().start());
        let others = parts.iter().map(|(job, _)| job.id()).filter(|job| Some(*job) != leader);
        for job in leader.into_iter().chain(others) {
            self.amend(job, |status| {
                status.steps_made = status.steps_made.saturating_add(1);
                if id < FIRST_TRANSFER_STEP {
                    status.next_step = id + 1;
                }
            });
        }
    }
}

/// Refuses what is too large, and trims what is only for show.
pub(crate) fn check_request(request: &mut StepRequest) -> Result<(), Failure> {
    request.submit_line.truncate(request.submit_line.floor_char_boundary(MAX_LINE_BYTES));
    request.time_limit = request.time_limit.filter(|limit| ![0, UNLIMITED].contains(limit));
    let texts = [&request.name, &request.submit_host, &request.shape().distribution];
    if texts.iter().any(|text| text.len() > MAX_NAME_BYTES) {
        let detail = format!("a step's name, host and distribution may each have {MAX_NAME_BYTES} bytes");
        return Err(Code::TooLarge.because(detail));
    }
    match prost::Message::encoded_len(request) {
        size if size > MAX_REQUEST_BYTES => Err(Code::TooLarge.because(format!("the options take {size} bytes"))),
        _ => Ok(()),
    }
}

/// A waiting record for each job that has a part.
fn drafts(parts: &[Part], id: u32) -> Vec<StepRecord> {
    let shares_job = parts.get(1).is_some_and(|(second, _)| second.id() == parts[0].0.id());
    let (parts, further) = parts.split_at(if shares_job { 1 } else { parts.len() });
    let components: Vec<_> = parts.iter().map(|(job, _)| job.id()).filter(|_| parts.len() > 1).collect();
    let draft = |(job, request): &Part| {
        let mut request = request.clone();
        let step = Step {
            id,
            name: if id == INTERACTIVE_STEP { "interactive".to_owned() } else { std::mem::take(&mut request.name) },
            time_limit: request.time_limit,
            submit_line: std::mem::take(&mut request.submit_line),
            submit_host: std::mem::take(&mut request.submit_host),
            submit_pid: std::mem::take(&mut request.submit_pid),
            distribution: request.shape().distribution.clone(),
            ..Step::default()
        };
        StepRecord {
            job: job.id(),
            attempt: job.status.attempt,
            step: Some(step),
            request: Some(request),
            components: components.clone(),
            further_requests: further.iter().map(|(_, request)| request.clone()).collect(),
            ..StepRecord::default()
        }
    };
    parts.iter().map(draft).collect()
}
