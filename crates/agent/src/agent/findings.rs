//! Telling the controller what this node cannot do.

use std::time::Duration;

use drover_wire::agent::{Report, report};
use tokio::time::{Instant, timeout_at};
use tracing::warn;

use super::Agent;

const FIRST_TEST_PATIENCE: Duration = Duration::from_secs(2);

impl Agent<'_> {
    /// So that the registration says what this node cannot do, before any work can come.
    pub(super) async fn test_first(&mut self) {
        self.test_if_due();
        let deadline = Instant::now() + FIRST_TEST_PATIENCE;
        while self.tester.is_running()
            && let Ok(Some(message)) = timeout_at(deadline, self.inbox.recv()).await
        {
            self.on_message(message);
            self.admit_streams();
        }
        self.runs.dismiss_idle(Duration::ZERO);
    }

    pub(super) fn test_if_due(&mut self) {
        if self.tester.start_if_due(&mut self.runs) {
            self.report_findings();
        }
    }

    pub(super) fn report_findings(&mut self) {
        let mut findings = self.tester.findings.clone();
        findings.inabilities.extend_from_slice(&self.unenforced);
        self.link.queue(&Report { body: Some(report::Body::SelfTest(findings)) });
    }

    /// Call when the warden has looked at the machine.
    pub(super) fn note_unenforced(&mut self) {
        let unenforced = [self.runs.unenforced(), self.hooks.missing.clone()].concat();
        if unenforced != self.unenforced {
            unenforced.iter().flat_map(|lack| &lack.failure).for_each(|failure| warn!("{failure}"));
            self.unenforced = unenforced;
            self.report_findings();
        }
    }
}
