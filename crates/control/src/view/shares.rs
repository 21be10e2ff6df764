//! What sshare and sprio show.

use drover_config::FairShareRule;
use drover_model::{Code, Failure, Job, JobFilter, JobState, Member, Timestamp};
use drover_wire::command::{JobPriority, ListJobs, ListShares, PriorityPage, Share, SharePage, TresAmount};

use super::View;
use super::reasons::Annotator;
use crate::Caller;
use crate::policy::{Ledger, Scope, ShareTree, is_charged};
use crate::queue::{factors, is_eligible, shown_priority, weights};

impl View {
    /// What is and was in use, worked out from the records so that `control` need not copy its own at every commit.
    pub(super) fn ledger(&self, now: Timestamp) -> Ledger {
        let mut ledger = Ledger::default();
        self.holders().for_each(|job| ledger.count(&self.site, job, 1, now, 0));
        ledger.open(&self.site, &self.usage, now);
        ledger
    }

    /// The rows, and a page with all else.
    pub fn shares(
        &self,
        list: &ListShares,
        caller: &Caller,
        now: Timestamp,
    ) -> Result<(Vec<Share>, SharePage), Failure> {
        let (config, accounts) = (self.config(), self.accounts());
        self.expect_multifactor()?;
        let (ledger, tree) = (self.ledger(now), ShareTree::new(accounts));
        let standings = tree.standings(&config.priority, &ledger, now);
        let total = standings.first().map_or(0.0, |root| root.usage);
        let is_tracked = |(id, name): &(u32, &str)| *id <= 1000 || config.tracked_tres.iter().any(|it| it == name);
        let tres: Vec<String> = accounts.tres().filter(is_tracked).map(|(_, name)| name.to_owned()).collect();
        let members = tree.branches.iter().map(|branch| accounts.association(branch.id)).zip(standings);
        let members = members.filter_map(|(member, standing)| Some((member?, standing)));
        let is_private = config.accounting.private.usage;
        let shown =
            members.filter(|(it, _)| is_listed(list, caller, it) && caller.may_see(is_private, &it.user, &it.account));
        let shares = shown.map(|(member, standing)| {
            let tally = ledger.tally(Scope::Association(member.id));
            let budget = |name: &String| {
                Some(TresAmount { name: name.clone(), amount: *member.own_limits().grp_tres_mins.get(name)? as f64 })
            };
            Share {
                id: member.id,
                parent: member.parent,
                account: member.account.clone(),
                parent_account: accounts.association(member.parent).map(|it| it.account.clone()).unwrap_or_default(),
                user: member.user.clone(),
                partition: member.partition.clone(),
                raw_shares: member.shares,
                normalized_shares: standing.share,
                raw_usage: standing.usage,
                normalized_usage: if total > 0.0 { standing.usage / total } else { 0.0 },
                effective_usage: standing.effective_usage,
                factor: standing.factor,
                level: standing.level,
                budget_minutes: tres.iter().filter_map(budget).collect(),
                used_seconds: tres.iter().map(|name| tally.used(name, now)).collect(),
                remaining_seconds: tres.iter().map(|name| tally.remaining(name, now)).collect(),
            }
        });
        let is_fair_tree = config.priority.fair_share_rule == FairShareRule::Tree;
        Ok((
            shares.collect(),
            SharePage { cluster: config.cluster_name.clone(), is_fair_tree, tres, shares: Vec::new() },
        ))
    }

    /// The jobs that are gaining priority, once for each of their partitions, and a page with all else.
    pub fn priorities<'a>(
        &'a self,
        list: &'a ListJobs,
        caller: &'a Caller,
        now: Timestamp,
    ) -> Result<(impl Iterator<Item = JobPriority> + 'a, PriorityPage), Failure> {
        self.expect_multifactor()?;
        let (config, mut fits) = (self.config(), Annotator::new(self, now));
        let is_ranked = move |job: &Job| match job.status.state() {
            JobState::Pending => is_eligible(job, now) || config.priority.accrues_always && job.status.priority > 0,
            _ => config.priority.covers_running && is_charged(job),
        };
        let jobs = match self.jobs(list, caller, now) {
            Err(failure) if failure.code() == Code::InvalidJobId => None,
            jobs => Some(jobs?),
        };
        let is_wanted =
            move |filter: &JobFilter, name: &String| filter.partitions.is_empty() || filter.partitions.contains(name);
        let rows = jobs.into_iter().flatten().filter(is_ranked).flat_map(move |job| {
            let partitions =
                job.partitions().iter().filter(|name| list.filter.as_ref().is_none_or(|it| is_wanted(it, name)));
            let row = |partition: &String| {
                let (request, fit) = (&job.request, fits.fit(&job, partition));
                JobPriority {
                    id: job.id(),
                    user: request.user_name.clone(),
                    partition: partition.clone(),
                    account: request.account.clone(),
                    qos: request.qos.clone(),
                    priority: shown_priority(&self.site, fit, &job, now),
                    site_factor: request.site_factor,
                    nice: request.nice,
                    factors: Some(factors(&self.site, fit, &job, now)),
                }
            };
            partitions.map(row).collect::<Vec<_>>()
        });
        let weights = Some(weights(&config.priority));
        Ok((rows, PriorityPage { cluster: config.cluster_name.clone(), weights, jobs: Vec::new() }))
    }

    fn expect_multifactor(&self) -> Result<(), Failure> {
        if self.config().priority.multifactor {
            return Ok(());
        }
        let detail = "under PriorityType=priority/basic, jobs start in order of submission".to_owned();
        let phrase = "You are not running a supported priority plugin (priority/basic).".to_owned();
        Err(Failure { phrase, ..Code::NotSupported.because(detail) })
    }
}

fn is_listed(list: &ListShares, caller: &Caller, member: &Member) -> bool {
    let names = |names: &[String], own: &str| names.iter().any(|name| name.eq_ignore_ascii_case(own));
    let users = if list.users.is_empty() { std::slice::from_ref(&caller.user_name) } else { &list.users };
    (list.accounts.is_empty() || names(&list.accounts, &member.account))
        && (!member.is_user() || list.all_users || names(users, &member.user))
}
