//! The members of a record that can be set, each with the key of `sacctmgr` that it becomes.

use drover_cli::common::Console;
use serde_json::Value;

use crate::problem::{Problem, Result};

/// Pairs of a member's path and its key. With no key, it is read elsewhere or only listed.
pub type Table = &'static [(&'static str, &'static str)];

pub const ACCOUNT: Table = &[
    ("/description", "Description"),
    ("/organization", "Organization"),
    ("/flags", "Flags"),
    ("/name", ""),
    ("/associations", ""),
];

pub const USER: Table = &[
    ("/administrator_level", "AdminLevel"),
    ("/adminlevel", "AdminLevel"),
    ("/default/account", "DefaultAccount"),
    ("/defaultaccount", "DefaultAccount"),
    ("/default/wckey", "DefaultWCKey"),
    ("/defaultwckey", "DefaultWCKey"),
    ("/name", ""),
    ("/associations", ""),
    ("/wckeys", ""),
];

pub const ASSOCIATION: Table = &[
    ("/comment", "Comment"),
    ("/default/qos", "DefaultQOS"),
    ("/max/jobs/per/count", "GrpJobs"),
    ("/max/jobs/per/accruing", "GrpJobsAccrue"),
    ("/max/jobs/per/submitted", "GrpSubmitJobs"),
    ("/max/jobs/per/wall_clock", "MaxWall"),
    ("/max/jobs/active", "MaxJobs"),
    ("/max/jobs/accruing", "MaxJobsAccrue"),
    ("/max/jobs/total", "MaxSubmitJobs"),
    ("/max/tres/total", "GrpTRES"),
    ("/max/tres/group/minutes", "GrpTRESMins"),
    ("/max/tres/group/active", "GrpTRESRunMins"),
    ("/max/tres/minutes/per/job", "MaxTRESMinsPerJob"),
    ("/max/tres/per/job", "MaxTRESPerJob"),
    ("/max/tres/per/node", "MaxTRESPerNode"),
    ("/max/per/account/wall_clock", "GrpWall"),
    ("/min/priority_threshold", "MinPrioThreshold"),
    ("/parent_account", "Parent"),
    ("/priority", "Priority"),
    ("/qos", "QOS"),
    ("/shares_raw", "Fairshare"),
    ("/account", ""),
    ("/user", ""),
    ("/partition", ""),
    ("/cluster", ""),
    ("/is_default", ""),
    ("/id", ""),
    ("/lineage", ""),
];

/// As `accounts_association` and `users_association` spell them.
pub const FLAT_ASSOCIATION: Table = &[
    ("/comment", "Comment"),
    ("/defaultqos", "DefaultQOS"),
    ("/grpjobs", "GrpJobs"),
    ("/grpjobsaccrue", "GrpJobsAccrue"),
    ("/grpsubmitjobs", "GrpSubmitJobs"),
    ("/grptres", "GrpTRES"),
    ("/grptresmins", "GrpTRESMins"),
    ("/grptresrunmins", "GrpTRESRunMins"),
    ("/grpwall", "GrpWall"),
    ("/maxjobs", "MaxJobs"),
    ("/maxjobsaccrue", "MaxJobsAccrue"),
    ("/maxsubmitjobs", "MaxSubmitJobs"),
    ("/maxtresminsperjob", "MaxTRESMinsPerJob"),
    ("/maxtresperjob", "MaxTRESPerJob"),
    ("/maxtrespernode", "MaxTRESPerNode"),
    ("/maxwalldurationperjob", "MaxWall"),
    ("/minpriothresh", "MinPrioThreshold"),
    ("/parent", "Parent"),
    ("/priority", "Priority"),
    ("/qoslevel", "QOS"),
    ("/fairshare", "Fairshare"),
];

pub const CONDITION: Table = &[
    ("/accounts", "Account"),
    ("/users", "User"),
    ("/clusters", "Cluster"),
    ("/partitions", "Partition"),
    ("/wckeys", "WCKeys"),
    ("/association", ""),
];

