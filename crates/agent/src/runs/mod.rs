//! This node's runs: which supervisor has each, and what it is told.

mod scripts;
mod slot;
mod translate;

use std::collections::{HashMap, VecDeque};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::time::{Duration, Instant};

use anyhow::Context;
use drover_cgroup::Warden;
use drover_model::{BATCH_STEP, Code, Exit, GpuUse, Identity, Inability};
use drover_node::Control;
use drover_supervisor::protocol::command::Body;
use drover_supervisor::protocol::{Join, Start};
use drover_supervisor::{Socket, Zygote, launch_failure, now, outcome_of};
use drover_wire::ClusterDir;
use drover_wire::agent::{Grant, Launch, Outcome, RunKey, Welcome};
use drover_wire::command::Empty;
use drover_wire::stream::Resume;
use drover_wire::stream::open::Purpose;
use prost::Message as _;
use rustix::io::Errno;
use rustix::process::Signal;
use tokio::sync::mpsc::Sender;
use tracing::warn;

use self::scripts::Scripts;
pub use self::slot::News;
use self::slot::{Slot, Slots};
use self::translate::Settings;
use crate::accounts::Account;
use crate::agent::Message;
use crate::inspection::Trails;
use crate::streams::Caller;
use crate::{containment, folders, self_test};

const MAX_IDLE_SUPERVISORS: usize = 256;
const MAX_JOIN_BYTES: usize = 8 << 10;
const IDLE_LIFETIME: Duration = Duration::from_secs(5);

struct Run {
    slot: Slot,
    script: Option<u64>,
    has_ended: bool,
}

pub struct Runs<'a> {
    pub warden: Warden,
    settings: Settings,
    boot_id: String,
    own_uid: u32,
    slots: Slots<'a>,
    scripts: Scripts,
    trails: Trails,
    runs: HashMap<RunKey, Run>,
    /// Supervisors without a run, and since when. The latest is last, and is used first.
    idle: VecDeque<(Slot, Instant)>,
}

impl<'a> Runs<'a> {
    pub fn open(
        dir: &ClusterDir,
        node: &str,
        zygote: &'a Zygote,
        warden: Warden,
        inbox: Sender<Message>,
    ) -> anyhow::Result<Self> {
        let spool = dir.spool(node);
        folders::make_open(&spool)?;
        let unusable = || format!("cannot use the spool directory {}", spool.display());
        Ok(Self {
            warden,
            settings: Settings::new(dir, node, Welcome::default()),
            boot_id: String::new(),
            own_uid: drover_sys::users::own_uid(),
            slots: Slots::open(spool.join("runs"), zygote, inbox).with_context(unusable)?,
            scripts: Scripts::open(spool.join("scripts")).with_context(unusable)?,
            trails: Trails::in_spool(&spool),
            runs: HashMap::new(),
            idle: VecDeque::new(),
        })
    }

    /// Takes over what earlier agents left in this boot, and returns each run with its outcome, if it has ended.
    pub async fn adopt(&mut self, boot_id: &str) -> io::Result<Vec<(RunKey, Option<Outcome>)>> {
        boot_id.clone_into(&mut self.boot_id);
        let mut found = Vec::new();
        for (slot, record) in self.slots.adopt(boot_id).await? {
            let key = record.key.unwrap_or_default();
            let run = Run { slot, script: self.scripts.adopt(&record.program), has_ended: record.outcome.is_some() };
            self.runs.insert(key, run);
            if !self_test::is_probe(key) {
                found.push((key, record.outcome));
            } else if record.outcome.is_some() {
                self.release(key);
            }
        }
        self.scripts.remove_unadopted()?;
        Ok(found)
    }

    pub fn configure(&mut self, dir: &ClusterDir, welcome: Welcome) {
        self.warden.configure(welcome.containment.unwrap_or_default());
        self.settings = Settings::new(dir, &self.settings.node, welcome);
    }

