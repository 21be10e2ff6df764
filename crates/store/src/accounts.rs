//! The records of accounts, the log of changes to them, and the events of nodes.

use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;

use drover_model::{AccountRecord, JobId, NodeEvent, Transaction};
use prost::Message;

use crate::attempts::{LAST_ATTEMPT, UNFINISHED};
use crate::sql::{Connection, decode, select, short_key};
use crate::{Cause, Reader, StoreError};

/// Each page is a transaction of its own, so a slow listener holds nothing up.
const PAGE_ROWS: usize = 1024;

pub fn write(connection: &Connection, records: &[AccountRecord], log: &[Transaction]) -> Result<(), Cause> {
    let put = "INSERT INTO account_records VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET record = excluded.record";
    for record in records {
        connection.execute(put, (&*short_key(&record.key()), record.encode_to_vec()))?;
    }
    let append = "INSERT INTO transactions SELECT COALESCE(MAX(serial), 0) + 1, $1 FROM transactions";
    for transaction in log {
        connection.execute(append, [transaction.encode_to_vec()])?;
    }
    Ok(())
}

pub fn load(connection: &Connection) -> Result<Vec<AccountRecord>, Cause> {
    select(connection, "SELECT record FROM account_records ORDER BY name", (), |row| decode(row, 0))
}

/// Each event ends its node's last one, unless it is the same. One of a node that is in service is not kept.
pub fn write_events(connection: &Connection, events: &[NodeEvent]) -> Result<(), Cause> {
    let nodes: BTreeSet<&String> = events.iter().map(|event| &event.node).collect();
    let mut lasting = HashMap::<String, NodeEvent>::new();
    let query = "SELECT node, event FROM node_events WHERE finished = 9223372036854775807 AND node = $1";
    connection.each_match(query, &Vec::from_iter(nodes), |row| {
        lasting.insert(row.get(0)?, decode(row, 1)?);
        Ok(())
    })?;
    for event in events {
        if lasting.get(&event.node).is_some_and(|open| open.is_like(event)) {
            continue;
        }
        if let Some(open) = lasting.remove(&event.node) {
            let end = event.start_time.max(open.start_time);
            let closed = NodeEvent { end_time: Some(end), ..open }.encode_to_vec();
            let close = "UPDATE node_events SET finished = $1, event = $2 WHERE finished = $3 AND node = $4";
            connection.execute(close, (end, closed, UNFINISHED, &event.node))?;
        }
        if event.node.is_empty() || !event.state.is_empty() {
            let open = "INSERT INTO node_events SELECT COALESCE(MAX(serial), 0) + 1, $1, $2, $3 FROM node_events";
            connection.execute(open, (&event.node, UNFINISHED, event.encode_to_vec()))?;
            lasting.insert(event.node.clone(), event.clone());
        }
    }
    Ok(())
}

pub fn open_event(connection: &Connection, node: &str) -> Result<Option<NodeEvent>, Cause> {
    let query = "SELECT event FROM node_events WHERE finished = $1 AND node = $2";
    Ok(select(connection, query, (UNFINISHED, node), |row| decode(row, 0))?.pop())
}

impl Reader {
    /// Oldest first.
    pub fn transactions(&self, each: impl FnMut(Transaction) -> ControlFlow<()>) -> Result<(), StoreError> {
        self.in_pages("SELECT serial, entry FROM transactions WHERE serial > $1 ORDER BY serial LIMIT $2", each)
    }

    /// In the order in which they began.
    pub fn node_events(&self, each: impl FnMut(NodeEvent) -> ControlFlow<()>) -> Result<(), StoreError> {
        self.in_pages("SELECT serial, event FROM node_events WHERE serial > $1 ORDER BY serial LIMIT $2", each)
    }

    fn in_pages<M: Message + Default>(
        &self,
        query: &str,
        mut each: impl FnMut(M) -> ControlFlow<()>,
    ) -> Result<(), StoreError> {
        let mut after = 0_i64;
        loop {
            let page =
                select(&self.connection, query, (after, PAGE_ROWS), |row| Ok((row.get::<i64>(0)?, decode(row, 1)?)));
            let page = page.map_err(|cause| self.location.error("read", cause))?;
            let Some((last, _)) = page.last() else { return Ok(()) };
            after = *last;
            if page.into_iter().try_for_each(|(_, message)| each(message)).is_break() {
                return Ok(());
            }
        }
    }

    /// Every attempt that has one of these ids as its own. An array's id does not bring its tasks.
    pub fn attempts_of(&self, ids: impl IntoIterator<Item = JobId>) -> Result<Vec<drover_model::Job>, StoreError> {
        let found = self.connection.snapshot(|| crate::attempts::of_ids(&self.connection, ids));
        found.map_err(|cause| self.location.error("read", cause))
    }

    /// Gives `each` the id and the attempt of every record that has no end, a page at a time.
    pub fn unfinished(&self, mut each: impl FnMut(JobId, u32)) -> Result<(), StoreError> {
        let query = "SELECT submitted, record FROM attempts WHERE finished = $1 AND (submitted, record) > ($2, $3)
                     ORDER BY submitted, record LIMIT $4";
        let mut after = (0, 0);
        loop {
            let bounds = (UNFINISHED, after.0, after.1, PAGE_ROWS);
            let page = select(&self.connection, query, bounds, |row| Ok((row.get::<JobId>(0)?, row.get::<i64>(1)?)));
            let page = page.map_err(|cause| self.location.error("read", cause))?;
            let Some(last) = page.last() else { return Ok(()) };
            after = *last;
            page.iter().for_each(|(_, record)| each((record >> 31) as JobId, *record as u32 & LAST_ATTEMPT));
        }
    }
}
