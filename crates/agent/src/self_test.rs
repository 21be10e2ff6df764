//! The agent tries what users will ask of it, as an unprivileged user, before any of them does.
//!
//! Each probe is a run of job 0, which no controller hears of, so it takes the same path as a user's.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use drover_model::{Ability, Identity, Inability, LaunchFailure, SelfTest};
use drover_node::Control;
use drover_supervisor::protocol::{Start, Step};
use drover_sys::users;
use drover_wire::agent::{Outcome, RunKey, Terminate};
use drover_wire::stream::{Target, TargetKind, Task};
use rustix::io::Errno;
use rustix::rand::{GetRandomFlags, getrandom};
use tracing::{info, warn};

use crate::runs::Runs;

const JOB: u32 = 0;
const NOBODY: u32 = 65534;
const PROBE_DEADLINE: Duration = Duration::from_secs(60);
const STUCK: &str = "Check its load, and whether a file system there has stopped answering";
const INTERVAL: Duration = Duration::from_secs(300);
const INTERVAL_WHILE_FAILING: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Probe {
    Program,
    Script,
    TemporaryFile,
    Terminal,
}

const PROBES: [Probe; 4] = [Probe::Program, Probe::Script, Probe::TemporaryFile, Probe::Terminal];

/// The probes run one after another.
#[derive(Default)]
pub struct SelfTester {
    pub findings: SelfTest,
    /// When the next test starts, or the probe under way is given up.
    due: Option<Instant>,
    running: Option<RunKey>,
    failures: BTreeMap<Probe, LaunchFailure>,
}

pub fn is_probe(key: RunKey) -> bool {
    key.job == JOB
}

impl SelfTester {
    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    /// A user's launch has failed, so the node is tested at the next chance.
    pub fn suspect(&mut self) {
        self.due = self.due.filter(|_| self.is_running());
    }

    /// Returns whether the findings have changed, as [`Self::on_outcome`] does.
    pub fn start_if_due(&mut self, runs: &mut Runs) -> bool {
        if self.due.is_some_and(|due| Instant::now() < due) {
            return false;
        }
        if let Some(key) = self.running {
            runs.control(key, Control::Terminate(Terminate { immediately: true, ..Terminate::default() }));
            return self.record(runs.node_fault(key, "finish a test", &Errno::TIMEDOUT.into(), STUCK), runs);
        }
        self.failures.clear();
        // A probe that an earlier agent left has another number.
        self.go_on(RunKey { job: JOB, attempt: random() as u32, step: 0 }, runs)
    }

    pub fn on_outcome(&mut self, outcome: Outcome, runs: &mut Runs) -> bool {
        runs.release(outcome.key.unwrap_or_default());
        self.record(outcome, runs)
    }

    fn record(&mut self, outcome: Outcome, runs: &mut Runs) -> bool {
        let key = outcome.key.unwrap_or_default();
        if self.running.take_if(|running| *running == key).is_none() {
            return false;
        }
        self.failures.extend(outcome.failure.filter(|_| !outcome.lost).map(|why| (PROBES[key.step as usize], why)));
        self.go_on(RunKey { step: key.step + 1, ..key }, runs)
    }

    fn go_on(&mut self, key: RunKey, runs: &mut Runs) -> bool {
        // If no program starts, the other probes would only say the same.
        let next = PROBES.get(key.step as usize).filter(|_| !self.failures.contains_key(&Probe::Program));
        let Some(probe) = next else { return self.conclude() };
        (self.running, self.due) = (Some(key), Some(Instant::now() + PROBE_DEADLINE));
        let script = (*probe == Probe::Script).then_some(&b"#!/bin/sh\n"[..]);
        runs.start_probe(probe.start(key), script).err().is_some_and(|outcome| self.on_outcome(*outcome, runs))
    }

    fn conclude(&mut self) -> bool {
        let inabilities = self.failures.iter().map(|(probe, failure)| probe.inability(failure.clone())).collect();
        let findings = SelfTest { inabilities };
        self.due = Some(Instant::now() + if self.failures.is_empty() { INTERVAL } else { INTERVAL_WHILE_FAILING });
        if findings == self.findings {
            return false;
        }
        findings.inabilities.iter().flat_map(|lack| &lack.failure).for_each(|failure| warn!("self-test: {failure}"));
        if findings.inabilities.is_empty() {
            info!("the self-test passes again");
        }
        self.findings = findings;
        true
    }
}

impl Probe {
    fn start(self, key: RunKey) -> Start {
        let (uid, gid) = if users::own_uid() == 0 { (NOBODY, NOBODY) } else { (users::own_uid(), users::own_gid()) };
        let target =
            |kind: TargetKind, path: &str| Some(Target { kind: kind.into(), path: path.into(), ..Target::default() });
        let file = format!("/tmp/drover-self-test.{:x}", random());
        let (command, stdout) = match self {
            Self::Program | Self::Script => (String::new(), None),
            Self::TemporaryFile => (format!("rm -f {file}"), target(TargetKind::File, &file)),
            Self::Terminal => (String::new(), target(TargetKind::Terminal, "")),
        };
        let arguments = ["/bin/sh", "-c", &command].map(Vec::from).into();
        Start {
            key: Some(key),
            owner: Some(Identity { uid, gid, groups: Vec::new() }),
            interpreter: "/bin/sh".to_owned(),
            umask: 0o077,
            work_dir: b"/".into(),
            step: (self != Self::Script).then(Step::default),
            tasks: vec![Task { arguments, stdout, ..Task::default() }],
            ..Start::default()
        }
    }

    fn inability(self, mut failure: LaunchFailure) -> Inability {
        let ability = match self {
            // It may still run its own user's work, as in a container with only one.
            Self::Program if [Errno::PERM, Errno::INVAL].iter().any(|errno| errno.raw_os_error() == failure.errno) => {
                Ability::Other
            }
            Self::Program => Ability::Launch,
            Self::Terminal => Ability::Terminal,
            // Steps do without the spool, and so may its owner's scripts, so no work is kept away.
            Self::Script => {
                failure.stage = "run a script from its spool directory as an ordinary user".to_owned();
                Ability::Other
            }
            Self::TemporaryFile => {
                failure.stage = "make a file in /tmp as an ordinary user".to_owned();
                failure.remedy = "It is the default TMPDIR, so check its permissions and its free space".to_owned();
                Ability::Other
            }
        };
        Inability { ability: ability.into(), failure: Some(failure) }
    }
}

fn random() -> u64 {
    let mut bytes = [0; 8];
    let _ = getrandom(&mut bytes, GetRandomFlags::empty());
    u64::from_ne_bytes(bytes)
}
