#![cfg(test)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::Duration;

use drover_net::{Arrival, Authority, Credentials, Gate, Lifetime, Member, Terms};
use drover_wire::ClusterDir;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};

const HOUR: Duration = Duration::from_secs(3600);

struct Machine {
    dir: ClusterDir,
    _folder: TempDir,
}

fn machine() -> Machine {
    let folder = tempfile::tempdir().unwrap();
    Machine { dir: ClusterDir::new(folder.path()), _folder: folder }
}

/// Opens its authority afresh for every step, as a controller that keeps restarting would.
struct Controller {
    home: Machine,
    listener: TcpListener,
}

impl Controller {
    async fn new() -> Self {
        Self { home: machine(), listener: TcpListener::bind("127.0.0.1:0").await.unwrap() }
    }

    fn authority(&self) -> Authority {
        Authority::open(&self.home.dir).unwrap()
    }

    fn addresses(&self) -> Vec<String> {
        vec![self.listener.local_addr().unwrap().to_string()]
    }

    fn invite(&self, valid_for: Duration, names: &[&str], administrative: bool) -> String {
        let names = names.iter().map(ToString::to_string).collect();
        self.authority().invite(self.addresses(), Terms { valid_for, names, administrative }).unwrap()
    }

    async fn accept(&self) -> Result<Member, String> {
        let (stream, _) = self.listener.accept().await.unwrap();
        match Gate::new(Arc::new(self.authority())).unwrap().accept(stream).await {
            Ok(Arrival::Member { member, .. } | Arrival::Joined(member)) => Ok(member),
            Ok(Arrival::Withdrawn { failure, .. }) => Err(failure.detail),
            Err(error) => Err(error.to_string()),
        }
    }

    /// What the joining machine is told.
    async fn join(&self, machine: &Machine, token: &str, name: &str) -> Result<Member, String> {
        let (dir, token, name) = (machine.dir.clone(), token.to_owned(), name.to_owned());
        let joining = tokio::task::spawn_blocking(move || drover_net::join(&dir, &token, &name));
        tokio::join!(self.accept(), joining).1.unwrap().map_err(|error| error.to_string())
    }

    /// Whom the controller takes the machine for.
    async fn meet(&self, machine: &Machine, name: &str) -> Result<Member, String> {
        let credentials = Credentials::load(&machine.dir, name).unwrap();
        tokio::join!(self.accept(), credentials.connect()).0
    }
}

fn member(name: &str, administrative: bool) -> Member {
    Member { name: name.into(), administrative }
}

#[track_caller]
fn assert_refused(result: Result<Member, String>, words: &str) {
    assert!(result.as_ref().is_err_and(|error| error.contains(words)), "wanted {words:?}, got {result:?}");
}

#[tokio::test]
async fn a_certificate_carries_the_name_and_role_of_its_token() {
    let controller = Controller::new().await;
    for (name, administrative) in [("n1", false), ("Login_2.example", true)] {
        let (node, token) = (machine(), controller.invite(HOUR, &[], administrative));
        assert_eq!(controller.join(&node, &token, name).await, Ok(member(name, administrative)));
        assert_eq!(controller.meet(&node, name).await, Ok(member(name, administrative)));
        for key in [node.dir.node(name).join("key.pem"), controller.home.dir.authority().join("key.pem")] {
            assert_eq!(fs::metadata(key).unwrap().permissions().mode() & 0o777, 0o600);
        }
    }
}

#[tokio::test]
async fn a_token_admits_only_what_it_was_made_for() {
    let controller = Controller::new().await;
    let named = controller.invite(HOUR, &["n1", "n2"], false);
    let open = controller.invite(HOUR, &[], false);
    let expired = controller.invite(Duration::ZERO, &[], false);
    for (token, name, refusal) in [
        (&expired, "n1", Some("has expired")),
        (&named, "n3", Some("not made for n3")),
        (&named, "n1", None),
        (&named, "n1", Some("has been used")),
        (&named, "n2", None),
        (&open, "n1", Some("n1 has already joined")),
        (&open, "n3", None),
        (&open, "n4", Some("has been used")),
    ] {
        let result = controller.join(&machine(), token, name).await;
        match refusal {
            Some(words) => assert_refused(result, words),
            None => assert_eq!(result, Ok(member(name, false))),
        }
    }
}

