//! A node's folder, and dialling the controller with it.

use std::path::PathBuf;

use drover_wire::{ClusterDir, Hello};
use rcgen::KeyPair;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsConnector;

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
    controllers: Vec<String>,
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
        Ok(Self { connector, relay, door, controllers })
    }

    pub fn relay(&self) -> &Relay {
        &self.relay
    }

    pub fn door(&self) -> &Door {
        &self.door
    }

    /// HOST:PORT of each controller, in the order in which they are tried.
    pub fn controllers(&self) -> &[String] {
        &self.controllers
    }

    /// Tries each controller once, under a deadline, and returns the first one's connection and hello.
    pub async fn connect(&self) -> Result<(Connection, Hello), NetError> {
        tls::dial(&self.connector, &self.controllers).await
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
