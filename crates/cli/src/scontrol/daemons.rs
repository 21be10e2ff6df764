//! Commands about the controller itself.

use std::fs;
use std::time::Instant;

use drover_wire::ClusterDir;
use drover_wire::command::{Controller, Empty, reply, request};

use super::session::Session;
use super::words::abbreviates;
use crate::common::{Error, Result};
use crate::json;

pub fn ping(session: &mut Session, _: &[String]) -> Result {
    let (client, began) = (session.client()?, Instant::now());
    let answer = client.call_once(request::Body::Ping(Empty {})).map(|reply| reply.body);
    let alone = |name| vec![Controller { name, is_up: answer.is_ok(), is_in_control: true }];
    let (controllers, cluster) = match &answer {
        Ok(Some(reply::Body::Pong(pong))) if pong.controllers.is_empty() => {
            (alone(pong.host.clone()), &pong.cluster[..])
        }
        Ok(Some(reply::Body::Pong(pong))) => (pong.controllers.clone(), &pong.cluster[..]),
        _ => (alone(controller_host(client.directory()).unwrap_or_else(|| "(unknown)".to_owned())), ""),
    };
    let mode = |index| json::controller_mode(index, controllers.len());
    let all = controllers.iter().enumerate().map(|(index, controller)| (mode(index), controller));
    match session.settings.document {
        Some(style) => {
            let pings = all.map(|(mode, one)| json::ping(&one.name, &mode, one.is_up, began.elapsed()));
            style.print(session.console, "pings", pings, cluster, []);
        }
        None => {
            for (mode, Controller { name, is_up, .. }) in all {
                writeln!(session.console, "Slurmctld({mode}) at {name} is {}", if *is_up { "UP" } else { "DOWN" });
            }
            if let Some(backup) = controllers.iter().skip(1).find(|controller| controller.is_in_control) {
                session.console.note(format_args!("{} is in control", backup.name));
            }
        }
    }
    answer.map(drop).map_err(|failure| Error::new("", failure.detail))
}

pub fn take_over(session: &mut Session, index: &[String]) -> Result {
    let invalid =
        |_| Error::new("takeover: invalid backup controller index", "give the number of a SlurmctldHost, from 0");
    let index = index.first().map_or(Ok(1), |word| word.parse()).map_err(invalid)?;
    session.call("slurm_takeover error", request::Body::Takeover(index)).map(drop)
}

pub fn reconfigure(session: &mut Session, _: &[String]) -> Result {
    session.call("slurm_reconfigure error", request::Body::Reconfigure(Empty {})).map(drop)
}

pub fn shut_down(session: &mut Session, which: &[String]) -> Result {
    let is_controller = |word: &str| abbreviates(word, "slurmctld", 6) || abbreviates(word, "controller", 4);
    if let Some(word) = which.first().filter(|word| !is_controller(word)) {
        return Err(Error::new(format_args!("invalid shutdown argument:{word}"), "the only one is slurmctld").bare());
    }
    session.call("slurm_shutdown error", request::Body::Shutdown(Empty {}))?;
    if which.is_empty() {
        session.console.note("the controller is stopping; agents wait for its return, and drover down stops them");
    }
    Ok(())
}

/// The daemons that this machine should run, under Slurm's names.
pub fn show(session: &mut Session) -> Result {
    let client = session.client()?;
    let has_nodes = fs::read_dir(client.directory().nodes()).is_ok_and(|mut nodes| nodes.next().is_some());
    let daemons = [client.directory().authority().exists().then_some("slurmctld"), has_nodes.then_some("slurmd")];
    writeln!(session.console, "{}", daemons.into_iter().flatten().collect::<Vec<_>>().join(" "));
    Ok(())
}

/// Where this machine would look for a controller that does not answer.
fn controller_host(directory: &ClusterDir) -> Option<String> {
    if directory.authority().exists() {
        return Some(drover_sys::hostname());
    }
    let node = fs::read_dir(directory.nodes()).ok()?.next()?.ok()?;
    let addresses = fs::read_to_string(node.path().join("controllers")).ok()?;
    Some(addresses.lines().next()?.rsplit_once(':')?.0.to_owned())
}
