//! `sacct`: the record of jobs and their steps.

mod fields;
mod json;
mod options;
mod row;
mod selection;
#[cfg(test)]
mod tests;
mod usage;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use drover_client::{Client, unexpected_reply};
use drover_model::{Job, JobRef};
use drover_wire::command::{SiteFacts, reply, request};

pub(crate) use self::fields::{column_titled, help_for};
use self::options::{Options, Output, Stored};
pub(crate) use self::row::Units;
use self::row::{Context, Row};
use self::selection::Window;
pub(crate) use self::usage::{INPUTS, Metric, OUTPUTS};
use crate::common::{self, Clock, Console, Error, Names, Result};
use crate::json::{Document, Style};
use crate::report_table::ReportTable;

pub fn main(words: Vec<OsString>) -> ExitCode {
    common::run("sacct", |console| run(words, console))
}

fn run(words: Vec<OsString>, console: &mut Console) -> Result {
    let clock = Clock::local();
    let options = Options::read(words, &clock, console)?;
    let window = options.selection.window(&clock)?;
    if options.verbose {
        let end = |time: Option<i64>, open: &str| time.map_or_else(|| open.to_owned(), |time| clock.format(time));
        let (from, until) = (end(window.from, "Epoch 0"), end(window.until, "Now"));
        console.note(format_args!("Jobs in the time window from {from} to {until}"));
    }
    let client = Client::find()?;
    if let Some(clusters) = &options.clusters {
        common::check_clusters(&client, clusters)?;
    }
    let listing = Listing { options: &options, clock: &clock, window, uid: drover_sys::users::own_uid() };
    match options.output {
        Output::Table => listing.print_table(&client, console),
        Output::Document(style) => listing.print_document(&client, style, console),
        Output::Stored(what) => listing.print_stored(&client, what, console),
    }
}

/// Passes `each` the jobs that `sacct --json` with these options would show to `uid`.
pub fn documents(
    client: &Client,
    uid: u32,
    words: Vec<OsString>,
    console: &mut Console,
    mut each: impl FnMut(serde_json::Value),
) -> Result {
    let (clock, names) = (Clock::local(), Names::default());
    let options = Options::read(words, &clock, console)?;
    options.clusters.as_ref().map(|wanted| common::check_clusters(client, wanted)).transpose()?;
    let listing = Listing { options: &options, clock: &clock, window: options.selection.window(&clock)?, uid };
    listing.for_each(client, |job| each(json::job(job, &names))).map(drop)
}

struct Listing<'a> {
    options: &'a Options,
    clock: &'a Clock,
    window: Window,
    /// Whose jobs are listed if the options do not say.
    uid: u32,
}

impl Listing<'_> {
    /// Passes each selected job to `each` as it arrives.
    fn for_each(&self, client: &Client, mut each: impl FnMut(Row)) -> Result<SiteFacts> {
        let filter = self.options.selection.history_filter(self.window, self.uid);
        Ok(client.history(filter, |site, job| self.visit(site, job, &mut each))?)
    }

    fn visit(&self, site: &SiteFacts, mut job: Job, mut each: impl FnMut(Row)) {
        let hides = |text: &str, flag| !text.is_empty() && !job.request.is_amended && is_withheld(site, flag);
        let (comment, extra) = (hides(&job.request.comment, "job_comment"), hides(&job.request.extra, "job_extra"));
        if comment {
            Arc::make_mut(&mut job.request).comment.clear();
        }
        if extra {
            Arc::make_mut(&mut job.request).extra.clear();
        }
        let Options { selection, display, .. } = self.options;
        let closed = Window { until: self.window.until.or(Some(site.now)), ..self.window };
        let bounds = if display.truncate { closed } else { Window::default() };
        let context = Context { site, clock: self.clock, display, bounds };
        selection.for_each_record(job, |job| {
            let mut steps = selection.steps(job);
            steps.retain(|step| bounds.overlaps(step.start_time, step.end_time));
            each(Row { context: &context, job, step: None, steps: &steps });
        });
    }

    /// The job's own row, then those of its steps.
    fn rows<'a>(&self, job: Row<'a>) -> impl Iterator<Item = Row<'a>> {
        let own = self.options.selection.lists_job_itself(job.job).then_some(job);
        own.into_iter().chain(job.steps.iter().map(move |step| job.of(step)))
    }

    fn print_table(&self, client: &Client, console: &mut Console) -> Result {
        let fields = fields::parse(&self.options.format)?;
        let mut table = ReportTable::new(self.options.style.clone(), fields.iter().map(|field| field.column).collect());
        // It waits for the controller's answer, so that a failure leaves nothing that reads as an empty list.
        let mut heading = self.options.heading.then(|| table.heading());
        self.for_each(client, |job| {
            if console.is_closed() {
                return;
            }
            if let Some(heading) = heading.take() {
                console.put(heading);
            }
            for row in self.rows(job) {
                console.put(table.row(fields.iter().map(|field| field.cell(row))));
            }
        })?;
        console.put(heading.unwrap_or_default());
        Ok(())
    }

    fn print_document(&self, client: &Client, style: Style, console: &mut Console) -> Result {
        let (mut document, names) = (Document::new(style, "jobs"), Names::default());
        let site = self.for_each(client, |job| document.push(console, &json::job(job, &names)))?;
        document.finish(console, &site.cluster, []);
        Ok(())
    }

    fn print_stored(&self, client: &Client, what: Stored, console: &mut Console) -> Result {
        let mut refused = false;
        self.for_each(client, |Row { job, context, .. }| match stored(client, context.site, job, what) {
            Ok(text) => {
                if self.options.heading {
                    match what {
                        Stored::Script => writeln!(console, "Batch Script for {}", job.label()),
                        Stored::Environment => {
                            writeln!(console, "Environment used for {} (must be batch to display)", job.label());
                        }
                    }
                    writeln!(console, "{:-<80}", "");
                }
                console.put(if text.is_empty() { b"NONE\n" } else { &text[..] });
                console.put("\n");
            }
            Err(error) => {
                refused = true;
                console.report(&error);
            }
        })?;
        if refused { Err(Error::exit(1)) } else { Ok(()) }
    }
}

/// Whether AccountingStoreFlags lacks the flag.
fn is_withheld(site: &SiteFacts, flag: &str) -> bool {
    site.withheld.iter().any(|withheld| withheld == flag)
}

fn stored(client: &Client, site: &SiteFacts, job: &Job, what: Stored) -> Result<Vec<u8>> {
    if is_withheld(site, if what == Stored::Script { "job_script" } else { "job_env" }) {
        return Ok(Vec::new());
    }
    let reply = client.call(request::Body::Payload(JobRef::whole(job.id())));
    let reply = reply.map_err(|failure| Error::during(format_args!("job {}", job.label()), failure))?;
    let Some(reply::Body::Payload(payload)) = reply.body else { return Err(unexpected_reply().into()) };
    Ok(match what {
        Stored::Script => payload.script,
        Stored::Environment => payload.environment.iter().flat_map(|entry| [entry, &b"\n"[..]].concat()).collect(),
    })
}
