//! The keys about power saving and reboots, and those of `helpers.conf`.

use drover_model::{Partition, UNLIMITED};

use super::Rule::{Flags, Judge, Needless, Read};
use super::{Rows, Table, set, turns_off, why};
use crate::Verdict::{self, Honoured, NotNeeded, NotSupported};
use crate::report::quoted;
use crate::text::value::{Parsed, choice, hosts, is_one_of, items, list, number, number_or_unlimited, within, yes_no};
use crate::{Config, ExcludedNodes, ExcludedState, Helpers};

pub const NEEDS_BOTH_PROGRAMS: &str = "no node is powered down unless SuspendProgram and ResumeProgram are both set";

pub const ROWS: Rows<Config> = &[
    ("SuspendProgram", Read(|c, v| set(&mut c.power.suspend_program, Ok(v.to_owned())))),
    ("ResumeProgram", Read(|c, v| set(&mut c.power.resume_program, Ok(v.to_owned())))),
    ("ResumeFailProgram", Read(|c, v| set(&mut c.power.resume_fail_program, Ok(v.to_owned())))),
    ("SuspendTime", Judge(suspend_time)),
    ("SuspendTimeout", Read(|c, v| set(&mut c.power.suspend_timeout, number(v)))),
    ("ResumeTimeout", Read(|c, v| set(&mut c.power.resume_timeout, number(v).map(Some)))),
    ("SuspendRate", Read(|c, v| set(&mut c.power.suspend_rate, number(v)))),
    ("ResumeRate", Read(|c, v| set(&mut c.power.resume_rate, number(v)))),
    ("SuspendExcNodes", Read(|c, v| set(&mut c.power.excluded_nodes, excluded_nodes(v)))),
    ("SuspendExcParts", Read(|c, v| set(&mut c.power.excluded_partitions, list(v)))),
    ("SuspendExcStates", Judge(excluded_states)),
    ("RebootProgram", Read(|c, v| set(&mut c.power.reboot_program, Ok(v.to_owned())))),
    ("NodeFeaturesPlugins", Judge(plugins)),
    ("MaxNodeCount", Read(|c, v| set(&mut c.power.max_node_count, within(v, 0, drover_hostlist::MAX_NAMES as u64)))),
];

pub const PARTITION: Rows<Partition> = &[
    ("SuspendTime", Read(|p, v| set(&mut p.power.get_or_insert_default().suspend_time, idle_seconds(v).map(Some)))),
    ("SuspendTimeout", Read(|p, v| set(&mut p.power.get_or_insert_default().suspend_timeout, number(v).map(Some)))),
    ("ResumeTimeout", Read(|p, v| set(&mut p.power.get_or_insert_default().resume_timeout, number(v).map(Some)))),
    ("PowerDownOnIdle", Read(|p, v| set(&mut p.power.get_or_insert_default().down_on_idle, yes_no(v)))),
];

/// One line of `helpers.conf`.
#[derive(Default)]
pub struct HelperLine {
    pub nodes: Option<Vec<String>>,
    pub features: Vec<String>,
    pub helper: String,
    pub needs_no_reboot: bool,
    pub exclusive: Vec<String>,
    /// What the lines so far have said for the whole site.
    pub site: Helpers,
}

pub const HELPER_KEYS: Table<HelperLine> = Table {
    scope: "helpers.conf",
    topics: &[&[
        ("NodeName", Read(|h, v| set(&mut h.nodes, hosts(v).map(Some)))),
        ("Feature Features", Read(|h, v| set(&mut h.features, feature_names(v)))),
        ("Helper", Read(|h, v| set(&mut h.helper, Ok(v.to_owned())))),
        ("Flags", Flags(&[("rebootless", Read(|h, v| set(&mut h.needs_no_reboot, yes_no(v))))])),
        ("MutuallyExclusive", Read(|h, v| set(&mut h.exclusive, feature_names(v)))),
        ("AllowUserBoot", Read(|h, v| set(&mut h.site.allowed_users, list(if v == "ALL" { "" } else { v })))),
        ("BootTime", Read(|h, v| set(&mut h.site.boot_seconds, number(v).map(Some)))),
        ("ExecTime", Read(|h, v| set(&mut h.site.exec_seconds, within(v, 1, u32::MAX.into()).map(Some)))),
        ("NodeRebootWeight", Needless("a node that would have to reboot is always chosen last")),
    ]],
};

