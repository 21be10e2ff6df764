//! `drover down`.

use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::Result;
use drover_cli::common::Console;
use drover_client::Client;
use drover_model::{Job, JobFilter, JobState};
use drover_wire::ClusterDir;
use drover_wire::command::ListJobs;
use serde_json::{Value, json};

use crate::machine::shell::hint;
use crate::machine::{daemons, layout};
use crate::requests;

/// For jobs that were cancelled just before, whose nodes may not have been told yet.
const COMPLETING_WAIT: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(50);

/// Someone who has not named the directory may have meant another.
pub fn down(dir: &ClusterDir, is_named: bool, console: &mut Console) -> Result<Value> {
    let lock = dir.run().is_dir().then(|| layout::require_owner(dir).and_then(|()| layout::lock(dir, console)));
    let _lock = lock.transpose()?;
    let daemons: Vec<String> = daemons::running(dir).into_iter().map(|(name, _)| name).collect();
    if daemons.is_empty() {
        writeln!(console, "Nothing is running in {}.", dir.root().display());
        if !is_named
            && let Ok(client) = Client::find()
            && !daemons::running(client.directory()).is_empty()
        {
            let command = hint(client.directory(), "down");
            console.note(format_args!("your commands use another cluster, which `{command}` stops"));
        }
        return Ok(json!({ "stopped": [], "running_jobs": null }));
    }
    let jobs = jobs_under_way(&requests::impatient(Client::at(dir.clone())), &daemons);

    daemons::stop(dir, &daemons, console)?;
    // Without it, commands only take longer to give up.
    let _ = fs::File::create(dir.down_note());

    writeln!(console, "Stopped {}.", daemons::describe(&daemons));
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

/// How many jobs these daemons look after, if the controller can say.
fn jobs_under_way(client: &Client, daemons: &[String]) -> Option<usize> {
    let states = [JobState::Running, JobState::Suspended, JobState::Completing].map(i32::from).into();
    let nodes = if daemons.iter().any(|name| name == daemons::CONTROLLER) { Vec::new() } else { daemons.to_vec() };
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
        thread::sleep(PAUSE);
    }
}
