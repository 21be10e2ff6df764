use std::fs;
use std::io::Write;
use std::net::{Shutdown, TcpListener};
use std::os::unix::net::UnixStream;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use drover_client::Client;
use drover_model::{Failure, Hardware, Identity, JobId, JobRequest, Payload};
use drover_net::{Authority, Connection, Credentials, Member};
use drover_wire::agent::{Open, Order, Register, Report, open, order, report};
use drover_wire::command::{Empty, Forwarded, ListJobs, Reply, Request, Submit, reply, request::Body};
use drover_wire::frame::{self, FrameError};
use drover_wire::{ClusterDir, Hello};
use prost::Message;
use tempfile::TempDir;

/// Only so that a test that would hang fails instead.
const PATIENCE: Duration = Duration::from_secs(60);
pub const SCRIPT: &[u8] = b"#!/bin/sh\necho secret\n";

pub struct Rig {
    pub dir: ClusterDir,
    pub client: Client,
    port: u16,
    controller: Option<JoinHandle<anyhow::Result<()>>>,
    _folder: TempDir,
}

impl Rig {
    /// One node, `n1`, with `extra` added to the configuration.
    pub fn start(extra: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let dir = ClusterDir::new(folder.path());
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        fs::create_dir(dir.run()).unwrap();
        let mut rig = Self { client: Client::at(dir.clone()), dir, port, controller: None, _folder: folder };
        rig.configure(extra);
        rig.restart();
        rig
    }

    pub fn configure(&self, extra: &str) {
        let site = "ClusterName=rig\nNodeName=n1 CPUs=2 RealMemory=100\nPartitionName=p Nodes=n1 Default=YES";
        let text = format!("{site}\nSlurmctldHost=localhost(127.0.0.1)\nSlurmctldPort={}\n{extra}\n", self.port);
        fs::write(self.dir.config_link(), text).unwrap();
    }

    pub fn restart(&mut self) {
        self.stop();
        let dir = self.dir.clone();
        self.controller =
            Some(thread::spawn(|| drover_controller::run(dir, None).inspect_err(|error| eprintln!("{error:#}"))));
        self.client.call(Body::Ping(Empty {})).unwrap();
    }

    fn stop(&mut self) {
        if let Some(controller) = self.controller.take()
            && self.client.call_once(Body::Shutdown(Empty {})).is_ok()
        {
            controller.join().unwrap().unwrap();
        }
    }

    pub fn submit(&self, job: JobRequest) -> JobId {
        submitted(self.client.call(submission(job)))
    }

    pub fn queue_length(&self) -> usize {
        self.client.jobs(ListJobs::default()).unwrap().1.len()
    }

    /// Writes a hello and then `bytes` to the socket.
    pub fn connect(&self, hello: &Hello, bytes: &[u8]) -> UnixStream {
        let mut stream = UnixStream::connect(self.dir.socket("controller")).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(&[&framed(&hello.encode_to_vec()), bytes].concat()).unwrap();
        stream
    }

    /// Connects, stops sending, and returns the first reply.
    pub fn send_raw(&self, hello: &Hello, bytes: &[u8]) -> Result<Reply, Failure> {
        let mut stream = self.connect(hello, bytes);
        stream.shutdown(Shutdown::Write).unwrap();
        assert_eq!(frame::read::<Hello>(&mut stream, Hello::MAX_BYTES).unwrap(), Hello::ours());
        sorted(frame::read(&mut stream, frame::MAX_BYTES).unwrap())
    }

    pub fn enroll(&self, name: &str, administrative: bool) -> Credentials {
        let (member, address) = (Member { name: name.into(), administrative }, format!("127.0.0.1:{}", self.port));
        Authority::open(&self.dir).unwrap().enroll(&self.dir, &member, &[address]).unwrap();
        Credentials::load(&self.dir, name).unwrap()
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.stop();
    }
}

pub fn submission(job: JobRequest) -> Body {
    let job = Some(JobRequest { name: "job".into(), work_dir: "/".into(), ..job });
    Body::Submit(Submit {
        job,
        payload: Some(Payload { script: SCRIPT.into(), ..Payload::default() }),
        ..Submit::default()
    })
}

#[track_caller]
pub fn submitted(reply: Result<Reply, Failure>) -> JobId {
    match reply.unwrap().body {
        Some(reply::Body::Submitted(submitted)) => submitted.id,
        other => panic!("not a submission's reply: {other:?}"),
    }
}

pub fn request(body: Body) -> Request {
    Request { body: Some(body), ..Request::default() }
}

pub fn framed(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32).to_be_bytes(), body].concat()
}

fn sorted(reply: Reply) -> Result<Reply, Failure> {
    if let Some(reply::Body::Failure(failure)) = reply.body { Err(failure) } else { Ok(reply) }
}

/// A node's end of a connection.
pub struct Link(Connection);

impl Link {
    /// Returns the link and the controller's first order.
    pub async fn register(node: &Credentials) -> (Self, order::Body) {
        let hardware = Hardware {
            cpus: 2,
            sockets: 2,
            cores_per_socket: 1,
            threads_per_core: 1,
            memory_mib: 100,
            ..Default::default()
        };
        let register = Register { boot_id: "boot".into(), hardware: Some(hardware), ..Register::default() };
        let mut link = Self::open(node, open::Purpose::Register(register)).await;
        let first = link.order().await.unwrap();
        (link, first)
    }

    pub async fn ask(node: &Credentials, caller: Identity, body: Body) -> Result<Reply, Failure> {
        let mut link = Self::open(node, open::Purpose::Commands(Empty {})).await;
        let forwarded =
            Forwarded { caller: Some(caller), request: request(body).encode_to_vec(), ..Default::default() };
        link.0.writer.send(&forwarded).await.unwrap();
        sorted(link.read().await.unwrap())
    }

    /// `None` once the controller has closed the link.
    pub async fn order(&mut self) -> Option<order::Body> {
        self.read::<Order>().await.ok()?.body
    }

    pub async fn report(&mut self, body: report::Body) {
        self.0.writer.send(&Report { body: Some(body) }).await.unwrap();
    }

    async fn open(node: &Credentials, purpose: open::Purpose) -> Self {
        let (mut connection, _) = node.connect().await.unwrap();
        connection.writer.send(&Open { purpose: Some(purpose) }).await.unwrap();
        Self(connection)
    }

    async fn read<M: Message + Default>(&mut self) -> Result<M, FrameError> {
        tokio::time::timeout(PATIENCE, self.0.reader.read(frame::MAX_BYTES)).await.unwrap()
    }
}
