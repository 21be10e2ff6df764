use drover_model::Edition;
use drover_sched::step::{Shadows, Trial, result};

use super::{Job, last, outcome, size};
use crate::cluster::lab;

const WAITS: &str = "waits for 0";
const REFUSED: &str = "refused InvalidMemory";

/// Each row gives the last step's CPUs under 20.02, 20.11.0, 20.11.3, 21.08, 23.02 and 26.05.
#[test]
fn the_table() {
    for (row, expected) in [
        ("-n4; -n1", ["4", "1", "4", "4", "4", "4"]),
        ("-n4; -n1 SLURM_WHOLE=1", ["4", "4", "4", "4", "4", "4"]),
        ("-n4; -n1 SLURM_EXACT=1", ["4", "1", "1", "1", "1", "1"]),
        ("-n4; -n1 --exclusive", ["1", "1", "1", "1", "1", "1"]),
        ("-n4; -n1 -c2", ["4", "2", "4", "4", "2", "2"]),
        ("-n2 -c2; env -n1", ["4", "2", "4", "4", "4", "2"]),
        ("-n4; -n1 SRUN_CPUS_PER_TASK=2", ["4", "1", "4", "4", "2", "4"]),
        ("-n4; env; env", ["4", WAITS, WAITS, WAITS, WAITS, WAITS]),
        ("-n4; -n4 --exclusive; -n1 --exclusive", [WAITS; 6]),
        ("-n4; env; env --overlap", ["4", "4", "4", WAITS, "4", "4"]),
        ("-n4 -G1; -n4 --mem=0; -n4 --overlap --mem=0", [WAITS, WAITS, WAITS, WAITS, "4", "4"]),
        ("-n4 --mem=9; env -n1 --exact; env -n1 --exact", [REFUSED, REFUSED, REFUSED, WAITS, WAITS, WAITS]),
    ] {
        let cpus = |edition: Edition| {
            let got = outcome(last(&lab(), edition.name(), row), size);
            got.split([':', '/']).nth(1).map_or(got.clone(), str::to_owned)
        };
        assert_eq!(Edition::all().map(cpus).collect::<Vec<_>>(), expected, "`{row}`");
    }
}

/// Runs a row's steps under `from`, and says what the last would get under `to`, and with which options.
fn moved(from: &str, to: &str, row: &str) -> String {
    let [edition, to] = [from, to].map(|name| name.parse::<Edition>().expect("an edition"));
    let (site, mut parts) = (lab(), row.split(';'));
    let mut job = Job::start(&site, parts.next().expect("a job")).expect("room for the job");
    let (mut shadows, mut said) = (Shadows::default(), String::new());
    for words in parts {
        let (request, id) = (job.step(words), job.running.len() as u32);
        said = job.within(|within| {
            let trial = Trial { within, id, request: &request, edition, got: result(within, &request, edition) };
            let difference = shadows.compare(&trial).into_iter().find(|(other, _)| *other == to.canonical());
            let options = || shadows.reconcile(&trial, to).unwrap_or_else(|| "no option".to_owned());
            difference.map_or_else(|| "the same".to_owned(), |(_, would_get)| format!("{would_get}: {}", options()))
        });
        let _ = job.run(words, edition);
    }
    said
}

#[test]
fn what_a_move_would_change_and_the_options_that_prevent_it() {
    for (from, to, row, expected) in [
        ("26.05", "20.11.0", "--exclusive; env", "1 CPU and 100M for 1 task on 1 node: --whole"),
        ("26.05", "20.11.0", "--exclusive; env -c8", "the same"),
        ("26.05", "20.11.0", "--exclusive; env SLURM_WHOLE=1", "the same"),
        ("26.05", "20.11.0", "-n4; env", "the same"),
        ("20.11.0", "26.05", "-n4; -n1", "4 CPUs and 400M for 1 task on 1 node: --exact"),
        ("26.05", "22.05", "--exclusive -n1 -c3; env", "8 CPUs and 800M for 1 task on 1 node: --cpus-per-task=3"),
        ("21.08", "26.05", "-n4; -n1 -c2", "2 CPUs and 200M for 1 task on 1 node: --cpus-per-task=4"),
        ("21.08", "26.05", "-n5; -n2 -c2", "4 CPUs and 400M for 2 tasks on 1 node: no option"),
        ("20.02", "26.05", "-n4; env; env", "a wait for other steps: --overlap"),
        ("26.05", "20.02", "-n4; env; env", "4 CPUs and 400M for 4 tasks on 1 node: no option"),
        ("26.05", "21.08", "-n4; env; env --overlap", "a wait for other steps: --mem=0"),
        ("26.05", "20.11.3", "-n4; env; env --overlap", "the same"),
        ("26.05", "20.11.3", "-n4 --mem=9; env; env --overlap", "a refusal: --mem=0"),
    ] {
        assert_eq!(moved(from, to, row), expected, "`{row}` from {from} to {to}");
    }
}
