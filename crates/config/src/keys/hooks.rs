//! The keys about prologs, epilogs and the health check.

use super::Rule::{Flags, Judge, Missing, Needless, Read};
use super::{Rows, set, why};
use crate::Verdict::{self, Honoured, NotSupported};
use crate::text::value::{Parsed, number_or_unlimited, within, yes_no};
use crate::{CheckedState, Config};

const MAX_SECONDS: u32 = 365 * 24 * 3600;

pub const ROWS: Rows<Config> = &[
    ("Prolog", Judge(|c, v| add(&mut c.hooks.prologs, v))),
    ("Epilog", Judge(|c, v| add(&mut c.hooks.epilogs, v))),
    ("PrologSlurmctld", Judge(|c, v| add(&mut c.hooks.controller_prologs, v))),
    ("EpilogSlurmctld", Judge(|c, v| add(&mut c.hooks.controller_epilogs, v))),
    ("PrologFlags", Flags(PROLOG_FLAGS)),
    ("PrologEpilogTimeout", Read(|c, v| set(&mut c.hooks.common_timeout, timeout(v)))),
    ("PrologTimeout", Read(|c, v| set(&mut c.hooks.prolog_timeout, timeout(v)))),
    ("EpilogTimeout", Read(|c, v| set(&mut c.hooks.epilog_timeout, timeout(v)))),
    ("HealthCheckProgram", Judge(|c, v| program(v, |path| c.hooks.health_check.program = path))),
    ("HealthCheckInterval", Read(|c, v| set(&mut c.hooks.health_check.interval, within(v, 0, MAX_SECONDS.into())))),
    ("HealthCheckTimeout", Read(|c, v| set(&mut c.hooks.health_check.timeout, timeout(v)))),
    ("HealthCheckNodeState", Flags(CHECKED_STATES)),
];

const PROLOG_FLAGS: Rows<Config> = &[
    ("Alloc DeferBatch", Needless("the prolog always runs on all of a job's nodes before anything is launched")),
    ("Contain", Read(|c, v| set(&mut c.contain, yes_no(v)))),
    ("Serial", Read(|c, v| set(&mut c.hooks.serial, yes_no(v)))),
    ("ForceRequeueOnFail", Read(|c, v| set(&mut c.hooks.forces_requeue, yes_no(v)))),
    ("NoHold", Missing("salloc waits until the prolog has run on all its nodes")),
    ("RunInJob", Judge(|c, _| contain(c, "prologs and epilogs run outside the job's cgroup"))),
    ("X11", Judge(|c, _| contain(c, "X11 is not forwarded"))),
    ("*", Missing(why::NO_EFFECT)),
];

const CHECKED_STATES: Rows<Config> = &[
    ("ANY", Read(|c, _| check_in(c, CheckedState::Any))),
    ("ALLOC", Read(|c, _| check_in(c, CheckedState::Allocated))),
    ("MIXED", Read(|c, _| check_in(c, CheckedState::Mixed))),
    ("IDLE", Read(|c, _| check_in(c, CheckedState::Idle))),
    ("NONDRAINED_IDLE", Read(|c, _| check_in(c, CheckedState::UndrainedIdle))),
    ("CYCLE", Read(|c, v| set(&mut c.hooks.health_check.cycles, yes_no(v)))),
    ("START_ONLY", Read(|c, v| set(&mut c.hooks.health_check.only_at_start, yes_no(v)))),
    ("REBOOT_ONLY", Read(|c, v| set(&mut c.hooks.health_check.only_after_boot, yes_no(v)))),
    ("*", Missing(why::NO_EFFECT)),
];

/// Nothing searches a PATH for a program that runs as root.
fn program(path: &str, store: impl FnOnce(String)) -> Parsed<Verdict> {
    if !path.starts_with('/') {
        return Ok(NotSupported("the program is not run unless its full path is given"));
    }
    store(path.to_owned());
    Ok(Honoured)
}

fn add(programs: &mut Vec<String>, path: &str) -> Parsed<Verdict> {
    program(path, |path| programs.push(path))
}

/// 0 leaves the default.
fn timeout(seconds: &str) -> Parsed<Option<u32>> {
    number_or_unlimited(seconds).map(|seconds| (seconds > 0).then_some(seconds.min(MAX_SECONDS)))
}

/// For a flag that implies Contain, and asks for more.
fn contain(config: &mut Config, consequence: &'static str) -> Parsed<Verdict> {
    config.contain = true;
    Ok(NotSupported(consequence))
}

fn check_in(config: &mut Config, state: CheckedState) -> Parsed<()> {
    config.hooks.health_check.states.push(state);
    Ok(())
}
