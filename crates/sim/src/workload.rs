//! The jobs of a replay.

use drover_model::{Job, JobRequest, Resources, Timestamp};

#[derive(Clone, Debug, PartialEq)]
pub struct Arrival {
    pub time: Timestamp,
    /// Known to the nodes only, never to the scheduler.
    pub run_seconds: i64,
    pub request: JobRequest,
}

impl Arrival {
    /// A job that ran, arriving when it became eligible: its holds and dependencies are in that time already.
    pub fn of_record(job: &Job) -> Option<Self> {
        let (status, end) = (&job.status, job.status.end_time.filter(|_| job.has_started() && job.is_finished())?);
        let request = JobRequest {
            array: None,
            begin: None,
            deadline: None,
            dependency: String::new(),
            hold: false,
            reservation: String::new(),
            warning: None,
            first_step: None,
            immediate_seconds: None,
            heterogeneous: false,
            burst_buffer: String::new(),
            buffer: None,
            resources: job.request.resources.clone().map(|shape| Resources { reboot: false, ..shape }),
            ..JobRequest::clone(&job.request)
        };
        Some(Self { time: status.eligible_time.unwrap_or(status.submit_time), run_seconds: job.elapsed(end), request })
    }
}
