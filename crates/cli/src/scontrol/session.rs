//! What lasts from one of scontrol's commands to the next.

use drover_client::Client;
use drover_model::{Code, Failure};
use drover_wire::command::{reply, request};

use super::options::{Settings, Volume};
use crate::common::{Console, Error, Result, check_clusters};

pub struct Session<'a> {
    pub settings: Settings,
    pub console: &'a mut Console,
    pub has_failed: bool,
    pub is_over: bool,
}

impl<'a> Session<'a> {
    pub fn new(settings: Settings, console: &'a mut Console) -> Self {
        Self { settings, console, has_failed: false, is_over: false }
    }

    /// Looked for only by commands that need it: host lists work without a cluster.
    pub fn client(&self) -> Result<Client> {
        let client = Client::find()?;
        if let Some(cluster) = &self.settings.cluster {
            check_clusters(&client, cluster)?;
        }
        Ok(client)
    }

    /// Sends a request. `context` is what Slurm prints ahead of the phrase of a refusal.
    pub fn call(&self, context: &str, body: request::Body) -> Result<Option<reply::Body>> {
        Ok(self.client()?.call(body).map_err(|failure| self.refusal(context, failure))?.body)
    }

    pub fn refusal(&self, context: &str, failure: Failure) -> Error {
        let code = failure.code();
        self.unless_quiet(code, Error::during(context, failure).bare())
    }

    /// `--quiet` hides the controller's refusals, but not its absence.
    pub fn unless_quiet(&self, code: Code, error: Error) -> Error {
        if self.settings.volume == Volume::Quiet && code != Code::Unreachable { Error::exit(1) } else { error }
    }

    /// Prints an error after which the command goes on.
    pub fn fail(&mut self, error: &Error) {
        self.has_failed = true;
        self.console.report(error);
    }

    /// Slurm says so on standard output, where it must not spoil a document.
    pub fn not_found(&mut self, kind: &str, name: &str) {
        self.has_failed = true;
        let text = format!("{kind} {name} not found");
        if self.settings.document.is_some() { self.console.note(text) } else { self.inform(&text) }
    }

    pub fn inform(&mut self, text: &str) {
        if self.settings.volume != Volume::Quiet {
            writeln!(self.console, "{text}");
        }
    }
}

/// For what Slurm has and Drover has not.
pub fn unsupported(what: &str, why: &str) -> Error {
    Error::new(format_args!("{what}: {}", Code::NotSupported.phrase()), why)
}
