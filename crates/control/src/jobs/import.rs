//! Jobs and usage from Slurm. A job keeps its id, and one that is here already is not taken again.

use std::collections::BTreeMap;
use std::sync::Arc;

use drover_model::{Accounts, ArchivedJob, Code, Failure, Hold, Job, JobId, JobState, JobStatus, Payer, StepRecord};
use drover_wire::command::{Acted, ImportedUsage, Reply, reply};

use crate::{Arrivals, Caller, Control};

/// Stands for all the users whom an account no longer has, since Slurm keeps only their sum.
const FORMER_USERS: &str = "former-users";

/// The attempts under each id.
type Known = BTreeMap<JobId, BTreeMap<u32, Job>>;

impl Control {
    pub(crate) fn import(&mut self, Arrivals { import, owner, stored }: Arrivals) -> Result<Reply, Failure> {
        self.reserve_ids_below(import.next_job);
        let mut known = Known::new();
        let queued = import.ended.iter().chain(&import.waiting).filter_map(|job| self.jobs.read(id_of(job)));
        for job in stored.into_iter().chain(queued.map(Arc::unwrap_or_clone)) {
            known.entry(job.id()).or_default().insert(job.status.attempt, job);
        }
        let (mut accounts, mut outcomes) = (self.site.accounts.clone(), Vec::new());
        for job in import.ended {
            outcomes.push(self.import_ended(job, &mut known, &mut accounts));
        }
        let usage: Vec<_> = import.usage.into_iter().filter_map(|it| self.payer_of(it, &mut accounts)).collect();
        if !Arc::ptr_eq(&accounts, &self.site.accounts) {
            self.adopt_accounts(accounts);
        }
        if !usage.is_empty() {
            self.import_usage(usage);
        }
        outcomes.extend(owner.map(|owner| self.import_waiting(&owner, import.waiting, &known)));
        let changed = outcomes.iter().filter(|outcome| matches!(outcome, Ok(true))).count() as u32;
        let failures = outcomes.into_iter().filter_map(Result::err).collect();
        Ok(reply::Body::Acted(Acted { changed, failures }).into())
    }

    fn reserve_ids_below(&mut self, next: JobId) {
        if next > self.counters.next_job {
            self.counters.next_job = next;
            self.out.changes.counters = Some(self.counters);
        }
    }

    /// Returns whether it was new.
    fn import_ended(
        &mut self,
        job: ArchivedJob,
        known: &mut Known,
        accounts: &mut Arc<Accounts>,
    ) -> Result<bool, Failure> {
        let (mut request, mut status) = (job.request.unwrap_or_default(), job.status.unwrap_or_default());
        if !status.state().has_ended() || !job.steps.iter().all(StepRecord::has_ended) {
            return Err(Code::Protocol.because(format!("job {} has not ended", status.id)));
        }
        let Some(attempt) = attempt_for(&status, known)? else { return Ok(false) };
        (status.attempt, status.steps_made) = (attempt, job.steps.len() as u32);
        self.reserve_ids_below(status.id.saturating_add(1));
        let (account, user_name) = (&request.account, &request.user_name);
        if !account.is_empty() && !user_name.is_empty() {
            request.association_id = self.former_association(accounts, (account, user_name, &status.partition));
        }
        request.qos_id = accounts.qos_named(&request.qos).map_or(0, |qos| qos.id);
        let wckey = accounts.user(user_name).and_then(|user| user.wckey(request.wckey.trim_start_matches('*')));
        request.wckey_id = wckey.map_or(0, |wckey| wckey.id);
        request.migration.get_or_insert_default();

        let steps = job.steps.into_iter().map(|step| Arc::new(StepRecord { job: status.id, attempt, ..step }));
        self.out.changes.steps.extend(steps);
        let copy = self.jobs.read(status.id).filter(|queued| is_untouched(queued));
        // Slurm forgets that a job was an array if none of its tasks started.
        status.array = status.array.take().or_else(|| copy.as_ref()?.status.array.clone());
        let job = Job { request: self.revise(request), status };
        known.entry(job.id()).or_default().insert(attempt, job.clone());
        if copy.is_some() {
            self.put(job);
        } else {
            self.out.jobs_moved = true;
            self.out.changes.jobs.push(job);
        }
        Ok(true)
    }

