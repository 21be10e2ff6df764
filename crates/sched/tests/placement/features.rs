//! `--constraint`, `--prefer` and `--batch`.

use crate::cluster::{cpus, lab};

#[test]
fn constraints() {
    lab().check(
        cpus,
        &[
            ("both", "-N2 -Camd&ib", "n3:1 n4:1"),
            ("a comma is and", "-Cib,amd", "n3:1"),
            ("either, node by node", "-N3 -Camd|intel", "n1:1 n2:1 n3:1"),
            ("not", "-C!intel", "n3:1"),
            ("left to right", "-Cintel|amd&amd", "n3:1"),
            ("unless in parentheses", "-Cintel|(amd&amd)", "n1:1"),
            ("a trailing and is let pass", "-Camd&", "n3:1"),
            ("the first alternative that has room", "-N2 -C[amd|intel]", "n3:1 n4:1"),
            ("then the next", "-wn3 -n8; -N2 -Cib&[amd|intel]", "n1:1 n2:1"),
            ("never a mixture", "-N3 -C[amd|intel]", "refused NodeConfiguration"),
            ("a count leaves other nodes free", "-N2 -Camd*1", "n1:1 n3:1"),
            ("counts imply a number of nodes", "-C[intel*1&(amd&ib)*2]", "n1:1 n3:1 n4:1"),
            ("a node counts once", "-C[ib*2&intel*2]", "n1:1 n2:1 n3:1 n4:1"),
            ("a named node counts", "-N2 -wn4 -Camd*1", "n1:1 n4:1"),
            ("in a run of nodes too", "-N2 --contiguous -Camd*1", "n2:1 n3:1"),
            ("more than there are", "-C[intel*3&amd*1]", "refused NodeConfiguration"),
            ("more than the job has", "-N2 -C[intel*1&amd*2]", "refused NodeConfiguration"),
        ],
    );
}

#[test]
fn malformed_expressions_are_refused() {
    let (deep, long) = ("(".repeat(100_000), "ib&".repeat(100_000));
    for text in [
        "ib|sparc",
        "ib|",
        "(ib",
        "ib)",
        "[ib",
        "[ib&amd]",
        "[ib]&[amd]",
        "ib*0",
        "ib*x",
        "ib*1&amd*1",
        "ib|amd*1",
        &deep,
        &long,
    ] {
        assert_eq!(lab().up().outcome(&format!("-C{text}"), cpus), "refused InvalidFeature", "{text:.20}");
    }
}

#[test]
fn preferences() {
    lab().check(
        cpus,
        &[
            ("are met if they can be", "--prefer=amd", "n3:1"),
            ("in place of the constraint", "--prefer=amd -Cintel", "n3:1"),
            ("and never waited for", "-Camd -n16; --prefer=amd", "n1:1"),
            ("but must exist", "--prefer=sparc", "refused InvalidFeature"),
        ],
    );
}

#[test]
fn the_script_runs_on_the_first_node_with_the_batch_feature() {
    for (options, share) in
        [("-N4 -Cintel|amd --batch=amd", Some(2)), ("-N2 -Cintel|amd --batch=amd", Some(0)), ("--batch=amd", None)]
    {
        assert_eq!(lab().up().start(options).map(|it| it.batch_share), share, "{options}");
    }
}