/// Or `UNLIMITED`, for which any negative number stands.
pub fn idle_seconds(value: &str) -> Parsed<u32> {
    let is_never = is_one_of(value, "NONE") || value.parse::<i64>().is_ok_and(|seconds| seconds < 0);
    if is_never { Ok(UNLIMITED) } else { number_or_unlimited(value) }
}

fn suspend_time(config: &mut Config, value: &str) -> Parsed<Verdict> {
    config.power.suspend_time = idle_seconds(value)?;
    Ok(if config.power.is_enabled() || config.power.suspend_time == UNLIMITED {
        Honoured
    } else {
        NotSupported(NEEDS_BOTH_PROGRAMS)
    })
}

/// `a[1-4],b1:2,c[1-9]`: a count covers all that was listed since the last one.
fn excluded_nodes(value: &str) -> Parsed<Vec<ExcludedNodes>> {
    let (mut groups, mut rest) = (Vec::new(), value);
    while let Some((names, tail)) = rest.split_once(':') {
        let (count, after) = tail.split_once(',').unwrap_or((tail, ""));
        groups.push(ExcludedNodes { names: hosts(names)?, count: Some(number(count.trim())?) });
        rest = after;
    }
    groups.push(ExcludedNodes { names: hosts(rest)?, count: None });
    Ok(groups)
}

fn excluded_states(config: &mut Config, value: &str) -> Parsed<Verdict> {
    let states = [
        ("CLOUD", Some(ExcludedState::Cloud)),
        ("DOWN", Some(ExcludedState::Down)),
        ("DRAIN", Some(ExcludedState::Drain)),
        ("DYNAMIC_NORM", Some(ExcludedState::Dynamic)),
        ("FAIL", Some(ExcludedState::Fail)),
        ("INVALID_REG", Some(ExcludedState::Invalid)),
        ("MAINTENANCE MAINT", Some(ExcludedState::Maintenance)),
        ("NOT_RESPONDING", Some(ExcludedState::NotResponding)),
        ("RESERVED", Some(ExcludedState::Reserved)),
        ("PLANNED", None),
        // No node is ever in these.
        ("DYNAMIC_FUTURE", None),
        ("PERFCTRS", None),
    ];
    let chosen: Vec<_> = items(value).map(|word| choice(word, &states)).collect::<Parsed<_>>()?;
    config.power.excluded_states = chosen.into_iter().flatten().collect();
    let has_planned = items(value).any(|word| is_one_of(word, "PLANNED"));
    Ok(if has_planned { NotSupported("PLANNED keeps no node up; the other states do") } else { Honoured })
}

fn plugins(config: &mut Config, value: &str) -> Parsed<Verdict> {
    let is_helpers = |name: &str| is_one_of(name, "node_features/helpers helpers");
    config.helpers.is_enabled = items(value).any(is_helpers);
    Ok(match items(value).all(is_helpers) {
        _ if turns_off(value) => NotNeeded(why::TURNED_OFF),
        true => Honoured,
        false => NotSupported("only node_features/helpers changes features; write a helper for each mode"),
    })
}

fn feature_names(value: &str) -> Parsed<Vec<String>> {
    let is_plain = |name: &&str| !name.contains(|c: char| c.is_whitespace() || "&|()[]*!".contains(c));
    match items(value).find(|name| !is_plain(name)) {
        Some(name) => Err(format!("{} cannot name a feature; separate plain words with commas", quoted(name))),
        None => list(value),
    }
}
