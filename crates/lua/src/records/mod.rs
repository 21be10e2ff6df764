//! Jobs, partitions and reservations, with the names and types that Slurm gives a script.

mod description;
mod job;
mod request;
mod site;
#[cfg(test)]
mod tests;
mod writing;

pub use description::Description;
pub use job::{job_field, job_info};
pub use site::{partition_field, reservation_field};

/// The bits of `mail_type`: Drover's word, the constant, and its value.
pub(crate) const MAIL_FLAGS: &[(&str, &str, i64)] = &[
    ("ARRAY_TASKS", "MAIL_ARRAY_TASKS", 0x200),
    ("INVALID_DEPEND", "MAIL_INVALID_DEPEND", 0x400),
    ("BEGIN", "MAIL_JOB_BEGIN", 0x1),
    ("END", "MAIL_JOB_END", 0x2),
    ("FAIL", "MAIL_JOB_FAIL", 0x4),
    ("REQUEUE", "MAIL_JOB_REQUEUE", 0x8),
    ("STAGE_OUT", "MAIL_JOB_STAGE_OUT", 0x100),
    ("TIME_LIMIT_50", "MAIL_JOB_TIME50", 0x80),
    ("TIME_LIMIT_80", "MAIL_JOB_TIME80", 0x40),
    ("TIME_LIMIT_90", "MAIL_JOB_TIME90", 0x20),
    ("TIME_LIMIT", "MAIL_JOB_TIME100", 0x10),
];

const KILL_INV_DEP: i64 = 0x1;
const NO_KILL_INV_DEP: i64 = 0x2;
const SPREAD_JOB: i64 = 0x100;
const USE_MIN_NODES: i64 = 0x200;
const JOB_NTASKS_SET: i64 = 0x4000;
const JOB_CPUS_SET: i64 = 0x8000;

/// The bits of `bitflags`.
pub(crate) const JOB_FLAGS: &[(&str, i64)] = &[
    ("KILL_INV_DEP", KILL_INV_DEP),
    ("NO_KILL_INV_DEP", NO_KILL_INV_DEP),
    ("GRES_ENFORCE_BIND", 0x10),
    ("SPREAD_JOB", SPREAD_JOB),
    ("USE_MIN_NODES", USE_MIN_NODES),
    ("JOB_NTASKS_SET", JOB_NTASKS_SET),
    ("JOB_CPUS_SET", JOB_CPUS_SET),
    ("GRES_DISABLE_BIND", 0x8_0000),
];
