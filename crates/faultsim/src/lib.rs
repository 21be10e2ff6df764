//! The fault simulator: the real `control` and `node`, run from one seed on a fake clock, network and disk.
//!
//! `world` stands in for the daemons and what lies between them, `workload` and `faults` decide what happens to them,
//! and `promises` judges from what reached the disk and the machines. A broken promise is a panic.

mod agenda;
mod dice;
mod faults;
mod promises;
mod site;
mod trace;
mod workload;
mod world;

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::time::Duration;

pub use trace::Marks;

/// A seed takes milliseconds.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Write down everything that happens.
    pub trace: bool,
    /// The disk loses commits that it has acknowledged. No controller survives that, so the checkers must object.
    pub lying_disk: bool,
}

/// What one seed came to.
#[derive(Debug, Default, PartialEq)]
pub struct Run {
    pub violation: Option<Violation>,
    pub marks: Marks,
    /// Empty unless it was asked for.
    pub trace: String,
}

#[derive(Debug, PartialEq)]
pub struct Violation {
    pub seed: u64,
    pub message: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "seed {}, {}", self.seed, self.message)
    }
}

pub fn run(seed: u64, options: Options) -> Run {
    let mut world = world::World::new(seed, options);
    let violation = catch_unwind(AssertUnwindSafe(|| world.run())).err().map(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Violation { seed, message: format!("at {:.3} s: {}", world.agenda.elapsed(), message.unwrap_or("a panic")) }
    });
    Run { violation, marks: world.marks, trace: world.trace.unwrap_or_default() }
}

/// Runs the seeds in turn on another thread, so that one in which a state machine never returns is named too.
/// That one is the last.
pub fn run_each(
    seeds: impl Iterator<Item = u64> + Clone + Send + 'static,
    options: Options,
) -> impl Iterator<Item = Run> {
    let ((sender, runs), all) = (mpsc::sync_channel(64), seeds.clone());
    let work = move || all.map(|seed| run(seed, options)).try_for_each(|run| sender.send(run).ok());
    std::thread::Builder::new().spawn(work).expect("a thread can be started");
    let mut hangs = false;
    seeds.map_while(move |seed| {
        let run = (!hangs).then(|| runs.recv_timeout(PATIENCE))?;
        hangs = run.is_err();
        let violation = || Some(Violation { seed, message: "in which control or node never returns".to_owned() });
        Some(run.unwrap_or_else(|_| Run { violation: violation(), ..Run::default() }))
    })
}
