//! `job_desc`, as a script reads it.

use std::sync::Arc;

use drover_model::text::{gres, licenses};
use drover_model::{GresScope, JobRequest, Memory, MemoryScope, Payload, Sharing};
use drover_wire::command::UpdateJobs;

use super::request::{as_changes, put_changes};
use super::{JOB_CPUS_SET, JOB_NTASKS_SET, KILL_INV_DEP, MAIL_FLAGS, NO_KILL_INV_DEP, SPREAD_JOB, USE_MIN_NODES};
use crate::value::{MEM_PER_CPU, NICE_OFFSET, NO_VAL16, NO_VAL64};
use crate::{NO_VAL, Value};

const FIELDS: &str = "account admin_comment alloc_node argc argv array_inx batch_features begin_time bitflags \
    boards_per_node burst_buffer comment contiguous core_spec cores_per_socket cpu_freq_gov cpu_freq_max cpu_freq_min \
    cpus_per_task cpus_per_tres cron_job deadline delay_boot dependency end_time environment exc_nodes extra \
    features gres group_id het_job_offset immediate kill_on_node_fail licenses mail_type mail_user max_cpus max_nodes \
    mem_per_tres min_cpus min_mem_per_cpu min_mem_per_node min_nodes name nice ntasks_per_board ntasks_per_core \
    ntasks_per_gpu ntasks_per_node ntasks_per_socket ntasks_per_tres num_tasks overcommit oversubscribe \
    pack_job_offset partition pn_min_cpus pn_min_memory pn_min_tmp_disk power_flags prefer priority qos reboot \
    req_nodes req_switch requeue reservation script segment_size shared site_factor sockets_per_board \
    sockets_per_node spank_job_env_size std_err std_in std_out submit_line threads_per_core time_limit time_min \
    tres_per_job tres_per_node tres_per_socket tres_per_task user_id user_name wait4switch wckey work_dir";

/// What a user asks of a new job, or asks to have changed in one.
#[derive(Clone, Debug)]
pub struct Description {
    pub changes: UpdateJobs,
    /// For what `changes` has no field. Of an edit it has only the owner.
    pub(super) rest: JobRequest,
    pub script: Option<Arc<Payload>>,
    pub het_offset: Option<u32>,
    pub(super) is_edit: bool,
    /// The user asked for a hold, and the script has not set a priority.
    pub(super) holds: bool,
}