    /// Returns whether it was new, or has taken the place of an earlier copy.
    fn import_waiting(&mut self, owner: &Caller, mut parts: Vec<ArchivedJob>, known: &Known) -> Result<bool, Failure> {
        let payload = parts.first_mut().and_then(|leader| leader.payload.take()).unwrap_or_default();
        let mut places = Vec::new();
        for (offset, part) in (0..).zip(&parts) {
            let status = part.status.clone().unwrap_or_default();
            if Some(status.id) != id_of(&parts[0]).checked_add(offset) {
                return Err(Code::NotSupported.because("the ids of its components are not consecutive"));
            }
            let Some(attempt) = attempt_for(&status, known)? else { return Ok(false) };
            places.push((JobStatus { attempt, ..status }, part.request.as_ref().and_then(|it| it.migration)));
        }
        // Slurm has allowed its nice value and the like.
        let owner = Caller { has_site_standing: true, is_migrating: true, ..owner.clone() };
        let mut requests: Vec<_> = parts.into_iter().map(|part| part.request.unwrap_or_default()).collect();
        let next = self.counters.next_job;
        let drafted = if let [request] = &mut requests[..] {
            let buffer = self.read_buffer(&owner, request, &payload.script, 0);
            buffer.and_then(|()| Ok(vec![self.draft(&owner, std::mem::take(request), Some(&payload))?]))
        } else {
            self.draft_components(&owner, requests, Some(&payload))
        };
        self.take_back_job_ids(next);
        let (mut jobs, leader) = (drafted?, places[0].0.id);
        for (job, (place, migration)) in jobs.iter_mut().zip(places) {
            self.reserve_ids_below(place.id.saturating_add(1));
            Arc::make_mut(&mut job.request).migration = Some(migration.unwrap_or_default());
            let status = &mut job.status;
            (status.id, status.attempt, status.submit_time) = (place.id, place.attempt, place.submit_time);
            status.set_hold(if place.hold() == Hold::Admin { Hold::Admin } else { Hold::User });
            status.array = place.array;
            status.het.iter_mut().for_each(|het| het.leader = leader);
        }
        self.accept(jobs, Some(Arc::new(payload)), false).map(|_| true)
    }

    fn payer_of(
        &mut self,
        usage: ImportedUsage,
        accounts: &mut Arc<Accounts>,
    ) -> Option<(Payer, BTreeMap<String, f64>)> {
        let ImportedUsage { qos, account, user, partition, seconds } = usage;
        let user = if user.is_empty() { FORMER_USERS } else { &user };
        let payer = if !qos.is_empty() {
            Payer::Qos(accounts.qos_named(&qos)?.id)
        } else if seconds.is_empty() {
            Payer::Association(accounts.past_association_named(&account, user, &partition)?.id)
        } else {
            Payer::Association(self.former_association(accounts, (&account, user, &partition)))
        };
        Some((payer, seconds))
    }
}

fn id_of(job: &ArchivedJob) -> JobId {
    job.status.as_ref().map_or(0, |status| status.id)
}

/// It is a copy of a job that waited in Slurm, and is still held.
fn is_untouched(job: &Job) -> bool {
    job.request.migration.is_some() && job.status.state() == JobState::Pending && job.status.hold() != Hold::None
}

/// The number under which it is to be kept, or `None` if it is here already or has been released here.
fn attempt_for(status: &JobStatus, known: &Known) -> Result<Option<u32>, Failure> {
    let attempts = || known.get(&status.id).into_iter().flat_map(BTreeMap::values);
    if attempts().any(|job| job.request.migration.is_none()) {
        let cause = Code::InvalidJobId.because("Drover has given its id to a job of its own; see --spare-ids");
        return Err(Failure { job: status.id.to_string(), ..cause });
    }
    // A copy that was cancelled here is no record of what became of the job in Slurm.
    let is_discarded = |job: &Job| job.request.migration.is_some_and(|it| it.digest != 0) && !job.has_started();
    let mut finished = attempts().filter(|job| job.is_finished() && !(status.state().has_ended() && is_discarded(job)));
    if finished.any(|job| job.status.submit_time == status.submit_time) {
        return Ok(None);
    }
    Ok(match attempts().next_back() {
        None => Some(0),
        Some(last) if is_untouched(last) => Some(last.status.attempt),
        Some(last) => last.is_finished().then(|| last.status.attempt + 1),
    })
}
