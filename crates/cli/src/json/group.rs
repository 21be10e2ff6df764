//! The lines of sinfo.

use serde_json::Value;

use super::value::NO_WORDS;
use super::{infinite, number, object, optional};
use crate::site::{Group, Node, Site, Tally};

/// `partition` is the description of the group's partition, which many groups share.
pub fn group(group: Group<'_>, partition: Value, site: &Site<'_>) -> Value {
    let first = group.first();
    let text = |of: &dyn Fn(Node<'_>) -> String| first.map(of).unwrap_or_default();
    let range = |of: fn(Node<'_>) -> u64| {
        let (least, most) = group.range(of);
        object! {"minimum": least, "maximum": most}
    };
    let (least_free, most_free) = group.range(|node| node.info.load.map(|load| load.free_memory_mib));
    let explained = first.map(|node| node.record).filter(|record| !record.reason.is_empty());
    let names: Value = group.nodes.iter().map(|node| node.name()).collect();
    object! {
        "port": first.map_or(0, |node| node.spec.port),
        "node": object! {"state": first.map_or(vec!["UNKNOWN"], |node| node.state().words())},
        "nodes": merge([tally(group.node_tally()), object! {"hostnames": NO_WORDS, "addresses": NO_WORDS, "nodes": names}]),
        "cpus": merge([
            tally(group.cpu_tally()),
            range(|node| node.spec.cpus.into()),
            object! {
                "load": range(|node| node.info.load.map_or(0, |load| load.cpu_load.into())),
                "per_node": object! {"max": group.partition.max_cpus_per_node.map_or_else(infinite, number)},
            },
        ]),
        "sockets": range(|node| node.spec.sockets.into()),
        "cores": range(|node| node.spec.cores_per_socket.into()),
        "threads": range(|node| node.spec.threads_per_core.into()),
        "disk": range(|node| node.spec.tmp_disk_mib),
        "memory": merge([
            range(|node| node.spec.memory_mib),
            object! {
                "free": object! {"minimum": optional(least_free), "maximum": optional(most_free)},
                "allocated": first.map_or(0, |node| node.info.allocated_memory_mib),
            },
        ]),
        "weight": range(|node| node.weight().into()),
        "features": object! {"total": text(&|node| node.features()), "active": text(&|node| node.features())},
        "gres": object! {"total": text(&|node| node.gres()), "used": text(&|node| site.gres_used(node))},
        "cluster": "",
        "comment": text(&|node| node.record.comment.clone()),
        "extra": text(&|node| node.record.extra.clone()),
        "reason": object! {
            "description": explained.map_or("", |record| &record.reason),
            "time": explained.map_or(0, |record| record.reason_time),
            "user": explained.map(|record| site.names.user(record.reason_uid)).unwrap_or_default(),
        },
        "reservation": "",
        "partition": partition,
    }
}

fn tally(tally: Tally) -> Value {
    object! {"allocated": tally.allocated, "idle": tally.idle, "other": tally.other, "total": tally.total()}
}

fn merge<const N: usize>(objects: [Value; N]) -> Value {
    let members = |object| if let Value::Object(members) = object { Some(members) } else { None };
    Value::Object(objects.into_iter().filter_map(members).flatten().collect())
}
