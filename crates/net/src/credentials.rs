//! A node's folder, and dialling the controller with it.

use std::path::PathBuf;
use std::sync::Arc;

use drover_wire::{ClusterDir, Hello};
use rcgen::KeyPair;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsConnector;

use crate::holder::Holder;
use crate::standby::Controllers;
use crate::{Connection, Door, NetError, Relay, files, tls};

const CERTIFICATE: &str = "cert.pem";
const KEY: &str = "key.pem";
const AUTHORITY: &str = "ca.pem";
const CONTROLLERS: &str = "controllers";
/// A new key and its certificate, for as long as it takes to replace the two files.
const RENEWED: &str = "renewed.pem";

/// What a node needs in order to reach its controller. Cheap to clone.
#[derive(Clone)]
pub struct Credentials {
    connector: TlsConnector,
    relay: Relay,
    door: Door,
    controllers: Arc<Controllers>,
    pub(crate) folder: Arc<Folder>,
    pub(crate) holder: Arc<Holder>,
}

impl Credentials {
    pub fn load(dir: &ClusterDir, node: &str) -> Result<Self, NetError> {
        let folder = Folder::of(dir, node);
        folder.finish_renewal()?;
        let key: PrivateKeyDer = files::read_pem(&folder.0.join(KEY))?;
        let (authority, holder) = (folder.authority()?, Holder::of_node(folder.certificate()?, key)?);
        let relay = Relay::new(authority.clone(), holder.clone())?;
        let door = Door::new(authority.clone(), holder.clone())?;
        let connector = tls::member_connector(authority, holder.clone())?;
        let path = folder.0.join(CONTROLLERS);
        let controllers: Vec<String> = files::read_text(&path)?.split_whitespace().map(str::to_owned).collect();
        if controllers.is_empty() {
            return Err(files::damaged(&path)("it names no controller"));
        }
        Ok(Self {
            connector,
            holder,
            relay,
            door,
            controllers: Controllers::new(controllers).into(),
            folder: folder.into(),
        })
    }

    pub fn relay(&self) -> &Relay {
        &self.relay
    }

    pub fn door(&self) -> &Door {
        &self.door
    }

    /// HOST:PORT of each controller.
    pub fn controllers(&self) -> Vec<String> {
        self.controllers.addresses()
    }

    /// Keeps them for this node's next start too.
    pub fn learn_controllers(&self, addresses: &[String]) -> Result<(), NetError> {
        self.controllers.set(addresses.to_vec());
        self.folder.write_controllers(addresses)
    }

    /// Which of them answered last.
    pub fn latest_controller(&self) -> usize {
        self.controllers.latest()
    }

    /// Returns the connection and the hello of the controller that is in control, under a deadline.
    pub async fn connect(&self) -> Result<(Connection, Hello), NetError> {
        self.controllers.dial(&self.connector).await
    }
}

pub struct Folder(PathBuf);

impl Folder {
    pub fn of(dir: &ClusterDir, node: &str) -> Self {
        Self(dir.node(node))
    }

    pub fn certificate(&self) -> Result<CertificateDer<'static>, NetError> {
        files::read_pem(&self.0.join(CERTIFICATE))
    }

    pub fn authority(&self) -> Result<CertificateDer<'static>, NetError> {
        files::read_pem(&self.0.join(AUTHORITY))
    }

    pub fn write(&self, key: &KeyPair, certificate: &str, authority: &str, to: &[String]) -> Result<(), NetError> {
        files::make_private_folder(&self.0)?;
        drop(std::fs::remove_file(self.0.join(RENEWED)));
        files::write(&self.0.join(KEY), key.serialize_pem())?;
        files::write(&self.0.join(AUTHORITY), authority)?;
        self.write_controllers(to)?;
        files::write(&self.0.join(CERTIFICATE), certificate)
    }

    pub fn certificate_age(&self) -> Option<std::time::Duration> {
        std::fs::metadata(self.0.join(CERTIFICATE)).ok()?.modified().ok()?.elapsed().ok()
    }

    pub fn write_renewed(&self, key: &KeyPair, certificate: &str) -> Result<(), NetError> {
        files::write(&self.0.join(RENEWED), key.serialize_pem() + certificate)?;
        self.finish_renewal()
    }

    /// A crash between the two files must not leave a key that does not fit the certificate.
    pub fn finish_renewal(&self) -> Result<(), NetError> {
        let path = self.0.join(RENEWED);
        let Some(both) = files::read_if_present(&path)? else { return Ok(()) };
        let both = String::from_utf8_lossy(&both);
        let middle =
            both.find("-----BEGIN CERTIFICATE").ok_or_else(|| files::damaged(&path)("it has no certificate"))?;
        files::write(&self.0.join(KEY), &both[..middle])?;
        files::write(&self.0.join(CERTIFICATE), &both[middle..])?;
        std::fs::remove_file(&path).map_err(files::failed("remove", &path))
    }

    pub fn write_controllers(&self, controllers: &[String]) -> Result<(), NetError> {
        let (path, text) = (self.0.join(CONTROLLERS), controllers.join("\n") + "\n");
        if files::read_text(&path).is_ok_and(|old| old == text) { Ok(()) } else { files::write(&path, text) }
    }
}
