//! The variables that tell a task about its step.

use std::collections::BTreeSet;

use drover_model::text::gres;
use drover_model::variables::{list, with_repeats};
use drover_model::{IndexSet, Resources, Variables};
use drover_wire::command::Granted;

use super::{Node, Part};

/// What an enclosing script or step may have set, and this step sets only for some nodes or not at all.
const STALE: [&str; 4] = ["SLURM_GPUS_ON_NODE", "SLURM_SHARDS_ON_NODE", "SLURM_STEP_GPUS", "SLURM_STEP_RESV_PORTS"];
/// Each node or task has its own.
const OWN: [&str; 8] = [
    "SLURMD_NODENAME",
    "SLURM_CPUS_ON_NODE",
    "SLURM_GTIDS",
    "SLURM_LOCALID",
    "SLURM_NODEID",
    "SLURM_PROCID",
    "SLURM_TOPOLOGY_ADDR",
    "SLURM_TOPOLOGY_ADDR_PATTERN",
];

fn name_of(entry: &[u8]) -> &[u8] {
    entry.split(|byte| *byte == b'=').next().unwrap_or(entry)
}

/// The entries that are the same for all of `part`'s tasks, each name once.
pub(super) fn of_step(granted: &Granted, parts: &[Part], part: &Part) -> Vec<Vec<u8>> {
    let mut own = Variables::default();
    describe_step(&mut own, granted, parts, part);
    if !part.choices.preserve_environment {
        describe_options(&mut own, part);
    }
    let inherited = &part.choices.environment;
    let is_within_job = inherited.contains(&format!("SLURM_JOB_ID={}", part.job.id()).into_bytes());
    let is_unset =
        |entry: &[u8]| !is_within_job && granted.unset_variables.iter().any(|it| it.as_bytes() == name_of(entry));
    let inherited = inherited.iter().rev().map(Vec::as_slice).filter(|entry| !is_unset(entry));
    let of_job = part.variables.iter().chain(&granted.variables).map(String::as_bytes);
    // The first entry of a name counts. Within its job, a script's changes to the job's variables are kept.
    let mut entries: Vec<&[u8]> = own.entries().map(str::as_bytes).collect();
    let own_count = entries.len();
    if is_within_job {
        entries.extend(inherited.chain(of_job))
    } else {
        entries.extend(of_job.chain(inherited))
    }
    let mut seen: BTreeSet<&[u8]> = entries[..own_count].iter().map(|entry| name_of(entry)).collect();
    seen.extend(STALE.iter().chain(&OWN).map(|name| name.as_bytes()));
    let kinds = part.nodes.iter().flat_map(|node| &node.spec.gres);
    seen.extend(kinds.flat_map(|kind| &kind.visibility_variables).map(String::as_bytes));
    let (own, rest) = entries.split_at(own_count);
    let rest: Vec<&[u8]> = rest.iter().copied().filter(|entry| seen.insert(name_of(entry))).collect();
    rest.iter().rev().chain(own).map(|entry| entry.to_vec()).collect()
}

fn describe_step(variables: &mut Variables, granted: &Granted, parts: &[Part], part: &Part) {
    let nodes = || parts.iter().flat_map(|part| &part.nodes);
    let (node_count, tasks) = (nodes().count(), parts.iter().map(|part| part.task_count).sum::<u32>());
    let per_node = with_repeats(nodes().map(|node| node.task_ids.len() as u32));
    let hostlist = drover_hostlist::fold(nodes().map(|node| node.share.node.as_str()));
    variables.set_some("SLURM_STEP_ID", granted.step);
    variables.set_some("SLURM_STEPID", granted.step);
    variables.set("SLURM_STEP_NODELIST", &hostlist);
    variables.set("SLURM_STEP_NUM_NODES", node_count);
    variables.set("SLURM_STEP_NUM_TASKS", tasks);
    variables.set("SLURM_STEP_TASKS_PER_NODE", &per_node);
    variables.set_text("SLURM_STEP_RESV_PORTS", &part.layout.ports.iter().copied().collect::<IndexSet>().to_string());
    if let [first, _, ..] = parts {
        // To its tasks, a step over several components looks like one job.
        variables.set("SLURM_JOB_ID", first.job.id());
        variables.set("SLURM_JOBID", first.job.id());
        variables.set("SLURM_JOB_NODELIST", &hostlist);
        variables.set("SLURM_NODELIST", &hostlist);
        variables.set("SLURM_JOB_NUM_NODES", node_count);
    }
    if !part.choices.preserve_environment {
        variables.set("SLURM_NNODES", node_count);
        variables.set("SLURM_NTASKS", tasks);
        variables.set("SLURM_NPROCS", tasks);
        variables.set("SLURM_TASKS_PER_NODE", &per_node);
    }
}

/// Those that repeat an option, and are set only if it was given.
fn describe_options(variables: &mut Variables, part: &Part) {
    let (choices, shape) = (part.choices, part.choices.request.shape());
    let cpus_per_task = part.layout.cpus_per_task;
    let gres =
        if shape.gres.is_empty() && !choices.request.no_gres { &part.job.request.shape().gres } else { &shape.gres };
    variables.set_some("SLURM_CPUS_PER_TASK", cpus_per_task);
    let per_task = Resources { cpus_per_task, gres: gres.clone(), ..Resources::default() };
    variables.set_text("SLURM_TRES_PER_TASK", &gres::format_per_task(&per_task));
    variables.set_some("SLURM_NTASKS_PER_NODE", shape.tasks_per_node);
    variables.set_some("SLURM_NTASKS_PER_GPU", shape.tasks_per_gpu);
    variables.set_some("SLURM_THREADS_PER_CORE", shape.threads_per_core);
    variables.set_some("SLURM_OVERCOMMIT", shape.overcommit.then_some(1));
    variables.set_some("SLURM_LABELIO", choices.label.then_some(1));
    variables.describe_distribution(&shape.distribution);
    choices.cpu_bind.describe(variables);
    choices.mem_bind.describe(variables);
}

pub(super) fn of_node(shared: &[Vec<u8>], part: &Part, node: &Node) -> Vec<Vec<u8>> {
    let mut variables = Variables::default();
    variables.describe_share(node.spec, node.share, "SLURM_STEP_GPUS");
    variables.set("SLURM_NODEID", node.id);
    variables.set("SLURM_GTIDS", list(node.task_ids.iter().map(|id| part.first_task + id)));
    shared.iter().cloned().chain(variables.entries().map(Vec::from)).collect()
}

pub(super) fn of_task(id: u32, local_id: usize, mut variables: Variables) -> Vec<Vec<u8>> {
    variables.set("SLURM_PROCID", id);
    variables.set("SLURM_LOCALID", local_id);
    variables.entries().map(Vec::from).collect()
}
