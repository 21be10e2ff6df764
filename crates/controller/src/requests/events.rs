//! The events after a cursor, as soon as there are any.

use std::time::Duration;

use drover_model::{Failure, JobRef};
use drover_wire::command::{Change, JobChange, ListChanges, Reply, reply};
use tokio::time::{Instant, sleep, timeout_at};

use super::Call;

/// The caller's rights are then looked at again.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// After events that were not for it, a reader lets others gather, and so costs little however busy the cluster is.
const REST: Duration = Duration::from_millis(10);

impl Call<'_> {
    pub(super) async fn list_changes(&self, query: ListChanges) -> Result<Reply, Failure> {
        let deadline = Instant::now() + LONGEST_WAIT.min(Duration::from_secs(query.wait_seconds.into()));
        let (journal, mut cursor) = (&self.shared.journal, query.cursor.clone());
        loop {
            let grown = journal.grown.notified();
            let mut page = journal.page(&cursor)?;
            let had_any = !page.changes.is_empty();
            let config = self.shared.view().config().clone();
            let private = &config.accounting.private;
            page.changes.retain(|Change { job, .. }| match job {
                Some(job) => {
                    let is_own = job.uid == self.caller.identity.uid;
                    is_wanted(&query, job) && (!private.jobs || is_own || self.caller.governs(&job.account))
                }
                None => {
                    let is_shown = !(private.nodes || private.events) || self.caller.is_operator();
                    is_shown && query.jobs.is_empty() && query.uids.is_empty()
                }
            });
            if !page.changes.is_empty() || !page.gap.is_empty() || (!page.is_full && Instant::now() >= deadline) {
                return Ok(reply::Body::Changes(page).into());
            }
            cursor = page.cursor;
            if page.is_full {
                tokio::task::yield_now().await;
            } else if had_any {
                sleep(REST).await;
            } else {
                let _ = timeout_at(deadline, grown).await;
            }
        }
    }
}

/// What befalls an array's waiting tasks together is told to whoever names any task of it.
fn is_wanted(query: &ListChanges, job: &JobChange) -> bool {
    let names = |name: &JobRef| match (&name.tasks, name.het_offset) {
        (Some(tasks), _) => name.id == job.submitted_id && job.task.is_none_or(|task| tasks.contains(task)),
        (_, Some(offset)) => name.id == job.submitted_id && job.id.checked_sub(name.id) == Some(offset),
        _ => name.id == job.submitted_id || name.id == job.id,
    };
    (query.jobs.is_empty() || query.jobs.iter().any(names)) && (query.uids.is_empty() || query.uids.contains(&job.uid))
}
