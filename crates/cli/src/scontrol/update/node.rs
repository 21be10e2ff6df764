//! The keys of `scontrol update NodeName=`.

use drover_model::UNLIMITED;
use drover_wire::command::{NodeChange, UpdateNodes};

use super::{aborted, invalid_value, look_up, no_changes, not_updatable, number};
use crate::common::{Error, Result};
use crate::scontrol::words::{self, Keyword, Pair};

#[derive(Clone, Copy)]
enum Key {
    Name,
    State,
    Reason,
    Comment,
    Extra,
    Weight,
    Features,
    ActiveFeatures,
    ResumeAfter,
    Fixed,
    Foreign,
}

const KEYS: &[Keyword<Key>] = &[
    ("NodeName", 3, Key::Name),
    ("ActiveFeatures", 2, Key::ActiveFeatures),
    ("AvailableFeatures", 2, Key::Features),
    ("CertToken", 2, Key::Foreign),
    ("Comment", 2, Key::Comment),
    ("CpuBind", 2, Key::Foreign),
    ("Extra", 1, Key::Extra),
    ("Features", 1, Key::Features),
    ("Gres", 1, Key::Fixed),
    ("InstanceId", 9, Key::Foreign),
    ("InstanceType", 9, Key::Foreign),
    ("NodeAddr", 5, Key::Fixed),
    ("NodeHostname", 5, Key::Fixed),
    ("Reason", 1, Key::Reason),
    ("ResumeAfter", 3, Key::ResumeAfter),
    ("State", 1, Key::State),
    ("Topology", 1, Key::Foreign),
    ("Weight", 1, Key::Weight),
];

const STATES: &[Keyword<NodeChange>] = &[
    ("DOWN", 3, NodeChange::Down),
    ("DRAIN", 3, NodeChange::Drain),
    ("FAIL", 3, NodeChange::Fail),
    ("IDLE", 3, NodeChange::Idle),
    ("RESUME", 3, NodeChange::Resume),
    ("UNDRAIN", 3, NodeChange::Undrain),
];

pub fn read(pairs: &[Pair]) -> Result<UpdateNodes> {
    let (mut update, mut active) = (UpdateNodes::default(), None);
    for &pair in pairs {
        let (name, key, value) = look_up(KEYS, &[], pair)?;
        let count = || number(value).map_err(|why| invalid_value(name, value, why));
        match key {
            Key::Name => update.nodes = value.to_owned(),
            Key::State => update.set_change(state(pair, value)?),
            Key::Reason => update.reason = Some(value.trim_matches('"').to_owned()),
            Key::Comment => update.comment = Some(value.to_owned()),
            Key::Extra => update.extra = Some(value.to_owned()),
            Key::Weight => update.weight = Some(count()?),
            Key::Features => update.features = Some(value.to_owned()),
            Key::ActiveFeatures => active = Some(pair),
            Key::ResumeAfter if value == "-1" => update.resume_after_seconds = Some(UNLIMITED),
            Key::ResumeAfter => update.resume_after_seconds = Some(count()?),
            Key::Fixed => return Err(not_updatable(pair, "change it in slurm.conf, then run scontrol reconfigure")),
            Key::Foreign => return Err(not_updatable(pair, "Drover's nodes have no such setting")),
        }
    }
    if let Some(pair) = active.filter(|pair| pair.value != update.features.as_deref()) {
        return Err(not_updatable(pair, "all of a node's features are active; set AvailableFeatures"));
    }
    let stops_work = matches!(update.change(), NodeChange::Down | NodeChange::Drain | NodeChange::Fail);
    if stops_work && update.reason.as_ref().is_none_or(String::is_empty) {
        let phrase = "You must specify a reason when DOWNING or DRAINING a node. Request denied";
        return Err(Error::new(phrase, "add Reason=\"why\"").bare());
    }
    if update == (UpdateNodes { nodes: update.nodes.clone(), ..UpdateNodes::default() }) {
        Err(no_changes())
    } else {
        Ok(update)
    }
}

fn state(pair: Pair, value: &str) -> Result<NodeChange> {
    let found = words::find(STATES, value).map(|(.., change)| *change);
    found.ok_or_else(|| {
        let states = STATES.iter().map(|(name, ..)| *name).collect::<Vec<_>>().join(", ");
        aborted(format_args!("Invalid input: {pair}"), &format!("the states that can be set are {states}"))
    })
}
