//! Asking for jobs and steps, and showing them as records or as a document.

use drover_model::{Job, JobFilter, JobRef, JobState};
use drover_wire::command::{ListJobs, SiteFacts};

use super::record::Layout;
use super::{job, last_update, list_nodes};
use crate::common::{Clock, Result};
use crate::json;
use crate::scontrol::jobs::parse_ids;
use crate::scontrol::session::Session;
use crate::site::Site;

pub fn jobs(session: &mut Session, ids: Option<&str>) -> Result {
    let wanted = ids.map_or(Ok(Vec::new()), parse_ids);
    let wanted = wanted.map_err(|failure| session.refusal("scontrol_print_job error", failure))?;
    let (facts, mut jobs) = list_jobs(session, "slurm_load_jobs error", &wanted, JobState::any())?;
    if let [JobRef { tasks: Some(tasks), .. }] = &wanted[..] {
        for waiting in jobs.iter_mut().filter_map(|job| job.status.array.as_mut()?.waiting.as_mut()) {
            *waiting = tasks.split(waiting).0;
        }
    }
    if let Some(style) = session.settings.document {
        let listing = list_nodes(session)?;
        let (site, extras) = (Site::new(&listing), [("last_backfill", json::time(None)), last_update(&facts)]);
        style.print(session.console, "jobs", jobs.iter().map(|job| json::job(job, &site)), &facts.cluster, extras);
        return Ok(());
    }
    let clock = Clock::local();
    let layout = Layout::new(&session.settings, &clock, &facts);
    jobs.iter().for_each(|job| session.console.put(job::job(job, layout)));
    match ids {
        Some(ids) if jobs.is_empty() => session.not_found("Job", ids),
        None if jobs.is_empty() => session.inform("No jobs in the system"),
        _ => {}
    }
    Ok(())
}

pub fn steps(session: &mut Session, id: Option<&str>) -> Result {
    const CONTEXT: &str = "slurm_get_job_steps error";
    let wanted = id.map(str::parse::<JobRef>).transpose().map_err(|failure| session.refusal(CONTEXT, failure))?;
    let step_id = wanted.as_ref().and_then(|wanted| wanted.step);
    let job = wanted.map(|wanted| JobRef { step: None, ..wanted });
    let under_way = [JobState::Running, JobState::Suspended, JobState::Completing];
    let query = ListJobs { with_steps: true, estimate_starts: false, ..query(session, job.as_slice(), under_way) };
    let (facts, jobs) = session.client()?.jobs(query).map_err(|failure| session.refusal(CONTEXT, failure))?;
    let steps = jobs.iter().flat_map(|job| job.live_steps().into_iter().map(move |step| (job, step)));
    let steps: Vec<_> = steps.filter(|(_, step)| step_id.is_none_or(|id| id == step.id)).collect();
    if let Some(style) = session.settings.document {
        let listing = list_nodes(session)?;
        let site = Site::new(&listing);
        let items = steps.iter().map(|(job, step)| json::step(job, step, &site));
        style.print(session.console, "steps", items, &facts.cluster, [last_update(&facts)]);
        return Ok(());
    }
    let clock = Clock::local();
    let layout = Layout::new(&session.settings, &clock, &facts);
    steps.iter().for_each(|(job, step)| session.console.put(job::step(job, step, layout)));
    match id {
        Some(id) if steps.is_empty() => session.not_found("Job step", id),
        None if steps.is_empty() => session.inform("No job steps in the system"),
        _ => {}
    }
    Ok(())
}

fn list_jobs(
    session: &Session,
    context: &str,
    ids: &[JobRef],
    states: impl IntoIterator<Item = JobState>,
) -> Result<(SiteFacts, Vec<Job>)> {
    session.client()?.jobs(query(session, ids, states)).map_err(|failure| session.refusal(context, failure))
}

fn query(session: &Session, ids: &[JobRef], states: impl IntoIterator<Item = JobState>) -> ListJobs {
    let filter = JobFilter { states: states.into_iter().map(i32::from).collect(), ..JobFilter::of(ids.to_vec()) };
    let named = !ids.is_empty();
    ListJobs {
        filter: Some(filter),
        estimate_starts: true,
        hidden: session.settings.all || named,
        ..ListJobs::default()
    }
}
