//! The client against a scripted daemon.
#![cfg(test)]

use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use drover_client::{Client, Patience};
use drover_model::{Code, HistoryFilter, Job, JobStatus, RELEASE};
use drover_wire::command::{Empty, JobEntry, JobPage, ListJobs, Reply, Request, reply, request};
use drover_wire::{ClusterDir, Hello, frame, with_socket_path};
use tempfile::TempDir;

const PATIENT: Patience =
    Patience { away: Duration::from_secs(60), silent: Duration::from_secs(60), quiet: Duration::from_secs(30) };
const BRIEF: Duration = Duration::from_millis(20);
const PING: request::Body = request::Body::Ping(Empty {});

struct Cluster {
    directory: ClusterDir,
    _top: TempDir,
}

impl Cluster {
    /// It lies too deep for a socket's address.
    fn new() -> Self {
        let top = tempfile::tempdir().unwrap();
        let directory = ClusterDir::new(top.path().join("deep".repeat(30)));
        std::fs::create_dir_all(directory.run()).unwrap();
        Self { directory, _top: top }
    }

    fn client(&self, patience: Patience) -> Client {
        Client::at(self.directory.clone()).with_patience(patience)
    }

    fn listen(&self, daemon: &str) -> UnixListener {
        with_socket_path(&self.directory.socket(daemon), |path| UnixListener::bind(path)).unwrap()
    }

    /// Answers one connection with each list of replies, and gives back the requests.
    fn serve(&self, daemon: &str, hello: Hello, answers: Vec<Vec<Reply>>) -> JoinHandle<Vec<Request>> {
        let listener = self.listen(daemon);
        thread::spawn(move || {
            answers.iter().map(|replies| answer(listener.accept().unwrap().0, &hello, replies)).collect()
        })
    }
}

fn answer(mut stream: UnixStream, hello: &Hello, replies: &[Reply]) -> Request {
    assert_eq!(frame::read::<Hello>(&mut stream, Hello::MAX_BYTES).unwrap(), Hello::ours());
    let request = frame::read(&mut stream, frame::MAX_BYTES).unwrap();
    let mut bytes = Vec::new();
    frame::append(&mut bytes, hello).unwrap();
    replies.iter().for_each(|reply| frame::append(&mut bytes, reply).unwrap());
    stream.write_all(&bytes).unwrap();
    request
}

fn done() -> Reply {
    reply::Body::Done(Empty {}).into()
}

fn page(id: u32, more: bool) -> Reply {
    let entries = vec![JobEntry { request: 0, status: Some(JobStatus { id, ..JobStatus::default() }) }];
    let page = JobPage { requests: vec![Default::default()], entries, ..JobPage::default() };
    Reply { more, ..reply::Body::Jobs(page).into() }
}

#[test]
fn a_request_keeps_its_key_through_every_retry() {
    let cluster = Cluster::new();
    let away = Code::Unreachable.because("the link is down").into();
    let daemon = cluster.serve("controller", Hello::ours(), vec![vec![], vec![away], vec![done()], vec![done()]]);
    for _ in 0..2 {
        assert_eq!(cluster.client(PATIENT).call(PING), Ok(done()));
    }
    let keys: Vec<_> = daemon.join().unwrap().into_iter().map(|request| request.key).collect();
    assert_eq!(keys.iter().map(|key| *key == keys[0]).collect::<Vec<_>>(), [true, true, true, false]);
}

#[test]
fn an_agent_stands_in_for_a_dead_socket() {
    let cluster = Cluster::new();
    drop(cluster.listen("controller"));
    cluster.serve("n1", Hello::ours(), vec![vec![done()]]);
    assert_eq!(cluster.client(PATIENT).call(PING), Ok(done()));
}

#[test]
fn a_refusal_is_final() {
    let (cluster, refusal) = (Cluster::new(), Code::InvalidJobId.because("no such job"));
    cluster.serve("controller", Hello::ours(), vec![vec![refusal.clone().into()]]);
    assert_eq!(cluster.client(PATIENT).call(PING), Err(refusal));
}

#[test]
fn a_gathered_listing_that_is_cut_off_starts_again() {
    let cluster = Cluster::new();
    cluster.serve("controller", Hello::ours(), vec![vec![page(1, true)], vec![page(1, true), page(2, false)]]);
    let (_, jobs) = cluster.client(PATIENT).jobs(ListJobs::default()).unwrap();
    assert_eq!(jobs.iter().map(Job::id).collect::<Vec<_>>(), [1, 2]);
}

#[test]
fn a_streamed_listing_that_is_cut_off_says_so() {
    let (cluster, mut seen) = (Cluster::new(), Vec::new());
    cluster.serve("controller", Hello::ours(), vec![vec![], vec![page(1, true)]]);
    let failure = cluster.client(PATIENT).history(HistoryFilter::default(), |_, job| seen.push(job.id())).unwrap_err();
    assert_eq!(seen, [1]);
    assert!(failure.detail.contains("incomplete"), "{failure}");
}

#[test]
fn a_mismatch_names_both_releases() {
    let later = Hello { release: "9.1.0".to_owned(), ..Hello::ours() };
    let estranged = Hello { oldest_protocol: 900, newest_protocol: 900, ..later.clone() };
    for (hello, replies) in [(estranged, vec![]), (later, vec![Reply::default()])] {
        let cluster = Cluster::new();
        cluster.serve("controller", hello, vec![replies]);
        let failure = cluster.client(PATIENT).call(PING).unwrap_err();
        assert!(failure.detail.contains("9.1.0") && failure.detail.contains(RELEASE), "{failure}");
    }
}

#[test]
fn an_absent_cluster_is_told_from_an_absent_controller() {
    let cluster = Cluster::new();
    let nowhere = Client::at(ClusterDir::new(cluster.directory.root().join("nowhere")));
    let stopped = cluster.client(Patience { away: BRIEF, ..PATIENT });
    for (client, cause) in [(nowhere, "there is no cluster"), (stopped, "nothing answers")] {
        let failure = client.call(PING).unwrap_err();
        assert_eq!(failure.code(), Code::Unreachable);
        assert!(failure.detail.contains(cause) && failure.detail.contains("drover up"), "{failure}");
    }
}

#[test]
fn drover_up_is_not_advised_where_everything_runs() {
    let cluster = Cluster::new();
    let listener = cluster.listen("controller");
    let away = Code::Unreachable.because("the database is away").into();
    thread::scope(|scope| {
        scope.spawn(|| answer(listener.accept().unwrap().0, &Hello::ours(), &[away]));
        let failure = cluster.client(Patience { away: Duration::ZERO, ..PATIENT }).call(PING).unwrap_err();
        assert_eq!(failure.detail, "the database is away");
    });
}

#[test]
fn silence_has_a_deadline() {
    let cluster = Cluster::new();
    let listener = cluster.listen("controller");
    let failure = cluster.client(Patience { silent: BRIEF, quiet: BRIEF, ..PATIENT }).call(PING).unwrap_err();
    assert!(failure.detail.contains("no answer came"), "{failure}");
    assert!(listener.accept().unwrap().0.read_to_end(&mut Vec::new()).unwrap() > 0);
}
