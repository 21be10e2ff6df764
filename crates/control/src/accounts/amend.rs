//! `sacctmgr modify job`: the few things that can be changed after a job has ended.

use drover_model::{Code, Exit, Failure, Job, JobRequest};
use drover_wire::command::{AmendJobs, Empty, Reply, reply};

use crate::jobs::check_texts;
use crate::{Caller, Control};

impl Control {
    /// `stored` are the jobs' last attempts, as the store has them. The queue may have later ones.
    pub(crate) fn amend_jobs(
        &mut self,
        caller: &Caller,
        amend: &AmendJobs,
        stored: Vec<Job>,
    ) -> Result<Reply, Failure> {
        let mut amended = Vec::new();
        for job in stored {
            let job = self.jobs.get(job.id()).map_or(job, |held| Job::clone(held));
            let is_owner = caller.identity.uid == job.request.uid();
            if !caller.is_operator() && (!is_owner || amend.admin_comment.is_some() || amend.wckey.is_some()) {
                let rule = "only an operator may change another user's job, or set AdminComment or a wckey";
                return Err(Code::AccessDenied.because(rule));
            }
            let mut request = JobRequest::clone(&job.request);
            for (field, value) in [
                (&mut request.comment, &amend.comment),
                (&mut request.admin_comment, &amend.admin_comment),
                (&mut request.extra, &amend.extra),
                (&mut request.wckey, &amend.wckey),
            ] {
                value.iter().for_each(|value| field.clone_from(value));
            }
            request.is_amended |= amend.comment.is_some() || amend.extra.is_some();
            check_texts(&request)?;
            if amend.wckey.is_some() {
                self.site.bind_wckey(&mut request)?;
            }
            amended.push((job, request));
        }
        for (mut job, request) in amended {
            if request != *job.request {
                job.request = self.revise(request);
            }
            if let Some(code) = amend.derived_exit_code {
                job.status.derived_exit = Some(Exit { code, signal: 0 });
            }
            if self.jobs.get(job.id()).is_some() {
                self.put(job);
            } else {
                self.out.changes.jobs.push(job);
            }
        }
        Ok(reply::Body::Done(Empty {}).into())
    }
}
