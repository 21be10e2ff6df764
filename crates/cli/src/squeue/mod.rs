//! `squeue`: the jobs that wait or run.

mod fields;
mod job_table;
mod options;
mod rows;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use drover_client::Nodes;
use drover_model::{Code, Failure, Job, JobFilter};
use drover_wire::command::ListJobs;

use crate::common::{Console, Error, Result, run};
use crate::json::{self, Style};
use crate::site::{Node, Site};
use crate::table::{Format, Layout, Order};
use fields::{Context, JOB_FIELDS, STEP_FIELDS, StepValue};
use job_table::{Columns, JobTable};
use options::Options;

/// Pollers look for this before the reason.
const LOAD_ERROR: &str = "slurm_load_jobs error";
const DEFAULT_TASK_TEXT_BYTES: usize = 64;

pub fn main(words: Vec<OsString>) -> ExitCode {
    run("squeue", |console| {
        let options = Options::read(words, console)?;
        let view = View::new(&options, console)?;
        let task_text_bytes = env::var("SLURM_BITSTR_LEN").ok().and_then(|text| text.parse().ok());
        let task_text_bytes = task_text_bytes.unwrap_or(DEFAULT_TASK_TEXT_BYTES);
        options.report.run(console, LOAD_ERROR, |client, clock, console| {
            let needs_nodes = options.splits_partitions
                || !options.filter.nodes.is_empty()
                || (options.report.style.is_some() && !options.only_states);
            let mut listing = if needs_nodes { client.nodes().map_err(load_error)? } else { Nodes::default() };
            let query = query(&options, &listing, view.needs_estimates(&options))?;
            let gathered;
            (listing.site, gathered) = client
                .gather_jobs(query, |gathered, site, job| {
                    let partitions = &listing.partitions;
                    view.take(gathered, job, &Context { options: &options, site, partitions, clock, task_text_bytes });
                })
                .map_err(load_error)?;
            let Nodes { site, partitions, .. } = &listing;
            view.print(
                gathered,
                &listing,
                &Context { options: &options, site, partitions, clock, task_text_bytes },
                console,
            );
            Ok(())
        })
    })
}

/// What has come of a listing so far. Each view uses one of the two.
#[derive(Default)]
struct Gathered {
    table: JobTable,
    jobs: Vec<Job>,
}

enum View {
    Jobs(Columns),
    Steps(Layout<StepValue>, Order<StepValue>),
    Structured(Style),
}

impl View {
    fn new(options: &Options, console: &mut Console) -> Result<Self> {
        let report = &options.report;
        let (preset, default_order) = match options {
            Options { lists_steps: true, .. } => (Some("%.15i %.8j %.9P %.8u %.9M %N"), "P,i"),
            Options { only_states: true, .. } => (Some("%.18i %.2t"), "P,t,-p"),
            Options { shows_starts: true, .. } => (Some("%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R"), "S"),
            _ => (report.is_long.then_some("%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"), "P,t,-p"),
        };
        let letters = |text: &str| Format::Letters(text.to_owned());
        let chosen = report.format.clone().or(preset.map(letters)).or_else(|| report.format_from_environment.clone());
        let format = chosen.unwrap_or_else(|| letters("%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R"));
        let order = report.sort.as_deref().unwrap_or(default_order);
        if let Some(style) = report.style {
            Ok(Self::Structured(style))
        } else if options.lists_steps {
            report.answer_help(&STEP_FIELDS, console)?;
            // An order that the environment gives for jobs may name fields that steps lack.
            let order = Order::new(order, &STEP_FIELDS).or_else(|mistake| {
                Order::new(order, &JOB_FIELDS).map_err(|_| mistake)?;
                Order::new(default_order, &STEP_FIELDS)
            })?;
            Ok(Self::Steps(Layout::new(&format, &STEP_FIELDS), order))
        } else {
            report.answer_help(&JOB_FIELDS, console)?;
            Ok(Self::Jobs(Columns {
                layout: Layout::new(&format, &JOB_FIELDS),
                order: Order::new(order, &JOB_FIELDS)?,
            }))
        }
    }

