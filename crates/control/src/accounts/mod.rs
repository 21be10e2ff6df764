//! Accounts, users, associations and QOS: changing them, and what they mean for jobs and callers.

mod amend;
mod binding;
mod edit;
mod events;
mod former;
mod listing;
mod rights;

use std::collections::BTreeSet;
use std::sync::Arc;

use drover_config::Config;
use drover_model::account_record::Kind;
use drover_model::{Accounts, Failure, Job, TresId};
use drover_wire::command::{AccountsEdited, EditAccounts, Reply, reply};

pub(crate) use self::binding::substitutions;
use self::edit::{Draft, refusal};
use crate::{Caller, Control};

const MAX_JOBS_NAMED: usize = 20;

impl Control {
    pub(crate) fn edit_accounts(&mut self, caller: &Caller, request: &EditAccounts) -> Result<Reply, Failure> {
        let config = self.site.config.clone();
        let mut draft = Draft::new(Accounts::clone(&self.site.accounts), caller, &config.cluster_name, self.now);
        draft.apply(&request.edits)?;
        self.check_no_job_is_left_behind(&draft)?;
        let changed = !draft.transactions.is_empty();
        if changed && !request.preview {
            self.out.changes.accounts.extend(draft.records.into_values());
            self.out.changes.transactions.extend(draft.transactions);
            self.adopt_accounts(Arc::new(draft.accounts));
            self.bind_strays();
            if let Some(value) = draft.raw_usage {
                self.set_raw_usage(&draft.reset_associations, &draft.reset_qos, value);
            }
        }
        Ok(reply::Body::AccountsEdited(AccountsEdited { lines: draft.lines, changed }).into())
    }

    /// A job that waits with no association takes one up when its user is added.
    fn bind_strays(&mut self) {
        let could_join = |job: &Arc<Job>| {
            job.request.association_id == 0 && self.site.accounts.user(&job.request.user_name).is_some()
        };
        let strays: Vec<_> = self.jobs.unfinished().filter(could_join).collect();
        strays.iter().for_each(|job| self.adapt_job(job));
    }

    fn check_no_job_is_left_behind(&self, draft: &Draft) -> Result<(), Failure> {
        let gone: BTreeSet<_> = (draft.records.values())
            .filter_map(|record| match &record.kind {
                Some(Kind::Association(association)) if association.deleted => Some(association.id),
                _ => None,
            })
            .collect();
        if gone.is_empty() {
            return Ok(());
        }
        let is_active = |job: &Arc<Job>| gone.contains(&job.request.association_id) && !job.status.state().has_ended();
        let active = self.jobs.unfinished().filter(is_active);
        let line =
            |job: Arc<Job>| format!("\n  JobID = {:<10} {}", job.label(), draft.describe(job.request.association_id));
        let lines: String = active.take(MAX_JOBS_NAMED).map(line).collect();
        if lines.is_empty() {
            return Ok(());
        }
        let phrase = format_args!("Error with request: Job(s) active, cancel job(s) before remove{lines}");
        Err(refusal(phrase, "to let them finish and take no more, set MaxSubmitJobs=0 meanwhile"))
    }

    /// The records, with a number for each resource that `config` is the first to track.
    pub(crate) fn accounts_under(&mut self, config: &Config) -> Arc<Accounts> {
        let mut accounts = self.site.accounts.clone();
        for name in &config.tracked_tres {
            if accounts.tres_id(name).is_none() {
                let tres = Kind::Tres(TresId { id: accounts.next_tres_id(), name: name.clone() });
                self.out.changes.accounts.push(tres.clone().into());
                Arc::make_mut(&mut accounts).put(tres);
            }
        }
        accounts
    }
}
