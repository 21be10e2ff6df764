//! What passes between `control` and the store.

use std::sync::Arc;

use crate::{
    AccountRecord, Crontab, IndexSet, Job, JobId, NodeEvent, NodeRecord, PackedJob, Partition, Payload,
    PersistentBuffer, Reservation, ScriptDifferences, StepRecord, Timestamp, Transaction, Trigger, UsageRecord,
};

/// The next numbers to give out. They only grow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub next_job: JobId,
    pub next_revision: u64,
}

/// The answer to a request that changed something, kept so that a retry changes nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receipt {
    pub uid: u32,
    pub key: Vec<u8>,
    pub time: Timestamp,
    /// The encoded reply.
    pub reply: Vec<u8>,
}

impl Receipt {
    /// Far longer than any command retries.
    pub const KEPT_SECONDS: i64 = 120;
}

/// One transaction.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// Each replaces the record of its id and attempt. Attempts of one job come in order.
    pub jobs: Vec<Job>,
    /// Each replaces the record of its job, attempt and id. A later one replaces an earlier.
    pub steps: Vec<Arc<StepRecord>>,
    /// Each with its `payload_id`. One that is already stored may come again.
    pub payloads: Vec<(Vec<u8>, Arc<Payload>)>,
    /// Each replaces the record with its key.
    pub accounts: Vec<AccountRecord>,
    /// Each replaces the record of its user and script, or removes it if it has no differences.
    pub scripts: Vec<Arc<ScriptDifferences>>,
    pub transactions: Vec<Transaction>,
    /// Each ends the last event of its node.
    pub node_events: Vec<NodeEvent>,
    pub nodes: Vec<NodeRecord>,
    /// Each replaces the one with its id.
    pub reservations: Vec<Reservation>,
    /// Replaces them all.
    pub triggers: Option<Vec<Trigger>>,
    /// Replaces them all.
    pub buffers: Option<Vec<PersistentBuffer>>,
    pub crontabs: Vec<Crontab>,
    /// `Some` replaces the partitions as scontrol left them; `Some(None)` goes back to the configuration's.
    pub partitions: Option<Option<Vec<Partition>>>,
    /// Replaces all the cluster-wide settings that scontrol has changed.
    pub settings: Option<Vec<(String, String)>>,
    pub counters: Option<Counters>,
    pub receipts: Vec<Receipt>,
    /// Each replaces the record of its payer.
    pub usage: Vec<UsageRecord>,
    /// Nothing but steps has changed, so the commit need not wait for the disk.
    pub only_steps: bool,
}

impl Changes {
    /// Whether it holds steps, and beside them only jobs and what comes of answering for steps.
    pub fn could_be_only_steps(&self) -> bool {
        let beside =
            || Self { jobs: Vec::new(), steps: Vec::new(), scripts: Vec::new(), receipts: Vec::new(), ..self.clone() };
        !self.steps.is_empty() && beside().is_empty()
    }

    pub fn is_empty(&self) -> bool {
        let Self {
            crontabs,
            triggers,
            buffers,
            jobs,
            steps,
            payloads,
            accounts,
            transactions,
            node_events,
            scripts,
            nodes,
            reservations,
            partitions,
            settings,
            counters,
            receipts,
            usage,
            only_steps: _,
        } = self;
        jobs.is_empty()
            && steps.is_empty()
            && payloads.is_empty()
            && accounts.is_empty()
            && scripts.is_empty()
            && transactions.is_empty()
            && node_events.is_empty()
            && nodes.is_empty()
            && reservations.is_empty()
            && triggers.is_none()
            && buffers.is_none()
            && crontabs.is_empty()
            && partitions.is_none()
            && settings.is_none()
            && counters.is_none()
            && receipts.is_empty()
            && usage.is_empty()
    }
}

/// All that `control` needs in order to start.
#[derive(Clone, Debug, Default)]
pub struct Stored {
    /// The last attempt of every job that is not finished or that ended lately. Any order will do, but by owner is
    /// the quickest to index. Jobs with one revision share their request.
    pub jobs: Vec<PackedJob>,
    /// Those that have not ended.
    pub steps: Vec<StepRecord>,
    /// For each array with a task in `jobs`: the tasks whose last attempt finished other than COMPLETED.
    pub failed_tasks: Vec<(JobId, IndexSet)>,
    pub accounts: Vec<AccountRecord>,
    pub scripts: Vec<ScriptDifferences>,
    /// What the cluster had when it last ran.
    pub cluster_event: Option<NodeEvent>,
    pub nodes: Vec<NodeRecord>,
    /// Those that are not over, and the one with the highest id.
    pub reservations: Vec<Reservation>,
    pub triggers: Vec<Trigger>,
    pub buffers: Vec<PersistentBuffer>,
    pub crontabs: Vec<Crontab>,
    pub partitions: Option<Vec<Partition>>,
    pub settings: Vec<(String, String)>,
    pub counters: Counters,
    pub usage: Vec<UsageRecord>,
    /// Oldest first.
    pub receipts: Vec<Receipt>,
}
