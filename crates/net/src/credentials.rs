//! A node's folder, and dialling the controller with it.

use std::path::PathBuf;
use std::sync::Arc;

use drover_wire::{ClusterDir, Hello};
use rcgen::KeyPair;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsConnector;

use crate::standby::Controllers;
use crate::{Connection, Door, NetError, Relay, files, tls};

const CERTIFICATE: &str = "cert.pem";
const KEY: &str = "key.pem";
const AUTHORITY: &str = "ca.pem";
const CONTROLLERS: &str = "controllers";

/// What a node needs in order to reach its controller. Cheap to clone.
#[derive(Clone)]
pub struct Credentials {
    connector: TlsConnector,
    relay: Relay,
    door: Door,
    controllers: Arc<Controllers>,
    folder: Arc<Folder>,
}

impl Credentials {
    pub fn load(dir: &ClusterDir, node: &str) -> Result<Self, NetError> {
        let folder = Folder::of(dir, node);
        let key: PrivateKeyDer = files::read_pem(&folder.0.join(KEY))?;
        let (authority, certificate) = (folder.authority()?, folder.certificate()?);
        let relay = Relay::new(authority.clone(), certificate.clone(), key.clone_key())?;
        let door = Door::new(authority.clone(), certificate.clone(), key.clone_key())?;
        let connector = tls::member_connector(authority, certificate, key)?;
        let path = folder.0.join(CONTROLLERS);
        let controllers: Vec<String> = files::read_text(&path)?.split_whitespace().map(str::to_owned).collect();
        if controllers.is_empty() {
            return Err(files::damaged(&path)("it names no controller"));
        }
        Ok(Self { connector, relay, door, controllers: Controllers::new(controllers).into(), folder: folder.into() })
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
        files::write(&self.0.join(KEY), key.serialize_pem())?;
        files::write(&self.0.join(AUTHORITY), authority)?;
        self.write_controllers(to)?;
        files::write(&self.0.join(CERTIFICATE), certificate)
    }

    pub fn write_controllers(&self, controllers: &[String]) -> Result<(), NetError> {
        let (path, text) = (self.0.join(CONTROLLERS), controllers.join("\n") + "\n");
        if files::read_text(&path).is_ok_and(|old| old == text) { Ok(()) } else { files::write(&path, text) }
    }
}
