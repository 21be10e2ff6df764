//! What a job inherits from the process that submits it: variables, umask and limits.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use drover_model::{Payload, ResourceLimit};

use super::JobOptions;
use crate::common::{Error, Result};

/// Only the command sets these, so it is the command that keeps another job's from being inherited.
pub const OF_ENCLOSING_JOB: [&str; 2] = ["SLURM_DIST_PLANESIZE", "SLURM_GPUS_PER_NODE"];

type Variables = BTreeMap<Vec<u8>, Vec<u8>>;

impl JobOptions {
    /// A payload that lacks only its script and arguments. `own` is this process's environment.
    pub fn payload(&self, own: impl Iterator<Item = (OsString, OsString)>) -> Result<Payload> {
        let mut own: Variables = own.map(|(name, value)| (name.into_vec(), value.into_vec())).collect();
        if own.contains_key(&b"SLURM_JOB_ID"[..]) {
            own.retain(|name, value| !drover_pmi::variables::belongs_to_a_rank(name, value));
        }
        // Within a step it only tells of the umask that the step began with.
        let chosen = own.get(&b"SLURM_UMASK"[..]).filter(|_| !own.contains_key(&b"SLURM_STEP_ID"[..]));
        let umask = match (self.umask, chosen) {
            (Some(umask), _) => umask,
            (None, Some(text)) => parse_umask(&String::from_utf8_lossy(text))?,
            (None, None) => drover_sys::umask(),
        };
        let inherited = self.environment.as_ref().map_or(own, |file| {
            let entries = file.split(|byte| *byte == 0).filter_map(split_entry);
            entries.map(|(name, value)| (name.to_vec(), value.to_vec())).collect()
        });
        let export = self.export.as_ref().map(|list| list.as_bytes()).filter(|list| !list.is_empty());
        let items = export.map_or_else(|| vec![&b"ALL"[..]], split_list);
        let has = |word: &str| items.iter().any(|item| item.eq_ignore_ascii_case(word.as_bytes()));
        let mut variables = select(inherited, &items, has("ALL"));
        if !self.is_for_step && variables.contains_key(&b"SLURM_JOB_ID"[..]) {
            variables.retain(|name, _| !OF_ENCLOSING_JOB.iter().any(|stale| stale.as_bytes() == name));
        }
        let login_environment = !has("NIL") && (self.login_environment || !has("ALL"));

        let mut set = |name: &str, value: &[u8]| variables.insert(name.into(), value.into());
        for (name, value) in &self.for_steps {
            set(name, value.as_bytes());
        }
        if let Some(list) = export {
            set("SLURM_EXPORT_ENV", list);
        }
        set("SLURM_PRIO_PROCESS", rustix::process::getpriority_process(None).unwrap_or(0).to_string().as_bytes());

        let limits = drover_sys::limits::soft_limits()
            .filter(|(name, _)| self.propagate.as_ref().is_none_or(|chosen| chosen.contains(name)))
            .map(|(name, soft)| ResourceLimit { name: name.to_owned(), soft });
        Ok(Payload {
            environment: variables.into_iter().map(|(name, value)| [name, value].join(&b'=')).collect(),
            umask,
            limits: limits.collect(),
            limits_chosen: self.propagate.is_some(),
            login_environment,
            ..Payload::default()
        })
    }
}

pub fn parse_umask(text: &str) -> Result<u32> {
    let umask = u32::from_str_radix(text, 8).ok().filter(|umask| *umask <= 0o777);
    umask.ok_or_else(|| Error::new("Invalid umask", format_args!("{text:?} is not an octal number up to 0777")))
}

/// The variables that the items of `--export` pick from `inherited` or assign. Slurm's own always pass.
fn select(mut inherited: Variables, items: &[&[u8]], all: bool) -> Variables {
    inherited.retain(|name, _| all || name.starts_with(b"SLURM_") || items.contains(&name.as_slice()));
    let assigned = items.iter().copied().filter_map(split_entry);
    inherited.extend(assigned.map(|(name, value)| (name.to_vec(), value.to_vec())));
    inherited
}

pub fn split_entry(entry: &[u8]) -> Option<(&[u8], &[u8])> {
    let position = entry.iter().position(|byte| *byte == b'=').filter(|position| *position > 0)?;
    Some((&entry[..position], &entry[position + 1..]))
}

/// Splits at the commas that are outside quotes. The quotes stay in the value, as in Slurm.
fn split_list(list: &[u8]) -> Vec<&[u8]> {
    let mut quote = None;
    let items = list.split(|byte| {
        match (quote, *byte) {
            (None, b'"' | b'\'') => quote = Some(*byte),
            (Some(open), close) if open == close => quote = None,
            _ => {}
        }
        quote.is_none() && *byte == b','
    });
    items.collect()
}
