//! Restarting the controller, and then the agents a few at a time.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use drover_client::Client;
use drover_model::{RELEASE, Timestamp};
use drover_wire::ClusterDir;
use drover_wire::command::{Empty, Restart, reply, request};

use super::Upgrade;
use super::journal::Journal;
use super::survey::{self, Daemon, Survey, Way};
use crate::layout::{self, CONTROLLER};
use crate::{down, explain, up};

/// A controller may have a long queue to load.
const RETURN_WAIT: Duration = Duration::from_secs(120);
const AGENT_WAIT: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(50);

pub fn all(dir: &ClusterDir, survey: &Survey, asked: &Upgrade, journal: &mut Journal<'_>) -> Result<()> {
    layout::link_commands(dir)?;
    let (by_hand, due): (Vec<_>, Vec<_>) = survey.due.iter().cloned().partition(|daemon| daemon.way == Way::ByHand);
    by_hand
        .iter()
        .for_each(|daemon| journal.leave(daemon, "it is too old to be asked; run `drover upgrade` on its machine"));
    let (controller, agents) = due.split_at(due.iter().take_while(|daemon| daemon.name == CONTROLLER).count());
    let mut done = 0;
    for group in controller.chunks(1).chain(agents.chunks(asked.at_once.get())) {
        let names = layout::describe(group.iter().map(|daemon| &daemon.name));
        journal.say(format_args!("[{}/{}] Restarting {names}.", done + group.len(), due.len()));
        let outcome = restart(dir, survey, group, journal);
        done += group.len();
        if let Err(error) = outcome {
            group.iter().for_each(|daemon| journal.leave(daemon, "its group failed"));
            due[done..].iter().for_each(|daemon| journal.leave(daemon, "the upgrade stopped before it"));
            return Err(error.context(format!("stopped at {names}")));
        }
        group.iter().for_each(|daemon| journal.restarted(daemon));
    }
    Ok(())
}

fn restart(dir: &ClusterDir, survey: &Survey, group: &[Daemon], journal: &mut Journal<'_>) -> Result<()> {
    let named = |way| group.iter().filter(move |daemon| daemon.way == way).map(|daemon| daemon.name.clone());
    let (local, in_place): (Vec<_>, Vec<_>) = (named(Way::Relaunch).collect(), named(Way::InPlace).collect());
    if !local.is_empty() {
        down::stop_daemons(dir, &local, journal.console)?;
        let is_controller = local[0] == CONTROLLER;
        up::launch(dir, is_controller, if is_controller { &[] } else { &local }, journal.console)?;
    }
    if !in_place.is_empty() {
        restart_in_place(&survey.client, &in_place)?;
    }
    let nodes = survey::nodes(&survey.client)?;
    for name in group.iter().map(|daemon| &daemon.name) {
        if let Some((before, after)) = survey.nodes.get(name).zip(nodes.get(name)) {
            let reason = after.record.as_ref().map_or("", |record| &record.reason);
            ensure!(before.invalid || !after.invalid, "{name} has come back invalid: {reason}");
        }
    }
    Ok(())
}

fn restart_in_place(client: &Client, names: &[String]) -> Result<()> {
    let is_controller = names[0] == CONTROLLER;
    let (quick, patience) = (explain::impatient(client.clone()), if is_controller { RETURN_WAIT } else { AGENT_WAIT });
    let started = |since: Timestamp, release: Option<&str>| -> Vec<String> {
        if is_controller {
            let settings = quick.call(request::Body::Settings(Empty {})).ok().and_then(|reply| reply.body);
            let is_up = matches!(settings, Some(reply::Body::Settings(it)) if it.start_time >= since);
            return Vec::from_iter(is_up.then(|| CONTROLLER.to_owned()));
        }
        let agents = survey::agents(&quick).unwrap_or_default().into_iter();
        agents
            .filter(|it| it.start_time >= since && release.is_none_or(|to| it.release == to))
            .map(|it| it.node)
            .collect()
    };
    let await_all = |deed: &str, ready: &dyn Fn() -> Vec<String>| {
        let began = Instant::now();
        loop {
            let ready = ready();
            let late: Vec<&String> = names.iter().filter(|name| !ready.contains(name)).collect();
            if late.is_empty() {
                return Ok(());
            } else if began.elapsed() > patience {
                bail!("{} did not {deed} within {patience:?}; read the log on its machine", layout::describe(late));
            }
            thread::sleep(PAUSE);
        }
    };
    await_all("connect", &|| started(Timestamp::MIN, None))?;
    let mut since = Timestamp::MIN;
    if is_controller {
        // Start times are whole seconds, so the new one must not fall in the second of the old.
        thread::sleep(Duration::from_secs(1));
        since = drover_sys::clock::now();
    }
    for name in names {
        let node = if is_controller { String::new() } else { name.clone() };
        // Sent once: a retry could reach the daemon that has just taken over. An agent is off the list when this returns.
        let once = client.clone().with_patience(drover_client::Patience { away: Duration::ZERO, ..client.patience() });
        let once = if is_controller { once.clone().direct() } else { once.clone() };
        match once.call(request::Body::Restart(Restart { node, release: RELEASE.to_owned() })) {
            Err(failure) if is_controller && failure.code() == drover_model::Code::Unreachable => {}
            Err(failure) => bail!("{}", failure.detail),
            Ok(_) => {}
        }
    }
    await_all("come back", &|| started(since, Some(RELEASE)))
}
