//! The supervisor's side: one run's cgroups, from their making to their removal.

use std::fs::OpenOptions;
use std::io::ErrorKind;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::rc::Rc;

use drover_sys::confine::Confinement;

use crate::files::{self, Fault};
use crate::{Cgroup, Enclosure, devices, removal};

/// Each time, another run of the job would have to remove its cgroup between two of our system calls.
const MAX_TRIES: usize = 100;

/// Dropping it kills whatever is left in its cgroups, and removes them.
#[derive(Default)]
pub struct Cell {
    pub(crate) enclosure: Enclosure,
    doors: Vec<Rc<OwnedFd>>,
    /// The most that a sample has found.
    pub(crate) sampled_kib: u64,
}

impl Cell {
    pub fn build(enclosure: Enclosure) -> Result<Self, Fault> {
        let mut cell = Self { enclosure, doors: Vec::new(), sampled_kib: 0 };
        let doors = cell.enclosure.cgroups.iter().map(|cgroup| cgroup.build(&cell.enclosure).map(Rc::new));
        cell.doors = doors.collect::<Result<_, _>>()?;
        Ok(cell)
    }
    /// For a process that is held to no less than the whole run.
    pub fn confinement(&self) -> Confinement {
        let cpus = self.enclosure.cpus.iter().copied().collect();
        let session_nice = self.enclosure.session_nice;
        Confinement { cgroups: self.doors.clone(), cpus, session_nice, ..Confinement::default() }
    }
}

impl Drop for Cell {
    fn drop(&mut self) {
        removal::clear(&self.enclosure.cgroups);
    }
}

impl Cgroup {
    pub(crate) fn of_run(&self) -> &Path {
        Path::new(&self.path)
    }

    pub(crate) fn of_job(&self) -> &Path {
        self.of_run().parent().unwrap_or(self.of_run())
    }

    /// Returns the file through which a process joins. Every run of a job does the same to the job's cgroup.
    fn build(&self, enclosure: &Enclosure) -> Result<OwnedFd, Fault> {
        let (job, run) = (self.of_job(), self.of_run());
        self.make()?;
        let controllers = [(self.memory, "+memory "), (self.cores, "+cpuset ")];
        let controllers: String = controllers.iter().filter_map(|&(is_used, name)| is_used.then_some(name)).collect();
        if self.is_v2 && !controllers.is_empty() {
            files::write(job, "cgroup.subtree_control", controllers.trim_end())?;
        }
        for (cgroup, limit) in [(job, enclosure.job_memory), (run, enclosure.memory)] {
            limit.filter(|_| self.memory).map_or(Ok(()), |limit| limit.impose(cgroup, self.is_v2))?;
        }
        if self.cores && !enclosure.cpus.is_empty() {
            files::write(run, "cpuset.cpus", enclosure.cpus.iter().map(u32::to_string).collect::<Vec<_>>().join(","))?;
        }
        if self.devices && !enclosure.denied.is_empty() {
            devices::deny(run, self.is_v2, &enclosure.denied)?;
        }
        // Moving one thread spares the kernel a lock over every process.
        let door = run.join(if self.is_v2 { "cgroup.procs" } else { "tasks" });
        OpenOptions::new().write(true).open(&door).map(OwnedFd::from).map_err(|error| Fault::at("open", &door, error))
    }

    /// The job's cgroup is made by whichever run comes first, and removed by whichever leaves last.
    fn make(&self) -> Result<(), Fault> {
        for _ in 1..MAX_TRIES {
            files::make(self.of_job())?;
            let has_gone = |fault: &Fault| {
                fault.error.kind() == ErrorKind::NotFound || fault.error.raw_os_error() == Some(libc::ENODEV)
            };
            match files::make(self.of_run()) {
                Err(fault) if has_gone(&fault) => {}
                made => return made,
            }
        }
        files::make(self.of_run())
    }
}
