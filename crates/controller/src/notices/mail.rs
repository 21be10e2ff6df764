//! Mail about a job: `MailProg -s SUBJECT ADDRESS`, with the job described in its environment.

use std::path::Path;

use drover_config::Config;
use drover_model::text::time::format_duration;
use drover_model::{Job, JobState};

use super::Program;

const USUAL_PROGRAMS: [&str; 2] = ["/bin/mail", "/usr/bin/mail"];

pub fn program(job: &Job, kind: &str, config: &Config) -> Program {
    let (request, status, settings) = (&job.request, &job.status, &config.notices);
    let queued = format_duration(status.start_time.unwrap_or(status.submit_time) - status.submit_time);
    let ran = format_duration(job.elapsed(crate::shared::now()));
    let (state, code) = (status.state(), status.exit.unwrap_or_default().code);
    let (deed, detail) = match kind {
        "BEGIN" => ("Began", format!(", Queued time {queued}")),
        "INVALID_DEPEND" => ("Invalid dependency", String::new()),
        "STAGE_OUT" if status.buffer_failure.is_some() => {
            ("Failed to stage out", format!(", {}", job.buffer_complaint()))
        }
        "STAGE_OUT" => {
            let seconds = crate::shared::now() - status.end_time.unwrap_or_default();
            ("Staged Out", format!(", StageOut time {}", format_duration(seconds.max(0))))
        }
        "REQUEUE" => ("Requeued", format!(", Run time {ran}")),
        "TIME_LIMIT" => ("Reached time limit", format!(", Run time {ran}")),
        "TIME_LIMIT_50" => ("Reached 50% of time limit", format!(", Run time {ran}")),
        "TIME_LIMIT_80" => ("Reached 80% of time limit", format!(", Run time {ran}")),
        "TIME_LIMIT_90" => ("Reached 90% of time limit", format!(", Run time {ran}")),
        _ if kind == "FAIL" || state != JobState::Completed => {
            ("Failed", format!(", Run time {ran}, {}, ExitCode {code}", state.name()))
        }
        _ => ("Ended", format!(", Run time {ran}, {}, ExitCode {code}", state.name())),
    };
    let heading = match job.task() {
        None => format!("Slurm Job_id={}", job.id()),
        Some(_) if request.mail_types.iter().any(|it| it == "ARRAY_TASKS") => {
            format!("Slurm Array Task Job_id={} ({})", job.label(), job.id())
        }
        Some(_) => format!("Slurm Array Summary Job_id={0}_* ({0})", job.submitted_id()),
    };
    let subject = format!("{heading} Name={} {deed}{detail}", request.name).replace(char::is_control, "?");
    let mut variables = vec![
        ("SLURM_JOB_MAIL_TYPE", deed.to_owned()),
        ("SLURM_JOB_ID", job.id().to_string()),
        ("SLURM_JOB_NAME", request.name.clone()),
        ("SLURM_JOB_STATE", state.name().to_owned()),
        ("SLURM_JOB_USER", request.user_name.clone()),
        ("SLURM_JOB_UID", request.uid().to_string()),
        ("SLURM_JOB_ACCOUNT", request.account.clone()),
        ("SLURM_JOB_PARTITION", job.partitions().join(",")),
        ("SLURM_JOB_NODELIST", job.node_list()),
        ("SLURM_JOB_WORK_DIR", request.work_dir.clone()),
        ("SLURM_JOB_QUEUED_TIME", queued),
        ("SLURM_JOB_RUN_TIME", ran),
        ("SLURM_JOB_EXIT_CODE2", status.exit.unwrap_or_default().to_string()),
        ("SLURM_CLUSTER_NAME", config.cluster_name.clone()),
    ];
    if let Some(task) = job.task() {
        variables.extend([
            ("SLURM_ARRAY_JOB_ID", job.submitted_id().to_string()),
            ("SLURM_ARRAY_TASK_ID", task.to_string()),
        ]);
    }
    let usual =
        || USUAL_PROGRAMS.into_iter().find(|path| Path::new(path).exists()).unwrap_or(USUAL_PROGRAMS[0]).to_owned();
    let program = Program::new(settings.mail_program.clone().unwrap_or_else(usual), config);
    Program { arguments: vec!["-s".to_owned(), subject, address(job, &settings.mail_domain)], variables, ..program }
}

fn address(job: &Job, domain: &str) -> String {
    let given = Some(&job.request.mail_user).filter(|address| !address.is_empty()).unwrap_or(&job.request.user_name);
    let qualify =
        |name: &str| if name.contains('@') || domain.is_empty() { name.to_owned() } else { format!("{name}@{domain}") };
    given.split(',').map(qualify).collect::<Vec<_>>().join(",")
}
