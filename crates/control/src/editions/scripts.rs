//! The scripts whose steps another edition would change. Cloning the table is cheap, and its size is bounded.

use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

use drover_model::{Edition, Job, JobKind, ScriptDifferences, StepDifference, StepResult, Timestamp};
use drover_wire::command::{EditionQuery, EditionReport};
use imbl::{OrdMap, OrdSet};

use crate::Caller;

/// Beyond these, the script that ran longest ago is forgotten.
const MOST_SCRIPTS: usize = 20_000;
const MOST_SCRIPTS_PER_USER: usize = 200;
/// For each script and edition.
const MOST_DIFFERENCES: usize = 4;
const MOST_COMMAND_BYTES: usize = 200;
const SCRIPTS_PER_PAGE: usize = 100;

type Key = (u32, String);

#[derive(Clone, Default)]
pub(crate) struct Scripts {
    records: OrdMap<Key, Arc<ScriptDifferences>>,
    by_age: OrdSet<(Timestamp, Key)>,
}

/// One step.
pub(super) struct Seen<'a> {
    pub job: &'a Job,
    pub command: &'a str,
    pub got: StepResult,
    pub differences: &'a [(Edition, StepResult)],
}

fn key_of(job: &Job) -> Key {
    let request = &job.request;
    let script = match request.kind() {
        JobKind::Batch if !request.command.is_empty() => request.command.clone(),
        // Such scripts have no path to tell them apart.
        JobKind::Batch => format!("sbatch job {:?} ({:08x})", request.name, request.script_digest as u32),
        JobKind::OneStep => format!("srun job {:?}", request.name),
        // Most have the same name.
        JobKind::Attended if !request.submit_line.is_empty() => request.submit_line.clone(),
        JobKind::Attended | JobKind::Unattended => format!("salloc job {:?}", request.name),
    };
    (request.uid(), script)
}

impl Scripts {
    pub(super) fn restore(records: Vec<ScriptDifferences>) -> Self {
        let mut scripts = Self::default();
        records.into_iter().for_each(|record| drop(scripts.put(record)));
        scripts
    }

    /// Returns the records to store. A step that shows nothing new for its job changes none.
    pub(super) fn note(
        &mut self,
        seen: &Seen,
        now: Timestamp,
        options: impl Fn(Edition) -> String,
    ) -> Vec<Arc<ScriptDifferences>> {
        let (key, request, id) = (key_of(seen.job), &seen.job.request, seen.job.id());
        let holds = |old: &ScriptDifferences| {
            (old.digest, &old.edition, old.edition_is_chosen)
                == (request.script_digest, &request.edition, request.edition_is_chosen)
        };
        let old = self.records.get(&key);
        let kept = old.filter(|old| holds(old));
        let is_same = |it: &StepDifference, (edition, would_get): &(Edition, StepResult)| {
            it.edition == edition.name() && it.got == Some(seen.got) && it.would_get == Some(*would_get)
        };
        // The entry that is the same, or else a new one, or else that of the oldest job, if it is older than this one.
        let slot = |known: &[StepDifference], difference: &(Edition, StepResult)| {
            let alike = || known.iter().enumerate().filter(|(_, it)| it.edition == difference.0.name());
            match alike().find(|(_, it)| is_same(it, difference)) {
                None if alike().count() < MOST_DIFFERENCES => Some(known.len()),
                same => same.or(alike().min_by_key(|(_, it)| it.job)).filter(|(_, it)| it.job < id).map(|it| it.0),
            }
        };
        let is_news = match (old, kept) {
            (None, _) => !seen.differences.is_empty(),
            // An earlier job may still be running an earlier text.
            (Some(old), None) => old.last_job < id,
            (_, Some(old)) => {
                old.last_job < id || seen.differences.iter().any(|it| slot(&old.differences, it).is_some())
            }
        };
        if !is_news {
            return Vec::new();
        }
        let mut known = kept.map(|old| old.differences.clone()).unwrap_or_default();
        for difference in seen.differences {
            let Some(at) = slot(&known, difference) else { continue };
            let same = known.get(at).filter(|it| is_same(it, difference));
            let entry = StepDifference {
                edition: difference.0.name().to_owned(),
                got: Some(seen.got),
                would_get: Some(difference.1),
                options: same.map_or_else(|| options(difference.0), |it| it.options.clone()),
                command: seen.command[..seen.command.floor_char_boundary(MOST_COMMAND_BYTES)].to_owned(),
                job: id,
            };
            if at < known.len() { known[at] = entry } else { known.push(entry) }
        }
        let record = ScriptDifferences {
            uid: key.0,
            script: key.1,
            user_name: request.user_name.clone(),
            digest: request.script_digest,
            edition: request.edition.clone(),
            edition_is_chosen: request.edition_is_chosen,
            last_job: old.map_or(id, |old| old.last_job.max(id)),
            last_run: now,
            differences: known,
        };
        let is_new = old.is_none();
        let forgotten = if is_new { self.make_room(record.uid) } else { None };
        forgotten.into_iter().chain([self.put(record)]).collect()
    }

    fn make_room(&mut self, uid: u32) -> Option<Arc<ScriptDifferences>> {
        let own = || self.records.range((uid, String::new())..).take_while(|((owner, _), _)| *owner == uid);
        let (uid, script) = if own().count() >= MOST_SCRIPTS_PER_USER {
            own().min_by_key(|(_, record)| (record.last_run, record.last_job))?.0.clone()
        } else {
            self.by_age.get_min().filter(|_| self.records.len() >= MOST_SCRIPTS)?.1.clone()
        };
        Some(self.put(ScriptDifferences { uid, script, ..ScriptDifferences::default() }))
    }

    fn put(&mut self, record: ScriptDifferences) -> Arc<ScriptDifferences> {
        let (key, record) = ((record.uid, record.script.clone()), Arc::new(record));
        if let Some(old) = self.records.remove(&key) {
            self.by_age.remove(&(old.last_run, key.clone()));
        }
        if !record.differences.is_empty() {
            self.by_age.insert((record.last_run, key.clone()));
            self.records.insert(key, record.clone());
        }
        record
    }

    /// The next scripts that `to` would change, of those that `caller` may see.
    pub fn page(&self, query: &EditionQuery, to: Edition, caller: &Caller) -> EditionReport {
        let after = (query.after_uid, query.after_script.clone());
        let records = self.records.range((Excluded(after), Unbounded)).map(|(_, record)| record);
        let affected = records.filter(|it| caller.is_admin || it.uid == caller.identity.uid).filter_map(|record| {
            let differences = record.differences.iter().filter(|it| it.edition == to.canonical().name());
            let differences: Vec<_> = differences.cloned().collect();
            (!differences.is_empty()).then(|| ScriptDifferences { differences, ..ScriptDifferences::clone(record) })
        });
        EditionReport { scripts: affected.take(SCRIPTS_PER_PAGE).collect() }
    }
}
