//! Which jobs may preempt which, and how.

use std::cmp::Reverse;

use drover_config::PreemptBasis;
use drover_model::{Job, PreemptMode, Qos, Timestamp};

use crate::queue::Fit;
use crate::state::Site;

fn qos<'a>(site: &'a Site, job: &Job) -> Option<&'a Qos> {
    site.accounts.qos(job.request.qos_id).or_else(|| site.accounts.qos_named(&job.request.qos))
}

fn by_qos(site: &Site) -> bool {
    site.config.preemption.basis == Some(PreemptBasis::Qos)
}

/// How `job` may preempt `victim`, if it may.
pub(super) fn mode(site: &Site, job: &Job, fit: &Fit, victim: &Job) -> Option<PreemptMode> {
    let settings = &site.config.preemption;
    let partition = site.partition(&victim.status.partition)?;
    let own_mode = partition.preempt_mode.map(|_| partition.preempt_mode());
    let mode = match settings.basis? {
        PreemptBasis::Partition => (fit.tier > partition.priority_tier).then_some(own_mode)?,
        PreemptBasis::Qos => {
            let (ours, theirs) = (qos(site, job)?, qos(site, victim)?);
            let has = |word: &str| theirs.preempt_modes.iter().any(|it| it == word);
            let is_same = ours.id == theirs.id;
            let is_lesser =
                crate::queue::shown_priority(site, fit, job, victim.status.start_time?) > victim.status.priority;
            if own_mode == Some(PreemptMode::Off)
                || !if is_same {
                    is_lesser && (settings.within_qos || has("within"))
                } else {
                    ours.preempts.contains(&theirs.id)
                }
            {
                return None;
            }
            let modes =
                [("suspend", PreemptMode::Suspend), ("requeue", PreemptMode::Requeue), ("cancel", PreemptMode::Cancel)];
            modes.into_iter().find(|(word, _)| has(word)).map(|(_, mode)| mode)
        }
    };
    // The parts of a heterogeneous job cannot be taken one at a time.
    Some(mode.unwrap_or(settings.mode)).filter(|mode| *mode != PreemptMode::Off && victim.status.het.is_none())
}

/// The least goes first.
pub(super) fn worth(site: &Site, job: &Job) -> (u32, Reverse<Timestamp>, u32, Reverse<Timestamp>) {
    let rank = if by_qos(site) {
        qos(site, job).map(|qos| qos.priority)
    } else {
        site.partition(&job.status.partition).map(|partition| partition.priority_tier)
    };
    let start = job.status.start_time.unwrap_or_default();
    let youth = if site.config.preemption.youngest_first { start } else { 0 };
    (rank.unwrap_or_default(), Reverse(youth), job.node_count(), Reverse(start))
}

/// PreemptExemptTime, which does not hold off a suspension.
pub(super) fn exempt_until(site: &Site, job: &Job, mode: PreemptMode) -> Option<Timestamp> {
    let seconds =
        qos(site, job).and_then(|qos| qos.preempt_exempt_seconds).unwrap_or(site.config.preemption.exempt_seconds);
    job.status.start_time.filter(|_| mode != PreemptMode::Suspend).map(|start| start + i64::from(seconds))
}

pub(super) fn grace_seconds(site: &Site, job: &Job) -> u32 {
    let of_partition = || site.partition(&job.status.partition).map(|partition| partition.grace_seconds);
    if by_qos(site) { qos(site, job).map(|qos| qos.grace_seconds) } else { of_partition() }.unwrap_or_default()
}
