use std::fs::{self, File, Permissions};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use drover_model::{BATCH_STEP, Identity, Payload, SelfTest};
use drover_net::{Arrival, Authority, Connection, Gate, Member};
use drover_sys::processes::{self, Process};
use drover_sys::users;
use drover_wire::ClusterDir;
use drover_wire::agent::order::Body;
use drover_wire::agent::{Launch, Open, Order, Outcome, Register, Report, RunKey, Terminate, Welcome, open, report};
use drover_wire::frame::MAX_BYTES;
use tempfile::TempDir;
use tokio::net::TcpListener;

pub const NODE: &str = "n1";
/// Unlike `DROVER_DIR`, this is not passed on to jobs.
const DAEMON_VARIABLE: &str = "DAEMON_OF";
/// Only a test that is failing waits this long.
pub const PATIENCE: Duration = Duration::from_secs(30);

static PROGRAM: LazyLock<File> = LazyLock::new(|| File::open(env!("CARGO_BIN_EXE_agent-under-test")).unwrap());

/// Turns the words that run the agent into those that are run.
type Wrapper = fn(Vec<String>) -> Vec<String>;

pub struct Rig {
    pub dir: ClusterDir,
    /// What the agent said when it last connected.
    pub registration: Register,
    pub epoch: u64,
    root: TempDir,
    agent_uid: Option<u32>,
    wrapper: Wrapper,
    agent: Option<Child>,
    listener: TcpListener,
    gate: Gate,
    link: Option<Connection>,
}

impl Rig {
    pub async fn start() -> Self {
        Self::start_as(None).await
    }

    pub async fn start_as(agent_uid: Option<u32>) -> Self {
        Self::new(agent_uid, |agent| agent).await
    }

    pub async fn start_with(wrapper: Wrapper) -> Self {
        Self::new(None, wrapper).await
    }

    async fn new(agent_uid: Option<u32>, wrapper: Wrapper) -> Self {
        let root = tempfile::Builder::new().permissions(Permissions::from_mode(0o755)).tempdir().unwrap();
        let dir = ClusterDir::new(root.path().join("cluster"));
        fs::create_dir(root.path().join("work")).unwrap();
        fs::set_permissions(root.path().join("work"), Permissions::from_mode(0o777)).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let authority = Authority::open(&dir).unwrap();
        let member = Member { name: NODE.to_owned(), administrative: true };
        authority.enroll(&dir, &member, &[listener.local_addr().unwrap().to_string()]).unwrap();
        if let Some(uid) = agent_uid {
            assert!(Command::new("chown").arg("-R").arg(uid.to_string()).arg(dir.root()).status().unwrap().success());
        }
        let gate = Gate::new(Arc::new(authority)).unwrap();
        let registration = Register::default();
        let mut rig =
            Self { dir, registration, epoch: 1, root, agent_uid, wrapper, agent: None, listener, gate, link: None };
        rig.start_agent().await;
        rig
    }

    pub fn agent_command(&self) -> Command {
        // By descriptor, since another user may have no way to the build directory.
        let holder = self.agent_uid.map_or(std::process::id().to_string(), |_| "self".to_owned());
        let words = (self.wrapper)(vec![format!("/proc/{holder}/fd/{}", PROGRAM.as_raw_fd()), NODE.to_owned()]);
        let mut command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .envs([("DROVER_DIR", self.dir.root()), (DAEMON_VARIABLE, self.dir.root())])
            .current_dir("/");
        if let Some(uid) = self.agent_uid {
            command.uid(uid).gid(uid);
        }
        command
    }

    pub async fn start_agent(&mut self) {
        self.agent = Some(self.agent_command().spawn().unwrap());
        self.welcome().await;
    }

    pub async fn accept(&mut self) -> (Connection, open::Purpose) {
        let (stream, _) = in_time(self.listener.accept()).await.unwrap();
        let Ok(Arrival::Member { mut connection, .. }) = self.gate.accept(stream).await else { panic!("no member") };
        let open: Open = in_time(connection.reader.read(MAX_BYTES)).await.unwrap();
        (connection, open.purpose.unwrap())
    }

    /// Drops the agent's connection, if it has one, and welcomes its next.
    pub async fn welcome(&mut self) {
        self.link = None;
        let (link, open::Purpose::Register(registration)) = self.accept().await else { panic!("no registration") };
        (self.link, self.registration) = (Some(link), registration);
        let propagated_limits = vec!["NOFILE".to_owned()];
        let welcome = Welcome { epoch: self.epoch, kill_wait_seconds: 1, propagated_limits, ..Welcome::default() };
        self.order(Body::Welcome(welcome)).await;
    }

    pub fn stop_agent(&mut self, signal: i32) {
        if let Some(mut agent) = self.agent.take() {
            drover_sys::children::signal(agent.id(), signal);
            agent.wait().unwrap();
        }
    }

