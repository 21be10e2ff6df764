//! How jobs are ranked, and how usage is billed and forgotten.

use drover_model::text::time;
use drover_model::{BillingRule, Timestamp, UNLIMITED};
use jiff::tz::TimeZone;
use jiff::{Span, civil};

const WEEK_SECONDS: i64 = 7 * 24 * 3600;

#[derive(Clone, Debug, PartialEq)]
pub struct Priority {
    pub multifactor: bool,
    pub weight_age: u32,
    pub weight_association: u32,
    pub weight_fair_share: u32,
    pub weight_job_size: u32,
    pub weight_partition: u32,
    pub weight_qos: u32,
    pub weight_tres: Vec<(String, f64)>,
    pub favor_small: bool,
    pub size_is_relative_to_time: bool,
    pub max_age_seconds: i64,
    /// A job gains age from its submission, whatever it waits for.
    pub accrues_always: bool,
    /// Running jobs show the priority that they would have now.
    pub covers_running: bool,
    pub unscaled: Unscaled,
    pub fair_share_rule: FairShareRule,
    pub dampening_factor: u32,
    /// At 0 usage does not decay.
    pub half_life_seconds: i64,
    pub reset: UsageReset,
    pub billing_rule: BillingRule,
}

/// The factors that are taken as they are, not as a share of the highest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Unscaled {
    pub association: bool,
    pub partition: bool,
    pub qos: bool,
    pub tres: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FairShareRule {
    Tree,
    Classic,
    DepthOblivious,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResetPeriod {
    Never,
    /// Whenever the configuration is read.
    Now,
    Daily,
    Weekly,
    Monthly,
    Quarterly,
    Yearly,
}

#[derive(Clone, Debug, PartialEq)]
pub struct UsageReset {
    pub period: ResetPeriod,
    /// The controller's, in which midnight falls.
    pub zone: TimeZone,
}

impl UsageReset {
    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        let today = jiff::Timestamp::from_second(time).ok()?.to_zoned(self.zone.clone()).date();
        let months =
            |count: i8| today.first_of_month().checked_add(Span::new().months(count - (today.month() - 1) % count));
        let day = match self.period {
            ResetPeriod::Never | ResetPeriod::Now => return None,
            ResetPeriod::Daily => today.tomorrow(),
            ResetPeriod::Weekly => today.nth_weekday(1, civil::Weekday::Sunday),
            ResetPeriod::Monthly => months(1),
            ResetPeriod::Quarterly => months(3),
            ResetPeriod::Yearly => months(12),
        };
        Some(day.ok()?.to_zoned(self.zone.clone()).ok()?.timestamp().as_second())
    }
}

impl Default for Priority {
    fn default() -> Self {
        Self {
            multifactor: true,
            weight_age: 0,
            weight_association: 0,
            weight_fair_share: 0,
            weight_job_size: 0,
            weight_partition: 0,
            weight_qos: 0,
            weight_tres: Vec::new(),
            favor_small: false,
            size_is_relative_to_time: false,
            max_age_seconds: WEEK_SECONDS,
            accrues_always: false,
            covers_running: false,
            unscaled: Unscaled::default(),
            fair_share_rule: FairShareRule::Tree,
            dampening_factor: 1,
            half_life_seconds: WEEK_SECONDS,
            reset: UsageReset { period: ResetPeriod::Never, zone: TimeZone::UTC },
            billing_rule: BillingRule::Sum,
        }
    }
}

impl Priority {
    pub fn dampening(&self) -> f64 {
        self.dampening_factor.max(1).into()
    }

    /// The value in force of one of its keys.
    pub(crate) fn setting(&self, key: &str) -> Option<String> {
        let limit = |seconds: i64| time::format_limit((seconds / 60).try_into().unwrap_or(UNLIMITED));
        Some(match key {
            "PriorityFavorSmall" => if self.favor_small { "yes" } else { "no" }.to_owned(),
            "PriorityMaxAge" => limit(self.max_age_seconds),
            "PriorityType" => format!("priority/{}", if self.multifactor { "multifactor" } else { "basic" }),
            "PriorityWeightAge" => self.weight_age.to_string(),
            "PriorityWeightJobSize" => self.weight_job_size.to_string(),
            "PriorityWeightPartition" => self.weight_partition.to_string(),
            _ => return None,
        })
    }
}
