//! Answering one request from a command, wherever it came from.

mod accounting;
mod administration;
mod admission;
mod archive;
mod buffers;
mod changes;
mod dashboard;
mod doctor;
mod events;
mod jobs;
mod listings;
mod migrate;
mod policy;
mod proxy;
mod review;
mod tokens;
mod transport;
mod upgrade;
mod watch;

use std::sync::Arc;

use drover_control::{Caller, Command, Route};
use drover_model::Failure;
use drover_net::Connection;
use drover_store::Reader;
use drover_wire::command::{Names, Reply, Triggers, reply, request::Body};
use drover_wire::frame::FrameError;

use crate::inspection::{read_output, read_samples};
use crate::shared::{Shared, lock, off_loop};
pub use administration::reconfigure_unasked;
pub use admission::{Origin, Trust};
pub use dashboard::Dashboard;
pub use jobs::{check_shown, each_stored, find};
pub use review::script_of;
pub use transport::{receive, send, unreadable};

const MAX_IDLE_READERS: usize = 4;

/// A request that has been admitted.
struct Call<'a> {
    shared: &'a Arc<Shared>,
    caller: Arc<Caller>,
    key: Vec<u8>,
}

/// Sends the replies to the encoded `request`. An error means that the connection is of no more use.
pub async fn answer(
    shared: &Arc<Shared>,
    origin: &Origin,
    request: &[u8],
    connection: &mut Connection,
) -> Result<(), FrameError> {
    let last = match admission::admit(shared, origin, request).await {
        Err(failure) => Err(failure),
        Ok((call, body)) => call.dispatch(body, &origin.route, connection).await?,
    };
    send(&mut connection.writer, &last.unwrap_or_else(Reply::from)).await
}

/// Waits for an answer for as long as the command does.
async fn while_connected<T>(connection: &mut Connection, answer: impl Future<Output = T>) -> Result<T, FrameError> {
    // The command keeps its deadline until it has the hello, which may still be queued.
    connection.writer.flush().await?;
    tokio::select! {
        biased;
        () = connection.reader.closed() => Err(FrameError::Closed),
        answer = answer => Ok(answer),
    }
}

