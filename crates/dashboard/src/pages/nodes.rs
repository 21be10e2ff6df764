//! The map of the nodes, which takes a few bytes for each, and the particulars of one.

use std::collections::BTreeMap;
use std::sync::Arc;

use drover_cli::site::{Condition, Node};
use drover_client::Nodes;
use drover_model::{Code, Failure, Tres};
use serde_json::{Value, json};

use super::Call;

/// With more kinds of name than this, all nodes form one group.
const MAX_GROUPS: usize = 12;
/// A larger map has no room for names.
const MAX_NAMED: usize = 256;
const GPUS: &str = "gres/gpu";

fn listing(call: &Call) -> Result<Arc<Nodes>, Failure> {
    call.kept.nodes.get(call.caller.uid, || {
        let mut listing = call.client.nodes()?.require("nodes")?;
        // As in sinfo, which shows no node that is FUTURE or only in hidden partitions.
        let hidden = listing.partitions.iter().filter(|it| it.hidden_from_caller).flat_map(|it| &it.partition);
        let hidden: Vec<_> = hidden.map(|partition| &partition.name).collect();
        let is_shown = |names: &[String]| names.is_empty() || !names.iter().all(|name| hidden.contains(&name));
        listing.nodes.retain(|node| !node.is_dormant() && is_shown(&node.partitions));
        // A node takes about as much memory as four jobs.
        let rows = 4 * listing.nodes.len();
        Ok((listing, rows))
    })
}

pub fn map(call: &Call) -> Result<Value, Failure> {
    let listing = listing(call)?;
    let nodes: Vec<_> = listing.nodes.iter().map(Node::new).collect();
    let mut releases: Vec<_> = nodes.iter().map(|node| node.info.release.as_str()).collect();
    releases.sort_unstable();
    releases.dedup();

    let group = |members: &Vec<Node>| {
        let each = |of: &dyn Fn(&Node) -> u64| members.iter().map(of).collect::<Value>();
        let percent = |hundredths: u64, node: &Node| hundredths / u64::from(node.spec.cpus.max(1));
        let names = || members.iter().map(|node| node.name());
        json!({
            "label": drover_hostlist::fold(names()),
            "names": (nodes.len() <= MAX_NAMED).then(|| names().collect::<Value>()),
            "states": members.iter().map(|node| condition(*node)).collect::<String>(),
            "allocated": each(&|node| percent(100 * u64::from(node.info.allocated_cpus), node)),
            "load": each(&|node| percent(node.info.load.unwrap_or_default().cpu_load.into(), node)),
            "release": each(&|node| releases.partition_point(|it| *it < node.info.release.as_str()) as u64),
        })
    };
    let tres: Vec<_> = nodes.iter().map(|node| (node.allocated_tres(), node.configured_tres())).collect();
    let total =
        |name| tres.iter().fold([0; 2], |sum, (used, all)| [sum[0] + used.amount(name), sum[1] + all.amount(name)]);
    Ok(json!({
        "groups": groups(&listing).iter().map(group).collect::<Value>(), "releases": releases,
        "cpus": total("cpu"), "memoryMib": total("mem"), "gpus": total(GPUS),
    }))
}

fn condition(node: Node) -> char {
    match Condition::of(node.state()) {
        Condition::Off => 'o',
        Condition::Idle => 'i',
        Condition::Reserved => 'r',
        Condition::Mixed | Condition::Full => 'b',
        Condition::Drained => 'd',
        Condition::Down => 'x',
    }
}

/// The node that is `at` a place in a `group` of the map.
pub fn node(call: &Call) -> Result<Value, Failure> {
    let listing = listing(call)?;
    let (group, at) = (call.number("group")?.unwrap_or(0), call.number("at")?.unwrap_or(0));
    let found = groups(&listing).get::<usize>(group).and_then(|members| members.get::<usize>(at).copied());
    let node = found.ok_or_else(|| Code::InvalidNodeName.because("the map has no such node"))?;
    let (used, all) = (node.allocated_tres(), node.configured_tres());
    let pair = |name| [&used, &all].map(|tres: &Tres| tres.amount(name));
    Ok(json!({
        "name": node.name(), "state": node.state().words(), "condition": condition(node), "reason": node.record.reason,
        "cpus": pair("cpu"), "memoryMib": pair("mem"), "gpus": pair(GPUS),
        "load": node.info.load.map(|load| f64::from(load.cpu_load) / 100.0),
        "partitions": node.info.partitions, "features": node.features(), "release": node.info.release,
    }))
}

/// The nodes whose names begin alike, the largest group first.
fn groups(listing: &Nodes) -> Vec<Vec<Node<'_>>> {
    let (nodes, mut groups) = (|| listing.nodes.iter().map(Node::new), BTreeMap::<_, Vec<_>>::new());
    for node in nodes() {
        groups.entry(node.name().split(|it: char| it.is_ascii_digit()).next()).or_default().push(node);
    }
    let mut groups =
        if groups.len() > MAX_GROUPS { vec![nodes().collect()] } else { Vec::from_iter(groups.into_values()) };
    groups.sort_by_key(|members| std::cmp::Reverse(members.len()));
    groups
}
