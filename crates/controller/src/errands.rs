//! The programs that `control` asks for. Each runs on a thread of its own, and its result goes back as an event.

use std::collections::HashMap;
use std::io::Write;
use std::os::unix::fs::fchown;
use std::sync::Arc;

use drover_control::{Errand, Event, Program, ProgramResult};
use drover_sys::site_program::{self, SiteProgram, Stopper, Tracker};
use drover_sys::users;
use tempfile::NamedTempFile;
use tokio::sync::{Semaphore, oneshot};

use crate::owner::Input;
use crate::shared::Shared;

/// Tells a run from an earlier one of the same errand, which was stopped.
pub type Serial = u64;

pub struct Errands {
    tracker: Tracker,
    /// Dropping the sender kills the program.
    running: HashMap<Errand, (Serial, oneshot::Sender<()>)>,
    lanes: HashMap<&'static str, Arc<Semaphore>>,
    next_serial: Serial,
}

impl Errands {
    pub fn new(shared: &Shared) -> Self {
        let config = shared.view().config().clone();
        tokio::task::spawn_blocking(move || {
            crate::site::missing_hooks(&config).for_each(|line| tracing::warn!("{line}"))
        });
        let tracker = Tracker::take_over(shared.dir.run().join("hooks"));
        Self { tracker, running: HashMap::new(), lanes: HashMap::new(), next_serial: 0 }
    }

    /// A `control` that was loaded again asks for programs that are still running, and gets their results.
    pub fn run(&mut self, shared: &Arc<Shared>, errand: Errand, mut program: Program) {
        if self.running.contains_key(&errand) {
            return;
        }
        self.next_serial += 1;
        let (serial, shared, (keep, stopped)) = (self.next_serial, shared.clone(), oneshot::channel());
        let lane = self.lanes.entry(errand.lane()).or_insert_with(|| Semaphore::new(Errand::AT_ONCE).into()).clone();
        self.running.insert(errand.clone(), (serial, keep));
        // A hook runs again after a crash, and two of them must not run at once.
        let tracker = matches!(errand, Errand::Hook { .. }).then(|| self.tracker.clone());
        tokio::spawn(async move {
            program.variables.splice(..0, shared.dir.program_variables(site_program::PATH));
            let user = shared.view().config().slurm_user.clone().filter(|_| !program.as_root);
            let result = run_in_turn(&lane, program, user, tracker, stopped).await.unwrap_or_else(|error| {
                ProgramResult { failure: Some(format!("cannot be run: {error}")), ..ProgramResult::default() }
            });
            shared.tell(Input::ProgramEnded { errand, serial, result }).await;
        });
    }

    pub fn stop(&mut self, errand: &Errand) {
        self.running.remove(errand);
    }

    /// None for a program that was stopped.
    pub fn ended(&mut self, errand: Errand, serial: Serial, result: ProgramResult) -> Option<Event> {
        self.running.get(&errand).filter(|(current, _)| *current == serial)?;
        self.running.remove(&errand);
        Some(Event::ProgramEnded { errand, result })
    }
}

/// Kills the program also when its task is dropped, as the controller stops.
struct Leash(Arc<Stopper>);

impl Drop for Leash {
    fn drop(&mut self) {
        self.0.stop();
    }
}

async fn run_in_turn(
    lane: &Semaphore,
    program: Program,
    user: Option<String>,
    tracker: Option<Tracker>,
    stopped: oneshot::Receiver<()>,
) -> anyhow::Result<ProgramResult> {
    let run = async {
        let _turn = lane.acquire().await?;
        let mut program = program;
        let _file = hand_over_file(&mut program, user.as_deref()).await?;
        let leash = Leash(Arc::new(Stopper::new()?));
        let (stopper, (done, result)) = (leash.0.clone(), oneshot::channel());
        std::thread::Builder::new().name("program".to_owned()).spawn(move || {
            let Program { path, arguments, variables, seconds, .. } = program;
            let uid = user.as_deref().and_then(users::by_name).map(|user| user.uid);
            let (program, stopper) = (SiteProgram { path, arguments, variables, uid, seconds }, Some(&*stopper));
            drop(done.send(tracker.map_or_else(|| program.run(stopper, |_| {}), |it| it.run(&program, stopper))));
        })?;
        let ended = result.await?;
        let [stdout, stderr] = [ended.stdout, ended.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ok(ProgramResult { failure: ended.failure, timed_out: ended.timed_out, stdout, stderr })
    };
    tokio::select! {
        biased;
        _ = stopped => Ok(ProgramResult::default()),
        result = run => result,
    }
}

/// Writes the program's file, if it has one, for its user alone. Dropping the result removes it.
async fn hand_over_file(program: &mut Program, user: Option<&str>) -> anyhow::Result<Option<NamedTempFile>> {
    let Some((variable, text)) = program.file.take() else { return Ok(None) };
    let user = user.filter(|_| users::own_uid() == 0).map(str::to_owned);
    let write = move || -> std::io::Result<_> {
        let mut file = NamedTempFile::with_prefix("drover-")?;
        file.write_all(text.as_bytes())?;
        fchown(&file, user.as_deref().and_then(users::by_name).map(|user| user.uid), None)?;
        Ok(file)
    };
    let file = tokio::task::spawn_blocking(write).await??;
    program.variables.push((variable, file.path().display().to_string()));
    Ok(Some(file))
}
