//! The strings that Slurm gives a filter for options, set or not.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use drover_getopt::{Table, Takes};
use drover_lua::Value;
use drover_model::text::{gres, size, time};
use drover_model::{GresScope, UNLIMITED};

use crate::job_options::Component;
use crate::{salloc, sbatch, srun};

/// How Slurm spells `--mem=0`.
pub const ALL_MEMORY: &str = "0?";

/// What these read as while they are not set. A flag reads as `unset`, and the rest as `nil`.
const UNSET: [(&str, &str); 9] = [
    ("-2", "cores-per-socket kill-on-bad-exit nice ntasks-per-core ntasks-per-gpu ntasks-per-node ntasks-per-socket"),
    ("-2", "relative sockets-per-node threads-per-core"),
    ("-1", "mincpus"),
    ("0", "cpus-per-gpu cpus-per-task immediate priority quiet verbose"),
    ("1", "ntasks"),
    ("1-0", "nodes"),
    ("Unknown", "begin deadline"),
    ("NONE", "mail-type"),
    ("unset", "core-spec exclusive extra-node-info gres-flags no-kill pty requeue switches thread-spec"),
];

fn unset_text(long: &str) -> Option<&'static str> {
    UNSET.iter().find(|(_, names)| names.split(' ').any(|name| name == long)).map(|(text, _)| *text)
}

/// A script may write back what it read. One task is a real request, though.
pub fn is_unset_text(long: &str, value: &OsStr) -> bool {
    !["ntasks", "priority"].contains(&long) && unset_text(long).is_some_and(|text| value == text)
}

pub fn is_known(name: &str) -> bool {
    fn has<K: Copy>(table: &Table<K>, name: &str) -> bool {
        table.options().any(|option| option.long_names().any(|long| long == name))
    }
    has(&sbatch::TABLE, name) || has(&salloc::TABLE, name) || has(&srun::TABLE, name)
}

pub fn unset<K: Copy>(table: &'static Table<K>) -> impl Iterator<Item = (&'static str, Value)> {
    table.options().map(|option| {
        let value = match option.long {
            "chdir" if table.command != "salloc" => {
                std::env::current_dir().ok().map(|path| path.as_os_str().as_bytes().to_vec()).into()
            }
            long => unset_text(long).or((option.takes == Takes::Nothing).then_some("unset")).into(),
        };
        (option.long, value)
    })
}

pub fn given<T>(component: &Component<T>) -> impl Iterator<Item = (&'static str, Value)> {
    component.in_force().map(|(long, value)| {
        let text = value.and_then(OsStr::to_str).unwrap_or_default();
        let usual = match long {
            "time" | "time-min" => {
                time::parse_limit(text).ok().map(|it| time::format_limit(if it == 0 { UNLIMITED } else { it }))
            }
            "mem" | "mem-per-cpu" | "mem-per-gpu" | "tmp" => size::parse_mib(text).ok().map(memory),
            "gres" => gres::parse(text, GresScope::Node).ok().filter(|list| !list.is_empty()).map(|_| {
                let prefixed = |item: &str| format!("gres/{}", item.trim_start_matches("gres/"));
                text.split(',').map(prefixed).collect::<Vec<_>>().join(",")
            }),
            "mail-type" if !component.job.request.mail_types.is_empty() => {
                Some(component.job.request.mail_types.join(","))
            }
            "exclusive" if value.is_none() => Some(long.to_owned()),
            "oversubscribe" => Some(long.to_owned()),
            "nice" => Some(component.job.request.nice.to_string()),
            "immediate" | "kill-on-bad-exit" | "quiet" | "verbose" if value.is_none() => Some("1".to_owned()),
            _ => None,
        };
        (long, usual.map_or_else(|| value.map_or(&b"set"[..], OsStr::as_bytes).into(), Value::from))
    })
}

fn memory(mib: u64) -> String {
    if mib == 0 { ALL_MEMORY.to_owned() } else { size::format_mib(mib) }
}
