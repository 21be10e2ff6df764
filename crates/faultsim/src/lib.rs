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

pub use trace::Marks;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Write down everything that happens.
    pub trace: bool,
    /// The disk loses commits that it has acknowledged. No controller survives that, so the checkers must object.
    pub lying_disk: bool,
}

/// What one seed came to.
#[derive(Debug, PartialEq)]
pub struct Run {
    pub violation: Option<Violation>,
    pub marks: Marks,
    /// Empty unless it was asked for.
    pub trace: String,
}

#[derive(Debug, PartialEq)]
pub struct Violation {
    pub seed: u64,
    /// Seconds into the run.
    pub time: f64,
    pub message: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, time, message } = self;
        write!(f, "seed {seed}, at {time:.3} s: {message}")
    }
}

pub fn run(seed: u64, options: Options) -> Run {
    let mut world = world::World::new(seed, options);
    let violation = catch_unwind(AssertUnwindSafe(|| world.run())).err().map(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Violation { seed, time: world.agenda.elapsed(), message: message.unwrap_or("a panic").to_owned() }
    });
    Run { violation, marks: world.marks, trace: world.trace.unwrap_or_default() }
}
