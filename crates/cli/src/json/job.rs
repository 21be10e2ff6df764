//! Jobs and steps, as the queue shows them.

use drover_model::text::{gres, licenses};
use drover_model::{GresScope, Hold, Job, JobRef, JobState, MemoryScope, Sharing, Step, Stream};
use serde_json::Value;

use super::value::NO_WORDS;
use super::{exit_code, infinite, limit, number, object, optional, resources, time, unset};
use crate::site::Site;

pub fn job(job: &Job, site: &Site<'_>) -> Value {
    let (request, status, shape) = (&*job.request, &job.status, job.request.shape());
    let array = status.array.as_ref();
    let memory = |scope| status.memory.filter(|memory| memory.scope() == scope).map(|memory| memory.mib);
    let per_gpu = |amount: Option<u64>| amount.map(|amount| format!("gres/gpu:{amount}")).unwrap_or_default();
    let licenses = licenses::format(&shape.licenses);
    let mail_user = if request.mail_user.is_empty() { &request.user_name } else { &request.mail_user };
    object! {
        "account": request.account.as_str(),
        "accrue_time": time(job.accrue_time()),
        "admin_comment": request.admin_comment.as_str(),
        "allocating_node": request.submit_host.as_str(),
        "array_job_id": number(array.map_or(0, |part| part.job)),
        "array_task_id": optional(job.task()),
        "array_max_tasks": number(array.map_or(0, |part| part.throttle)),
        "array_task_string": job.waiting_tasks().and_then(|_| job.task_text()).unwrap_or_default(),
        "association_id": request.association_id,
        "batch_features": shape.batch_constraint.as_str(),
        "batch_flag": job.has_script(),
        "batch_host": job.batch_host().unwrap_or_default(),
        "flags": flags(job),
        "burst_buffer": job.buffer_directives(),
        "burst_buffer_state": job.buffer_state(),
        "cluster": site.facts.cluster.as_str(),
        "cluster_features": "",
        "command": request.command.as_str(),
        "comment": request.comment.as_str(),
        "container": "",
        "container_id": "",
        "contiguous": shape.contiguous,
        "core_spec": 0,
        "thread_spec": 32766,
        "cores_per_socket": optional(shape.cores_per_socket),
        "billable_tres": optional(job.has_started().then_some(status.billing as f64)),
        "cpus_per_task": number(shape.cpus_per_task.unwrap_or(1)),
        "cpu_frequency_minimum": unset(),
        "cpu_frequency_maximum": unset(),
        "cpu_frequency_governor": unset(),
        "cpus_per_tres": per_gpu(shape.cpus_per_gpu.map(u64::from)),
        "cron": request.cron.as_ref().map_or("", |cron| &cron.text),
        "deadline": time(request.deadline),
        "delay_boot": number(0),
        "dependency": status.dependency.as_ref().map(ToString::to_string).unwrap_or_default(),
        "derived_exit_code": exit_code(status.derived_exit.unwrap_or_default()),
        "eligible_time": time(status.eligible_time),
        "end_time": time(status.end_time),
        "excluded_nodes": shape.excluded_nodes.as_str(),
        "exit_code": exit_code(status.exit.unwrap_or_default()),
        "extra": request.extra.as_str(),
        "failed_node": status.failed_node.as_str(),
        "features": shape.constraint.as_str(),
        "federation_origin": "",
        "federation_siblings_active": "",
        "federation_siblings_viable": "",
        "gres_detail": resources::gres_detail(job),
        "group_id": request.gid(),
        "group_name": request.group_name.as_str(),
        "het_job_id": number(job.status.het.map_or(0, |het| het.leader)),
        "het_job_id_set": job.het_id_set().unwrap_or_default(),
        "het_job_offset": number(job.status.het.map_or(0, |het| het.offset)),
        "job_id": job.id(),
        "job_resources": resources::held(job, site),
        "job_size_str": NO_WORDS,
        "job_state": state_words(job),
        "last_sched_evaluation": number(status.start_time.filter(|_| job.has_started()).unwrap_or(site.facts.now)),
        "licenses": licenses.as_str(),
        "licenses_allocated": if job.has_started() { licenses.as_str() } else { "" },
        "mail_type": request.mail_types.as_slice(),
        "mail_user": mail_user.as_str(),
        "max_cpus": number(0),
        "max_nodes": number(shape.max_nodes.filter(|_| !job.has_started()).unwrap_or(0)),
        "mcs_label": "",
        "memory_per_tres": per_gpu(memory(MemoryScope::Gpu)),
        "name": request.name.as_str(),
        "network": "",
        "nodes": job.node_list(),
        "nice": request.nice,
        "tasks_per_core": shape.tasks_per_core.map_or_else(infinite, number),
        "tasks_per_tres": number(shape.tasks_per_gpu.unwrap_or(0)),
        "tasks_per_node": number(shape.tasks_per_node.unwrap_or(0)),
        "tasks_per_socket": shape.tasks_per_socket.map_or_else(infinite, number),
        "tasks_per_board": number(0),
        "cpus": number(job.cpu_count()),
        "node_count": number(job.node_count()),
        "tasks": number(job.task_count()),
        "partition": job.partitions().join(","),
        "prefer": shape.prefer.as_str(),
        "memory_per_cpu": optional(memory(MemoryScope::Cpu)),
        "memory_per_node": optional(memory(MemoryScope::Node)),
        "minimum_cpus_per_node": number(job.min_cpus_per_node()),
        "minimum_tmp_disk_per_node": number(shape.tmp_disk_mib),
        "power": object! {"flags": NO_WORDS},
        "preempt_time": time(job.status.preemption.map(|it| it.time)),
        "preemptable_time": time(None),
        "pre_sus_time": number(status.suspend_time.map_or(0, |since| job.elapsed(since))),
        "hold": status.hold() != Hold::None,
        "priority": number(status.priority),
        "priority_by_partition": NO_WORDS,
        "profile": ["NOT_SET"],
        "qos": request.qos.as_str(),
        "reboot": shape.reboot,
        "required_nodes": shape.required_nodes.as_str(),
        "required_switches": 0,
        "requeue": status.requeue,
        "resize_time": time(None),
        "restart_cnt": status.attempt,
        "resv_name": request.reservation.as_str(),
        "scheduled_nodes": status.planned_nodes.as_str(),
        "segment_size": 0,
        "selinux_context": "",
        "shared": sharing(shape.sharing()),
        "sockets_per_board": 0,
        "sockets_per_node": optional(shape.sockets_per_node),
        "start_time": time(status.start_time),
        "state_description": status.launch_failure.as_ref().map(ToString::to_string).unwrap_or_default(),
        "state_reason": status.reason.split(',').next().filter(|reason| !reason.is_empty()).unwrap_or("None"),
        "standard_input": job.path_pattern(Stream::Input),
        "standard_output": job.path_pattern(Stream::Output),
        "standard_error": job.path_pattern(Stream::Error),
        "stdin_expanded": job.path(Stream::Input),
        "stdout_expanded": job.path(Stream::Output),
        "stderr_expanded": job.path(Stream::Error),
        "step_id": step_id(job, ""),
        "submit_line": request.submit_line.as_str(),
        "submit_time": number(status.submit_time),
        "suspend_time": time(status.suspend_time),
        "system_comment": job.buffer_complaint(),
        "time_limit": limit(status.time_limit),
        "time_minimum": number(request.time_min.unwrap_or(0)),
        "threads_per_core": optional(shape.threads_per_core),
        "tres_bind": "",
        "tres_freq": "",
        "tres_per_job": gres::format(&shape.gres, GresScope::Job),
        "tres_per_node": gres::format(&shape.gres, GresScope::Node),
        "tres_per_socket": gres::format(&shape.gres, GresScope::Socket),
        "tres_per_task": gres::format_per_task(shape),
        "tres_req_str": site.tres_text(&job.requested_tres()),
        "tres_alloc_str": site.tres_text(&job.allocated_tres()),
        "user_id": request.uid(),
        "user_name": request.user_name.as_str(),
        "maximum_switch_wait_time": 0,
        "wckey": request.wckey.as_str(),
        "current_working_directory": request.work_dir.as_str(),
    }
}

