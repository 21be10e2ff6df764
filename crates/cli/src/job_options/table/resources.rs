//! How much a job needs.

use drover_model::MemoryScope;

use super::{Section, Shared, value};
use crate::job_options::{JobOptions, put};

impl<T: 'static> Shared<T> {
    pub const RESOURCES: Section<T> = &[
        value(
            "nodes",
            "MIN[-MAX]",
            "number of nodes. Unlike Slurm: of several sizes, the smallest is taken",
            JobOptions::set_nodes,
        )
        .short('N'),
        value("ntasks", "N", "number of tasks", |job, value| put(&mut job.resources.tasks, value.count()?)).short('n'),
        value("cpus-per-task", "N", "CPUs for each task", |job, value| {
            put(&mut job.resources.cpus_per_task, value.count()?)
        })
        .short('c'),
        value("ntasks-per-node", "N", "tasks on each node", |job, value| {
            put(&mut job.resources.tasks_per_node, value.count()?)
        })
        .aliases(&["tasks-per-node"]),
        value("ntasks-per-socket", "N", "most tasks on a socket", |job, value| {
            put(&mut job.resources.tasks_per_socket, value.count()?)
        }),
        value("ntasks-per-core", "N", "most tasks on a core", |job, value| {
            put(&mut job.resources.tasks_per_core, value.count()?)
        }),
        value("ntasks-per-gpu", "N", "tasks for each GPU", |job, value| {
            put(&mut job.resources.tasks_per_gpu, value.count()?)
        }),
        value("mincpus", "N", "fewest CPUs on each node", |job, value| {
            put(&mut job.resources.min_cpus_per_node, value.count()?)
        }),
        value("mem", "SIZE", "memory on each node; 0 is all of it", |job, value| {
            job.set_memory(value, MemoryScope::Node)
        })
        .env(&["SBATCH_MEM_PER_NODE"]),
        value("mem-per-cpu", "SIZE", "memory for each CPU", |job, value| job.set_memory(value, MemoryScope::Cpu))
            .env(&["SBATCH_MEM_PER_CPU"]),
        value("mem-per-gpu", "SIZE", "memory for each GPU", |job, value| job.set_memory(value, MemoryScope::Gpu))
            .env(&["SBATCH_MEM_PER_GPU"]),
        value("tmp", "SIZE", "least temporary disk on each node", |job, value| {
            put(&mut job.resources.tmp_disk_mib, value.mib()?)
        }),
        value("gres", "LIST", "generic resources on each node, such as gpu:a100:2", JobOptions::set_gres)
            .env(&["SBATCH_GRES"]),
        value("gpus", "[TYPE:]N", "GPUs in all", |job, value| put(&mut job.lists.gpus, value.label()))
            .short('G')
            .env(&["SBATCH_GPUS"]),
        value("gpus-per-node", "[TYPE:]N", "GPUs on each node", |job, value| {
            put(&mut job.lists.gpus_per_node, value.label())?;
            job.pass_to_steps("SLURM_GPUS_PER_NODE", value)
        })
        .env(&["SBATCH_GPUS_PER_NODE"]),
        value("gpus-per-socket", "[TYPE:]N", "GPUs on each socket", |job, value| {
            put(&mut job.lists.gpus_per_socket, value.label())
        })
        .env(&["SBATCH_GPUS_PER_SOCKET"]),
        value("gpus-per-task", "[TYPE:]N", "GPUs for each task", |job, value| {
            put(&mut job.lists.gpus_per_task, value.label())
        })
        .env(&["SBATCH_GPUS_PER_TASK"]),
        value("cpus-per-gpu", "N", "CPUs for each GPU", |job, value| {
            put(&mut job.resources.cpus_per_gpu, value.count()?)
        })
        .env(&["SBATCH_CPUS_PER_GPU"]),
        value("tres-per-task", "LIST", "resources for each task, such as cpu=4,gres/gpu=1", |job, value| {
            put(&mut job.lists.tres_per_task, value.text()?)
        })
        .env(&["SBATCH_TRES_PER_TASK"]),
        value(
            "licenses",
            "LIST",
            "licences, such as matlab:2. Unlike Slurm: a choice with | is refused",
            |job, value| put(&mut job.lists.licenses, value.text()?),
        )
        .short('L'),
    ];
}
