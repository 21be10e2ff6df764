//! A short way to say what users ask for.

use std::sync::Arc;

use drover_model::text::{gres, licenses};
use drover_model::*;
use drover_wire::command::{Act, Action, UpdateJobs};

use crate::Command;

fn filter(jobs: &str) -> Option<JobFilter> {
    Some(JobFilter::of(JobRef::parse_list(jobs).unwrap()))
}

pub fn act(action: Action, jobs: &str) -> Command {
    Command::Act(Box::new(Act { action: action.into(), filter: filter(jobs), ..Act::default() }))
}

pub fn update(jobs: &str, changes: UpdateJobs) -> Command {
    Command::UpdateJobs(Box::new(UpdateJobs { filter: filter(jobs), ..changes }))
}

/// Reads options spelt like sbatch's, each joined to its value: `-N2 -t60 --hold`.
pub fn submission(options: &str) -> Command {
    Command::Submit { request: Box::new(request(options)), payload: Arc::default(), test_only: false }
}

pub fn request(options: &str) -> JobRequest {
    let (mut request, mut shape) = (JobRequest::default(), Resources::default());
    for option in options.split_whitespace() {
        let (name, value) =
            if option.starts_with("--") { option.split_once('=').unwrap_or((option, "")) } else { option.split_at(2) };
        match name {
            "-N" => (shape.min_nodes, shape.max_nodes) = (value.parse().ok(), value.parse().ok()),
            "-n" => shape.tasks = value.parse().ok(),
            "--immediate" => request.immediate_seconds = value.parse().ok(),
            "-c" => shape.cpus_per_task = value.parse().ok(),
            "-w" => shape.required_nodes = value.to_owned(),
            "-L" => shape.licenses = licenses::parse(value).unwrap(),
            "-t" => request.time_limit = value.parse().ok(),
            "-p" => request.partitions = value.split(',').map(str::to_owned).collect(),
            "-a" => request.array = value.parse().ok(),
            "-d" => request.dependency = value.to_owned(),
            "-q" => request.qos = value.to_owned(),
            "-A" => request.account = value.to_owned(),
            "--wckey" => request.wckey = value.to_owned(),
            "-J" => request.name = value.to_owned(),
            "--gres" => shape.gres = gres::parse(value, GresScope::Node).unwrap(),
            "--exclusive" => shape.set_sharing(Sharing::Exclusive),
            "--time-min" => request.time_min = value.parse().ok(),
            "--begin" => request.begin = value.parse().ok(),
            "--deadline" => request.deadline = value.parse().ok(),
            "--nice" => request.nice = value.parse().unwrap(),
            "--bb" => request.burst_buffer = value.replace('+', " ").replace('|', "\n"),
            "--hold" => request.hold = true,
            "--reservation" => request.reservation = value.to_owned(),
            "-C" => shape.constraint = value.to_owned(),
            "--reboot" => shape.reboot = true,
            "--no-kill" => request.no_kill = true,
            "--no-requeue" => request.requeue = Some(false),
            "--kill-on-invalid-dep" => request.kill_on_invalid_dependency = Some(true),
            _ => panic!("the tests know no option {option}"),
        }
    }
    JobRequest { resources: Some(shape), ..request }
}
