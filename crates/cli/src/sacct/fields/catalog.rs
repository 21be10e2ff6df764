//! Every field, with Slurm's width, in Slurm's order, which decides what an abbreviation means.

use std::borrow::Cow;

use drover_model::text::licenses;
use drover_model::text::size::Unit;
use drover_model::text::time::{format_duration, format_limit};
use drover_model::{Stream, Timestamp, UNLIMITED};

use super::Field;
use super::Source::{self, Blank, Both, Job, Step, Used, UsedList};
use crate::common::uid_named;
use crate::report_table::{Column, Overflow};
use crate::sacct::row::{self, Row};
use crate::sacct::usage::Metric::{Cpu, Memory, Pages, Read, VirtualMemory, Written};
use crate::sacct::usage::Statistic::{Node, PerTask, Task, Total};
use crate::sacct::usage::{INPUTS, OUTPUTS, format_cpu_time, total_cpu};

pub const FIELDS: &[Field] = &[
    text("Account", 10, Both(|row| (&row.job.request.account).into())),
    text("AdminComment", 15, Job(|row| (&row.job.request.admin_comment).into())),
    number("AllocCPUS", 10, Both(|row| shown(row.allocated_cpus()))),
    text("AllocNodes", 10, Both(|row| shown(row.allocated_nodes()))),
    text("AllocTRES", 10, Both(|row| row.tres_text(&row.allocated_tres()).into())),
    number("AssocID", 7, Both(|row| shown(row.job.request.association_id))),
    text("AveCPU", 10, Used(Cpu, PerTask)),
    text("AveCPUFreq", 10, Step(|_| "0".into())),
    text("AveDiskRead", 14, Used(Read, PerTask)),
    text("AveDiskWrite", 14, Used(Written, PerTask)),
    text("AvePages", 10, Used(Pages, PerTask)),
    text("AveRSS", 10, Used(Memory, PerTask)),
    text("AveVMSize", 10, Used(VirtualMemory, PerTask)),
    text("BlockID", 16, Blank),
    text("Cluster", 10, Both(|row| (&row.context.site.cluster).into())),
    text("Comment", 14, Job(|row| (&row.job.request.comment).into())),
    text("Constraints", 19, Job(|row| (&row.job.request.shape().constraint).into())),
    text("ConsumedEnergy", 14, Both(|_| "0".into())),
    number("ConsumedEnergyRaw", 17, Both(|_| "0".into())),
    text("Container", 19, Blank),
    number("CPUTime", 10, Both(|row| format_duration(row.cpu_seconds()).into())),
    number("CPUTimeRAW", 10, Both(|row| shown(row.cpu_seconds()))),
    number("DBIndex", -10, Both(|row| shown(row.serial(row.job.status.attempt)))),
    text("DerivedExitCode", 15, Job(|row| shown(row.job.status.derived_exit.unwrap_or_default()))),
    number("Elapsed", 10, Both(|row| format_duration(row.elapsed()).into())),
    number("ElapsedRaw", 10, Both(|row| shown(row.elapsed()))),
    date("Eligible", |row| time(row, row.eligible())),
    date("End", |row| time(row, row.end())),
    text("ExitCode", 8, Both(|row| if row.has_exit() { shown(row.exit()) } else { "".into() })),
    text("Extra", 19, Job(|row| (&row.job.request.extra).into())),
    text("FailedNode", 10, Job(|row| (&row.job.status.failed_node).into())),
    text("Flags", 19, Job(|row| crate::sacct::row::flags(row.job).join(",").into())),
    number("GID", 6, Job(|row| shown(row.job.request.gid()))),
    text("Group", 9, Job(|row| (&row.job.request.group_name).into())),
    text("JobID", -12, Both(|row| row.with_step(row.label()).into())),
    text("JobIDRaw", -12, Both(|row| row.with_step(row.job.id().to_string()).into())),
    text("JobName", 10, Both(|row| row.name().into())),
    text("Layout", 9, Step(|row| row.step.map_or("", |step| step.layout_name()).into())),
    text("Licenses", 19, Job(|row| licenses::format(&row.job.request.shape().licenses).into())),
    text("MaxDiskRead", 12, Used(Read, PerTask)),
    text("MaxDiskReadNode", 15, Used(Read, Node)),
    number("MaxDiskReadTask", 15, Used(Read, Task)),
    text("MaxDiskWrite", 12, Used(Written, PerTask)),
    text("MaxDiskWriteNode", 16, Used(Written, Node)),
    number("MaxDiskWriteTask", 16, Used(Written, Task)),
    text("MaxPages", 8, Used(Pages, PerTask)),
    text("MaxPagesNode", 12, Used(Pages, Node)),
    number("MaxPagesTask", 14, Used(Pages, Task)),
    text("MaxRSS", 10, Used(Memory, PerTask)),
    text("MaxRSSNode", 10, Used(Memory, Node)),
    number("MaxRSSTask", 10, Used(Memory, Task)),
    text("MaxVMSize", 10, Used(VirtualMemory, PerTask)),
    text("MaxVMSizeNode", 14, Used(VirtualMemory, Node)),
    number("MaxVMSizeTask", 14, Used(VirtualMemory, Task)),
    text("McsLabel", 12, Blank),
    text("MinCPU", 10, Used(Cpu, PerTask)),
    text("MinCPUNode", 10, Used(Cpu, Node)),
    number("MinCPUTask", 10, Used(Cpu, Task)),
    number("NCPUS", 10, Both(|row| shown(row.allocated_cpus()))),
    text("NNodes", 8, Both(|row| shown(row.nodes()))),
    text("NodeList", 15, Both(|row| row.node_list().into())),
    number("NTasks", 8, Step(|row| shown(row.step.map_or(0, |step| step.tasks)))),
    text("OriginalSLUID", 14, Job(|row| sluid(row.serial(0)).into())),
    text("Partition", 10, Job(|row| row.job.partitions().join(",").into())),
    number("Planned", 10, Job(|row| format_duration(row.waited()).into())),
    number("PlannedCPU", 10, Job(|row| format_duration(row.waited_cpu_seconds()).into())),
    number("PlannedCPURAW", 13, Job(|row| shown(row.waited_cpu_seconds()))),
    number("Priority", 10, Job(|row| shown(row.job.status.priority))),
    text("QOS", 10, Job(|row| (&row.job.request.qos).into())),
    number("QOSRAW", 6, Job(|row| shown(row.job.request.qos_id))),
    text("QOSREQ", 20, Job(|row| (&row.job.request.qos).into())),
    text("Reason", 22, Job(|row| row::reason(row.job).into())),
    text("ReqCPUFreq", 10, Both(requested_frequency)),
    text("ReqCPUFreqGov", 13, Both(requested_frequency)),
    text("ReqCPUFreqMax", 13, Both(requested_frequency)),
    text("ReqCPUFreqMin", 13, Both(requested_frequency)),
    number("ReqCPUS", 8, Both(|row| shown(row.requested_cpus()))),
    text("ReqMem", 10, Job(|row| row.size(row.job.status.requested.unwrap_or_default().memory_mib, Unit::Mebi).into())),
    text("ReqNodes", 8, Both(|row| shown(row.requested_nodes()))),
    text("ReqTRES", 10, Job(|row| row.tres_text(&row.job.requested_tres()).into())),
    text("ReqReservation", 20, Job(|row| (&row.job.request.reservation).into())),
    text("Reservation", 20, Job(|row| (&row.job.request.reservation).into())),
    number("ReservationId", 8, Blank),
    number("Restarts", 8, Job(|row| shown(row.job.status.attempt))),
    number("SegmentSize", 11, Blank),
    text("SLUID", 14, Job(|row| sluid(row.serial(row.job.status.attempt)).into())),
    date("Start", start),
    text("State", 10, Both(state)),
    text("StdErr", 20, Job(|row| path(row, Stream::Error))),
    text("StdIn", 20, Job(|row| path(row, Stream::Input))),
    text("StdOut", 20, Job(|row| path(row, Stream::Output))),
    date("Submit", |row| time(row, Some(row.submitted()))),
    text("SubmitLine", 20, Both(|row| row.submit_line().into())),
    number("Suspended", 10, Both(|row| format_duration(row.suspended()).into())),
    text("SystemComment", 15, Job(|row| row.job.buffer_complaint().into())),
    text("SystemCPU", 10, Both(|row| format_cpu_time(row.cpu_time(|usage| usage.system_cpu_us)).into())),
    text("Timelimit", 10, Both(|row| limit(row, format_limit))),
    text("TimelimitRaw", 10, Both(|row| limit(row, |minutes| minutes.to_string()))),
    text("TotalCPU", 10, Both(|row| format_cpu_time(row.cpu_time(total_cpu)).into())),
    text("TRESUsageInAve", 14, UsedList(INPUTS, PerTask)),
    text("TRESUsageInMax", 14, UsedList(INPUTS, PerTask)),
    text("TRESUsageInMaxNode", 18, UsedList(INPUTS, Node)),
    text("TRESUsageInMaxTask", 18, UsedList(INPUTS, Task)),
    text("TRESUsageInMin", 14, UsedList(INPUTS, PerTask)),
    text("TRESUsageInMinNode", 18, UsedList(INPUTS, Node)),
    text("TRESUsageInMinTask", 18, UsedList(INPUTS, Task)),
    text("TRESUsageInTot", 14, UsedList(INPUTS, Total)),
    text("TRESUsageOutAve", 15, UsedList(OUTPUTS, PerTask)),
    text("TRESUsageOutMax", 15, UsedList(OUTPUTS, PerTask)),
    text("TRESUsageOutMaxNode", 19, UsedList(OUTPUTS, Node)),
    text("TRESUsageOutMaxTask", 19, UsedList(OUTPUTS, Task)),
    text("TRESUsageOutMin", 15, UsedList(OUTPUTS, PerTask)),
    text("TRESUsageOutMinNode", 19, UsedList(OUTPUTS, Node)),
    text("TRESUsageOutMinTask", 19, UsedList(OUTPUTS, Task)),
    text("TRESUsageOutTot", 15, UsedList(OUTPUTS, Total)),
    number("UID", 6, Job(uid)),
    text("User", 9, Job(|row| (&row.job.request.user_name).into())),
    text("UserCPU", 10, Both(|row| format_cpu_time(row.cpu_time(|usage| usage.user_cpu_us)).into())),
    text("WCKey", 10, Job(|row| (&row.job.request.wckey).into())),
    number("WCKeyID", 10, Job(|row| shown(row.job.request.wckey_id))),
    text("WorkDir", 20, Job(|row| (&row.job.request.work_dir).into())),
];

