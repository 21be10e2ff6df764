//! Which limits apply to a request.
//!
//! Each limit on each resource comes from the first of these that sets it: the partition's QOS, the job's QOS, and
//! the associations. OverPartQOS swaps the first two. Among associations, the Grp limits of every level apply.

use std::sync::Arc;

use drover_model::{JobRequest, Limits, Member, Partition, Qos, QosFlag, TresAmounts};

use self::Field::{Each, One};
use self::Measure::*;
use self::Span::{Account, Group, Job, User};
use super::{Scope, WALL};
use crate::state::Site;

/// What a limit counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Measure {
    /// What running jobs hold.
    Held,
    /// The minutes that jobs have used.
    Budget,
    /// The minutes that running jobs may still use.
    RunMinutes,
    Submitted,
    Accruing,
    Size,
    SizePerNode,
    LeastSize,
    /// The job's size times its time limit.
    Minutes,
    /// The least fair-share factor, in millionths.
    Threshold,
}

/// Whose jobs it counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Span {
    Group,
    Account,
    User,
    Job,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Rule {
    /// As sacctmgr spells it for a QOS.
    pub name: &'static str,
    pub measure: Measure,
    pub span: Span,
    /// A trackable resource, or `WALL`.
    pub resource: String,
    pub bound: u64,
    pub scope: Scope,
}

#[derive(Clone, Copy)]
enum Field {
    One(fn(&Limits) -> Option<u64>),
    Each(fn(&Limits) -> &TresAmounts),
}

/// In the order in which Slurm tries them, which decides the reason of a job that meets several.
const KINDS: [(&str, Measure, Span, Field); 22] = [
    ("GrpSubmitJobs", Submitted, Group, One(|it| it.grp_submit_jobs)),
    ("MaxSubmitJobsPerAccount", Submitted, Account, One(|it| it.max_submit_jobs_per_account)),
    ("MaxSubmitJobsPerUser", Submitted, User, One(|it| it.max_submit_jobs_per_user)),
    ("GrpJobsAccrue", Accruing, Group, One(|it| it.grp_jobs_accrue)),
    ("MaxJobsAccruePerAccount", Accruing, Account, One(|it| it.max_jobs_accrue_per_account)),
    ("MaxJobsAccruePerUser", Accruing, User, One(|it| it.max_jobs_accrue_per_user)),
    ("GrpJobs", Held, Group, One(|it| it.grp_jobs)),
    ("GrpWall", Budget, Group, One(|it| it.grp_wall)),
    ("MaxJobsPerAccount", Held, Account, One(|it| it.max_jobs_per_account)),
    ("MaxJobsPerUser", Held, User, One(|it| it.max_jobs_per_user)),
    ("MaxWall", Minutes, Job, One(|it| it.max_wall)),
    ("GrpTRESMins", Budget, Group, Each(|it| &it.grp_tres_mins)),
    ("GrpTRES", Held, Group, Each(|it| &it.grp_tres)),
    ("GrpTRESRunMins", RunMinutes, Group, Each(|it| &it.grp_tres_run_mins)),
    ("MaxTRESMinsPerJob", Minutes, Job, Each(|it| &it.max_tres_mins_per_job)),
    ("MaxTRESPerJob", Size, Job, Each(|it| &it.max_tres_per_job)),
    ("MaxTRESPerNode", SizePerNode, Job, Each(|it| &it.max_tres_per_node)),
    ("MinTRESPerJob", LeastSize, Job, Each(|it| &it.min_tres_per_job)),
    ("MaxTRESPerAccount", Held, Account, Each(|it| &it.max_tres_per_account)),
    ("MaxTRESPerUser", Held, User, Each(|it| &it.max_tres_per_user)),
    ("MaxTRESRunMinsPerAccount", RunMinutes, Account, Each(|it| &it.max_tres_run_mins_per_account)),
    ("MaxTRESRunMinsPerUser", RunMinutes, User, Each(|it| &it.max_tres_run_mins_per_user)),
];

/// Every limit that `limits` sets.
pub(super) fn rules_in(limits: &Limits, scope: impl Fn(Span) -> Scope) -> impl Iterator<Item = Rule> {
    KINDS.into_iter().flat_map(move |(name, measure, span, field)| {
        let mut bounds: Vec<(&str, u64)> = match field {
            One(read) => read(limits).map(|bound| (WALL, bound)).into_iter().collect(),
            Each(read) => read(limits).iter().map(|(resource, bound)| (resource.as_str(), *bound)).collect(),
        };
        let order = ["cpu", "mem", "energy", "node", "billing"];
        bounds.sort_by_key(|(resource, _)| order.iter().position(|it| it == resource).unwrap_or(order.len()));
        let scope = scope(span);
        bounds.into_iter().map(move |(resource, bound)| Rule {
            name,
            measure,
            span,
            resource: resource.into(),
            bound,
            scope,
        })
    })
}

