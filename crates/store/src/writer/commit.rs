//! One batch of changes, as one transaction.

use std::num::NonZeroUsize;

use drover_model::{Changes, Receipt};
use lru::LruCache;
use prost::Message;

use super::EditedPartitions;
use crate::Cause;
use crate::sql::{Connection, select_one};
use crate::tables;

/// How many requests and payloads are remembered, so that the tasks of an array write theirs once.
const REMEMBERED_REQUESTS: NonZeroUsize = NonZeroUsize::new(4096).expect("it is not zero");
/// Old receipts go in lots of about this many, so that most commits leave their pages alone.
const RECEIPTS_PER_PURGE: i64 = 256;

/// What is known to be in the store, so that it is neither written nor asked for again.
pub struct Written {
    revisions: LruCache<u64, ()>,
    payloads: LruCache<Vec<u8>, ()>,
    last_receipt: Option<i64>,
}

impl Default for Written {
    fn default() -> Self {
        let (revisions, payloads) = (LruCache::new(REMEMBERED_REQUESTS), LruCache::new(REMEMBERED_REQUESTS));
        Self { revisions, payloads, last_receipt: None }
    }
}

pub fn commit(connection: &Connection, written: &mut Written, changes: &Changes) -> Result<(), Cause> {
    let Changes {
        crontabs,
        settings,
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
        counters,
        receipts,
        usage,
        only_steps: _,
    } = changes;
    tables::attempts::write(connection, jobs, &mut written.revisions)?;
    tables::steps::write(connection, steps)?;
    for (id, payload) in payloads {
        if written.payloads.put(id.clone(), ()).is_none() {
            tables::payloads::write(connection, id, payload)?;
        }
    }
    tables::accounts::write(connection, accounts, transactions)?;
    tables::node_events::write(connection, node_events)?;
    tables::reservations::write(connection, reservations)?;
    tables::crontabs::write(connection, crontabs)?;
    tables::settings::write(connection, settings.as_deref())?;
    triggers.iter().try_for_each(|triggers| tables::triggers::write(connection, triggers))?;
    buffers.iter().try_for_each(|buffers| tables::buffers::write(connection, buffers))?;
    tables::editions::write(connection, scripts)?;
    for node in nodes {
        connection.execute(
            "INSERT INTO nodes VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET record = excluded.record",
            (&node.name, node.encode_to_vec()),
        )?;
    }
    if let Some(edited) = partitions {
        connection.execute("DELETE FROM edited_partitions", ())?;
        if let Some(partitions) = edited.clone() {
            let blob = EditedPartitions { partitions }.encode_to_vec();
            connection.execute("INSERT INTO edited_partitions VALUES ($1)", [blob])?;
        }
    }
    if let Some(counters) = counters {
        connection.execute(
            "UPDATE cluster SET next_job = $1, next_revision = $2",
            (counters.next_job, counters.next_revision),
        )?;
    }
    tables::usage::write(connection, usage)?;
    write_receipts(connection, &mut written.last_receipt, receipts)
}

fn write_receipts(connection: &Connection, last_serial: &mut Option<i64>, receipts: &[Receipt]) -> Result<(), Cause> {
    let Some(newest) = receipts.last() else { return Ok(()) };
    let last = match *last_serial {
        Some(last) => last,
        None => select_one(connection, "SELECT COALESCE(MAX(serial), 0) FROM receipts", (), |row| row.get(0))?,
    };
    *last_serial = Some(last + receipts.len() as i64);
    let rows = (last + 1..).zip(receipts).map(|(serial, it)| (serial, it.uid, &it.key, it.time, &it.reply));
    connection.insert_all("INSERT INTO receipts VALUES ($1, $2, $3, $4, $5)", rows.collect())?;
    if last / RECEIPTS_PER_PURGE != (last + receipts.len() as i64) / RECEIPTS_PER_PURGE {
        // Bounded above as well, so that one receipt from a clock that ran ahead does not keep all that follow it.
        let purge = "DELETE FROM receipts WHERE serial <
             (SELECT serial FROM receipts WHERE given BETWEEN $1 AND $2 ORDER BY serial LIMIT 1)";
        let kept = Receipt::KEPT_SECONDS;
        connection.execute(purge, [newest.time - kept, newest.time + kept])?;
    }
    Ok(())
}
