//! The queue and the accounts cannot disagree.

use drover_control::{Caller, View};
use drover_model::{Job, JobRef};
use drover_wire::command::{ListJobs, ListShares};

use super::require;
use crate::site::{CHEM_CPUS, CHEM_JOBS_PER_USER, URGENT_GPUS, USERS};
use crate::world::World;

pub(super) fn root() -> Caller {
    Caller { is_admin: true, ..Caller::default() }
}

impl World {
    /// What squeue shows is what sacct reads. Returns the former.
    pub(super) fn check_queue_agrees(&self, view: &View) -> Vec<Job> {
        let (list, caller) = (ListJobs::default(), root());
        let queue: Vec<_> = view.jobs(&list, &caller, self.agenda.clock()).expect("anyone may list jobs").collect();
        let stored: Vec<_> = self.disk.unfinished().map(Job::id).collect();
        let shown: Vec<_> = queue.iter().filter(|job| !job.is_finished()).map(Job::id).collect();
        require!("accounts", shown == stored, "the queue has the jobs {shown:?}, and the disk {stored:?}");
        for stored in self.disk.unfinished() {
            let found = view.find(&JobRef::whole(stored.submitted_id()));
            require!("accounts", found.contains(stored), "the disk has {:?}, and the queue {found:?}", stored.status);
        }
        queue
    }

    /// What sshare shows is the sum of what sacct reads.
    pub(super) fn check_usage(&self, view: &View) {
        if !self.site.accounts {
            return;
        }
        let (list, now) = (ListShares { all_users: true, ..ListShares::default() }, self.agenda.clock());
        let (shares, _) = view.shares(&list, &root(), now).expect("root may list shares");
        for uid in USERS {
            let own: Vec<_> = self.disk.attempts().filter(|job| job.request.uid() == uid).collect();
            // The record of a job that went on without one of its nodes does not say how long it had that.
            if own.iter().any(|job| job.request.no_kill && !job.status.failed_node.is_empty()) {
                continue;
            }
            let used: i64 = own.iter().map(|job| job.elapsed(now) * i64::from(job.cpu_count())).sum();
            let charged = shares.iter().find(|share| share.id == uid).map(|share| share.raw_usage);
            require!("accounts", charged == Some(used as f64), "uid {uid} used {used} and was charged {charged:?}");
        }
    }

    pub(super) fn check_limits(&self) {
        if !self.site.accounts {
            return;
        }
        let running = self.disk.holders().filter(|job| !job.status.state().has_ended());
        let in_chem = running.clone().filter(|job| job.request.account == "chem");
        let cpus: u32 = in_chem.clone().map(Job::cpu_count).sum();
        require!("accounts", cpus <= CHEM_CPUS, "chem runs on {cpus} CPUs, above its limit");
        for uid in USERS {
            let jobs = in_chem.clone().filter(|job| job.request.uid() == uid).count();
            require!("accounts", jobs <= CHEM_JOBS_PER_USER, "uid {uid} runs {jobs} jobs, above its limit");
        }
        let urgent = running.filter(|job| job.request.qos == "urgent").flat_map(Job::shares);
        let gpus: u64 = urgent.flat_map(|share| &share.gres).map(|gres| gres.count).sum();
        require!("accounts", gpus <= URGENT_GPUS, "the QOS urgent has {gpus} GPUs, above its limit");
    }
}
