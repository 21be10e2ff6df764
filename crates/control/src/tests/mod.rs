//! Tests drive `Control` through `Cluster`, which checks the invariants after every event.

mod accounts;
mod allocations;
mod backfill;
mod buffers;
mod cluster;
mod commands;
mod dependencies;
mod faults;
mod gates;
mod histories;
mod mail;
mod pace;
mod policy;
mod power;
mod preemption;
mod reservations;
mod scheduling;
mod srun;
mod steps;