    /// Hands a run to a supervisor, or returns the outcome that says why not.
    pub fn start(&mut self, mut launch: Launch, account: Option<&Account>) -> Result<(), Box<Outcome>> {
        let key = launch.key.unwrap_or_default();
        let text = launch.payload.as_ref().map_or(&[][..], |payload| &payload.script);
        let (slot, script) = self.provide(key, launch.owner.as_ref(), Some(text))?;
        let share = launch.share.take().unwrap_or_default();
        let mut start = self.settings.start(launch, account, self.program(script));
        containment::enclose(&self.warden, &mut start, &share, &share);
        self.begin(slot, script, start, None);
        Ok(())
    }

    /// As [`Self::start`]. If it fails, `caller` is left to be told.
    pub fn start_step(
        &mut self,
        grant: Grant,
        caller: &mut Option<Caller>,
        account: Option<&Account>,
    ) -> Result<(), Box<Outcome>> {
        let (slot, _) = self.provide(grant.key.unwrap_or_default(), grant.owner.as_ref(), None)?;
        let (purpose, socket) = caller.take().map(|caller| (caller.open.purpose, caller.socket)).unzip();
        let [job_share, share] = [&grant.job_share, &grant.share].map(|share| share.clone().unwrap_or_default());
        let mut start = self.settings.start_step(grant, purpose.flatten(), account);
        containment::enclose(&self.warden, &mut start, &job_share, &share);
        self.begin(slot, None, start, socket);
        Ok(())
    }

    pub fn start_probe(&mut self, start: Start, script: Option<&[u8]>) -> Result<(), Box<Outcome>> {
        let (slot, script) = self.provide(start.key.unwrap_or_default(), start.owner.as_ref(), script)?;
        let (node, boot_id) = (self.settings.node.clone(), self.boot_id.clone());
        self.begin(slot, script, Start { node, boot_id, program: self.program(script), ..start }, None);
        Ok(())
    }

    /// A supervisor for a run, and its script in the spool.
    fn provide(
        &mut self,
        key: RunKey,
        owner: Option<&Identity>,
        text: Option<&[u8]>,
    ) -> Result<(Slot, Option<u64>), Box<Outcome>> {
        let (uid, gid) = owner.map_or((u32::MAX, u32::MAX), |owner| (owner.uid, owner.gid));
        if self.own_uid != 0 && uid != self.own_uid {
            let remedy = format!("Its agent runs without root, so it takes only the jobs of user {}", self.own_uid);
            let stage = format!("become user {uid}");
            let failure = launch_failure(&self.settings.node, &stage, &Errno::PERM.into(), &remedy);
            return Err(outcome_of(key, failure, false).into());
        }
        let slot = self.idle.pop_back().map_or_else(|| self.slots.create(), |(slot, _)| Ok(slot));
        let slot = slot.map_err(|error| self.no_supervisor(key, &error))?;
        match text.map(|text| self.scripts.acquire(uid, gid, text)).transpose() {
            Ok(script) => Ok((slot, script)),
            Err(error) => {
                self.rest(slot);
                let remedy = "Free space in its spool directory, or check that directory's permissions";
                Err(self.node_fault(key, "spool the script", &error, remedy).into())
            }
        }
    }

    fn program(&self, script: Option<u64>) -> Vec<u8> {
        script.map(|script| self.scripts.path(script).into_os_string().into_vec()).unwrap_or_default()
    }

    fn begin(&mut self, slot: Slot, script: Option<u64>, mut start: Start, launcher: Option<Socket>) {
        let key = start.key.unwrap_or_default();
        start.trail_file = self.trails.file(key).into_os_string().into_vec();
        slot.hand(Body::Start(start.into()), launcher);
        self.runs.insert(key, Run { slot, script, has_ended: false });
    }

