use std::ops::ControlFlow;

use drover_model::{FIRST_TRANSFER_STEP, HistoryFilter, Step, StepRecord};

use super::*;

fn step(id: u32, state: JobState, node_count: u32) -> Arc<StepRecord> {
    let step = Step { id, state: state.into(), node_count, ..Step::default() };
    Arc::new(StepRecord { job: 1, step: Some(step), ..StepRecord::default() })
}

#[test]
fn only_live_steps_are_loaded_and_only_those_that_ran_are_accounted() {
    let job = with(running(1, 20), |status| status.steps_made = 5);
    let (_dir, mut store) = store_of(vec![job.clone()]);
    let steps = vec![
        step(0, JobState::Running, 1),
        step(1, JobState::Running, 1),
        step(2, JobState::Pending, 0),
        step(3, JobState::Cancelled, 0),
        step(FIRST_TRANSFER_STEP, JobState::Completed, 1),
        step(0, JobState::Failed, 1),
    ];
    store.commit(&Changes { steps, ..Changes::default() }).unwrap();
    assert_eq!(store.load(30, 0).unwrap().steps.iter().map(StepRecord::id).collect::<Vec<_>>(), [1, 2]);

    let reader = store.reader().unwrap();
    assert_eq!(reader.step(&job, 3).unwrap().unwrap().step().state(), JobState::Cancelled);
    for (with_steps, expected) in [(false, vec![]), (true, vec![(0, JobState::Failed), (1, JobState::Running)])] {
        let mut listed = Vec::new();
        let each = |job: Job| {
            listed.push(job.steps().map(|step| (step.id, step.state())).collect::<Vec<_>>());
            ControlFlow::Continue(())
        };
        reader.history(&HistoryFilter { with_steps, ..HistoryFilter::default() }, 30, each).unwrap();
        assert_eq!(listed, [expected]);
    }
}

#[test]
fn in_a_file_steps_alone_are_synced_later() {
    let (dir, mut store) = store_of(vec![running(1, 20)]);
    let steps = Changes { steps: vec![step(0, JobState::Running, 1)], only_steps: true, ..Changes::default() };
    store.commit(&steps).unwrap();
    assert_eq!((store.is_synced(), store.load(30, 0).unwrap().steps.len()), (dir.database.is_some(), 1));
    store.sync().unwrap();
    assert!(store.is_synced());
    store.commit(&steps).unwrap();
    store.commit(&Changes { jobs: vec![running(1, 20)], ..Changes::default() }).unwrap();
    assert_eq!(store.is_synced(), dir.database.is_some(), "a commit that changes nothing syncs nothing");
}

#[test]
fn only_narrow_steps_are_quick_and_only_while_a_sync_is_owed() {
    let (dir, mut store) = store_of(vec![running(1, 20)]);
    let on = |nodes| Changes { steps: vec![step(0, JobState::Running, nodes)], only_steps: true, ..Changes::default() };
    assert!(!store.is_quick(&on(1)));
    store.commit(&on(1)).unwrap();
    let quick = [on(1), on(1000), Changes { only_steps: false, ..on(1) }].map(|changes| store.is_quick(&changes));
    assert_eq!(quick, [dir.database.is_none(), false, false]);
}
