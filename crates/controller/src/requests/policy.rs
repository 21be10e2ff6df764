//! The listings of sprio, sshare and `scontrol show assoc_mgr`.

use drover_net::FrameWriter;
use drover_wire::PAGE_BYTES;
use drover_wire::command::{ListJobs, ListShares, PriorityPage, ScopePage, SharePage, reply};
use prost::Message;

use super::Call;
use super::listings::{Listed, Pages};
use crate::shared::now;

impl Call<'_> {
    pub(super) async fn list_priorities(&self, query: ListJobs, writer: &mut FrameWriter) -> Listed {
        self.stream(writer, move |shared, caller, pages| {
            let view = shared.view();
            let (rows, last) = view.priorities(&query, caller, now())?;
            let jobs = send_full_pages(rows, pages, |jobs| {
                reply::Body::Priorities(PriorityPage { jobs, ..Default::default() })
            });
            Ok(reply::Body::Priorities(PriorityPage { jobs, ..last }).into())
        })
        .await
    }

    pub(super) async fn list_shares(&self, query: ListShares, writer: &mut FrameWriter) -> Listed {
        self.stream(writer, move |shared, caller, pages| {
            let (rows, last) = shared.view().shares(&query, caller, now())?;
            let shares =
                send_full_pages(rows, pages, |shares| reply::Body::Shares(SharePage { shares, ..Default::default() }));
            Ok(reply::Body::Shares(SharePage { shares, ..last }).into())
        })
        .await
    }

    pub(super) async fn list_limits_in_use(&self, writer: &mut FrameWriter) -> Listed {
        self.stream(writer, |shared, caller, pages| {
            let page = |scopes| reply::Body::LimitsInUse(ScopePage { scopes });
            Ok(page(send_full_pages(shared.view().limits_in_use(caller, now()), pages, page)).into())
        })
        .await
    }
}

/// Returns the rows that are left for the last page.
fn send_full_pages<R: Message>(
    rows: impl IntoIterator<Item = R>,
    pages: &Pages,
    page: fn(Vec<R>) -> reply::Body,
) -> Vec<R> {
    let (mut held, mut bytes) = (Vec::new(), 0);
    for row in rows {
        bytes += row.encoded_len();
        held.push(row);
        if bytes >= PAGE_BYTES {
            bytes = 0;
            if pages.send(page(std::mem::take(&mut held))).is_break() {
                break;
            }
        }
    }
    held
}
