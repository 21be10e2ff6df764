//! When a step is ended because its ranks would wait for ever, and when it is left alone.

use drover_pmi::protocol::Fetch;
use drover_pmi::protocol::message::Body;

use self::Act::{End, Fetches, Pass, Say};
use crate::support::{INIT, Step};

const BARRIER: &str = "cmd=barrier_in";
const FINALIZE: &str = "cmd=finalize";
const ALL: &[u32] = &[0, 1, 2];

enum Act<'a> {
    Say(&'a [u32], &'a str),
    End(u32, u8),
    Pass(u64),
    /// The first node asks for this rank's data.
    Fetches(u32),
}

/// Ranks 0 and 1 are on n1, and 2 is on n2.
fn play(tolerates_deaths: bool, acts: &[Act]) -> Step {
    let mut step = Step::new(&[&[0, 1], &[2]], tolerates_deaths);
    for act in acts {
        match *act {
            Say(ranks, line) => ranks.iter().for_each(|&rank| drop(step.ask(rank, line))),
            End(rank, code) => step.end(rank, code),
            Pass(seconds) => step.pass(seconds),
            Fetches(rank) => step.pmix_says(0, Body::Fetch(Fetch { rank, ..Fetch::default() })),
        }
    }
    step.pass(2);
    step
}

#[test]
fn a_step_that_cannot_go_on_is_ended() {
    let endless = "x".repeat(70_000);
    let cases: [(&[Act], u8, &str); _] = [
        (&[Say(ALL, INIT), Say(&[2], "cmd=abort exitcode=7")], 7, "n2: task 2 called MPI_Abort with code 7"),
        (
            &[Say(ALL, INIT), Say(&[0], "cmd=abort exitcode=256 message=a\tb")],
            1,
            "n1: task 0 called MPI_Abort with code 256: a b",
        ),
        (&[Say(ALL, INIT), Say(&[0], "cmd=abort exitcode=-1")], 255, "n1: task 0 called MPI_Abort"),
        (&[Say(ALL, INIT), End(1, 139)], 139, "n1: task 1 ended without calling MPI_Finalize"),
        (&[Say(ALL, INIT), Say(&[2], BARRIER), End(2, 137)], 137, "n2: task 2 ended without calling MPI_Finalize"),
        (&[Say(ALL, INIT), End(1, 0), Pass(100), Say(&[0], BARRIER)], 1, "n1: task 1 has ended, and"),
        (&[Say(ALL, INIT), Say(&[2], FINALIZE), End(2, 0), Say(&[0, 1], BARRIER)], 1, "n2: task 2 has ended, and"),
        (&[Say(ALL, INIT), End(2, 0), Fetches(2)], 1, "n2: task 2 has ended, and"),
        (&[End(2, 127), Pass(100), Say(&[0], INIT)], 127, "n2: task 2 ended without calling MPI_Init"),
        (
            &[Say(ALL, INIT), Say(ALL, FINALIZE), End(1, 0), Say(&[0], INIT)],
            1,
            "n1: task 1 ended without calling MPI_Init",
        ),
        (&[Say(ALL, INIT), Say(&[1], "cmd=dance")], 1, "n1: task 1 broke the PMI protocol"),
        (&[Say(ALL, INIT), Say(&[1], &endless)], 1, "n1: task 1 broke the PMI protocol: a command is longer"),
        (&[Say(ALL, INIT), Say(&[1, 1], BARRIER)], 1, "n1: task 1 broke the PMI protocol: two of its processes"),
    ];
    for (acts, code, words) in cases {
        let verdict = play(false, acts).verdict.expect(words);
        assert!(verdict.why.starts_with(words) && verdict.code == code, "{verdict:?} is not {words}");
    }
}

#[test]
fn other_steps_are_left_alone() {
    let cases: [(&str, bool, &[Act]); _] = [
        ("no MPI", false, &[End(0, 1), Pass(100)]),
        ("a failure after MPI_Finalize", false, &[Say(ALL, INIT), Say(&[1], FINALIZE), End(1, 3), Pass(100)]),
        ("the others have finished", false, &[Say(ALL, INIT), End(2, 3), Say(&[0, 1], FINALIZE)]),
        ("all fail together", false, &[Say(ALL, INIT), End(0, 2), End(1, 2), End(2, 2)]),
        ("the user expects deaths", true, &[Say(ALL, INIT), End(1, 137), Pass(100)]),
        ("a slow barrier", false, &[Say(ALL, INIT), Say(&[0, 1], BARRIER), Pass(100)]),
    ];
    for (why, tolerates_deaths, acts) in cases {
        let step = play(tolerates_deaths, acts);
        assert_eq!((step.verdict, step.warnings), (None, vec![]), "{why}");
    }
}

#[test]
fn a_quiet_exit_is_named_once_and_ends_nothing() {
    let step = play(false, &[Say(ALL, INIT), End(1, 0), Pass(100)]);
    let expected =
        "n1: task 1 exited without calling MPI_Finalize. If the other ranks wait for it, they will wait for ever";
    assert_eq!((step.verdict, step.warnings), (None, vec![expected.to_owned()]));
}

#[test]
fn a_step_without_mpi_is_never_woken() {
    assert_eq!(play(false, &[End(0, 1)]).hub.deadline(), None);
}

#[test]
fn a_long_wait_for_latecomers_is_explained_once() {
    assert!(play(false, &[Say(&[0], INIT), Pass(20)]).warnings.is_empty());
    let step = play(false, &[Say(&[0], INIT), Pass(200)]);
    let expected = "MPI_Init has waited 30 s for 2 of 3 tasks to call it, starting with task 1. \
                    If the tasks are not ranks of one program, use --mpi=none";
    assert_eq!((step.verdict, step.warnings), (None, vec![expected.to_owned()]));
}
