//! The scripts that bring the variables of a job that has shrunk up to date.

use drover_model::variables::with_repeats;
use drover_model::{Job, JobFilter, JobState};
use drover_wire::command::ListJobs;

use crate::common::{Error, Result};
use crate::scontrol::session::Session;

pub fn write_scripts(session: &mut Session, filter: JobFilter) -> Result {
    let filter = Some(JobFilter { states: vec![JobState::Running.into()], ..filter });
    let (_, jobs) = session.client()?.jobs(ListJobs { filter, hidden: true, ..ListJobs::default() })?;
    let [job] = &jobs[..] else { return Ok(()) };
    let stem = format!("slurm_job_{}_resize", job.id());
    for (shell, set, equals, unset) in [("sh", "export", "=", "unset"), ("csh", "setenv", " ", "unsetenv")] {
        let line = |(name, value): (&str, Option<String>)| match value {
            Some(value) => format!("{set} {name}{equals}\"{value}\"\n"),
            None => format!("{unset} {name}\n"),
        };
        let (path, text) = (format!("{stem}.{shell}"), variables(job).map(line).concat());
        let failed =
            |cause| Error::new(format_args!("Could not create file {path}"), format!("{cause}; the job did shrink"));
        std::fs::write(&path, text).map_err(failed)?;
    }
    session.inform("To reset Slurm environment variables, execute");
    session.inform(&format!("  For bash or sh shells:  . ./{stem}.sh"));
    session.inform(&format!("  For csh shells:         source ./{stem}.csh"));
    Ok(())
}

fn variables(job: &Job) -> [(&'static str, Option<String>); 8] {
    let (nodes, count) = (Some(job.node_list()), Some(job.node_count().to_string()));
    let tasks = std::env::var_os("SLURM_NTASKS").map(|_| job.task_count().to_string());
    [
        ("SLURM_NODELIST", nodes.clone()),
        ("SLURM_JOB_NODELIST", nodes),
        ("SLURM_NNODES", count.clone()),
        ("SLURM_JOB_NUM_NODES", count),
        ("SLURM_JOB_CPUS_PER_NODE", Some(with_repeats(job.shares().iter().map(|share| share.cpus.len() as u32)))),
        ("SLURM_NPROCS", tasks.clone()),
        ("SLURM_NTASKS", tasks),
        ("SLURM_TASKS_PER_NODE", None),
    ]
}
