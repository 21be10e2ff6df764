//! The columns for jobs.

use drover_model::text::{gres, licenses};
use drover_model::{GresScope, Stream};

use super::{Context, values};
use crate::squeue::rows::JobRow;
use crate::table::{Catalogue, Cell, Field};

pub type JobValue = for<'a> fn(JobRow<'a>, &'a Context<'a>) -> Cell<'a>;

pub const JOB_FIELDS: Catalogue<JobValue> =
    Catalogue { noun: "job", groups: &[IDENTITY, PROGRESS, TIMES, RESOURCES, FILES, UNUSED], separator: |_| "|" };

const fn field(letter: char, name: &'static str, header: &'static str, value: JobValue) -> Field<JobValue> {
    Field { letter, name, header, value }
}

#[rustfmt::skip]
const IDENTITY: &[Field<JobValue>] = &[
    field('i', "JobArrayID", "JOBID", values::id),
    field('A', "JobID", "JOBID", |row, _| Cell::number(row.job.id())),
    field('F', "ArrayJobID", "ARRAY_JOB_ID", |row, _| Cell::number(row.job.submitted_id())),
    field('K', "ArrayTaskID", "ARRAY_TASK_ID", values::task),
    field('j', "Name", "NAME", |row, _| Cell::text(&row.job.request.name)),
    field('u', "UserName", "USER", |row, _| Cell::text(&row.job.request.user_name)),
    field('U', "UserID", "UID", |row, _| Cell::number(row.job.request.uid())),
    field('g', "GroupName", "GROUP", |row, _| Cell::text(&row.job.request.group_name)),
    field('G', "GroupID", "GROUP", |row, _| Cell::number(row.job.request.gid())),
    field('P', "Partition", "PARTITION", |row, _| values::partition(row.job, row.partition)),
    field('a', "Account", "ACCOUNT", |row, _| Cell::or_null(&row.job.request.account)),
    field('q', "QOS", "QOS", |row, _| Cell::or_null(&row.job.request.qos)),
    field('w', "WCKey", "WCKEY", |row, _| Cell::or_null(&row.job.request.wckey)),
    field('v', "Reservation", "RESERVATION", |row, _| Cell::or_null(&row.job.request.reservation)),
    field('k', "Comment", "COMMENT", |row, _| Cell::or_null(&row.job.request.comment)),
    field(' ', "admin_comment", "ADMIN_COMMENT", |row, _| Cell::or_null(&row.job.request.admin_comment)),
    field(' ', "Cluster", "CLUSTER", |_, context| Cell::text(&context.site.cluster)),
    field(' ', "AllocNodes", "ALLOC_NODES", |row, _| Cell::or_null(&row.job.request.submit_host)),
    field(' ', "AllocSID", "ALLOC_SID", |row, _| Cell::number(row.job.request.submit_session)),
    field(' ', "BatchFlag", "BATCH_FLAG", |row, _| Cell::Number(row.job.has_script().into())),
];

