//! The last word on a job or step, for whoever watches it.

use std::sync::Arc;

use drover_model::{Code, Job, JobState, StepRecord};

use crate::command::{Ended, Progress, Reply, progress, reply};

impl Ended {
    pub fn of_job(job: &Job) -> Self {
        let status = &job.status;
        let gave_up = !job.has_started() && status.state() == JobState::Failed && status.launch_failure.is_none();
        let busy =
            || Code::NodesBusy.because(format!("--immediate was given, and the job waited for {}", status.reason));
        let cause = match status.state() {
            JobState::Timeout => "the job reached its time limit".to_owned(),
            JobState::Deadline => "the job could no longer end by its --deadline".to_owned(),
            JobState::NodeFail => format!("the job lost node {}", status.failed_node),
            JobState::Cancelled => match status.cancelled_by {
                Some(uid) => format!("the job was cancelled by uid {uid}"),
                None => "the job's dependency can never be met".to_owned(),
            },
            JobState::Preempted => "the job was preempted".to_owned(),
            _ => String::new(),
        };
        Self {
            state: status.state,
            exit: status.exit,
            cause,
            launch_failure: status.launch_failure.clone(),
            refusal: gave_up.then(busy),
            job_state: Some(status.state),
        }
    }

    /// The worst of a step's parts speaks for it.
    pub fn of_step<'a>(parts: impl IntoIterator<Item = &'a StepRecord>, job: Option<&Arc<Job>>) -> Self {
        let mut ended = Self { state: JobState::Completed.into(), ..Self::default() };
        for record in parts {
            let step = record.step();
            if ended.state() == JobState::Completed {
                ended.state = record.verdict.filter(|_| !record.has_ended()).unwrap_or(step.state);
                ended.cause.clone_from(&record.cause);
            }
            ended.exit = Some(ended.exit.unwrap_or_default().worse(step.exit.unwrap_or_default()));
            ended.launch_failure = ended.launch_failure.or_else(|| step.launch_failure.clone());
            ended.refusal = ended.refusal.or_else(|| record.refusal.clone());
        }
        ended.job_state = job.filter(|job| job.status.state().has_ended()).map(|job| job.status.state);
        ended
    }
}

impl From<progress::Body> for Reply {
    fn from(body: progress::Body) -> Self {
        reply::Body::Progress(Progress { body: Some(body) }).into()
    }
}
