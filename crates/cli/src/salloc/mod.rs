//! `salloc`: holds a job's resources while a command runs.

mod command;
mod options;

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use drover_client::Client;
use drover_model::JobRequest;
use drover_wire::command::{Allocate, request};
pub use options::TABLE;
use options::{Settings, VARIABLES};

use crate::common::{Clock, Console, Error, Result, check_clusters, choices, run, with_chosen_code};
use crate::filters::{Filters, Reading};
use crate::grant::{Claim, Voice, refusal};
use crate::job_options::{Caller, Component, following, parse_components, submit_line};

/// After a wait this long the user has looked away.
const BELL_AFTER: Duration = Duration::from_secs(10);

struct Invocation {
    /// Never empty. What holds for the whole job is taken from the first.
    components: Vec<Component<Settings>>,
    requests: Vec<JobRequest>,
    command: Vec<OsString>,
}

pub fn main(words: Vec<OsString>) -> ExitCode {
    run("salloc", |console| match allocate(words, console).map_err(with_chosen_code)? {
        0 => Ok(()),
        code => Err(Error::exit(code)),
    })
}

/// Gives the exit code of the command.
fn allocate(words: Vec<OsString>, console: &mut Console) -> Result<u8> {
    let clock = Clock::local();
    let client = Client::find();
    let mut filters = Filters::of_found(&client)?;
    let invocation = Invocation::read(&Caller::new(words, &clock), &mut filters, console)?;
    let Component { job, own, .. } = &invocation.components[0];
    let no_shell = invocation.components.iter().any(|component| component.own.no_shell);
    let client = client.map_err(|failure| refusal(None, failure))?;
    if let Some(wanted) = job.clusters.as_ref().filter(|list| !list.is_empty()) {
        check_clusters(&client, wanted)?;
    }
    if no_shell && !invocation.command.is_empty() {
        console.warn("the command is not run, because of --no-shell");
    }

    let began = Instant::now();
    let request = Allocate { components: invocation.requests.clone(), unattended: no_shell, test_only: false };
    let mut claim = Claim::make(client, request::Body::Allocate(request))?;
    filters.announce(claim.made.job, invocation.requests.len(), None, console);
    let granted = claim.wait_for_grant(if job.quiet { Voice::Quiet } else { Voice::Salloc }, console)?;
    if own.bell.unwrap_or(began.elapsed() >= BELL_AFTER) && rustix::termios::isatty(std::io::stdout()) {
        console.put("\x07");
        console.flush();
    }
    if no_shell { Ok(0) } else { command::run(&mut claim, &invocation, &granted, console) }
}

impl Invocation {
    fn read(caller: &Caller, filters: &mut Filters, console: &mut Console) -> Result<Self> {
        let mut typed = parse_components(&TABLE, caller.words.clone(), false)?;
        let command = typed.last_mut().map(|last| std::mem::take(&mut last.operands)).unwrap_or_default();
        let inherited = TABLE.from_variables(VARIABLES.iter().copied(), |name| caller.variable(name));
        let inherited = choices(&TABLE, inherited, console)?;
        let (mut components, mut requests, mut earlier) = (Vec::new(), Vec::new(), Vec::new());
        for (offset, parsed) in (0..).zip(typed) {
            let own = choices(&TABLE, parsed.options, console)?;
            earlier = following(&earlier, own);
            let mut component = Component::<Settings>::default();
            filters.set_defaults(Reading { table: &TABLE, component: &mut component, clock: caller.clock, console })?;
            component.apply_all(&inherited, caller.clock)?;
            component.apply_all(&earlier, caller.clock)?;
            filters.review(
                Reading { table: &TABLE, component: &mut component, clock: caller.clock, console },
                offset,
                &command,
            )?;
            let name = if component.own.no_shell { "no-shell" } else { "interactive" };
            let mut request = component.take_request(name, |failure| refusal(None, failure), console)?;
            request.note_environment(|name| caller.text(name));
            requests.push(JobRequest { submit_line: submit_line("salloc", &caller.words), ..request });
            components.push(component);
        }
        Ok(Self { components, requests, command })
    }
}
