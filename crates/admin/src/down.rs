//! `drover down`.

use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, bail};
use drover_cli::common::Console;
use drover_client::Client;
use drover_model::{Job, JobFilter, JobState};
use drover_wire::ClusterDir;
use drover_wire::command::ListJobs;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::env::hint;
use crate::{explain, layout};

/// For jobs that were cancelled just before, whose nodes may not have been told yet.
const COMPLETING_WAIT: Duration = Duration::from_secs(3);
const EXIT_WAIT: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(10);

/// Someone who has not named the directory may have meant another.
pub fn down(dir: &ClusterDir, is_named: bool, console: &mut Console) -> Result<Value> {
    let lock = dir.run().is_dir().then(|| layout::require_owner(dir).and_then(|()| layout::lock(dir, console)));
    let _lock = lock.transpose()?;
    let daemons: Vec<String> = layout::running(dir).into_iter().map(|(name, _)| name).collect();
    if daemons.is_empty() {
        writeln!(console, "Nothing is running in {}.", dir.root().display());
        let found = Client::find().map(|client| client.directory().clone());
        if let Some(other) = found.ok().filter(|other| !is_named && !layout::running(other).is_empty()) {
            console.note(format_args!("your commands use another cluster, which `{}` stops", hint(&other, "down")));
        }
        return Ok(json!({ "stopped": [], "running_jobs": null }));
    }
    let jobs = jobs_under_way(&explain::impatient(Client::at(dir.clone())), &daemons);

    stop_daemons(dir, &daemons, console)?;
    // Without it, commands only take longer to give up.
    let _ = fs::File::create(dir.down_note());

    writeln!(console, "Stopped {}.", layout::describe(&daemons));
    let document = json!({ "stopped": daemons, "running_jobs": jobs });
    let subject = match jobs {
        Some(0) => return Ok(document),
        Some(1) => "1 job is".to_owned(),
        Some(count) => format!("{count} jobs are"),
        None => "Any jobs that had started are".to_owned(),
    };
    writeln!(console, "{subject} still running. `{}` takes up the work again, with nothing lost.", hint(dir, "up"));
    Ok(document)
}

/// Returns once they are gone.
pub fn stop_daemons(dir: &ClusterDir, daemons: &[String], console: &mut Console) -> Result<()> {
    if !stop(dir, daemons, Signal::TERM) {
        console.warn(format_args!("killing what has not stopped within {EXIT_WAIT:?}"));
        if !stop(dir, daemons, Signal::KILL) {
            let left = running(dir, daemons);
            let left = layout::describe(left.iter().map(|(name, _)| name));
            bail!("{left} cannot be killed; look for a disk or a mount that hangs");
        }
    }
    // Commands take a socket for a sign of life when they choose between clusters.
    daemons.iter().for_each(|daemon| drop(fs::remove_file(dir.socket(daemon))));
    Ok(())
}

fn running(dir: &ClusterDir, daemons: &[String]) -> Vec<(String, u32)> {
    layout::running(dir).into_iter().filter(|(name, _)| daemons.contains(name)).collect()
}

/// How many jobs these daemons look after, if the controller can say.
fn jobs_under_way(client: &Client, daemons: &[String]) -> Option<usize> {
    let states = [JobState::Running, JobState::Suspended, JobState::Completing].map(i32::from).into();
    let nodes = if daemons.iter().any(|name| name == layout::CONTROLLER) { Vec::new() } else { daemons.to_vec() };
    let query = ListJobs {
        with_steps: false,
        filter: Some(JobFilter { states, nodes, ..JobFilter::default() }),
        hidden: true,
        ..ListJobs::default()
    };
    let began = Instant::now();
    loop {
        let (_, jobs) = client.jobs(query.clone()).ok()?;
        if !jobs.iter().any(|job: &Job| job.status.completing) || began.elapsed() > COMPLETING_WAIT {
            return Some(jobs.len());
        }
        thread::sleep(PAUSE * 5);
    }
}

/// Signals the holders of the pid files, as the kernel names them, and says whether they all went in time.
fn stop(dir: &ClusterDir, daemons: &[String], signal: Signal) -> bool {
    for pid in running(dir, daemons).into_iter().filter_map(|(_, pid)| Pid::from_raw(pid.try_into().ok()?)) {
        // It may have just gone, and one that stays is found below.
        let _ = kill_process(pid, signal).and_then(|()| kill_process(pid, Signal::CONT));
    }
    let began = Instant::now();
    while !running(dir, daemons).is_empty() {
        if began.elapsed() > EXIT_WAIT {
            return false;
        }
        thread::sleep(PAUSE);
    }
    true
}
