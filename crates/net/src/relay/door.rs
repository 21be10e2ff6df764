//! The node's end of a relayed stream.

use std::sync::Arc;

use drover_model::{Code, Failure, Identity};
use rustls::pki_types::CertificateDer;
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;

use super::{PROTOCOL, pass};
use crate::holder::Holder;
use crate::{Connection, Member, NetError, role, tls};

/// Cheap to clone.
#[derive(Clone)]
pub struct Door(TlsAcceptor);

/// A daemon with a certificate of the cluster.
pub enum Visitor {
    Controller,
    /// Only the controller knows whether its certificate is still on the roll.
    Member {
        member: Member,
        certificate: Vec<u8>,
    },
}

impl Door {
    pub(crate) fn new(authority: CertificateDer<'static>, holder: Arc<Holder>) -> Result<Self, NetError> {
        let config = tls::server(tls::client_verifier(authority)?, holder, PROTOCOL)?;
        Ok(Self(Arc::new(config).into()))
    }

    /// Finds out who is there and exchanges hellos, under a deadline.
    pub async fn accept(&self, stream: TcpStream) -> Result<(Visitor, Connection), NetError> {
        tls::in_time(async {
            tls::watch_closely(&stream)?;
            let stream = self.0.accept(stream).await.map_err(NetError::Handshake)?;
            let visitor = stream.get_ref().1.peer_certificates().and_then(<[_]>::first).and_then(Visitor::holding);
            let visitor = visitor.ok_or_else(|| Code::AccessDenied.because("the certificate is not a daemon's"))?;
            let mut connection = Connection::new(stream);
            connection.greet().await?;
            Ok((visitor, connection))
        })
        .await
    }

    /// Passes frames both ways until either end closes.
    pub async fn carry(mut relay: Connection, mut supervisor: Connection) {
        tokio::select! {
            () = pass(&mut relay.reader, &mut supervisor.writer) => {}
            () = pass(&mut supervisor.reader, &mut relay.writer) => {}
        }
    }
}

impl Visitor {
    fn holding(certificate: &CertificateDer<'_>) -> Option<Self> {
        let member =
            Member::holding(certificate).map(|member| Self::Member { member, certificate: certificate.to_vec() });
        member.or_else(|| role::is_controllers(certificate).then_some(Self::Controller))
    }

    /// A compute node may speak only for ordinary users.
    pub fn may_speak_for(&self, caller: &Identity) -> Result<(), Failure> {
        match self {
            Self::Member { member: Member { name, administrative: false }, .. }
                if caller.uid == 0 || caller.gid == 0 || caller.groups.contains(&0) =>
            {
                Err(Code::AccessDenied.because(format!(
                    "{name} is a compute node, which may not speak for root or root's group. Do this as an ordinary \
                     user, on the controller's machine, or on a node that joined as administrative"
                )))
            }
            _ => Ok(()),
        }
    }
}
