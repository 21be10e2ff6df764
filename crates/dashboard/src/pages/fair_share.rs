//! Each account's part of the usage that fair share counts, over time, and the part that its shares stand for.
//!
//! Only present usage is stored. Its past is worked out from the period's jobs and from what they leave unexplained.

use std::collections::HashMap;
use std::f64::consts::LN_2;

use drover_model::{Code, Failure};
use drover_wire::command::{AccountTrend, ListShares, SharePage, Trends};

use super::Call;

/// Usage from before a longer period has faded too far for its size to be told.
const MAX_HALF_LIVES: f64 = 5.0;

pub struct FairShare {
    decay: Decay,
    /// Whether the controller has any usage. If not, the period's jobs stand in for it.
    is_kept: bool,
    accounts: HashMap<String, Standing>,
    /// The cluster's usage at the end of each span.
    whole: Vec<f64>,
}

/// Of an account and all beneath it.
struct Standing {
    parent: String,
    entitlement: Option<f64>,
    usage_now: f64,
    /// In each span.
    charged: Vec<f64>,
}

/// The length of each span, in half-lives.
struct Decay(Vec<f64>);

impl FairShare {
    pub fn of(call: &Call, trends: &Trends, step_seconds: u32) -> Result<Self, Failure> {
        let page = match call.client.shares(ListShares::default()) {
            Err(failure) if failure.code() == Code::NotSupported => SharePage::default(),
            page => page?,
        };
        Ok(Self::new(page, trends, step_seconds.into()))
    }

    fn new(page: SharePage, trends: &Trends, step: i64) -> Self {
        let spans = trends.accounts.first().map_or(0, |account| account.billing_seconds.len());
        let in_half_lives = |span: usize| match trends.half_life_seconds {
            ..=0 => 0.0,
            half_life => (trends.now - trends.from - span as i64 * step).clamp(0, step) as f64 / half_life as f64,
        };
        let decay = Decay((0..spans).map(in_half_lives).collect());
        let (mut accounts, mut all) = (standings(page, spans), vec![0.0; spans]);
        for trend in &trends.accounts {
            add(&mut all, &trend.billing_seconds);
            let mut name = trend.account.clone();
            while let Some(standing) = accounts.get_mut(&name) {
                add(&mut standing.charged, &trend.billing_seconds);
                name.clone_from(&standing.parent);
            }
        }
        let root = accounts.values().find(|it| it.parent.is_empty() && it.usage_now > 0.0);
        let whole = root.map_or_else(|| decay.forward(&all), |root| decay.back_from(root.usage_now, &root.charged));
        Self { decay, is_kept: root.is_some(), accounts, whole }
    }

    pub fn entitlement(&self, account: &AccountTrend) -> Option<f64> {
        self.accounts.get(&account.account)?.entitlement
    }

    /// One for each span. There is none while nothing has been used, or for an account that has no association.
    pub fn parts(&self, account: &AccountTrend) -> Vec<Option<f64>> {
        let usage = match self.accounts.get(&account.account) {
            _ if !self.is_kept => self.decay.forward(&account.billing_seconds),
            Some(standing) => self.decay.back_from(standing.usage_now, &standing.charged),
            None => return vec![None; self.whole.len()],
        };
        usage.iter().zip(&self.whole).map(|(own, whole)| (*whole > 0.0).then(|| (own / whole).min(1.0))).collect()
    }
}

/// `page` lists each account after its parent.
fn standings(page: SharePage, spans: usize) -> HashMap<String, Standing> {
    let mut accounts = HashMap::<String, Standing>::new();
    for share in page.shares.into_iter().filter(|share| share.user.is_empty()) {
        let of_parent = accounts.get(&share.parent_account).and_then(|parent| parent.entitlement);
        let entitlement = match share.raw_shares {
            _ if share.parent_account.is_empty() => Some(1.0),
            None => of_parent,
            // Fair Tree gives the part of the parent's, and the older formulas the part of the whole.
            Some(_) if page.is_fair_tree => of_parent.map(|whole| whole * share.normalized_shares),
            Some(_) => Some(share.normalized_shares),
        };
        let (parent, charged) = (share.parent_account, vec![0.0; spans]);
        accounts.insert(share.account, Standing { parent, entitlement, usage_now: share.raw_usage, charged });
    }
    accounts
}

