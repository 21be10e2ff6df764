//! The keys about backfill, topology, preemption and reservations.

use drover_model::text::time::parse_seconds;
use drover_model::{Partition, PreemptMode};

use super::Rule::{Flags, Judge, Missing, Needless, Read};
use super::{Rows, set, why};
use crate::Verdict::{self, Honoured, NotSupported};
use crate::text::value::{Parsed, choice, is_one_of, items, minutes, number_or_unlimited, yes_no};
use crate::{BackfillPolicy, Config, PreemptBasis};

pub const ROWS: Rows<Config> = &[
    ("BackfillPolicy", Read(|c, v| set(&mut c.backfill_policy, choice(v, POLICIES)))),
    ("AdaptiveMaxWait", Read(|c, v| set(&mut c.adaptive_max_wait, minutes(v)))),
    ("TopologyPlugin", Judge(topology)),
    ("ScronParameters", Flags(SCRONTAB)),
    ("PreemptType", Read(|c, v| set(&mut c.preemption.basis, choice(v.rsplit('/').next().unwrap_or(v), BASES)))),
    ("PreemptMode", Judge(cluster_mode)),
    ("PreemptExemptTime", Read(exempt_time)),
    ("PreemptParameters", Flags(PARAMETERS)),
    ("SchedulerTimeSlice", Missing(NO_SLICES)),
    ("ResvOverRun", Read(|c, v| set(&mut c.reservation_overrun, number_or_unlimited(v)))),
];

const NO_SLICES: &str = "jobs of equal rank never take turns on a CPU";

const POLICIES: &[(&str, BackfillPolicy)] = &[
    ("conservative", BackfillPolicy::Conservative),
    ("easy", BackfillPolicy::Easy),
    ("adaptive", BackfillPolicy::Adaptive),
];

const BASES: &[(&str, Option<PreemptBasis>)] =
    &[("none", None), ("partition_prio", Some(PreemptBasis::Partition)), ("qos job_prio", Some(PreemptBasis::Qos))];

const MODES: &[(&str, PreemptMode)] = &[
    ("OFF", PreemptMode::Off),
    ("CANCEL CHECKPOINT", PreemptMode::Cancel),
    ("REQUEUE", PreemptMode::Requeue),
    ("SUSPEND ON", PreemptMode::Suspend),
];

const SCRONTAB: Rows<Config> = &[
    ("enable", Read(|c, v| set(&mut c.scrontab, yes_no(v)))),
    ("*", Missing("scancel ends a recurring job like any other")),
];

const PARAMETERS: Rows<Config> = &[
    ("youngest_first", Read(|c, v| set(&mut c.preemption.youngest_first, yes_no(v)))),
    ("send_user_signal", Read(|c, v| set(&mut c.preemption.sends_user_signal, yes_no(v)))),
    ("reorder_count strict_order", Needless("no job is preempted that could be spared")),
    ("*", Missing(why::NO_EFFECT)),
];

fn topology(config: &mut Config, value: &str) -> Parsed<Verdict> {
    let kind = value.rsplit('/').next().unwrap_or(value);
    config.uses_topology = is_one_of(kind, "tree block");
    Ok(if config.uses_topology || is_one_of(kind, "none flat default") {
        Honoured
    } else {
        NotSupported(why::TOPOLOGY)
    })
}

/// The manner among a list's words, and whether it has GANG.
fn mode(value: &str) -> Parsed<(Option<PreemptMode>, bool)> {
    let manner = items(value).find(|word| !is_one_of(word, "GANG WITHIN PRIORITY CLUSTER"));
    Ok((manner.map(|word| choice(word, MODES)).transpose()?, items(value).any(|word| is_one_of(word, "GANG"))))
}

fn cluster_mode(config: &mut Config, value: &str) -> Parsed<Verdict> {
    let (manner, is_gang) = mode(value)?;
    config.preemption.mode = manner.unwrap_or_default();
    config.preemption.within_qos = items(value).any(|word| is_one_of(word, "WITHIN"));
    Ok(match manner {
        _ if items(value).any(|word| is_one_of(word, "PRIORITY")) => {
            NotSupported("a job's priority does not protect it")
        }
        // Slurm needs GANG in order to resume suspended jobs, so beside SUSPEND it asks for no more.
        Some(PreemptMode::Suspend) => Honoured,
        _ if is_gang => NotSupported(NO_SLICES),
        _ => Honoured,
    })
}

pub fn partition_mode(partition: &mut Partition, value: &str) -> Parsed<()> {
    set(&mut partition.preempt_mode, mode(value).map(|(manner, _)| manner.map(i32::from)))
}

fn exempt_time(config: &mut Config, value: &str) -> Parsed<()> {
    let seconds = if value == "-1" { None } else { parse_seconds(value).map_err(|invalid| invalid.0)? };
    set(&mut config.preemption.exempt_seconds, Ok(seconds.map_or(0, |seconds| seconds.try_into().unwrap_or(u32::MAX))))
}
