//! The roll: which certificates each member may show, and until when. Only the controller's clock decides that.
//!
//! A member's record has a line for each: its fingerprint, and its expiry if it has one. There are two from a renewal
//! until the new one is first used, and none once it is revoked.

use std::sync::{MutexGuard, PoisonError};

use drover_model::{Code, Failure, Timestamp};
use drover_sys::clock::now;
use rcgen::PublicKeyData;
use rustls::pki_types::CertificateDer;

use crate::authority::MEMBERS;
use crate::join::P256Key;
use crate::{Authority, Member, NetError, role};

pub(crate) const DAY: i64 = 24 * 3600;
/// Other nodes check a certificate's own date, by their own clocks, so that is later than the roll's.
const SKEW: i64 = 30 * DAY;

/// How long a node's certificate lasts.
#[derive(Clone, Copy, Debug)]
pub struct Lifetime {
    /// Absent is for ever.
    pub seconds: Option<i64>,
    /// The site chose it. Otherwise a certificate that never expires is left alone: it may be part of a disk image.
    pub is_chosen: bool,
}

impl Default for Lifetime {
    fn default() -> Self {
        Self { seconds: Some(90 * DAY), is_chosen: false }
    }
}

impl Lifetime {
    /// After a third of it, so that a node may be away for the rest.
    fn is_due(self, expiry: Option<Timestamp>) -> bool {
        match (self.seconds, expiry) {
            (Some(seconds), Some(expiry)) => !(seconds * 2 / 3..=seconds + DAY).contains(&(expiry - now())),
            (Some(_), None) => self.is_chosen,
            (None, expiry) => expiry.is_some(),
        }
    }
}

#[derive(Clone)]
struct Line {
    fingerprint: String,
    expiry: Option<Timestamp>,
}

impl Authority {
    pub fn set_lifetime(&self, lifetime: Lifetime) {
        *self.lifetime.lock().unwrap_or_else(PoisonError::into_inner) = lifetime;
    }

