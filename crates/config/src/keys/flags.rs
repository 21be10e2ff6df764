//! The flags of those cluster-wide keys that take a list of them.

use drover_model::Granularity;

use super::Rule::{Judge, Missing, Needless, Read};
use super::{Rows, set, why};
use crate::Config;
use crate::Verdict::{self, Honoured, NotNeeded};
use crate::text::value::{Parsed, limit, number, within, yes_no};

pub const SELECT: Rows<Config> = &[
    ("CR_CPU", Judge(|c, _| allocate_by(c, Granularity::Cpu, false))),
    ("CR_CPU_Memory", Judge(|c, _| allocate_by(c, Granularity::Cpu, true))),
    ("CR_Core", Judge(|c, _| allocate_by(c, Granularity::Core, false))),
    ("CR_Core_Memory", Judge(|c, _| allocate_by(c, Granularity::Core, true))),
    ("CR_Socket", Judge(|c, _| allocate_by(c, Granularity::Socket, false))),
    ("CR_Socket_Memory", Judge(|c, _| allocate_by(c, Granularity::Socket, true))),
    ("CR_Memory", Read(|c, v| set(&mut c.selection.memory_is_consumable, yes_no(v)))),
    ("CR_LLN", Read(|c, v| set(&mut c.selection.least_loaded, yes_no(v)))),
    ("CR_ONE_TASK_PER_CORE", Read(|c, v| set(&mut c.selection.one_task_per_core, yes_no(v)))),
    ("CR_Pack_Nodes", Read(|c, v| set(&mut c.selection.pack_nodes, yes_no(v)))),
    ("CR_CORE_DEFAULT_DIST_BLOCK CR_NO_DIST_TOPO_BLOCK", Missing(why::STEPS)),
    ("LL_SHARED_GRES MULTIPLE_SHARING_GRES_PJ", Missing(why::SHARED_GPUS)),
    ("ENFORCE_BINDING_GRES ONE_TASK_PER_SHARING_GRES", Missing("a job's cores need not be near its devices")),
    (
        "CR_ALLOCATE_FULL_SOCKET CR_Board CR_Board_Memory OTHER_CONS_RES OTHER_CONS_TRES NHC_ABSOLUTELY_NO NHC_NO
         NHC_NO_STEPS NO_NHC",
        Needless(why::RETIRED),
    ),
];

pub const SCHEDULER: Rows<Config> = &[
    ("kill_invalid_depend", Read(kill_invalid_depend)),
    ("bb_array_stage_cnt", Read(|c, v| set(&mut c.buffers.staged_tasks, within(v, 1, u32::MAX.into())))),
    ("max_script_size", Read(|c, v| set(&mut c.max_script_bytes, within(v, 1, 512 << 20)))),
    (
        "batch_sched_delay build_queue_timeout default_queue_depth defer defer_batch max_rpc_cnt max_sched_time
         partition_job_depth sched_interval sched_max_job_start sched_min_interval max_job_start
         correspond_after_task_cnt max_depend_depth reduce_completing_frag",
        Needless(why::NO_TIMERS),
    ),
    ("bf_window", Read(|c, v| count(&mut c.backfill_tuning.window_minutes, v))),
    ("bf_max_job_test max_job_bf", Read(|c, v| count(&mut c.backfill_tuning.max_jobs, v))),
    ("bf_max_job_user", Read(|c, v| count(&mut c.backfill_tuning.max_jobs_per_user, v))),
    ("bf_max_job_assoc", Read(|c, v| count(&mut c.backfill_tuning.max_jobs_per_association, v))),
    ("bf_max_job_part", Read(|c, v| count(&mut c.backfill_tuning.max_jobs_per_partition, v))),
    ("bf_max_job_user_part", Read(|c, v| count(&mut c.backfill_tuning.max_jobs_per_user_and_partition, v))),
    ("bf_max_job_array_resv", Read(|c, v| count(&mut c.backfill_tuning.max_tasks_per_array, v))),
    ("bf_min_age_reserve", Read(|c, v| count(&mut c.backfill_tuning.least_age_seconds, v))),
    ("bf_min_prio_reserve", Read(|c, v| count(&mut c.backfill_tuning.least_priority, v))),
    ("bf_interval interval", Judge(backfill_interval)),
    (
        "bf_continue bf_max_job_start bf_max_time bf_node_space_size bf_resolution bf_running_job_reserve
         bf_window_linear bf_yield_*",
        Needless("a plan is exact to the second, and is made afresh within each pass"),
    ),
    ("bf_licenses", Needless(why::AS_IT_IS)),
    ("bf_*", Missing(why::NO_EFFECT)),
    ("preempt_*", Missing("it has no effect here; use PreemptParameters")),
    ("assoc_limit_continue", Needless(why::AS_IT_IS)),
    ("assoc_limit_stop", Missing("a job that a limit holds back does not hold back those behind it")),
    ("nohold_on_prolog_fail", Read(|c, v| set(&mut c.hooks.requeues_unheld, yes_no(v)))),
    ("max_switch_wait", Read(|c, v| set(&mut c.max_switch_wait, within(v, 0, u32::MAX.into())))),
    ("spec_cores_first", Missing(why::SPECIAL_CORES)),
    ("no_backup_scheduling", Missing(why::STANDBY)),
    ("step_retry_*", Needless("a step that waits is started as soon as it can be, and never retried")),
    ("enable_hetjob_steps salloc_wait_nodes sbatch_wait_nodes", Needless(why::AS_IT_IS)),
    ("disable_hetjob_steps", Missing("a step may always span the components of its job")),
    ("*", Missing(why::NO_EFFECT)),
];

