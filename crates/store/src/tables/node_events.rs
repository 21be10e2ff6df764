//! The spells for which a node was out of service, and the cluster had one size.

use std::collections::{BTreeSet, HashMap};

use drover_model::NodeEvent;
use prost::Message;

use super::attempts::UNFINISHED;
use crate::Cause;
use crate::sql::{Connection, decode, select};

/// Each event ends its node's last one, unless it is the same. One of a node that is in service is not kept.
pub fn write(connection: &Connection, events: &[NodeEvent]) -> Result<(), Cause> {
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

pub fn lasting(connection: &Connection, node: &str) -> Result<Option<NodeEvent>, Cause> {
    let query = "SELECT event FROM node_events WHERE finished = $1 AND node = $2";
    Ok(select(connection, query, (UNFINISHED, node), |row| decode(row, 0))?.pop())
}
