use std::collections::BTreeSet;

use drover_getopt::{Effect, Takes};
use drover_model::text::gres;
use drover_model::{GresScope, UNLIMITED};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{assert_refused, request, submit};
use crate::sbatch::TABLE;

#[test]
fn options_fill_the_request() {
    let job = request("-N2-4 -n8 -c3 -t0 -bnow+60 --nice -pa,b -Dsub -a1-9:2%3 --gres=gpu:a100:2 -G4 --mem=2G", "");
    let shape = job.shape();
    assert_eq!([shape.min_nodes, shape.max_nodes, shape.tasks, shape.cpus_per_task], [2, 4, 8, 3].map(Some));
    assert_eq!((job.time_limit, job.begin, job.nice), (Some(UNLIMITED), Some(1060), 100));
    assert_eq!((job.name.as_str(), &job.partitions[..]), ("job.sh", &["a", "b"].map(String::from)[..]));
    assert_eq!(job.work_dir, format!("{}/sub", job.submit_dir));
    assert_eq!(job.array, "1,3,5,7,9%3".parse().ok());
    assert_eq!(
        [GresScope::Node, GresScope::Job].map(|scope| gres::format(&shape.gres, scope)),
        ["gres/gpu:a100:2", "gres/gpu:4"]
    );
    assert_eq!(shape.memory.unwrap().mib, 2048);
}

#[test]
fn some_options_stand_for_others() {
    for (line, same) in [
        ("-B2:*:1-2", "--sockets-per-node=2 --threads-per-core=1 -n2"),
        ("-B2:2 -N3", "--sockets-per-node=2 --cores-per-socket=2 -N3 -n12"),
        ("-G2 --ntasks-per-gpu=3", "-G2 --ntasks-per-gpu=3 -n6"),
        ("--mem-per-cpu=0", "--mem=0"),
        ("--hint=nomultithread", "--threads-per-core=1"),
        ("--hint=nomultithread --ntasks-per-core=2", "--ntasks-per-core=2"),
        ("--tres-per-task=cpu=4,gres/gpu=1 -n2", "-c4 --gpus-per-task=1 -n2"),
        ("-G4 --gpus-per-task=2", "-G4 --gpus-per-task=2 -n2"),
        ("--gres=gpu:1 --gpus-per-node=2", "--gres=gpu:2"),
        ("--gres=gpu:0", ""),
        ("-N3 -n2", "-N2 -n2"),
        ("-N4,2,8", "-N2"),
        ("-wn2,n1,n2", "-wn[1-2]"),
        ("-marbitrary -wn2,n1,n2", "-marbitrary -wn2,n1,n2 -n3"),
        ("--mail-type=end --mail-type=BEGIN", "--mail-type=BEGIN,END"),
        ("--mail-type=ALL --mail-type=NONE", ""),
        ("-k --no-kill=off", ""),
    ] {
        assert_eq!(request(line, ""), request(same, ""), "{line}");
    }
}

#[test]
fn nodes_may_be_listed_in_a_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "n3 # the fast one\r\n\r\nn[1-2],n1\nn4*2\n").unwrap();
    for option in ["-F", "-w"] {
        assert_eq!(request(&format!("{option}{}", file.path().display()), "").shape().required_nodes, "n[1-4]");
    }
}

#[test]
fn a_mistake_has_slurms_phrase_and_code() {
    for (line, code, phrase) in [
        ("--n=2", 255, "is ambiguous"),
        ("-n0", 1, "Invalid numeric value \"0\" for --ntasks."),
        ("-N0-2", 255, "is not a valid node count"),
        ("-bnow+9 --deadline=now+8", 1, "Incompatible begin and deadline"),
        ("-N3-2", 255, "Maximum node count 2 is less than minimum node count 3"),
        ("--mem-per-cpu=1.5G", 255, "Invalid --mem-per-cpu specification"),
        ("--mem=1 --mem-per-gpu=1", 1, "mutually exclusive"),
        ("-c2 --cpus-per-gpu=1", 1, "mutually exclusive"),
        ("-c2 --tres-per-task=cpu=3", 1, "mutually exclusive"),
        ("--gpus-per-task=1", 1, "Invalid generic resource (gres) specification"),
        ("-a5-1", 1, "Batch job submission failed: Invalid job array specification"),
        ("--test-only -Lx:y", 1, "allocation failure: Invalid license specification"),
        ("-mplane", 255, "Invalid --distribution specification"),
        ("--propagate=x", 1, "Bad rlimit name"),
        ("--wrap=true", 1, "Script arguments not permitted with --wrap option"),
        ("-Q -v", 1, "don't specify both"),
        ("SBATCH_TIMELIMIT=x", 255, "Invalid --time specification"),
    ] {
        assert_refused(submit(line, "#!/bin/sh\n"), code, phrase, "");
    }
}

#[test]
fn no_name_is_used_twice() {
    let letters = TABLE.options().filter_map(|option| option.short.map(String::from));
    let words = TABLE.options().flat_map(|option| option.long_names().chain(option.variables.iter().copied()));
    let mut seen = BTreeSet::new();
    assert_eq!(letters.chain(words.map(String::from)).find(|name| !seen.insert(name.clone())), None);
}

/// The options whose values are text, and not a command or a file descriptor.
fn text_options() -> Vec<&'static str> {
    let honoured = TABLE.options().filter(|option| matches!(option.effect, Effect::Key(_)));
    let valued = honoured.filter(|option| option.takes != Takes::Nothing).map(|option| option.long);
    valued.filter(|long| !["wrap", "export-file"].contains(long)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_value_means_the_same_in_a_directive(
        long in prop::sample::select(text_options()),
        value in "([0-9]{1,2}|4294967296|gpu|block|now|yes|[-:,=*%@Gé]){0,3}",
    ) {
        let option = format!("--{long}={value}");
        let outcome = |line: &str, directive: &str| {
            let result = submit(line, format!("#!/bin/sh\n#SBATCH {directive}\n"));
            result.map(|_| request(line, &format!("#SBATCH {directive}"))).map_err(|error| (error.phrase, error.code))
        };
        prop_assert_eq!(outcome(&option, ""), outcome("", &option));
    }
}
