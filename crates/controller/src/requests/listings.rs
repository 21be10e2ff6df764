//! Answers that grow with the cluster, and so travel in pages.

use std::ops::ControlFlow;

use drover_control::Caller;
use drover_model::{Failure, HistoryFilter, Job, NodeInfo};
use drover_net::FrameWriter;
use drover_wire::command::{JobPage, ListJobs, NodePage, Reply, SiteFacts, UsagePage, UsageQuery, reply};
use drover_wire::frame::FrameError;
use drover_wire::inspect::BrowseJobs;
use drover_wire::{JobPager, PAGE_BYTES};
use prost::Message;
use tokio::sync::mpsc;

use super::{Call, send, with_reader};
use crate::shared::{Shared, now};

/// The last reply of a listing, unless the connection broke first.
pub(super) type Listed = Result<Result<Reply, Failure>, FrameError>;

impl Call<'_> {
    pub(super) async fn list_jobs(&self, query: ListJobs, writer: &mut FrameWriter) -> Listed {
        if let Some(reply) = self.list_few_jobs(&query).transpose() {
            return Ok(reply);
        }
        self.stream(writer, move |shared, caller, pages| {
            let (view, now) = (shared.view(), now());
            let mut listing = JobListing::new(view.site_facts(now), pages);
            let _ = view.jobs(&query, caller, now)?.try_for_each(|job| listing.push(job));
            Ok(listing.finish())
        })
        .await
    }

    /// On a busy machine, the trip to another thread and back takes longer than listing a few jobs.
    fn list_few_jobs(&self, query: &ListJobs) -> Result<Option<Reply>, Failure> {
        let (view, now, mut pager) = (self.shared.view(), now(), JobPager::default());
        let fits = view.lists_few(query) && view.jobs(query, &self.caller, now)?.all(|job| pager.push(job).is_none());
        Ok(fits.then(|| reply::Body::Jobs(JobPage { site: Some(view.site_facts(now)), ..pager.finish() }).into()))
    }

    pub(super) async fn browse_jobs(&self, query: BrowseJobs, writer: &mut FrameWriter) -> Listed {
        self.stream(writer, move |shared, caller, pages| {
            let (view, now) = (shared.view(), now());
            let mut listing = JobListing::new(view.site_facts(now), pages);
            let _ = view.browse(&query, caller, now).into_iter().try_for_each(|job| listing.push(job));
            Ok(listing.finish())
        })
        .await
    }

    pub(super) async fn history(&self, filter: HistoryFilter, writer: &mut FrameWriter) -> Listed {
        self.stream(writer, move |shared, caller, pages| {
            let (view, now) = (shared.view(), now());
            let mut listing = JobListing::new(view.site_facts(now), pages);
            let each = |mut job| {
                if !view.shows(&job, caller) {
                    return ControlFlow::Continue(());
                }
                view.annotate(&mut job, now);
                listing.push(job)
            };
            with_reader(shared, |reader| Ok(reader.history(&filter, now, each)?))?;
            Ok(listing.finish())
        })
        .await
    }

    pub(super) async fn list_nodes(&self, in_outline: bool, writer: &mut FrameWriter) -> Listed {
        self.stream(writer, move |shared, caller, pages| {
            let view = shared.view();
            let (mut site, private) = (view.site_facts(now()), view.config().accounting.private);
            let [hides_nodes, hides_partitions] =
                [private.nodes, private.partitions].map(|it| it && !caller.is_operator());
            site.withheld.extend(hides_nodes.then(|| "nodes".to_owned()));
            site.withheld.extend(hides_partitions.then(|| "partitions".to_owned()));
            let (mut page, mut bytes) = (NodePage { site: Some(site), ..NodePage::default() }, 0);
            let nodes: Box<dyn Iterator<Item = NodeInfo>> = if in_outline {
                let entries;
                (entries, page.partitions) = view.outline(caller, now());
                Box::new(entries.into_iter())
            } else {
                (page.partitions, page.reservations) = (view.partitions(caller), view.reservations(caller));
                Box::new(view.nodes(now()))
            };
            page.partitions.retain(|_| !hides_partitions);
            for node in nodes.take_while(|_| !hides_nodes) {
                bytes += node.encoded_len();
                page.nodes.push(node);
                if bytes >= PAGE_BYTES {
                    bytes = 0;
                    if pages.send(reply::Body::Nodes(std::mem::take(&mut page))).is_break() {
                        break;
                    }
                }
            }
            Ok(reply::Body::Nodes(page).into())
        })
        .await
    }

    pub(super) async fn usage(&self, query: UsageQuery, writer: &mut FrameWriter) -> Listed {
        const GROUPS_PER_PAGE: usize = 1000;
        self.stream(writer, move |shared, caller, pages| {
            let mut last =
                with_reader(shared, |reader| crate::usage::usage(&shared.view(), reader, caller, query, now()))?;
            let page = |groups: &[_]| reply::Body::Usage(UsagePage { groups: groups.to_vec(), ..UsagePage::default() });
            let _ = std::mem::take(&mut last.groups)
                .chunks(GROUPS_PER_PAGE)
                .try_for_each(|groups| pages.send(page(groups)));
            Ok(reply::Body::Usage(last).into())
        })
        .await
    }

    /// `list` runs on another thread, and is held up while the command is not reading.
    pub(super) async fn stream(
        &self,
        writer: &mut FrameWriter,
        list: impl FnOnce(&Shared, &Caller, &Pages) -> Result<Reply, Failure> + Send + 'static,
    ) -> Listed {
        let (sender, mut pages) = mpsc::channel(1);
        let listing = async { Ok(self.read(move |shared, caller| list(shared, caller, &Pages(sender))).await) };
        let sending = async move {
            while let Some(page) = pages.recv().await {
                send(writer, &page).await?;
            }
            Ok(())
        };
        tokio::try_join!(listing, sending).map(|(last, ())| last)
    }
}

/// Takes every page but the last.
pub(super) struct Pages(mpsc::Sender<Reply>);

impl Pages {
    /// Breaks if the command has gone.
    pub fn send(&self, page: reply::Body) -> ControlFlow<()> {
        let is_sent = self.0.blocking_send(Reply { more: true, ..page.into() }).is_ok();
        if is_sent { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}

pub(super) struct JobListing<'a> {
    pager: JobPager,
    /// Until the first page has taken them.
    site: Option<SiteFacts>,
    pages: &'a Pages,
}

impl<'a> JobListing<'a> {
    pub(super) fn new(site: SiteFacts, pages: &'a Pages) -> Self {
        Self { pager: JobPager::default(), site: Some(site), pages }
    }

    pub(super) fn push(&mut self, mut job: Job) -> ControlFlow<()> {
        while let Some(page) = self.pager.split_steps(&mut job) {
            self.send(page)?;
        }
        self.pager.push(job).map_or(ControlFlow::Continue(()), |page| self.send(page))
    }

    fn send(&mut self, page: JobPage) -> ControlFlow<()> {
        self.pages.send(reply::Body::Jobs(JobPage { site: self.site.take(), ..page }))
    }

    pub(super) fn finish(self) -> Reply {
        reply::Body::Jobs(JobPage { site: self.site, ..self.pager.finish() }).into()
    }
}
