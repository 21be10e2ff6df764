//! TLS 1.3 settings for each kind of peer, and dialling.

use std::sync::Arc;
use std::time::Duration;

use drover_trust::provider;
use rcgen::{KeyPair, PKCS_ECDSA_P256_SHA256, SignatureAlgorithm};
use rustix::net::sockopt;
use rustls::client::danger::ServerCertVerifier;
use rustls::client::{Resumption, WantsClientCert, WebPkiServerVerifier};
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::danger::ClientCertVerifier;
use rustls::server::{NoServerSessionStorage, WebPkiClientVerifier};
use rustls::time_provider::TimeProvider;
use rustls::version::TLS13;
use rustls::{ClientConfig, ConfigBuilder, RootCertStore, ServerConfig};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use crate::holder::Holder;
use crate::{Authority, NetError};

const MEMBER_PROTOCOL: &[u8] = b"drover";
pub const JOIN_PROTOCOL: &[u8] = b"drover-join";
/// For connecting, the handshake and the hellos together.
const OPENING_TIME: Duration = Duration::from_secs(10);

/// `HOST:PORT`, with brackets round an IPv6 address.
pub fn host_and_port(host: &str, port: u16) -> String {
    if host.contains(':') && !host.starts_with('[') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}

/// Every key of the cluster is of this kind.
pub static KEY_KIND: &SignatureAlgorithm = &PKCS_ECDSA_P256_SHA256;

pub fn new_key() -> Result<KeyPair, NetError> {
    Ok(KeyPair::generate_for(KEY_KIND)?)
}

pub async fn in_time<T>(work: impl Future<Output = Result<T, NetError>>) -> Result<T, NetError> {
    tokio::time::timeout(OPENING_TIME, work).await.map_err(|_| NetError::TimedOut(OPENING_TIME.as_secs()))?
}

/// The controller's settings: for members, and for machines that come to join.
pub fn server_configs(authority: &Authority) -> Result<(Arc<ServerConfig>, Arc<ServerConfig>), NetError> {
    let holder = Holder::of_controller(authority)?;
    let mut members = server(client_verifier(authority.certificate.clone())?, holder.clone(), MEMBER_PROTOCOL)?;
    members.time_provider = Arc::new(LongAgo);
    Ok((members.into(), server(WebPkiClientVerifier::no_client_auth(), holder, JOIN_PROTOCOL)?.into()))
}

/// At the controller the roll says what has expired, so that the holder gets far enough to be told the remedy.
#[derive(Debug)]
struct LongAgo;

impl TimeProvider for LongAgo {
    fn current_time(&self) -> Option<UnixTime> {
        Some(UnixTime::since_unix_epoch(Duration::from_secs(1 << 30)))
    }
}

pub fn server(
    verifier: Arc<dyn ClientCertVerifier>,
    holder: Arc<Holder>,
    protocol: &[u8],
) -> Result<ServerConfig, NetError> {
    let builder = ServerConfig::builder_with_provider(provider()).with_protocol_versions(&[&TLS13])?;
    let mut config = builder.with_client_cert_verifier(verifier).with_cert_resolver(holder);
    config.alpn_protocols = vec![protocol.to_vec()];
    config.session_storage = Arc::new(NoServerSessionStorage {});
    config.send_tls13_tickets = 0;
    Ok(config)
}

pub fn client_verifier(authority: CertificateDer<'_>) -> Result<Arc<dyn ClientCertVerifier>, rustls::Error> {
    let builder = WebPkiClientVerifier::builder_with_provider(roots(authority)?, provider());
    builder.build().map_err(|error| rustls::Error::General(error.to_string()))
}

/// For a connection that has no heartbeat of its own: if it is idle, it breaks once its peer has been silent for 25 s.
pub fn watch_closely(stream: &TcpStream) -> std::io::Result<()> {
    sockopt::set_socket_keepalive(stream, true)?;
    sockopt::set_tcp_keepidle(stream, Duration::from_secs(10))?;
    sockopt::set_tcp_keepintvl(stream, Duration::from_secs(5))?;
    sockopt::set_tcp_keepcnt(stream, 3)?;
    stream.set_nodelay(true)
}

pub fn server_verifier(authority: CertificateDer<'_>) -> Result<Arc<WebPkiServerVerifier>, rustls::Error> {
    let builder = WebPkiServerVerifier::builder_with_provider(roots(authority)?, provider());
    builder.build().map_err(|error| rustls::Error::General(error.to_string()))
}

pub fn member_connector(authority: CertificateDer<'static>, holder: Arc<Holder>) -> Result<TlsConnector, NetError> {
    let config = client(server_verifier(authority)?)?.with_client_cert_resolver(holder);
    Ok(connector(config, &[MEMBER_PROTOCOL, crate::standby::PROTOCOL]))
}

pub fn join_connector(verifier: Arc<dyn ServerCertVerifier>) -> Result<TlsConnector, NetError> {
    Ok(connector(client(verifier)?.with_no_client_auth(), &[JOIN_PROTOCOL]))
}

pub fn roots(authority: CertificateDer<'_>) -> Result<Arc<RootCertStore>, rustls::Error> {
    let mut roots = RootCertStore::empty();
    roots.add(authority)?;
    Ok(Arc::new(roots))
}

pub fn client(verifier: Arc<dyn ServerCertVerifier>) -> Result<ConfigBuilder<ClientConfig, WantsClientCert>, NetError> {
    let builder = ClientConfig::builder_with_provider(provider()).with_protocol_versions(&[&TLS13])?;
    Ok(builder.dangerous().with_custom_certificate_verifier(verifier))
}

pub fn connector(mut config: ClientConfig, protocols: &[&[u8]]) -> TlsConnector {
    config.alpn_protocols = protocols.iter().map(|protocol| protocol.to_vec()).collect();
    config.resumption = Resumption::disabled();
    Arc::new(config).into()
}
