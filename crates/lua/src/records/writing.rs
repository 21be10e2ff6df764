//! `job_desc`, as a script changes it.

use std::sync::Arc;

use drover_model::text::{gres, licenses};
use drover_model::{GresScope, Memory, MemoryScope, Payload, Sharing};
use drover_wire::command::{LicenseList, Names};

use super::description::{Description, Slot};
use super::{JOB_CPUS_SET, JOB_NTASKS_SET, KILL_INV_DEP, MAIL_FLAGS, NO_KILL_INV_DEP, SPREAD_JOB, USE_MIN_NODES};
use crate::value::{MEM_PER_CPU, NICE_OFFSET, NO_VAL16, NO_VAL64};
use crate::{NO_VAL, Value};

/// Why a value was not set, as the end of a sentence.
type Outcome<T = ()> = Result<T, String>;

const NOT_HONOURED: &str = "Drover does not honour that field";
const ONLY_AT_SUBMISSION: &str = "it can be set only when the job is submitted";

impl Description {
    pub fn set(&mut self, name: &str, value: &Value) -> Outcome {
        let old = self.get(name);
        if old == *value && name != "priority" || value.is_nil() && old.is_nil() {
            return Ok(());
        }
        let rest = self.is_edit.then(|| self.rest.clone());
        match self.slot(name) {
            Some(Slot::Text(slot)) => *slot = text(value)?,
            Some(Slot::Count(slot, unset)) => *slot = count(value, unset)?,
            Some(Slot::Time(slot)) => *slot = count(value, 0)?.map(i64::from),
            None => self.convert(name, value)?,
        }
        if let Some(rest) = rest.filter(|rest| *rest != self.rest) {
            self.rest = rest;
            return Err(ONLY_AT_SUBMISSION.to_owned());
        }
        let changes = &mut self.changes;
        match name {
            "priority" => self.holds &= changes.priority == Some(0),
            "time_limit" => changes.time_limit_change = None,
            "end_time" if !self.is_edit => changes.deadline = changes.end_time.take(),
            "min_nodes" => changes.max_nodes = changes.max_nodes.map(|most| most.max(changes.min_nodes.unwrap_or(0))),
            _ => {}
        }
        Ok(())
    }

    /// An entry of `job_desc.environment`; `nil` removes it.
    pub fn set_variable(&mut self, name: &[u8], value: &Value) -> Outcome {
        let entry = (!value.is_nil()).then(|| value.bytes().ok_or("a string is needed")).transpose()?;
        let entry = entry.map(|value| [name, &value].join(&b'='));
        if name.is_empty() || name.contains(&b'=') || entry.as_ref().is_some_and(|entry| entry.contains(&0)) {
            return Err("no variable can have that name or value".to_owned());
        }
        let environment = &mut self.payload()?.environment;
        environment.retain(|entry| entry.strip_prefix(name).is_none_or(|rest| !rest.starts_with(b"=")));
        environment.extend(entry);
        Ok(())
    }

    fn payload(&mut self) -> Outcome<&mut Payload> {
        Ok(Arc::make_mut(self.script.as_mut().ok_or("only the submission of a batch job has that")?))
    }

    fn convert(&mut self, name: &str, value: &Value) -> Outcome {
        let changes = &mut self.changes;
        let offset = || count(value, NO_VAL).map(|count| count.map(|count| (i64::from(count) - NICE_OFFSET) as i32));
        match name {
            "partition" => {
                let split = |list: String| Names { names: list.split_terminator(',').map(str::to_owned).collect() };
                changes.partitions = text(value)?.map(split);
            }
            "licenses" => {
                let licenses = text(value)?.map(|list| licenses::parse(&list)).transpose().map_err(|why| why.0)?;
                changes.licenses = licenses.map(|licenses| LicenseList { licenses });
            }
            "gres" | "tres_per_node" => self.set_gres(GresScope::Node, value)?,
            "tres_per_job" => self.set_gres(GresScope::Job, value)?,
            "tres_per_socket" => self.set_gres(GresScope::Socket, value)?,
            "tres_per_task" => self.set_gres(GresScope::Task, value)?,
            "min_mem_per_node" => changes.memory = memory(value, MemoryScope::Node)?,
            "min_mem_per_cpu" => changes.memory = memory(value, MemoryScope::Cpu)?,
            "pn_min_memory" => changes.memory = memory(value, MemoryScope::Node)?,
            "mem_per_tres" => {
                changes.memory = per_gpu(value)?.map(|mib| Memory { mib, scope: MemoryScope::Gpu.into() });
            }
            "pn_min_tmp_disk" => changes.tmp_disk_mib = count(value, NO_VAL)?.map(u64::from),
            "nice" => changes.nice = offset()?,
            "site_factor" => changes.site_factor = offset()?,
            "requeue" => changes.requeue = switch(value)?,
            "reboot" => changes.reboot = switch(value)?,
            "contiguous" => changes.contiguous = switch(value)?,
            "shared" | "oversubscribe" => {
                let sharing = count(value, NO_VAL16)?.map(|number| match number {
                    0 => Ok(Sharing::Exclusive),
                    1 => Ok(Sharing::Oversubscribe),
                    2 => Ok(Sharing::ExclusiveUser),
                    _ => Err("Drover has JOB_SHARED_NONE, JOB_SHARED_OK and JOB_SHARED_USER"),
                });
                changes.sharing = sharing.transpose()?.map(i32::from);
            }
            "mail_type" => {
                changes.mail_types = count(value, NO_VAL16)?.map(|bits| {
                    let chosen = MAIL_FLAGS.iter().filter(|(.., bit)| i64::from(bits) & bit != 0);
                    Names { names: chosen.map(|(word, ..)| (*word).to_owned()).collect() }
                });
            }
            _ => self.set_the_rest(name, value)?,
        }
        Ok(())
    }

