//! Pooled connections to the controller, each of which carries one request at a time.

use std::fmt::Display;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use drover_model::{Code, Failure, Identity, RELEASE};
use drover_net::{Connection, Credentials};
use drover_sys::users;
use drover_wire::agent::{Open, open};
use drover_wire::command::{Empty, Forwarded, Reply, Request, reply, request};
use drover_wire::frame::MAX_BYTES;
use prost::Message;
use tokio::sync::watch;
use tokio::time::timeout;

const MAX_IDLE_CONNECTIONS: usize = 16;
/// Short, because the command tries again, and says so.
const DIAL_DEADLINE_WHILE_AWAY: Duration = Duration::from_secs(2);
const ASK_DEADLINE: Duration = Duration::from_secs(10);
const SEND_DEADLINE: Duration = Duration::from_secs(60);
/// Long, because the command may be waiting for a pager.
const REPLY_WRITE_DEADLINE: Duration = Duration::from_secs(3600);

/// The one field of a `Reply` that concerns an agent.
#[derive(Clone, PartialEq, Message)]
struct ReplyHead {
    #[prost(bool, tag = "1")]
    more: bool,
}

pub struct Upstream {
    node: String,
    credentials: Credentials,
    in_touch: watch::Receiver<bool>,
    idle: Mutex<Vec<Lease>>,
}

pub struct Lease {
    connection: Connection,
    /// Which controller it leads to.
    controller: usize,
    /// Changes when the agent loses or finds the controller, which may have gone without closing anything.
    in_touch: watch::Receiver<bool>,
}

impl Upstream {
    pub fn new(node: &str, credentials: Credentials, in_touch: watch::Receiver<bool>) -> Self {
        Self { node: node.to_owned(), credentials, in_touch, idle: Mutex::default() }
    }

    /// Returns the connection on which the replies will come.
    pub async fn send(&self, request: &Forwarded) -> Result<Lease, Failure> {
        let sending = async {
            let mut lease = self.lease().await?;
            lease.connection.writer.queue(request).map_err(|error| Code::TooLarge.because(error.to_string()))?;
            lease.connection.writer.flush().await.map_err(|error| self.away(error))?;
            Ok(lease)
        };
        timeout(SEND_DEADLINE, sending).await.map_err(|_| self.away("it is not reading"))?
    }

    /// A request of the agent's own, which has one reply.
    pub async fn ask(&self, body: request::Body) -> Result<(), Failure> {
        let caller = Some(Identity { uid: users::own_uid(), gid: users::own_gid(), groups: Vec::new() });
        let request = Request { body: Some(body), ..Request::default() }.encode_to_vec();
        let mut lease = self.send(&Forwarded { caller, release: RELEASE.to_owned(), request }).await?;
        let reply = timeout(ASK_DEADLINE, lease.connection.reader.read::<Reply>(MAX_BYTES)).await;
        match reply.map_err(|error| self.away(error))?.map_err(|error| self.away(error))?.body {
            Some(reply::Body::Failure(failure)) => Err(failure),
            _ => Ok(()),
        }
    }

    pub fn credentials(&self) -> &Credentials {
        &self.credentials
    }

    pub fn node(&self) -> &str {
        &self.node
    }

    /// Passes the replies to `command`. Fails with nothing to say if the command has gone.
    pub async fn relay(&self, mut lease: Lease, command: &mut Connection) -> Result<(), Option<Failure>> {
        loop {
            let reply = tokio::select! {
                biased;
                reply = lease.connection.reader.read_raw(MAX_BYTES) => reply.map_err(|error| self.away(error))?,
                // To drop the lease tells the controller that nobody is waiting.
                () = command.reader.closed() => return Err(None),
                () = self.loss(&mut lease.in_touch, lease.controller) => return Err(Some(self.away("it has stopped answering"))),
            };
            let head = ReplyHead::decode(&reply[..]).map_err(|error| self.away(error))?;
            command.writer.queue_raw(&reply).map_err(|_| None)?;
            timeout(REPLY_WRITE_DEADLINE, command.writer.flush()).await.map_err(|_| None)?.map_err(|_| None)?;
            if !head.more {
                let mut idle = self.idle();
                if idle.len() < MAX_IDLE_CONNECTIONS {
                    idle.push(lease);
                }
                return Ok(());
            }
        }
    }

    async fn lease(&self) -> Result<Lease, Failure> {
        loop {
            let Some(mut lease) = self.idle().pop() else { break };
            let is_open =
                tokio::select! { biased; () = lease.connection.reader.closed() => false, () = async {} => true };
            if is_open && lease.in_touch.has_changed().is_ok_and(|changed| !changed) {
                return Ok(lease);
            }
        }
        let mut in_touch = self.in_touch.clone();
        let patience = if *in_touch.borrow_and_update() { SEND_DEADLINE } else { DIAL_DEADLINE_WHILE_AWAY };
        let dialled = timeout(patience, self.credentials.connect()).await.map_err(|_| self.away("no answer"))?;
        let (mut connection, _) = dialled.map_err(|error| self.away(error))?;
        let open = Open { purpose: Some(open::Purpose::Commands(Empty {})) };
        connection.writer.queue(&open).map_err(|error| self.away(error))?;
        Ok(Lease { connection, controller: self.credentials.latest_controller(), in_touch })
    }

    /// Returns when the agent next loses that controller, or finds another.
    async fn loss(&self, in_touch: &mut watch::Receiver<bool>, controller: usize) {
        while in_touch.changed().await.is_ok()
            && *in_touch.borrow()
            && self.credentials.latest_controller() == controller
        {}
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Lease>> {
        self.idle.lock().expect("nothing panics while it holds the pool")
    }

    fn away(&self, cause: impl Display) -> Failure {
        let (node, addresses) = (&self.node, self.credentials.controllers().join(", "));
        Code::Unreachable.because(format!(
            "the agent of {node} has no answer from {addresses} ({cause}); check that the controller is running there"
        ))
    }
}
