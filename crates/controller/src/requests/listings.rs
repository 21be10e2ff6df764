//! Answers that grow with the cluster, and so travel in pages.

use std::ops::ControlFlow;

use drover_control::Caller;
use drover_model::{Failure, HistoryFilter, Job, NodeInfo};
use drover_net::FrameWriter;
use drover_wire::command::{ListJobs, NodePage, Reply, SiteFacts, UsagePage, UsageQuery, reply};
use drover_wire::frame::{self, FrameError};
use drover_wire::inspect::BrowseJobs;
use drover_wire::{JobPager, PAGE_BYTES};
use prost::Message;
use tokio::sync::mpsc;

use super::transport::{flush, too_large};
use super::{Call, with_reader};
use crate::shared::{Shared, now};

/// Pages of jobs are written together, once they have this many bytes.
const WRITE_BYTES: usize = 48 << 10;

/// The last reply of a listing, unless the connection broke first.
pub(super) type Listed = Result<Result<Reply, Failure>, FrameError>;

impl Call<'_> {
    pub(super) async fn list_jobs(&self, query: ListJobs, writer: &mut FrameWriter) -> Listed {
        if let Some(last) = self.list_few_jobs(&query, writer).transpose() {
            return Ok(last);
        }
        self.stream(writer, move |shared, caller, pages| {
            let (view, now) = (shared.view(), now());
            let mut listing = JobListing::new(view.site_facts(now), pages);
            let (mut read_next, mut job) = (view.job_reader(&query, caller, now)?, Job::default());
            while read_next(&mut job) && listing.push(&mut job).is_continue() {}
            Ok(listing.finish())
        })
        .await
    }

    /// On a busy machine, the trip to another thread and back takes longer than listing a few jobs.
    /// None, with nothing sent, if they are many or large: those must wait their turn under the quota on reads.
    fn list_few_jobs(&self, query: &ListJobs, writer: &mut FrameWriter) -> Result<Option<Reply>, Failure> {
        let (view, now) = (self.shared.view(), now());
        if !view.lists_few(query) {
            return Ok(None);
        }
        let mut pager = JobPager::new(&view.site_facts(now));
        for mut job in view.jobs(query, &self.caller, now)? {
            pager.push(&mut job).map_err(too_large)?;
            if pager.bytes() >= PAGE_BYTES {
                return Ok(None);
            }
        }
        let (frames, last) = pager.finish().map_err(too_large)?;
        writer.queue_frames(&frames);
        Ok(Some(last))
    }

    pub(super) async fn browse_jobs(&self, query: BrowseJobs, writer: &mut FrameWriter) -> Listed {
        self.stream(writer, move |shared, caller, pages| {
            let (view, now) = (shared.view(), now());
            let mut listing = JobListing::new(view.site_facts(now), pages);
            let _ = view.browse(&query, caller, now).iter_mut().try_for_each(|job| listing.push(job));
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
                listing.push(&mut job)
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
        let (sender, mut pages) = mpsc::channel(2);
        let listing = async { Ok(self.read(move |shared, caller| list(shared, caller, &Pages(sender))).await) };
        let sending = async move {
            while let Some(frames) = pages.recv().await {
                writer.queue_frames(&frames);
                flush(writer).await?;
            }
            Ok(())
        };
        tokio::try_join!(listing, sending).map(|(last, ())| last)
    }
}

/// Takes every page but the last, and encodes it on the thread that made it.
pub(super) struct Pages(mpsc::Sender<Vec<u8>>);

impl Pages {
    /// Breaks if the command has gone, or will go because it is told of a failure.
    pub fn send(&self, page: reply::Body) -> ControlFlow<()> {
        let mut frames = Vec::new();
        match frame::append(&mut frames, &Reply { more: true, ..page.into() }) {
            Ok(()) => self.send_frames(frames),
            Err(error) => self.give_up(error),
        }
    }

    fn send_frames(&self, frames: Vec<u8>) -> ControlFlow<()> {
        if self.0.blocking_send(frames).is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    fn give_up(&self, error: FrameError) -> ControlFlow<()> {
        let mut frames = Vec::new();
        if frame::append(&mut frames, &Reply::from(too_large(error))).is_ok() {
            self.send_frames(frames)?;
        }
        ControlFlow::Break(())
    }
}

pub(super) struct JobListing<'a> {
    pager: JobPager,
    pages: &'a Pages,
}

impl<'a> JobListing<'a> {
    pub(super) fn new(site: SiteFacts, pages: &'a Pages) -> Self {
        Self { pager: JobPager::new(&site), pages }
    }

    pub(super) fn push(&mut self, job: &mut Job) -> ControlFlow<()> {
        if let Err(error) = self.pager.push(job) {
            return self.pages.give_up(error);
        }
        self.pager.take_frames(WRITE_BYTES).map_or(ControlFlow::Continue(()), |frames| self.pages.send_frames(frames))
    }

    pub(super) fn finish(self) -> Reply {
        let sent = self.pager.finish().map(|(frames, last)| (self.pages.send_frames(frames), last));
        sent.map_or_else(|error| too_large(error).into(), |(_, last)| last)
    }
}
