//! `drover history`: what the record of an attempt implies, in order with what was noted in it.

use drover_model::text::time::format_short_duration;
use drover_model::{Happening, Job, JobKind, JobState, Timestamp};
use drover_wire::command::HistoryEntry;

use super::View;
use super::why::fate;

impl View {
    /// Oldest first. `records` are the attempts of a job, its components or its tasks.
    pub fn history(records: &mut [Job]) -> Vec<HistoryEntry> {
        records.sort_by_key(|job| (job.status.attempt, job.id()));
        let mut entries: Vec<_> =
            records.first().filter(|job| job.status.attempt == 0).map(submission).into_iter().collect();
        records.iter().for_each(|job| tell(job, &mut entries));
        entries.sort_by_key(|entry| entry.time);
        entries
    }
}

fn submission(job: &Job) -> HistoryEntry {
    let request = &job.request;
    let kind = match request.kind() {
        _ if job.status.array.is_some() => "an array",
        JobKind::Batch => "a batch job",
        JobKind::OneStep => "a job of one step",
        _ => "an allocation",
    };
    let held = if request.hold { ", held" } else { "" };
    let text = format!("submitted as {kind}{held}");
    HistoryEntry {
        job: job.submitted_id().to_string(),
        attempt: 0,
        time: job.status.submit_time,
        uid: Some(request.uid()),
        text,
    }
}

fn tell(job: &Job, entries: &mut Vec<HistoryEntry>) {
    let (status, label) = (&job.status, job.label());
    let mut add = |time: Timestamp, uid: Option<u32>, text: String| {
        entries.push(HistoryEntry { job: label.clone(), attempt: status.attempt, time, uid, text });
    };
    let noted = |test: fn(JobState) -> bool| status.history.iter().filter(move |it| test(it.state())).flat_map(lines);
    if status.attempt > 0 {
        add(status.submit_time, None, format!("back in the queue, for attempt {}", status.attempt + 1));
    }
    let before_launch = |state| matches!(state, JobState::Pending | JobState::Configuring);
    noted(before_launch).for_each(|(time, uid, text)| add(time, uid, text));
    if let Some(start) = status.start_time.filter(|_| job.has_launched()) {
        add(start, None, format!("started on {}", job.node_list()));
    }
    noted(|state| matches!(state, JobState::Running | JobState::Suspended))
        .for_each(|(time, uid, text)| add(time, uid, text));
    if let Some(preemption) = status.preemption.filter(|it| it.deadline > it.time) {
        add(preemption.time, None, format!("given notice of preemption by job {}", preemption.by));
    }
    if let Some(end) = status.end_time.filter(|_| status.state().has_ended()) {
        let fate = fate(job, &format_short_duration(job.elapsed(end)));
        add(end, status.cancelled_by, format!("ended as {}: it {fate}", status.state().name()));
    }
    noted(JobState::has_ended).for_each(|(time, uid, text)| add(time, uid, text));
}

fn lines(it: &Happening) -> impl Iterator<Item = (Timestamp, Option<u32>, String)> {
    let gap = (it.dropped > 0).then(|| (it.time, None, format!("({} more entries were not kept)", it.dropped)));
    std::iter::once((it.time, it.uid, it.text.clone())).chain(gap)
}
