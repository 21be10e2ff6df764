//! Naming one job to a command that works inside it.

use std::env;

use drover_client::Client;
use drover_model::{Code, Failure, JobFilter, JobId, JobRef};
use drover_wire::command::ListJobs;

/// The job that this process runs in, as its variables say.
pub fn enclosing_job() -> Option<String> {
    ["SLURM_JOB_ID", "SLURM_JOBID"].into_iter().find_map(|name| env::var(name).ok().filter(|id| !id.is_empty()))
}

/// The job's own id. Only an array's task or a component has to be looked up.
pub fn job_id(client: &Client, named: &JobRef) -> Result<JobId, Failure> {
    if named.tasks.is_none() && named.het_offset.is_none() {
        return Ok(named.id);
    }
    let filter = Some(JobFilter::of(vec![JobRef { step: None, ..named.clone() }]));
    match &client.jobs(ListJobs { filter, hidden: true, ..ListJobs::default() })?.1[..] {
        [job] => Ok(job.id()),
        [] => Err(Code::InvalidJobId.because(format!("no job {named} is in the queue"))),
        _ => Err(Code::InvalidJobId.because(format!("{named} is several jobs; name one of them"))),
    }
}
