//! The controller's side of a new connection.

use std::io;
use std::sync::Arc;

use drover_model::{Code, Failure};
use drover_wire::Hello;
use rustls::ServerConfig;
use rustls::server::Acceptor;
use tokio::net::TcpStream;
use tokio_rustls::LazyConfigAcceptor;

use crate::{Authority, Connection, Member, NetError, join, tls};

/// What a connection turned out to be.
pub enum Arrival {
    /// The hellos have been exchanged, but may share no protocol: the controller tells the node so, and shows it.
    Member { member: Member, certificate: Vec<u8>, hello: Hello, connection: Connection },
    /// The certificate is the cluster's, but is no longer on the roll. Its holder may be told why, and nothing else.
    Withdrawn { failure: Failure, connection: Connection },
    /// A machine presented a good token, and has been sent its certificate.
    Joined(Member),
}

pub struct Gate {
    authority: Arc<Authority>,
    members: Arc<ServerConfig>,
    joiners: Arc<ServerConfig>,
}

impl Gate {
    pub fn new(authority: Arc<Authority>) -> Result<Self, NetError> {
        let (members, joiners) = tls::server_configs(&authority)?;
        Ok(Self { authority, members, joiners })
    }

    /// Finds out who is there, under a deadline.
    pub async fn accept(&self, stream: TcpStream) -> Result<Arrival, NetError> {
        tls::in_time(self.identify(stream)).await
    }

    async fn identify(&self, stream: TcpStream) -> Result<Arrival, NetError> {
        stream.set_nodelay(true)?;
        let start = LazyConfigAcceptor::new(Acceptor::default(), stream).await.map_err(NetError::Handshake)?;
        if start.client_hello().alpn().is_some_and(|mut names| names.any(|name| name == tls::JOIN_PROTOCOL)) {
            let stream = start.into_stream(self.joiners.clone()).await.map_err(NetError::Handshake)?;
            return join::serve(self.authority.clone(), Connection::new(stream)).await.map(Arrival::Joined);
        }
        let stream = start.into_stream(self.members.clone()).await.map_err(NetError::Handshake)?;
        let certificate = stream.get_ref().1.peer_certificates().and_then(<[_]>::first).cloned();
        let certificate = certificate.ok_or_else(|| Code::AccessDenied.because("the peer has no certificate"))?;
        let (authority, shown) = (self.authority.clone(), certificate.clone());
        let member = tokio::task::spawn_blocking(move || authority.recognise(&shown));

        let mut connection = Connection::new(stream);
        connection.writer.send(&Hello::ours()).await?;
        let hello = connection.reader.read(Hello::MAX_BYTES).await?;
        match member.await.map_err(io::Error::other)? {
            Ok(member) => Ok(Arrival::Member { member, certificate: certificate.to_vec(), hello, connection }),
            Err(NetError::Refused(failure)) => Ok(Arrival::Withdrawn { failure, connection }),
            Err(error) => Err(error),
        }
    }
}
