use std::sync::Arc;

use drover_model::text::time::TimeFormat;
use drover_model::{
    Allocation, ArrayPart, Exit, Identity, Job, JobRequest, JobState, JobStatus, NodeShare, Resources, ScriptRun,
    Totals, Usage,
};
use drover_wire::command::SiteFacts;
use jiff::tz::TimeZone;

use super::options::Options;
use super::{Listing, fields, json};
use crate::common::{Clock, Console, Names, Result};

/// 2026-03-04T00:00:00 UTC.
const MIDNIGHT: i64 = 1_772_582_400;
const NOW: i64 = MIDNIGHT + 12 * 3600;

fn clock() -> Clock {
    Clock::fixed(NOW, TimeZone::UTC, TimeFormat::Standard)
}

fn read(line: &str) -> Result<Options> {
    Options::read(line.split_whitespace().map(Into::into).collect(), &clock(), &mut Console::new("sacct"))
}

fn waiting() -> Job {
    let request = JobRequest {
        name: "train".to_owned(),
        owner: Some(Identity { uid: 5, gid: 60, groups: Vec::new() }),
        partitions: vec!["debug".to_owned()],
        resources: Some(Resources { constraint: "amd&ib".to_owned(), ..Resources::default() }),
        work_dir: "/w".to_owned(),
        ..JobRequest::default()
    };
    let status = JobStatus {
        id: 7,
        submit_time: MIDNIGHT,
        eligible_time: Some(MIDNIGHT),
        time_limit: 90,
        requested: Some(Totals { nodes: 1, cpus: 2, memory_mib: 4096 }),
        ..JobStatus::default()
    };
    Job { request: Arc::new(request), status }
}

/// It ran on two CPUs from 01:00 to 03:00.
fn failed() -> Job {
    let (mut job, exit, end_time) = (waiting(), Some(Exit { code: 3, signal: 0 }), Some(MIDNIGHT + 3 * 3600));
    let share = NodeShare { node: "n1".to_owned(), cpus: vec![0, 1], memory_mib: 4096, ..NodeShare::default() };
    let usage = Usage {
        user_cpu_us: 61_500_000,
        system_cpu_us: 431_000,
        max_rss_kib: 696,
        read_bytes: 1 << 19,
        written_bytes: 0,
        ..Usage::default()
    };
    let state = JobState::Failed.into();
    job.status = JobStatus {
        state,
        exit,
        start_time: Some(MIDNIGHT + 3600),
        end_time,
        allocation: Some(Allocation { shares: vec![share], ..Allocation::default() }),
        script: Some(ScriptRun { state: Some(state), exit, usage: Some(usage), end_time, ..ScriptRun::default() }),
        billing: 2,
        ..job.status
    };
    job
}

fn cancelled() -> Job {
    let mut job = waiting();
    job.status.set_state(JobState::Cancelled);
    (job.status.cancelled_by, job.status.end_time) = (Some(5), Some(MIDNIGHT + 60));
    job
}

fn array() -> Job {
    let mut job = waiting();
    job.status.array = Some(ArrayPart { job: 7, task: None, waiting: "2-4".parse().ok(), throttle: 2 });
    job
}

/// What `each` makes of the job's rows under these options.
fn list<T>(line: &str, job: Job, each: impl Fn(&Options, super::Row) -> T) -> Vec<T> {
    let (options, clock, mut results) = (read(line).unwrap(), clock(), Vec::new());
    let listing =
        Listing { options: &options, clock: &clock, window: options.selection.window(&clock).unwrap(), uid: 0 };
    let site = SiteFacts { cluster: "lab".to_owned(), now: NOW, ..SiteFacts::default() };
    listing.visit(&site, job, |row| results.extend(listing.rows(row).map(|row| each(&options, row))));
    results
}

#[test]
fn rows_read_as_in_slurm() {
    type Example = fn() -> Job;
    let cases: &[(&str, Example, &str)] = &[
        ("-b", failed, "7|FAILED|3:0 7.batch|FAILED|3:0"),
        ("-o jobid,partition,ntasks,timelimit,reqmem", failed, "7|debug||01:30:00|4G 7.batch||1||"),
        ("-X -o elapsed,cputimeraw,planned,totalcpu", failed, "02:00:00|14400|01:00:00|00:00:00"),
        ("-o totalcpu,systemcpu,maxrss,maxdiskread", failed, "01:01.931|00:00.431|| 01:01.931|00:00.431|696K|0.50M"),
        ("-j 7.batch -o maxrss,maxrssnode,tresusageoutmax --noconvert", failed, "712704|n1|energy=0,fs/disk=0"),
        ("-j 7.0 -o jobid", failed, ""),
        ("-j 7.batch,7 -o jobid", failed, "7 7.batch"),
        ("-X -o alloctres --units=M --noconvert", failed, "billing=2,cpu=2,mem=4096M,node=1"),
        ("-X -T -S 02:00 -E 02:30 -o start,elapsed", failed, "2026-03-04T02:00:00|00:30:00"),
        ("-X -o stdout,stderr", failed, "/w/slurm-%j.out|"),
        ("-X -o stdout --expand-patterns", failed, "/w/slurm-7.out"),
        ("-o start,end,alloccpus,reqcpus,timelimit", waiting, "Unknown|Unknown|0|2|Partition_Limit"),
        ("-o state,start,nodelist,elapsed", cancelled, "CANCELLED by 5|None|None assigned|00:00:00"),
        ("-o jobid,jobidraw", array, "7_[2-4%2]|7"),
        ("-o jobid --array", array, "7_2 7_3 7_4"),
        ("-o jobid -j 7_3", array, "7_3"),
        ("-o jobid -j 7_[1-3]", array, "7_[2-3%2]"),
        ("-o jobid -j 7_3,7", array, "7_[2-4%2]"),
    ];
    for (line, job, expected) in cases {
        let rows = list(line, job(), |options, row| {
            fields::parse(&options.format).unwrap().iter().map(|field| field.cell(row)).collect::<Vec<_>>().join("|")
        });
        assert_eq!(rows.join(" "), *expected, "{line}");
    }
}

