//! The values of sacct's options, each with Slurm's complaint about a bad one.

use std::ops::RangeInclusive;

use drover_model::text::nodes::NodeCount;
use drover_model::text::size::Unit;
use drover_model::text::time::{self, Direction};
use drover_model::{JobRef, JobState};

use crate::common::{Clock, Error, Result, gid_named, uid_named, without_clusters};

/// States that Slurm knows and that no job here is ever in.
const FOREIGN_STATES: [&str; 4] = ["RS", "RESIZING", "RV", "REVOKED"];

pub fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(|item| item.trim_matches(['"', '\''])).filter(|item| !item.is_empty())
}

pub fn jobs(text: &str) -> Result<Vec<JobRef>> {
    let bad = |why: &str| Error::new(format_args!("Bad job/step specified: {text}"), why).fatal();
    let jobs = JobRef::parse_list(&without_clusters(text)).map_err(|failure| bad(&failure.detail))?;
    if jobs.is_empty() { Err(bad("the list is empty; was the variable that holds it set?")) } else { Ok(jobs) }
}

pub fn users(text: &str) -> Result<Vec<u32>> {
    items(text).map(|name| identify(name, "user", uid_named)).collect()
}

pub fn groups(text: &str) -> Result<Vec<u32>> {
    items(text).map(|name| identify(name, "group", gid_named)).collect()
}

fn identify(name: &str, kind: &str, look_up: fn(&str) -> Option<u32>) -> Result<u32> {
    look_up(name).ok_or_else(|| {
        Error::new(format_args!("Invalid {kind} id: {name}"), format_args!("this machine knows no such {kind}"))
    })
}

pub fn associations(text: &str) -> Result<Vec<u32>> {
    let advice = "`sacctmgr show assoc format=id,account,user` lists them";
    let read = |id: &str| id.parse().map_err(|_| Error::new(format_args!("Invalid association id: {id}"), advice));
    items(text).map(read).collect()
}

pub fn nodes(text: &str) -> Result<Vec<String>> {
    drover_hostlist::expand(text).map_err(|why| Error::new(format_args!("Invalid node list: {text}"), why))
}

pub fn point(text: &str, clock: &Clock) -> Result<i64> {
    let invalid = |why| Error::new(format_args!("Invalid time specification (pos=0): {text}"), why).bare();
    clock.parse(text, Direction::Past).map_err(invalid)
}

pub fn flags(text: &str) -> Result<Vec<&'static str>> {
    items(text).map(flag).collect()
}

/// No job here has the last two, since one pass starts them all.
fn flag(text: &str) -> Result<&'static str> {
    let known = ["SchedMain", "SchedBackfill", "StartReceived", "SchedSubmit", "SchedNotSet"];
    let unknown =
        || Error::new(format_args!("Invalid flag: {text}"), format_args!("the flags are {}", known.join(", ")));
    known.into_iter().find(|name| name.eq_ignore_ascii_case(text)).ok_or_else(unknown)
}

/// Without those that no job here is ever in.
pub fn states(text: &str) -> Result<Vec<i32>> {
    items(text).filter(|text| !FOREIGN_STATES.iter().any(|name| name.eq_ignore_ascii_case(text))).map(state).collect()
}

fn state(text: &str) -> Result<i32> {
    JobState::named(text).map(i32::from).ok_or_else(|| {
        let names = JobState::all().map(JobState::name).collect::<Vec<_>>().join(", ");
        Error::new(format_args!("unrecognized job state value '{text}'"), format_args!("the states are {names}"))
            .fatal()
    })
}

pub fn range(text: &str, what: &str) -> Result<RangeInclusive<u32>> {
    let invalid = |why| Error::new(format_args!("Invalid numeric value {text:?} for requested {what} range."), why);
    text.parse().map(|NodeCount { min, max }| min..=max).map_err(invalid)
}

pub fn limit(text: &str) -> Result<u32> {
    time::parse_limit(text).map_err(|why| Error::new("Invalid time limit specification", why).fatal())
}

pub fn unit(text: &str) -> Result<Unit> {
    let invalid = || Error::new(format_args!("Invalid unit type '{text}'. Possible options are 'KMGTP'"), "");
    Unit::named(text).ok_or_else(invalid)
}
