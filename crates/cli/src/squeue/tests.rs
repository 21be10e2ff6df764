use drover_model::{ArrayPart, Exit, JobRef, JobState, UNLIMITED};

use super::*;
use crate::fixtures::{NOW, array, clock, listing, node, pending, running, words};

fn options(line: &str) -> Result<Options> {
    Options::read(words(line), &mut Console::new("squeue"))
}

/// What squeue prints when the controller answers with `jobs`, with `;` between lines.
fn squeue(line: &str, jobs: &[Job]) -> String {
    let (options, mut console) = (&options(line).unwrap(), Console::new("squeue"));
    let listing = listing(vec![], &[("debug", ""), ("long", "")]);
    let Nodes { site, partitions, .. } = &listing;
    let context = Context { options, site, partitions, clock: &clock(), task_text_bytes: DEFAULT_TASK_TEXT_BYTES };
    let (view, mut gathered) = (View::new(options, &mut console).unwrap(), Gathered::default());
    jobs.iter().for_each(|job| view.take(&mut gathered, job, &context));
    view.print(gathered, &listing, &context, &mut console);
    console.into_text().lines().collect::<Vec<_>>().join(";")
}

fn split_task(id: u32, array: u32, task: u32, reason: &str) -> Job {
    pending(id, |_, status| {
        status.array = Some(ArrayPart { job: array, task: Some(task), ..ArrayPart::default() });
        status.reason = reason.to_owned();
    })
}

#[test]
fn presets_have_slurms_widths() {
    for (line, expected) in [
        ("-h", "                 7     debug     wrap      ann  R       1:05      1 n1"),
        ("-hl", "                 7     debug     wrap      ann  RUNNING       1:05     30:00      1 n1"),
        ("-hs", "        7.batch    batch     debug      ann      1:05 n1"),
        ("-h --only-job-state", "                 7  R"),
    ] {
        assert_eq!(squeue(line, &[running(7, "n1", 65)]), expected, "{line}");
    }
}

#[test]
fn fields_follow_the_state_of_the_job() {
    let changed = |edit: fn(&mut drover_model::JobStatus)| {
        let mut job = running(1, "n1", 65);
        edit(&mut job.status);
        job
    };
    let failed = changed(|status| {
        status.set_state(JobState::Failed);
        (status.reason, status.end_time) = ("NonZeroExitCode".to_owned(), Some(NOW - 5));
        status.exit = Some(Exit { code: 3, signal: 0 });
    });
    let mut completing = failed.clone();
    completing.status.completing = true;
    let cancelled =
        pending(1, |_, status| (status.state, status.end_time) = (JobState::Cancelled.into(), Some(NOW + 20)));
    let waiting = pending(1, |_, status| status.priority = 10000);
    for (job, line, expected) in [
        (&waiting, "-o %R|%N|%B|%S|%M|%L|%D|%C", "(Priority)||n/a|N/A|0:00|30:00|1|1"),
        (&waiting, "-o %p|%Q|%m|%z|%K|%k", "0.00000232830644|10000|2G|*:*:*|N/A|(null)"),
        (&waiting, "--noconvert -o %m", "2048M"),
        (&waiting, "-O PendingTime:|,tres-alloc:", "60|cpu=1,mem=2G,node=1,billing=1"),
        (&waiting, "-O stdout:", "/home/ann/slurm-%j.out"),
        (&waiting, "--expand-patterns -O stdout:", "/home/ann/slurm-1.out"),
        (&cancelled, "-o %S", "2001-09-09T01:47:00"),
        (&running(1, "n1", 65), "-o %R|%r|%B|%M|%L|%C", "n1|None|n1|1:05|28:55|2"),
        (&running(1, "n1", 1801), "-o %L", "INVALID"),
        (&changed(|status| status.time_limit = UNLIMITED), "-o %l|%L|%e", "UNLIMITED|UNLIMITED|NONE"),
        (&failed, "-O statecompact:|,reasonlist:|,timeused:|,exit_code:", "F|(NonZeroExitCode)|1:00|3:0"),
        (&completing, "-o %t|%R", "CG|n1"),
    ] {
        assert_eq!(squeue(&format!("-h {line}"), std::slice::from_ref(job)), expected, "{line}");
    }
}

