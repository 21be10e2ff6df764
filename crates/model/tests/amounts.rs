//! Sizes, counts, signals and lists of resources.

use drover_model::text::nodes::NodeCount;
use drover_model::text::size::{self, Unit};
use drover_model::text::{gres, licenses, signal};
use drover_model::{GresScope, WarningSignal};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[test]
fn sizes_are_read_as_mib_rounded_up() {
    for (text, mib) in
        [("500", 500), ("0G", 0), ("2g", 2048), ("2GB", 2048), ("1GiB", 1024), ("1500K", 2), ("1T", 1 << 20)]
    {
        assert_eq!(size::parse_mib(text), Ok(mib), "{text}");
    }
    for text in ["", "G", "0.5G", "-1", "1 G", "1X", "1GG", "1é", "18446744073709551615T"] {
        assert!(size::parse_mib(text).is_err(), "{text}");
    }
}

#[test]
fn sizes_are_printed_in_whole_or_half_units() {
    for (mib, text) in [
        (0, "0"),
        (512, "512M"),
        (1024, "1G"),
        (1536, "1.50G"),
        (4000, "4000M"),
        (3 << 19, "1.50T"),
        (1_025_024, "1001G"),
    ] {
        assert_eq!(size::format_mib(mib), text);
    }
    assert_eq!(size::format_in(4000, Unit::Mebi, Unit::Gibi), "3.91G");
    assert_eq!(size::format_in(2, Unit::Gibi, Unit::Kibi), "2097152K");
}

#[test]
fn generic_resources_have_many_spellings() {
    for (text, expected) in [
        ("gpu", Some("gres/gpu:1")),
        ("gpu:a100", Some("gres/gpu:a100:1")),
        ("gpu:1g.5gb", Some("gres/gpu:1g.5gb:1")),
        ("gpu:a100:2,nic:4k", Some("gres/gpu:a100:2,gres/nic:4096")),
        ("gres/gpu:a100=2", Some("gres/gpu:a100:2")),
        ("gres:gpu:2", Some("gres/gpu:2")),
        ("NONE", Some("")),
        ("gpu:", None),
        (":2", None),
        ("gpu:-1", None),
        ("gpu=x", None),
        ("gpu:a:b:1", None),
    ] {
        let read = gres::parse(text, GresScope::Node).ok().map(|list| gres::format(&list, GresScope::Node));
        assert_eq!(read.as_deref(), expected, "{text}");
    }
}

#[test]
fn licences_add_up() {
    for (text, expected) in
        [("a,b@db:2,a:3", Some("a:4,b@db:2")), ("", Some("")), ("a:x", None), (":1", None), ("a|b", None)]
    {
        assert_eq!(licenses::parse(text).ok().map(|list| licenses::format(&list)).as_deref(), expected, "{text}");
    }
}

#[test]
fn node_counts_are_ranges() {
    for (text, expected) in
        [("2", Some("2")), ("2-2", Some("2")), ("2-1k", Some("2-1024")), ("3-2", None), ("2-", None), ("4G", None)]
    {
        assert_eq!(text.parse::<NodeCount>().ok().map(|count| count.to_string()).as_deref(), expected, "{text}");
    }
}

#[test]
fn a_warning_signal_has_a_name_a_time_and_a_target() {
    for (text, expected) in [
        ("sigusr1", Some("USR1@60")),
        ("B:15@5", Some("B:TERM@5")),
        ("RB:40@0", Some("B:40@0")),
        ("X:USR1", None),
        ("USR1@65536", None),
        ("0", None),
    ] {
        assert_eq!(
            text.parse::<WarningSignal>().ok().map(|warning| warning.to_string()).as_deref(),
            expected,
            "{text}"
        );
    }
    assert_eq!(["KILL", "USR2", "CONT", "SYS"].map(|name| signal::parse(name).unwrap()), [9, 12, 18, 31]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_printed_size_loses_nothing(count in 0..5000u64, shift in 0..32u32) {
        let text = size::format_mib(count << shift);
        let read = match text.split_once(".50") {
            Some((whole, unit)) => size::parse_mib(&format!("{whole}{unit}")).unwrap() + size::parse_mib(&format!("1{unit}")).unwrap() / 2,
            None => size::parse_mib(&text).unwrap(),
        };
        prop_assert_eq!(read, count << shift);
    }

    #[test]
    fn a_size_is_never_cut_down(kib in any::<u64>()) {
        prop_assert_eq!(size::parse_mib(&format!("{kib}K")), Ok(kib.div_ceil(1024)));
    }

    #[test]
    fn resources_that_were_read_print_as_themselves(text in "(gpu|a100|[0-9]{1,20}|[:=,ké]){0,8}") {
        if let Ok(list) = gres::parse(&text, GresScope::Task) {
            prop_assert_eq!(gres::parse(&gres::format(&list, GresScope::Task), GresScope::Task), Ok(list));
        }
    }
}
