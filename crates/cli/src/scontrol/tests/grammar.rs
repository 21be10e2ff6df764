use drover_model::{Code, Failure, JobFilter, JobRef, Memory, MemoryScope, UNLIMITED};
use drover_wire::command::request::Body;
use drover_wire::command::{Action, NodeChange, UpdateJobs};

use super::{NOW, clock};
use crate::common::{Result, split_words};
use crate::scontrol::commands::COMMANDS;
use crate::scontrol::jobs::{JobList, refusal};
use crate::scontrol::{update, words};

fn request(line: &str) -> Result<Body> {
    update::request(&split_words(line), &clock())
}

#[test]
fn commands_may_be_abbreviated_in_any_case() {
    for (typed, meant) in [
        ("SHO", Some("show")),
        ("sh", None),
        ("u", Some("update")),
        ("req", Some("requeue")),
        ("requeueh", Some("requeuehold")),
        ("hold", Some("hold")),
        ("reconfig", Some("reconfigure")),
        ("shut", None),
        ("é", None),
    ] {
        assert_eq!(words::find(COMMANDS, typed).map(|(name, ..)| *name), meant, "{typed}");
    }
}

#[test]
fn quotes_keep_a_typed_word_together() {
    assert_eq!(split_words(" update  Reason=\"it's hot\" '' x\n"), ["update", "Reason=it's hot", "", "x"]);
}

#[test]
fn job_keys_become_changes() {
    type Change = fn(&mut UpdateJobs);
    let cases: &[(&str, Change)] = &[
        ("JobId=7 JobName=new", |job| job.name = Some("new".into())),
        ("job 7 comment='a=b c'", |job| job.comment = Some("a=b c".into())),
        ("Dependency= jobid=7", |job| job.dependency = Some(String::new())),
        ("job=7 timel=1-0", |job| job.time_limit = Some(1440)),
        ("job=7 TimeLimit=0", |job| job.time_limit = Some(UNLIMITED)),
        ("job=7 TimeLimit=+30", |job| job.time_limit_change = Some(30)),
        ("job=7 TimeLimit-=1:00:00", |job| job.time_limit_change = Some(-60)),
        ("job=7 StartTime=now+60", |job| job.begin = Some(NOW + 60)),
        ("job=7 NumNodes=2-4", |job| (job.min_nodes, job.max_nodes) = (Some(2), Some(4))),
        ("job=7 MinMemoryCPU=2G", |job| job.memory = Some(Memory { mib: 2048, scope: MemoryScope::Cpu.into() })),
        ("job=7 Nice", |job| job.nice = Some(100)),
        ("job=7 Requeue=0", |job| job.requeue = Some(false)),
        ("job=7 Gres=", |job| job.gres = Some(Default::default())),
        ("JobName=old UserId=0 Nice=-5", |job| {
            job.filter = Some(JobFilter { names: vec!["old".into()], uids: vec![0], ..JobFilter::default() });
            job.nice = Some(-5);
        }),
    ];
    for (line, change) in cases {
        let mut expected = UpdateJobs { filter: Some(JobFilter::of(vec![JobRef::whole(7)])), ..UpdateJobs::default() };
        change(&mut expected);
        assert_eq!(request(line), Ok(Body::UpdateJobs(expected)), "{line}");
    }
}

#[test]
fn node_and_partition_keys_become_changes() {
    let Ok(Body::UpdateNodes(nodes)) = request("node n[1-2] state=dra reason='\"bad fan\"'") else { panic!() };
    assert_eq!((nodes.nodes.as_str(), nodes.change(), nodes.reason()), ("n[1-2]", NodeChange::Drain, "bad fan"));
    let Ok(Body::EditPartition(edit)) = request("part=p nodes+=n5 maxt=5 JobDefaults=DefCpuPerGPU=2") else { panic!() };
    let settings: Vec<_> = edit.settings.iter().map(|setting| format!("{}={}", setting.key, setting.value)).collect();
    assert_eq!((edit.name.as_str(), settings.join(" ").as_str()), ("p", "Nodes+=n5 MaxTime=5 DefCpuPerGPU=2"));
}

#[test]
fn mistaken_updates_are_refused_in_slurms_words() {
    for (line, phrase) in [
        ("Colour=red", "No valid entity in update command"),
        ("job=7", "No changes specified"),
        ("job= Nice=1", "Invalid job id specified"),
        ("job=x Nice=1", "Invalid job id specified for job x"),
        ("job=7 Colour=red", "Update of this parameter is not supported: Colour=red\nRequest aborted"),
        ("job=7 CoreSpec=1", "Update of this parameter is not supported: CoreSpec=1"),
        ("job=7 Comment+=x", "Update of this parameter is not supported: Comment+=x"),
        ("job=7 Comment=two words", "Invalid input: words"),
        ("job=7 TimeLimit=soon", "Invalid TimeLimit value"),
        ("job=7 TimeLimit=+UNLIMITED", "Invalid TimeLimit value"),
        ("job=7 Nice=99999999999", "Invalid Nice value"),
        ("job=7 MailType=SOMETIMES", "Invalid MailType value"),
        ("node=n1 State=DRAIN", "You must specify a reason"),
        ("node=n1 State=POWER", "Invalid input: State=POWER"),
        ("node=n1 Gres=a", "Update of this parameter is not supported"),
        ("node=n1", "No changes specified"),
    ] {
        let error = request(line).unwrap_err();
        assert!(error.phrase.starts_with(phrase), "{line}: {error:?}");
    }
}

#[test]
fn job_lists_take_ids_and_names() {
    for (action, line, expected) in [
        (Action::Hold, "7,8_[1,3] 9", "7 8_[1,3] 9 [] 0 false"),
        (Action::Hold, "jobid=7 name=a,b", "7 [\"a,b\"] 0 false"),
        (Action::Release, "x '' 7.0 7", "7 [] 3 false"),
        (Action::Requeue, "Incomplete 7", "7 [] 0 true"),
    ] {
        let list = JobList::read(action, &split_words(line)).unwrap();
        let ids = list.ids.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ");
        assert_eq!(format!("{ids} {:?} {} {}", list.names, list.mistakes.len(), list.incomplete_only), expected);
    }
}

#[test]
fn a_refusal_names_its_job() {
    for (job, expected) in [("7", "Job is not running for job 7"), ("7_[1-4%2]", "7_1-4: Job is not running")] {
        assert_eq!(refusal(Failure { job: job.to_owned(), ..Code::JobNotRunning.because("") }).phrase, expected);
    }
}
