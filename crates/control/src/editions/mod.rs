//! Editions: which one a job has, and what the others would change for its steps.

mod scripts;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::mem::take;

use drover_model::{
    Code, Edition, Failure, Job, JobId, JobRequest, ScriptDifferences, StepFate, StepKind, StepLayout, StepRecord,
};
use drover_sched::step::{Shadows, Trial, result};

pub(crate) use scripts::Scripts;

use crate::Control;
use crate::state::Site;

/// Jobs that have ended are swept out of `Editions::jobs` when it has doubled, and has this many.
const LEAST_SWEPT: usize = 256;

#[derive(Default)]
pub(crate) struct Editions {
    pub scripts: Scripts,
    /// Not stored: after a restart, running steps are taken to hold the same under every edition.
    jobs: BTreeMap<JobId, Watched>,
    after_sweep: usize,
}

#[derive(Default)]
struct Watched {
    shadows: Shadows,
    /// About NextEdition. It is empty once it has been given.
    notice: Option<String>,
}

impl Editions {
    pub fn restore(scripts: Vec<ScriptDifferences>) -> Self {
        Self { scripts: Scripts::restore(scripts), ..Self::default() }
    }
}

impl Site {
    /// Fixes the edition of a new job: its own, or its first partition's, or the site's.
    pub(crate) fn settle_edition(&self, request: &mut JobRequest) -> Result<(), Failure> {
        let partition = request.partitions.first().and_then(|name| self.partition(name));
        if let Some(partition) = partition.filter(|_| request.edition.is_empty()) {
            request.edition.clone_from(&partition.edition);
        }
        request.edition_is_chosen = !request.edition.is_empty();
        if request.edition_is_chosen {
            request.edition.parse::<Edition>().map_err(|invalid| Code::NotSupported.because(invalid.0))?;
        } else {
            self.config.edition.name().clone_into(&mut request.edition);
        }
        Ok(())
    }
}

impl Control {
    /// Works out a step that starts with `layout`, or that cannot, under the other editions.
    /// For one that starts, returns the notice that its job is still owed; otherwise nothing.
    pub(crate) fn compare_editions(&mut self, record: &StepRecord, layout: Option<&StepLayout>) -> String {
        let (job, request) = (self.job_of(record), record.request());
        if request.kind() != StepKind::Numbered {
            return String::new();
        }
        let (mut editions, mut changed) = (take(&mut self.editions), Vec::new());
        let watched = editions.jobs.entry(job.id()).or_default();
        let edition = job.request.edition();
        let next = self.site.config.next_edition.filter(|_| !job.request.edition_is_chosen);
        // If a node of the job has left the cluster, there is nothing to compare.
        let _ = self.within(&job, |within| {
            let got = layout.map_or_else(|| result(within, request, edition), StepLayout::result);
            if layout.is_none() && got.fate() == StepFate::Starts {
                return;
            }
            let trial = Trial { within, id: record.id(), request, edition, got };
            let differences = watched.shadows.compare(&trial);
            let options = |other: Edition| watched.shadows.reconcile(&trial, other).unwrap_or_default();
            let seen = scripts::Seen { job: &job, command: &record.step().submit_line, got, differences: &differences };
            changed = editions.scripts.note(&seen, self.now, options);
            let change = next.and_then(|next| differences.iter().find(|(other, _)| *other == next.canonical()));
            if let (None, Some(next), Some((_, would_get))) = (&watched.notice, next, change) {
                watched.notice = Some(format!(
                    "the cluster will move to edition {next}, under which a step of this job gets {would_get} \
                     instead of {got}; see `drover editions report --to {next}`"
                ));
            }
        });
        let notice = watched.notice.as_mut().filter(|_| layout.is_some()).map(take).unwrap_or_default();
        if editions.jobs.len() >= LEAST_SWEPT.max(2 * editions.after_sweep) {
            editions.jobs.retain(|id, _| self.jobs.get(*id).is_some_and(|job| !Job::is_finished(job)));
            editions.after_sweep = editions.jobs.len();
        }
        self.editions = editions;
        self.out.changes.scripts.extend(changed);
        notice
    }
}

/// FNV-1a, which stays the same from release to release.
pub(crate) fn digest(script: &[u8]) -> u64 {
    script.iter().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(*byte)).wrapping_mul(0x0100_0000_01b3))
}
