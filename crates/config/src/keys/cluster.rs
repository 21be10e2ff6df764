//! The cluster-wide keys that Drover honours, for some values at least.

use drover_model::text::mpi::MpiKind;
use drover_model::{Granularity, MemoryScope, text};

use super::Rule::{Flags, Judge, Read};
use super::{Rows, Table, accounting, containment, flags, priority, set, unused, why};
use crate::Verdict::{self, Honoured, NotNeeded, NotSupported};
use crate::config::LIMITS;
use crate::report::quoted;
use crate::text::value::{
    Parsed, choice, edition, is_one_of, items, limit, list, memory, number, number_or_unlimited, optional_mebibytes,
    within, yes_no,
};
use crate::{Config, EnforceLimits, Host};

pub const KEYS: Table<Config> = Table {
    scope: "",
    topics: &[
        CONTROLLERS,
        JOBS,
        LAUNCH,
        PLACEMENT,
        priority::ROWS,
        accounting::ROWS,
        containment::SITE,
        super::scheduling::ROWS,
        super::notices::ROWS,
        super::filters::ROWS,
        super::power::ROWS,
        super::hooks::ROWS,
        super::buffers::SITE,
        unused::NOT_NEEDED,
        unused::NOT_SUPPORTED,
    ],
};

/// Each line with one of these keys adds to the earlier ones.
pub const REPEATABLE: &str = "SlurmctldHost Prolog Epilog PrologSlurmctld EpilogSlurmctld";

const CONTROLLERS: Rows<Config> = &[
    ("ClusterName", Read(|c, v| set(&mut c.cluster_name, Ok(v.to_lowercase())))),
    ("StateStore", Read(state_store)),
    ("SlurmctldHost", Judge(add_controllers)),
    ("ControlMachine", Judge(|c, v| if c.controllers.is_empty() { add_controllers(c, v) } else { Ok(REPLACED) })),
    ("ControlAddr", Judge(control_address)),
    ("BackupController", Judge(backup_controller)),
    ("BackupAddr", Judge(backup_address)),
    ("SlurmctldPort", Read(|c, v| set(&mut c.port, within(v.split('-').next().unwrap_or(v), 1, 65_535)))),
    ("SlurmUser", Read(|c, v| set(&mut c.slurm_user, Ok(Some(v.to_owned()))))),
    ("CertificateLifetime", Read(|c, v| set(&mut c.certificate_seconds, limit(v, certificate_seconds).map(Some)))),
    ("DashboardAddress", Read(|c, v| c.dashboard.read_address(v))),
    ("DashboardURL", Read(|c, v| c.dashboard.read_url(v))),
    ("SlurmctldParameters", Flags(flags::CONTROLLER)),
    ("ReconfigFlags", Flags(flags::RECONFIGURE)),
    ("SlurmdParameters", Flags(flags::AGENT)),
    ("SlurmdTimeout", Read(|c, v| set(&mut c.node_timeout, number_or_unlimited(v)))),
    ("ReturnToService", Read(|c, v| set(&mut c.return_to_service, within(v, 0, 2)))),
    ("FastSchedule", Judge(fast_schedule)),
    ("TmpFS", Judge(tmp_fs)),
];

const JOBS: Rows<Config> = &[
    ("FirstJobId", Read(|c, v| set(&mut c.first_job_id, within(v, 0, 0xfffe_ffff).map(|id: u32| id.max(1))))),
    ("MaxJobId", Read(|c, v| set(&mut c.max_job_id, within(v, u64::from(c.first_job_id), u32::MAX.into())))),
    ("MaxJobCount", Read(|c, v| set(&mut c.max_job_count, within(v, 1, u32::MAX.into())))),
    ("MaxArraySize", Read(|c, v| set(&mut c.max_array_size, number(v).map(|size| size.min(4_000_001))))),
    ("MaxStepCount", Read(|c, v| set(&mut c.max_step_count, number_or_unlimited(v)))),
    ("MpiDefault", Judge(mpi_default)),
    ("MpiParams", Flags(flags::MPI)),
    ("MinJobAge", Read(|c, v| set(&mut c.min_job_age, number_or_unlimited(v)))),
    ("KillWait", Read(|c, v| set(&mut c.kill_wait, within(v, 0, 65_535)))),
    ("UnkillableStepTimeout", Read(|c, v| set(&mut c.unkillable_timeout, within(v, 0, 65_535)))),
    ("Edition", Read(|c, v| set(&mut c.edition, edition(v)))),
    ("NextEdition", Read(|c, v| set(&mut c.next_edition, edition(v).map(Some)))),
    ("JobRequeue", Read(|c, v| set(&mut c.job_requeue, yes_no(v)))),
    ("JobFileAppend", Read(job_file_append)),
    ("RequeueExit", Read(|c, v| set(&mut c.requeue_exit, exit_codes(v)))),
    ("RequeueExitHold", Read(|c, v| set(&mut c.requeue_exit_hold, exit_codes(v)))),
    ("OverTimeLimit", Read(|c, v| set(&mut c.over_time_limit, number_or_unlimited(v)))),
    ("EnforcePartLimits", Read(|c, v| set(&mut c.enforce_part_limits, choice(v, ENFORCEMENTS)))),
    ("DisableRootJobs", Read(|c, v| set(&mut c.disable_root_jobs, yes_no(v)))),
    ("PropagateResourceLimits", Read(|c, v| set(&mut c.propagated_limits, limits(v, true)))),
    ("PropagateResourceLimitsExcept", Read(|c, v| set(&mut c.propagated_limits, limits(v, false)))),
    ("TaskProlog", Read(|c, v| set(&mut c.launch.task_prolog, Ok(v.to_owned())))),
    ("TaskEpilog", Read(|c, v| set(&mut c.launch.task_epilog, Ok(v.to_owned())))),
    ("DependencyParameters", Flags(flags::DEPENDENCY)),
    ("SchedulerParameters", Flags(flags::SCHEDULER)),
];