pub const DEPENDENCY: Rows<Config> = &[
    ("kill_invalid_depend", Read(kill_invalid_depend)),
    ("max_depend_depth", Needless("a circle of dependencies is found at any depth")),
    ("*", Missing(why::NO_EFFECT)),
];

pub const CONTROLLER: Rows<Config> = &[
    ("enable_configless", Needless("machines that join always get their configuration from the controller")),
    ("conmgr_*", Needless(why::CONNECTIONS)),
    ("cloud_dns", Read(|c, v| set(&mut c.power.learns_addresses, yes_no(v).map(|yes| yes.then_some(false))))),
    ("cloud_reg_addrs", Read(|c, v| set(&mut c.power.learns_addresses, yes_no(v).map(|yes| yes.then_some(true))))),
    ("idle_on_node_suspend", Read(|c, v| set(&mut c.power.idle_on_suspend, yes_no(v)))),
    ("max_powered_nodes", Read(|c, v| set(&mut c.selection.max_powered_nodes, limit(v, number)))),
    ("node_reg_mem_percent", Read(|c, v| set(&mut c.power.memory_percent, within(v, 0, 100).map(Some)))),
    ("power_save_*", Needless("each node is powered up or down at the moment when it is due")),
    ("max_dbd_msg_action", Needless(why::HISTORY)),
    ("enable_stepmgr", Needless("the controller manages every job's steps, `srun --async` included")),
    ("preempt_*", Missing("it has no effect here; use PreemptParameters")),
    ("reboot_from_controller", Read(|c, v| set(&mut c.power.reboots_from_controller, yes_no(v)))),
    ("user_resv_delete", Missing("users may delete only reservations that have the flag USER_DELETE")),
    ("rl_*", Missing("users' requests are not limited in rate")),
    ("*", Missing(why::NO_EFFECT)),
];

pub const MPI: Rows<Config> = &[
    ("ports", Read(|c, v| set(&mut c.reserved_ports, port_range(v).map(Some)))),
    ("disable_slurm_hydra_bootstrap", Read(|c, v| set(&mut c.leaves_hydra_alone, yes_no(v)))),
    ("*", Missing(why::NO_EFFECT)),
];

pub const LAUNCH: Rows<Config> = &[
    ("use_interactive_step", Read(|c, v| set(&mut c.launch.use_interactive_step, yes_no(v)))),
    ("*", Missing(why::NO_EFFECT)),
];

pub const AGENT: Rows<Config> = &[
    ("config_overrides config_override", Read(|c, v| set(&mut c.config_overrides, yes_no(v)))),
    ("conmgr_*", Needless(why::CONNECTIONS)),
    ("shutdown_on_reboot", Needless("a node that is to reboot gets no work, whether or not its agent runs")),
    ("*", Missing(why::NO_EFFECT)),
];

pub const RECONFIGURE: Rows<Config> = &[
    ("KeepPartInfo", Read(|c, v| set(&mut c.keep_partitions_on_reconfigure, yes_no(v)))),
    ("KeepPartState", Missing("reconfiguring sets each partition's state back to the file's; KeepPartInfo keeps it")),
    ("KeepPowerSaveSettings", Read(|c, v| set(&mut c.power.keeps_exclusions, yes_no(v)))),
    ("*", Missing(why::NO_EFFECT)),
];

fn count(field: &mut u32, value: &str) -> Parsed<()> {
    set(field, within(value, 0, u32::MAX.into()))
}

fn backfill_interval(config: &mut Config, value: &str) -> Parsed<Verdict> {
    config.backfill &= value != "-1";
    Ok(if value == "-1" { Honoured } else { NotNeeded(why::NO_TIMERS) })
}

fn port_range(value: &str) -> Parsed<std::ops::RangeInclusive<u16>> {
    let (first, last) = value.split_once('-').unwrap_or((value, value));
    let first: u16 = within(first, 1, 65_535)?;
    Ok(first..=within(last, first.into(), 65_535)?)
}

fn kill_invalid_depend(config: &mut Config, value: &str) -> Parsed<()> {
    set(&mut config.kill_invalid_depend, yes_no(value))
}

fn allocate_by(config: &mut Config, granularity: Granularity, memory: bool) -> Parsed<Verdict> {
    if config.selection.granularity == Granularity::Node {
        return Ok(NotNeeded("select/linear gives out whole nodes"));
    }
    config.selection.granularity = granularity;
    config.selection.memory_is_consumable = memory;
    Ok(Honoured)
}
