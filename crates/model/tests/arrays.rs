//! Array indexes, job names and dependencies, as text.

use std::collections::BTreeSet;

use drover_model::{ArrayRequest, Dependency, IndexSet, JobRef};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

#[test]
fn indexes_are_written_as_slurm_writes_them() {
    for (typed, shown) in [
        ("3", "3"),
        ("0-99999", "0-99999"),
        ("7-8,2,100,8", "2,7-8,100"),
        ("1-10:4", "1,5,9"),
        ("1-1000:2", "1-999:2"),
        ("[1,3,4,5]", "1,3-5"),
    ] {
        assert_eq!(typed.parse::<IndexSet>().unwrap().to_string(), shown);
    }
    for typed in ["", "5-1", "one", "1-", "-1", "1-5:0", "1,,2", "1%x", "4000001", "99999999999"] {
        assert!(typed.parse::<ArrayRequest>().is_err(), "{typed}");
    }
}

#[test]
fn job_names_are_read_back_as_written() {
    let names = JobRef::parse_list("7,7_3,7_[1-2,5],7.batch,7_3.0,8_*,9_[3-5%2]").unwrap();
    let shown: Vec<_> = names.iter().map(ToString::to_string).collect();
    assert_eq!(shown, ["7", "7_3", "7_[1-2,5]", "7.batch", "7_3.0", "8", "9_[3-5]"]);
    for typed in ["abc", "7_", "7.", "-1", "7_[2-1]"] {
        assert!(typed.parse::<JobRef>().is_err(), "{typed}");
    }
}

#[test]
fn dependencies_list_each_job() {
    for (typed, shown) in [
        ("afterok:1:2,singleton", "afterok:1,afterok:2,singleton"),
        ("afterok:1,2", "afterok:1,afterok:2"),
        ("7", "afterany:7"),
        ("after:1+5?afternotok:2_3", "after:1+5?afternotok:2_3"),
        ("afterok:4_*(unfulfilled)", "afterok:4"),
    ] {
        assert_eq!(typed.parse::<Dependency>().unwrap().to_string().replace("(unfulfilled)", ""), shown);
    }
    for typed in ["afterlunch:1", "afterok", "afterok:", "afterok:x", "singleton:1", "afterok:1,afterok:2?afterok:3"] {
        assert!(typed.parse::<Dependency>().is_err(), "{typed}");
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn an_index_set_acts_as_a_plain_set(
        mut plain in prop::collection::btree_set(0..60u32, 1..40),
        other in prop::collection::btree_set(0..60u32, 0..20),
    ) {
        let mut set: IndexSet = plain.iter().copied().collect();
        prop_assert_eq!(&set.to_string().parse::<IndexSet>()?.iter().collect::<BTreeSet<_>>(), &plain);
        let (inside, outside) = set.split(&other.iter().copied().collect());
        prop_assert_eq!(inside.iter().collect::<BTreeSet<_>>(), &plain & &other);
        prop_assert_eq!(outside.iter().collect::<BTreeSet<_>>(), &plain - &other);
        for index in other {
            prop_assert_eq!(set.remove(index), plain.remove(&index));
            prop_assert!(set.is_well_formed() && set.len() as usize == plain.len());
        }
        prop_assert_eq!(set.iter().collect::<BTreeSet<_>>(), plain);
    }
}
