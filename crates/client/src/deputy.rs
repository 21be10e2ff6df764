//! Asking on behalf of a token's user, who is not at this process's standard error.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use drover_wire::command::{Bearer, Reply};

use crate::Client;

/// What the controller had for the user to read.
#[derive(Debug, Default)]
pub struct Remarks {
    pub warnings: Vec<String>,
    /// From the site's `job_submit.lua`.
    pub notes: Vec<String>,
}

pub struct Deputy {
    pub bearer: Bearer,
    remarks: Mutex<Remarks>,
}

impl std::fmt::Debug for Deputy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Deputy").finish_non_exhaustive()
    }
}

impl Deputy {
    pub fn keep_remarks(&self, reply: &mut Reply) {
        let mut remarks = self.remarks();
        remarks.warnings.append(&mut reply.warnings);
        remarks.notes.append(&mut reply.notes);
    }

    fn remarks(&self) -> MutexGuard<'_, Remarks> {
        self.remarks.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Client {
    /// Its calls and listings have the rights of the token's user. Watchers and streams do not.
    pub fn bearing(self, bearer: Bearer) -> Self {
        Self { deputy: Some(Arc::new(Deputy { bearer, remarks: Mutex::default() })), ..self }
    }

    /// What a client that bears a token has kept in place of printing it.
    pub fn take_remarks(&self) -> Remarks {
        self.deputy.as_ref().map(|deputy| std::mem::take(&mut *deputy.remarks())).unwrap_or_default()
    }
}
