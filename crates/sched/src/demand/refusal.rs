//! Why no nodes could ever meet a request: which part is too large, and the most on offer.

use drover_model::{Code, Failure};

use super::{Choice, Part, Shape};
use crate::NodeSet;
use crate::inventory::Site;
use crate::place::{Fit, Lack};

/// None of `nodes` has room for `part`, even when it is empty.
pub(super) fn no_node(site: &Site, shape: &Shape, part: &Part, nodes: &NodeSet, partition: &str) -> Failure {
    let lacks =
        site.classes_in(nodes).filter_map(|(_, class)| Fit::new(shape, &class.hardware, &class.idle).lack(part));
    // The node that passes the most checks, and then comes closest, says the most.
    let detail = lacks.max().map_or_else(
        || format!("no node of partition {partition} has the features asked for and is not excluded"),
        |lack| explain(shape, lack, partition),
    );
    Code::NodeConfiguration.because(detail)
}

/// Where Slurm has a sentence for the lack, that comes first.
fn explain(shape: &Shape, lack: Lack, partition: &str) -> String {
    let short = |needed: u64, unit: &str, most: u64| {
        format!("the job needs {needed} {unit} on a node, and the most on offer in partition {partition} is {most}")
    };
    match lack {
        Lack::Topology { has: [sockets, cores, threads] } => format!(
            "Socket, core and/or thread specification can not be satisfied: \
             the largest node in partition {partition} has {sockets} sockets of {cores} cores of {threads} threads"
        ),
        Lack::TmpDisk { has } => {
            format!("Temporary disk specification can not be satisfied: {}", short(shape.tmp_disk_mib, "MiB", has))
        }
        Lack::Gres { need, has, needed } => short(needed, &shape.gres[need].label(), has),
        Lack::Cpus { has, needed } => {
            format!("CPU count per node can not be satisfied: {}", short(needed, "CPUs", has))
        }
        Lack::Tasks { has, needed } => short(needed, "tasks", has),
        Lack::CpuCap { has, needed } => format!("{} (MaxCPUsPerNode)", short(needed, "CPUs", has)),
        Lack::Memory { has, needed } => {
            format!("Memory specification can not be satisfied: {}", short(needed, "MiB", has))
        }
    }
}

/// Some nodes could each take a part of the job, but no set of them can take it all.
pub(super) fn no_set(site: &Site, shape: &Shape, choices: &[Choice], partition: &str) -> Failure {
    let refuse = |why: String| Code::NodeConfiguration.because(why);
    let none = NodeSet::default();
    let nodes = choices.iter().map(|choice| &choice.nodes).max_by_key(|nodes| nodes.len()).unwrap_or(&none);
    if let Some(&(node, _)) = shape.required.iter().find(|(node, _)| !nodes.contains(*node)) {
        let (name, class) = (&site.names[node], site.class(node));
        return refuse(match Fit::new(shape, &class.hardware, &class.idle).lack(&shape.least_part()) {
            Some(_) => format!("{name} is too small for this job; `scontrol show node {name}` says what it has"),
            None => format!("{name} lacks the features or the room that the job asks for"),
        });
    }
    if nodes.len() < shape.min_nodes {
        let (needed, has) = (shape.min_nodes, nodes.len());
        return refuse(format!("the job needs {needed} nodes, and only {has} in partition {partition} suit it"));
    }
    let offers: Vec<Part> = (nodes.iter().map(|node| site.class(node)))
        .map(|class| Fit::new(shape, &class.hardware, &class.idle).most(&shape.least_part()))
        .collect();
    let most = |amount: &dyn Fn(&Part) -> u64| {
        let mut amounts: Vec<u64> = offers.iter().map(amount).collect();
        amounts.sort_unstable();
        amounts.into_iter().rev().take(shape.max_nodes).fold(0, u64::saturating_add)
    };
    let short = |needed: u64, unit: &str, has: u64| {
        let nodes = shape.max_nodes.min(nodes.len());
        refuse(format!(
            "the job needs {needed} {unit}, and {nodes} of the nodes in partition {partition} give at most {has}"
        ))
    };
    for (position, need) in shape.gres.iter().enumerate().filter(|(_, need)| need.total > 0) {
        let has = most(&|offer| offer.gres[position]);
        if has < need.total {
            return short(need.total, &need.label(), has);
        }
    }
    let [needed, has] = [shape.slots(), most(&|offer| offer.slots)].map(|it| it.saturating_mul(shape.tasks_per_slot));
    if has < needed {
        return short(needed, "tasks of this size", has);
    }
    let how = if shape.contiguous { "consecutive nodes" } else { "nodes" };
    refuse(format!("no set of {how} in partition {partition} has all that the job asks for at once"))
}
