//! The values that take some working out.

use drover_model::text::gres;
use drover_model::text::size::{self, Unit};
use drover_model::{GresScope, Job, JobState, MemoryScope, Sharing, Stream, TresOrder, UNLIMITED};

use super::Context;
use crate::squeue::rows::JobRow;
use crate::table::Cell;

const ELLIPSIS: &str = "...";
/// The bits that an array's index takes in a rank.
const TASK_BITS: u32 = 24;

/// Orders jobs by the id that was submitted, then by index, with an array's waiting tasks last.
pub fn id_rank(job: &Job, task: Option<u32>) -> i64 {
    let last = (1 << TASK_BITS) - 1;
    i64::from(job.submitted_id()) << TASK_BITS
        | i64::from(task.or(job.status.het.map(|het| het.offset)).unwrap_or(last).min(last))
}

pub fn id<'a>(row: JobRow<'_>, context: &Context<'_>) -> Cell<'a> {
    let array = row.job.submitted_id();
    let text = match (row.task, waiting_tasks(row.job, context)) {
        (Some(task), _) => format!("{array}_{task}"),
        (None, Some(tasks)) => format!("{array}_[{tasks}]"),
        (None, None) => row.job.label(),
    };
    Cell::ranked(id_rank(row.job, row.task), text)
}

pub fn task<'a>(row: JobRow<'_>, context: &Context<'_>) -> Cell<'a> {
    let several = || Cell::ranked(i64::MAX, waiting_tasks(row.job, context).unwrap_or_else(|| "N/A".to_owned()));
    row.task.map_or_else(several, Cell::number)
}

fn waiting_tasks(job: &Job, context: &Context<'_>) -> Option<String> {
    let part = job.status.array.as_ref().filter(|part| part.task.is_none())?;
    let mut text = part.waiting.as_ref()?.to_string();
    if (1..=text.len()).contains(&context.task_text_bytes) {
        text.truncate(context.task_text_bytes.saturating_sub(ELLIPSIS.len() + 1));
        text.push_str(ELLIPSIS);
    }
    Some(if part.throttle > 0 { format!("{text}%{}", part.throttle) } else { text })
}

pub fn partition<'a>(job: &'a Job, chosen: Option<&'a str>) -> Cell<'a> {
    match (chosen, job.partitions()) {
        (Some(name), _) => Cell::text(name),
        (None, [name]) => Cell::text(name),
        (None, names) => Cell::text(names.join(",")),
    }
}

/// With `-P`, the partition's tier counts before the job's priority.
pub fn priority_rank(row: JobRow<'_>, context: &Context<'_>) -> i64 {
    let mut partitions = context.partitions.iter().filter_map(|info| info.partition.as_ref());
    let partition = row.partition.and_then(|name| partitions.find(|partition| partition.name == name));
    let tier = partition.map_or(0, |partition| partition.priority_tier.min(u16::MAX.into()));
    i64::from(tier) << u32::BITS | i64::from(row.job.status.priority)
}

pub fn priority_fraction<'a>(row: JobRow<'_>, context: &Context<'_>) -> Cell<'a> {
    Cell::Fraction { rank: priority_rank(row, context), of_u32: row.job.status.priority }
}

pub fn nodes(job: &Job) -> Cell<'_> {
    Cell::Hosts { first: job.shares().first().map_or("", |share| &share.node), list: job.node_list() }
}

pub fn unless_empty<'a>(text: String) -> Cell<'a> {
    if text.is_empty() { Cell::Null } else { Cell::text(text) }
}

pub fn nodes_or_reason(job: &Job) -> Cell<'_> {
    use JobState::{Deadline, Failed, OutOfMemory, Pending, StageOut, Timeout};
    match (job.shown_state(), job.status.reason.as_str()) {
        (Pending | Failed | Timeout | Deadline | OutOfMemory | StageOut, "") => Cell::text("(None)"),
        (Pending | Failed | Timeout | Deadline | OutOfMemory | StageOut, reason) => {
            Cell::text(["(", reason, ")"].concat())
        }
        _ => nodes(job),
    }
}

/// A job that was cancelled while it waited counts as started then, and one that is put off starts no sooner.
pub fn start<'a>(job: &Job, context: &Context<'_>) -> Cell<'a> {
    let put_off =
        job.request.begin.filter(|begin| *begin > context.site.now && job.status.hold() == drover_model::Hold::None);
    Cell::time(job.status.start_time.or(job.status.end_time.filter(|_| job.is_finished())).or(put_off))
}

pub fn end<'a>(job: &Job) -> Cell<'a> {
    let is_endless = job.status.time_limit == UNLIMITED && job.has_started() && !job.status.state().has_ended();
    if is_endless { Cell::ranked(i64::MAX, "NONE") } else { Cell::time(job.status.end_time) }
}

pub fn time_left<'a>(job: &Job, context: &Context<'_>) -> Cell<'a> {
    match Cell::limit(job.status.time_limit, "UNLIMITED") {
        Cell::Seconds(limit) => Cell::Seconds(limit - job.elapsed(context.site.now)),
        unlimited => unlimited,
    }
}

pub fn pending_seconds<'a>(job: &Job, context: &Context<'_>) -> Cell<'a> {
    let status = &job.status;
    let until = if job.has_started() { status.start_time } else { status.end_time.filter(|_| job.is_finished()) };
    Cell::Number(until.unwrap_or(context.site.now) - status.submit_time)
}

fn size_text(mib: u64, context: &Context<'_>) -> String {
    if context.options.keeps_units { size::format_in(mib, Unit::Mebi, Unit::Mebi) } else { size::format_mib(mib) }
}

pub fn size<'a>(mib: u64, context: &Context<'_>) -> Cell<'a> {
    Cell::ranked(mib, size_text(mib, context))
}

pub fn tres<'a>(job: &Job, context: &Context<'_>) -> Cell<'a> {
    Cell::text(job.tres().to_text(&context.site.tracked_tres, TresOrder::Queue, size::format_mib))
}

pub fn gres<'a>(job: &Job, scope: GresScope) -> Cell<'a> {
    Cell::or(gres::format(&job.request.shape().gres, scope), "N/A")
}

pub fn per_gpu<'a>(amount: Option<u64>) -> Cell<'a> {
    amount.map_or(Cell::text("N/A"), |amount| Cell::text(format!("gres/gpu:{amount}")))
}

pub fn memory_per_gpu(job: &Job) -> Option<u64> {
    job.status.memory.filter(|memory| memory.scope() == MemoryScope::Gpu).map(|memory| memory.mib)
}

pub fn sharing(job: &Job) -> &'static str {
    match job.request.shape().sharing() {
        Sharing::Exclusive => "NO",
        Sharing::ExclusiveUser => "USER",
        _ if job.shares().iter().any(|share| share.exclusive) => "NO",
        Sharing::Oversubscribe => "YES",
        Sharing::Default => "OK",
    }
}

pub fn topology(job: &Job) -> String {
    let shape = job.request.shape();
    let counts = [shape.sockets_per_node, shape.cores_per_socket, shape.threads_per_core];
    counts.map(|count| count.map_or_else(|| "*".to_owned(), |count| count.to_string())).join(":")
}

pub fn path<'a>(job: &Job, stream: Stream, context: &Context<'_>) -> Cell<'a> {
    Cell::text(if context.options.expands_patterns { job.path(stream) } else { job.path_pattern(stream) })
}
