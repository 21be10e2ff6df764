//! The columns that sinfo can print.

use std::borrow::Cow;

use drover_model::{NodeRecord, PartitionState, UNLIMITED};

use crate::site::{Group, Node, NodeState, Site, Tally};
use crate::table::{Catalogue, Cell, Field};

/// Whether nodes that differ in a column get lines of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Splits {
    Always,
    /// Only with `--exact`; otherwise the line shows the least value and a `+`, or a range.
    WhenExact,
    /// The column sums or lists its nodes.
    Never,
}

type Read = for<'a> fn(Group<'a>, &'a Site<'a>) -> Cell<'a>;

pub struct Value {
    pub read: Read,
    pub splits: Splits,
}

pub const FIELDS: Catalogue<Value> = Catalogue {
    noun: "node",
    groups: &[PARTITION, STATE, SIZES, TOTALS],
    // Scripts that split Slurm's `%all` expect these spaces.
    separator: |letter| if letter.is_ascii_uppercase() { " |" } else { "|" },
};

const fn splitting(letter: char, name: &'static str, header: &'static str, read: Read) -> Field<Value> {
    Field { letter, name, header, value: Value { read, splits: Splits::Always } }
}

const fn ranging(letter: char, name: &'static str, header: &'static str, read: Read) -> Field<Value> {
    Field { letter, name, header, value: Value { read, splits: Splits::WhenExact } }
}

const fn summing(letter: char, name: &'static str, header: &'static str, read: Read) -> Field<Value> {
    Field { letter, name, header, value: Value { read, splits: Splits::Never } }
}

#[rustfmt::skip]
const PARTITION: &[Field<Value>] = &[
    splitting('P', "Partition", "PARTITION", |group, _| marked_name(group)),
    splitting('R', "PartitionName", "PARTITION", |group, _| Cell::text(&group.partition.name)),
    summing(' ', "#P", "POSITION", |group, _| Cell::number(group.position)),
    splitting('a', "Available", "AVAIL", |group, _| Cell::text(availability(group.partition.state()))),
    splitting('l', "Time", "TIMELIMIT", |group, _| Cell::limit(group.partition.max_time.unwrap_or(UNLIMITED), "infinite").cut_to_fit()),
    splitting('L', "DefaultTime", "DEFAULTTIME", |group, _| group.partition.default_time.map_or(Cell::text("n/a"), |time| Cell::limit(time, "infinite").cut_to_fit())),
    splitting('s', "Size", "JOB_SIZE", |group, _| job_size(group)),
    splitting('r', "Root", "ROOT", |group, _| Cell::text(if group.partition.root_only { "yes" } else { "no" })),
    splitting('h', "OverSubscribe", "OVERSUBSCRIBE", |_, _| Cell::text("NO")),
    splitting('g', "Groups", "GROUPS", |group, _| Cell::or(group.partition.allow_groups.join(","), "all")),
    splitting('S', "AllocNodes", "ALLOCNODES", |group, _| Cell::or(&group.partition.alloc_nodes, "all")),
    splitting('B', "MaxCPUsPerNode", "MAX_CPUS_PER_NODE", |group, _| Cell::number_or(group.partition.max_cpus_per_node, "UNLIMITED")),
    splitting('p', "PriorityTier", "PRIO_TIER", |group, _| Cell::number(group.partition.priority_tier)),
    splitting(' ', "Priority", "PRIO_TIER", |group, _| Cell::number(group.partition.priority_tier)),
    splitting('I', "PriorityJobFactor", "PRIO_JOB_FACTOR", |group, _| Cell::number(group.partition.priority_job_factor)),
    splitting('M', "PreemptMode", "PREEMPT_MODE", |group, _| Cell::text(group.partition.preempt_mode().name())),
    splitting('V', "Cluster", "CLUSTER", |_, _| Cell::text("N/A")),
];