    fn set_the_rest(&mut self, name: &str, value: &Value) -> Outcome {
        let request = &mut self.rest;
        let shape = request.resources.get_or_insert_default();
        match name {
            "script" => self.payload()?.script = value.bytes().ok_or("a string is needed")?,
            "array_inx" => {
                let array = text(value)?.map(|text| text.parse()).transpose();
                request.array = array.map_err(|failure: drover_model::Failure| failure.detail)?;
            }
            "burst_buffer" => request.burst_buffer = text(value)?.unwrap_or_default(),
            "batch_features" => shape.batch_constraint = text(value)?.unwrap_or_default(),
            "cpus_per_tres" => shape.cpus_per_gpu = per_gpu(value)?.map(|cpus| cpus.try_into().unwrap_or(u32::MAX)),
            "immediate" => request.immediate_seconds = count(value, 0)?,
            "kill_on_node_fail" => request.no_kill = switch(value)? == Some(false),
            "overcommit" => shape.overcommit = count(value, 0xfe)?.is_some_and(|number| number > 0),
            "bitflags" => {
                let bits = i64::from(count(value, NO_VAL)?.unwrap_or_default());
                let has = |flags: i64| bits & flags != 0;
                request.kill_on_invalid_dependency = has(KILL_INV_DEP | NO_KILL_INV_DEP).then_some(has(KILL_INV_DEP));
                (shape.spread, shape.use_min_nodes) = (has(SPREAD_JOB), has(USE_MIN_NODES));
                let known = KILL_INV_DEP | NO_KILL_INV_DEP | SPREAD_JOB | USE_MIN_NODES | JOB_NTASKS_SET | JOB_CPUS_SET;
                if has(!known) {
                    return Err(format!("Drover does not honour the flags {:#x}", bits & !known));
                }
            }
            _ => return Err(NOT_HONOURED.to_owned()),
        }
        Ok(())
    }

    fn set_gres(&mut self, scope: GresScope, value: &Value) -> Outcome {
        let mut wanted = gres::parse(&text(value)?.unwrap_or_default(), scope).map_err(|why| why.0)?;
        for cpus in wanted.extract_if(.., |request| scope == GresScope::Task && request.name == "cpu") {
            self.changes.cpus_per_task = Some(cpus.count.try_into().unwrap_or(u32::MAX));
        }
        let asked = &mut self.changes.gres.get_or_insert_default().gres;
        asked.retain(|request| request.scope() != scope);
        asked.extend(wanted.into_iter().filter(|request| request.count > 0));
        Ok(())
    }
}

fn text(value: &Value) -> Outcome<Option<String>> {
    Ok((!value.is_nil()).then(|| value.text().ok_or("a string is needed")).transpose()?)
}

/// A fraction is cut off. Scripts confuse `NO_VAL` with `NO_VAL16`, so the first always means unset.
fn count(value: &Value, unset: u32) -> Outcome<Option<u32>> {
    if value.is_nil() {
        return Ok(None);
    }
    let number = value.number().filter(|number| (0.0..=f64::from(u32::MAX)).contains(number));
    let number = number.ok_or("a number from 0 to 4294967295 is needed")? as u32;
    Ok(Some(number).filter(|number| ![unset, NO_VAL].contains(number)))
}

fn switch(value: &Value) -> Outcome<Option<bool>> {
    value.boolean().map_or_else(|| Ok(count(value, NO_VAL16)?.map(|number| number > 0)), |is_on| Ok(Some(is_on)))
}

fn memory(value: &Value, scope: MemoryScope) -> Outcome<Option<Memory>> {
    match value.number() {
        _ if value.is_nil() => Ok(None),
        Some(NO_VAL64..) => Ok(None),
        Some(MEM_PER_CPU..) => {
            Err("a Lua number cannot hold MEM_PER_CPU and an amount; set min_mem_per_cpu".to_owned())
        }
        // Zero is all of a node's memory, whichever field says it.
        Some(0.0..1.0) => Ok(Some(Memory::default())),
        Some(mib @ 1.0..) => Ok(Some(Memory { mib: mib as u64, scope: scope.into() })),
        _ => Err("a number of MiB is needed".to_owned()),
    }
}

/// The count in `gres/gpu:2`.
fn per_gpu(value: &Value) -> Outcome<Option<u64>> {
    match &gres::parse(&text(value)?.unwrap_or_default(), GresScope::Node).map_err(|why| why.0)?[..] {
        [] => Ok(None),
        [only] if only.name == "gpu" => Ok(Some(only.count)),
        _ => Err("only gres/gpu:N is honoured".to_owned()),
    }
}
