//! The requests that are answered in pages.

use drover_model::{Code, Failure, HistoryFilter, Job, NodeInfo, Step};
use drover_wire::PlainPage;
use drover_wire::command::{
    AccountPage, ChangePage, Empty, JobPage, ListAccounts, ListChanges, ListJobs, ListShares, PartitionInfo,
    PriorityPage, Reply, ScopeUse, SharePage, SiteFacts, UsagePage, UsageQuery, reply, request,
};
use prost::DecodeError;
use prost::bytes::Bytes;

use crate::exchange::Receiver;
use crate::{Client, unexpected_reply};

/// All nodes and partitions, in the order of the configuration.
#[derive(Clone, Debug, Default)]
pub struct Nodes {
    pub site: SiteFacts,
    pub partitions: Vec<PartitionInfo>,
    pub nodes: Vec<NodeInfo>,
    pub reservations: Vec<drover_model::Reservation>,
}

impl Nodes {
    /// Fails if PrivateData hides `what`: nodes or partitions.
    pub fn require(self, what: &str) -> Result<Self, Failure> {
        if self.site.withheld.iter().any(|hidden| hidden == what) {
            return Err(Code::AccessDenied.because(format!("with PrivateData={what}, only an operator may list them")));
        }
        Ok(self)
    }
}

impl Client {
    pub fn jobs(&self, query: ListJobs) -> Result<(SiteFacts, Vec<Job>), Failure> {
        self.job_pages(request::Body::ListJobs(query))
    }

    /// Folds the jobs into a value as they come. It starts afresh if the listing is cut off.
    pub fn gather_jobs<T: Default>(
        &self,
        query: ListJobs,
        add: impl FnMut(&mut T, &SiteFacts, &Job),
    ) -> Result<(SiteFacts, T), Failure> {
        let (site, value, steps_ahead, job) = Default::default();
        let mut fold = Fold { site, value, steps_ahead, job, add };
        self.exchange(request::Body::ListJobs(query), &mut fold).map(|()| (fold.site, fold.value))
    }

    pub fn browse(&self, query: drover_wire::inspect::BrowseJobs) -> Result<(SiteFacts, Vec<Job>), Failure> {
        self.job_pages(request::Body::BrowseJobs(query))
    }

    /// The jobs that the store has as unfinished, and the queue has not.
    pub fn runaways(&self) -> Result<(SiteFacts, Vec<Job>), Failure> {
        self.job_pages(request::Body::ListRunaways(Empty {}))
    }

    /// All the pages of a listing of accounts, transactions or events, as one.
    pub fn account_pages(&self, listing: request::Body) -> Result<AccountPage, Failure> {
        self.gather(listing, |all: &mut AccountPage, reply| {
            let Some(reply::Body::Accounts(page)) = reply.body else { return Err(unexpected_reply()) };
            all.cluster += &page.cluster;
            all.tracks_wckeys |= page.tracks_wckeys;
            all.records.extend(page.records);
            all.hidden.extend(page.hidden);
            all.transactions.extend(page.transactions);
            all.events.extend(page.events);
            all.reservations.extend(page.reservations);
            Ok(())
        })
    }

    fn job_pages(&self, listing: request::Body) -> Result<(SiteFacts, Vec<Job>), Failure> {
        let gather = |(site, jobs, ahead): &mut (SiteFacts, Vec<Job>, Vec<Step>), reply| {
            jobs.extend(job_page(reply, site, ahead)?.into_jobs());
            Ok(())
        };
        self.gather(listing, gather).map(|(site, jobs, _)| (site, jobs))
    }

    /// Passes each job to `each` as it comes. It fails if the listing is cut off after the first.
    pub fn history(&self, filter: HistoryFilter, each: impl FnMut(&SiteFacts, Job)) -> Result<SiteFacts, Failure> {
        let mut stream = Stream { site: SiteFacts::default(), steps_ahead: Vec::new(), has_begun: false, each };
        self.exchange(request::Body::History(filter), &mut stream).map(|()| stream.site)
    }

    /// Like `history`, for the queue.
    pub fn each_job(&self, query: ListJobs, each: impl FnMut(&SiteFacts, Job)) -> Result<SiteFacts, Failure> {
        let mut stream = Stream { site: SiteFacts::default(), steps_ahead: Vec::new(), has_begun: false, each };
        self.exchange(request::Body::ListJobs(query), &mut stream).map(|()| stream.site)
    }

    /// All the pages, as one.
    pub fn priorities(&self, query: ListJobs) -> Result<PriorityPage, Failure> {
        self.gather(request::Body::ListPriorities(query), |all: &mut PriorityPage, reply| {
            let Some(reply::Body::Priorities(page)) = reply.body else { return Err(unexpected_reply()) };
            all.jobs.extend(page.jobs);
            (all.cluster, all.weights) = (page.cluster, page.weights);
            Ok(())
        })
    }

