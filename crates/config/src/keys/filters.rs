//! The keys about job_submit and cli_filter plugins.

use drover_model::CommandFilter;

use super::Rule::{Flags, Judge, Missing, Read};
use super::{Rows, set, turns_off, why};
use crate::Verdict::{self, Honoured, NotNeeded, NotSupported};
use crate::text::value::{Parsed, items, number};
use crate::{Config, SubmitPlugin};

/// A command gives up on a controller that has been silent for a minute, and a call may wait as long for its turn.
const MAX_SECONDS: u32 = 25;

pub const ROWS: Rows<Config> = &[
    ("JobSubmitPlugins", Judge(submit_plugins)),
    ("CliFilterPlugins", Judge(command_filters)),
    (
        "CliFilterParameters",
        Flags(&[
            ("cli_filter_lua_path", Read(|c, v| set(&mut c.filters.command_script, Ok(Some(v.to_owned()))))),
            ("*", Missing(why::NO_EFFECT)),
        ]),
    ),
    ("MessageTimeout", Judge(patience)),
];

fn submit_plugins(config: &mut Config, value: &str) -> Parsed<Verdict> {
    let known = [
        ("all_partitions", SubmitPlugin::AllPartitions),
        ("logging", SubmitPlugin::Logging),
        ("lua", SubmitPlugin::Lua),
        ("partition", SubmitPlugin::Partition),
        ("require_timelimit", SubmitPlugin::RequireTimeLimit),
    ];
    let others = "only all_partitions, logging, lua, partition and require_timelimit are run";
    Ok(choose(&mut config.filters.submit, value, &known, others))
}

fn command_filters(config: &mut Config, value: &str) -> Parsed<Verdict> {
    let known = [("lua", CommandFilter::Lua), ("user_defaults", CommandFilter::UserDefaults)];
    Ok(choose(&mut config.filters.command, value, &known, "only lua and user_defaults are run"))
}

fn choose<T: Copy>(chosen: &mut Vec<T>, list: &str, known: &[(&str, T)], others: &'static str) -> Verdict {
    let mut verdict = NotNeeded(why::TURNED_OFF);
    for item in items(list).filter(|item| !turns_off(item)) {
        let name = item.rsplit('/').next().unwrap_or(item);
        let found = known.iter().find(|(word, _)| word.eq_ignore_ascii_case(name));
        chosen.extend(found.map(|(_, plugin)| *plugin));
        verdict = if found.is_none() || verdict == NotSupported(others) { NotSupported(others) } else { Honoured };
    }
    verdict
}

fn patience(config: &mut Config, value: &str) -> Parsed<Verdict> {
    if config.filters.submit.is_empty() && config.filters.command.is_empty() {
        return Ok(NotNeeded("commands wait for the controller for as long as it is busy"));
    }
    config.filters.seconds = number(value)?.clamp(1, MAX_SECONDS);
    Ok(Honoured)
}
