//! A daemon's own certificate and key, which change while it runs.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use drover_model::Timestamp;
use rcgen::{Issuer, KeyPair};
use rustls::SignatureScheme;
use rustls::client::ResolvesClientCert;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

use crate::roll::DAY;
use crate::{Authority, NetError, role, tls};
use drover_sys::clock::now;

/// A node whose clock is ahead by less than this, less a day, still accepts the controller.
const CONTROLLER_LIFETIME: i64 = 30 * DAY;

pub struct Holder {
    /// With the time at which it was made.
    current: Mutex<(Arc<CertifiedKey>, Timestamp)>,
    /// A controller makes itself a new one each day, which never reaches the disk.
    authority: Option<(Arc<Issuer<'static, KeyPair>>, CertificateDer<'static>)>,
}

impl Holder {
    pub fn of_node(certificate: CertificateDer<'static>, key: PrivateKeyDer<'static>) -> Result<Arc<Self>, NetError> {
        Ok(Arc::new(Self { current: (certified(vec![certificate], key)?, now()).into(), authority: None }))
    }

    pub fn of_controller(authority: &Authority) -> Result<Arc<Self>, NetError> {
        let (issuer, root) = (authority.issuer.clone(), authority.certificate.clone());
        Ok(Arc::new(Self { current: (issue(&issuer, &root, now())?, now()).into(), authority: Some((issuer, root)) }))
    }

    pub fn replace(&self, certificate: CertificateDer<'static>, key: PrivateKeyDer<'static>) -> Result<(), NetError> {
        *self.lock() = (certified(vec![certificate], key)?, now());
        Ok(())
    }

    fn at(&self, time: Timestamp) -> Arc<CertifiedKey> {
        let mut current = self.lock();
        if let Some((issuer, root)) = self.authority.as_ref().filter(|_| (time - current.1).abs() >= DAY)
            && let Ok(fresh) = issue(issuer, root, time)
        {
            *current = (fresh, time);
        }
        current.0.clone()
    }

    fn lock(&self) -> MutexGuard<'_, (Arc<CertifiedKey>, Timestamp)> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn certified(chain: Vec<CertificateDer<'static>>, key: PrivateKeyDer<'static>) -> Result<Arc<CertifiedKey>, NetError> {
    Ok(Arc::new(CertifiedKey::from_der(chain, key, &drover_trust::provider())?))
}

fn issue(
    issuer: &Issuer<'_, KeyPair>,
    root: &CertificateDer<'static>,
    time: Timestamp,
) -> Result<Arc<CertifiedKey>, NetError> {
    let key = tls::new_key()?;
    let certificate = role::ending(role::controller_params()?, time + CONTROLLER_LIFETIME).signed_by(&key, issuer)?;
    // The authority is in the chain for a joining machine, which knows only its fingerprint.
    certified(vec![certificate.der().clone(), root.clone()], key.into())
}

impl fmt::Debug for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Holder").finish_non_exhaustive()
    }
}

impl ResolvesServerCert for Holder {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.at(now()))
    }
}

impl ResolvesClientCert for Holder {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        Some(self.at(now()))
    }

    fn has_certs(&self) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rustls::client::danger::ServerCertVerifier;
    use rustls::pki_types::UnixTime;

    use super::*;

    #[test]
    fn a_controllers_certificate_expires_and_is_replaced_before_then() {
        let folder = tempfile::tempdir().unwrap();
        let authority = Authority::open(&drover_wire::ClusterDir::new(folder.path())).unwrap();
        let (holder, start) = (Holder::of_controller(&authority).unwrap(), now());
        let verifier = tls::server_verifier(authority.certificate.clone()).unwrap();
        for (why, controllers_day, nodes_day, is_accepted) in [
            ("a node's clock is years behind", 0, -3000, true),
            ("a node's clock is weeks ahead", 0, 28, true),
            ("the first certificate has expired", 0, 31, false),
            ("the controller has run for a year", 365, 365, true),
        ] {
            let (shown, name) = (holder.at(start + controllers_day * DAY), role::CONTROLLER_NAME.try_into().unwrap());
            let time = UnixTime::since_unix_epoch(Duration::from_secs((start + nodes_day * DAY) as u64));
            assert_eq!(
                verifier.verify_server_cert(&shown.cert[0], &[], &name, &[], time).is_ok(),
                is_accepted,
                "{why}"
            );
        }
    }
}
