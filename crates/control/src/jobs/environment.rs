//! The variables that tell a script, or salloc's command, about its job.

use drover_model::text::gres;
use drover_model::variables::{list, with_repeats};
use drover_model::{GresScope, Job, MemoryScope, Variables};

use crate::state::{JobTable, Site};

/// These describe a job or step, and are set only for some. A job submitted from inside another must not inherit them.
const DESCRIPTIVE: &[&str] = &[
    "SLURM_ARRAY_JOB_ID",
    "SLURM_ARRAY_TASK_COUNT",
    "SLURM_ARRAY_TASK_ID",
    "SLURM_ARRAY_TASK_MAX",
    "SLURM_ARRAY_TASK_MIN",
    "SLURM_ARRAY_TASK_STEP",
    "SLURM_CPUS_PER_GPU",
    "SLURM_CPUS_PER_TASK",
    "SLURM_DISTRIBUTION",
    "SLURM_GPUS",
    "SLURM_GPUS_ON_NODE",
    "SLURM_GPUS_PER_SOCKET",
    "SLURM_GPUS_PER_TASK",
    "SLURM_HET_SIZE",
    "SLURM_JOB_ACCOUNT",
    "SLURM_JOB_CONSTRAINTS",
    "SLURM_JOB_DEPENDENCY",
    "SLURM_JOB_END_TIME",
    "SLURM_JOB_GPUS",
    "SLURM_JOB_LICENSES",
    "SLURM_JOB_RESERVATION",
    "SLURM_MEM_PER_CPU",
    "SLURM_MEM_PER_GPU",
    "SLURM_MEM_PER_NODE",
    "SLURM_NPROCS",
    "SLURM_NTASKS",
    "SLURM_NTASKS_PER_CORE",
    "SLURM_NTASKS_PER_GPU",
    "SLURM_NTASKS_PER_NODE",
    "SLURM_NTASKS_PER_SOCKET",
    "SLURM_OVERCOMMIT",
    "SLURM_RESTART_COUNT",
    "SLURM_STEPID",
    "SLURM_STEP_GPUS",
    "SLURM_STEP_ID",
    "SLURM_STEP_NODELIST",
    "SLURM_STEP_NUM_NODES",
    "SLURM_STEP_NUM_TASKS",
    "SLURM_STEP_RESV_PORTS",
    "SLURM_STEP_TASKS_PER_NODE",
    "SLURM_CPU_BIND",
    "SLURM_CPU_BIND_LIST",
    "SLURM_CPU_BIND_TYPE",
    "SLURM_CPU_BIND_VERBOSE",
    "SLURM_MEM_BIND",
    "SLURM_MEM_BIND_LIST",
    "SLURM_MEM_BIND_TYPE",
    "SLURM_MEM_BIND_VERBOSE",
    "SLURM_THREADS_PER_CORE",
    "SLURM_TRES_PER_TASK",
    "SLURM_UMASK",
];
/// A job without a limit is said to end a year after its start, as in Slurm.
const YEAR_SECONDS: i64 = 365 * 24 * 3600;

/// The NAME=value entries that describe one component, and no node in particular.
pub(crate) fn of_component(site: &Site, job: &Job) -> Vec<String> {
    component(site, job).into_entries()
}

/// What salloc sets: the leader's, each component's again under its group's name, and those for `mpirun`.
pub(crate) fn of_allocation(site: &Site, jobs: &JobTable, leader: &Job) -> Vec<String> {
    allocation(site, jobs, leader).into_entries()
}

fn component(site: &Site, job: &Job) -> Variables {
    let mut variables = Variables::for_job();
    identity(&mut variables, site, job);
    array(&mut variables, job);
    options(&mut variables, job);
    layout(&mut variables, job);
    let of_buffer = job.buffer().into_iter().flat_map(|buffer| &buffer.variables).filter_map(|it| it.split_once('='));
    of_buffer.for_each(|(name, value)| variables.set(name, value));
    variables
}

