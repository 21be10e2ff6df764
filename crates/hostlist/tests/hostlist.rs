use std::cmp::Ordering;

use drover_hostlist::{Error, MAX_NAMES, compare, expand, fold, fold_sorted};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[test]
fn lists_expand_in_the_order_written() {
    for (list, names) in [
        ("", ""),
        ("n[1-3]", "n1 n2 n3"),
        ("gpu[008-010,100],login", "gpu008 gpu009 gpu010 gpu100 login"),
        ("c[9-11]", "c9 c10 c11"),
        ("r[1-2]n[01-02]", "r1n01 r1n02 r2n01 r2n02"),
        ("n[1-2]-ib", "n1-ib n2-ib"),
        ("10.0.0.[7,9]", "10.0.0.7 10.0.0.9"),
        ("b2,a1,,b2", "b2 a1 b2"),
        ("a b\tc\n[1, 3]", "a b c 1 3"),
    ] {
        assert_eq!(expand(list).map(|names| names.join(" ")), Ok(names.to_owned()), "{list}");
    }
}

#[test]
fn bad_lists_are_refused_before_any_work() {
    for (list, error) in [
        ("n[1-3", Error::Brackets("n[1-3".into())),
        ("n1]", Error::Brackets("n1]".into())),
        ("n[[1]]", Error::Brackets("n[[1]]".into())),
        ("n[]", Error::Range(String::new())),
        ("n[a-c]", Error::Range("a-c".into())),
        ("n[+1]", Error::Range("+1".into())),
        ("n[3-1]", Error::Backwards("3-1".into())),
        ("n[0-9999999999999999999,0-9999999999999999999]", Error::TooMany),
        ("r[1-9999]n[1-9999]", Error::TooMany),
        (&format!("n[1-{MAX_NAMES}],login"), Error::TooMany),
        (&"n".repeat(256), Error::TooLong),
    ] {
        assert_eq!(expand(list), Err(error), "{list}");
    }
}

#[test]
fn neighbours_fold_into_ranges() {
    for (names, kept, sorted) in [
        ("n7", "n7", "n7"),
        ("n1 n2 n3 n5 m01 m02", "n[1-3,5],m[01-02]", "m[01-02],n[1-3,5]"),
        ("n3 n1 n2", "n[3,1-2]", "n[1-3]"),
        ("n10 n9 n10", "n[10,9-10]", "n[9-10]"),
        ("n09 n10 n011", "n[09-10,011]", "n[09-10,011]"),
        ("n01 n2", "n[01,2]", "n[2,01]"),
        ("n1 n n2", "n1,n,n2", "n,n[1-2]"),
        ("r10n1 r2n1 r2n2", "r10n1,r2n[1-2]", "r2n[1-2],r10n1"),
        ("n1-ib n2-ib", "n1-ib,n2-ib", "n1-ib,n2-ib"),
    ] {
        assert_eq!((fold(names.split(' ')), fold_sorted(names.split(' '))), (kept.into(), sorted.into()));
    }
}

const NAME: &str = "(n|r[12]n|é)?0?[019]?[0-9](-ib)?|login|n9{18,21}";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn expanding_undoes_folding(mut names in prop::collection::vec(NAME, 0..200)) {
        prop_assert_eq!(&expand(&fold(names.iter().map(String::as_str)))?, &names);
        let sorted = expand(&fold_sorted(names.iter().map(String::as_str)))?;
        names.sort_by(|a, b| compare(a, b));
        names.dedup();
        prop_assert_eq!(sorted, names);
    }

    #[test]
    fn the_order_is_total(a in NAME, b in NAME, c in NAME) {
        prop_assert_eq!(compare(&a, &b), compare(&b, &a).reverse());
        prop_assert_eq!(compare(&a, &b) == Ordering::Equal, a == b);
        prop_assert!(compare(&a, &b) != compare(&b, &c) || compare(&a, &c) == compare(&a, &b));
    }

    #[test]
    fn any_text_gives_plain_names_or_an_error(list in r"[né0-9\[\], -]{0,12}") {
        for name in expand(&list).unwrap_or_default() {
            prop_assert!(!name.is_empty() && !name.contains(['[', ']', ',', ' ']), "{:?}", name);
        }
    }
}
