//! The keys of NodeName, DownNodes and NodeSet lines.

use drover_model::{DeclaredState, GresSpec, NodeSpec};

use super::Rule::{Judge, Missing, Needless, Read};
use super::{Rows, Table, set, why};
use crate::Verdict::{self, Honoured, NotSupported};
use crate::report::quoted;
use crate::text::value::{
    Parsed, choice, count, hosts, is_one_of, items, list, mebibytes, number_or_unlimited, within,
};

/// One line, over the DEFAULT lines before it.
#[derive(Clone, Default)]
pub struct NodeLine {
    pub names: Vec<String>,
    pub hostnames: Vec<String>,
    pub addresses: Vec<String>,
    pub cpus: Option<u32>,
    pub boards: Option<u32>,
    pub sockets: Option<Sockets>,
    pub cores: Option<u32>,
    pub threads: Option<u32>,
    /// The rest, which is the same for each of its nodes.
    pub spec: NodeSpec,
}

#[derive(Clone, Copy)]
pub enum Sockets {
    Total(u32),
    PerBoard(u32),
}

pub const KEYS: Table<NodeLine> = Table { scope: "node", topics: &[NAMES, HARDWARE, STATE] };
pub const DOWN_KEYS: Table<NodeLine> = Table { scope: "DownNodes", topics: &[&[("DownNodes", Read(names))], STATE] };
pub const SET_KEYS: Table<NodeLine> = Table {
    scope: "NodeSet",
    topics: &[&[
        ("NodeSet", Read(|n, v| set(&mut n.spec.name, Ok(v.to_owned())))),
        ("Nodes", Read(names)),
        ("Feature Features", Read(|n, v| set(&mut n.spec.features, Ok(vec![v.to_owned()])))),
    ]],
};
pub const FRONTEND_KEYS: Table<NodeLine> = Table {
    scope: "FrontendName",
    topics: &[&[(
        "FrontendName FrontendAddr Port State Reason AllowGroups AllowUsers DenyGroups DenyUsers",
        Missing("there are no front ends: each node runs its own agent"),
    )]],
};

const NAMES: Rows<NodeLine> = &[
    ("NodeName", Read(names)),
    ("NodeHostname", Read(|n, v| set(&mut n.hostnames, hosts(v)))),
    ("NodeAddr", Read(|n, v| set(&mut n.addresses, hosts(v)))),
    ("Port BcastAddr", Needless(why::CONNECTIONS)),
    ("Feature Features", Read(|n, v| set(&mut n.spec.features, list(v)))),
    ("Weight", Read(|n, v| set(&mut n.spec.weight, number_or_unlimited(v)))),
    ("Topology", Missing(why::TOPOLOGY)),
    ("SuspendTime", Read(|n, v| set(&mut n.spec.suspend_time, super::power::idle_seconds(v).map(Some)))),
    ("Parameters TRESWeights", Missing(why::NO_EFFECT)),
];

const HARDWARE: Rows<NodeLine> = &[
    ("Procs CPUs", Read(|n, v| set(&mut n.cpus, parts(v).map(Some)))),
    ("Boards", Read(|n, v| set(&mut n.boards, parts(v).map(Some)))),
    ("Sockets", Read(|n, v| set(&mut n.sockets, parts(v).map(|count| Some(Sockets::Total(count)))))),
    ("SocketsPerBoard", Read(|n, v| set(&mut n.sockets, parts(v).map(|count| Some(Sockets::PerBoard(count)))))),
    ("CoresPerSocket", Read(|n, v| set(&mut n.cores, parts(v).map(Some)))),
    ("ThreadsPerCore", Read(|n, v| set(&mut n.threads, parts(v).map(Some)))),
    ("RealMemory", Read(|n, v| set(&mut n.spec.memory_mib, mebibytes(v)))),
    ("MemSpecLimit", Read(|n, v| set(&mut n.spec.reserved_memory_mib, mebibytes(v)))),
    ("TmpDisk", Read(|n, v| set(&mut n.spec.tmp_disk_mib, mebibytes(v)))),
    ("Gres", Judge(gres)),
    ("CoreSpecCount CpuSpecList RestrictedCoresPerGPU", Missing(why::SPECIAL_CORES)),
    ("UpTime", Needless("it is part of the output of slurmd -C, and no setting")),
    ("CpuBind", Missing(why::BINDING_DEFAULTS)),
];

const STATE: Rows<NodeLine> =
    &[("State", Read(state)), ("Reason", Read(|n, v| set(&mut n.spec.declared_reason, Ok(v.to_owned()))))];

/// The most CPUs that a node can have, as in Slurm.
pub const MAX_CPUS: u32 = 65_533;

fn names(line: &mut NodeLine, value: &str) -> Parsed<()> {
    set(&mut line.names, hosts(value))
}

/// As in Slurm, 0 counts as 1.
fn parts(value: &str) -> Parsed<u32> {
    within(value, 0, MAX_CPUS.into()).map(|count: u32| count.max(1))
}

fn state(line: &mut NodeLine, value: &str) -> Parsed<()> {
    let states = [
        ("UNKNOWN IDLE UP", DeclaredState::Unknown),
        ("DOWN", DeclaredState::Down),
        ("DRAIN DRAINED DRAINING", DeclaredState::Drain),
        ("FAIL FAILING", DeclaredState::Fail),
        ("FUTURE", DeclaredState::Future),
        ("CLOUD", DeclaredState::Cloud),
    ];
    choice(value, &states).map(|state| line.spec.set_declared_state(state))
}

fn gres(line: &mut NodeLine, value: &str) -> Parsed<Verdict> {
    let mut all: Vec<GresSpec> = Vec::new();
    for item in items(value).filter(|item| !is_one_of(item, "(null) none")) {
        let gres = one_gres(item)?;
        match all.iter_mut().find(|other| other.name == gres.name && other.kind == gres.kind) {
            Some(same) => same.count = same.count.saturating_add(gres.count),
            None if gres.count == 0 => {}
            None => all.push(gres),
        }
    }
    let shares_gpus = all.iter().any(|gres| is_one_of(&gres.name, super::gres::SHARES));
    line.spec.gres = all;
    Ok(if shares_gpus { NotSupported(why::SHARED_GPUS) } else { Honoured })
}

/// Reads `name[:type][:no_consume][:count]`. Old releases wrote `name*count`.
fn one_gres(item: &str) -> Parsed<GresSpec> {
    let mut fields: Vec<&str> = item.split([':', '*']).collect();
    let no_consume = fields.extract_if(.., |field| field.eq_ignore_ascii_case("no_consume")).count() > 0;
    let (name, kind, count) = match fields[..] {
        [name] => (name, "", 1),
        [name, last] => count(last).map_or((name, last, 1), |count| (name, "", count)),
        [name, kind, last] => (name, kind, count(last)?),
        _ => ("", "", 0),
    };
    if name.is_empty() {
        return Err(format!("{} is not NAME[:TYPE][:no_consume]:COUNT", quoted(item)));
    }
    Ok(GresSpec { name: name.to_owned(), kind: kind.to_owned(), count, no_consume, ..GresSpec::default() })
}