#[tokio::test]
async fn a_machine_that_is_replaced_is_no_longer_recognised() {
    let (controller, old, new) = (Controller::new().await, machine(), machine());
    for node in [&old, &new] {
        controller.join(node, &controller.invite(HOUR, &["n1"], false), "n1").await.unwrap();
    }
    assert_refused(controller.meet(&old, "n1").await, "replaced or withdrawn");
    assert_eq!(controller.meet(&new, "n1").await, Ok(member("n1", false)));
}

#[tokio::test]
async fn enrolling_again_keeps_the_key() {
    let (controller, node) = (Controller::new().await, machine());
    let enroll = || {
        controller.authority().enroll(&node.dir, &member("n1", true), &controller.addresses()).unwrap();
        fs::read(node.dir.node("n1").join("key.pem")).unwrap()
    };
    assert_eq!(enroll(), enroll());
    assert_eq!(controller.meet(&node, "n1").await, Ok(member("n1", true)));
}

#[tokio::test]
async fn two_clusters_do_not_trust_each_other() {
    let (ours, other, stranger) = (Controller::new().await, Controller::new().await, machine());
    let terms = Terms { valid_for: HOUR, ..Terms::default() };
    let misdirected = other.authority().invite(ours.addresses(), terms).unwrap();
    assert_refused(ours.join(&machine(), &misdirected, "n1").await, "UnknownIssuer");

    other.authority().enroll(&stranger.dir, &member("n1", true), &ours.addresses()).unwrap();
    assert_refused(ours.meet(&stranger, "n1").await, "handshake failed");
    // Now the stranger accepts our controller, which must still refuse the stranger.
    fs::copy(ours.home.dir.authority().join("ca.pem"), stranger.dir.node("n1").join("ca.pem")).unwrap();
    assert_refused(ours.meet(&stranger, "n1").await, "invalid peer certificate");
}

#[tokio::test]
async fn a_peer_that_does_not_speak_tls_is_refused() {
    let controller = Controller::new().await;
    let mut stream = TcpStream::connect(&controller.addresses()[0]).await.unwrap();
    stream.write_all(b"GET / HTTP/1.1\r\n\r\n").await.unwrap();
    assert_refused(controller.accept().await, "handshake failed");
}

#[test]
fn a_damaged_token_or_name_is_refused_before_any_connection() {
    let home = machine();
    let token = Authority::open(&home.dir).unwrap().invite(vec!["127.0.0.1:0".into()], Terms::default()).unwrap();
    for (token, name, words) in [
        ("", "n1", "not a whole token"),
        (&token[..token.len() - 8], "n1", "not a whole token"),
        (&token, "../n1", "cannot be a node's name"),
        (&token, "", "cannot be a node's name"),
    ] {
        assert_refused(drover_net::join(&home.dir, token, name).map_err(|error| error.to_string()), words);
    }
}

#[tokio::test]
async fn a_renewal_that_is_cut_short_leaves_a_certificate_that_works() {
    let (controller, node) = (Controller::new().await, machine());
    controller.join(&node, &controller.invite(HOUR, &[], false), "n1").await.unwrap();
    let (authority, file) = (controller.authority(), |name| node.dir.node("n1").join(name));
    let old = CertificateDer::from_pem_file(file("cert.pem")).unwrap();
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let renew = |shown: &[u8]| authority.renew(shown, key.public_key_raw().to_vec()).unwrap();
    assert_eq!(renew(&old), None, "it is not due");

    authority.set_lifetime(Lifetime { seconds: Some(365 * 24 * 3600), is_chosen: true });
    renew(&old).expect("this answer is lost");
    assert_eq!(controller.meet(&node, "n1").await, Ok(member("n1", false)));
    // The node stops having replaced its key, and not yet its certificate.
    fs::write(file("renewed.pem"), key.serialize_pem() + &renew(&old).unwrap()).unwrap();
    fs::write(file("key.pem"), key.serialize_pem()).unwrap();
    assert_eq!(controller.meet(&node, "n1").await, Ok(member("n1", false)));

    assert_eq!(renew(&CertificateDer::from_pem_file(file("cert.pem")).unwrap()), None);
    assert!(authority.check_roll(&old).is_err());
}

