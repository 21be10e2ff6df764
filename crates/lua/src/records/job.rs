//! A job's record: `job_rec`, an entry of `slurm.jobs`, and `burst_buffer.lua`'s `job_info`.

use drover_model::text::size;
use drover_model::{Exit, Hold, Job, JobRequest, JobState, MemoryScope, Tres, TresOrder};

use super::Description;
use super::description::flagged_memory;
use crate::value::NICE_OFFSET;
use crate::{NO_VAL, Value};

const FIELDS: &str = "alloc_node array_job_id array_task_cnt array_task_id batch_flag batch_host command derived_ec \
    direct_set_prio eligible_time end_time exit_code gres_req het_job_id het_job_id_set het_job_offset job_id \
    job_state max_nodes min_cpus min_mem_per_cpu min_mem_per_node min_nodes nice nodes num_cpus num_nodes \
    pack_job_id partition pn_min_cpus pn_min_memory priority requeue resizing restart_cnt resv_name site_factor \
    start_time submit_time time_limit time_min total_cpus total_nodes tres_alloc_str tres_fmt_alloc_str \
    tres_fmt_req_str tres_req_str";

/// A table of all the job's fields.
pub fn job_info(job: &Job) -> Value {
    let mut asked = Description::of_submission(JobRequest::clone(&job.request), None, None);
    let is_kept = |name: &str| name != "environment" && of_status(job, name).is_none();
    let asked = asked.fields().filter(|(name, _)| is_kept(name));
    Value::table(asked.chain(FIELDS.split(' ').map(|name| (name, job_field(job, name)))))
}

pub fn job_field(job: &Job, name: &str) -> Value {
    of_status(job, name).unwrap_or_else(|| match name {
        "environment" => Value::NIL,
        _ => Description::of_submission(JobRequest::clone(&job.request), None, None).get(name),
    })
}

fn of_status(job: &Job, name: &str) -> Option<Value> {
    let (request, status) = (&job.request, &job.status);
    let memory = |scope| status.memory.filter(|memory| memory.scope() == scope).map(|memory| memory.mib);
    let wait_status = |exit: Option<Exit>| exit.map_or(0, |exit| (exit.code << 8) | exit.signal);
    let (least, is_placed) = (status.requested.unwrap_or_default(), job.has_started());
    Some(match name {
        "job_id" => job.id().into(),
        "job_state" => state_number(job).into(),
        "user_id" => request.uid().into(),
        "array_job_id" => status.array.as_ref().map_or(0, |part| part.job).into(),
        "array_task_id" => job.task().unwrap_or(NO_VAL).into(),
        "array_task_cnt" => job.waiting_tasks().map(|tasks| tasks.len()).into(),
        "het_job_id" | "pack_job_id" => status.het.map_or(0, |het| het.leader).into(),
        "het_job_offset" | "pack_job_offset" => status.het.map_or(0, |het| het.offset).into(),
        "het_job_id_set" | "pack_job_id_set" => job.het_id_set().into(),
        "batch_flag" => u32::from(job.has_script()).into(),
        "batch_host" => job.batch_host().into(),
        "command" => Value::unless_empty(&request.command),
        "nodes" => Value::unless_empty(&job.node_list()),
        "partition" => job.partitions().join(",").into(),
        "resv_name" => Value::unless_empty(&request.reservation),
        "priority" => if status.hold() == Hold::None { status.priority } else { 0 }.into(),
        "direct_set_prio" => u32::from(request.priority.is_some()).into(),
        "nice" => (NICE_OFFSET + i64::from(request.nice)).into(),
        "site_factor" => (NICE_OFFSET + i64::from(request.site_factor)).into(),
        "submit_time" => status.submit_time.into(),
        "eligible_time" => status.eligible_time.unwrap_or(0).into(),
        "start_time" => status.start_time.unwrap_or(0).into(),
        "end_time" => status.end_time.unwrap_or(0).into(),
        "time_limit" => if is_placed { status.time_limit } else { request.time_limit.unwrap_or(NO_VAL) }.into(),
        "time_min" => request.time_min.unwrap_or(0).into(),
        "requeue" => u32::from(status.requeue).into(),
        "restart_cnt" => status.attempt.into(),
        "resizing" => 0.into(),
        "exit_code" => wait_status(status.exit).into(),
        "derived_ec" => wait_status(status.derived_exit).into(),
        "min_cpus" => least.cpus.into(),
        "min_nodes" => least.nodes.into(),
        "max_nodes" => request.shape().max_nodes.unwrap_or(0).into(),
        "num_cpus" => job.cpu_count().into(),
        "num_nodes" => job.node_count().into(),
        "total_cpus" => if is_placed { job.cpu_count() } else { 0 }.into(),
        "total_nodes" => if is_placed { job.node_count() } else { 0 }.into(),
        "pn_min_cpus" => job.min_cpus_per_node().into(),
        "pn_min_memory" => flagged_memory(status.memory),
        "min_mem_per_node" => memory(MemoryScope::Node).into(),
        "min_mem_per_cpu" => memory(MemoryScope::Cpu).into(),
        "gres_req" | "tres_fmt_req_str" => by_name(&job.requested_tres()),
        "gres_used" | "tres_fmt_alloc_str" => by_name(&job.allocated_tres()),
        "tres_req_str" => by_id(&job.requested_tres()),
        "tres_alloc_str" => by_id(&job.allocated_tres()),
        _ => return None,
    })
}

fn by_name(tres: &Tres) -> Value {
    let counted: Vec<_> = tres.counted.keys().cloned().collect();
    Value::unless_empty(&tres.to_text(&counted, TresOrder::Queue, size::format_mib))
}

/// Only those whose ids are the same at every site.
fn by_id(tres: &Tres) -> Value {
    let amounts = [(1, tres.cpus), (2, tres.memory_mib), (4, tres.nodes), (5, tres.billing)];
    let words = amounts.iter().filter(|(_, amount)| *amount > 0).map(|(id, amount)| format!("{id}={amount}"));
    Value::unless_empty(&words.collect::<Vec<_>>().join(","))
}

fn state_number(job: &Job) -> u32 {
    const CONFIGURING: u32 = 0x4000;
    const COMPLETING: u32 = 0x8000;
    const STAGE_OUT: u32 = 0x80_0000;
    let base = match job.status.state() {
        JobState::Pending | JobState::Requeued => 0,
        JobState::Running | JobState::Completing => 1,
        JobState::Configuring => 1 | CONFIGURING,
        // The rest have Slurm's numbers.
        state => state as u32,
    };
    match job.shown_state() {
        JobState::Completing => base | COMPLETING,
        JobState::StageOut => base | STAGE_OUT,
        _ => base,
    }
}
