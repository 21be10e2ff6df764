use std::ffi::OsString;

use drover_model::{ArrayPart, Code, Failure, Job, JobState, JobStatus};
use drover_wire::command::{Action, SignalScope};

use super::{Options, TABLE, is_harmless, targets};
use crate::common::{Console, Result, choices};

fn read(line: &str) -> Result<Options> {
    let parsed = TABLE.parse(line.split(' ').map(OsString::from)).unwrap();
    Options::read(&choices(&TABLE, parsed.options, &mut Console::new("scancel"))?, &parsed.operands)
}

#[test]
fn options_choose_between_cancelling_and_signalling() {
    for (line, action, scope) in [
        ("7", Action::Cancel, SignalScope::Steps),
        ("-sKILL 7", Action::Cancel, SignalScope::Steps),
        ("-sKILL -b 7", Action::Signal, SignalScope::Script),
        ("7 -sUSR1", Action::Signal, SignalScope::Steps),
        ("-s10 -f -b 7", Action::Signal, SignalScope::Everything),
    ] {
        let act = read(line).unwrap().act(Vec::new());
        assert_eq!((act.action(), act.scope()), (action, scope), "{line}");
    }
}

#[test]
fn ids_and_filters_go_into_one_filter() {
    let filter = read("4,5_[1,3] 6.batch -tpd -wn[1-2] -u0").unwrap().filter;
    assert_eq!(filter.jobs.iter().map(ToString::to_string).collect::<Vec<_>>(), ["4", "5_[1,3]", "6.batch"]);
    assert_eq!((filter.states, filter.nodes.len(), filter.uids), (vec![JobState::Pending.into()], 2, vec![0]));
}

#[test]
fn an_empty_value_never_widens_the_choice() {
    for (line, phrase) in [
        ("-v", "No job identification provided"),
        ("--me ", "Invalid job id"),
        ("--me ,", "Invalid job id"),
        ("--me 0", "Invalid job id"),
        ("--me --nodelist=", "Invalid node name"),
        ("--me --state=", "Invalid job state"),
        ("-tpd --user=", "Invalid user name"),
    ] {
        assert!(read(line).unwrap_err().phrase.starts_with(phrase), "{line}");
    }
    assert_eq!(read("--me --partition=").unwrap().filter.partitions, [""]);
}

#[test]
fn a_job_that_is_gone_fails_only_a_signal() {
    for (line, code, harmless) in [
        ("7", Code::InvalidJobId, true),
        ("7", Code::AccessDenied, false),
        ("-sUSR1 7", Code::AlreadyCompleting, false),
        ("-Q -sUSR1 7", Code::AlreadyCompleting, true),
    ] {
        let failure = Failure { job: "7".to_owned(), ..code.because("") };
        assert_eq!(is_harmless(&failure, &read(line).unwrap()), harmless, "{line}");
    }
}

#[test]
fn a_confirmation_covers_only_the_tasks_that_were_named() {
    let array = Some(ArrayPart { job: 7, waiting: "3-9".parse().ok(), ..ArrayPart::default() });
    let rest = Job { status: JobStatus { id: 7, array, ..JobStatus::default() }, ..Job::default() };
    for (line, expected) in [("--me", "7_[3-9]"), ("7", "7_[3-9]"), ("7_[1-4] 8", "7_[3-4]")] {
        let named: Vec<_> = targets(&rest, &read(line).unwrap().filter).iter().map(ToString::to_string).collect();
        assert_eq!(named, [expected], "{line}");
    }
}
