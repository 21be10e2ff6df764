//! Restarting the controller, and then the agents a few at a time.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, bail, ensure};
use drover_cli::common::Progress;
use drover_client::{Client, Patience};
use drover_model::{Code, Failure, RELEASE};
use drover_wire::ClusterDir;
use drover_wire::command::{Empty, Restart, request};

use super::Upgrade;
use super::journal::Journal;
use super::survey::{self, Daemon, Survey, Way};
use crate::machine::daemons::{self, CONTROLLER};
use crate::machine::{layout, up};
use crate::requests;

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
        let names = daemons::describe(group.iter().map(|daemon| &daemon.name));
        journal.say(format_args!("[{}/{}] Restarting {names}.", done + group.len(), due.len()));
        let progress = Progress::new("daemons restarted", Some(due.len() as u64));
        let outcome = progress.during(|| done as u64, || restart(dir, survey, group, journal));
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
        daemons::stop(dir, &local, journal.console)?;
        let is_controller = local[0] == CONTROLLER;
        up::launch(dir, is_controller, if is_controller { &[] } else { &local }, journal.console)?;
    }
    match in_place.first() {
        Some(name) if name == CONTROLLER => restart_controller(dir, &survey.client)?,
        Some(_) => restart_agents(dir, &survey.client, &in_place)?,
        None => {}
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

/// Tells one run of a daemon from the next, since each makes its socket anew.
fn identity(socket: &Path) -> Option<(u64, SystemTime)> {
    let file = fs::metadata(socket).ok()?;
    Some((file.ino(), file.modified().ok()?))
}

/// It may be a standby, or come back as one, so it is known by its socket.
fn restart_controller(dir: &ClusterDir, client: &Client) -> Result<()> {
    let socket = || identity(&dir.spare_socket()).or_else(|| identity(&dir.socket(CONTROLLER)));
    let (names, quick) = ([CONTROLLER.to_owned()], requests::impatient(client.clone()).direct());
    let answers = || quick.call(request::Body::Ping(Empty {})).is_ok();
    await_all(&names, "answer", RETURN_WAIT, || names.iter().filter(|_| answers()).cloned().collect())?;
    let before = socket();
    match ask_once(&client.clone().direct(), "") {
        Err(failure) if failure.code() != Code::Unreachable => bail!("{}", failure.detail),
        _ => {}
    }
    let is_back = || socket().is_some_and(|now| Some(now) != before) && answers();
    await_all(&names, "come back", RETURN_WAIT, || names.iter().filter(|_| is_back()).cloned().collect())
}

fn restart_agents(dir: &ClusterDir, client: &Client, names: &[String]) -> Result<()> {
    let quick = requests::impatient(client.clone());
    let connected = |release: Option<&str>| {
        let agents = survey::agents(&quick).unwrap_or_default().into_iter();
        agents.filter(|agent| release.is_none_or(|to| agent.release == to)).map(|agent| agent.node).collect()
    };
    await_all(names, "connect", AGENT_WAIT, || connected(None))?;
    for name in names {
        let before = identity(&dir.socket(name));
        match ask_once(client, name) {
            // It is off the list by now.
            Ok(()) => {}
            // On a standby's machine the request goes through an agent, which may be the one that it restarts.
            Err(failure) if failure.code() == Code::Unreachable && before.is_some() => {
                let is_new = || identity(&dir.socket(name)).is_some_and(|now| Some(now) != before);
                let back = || if is_new() { connected(None) } else { Vec::new() };
                await_all(std::slice::from_ref(name), "come back", AGENT_WAIT, back)?;
            }
            Err(failure) => bail!("{}", failure.detail),
        }
    }
    await_all(names, "come back", AGENT_WAIT, || connected(Some(RELEASE)))
}

/// A retry could reach the daemon that has just taken over. With no node, it is the controller that restarts.
fn ask_once(client: &Client, node: &str) -> Result<(), Failure> {
    let once = client.clone().with_patience(Patience { away: Duration::ZERO, ..client.patience() });
    once.call(request::Body::Restart(Restart { node: node.to_owned(), release: RELEASE.to_owned() })).map(drop)
}

fn await_all(names: &[String], deed: &str, patience: Duration, ready: impl Fn() -> Vec<String>) -> Result<()> {
    let began = Instant::now();
    loop {
        let ready = ready();
        let late: Vec<&String> = names.iter().filter(|name| !ready.contains(name)).collect();
        if late.is_empty() {
            return Ok(());
        } else if began.elapsed() > patience {
            bail!("{} did not {deed} within {patience:?}; read the log on its machine", daemons::describe(late));
        }
        thread::sleep(PAUSE);
    }
}
