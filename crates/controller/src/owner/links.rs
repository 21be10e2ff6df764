//! The way from the owner to each connected agent.

use std::collections::HashMap;
use std::sync::Arc;

use drover_control::Session;
use drover_model::{Failure, Variables};
use drover_wire::agent::{Launch, Order, Welcome, order};
use prost::Message;
use tokio::sync::mpsc::{self, error::TrySendError};
use tracing::warn;

/// An agent that falls this far behind is disconnected. Registering again brings it up to date.
pub const OUTBOX_LENGTH: usize = 16_384;

pub enum Outgoing {
    /// Encoded once for all nodes.
    Welcome(Arc<[u8]>),
    Launch(Box<Launching>),
    Order(Box<order::Body>),
}

/// The parts of an order to launch.
pub struct Launching {
    pub launch: Box<Launch>,
    pub variables: Variables,
    pub payload_id: Vec<u8>,
}

impl Outgoing {
    pub fn alive() -> Self {
        Self::Order(order::Body::Alive(Default::default()).into())
    }
}

/// A session ends when its outbox is dropped and has been emptied.
struct Link {
    node: String,
    outbox: mpsc::Sender<Outgoing>,
    is_admitted: bool,
}

pub struct Links {
    links: HashMap<Session, Link>,
    sessions: HashMap<String, Session>,
    welcome: Arc<[u8]>,
}

impl Links {
    pub fn new(welcome: Welcome) -> Self {
        Self { links: HashMap::new(), sessions: HashMap::new(), welcome: encode(welcome) }
    }

    pub fn open(&mut self, node: &str, session: Session, outbox: mpsc::Sender<Outgoing>) {
        if let Some(earlier) = self.sessions.insert(node.to_owned(), session) {
            self.links.remove(&earlier);
        }
        self.links.insert(session, Link { node: node.to_owned(), outbox, is_admitted: false });
    }

    pub fn close(&mut self, session: Session) {
        if let Some(link) = self.links.remove(&session) {
            self.sessions.remove(&link.node);
        }
    }

    pub fn close_all(&mut self) {
        self.links.clear();
        self.sessions.clear();
    }

    pub fn admit(&mut self, session: Session) {
        if self.links.get_mut(&session).is_some_and(|link| !std::mem::replace(&mut link.is_admitted, true)) {
            self.send(session, Outgoing::Welcome(self.welcome.clone()));
        }
    }

    pub fn admit_all(&mut self) {
        self.all().into_iter().for_each(|session| self.admit(session));
    }

    pub fn refuse(&mut self, session: Session, failure: Failure) {
        if let Some(link) = self.links.get(&session) {
            drop(link.outbox.try_send(Outgoing::Order(order::Body::Refused(failure).into())));
        }
        self.close(session);
    }

    pub fn welcome_again(&mut self, welcome: Welcome) {
        self.welcome = encode(welcome);
        self.all().into_iter().for_each(|session| self.send(session, Outgoing::Welcome(self.welcome.clone())));
    }

    /// Nothing goes ahead of the welcome.
    pub fn send(&mut self, session: Session, outgoing: Outgoing) {
        if let Some(link) = self.links.get(&session).filter(|link| link.is_admitted)
            && let Err(TrySendError::Full(_)) = link.outbox.try_send(outgoing)
        {
            warn!("{} is {OUTBOX_LENGTH} orders behind, and must register again", link.node);
            self.close(session);
        }
    }

    fn all(&self) -> Vec<Session> {
        self.links.keys().copied().collect()
    }
}

fn encode(welcome: Welcome) -> Arc<[u8]> {
    Order { body: Some(order::Body::Welcome(welcome)) }.encode_to_vec().into()
}
