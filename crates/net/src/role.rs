//! What a certificate says of its holder. The forms are frozen, since certificates outlive releases.

use rcgen::{CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, KeyUsagePurpose, SanType};
use rustls::pki_types::CertificateDer;
use webpki::EndEntityCert;

use crate::NetError;

/// Only the controller's certificate has this DNS name, and an agent accepts no other.
pub const CONTROLLER_NAME: &str = "controller.drover.invalid";
const COMPUTE_PREFIX: &str = "drover:compute:";
const ADMINISTRATIVE_PREFIX: &str = "drover:administrative:";
const MAX_NAME_BYTES: usize = 200;

/// A node that holds a certificate of the cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub name: String,
    /// It may speak for root. Other nodes speak only for themselves and for ordinary users.
    pub administrative: bool,
}

impl Member {
    /// Reads a certificate that has been verified.
    pub(crate) fn holding(certificate: &CertificateDer<'_>) -> Option<Self> {
        EndEntityCert::try_from(certificate).ok()?.valid_uri_names().find_map(|uri| {
            let role = |prefix, administrative| Some(Self { name: uri.strip_prefix(prefix)?.into(), administrative });
            role(COMPUTE_PREFIX, false).or_else(|| role(ADMINISTRATIVE_PREFIX, true))
        })
    }

    pub(crate) fn certificate_params(&self) -> Result<CertificateParams, NetError> {
        check_name(&self.name)?;
        let prefix = if self.administrative { ADMINISTRATIVE_PREFIX } else { COMPUTE_PREFIX };
        let uri = SanType::URI(format!("{prefix}{}", self.name).try_into()?);
        Ok(holder_params(&format!("Drover node {}", self.name), uri))
    }
}

/// Reads a certificate that has been verified.
pub fn is_controllers(certificate: &CertificateDer<'_>) -> bool {
    EndEntityCert::try_from(certificate)
        .is_ok_and(|parsed| parsed.valid_dns_names().any(|name| name == CONTROLLER_NAME))
}

pub fn controller_params() -> Result<CertificateParams, NetError> {
    Ok(holder_params("Drover controller", SanType::DnsName(CONTROLLER_NAME.try_into()?)))
}

/// Names become file names, so this also keeps a joining machine inside the folder of members.
pub fn check_name(name: &str) -> Result<(), NetError> {
    let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    let valid = plain && (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.starts_with('.');
    if valid { Ok(()) } else { Err(NetError::Name(name.chars().take(MAX_NAME_BYTES).collect())) }
}

/// It is valid from long ago, so that a machine whose clock is behind accepts it.
pub fn ending(mut params: CertificateParams, expiry: drover_model::Timestamp) -> CertificateParams {
    params.not_after = rcgen::date_time_ymd(1970, 1, 1) + std::time::Duration::from_secs(expiry.unsigned_abs());
    params
}

pub fn params_named(common_name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    params
}

fn holder_params(common_name: &str, role: SanType) -> CertificateParams {
    let mut params = params_named(common_name);
    params.subject_alt_names = vec![role];
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth, ExtendedKeyUsagePurpose::ServerAuth];
    params
}