const LAUNCH: Rows<Config> = &[
    ("SrunProlog", Read(|c, v| set(&mut c.launch.srun_prolog, Ok(v.to_owned())))),
    ("SrunEpilog", Read(|c, v| set(&mut c.launch.srun_epilog, Ok(v.to_owned())))),
    ("KillOnBadExit", Read(|c, v| set(&mut c.launch.kill_on_bad_exit, number(v).map(|flag| flag > 0)))),
    ("WaitTime", Read(|c, v| set(&mut c.launch.wait_seconds, within(v, 0, 65_535)))),
    ("LaunchParameters", Flags(flags::LAUNCH)),
    ("InteractiveStepOptions", Read(|c, v| set(&mut c.launch.interactive_step_options, Ok(v.to_owned())))),
];

const PLACEMENT: Rows<Config> = &[
    ("SchedulerType", Judge(scheduler_type)),
    ("SelectType", Judge(select_type)),
    ("SelectTypeParameters", Flags(flags::SELECT)),
    ("DefMemPerNode", Read(|c, v| set(&mut c.selection.default_memory, memory(v, MemoryScope::Node)))),
    ("DefMemPerTask DefMemPerCPU", Read(|c, v| set(&mut c.selection.default_memory, memory(v, MemoryScope::Cpu)))),
    ("MaxMemPerNode", Read(|c, v| set(&mut c.selection.max_memory, memory(v, MemoryScope::Node)))),
    ("MaxMemPerTask MaxMemPerCPU", Read(|c, v| set(&mut c.selection.max_memory, memory(v, MemoryScope::Cpu)))),
    ("DefCpuPerGPU", Read(|c, v| set(&mut c.selection.default_cpus_per_gpu, number(v).map(|n| (n > 0).then_some(n))))),
    ("DefMemPerGPU", Read(|c, v| set(&mut c.selection.default_memory_per_gpu, optional_mebibytes(v)))),
    ("GresTypes", Read(|c, v| set(&mut c.gres_types, list(v)))),
    ("Licenses", Read(|c, v| set(&mut c.licenses, text::licenses::parse(v).map_err(|invalid| invalid.0)))),
    ("AccountingStorageTRES", Read(tracked_tres)),
];

const ENFORCEMENTS: &[(&str, EnforceLimits)] =
    &[("NO DOWN FALSE 0", EnforceLimits::No), ("ANY YES UP TRUE 1", EnforceLimits::Any), ("ALL 2", EnforceLimits::All)];
const REPLACED: Verdict = NotNeeded("SlurmctldHost names the controller");

/// The resources that are tracked whether or not AccountingStorageTRES names them.
pub const USUAL_TRES: &str = "cpu mem energy node billing fs/disk vmem pages";

/// Reads a list of `name` or `name(address)`.
fn add_controllers(config: &mut Config, value: &str) -> Parsed<Verdict> {
    for host in items(value) {
        let (name, address) = host.strip_suffix(')').and_then(|rest| rest.split_once('(')).unwrap_or((host, host));
        if [name, address].iter().any(|part| part.is_empty() || part.contains(['(', ')'])) {
            return Err(format!("{} is not NAME or NAME(ADDRESS)", quoted(host)));
        }
        config.controllers.push(Host { name: name.to_owned(), address: address.to_owned() });
    }
    let names = || config.controllers.iter().map(|host| &host.name);
    match names().enumerate().find(|(index, name)| names().take(*index).any(|earlier| earlier == *name)) {
        Some((_, name)) if config.has_standbys() => Err(format!("{} is named twice", quoted(name))),
        _ => Ok(standby_verdict(config)),
    }
}

fn standby_verdict(config: &Config) -> Verdict {
    if config.controllers.len() > 1 && !config.has_standbys() { NotSupported(why::STANDBY) } else { Honoured }
}

fn state_store(config: &mut Config, value: &str) -> Parsed<()> {
    set(&mut config.database, if is_one_of(value, "sqlite") { Ok(None) } else { value.parse().map(Some) })
}

fn backup_controller(config: &mut Config, value: &str) -> Parsed<Verdict> {
    if config.origin.values.contains_key("SlurmctldHost") { Ok(REPLACED) } else { add_controllers(config, value) }
}

