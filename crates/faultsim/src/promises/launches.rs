//! Nothing is RUNNING that was not launched.

use drover_model::{BATCH_STEP, JobState};
use drover_node::Standing;
use drover_wire::agent::RunKey;

use super::require;
use crate::site::node_index;
use crate::world::World;

impl World {
    pub(super) fn check_running_jobs_were_launched(&self) {
        for job in self.disk.holders().filter(|job| job.status.state() == JobState::Running) {
            let has_script = job.has_script() && *job.family().start() == job.id();
            let host = job.batch_host().filter(|_| has_script);
            let Some(agent) = host.and_then(|host| self.settled_agent(node_index(host))) else { continue };
            let key = RunKey { job: job.id(), attempt: job.status.attempt, step: BATCH_STEP };
            let is_there = matches!(agent.node.standing(key), Standing::Preparing | Standing::Running);
            require!("gates", is_there, "{} is RUNNING, and {} is not running it", job.label(), job.node_list());
        }
    }
}