    /// Estimates cost the controller a plan, so they are asked for only when they would show.
    fn needs_estimates(&self, options: &Options) -> bool {
        match self {
            Self::Jobs(Columns { layout, order }) => {
                layout.fields().chain(order.fields()).any(|field| "SeY".contains(field.letter))
            }
            Self::Steps(..) => false,
            Self::Structured(_) => !options.only_states && !options.lists_steps,
        }
    }

    fn take(&self, gathered: &mut Gathered, job: &Job, context: &Context<'_>) {
        match self {
            _ if !rows::is_chosen(job, context.options, context.site.now) => {}
            Self::Jobs(columns) => gathered.table.add(job, columns, context),
            Self::Steps(..) | Self::Structured(_) => gathered.jobs.push(job.clone()),
        }
    }

    fn print(&self, gathered: Gathered, listing: &Nodes, context: &Context<'_>, console: &mut Console) {
        let options = context.options;
        match self {
            Self::Jobs(columns) => gathered.table.print(columns, context, console),
            Self::Steps(layout, order) => {
                let steps = rows::step_rows(&gathered.jobs, &options.steps);
                let mut rows: Vec<_> = steps.iter().collect();
                order.sort(&mut rows, |field, row| (field.value)(row, context));
                options.report.print(console, context.clock, layout, &rows, |field, row| (field.value)(row, context));
            }
            Self::Structured(style) => print_structured(*style, &gathered.jobs, options, &Site::new(listing), console),
        }
    }
}

fn print_structured(style: Style, jobs: &[Job], options: &Options, site: &Site<'_>, console: &mut Console) {
    let (cluster, updated) = (&site.facts.cluster, ("last_update", json::number(site.facts.now)));
    if options.lists_steps {
        let steps = rows::step_rows(jobs, &options.steps).into_iter().map(|row| json::step(row.job, &row.step, site));
        style.print(console, "steps", steps, cluster, [updated]);
    } else if options.only_states {
        style.print(console, "jobs", jobs.iter().map(json::job_state), cluster, []);
    } else {
        let extras = [("last_backfill", json::number(site.facts.now)), updated];
        style.print(console, "jobs", jobs.iter().map(|job| json::job(job, site)), cluster, extras);
    }
}

fn query(options: &Options, listing: &Nodes, estimate: bool) -> Result<ListJobs> {
    let mut filter = JobFilter { nodes: node_names(&options.filter.nodes, listing)?, ..options.filter.clone() };
    if filter.jobs.is_empty() {
        filter.jobs.clone_from(&options.steps);
    }
    filter.jobs.iter_mut().for_each(|id| id.step = None);
    if options.matches_nothing {
        // Nobody has this id. The question is still asked, so that an unreachable cluster never passes for an empty one.
        filter.uids = vec![u32::MAX];
    }
    if options.lists_steps || options.only_states {
        // One unknown id is an error only in a listing of whole jobs.
        filter.jobs.extend(filter.jobs.first().cloned());
    }
    let hidden = options.shows_hidden || !filter.jobs.is_empty() || !filter.partitions.is_empty();
    Ok(ListJobs { filter: Some(filter), estimate_starts: estimate, hidden, with_steps: options.lists_steps })
}

/// The nodes that `typed` names, by their own names or by their hosts'.
fn node_names(typed: &[String], listing: &Nodes) -> Result<Vec<String>> {
    let nodes = || listing.nodes.iter().map(Node::new);
    let names: HashSet<&str> = nodes().map(Node::name).collect();
    let resolve = |name: &String| {
        if names.contains(name.as_str()) {
            return Ok(name.clone());
        }
        let this_host = (name == "localhost").then(drover_sys::hostname);
        let is_meant = |host: &str| host == name || this_host.as_deref() == Some(host);
        let node = nodes().find(|node| is_meant(&node.spec.hostname) || is_meant(node.name()));
        let unknown = || Error::new(format_args!("Invalid node name {name}"), "`sinfo -N` lists the nodes");
        node.map(|node| node.name().to_owned()).ok_or_else(unknown)
    };
    typed.iter().map(resolve).collect()
}

fn load_error(mut failure: Failure) -> Error {
    if failure.code() == Code::InvalidJobId {
        // Pollers compare the whole of this message.
        failure.detail.clear();
    }
    Error::during(LOAD_ERROR, failure).bare()
}
