//! The joining machine's side.

use std::fs;
use std::sync::Arc;

use drover_wire::ClusterDir;
use drover_wire::join::{Answer, Application};
use rustls::CertificateError;
use rustls::client::danger::ServerCertVerifier;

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

    let key = tls::new_key()?;
    let connector = tls::join_connector(pinned(token.authority))?;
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
fn pinned(fingerprint: Vec<u8>) -> Arc<dyn ServerCertVerifier> {
    drover_trust::verifier(move |shown| {
        let authority = shown.chain.iter().find(|candidate| blake3::hash(candidate) == fingerprint[..]);
        let roots = tls::roots(authority.ok_or(CertificateError::UnknownIssuer)?.clone())?;
        shown.check_issuer(&roots, &[]).and_then(|()| shown.check_name())
    })
}
