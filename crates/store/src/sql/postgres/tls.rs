//! TLS to the database, checked as far as `sslmode` asks.

use std::path::Path;

use drover_config::{Database, SslMode};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres_rustls::MakeRustlsConnect;

/// The files are read at each connection, so a certificate can be replaced under a running controller.
pub fn connector(database: &Database) -> Result<MakeRustlsConnect, String> {
    let file = database.root_certificate.as_deref().filter(|_| database.ssl_mode >= SslMode::VerifyCa);
    let (mut roots, mode) = (RootCertStore::empty(), database.ssl_mode);
    roots.add_parsable_certificates(file.map(certificates).transpose()?.unwrap_or_default());
    let verifier = drover_trust::verifier(move |shown| match mode {
        SslMode::VerifyFull => shown.check_issuer(&roots, shown.chain).and_then(|()| shown.check_name()),
        SslMode::VerifyCa => shown.check_issuer(&roots, shown.chain),
        SslMode::Disable | SslMode::Prefer | SslMode::Require => Ok(()),
    });
    let builder = ClientConfig::builder_with_provider(drover_trust::provider()).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| error.to_string())?;
    let builder = builder.dangerous().with_custom_certificate_verifier(verifier);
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