/// For `squeue --only-job-state`.
pub fn job_state(job: &Job) -> Value {
    object! {"job_id": job.label(), "state": state_words(job)}
}

pub fn step(job: &Job, step: &Step, site: &Site<'_>) -> Value {
    let array_job = job.status.array.as_ref().map_or(0, |part| part.job);
    object! {
        "array": object! {"job_id": array_job, "task_id": job.task().unwrap_or(u32::MAX - 1)},
        "cluster": site.facts.cluster.as_str(),
        "id": format!("{}.{}", job.id(), JobRef::step_name(step.id)),
        "name": step.name.as_str(),
        "nodes": step.nodes.as_str(),
        "number_cpus": step.cpus,
        "number_tasks": step.tasks,
        "partition": job.partitions().join(","),
        "start_time": number(step.start_time),
        "state": [step.state().name()],
        "step_id": step_id(job, &JobRef::step_name(step.id)),
        "reserved_ports": step.ports.as_str(),
        "run_time": step.elapsed(site.facts.now),
        "srun": object! {"host": step.submit_host.as_str(), "pid": step.submit_pid},
        "submit_line": step.submit_line.as_str(),
        "task": object! {"distribution": step.layout_name()},
        "time_limit": step.time_limit.map_or_else(infinite, number),
        "tres": object! {"allocation": site.tres_text(&step.tres())},
        "user": job.request.user_name.as_str(),
    }
}

