//! Resource limits, by the name after `RLIMIT_`.

use rustix::process::{Resource, getrlimit};

/// The limits that Slurm can carry from a submitter to a job.
const PROPAGATED: [(&str, Resource); 10] = [
    ("CPU", Resource::Cpu),
    ("FSIZE", Resource::Fsize),
    ("DATA", Resource::Data),
    ("STACK", Resource::Stack),
    ("CORE", Resource::Core),
    ("RSS", Resource::Rss),
    ("NPROC", Resource::Nproc),
    ("NOFILE", Resource::Nofile),
    ("MEMLOCK", Resource::Memlock),
    ("AS", Resource::As),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    PROPAGATED.iter().map(|&(name, _)| name)
}

pub fn by_name(name: &str) -> Option<Resource> {
    PROPAGATED.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, resource)| resource)
}

/// Each of this process's soft limits. `None` is unlimited.
pub fn soft_limits() -> impl Iterator<Item = (&'static str, Option<u64>)> {
    PROPAGATED.iter().map(|&(name, resource)| (name, getrlimit(resource).current))
}