#[rustfmt::skip]
const PROGRESS: &[Field<JobValue>] = &[
    field(' ', "BurstBuffer", "BURST_BUFFER", |row, _| values::unless_empty(row.job.buffer_directives().replace('\n', " "))),
    field(' ', "BurstBufferState", "BURST_BUFFER_STATE", |row, _| values::unless_empty(row.job.buffer_state().to_owned())),
    field(' ', "system_comment", "SYSTEM_COMMENT", |row, _| values::unless_empty(row.job.buffer_complaint())),
    field('t', "StateCompact", "ST", |row, _| Cell::text(row.job.listed_state().short_name())),
    field('T', "State", "STATE", |row, _| Cell::text(row.job.listed_state().name())),
    field('r', "Reason", "REASON", |row, _| Cell::or(&row.job.status.reason, "None")),
    field('R', "ReasonList", "NODELIST(REASON)", |row, _| values::nodes_or_reason(row.job)),
    field('N', "NodeList", "NODELIST", |row, _| values::nodes(row.job)),
    field('B', "BatchHost", "EXEC_HOST", |row, _| Cell::text(row.job.batch_host().unwrap_or("n/a"))),
    field('Y', "SchedNodes", "SCHEDNODES", |row, _| Cell::or_null(&row.job.status.planned_nodes)),
    field('E', "Dependency", "DEPENDENCY", |row, _| Cell::or_null(row.job.status.dependency.as_ref().map(ToString::to_string).unwrap_or_default())),
    field('p', "Priority", "PRIORITY", values::priority_fraction),
    field('Q', "PriorityLong", "PRIORITY", |row, context| Cell::ranked(values::priority_rank(row, context), row.job.status.priority.to_string())),
    field('y', "Nice", "NICE", |row, _| Cell::number(row.job.request.nice)),
    field(' ', "Requeue", "REQUEUE", |row, _| Cell::number(row.job.status.requeue)),
    field(' ', "RestartCnt", "RESTART_COUNT", |row, _| Cell::number(row.job.status.attempt)),
    field(' ', "exit_code", "EXIT_CODE", |row, _| Cell::text(row.job.status.exit.unwrap_or_default().to_string())),
    field(' ', "DerivedEC", "DERIVED_EC", |row, _| Cell::text(row.job.status.derived_exit.unwrap_or_default().to_string())),
];

#[rustfmt::skip]
const TIMES: &[Field<JobValue>] = &[
    field('V', "SubmitTime", "SUBMIT_TIME", |row, _| Cell::Time(row.job.status.submit_time)),
    field('S', "StartTime", "START_TIME", |row, context| values::start(row.job, context)),
    field('e', "EndTime", "END_TIME", |row, _| values::end(row.job)),
    field('M', "TimeUsed", "TIME", |row, context| Cell::Seconds(row.job.elapsed(context.site.now))),
    field('l', "TimeLimit", "TIME_LIMIT", |row, _| Cell::limit(row.job.status.time_limit, "UNLIMITED")),
    field('L', "TimeLeft", "TIME_LEFT", |row, context| values::time_left(row.job, context)),
    field(' ', "MinTime", "TIME_MIN", |row, _| Cell::limit(row.job.request.time_min.unwrap_or(0), "UNLIMITED")),
    field(' ', "EligibleTime", "ELIGIBLE_TIME", |row, _| Cell::time(row.job.status.eligible_time)),
    field(' ', "AccrueTime", "ACCRUE_TIME", |row, _| Cell::time(row.job.accrue_time())),
    field(' ', "Deadline", "DEADLINE", |row, _| Cell::time(row.job.request.deadline)),
    field(' ', "PendingTime", "PENDING_TIME", |row, context| values::pending_seconds(row.job, context)),
    // A waiting job is weighed at every event, so its last evaluation is never older than the listing.
    field(' ', "LastSchedEval", "LAST_SCHED_EVAL", |row, context| Cell::Time(row.job.status.start_time.filter(|_| row.job.has_started()).unwrap_or(context.site.now))),
];

