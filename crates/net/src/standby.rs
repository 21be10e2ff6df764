//! Finding the controller that is in control, and what the others say meanwhile.
//!
//! A standby speaks a TLS protocol of its own, which a peer that does not know it takes for a failed handshake. It
//! says why it is not in control, and hangs up when that changes.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use drover_model::Failure;
use drover_wire::Hello;
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::role::CONTROLLER_NAME;
use crate::{Authority, Connection, NetError, tls};

pub const PROTOCOL: &[u8] = b"drover-standby";
/// The controller that answered last has this long before the others are dialled too.
const HEAD_START: Duration = Duration::from_millis(200);
/// Before an address that failed is tried again, while another has still to answer.
const PAUSE: Duration = Duration::from_millis(500);

/// HOST:PORT of each controller.
pub struct Controllers {
    addresses: RwLock<Vec<String>>,
    /// The index of the one that answered last.
    latest: AtomicUsize,
}

enum Answer {
    InControl(Connection, Hello),
    StandsBy(Connection, Failure),
}

impl Controllers {
    pub fn new(addresses: Vec<String>) -> Self {
        Self { addresses: addresses.into(), latest: 0.into() }
    }

    pub fn addresses(&self) -> Vec<String> {
        self.addresses.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set(&self, addresses: Vec<String>) {
        *self.addresses.write().unwrap_or_else(PoisonError::into_inner) = addresses;
    }

    pub fn latest(&self) -> usize {
        self.latest.load(Ordering::Relaxed)
    }

    /// Dials them all at once, since one that has stalled refuses nothing. Fails when each has failed once.
    pub async fn dial(&self, connector: &TlsConnector) -> Result<(Connection, Hello), NetError> {
        let addresses = self.addresses();
        let first = self.latest() % addresses.len().max(1);
        let ((sender, mut news), mut callers) = (mpsc::channel(1), JoinSet::new());
        for (index, address) in addresses.iter().cloned().enumerate() {
            let (connector, sender) = (connector.clone(), sender.clone());
            callers.spawn(async move {
                if index != first {
                    sleep(HEAD_START).await;
                }
                keep_calling(&connector, &address, index, &sender).await;
            });
        }
        let mut failures = vec![None; addresses.len()];
        while failures.contains(&None)
            && let Some((index, result)) = news.recv().await
        {
            match result {
                Ok(opened) => {
                    self.latest.store(index, Ordering::Relaxed);
                    return Ok(opened);
                }
                Err(why) => failures[index] = Some(format!("{}: {why}", addresses[index])),
            }
        }
        Err(NetError::Unreachable(failures.into_iter().flatten().collect::<Vec<_>>().join("; ")))
    }
}

type News = (usize, Result<(Connection, Hello), String>);

async fn keep_calling(connector: &TlsConnector, address: &str, index: usize, news: &mpsc::Sender<News>) {
    loop {
        match tls::in_time(call(connector, address)).await {
            Ok(Answer::InControl(connection, hello)) => return drop(news.send((index, Ok((connection, hello)))).await),
            Ok(Answer::StandsBy(mut connection, why)) => {
                drop(news.send((index, Err(why.detail))).await);
                connection.reader.closed().await;
            }
            Err(error) => {
                drop(news.send((index, Err(error.to_string()))).await);
                sleep(PAUSE).await;
            }
        }
    }
}

async fn call(connector: &TlsConnector, address: &str) -> Result<Answer, NetError> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    let name = ServerName::try_from(CONTROLLER_NAME).expect("a valid DNS name");
    let stream = connector.connect(name, stream).await.map_err(NetError::Handshake)?;
    let stands_by = stream.get_ref().1.alpn_protocol() == Some(PROTOCOL);
    let mut connection = Connection::new(stream);
    if stands_by {
        let why = connection.reader.read(Hello::MAX_BYTES).await?;
        return Ok(Answer::StandsBy(connection, why));
    }
    let hello = connection.greet().await?;
    Ok(Answer::InControl(connection, hello))
}

/// A standby's side of a new connection. Only a peer with a certificate of the cluster is told anything.
#[derive(Clone)]
pub struct Porter(TlsAcceptor);

impl Porter {
    pub fn new(authority: &Authority) -> Result<Self, NetError> {
        let holder = crate::holder::Holder::of_controller(authority)?;
        let verifier = tls::client_verifier(authority.certificate.clone())?;
        Ok(Self(Arc::new(tls::server(verifier, holder, PROTOCOL)?).into()))
    }

    /// The caller keeps the connection for as long as `why` holds.
    pub async fn explain(&self, stream: TcpStream, why: &Failure) -> Result<Connection, NetError> {
        tls::in_time(async {
            stream.set_nodelay(true)?;
            let mut connection = Connection::new(self.0.accept(stream).await.map_err(NetError::Handshake)?);
            connection.writer.send(why).await?;
            Ok(connection)
        })
        .await
    }
}
