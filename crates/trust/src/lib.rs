//! What every TLS client here shares: its cryptography, and the check that a server holds its certificate's key.

use std::fmt;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

#[allow(deprecated, reason = "ring has no post-quantum key exchange, which docs/security.md says")]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(crypto::ring::default_provider())
}

/// A server's certificate, as it was shown in a handshake.
pub struct Shown<'a> {
    certificate: ParsedCertificate<'a>,
    /// The certificates that came with it.
    pub chain: &'a [CertificateDer<'a>],
    dialled: &'a ServerName<'a>,
    now: UnixTime,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Shown<'_> {
    /// Fails unless it is in date, and comes from one of `roots`, directly or through `intermediates`.
    pub fn check_issuer(&self, roots: &RootCertStore, intermediates: &[CertificateDer<'_>]) -> Result<(), Error> {
        let algorithms = self.algorithms.all;
        verify_server_cert_signed_by_trust_anchor(&self.certificate, roots, intermediates, self.now, algorithms)
    }

    /// Fails unless it has the name that was dialled.
    pub fn check_name(&self) -> Result<(), Error> {
        rustls::client::verify_server_name(&self.certificate, self.dialled)
    }
}

/// Accepts a server whose certificate passes `judge`, and which proves that it has the key.
pub fn verifier(
    judge: impl Fn(&Shown<'_>) -> Result<(), Error> + Send + Sync + 'static,
) -> Arc<dyn ServerCertVerifier> {
    Arc::new(Verifier { judge, algorithms: provider().signature_verification_algorithms })
}

struct Verifier<F> {
    judge: F,
    algorithms: WebPkiSupportedAlgorithms,
}

impl<F> fmt::Debug for Verifier<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Verifier")
    }
}

type Signed = Result<HandshakeSignatureValid, Error>;

impl<F: Fn(&Shown<'_>) -> Result<(), Error> + Send + Sync> ServerCertVerifier for Verifier<F> {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        dialled: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let shown = Shown { certificate: certificate.try_into()?, chain, dialled, now, algorithms: self.algorithms };
        (self.judge)(&shown).map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(&self, text: &[u8], by: &CertificateDer<'_>, signed: &DigitallySignedStruct) -> Signed {
        crypto::verify_tls12_signature(text, by, signed, &self.algorithms)
    }

    fn verify_tls13_signature(&self, text: &[u8], by: &CertificateDer<'_>, signed: &DigitallySignedStruct) -> Signed {
        crypto::verify_tls13_signature(text, by, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
