//! Mail about the share of its time limit that a job has used.

use drover_model::JobRequest;

use super::cluster::{Cluster, NODES, USER, request};
use crate::Command;

#[test]
fn each_milestone_is_mailed_once_even_across_a_crash() {
    let mut c = Cluster::new();
    let mail_types = ["TIME_LIMIT_50", "TIME_LIMIT_90"].map(str::to_owned).into();
    let request = JobRequest { mail_types, ..request("-t10") }.into();
    c.ask(USER, &[], Command::Submit { request, payload: Default::default(), test_only: false }).unwrap();
    for (seconds, count) in [(299, 0), (1, 1), (239, 1), (1, 2), (30, 2)] {
        c.wait(seconds);
        assert_eq!(c.mails, ["TIME_LIMIT_50", "TIME_LIMIT_90"][..count]);
        if seconds == 1 {
            c.crash();
            NODES.into_iter().for_each(|node| c.connect(node));
        }
    }
}