    /// The agent, and its zygote and supervisors.
    pub fn daemons(&self) -> Vec<Process> {
        let entry = format!("{DAEMON_VARIABLE}={}", self.dir.root().display());
        processes::all().into_iter().filter(|process| process.has_variable(&entry)).collect()
    }

    /// A job of the test's own user, which writes to `outN` in the work directory.
    pub fn job(&self, job: u32, script: &str) -> Launch {
        let output = self.path(&format!("out{job}")).display().to_string();
        Launch {
            key: Some(key(job)),
            boot_id: self.registration.boot_id.clone(),
            owner: Some(Identity { uid: users::own_uid(), gid: users::own_gid(), groups: Vec::new() }),
            payload: Some(Payload {
                script: if script.starts_with("#!") {
                    script.into()
                } else {
                    format!("#!/bin/bash\n{script}\n").into()
                },
                environment: vec![b"PATH=/usr/bin:/bin".to_vec()],
                umask: 0o022,
                ..Payload::default()
            }),
            work_dir: self.path("").display().to_string(),
            stdout: output.clone(),
            stderr: output,
            ..Launch::default()
        }
    }

    pub async fn order(&mut self, body: Body) {
        self.link.as_mut().unwrap().writer.send(&Order { body: Some(body) }).await.unwrap();
    }

    /// Launches a script, and returns the processes whose ids it prints on its first line.
    pub async fn launch_and_await(&mut self, job: u32, script: &str) -> Vec<Process> {
        self.order(Body::Launch(self.job(job, script))).await;
        until(|| self.output(job).contains('\n')).await;
        let output = self.output(job);
        output.lines().next().unwrap().split(' ').map(|pid| Process::find(pid.parse().unwrap()).unwrap()).collect()
    }

    pub async fn terminate(&mut self, job: u32, cause: &str) {
        self.order(Body::Terminate(Terminate { key: Some(key(job)), cause: cause.into(), immediately: false })).await;
    }

    pub async fn outcome(&mut self) -> Outcome {
        loop {
            let report: Report = in_time(self.link.as_mut().unwrap().reader.read(MAX_BYTES)).await.unwrap();
            match report.body.unwrap() {
                report::Body::Ended(outcome) => return outcome,
                report::Body::Modes(_) | report::Body::Rebooting(_) => panic!("nobody asked for a boot"),
                report::Body::Inspected(answer) => panic!("nobody asked for {answer:?}"),
                report::Body::NotRestarted(why) => panic!("nobody asked for a restart: {why}"),
                _ => self.order(Body::Alive(Default::default())).await,
            }
        }
    }

    /// The first findings of the self-test that are not empty.
    pub async fn findings(&mut self) -> SelfTest {
        let mut findings = self.registration.self_test.clone().unwrap_or_default();
        while findings.inabilities.is_empty() {
            let report: Report = in_time(self.link.as_mut().unwrap().reader.read(MAX_BYTES)).await.unwrap();
            if let Some(report::Body::SelfTest(latest)) = report.body {
                findings = latest;
            }
        }
        findings
    }

    /// Writes a program, by way of a process whose descriptors no other test's child can inherit.
    pub fn script(&self, name: &str, text: &str) -> Vec<u8> {
        let write = ["-c", "printf '#!/bin/sh\\n%s\\n' \"$0\" >$1 && chmod +x $1", text];
        assert!(Command::new("sh").args(write).arg(self.path(name)).status().unwrap().success());
        self.bytes_of(name)
    }

    /// Launches a job, and forgets it when it has ended.
    pub async fn run(&mut self, launch: Launch) -> Outcome {
        let key = launch.key;
        self.order(Body::Launch(launch)).await;
        let outcome = self.outcome().await;
        assert_eq!(outcome.key, key);
        self.order(Body::Forget(key.unwrap())).await;
        outcome
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join("work").join(name)
    }

    pub fn output(&self, job: u32) -> String {
        fs::read_to_string(self.path(&format!("out{job}"))).unwrap_or_default()
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        let daemons = self.daemons();
        let all = processes::families(&processes::all(), |process| daemons.iter().any(|ours| ours.pid == process.pid));
        all.iter().for_each(|process| process.signal(libc::SIGKILL));
        self.stop_agent(libc::SIGKILL);
    }
}

pub fn key(job: u32) -> RunKey {
    RunKey { job, attempt: 0, step: BATCH_STEP }
}

pub fn exit(outcome: &Outcome) -> (u32, u32) {
    outcome.exit.map(|exit| (exit.code, exit.signal)).unwrap()
}

pub fn payload(launch: &mut Launch) -> &mut Payload {
    launch.payload.as_mut().unwrap()
}

pub fn is_gone(process: &Process) -> bool {
    Process::find(process.pid).is_none_or(|now| now.is_zombie || now.started != process.started)
}

pub async fn in_time<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, work).await.unwrap()
}

pub async fn until(condition: impl Fn() -> bool) {
    in_time(async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}
