//! A job and its steps in the shape of Slurm's accounting, which differs from that of its queue.

use drover_model::text::licenses;
use drover_model::{Hold, MemoryScope, Step, Stream, Tres, TresOrder, Usage};
use serde_json::Value;

use super::row::{self, Row};
use super::usage::{INPUTS, Metric, OUTPUTS, Statistic, total_cpu};
use crate::common::Names;
use crate::json::{NO_WORDS, exit_code, limit, number, object, optional, time, unset};

/// The resources that every site tracks, whose ids count from 1. A site's own follow from [`FIRST_SITE_TRES`].
const BUILT_IN_TRES: [&str; 8] = ["cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages"];
const FIRST_SITE_TRES: usize = 1001;

pub fn job(row: Row<'_>, names: &Names) -> Value {
    let (job, cluster) = (row.job, row.context.site.cluster.as_str());
    let (request, status, array) = (&*job.request, &job.status, job.status.array.as_ref());
    let memory = |scope| optional(status.memory.filter(|memory| memory.scope() == scope).map(|memory| memory.mib));
    let throttle = array.map_or(0, |part| part.throttle);
    object! {
        "account": request.account.as_str(),
        "comment": object! {
            "administrator": request.admin_comment.as_str(),
            "job": request.comment.as_str(),
            "system": "",
        },
        "allocation_nodes": row.allocated_nodes(),
        "array": object! {
            "job_id": array.map_or(0, |part| part.job),
            "limits": object! {"max": object! {"running": object! {"tasks": throttle}}},
            "task_id": optional(job.task()),
            "task": job.waiting_tasks().map(ToString::to_string).unwrap_or_default(),
        },
        "association": object! {
            "account": request.account.as_str(),
            "cluster": cluster,
            "partition": "",
            "user": request.user_name.as_str(),
            "id": request.association_id,
        },
        "block": "",
        "cluster": cluster,
        "constraints": request.shape().constraint.as_str(),
        "container": "",
        "derived_exit_code": exit_code(status.derived_exit.unwrap_or_default()),
        "time": object! {
            "elapsed": row.elapsed(),
            "eligible": row.eligible().unwrap_or(0),
            "end": row.end().unwrap_or(0),
            "planned": optional(row.eligible().map(|_| row.waited())),
            "start": row.start().unwrap_or(0),
            "submission": row.submitted(),
            "suspended": row.suspended(),
            "system": cpu_time(row, |usage| usage.system_cpu_us),
            "limit": limit(status.time_limit),
            "total": cpu_time(row, total_cpu),
            "user": cpu_time(row, |usage| usage.user_cpu_us),
        },
        "exit_code": exit_code(row.exit()),
        "extra": request.extra.as_str(),
        "failed_node": status.failed_node.as_str(),
        "flags": Vec::from_iter([if job.status.backfilled { "STARTED_ON_BACKFILL" } else { "STARTED_ON_SCHEDULE" }, "START_RECEIVED"].into_iter().filter(|_| job.has_started())),
        "group": request.group_name.as_str(),
        "het": object! {"job_id": row.job.status.het.map_or(0, |het| het.leader), "job_offset": row.job.status.het.map_or_else(unset, |het| number(het.offset))},
        "job_id": job.id(),
        "name": row.name(),
        "licenses": licenses::format(&request.shape().licenses),
        "mcs": object! {"label": ""},
        "nodes": row.node_list(),
        "partition": job.partitions().join(","),
        "hold": status.hold() != Hold::None,
        "priority": number(status.priority),
        "qos": request.qos.as_str(),
        "qosreq": request.qos.as_str(),
        "required": object! {
            "CPUs": row.requested_cpus(),
            "memory_per_cpu": memory(MemoryScope::Cpu),
            "memory_per_node": memory(MemoryScope::Node),
        },
        "kill_request_user": killer(row, names),
        "restart_cnt": status.attempt,
        "reservation": object! {"id": 0, "name": request.reservation.as_str(), "requested": request.reservation.as_str()},
        "script": "",
        "segment_size": 0,
        "stdin_expanded": row.path(Stream::Input, true),
        "stdout_expanded": row.path(Stream::Output, true),
        "stderr_expanded": row.path(Stream::Error, true),
        "stdout": row.path(Stream::Output, false),
        "stderr": row.path(Stream::Error, false),
        "stdin": row.path(Stream::Input, false),
        "state": object! {"current": [row.state().name()], "reason": row::reason(job)},
        "steps": row.steps.iter().map(|each| step(row.of(each), each, names)).collect::<Value>(),
        "submit_line": request.submit_line.as_str(),
        "tres": object! {"allocated": tres(row, &row.allocated_tres()), "requested": tres(row, &job.requested_tres())},
        "used_gres": "",
        "user": request.user_name.as_str(),
        "wckey": object! {"wckey": request.wckey.as_str(), "flags": NO_WORDS},
        "working_directory": request.work_dir.as_str(),
    }
}

