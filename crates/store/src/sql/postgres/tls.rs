//! TLS to the database, checked as far as `sslmode` asks.

use std::path::Path;
use std::sync::Arc;

use drover_config::{Database, SslMode};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

/// The files are read at each connection, so a certificate can be replaced under a running controller.
pub fn connector(database: &Database) -> Result<MakeRustlsConnect, String> {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, which docs/security.md says")]
    let provider = Arc::new(crypto::ring::default_provider());
    let roots = database.root_certificate.as_deref().filter(|_| database.ssl_mode >= SslMode::VerifyCa);
    let verifier = Verifier {
        roots: roots.map(certificates).transpose()?,
        checks_name: database.ssl_mode == SslMode::VerifyFull,
        algorithms: provider.signature_verification_algorithms,
    };
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| error.to_string())?;
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    Ok(MakeRustlsConnect::new(match &database.client_certificate {
        None => builder.with_no_client_auth(),
        Some((chain, key)) => {
            let secret = PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable(key, error))?;
            builder.with_client_auth_cert(certificates(chain)?, secret).map_err(|error| unreadable(key, error))?
        }
    }))
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_file_iter(file).and_then(Iterator::collect);
    let all = all.map_err(|error| unreadable(file, error))?;
    if all.is_empty() { Err(unreadable(file, "it holds no certificate in PEM form")) } else { Ok(all) }
}

fn unreadable(file: &Path, cause: impl std::fmt::Display) -> String {
    format!("cannot use {}: {cause}", file.display())
}

#[derive(Debug)]
struct Verifier {
    /// Absent where `sslmode` asks only for encryption.
    roots: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(given) = &self.roots {
            let (parsed, mut roots) = (ParsedCertificate::try_from(certificate)?, RootCertStore::empty());
            roots.add_parsable_certificates(given.iter().cloned());
            verify_server_cert_signed_by_trust_anchor(&parsed, &roots, chain, now, self.algorithms.all)?;
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