fn backup_address(config: &mut Config, value: &str) -> Parsed<Verdict> {
    match config.controllers.get_mut(1) {
        Some(_) if config.origin.values.contains_key("SlurmctldHost") => Ok(REPLACED),
        Some(host) => set(&mut host.address, Ok(value.to_owned())).map(|()| standby_verdict(config)),
        None => Ok(NotNeeded("no BackupController is named")),
    }
}

fn control_address(config: &mut Config, value: &str) -> Parsed<Verdict> {
    if config.controllers.is_empty() {
        return add_controllers(config, value);
    }
    if config.origin.values.contains_key("SlurmctldHost") {
        return Ok(REPLACED);
    }
    for (host, address) in config.controllers.iter_mut().zip(items(value)) {
        host.address = address.to_owned();
    }
    Ok(Honoured)
}

fn certificate_seconds(value: &str) -> Parsed<i64> {
    const DAY: i64 = 24 * 3600;
    let has_unit = value.ends_with(|last: char| last.is_ascii_alphabetic());
    let seconds = drover_model::text::time::parse_age(value).ok().filter(|_| has_unit);
    let seconds = seconds.filter(|seconds| (DAY..=3650 * DAY).contains(seconds));
    seconds.ok_or_else(|| format!("{value:?} is not from 1day to 10years, or UNLIMITED"))
}

fn job_file_append(config: &mut Config, value: &str) -> Parsed<()> {
    config.job_file_append = yes_no(value)?;
    config.launch.appends_output = config.job_file_append;
    Ok(())
}

fn exit_codes(value: &str) -> Parsed<Vec<u32>> {
    let codes = if value.is_empty() { Ok(Vec::new()) } else { crate::text::value::numbers(value) };
    let codes = codes.ok().filter(|codes| codes.iter().all(|code| (1..=255).contains(code)));
    codes.ok_or_else(|| format!("{} is not a list of exit codes from 1 to 255, such as 1-9,18", quoted(value)))
}

fn fast_schedule(config: &mut Config, value: &str) -> Parsed<Verdict> {
    let level: u8 = within(value, 0, 2)?;
    config.config_overrides |= level == 2;
    Ok(match level {
        0 => NotSupported("a node offers what its line declares, not what its machine is found to have"),
        1 => NotNeeded(why::AS_IT_IS),
        _ => Honoured,
    })
}

fn scheduler_type(config: &mut Config, value: &str) -> Parsed<Verdict> {
    if is_one_of(value, "sched/wiki sched/wiki2 sched/gang sched/hold") {
        return Ok(NotSupported("jobs are scheduled as by sched/backfill"));
    }
    config.backfill &= choice(value, &[("sched/backfill backfill", true), ("sched/builtin builtin", false)])?;
    Ok(Honoured)
}

fn mpi_default(config: &mut Config, value: &str) -> Parsed<Verdict> {
    let retired = "cray_shasta lam mpich1_p4 mpich1_shmem mpichgm mpichmx mvapich pmix_v1 pmix_v2";
    if is_one_of(value.trim_start_matches("mpi/"), retired) {
        return Ok(NotSupported("tasks are offered PMI-1, PMI-2 and PMIx, as if no kind were named"));
    }
    let name = value.to_lowercase();
    name.parse::<MpiKind>().map_err(|invalid| invalid.0)?;
    config.launch.mpi_default = name;
    Ok(Honoured)
}

fn tmp_fs(config: &mut Config, value: &str) -> Parsed<Verdict> {
    config.tmp_fs = value.to_owned();
    Ok(if value == "/tmp" { Honoured } else { NotSupported("a node's temporary disk is measured at /tmp") })
}

fn select_type(config: &mut Config, value: &str) -> Parsed<Verdict> {
    let retired = "select/cray_aries select/cray select/alps select/bluegene select/bgq select/serial";
    if is_one_of(value, retired) {
        return Ok(NotSupported("jobs are placed as by select/cons_tres"));
    }
    if choice(value, &[("select/cons_tres select/cons_res cons_tres cons_res", false), ("select/linear linear", true)])?
    {
        config.selection.granularity = Granularity::Node;
        config.selection.memory_is_consumable = false;
    }
    Ok(Honoured)
}

/// The limits that `value` names, or else all the others.
fn limits(value: &str, named: bool) -> Parsed<Vec<String>> {
    let choices: Vec<(&str, &str)> = LIMITS.iter().chain(&["ALL", "NONE"]).map(|&name| (name, name)).collect();
    let listed =
        items(value).map(|item| choice(item.trim_start_matches("RLIMIT_"), &choices)).collect::<Parsed<Vec<_>>>()?;
    let is_listed = |name: &&str| listed.contains(name) || listed.contains(&"ALL");
    Ok(LIMITS.into_iter().filter(|name| is_listed(name) == named).map(str::to_owned).collect())
}

fn tracked_tres(config: &mut Config, value: &str) -> Parsed<()> {
    config.tracked_tres = items(value).filter(|name| !is_one_of(name, USUAL_TRES)).map(str::to_owned).collect();
    Ok(())
}