#[rustfmt::skip]
const RESOURCES: &[Field<JobValue>] = &[
    field('D', "NumNodes", "NODES", |row, _| Cell::number(row.job.node_count())),
    field('C', "NumCPUs", "CPUS", |row, _| Cell::number(row.job.cpu_count())),
    field('c', "MinCpus", "MIN_CPUS", |row, _| Cell::number(row.job.min_cpus_per_node())),
    field('m', "MinMemory", "MIN_MEMORY", |row, context| values::size(row.job.status.memory.unwrap_or_default().mib, context)),
    field('d', "MinTmpDisk", "MIN_TMP_DISK", |row, context| values::size(row.job.request.shape().tmp_disk_mib, context)),
    field('f', "Feature", "FEATURES", |row, _| Cell::or_null(&row.job.request.shape().constraint)),
    field('n', "ReqNodes", "REQ_NODES", |row, _| Cell::text(&row.job.request.shape().required_nodes)),
    field('x', "ExcNodes", "EXC_NODES", |row, _| Cell::text(&row.job.request.shape().excluded_nodes)),
    field('h', "OverSubscribe", "OVER_SUBSCRIBE", |row, _| Cell::text(values::sharing(row.job))),
    field('O', "Contiguous", "CONTIGUOUS", |row, _| Cell::number(row.job.request.shape().contiguous)),
    field('H', "Sockets", "SOCKETS_PER_NODE", |row, _| Cell::number_or(row.job.request.shape().sockets_per_node, "*")),
    field('I', "Cores", "CORES_PER_SOCKET", |row, _| Cell::number_or(row.job.request.shape().cores_per_socket, "*")),
    field('J', "Threads", "THREADS_PER_CORE", |row, _| Cell::number_or(row.job.request.shape().threads_per_core, "*")),
    field('z', "SCT", "S:C:T", |row, _| Cell::text(values::topology(row.job))),
    field('W', "Licenses", "LICENSES", |row, _| Cell::or_null(licenses::format(&row.job.request.shape().licenses))),
    field('b', "tres-per-node", "TRES_PER_NODE", |row, _| values::gres(row.job, GresScope::Node)),
    field(' ', "Gres", "TRES_PER_NODE", |row, _| values::gres(row.job, GresScope::Node)),
    field(' ', "tres-per-job", "TRES_PER_JOB", |row, _| values::gres(row.job, GresScope::Job)),
    field(' ', "tres-per-socket", "TRES_PER_SOCKET", |row, _| values::gres(row.job, GresScope::Socket)),
    field(' ', "tres-per-task", "TRES_PER_TASK", |row, _| Cell::or(gres::format_per_task(row.job.request.shape()), "N/A")),
    field(' ', "tres-alloc", "TRES_ALLOC", |row, context| values::tres(row.job, context)),
    field(' ', "tres", "TRES_ALLOC", |row, context| values::tres(row.job, context)),
    field(' ', "cpus-per-tres", "CPUS_PER_TRES", |row, _| values::per_gpu(row.job.request.shape().cpus_per_gpu.map(u64::from))),
    field(' ', "mem-per-tres", "MEM_PER_TRES", |row, _| values::per_gpu(values::memory_per_gpu(row.job))),
    field(' ', "LicensesAlloc", "LICENSES_ALLOC", |row, _| if row.job.has_started() { Cell::or_null(licenses::format(&row.job.request.shape().licenses)) } else { Cell::Null }),
    field(' ', "Prefer", "PREFER", |row, _| Cell::or_null(&row.job.request.shape().prefer)),
    field(' ', "NumTasks", "TASKS", |row, _| Cell::number(row.job.task_count())),
    field(' ', "MaxCPUs", "MAX_CPUS", |row, _| Cell::number(row.job.cpu_count())),
    field(' ', "MaxNodes", "MAX_NODES", |row, _| Cell::number(row.job.request.shape().max_nodes.filter(|_| !row.job.has_started()).unwrap_or(row.job.node_count()))),
    field(' ', "cpus-per-task", "CPUS_PER_TASK", |row, _| Cell::number(row.job.request.shape().cpus_per_task.unwrap_or(1))),
    field(' ', "NTPerNode", "NTASKS_PER_NODE", |row, _| Cell::number(row.job.request.shape().tasks_per_node.unwrap_or(0))),
    field(' ', "NTPerSocket", "NTASKS_PER_SOCKET", |row, _| Cell::number_or(row.job.request.shape().tasks_per_socket, "N/A")),
    field(' ', "NTPerCore", "NTASKS_PER_CORE", |row, _| Cell::number_or(row.job.request.shape().tasks_per_core, "N/A")),
];

#[rustfmt::skip]
const FILES: &[Field<JobValue>] = &[
    field('o', "Command", "COMMAND", |row, _| Cell::or_null(&row.job.request.command)),
    field('Z', "WorkDir", "WORK_DIR", |row, _| Cell::text(&row.job.request.work_dir)),
    field(' ', "STDIN", "STDIN", |row, context| values::path(row.job, Stream::Input, context)),
    field(' ', "STDOUT", "STDOUT", |row, context| values::path(row.job, Stream::Output, context)),
    field(' ', "STDERR", "STDERR", |row, context| values::path(row.job, Stream::Error, context)),
];

