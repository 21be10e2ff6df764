//! The controller's side: making tokens, and honouring them.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use drover_model::Code;
use drover_sys::clock::now;
use drover_wire::join::{Answer, Application, Invitation, Token};
use prost::Message;
use rcgen::{PublicKeyData, SignatureAlgorithm};

use super::{MAX_BYTES, token};
use crate::authority::INVITATIONS;
use crate::{Authority, Connection, Member, NetError, files, role};

const P256_POINT_BYTES: usize = 65;

/// What a token is good for.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    pub valid_for: Duration,
    /// Each may join once, in place of any machine that had the name. Empty admits any one new name.
    pub names: Vec<String>,
    pub administrative: bool,
}

impl Authority {
    /// Makes a token. `controllers` are the HOST:PORT addresses that the joining machine will use.
    pub fn invite(&self, controllers: Vec<String>, terms: Terms) -> Result<String, NetError> {
        terms.names.iter().try_for_each(|name| role::check_name(name))?;
        let mut secret = vec![0; token::SECRET_BYTES];
        getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
        let expiry_time = now().saturating_add_unsigned(terms.valid_for.as_secs());
        let invitation =
            Invitation { expiry_time, names: terms.names, administrative: terms.administrative, used_by: Vec::new() };
        self.discard_expired_invitations();
        self.records.put(&record_of(&secret), &invitation.encode_to_vec())?;
        let authority = blake3::hash(&self.certificate).as_bytes().to_vec();
        Ok(token::print(&Token { controllers, authority, secret }))
    }

    fn redeem(
        &self,
        Application { secret, name, public_key }: Application,
        renews: bool,
    ) -> Result<(Member, String), NetError> {
        let refuse = |detail: String| Err(Code::AccessDenied.because(detail).into());
        let _alone = self.alone();
        let record = record_of(&secret);
        let Some(mut invitation) = self.invitation(&record)?.filter(|invitation| now() < invitation.expiry_time) else {
            return refuse("the token has expired or is unknown; ask an administrator for a new one".into());
        };
        role::check_name(&name)?;
        let key = P256Key::new(public_key)?;
        let for_anyone = invitation.names.is_empty();
        if invitation.used_by.contains(&name) || (for_anyone && !invitation.used_by.is_empty()) {
            return refuse("the token has been used; ask an administrator for a new one".into());
        }
        if for_anyone && self.has_member(&name)? {
            return refuse(format!("{name} has already joined; to replace it, ask for a token that names it"));
        }
        if !for_anyone && !invitation.names.contains(&name) {
            return refuse(format!("the token was not made for {name}; ask for one that names it"));
        }
        invitation.used_by.push(name.clone());
        self.records.put(&record, &invitation.encode_to_vec())?;
        let member = Member { name, administrative: invitation.administrative };
        let certificate = self.admit(&member, &key, renews)?;
        Ok((member, certificate))
    }

    fn invitation(&self, record: &str) -> Result<Option<Invitation>, NetError> {
        let decode = |bytes: Vec<u8>| Invitation::decode(&bytes[..]).map_err(files::damaged(record.as_ref()));
        self.records.get(record)?.map(decode).transpose()
    }

    fn discard_expired_invitations(&self) {
        for record in self.records.list(INVITATIONS).unwrap_or_default() {
            if matches!(self.invitation(&record), Ok(Some(old)) if old.expiry_time <= now()) {
                drop(self.records.remove(&record));
            }
        }
    }
}

/// The secret itself is not kept, so reading the records gives no one a token.
fn record_of(secret: &[u8]) -> String {
    format!("{INVITATIONS}/{}", blake3::hash(secret))
}

/// Answers the one request that a peer without a certificate may make.
pub async fn serve(authority: Arc<Authority>, mut connection: Connection) -> Result<Member, NetError> {
    let renews = connection.greet().await?.can(crate::renewal::CAPABILITY);
    let application = connection.reader.read(MAX_BYTES).await?;
    let pem = authority.pem.clone();
    let result =
        tokio::task::spawn_blocking(move || authority.redeem(application, renews)).await.map_err(io::Error::other)?;
    let refused = |failure| Answer { refusal: Some(failure), ..Answer::default() };
    let answer = match &result {
        Ok((Member { administrative, .. }, certificate)) => {
            Answer { refusal: None, certificate: certificate.clone(), authority: pem, administrative: *administrative }
        }
        Err(NetError::Refused(failure)) => refused(failure.clone()),
        Err(error @ NetError::Name(_)) => refused(Code::InvalidNodeName.because(error.to_string())),
        Err(_) => refused(Code::Other.because("the controller could not record the join; its log says why")),
    };
    connection.writer.send(&answer).await?;
    result.map(|(member, _)| member)
}

pub struct P256Key(Vec<u8>);

impl P256Key {
    pub fn new(point: Vec<u8>) -> Result<Self, NetError> {
        let is_whole = point.len() == P256_POINT_BYTES;
        if is_whole { Ok(Self(point)) } else { Err(Code::AccessDenied.because("the key is not a P-256 key").into()) }
    }
}

impl PublicKeyData for P256Key {
    fn der_bytes(&self) -> &[u8] {
        &self.0
    }

    fn algorithm(&self) -> &'static SignatureAlgorithm {
        crate::tls::KEY_KIND
    }
}