fn step(row: Row<'_>, step: &Step, names: &Names) -> Value {
    object! {
        "time": object! {
            "elapsed": row.elapsed(),
            "end": time(row.end()),
            "start": time(row.start()),
            "suspended": row.suspended(),
            "system": cpu_time(row, |usage| usage.system_cpu_us),
            "limit": step.time_limit.map_or_else(unset, number),
            "total": cpu_time(row, total_cpu),
            "user": cpu_time(row, |usage| usage.user_cpu_us),
        },
        "exit_code": exit_code(row.exit()),
        "nodes": object! {
            "count": step.node_count,
            "range": step.nodes.as_str(),
            "list": drover_hostlist::expand(&step.nodes).unwrap_or_default(),
        },
        "tasks": object! {"count": step.tasks},
        "pid": "",
        "CPU": object! {"requested_frequency": object! {"min": number(0), "max": number(0)}, "governor": "0"},
        "kill_request_user": killer(row, names),
        "state": [row.state().name()],
        "statistics": object! {"CPU": object! {"actual_frequency": 0}, "energy": object! {"consumed": number(0)}},
        "step": object! {"id": row.with_step(row.job.id().to_string()), "name": row.name()},
        "task": object! {"distribution": step.layout_name()},
        "tres": object! {
            "requested": usage(row, step, INPUTS),
            "consumed": usage(row, step, OUTPUTS),
            "allocated": tres(row, &row.allocated_tres()),
        },
    }
}

fn killer(row: Row<'_>, names: &Names) -> String {
    let uid = row.cancelled_by();
    uid.map(|uid| names.user(uid)).unwrap_or_default()
}

fn cpu_time(row: Row<'_>, part: fn(&Usage) -> u64) -> Value {
    let microseconds = row.cpu_time(part);
    object! {"seconds": microseconds / 1_000_000, "microseconds": microseconds % 1_000_000}
}

fn tres(row: Row<'_>, tres: &Tres) -> Value {
    let entries = tres.entries(&row.context.site.tracked_tres, TresOrder::Queue);
    entries.into_iter().map(|(name, count)| tres_entry(row, name, count)).collect()
}

fn usage(row: Row<'_>, step: &Step, metrics: &[Metric]) -> Value {
    let list = |statistic| {
        let measured = metrics.iter().filter(|metric| step.usage.is_some_and(|usage| metric.is_measured_in(usage)));
        measured.map(|metric| tres_entry(row, metric.tres_name(), metric.amount(step, statistic))).collect::<Value>()
    };
    let per_task = list(Statistic::PerTask);
    object! {"max": per_task.clone(), "min": per_task.clone(), "average": per_task, "total": list(Statistic::Total)}
}

fn tres_entry(row: Row<'_>, full_name: &str, count: u64) -> Value {
    let built_in = BUILT_IN_TRES.iter().position(|name| *name == full_name).map(|position| position + 1);
    let of_site = || row.context.site.tracked_tres.iter().position(|name| name == full_name);
    let id = built_in.or_else(|| Some(FIRST_SITE_TRES + of_site()?)).unwrap_or(0);
    let (kind, name) = full_name.split_once('/').unwrap_or((full_name, ""));
    object! {"type": kind, "name": name, "id": id, "count": count}
}