#[rustfmt::skip]
const STATE: &[Field<Value>] = &[
    splitting('t', "StateCompact", "STATE", |group, _| state(group, NodeState::short_name)),
    splitting('T', "StateLong", "STATE", |group, _| state(group, NodeState::long_name)),
    splitting(' ', "StateComplete", "STATECOMPLETE", |group, _| state(group, |state| state.words().join("+").to_lowercase())),
    splitting('E', "Reason", "REASON", |group, _| Cell::text(explained(group).map_or("none", |record| &record.reason))),
    splitting('H', "TimeStamp", "TIMESTAMP", |group, _| explained(group).map_or(Cell::text("Unknown"), |record| Cell::Time(record.reason_time))),
    splitting('u', "User", "USER", |group, site| explained(group).map_or(Cell::text("Unknown"), |record| Cell::text(site.names.user(record.reason_uid)))),
    splitting('U', "UserLong", "USER", |group, site| explained(group).map_or(Cell::text("Unknown"), |record| Cell::text(format!("{}({})", site.names.user(record.reason_uid), record.reason_uid)))),
    splitting('i', "Reservation", "RESERVATION", |group, _| Cell::text(group.nodes.first().map_or("", |node| &node.info.reservation))),
    splitting('n', "NodeHost", "HOSTNAMES", |group, _| host(group, |node| &node.spec.hostname)),
    splitting('o', "NodeAddr", "NODE_ADDR", |group, _| host(group, |node| &node.spec.address)),
    splitting('f', "Features", "AVAIL_FEATURES", |group, _| text(group, Node::features)),
    splitting('b', "features_act", "ACTIVE_FEATURES", |group, _| text(group, Node::active_features)),
    splitting('G', "Gres", "GRES", |group, _| text(group, Node::gres)),
    splitting(' ', "GresUsed", "GRES_USED", |group, site| text(group, |node| site.gres_used(node))),
    splitting(' ', "AllocMem", "ALLOCMEM", |group, _| Cell::number(group.first().map_or(0, |node| node.info.allocated_memory_mib))),
    splitting(' ', "Comment", "COMMENT", |group, _| text(group, |node| &node.record.comment)),
    splitting(' ', "Extra", "EXTRA", |group, _| text(group, |node| &node.record.extra)),
];

#[rustfmt::skip]
const SIZES: &[Field<Value>] = &[
    ranging('c', "CPUs", "CPUS", |group, _| least(group, |node| node.spec.cpus.into())),
    ranging('X', "Sockets", "SOCKETS", |group, _| least(group, |node| node.spec.sockets.into())),
    ranging('Y', "Cores", "CORES", |group, _| least(group, |node| node.spec.cores_per_socket.into())),
    ranging('Z', "Threads", "THREADS", |group, _| least(group, |node| node.spec.threads_per_core.into())),
    ranging('z', "SocketCoreThread", "S:C:T", |group, _| topology(group)),
    ranging('m', "Memory", "MEMORY", |group, _| least(group, |node| node.spec.memory_mib)),
    ranging('d', "Disk", "TMP_DISK", |group, _| least(group, |node| node.spec.tmp_disk_mib)),
    ranging('w', "Weight", "WEIGHT", |group, _| least(group, |node| node.weight().into())),
    ranging('O', "CPUsLoad", "CPU_LOAD", |group, _| measured(group, |node| Some(node.info.load?.cpu_load.into()), |load| format!("{}.{:02}", load / 100, load % 100))),
    ranging('e', "FreeMem", "FREE_MEM", |group, _| measured(group, |node| Some(node.info.load?.free_memory_mib), |mib| mib.to_string())),
    splitting('v', "Version", "VERSION", |group, _| Cell::or(group.first().map_or("", |node| &node.info.release), "N/A")),
    ranging(' ', "Port", "PORT", |group, _| Cell::number(group.first().map_or(0, |node| node.spec.port))),
];

#[rustfmt::skip]
const TOTALS: &[Field<Value>] = &[
    summing('N', "NodeList", "NODELIST", |group, _| names(group)),
    summing('D', "Nodes", "NODES", |group, _| Cell::number(group.node_tally().total())),
    summing('A', "NodeAI", "NODES(A/I)", |group, _| in_service(group.node_tally())),
    summing('F', "NodeAIOT", "NODES(A/I/O/T)", |group, _| in_full(group.node_tally())),
    summing('C', "CPUsState", "CPUS(A/I/O/T)", |group, _| in_full(group.cpu_tally())),
];

