//! Requests that go to `control`, and are answered once their commit is on disk.

use std::sync::Arc;

use drover_control::{Caller, Command};
use drover_model::{Code, Failure};
use drover_wire::command::{Reply, SetCrontab, Submit};
use tokio::sync::oneshot;

use super::Call;
use crate::owner::Input;
use crate::shared::stopping;

impl Call<'_> {
    pub(super) fn check_may_submit(&self) -> Result<(), Failure> {
        let own_uid = self.shared.callers.own_uid;
        if own_uid != 0 && self.caller.identity.uid != own_uid {
            return Err(Code::AccessDenied.because(format!(
                "this cluster runs without root, as user {own_uid}, and so runs no one else's jobs. \
                 Start your own with `drover up`"
            )));
        }
        Ok(())
    }

    pub(super) async fn submit(mut self, submit: Submit) -> Result<Reply, Failure> {
        let Submit { job, payload, test_only, components, as_user, as_group } = submit;
        if !(as_user.is_empty() && as_group.is_empty()) {
            self = Box::pin(self.on_behalf_of(as_user, as_group)).await?;
        }
        self.check_may_submit()?;
        let (Some(mut request), Some(payload)) = (job.map(Box::new), payload.map(Arc::new)) else {
            return Err(Code::Protocol.because("a submission needs both a job and its script"));
        };
        request.payload_id = drover_store::payload_id(&payload);
        if !components.is_empty() {
            let payload_id = request.payload_id.clone();
            let mut components: Vec<_> = [*request].into_iter().chain(components).collect();
            components.iter_mut().for_each(|component| component.payload_id.clone_from(&payload_id));
            return self.change(Command::Allocate { components, script: Some(payload), test_only }).await;
        }
        self.change(Command::Submit { request, payload, test_only }).await
    }

    pub(super) async fn set_crontab(&self, SetCrontab { crontab, entries }: SetCrontab) -> Result<Reply, Failure> {
        self.check_may_submit()?;
        let entry = |Submit { job, payload, .. }: Submit| {
            let (job, payload) = (job.unwrap_or_default(), payload.unwrap_or_default());
            (
                drover_model::JobRequest {
                    payload_id: drover_store::payload_id(&payload),
                    heterogeneous: false,
                    ..job
                },
                Arc::new(payload),
            )
        };
        self.change(Command::SetCrontab(crontab.unwrap_or_default(), entries.into_iter().map(entry).collect())).await
    }

    pub(super) async fn change(&self, command: Command) -> Result<Reply, Failure> {
        let quotas = &self.shared.quotas;
        let adds_work = matches!(command, Command::Submit { .. } | Command::Allocate { .. } | Command::CreateStep(_));
        let quota = if adds_work { &quotas.submissions } else { &quotas.other_changes };
        let _share = quota.take(self.caller.identity.uid, 1).await;
        if self.shared.view().config().filters.submit.is_empty() {
            self.commit(self.key.clone(), self.caller.clone(), command).await
        } else {
            Box::pin(self.review(command)).await
        }
    }

    pub(super) async fn commit(&self, key: Vec<u8>, caller: Arc<Caller>, command: Command) -> Result<Reply, Failure> {
        if self.shared.view().config().buffers.is_surveyed() {
            Box::pin(self.vet_buffers(&command)).await?;
        }
        let (answer, reply) = oneshot::channel();
        self.shared.tell(Input::Command { key, caller, command, answer }).await;
        reply.await.map_err(|_| stopping())
    }
}
