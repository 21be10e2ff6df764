//! Carrying a step's stream from a command's machine to a node on another.

mod door;

use std::sync::Arc;
use std::time::Duration;

use drover_model::{Code, Failure, Identity};
use drover_wire::frame::MAX_BYTES;
use drover_wire::stream::{Frame, Open, Relayed, frame};
use rustls::pki_types::{CertificateDer, ServerName};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

pub use self::door::{Door, Visitor};
use crate::holder::Holder;
use crate::{Authority, Connection, FrameReader, FrameWriter, Member, NetError, tls};

const PROTOCOL: &[u8] = b"drover-stream";
/// Frames that are ready together go out in one write, up to this size.
const BATCH_BYTES: usize = 64 << 10;
/// How long a node has to close, once it has been told that the command has gone.
const PARTING_TIME: Duration = Duration::from_secs(10);

/// The end on the command's machine. Cheap to clone.
#[derive(Clone)]
pub struct Relay(TlsConnector);

impl Relay {
    pub fn of_controller(authority: &Authority) -> Result<Self, NetError> {
        Self::new(authority.certificate.clone(), Holder::of_controller(authority)?)
    }

    pub(crate) fn new(authority: CertificateDer<'static>, holder: Arc<Holder>) -> Result<Self, NetError> {
        let roots = tls::roots(authority)?;
        // A node's certificate has no DNS name, so its holder is checked after the handshake.
        let any_member = drover_trust::verifier(move |shown| shown.check_issuer(&roots, &[]));
        let config = tls::client(any_member)?.with_client_cert_resolver(holder);
        Ok(Self(tls::connector(config, &[PROTOCOL])))
    }

    /// Passes `request`, which holds `open`, to its node. The node's reply is the first frame on the connection.
    pub async fn dial(&self, caller: Identity, open: &Open, request: &[u8]) -> Result<Connection, Failure> {
        let dialling = async {
            let stream = TcpStream::connect(&open.address).await?;
            tls::watch_closely(&stream)?;
            let name = ServerName::from(stream.peer_addr()?.ip());
            let stream = self.0.connect(name, stream).await.map_err(NetError::Handshake)?;
            let holder = stream.get_ref().1.peer_certificates().and_then(<[_]>::first).and_then(Member::holding);
            if holder.is_none_or(|holder| holder.name != open.node) {
                return Err(Code::AccessDenied.because("another node answers there").into());
            }
            let mut connection = Connection::new(stream);
            connection.greet().await?;
            connection.writer.send(&Relayed { caller: Some(caller), request: request.to_vec() }).await?;
            Ok(connection)
        };
        tls::in_time(dialling).await.map_err(|error| {
            let (node, address) = (open.node.escape_debug(), open.address.escape_debug());
            let remedy = "check that its agent is running, and that no firewall keeps this machine from that port";
            Code::Unreachable.because(format!("cannot reach {node} at {address} ({error}); {remedy}"))
        })
    }

    /// Passes frames both ways until either end closes. The node is told if that is the command.
    pub async fn carry(command: &mut Connection, mut node: Connection) {
        let up = async {
            pass(&mut command.reader, &mut node.writer).await;
            let gone = Frame { serial: 0, body: Some(frame::Body::Gone(true)) };
            let _ = timeout(PARTING_TIME, node.writer.send(&gone)).await;
            // To close with output unread would reset the connection, and that frame could be lost.
            tokio::time::sleep(PARTING_TIME).await;
        };
        tokio::select! { () = up => {}, () = pass(&mut node.reader, &mut command.writer) => {} }
    }
}

/// Copies frames until `source` ends. Once `sink` has closed they are dropped, since it may still have words to be read.
async fn pass(source: &mut FrameReader, sink: &mut FrameWriter) {
    let mut is_open = true;
    while let Ok(body) = source.read_raw(MAX_BYTES).await {
        let may_wait = source.has_whole_frame() && sink.queued_bytes() < BATCH_BYTES;
        is_open = is_open && sink.queue_raw(&body).is_ok() && (may_wait || sink.flush().await.is_ok());
    }
}