/// A field that needs no conversion.
pub(super) enum Slot<'a> {
    /// `nil` if unset.
    Text(&'a mut Option<String>),
    /// The number that means unset comes second.
    Count(&'a mut Option<u32>, u32),
    /// 0 if unset.
    Time(&'a mut Option<i64>),
}

impl Description {
    pub fn of_submission(request: JobRequest, script: Option<Arc<Payload>>, het_offset: Option<u32>) -> Self {
        Self { changes: as_changes(&request), holds: request.hold, rest: request, script, het_offset, is_edit: false }
    }

    /// `asker` has the owner and the user's name.
    pub fn of_edit(changes: UpdateJobs, asker: JobRequest) -> Self {
        Self { changes, rest: asker, script: None, het_offset: None, is_edit: true, holds: false }
    }

    pub fn is_edit(&self) -> bool {
        self.is_edit
    }

    pub fn into_request(mut self) -> JobRequest {
        let shape = self.rest.shape();
        let step_follows = self.rest.first_step.as_ref().is_some_and(|step| step.resources.as_ref() == Some(shape));
        put_changes(self.changes, &mut self.rest, self.holds);
        if let Some(step) = self.rest.first_step.as_mut().filter(|_| step_follows) {
            step.resources.clone_from(&self.rest.resources);
        }
        self.rest
    }

    /// Every field that is not `nil`.
    pub fn fields(&mut self) -> impl Iterator<Item = (&'static str, Value)> {
        FIELDS.split(' ').map(|name| (name, self.get(name)))
    }

    pub fn environment(&self) -> Value {
        let entries = self.script.iter().flat_map(|payload| &payload.environment);
        Value::table(entries.filter_map(|entry| {
            let position = entry.iter().position(|byte| *byte == b'=')?;
            Some((&entry[..position], &entry[position + 1..]))
        }))
    }

    pub(super) fn slot(&mut self, name: &str) -> Option<Slot<'_>> {
        use Slot::{Count, Text, Time};
        let (changes, shape) = (&mut self.changes, self.rest.resources.get_or_insert_default());
        Some(match name {
            "account" => Text(&mut changes.account),
            "admin_comment" => Text(&mut changes.admin_comment),
            "comment" => Text(&mut changes.comment),
            "dependency" => Text(&mut changes.dependency),
            "exc_nodes" => Text(&mut changes.excluded_nodes),
            "extra" => Text(&mut changes.extra),
            "features" => Text(&mut changes.constraint),
            "mail_user" => Text(&mut changes.mail_user),
            "name" => Text(&mut changes.name),
            "prefer" => Text(&mut changes.prefer),
            "qos" => Text(&mut changes.qos),
            "req_nodes" => Text(&mut changes.required_nodes),
            "reservation" => Text(&mut changes.reservation),
            "std_err" => Text(&mut changes.stderr),
            "std_in" => Text(&mut changes.stdin),
            "std_out" => Text(&mut changes.stdout),
            "wckey" => Text(&mut changes.wckey),
            "work_dir" => Text(&mut changes.work_dir),
            "begin_time" => Time(&mut changes.begin),
            "deadline" => Time(&mut changes.deadline),
            "end_time" => Time(&mut changes.end_time),
            "cores_per_socket" => Count(&mut changes.cores_per_socket, NO_VAL16),
            "cpus_per_task" => Count(&mut changes.cpus_per_task, NO_VAL16),
            "max_nodes" => Count(&mut changes.max_nodes, NO_VAL),
            "min_cpus" => Count(&mut changes.min_cpus, NO_VAL),
            "min_nodes" => Count(&mut changes.min_nodes, NO_VAL),
            "ntasks_per_node" => Count(&mut changes.tasks_per_node, NO_VAL16),
            "num_tasks" => Count(&mut changes.tasks, NO_VAL),
            "pn_min_cpus" => Count(&mut changes.min_cpus_per_node, NO_VAL16),
            "priority" => Count(&mut changes.priority, NO_VAL),
            "sockets_per_node" => Count(&mut changes.sockets_per_node, NO_VAL16),
            "threads_per_core" => Count(&mut changes.threads_per_core, NO_VAL16),
            "time_limit" => Count(&mut changes.time_limit, NO_VAL),
            "time_min" => Count(&mut changes.time_min, NO_VAL),
            "ntasks_per_core" => Count(&mut shape.tasks_per_core, NO_VAL16),
            "ntasks_per_gpu" | "ntasks_per_tres" => Count(&mut shape.tasks_per_gpu, NO_VAL16),
            "ntasks_per_socket" => Count(&mut shape.tasks_per_socket, NO_VAL16),
            "req_switch" => Count(&mut shape.max_switches, NO_VAL),
            "wait4switch" => Count(&mut shape.switch_wait_seconds, NO_VAL),
            _ => return None,
        })
    }

    pub fn get(&mut self, name: &str) -> Value {
        if let Some(implied) = self.implied(name) {
            return implied;
        }
        match self.slot(name) {
            Some(Slot::Text(text)) => text.as_deref().into(),
            Some(Slot::Count(count, unset)) => count.unwrap_or(unset).into(),
            Some(Slot::Time(time)) => time.unwrap_or(0).into(),
            None => self.converted(name).unwrap_or_else(|| self.of_the_rest(name)),
        }
    }

    /// What Slurm's commands fill in where the user has said nothing.
    fn implied(&self, name: &str) -> Option<Value> {
        let changes = Some(&self.changes).filter(|_| !self.is_edit)?;
        let nodes = changes.min_nodes.unwrap_or(1);
        let tasks = changes.tasks.or(changes.tasks_per_node.map(|each| each.saturating_mul(nodes)));
        let cpus = |tasks: u32| tasks.saturating_mul(changes.cpus_per_task.unwrap_or(1));
        match name {
            "min_cpus" if changes.min_cpus.is_some() => None,
            "min_cpus" if self.rest.shape().overcommit => Some(nodes.into()),
            "min_cpus" => Some(cpus(tasks.unwrap_or(nodes)).into()),
            "pn_min_cpus" if changes.min_cpus_per_node.is_none() => changes.cpus_per_task.map(Value::from),
            "num_tasks" => tasks.map(Value::from),
            "std_in" if changes.stdin.is_none() && self.script.is_some() => Some("/dev/null".into()),
            _ => None,
        }
    }

    fn converted(&self, name: &str) -> Option<Value> {
        let changes = &self.changes;
        let asked = changes.gres.as_ref().map_or(&[][..], |list| &list.gres);
        let tres = |scope| Value::unless_empty(&gres::format(asked, scope));
        let memory = |scope| changes.memory.filter(|memory| memory.scope() == scope).map(|memory| memory.mib);
        let offset = |number: Option<i32>| number.map_or(NO_VAL.into(), |number| NICE_OFFSET + i64::from(number));
        Some(match name {
            "partition" => changes.partitions.as_ref().map(|list| list.names.join(",")).into(),
            "licenses" => Value::unless_empty(&licenses::format(&changes.licenses.as_ref()?.licenses)),
            "gres" | "tres_per_node" => tres(GresScope::Node),
            "tres_per_job" => tres(GresScope::Job),
            "tres_per_socket" => tres(GresScope::Socket),
            "tres_per_task" => {
                let (gres, cpus_per_task) = (asked.to_vec(), changes.cpus_per_task);
                let shape = drover_model::Resources { gres, cpus_per_task, ..Default::default() };
                Value::unless_empty(&gres::format_per_task(&shape))
            }
            "min_mem_per_node" => memory(MemoryScope::Node).into(),
            "min_mem_per_cpu" => memory(MemoryScope::Cpu).into(),
            "mem_per_tres" => memory(MemoryScope::Gpu).map(|mib| format!("gres/gpu:{mib}")).into(),
            "pn_min_memory" => flagged_memory(changes.memory),
            "pn_min_tmp_disk" => changes.tmp_disk_mib.unwrap_or(NO_VAL.into()).into(),
            "nice" => offset(changes.nice).into(),
            "site_factor" => offset(changes.site_factor).into(),
            "requeue" => changes.requeue.map_or(NO_VAL16, u32::from).into(),
            "reboot" => changes.reboot.map_or(NO_VAL16, u32::from).into(),
            "contiguous" => changes.contiguous.map_or(if self.is_edit { NO_VAL16 } else { 0 }, u32::from).into(),
            "shared" | "oversubscribe" => match changes.sharing() {
                Sharing::Default => NO_VAL16,
                Sharing::Exclusive => 0,
                Sharing::Oversubscribe => 1,
                Sharing::ExclusiveUser => 2,
            }
            .into(),
            "mail_type" => changes.mail_types.as_ref().map_or(NO_VAL16.into(), |kinds| {
                let chosen = MAIL_FLAGS.iter().filter(|(word, ..)| kinds.names.iter().any(|kind| kind == word));
                chosen.map(|(.., bit)| bit).sum::<i64>().into()
            }),
            _ => return None,
        })
    }

    fn of_the_rest(&self, name: &str) -> Value {
        let (request, shape) = (&self.rest, self.rest.shape());
        let arguments = || {
            let command = Some(request.command.as_bytes()).filter(|command| !command.is_empty());
            command.into_iter().chain(self.script.iter().flat_map(|it| &it.arguments).map(Vec::as_slice))
        };
        match name {
            "user_id" => request.uid().into(),
            "group_id" => request.gid().into(),
            "user_name" => Value::unless_empty(&request.user_name),
            "alloc_node" => Value::unless_empty(request.submit_host.split('.').next().unwrap_or_default()),
            "submit_line" => Value::unless_empty(&request.submit_line),
            "burst_buffer" => {
                Value::unless_empty(request.buffer.as_ref().map_or(&request.burst_buffer, |it| &it.directives))
            }
            "batch_features" => Value::unless_empty(&shape.batch_constraint),
            "cpus_per_tres" => shape.cpus_per_gpu.map(|cpus| format!("gres/gpu:{cpus}")).into(),
            "script" => self.script.as_ref().map(|payload| payload.script.as_slice()).into(),
            "environment" => Value::object("environment"),
            "argc" => (arguments().count() as u64).into(),
            "argv" => arguments().next().map(|_| Value::table((0_u32..).zip(arguments()))).into(),
            "array_inx" => request.array.as_ref().map_or(Value::NIL, |array| {
                let indexes = array.indexes.as_ref().filter(|indexes| indexes.is_well_formed());
                let throttle = if array.throttle > 0 { format!("%{}", array.throttle) } else { String::new() };
                indexes.map(|indexes| format!("{indexes}{throttle}")).into()
            }),
            "cron_job" => request.cron.is_some().into(),
            "het_job_offset" | "pack_job_offset" => self.het_offset.unwrap_or(NO_VAL).into(),
            "immediate" => u32::from(request.immediate_seconds.is_some()).into(),
            "kill_on_node_fail" => u32::from(!request.no_kill).into(),
            "overcommit" => if shape.overcommit { 1 } else { 0xfe }.into(),
            "bitflags" => self.flags().into(),
            "boards_per_node" | "ntasks_per_board" | "sockets_per_board" | "power_flags" | "spank_job_env_size" => {
                0.into()
            }
            "core_spec" | "segment_size" => NO_VAL16.into(),
            "cpu_freq_gov" | "cpu_freq_max" | "cpu_freq_min" | "delay_boot" | "max_cpus" => NO_VAL.into(),
            _ => Value::NIL,
        }
    }

    fn flags(&self) -> i64 {
        let (kills, shape) = (self.rest.kill_on_invalid_dependency, self.rest.shape());
        let flags = [
            (kills == Some(true), KILL_INV_DEP),
            (kills == Some(false), NO_KILL_INV_DEP),
            (shape.spread, SPREAD_JOB),
            (shape.use_min_nodes, USE_MIN_NODES),
            (self.changes.tasks.is_some(), JOB_NTASKS_SET),
            (self.changes.cpus_per_task.is_some(), JOB_CPUS_SET),
        ];
        flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, bit)| bit).sum()
    }
}

/// `pn_min_memory`: MiB for a node, or with `MEM_PER_CPU` added for a CPU.
pub(super) fn flagged_memory(memory: Option<Memory>) -> Value {
    match memory.map(|memory| (memory.scope(), memory.mib)) {
        Some((MemoryScope::Node, mib)) => mib.into(),
        Some((MemoryScope::Cpu, mib)) => (MEM_PER_CPU + mib as f64).into(),
        _ => NO_VAL64.into(),
    }
}