    /// All the pages, as one.
    pub fn shares(&self, query: ListShares) -> Result<SharePage, Failure> {
        self.gather(request::Body::ListShares(query), |all: &mut SharePage, reply| {
            let Some(reply::Body::Shares(page)) = reply.body else { return Err(unexpected_reply()) };
            all.shares.extend(page.shares);
            (all.cluster, all.is_fair_tree, all.tres) = (page.cluster, page.is_fair_tree, page.tres);
            Ok(())
        })
    }

    /// One page of events.
    pub fn changes(&self, query: ListChanges) -> Result<ChangePage, Failure> {
        let Some(reply::Body::Changes(page)) = self.call(request::Body::ListChanges(query))?.body else {
            return Err(unexpected_reply());
        };
        Ok(page)
    }

    pub fn limits_in_use(&self) -> Result<Vec<ScopeUse>, Failure> {
        self.gather(request::Body::ListLimitsInUse(Empty {}), |all: &mut Vec<ScopeUse>, reply| {
            let Some(reply::Body::LimitsInUse(page)) = reply.body else { return Err(unexpected_reply()) };
            all.extend(page.scopes);
            Ok(())
        })
    }

    /// All the pages, as one.
    pub fn usage(&self, query: UsageQuery) -> Result<UsagePage, Failure> {
        self.gather(request::Body::Usage(query), |all: &mut UsagePage, reply| {
            let Some(reply::Body::Usage(page)) = reply.body else { return Err(unexpected_reply()) };
            all.groups.extend(page.groups);
            (all.cluster, all.reservations) = (page.cluster, page.reservations);
            Ok(())
        })
    }

    /// Every account, user, association and QOS that the caller may see.
    pub fn account_records(&self) -> Result<Vec<drover_model::AccountRecord>, Failure> {
        Ok(self.account_pages(request::Body::ListAccounts(ListAccounts::default()))?.records)
    }

    pub fn nodes(&self) -> Result<Nodes, Failure> {
        self.node_pages(request::Body::ListNodes(Empty {}))
    }

    /// One entry for all nodes that are alike in state, reason and release, unless the controller is too old for that.
    pub fn node_outline(&self) -> Result<Nodes, Failure> {
        match self.node_pages(request::Body::OutlineNodes(Empty {})) {
            Err(failure) if failure.code() == Code::Protocol => self.nodes(),
            outline => outline,
        }
    }

    fn node_pages(&self, listing: request::Body) -> Result<Nodes, Failure> {
        self.gather(listing, |all: &mut Nodes, reply| {
            let Some(reply::Body::Nodes(page)) = reply.body else { return Err(unexpected_reply()) };
            if let Some(site) = page.site {
                all.site = site;
            }
            all.partitions.extend(page.partitions);
            all.nodes.extend(page.nodes);
            all.reservations.extend(page.reservations);
            Ok(())
        })
    }
}

struct Fold<T, F> {
    site: SiteFacts,
    value: T,
    steps_ahead: Vec<Step>,
    /// The last that was read, whose memory the next reuses.
    job: Job,
    add: F,
}

impl<T: Default, F: FnMut(&mut T, &SiteFacts, &Job)> Receiver for Fold<T, F> {
    fn take(&mut self, reply: Reply) -> Result<(), Failure> {
        let page = job_page(reply, &mut self.site, &mut self.steps_ahead)?;
        page.into_jobs().for_each(|job| (self.add)(&mut self.value, &self.site, &job));
        Ok(())
    }

    fn take_encoded(&mut self, reply: &Bytes) -> Result<bool, DecodeError> {
        let Some(page) = PlainPage::of(reply).filter(|_| self.steps_ahead.is_empty()) else { return Ok(false) };
        page.each_job(&mut self.job, |job| (self.add)(&mut self.value, &self.site, job)).map(|()| true)
    }

    fn start_over(&mut self) -> bool {
        (self.value, self.steps_ahead) = Default::default();
        true
    }
}

struct Stream<F> {
    site: SiteFacts,
    steps_ahead: Vec<Step>,
    has_begun: bool,
    each: F,
}

impl<F: FnMut(&SiteFacts, Job)> Receiver for Stream<F> {
    fn take(&mut self, reply: Reply) -> Result<(), Failure> {
        for job in job_page(reply, &mut self.site, &mut self.steps_ahead)?.into_jobs() {
            self.has_begun = true;
            (self.each)(&self.site, job);
        }
        Ok(())
    }

    fn start_over(&mut self) -> bool {
        self.steps_ahead.clear();
        !self.has_begun
    }
}

/// The page in `reply`. Its facts, if it has them, are moved to `site`.
fn job_page(reply: Reply, site: &mut SiteFacts, steps_ahead: &mut Vec<Step>) -> Result<JobPage, Failure> {
    let Some(reply::Body::Jobs(mut page)) = reply.body else { return Err(unexpected_reply()) };
    page.join_steps(steps_ahead);
    if let Some(facts) = page.site.take() {
        *site = facts;
    }
    Ok(page)
}