const fn text(title: &'static str, width: i32, source: Source) -> Field {
    Field { column: Column { title, width, overflow: Overflow::Mark }, source }
}

const fn number(title: &'static str, width: i32, source: Source) -> Field {
    Field { column: Column { title, width, overflow: Overflow::Spill }, source }
}

const fn date(title: &'static str, value: super::Value) -> Field {
    Field { column: Column { title, width: 19, overflow: Overflow::Cut }, source: Both(value) }
}

fn shown(value: impl ToString) -> Cow<'static, str> {
    value.to_string().into()
}

fn time(row: Row<'_>, time: Option<Timestamp>) -> Cow<'_, str> {
    time.map_or("Unknown".into(), |time| row.context.clock.format(time).into())
}

fn start(row: Row<'_>) -> Cow<'_, str> {
    if row.start().is_none() && row.state().has_ended() { "None".into() } else { time(row, row.start()) }
}

fn state(row: Row<'_>) -> Cow<'_, str> {
    row.cancelled_by().map_or(row.state().name().into(), |uid| format!("CANCELLED by {uid}").into())
}

fn limit(row: Row<'_>, format: fn(u32) -> String) -> Cow<'_, str> {
    if let Some(step) = row.step {
        return step.time_limit.map(format).unwrap_or_default().into();
    }
    match row.job.status.time_limit {
        kept if (kept == 0 || !row.job.has_started()) && row.job.request.time_limit.is_none() => {
            "Partition_Limit".into()
        }
        UNLIMITED => "UNLIMITED".into(),
        minutes => format(minutes).into(),
    }
}

fn path(row: Row<'_>, stream: Stream) -> Cow<'_, str> {
    row.path(stream, row.context.display.expand_patterns).into()
}

fn requested_frequency(row: Row<'_>) -> Cow<'_, str> {
    if row.step.is_some_and(|step| step.id == drover_model::BATCH_STEP) { "0" } else { "Unknown" }.into()
}

fn uid(row: Row<'_>) -> Cow<'_, str> {
    let request = &row.job.request;
    let local = row.context.display.local_uid.then(|| uid_named(&request.user_name)).flatten();
    shown(local.unwrap_or(request.uid()))
}

/// `s` and thirteen digits of Crockford's base 32.
fn sluid(serial: u64) -> String {
    const DIGITS: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
    let digits = (0..13).rev().map(|place| char::from(DIGITS[(serial >> (5 * place)) as usize % DIGITS.len()]));
    std::iter::once('s').chain(digits).collect()
}
