//! `scontrol update StepId=`.

use drover_model::text::Invalid;
use drover_model::{JobFilter, JobRef};
use drover_wire::command::UpdateJobs;

use super::job::set_limit;
use super::{invalid_value, look_up, no_changes};
use crate::common::Result;
use crate::scontrol::words::{Keyword, Pair};

#[derive(Clone, Copy)]
enum Key {
    Id,
    TimeLimit,
}

const KEYS: &[Keyword<Key>] = &[("StepId", 4, Key::Id), ("TimeLimit", 2, Key::TimeLimit)];

pub fn read(pairs: &[Pair]) -> Result<UpdateJobs> {
    let (mut update, mut steps) = (UpdateJobs::default(), Vec::new());
    for &pair in pairs {
        let (name, key, value) = look_up(KEYS, &["TimeLimit"], pair)?;
        let read = match key {
            Key::Id => value
                .parse()
                .map(|step| steps.push(step))
                .map_err(|failure: drover_model::Failure| Invalid(failure.detail)),
            Key::TimeLimit => set_limit(&mut update, &pair.sign.into_iter().chain(value.chars()).collect::<String>()),
        };
        read.map_err(|why| invalid_value(name, value, why))?;
    }
    if update == UpdateJobs::default() {
        return Err(no_changes());
    }
    let every_step = steps.iter().any(|name: &JobRef| name.step.is_none());
    Ok(UpdateJobs { filter: Some(JobFilter::of(steps)), every_step, ..update })
}
