//! The keys about priority, fair share and billing.

use drover_model::text::weights;
use drover_model::{BillingRule, UNLIMITED};
use jiff::tz::TimeZone;

use super::Rule::{Flags, Missing, Needless, Read};
use super::{Rows, set, why};
use crate::text::value::{Parsed, choice, minutes, number, within, yes_no};
use crate::{Config, FairShareRule, ResetPeriod, Unscaled, UsageReset};

pub const ROWS: Rows<Config> = &[
    ("PriorityType", Read(|c, v| set(&mut c.priority.multifactor, choice(v, TYPES)))),
    ("PriorityWeightAge", Read(|c, v| set(&mut c.priority.weight_age, number(v)))),
    ("PriorityWeightAssoc", Read(|c, v| set(&mut c.priority.weight_association, number(v)))),
    ("PriorityWeightFairShare", Read(|c, v| set(&mut c.priority.weight_fair_share, number(v)))),
    ("PriorityWeightJobSize", Read(|c, v| set(&mut c.priority.weight_job_size, number(v)))),
    ("PriorityWeightPartition", Read(|c, v| set(&mut c.priority.weight_partition, number(v)))),
    ("PriorityWeightQOS", Read(|c, v| set(&mut c.priority.weight_qos, number(v)))),
    ("PriorityWeightTRES", Read(|c, v| set(&mut c.priority.weight_tres, tres_weights(v)))),
    ("PriorityFavorSmall", Read(|c, v| set(&mut c.priority.favor_small, yes_no(v)))),
    ("PriorityMaxAge", Read(|c, v| set(&mut c.priority.max_age_seconds, minutes(v).map(|m| i64::from(m) * 60)))),
    ("PriorityDecayHalfLife", Read(|c, v| set(&mut c.priority.half_life_seconds, half_life(v)))),
    ("PriorityUsageResetPeriod", Read(|c, v| set(&mut c.priority.reset, usage_reset(v)))),
    ("FairShareDampeningFactor", Read(|c, v| set(&mut c.priority.dampening_factor, within(v, 0, 65_535)))),
    ("PriorityFlags", Flags(FLAGS)),
    ("PriorityParameters", Needless("Slurm's own priority plugins take no parameters")),
];

const FLAGS: Rows<Config> = &[
    ("ACCRUE_ALWAYS", Read(|c, v| set(&mut c.priority.accrues_always, yes_no(v)))),
    ("CALCULATE_RUNNING", Read(|c, v| set(&mut c.priority.covers_running, yes_no(v)))),
    ("SMALL_RELATIVE_TO_TIME", Read(|c, v| set(&mut c.priority.size_is_relative_to_time, yes_no(v)))),
    ("FAIR_TREE", Needless(why::AS_IT_IS)),
    ("NO_FAIR_TREE", Read(no_fair_tree)),
    ("DEPTH_OBLIVIOUS", Read(|c, _| set(&mut c.priority.fair_share_rule, Ok(FairShareRule::DepthOblivious)))),
    ("MAX_TRES", Read(|c, _| set(&mut c.priority.billing_rule, Ok(BillingRule::Largest)))),
    ("MAX_TRES_GRES", Read(|c, _| set(&mut c.priority.billing_rule, Ok(BillingRule::LargestPlusGres)))),
    ("NO_NORMAL_ALL", Read(|c, _| set(&mut c.priority.unscaled, Ok(ALL_UNSCALED)))),
    ("NO_NORMAL_ASSOC", Read(|c, v| set(&mut c.priority.unscaled.association, yes_no(v)))),
    ("NO_NORMAL_PART", Read(|c, v| set(&mut c.priority.unscaled.partition, yes_no(v)))),
    ("NO_NORMAL_QOS", Read(|c, v| set(&mut c.priority.unscaled.qos, yes_no(v)))),
    ("NO_NORMAL_TRES", Read(|c, v| set(&mut c.priority.unscaled.tres, yes_no(v)))),
    ("INCR_ONLY", Missing("a waiting job's priority falls when its owner's fair share does")),
    ("*", Missing(why::NO_EFFECT)),
];

const ALL_UNSCALED: Unscaled = Unscaled { association: true, partition: true, qos: true, tres: true };
const TYPES: &[(&str, bool)] =
    &[("priority/multifactor priority/multifactor2 multifactor", true), ("priority/basic basic", false)];
const PERIODS: &[(&str, ResetPeriod)] = &[
    ("NONE", ResetPeriod::Never),
    ("NOW", ResetPeriod::Now),
    ("DAILY", ResetPeriod::Daily),
    ("WEEKLY", ResetPeriod::Weekly),
    ("MONTHLY", ResetPeriod::Monthly),
    ("QUARTERLY", ResetPeriod::Quarterly),
    ("YEARLY", ResetPeriod::Yearly),
];

pub fn tres_weights(value: &str) -> Parsed<Vec<(String, f64)>> {
    weights::parse(value).map_err(|invalid| invalid.0)
}

fn half_life(value: &str) -> Parsed<i64> {
    minutes(value).map(|minutes| if minutes == UNLIMITED { 0 } else { i64::from(minutes) * 60 })
}

fn usage_reset(value: &str) -> Parsed<UsageReset> {
    Ok(UsageReset { period: choice(value, PERIODS)?, zone: TimeZone::system() })
}

/// DEPTH_OBLIVIOUS implies it, and may come first.
fn no_fair_tree(config: &mut Config, _: &str) -> Parsed<()> {
    if config.priority.fair_share_rule == FairShareRule::Tree {
        config.priority.fair_share_rule = FairShareRule::Classic;
    }
    Ok(())
}