fn allocation(site: &Site, jobs: &JobTable, leader: &Job) -> Variables {
    let mut variables = component(site, leader);
    variables.set_some("SLURM_HET_SIZE", leader.status.het.map(|het| het.size));
    let family = leader.family().filter(|_| leader.status.het.is_some());
    for job in family.filter_map(|id| jobs.get(id)).filter(|job| job.has_started()) {
        let Some(het) = job.status.het else { continue };
        for (name, value) in component(site, job).entries().filter_map(|entry| entry.split_once('=')) {
            variables.set(&format!("{name}_HET_GROUP_{}", het.offset), value);
        }
    }
    let is_wanted = |(name, _): &&(&str, &str)| !(site.config.leaves_hydra_alone && name.contains("HYDRA"));
    leader.request.launcher_variables().filter(is_wanted).for_each(|(name, value)| variables.set(name, value));
    variables
}

pub(super) fn of_script(site: &Site, jobs: &JobTable, job: &Job) -> Variables {
    let mut variables = allocation(site, jobs, job);
    variables.set("ENVIRONMENT", "BATCH");
    if let Some(share) = job.status.allocation.as_ref().and_then(|allocation| allocation.batch()) {
        if let Some(node) = site.inventory.index(&share.node) {
            variables.describe_share(&site.nodes[node], share, "SLURM_JOB_GPUS");
            describe_switches(&mut variables, site, &share.node);
        }
        for name in ["SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID", "SLURM_GTIDS"] {
            variables.set(name, 0);
        }
    }
    variables
}

/// The names to take out of the submitter's environment.
pub(crate) fn inherited(job: &Job) -> Vec<String> {
    DESCRIPTIVE.iter().filter(|_| job.request.submitted_from_job).map(|name| (*name).to_owned()).collect()
}

fn identity(variables: &mut Variables, site: &Site, job: &Job) {
    let (request, status) = (&job.request, &job.status);
    variables.set("SLURM_CLUSTER_NAME", &site.config.cluster_name);
    variables.set("SLURM_JOB_ID", job.id());
    variables.set("SLURM_JOBID", job.id());
    variables.set("SLURM_JOB_NAME", &request.name);
    variables.set("SLURM_JOB_PARTITION", &status.partition);
    variables.set("SLURM_JOB_USER", &request.user_name);
    variables.set("SLURM_JOB_UID", request.uid());
    variables.set("SLURM_JOB_GID", request.gid());
    variables.set_text("SLURM_JOB_ACCOUNT", &request.account);
    variables.set_text("SLURM_JOB_QOS", &request.qos);
    variables.set_text("SLURM_JOB_RESERVATION", &request.reservation);
    variables.set("SLURM_SUBMIT_DIR", &request.submit_dir);
    variables.set("SLURM_SUBMIT_HOST", &request.submit_host);
    variables.set_some("SLURM_JOB_START_TIME", status.start_time);
    variables.set_some("SLURM_JOB_END_TIME", status.end_time.or(status.start_time.map(|start| start + YEAR_SECONDS)));
    variables.set_some("SLURM_RESTART_COUNT", Some(status.attempt).filter(|attempt| *attempt > 0));
    variables.set_text("SLURM_JOB_DEPENDENCY", &request.dependency);
}

fn array(variables: &mut Variables, job: &Job) {
    let Some(indexes) = job.request.indexes() else { return };
    variables.set("SLURM_ARRAY_JOB_ID", job.submitted_id());
    variables.set_some("SLURM_ARRAY_TASK_ID", job.task());
    variables.set_some("SLURM_ARRAY_TASK_MIN", indexes.first());
    variables.set_some("SLURM_ARRAY_TASK_MAX", indexes.last());
    variables.set("SLURM_ARRAY_TASK_STEP", indexes.step());
    variables.set("SLURM_ARRAY_TASK_COUNT", indexes.len());
}

