//! The keys of `scontrol update NodeName=`.

use drover_model::UNLIMITED;
use drover_wire::command::{NodeChange, PowerChange, UpdateNodes};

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
    ResumeAfter,
    Text(fn(&mut UpdateNodes) -> &mut Option<String>),
    Fixed,
    Foreign,
}

const KEYS: &[Keyword<Key>] = &[
    ("NodeName", 3, Key::Name),
    ("ActiveFeatures", 2, Key::Text(|update| &mut update.active_features)),
    ("AvailableFeatures", 2, Key::Features),
    ("CertToken", 2, Key::Foreign),
    ("Comment", 2, Key::Comment),
    ("CpuBind", 2, Key::Foreign),
    ("Extra", 1, Key::Extra),
    ("Features", 1, Key::Features),
    ("Gres", 1, Key::Fixed),
    ("InstanceId", 9, Key::Text(|update| &mut update.instance_ids)),
    ("InstanceType", 9, Key::Text(|update| &mut update.instance_types)),
    ("NodeAddr", 5, Key::Text(|update| &mut update.addresses)),
    ("NodeHostname", 5, Key::Text(|update| &mut update.hostnames)),
    ("Reason", 1, Key::Reason),
    ("ResumeAfter", 3, Key::ResumeAfter),
    ("State", 1, Key::State),
    ("Topology", 1, Key::Foreign),
    ("Weight", 1, Key::Weight),
];

const STATES: &[Keyword<(NodeChange, PowerChange)>] = &[
    ("CANCEL_REBOOT", 3, (NodeChange::Unspecified, PowerChange::CancelReboot)),
    ("DOWN", 3, (NodeChange::Down, PowerChange::Unspecified)),
    ("DRAIN", 3, (NodeChange::Drain, PowerChange::Unspecified)),
    ("FAIL", 3, (NodeChange::Fail, PowerChange::Unspecified)),
    ("FUTURE", 3, (NodeChange::Unspecified, PowerChange::Future)),
    ("IDLE", 3, (NodeChange::Idle, PowerChange::Unspecified)),
    ("POWER_DOWN", 7, (NodeChange::Unspecified, PowerChange::Down)),
    ("POWER_DOWN_ASAP", 12, (NodeChange::Unspecified, PowerChange::DownAsap)),
    ("POWER_DOWN_FORCE", 12, (NodeChange::Unspecified, PowerChange::DownForce)),
    ("POWER_UP", 7, (NodeChange::Unspecified, PowerChange::Up)),
    ("RESUME", 3, (NodeChange::Resume, PowerChange::Unspecified)),
    ("UNDRAIN", 3, (NodeChange::Undrain, PowerChange::Unspecified)),
];

pub fn read(pairs: &[Pair]) -> Result<UpdateNodes> {
    let mut update = UpdateNodes::default();
    for &pair in pairs {
        let (name, key, value) = look_up(KEYS, &[], pair)?;
        let count = || number(value).map_err(|why| invalid_value(name, value, why));
        match key {
            Key::Name => update.nodes = value.to_owned(),
            Key::State => (update.change, update.power) = state(pair, value).map(|(a, b)| (a.into(), b.into()))?,
            Key::Reason => update.reason = Some(value.trim_matches('"').to_owned()),
            Key::Comment => update.comment = Some(value.to_owned()),
            Key::Extra => update.extra = Some(value.to_owned()),
            Key::Weight => update.weight = Some(count()?),
            Key::Features => update.features = Some(value.to_owned()),
            Key::Text(field) => *field(&mut update) = Some(value.to_owned()),
            Key::ResumeAfter if value == "-1" => update.resume_after_seconds = Some(UNLIMITED),
            Key::ResumeAfter => update.resume_after_seconds = Some(count()?),
            Key::Fixed => return Err(not_updatable(pair, "change it in slurm.conf, then run scontrol reconfigure")),
            Key::Foreign => return Err(not_updatable(pair, "Drover's nodes have no such setting")),
        }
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

fn state(pair: Pair, value: &str) -> Result<(NodeChange, PowerChange)> {
    let found = words::find(STATES, value).map(|(.., change)| *change);
    found.ok_or_else(|| {
        let states = STATES.iter().map(|(name, ..)| *name).collect::<Vec<_>>().join(", ");
        aborted(format_args!("Invalid input: {pair}"), &format!("the states that can be set are {states}"))
    })
}

/// The NodeName line of `scontrol create`, which the controller reads.
pub fn line(pairs: &[Pair]) -> Result<String> {
    let mut words = Vec::new();
    for pair in pairs {
        let Some(value) = pair.value.filter(|value| pair.sign.is_none() && !value.contains(['"', '\n', '\r'])) else {
            return Err(aborted(format_args!("Invalid input: {pair}"), "write KEY=VALUE, as in slurm.conf"));
        };
        let value = value.replace('\\', "\\\\").replace('#', "\\#");
        if words::abbreviates(pair.key, "NodeName", 3) {
            words.insert(0, format!("NodeName=\"{value}\""));
        } else {
            words.push(format!("{}=\"{value}\"", pair.key));
        }
    }
    Ok(words.join(" "))
}