/// Whether an outline of the nodes is enough to fill it.
pub fn is_in_outline(field: &Field<Value>) -> bool {
    "tTEHuUivNDAF".contains(field.letter) || PARTITION.iter().any(|other| other.name == field.name)
}

fn marked_name(group: Group<'_>) -> Cell<'_> {
    let name = &group.partition.name;
    if group.partition.is_default { Cell::text(format!("{name}*")) } else { Cell::text(name) }
}

fn availability(state: PartitionState) -> &'static str {
    match state {
        PartitionState::Up => "up",
        PartitionState::Down => "down",
        PartitionState::Drain => "drain",
        PartitionState::Inactive => "inactive",
    }
}

fn job_size<'a>(group: Group<'_>) -> Cell<'a> {
    let least = group.partition.min_nodes.max(1);
    match group.partition.max_nodes {
        None => Cell::ranked(i64::MAX, format!("{least}-infinite")),
        Some(most) if most <= least => Cell::number(most),
        Some(most) => Cell::ranked(most, format!("{least}-{most}")),
    }
}

fn state<'a>(group: Group<'_>, name: fn(NodeState) -> String) -> Cell<'a> {
    group.first().map(Node::state).map_or(Cell::text("n/a"), |state| Cell::ranked(state.rank(), name(state)))
}

fn explained(group: Group<'_>) -> Option<&NodeRecord> {
    group.first().map(|node| node.record).filter(|record| !record.reason.is_empty())
}

fn text<'a, T: Into<Cow<'a, str>>>(group: Group<'a>, of: impl Fn(Node<'a>) -> T) -> Cell<'a> {
    group.first().map_or(Cell::Null, |node| Cell::or_null(of(node)))
}

fn host<'a>(group: Group<'a>, of: fn(Node<'a>) -> &'a str) -> Cell<'a> {
    let first = group.first().map_or("", of);
    Cell::Hosts { first, list: first.to_owned() }
}

fn names(group: Group<'_>) -> Cell<'_> {
    let list = Node::hostlist(group.nodes);
    Cell::Hosts { first: group.first().map_or("", Node::name), list }
}

fn least_text((least, most): (u64, u64)) -> String {
    if least == most { least.to_string() } else { format!("{least}+") }
}

fn least<'a>(group: Group<'_>, of: fn(Node<'_>) -> u64) -> Cell<'a> {
    let range = group.range(of);
    Cell::ranked(range.0, least_text(range))
}

fn topology<'a>(group: Group<'_>) -> Cell<'a> {
    let ranges = [
        group.range(|node| u64::from(node.spec.sockets)),
        group.range(|node| u64::from(node.spec.cores_per_socket)),
        group.range(|node| u64::from(node.spec.threads_per_core)),
    ];
    let rank = ranges.iter().fold(0, |rank, (least, _)| rank << u16::BITS | least);
    Cell::ranked(rank, ranges.map(least_text).join(":"))
}

/// The range of something that agents report. A node that has not reported counts as the most.
fn measured<'a>(group: Group<'_>, of: fn(Node<'_>) -> Option<u64>, write: fn(u64) -> String) -> Cell<'a> {
    let (least, most) = group.range(|node| of(node).unwrap_or(u64::MAX));
    let text = |value| if value == u64::MAX { "N/A".to_owned() } else { write(value) };
    Cell::ranked(least, if least == most { text(least) } else { format!("{}-{}", text(least), text(most)) })
}

fn in_service<'a>(Tally { allocated, idle, .. }: Tally) -> Cell<'a> {
    Cell::ranked(allocated, format!("{allocated}/{idle}"))
}

fn in_full<'a>(tally: Tally) -> Cell<'a> {
    Cell::ranked(tally.allocated, format!("{}/{}/{}/{}", tally.allocated, tally.idle, tally.other, tally.total()))
}
