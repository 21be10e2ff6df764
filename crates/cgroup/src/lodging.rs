//! Taking a process that no supervisor started, such as a login, into the cgroups of a step.

use std::fs;
use std::io::{Error, ErrorKind};
use std::path::{Path, PathBuf};

use crate::files::{self, Fault};
use crate::mounts::Hierarchy;
use crate::tree::DAEMONS;

/// One cgroup in each hierarchy that the agent uses for the job, which may be none.
pub struct Lodging(Vec<PathBuf>);

impl Lodging {
    /// The cgroups of the process `task`. Its user has named it, so they must prove to be those of a step of `job`.
    pub fn beside(task: u32, agent: u32, node: &str, job: u32) -> Result<Self, Fault> {
        let (of_task, mut cgroups) = (Hierarchy::of(task), Vec::new());
        for hierarchy in Hierarchy::of(agent) {
            let top = hierarchy.own.parent().filter(|_| hierarchy.own.ends_with(DAEMONS)).unwrap_or(&hierarchy.own);
            let trees = children(top, |name| name.starts_with(&format!("drover.{node}.")));
            let is_job = |name: &str| name.split('.').next() == Some(&format!("job_{job}"));
            let jobs: Vec<_> = trees.iter().flat_map(|tree| children(tree, is_job)).collect();
            let is_step = |own: &&PathBuf| own.parent().is_some_and(|above| jobs.iter().any(|job| job == above));
            match (of_task.iter().map(|it| &it.own).find(is_step), jobs.first()) {
                (Some(step), _) => cgroups.push(step.clone()),
                (None, Some(job)) => return Err(Fault::at("find the step in", job, Error::from(ErrorKind::NotFound))),
                (None, None) => {}
            }
        }
        Ok(Self(cgroups))
    }

    pub fn admit(&self, pid: u32) -> Result<(), Fault> {
        self.0.iter().try_for_each(|cgroup| files::write(cgroup, "cgroup.procs", pid.to_string()))
    }

    pub fn has_others(&self, task: u32) -> bool {
        self.0.iter().flat_map(|cgroup| files::members(cgroup)).any(|pid| pid != task)
    }
}

fn children(cgroup: &Path, is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let entries = fs::read_dir(cgroup).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_name().to_str().is_some_and(&is_wanted)).map(|entry| entry.path()).collect()
}