impl Call<'_> {
    /// Returns the last reply, having sent any that come before it.
    async fn dispatch(
        self,
        body: Body,
        route: &Route,
        connection: &mut Connection,
    ) -> Result<Result<Reply, Failure>, FrameError> {
        let writer = &mut connection.writer;
        Ok(match body {
            Body::Submit(submit) => self.submit(submit).await,
            Body::Act(act) => self.change(Command::Act(act.into())).await,
            Body::UpdateJobs(update) => self.change(Command::UpdateJobs(update.into())).await,
            Body::UpdateNodes(update) => self.change(Command::UpdateNodes(update)).await,
            Body::CreateNodes(line) => self.change(Command::CreateNodes(line)).await,
            Body::DeleteNodes(nodes) => self.change(Command::DeleteNodes(nodes)).await,
            Body::EditExclusion(setting) => self.change(Command::EditExclusion(setting)).await,
            Body::EditPartition(edit) => self.change(Command::EditPartition(edit)).await,
            Body::EditReservation(edit) => self.change(Command::EditReservation(edit.into())).await,
            Body::EditAccounts(edit) => self.change(Command::EditAccounts(edit)).await,
            Body::AmendJobs(amend) => self.amend_jobs(amend).await,
            Body::ListAccounts(list) => self.list_accounts(list, writer).await?,
            Body::ListTransactions(period) => self.list_transactions(period, writer).await?,
            Body::ListEvents(period) => self.list_events(period, writer).await?,
            Body::ListReserved(period) => self.list_reserved(period, writer).await?,
            Body::ListRunaways(_) => self.list_runaways(writer).await?,
            Body::SetTrigger(trigger) => self.change(Command::SetTrigger(trigger.into())).await,
            Body::ClearTriggers(which) => self.change(Command::ClearTriggers(which)).await,
            Body::ResetStatistics(_) => self.change(Command::ResetStatistics).await,
            Body::Triggers(_) => {
                Ok(reply::Body::Triggers(Triggers { triggers: self.shared.view().triggers().to_vec() }).into())
            }
            Body::Statistics(_) => Ok(reply::Body::Statistics(self.shared.view().statistics()).into()),
            Body::Usage(query) => self.usage(query, writer).await?,
            Body::PurgeJobs(purge) => self.purge_jobs(purge).await,
            Body::LoadArchive(page) => self.load_archive(page).await,
            Body::Import(import) => self.import(import).await,
            Body::SetCrontab(set) => self.set_crontab(set).await,
            Body::Crontab(uid) => self
                .shared
                .view()
                .crontab(&self.caller, uid)
                .map(|text| reply::Body::Lines(Names { names: vec![text] }).into()),
            Body::Reconfigure(_) => self.reconfigure().await,
            Body::Shutdown(_) => self.shutdown(),
            Body::Restart(restart) => self.restart(restart).await,
            Body::Agents(_) => self.agents(),
            Body::Snapshot(_) => self.snapshot().await,
            Body::Takeover(index) => self.takeover(index).await,
            Body::IssueToken(asked) => self.issue_token(asked).await,
            Body::OpenDashboard(_) => self.open_dashboard().await,
            Body::Trends(query) => self.trends(query).await,
            Body::Identify(_) => Ok(self.identify()),
            Body::Census(_) => {
                self.read(|shared, caller| Ok(reply::Body::Census(shared.view().census(caller)).into())).await
            }
            Body::Invite(invite) => self.invite(invite).await,
            Body::Revoke(nodes) => self.revoke(&nodes).await,
            Body::ListJobs(query) => self.list_jobs(query, writer).await?,
            Body::History(filter) => self.history(filter, writer).await?,
            Body::ListNodes(_) => self.list_nodes(false, writer).await?,
            Body::OutlineNodes(_) => self.list_nodes(true, writer).await?,
            Body::ListPriorities(query) => self.list_priorities(query, writer).await?,
            Body::ListShares(query) => self.list_shares(query, writer).await?,
            Body::ListLimitsInUse(_) => self.list_limits_in_use(writer).await?,
            Body::Buffers(_) => self.buffers().await,
            Body::BufferStatus(arguments) => self.buffer_status(arguments.names).await,
            Body::Settings(_) => Ok(self.settings()),
            Body::Licenses(_) => Ok(reply::Body::Licenses(self.shared.view().licenses(crate::shared::now())).into()),
            Body::Payload(job) => self.payload(job).await,
            Body::Wait(job) => while_connected(connection, self.wait(job)).await?,
            Body::ListChanges(query) => while_connected(connection, self.list_changes(query)).await?,
            Body::Why(job) => self.why(job).await,
            Body::JobHistory(job) => self.job_history(job).await,
            Body::ReadOutput(query) => {
                read_output(self.shared, &self.caller, query).await.map(|it| reply::Body::Output(it).into())
            }
            Body::ReadSamples(job) => {
                read_samples(self.shared, &self.caller, job).await.map(|it| reply::Body::Samples(it).into())
            }
            Body::BrowseJobs(query) => self.browse_jobs(query, writer).await?,
            Body::Editions(query) => {
                self.read(move |shared, caller| {
                    Ok(reply::Body::Editions(shared.view().edition_report(&query, caller)?).into())
                })
                .await
            }
            Body::Doctor(_) => self.read(|shared, caller| doctor::examine(shared, caller).map(Reply::from)).await,
            Body::Stream(_) => {
                Err(drover_model::Code::Protocol.because("a stream is opened on the command's own machine"))
            }
            Body::Allocate(allocate) => self.allocate(allocate, route, connection).await?,
            Body::CreateStep(create) => self.create_step(create, route, connection).await?,
            Body::Watch(watch) => self.watch(watch, route, connection).await?,
            Body::Relinquish(done) => self.change(Command::Relinquish(done)).await,
            Body::WaitForSteps(job) => while_connected(connection, self.wait_for_steps(job)).await?,
            Body::Recognise(certificate) => {
                let done = |()| reply::Body::Done(Default::default()).into();
                self.read(move |shared, _| shared.authority.check_roll(&certificate).map(done)).await
            }
            Body::Ping(_) => Ok(reply::Body::Pong(self.shared.post.roster.pong()).into()),
        })
    }

    /// Does a read that may be long on another thread, when it is the caller's turn.
    async fn read(
        &self,
        work: impl FnOnce(&Shared, &Caller) -> Result<Reply, Failure> + Send + 'static,
    ) -> Result<Reply, Failure> {
        let share = self.shared.quotas.reads.take(self.caller.identity.uid, 1).await;
        let (shared, caller) = (self.shared.clone(), self.caller.clone());
        off_loop(move || {
            let _share = share;
            work(&shared, &caller)
        })
        .await
    }
}

fn with_reader<T>(shared: &Shared, work: impl FnOnce(&Reader) -> Result<T, Failure>) -> Result<T, Failure> {
    let idle = lock(&shared.idle_readers).pop();
    let reader = idle.map_or_else(|| Reader::open(&shared.post.location), Ok)?;
    let result = work(&reader);
    let mut idle = lock(&shared.idle_readers);
    if idle.len() < MAX_IDLE_READERS {
        idle.push(reader);
    }
    result
}
