//! Agents that speak the real protocol and start no process. A job runs until its node is told to end one.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, bail};
use drover_model::{BATCH_STEP, Exit, Hardware, Load};
use drover_net::{Connection, Credentials};
use drover_wire::agent::{Open, Order, Outcome, Register, Report, RunKey, open, order, report};
use drover_wire::frame::MAX_BYTES;
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{interval_at, sleep};

use crate::cluster::FREE_NODE;

/// Every node here has one address, and the controller takes 128 handshakes at a time from each.
const HANDSHAKES: usize = 100;
const REDIAL_PAUSE: Duration = Duration::from_millis(100);

/// What the nodes have seen.
#[derive(Default)]
pub struct Tally {
    pub connected: AtomicU32,
    /// Batch jobs that have been launched and have not ended.
    pub running: AtomicU32,
    pub granted: AtomicU32,
    /// Batch jobs whose ends the controller has stored.
    pub recorded: AtomicU32,
    pub launched_twice: AtomicU32,
    pub killed: AtomicU32,
    /// When jobs reached the free node.
    pub free_launches: Mutex<Vec<Duration>>,
    launched: Mutex<HashSet<RunKey>>,
}

pub struct Fleet {
    pub tally: Arc<Tally>,
    /// The nodes that have a batch job, once for each, in the order of their launches.
    busy: mpsc::UnboundedReceiver<Arc<Semaphore>>,
}

struct Node {
    credentials: Credentials,
    is_free: bool,
    tally: Arc<Tally>,
    busy: mpsc::UnboundedSender<Arc<Semaphore>>,
    /// A permit for each job that should end.
    endings: Arc<Semaphore>,
    /// Whether each has ended.
    runs: BTreeMap<RunKey, bool>,
}

impl Fleet {
    pub fn start(nodes: impl Iterator<Item = (String, Credentials)>) -> Self {
        let (tally, (sender, busy)) = (Arc::<Tally>::default(), mpsc::unbounded_channel());
        let handshakes = Arc::new(Semaphore::new(HANDSHAKES));
        for (name, credentials) in nodes {
            let (tally, busy, endings) = (tally.clone(), sender.clone(), Arc::new(Semaphore::new(0)));
            let node = Node { credentials, is_free: name == FREE_NODE, tally, busy, endings, runs: BTreeMap::new() };
            tokio::spawn(node.live(handshakes.clone()));
        }
        Self { tally, busy }
    }

    /// Ends the job that has run longest, once there is one.
    pub async fn end_one(&mut self) {
        self.busy.recv().await.into_iter().for_each(|endings| endings.add_permits(1));
    }
}

impl Node {
    async fn live(mut self, handshakes: Arc<Semaphore>) {
        loop {
            let turn = handshakes.acquire().await;
            let Ok((connection, _)) = self.credentials.connect().await else {
                sleep(REDIAL_PAUSE).await;
                continue;
            };
            drop(turn);
            let mut is_welcome = false;
            let _ = self.converse(connection, &mut is_welcome).await;
            self.tally.connected.fetch_sub(is_welcome.into(), Relaxed);
        }
    }

    async fn converse(&mut self, mut connection: Connection, is_welcome: &mut bool) -> Result<()> {
        let Connection { reader, writer } = &mut connection;
        let (hardware, runs) = (Some(Hardware::default()), self.runs.keys().copied().collect());
        let register = Register { boot_id: "boot".into(), hardware, runs, ..Register::default() };
        writer.send(&Open { purpose: Some(open::Purpose::Register(register)) }).await?;
        let Some(order::Body::Welcome(welcome)) = reader.read::<Order>(MAX_BYTES).await?.body else {
            bail!("the controller has refused this node");
        };
        *is_welcome = true;
        self.tally.connected.fetch_add(1, Relaxed);
        let period = welcome.heartbeat_period();
        let mut heartbeat = interval_at(tokio::time::Instant::now() + period, period * (welcome.spare_beats + 1));
        let mut reports: Vec<_> = self.runs.iter().filter(|(_, ended)| **ended).map(|(key, _)| outcome(*key)).collect();
        loop {
            reports.drain(..).try_for_each(|body| writer.queue(&Report { body: Some(body) }))?;
            writer.flush().await?;
            let endings = self.endings.clone();
            reports.extend(tokio::select! {
                order = reader.read::<Order>(MAX_BYTES) => order?.body.and_then(|order| self.obey(order)),
                permit = endings.acquire() => {
                    permit?.forget();
                    let oldest = self.runs.iter().find(|(key, ended)| key.step == BATCH_STEP && !**ended);
                    oldest.map(|(key, _)| *key).and_then(|key| self.end(key))
                }
                _ = heartbeat.tick() => Some(report::Body::Load(Load { spool_has_room: true, ..Load::default() })),
            });
        }
    }

    fn obey(&mut self, order: order::Body) -> Option<report::Body> {
        let tally = self.tally.clone();
        match order {
            order::Body::Launch(launch) => {
                let key = launch.key.filter(|key| !self.runs.contains_key(key))?;
                self.runs.insert(key, false);
                tally.running.fetch_add(1, Relaxed);
                tally.launched_twice.fetch_add((!tally.launched.lock().ok()?.insert(key)).into(), Relaxed);
                if self.is_free {
                    tally.free_launches.lock().ok()?.push(crate::probes::clock());
                    return self.end(key);
                }
                self.busy.send(self.endings.clone()).ok()?;
            }
            order::Body::Grant(grant) => {
                self.runs.entry(grant.key?).or_default();
                tally.granted.fetch_add(1, Relaxed);
            }
            order::Body::Terminate(terminate) => {
                let key = terminate.key?;
                tally.killed.fetch_add((key.step == BATCH_STEP).into(), Relaxed);
                return self.end(key);
            }
            order::Body::Forget(key) => {
                self.runs.remove(&key)?;
                tally.recorded.fetch_add((key.step == BATCH_STEP).into(), Relaxed);
            }
            _ => {}
        }
        None
    }

    fn end(&mut self, key: RunKey) -> Option<report::Body> {
        *self.runs.get_mut(&key).filter(|ended| !**ended)? = true;
        self.tally.running.fetch_sub((key.step == BATCH_STEP).into(), Relaxed);
        Some(outcome(key))
    }
}

fn outcome(key: RunKey) -> report::Body {
    let end_time = drover_sys::clock::now();
    report::Body::Ended(Outcome { key: Some(key), exit: Some(Exit::default()), end_time, ..Outcome::default() })
}