/// Features that no job can have, each with what Slurm prints for a job that does not use it.
#[rustfmt::skip]
const UNUSED: &[Field<JobValue>] = &[
    field('s', "SLUID", "SLUID", |_, _| Cell::text("N/A")),
    field('X', "CoreSpec", "CORE_SPEC", |_, _| Cell::text("N/A")),
    field(' ', "AssocID", "ASSOC_ID", |row, _| Cell::Number(row.job.request.association_id.into())),
    field(' ', "BoardsPerNode", "BOARDS_PER_NODE", |_, _| Cell::Number(0)),
    field(' ', "ClusterFeature", "CLUSTER_FEATURES", |_, _| Cell::Null),
    field(' ', "Container", "CONTAINER", |_, _| Cell::Null),
    field(' ', "ContainerID", "CONTAINER_ID", |_, _| Cell::Null),
    field(' ', "CronJob", "CRON_JOB", |row, _| Cell::text(if row.job.request.cron.is_some() { "Yes" } else { "No" })),
    field(' ', "DelayBoot", "DELAY_BOOT", |_, _| Cell::Seconds(0)),
    field(' ', "HetJobID", "HET_JOB_ID", |row, _| Cell::number_or(row.job.status.het.map(|het| het.leader), "N/A")),
    field(' ', "HetJobIDSet", "HET_JOB_ID_SET", |row, _| Cell::text(row.job.het_id_set().unwrap_or_else(|| "N/A".to_owned()))),
    field(' ', "HetJobOffset", "HET_JOB_OFFSET", |row, _| Cell::number_or(row.job.status.het.map(|het| het.offset), "N/A")),
    field(' ', "MCSLabel", "MCSLABEL", |_, _| Cell::Null),
    field(' ', "Network", "NETWORK", |_, _| Cell::Null),
    field(' ', "NTPerBoard", "NTASKS_PER_BOARD", |_, _| Cell::Number(0)),
    field(' ', "Origin", "ORIGIN", |_, _| Cell::text("NA")),
    field(' ', "OriginRaw", "ORIGIN_RAW", |_, _| Cell::text("NA")),
    field(' ', "PreemptTime", "PREEMPT_TIME", |row, _| Cell::time(row.job.status.preemption.map(|it| it.time))),
    field(' ', "Profile", "PROFILE", |_, _| Cell::text("NotSet")),
    field(' ', "Reboot", "REBOOT", |row, _| Cell::number(row.job.request.shape().reboot)),
    field(' ', "ReqSwitch", "REQ_SWITCH", |row, _| Cell::number(row.job.request.shape().max_switches.unwrap_or_default())),
    field(' ', "ResizeTime", "RESIZE_TIME", |_, _| Cell::NO_TIME),
    field(' ', "SegmentSize", "SEGMENT_SIZE", |_, _| Cell::text("N/A")),
    field(' ', "SiblingsActive", "ACTIVE_SIBLINGS", |_, _| Cell::text("NA")),
    field(' ', "SiblingsActiveRaw", "ACTIVE_SIBLINGS_RAW", |_, _| Cell::text("NA")),
    field(' ', "SiblingsViable", "VIABLE_SIBLINGS", |_, _| Cell::text("NA")),
    field(' ', "SiblingsViableRaw", "VIABLE_SIBLINGS_RAW", |_, _| Cell::text("NA")),
    field(' ', "SPerBoard", "SOCKETS_PER_BOARD", |_, _| Cell::Number(0)),
    field(' ', "tres-bind", "TRES_BIND", |_, _| Cell::text("N/A")),
    field(' ', "tres-freq", "TRES_FREQ", |_, _| Cell::text("N/A")),
    field(' ', "Wait4Switch", "WAIT4SWITCH", |row, _| Cell::Seconds(row.job.request.shape().switch_wait_seconds.unwrap_or_default().into())),
];
