//! The joining machine's side.

use std::fs;
use std::sync::Arc;

use drover_wire::ClusterDir;
use drover_wire::join::{Answer, Application};
use rcgen::{KeyPair, PKCS_ECDSA_P256_SHA256};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, Error, SignatureScheme};

use super::{MAX_BYTES, token};
use crate::credentials::Folder;
use crate::standby::Controllers;
use crate::{Member, NetError, files, role, tls};

/// Joins the token's cluster as `name`, and writes that node's folder. Blocks, so call it outside any async runtime.
pub fn join(dir: &ClusterDir, token: &str, name: &str) -> Result<Member, NetError> {
    let token = token::parse(token)?;
    role::check_name(name)?;
    // A token is good once, so find out first whether its certificate could be kept.
    let probe = files::draft_of(&dir.node(name));
    files::make_private_folder(&probe)?;
    fs::remove_dir(&probe).map_err(files::failed("remove", &probe))?;

    let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
    let algorithms = tls::provider().signature_verification_algorithms;
    let connector = tls::join_connector(Arc::new(PinnedAuthority { fingerprint: token.authority, algorithms }))?;
    let application = Application { secret: token.secret, name: name.into(), public_key: key.public_key_raw().into() };
    let answer: Answer = tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let (mut connection, _) = Controllers::new(token.controllers.clone()).dial(&connector).await?;
        tls::in_time(async {
            connection.writer.send(&application).await?;
            Ok(connection.reader.read(MAX_BYTES).await?)
        })
        .await
    })?;
    if let Some(refusal) = answer.refusal {
        return Err(refusal.into());
    }
    Folder::of(dir, name).write(&key, &answer.certificate, &answer.authority, &token.controllers)?;
    Ok(Member { name: name.into(), administrative: answer.administrative })
}

/// Trusts the authority that the token names, so that the secret goes to that cluster's controller alone.
#[derive(Debug)]
struct PinnedAuthority {
    fingerprint: Vec<u8>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for PinnedAuthority {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let authority = chain.iter().find(|candidate| blake3::hash(candidate) == self.fingerprint[..]);
        let authority = authority.ok_or(CertificateError::UnknownIssuer)?;
        tls::server_verifier(authority.clone())?.verify_server_cert(certificate, &[], name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Err(Error::General("TLS 1.2 is not offered".into()))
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
