//! The TLS port, for agents and for machines that come to join.

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

use anyhow::Context;
use drover_config::Config;
use drover_model::{Code, Failure, RELEASE};
use drover_net::{Arrival, Connection, Gate, Member};
use drover_wire::agent::{Open, Order, open, order};
use drover_wire::command::{Forwarded, Reply};
use drover_wire::join::Answer;
use drover_wire::{Hello, frame};
use prost::Message;
use tokio::net::{TcpListener, TcpStream};
use tracing::info;

use super::session;
use crate::membership;
use crate::quota::Share;
use crate::requests::{self, Origin, Trust};
use crate::shared::Shared;

/// Where the controller listens, which only a restart changes.
#[derive(Clone, Copy)]
pub struct Binding {
    pub port: u16,
    pub is_loopback: bool,
}

pub struct Port {
    listener: std::net::TcpListener,
    pub binding: Binding,
}

impl Port {
    /// For the runtime that calls this.
    pub fn listen(&self) -> std::io::Result<TcpListener> {
        TcpListener::from_std(self.listener.try_clone()?)
    }

    /// Listens on loopback if that is the controller's configured address, and otherwise on every address.
    pub fn bind(config: &Config) -> anyhow::Result<Self> {
        let port = config.port;
        let loopback = loopback_address(config);
        let listener = drover_net::listen(loopback, port).and_then(TcpListener::into_std);
        let advice = || format!("cannot listen on port {port} (stop what is using it, or change SlurmctldPort)");
        Ok(Self {
            listener: listener.with_context(advice)?,
            binding: Binding { port, is_loopback: loopback.is_some() },
        })
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}port {}", if self.binding.is_loopback { "loopback " } else { "" }, self.binding.port)
    }
}

pub fn loopback_address(config: &Config) -> Option<IpAddr> {
    drover_net::loopback_address(crate::own_host(config).ok()?.map_or("localhost", |host| &host.address))
}

pub async fn listen(listener: TcpListener, gate: Gate, shared: Arc<Shared>) {
    let gate = Arc::new(gate);
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => {
                let peer = peer.ip().to_canonical();
                match shared.quotas.handshakes.try_take_one(peer) {
                    Some(share) => drop(tokio::spawn(meet(shared.clone(), gate.clone(), stream, peer, share))),
                    None => shared.refusals.note(peer, "too many handshakes are under way"),
                }
            }
            Err(error) => super::pause_after(error).await,
        }
    }
}

async fn meet(shared: Arc<Shared>, gate: Arc<Gate>, stream: TcpStream, peer: IpAddr, handshake: Share) {
    if let Some(what) = super::slurm::recognise(&stream).await {
        let remedy = "stop it there, or take Slurm's commands off PATH";
        return shared
            .leftovers
            .note(&format!("A leftover {what} at {peer} dialled this port and was ignored; {remedy}"));
    }
    let (watch, mut shown) = (shared.dismissals.watch(), Vec::new());
    let (member, hello, mut connection) = match Box::pin(gate.accept(stream)).await {
        Ok(Arrival::Member { member, certificate, hello, connection }) => {
            shown = certificate;
            (Ok(member), hello, connection)
        }
        Ok(Arrival::Withdrawn { failure, connection }) => (Err(failure), Hello::default(), connection),
        Ok(Arrival::Joined(Member { name, administrative })) => {
            shared.dismissals.announce([name.clone()]);
            return info!("{name} has joined from {peer}{}", if administrative { ", as administrative" } else { "" });
        }
        // Agents dial every controller at once, and drop the calls that they no longer need.
        Err(error) if error.is_hang_up() && shared.view().config().has_standbys() => return,
        Err(error) => return shared.refusals.note(peer, error),
    };
    let _handshake = member.is_err().then_some(handshake);
    if let Err(failure) = &member {
        shared.refusals.note(peer, &failure.detail);
    }
    let purpose = match requests::receive(connection.reader.read(frame::MAX_BYTES)).await {
        Ok(Open { purpose }) => purpose,
        // Such an agent hangs up at our hello, or goes on in words that we cannot read. Its node must still show why.
        Err(_) if hello.shared_protocol().is_err() => Some(open::Purpose::Register(Default::default())),
        Err(_) => return,
    };
    match (purpose, member) {
        (Some(open::Purpose::Register(register)), Ok(member)) => {
            let register = drover_wire::agent::Register { peer_address: peer.to_string(), ..register };
            let dismissal = watch.dismissal_of(member.name.clone());
            session::begin(shared.clone(), member.name, hello, register, connection, dismissal).await;
        }
        (Some(open::Purpose::Renew(key)), Ok(member)) => {
            membership::renew(&shared, &member.name, shown, key, &mut connection).await;
        }
        (Some(open::Purpose::Renew(_)), Err(failure)) => {
            drop(connection.writer.send(&Answer { refusal: Some(failure), ..Answer::default() }).await);
        }
        (Some(open::Purpose::Register(_)), Err(failure)) => {
            drop(connection.writer.send(&Order { body: Some(order::Body::Refused(failure)) }).await);
        }
        (purpose, member) => {
            let unknown = || Code::Protocol.because(format!("Drover {RELEASE} does not know what this link is for"));
            let member =
                member.and_then(|member| hello.shared_protocol().and(purpose.ok_or_else(unknown)).map(|_| member));
            let dismissal = watch.dismissal_of(member.as_ref().map(|it| it.name.clone()).unwrap_or_default());
            let forwarded = tokio::select! {
                biased;
                () = dismissal => return,
                forwarded = Box::pin(forward(&shared, member, &mut connection)) => forwarded,
            };
            if let Err(Some(failure)) = forwarded {
                drop(requests::send(&mut connection.writer, &Reply::from(failure)).await);
            }
        }
    }
}

/// Answers the commands that a node passes on. The link may idle for as long as the node likes.
async fn forward(
    shared: &Arc<Shared>,
    member: Result<Member, Failure>,
    connection: &mut Connection,
) -> Result<(), Option<Failure>> {
    loop {
        connection.reader.next_size(frame::MAX_BYTES).await.map_err(requests::unreadable)?;
        // Read even if it is to be refused: closing with it unread would reset the link and lose the refusal.
        let bytes = requests::receive(connection.reader.read_raw(frame::MAX_BYTES)).await?;
        let Member { name, administrative } = member.as_ref().map_err(Failure::clone)?;
        let Forwarded { caller, release, request } =
            Forwarded::decode(bytes).map_err(|error| requests::unreadable(error.into()))?;
        let identity =
            caller.ok_or_else(|| Code::InvalidUserId.because(format!("{name} did not say who is asking")))?;
        let _share = shared.quotas.connect(identity.uid, shared.callers.own_uid)?;
        let trust = if *administrative { Trust::Full } else { Trust::OrdinaryUsers { node: name.clone() } };
        let origin = Origin { identity, release, trust, route: drover_control::Route::Agent(name.clone()) };
        requests::answer(shared, &origin, &request, connection).await.map_err(|_| None)?;
    }
}
