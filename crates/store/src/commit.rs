//! One batch of changes, as one transaction.

use drover_model::{Changes, Receipt};
use lru::LruCache;
use prost::Message;
use rusqlite::Connection;

use crate::{Cause, EditedPartitions, attempts, payloads};

/// Old receipts go in lots of about this many, so that most commits leave their pages alone.
const RECEIPTS_PER_PURGE: i64 = 256;

pub fn commit(
    connection: &mut Connection,
    epoch: u64,
    stored_revisions: &mut LruCache<u64, ()>,
    changes: &Changes,
) -> Result<(), Cause> {
    let transaction = connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
    if !transaction.prepare_cached("SELECT 1 FROM cluster WHERE epoch = $1")?.exists([epoch])? {
        return Err(Cause::Taken);
    }
    let Changes {
        crontabs,
        triggers,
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
    attempts::write(&transaction, jobs, stored_revisions)?;
    crate::steps::write(&transaction, steps)?;
    for (id, payload) in payloads {
        payloads::write(&transaction, id, payload)?;
    }
    crate::accounts::write(&transaction, accounts, transactions)?;
    crate::accounts::write_events(&transaction, node_events)?;
    crate::reservations::write(&transaction, reservations)?;
    crate::crontabs::write(&transaction, crontabs)?;
    triggers.iter().try_for_each(|triggers| crate::triggers::write(&transaction, triggers))?;
    crate::editions::write(&transaction, scripts)?;
    for node in nodes {
        transaction
            .prepare_cached(
                "INSERT INTO nodes VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET record = excluded.record",
            )?
            .execute((&node.name, node.encode_to_vec()))?;
    }
    if let Some(edited) = partitions {
        transaction.execute("DELETE FROM edited_partitions", [])?;
        if let Some(partitions) = edited.clone() {
            let blob = EditedPartitions { partitions }.encode_to_vec();
            transaction.execute("INSERT INTO edited_partitions VALUES ($1)", [blob])?;
        }
    }
    if let Some(counters) = counters {
        transaction
            .prepare_cached("UPDATE cluster SET next_job = $1, next_revision = $2")?
            .execute((counters.next_job, counters.next_revision))?;
    }
    crate::usage::write(&transaction, usage)?;
    write_receipts(&transaction, receipts)?;
    Ok(transaction.commit()?)
}

fn write_receipts(connection: &Connection, receipts: &[Receipt]) -> Result<(), Cause> {
    let Some(newest) = receipts.last() else { return Ok(()) };
    let last: i64 =
        connection.prepare_cached("SELECT COALESCE(MAX(serial), 0) FROM receipts")?.query_row([], |row| row.get(0))?;
    let mut add = connection.prepare_cached("INSERT INTO receipts VALUES ($1, $2, $3, $4, $5)")?;
    for (serial, receipt) in (last + 1..).zip(receipts) {
        add.execute((serial, receipt.uid, &receipt.key, receipt.time, &receipt.reply))?;
    }
    if last / RECEIPTS_PER_PURGE != (last + receipts.len() as i64) / RECEIPTS_PER_PURGE {
        // Bounded above as well, so that one receipt from a clock that ran ahead does not keep all that follow it.
        let purge = "DELETE FROM receipts WHERE serial <
             (SELECT serial FROM receipts WHERE given BETWEEN $1 AND $2 ORDER BY serial LIMIT 1)";
        let kept = Receipt::KEPT_SECONDS;
        connection.prepare_cached(purge)?.execute([newest.time - kept, newest.time + kept])?;
    }
    Ok(())
}
