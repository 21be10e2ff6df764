//! Steps, with the test in srun's place too.

mod breaks;
mod client;
mod faults;
mod others;
mod relay;
mod tasks;
