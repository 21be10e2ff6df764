//! Small traces whose schedules can be worked out by hand.

use std::io::Write;

use drover_config::Config;
use drover_sim::{replay, swf};

/// Each job is submit time, run time, width, limit and user.
fn trace(jobs: &[[i64; 5]]) -> String {
    let line = |(number, [submit, run, width, limit, user]): (usize, &[i64; 5])| {
        format!("{number} {submit} -1 {run} {width} -1 -1 {width} {limit} -1 1 {user} 1 -1 -1 -1 -1 -1\n")
    };
    jobs.iter().enumerate().map(line).fold("; MaxProcs: 4\n".to_owned(), |text, line| text + &line)
}

fn total_wait(policy: &str, jobs: &[[i64; 5]]) -> i64 {
    let text = format!(
        "{policy}\nPriorityType=priority/basic SelectTypeParameters=CR_CPU\nNodeName=n CPUs=4\nPartitionName=p Nodes=n Default=YES"
    );
    let config = Config::parse(&text).expect("the configuration is valid");
    let trace = swf::read(trace(jobs).as_bytes(), None).expect("the trace is valid");
    let figures = replay(config, Vec::new(), &trace.jobs, |_| {});
    assert_eq!((figures.jobs, figures.stuck), (jobs.len() as u64, 0));
    (figures.mean_wait_seconds() * jobs.len() as f64).round() as i64
}

#[test]
fn easy_lets_a_job_pass_that_ends_in_time_or_fits_in_the_spare_processors() {
    for (why, head_width, limit, fcfs, easy) in [
        ("ends just as the head is due", 4, 600, 600 + 660, 600),
        ("would overrun, and the head needs all", 4, 660, 600 + 660, 600 + 660),
        ("would overrun, but one is spare", 3, 660, 600 + 600, 600),
    ] {
        let jobs = [[0, 600, 3, 600, 1], [0, 60, head_width, 60, 2], [0, 60, 1, limit, 3]];
        assert_eq!(total_wait("SchedulerType=sched/builtin", &jobs), fcfs, "{why}");
        assert_eq!(total_wait("BackfillPolicy=easy", &jobs), easy, "{why}");
    }
}

#[test]
fn nothing_waits_for_a_sites_programs() {
    let jobs = [[0, 600, 4, 600, 1], [0, 60, 4, 60, 2], [9000, 60, 4, 60, 3]];
    for programs in [
        "Prolog=/a Epilog=/a PrologSlurmctld=/a EpilogSlurmctld=/a",
        "HealthCheckProgram=/a HealthCheckInterval=60",
        "SuspendProgram=/a ResumeProgram=/a SuspendTime=60",
    ] {
        assert_eq!(total_wait(programs, &jobs), 600, "{programs}");
    }
}

#[test]
fn adaptive_learns_whose_jobs_are_short() {
    let jobs = [[0, 10, 4, 3600, 1], [20, 3000, 4, 3600, 2], [30, 3000, 4, 3600, 2], [40, 10, 4, 3600, 1]];
    assert_eq!(total_wait("BackfillPolicy=easy", &jobs), 2990 + 5980);
    assert_eq!(total_wait("BackfillPolicy=adaptive", &jobs), 3000 + 2980);
}

#[test]
fn adaptive_passes_no_job_over_for_ever() {
    let mut jobs = vec![[0, 60, 4, 60, 1], [1, 600, 4, 86_400, 2]];
    jobs.extend((1..200).map(|minute| [minute * 60 - 1, 60, 4, 60, 1]));
    let text = "BackfillPolicy=adaptive AdaptiveMaxWait=30 PriorityType=priority/basic SelectTypeParameters=CR_CPU
        NodeName=n CPUs=4
        PartitionName=p Nodes=n Default=YES";
    let trace = swf::read(trace(&jobs).as_bytes(), None).unwrap();
    assert_eq!(replay(Config::parse(text).unwrap(), Vec::new(), &trace.jobs, |_| {}).max_wait_seconds, 31 * 60 - 1);
}

#[test]
fn a_trace_may_be_gzipped_and_untidy() {
    let text = trace(&[[5, 90, 2, 60, 1], [0, 10, 1, 60, 1], [0, 0, 1, 60, 1], [0, 10, 5, 60, 1], [0, 10, 1, -1, 1]]);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(format!("\u{feff}{}\r\n", text.replace('\n', "\r\n").replace(" 1 ", "\t1.0 ")).as_bytes()).unwrap();
    let trace = swf::read(&gzip.finish().unwrap()[..], None).unwrap();
    let jobs: Vec<_> = trace.jobs.iter().map(|job| (job.time, job.run_seconds)).collect();
    assert_eq!((trace.processors, trace.dropped, jobs), (4, 3, vec![(0, 10), (5, 60)]));
}

#[test]
fn a_mistake_names_its_line() {
    for (text, expected) in
        [("; MaxProcs: 4\n1 2 3\n", "line 2: it has only 3"), ("1 x\n", "line 1: field 2"), ("", "MaxProcs")]
    {
        let error = swf::read(text.as_bytes(), None).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
