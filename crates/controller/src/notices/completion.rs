//! The record of a job that has ended, as a line of `jobcomp/filetxt` or the variables of `jobcomp/script`.

use std::fs::OpenOptions;
use std::io::{self, Write};

use drover_config::Config;
use drover_model::text::size::format_mib;
use drover_model::text::time::{TimeFormat, format_timestamp};
use drover_model::{Job, Timestamp, TresOrder, UNLIMITED};
use jiff::tz::TimeZone;

use super::Program;

const DEFAULT_LOG: &str = "/var/log/slurm_jobcomp.log";

/// The file is opened each time, so that it can be rotated.
pub fn append(job: &Job, config: &Config) -> io::Result<()> {
    let path = Some(config.notices.completion_path.as_str()).filter(|path| !path.is_empty()).unwrap_or(DEFAULT_LOG);
    let written = OpenOptions::new().create(true).append(true).open(path);
    let written = written.and_then(|mut file| file.write_all(line(job, config, &TimeZone::system()).as_bytes()));
    written.map_err(|error| io::Error::other(format!("{path}: {error}")))
}

fn limit(job: &Job) -> String {
    if job.status.time_limit == UNLIMITED { "UNLIMITED".to_owned() } else { job.status.time_limit.to_string() }
}

fn line(job: &Job, config: &Config, zone: &TimeZone) -> String {
    let (request, status) = (&job.request, &job.status);
    let time = |time: Option<Timestamp>| {
        time.map_or("Unknown".to_owned(), |it| format_timestamp(it, it, zone, &TimeFormat::Standard))
    };
    let mut fields = vec![
        ("JobId", job.id().to_string()),
        ("UserId", format!("{}({})", request.user_name, request.uid())),
        ("GroupId", format!("{}({})", request.group_name, request.gid())),
        ("Name", request.name.clone()),
        ("JobState", status.state().name().to_owned()),
        ("Partition", job.partitions().join(",")),
        ("TimeLimit", limit(job)),
        ("StartTime", time(status.start_time.or(status.end_time))),
        ("EndTime", time(status.end_time)),
        ("NodeList", if job.has_started() { job.node_list() } else { "(null)".to_owned() }),
        ("NodeCnt", job.shares().len().to_string()),
        ("ProcCnt", job.allocated_tres().cpus.to_string()),
        ("WorkDir", request.work_dir.clone()),
        ("ReservationName", request.reservation.clone()),
        ("Tres", job.allocated_tres().to_text(&config.tracked_tres, TresOrder::Queue, format_mib)),
        ("Account", request.account.clone()),
        ("QOS", request.qos.clone()),
        ("WcKey", request.wckey.clone()),
        ("Cluster", config.cluster_name.clone()),
        ("SubmitTime", time(Some(status.submit_time))),
        ("EligibleTime", time(status.eligible_time)),
    ];
    if let Some(task) = job.task_text() {
        fields.extend([("ArrayJobId", job.submitted_id().to_string()), ("ArrayTaskId", task)]);
    }
    fields.push(("DerivedExitCode", status.derived_exit.unwrap_or_default().to_string()));
    fields.push(("ExitCode", status.exit.unwrap_or_default().to_string()));
    // A line break in a job's name must not forge a record.
    fields
        .into_iter()
        .map(|(key, value)| format!("{key}={} ", value.replace(char::is_control, "?")))
        .collect::<String>()
        + "\n"
}

pub fn script(job: &Job, config: &Config) -> Program {
    let (request, status) = (&job.request, &job.status);
    let time = |time: Option<Timestamp>| time.unwrap_or_default().to_string();
    let mut variables = vec![
        ("JOBID", job.id().to_string()),
        ("EXITCODE", status.exit.unwrap_or_default().to_string()),
        ("DERIVED_EC", status.derived_exit.unwrap_or_default().to_string()),
        ("UID", request.uid().to_string()),
        ("GID", request.gid().to_string()),
        ("USERNAME", request.user_name.clone()),
        ("GROUPNAME", request.group_name.clone()),
        ("START", time(status.start_time.or(status.end_time))),
        ("END", time(status.end_time)),
        ("SUBMIT", time(Some(status.submit_time))),
        ("PROCS", job.cpu_count().to_string()),
        ("NODECNT", job.node_count().to_string()),
        ("NODES", job.node_list()),
        ("BATCH", if job.script_host().is_some() { "yes" } else { "no" }.to_owned()),
        ("CLUSTER", config.cluster_name.clone()),
        ("ACCOUNT", request.account.clone()),
        ("QOS", request.qos.clone()),
        ("JOBNAME", request.name.clone()),
        ("JOBSTATE", status.state().name().to_owned()),
        ("PARTITION", job.partitions().join(",")),
        ("RESERVATION", request.reservation.clone()),
        ("DEPENDENCY", request.dependency.clone()),
        ("WORK_DIR", request.work_dir.clone()),
        ("STATEREASONPREV", status.reason.clone()),
        ("LIMIT", limit(job)),
    ];
    if let Some(task) = job.task_text() {
        variables.extend([("ARRAYJOBID", job.submitted_id().to_string()), ("ARRAYTASKID", task)]);
    }
    Program { variables, ..Program::new(config.notices.completion_path.clone(), config) }
}