/// Those that repeat an option, and are set only if it was given.
fn options(variables: &mut Variables, job: &Job) {
    let shape = job.request.shape();
    let counts_tasks = shape.tasks.or(shape.tasks_per_node).or(shape.tasks_per_gpu).is_some();
    let tasks = job.status.allocation.as_ref().filter(|_| counts_tasks).map(|allocation| allocation.tasks());
    variables.set_some("SLURM_NTASKS", tasks);
    variables.set_some("SLURM_NPROCS", tasks);
    variables.set_some("SLURM_CPUS_PER_TASK", shape.cpus_per_task);
    variables.set_some("SLURM_CPUS_PER_GPU", shape.cpus_per_gpu);
    variables.set_some("SLURM_NTASKS_PER_NODE", shape.tasks_per_node);
    variables.set_some("SLURM_NTASKS_PER_SOCKET", shape.tasks_per_socket);
    variables.set_some("SLURM_NTASKS_PER_CORE", shape.tasks_per_core);
    variables.set_some("SLURM_NTASKS_PER_GPU", shape.tasks_per_gpu);
    variables.set_some("SLURM_THREADS_PER_CORE", shape.threads_per_core);
    variables.set_some("SLURM_OVERCOMMIT", shape.overcommit.then_some(1));
    variables.describe_distribution(&shape.distribution);
    variables.set_text("SLURM_JOB_CONSTRAINTS", &shape.constraint);
    variables
        .set_text("SLURM_JOB_LICENSES", &list(shape.licenses.iter().map(|it| format!("{}:{}", it.name, it.count))));
    variables.set_text("SLURM_TRES_PER_TASK", &gres::format_per_task(shape));
    if let Some(memory) = job.status.memory {
        let name = match memory.scope() {
            MemoryScope::Node => "SLURM_MEM_PER_NODE",
            MemoryScope::Cpu => "SLURM_MEM_PER_CPU",
            MemoryScope::Gpu => "SLURM_MEM_PER_GPU",
        };
        // A job that got whole nodes' memory by default asked for none.
        variables.set_some(name, Some(memory.mib).filter(|mib| *mib > 0 || shape.memory.is_some()));
    }
    let scopes = [
        ("SLURM_GPUS", GresScope::Job),
        ("SLURM_GPUS_PER_SOCKET", GresScope::Socket),
        ("SLURM_GPUS_PER_TASK", GresScope::Task),
    ];
    for (name, scope) in scopes {
        let gpus = shape.gres.iter().filter(|gres| gres.name == "gpu" && gres.scope() == scope);
        let typed =
            gpus.map(|it| if it.kind.is_empty() { it.count.to_string() } else { format!("{}:{}", it.kind, it.count) });
        variables.set_text(name, &list(typed));
    }
}

fn layout(variables: &mut Variables, job: &Job) {
    let (shares, nodes) = (job.shares(), job.node_list());
    variables.set("SLURM_JOB_NODELIST", &nodes);
    variables.set("SLURM_NODELIST", &nodes);
    variables.set("SLURM_JOB_NUM_NODES", shares.len());
    variables.set("SLURM_NNODES", shares.len());
    variables.set("SLURM_JOB_CPUS_PER_NODE", with_repeats(shares.iter().map(|share| share.cpus.len() as u32)));
    variables.set("SLURM_TASKS_PER_NODE", with_repeats(shares.iter().map(|share| share.tasks)));
}

/// The switches above the node, from the top down.
fn describe_switches(variables: &mut Variables, site: &Site, node: &String) {
    let above =
        site.config.selection.switches.iter().filter(|it| (it.level == 0 || !it.is_block) && it.nodes.contains(node));
    let by_level: std::collections::BTreeMap<_, _> = above.map(|switch| (switch.level, switch)).collect();
    if !by_level.is_empty() {
        let path = |word: fn(&drover_model::Switch) -> &str| {
            by_level.values().rev().map(|it| word(it)).collect::<Vec<_>>().join(".")
        };
        variables.set("SLURM_TOPOLOGY_ADDR", format!("{}.{node}", path(|switch| &switch.name)));
        variables.set(
            "SLURM_TOPOLOGY_ADDR_PATTERN",
            path(|switch| if switch.is_block { "block" } else { "switch" }) + ".node",
        );
    }
}
