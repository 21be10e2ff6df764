//! Which daemons there are, and what each runs.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fs;

use anyhow::{Result, bail};
use drover_client::{Client, unexpected_reply};
use drover_model::{Code, Failure, NodeInfo, RELEASE};
use drover_wire::command::{AgentInfo, Empty, reply, request};
use drover_wire::{ClusterDir, Hello};

use crate::machine::daemons::{self, CONTROLLER};
use crate::requests;

/// The first release whose daemons can be asked to restart.
const RESTARTS_IN_PLACE: &str = "0.4.0";

#[derive(Clone)]
pub struct Daemon {
    pub name: String,
    /// Empty for one that does not say.
    pub release: String,
    pub way: Way,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    /// On this machine: it is stopped, and started as `up` would.
    Relaunch,
    /// The controller asks it to become the binary that is installed on its machine.
    InPlace,
    /// On another machine, and too old to be asked.
    ByHand,
}

pub struct Survey {
    pub client: Client,
    /// This directory is a controller's, and not that of a machine which has joined one.
    pub has_controller: bool,
    /// Those to restart, the controller first.
    pub due: Vec<Daemon>,
    /// Those that need not be.
    pub current: Vec<Daemon>,
    /// As the controller listed them before anything was restarted.
    pub nodes: BTreeMap<String, NodeInfo>,
}

impl Survey {
    pub fn take(dir: &ClusterDir, all: bool) -> Result<Self> {
        let (client, has_controller) = (Client::at(dir.clone()), dir.authority().is_dir());
        let mut survey = Self { client, has_controller, due: Vec::new(), current: Vec::new(), nodes: BTreeMap::new() };
        let mut running = daemons::running(dir);
        running.sort_by_key(|(name, _)| name != CONTROLLER);
        let is_down = running.first().is_none_or(|(name, _)| name != CONTROLLER);
        if has_controller && is_down && !running.is_empty() {
            // The agents could not be seen to come back without it.
            survey.due.push(Daemon { name: CONTROLLER.to_owned(), release: String::new(), way: Way::Relaunch });
        }
        for (name, pid) in &running {
            let hello = survey.client.greet(name).unwrap_or_default();
            // One in the foreground is a service manager's, or somebody's terminal's.
            let stays = has_controller && hello.can("restart") && !was_started_by_up(*pid);
            let daemon = Daemon {
                name: name.clone(),
                release: hello.release,
                way: if stays { Way::InPlace } else { Way::Relaunch },
            };
            if all || daemons::runs_another_binary(*pid) {
                survey.due.push(daemon)
            } else {
                survey.current.push(daemon)
            }
        }
        if running.is_empty() || (has_controller && is_down) {
            return Ok(survey);
        }
        if let Some(Err(failure)) = survey.client.greet(&running[0].0).as_ref().map(Hello::shared_protocol) {
            bail!("{}. Run `drover down` and `drover up` with this binary; jobs go on meanwhile", failure.detail);
        }
        survey.nodes = nodes(&survey.client)?;
        if has_controller {
            for AgentInfo { node: name, release, .. } in agents(&survey.client)? {
                if running.iter().all(|(local, _)| *local != name) {
                    survey.add_remote(name, release, all);
                }
            }
        }
        Ok(survey)
    }

    fn add_remote(&mut self, name: String, release: String, all: bool) {
        let way = if compare(&release, RESTARTS_IN_PLACE).is_lt() { Way::ByHand } else { Way::InPlace };
        let is_due = compare(&release, RELEASE).is_lt() || (all && release == RELEASE);
        if is_due { &mut self.due } else { &mut self.current }.push(Daemon { name, release, way });
    }

    pub fn restarts_controller(&self) -> bool {
        self.due.first().is_some_and(|daemon| daemon.name == CONTROLLER) || self.due.len() + self.current.len() == 0
    }
}

pub fn nodes(client: &Client) -> Result<BTreeMap<String, NodeInfo>, Failure> {
    let named = |info: NodeInfo| Some((info.spec.as_ref()?.name.clone(), info));
    Ok(client.nodes()?.nodes.into_iter().filter_map(named).collect())
}

/// A controller before 0.4.0 lists only those of compute nodes.
pub fn agents(client: &Client) -> Result<Vec<AgentInfo>, Failure> {
    match client.call(request::Body::Agents(Empty {})).map(|reply| reply.body) {
        Ok(Some(reply::Body::Agents(listed))) => Ok(listed.agents),
        Ok(_) => Err(unexpected_reply()),
        Err(failure) if failure.code() == Code::Protocol => {
            let connected =
                nodes(&requests::impatient(client.clone()))?.into_iter().filter(|(_, info)| info.responding);
            let agent = |(node, info): (String, NodeInfo)| AgentInfo {
                node,
                start_time: info.agent_start_time(),
                release: info.release,
            };
            Ok(connected.map(agent).collect())
        }
        Err(failure) => Err(failure),
    }
}

fn was_started_by_up(pid: u32) -> bool {
    let line = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    line.split(|byte| *byte == 0).any(|word| word == b"--detach")
}

pub fn compare(a: &str, b: &str) -> Ordering {
    let numbers = |release: &str| release.split('.').map(|part| part.parse().unwrap_or(0)).collect::<Vec<u32>>();
    numbers(a).cmp(&numbers(b))
}
