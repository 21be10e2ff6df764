use drover_wire::agent::{Outcome, Report, RunKey, report};
use drover_wire::command::Action;

use super::*;
use crate::Event;

#[test]
fn usage_follows_running_jobs_through_a_suspension_and_a_crash() {
    let mut c = cluster("", |_| {});
    c.run(&[(ANN, "-c2"), (BOB, "")]);
    c.wait(10);
    c.act(0, Action::Suspend, "1").unwrap();
    c.wait(5);
    c.crash();
    c.wait(5);
    assert_eq!([ANN, BOB, CHEM, ARTS].map(|id| c.share(id).raw_usage), [20.0, 20.0, 40.0, 0.0]);
}

#[test]
fn an_attempt_that_is_requeued_is_charged_only_until_its_node_says_it_ended() {
    let mut c = cluster("", |_| {});
    c.run(&[(ANN, "-wn1")]);
    let (key, end_time) = (Some(RunKey { job: 1, attempt: 0, step: BATCH_STEP }), c.now + 10);
    let outcome =
        Outcome { key, end_time, node_at_fault: true, failure: Some(Default::default()), ..Outcome::default() };
    c.wait(40);
    let report = Report { body: Some(report::Body::Ended(outcome)) };
    c.handle(Event::NodeReported { node: "n1".to_owned(), session: 1, report });
    c.commit();
    assert_eq!((c.history(1), c.share(ANN).raw_usage), (vec!["NODE_FAIL", "PENDING"], 10.0));
}

#[test]
fn a_suspension_ends_with_the_job_however_late_that_is_reported() {
    let mut c = cluster("", |_| {});
    c.run(&[(ANN, "-wn1")]);
    c.wait(10);
    c.act(0, Action::Suspend, "1").unwrap();
    let (key, end_time) = (Some(RunKey { job: 1, attempt: 0, step: BATCH_STEP }), c.now + 5);
    c.wait(40);
    c.tell("n1", report::Body::Ended(Outcome { key, end_time, ..Outcome::default() }));
    c.commit();
    assert_eq!((c.records[&(1, 0)].elapsed(c.now), c.share(ANN).raw_usage), (10, 10.0));
}

#[test]
fn usage_is_billing_times_the_qos_s_factor() {
    let billed = "PartitionName=billed Nodes=n1 TRESBillingWeights=CPU=0.25,Mem=10.24G,GRES/gpu=0.5";
    for (flags, billing, usage) in [("FAIR_TREE", 1, 35.0), ("MAX_TRES", 1, 20.0), ("MAX_TRES_GRES", 1, 30.0)] {
        let mut c = cluster(&format!("PriorityFlags={flags}\n{billed}"), |r| r.qos(OWN).usage_factor = 2.0);
        c.run(&[(ANN, "-pbilled -qown --gres=gpu:1")]);
        c.wait(10);
        assert_eq!((c.unfinished()[0].status.billing, c.share(ANN).raw_usage), (billing, usage), "{flags}");
    }
}

#[test]
fn usage_halves_in_a_half_life_with_no_timer() {
    let mut c = cluster("PriorityDecayHalfLife=1-0 PriorityWeightFairshare=100 MinJobAge=0", |_| {});
    c.run(&[(ANN, "")]);
    c.wait(100);
    c.end("1", 0);
    let before = c.share(CHEM).raw_usage;
    c.wait(86_400);
    assert!((99.9..100.0).contains(&before) && (c.share(CHEM).raw_usage - before / 2.0).abs() < 1e-6);
    assert_eq!(c.next_deadline(), None);
}

#[test]
fn jobs_that_start_and_end_within_a_second_write_usage_once() {
    let mut c = cluster("", |_| {});
    c.run(&[(ANN, "-a1-50")]);
    while let Some(attempt) = c.alive().first() {
        c.exit(*attempt, 0);
        c.commit();
    }
    assert_eq!(c.stored.usage.len(), 2, "one row for the association, and one for the QOS");
}

#[test]
fn a_spent_budget_stops_the_jobs_that_draw_on_it_until_it_is_reset() {
    let mut c = cluster("PriorityUsageResetPeriod=DAILY", |r| r.on(CHEM).grp_tres_mins = tres("gres/gpu", 2));
    c.run(&[(ANN, "--gres=gpu:2"), (BOB, "")]);
    c.wait(59);
    assert_eq!(c.queue(), "1:R 2:R");
    c.wait(1);
    c.end("1", 0);
    assert!(c.explanation("1").contains("because GrpTRESMins=gres/gpu=2 of account chem was used up"));
    c.end("2", 0);
    assert_eq!((c.history(1), c.run(&[(BOB, "--gres=gpu:1")])), (vec!["TIMEOUT"], "3:AssocGrpGRESMinutes".into()));
    let midnight = c.view.config().priority.reset.next_after(c.now).unwrap();
    c.wait(midnight - c.now);
    assert_eq!((c.queue().as_str(), c.share(CHEM).raw_usage), ("3:R", 0.0));
}

#[test]
fn a_no_decay_budget_never_comes_back() {
    for (flag, expected) in [(QosFlag::NoDecay, "2:QOSGrpWallLimit"), (QosFlag::NoReserve, "2:R")] {
        let mut c = cluster("AccountingStorageEnforce=safe PriorityDecayHalfLife=1", |r| {
            (r.on_qos(OWN).grp_wall, ()) = (Some(10), r.flag(flag));
        });
        c.run(&[(ANN, "-qown -t6"), (BOB, "-qown -t9")]);
        c.wait(300);
        c.end("1", 0);
        c.wait(240);
        assert_eq!(c.queue(), expected);
    }
}
