//! `drover migrate`: taking in what Slurm had.

use std::collections::BTreeSet;

use drover_control::{Arrivals, Command};
use drover_model::{Code, Failure};
use drover_wire::command::{Import, Reply};

use super::{Call, with_reader};
use crate::callers;
use crate::shared::off_loop;

const MAX_JOBS: usize = 1000;

impl Call<'_> {
    pub(super) async fn import(self, mut import: Import) -> Result<Reply, Failure> {
        let own_uid = self.shared.callers.own_uid;
        if !self.caller.is_admin || ![0, own_uid].contains(&self.caller.identity.uid) {
            let rule = "it queues jobs for every user, so only root or the controller's own user may migrate";
            return Err(Code::AccessDenied.because(rule));
        }
        if import.ended.len() + import.waiting.len() > MAX_JOBS {
            return Err(Code::TooLarge.because(format!("one request may bring {MAX_JOBS} jobs")));
        }
        let leader = import.waiting.first();
        let payload_id = leader.and_then(|job| job.payload.as_ref()).map(drover_store::payload_id).unwrap_or_default();
        let owner = match leader.and_then(|job| job.request.as_ref()?.owner.as_ref()) {
            Some(identity) if own_uid != 0 && identity.uid != own_uid => {
                return Err(Code::AccessDenied.because("this cluster runs without root, and so no one else's jobs"));
            }
            Some(identity) => {
                Some(callers::resolve(self.shared, identity).await?.ranked(self.shared.view().accounts(), true))
            }
            None => None,
        };
        for request in import.waiting.iter_mut().filter_map(|job| job.request.as_mut()) {
            request.payload_id.clone_from(&payload_id);
        }

        let jobs = import.ended.iter().chain(&import.waiting);
        let ids: BTreeSet<_> = jobs.filter_map(|job| Some(job.status.as_ref()?.id)).collect();
        let shared = self.shared.clone();
        let stored = off_loop(move || with_reader(&shared, |reader| Ok(reader.attempts_of(ids)?))).await?;
        // Not through the site's filters: Slurm's have seen these jobs, and one that adds to a request would add twice.
        let command = Command::Import(Box::new(Arrivals { import, owner, stored }));
        self.commit(self.key.clone(), self.caller.clone(), command).await
    }
}