    fn lifetime(&self) -> Lifetime {
        *self.lifetime.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn alone(&self) -> MutexGuard<'_, ()> {
        self.editing.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Issues a certificate, as PEM, in place of any earlier one. It expires only if its holder `renews`.
    pub(crate) fn admit(&self, member: &Member, key: &impl PublicKeyData, renews: bool) -> Result<String, NetError> {
        let (line, pem) = self.issue(member, key, self.lifetime().seconds.filter(|_| renews))?;
        self.write_lines(&member.name, &[line]).map(|()| pem)
    }

    /// A certificate for `public_key`, if it is time to replace `shown`.
    pub fn renew(&self, shown: &[u8], public_key: Vec<u8>) -> Result<Option<String>, NetError> {
        let _alone = self.alone();
        let (member, lines, position) = self.find(&shown.into())?;
        let (old, lifetime) = (lines[position].clone(), self.lifetime());
        if position > 0 {
            self.write_lines(&member.name, std::slice::from_ref(&old))?;
        }
        if !lifetime.is_due(old.expiry) {
            return Ok(None);
        }
        let (new, pem) = self.issue(&member, &P256Key::new(public_key)?, lifetime.seconds)?;
        self.write_lines(&member.name, &[old, new]).map(|()| Some(pem))
    }

    /// The names stay taken, so only a token that lists one can bring it back. Either all are on the roll, or it fails.
    pub fn revoke(&self, names: &[String]) -> Result<(), NetError> {
        let _alone = self.alone();
        for name in names {
            if !role::check_name(name).and_then(|()| self.has_member(name))? {
                return Err(Code::InvalidNodeName
                    .because(format!("{name} has never joined; nothing was revoked"))
                    .into());
            }
        }
        names.iter().try_for_each(|name| self.write_lines(name, &[]))
    }

    /// The members that should have renewed by now and have not, each with its expiry.
    pub fn overdue(&self) -> Result<Vec<(String, Timestamp)>, NetError> {
        let (mut found, margin) = (Vec::new(), self.lifetime().seconds.unwrap_or(90 * DAY) / 6);
        for record in self.records.list(MEMBERS)? {
            let name = record.rsplit('/').next().unwrap_or_default();
            let expiry = self.lines(name)?.unwrap_or_default().last().and_then(|line| line.expiry);
            found.extend(expiry.filter(|expiry| *expiry < now() + margin).map(|expiry| (name.to_owned(), expiry)));
        }
        Ok(found)
    }

    /// Who holds a verified certificate, provided that it is on the roll and has not expired.
    pub(crate) fn recognise(&self, certificate: &CertificateDer<'_>) -> Result<Member, NetError> {
        self.find(certificate).map(|(member, ..)| member)
    }

    /// For an agent, which has verified a certificate and has no roll.
    pub fn check_roll(&self, certificate: &[u8]) -> Result<(), Failure> {
        self.recognise(&certificate.into()).map(drop).map_err(NetError::into_failure)
    }

    pub fn has_member(&self, name: &str) -> Result<bool, NetError> {
        Ok(self.lines(name)?.is_some())
    }

    fn find(&self, certificate: &CertificateDer<'_>) -> Result<(Member, Vec<Line>, usize), NetError> {
        let member = Member::holding(certificate);
        let member = member.ok_or_else(|| Code::AccessDenied.because("the certificate is not a node's"))?;
        let name = &member.name;
        role::check_name(name).map_err(|error| Code::AccessDenied.because(error.to_string()))?;
        let (lines, fingerprint) = (self.lines(name)?, blake3::hash(certificate).to_string());
        let position = lines.iter().flatten().position(|line| line.fingerprint == fingerprint);
        let fault = match (lines, position) {
            (Some(lines), Some(position)) => match lines[position].expiry.map(|expiry| now() - expiry) {
                Some(late @ 0..) => format!("expired {} days ago by the controller's clock", late / DAY),
                _ => return Ok((member, lines, position)),
            },
            (Some(lines), None) if lines.is_empty() => "was revoked".to_owned(),
            _ => "was replaced or withdrawn".to_owned(),
        };
        let remedy = format!("run `drover invite --nodes {name}` on the controller's machine, then on {name}");
        let detail = format!("the certificate of {name} {fault}; {remedy} `drover down` and the line that it prints");
        Err(Code::AccessDenied.because(detail).into())
    }

    fn issue(
        &self,
        member: &Member,
        key: &impl PublicKeyData,
        seconds: Option<i64>,
    ) -> Result<(Line, String), NetError> {
        let (params, expiry) = (member.certificate_params()?, seconds.map(|seconds| now() + seconds));
        let params = if let Some(expiry) = expiry { role::ending(params, expiry + SKEW) } else { params };
        let certificate = params.signed_by(key, &self.issuer)?;
        Ok((Line { fingerprint: blake3::hash(certificate.der()).to_string(), expiry }, certificate.pem()))
    }

    fn lines(&self, name: &str) -> Result<Option<Vec<Line>>, NetError> {
        let line = |text: &str| {
            let mut words = text.split_whitespace();
            let fingerprint = words.next()?.to_owned();
            // A date that cannot be read has passed.
            Some(Line { fingerprint, expiry: words.next().map(|word| word.parse::<u32>().unwrap_or(0).into()) })
        };
        let record = self.records.get(&format!("{MEMBERS}/{name}"))?;
        Ok(record.map(|bytes| String::from_utf8_lossy(&bytes).lines().filter_map(line).collect()))
    }

    fn write_lines(&self, name: &str, lines: &[Line]) -> Result<(), NetError> {
        let line = |Line { fingerprint, expiry }: &Line| match expiry {
            Some(expiry) => format!("{fingerprint} {expiry}\n"),
            None => format!("{fingerprint}\n"),
        };
        self.records.put(&format!("{MEMBERS}/{name}"), lines.iter().map(line).collect::<String>().as_bytes())
    }
}
