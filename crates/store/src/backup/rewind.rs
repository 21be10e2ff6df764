//! Making a copy of a backup fit to be the store again: no id is given out twice, and no attempt runs twice.
//!
//! It works on scratch copies, which are always SQLite files of this release's format.

use std::collections::BTreeSet;
use std::path::Path;

use drover_model::{Hold, JobId, JobState, JobStatus};
use prost::Message;
use rusqlite::{Connection, OpenFlags};

use crate::Cause;
use crate::failover::papers;
use crate::sql::sqlite::File;
use crate::tables::attempts::UNFINISHED;

/// These tell of things outside the store, which a restore does not turn back.
const FACTS: [&str; 4] = ["receipts", "nodes", "node_events", "persistent_buffers"];
const HELD_REASON: &str = "restored from a backup, and may have run since";

/// Jobs, by the ids that `sbatch` printed.
#[derive(Debug, Default, PartialEq)]
pub struct Rewound {
    pub next_job: JobId,
    /// Submitted since the backup, and kept.
    pub later: BTreeSet<JobId>,
    /// Have run since the backup, and keep their present records.
    pub progressed: BTreeSet<JobId>,
    /// Waited in the backup, were cancelled since, and wait again.
    pub revived: BTreeSet<JobId>,
    /// Waited in the backup, and nobody knows whether they have run.
    pub held: BTreeSet<JobId>,
    /// Ran in the backup. Their nodes will say whether they still do.
    pub in_doubt: BTreeSet<JobId>,
}

/// The next job id of the store in `folder`.
pub fn next_job(folder: &Path) -> Result<JobId, Cause> {
    Ok(join(folder, None)?.query_row("SELECT next_job FROM cluster", [], |row| row.get(0))?)
}

/// Whether the store in `present` grew out of the one in `backup`, and so knows what has run since.
pub fn descends(present: &Path, backup: &Path) -> Result<bool, Cause> {
    let query = "SELECT new.next_job >= old.next_job AND NOT EXISTS
             (SELECT 1 FROM main.requests a JOIN present.requests b USING (revision) WHERE a.request <> b.request)
         FROM present.cluster new, main.cluster old";
    Ok(join(backup, Some(present))?.query_row(query, [], |row| row.get(0))?)
}

/// `present` is the store that the backup replaces, if it descends from it. The two numbers are the least allowed.
pub fn rewind(backup: &Path, present: Option<&Path>, next_job: JobId, epoch: u64) -> Result<Rewound, Cause> {
    let (mut connection, mut rewound) = (join(backup, present)?, Rewound::default());
    let transaction = connection.transaction()?;
    let accounted_for = if present.is_some() { keep_what_has_run(&transaction, &mut rewound)? } else { "FALSE" };
    let raise = "UPDATE main.cluster SET next_job = MAX(next_job, $1), epoch = MAX(epoch, $2)";
    transaction.execute(raise, (next_job, epoch))?;
    doubt(&transaction, accounted_for, &mut rewound)?;
    rewound.next_job = transaction.query_row("SELECT next_job FROM main.cluster", [], |row| row.get(0))?;
    transaction.commit()?;
    Ok(rewound)
}