#[test]
fn the_command_applies_the_filters_that_the_controller_lacks() {
    for (line, is_listed) in [
        ("-I 2", true),
        ("-I 3-8", false),
        ("-i 1-2", true),
        ("-k 90", true),
        ("-k 60", false),
        ("-k 60 -K 2:00:00", true),
        ("-C ib,amd", true),
        ("-C ib,intel", false),
        ("-R Dependency", false),
        ("-s RESIZING", false),
        ("-s RS,F", true),
    ] {
        assert_eq!(!list(line, failed(), |_, _| ()).is_empty(), is_listed, "{line}");
    }
}

#[test]
fn the_default_window_depends_on_jobs_and_states() {
    let (one, two) = (MIDNIGHT + 3600, MIDNIGHT + 7200);
    for (line, expected) in [
        ("", (Some(MIDNIGHT), None)),
        ("-S 01:00", (Some(one), None)),
        ("-E 02:00", (Some(MIDNIGHT), Some(two))),
        ("-j 7", (None, None)),
        ("-s R", (Some(NOW), Some(NOW))),
        ("-s R -S 01:00", (Some(one), Some(one))),
        ("-s R -j 7", (None, Some(NOW))),
        ("-s R -j 7 -S 01:00", (Some(one), Some(one))),
    ] {
        let window = read(line).unwrap().selection.window(&clock()).unwrap();
        assert_eq!((window.from, window.until), expected, "{line}");
    }
}

#[test]
fn users_see_their_own_jobs_unless_they_ask_for_others() {
    for (line, caller, expected) in
        [("", 5, &[5][..]), ("", 0, &[]), ("-a", 5, &[]), ("-j 7", 5, &[]), ("-u 9", 5, &[9]), ("-u -1", 5, &[])]
    {
        let filter = read(line).unwrap().selection.history_filter(super::Window::default(), caller);
        assert_eq!(filter.jobs.unwrap().uids, expected, "{line} as {caller}");
    }
}

#[test]
fn abbreviations_mean_the_first_field_that_they_begin() {
    let fields = fields::parse("job,JOBN%-30,n,time,st,cputime,alloc").unwrap();
    let columns: Vec<_> = fields.iter().map(|field| format!("{}%{}", field.column.title, field.column.width)).collect();
    assert_eq!(columns.join(" "), "JobID%-12 JobName%-30 NCPUS%10 Timelimit%10 Start%19 CPUTime%10 AllocCPUS%10");
    assert_eq!(fields::parse("all").unwrap().len(), fields::help().split_whitespace().count());
    assert_eq!(fields::parse(fields::LONG).unwrap().len(), 54);
}

#[test]
fn mistakes_are_refused_in_slurms_words() {
    for (line, phrase) in [
        ("-o colour", "Invalid field requested: \"colour\""),
        ("-o state%wide", "Invalid field requested"),
        ("-s lost", "unrecognized job state value 'lost'"),
        ("-j x", "Bad job/step specified: x"),
        ("--jobs=", "Bad job/step specified"),
        ("-S soon", "Invalid time specification"),
        ("-S now+1day", "Start time (2026-03-05T12:00:00) requested is after end time"),
        ("-B", "When requesting job scripts"),
        ("-j 7 -B --env-vars", "Options --batch-script and --env-vars are mutually exclusive"),
        ("--units=x", "Invalid unit type"),
        ("-c", "--completion is not supported"),
        ("7", "Unknown arguments"),
    ] {
        let checked =
            read(line).and_then(|options| options.selection.window(&clock()).and(fields::parse(&options.format)));
        let error = checked.err().unwrap();
        assert!(error.phrase.starts_with(phrase), "{line}: {error:?}");
    }
}

#[test]
fn json_nests_states_exits_and_steps() {
    let job = list("", failed(), |_, row| json::job(row, &Names::default())).remove(0);
    for (pointer, expected) in [
        ("/state/current", r#"["FAILED"]"#),
        ("/exit_code/return_code/number", "3"),
        ("/time/total", r#"{"seconds":61,"microseconds":931000}"#),
        ("/tres/allocated/1", r#"{"type":"mem","name":"","id":2,"count":4096}"#),
        ("/steps/0/step/id", r#""7.batch""#),
        ("/steps/0/tres/requested/max/3/count", "712704"),
    ] {
        assert_eq!(job.pointer(pointer).unwrap().to_string(), expected, "{pointer}");
    }
}
