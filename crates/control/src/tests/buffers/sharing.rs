//! Several jobs and one pool.

use drover_model::BufferKind::{Datawarp, Directory};
use drover_model::{BufferStep, Code, JobKind};
use drover_wire::command::Action;

use super::super::cluster::{USER, submission};
use super::super::srun::allocation;
use super::cluster;

#[test]
fn a_large_request_is_not_passed_by_smaller_ones_unless_it_could_never_fit() {
    for (second, queue) in [
        ("6G", "1:BurstBufferStageIn 2:BurstBufferResources 3:BurstBufferResources"),
        ("11G", "1:BurstBufferStageIn 2:BurstBufferResources 3:BurstBufferStageIn"),
    ] {
        let mut c = cluster(Datawarp, "");
        for size in ["6G", second, "1"] {
            c.submit(&format!("--bb=capacity={size}"));
        }
        assert_eq!(c.queue(), queue);
    }
}

#[test]
fn a_job_that_is_held_after_staging_in_yields_its_space() {
    let mut c = cluster(Datawarp, "");
    c.submit("-N2 --exclusive");
    c.submit("--bb=capacity=6G");
    c.answer(2);
    c.submit("--bb=capacity=6G");
    assert_eq!(c.queue(), "1:R 2:Resources 3:BurstBufferResources");
    c.act(USER, Action::Hold, "2").unwrap();
    assert_eq!(c.answer(2), "teardown");
    assert_eq!(c.queue(), "1:R 2:JobHeldUser 3:BurstBufferStageIn");
}

#[test]
fn only_a_few_tasks_of_an_array_are_staged_ahead() {
    for (options, used) in [("-a1-9", 3), ("-a1-9%2", 2)] {
        let mut c = cluster(Directory, "SchedulerParameters=bb_array_stage_cnt=3");
        c.submit(&format!("{options} --bb=capacity=1G"));
        assert_eq!(c.used_gib(), used);
    }
}

#[test]
fn components_get_their_buffers_together_and_start_together() {
    let mut c = cluster(Datawarp, "");
    c.submit("--bb=capacity=4G");
    c.ask(USER, &[], allocation(JobKind::Unattended, "--bb=capacity=4G : -n1 : --bb=capacity=4G")).unwrap();
    assert_eq!(c.used_gib(), 4);
    c.hurry("1");
    c.answer(1);
    c.answer(2);
    assert_eq!((c.queue(), c.used_gib()), ("2+0:Resources 2+1:Resources 2+2:BurstBufferStageIn".into(), 8));
    c.answer_until(4, Some(BufferStep::PreRun));
    c.answer(2);
    assert_eq!(c.queue(), "2+0:CF 2+1:CF 2+2:CF");
    c.answer(4);
    assert_eq!(c.queue(), "2+0:R 2+1:R 2+2:R");
}

#[test]
fn a_persistent_buffer_outlasts_jobs_and_is_not_destroyed_while_in_use() {
    let mut c = cluster(Directory, "");
    c.submit("--bb=#DW+persistentdw+name=a");
    assert_eq!(c.queue(), "1:BurstBufferResources");
    c.submit("--bb=#BB+create_persistent+name=a+capacity=3G");
    assert_eq!(c.answer(2), "create_persistent pre_run");
    c.end("2", 0);
    assert_eq!(c.answer(1), "data_in pre_run", "a job that uses one first finds out whether it can open it");
    c.crash();
    c.connect("n1");
    let destroy = "--bb=#BB+destroy_persistent+name=a";
    assert_eq!(c.ask(USER + 1, &[], submission(destroy)), Err(Code::BufferDenied));
    c.submit(destroy);
    assert_eq!((c.queue(), c.used_gib()), ("1:R 3:BurstBufferResources".into(), 3));
    c.end("1", 0);
    assert_eq!((c.answer(3), c.used_gib()), ("destroy_persistent pre_run".into(), 0));
}

#[test]
fn a_buffer_is_listed_as_staging_out_while_it_does() {
    let mut c = cluster(Datawarp, "");
    c.submit("--bb=capacity=1G");
    c.reach(1, BufferStep::DataOut);
    assert_eq!(c.view.buffer_report(&Default::default()).buffers[0].state, "staging-out");
}
