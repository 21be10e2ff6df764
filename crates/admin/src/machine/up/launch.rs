//! Starting daemons in the background, and waiting until they are ready or have failed.

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions};
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use drover_cli::common::Console;
use drover_client::Client;
use drover_model::{Code, Failure, NodeInfo, Timestamp};
use drover_wire::ClusterDir;
use drover_wire::command::{Empty, request};

use crate::machine::daemons::{self, CONTROLLER};
use crate::requests;

/// The controller may have a long queue to load.
const CONTROLLER_WAIT: Duration = Duration::from_secs(120);
const AGENTS_WAIT: Duration = Duration::from_secs(15);
const QUIET: Duration = Duration::from_secs(3);
const QUOTED_LINES: usize = 8;

/// Returns the daemons that it had to start.
pub fn launch(dir: &ClusterDir, has_controller: bool, nodes: &[String], console: &mut Console) -> Result<Vec<String>> {
    let client = requests::impatient(Client::at(dir.clone()));
    let mut launch = Launch { dir, started: Vec::new(), console };
    if has_controller {
        launch.start(CONTROLLER)?;
        launch.wait(CONTROLLER_WAIT, || {
            // An agent may pass a ping on to a controller that is stopping, or to another.
            let answers = unless_away(client.call(request::Body::Ping(Empty {})))?.is_some();
            Ok(if answers && client.greet(CONTROLLER).is_some() { Vec::new() } else { vec![CONTROLLER.to_owned()] })
        })?;
    }
    let now = drover_sys::clock::now();
    let mut not_before = Vec::new();
    for node in nodes {
        not_before.push(if launch.start(node)? { now } else { 0 });
    }
    let mut invalid = Vec::new();
    launch.wait(AGENTS_WAIT, || {
        let Some(listing) = unless_away(client.nodes())? else { return Ok(nodes.to_vec()) };
        let declared: BTreeMap<&String, &NodeInfo> =
            listing.nodes.iter().filter_map(|info| Some((&info.spec.as_ref()?.name, info))).collect();
        // A name that the configuration lacks is a login node, which is ready once it passes commands on.
        let find = |name: &String| declared.get(name);
        invalid =
            nodes.iter().filter_map(find).filter(|info| info.invalid).filter_map(|info| info.record.clone()).collect();
        let late = nodes
            .iter()
            .zip(&not_before)
            .filter(|(name, since)| find(name).is_some_and(|info| !has_registered(info, **since)));
        Ok(late.map(|(name, _)| name.clone()).collect())
    })?;
    for record in invalid {
        launch.console.warn(format_args!("{} takes no work: {}", record.name, record.reason));
    }
    Ok(launch.started.into_iter().map(|daemon| daemon.name).collect())
}

/// Starts the controller, and the agents that have certificates, and waits for none.
pub fn start_only(dir: &ClusterDir, nodes: &[String], console: &mut Console) -> Result<()> {
    let mut launch = Launch { dir, started: Vec::new(), console };
    launch.start(CONTROLLER)?;
    let mut enrolled = nodes.iter().filter(|node| dir.node(node).exists());
    enrolled.try_for_each(|node| launch.start(node).map(drop))
}

/// What the controller remembers of an agent that has died does not count.
fn has_registered(node: &NodeInfo, not_before: Timestamp) -> bool {
    node.responding && !node.reads_modes && node.agent_start_time.is_some_and(|time| time >= not_before)
}

fn unless_away<T>(answer: Result<T, Failure>) -> Result<Option<T>, Failure> {
    answer.map(Some).or_else(|failure| if failure.code() == Code::Unreachable { Ok(None) } else { Err(failure) })
}

struct Launch<'a> {
    dir: &'a ClusterDir,
    started: Vec<Daemon>,
    console: &'a mut Console,
}

struct Daemon {
    name: String,
    process: Child,
    log: PathBuf,
    /// Where this run's part of the log begins.
    log_offset: u64,
}

impl Launch<'_> {
    /// Says whether it had to be started.
    fn start(&mut self, name: &str) -> Result<bool> {
        if daemons::is_running(self.dir, name) {
            return Ok(false);
        }
        let log = self.dir.log_file(name);
        let file = OpenOptions::new().append(true).create(true).mode(0o600).open(&log);
        let file = file.with_context(|| format!("cannot write {}", log.display()))?;
        let log_offset = file.metadata()?.len();
        let words: &[&str] = if name == CONTROLLER { &["controller"] } else { &["agent", "--node", name] };
        let mut command = Command::new(std::env::current_exe()?);
        command.args(words).arg("--detach").arg("--dir").arg(self.dir.root()).current_dir("/");
        let process = command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file).spawn();
        let process = process.with_context(|| format!("cannot start {}", daemons::describe([&name.to_owned()])))?;
        self.started.push(Daemon { name: name.to_owned(), process, log, log_offset });
        Ok(true)
    }

    /// Waits until `not_ready` names no daemon.
    fn wait(&mut self, limit: Duration, mut not_ready: impl FnMut() -> Result<Vec<String>>) -> Result<()> {
        let (began, mut has_spoken) = (Instant::now(), false);
        loop {
            let late = not_ready()?;
            for daemon in &mut self.started {
                if let Some(status) = daemon.process.try_wait()? {
                    bail!("{} did not start ({status}). {}", daemons::describe([&daemon.name]), daemon.last_words());
                }
            }
            // One that was found running may have been on its way out.
            for name in &late {
                if !self.started.iter().any(|daemon| daemon.name == *name) {
                    self.start(name)?;
                }
            }
            let Some(first) = late.first() else { return Ok(()) };
            let waited = began.elapsed();
            if waited > limit {
                let said = match self.started.iter().find(|daemon| daemon.name == *first) {
                    Some(daemon) => daemon.last_words(),
                    None => format!("See {}", self.dir.log_file(first).display()),
                };
                bail!(
                    "gave up waiting for {}, still running but not ready after {limit:?}. {said}",
                    daemons::describe(&late)
                );
            }
            if waited > QUIET && !std::mem::replace(&mut has_spoken, true) {
                self.console.note(format_args!("waiting up to {limit:?} for {}", daemons::describe(&late)));
            }
            thread::sleep((waited / 8).clamp(Duration::from_millis(2), Duration::from_millis(200)));
        }
    }
}

impl Daemon {
    fn last_words(&self) -> String {
        let mut bytes = Vec::new();
        let _ = File::open(&self.log).and_then(|mut file| {
            file.seek(SeekFrom::Start(self.log_offset))?;
            file.read_to_end(&mut bytes)
        });
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<&str> = text.lines().collect();
        match lines[lines.len().saturating_sub(QUOTED_LINES)..].join("\n  ") {
            tail if tail.is_empty() => {
                format!("Nothing was added to {}; check that its disk has room", self.log.display())
            }
            tail => format!("{} says:\n  {tail}", self.log.display()),
        }
    }
}
