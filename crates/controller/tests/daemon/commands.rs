use std::io::Read;
use std::net::Shutdown;
use std::thread;

use drover_model::{Code, Exit, HistoryFilter, JobFilter, JobRef, JobRequest};
use drover_wire::command::{Act, Action, Empty, ListJobs, Request, reply, request::Body};
use drover_wire::{Hello, frame};
use prost::Message;

use crate::rig::{Rig, framed, request, submission, submitted};

#[test]
fn a_retry_makes_one_job_even_across_a_restart() {
    let mut rig = Rig::start("");
    let keyed =
        |key: u8| framed(&Request { key: vec![key; 16], ..request(submission(JobRequest::default())) }.encode_to_vec());
    let send = |rig: &Rig, key| submitted(rig.send_raw(&Hello::ours(), &keyed(key)));
    assert_eq!([send(&rig, 1), send(&rig, 1), send(&rig, 2)], [1, 1, 2]);
    rig.restart();
    assert_eq!([send(&rig, 1), send(&rig, 3)], [1, 3]);
    assert_eq!(rig.queue_length(), 3);
}

#[test]
fn listings_of_many_pages_have_every_job_that_was_acknowledged() {
    let rig = Rig::start("");
    let bulky = || JobRequest { submit_line: "x".repeat(8000), ..JobRequest::default() };
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| (0..12).map(|_| rig.submit(bulky())).collect::<Vec<_>>());
        }
    });
    assert_eq!(rig.queue_length(), 96);
    let mut ids = Vec::new();
    rig.client.history(HistoryFilter::default(), |_, job| ids.push(job.id())).unwrap();
    assert_eq!(ids, Vec::from_iter(1..=96));
}

#[test]
fn a_few_jobs_that_overflow_a_page_are_each_listed_once() {
    let rig = Rig::start("");
    let ids = [(); 3].map(|()| rig.submit(JobRequest { submit_line: "x".repeat(200_000), ..JobRequest::default() }));
    let filter = Some(JobFilter::of(ids.map(JobRef::whole).into()));
    let (_, jobs) = rig.client.jobs(ListJobs { filter, ..ListJobs::default() }).unwrap();
    assert_eq!(jobs.iter().map(|job| job.id()).collect::<Vec<_>>(), ids);
}

#[test]
fn waiting_for_a_job_that_never_ran_is_no_success() {
    let rig = Rig::start("");
    let id = rig.submit(JobRequest::default());
    let exit = thread::scope(|scope| {
        let waiting = scope.spawn(|| rig.client.call(Body::Wait(id)));
        let filter = Some(JobFilter::of(vec![JobRef::whole(id)]));
        rig.client.call(Body::Act(Act { action: Action::Cancel.into(), filter, ..Act::default() })).unwrap();
        waiting.join().unwrap().unwrap().body
    });
    assert_eq!(exit, Some(reply::Body::Exit(Exit { code: 1, signal: 0 })));
    assert_eq!(rig.client.call(Body::Wait(id + 1)).unwrap_err().code(), Code::InvalidJobId);
}

#[test]
fn a_bad_configuration_is_refused_and_changes_nothing() {
    let rig = Rig::start("");
    rig.configure("NodeName=n2\nKilWait=3");
    let failure = rig.client.call(Body::Reconfigure(Empty {})).unwrap_err();
    assert!(failure.code() == Code::InvalidConfiguration && failure.detail.contains("config:7"), "{failure}");
    assert_eq!(rig.client.nodes().unwrap().nodes.len(), 1);

    rig.configure("NodeName=n2");
    rig.client.call(Body::Reconfigure(Empty {})).unwrap();
    assert_eq!(rig.client.nodes().unwrap().nodes.len(), 2);
}

#[test]
fn a_command_that_waits_is_greeted_at_once_and_let_go_when_it_hangs_up() {
    let rig = Rig::start("");
    let wait = framed(&request(Body::Wait(rig.submit(JobRequest::default()))).encode_to_vec());
    for sent_with_the_hello in [&wait[..], &[]] {
        let mut stream = rig.connect(&Hello::ours(), sent_with_the_hello);
        assert_eq!(frame::read::<Hello>(&mut stream, Hello::MAX_BYTES).unwrap(), Hello::ours());
        stream.shutdown(Shutdown::Write).unwrap();
        assert_eq!(stream.read(&mut [0]).unwrap(), 0);
    }
}
