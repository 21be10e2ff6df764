//! The cluster's certificate authority.

use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use drover_model::Code;
use drover_wire::ClusterDir;
use rcgen::{BasicConstraints, CertificateParams, IsCa, Issuer, KeyPair, KeyUsagePurpose};
use rustls::pki_types::CertificateDer;

use crate::credentials::Folder;
use crate::records::{Files, Records};
use crate::role::{self, Member};
use crate::{Credentials, Lifetime, NetError, files, tls};

const CERTIFICATE: &str = "ca.pem";
const KEY: &str = "key.pem";
pub(crate) const MEMBERS: &str = "members";
pub(crate) const INVITATIONS: &str = "invitations";

pub struct Authority {
    pub(crate) records: Arc<dyn Records>,
    pub(crate) issuer: Arc<Issuer<'static, KeyPair>>,
    pub(crate) certificate: CertificateDer<'static>,
    pub(crate) pem: String,
    /// Held while a record is checked and changed.
    pub(crate) editing: Mutex<()>,
    pub(crate) lifetime: Mutex<Lifetime>,
}

impl Authority {
    /// Opens the authority, making it first if the cluster has none. Two processes may do so at once.
    pub fn open(dir: &ClusterDir) -> Result<Self, NetError> {
        let folder = dir.authority();
        if !folder.join(CERTIFICATE).exists() {
            create(&folder)?;
        }
        let key_path = folder.join(KEY);
        let key = KeyPair::from_pem(&files::read_text(&key_path)?).map_err(files::damaged(&key_path))?;
        Ok(Self {
            issuer: Arc::new(Issuer::new(authority_params(), key)),
            certificate: files::read_pem(&folder.join(CERTIFICATE))?,
            pem: files::read_text(&folder.join(CERTIFICATE))?,
            editing: Mutex::default(),
            lifetime: Mutex::default(),
            records: Arc::new(Files(folder)),
        })
    }

    /// Opens the authority that several controllers have in `shared`, and keeps a copy of its key on this machine.
    /// If there is none yet, `found` is given this machine's records, to store unless another machine is first.
    pub fn open_shared(
        dir: &ClusterDir,
        shared: Arc<dyn Records>,
        found: impl FnOnce(&[(String, Vec<u8>)]) -> Result<(), NetError>,
    ) -> Result<Self, NetError> {
        let own = Files(dir.authority());
        let had = own.get(CERTIFICATE)?;
        if shared.get(CERTIFICATE)?.is_none() {
            found(&Self::open(dir)?.records.all()?)?;
        }
        let certificate = shared.get(CERTIFICATE)?;
        if had.is_none() {
            own.put(KEY, &shared.get(KEY)?.unwrap_or_default())?;
            own.put(CERTIFICATE, &certificate.unwrap_or_default())?;
        } else if had != certificate {
            let detail = format!(
                "the database belongs to another cluster than {} does. Check StateStore; to make this machine a \
                 controller of that cluster, name a new directory with --dir",
                dir.root().display()
            );
            return Err(Code::InvalidConfiguration.because(detail).into());
        }
        Ok(Self { records: shared, ..Self::open(dir)? })
    }

    /// Makes this machine's own records those of `shared`, if it has any.
    pub fn reclaim(dir: &ClusterDir, shared: &dyn Records) -> Result<(), NetError> {
        let (own, records) = (Files(dir.authority()), shared.all()?);
        if records.is_empty() {
            return Ok(());
        }
        records.iter().try_for_each(|(name, content)| own.put(name, content))?;
        let kept: std::collections::BTreeSet<&String> = records.iter().map(|(name, _)| name).collect();
        own.list("")?.iter().filter(|name| !kept.contains(name)).try_for_each(|name| own.remove(name))
    }

    /// Writes the folder of a node on this machine. One that is still good keeps its key, and gets the new addresses.
    pub fn enroll(&self, dir: &ClusterDir, member: &Member, controllers: &[String]) -> Result<(), NetError> {
        role::check_name(&member.name)?;
        let folder = Folder::of(dir, &member.name);
        folder.finish_renewal()?;
        let is_ours = folder.authority().is_ok_and(|authority| authority == self.certificate);
        let holder = folder.certificate().and_then(|certificate| self.recognise(&certificate));
        if let Err(error @ NetError::Records(_)) = holder {
            return Err(error);
        }
        if is_ours && holder.is_ok_and(|holder| holder == *member) && Credentials::load(dir, &member.name).is_ok() {
            return folder.write_controllers(controllers);
        }
        let key = tls::new_key()?;
        folder.write(&key, &self.admit(member, &key, true)?, &self.pem, controllers)
    }
}

/// The issuer is rebuilt from these at every start, so they must stay as they were when the authority was made.
fn authority_params() -> CertificateParams {
    let mut params = role::params_named("Drover cluster authority");
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    params
}

fn create(folder: &Path) -> Result<(), NetError> {
    let draft = files::draft_of(folder);
    for path in [&draft, &draft.join(MEMBERS), &draft.join(INVITATIONS)] {
        files::make_private_folder(path)?;
    }
    let key = tls::new_key()?;
    files::write(&draft.join(KEY), key.serialize_pem())?;
    files::write(&draft.join(CERTIFICATE), authority_params().self_signed(&key)?.pem())?;
    // Renaming fails on a folder that has files, so the first authority made is the one that stays.
    files::rename(&draft, folder).or_else(|error| {
        drop(fs::remove_dir_all(&draft));
        if folder.join(CERTIFICATE).exists() { Ok(()) } else { Err(files::failed("make", folder)(error)) }
    })
}
