//! The rules of `getopt_long`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use drover_getopt::{Given, Opt, Order, Table};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const OPTIONS: &[Opt<()>] = &[
    Opt::flag((), "hold", "wait").short('H').env(&["X_HOLD"]),
    Opt::value((), "time", "LIMIT", "limit").short('t').env(&["OLD_TIME", "X_TIME"]),
    Opt::value((), "time-min", "LIMIT", "least limit"),
    Opt::value((), "clusters", "NAME", "cluster").aliases(&["cluster"]),
    Opt::flag((), "nice", "yield").short('k').optionally_taking("N"),
    Opt::ignored("power", "power is not managed"),
];
const TABLE: Table<()> = Table {
    command: "x",
    operands: "[FILE]",
    about: "Does x.",
    order: Order::Permute,
    sections: &[("Options", OPTIONS)],
};

fn show(options: &[Given<()>]) -> String {
    let one = |given: &Given<()>| match given.value {
        Some(_) => format!("{}={}", given.option.long, given.text()),
        None => given.option.long.to_owned(),
    };
    options.iter().map(one).collect::<Vec<_>>().join(" ")
}

fn read(order: Order, line: &str) -> String {
    match (Table { order, ..TABLE }).parse(line.split(' ').map(OsString::from)) {
        Ok(parsed) => format!("{}|{}", show(&parsed.options), parsed.operands.join(" ".as_ref()).display()),
        Err(error) => error.to_string(),
    }
}

#[test]
fn words_are_read_as_glibc_reads_them() {
    for (line, expected) in [
        ("-Ht5 -t 6", "hold time=5 time=6|"),
        ("--time 5 --time=a=b --time=", "time=5 time=a=b time=|"),
        ("-t --hold", "time=--hold|"),
        ("--ho --time-=1 --clu x", "hold time-min=1 clusters=x|"),
        ("--nice 5 -k6 -Hk", "nice nice=6 hold nice|5"),
        ("a -H - -- -t", "hold|a - -t"),
        ("--tim=1", "option '--tim=1' is ambiguous; possibilities: '--time' '--time-min'"),
        ("--frob=1", "unrecognized option '--frob=1'"),
        ("-Hé", "invalid option -- 'é'"),
        ("--time", "option '--time' requires an argument"),
        ("-Ht", "option requires an argument -- 't'"),
        ("--hol=1", "option '--hold' doesn't allow an argument"),
    ] {
        assert_eq!(read(Order::Permute, line), expected, "{line}");
    }
    assert_eq!(read(Order::OptionsFirst, "-H a -t5 -- b"), "hold|a -t5 -- b");
}

#[test]
fn a_slip_gets_the_nearest_spelling() {
    for (word, advice) in
        [("--tiem=5", "Did you mean --time?"), ("--time_min", "Did you mean --time-min?"), ("--frob", "Try")]
    {
        assert!(TABLE.parse([word.into()]).unwrap_err().advice("x").starts_with(advice), "{word}");
    }
}

#[test]
fn a_variable_sets_a_flag_only_if_it_means_yes() {
    for (value, holds) in [("", true), ("YES", true), ("2", true), ("0", false), ("no", false)] {
        let given = TABLE.from_environment(|name| (name == "X_HOLD").then(|| value.into()));
        assert_eq!(given.len(), usize::from(holds), "{value}");
    }
    assert_eq!(show(&TABLE.from_environment(|name| Some(name.into()))), "time=OLD_TIME time=X_TIME");
}

#[test]
fn help_marks_what_is_not_honoured_and_usage_leaves_it_out() {
    assert!(TABLE.help().contains("\n  -t, --time=LIMIT                limit\n"));
    assert!(TABLE.help().ends_with("      --power                     no effect: power is not managed\n"));
    assert_eq!(
        TABLE.usage(),
        "Usage: x [--hold] [--time=LIMIT] [--time-min=LIMIT] [--clusters=NAME] [--nice[=N]] [FILE]\n"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_spelling_carries_any_bytes(bytes in prop::collection::vec(any::<u8>(), 1..20)) {
        let value = OsString::from_vec(bytes.clone());
        let joined = |start: &str| vec![OsString::from_vec([start.as_bytes(), &bytes].concat())];
        let apart = |start: &str| vec![start.into(), value.clone()];
        for words in [joined("-t"), joined("-Ht"), joined("--time="), apart("-t"), apart("--time")] {
            let given = TABLE.parse(words).unwrap().options.pop().unwrap();
            prop_assert_eq!((given.option.long, given.value.as_ref()), ("time", Some(&value)));
        }
    }

    #[test]
    fn what_was_read_reads_the_same_when_written_in_full(words in prop::collection::vec("-{0,2}(H|t|k|time|ni|hold|=|é|5){0,2}", 0..4)) {
        let Ok(parsed) = TABLE.parse(words.iter().map(OsString::from)) else { return Ok(()) };
        let full = parsed.options.chunks(1).map(|given| format!("--{}", show(given)).into());
        let again = TABLE.parse(full.chain(["--".into()]).chain(parsed.operands.clone())).unwrap();
        prop_assert_eq!((show(&again.options), again.operands), (show(&parsed.options), parsed.operands));
    }
}
