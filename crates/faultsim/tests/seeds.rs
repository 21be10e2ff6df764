//! The first two thousand seeds, and the simulator's own promises.

use std::num::NonZero;

use drover_faultsim::{Marks, Options, run, run_each};

const SEEDS: u64 = 2000;
const REPLAY: &str = "cargo run --profile simulator -p drover-faultsim";

/// The seeds must get this far, or they would prove little.
const MARKS: &[(&str, &[&str])] = &[
    ("attempts", &["COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL", "PREEMPTED", "REQUEUED", "DEADLINE"]),
    ("runs", &["script", "step"]),
    ("launches after a wait at", &["boot", "buffer mount", "PrologSlurmctld", "Prolog", "components"]),
    ("failures at", &["boot", "buffer mount", "PrologSlurmctld", "Prolog"]),
    ("other ends at", &["boot", "buffer mount", "PrologSlurmctld", "Prolog"]),
    ("launches after a boot, with", &["a mount", "a mode", "a Prolog"]),
    ("hooks", &["PrologSlurmctld", "Prolog", "EpilogSlurmctld", "Epilog", "HealthCheckProgram"]),
    ("programs", &["SuspendProgram", "ResumeProgram", "ResumeFailProgram", "RebootProgram"]),
    ("buffers", &["data_in", "data_out", "teardown"]),
    ("a crash", &["the commit is durable", "the commit is lost"]),
    ("a failed commit", &["the commit is durable", "the commit is lost"]),
    ("network", &["a message is lost"]),
    ("commands", &["a reply is lost or repeated"]),
];

#[test]
fn no_seed_breaks_a_promise() {
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get).min(8);
    let share = |first| run_each((first as u64..SEEDS).step_by(threads), Options::default());
    let (mut shares, mut marks): (Vec<_>, _) = ((0..threads).map(share).collect(), Marks::default());
    for seed in 0..SEEDS {
        let run = shares[seed as usize % threads].next().unwrap();
        if let Some(violation) = run.violation {
            panic!("{violation}\nReplay it with: {REPLAY} {seed}");
        }
        marks.absorb(&run.marks);
    }
    for (topic, all) in MARKS {
        all.iter().for_each(|mark| assert!(marks.count(topic, mark) >= 10, "{topic}: {mark} is rare in\n{marks}"));
    }
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 0..20 {
        let [first, again] = [(); 2].map(|()| run(seed, Options { trace: true, ..Options::default() }));
        assert!(first.trace.lines().count() > 20 && first == again, "seed {seed}");
        assert_eq!(run(seed, Options::default()).marks, first.marks, "tracing changed seed {seed}");
    }
}

#[test]
fn a_violation_names_its_seed_and_comes_again_at_the_same_instant() {
    let lying = Options { lying_disk: true, trace: false };
    let violations: Vec<_> = (0..20).filter_map(|seed| run(seed, lying).violation).collect();
    assert!(violations.len() >= 10, "a disk that loses commits went unnoticed");
    assert!(violations.iter().any(|it| it.message.ends_with("was acknowledged, and is not on disk")));
    for violation in violations {
        assert!(violation.to_string().starts_with(&format!("seed {}, at ", violation.seed)));
        assert_eq!(run(violation.seed, Options { trace: true, ..lying }).violation, Some(violation));
    }
}