impl Rule {
    fn overrides(&self, later: &Self) -> bool {
        // An association has no limits for each account, so a QOS's replace its MaxJobs and the like.
        let spans = self.span == later.span || (self.span, later.span) == (Account, User) && later.is_of_association();
        self.measure == later.measure && self.resource == later.resource && spans
    }

    pub fn is_of_association(&self) -> bool {
        matches!(self.scope, Scope::Association(_))
    }

    /// Whether it bounds an amount of a resource, as against a time or a number of jobs.
    fn is_on_amount(&self) -> bool {
        self.resource != WALL && matches!(self.measure, Held | Size | SizePerNode | LeastSize)
    }
}

/// The QOS of a job and of its partition, the one that prevails first.
pub(super) fn qos_in_order<'a>(site: &'a Site, request: &JobRequest, partition: &Partition) -> Vec<&'a Qos> {
    let own = site.accounts.qos(request.qos_id);
    let mut order: Vec<_> = site.partition_qos(partition).into_iter().chain(own).collect();
    order.dedup_by_key(|qos| qos.id);
    if own.is_some_and(|qos| qos.has(QosFlag::OverPartQos)) {
        order.reverse();
    }
    order
}

pub(super) fn rules_for(site: &Site, request: &JobRequest, partition: &Partition) -> Vec<Arc<Rule>> {
    let (member, order) = (site.accounts.association(request.association_id), qos_in_order(site, request, partition));
    let mut rules: Vec<Rule> = Vec::new();
    let mut add = |found: Vec<Rule>| {
        let earlier = rules.len();
        for rule in found {
            if !rules[..earlier].iter().any(|first| first.overrides(&rule)) {
                rules.push(rule);
            }
        }
    };
    if site.config.accounting.enforce.limits {
        order.iter().for_each(|qos| add(of_qos(site, qos, request, member, partition)));
        let factor = order.iter().find_map(|qos| qos.limit_factor).filter(|factor| *factor > 0.0);
        add(member.map(|member| of_association(site, member, factor)).unwrap_or_default());
    }
    let own = site.accounts.qos(request.qos_id).filter(|qos| qos.has(QosFlag::EnforceUsageThreshold));
    if let Some((least, member)) =
        own.and_then(|qos| qos.usage_threshold).zip(member).filter(|_| site.scales.ranks_users)
    {
        let (bound, scope) = ((least * 1e6) as u64, Scope::Association(member.id));
        rules.push(Rule { name: "UsageThreshold", measure: Threshold, span: Job, resource: WALL.into(), bound, scope });
    }
    rules.retain(|rule| !(request.time_limit_is_granted && rule.measure == Minutes));
    rules.sort_by_key(|rule| rule.resource != WALL);
    rules.into_iter().map(Arc::new).collect()
}

fn of_qos(site: &Site, qos: &Qos, request: &JobRequest, member: Option<&Member>, partition: &Partition) -> Vec<Rule> {
    let scope = |span| match span {
        User => Scope::QosUser(qos.id, request.uid()),
        Account => Scope::QosAccount(qos.id, member.map_or(0, |member| member.parent)),
        Group | Job => Scope::Qos(qos.id),
    };
    let applies = |rule: &Rule| rule.measure != Accruing || qos.id == request.qos_id;
    let mut rules: Vec<_> = rules_in(qos.limits(), scope).filter(applies).collect();
    if qos.has(QosFlag::Relative) {
        let is_of_partition = site.partition_qos(partition).is_some_and(|it| it.id == qos.id);
        let whole = site.all_tres(is_of_partition.then_some(partition));
        for rule in rules.iter_mut().filter(|rule| rule.is_on_amount()) {
            rule.bound = whole.amount(&rule.resource).saturating_mul(rule.bound.min(100)) / 100;
        }
    }
    rules
}

fn of_association(site: &Site, member: &Member, limit_factor: Option<f64>) -> Vec<Rule> {
    let mut rules: Vec<_> = rules_in(&member.effective, |_| Scope::Association(member.id)).collect();
    for above in site.accounts.lineage(member.id).skip(1) {
        rules.extend(rules_in(above.own_limits(), |_| Scope::Association(above.id)).filter(|rule| rule.span == Group));
    }
    if let Some(factor) = limit_factor {
        rules
            .iter_mut()
            .filter(|rule| rule.is_on_amount())
            .for_each(|rule| rule.bound = (rule.bound as f64 * factor) as u64);
    }
    rules
}