fn step_id(job: &Job, step: &str) -> Value {
    object! {"sluid": "", "job_id": number(job.id()), "step_het_component": unset(), "step_id": step}
}

/// The base state, then the flags.
fn state_words(job: &Job) -> Vec<&'static str> {
    let mut words = match job.status.state() {
        JobState::Configuring => vec!["RUNNING", "CONFIGURING"],
        JobState::Requeued => vec!["PENDING", "REQUEUED"],
        state => vec![state.name()],
    };
    words.extend(job.status.completing.then_some("COMPLETING"));
    words.extend(Some(job.listed_state()).filter(|state| *state != job.shown_state()).map(JobState::name));
    words
}

fn flags(job: &Job) -> Vec<&'static str> {
    let (request, shape) = (&job.request, job.request.shape());
    let flags = [
        ("KILL_INVALID_DEPENDENCY", request.kill_on_invalid_dependency == Some(true)),
        ("NO_KILL_INVALID_DEPENDENCY", request.kill_on_invalid_dependency == Some(false)),
        ("SPREAD_JOB", shape.spread),
        ("PREFER_MINIMUM_NODE_COUNT", shape.use_min_nodes),
        ("EXACT_TASK_COUNT_REQUESTED", shape.tasks.is_some()),
        ("EXACT_CPU_COUNT_REQUESTED", shape.cpus_per_task.is_some()),
        ("EXACT_MEMORY_REQUESTED", shape.memory.is_some()),
        ("JOB_WAS_RUNNING", job.has_started()),
        ("DEPENDENT", job.status.dependency.as_ref().is_some_and(|left| !left.conditions.is_empty())),
    ];
    flags.into_iter().filter_map(|(name, is_set)| is_set.then_some(name)).collect()
}

fn sharing(sharing: Sharing) -> &'static [&'static str] {
    match sharing {
        Sharing::Default => &[],
        Sharing::Exclusive => &["none"],
        Sharing::ExclusiveUser => &["user"],
        Sharing::Oversubscribe => &["oversubscribe"],
    }
}
