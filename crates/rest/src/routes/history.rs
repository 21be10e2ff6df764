//! The record of jobs, as `sacct` lists it.

use std::ffi::OsString;

use drover_cli::sacct;

use super::jobs::job_id;
use super::{Parameter, Route, missing, switch, text};
use crate::answer::{Answer, List};
use crate::call::Call;
use crate::problem::{Problem, Result};

/// Each one's meaning is the option of `sacct` that it becomes.
const HISTORY: &[Parameter] = &[
    text("account", "--accounts"),
    text("association", "--associations"),
    text("cluster", "--clusters"),
    text("constraints", "--constraints"),
    text("end_time", "--endtime"),
    text("groups", "--group"),
    text("job_name", "--name"),
    text("node", "--nodelist"),
    text("partition", "--partition"),
    text("qos", "--qos"),
    text("reason", "--reason"),
    text("start_time", "--starttime"),
    text("state", "--state"),
    text("step", "--jobs"),
    text("users", "--user"),
    text("wckey", "--wckeys"),
    switch("show_duplicates", "--duplicates"),
    switch("skip_steps", "--allocations"),
];

pub static ROUTES: &[Route] = &[
    Route::get("slurmdb/jobs/", "get_jobs", "Past and present jobs, as sacct --allusers", HISTORY, "history", jobs),
    Route::get("slurmdb/job/{job_id}", "get_job", "A job's record", &[], "history", jobs),
];

fn jobs(call: &mut Call) -> Result<Answer> {
    let mut words = Vec::from_iter((!call.has("users")).then(|| "--allusers".to_owned()));
    words.extend(call.subject.as_deref().map(job_id).transpose()?.map(|job| format!("--jobs={job}")));
    for &Parameter { name, is_switch, meaning: option } in HISTORY.iter().filter(|it| call.has(it.name)) {
        let value = call.listed(name).join(",");
        words.push(match name {
            _ if is_switch => option.to_owned(),
            "node" if value.contains('/') => return Err(Problem::bad(name, "it must name nodes, and no file")),
            "start_time" | "end_time" if value.parse::<u64>().is_ok() => format!("{option}=uts{value}"),
            _ => format!("{option}={value}"),
        });
    }
    let (mut list, mut is_empty) = (List::new("jobs"), true);
    let words = words.into_iter().map(OsString::from).collect();
    sacct::documents(&call.client, call.caller.uid, words, &mut call.console, |job| {
        is_empty = false;
        list.push(&job);
    })?;
    match &call.subject {
        Some(id) if is_empty => Err(missing("job", id)),
        _ => list.finish(),
    }
}