    pub fn join(&mut self, mut caller: Caller, gpus: Option<GpuUse>) {
        if let Some(Purpose::Launch(launch)) = &mut caller.open.purpose {
            caller.open.purpose = Some(Purpose::Resume(Resume { token: std::mem::take(&mut launch.token) }));
        }
        // Anyone can get this far, and must not crowd out the controller's orders.
        match self.runs.get(&caller.key()) {
            _ if caller.open.encoded_len() > MAX_JOIN_BYTES => {
                caller.refuse(Code::TooLarge.because("it is no request for a running step"))
            }
            Some(run) if !run.slot.is_behind() => {
                run.slot.hand(
                    Body::Join(Join { uid: caller.uid, open: Some(caller.open), gpus }.into()),
                    Some(caller.socket),
                );
            }
            _ => caller.refuse(Code::Unreachable.because(format!("the supervisor on {} is busy", self.settings.node))),
        }
    }

    pub fn unenforced(&self) -> Vec<Inability> {
        containment::inabilities(&self.warden, &self.settings.node)
    }

    pub fn node_fault(&self, key: RunKey, stage: &str, error: &io::Error, remedy: &str) -> Outcome {
        warn!("job {}: cannot {stage}: {error}", key.job);
        outcome_of(key, launch_failure(&self.settings.node, stage, error, remedy), true)
    }

    fn no_supervisor(&self, key: RunKey, error: &io::Error) -> Outcome {
        let remedy = "Check the space in its spool directory, its free memory, and its limits on processes and files";
        self.node_fault(key, "start a supervisor", error, remedy)
    }

    pub fn control(&mut self, key: RunKey, control: Control) {
        if let Some(run) = self.runs.get(&key) {
            run.slot.send(self.settings.command(key, control));
        }
    }

    /// Returns the outcome that the news amounts to, if any.
    pub fn hear(&mut self, news: News) -> Option<Outcome> {
        let outcome = match news {
            News::Ended(outcome) => outcome,
            News::Gone { slot, record } => {
                if let Some(position) = self.idle.iter().position(|(idle, _)| idle.id == slot) {
                    self.slots.remove(self.idle.remove(position)?.0);
                }
                let (&key, _) = self.runs.iter().find(|(_, run)| run.slot.id == slot && !run.has_ended)?;
                if record.key == Some(key) {
                    record.outcome.unwrap_or_else(|| self.lost(key))
                } else {
                    self.no_supervisor(key, &io::Error::other("It could not be forked, or was killed at once"))
                }
            }
        };
        self.runs.get_mut(&outcome.key?)?.has_ended = true;
        Some(outcome)
    }

    fn lost(&self, key: RunKey) -> Outcome {
        warn!("job {}: its supervisor was killed, so its processes were too", key.job);
        let lost = Outcome { key: Some(key), end_time: now(), lost: true, ..Outcome::default() };
        if key.step == BATCH_STEP {
            return lost;
        }
        // A step has a command that is waiting to be told.
        let (cause, remedy) = (
            io::Error::other("Its supervisor was killed"),
            "Run the step again, and ask an administrator what kills processes there",
        );
        let failure = Some(launch_failure(&self.settings.node, "keep the step running", &cause, remedy));
        Outcome { failure, exit: Some(Exit { code: 0, signal: Signal::KILL.as_raw().unsigned_abs() }), ..lost }
    }

    pub fn release(&mut self, key: RunKey) {
        let Some(run) = self.runs.remove(&key) else { return };
        if let Some(script) = run.script {
            self.scripts.release(script);
        }
        run.slot.send(Body::Forget(Empty {}));
        self.rest(run.slot);
    }

    fn rest(&mut self, slot: Slot) {
        if slot.is_reusable() && self.idle.len() < MAX_IDLE_SUPERVISORS {
            self.idle.push_back((slot, Instant::now()));
        } else {
            self.slots.remove(slot);
        }
    }

    pub fn tidy(&mut self) {
        self.dismiss_idle(IDLE_LIFETIME);
    }

    /// Lets go of the supervisors and scripts that have been unused for `age`.
    pub fn dismiss_idle(&mut self, age: Duration) {
        while let Some((slot, _)) = self.idle.pop_front_if(|(_, since)| since.elapsed() >= age) {
            self.slots.remove(slot);
        }
        self.scripts.remove_unused(age);
    }
}
