//! Requests about the controller itself.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use drover_control::Command;
use drover_model::{Code, Failure, Identity};
use drover_net::{NetError, Terms, host_and_port};
use drover_sys::users;
use drover_wire::command::{Empty, Invite, Names, NodeChange, Reply, Setting, Settings, UpdateNodes, reply};
use tracing::info;

use super::Call;
use crate::listeners::remote::loopback_address;
use crate::shared::{Shared, lock, now, off_loop};
use crate::{callers, site};

const DEFAULT_INVITATION: Duration = Duration::from_secs(3600);

/// Reads the configuration again, as the controller's own user.
pub async fn reconfigure_unasked(shared: &Arc<Shared>) -> Result<(), Failure> {
    let identity = Identity { uid: users::own_uid(), gid: users::own_gid(), groups: Vec::new() };
    let call = Call { shared, caller: callers::resolve(shared, &identity).await?, key: Vec::new() };
    match call.reconfigure().await?.body {
        Some(reply::Body::Failure(failure)) => Err(failure),
        _ => Ok(()),
    }
}

impl Call<'_> {
    pub(super) async fn reconfigure(self) -> Result<Reply, Failure> {
        self.require_admin("have the configuration read again")?;
        let (dir, binding) = (self.shared.dir.clone(), self.shared.binding);
        let (config, has_moved) = off_loop(move || {
            let config = site::read(&dir)?;
            let has_moved = config.port != binding.port || loopback_address(&config).is_some() != binding.is_loopback;
            Ok((config, has_moved))
        })
        .await?;
        let has_other_standbys = config.has_standbys() != self.shared.post.has_standbys;
        let has_other_store = config.database != self.shared.post.database;
        let mut reply = self.change(Command::Reconfigure(config)).await?;
        crate::filters::adopt(self.shared);
        crate::membership::adopt(self.shared);
        self.shared.post.dashboard.iter().for_each(|it| it.adopt(&self.shared.view().config().dashboard));
        if has_other_store {
            reply
                .warnings
                .push("the controller keeps its old StateStore; `drover store move` carries it over".to_owned());
        }
        if has_other_standbys {
            reply
                .warnings
                .push("to gain its first standby or lose its last, the controller must be restarted".to_owned());
        }
        if has_moved {
            reply.warnings.push("the controller keeps its old address and port until it is restarted".to_owned());
        }
        Ok(reply)
    }

    pub(super) fn shutdown(self) -> Result<Reply, Failure> {
        self.require_admin("stop the controller")?;
        self.shared.post.begin_to_stop();
        Ok(reply::Body::Done(Empty {}).into())
    }

    /// The command is told to try again, so that it ends when the controller that it named is in control.
    pub(super) async fn takeover(self, index: u32) -> Result<Reply, Failure> {
        self.require_admin("move control to another controller")?;
        let (config, roster) = (self.shared.view().config().clone(), &self.shared.post.roster);
        let refuse = |detail: String| Err(Code::Other.because(detail));
        if !config.has_standbys() {
            return refuse(
                "there is no standby; that takes StateStore=postgres://... and a second SlurmctldHost".into(),
            );
        }
        let Some(name) = config.controllers.get(index as usize).map(|host| &host.name) else {
            return refuse(format!("the controllers are numbered 0 to {}", config.controllers.len() - 1));
        };
        if *name == roster.own_name {
            return Ok(reply::Body::Done(Empty {}).into());
        }
        // One that has just started, or just handed over, may not have been heard from yet.
        if roster.find(name).is_none() {
            tokio::time::sleep(drover_store::LEASE).await;
        }
        if roster.find(name).is_none() {
            return refuse(format!("the controller on {name} is down; run `drover up` there"));
        }
        info!("{} asks {name} to take over", self.caller.user_name);
        *lock(&self.shared.successor) = Some(name.clone());
        self.shared.handover.notify_one();
        Err(Code::Unreachable.because(format!("{name} is taking over")))
    }

    pub(super) async fn invite(
        self,
        Invite { valid_seconds, nodes, administrative }: Invite,
    ) -> Result<Reply, Failure> {
        self.require_admin("invite a machine")?;
        self.read(move |shared, caller| {
            let names =
                drover_hostlist::expand(&nodes).map_err(|error| Code::InvalidNodeName.because(error.to_string()))?;
            let valid_for =
                if valid_seconds == 0 { DEFAULT_INVITATION } else { Duration::from_secs(valid_seconds.into()) };
            let view = shared.view();
            let mut hosts: Vec<&str> = view.config().controllers.iter().map(|host| host.address.as_str()).collect();
            if hosts.is_empty() {
                hosts.push("localhost");
            }
            let addresses = hosts.iter().map(|host| host_and_port(host, shared.binding.port)).collect();
            let token = shared.authority.invite(addresses, Terms { valid_for, names, administrative });
            let token = token.map_err(|error| Code::Other.because(error.to_string()))?;
            info!(
                "{} made a token for {nodes:?}, good for {valid_for:?}; administrative: {administrative}",
                caller.user_name
            );

            let mut reply = Reply::from(reply::Body::Lines(Names { names: vec![token] }));
            if shared.binding.is_loopback {
                let remedy = "give SlurmctldHost an address that they can reach, and restart the controller";
                reply
                    .warnings
                    .push(format!("the controller listens on loopback only; for other machines to join, {remedy}"));
            }
            Ok(reply)
        })
        .await
    }

    pub(super) async fn revoke(self, nodes: &str) -> Result<Reply, Failure> {
        self.require_admin("revoke a certificate")?;
        let names = drover_hostlist::expand(nodes).map_err(|error| Code::InvalidNodeName.because(error.to_string()))?;
        let (authority, struck) = (self.shared.authority.clone(), names.clone());
        let revoked = off_loop(move || authority.revoke(&struck).map_err(NetError::into_failure)).await;
        // If the roll failed part of the way, those that are still on it connect again.
        if !revoked.as_ref().is_err_and(|failure| failure.code() == Code::InvalidNodeName) {
            self.shared.dismissals.announce(names.iter().cloned());
        }
        revoked?;
        info!("{} revoked the certificates of {nodes:?}", self.caller.user_name);
        let (view, names) = (self.shared.view(), HashSet::<String>::from_iter(names));
        let working: Vec<_> = view.nodes(now()).filter_map(|node| node.spec.map(|spec| spec.name)).collect();
        let nodes = drover_hostlist::fold(working.iter().filter(|name| names.contains(*name)).map(String::as_str));
        if nodes.is_empty() {
            return Ok(reply::Body::Done(Empty {}).into());
        }
        let (change, reason) = (NodeChange::Down.into(), Some("certificate revoked".to_owned()));
        self.change(Command::UpdateNodes(UpdateNodes { nodes, change, reason, ..UpdateNodes::default() })).await
    }

    pub(super) fn settings(&self) -> Reply {
        let mut settings: Vec<_> =
            self.shared.view().config().settings().into_iter().map(|(key, value)| Setting { key, value }).collect();
        let next = Setting { key: "NEXT_JOB_ID".to_owned(), value: self.shared.view().next_job_id().to_string() };
        settings.insert(settings.iter().position(|it| it.key == "NodeFeaturesPlugins").unwrap_or(0), next);
        let (read_time, start_time) = (*lock(&self.shared.read_time), self.shared.start_time);
        reply::Body::Settings(Settings {
            switches: self.shared.view().config().selection.switches.clone(),
            settings,
            read_time,
            start_time,
        })
        .into()
    }

    pub(super) fn require_admin(&self, action: &str) -> Result<(), Failure> {
        let refusal = || Code::InvalidUserId.because(format!("only root or SlurmUser may {action}"));
        if self.caller.is_admin { Ok(()) } else { Err(refusal()) }
    }
}
