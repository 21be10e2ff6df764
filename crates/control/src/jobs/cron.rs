//! `scrontab`: jobs that go back in the queue, for their next time, whenever they end.

use std::sync::Arc;

use drover_model::{Code, Crontab, Failure, Job, JobRequest, JobState, Payload, Timestamp};

use super::Ending;
use crate::{Caller, Control};

const MAX_TEXT_BYTES: usize = 64 << 10;

impl Control {
    /// Replaces a user's crontab and its jobs, or changes nothing. Another user's can only be removed.
    pub(crate) fn set_crontab(
        &mut self,
        caller: &Caller,
        crontab: Crontab,
        entries: Vec<(JobRequest, Arc<Payload>)>,
    ) -> Result<(), Failure> {
        if !self.site.config.scrontab {
            return Err(
                Code::NotSupported.because("scrontab is disabled on this cluster; it needs ScronParameters=enable")
            );
        }
        if crontab.uid != caller.identity.uid && !(caller.is_admin && entries.is_empty()) {
            return Err(
                Code::AccessDenied.because("only its owner may write a crontab, and an administrator remove it")
            );
        }
        if crontab.text.len() > MAX_TEXT_BYTES {
            return Err(Code::TooLarge.because(format!("a crontab may have {MAX_TEXT_BYTES} bytes")));
        }
        let mut drafts = Vec::new();
        for (mut request, payload) in entries {
            self.read_buffer(caller, &mut request, &payload.script, 0)?;
            let never = || Code::InvalidTime.because(format!("the time of {:?} never comes", request.name));
            let begin = request
                .cron
                .as_ref()
                .and_then(|cron| cron.next_after(self.now, &self.site.config.zone))
                .ok_or_else(never)?;
            drafts.push((
                self.draft(caller, JobRequest { begin: Some(begin), array: None, ..request }, Some(&payload))?,
                payload,
            ));
        }
        for job in self.jobs.unfinished_of(&[crontab.uid]).filter(|job| job.request.cron.is_some()).collect::<Vec<_>>()
        {
            if job.status.state() == JobState::Pending {
                self.end(&job, Ending::Cancelled { by: caller.identity.uid });
            } else {
                // It runs to its end, and no more.
                let request = self.revise(JobRequest { cron: None, ..JobRequest::clone(&job.request) });
                self.edit(job.id(), |job| job.request = request);
            }
        }
        for (job, payload) in drafts {
            self.accept(vec![job], Some(payload), false)?;
        }
        self.crontabs.insert(crontab.uid, crontab.text.as_str().into());
        self.out.changes.crontabs.push(crontab);
        Ok(())
    }

    /// When a job that has just ended runs again. One that was cancelled does not.
    pub(super) fn next_cron_time(&self, job: &Job) -> Option<Timestamp> {
        job.request
            .cron
            .as_ref()
            .filter(|_| job.status.state() != JobState::Cancelled)?
            .next_after(self.now, &self.site.config.zone)
    }
}
