//! `scontrol reboot`, `cancel_reboot` and `power`.

use drover_model::{AfterReboot, RebootRequest};
use drover_wire::command::{PowerChange, UpdateNodes, request};

use super::session::Session;
use super::words::{Pair, abbreviates};
use crate::common::{Error, Result};

pub fn reboot(session: &mut Session, words: &[String]) -> Result {
    send(session, "scontrol_reboot_nodes error", read_reboot(words)?)
}

pub fn cancel_reboot(session: &mut Session, nodes: &[String]) -> Result {
    let update = UpdateNodes { nodes: nodes[0].clone(), power: PowerChange::CancelReboot.into(), ..Default::default() };
    send(session, "slurm_update error", update)
}

pub fn power(session: &mut Session, words: &[String]) -> Result {
    send(session, "scontrol_power_nodes error", read_power(words)?)
}

fn send(session: &mut Session, context: &str, update: UpdateNodes) -> Result {
    session.call(context, request::Body::UpdateNodes(update)).map(drop)
}

fn read_reboot(words: &[String]) -> Result<UpdateNodes> {
    let (mut update, mut reboot) = (UpdateNodes::default(), RebootRequest::default());
    for pair in words.iter().map(|word| Pair::of(word)) {
        match pair.value {
            None if pair.key.eq_ignore_ascii_case("ASAP") => reboot.asap = true,
            None if pair.key.eq_ignore_ascii_case("FORCE") => (reboot.asap, update.evicts) = (true, true),
            Some(state) if abbreviates(pair.key, "nextstate", 1) => reboot.set_after(match state {
                _ if abbreviates(state, "DOWN", 1) => AfterReboot::Down,
                _ if abbreviates(state, "RESUME", 1) => AfterReboot::Resume,
                _ => return Err(Error::new(format!("Invalid state: {state}\nValid states: DOWN, RESUME"), "").bare()),
            }),
            _ => take_common(&mut update, pair, "reboot [ASAP|FORCE] [nextstate=RESUME|DOWN] [reason=WHY] NODES")?,
        }
    }
    with_nodes(UpdateNodes { reboot: Some(reboot), ..update })
}

fn read_power(words: &[String]) -> Result<UpdateNodes> {
    const FORM: &str = "power up NODES, or scontrol power down [asap|force] NODES [reason=WHY]";
    let mut update = UpdateNodes::default();
    for pair in words.iter().map(|word| Pair::of(word)) {
        let is = |name: &str| pair.value.is_none() && pair.key.eq_ignore_ascii_case(name);
        match update.power() {
            PowerChange::Unspecified if is("up") => update.set_power(PowerChange::Up),
            PowerChange::Unspecified if is("down") => update.set_power(PowerChange::Down),
            PowerChange::Down if is("asap") => update.set_power(PowerChange::DownAsap),
            PowerChange::Down if is("force") => update.set_power(PowerChange::DownForce),
            PowerChange::Unspecified => return Err(misplaced(pair, FORM)),
            _ if is("asap") || is("force") => return Err(misplaced(pair, FORM)),
            _ => take_common(&mut update, pair, FORM)?,
        }
    }
    with_nodes(update)
}

fn take_common(update: &mut UpdateNodes, pair: Pair, form: &str) -> Result {
    match pair.value {
        Some(reason) if abbreviates(pair.key, "reason", 1) => update.reason = Some(reason.trim_matches('"').to_owned()),
        None if update.nodes.is_empty() => update.nodes = pair.key.to_owned(),
        _ => return Err(misplaced(pair, form)),
    }
    Ok(())
}

fn misplaced(pair: Pair, form: &str) -> Error {
    Error::new(format_args!("Invalid input: {pair}"), format_args!("write scontrol {form}")).bare()
}

fn with_nodes(update: UpdateNodes) -> Result<UpdateNodes> {
    if update.nodes.is_empty() {
        return Err(Error::new("Missing node list. Specify ALL|<NodeList>", "").bare());
    }
    Ok(update)
}
