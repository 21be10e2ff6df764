//! The job_submit plugins that need no script.

use std::cmp::Reverse;

use drover_config::SubmitPlugin;
use drover_control::{Caller, View};
use drover_lua::records::Description;
use drover_lua::{INVALID_TIME_LIMIT, MISSING_TIME_LIMIT, refusal};
use drover_model::{Failure, Partition, UNLIMITED};
use drover_wire::command::Names;
use tracing::info;

const LOGGED: &str = "account begin_time comment licenses min_cpus min_nodes name num_tasks partition qos time_limit";

pub fn run(plugin: SubmitPlugin, view: &View, caller: &Caller, job: &mut Description) -> Result<(), Failure> {
    let needs_partition = !job.is_edit() && job.changes.partitions.is_none();
    let open = || view.partitions_of(caller).filter(|partition| partition.state().accepts_jobs());
    let choose = |names: Vec<String>| Some(Names { names }).filter(|list| !list.names.is_empty());
    match plugin {
        SubmitPlugin::AllPartitions if needs_partition => {
            job.changes.partitions = choose(open().map(|partition| partition.name.clone()).collect());
        }
        SubmitPlugin::Partition if needs_partition => {
            let has_memory = |partition: &&Partition| match (job.changes.memory, partition.max_memory) {
                (Some(asked), Some(most)) => asked.scope != most.scope || asked.mib <= most.mib,
                _ => true,
            };
            let best = open().filter(has_memory).min_by_key(|partition| Reverse(partition.priority_tier));
            job.changes.partitions = choose(best.map(|partition| partition.name.clone()).into_iter().collect());
        }
        SubmitPlugin::RequireTimeLimit => match job.changes.time_limit {
            None if !job.is_edit() => return Err(refusal(MISSING_TIME_LIMIT, "this site needs --time on every job")),
            Some(0 | UNLIMITED) => return Err(refusal(INVALID_TIME_LIMIT, "this site needs a finite time limit")),
            _ => {}
        },
        SubmitPlugin::Logging => {
            let fields = LOGGED.split(' ').filter_map(|name| Some(format!("{name}={:?}", job.get(name).text()?)));
            let fields = fields.collect::<Vec<_>>().join(" ");
            let what = if job.is_edit() { "modify" } else { "submit" };
            info!("Job {what} request from {}: {fields}", caller.user_name);
        }
        SubmitPlugin::AllPartitions | SubmitPlugin::Partition | SubmitPlugin::Lua => {}
    }
    Ok(())
}