fn join(main: &Path, present: Option<&Path>) -> Result<Connection, Cause> {
    let connection = Connection::open_with_flags(File::locate(main).path(), OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    if let Some(folder) = present {
        let file = File::locate(folder).path();
        connection.execute("ATTACH CAST($1 AS TEXT) AS present", [file.as_os_str().as_encoded_bytes()])?;
    }
    Ok(connection)
}

/// Returns the condition that holds for the rows of `attempts` whose fate is known.
fn keep_what_has_run(connection: &Connection, rewound: &mut Rewound) -> Result<&'static str, Cause> {
    let mut changed = connection.prepare(
        "SELECT new.submitted, new.submitted >= cluster.next_job, new.finished = $1, new.status, old.status
         FROM main.cluster, present.attempts new LEFT JOIN main.attempts old USING (record)
         WHERE old.record IS NULL OR old.finished = $1",
    )?;
    let (mut rows, mut kept) = (changed.query([UNFINISHED])?, BTreeSet::new());
    while let Some(row) = rows.next()? {
        let (job, is_later, is_unfinished, new, old) = <(JobId, bool, bool, Vec<u8>, Option<Vec<u8>>)>::try_from(row)?;
        let (new, old) = (JobStatus::decode(&new[..])?, JobStatus::decode(&old.unwrap_or_default()[..])?);
        if is_later {
            rewound.later.insert(job);
        } else if new.allocation.is_some() {
            rewound.progressed.insert(job);
        } else if !is_unfinished {
            rewound.revived.insert(job);
        } else if old.dependency.is_some() {
            // What it waited for may have ended meanwhile.
            kept.insert(job);
        }
    }
    kept.extend(rewound.later.iter().chain(&rewound.progressed));
    rewound.revived.retain(|job| !kept.contains(job));

    connection.execute("CREATE TEMP TABLE kept (submitted INTEGER PRIMARY KEY)", [])?;
    let mut keep = connection.prepare("INSERT INTO kept VALUES ($1)")?;
    kept.iter().try_for_each(|job| keep.execute([job]).map(drop))?;
    connection.execute_batch(
        "DELETE FROM main.attempts WHERE submitted IN kept;
         INSERT INTO main.attempts SELECT * FROM present.attempts WHERE submitted IN kept;
         INSERT OR REPLACE INTO main.steps SELECT * FROM present.steps
             WHERE record IN (SELECT record FROM present.attempts WHERE submitted IN kept);
         INSERT OR IGNORE INTO main.requests SELECT * FROM present.requests;
         INSERT OR IGNORE INTO main.contents SELECT * FROM present.contents;
         UPDATE main.cluster SET (epoch, next_job, next_revision) =
             (SELECT MAX(new.epoch, old.epoch), new.next_job, MAX(new.next_revision, old.next_revision)
              FROM present.cluster new, main.cluster old);",
    )?;
    // Only a store that has been in PostgreSQL has the authority's papers.
    let has_papers = |store| connection.table_exists(Some(store), papers::TABLE);
    for table in FACTS.into_iter().chain((has_papers("main")? && has_papers("present")?).then_some(papers::TABLE)) {
        connection.execute_batch(&format!(
            "DELETE FROM main.{table}; INSERT INTO main.{table} SELECT * FROM present.{table}"
        ))?;
    }
    // One that has run and been purged since is in doubt.
    Ok("record IN (SELECT record FROM present.attempts)")
}

fn doubt(connection: &Connection, accounted_for: &str, rewound: &mut Rewound) -> Result<(), Cause> {
    let query =
        format!("SELECT record, submitted, status FROM main.attempts WHERE finished = $1 AND NOT {accounted_for}");
    let mut select = connection.prepare(&query)?;
    let rows = select.query_map([UNFINISHED], |row| <(i64, JobId, Vec<u8>)>::try_from(row))?;
    let mut update = connection.prepare("UPDATE main.attempts SET status = $1 WHERE record = $2")?;
    for (record, job, status) in rows.collect::<Result<Vec<_>, _>>()? {
        let mut status = JobStatus::decode(&status[..])?;
        if status.state() == JobState::Pending {
            status.set_hold(Hold::Admin);
            (status.eligible_time, status.reason) = (None, HELD_REASON.to_owned());
            rewound.held.insert(job);
        } else {
            // Its next attempt may have run too.
            (status.from_backup, status.requeue) = (true, false);
            status.next_attempt = status.next_attempt.map(|_| Hold::Admin.into());
            rewound.in_doubt.insert(job);
        }
        update.execute((status.encode_to_vec(), record))?;
    }
    Ok(())
}
