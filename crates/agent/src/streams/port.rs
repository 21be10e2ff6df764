//! The TLS port on which other daemons open streams for their commands.

use std::collections::HashMap;
use std::fs;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::Context;
use drover_model::{Code, Failure};
use drover_net::{Connection, Door, Visitor};
use drover_wire::Opening;
use drover_wire::command::{Reply, request};
use drover_wire::frame::MAX_BYTES;
use drover_wire::stream::Relayed;
use drover_wire::stream::open::Purpose;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{sleep, timeout};
use tracing::{debug, warn};

use super::{Caller, awaits_controller};
use crate::agent::Message;
use crate::commands::{PAUSE_AFTER_ERROR, Upstream};

/// Further connections are closed while this many have not shown a certificate.
const MAX_STRANGERS: usize = 256;
/// Further streams wait while this many requests are being read.
const MAX_OPENINGS: usize = 64;
const REQUEST_DEADLINE: Duration = Duration::from_secs(60);
/// Well within the time after which a command takes this node for dead.
const ROLL_PATIENCE: Duration = Duration::from_secs(5);
/// How long the controller's word that a certificate is on its roll is good for.
const TRUST_LIFETIME: Duration = Duration::from_secs(60);

struct Port {
    upstream: Arc<Upstream>,
    inbox: mpsc::Sender<Message>,
    strangers: Semaphore,
    openings: Semaphore,
    trusted: Mutex<HashMap<Vec<u8>, Instant>>,
}

/// Serves the port in the background, and returns the host, which may be empty, and the number to advertise.
///
/// The number is kept in `spool`, since a stream that an agent's restart breaks is resumed at the same address.
pub fn listen(spool: &Path, upstream: Arc<Upstream>, inbox: mpsc::Sender<Message>) -> anyhow::Result<(String, u16)> {
    let address = upstream.credentials().controllers()[0].clone();
    let (controller, _) = address.rsplit_once(':').unwrap_or_default();
    let loopback = drover_net::loopback_address(controller.trim_matches(['[', ']']));
    let file = spool.join("port");
    let last = fs::read_to_string(&file).ok().and_then(|text| text.trim().parse().ok()).unwrap_or(0);
    let listener = drover_net::listen(loopback, last).or_else(|error| {
        warn!("cannot listen for streams on port {last}, so another is used: {error}");
        drover_net::listen(loopback, 0)
    });
    let listener = listener.context("cannot listen for streams")?;
    let number = listener.local_addr()?.port();
    if number != last {
        let _ = fs::write(file, format!("{number}\n"));
    }
    let (strangers, openings) = (Semaphore::new(MAX_STRANGERS), Semaphore::new(MAX_OPENINGS));
    tokio::spawn(accept(listener, Arc::new(Port { upstream, inbox, strangers, openings, trusted: Mutex::default() })));
    let host = loopback.or_else(|| drover_sys::address_towards(&address).filter(|own| !own.is_loopback()));
    Ok((host.map(|host| host.to_string()).unwrap_or_default(), number))
}

async fn accept(listener: TcpListener, port: Arc<Port>) {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(tokio::spawn(meet(port.clone(), stream))),
            Err(error) => {
                warn!("cannot accept a stream: {error}");
                sleep(PAUSE_AFTER_ERROR).await;
            }
        }
    }
}

async fn meet(port: Arc<Port>, stream: TcpStream) {
    let Ok(stranger) = port.strangers.try_acquire() else { return };
    let (visitor, mut relay) = match port.upstream.credentials().door().accept(stream).await {
        Ok(accepted) => accepted,
        Err(error) => return debug!("turned away a connection to the stream port: {error}"),
    };
    drop(stranger);
    match port.open(&visitor, &mut relay).await {
        Ok(supervisor) => tokio::select! {
            () = Door::carry(relay, supervisor) => {}
            () = port.revocation_of(&visitor) => {}
        },
        Err(failure) => drop(timeout(REQUEST_DEADLINE, relay.writer.send(&Reply::from(failure))).await),
    }
}

impl Port {
    /// Returns the connection on which the supervisor, or the agent's loop, answers.
    async fn open(&self, visitor: &Visitor, relay: &mut Connection) -> Result<Connection, Failure> {
        let node = self.upstream.node();
        let broken =
            |error: &dyn std::fmt::Display| Code::Unreachable.because(format!("{node} lost a stream: {error}"));
        let turn = self.openings.acquire().await;
        let relayed = timeout(REQUEST_DEADLINE, relay.reader.read(MAX_BYTES)).await.map_err(|error| broken(&error))?;
        let Relayed { caller, request } = relayed.map_err(|error| broken(&error))?;
        let caller = caller.ok_or_else(|| Code::InvalidUserId.because("the relay did not say who is asking"))?;
        visitor.may_speak_for(&caller)?;
        let opening = Opening::in_request(&request).filter(|opening| opening.open.node == node);
        let open =
            opening.ok_or_else(|| Code::Protocol.because(format!("that is no stream to {node}")))?.understood()?;
        // A resume has its token for proof, and must work while the controller is away.
        if let (Visitor::Member { certificate, .. }, false) =
            (visitor, matches!(open.purpose, Some(Purpose::Resume(_))))
        {
            match timeout(ROLL_PATIENCE, self.check_roll(certificate)).await {
                Ok(Err(failure)) if failure.code() == Code::Unreachable => Err(awaits_controller(failure.detail)),
                Ok(verdict) => verdict,
                Err(_) => Err(awaits_controller(format!("the agent of {node} has no answer from the controller"))),
            }?;
        }
        drop((turn, request));
        let pair = UnixStream::pair().and_then(|(ours, theirs)| {
            ours.set_nonblocking(true).and(theirs.set_nonblocking(true))?;
            Ok((tokio::net::UnixStream::from_std(ours)?, theirs))
        });
        let (ours, theirs) = pair.map_err(|error| broken(&error))?;
        Caller::new(caller.uid, open, theirs.into(), true).present(&self.inbox).await;
        Ok(Connection::new(ours))
    }

    /// Returns once the controller disowns the visitor. A stream whose certificate was only renewed is then resumed.
    async fn revocation_of(&self, visitor: &Visitor) {
        let Visitor::Member { certificate, .. } = visitor else { return std::future::pending().await };
        while !self.check_roll(certificate).await.is_err_and(|failure| failure.code() == Code::AccessDenied) {
            sleep(TRUST_LIFETIME).await;
        }
    }

    async fn check_roll(&self, certificate: &[u8]) -> Result<(), Failure> {
        self.trusted().retain(|_, since| since.elapsed() < TRUST_LIFETIME);
        if !self.trusted().contains_key(certificate) {
            self.upstream.ask(request::Body::Recognise(certificate.to_vec())).await?;
            self.trusted().insert(certificate.to_vec(), Instant::now());
        }
        Ok(())
    }

    fn trusted(&self) -> MutexGuard<'_, HashMap<Vec<u8>, Instant>> {
        self.trusted.lock().expect("nothing panics while it holds the list")
    }
}
