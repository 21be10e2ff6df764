use drover_model::Edition;

use super::{last, outcome, size};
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
