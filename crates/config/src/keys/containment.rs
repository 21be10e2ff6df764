//! The keys of `cgroup.conf`, and those of `slurm.conf` that bring it into play.

use drover_model::{CgroupVersion, Containment};

use super::Rule::{Flags, Judge, Missing, Needless, Read};
use super::{Rows, Table, set, why};
use crate::Config;
use crate::Verdict::{self, Honoured, NotNeeded, NotSupported};
use crate::report::quoted;
use crate::text::value::{Parsed, choice, is_one_of, items, mebibytes, within, yes_no};

pub const SITE: Rows<Config> = &[
    ("ProctrackType", Judge(tracking)),
    ("TaskPlugin", Judge(task_plugins)),
    ("TaskPluginParam", Flags(TASK_PARAMETERS)),
    ("JobAcctGatherType", Judge(gathering)),
    ("JobAcctGatherFrequency", Judge(frequency)),
    ("JobAcctGatherParams", Flags(GATHER_PARAMETERS)),
    ("MemLimitEnforce", Read(|c, v| set(&mut c.containment.kill_over_memory, yes_no(v)))),
];

const TASK_PARAMETERS: Rows<Config> = &[
    ("Sched", Needless(why::AS_IT_IS)),
    ("Cpusets", Needless(why::RETIRED)),
    ("OOMKillStep", Missing("a step's other processes go on when one is killed for memory")),
    ("SlurmdOffSpec SlurmdSpecOverride", Missing(why::SPECIAL_CORES)),
    ("*", Missing(why::BINDING_DEFAULTS)),
];

const GATHER_PARAMETERS: Rows<Config> = &[
    ("OverMemoryKill", Read(|c, _| set(&mut c.containment.kill_over_memory, Ok(true)))),
    ("NoOverMemoryKill UsePss no_file_cache DisableGPUAcct", Needless(why::AS_IT_IS)),
    ("NoShare NoShared", Missing("shared pages are counted, divided among the processes that share them")),
    ("*", Missing(why::NO_EFFECT)),
];

pub const KEYS: Table<Containment> = Table {
    scope: "cgroup.conf",
    topics: &[&[
        ("CgroupPlugin", Read(|c, v| choice(v, VERSIONS).map(|version| c.set_version(version)))),
        ("ConstrainCores", Judge(|c, v| constrain(c, v, |c| &mut c.cores))),
        ("ConstrainRAMSpace", Judge(|c, v| constrain(c, v, |c| &mut c.memory))),
        ("ConstrainSwapSpace", Judge(|c, v| constrain(c, v, |c| &mut c.swap))),
        ("ConstrainDevices", Judge(|c, v| constrain(c, v, |c| &mut c.devices))),
        ("AllowedRAMSpace", Read(|c, v| set(&mut c.allowed_memory, percentage(v)))),
        ("AllowedSwapSpace", Read(|c, v| set(&mut c.allowed_swap, percentage(v)))),
        ("MaxRAMPercent", Read(|c, v| set(&mut c.most_memory, percentage(v)))),
        ("MaxSwapPercent", Read(|c, v| set(&mut c.most_swap, percentage(v)))),
        ("MinRAMSpace", Read(|c, v| set(&mut c.least_memory_mib, mebibytes(v.trim_end_matches(['M', 'm'])).map(Some)))),
        ("MemorySwappiness", Read(|c, v| set(&mut c.swappiness, within(v, 0, 100).map(Some)))),
        ("TaskAffinity", Read(|c, v| yes_no(v).map(|yes| c.bind |= yes && c.constrain))),
        ("CgroupMountpoint", Needless("an agent finds its cgroups wherever they are mounted")),
        (
            "IgnoreSystemd IgnoreSystemdOnFailure SystemdTimeout EnableControllers CgroupSlice",
            Needless("an agent makes cgroups only beneath its own, and asks systemd for none"),
        ),
        ("SignalChildrenProcesses", Needless("ending or suspending a job reaches all of its processes")),
        ("EnableExtraControllers", Missing("only the memory and cpuset controllers are handed down to jobs")),
        ("CgroupJobIdPaths", Needless("a job's cgroup is always named by its id")),
        (
            "CgroupAutomount CgroupReleaseAgentDir CgroupSubsystems CgroupMountOptions AllowedDevicesFile
             ConstrainKmemSpace AllowedKmemSpace MaxKmemPercent MinKmemSpace",
            Needless(why::RETIRED),
        ),
    ]],
};

const VERSIONS: &[(&str, CgroupVersion)] = &[
    ("autodetect", CgroupVersion::Detect),
    ("cgroup/v1", CgroupVersion::V1),
    ("cgroup/v2", CgroupVersion::V2),
    ("disabled", CgroupVersion::Disabled),
];

/// A plugin's name without its family, which may be left out.
fn plugin(value: &str) -> &str {
    value.rsplit('/').next().unwrap_or(value)
}

fn tracking(config: &mut Config, value: &str) -> Parsed<Verdict> {
    config.containment.track = is_one_of(plugin(value), "cgroup");
    let by_descent = NotNeeded("each job has a supervisor that keeps track of all its processes");
    Ok(if config.containment.track { Honoured } else { by_descent })
}

fn gathering(config: &mut Config, value: &str) -> Parsed<Verdict> {
    config.containment.account = is_one_of(plugin(value), "cgroup");
    let always = NotNeeded("a job's CPU time, memory and IO are always taken from the kernel");
    Ok(if config.containment.account { Honoured } else { always })
}

fn task_plugins(config: &mut Config, value: &str) -> Parsed<Verdict> {
    let has = |name| items(value).any(|item| is_one_of(plugin(item), name));
    let site = &mut config.containment;
    (site.constrain, site.bind) = (has("cgroup"), has("affinity"));
    Ok(if !items(value).all(|item| is_one_of(plugin(item), "cgroup affinity none")) {
        NotSupported("only task/cgroup and task/affinity have any effect")
    } else if site.constrain || site.bind {
        Honoured
    } else {
        NotNeeded(why::TURNED_OFF)
    })
}

/// Reads `30`, or a list such as `task=30,energy=0`.
fn frequency(config: &mut Config, value: &str) -> Parsed<Verdict> {
    let mut verdict = Honoured;
    for (kind, seconds) in items(value).map(|item| item.split_once('=').unwrap_or(("task", item))) {
        let seconds = within(seconds, 0, 65_535)?;
        if choice(kind, &[("task", true), ("energy", false), ("network", false), ("filesystem", false)])? {
            config.containment.sample_seconds = Some(seconds);
        } else if seconds > 0 {
            verdict = NotSupported(why::SAMPLING);
        }
    }
    Ok(verdict)
}

fn constrain(site: &mut Containment, value: &str, field: fn(&mut Containment) -> &mut bool) -> Parsed<Verdict> {
    let is_wanted = yes_no(value)?;
    *field(site) = is_wanted;
    Ok(match site.version() {
        CgroupVersion::Disabled if is_wanted => NotNeeded("CgroupPlugin=disabled turns it off"),
        _ if is_wanted && !site.constrain => NotNeeded("it counts only with task/cgroup in TaskPlugin"),
        _ => Honoured,
    })
}

fn percentage(value: &str) -> Parsed<Option<f64>> {
    let number = value.trim_end_matches('%').parse().ok().filter(|number| (0.0..=1e6).contains(number));
    number.map(Some).ok_or_else(|| format!("{} is not a percentage, such as 100 or 101.5", quoted(value)))
}
