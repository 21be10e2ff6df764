//! Weights, and the periods after which usage is reset.

use drover_config::{Config, ResetPeriod, UsageReset};
use jiff::tz::TimeZone;

#[test]
fn a_period_ends_at_local_midnight() {
    let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
    let second = |text: &str| text.parse::<jiff::Timestamp>().unwrap().as_second();
    for (period, from, expected) in [
        (ResetPeriod::Daily, "2026-03-28T23:00:00Z", "2026-03-29T22:00:00Z"),
        (ResetPeriod::Weekly, "2026-01-04T00:00:00Z", "2026-01-10T23:00:00Z"),
        (ResetPeriod::Monthly, "2026-01-31T12:00:00Z", "2026-01-31T23:00:00Z"),
        (ResetPeriod::Quarterly, "2026-05-15T12:00:00Z", "2026-06-30T22:00:00Z"),
        (ResetPeriod::Yearly, "2026-05-15T12:00:00Z", "2026-12-31T23:00:00Z"),
    ] {
        let reset = UsageReset { period, zone: zone.clone() };
        assert_eq!(reset.next_after(second(from)), Some(second(expected)), "{period:?}");
    }
}

#[test]
fn a_weight_is_for_one_unit() {
    let weights =
        |text: &str| Config::parse(&format!("PriorityWeightTRES={text}")).map(|it| it.priority.weight_tres).ok();
    let expected =
        [("cpu", -1.5), ("mem", 0.25), ("gres/gpu:a100", 2.0)].map(|(name, weight)| (name.to_owned(), weight));
    assert_eq!(weights("CPU=-1.5,Mem=256G,GRES/gpu:a100=2"), Some(expected.into()));
    for mistake in ["cpu", "cpus=1", "cpu=", "cpu=inf", "mem=1X", "gres/=1", "cpu=1e999"] {
        assert_eq!(weights(mistake), None, "{mistake}");
    }
}
