//! The columns for steps.

use drover_model::{JobState, Stream, UNLIMITED};

use super::{Context, values};
use crate::squeue::rows::StepRow;
use crate::table::{Catalogue, Cell, Field};

pub type StepValue = for<'a> fn(&'a StepRow<'a>, &'a Context<'a>) -> Cell<'a>;

pub const STEP_FIELDS: Catalogue<StepValue> =
    Catalogue { noun: "job step", groups: &[USED, UNUSED], separator: |_| "|" };

const fn field(letter: char, name: &'static str, header: &'static str, value: StepValue) -> Field<StepValue> {
    Field { letter, name, header, value }
}

#[rustfmt::skip]
const USED: &[Field<StepValue>] = &[
    field('i', "StepID", "STEPID", |row, _| id(row)),
    field('j', "StepName", "NAME", |row, _| Cell::text(&row.step.name)),
    field(' ', "Name", "NAME", |row, _| Cell::text(&row.step.name)),
    field(' ', "StepState", "STATE", |row, _| Cell::text(row.step.state().name())),
    field(' ', "JobID", "JOB_ID", |row, _| Cell::number(row.job.id())),
    field(' ', "ArrayJobID", "ARRAY_JOB_ID", |row, _| Cell::number(row.job.status.array.as_ref().map_or(0, |part| part.job))),
    field(' ', "ArrayTaskID", "ARRAY_TASK_ID", |row, _| Cell::number_or(row.job.task(), "N/A")),
    field(' ', "Cluster", "CLUSTER", |_, context| Cell::text(&context.site.cluster)),
    field('u', "UserName", "USER", |row, _| Cell::text(&row.job.request.user_name)),
    field('U', "UserID", "UID", |row, _| Cell::number(row.job.request.uid())),
    field('P', "Partition", "PARTITION", |row, _| values::partition(row.job, None)),
    field('N', "Nodes", "NODELIST", |row, _| Cell::Hosts { first: &row.step.nodes, list: row.step.nodes.clone() }),
    field('A', "NumTasks", "TASKS", |row, _| Cell::number(row.step.tasks)),
    field(' ', "NumCPUs", "NUM_CPUS", |row, _| Cell::number(row.step.cpus)),
    field('S', "StartTime", "START_TIME", |row, _| if row.step.state() == JobState::Pending { Cell::text("N/A") } else { Cell::Time(row.step.start_time) }),
    field('M', "TimeUsed", "TIME", |row, context| Cell::Seconds(row.step.elapsed(context.site.now))),
    field('l', "TimeLimit", "TIME_LIMIT", |row, _| Cell::limit(row.step.time_limit.unwrap_or(UNLIMITED), "UNLIMITED")),
    field(' ', "ResvPort", "RESERVED_PORTS", |row, _| Cell::or_null(&row.step.ports)),
    field(' ', "STDIN", "STDIN", |row, context| values::path(row.job, Stream::Input, context)),
    field(' ', "STDOUT", "STDOUT", |row, context| values::path(row.job, Stream::Output, context)),
    field(' ', "STDERR", "STDERR", |row, context| values::path(row.job, Stream::Error, context)),
];

/// What the controller does not keep of a step.
#[rustfmt::skip]
const UNUSED: &[Field<StepValue>] = &[
    field('b', "tres-per-node", "TRES_PER_NODE", |_, _| Cell::Null),
    field(' ', "tres-per-job", "TRES_PER_STEP", |_, _| Cell::Null),
    field(' ', "tres-per-step", "TRES_PER_STEP", |_, _| Cell::Null),
    field(' ', "tres-per-socket", "TRES_PER_SOCKET", |_, _| Cell::Null),
    field(' ', "tres-per-task", "TRES_PER_TASK", |_, _| Cell::Null),
    field(' ', "tres-bind", "TRES_BIND", |_, _| Cell::Null),
    field(' ', "tres-freq", "TRES_FREQ", |_, _| Cell::Null),
    field(' ', "cpus-per-tres", "CPUS_PER_TRES", |_, _| Cell::Null),
    field(' ', "mem-per-tres", "MEM_PER_TRES", |_, _| Cell::Null),
    field(' ', "Container", "CONTAINER", |_, _| Cell::Null),
    field(' ', "ContainerID", "CONTAINER_ID", |_, _| Cell::Null),
    field(' ', "CPUFreq", "CPU_FREQ", |_, _| Cell::text("0-0:0")),
    field(' ', "Network", "NETWORK", |_, _| Cell::Null),
];

fn id<'a>(StepRow { job, step }: &StepRow<'_>) -> Cell<'a> {
    Cell::ranked(values::id_rank(job, job.task()), job.step_label(step))
}