#[tokio::test]
async fn a_certificate_without_an_expiry_is_kept_unless_the_site_chooses_a_lifetime() {
    let (controller, node) = (Controller::new().await, machine());
    let authority = controller.authority();
    authority.set_lifetime(Lifetime { seconds: None, is_chosen: true });
    authority.enroll(&node.dir, &member("n1", false), &controller.addresses()).unwrap();
    let shown = CertificateDer::from_pem_file(node.dir.node("n1").join("cert.pem")).unwrap();
    let roll = fs::read_to_string(controller.home.dir.authority().join("members/n1")).unwrap();
    assert_eq!(roll, format!("{}\n", blake3::hash(&shown)), "the form of release 0.3");
    for is_chosen in [false, true] {
        authority.set_lifetime(Lifetime { is_chosen, ..Lifetime::default() });
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap().public_key_raw().to_vec();
        assert_eq!(authority.renew(&shown, key).unwrap().is_some(), is_chosen);
    }
}

#[tokio::test]
async fn a_nodes_certificate_cannot_stand_for_the_controllers() {
    let (controller, impostor, victim) = (Controller::new().await, machine(), machine());
    for (node, name) in [(&impostor, "n1"), (&victim, "n2")] {
        controller.authority().enroll(&node.dir, &member(name, true), &controller.addresses()).unwrap();
    }
    let file = |name| impostor.dir.node("n1").join(name);
    let (certificate, key) =
        (CertificateDer::from_pem_file(file("cert.pem")), PrivateKeyDer::from_pem_file(file("key.pem")));
    let config = rustls::ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions().unwrap();
    let config = config.with_no_client_auth().with_single_cert(vec![certificate.unwrap()], key.unwrap()).unwrap();
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config));
    let answer = async { acceptor.accept(controller.listener.accept().await.unwrap().0).await.is_ok() };
    let victim = Credentials::load(&victim.dir, "n2").unwrap();
    let (_, dialled) = tokio::join!(answer, victim.connect());
    assert_refused(dialled.map(|_| member("n1", true)).map_err(|error| error.to_string()), "not valid for name");
}

#[tokio::test]
async fn a_stranger_may_send_little_and_not_for_long() {
    let controller = Controller::new().await;
    let mut roots = rustls::RootCertStore::empty();
    drop(controller.authority());
    roots.add(CertificateDer::from_pem_file(controller.home.dir.authority().join("ca.pem")).unwrap()).unwrap();
    let config = rustls::ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions().unwrap();
    let mut config = config.with_root_certificates(roots).with_no_client_auth();
    config.alpn_protocols = vec![b"drover-join".to_vec()];
    let connector = tokio_rustls::TlsConnector::from(Arc::new(config));
    for (announced, refusal) in [(8193_u32, "over the limit of 8192"), (100, "no answer within 10 s")] {
        let knock = async {
            let stream = TcpStream::connect(&controller.addresses()[0]).await.unwrap();
            let mut stream = connector.connect("controller.drover.invalid".try_into().unwrap(), stream).await.unwrap();
            let mut bytes = Vec::new();
            drover_wire::frame::append(&mut bytes, &drover_wire::Hello::ours()).unwrap();
            stream.write_all(&[&bytes[..], &announced.to_be_bytes()].concat()).await.unwrap();
            stream
        };
        assert_refused(tokio::join!(controller.accept(), knock).0, refusal);
    }
}

#[allow(deprecated, reason = "it is the provider that the daemons use")]
fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
