//! `sprio`: the factors of waiting jobs' priorities.

mod fields;
mod options;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::process::ExitCode;

use drover_wire::command::{Factors, JobPriority, ListJobs, PriorityPage};
use serde_json::Value;

use self::fields::{FIELDS, Row};
use self::options::Options;
use crate::common::{Clock, Console, Error, Result, run};
use crate::json::object;
use crate::table::{Format, Layout, Order};

const LOAD_ERROR: &str = "Couldn't get priority factors from controller";

pub fn main(words: Vec<OsString>) -> ExitCode {
    run("sprio", |console| {
        let options = Options::read(words, console)?;
        options.report.answer_help(&FIELDS, console)?;
        options.report.run(console, LOAD_ERROR, |client, clock, console| {
            let query = ListJobs { filter: Some(options.filter.clone()), hidden: true, ..ListJobs::default() };
            let listing = client.priorities(query).map_err(|failure| Error::during(LOAD_ERROR, failure).bare())?;
            print(&listing, &options, clock, console)
        })
    })
}

fn print(listing: &PriorityPage, options: &Options, clock: &Clock, console: &mut Console) -> Result {
    let (report, weights) = (&options.report, listing.weights.clone().unwrap_or_default());
    let jobs = if options.shows_weights { &[][..] } else { &listing.jobs };
    if let Some(style) = report.style {
        let items = jobs.iter().map(|job| structured(job, &weights));
        style.print(console, "priorities", items, &listing.cluster, [("weights", structured_factors(&weights))]);
        return Ok(());
    }
    if jobs.is_empty() && !options.shows_weights && !options.filter.jobs.is_empty() {
        console.put("Unable to find jobs matching user/id(s) specified\n");
        return Ok(());
    }
    let row = |job| Row::new(job, &weights, &listing.cluster);
    let mut rows: Vec<_> =
        if options.shows_weights { vec![row(None)] } else { jobs.iter().map(Some).map(row).collect() };
    Order::new(report.sort.as_deref().unwrap_or("i"), &FIELDS)?.sort(&mut rows, |field, row| (field.value)(row));
    let chosen = report.format.clone().or_else(|| report.format_from_environment.clone());
    let layout = Layout::new(&chosen.unwrap_or_else(|| default_format(options, &weights)), &FIELDS);
    report.print(console, clock, &layout, &rows, |field, row| (field.value)(row));
    Ok(())
}

/// A column for each factor that has a weight, or with `-l` for all.
fn default_format(options: &Options, weights: &Factors) -> Format {
    let is_long = options.is_long;
    let columns = [
        (true, "%.15i %9r", "%.15i %9r"),
        (options.shows_cluster, "%.8c", "%.8c"),
        (is_long || !options.filter.uids.is_empty(), "%.8u", "%.8u"),
        (is_long, "%.8o", "%.8o"),
        (true, "%.10Y %.10S", "%10y"),
        (is_long || weights.age > 0.0, "%.10A", "%10a"),
        (is_long || weights.association > 0.0, "%.10B", "%10b"),
        (is_long || weights.fair_share > 0.0, "%.10F", "%10f"),
        (is_long || weights.job_size > 0.0, "%.10J", "%10j"),
        (is_long || weights.partition > 0.0, "%.10P", "%10p"),
        (is_long, "%.10n", "%10n"),
        (is_long || weights.qos > 0.0, "%.10Q", "%10q"),
        (is_long && !options.is_normalized, "%.11N", ""),
        (is_long || !weights.tres.is_empty(), "%.20T", "%20t"),
    ];
    let shown = columns.into_iter().filter(|(is_shown, ..)| *is_shown);
    let letters: Vec<_> =
        shown.map(|(_, points, factor)| if options.is_normalized { factor } else { points }).collect();
    Format::Letters(letters.join(" "))
}

fn structured(job: &JobPriority, weights: &Factors) -> Value {
    let factors = job.factors.clone().unwrap_or_default();
    object! {
        "job_id": job.id,
        "partition": job.partition.as_str(),
        "user_name": job.user.as_str(),
        "account": job.account.as_str(),
        "qos": job.qos.as_str(),
        "priority": job.priority,
        "site_factor": job.site_factor,
        "nice": job.nice,
        "normalized": structured_factors(&factors),
        "weighted": structured_factors(&factors.weighted(weights)),
    }
}

fn structured_factors(factors: &Factors) -> Value {
    object! {
        "age": factors.age,
        "association": factors.association,
        "fairshare": factors.fair_share,
        "job_size": factors.job_size,
        "partition": factors.partition,
        "qos": factors.qos,
        "tres": Value::Object(factors.tres.iter().map(|tres| (tres.name.clone(), tres.amount.into())).collect()),
    }
}
