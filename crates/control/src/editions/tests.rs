use std::sync::Arc;

use drover_model::{Edition, Identity, Job, JobRequest, JobStatus, StepResult};
use drover_wire::command::EditionQuery;

use super::scripts::{Scripts, Seen};
use crate::Caller;

/// One step of job `id`, which would get `cpus` under the oldest edition; 0 is what it got. Returns the records written.
fn run(scripts: &mut Scripts, id: u32, (uid, script, text): (u32, &str, u64), cpus: u64) -> usize {
    let owner = Some(Identity { uid, ..Identity::default() });
    let request = JobRequest { owner, command: script.into(), script_digest: text, ..JobRequest::default() };
    let job = Job { request: Arc::new(request), status: JobStatus { id, ..JobStatus::default() } };
    let differences = Vec::from_iter((cpus > 0).then(|| (oldest(), StepResult { cpus, ..StepResult::default() })));
    let seen = Seen { job: &job, command: "srun", got: StepResult::default(), differences: &differences };
    scripts.note(&seen, id.into(), |_| String::new()).len()
}

fn oldest() -> Edition {
    Edition::all().next().expect("an edition")
}

/// Each script with its number of differences.
fn report(scripts: &Scripts, uid: u32) -> Vec<(String, usize)> {
    let identity = Identity { uid, ..Identity::default() };
    let caller = Caller { identity, is_admin: uid == 0, ..Caller::default() };
    let (mut query, mut all) = (EditionQuery::default(), Vec::new());
    loop {
        let page = scripts.page(&query, oldest(), &caller).scripts;
        let Some(last) = page.last() else { return all };
        (query.after_uid, query.after_script) = (last.uid, last.script.clone());
        all.extend(page.into_iter().map(|it| (it.script, it.differences.len())));
    }
}

#[test]
fn a_script_is_listed_until_its_text_changes() {
    let mut scripts = Scripts::default();
    for (why, job, text, cpus, written, listed) in [
        ("no difference", 1, 1, 0, 0, None),
        ("a difference", 2, 1, 1, 1, Some(1)),
        ("the same again in that job", 2, 1, 1, 0, Some(1)),
        ("another step", 2, 1, 2, 1, Some(2)),
        ("a run that shows none", 3, 1, 0, 1, Some(2)),
        ("an earlier job that still runs", 2, 1, 2, 0, Some(2)),
        ("a new text", 4, 2, 1, 1, Some(1)),
        ("while the old one still runs", 3, 1, 2, 0, Some(1)),
        ("a text that is mended", 5, 3, 0, 1, None),
    ] {
        assert_eq!(run(&mut scripts, job, (7, "/a", text), cpus), written, "{why}");
        assert_eq!(report(&scripts, 7).first().map(|it| it.1), listed, "{why}");
    }
}

#[test]
fn one_user_cannot_crowd_out_or_see_another() {
    let mut scripts = Scripts::default();
    for cpus in 1..50 {
        run(&mut scripts, 1, (8, "/other", 1), cpus);
    }
    for job in 2..1000 {
        run(&mut scripts, job, (7, &format!("/{job}"), 1), 1);
    }
    let own = report(&scripts, 7);
    assert_eq!((own.len(), own[0].0.as_str()), (200, "/800"));
    assert_eq!(report(&scripts, 8), [("/other".to_owned(), 4)]);
    assert_eq!(report(&scripts, 0).len(), 201);
}
