//! One job's way through the steps, and what interrupts it.

use drover_model::BufferKind::{Datawarp, Directory, Lua};
use drover_model::BufferStep::*;
use drover_model::{BufferAnswer, BufferStep};
use drover_wire::command::Action;

use super::super::cluster::{Cluster, NODES, USER};
use super::cluster;

const COPIES: &str = "--bb=#DW+jobdw+capacity=2G|#DW+stage_in+source=/a+destination=$DW_JOB_STRIPED|#DW+stage_out+source=$DW_JOB_STRIPED+destination=/b";

fn at(step: BufferStep) -> Cluster {
    let mut c = cluster(Datawarp, "");
    let job = c.submit(COPIES);
    c.reach(job, step);
    c
}

#[test]
fn each_back_end_gets_its_calls_in_order() {
    for (kind, options, before, after) in [
        (Directory, COPIES, "setup data_in pre_run", "data_out teardown"),
        (Datawarp, COPIES, "setup data_in real_size paths pre_run", "post_run data_out teardown"),
        (
            Lua,
            "--bb=#BB_LUA",
            "setup data_in test_data_in real_size paths pre_run",
            "post_run data_out test_data_out teardown",
        ),
    ] {
        let mut c = cluster(kind, "");
        let job = c.submit(options);
        assert_eq!((c.answer(job), c.queue()), (before.into(), "1:R".into()));
        c.end("1", 0);
        assert_eq!((c.answer(job), c.queue(), c.used_gib()), (after.into(), String::new(), 0));
    }
}

#[test]
fn nodes_are_held_only_from_the_mount_to_the_unmount() {
    for (step, queue, holds_nodes) in [
        (DataIn, "1:BurstBufferStageIn", false),
        (PreRun, "1:CF", true),
        (PostRun, "1:CG", true),
        (DataOut, "1:SO", false),
        (Teardown, "", false),
    ] {
        let mut c = at(step);
        assert_eq!(c.queue(), queue);
        c.submit("-N2 --exclusive");
        assert_eq!(c.queue().ends_with("2:Resources"), holds_nodes, "{step:?}");
    }
}

#[test]
fn a_cancel_stages_out_only_what_has_run_and_a_hurried_one_nothing() {
    for (step, calls) in [
        (Setup, "teardown"),
        (DataIn, "teardown"),
        (PreRun, "teardown"),
        (PostRun, "post_run data_out teardown"),
        (DataOut, "data_out teardown"),
    ] {
        let mut c = at(step);
        let _ = c.act(USER, Action::Cancel, "1");
        assert_eq!((c.answer(1), c.used_gib()), (calls.into(), 0), "{step:?}");
        let mut c = at(step);
        c.hurry("1");
        assert_eq!((c.answer(1), c.queue()), ("teardown".into(), String::new()), "{step:?}");
    }
}

#[test]
fn a_requeued_job_is_staged_out_and_then_in_again() {
    for (step, calls) in [(PreRun, "teardown"), (PostRun, "post_run data_out teardown"), (DataOut, "data_out teardown")]
    {
        let mut c = at(step);
        c.act(USER, Action::Requeue, "1").unwrap();
        assert_eq!(c.answer_until(1, Some(Setup)), calls, "{step:?}");
        c.answer(1);
        assert_eq!((c.queue(), c.used_gib()), ("1:R".into(), 2));
    }
}

#[test]
fn a_restarted_controller_goes_on_from_the_stored_step() {
    for (step, next) in
        [(Setup, Teardown), (DataIn, DataIn), (PreRun, PreRun), (DataOut, DataOut), (Teardown, Teardown)]
    {
        let mut c = at(step);
        c.now += 100_000;
        c.crash();
        NODES.iter().for_each(|node| c.connect(node));
        c.survey();
        assert_eq!((c.buffer_calls[&1].step, c.used_gib()), (next, 2));
    }
}

#[test]
fn a_failure_holds_the_job_or_keeps_its_data_until_it_is_released() {
    for (step, queue, used, retried) in [
        (DataIn, "1:burst_buffer/datawarp: dws_data_in: broken", 2, "teardown setup data_in real_size paths pre_run"),
        (PreRun, "1:Burst buffer pre_run error", 0, "setup data_in real_size paths pre_run"),
        (PostRun, "1:SO", 2, "post_run data_out teardown"),
        (DataOut, "1:SO", 2, "data_out teardown"),
    ] {
        let mut c = at(step);
        c.fail_call(1);
        c.answer(1);
        c.wait(100_000);
        assert_eq!((c.queue(), c.used_gib()), (queue.into(), used));
        c.act(0, Action::Release, "1").unwrap();
        assert_eq!(c.answer(1), retried);
    }
}

#[test]
fn a_step_that_hangs_meets_its_deadline() {
    for (step, seconds, key) in
        [(Setup, 300, "OtherTimeout"), (DataIn, 86_400, "StageInTimeout"), (DataOut, 86_400, "StageOutTimeout")]
    {
        let mut c = at(step);
        c.wait(seconds);
        assert_eq!(c.unfinished()[0].buffer_complaint(), "");
        c.wait(1);
        assert!(c.unfinished()[0].status.reason.contains(key), "{}", c.queue());
    }
}

#[test]
fn a_busy_transfer_is_asked_again_after_the_poll_interval() {
    let mut c = cluster(Lua, "");
    c.submit("--bb=#BB_LUA");
    c.reach(1, TestDataIn);
    c.reply(1, BufferAnswer { is_busy: true, ..BufferAnswer::default() });
    c.wait(14);
    assert!(c.buffer_calls.is_empty());
    c.wait(1);
    assert_eq!(c.buffer_calls[&1].step, TestDataIn);
}

#[test]
fn a_teardown_that_fails_keeps_its_space_and_is_tried_again() {
    let mut c = at(Teardown);
    c.fail_call(1);
    assert_eq!((c.view.find(&"1".parse().unwrap())[0].buffer_state(), c.used_gib()), ("teardown-fail", 2));
    c.wait(2);
    assert_eq!((c.answer(1), c.used_gib()), ("teardown".into(), 0));
}

#[test]
fn a_copy_moves_to_another_node_only_when_its_own_must_have_stopped() {
    let mut c = cluster(Directory, "");
    c.submit(COPIES);
    c.reach(1, DataIn);
    let (node, _) = c.buffer_calls.remove(&1).unwrap().agent.unwrap();
    c.disconnect(&node);
    c.wait(119);
    assert!(c.buffer_calls.is_empty());
    c.wait(1);
    assert_ne!(c.buffer_calls[&1].agent.as_ref().unwrap().0, node);
}

#[test]
fn only_jobs_that_need_the_data_wait_for_a_stage_out() {
    let mut c = at(DataOut);
    for options in ["-dafterok:1", "-dafterburstbuffer:1", "-dafterok:1 --bb=capacity=1G"] {
        c.submit(options);
    }
    assert_eq!(c.queue(), "1:SO 2:R 3:Dependency 4:Dependency");
    c.answer(1);
    assert_eq!(c.queue(), "2:R 3:R 4:BurstBufferStageIn");
}
