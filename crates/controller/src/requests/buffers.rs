//! Requests that wait for a burst buffer back end: a submission that it must approve, and its status.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use drover_control::Command;
use drover_model::{BufferKind, Code, Failure, Job, JobRequest, Payload};
use drover_wire::command::{Names, Reply, reply};

use super::Call;
use crate::buffers::{self, Files, back_end, perform};

const SURVEY_POLL: Duration = Duration::from_millis(20);
const MAX_COMPLAINT_BYTES: usize = 4096;

impl Call<'_> {
    /// Lets the site's back end refuse each job that has directives.
    pub(super) async fn vet_buffers(&self, command: &Command) -> Result<(), Failure> {
        let jobs: Vec<_> = match command {
            Command::Submit { request, payload, .. } => vec![(&**request, Some(payload), 0)],
            Command::Allocate { components, script, .. } => {
                components.iter().enumerate().map(|(position, request)| (request, script.as_ref(), position)).collect()
            }
            Command::SetCrontab(_, entries) => entries.iter().map(|(request, it)| (request, Some(it), 0)).collect(),
            _ => Vec::new(),
        };
        for (request, payload, component) in jobs {
            self.vet_buffer(request, payload.cloned().unwrap_or_default(), component).await?;
        }
        Ok(())
    }

    async fn vet_buffer(&self, request: &JobRequest, payload: Arc<Payload>, component: usize) -> Result<(), Failure> {
        static NEXT_FOLDER: AtomicU64 = AtomicU64::new(0);
        let read = || self.shared.view().read_buffer(&self.caller, request, &payload.script, component);
        if read().is_ok_and(|buffer| buffer.is_none()) {
            return Ok(());
        }
        self.await_survey().await;
        let (caller, config) = (&self.caller, self.shared.view().config().buffers.clone());
        let (owner, user_name, group_name) =
            (caller.identity.clone(), caller.user_name.clone(), caller.group_name.clone());
        let request = JobRequest { buffer: read()?, owner: Some(owner), user_name, group_name, ..request.clone() };
        let (job, dir) = (Job { request: request.into(), ..Job::default() }, self.shared.dir.clone());
        let work = move |call: &buffers::Call| {
            let name = format!("submission.{}", NEXT_FOLDER.fetch_add(1, Ordering::Relaxed));
            let files = Files::write(&dir, &name, call, &job, &payload.script)?;
            let verdict = back_end(config.kind).validate(call, &job, &files);
            files.remove();
            verdict
        };
        let _share = self.shared.quotas.reads.take(caller.identity.uid, 1).await;
        perform(self.shared, config.validate_timeout, pending::<()>(), work).await.map_err(|fault| {
            let said = fault.words("ValidateTimeout");
            let said = said[..said.floor_char_boundary(MAX_COMPLAINT_BYTES)].trim_end();
            let detail = "the site's back end did not accept the directives; correct them, or ask an administrator";
            Failure {
                preface: format!("burst_buffer/{}: {said}", config.kind.name()),
                ..Code::InvalidBuffer.because(detail)
            }
        })
    }

    /// A controller that has just started does not know the pools yet.
    async fn await_survey(&self) {
        let seconds = self.shared.view().config().buffers.validate_timeout;
        let deadline = Instant::now() + Duration::from_secs(seconds.into());
        while !self.shared.view().has_surveyed_buffers() && Instant::now() < deadline {
            tokio::time::sleep(SURVEY_POLL).await;
        }
    }

    pub(super) async fn buffers(&self) -> Result<Reply, Failure> {
        self.await_survey().await;
        self.read(|shared, caller| Ok(reply::Body::Buffers(shared.view().buffer_report(caller)).into())).await
    }

    pub(super) async fn buffer_status(&self, arguments: Vec<String>) -> Result<Reply, Failure> {
        let (config, asker) = (self.shared.view().config().buffers.clone(), self.caller.identity.clone());
        if !config.is_surveyed() {
            return Err(Code::NotSupported.because("the BurstBufferType has no status tool; use `scontrol show burst`"));
        }
        // The site's script is told who asks, and decides for itself.
        if config.private_data && config.kind == BufferKind::Datawarp && !self.caller.is_operator() {
            return Err(Code::AccessDenied.because("dwstat shows every user's buffers, and PrivateData hides those"));
        }
        let _share = self.shared.quotas.reads.take(asker.uid, 1).await;
        let work = move |call: &buffers::Call| back_end(config.kind).status(call, &asker, arguments);
        match perform(self.shared, config.validate_timeout, pending::<()>(), work).await {
            Ok(text) => Ok(reply::Body::Lines(Names { names: vec![text] }).into()),
            Err(fault) => Err(Code::Other.because(fault.words("ValidateTimeout"))),
        }
    }
}
