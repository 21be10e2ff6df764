use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::net::UnixStream;

use drover_model::{Failure, Identity};
use drover_sys::users;
use drover_wire::agent::{Grant, Outcome, RunKey, order};
use drover_wire::channel::Channel;
use drover_wire::command::{Reply, Request, reply, request};
use drover_wire::frame::{self, MAX_BYTES};
use drover_wire::stream::frame::Body;
use drover_wire::stream::open::Purpose;
use drover_wire::stream::{Exited, Finished, Input, Launch, Open, Target, TargetKind, Task};
use drover_wire::{Hello, with_socket_path};

use crate::rig::{NODE, PATIENCE, Rig};

pub const TOKEN: &[u8] = b"token";

pub fn key(step: u32) -> RunKey {
    RunKey { job: 1, attempt: 0, step }
}

pub fn target(kind: TargetKind) -> Option<Target> {
    Some(Target { kind: kind.into(), ..Target::default() })
}

pub fn open(step: u32, purpose: Purpose) -> Open {
    Open { node: NODE.to_owned(), address: String::new(), job: 1, attempt: 0, step, purpose: Some(purpose) }
}

impl Rig {
    pub fn grant(&self, step: u32, tasks: usize) -> Grant {
        Grant {
            key: Some(key(step)),
            boot_id: self.registration.boot_id.clone(),
            owner: Some(Identity { uid: users::own_uid(), gid: users::own_gid(), groups: Vec::new() }),
            task_ids: (0..tasks as u32).collect(),
            open_seconds: 60,
            ..Grant::default()
        }
    }

    /// Tasks that run `script`, with their number in `$TASK` and all three streams streamed.
    pub fn tasks(&self, count: u32, script: &str) -> Launch {
        let stream = || target(TargetKind::Stream);
        let task = |id| {
            let environment = vec![format!("TASK={id}").into()];
            Task { id, environment, stdin: stream(), stdout: stream(), stderr: stream(), ..Task::default() }
        };
        Launch {
            token: TOKEN.to_vec(),
            tasks: (0..count).map(task).collect(),
            arguments: ["sh", "-c", script].map(Vec::from).into(),
            environment: ["PATH=/usr/bin:/bin", "TASK=none"].map(Vec::from).into(),
            work_dir: self.bytes_of(""),
            umask: 0o022,
            ..Launch::default()
        }
    }

    pub fn bytes_of(&self, name: &str) -> Vec<u8> {
        self.path(name).into_os_string().into_encoded_bytes()
    }

    pub fn file(&self, name: &str, label: &str) -> Option<Target> {
        Some(Target { kind: TargetKind::File.into(), path: self.bytes_of(name), label: label.to_owned() })
    }

    /// Sends the request, and does not wait for the reply.
    pub fn knock(&self, open: Open) -> UnixStream {
        let mut socket = with_socket_path(&self.dir.socket(NODE), |path| UnixStream::connect(path)).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut bytes = Vec::new();
        frame::append(&mut bytes, &Hello::ours()).unwrap();
        frame::append(&mut bytes, &Request { body: Some(request::Body::Stream(open)), ..Request::default() }).unwrap();
        socket.write_all(&bytes).unwrap();
        socket
    }

    pub fn connect(&self, step: u32, purpose: Purpose) -> Result<Client, Failure> {
        admitted(self.knock(open(step, purpose))).map(Client::new)
    }

    pub async fn start_step(&mut self, step: u32, launch: Launch) -> Client {
        self.order(order::Body::Grant(self.grant(step, launch.tasks.len()))).await;
        self.connect(step, Purpose::Launch(launch)).unwrap()
    }

    /// Runs a step with empty input, and forgets it.
    pub async fn run_step(&mut self, step: u32, launch: Launch) -> (Client, Outcome) {
        let mut client = self.start_step(step, launch).await;
        client.type_in(b"", true);
        client.finish();
        let outcome = self.outcome().await;
        self.order(order::Body::Forget(key(step))).await;
        (client, outcome)
    }
}

pub fn admitted(mut socket: UnixStream) -> Result<UnixStream, Failure> {
    frame::read::<Hello>(&mut socket, MAX_BYTES).unwrap();
    match frame::read::<Reply>(&mut socket, MAX_BYTES).unwrap().body.unwrap() {
        reply::Body::Failure(failure) => Err(failure),
        _ => Ok(socket),
    }
}

/// A stream, and all that has come over it.
pub struct Client {
    pub socket: UnixStream,
    pub channel: Channel,
    pub pids: Vec<u32>,
    /// By task, and whether it is standard error.
    pub output: BTreeMap<(u32, bool), Vec<u8>>,
    pub exits: BTreeMap<u32, Exited>,
    pub notes: String,
    pub finished: Option<Finished>,
}

impl Client {
    pub fn new(socket: UnixStream) -> Self {
        let (channel, pids, output, exits, notes, finished) = Default::default();
        Self { socket, channel, pids, output, exits, notes, finished }
    }

    pub fn send(&mut self, body: Body) {
        self.channel.send(body).unwrap();
        self.channel.flush(&self.socket).unwrap();
    }

    pub fn type_in(&mut self, data: &[u8], end: bool) {
        self.send(Body::Input(Input { data: data.to_vec(), end }));
    }

    /// The next frame, of which nothing is consumed. With `None`, only acknowledgements came.
    pub fn poll(&mut self) -> Option<Body> {
        self.channel.take().unwrap().or_else(|| {
            self.channel.flush(&self.socket).unwrap();
            let began = std::time::Instant::now();
            self.channel.fill(&self.socket).unwrap();
            assert!(began.elapsed() < PATIENCE, "the node is silent");
            self.channel.take().unwrap()
        })
    }

    pub fn read_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        while !is_done(self) {
            match self.poll() {
                Some(Body::Started(started)) => self.pids = started.tasks.iter().map(|task| task.pid).collect(),
                Some(Body::Output(output)) => {
                    self.channel.consume(output.data.len());
                    self.output.entry((output.task, output.is_stderr)).or_default().extend(output.data);
                }
                Some(Body::Exited(exited)) => drop(self.exits.insert(exited.task, exited)),
                Some(Body::Note(note)) => self.notes += &note,
                Some(Body::Finished(finished)) => self.finished = Some(finished),
                _ => {}
            }
        }
        self.channel.flush(&self.socket).unwrap();
    }

    pub fn see(&mut self, task: u32, text: &str) {
        self.read_until(|client| client.stdout(task).contains(text));
    }

    pub fn finish(&mut self) -> Finished {
        self.read_until(|client| client.finished.is_some());
        self.finished.clone().unwrap()
    }

    pub fn stdout(&self, task: u32) -> String {
        self.text(task, false)
    }

    pub fn text(&self, task: u32, is_stderr: bool) -> String {
        self.output.get(&(task, is_stderr)).map(|data| String::from_utf8_lossy(data).into()).unwrap_or_default()
    }

    pub fn exit(&self, task: u32) -> (u32, u32) {
        self.exits[&task].exit.map(|exit| (exit.code, exit.signal)).unwrap()
    }
}