fn add(sums: &mut [f64], values: &[f64]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

impl Decay {
    /// The usage at the end of each span, if there was none before the first and each was charged evenly.
    fn forward(&self, charged: &[f64]) -> Vec<f64> {
        let advance = |usage: &mut f64, (length, charged): (&f64, &f64)| {
            let exponent = -length * LN_2;
            *usage = *usage * exponent.exp() + charged * if *length > 0.0 { exponent.exp_m1() / exponent } else { 1.0 };
            Some(*usage)
        };
        self.0.iter().zip(charged).scan(0.0, advance).collect()
    }

    /// As `forward`, with as much earlier usage as makes it end at `now`. After a reset that is less than none.
    fn back_from(&self, now: f64, charged: &[f64]) -> Vec<f64> {
        let mut usage = self.forward(charged);
        let explained = usage.last().copied().unwrap_or_default();
        // That much may come from taking a span's jobs as evenly spread.
        let error = explained * self.0.first().map_or(0.0, |length| length * LN_2 / 2.0);
        let mut earlier = now - explained;
        if earlier.abs() > error && self.0.iter().sum::<f64>() <= MAX_HALF_LIVES {
            for (usage, length) in usage.iter_mut().zip(&self.0).rev() {
                *usage = (*usage + earlier).max(0.0);
                earlier *= length.exp2();
            }
        } else if explained > 0.0 {
            usage.iter_mut().for_each(|usage| *usage *= now / explained);
        }
        usage
    }
}

#[cfg(test)]
mod tests {
    use drover_wire::command::Share;

    use super::*;

    /// Three spans of 10 s. `science` has `physics` beneath it.
    fn percents(half_life_seconds: i64, usage_now: [f64; 3], charged: [[f64; 3]; 3]) -> [[Option<u8>; 3]; 3] {
        let [science, physics, arts] = usage_now;
        let tree = [
            ("root", "", science + arts),
            ("science", "root", science),
            ("physics", "science", physics),
            ("arts", "root", arts),
        ];
        let shares = tree.map(|(account, parent, raw_usage)| Share {
            account: account.into(),
            parent_account: parent.into(),
            raw_usage,
            ..Share::default()
        });
        let accounts = std::array::from_fn(|at| AccountTrend {
            account: tree[at + 1].0.into(),
            billing_seconds: charged[at].into(),
            ..AccountTrend::default()
        });
        let trends = Trends { now: 30, half_life_seconds, accounts: accounts.to_vec(), ..Trends::default() };
        let fair = FairShare::new(SharePage { shares: shares.into(), ..SharePage::default() }, &trends, 10);
        accounts.map(|it| std::array::from_fn(|at| fair.parts(&it)[at].map(|part| (100.0 * part).round() as u8)))
    }

    #[test]
    fn usage_from_before_the_period_counts_and_a_parent_has_its_children_s() {
        let parts = percents(0, [40.0, 30.0, 60.0], [[0.0, 10.0, 0.0], [0.0, 10.0, 20.0], [0.0; 3]]);
        assert_eq!(parts, [[0, 25, 40], [0, 13, 30], [100, 75, 60]].map(|it| it.map(Some)));
    }

    #[test]
    fn earlier_usage_was_larger_before_it_decayed() {
        // Physics has 50, 75 and 87.5 at the ends of the spans. Arts has used nothing since it had 800.
        let steady = 100.0 * LN_2;
        let [_, physics, _] = percents(10, [87.5, 87.5, 100.0], [[0.0; 3], [steady; 3], [0.0; 3]]);
        assert_eq!(physics, [11, 27, 47].map(Some));
    }

    #[test]
    fn nothing_is_shown_of_the_time_before_a_reset() {
        let [_, physics, _] = percents(0, [10.0, 10.0, 30.0], [[0.0; 3], [50.0, 50.0, 10.0], [5.0, 5.0, 30.0]]);
        assert_eq!(physics, [None, None, Some(25)]);
    }
}
