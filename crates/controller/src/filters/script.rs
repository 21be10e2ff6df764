//! Running `job_submit.lua`: whose turn it is, and what comes of a script that fails.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use drover_config::Config;
use drover_lua::records::Description;
use drover_lua::{Error, Value, Worker, refusal};
use drover_model::{Code, Failure, Job};
use drover_sys::users;
use drover_wire::command::Finding;
use tokio::sync::OwnedMutexGuard;
use tokio::time::timeout;
use tracing::warn;

use super::Review;
use super::session::Session;
use crate::shared::{Shared, lock, off_loop};

const FILE: &str = "job_submit.lua";
/// Calls take turns in one process, and so share their globals, unless one holds it for longer than this.
const TURN: Duration = Duration::from_secs(1);
const PROCESSES: usize = 4;
const MAX_TROUBLES: usize = 16;

type Seat = Arc<tokio::sync::Mutex<Option<Worker>>>;

#[derive(Default)]
pub struct Script {
    seats: [Seat; PROCESSES],
    /// Why the file is not the script in use.
    flaw: Mutex<Option<Finding>>,
    /// The last text that loaded, in any process.
    source: Mutex<Option<Vec<u8>>>,
    /// How often each thing has gone wrong since the configuration was read.
    troubles: Mutex<BTreeMap<String, u64>>,
}

impl Script {
    /// Loads the script, so that a fault in it is known before a user meets it.
    pub(super) async fn prepare(&self, shared: &Arc<Shared>) {
        lock(&self.troubles).clear();
        let (mut seat, shared) = (self.seats[0].clone().lock_owned().await, shared.clone());
        let load = off_loop(move || {
            let mut session = Session::new(&shared, Review::default(), None, None);
            let config = session.view.config().clone();
            // SlurmUser may have changed.
            let worker = seat.take().filter(|worker| worker.is_for(&config.beside(FILE), user(&config)));
            let worker = seat.insert(worker.unwrap_or_else(|| shared.submit_script.new_worker(&config)));
            let is_usable = worker.load(&mut session, patience(&config)).is_ok();
            shared.submit_script.note_flaw(worker, is_usable);
            shared.submit_script.seats[1..].iter().flat_map(|seat| seat.try_lock()).for_each(|mut seat| *seat = None);
            Ok(())
        });
        drop(load.await);
    }

    pub(super) async fn run(
        &self,
        shared: &Arc<Shared>,
        review: &mut Review,
        job: Description,
        record: Option<&Job>,
    ) -> Result<Description, Failure> {
        let patience = patience(shared.view().config());
        let turn = async { (shared.quotas.scripts.take(review.caller.identity.uid, 1).await, self.seat().await) };
        let (share, mut seat) = timeout(patience + TURN * PROCESSES as u32, turn).await.map_err(|_| {
            Code::Other.because(format!("{FILE} is still busy with other jobs; try again, or ask an administrator"))
        })?;
        let mut session = Session::new(shared, review.clone(), Some(job), record.cloned());
        let (session, result) = off_loop(move || {
            let _share = share;
            let worker = seat.get_or_insert_with(|| session.shared.submit_script.new_worker(session.view.config()));
            let result = call(worker, &mut session, patience);
            Ok((session, result))
        })
        .await?;
        *review = session.review;
        result.and(session.job.ok_or_else(|| Code::Other.because("the job's description was lost")))
    }

    pub(super) fn findings(&self) -> Vec<Finding> {
        let troubles = lock(&self.troubles);
        let counted = troubles.iter().map(|(text, count)| format!("{text} (times: {count})."));
        lock(&self.flaw).iter().cloned().chain(counted.map(|text| Finding { is_problem: true, text })).collect()
    }

    /// Tells the log and `drover doctor`.
    pub(super) fn note_trouble(&self, text: &str) {
        warn!("{}", text.escape_debug());
        let mut troubles = lock(&self.troubles);
        if troubles.len() < MAX_TROUBLES || troubles.contains_key(text) {
            *troubles.entry(text.to_owned()).or_default() += 1;
        }
    }

    fn new_worker(&self, config: &Config) -> Worker {
        Worker::new(&config.beside(FILE), user(config)).falling_back_on(lock(&self.source).clone())
    }

    fn note_flaw(&self, worker: &Worker, is_usable: bool) {
        if worker.flaw().is_none() && lock(&self.source).as_ref() != worker.source() {
            *lock(&self.source) = worker.source().cloned();
        }
        let finding = worker.flaw().map(|flaw| {
            let consequence = match flaw {
                _ if is_usable => "the last version that loaded is in use",
                Error::Absent(_) => "jobs are accepted without it",
                _ => "jobs are refused until it is mended",
            };
            Finding { is_problem: !matches!(flaw, Error::Absent(_)), text: format!("{flaw}; {consequence}.") }
        });
        let mut known = lock(&self.flaw);
        finding.iter().filter(|_| finding != *known).for_each(|finding| warn!("{}", finding.text));
        *known = finding;
    }

    async fn seat(&self) -> OwnedMutexGuard<Option<Worker>> {
        let mut seats = self.seats.iter().cycle();
        loop {
            if let Some(seat) = seats.next()
                && let Ok(seat) = timeout(TURN, seat.clone().lock_owned()).await
            {
                return seat;
            }
        }
    }
}

fn call(worker: &mut Worker, session: &mut Session, patience: Duration) -> Result<(), Failure> {
    let shared = session.shared.clone();
    let loaded = worker.load(session, patience);
    shared.submit_script.note_flaw(worker, loaded.is_ok());
    let (job, uid) = (Value::object("job"), session.review.caller.identity.uid.into());
    let (function, arguments) = match session.record {
        None => ("slurm_job_submit", vec![job, Value::collection("partitions"), uid]),
        Some(_) => ("slurm_job_modify", vec![job, Value::object("record"), Value::collection("partitions"), uid]),
    };
    match loaded.and_then(|()| worker.call_with(session, function, arguments, patience)) {
        Ok(results) => match results.first().and_then(Value::number).unwrap_or_default() as i64 {
            0 => Ok(()),
            code if session.review.notes.is_empty() => Err(refusal(code, format!("the site's {FILE} refused it"))),
            code => Err(refusal(code, "")),
        },
        Err(Error::Absent(_)) => Ok(()),
        // Slurm lets the job through, and sites' scripts have come to rely on that.
        Err(error @ (Error::Raised(_) | Error::Missing { .. })) => {
            session.report(format!("{FILE} did not finish: {error}"));
            Ok(())
        }
        Err(error) => {
            if worker.source().is_some() {
                shared.submit_script.note_trouble(&error.to_string());
            }
            Err(Code::Other.because(format!("{error}. Nothing was done; tell an administrator")))
        }
    }
}

fn patience(config: &Config) -> Duration {
    Duration::from_secs(config.filters.seconds.into())
}

/// SlurmUser, if this process can become that.
fn user(config: &Config) -> Option<(u32, u32)> {
    let user = config.slurm_user.as_deref().filter(|_| users::own_uid() == 0).and_then(users::by_name)?;
    (user.uid != 0).then_some((user.uid, user.gid))
}
