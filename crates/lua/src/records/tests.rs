use drover_model::{JobRequest, Payload, Resources};
use drover_wire::command::UpdateJobs;

use super::Description;
use crate::{NO_VAL, Value};

fn submission(request: JobRequest) -> Description {
    Description::of_submission(request, Some(Payload::default().into()), None)
}

#[test]
fn what_a_script_sets_reaches_the_request() {
    let cases: [(&str, Value, &str, Value); 14] = [
        ("partition", "a,b".into(), "partition", "a,b".into()),
        ("time_limit", 90.7.into(), "time_limit", 90.into()),
        ("time_limit", "30".into(), "time_limit", 30.into()),
        ("comment", 5.0.into(), "comment", "5".into()),
        ("gres", "gpu:a100:2".into(), "tres_per_node", "gres/gpu:a100:2".into()),
        ("tres_per_task", "cpu=3,gres/gpu=1".into(), "cpus_per_task", 3.into()),
        ("cpus_per_task", NO_VAL.into(), "cpus_per_task", 0xfffe.into()),
        ("min_mem_per_node", 512.into(), "pn_min_memory", 512.into()),
        ("min_mem_per_cpu", 512.into(), "min_mem_per_node", Value::NIL),
        ("shared", 0.into(), "oversubscribe", 0.into()),
        ("nice", ((1_i64 << 31) - 5).into(), "nice", ((1_i64 << 31) - 5).into()),
        ("mail_type", 6.into(), "mail_type", 6.into()),
        ("array_inx", "1-9%2".into(), "array_inx", "1-9%2".into()),
        ("num_tasks", 6.into(), "min_cpus", 6.into()),
    ];
    for (field, value, read, expected) in cases {
        let mut job = submission(JobRequest::default());
        assert_eq!(job.set(field, &value), Ok(()), "{field}");
        assert_eq!(submission(job.into_request()).get(read), expected, "{field}");
    }
}

#[test]
fn a_request_that_is_written_back_as_it_was_read_is_unchanged() {
    let resources = Resources { tasks_per_node: Some(2), cpus_per_task: Some(3), spread: true, ..Resources::default() };
    let request =
        JobRequest { hold: true, priority: Some(7), nice: 4, resources: Some(resources), ..JobRequest::default() };
    let mut job = submission(request.clone());
    for (field, value) in job.clone().fields() {
        assert_eq!(job.set(field, &value), Ok(()), "{field}");
    }
    assert_eq!(job.into_request(), request);
}

#[test]
fn what_cannot_be_honoured_says_why() {
    let edit = || Description::of_edit(UpdateJobs::default(), JobRequest::default());
    let new = || submission(JobRequest::default());
    let cases: [(Description, &str, Value, &str); 7] = [
        (new(), "network", "x".into(), "does not honour"),
        (new(), "user_id", 0.into(), "does not honour"),
        (new(), "time_limit", (-1).into(), "a number from 0"),
        (new(), "comment", true.into(), "a string"),
        (new(), "bitflags", 0x10.into(), "the flags 0x10"),
        (edit(), "ntasks_per_core", 1.into(), "only when the job is submitted"),
        (edit(), "script", "x".into(), "a batch job"),
    ];
    for (mut job, field, value, why) in cases {
        assert!(job.set(field, &value).is_err_and(|text| text.contains(why)), "{field}");
    }
}
