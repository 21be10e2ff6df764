//! `drover events`: what has happened to jobs and nodes, and what happens next.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use drover_cli::common::{Clock, Console, uid_named};
use drover_client::Client;
use drover_model::JobRef;
use drover_wire::command::{Change, ListChanges};

const WAIT_SECONDS: u32 = 60;
/// Between two pages, so that a busy cluster's events come in batches.
const REST: Duration = Duration::from_millis(10);

#[derive(Args)]
pub struct Listening {
    /// Only these jobs [default: every job and node]
    #[arg(value_name = "JOB")]
    jobs: Vec<JobRef>,
    /// Print events as they happen, until interrupted
    #[arg(short, long)]
    follow: bool,
    /// Begin after this event's cursor, or at `oldest` or `now` [default: oldest, and now with --follow]
    #[arg(long, value_name = "CURSOR")]
    after: Option<String>,
    /// Only these users' jobs
    #[arg(short, long, value_delimiter = ',')]
    user: Vec<String>,
}

pub fn print(client: Client, asked: &Listening, as_json: bool, console: &mut Console) -> Result<ExitCode> {
    let uids = asked.user.iter().map(|name| uid_named(name).with_context(|| format!("there is no user {name:?}")));
    let cursor = asked.after.as_deref().unwrap_or(if asked.follow { "now" } else { "oldest" });
    let mut query = ListChanges {
        cursor: cursor.to_owned(),
        wait_seconds: 0,
        jobs: asked.jobs.clone(),
        uids: uids.collect::<Result<_>>()?,
    };
    let (client, clock) = (if asked.follow { client.through_outages() } else { client }, Clock::local());
    let mut code = ExitCode::SUCCESS;
    loop {
        // The first answer is not waited for, so that an outage finds a cursor of this moment and not `now`.
        let page = client.changes(query.clone())?;
        if !page.gap.is_empty() {
            console.warn(format_args!("{}; `sacct` and `drover history` have what became of jobs", page.gap));
            code = ExitCode::FAILURE;
        }
        if as_json {
            drover_cli::json::changes(&page).for_each(|event| writeln!(console, "{event}"));
        } else {
            page.changes.iter().for_each(|change| writeln!(console, "{}", line(change, &clock)));
        }
        console.flush();
        if console.is_closed() || !(asked.follow || page.is_full) {
            return Ok(code);
        }
        if !page.is_full {
            std::thread::sleep(REST);
        }
        (query.cursor, query.wait_seconds) = (page.cursor, if asked.follow { WAIT_SECONDS } else { 0 });
    }
}

fn line(Change { cursor, time, kind, reason, job, node }: &Change, clock: &Clock) -> String {
    let about = job.as_ref().map_or_else(
        || node.clone(),
        |job| {
            let exit = job.exit.map(|exit| format!(" {exit}")).unwrap_or_default();
            format!("{}  {}  {}{exit}", job.label, job.user, job.state().name())
        },
    );
    let reason =
        if reason.is_empty() { String::new() } else { format!(" ({})", reason.replace(char::is_control, " ")) };
    format!("{}  {cursor}  {kind:13}  {about}{reason}", clock.format(*time))
}
