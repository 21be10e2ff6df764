//! Requests that follow a job or a step, for as long as it lasts.

use std::time::Duration;

use drover_control::{Command, Route, Stage, Subject};
use drover_model::{Code, Failure, JobKind, JobRef};
use drover_net::Connection;
use drover_wire::command::{Allocate, CreateStep, Empty, Ended, Progress, Reply, Watch, progress, reply};
use drover_wire::frame::FrameError;

use super::jobs::find;
use super::{Call, send, with_reader};
use crate::owner::Input;
use crate::shared::{Shared, now};
use crate::watchers::Subscription;

/// No event says that a job's reason has changed, so a watcher looks this often.
const LOOK_EVERY: Duration = Duration::from_secs(5);

/// The last reply, unless the connection broke first.
type Followed = Result<Result<Reply, Failure>, FrameError>;

#[derive(Clone, Copy, PartialEq)]
enum Until {
    FirstReply,
    Granted,
    Ended,
}

impl Call<'_> {
    pub(super) async fn allocate(&self, allocate: Allocate, route: &Route, connection: &mut Connection) -> Followed {
        let Allocate { mut components, unattended, test_only } = allocate;
        let kind = match components.iter().filter(|request| request.first_step.is_some()).count() {
            0 if unattended => JobKind::Unattended,
            0 => JobKind::Attended,
            count if count == components.len() && !unattended => JobKind::OneStep,
            _ => return Ok(Err(Code::Protocol.because("a first step needs a part in every component, and srun"))),
        };
        if let Err(failure) = self.check_may_submit() {
            return Ok(Err(failure));
        }
        for request in &mut components {
            request.set_kind(kind);
            request.payload_id.clear();
        }
        let until = if unattended { Until::Granted } else { Until::Ended };
        self.create(Command::Allocate { components, script: None, test_only }, until, route, connection).await
    }

    pub(super) async fn create_step(&self, create: CreateStep, route: &Route, connection: &mut Connection) -> Followed {
        self.create(Command::CreateStep(create), Until::Ended, route, connection).await
    }

    pub(super) async fn watch(&self, watch: Watch, route: &Route, connection: &mut Connection) -> Followed {
        let until = if watch.once { Until::FirstReply } else { Until::Ended };
        self.attend(watch.job, watch.step, until, Some(route).filter(|_| watch.attend), connection).await
    }

    pub(super) async fn wait_for_steps(&self, name: JobRef) -> Result<Reply, Failure> {
        self.shared.view().has_steps(&name)?;
        let jobs = self.shared.view().find(&name);
        for job in jobs {
            let own = JobRef { step: name.step, ..JobRef::exactly(&job) };
            let has_steps = || self.shared.view().has_steps(&own).unwrap_or_default();
            self.shared.step_waiters.wait(*job.family().start(), has_steps).await;
        }
        Ok(reply::Body::Done(Empty {}).into())
    }

    async fn create(&self, command: Command, until: Until, route: &Route, connection: &mut Connection) -> Followed {
        let reply = match self.change(command).await {
            Ok(reply) => reply,
            Err(failure) => return Ok(Err(failure)),
        };
        let Some(reply::Body::Progress(Progress { body: Some(progress::Body::Created(created)) })) = reply.body else {
            return Ok(Ok(reply));
        };
        // It leaves with the next reply, in one write.
        connection.writer.queue(&Reply { more: true, ..reply })?;
        self.attend(created.job, created.step, until, Some(route), connection).await
    }

    async fn attend(
        &self,
        job: u32,
        step: Option<u32>,
        until: Until,
        route: Option<&Route>,
        connection: &mut Connection,
    ) -> Followed {
        let subject = match self.shared.view().subject(&self.caller, job, step) {
            Ok(subject) => subject,
            Err(failure) => return Ok(Err(failure)),
        };
        let mut subscription = self.shared.watchers.subscribe(subject);
        let attendant = subscription.id;
        if route.is_some() {
            self.shared.tell(Input::Attended { subject, attendant }).await;
        }
        let followed = self.follow(subject, &mut subscription, until, connection).await;
        // One that was told to ask again has not left.
        if let Some(route) = route.filter(|_| followed.is_err() || until == Until::FirstReply) {
            self.shared.tell(Input::Deserted { subject, attendant, route: route.clone() }).await;
        }
        followed
    }

    async fn follow(
        &self,
        subject: Subject,
        subscription: &mut Subscription<'_>,
        until: Until,
        Connection { reader, writer }: &mut Connection,
    ) -> Followed {
        let mut told = None;
        loop {
            let stage = self.shared.view().stage(subject, now());
            if told.as_ref() != Some(&stage) {
                let Some(reply) = self.progress(subject, &stage).await else {
                    return Ok(self.last_word(subject, subscription).await);
                };
                if until == Until::FirstReply || (until == Until::Granted && stage == Stage::Granted) {
                    return Ok(Ok(reply));
                }
                send(writer, &Reply { more: true, ..reply }).await?;
                told = Some(stage);
            }
            tokio::select! {
                biased;
                news = subscription.news.recv() => match news.map(|news| news.map(|body| *body)) {
                    None => return Ok(Err(Code::Unreachable.because("the controller has reloaded its state"))),
                    Some(Some(ended @ progress::Body::Ended(_))) => return Ok(Ok(ended.into())),
                    Some(Some(body)) => send(writer, &Reply { more: true, ..body.into() }).await?,
                    Some(None) => {}
                },
                () = reader.closed() => return Err(FrameError::Closed),
                () = tokio::time::sleep(LOOK_EVERY) => {}
            }
        }
    }

    /// Explaining a job's wait plans the queue, which is no work for the event loop.
    async fn progress(&self, subject: Subject, stage: &Stage) -> Option<Reply> {
        let view = self.shared.view();
        if !matches!(stage, Stage::Queued(_)) {
            return view.progress(subject, &self.caller, now()).map(Reply::from);
        }
        let explain = move |_: &Shared, caller: &_| {
            Ok(view.progress(subject, caller, now()).map(Reply::from).unwrap_or_default())
        };
        self.read(explain).await.ok().filter(|reply| reply.body.is_some())
    }

    /// How it ended: from the news if that has come, and otherwise from the store.
    async fn last_word(&self, subject: Subject, subscription: &mut Subscription<'_>) -> Result<Reply, Failure> {
        let mut unread = std::iter::from_fn(|| subscription.news.try_recv().ok()).flatten();
        if let Some(ended) = unread.find(|news| matches!(**news, progress::Body::Ended(_))) {
            return Ok((*ended).into());
        }
        self.read(move |shared, caller| {
            let mut jobs = find(shared, &JobRef::whole(subject.job), usize::MAX)?;
            jobs.retain(|job| *job.family().start() == subject.job);
            let leader = jobs.iter().rfind(|job| job.id() == subject.job).filter(|job| caller.may_stand_for(job));
            let leader =
                leader.ok_or_else(|| Code::InvalidJobId.because(format!("you have no job {}", subject.job)))?;
            let Some(step) = subject.step else { return Ok(progress::Body::Ended(Ended::of_job(leader)).into()) };
            let mut parts = Vec::new();
            for job in &jobs {
                parts.extend(with_reader(shared, |reader| Ok(reader.step(job, step)?))?);
            }
            let ended = if !parts.is_empty() {
                Ended::of_step(&parts, Some(&leader.clone().into()))
            } else if leader.request.kind() == JobKind::OneStep && step == 0 {
                Ended::of_job(leader)
            } else {
                let (label, word) = (leader.label(), JobRef::step_name(step));
                return Err(Code::InvalidJobId.because(format!("job {label} has no step {word} now; see `squeue -s`")));
            };
            Ok(progress::Body::Ended(ended).into())
        })
        .await
    }
}
