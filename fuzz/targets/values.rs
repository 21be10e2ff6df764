//! Hostlists, times, sizes and the other small languages. What is printed must read back as the same value.
#![no_main]

use std::fmt::{Debug, Display};
use std::str::FromStr;

use drover_cli::tasks::{CpuBind, MemBind, TresBind};
use drover_model::text::distribution::Distribution;
use drover_model::text::time::{self, Direction};
use drover_model::text::{gres, licenses, nodes, size, weights};
use drover_model::{ArrayRequest, CronSchedule, Dependency, Edition, GresScope, IndexSet, JobRef, WarningSignal};
use jiff::tz::TimeZone;

/// Longer lists only make each run slow.
const MAX_FOLDED: usize = 2000;

fn reads_back<T: FromStr + Display + Debug>(text: &str) {
    let Ok(printed) = text.parse::<T>().map(|value| value.to_string()) else { return };
    assert_eq!(printed.parse::<T>().ok().map(|value| value.to_string()), Some(printed), "{text:?}");
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(names) = drover_hostlist::expand(text)
        && names.len() <= MAX_FOLDED
    {
        let folded = drover_hostlist::fold(names.iter().map(String::as_str));
        assert_eq!(drover_hostlist::expand(&folded).ok().as_ref(), Some(&names), "{folded}");
        drover_hostlist::fold_sorted(names.iter().map(String::as_str));
    }
    if let Ok(minutes) = time::parse_limit(text) {
        assert_eq!(time::parse_limit(&time::format_limit(minutes)), Ok(minutes));
    }
    if let Ok(mib) = size::parse_mib(text) {
        size::format_mib(mib);
    }
    reads_back::<IndexSet>(text);
    reads_back::<JobRef>(text);
    reads_back::<WarningSignal>(text);
    let _ = text.parse::<Dependency>().map(|dependency| dependency.to_string());
    let _ = [Direction::Future, Direction::Past].map(|it| time::parse_point(text, 1_772_625_600, &TimeZone::UTC, it));
    let _ = (time::parse_age(text), size::parse_count(text), weights::parse(text), licenses::parse(text));
    let _ = (gres::parse(text, GresScope::Node), gres::parse_gpus(text, GresScope::Job), Distribution::read(text));
    let _ = (text.parse::<ArrayRequest>(), text.parse::<nodes::NodeCount>(), text.parse::<Edition>());
    let _ = (text.parse::<CpuBind>(), text.parse::<MemBind>(), text.parse::<TresBind>(), CronSchedule::parse(text, 0));
});
