//! What sacctmgr reads: the records, their log, the events of nodes, and whether the store agrees with the queue.

use std::collections::BTreeSet;
use std::mem::take;
use std::ops::ControlFlow;
use std::time::Duration;

use drover_control::Command;
use drover_model::{Code, Failure, JobId, JobRef};
use drover_net::FrameWriter;
use drover_wire::PAGE_BYTES;
use drover_wire::command::{AccountPage, AmendJobs, ListAccounts, Period, Reply, reply};
use prost::Message;

use super::jobs::each_stored;
use super::listings::{JobListing, Listed, Pages};
use super::{Call, with_reader};
use crate::shared::{Shared, now, off_loop};

const MAX_AMENDED: usize = 10_000;
/// A commit is in the store a moment before it is in the view.
const PUBLISHING_TIME: Duration = Duration::from_millis(500);

impl Call<'_> {
    pub(super) async fn list_accounts(&self, list: ListAccounts, writer: &mut FrameWriter) -> Listed {
        self.stream(writer, move |shared, caller, pages| {
            let mut listing = Listing::new(shared, pages);
            let _ = shared.view().account_records(&list, caller).into_iter().try_for_each(|(record, is_shown)| {
                listing.page.hidden.extend((!is_shown).then(|| record.key()));
                listing.push(record, |page| &mut page.records)
            });
            Ok(listing.finish())
        })
        .await
    }

    pub(super) async fn list_transactions(&self, period: Period, writer: &mut FrameWriter) -> Listed {
        self.stream(writer, move |shared, caller, pages| {
            let (mut listing, private) = (Listing::new(shared, pages), shared.view().config().accounting.private);
            let each = |entry: drover_model::Transaction| {
                let is_shown = caller.may_see(private.users || private.accounts, &entry.user, &entry.account);
                if is_shown && (period.from..=period.until).contains(&entry.time) {
                    return listing.push(entry, |page| &mut page.transactions);
                }
                ControlFlow::Continue(())
            };
            with_reader(shared, |reader| Ok(reader.transactions(each)?))?;
            Ok(listing.finish())
        })
        .await
    }

    pub(super) async fn list_events(&self, period: Period, writer: &mut FrameWriter) -> Listed {
        self.stream(writer, move |shared, caller, pages| {
            if shared.view().config().accounting.private.events && !caller.is_operator() {
                return Err(Code::AccessDenied.because("with PrivateData=events, only an operator may list them"));
            }
            let mut listing = Listing::new(shared, pages);
            let each = |event: drover_model::NodeEvent| {
                if event.start_time <= period.until && event.end_time.is_none_or(|end| end >= period.from) {
                    return listing.push(event, |page| &mut page.events);
                }
                ControlFlow::Continue(())
            };
            with_reader(shared, |reader| Ok(reader.node_events(each)?))?;
            Ok(listing.finish())
        })
        .await
    }

    pub(super) async fn list_reserved(&self, period: Period, writer: &mut FrameWriter) -> Listed {
        self.stream(writer, move |shared, caller, pages| {
            if shared.view().config().accounting.private.reservations && !caller.is_operator() {
                return Err(Code::AccessDenied.because("with PrivateData=reservations, only an operator may list them"));
            }
            let mut listing = Listing::new(shared, pages);
            let mut begun = with_reader(shared, |reader| Ok(reader.reservations(period.from)?))?;
            begun.retain(|reservation| reservation.start <= period.until);
            let _ = begun.into_iter().try_for_each(|it| listing.push(it, |page| &mut page.reservations));
            Ok(listing.finish())
        })
        .await
    }

    pub(super) async fn list_runaways(&self, writer: &mut FrameWriter) -> Listed {
        self.stream(writer, |shared, caller, pages| {
            if !caller.is_operator() {
                return Err(Code::AccessDenied.because("You must have an AdminLevel>=Operator to fix runaway jobs"));
            }
            let mut suspects = unknown_to_the_queue(shared)?;
            if !suspects.is_empty() {
                std::thread::sleep(PUBLISHING_TIME);
                suspects = &suspects & &unknown_to_the_queue(shared)?;
            }
            let mut listing = JobListing::new(shared.view().site_facts(now()), pages);
            for (id, attempt) in suspects {
                each_stored(shared, &JobRef::whole(id), true, |mut job| {
                    if (job.id(), job.status.attempt) == (id, attempt) {
                        listing.push(&mut job)
                    } else {
                        ControlFlow::Continue(())
                    }
                })?;
            }
            Ok(listing.finish())
        })
        .await
    }

    pub(super) async fn amend_jobs(self, amend: AmendJobs) -> Result<Reply, Failure> {
        if amend.ids.len() > MAX_AMENDED {
            return Err(Code::TooLarge.because(format!("one request may change {MAX_AMENDED} jobs")));
        }
        let share = self.shared.quotas.reads.take(self.caller.identity.uid, 1).await;
        let (shared, ids) = (self.shared.clone(), BTreeSet::from_iter(amend.ids.clone()));
        let stored = off_loop(move || {
            let (_share, mut stored) = (share, Vec::new());
            for id in ids {
                each_stored(&shared, &JobRef::whole(id), false, |job| {
                    stored.extend((job.id() == id).then_some(job));
                    ControlFlow::Continue(())
                })?;
            }
            Ok(stored)
        })
        .await?;
        self.change(Command::AmendJobs { amend, stored }).await
    }
}

/// The attempts that have no end in the store, and that the queue does not hold as unfinished.
fn unknown_to_the_queue(shared: &Shared) -> Result<BTreeSet<(JobId, u32)>, Failure> {
    let (view, mut unknown) = (shared.view(), BTreeSet::new());
    let each = |id, attempt| unknown.extend((!view.is_under_way(id, attempt)).then_some((id, attempt)));
    with_reader(shared, |reader| Ok(reader.unfinished(each)?))?;
    Ok(unknown)
}

struct Listing<'a> {
    page: AccountPage,
    bytes: usize,
    pages: &'a Pages,
}

impl<'a> Listing<'a> {
    fn new(shared: &Shared, pages: &'a Pages) -> Self {
        let config = shared.view().config().clone();
        let (cluster, tracks_wckeys) = (config.cluster_name.clone(), config.accounting.track_wckey);
        Self { page: AccountPage { cluster, tracks_wckeys, ..AccountPage::default() }, bytes: 0, pages }
    }

    fn push<M: Message>(&mut self, item: M, list: fn(&mut AccountPage) -> &mut Vec<M>) -> ControlFlow<()> {
        self.bytes += item.encoded_len();
        list(&mut self.page).push(item);
        if self.bytes < PAGE_BYTES {
            return ControlFlow::Continue(());
        }
        self.bytes = 0;
        self.pages.send(reply::Body::Accounts(take(&mut self.page)))
    }

    fn finish(self) -> Reply {
        reply::Body::Accounts(self.page).into()
    }
}