#[test]
fn jobs_are_sorted_and_filtered() {
    let both = |request: &mut drover_model::JobRequest| request.partitions.push("long".to_owned());
    let jobs = [
        running(1, "n10", 600),
        running(2, "n9", 30),
        pending(3, |_, status| (status.priority, status.start_time) = (5, Some(NOW + 9))),
        pending(4, |_, status| status.priority = 7),
        pending(10, |request, _| both(request)),
    ];
    for (line, expected) in [
        ("-o %i", "4;3;1;2;10"),
        ("-S -i -o %i", "10;4;3;2;1"),
        ("-S N -o %i", "3;4;10;2;1"),
        ("-S S -o %i", "1;2;3;4;10"),
        ("-S -M -o %i", "1;2;3;4;10"),
        ("-P -S -p,i -o %i/%P", "10/long;4/debug;3/debug;1/debug;2/debug;10/debug"),
        ("-P -p long -o %i/%P", "10/long"),
        ("--running-over 1 -o %i", "1"),
        ("--running-under 1:00 -o %i", "2"),
        ("-s 2.batch -o %i", "2.batch"),
        ("-s 2.0 -o %i", ""),
    ] {
        assert_eq!(squeue(&format!("-h {line}"), &jobs), expected, "{line}");
    }
}

#[test]
fn waiting_tasks_share_a_line() {
    let jobs = [array(5, "1-2,5-6%2"), split_task(6, 5, 3, "Priority"), split_task(7, 5, 4, "JobHeldUser")];
    for (line, jobs, expected) in [
        ("-S i -o %i/%K", &jobs[..], "5_4/4;5_[1-3,5-6%2]/1-3,5-6%2"),
        ("-r -S i -o %i/%A", &jobs, "5_1/5;5_2/5;5_3/6;5_4/7;5_5/5;5_6/5"),
        ("-o %i", &[array(5, "1-2"), array(5, "4-5"), split_task(6, 5, 3, "Priority")], "5_[1-5]"),
        ("-o %i", &[split_task(6, 5, 3, "Priority"), split_task(7, 5, 4, "Priority")], "5_3;5_4"),
        ("-o %K", &[array(5, "1-99:2,200")], "1,3,5,7,9,11,13,15,17,19,21,23,25,27,29,31,33,35,37,39,41,43..."),
    ] {
        assert_eq!(squeue(&format!("-h {line}"), jobs), expected, "{line}");
    }
}

#[test]
fn options_become_a_filter() {
    let states = |line| options(line).unwrap().filter.states().collect::<Vec<_>>();
    assert_eq!(states("-t r,PENDING,rh"), [JobState::Running, JobState::Pending]);
    assert_eq!(states("--start"), [JobState::Pending]);
    assert_eq!(states("-t R --start"), [JobState::Running]);
    assert_eq!(options("-j 4,1 -h").unwrap().filter.jobs, [JobRef::whole(4), JobRef::whole(1)]);
    assert_eq!(options("-u 5 -u root,7").unwrap().filter.uids, [0, 7]);
    for (line, matches_nothing) in
        [("-t RV", true), ("-t SE", false), ("--user=", true), ("--name=,", true), ("-j", false)]
    {
        assert_eq!(options(line).unwrap().matches_nothing, matches_nothing, "{line}");
    }
}

#[test]
fn mistakes_get_slurms_phrases() {
    for (line, phrase) in [
        ("-t sleepy", "Invalid job state specified: sleepy"),
        ("-j abc", "Invalid job id: abc"),
        ("-j 0", "Invalid job id: 0"),
        ("-j 1 2", "Unrecognized option: 2"),
        ("-i 0", "--iterate=0"),
        ("-w n[", "Invalid node name n["),
        ("-o %i -O jobid", "-O (--Format) is incompatible with -o (--format)"),
    ] {
        assert_eq!(options(line).unwrap_err().phrase, phrase, "{line}");
    }
}

#[test]
fn a_node_may_be_named_by_its_host() {
    let site = listing(vec![node("n1", |_, _, _| ()), node("n2", |_, _, _| ())], &[]);
    assert_eq!(node_names(&["n1".to_owned(), "host-n2".to_owned()], &site).unwrap(), ["n1", "n2"]);
    assert_eq!(node_names(&["n3".to_owned()], &site).unwrap_err().phrase, "Invalid node name n3");
}