pub const QOS: Table = &[
    ("/description", "Description"),
    ("/flags", "Flags"),
    ("/limits/grace_time", "GraceTime"),
    ("/limits/factor", "LimitFactor"),
    ("/limits/max/active_jobs/accruing", "GrpJobsAccrue"),
    ("/limits/max/active_jobs/count", "GrpJobs"),
    ("/limits/max/jobs/count", "GrpSubmitJobs"),
    ("/limits/max/jobs/active_jobs/per/account", "MaxJobsPerAccount"),
    ("/limits/max/jobs/active_jobs/per/user", "MaxJobsPerUser"),
    ("/limits/max/jobs/per/account", "MaxSubmitJobsPerAccount"),
    ("/limits/max/jobs/per/user", "MaxSubmitJobsPerUser"),
    ("/limits/max/tres/total", "GrpTRES"),
    ("/limits/max/tres/minutes/total", "GrpTRESMins"),
    ("/limits/max/tres/minutes/per/qos", "GrpTRESRunMins"),
    ("/limits/max/tres/minutes/per/job", "MaxTRESMinsPerJob"),
    ("/limits/max/tres/minutes/per/account", "MaxTRESRunMinsPerAccount"),
    ("/limits/max/tres/minutes/per/user", "MaxTRESRunMinsPerUser"),
    ("/limits/max/tres/per/account", "MaxTRESPerAccount"),
    ("/limits/max/tres/per/job", "MaxTRESPerJob"),
    ("/limits/max/tres/per/node", "MaxTRESPerNode"),
    ("/limits/max/tres/per/user", "MaxTRESPerUser"),
    ("/limits/max/wall_clock/per/qos", "GrpWall"),
    ("/limits/max/wall_clock/per/job", "MaxWall"),
    ("/limits/max/accruing/per/account", "MaxJobsAccruePerAccount"),
    ("/limits/max/accruing/per/user", "MaxJobsAccruePerUser"),
    ("/limits/min/priority_threshold", "MinPrioThreshold"),
    ("/limits/min/tres/per/job", "MinTRESPerJob"),
    ("/preempt/list", "Preempt"),
    ("/preempt/mode", "PreemptMode"),
    ("/preempt/exempt_time", "PreemptExemptTime"),
    ("/priority", "Priority"),
    ("/usage_factor", "UsageFactor"),
    ("/usage_threshold", "UsageThreshold"),
    ("/name", ""),
    ("/id", ""),
];

/// The words for what `record` sets. What `old` already has is left out, so a listing sent back pins nothing inherited.
pub fn settings(table: Table, record: &Value, old: Option<&Value>, console: &mut Console) -> Result<Vec<String>> {
    if !(record.is_object() || record.is_null()) {
        return Err(Problem::bad("body", "a record must be an object; see /openapi/v3"));
    }
    warn_of_others(table, "", record, console);
    let mut words = Vec::new();
    for (path, key) in table.iter().filter(|(_, key)| !key.is_empty()) {
        let read = |record: &Value| record.pointer(path).map_or(Ok(None), |value| text(key, value));
        let given = read(record).map_err(|why| Problem::bad(path, why))?;
        let is_new = |text: &String| match old {
            Some(old) => read(old).ok().flatten().unwrap_or_default() != *text,
            None => !text.is_empty(),
        };
        words.extend(given.filter(is_new).map(|text| format!("{key}={text}")));
    }
    Ok(words)
}

fn warn_of_others(table: Table, path: &str, value: &Value, console: &mut Console) {
    match value {
        _ if table.iter().any(|(known, _)| *known == path) => {}
        Value::Object(members) => {
            members.iter().for_each(|(name, it)| warn_of_others(table, &format!("{path}/{name}"), it, console));
        }
        _ if value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty) => {}
        _ => console.warn(format_args!("the field {path:.128?} cannot be set here, and has no effect")),
    }
}

/// Nothing, for a value that is null or not set.
fn text(key: &str, value: &Value) -> Result<Option<String>, &'static str> {
    Ok(Some(match value {
        Value::Null => return Ok(None),
        Value::Object(_) if value["infinite"] == true => "-1".to_owned(),
        Value::Object(_) if value["set"] == false => return Ok(None),
        Value::Object(_) if value["number"].is_number() => return text(key, &value["number"]),
        Value::Number(seconds) if key == "PreemptExemptTime" => format!("0:{seconds}"),
        Value::Number(number) => number.to_string(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(|it| item(key, it)).collect::<Result<Vec<_>, _>>()?.join(","),
        Value::Object(_) | Value::Bool(_) => return Err("it has the wrong type; see /openapi/v3"),
    }))
}

fn item(key: &str, value: &Value) -> Result<String, &'static str> {
    match (value.as_str(), value["type"].as_str(), value["count"].as_i64()) {
        (Some(word), ..) if matches!(key, "Flags" | "PreemptMode") => Ok(flag(word)),
        (Some(word), ..) => Ok(word.to_owned()),
        (_, Some(kind), Some(count)) => Ok(match value["name"].as_str().unwrap_or_default() {
            "" => format!("{kind}={count}"),
            name => format!("{kind}/{name}={count}"),
        }),
        _ => Err("its items must be strings, or resources with a type and a count"),
    }
}

fn flag(word: &str) -> String {
    match word {
        "DISABLED" => "Cluster".to_owned(),
        "DENY_LIMIT" => "DenyOnLimit".to_owned(),
        "PARTITION_MAXIMUM_NODE" => "PartitionMaxNodes".to_owned(),
        "PARTITION_MINIMUM_NODE" => "PartitionMinNodes".to_owned(),
        "OVERRIDE_PARTITION_QOS" => "OverPartQOS".to_owned(),
        "REQUIRED_RESERVATION" => "RequiresReservation".to_owned(),
        _ => word.replace('_', ""),
    }
}
