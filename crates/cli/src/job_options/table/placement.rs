//! Where a job may run.

use drover_model::Sharing;

use super::{Section, Shared, flag, value};
use crate::job_options::{BAD_USAGE, JobOptions, hosts, put};

impl<T: 'static> Shared<T> {
    pub const PLACEMENT: Section<T> = &[
        value("partition", "LIST", "partitions in which it may run", |job, value| {
            put(&mut job.request.partitions, value.text()?.split_terminator(',').map(str::to_owned).collect::<Vec<_>>())
        })
        .short('p')
        .env(&["SBATCH_PARTITION"]),
        value("constraint", "FEATURES", "features that its nodes must have", |job, value| {
            put(&mut job.resources.constraint, value.text()?)
        })
        .short('C')
        .env(&["SBATCH_CONSTRAINT"]),
        value("prefer", "FEATURES", "features to use if such nodes are free", |job, value| {
            put(&mut job.resources.prefer, value.text()?)
        }),
        value("nodelist", "NODES", "nodes to use, or a file of them", |job, value| {
            put(&mut job.resources.required_nodes, hosts::read_hosts(value.text()?)?)
        })
        .short('w'),
        value("nodefile", "FILE", "a file of nodes to use", |job, value| {
            put(
                &mut job.resources.required_nodes,
                hosts::read_host_file(value.text()?).map_err(|error| error.code(BAD_USAGE))?,
            )
        })
        .short('F'),
        value("switches", "N[@TIME]", "span at most this many switches, waiting up to TIME for that", |job, value| {
            let invalid = |why| crate::common::Error::new("Invalid --switches specification", why).code(BAD_USAGE);
            let (count, wait) = crate::job_options::read_switches(value.text()?).map_err(invalid)?;
            job.resources.switch_wait_seconds = wait.or(job.resources.switch_wait_seconds);
            put(&mut job.resources.max_switches, Some(count))
        })
        .env(&["SBATCH_REQ_SWITCH"]),
        value("exclude", "NODES", "nodes to avoid, or a file of them", |job, value| {
            put(&mut job.resources.excluded_nodes, hosts::read_hosts(value.text()?)?)
        })
        .short('x'),
        flag(
            "exclusive",
            "share no node with other jobs, or other users. Unlike Slurm: mcs and topo mean whole nodes",
            JobOptions::set_exclusive,
        )
        .optionally_taking("user")
        .env(&["SBATCH_EXCLUSIVE"]),
        flag("oversubscribe", "allow other jobs on its CPUs, where the partition does", |job, _| {
            put(&mut job.resources.sharing, Sharing::Oversubscribe)
        })
        .short('s'),
        flag("overcommit", "allow more tasks than CPUs", |job, _| put(&mut job.resources.overcommit, true))
            .short('O')
            .env(&["SBATCH_OVERCOMMIT"]),
        flag("reboot", "reboot its nodes first; for administrators", |job, _| put(&mut job.resources.reboot, true)),
        flag("contiguous", "use neighbouring nodes", |job, _| put(&mut job.resources.contiguous, true)),
        flag("spread-job", "use as many nodes as possible", |job, _| put(&mut job.resources.spread, true))
            .env(&["SBATCH_SPREAD_JOB"]),
        flag("use-min-nodes", "use as few nodes as -N allows", |job, _| put(&mut job.resources.use_min_nodes, true))
            .env(&["SBATCH_USE_MIN_NODES"]),
        value(
            "distribution",
            "METHOD",
            "how tasks are dealt to nodes, sockets and cores",
            JobOptions::set_distribution,
        )
        .short('m')
        .env(&["SBATCH_DISTRIBUTION"]),
        value("sockets-per-node", "N", "fewest sockets in a node", |job, value| {
            put(&mut job.resources.sockets_per_node, value.least_in(value.text()?)?)
        }),
        value("cores-per-socket", "N", "fewest cores in a socket", |job, value| {
            put(&mut job.resources.cores_per_socket, value.least_in(value.text()?)?)
        }),
        value("threads-per-core", "N", "threads to use in each core", |job, value| {
            put(&mut job.resources.threads_per_core, value.least_in(value.text()?)?)
        })
        .env(&["SBATCH_THREADS_PER_CORE"]),
        value("extra-node-info", "S[:C[:T]]", "the three above at once", JobOptions::set_node_layout).short('B'),
        value("hint", "HINT", "compute_bound, memory_bound, multithread or nomultithread", JobOptions::set_hint)
            .env(&["SLURM_HINT", "SBATCH_HINT"]),
        value(
            "mem-bind",
            "TYPE",
            "memory binding for the job's steps. Unlike Slurm: srun refuses sort",
            JobOptions::set_memory_binding,
        )
        .env(&["SBATCH_MEM_BIND"]),
        value("gpu-bind", "TYPE", "GPU binding for the job's steps", |job, value| {
            job.pass_to_steps("SLURM_GPU_BIND", value)
        })
        .env(&["SBATCH_GPU_BIND"]),
        value("tres-bind", "LIST", "resource binding for the job's steps", |job, value| {
            job.pass_to_steps("SLURM_TRES_BIND", value)
        })
        .env(&["SBATCH_TRES_BIND"]),
    ];
}
