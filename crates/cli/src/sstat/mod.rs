//! `sstat`: what running steps have used so far, as their nodes measure it.

mod fields;

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Instant;

use drover_client::{Client, Heard, NODE_PATIENCE, Wakeup, wait};
use drover_getopt::{Opt, Order, Table};
use drover_model::text::size::Unit;
use drover_model::{INTERACTIVE_STEP, Job, JobFilter, JobRef, JobState, Step, TresOrder};
use drover_wire::command::ListJobs;
use drover_wire::stream::frame::Body;
use drover_wire::stream::open::Purpose;
use drover_wire::stream::{Measure, TaskUsage};

use self::fields::Row;
use crate::common::{Console, Error, Result, read_options, run};
use crate::report_table::{Column, ReportTable, Style};
use crate::running_step::{self, Place};
use crate::sacct::{Units, help_for};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Key {
    Jobs,
    AllSteps,
    Format,
    Pids,
    Fields,
    NoHeader,
    NoConvert,
    Parsable { trailing: bool },
    Verbose,
}

pub const TABLE: Table<Key> = Table {
    command: "sstat",
    operands: "[JOB[.STEP],...]",
    about: "Shows what running steps have used so far.",
    order: Order::Permute,
    sections: &[(
        "Options",
        &[
            Opt::value(Key::Jobs, "jobs", "LIST", "jobs or steps; a job stands for its first numbered step").short('j'),
            Opt::flag(Key::AllSteps, "allsteps", "a job stands for all its steps").short('a'),
            Opt::value(Key::Format, "format", "FIELDS", "the columns").short('o').aliases(&["fields"]),
            Opt::flag(Key::Pids, "pidformat", "list the tasks' processes, node by node").short('i'),
            Opt::flag(Key::Fields, "helpformat", "list the fields").short('e'),
            Opt::flag(Key::NoHeader, "noheader", "print no heading").short('n'),
            Opt::flag(Key::NoConvert, "noconvert", "do not scale sizes"),
            Opt::flag(Key::Parsable { trailing: true }, "parsable", "end each field with |").short('p'),
            Opt::flag(Key::Parsable { trailing: false }, "parsable2", "put | between fields").short('P'),
            Opt::flag(Key::Verbose, "verbose", "name each step as it is measured").short('v'),
            Opt::HELP.short('h'),
            Opt::USAGE,
            Opt::VERSION,
        ],
    )],
};

struct Report<'a> {
    client: Client,
    columns: Vec<Column>,
    table: ReportTable,
    units: Units,
    all_steps: bool,
    by_node: bool,
    verbose: bool,
    console: &'a mut Console,
}

pub fn main(words: Vec<OsString>) -> ExitCode {
    run("sstat", |console| report(words, console))
}

fn report(words: Vec<OsString>, console: &mut Console) -> Result {
    let (choices, operands) = read_options(&TABLE, words, console)?;
    let has = |wanted| choices.iter().any(|(key, _)| *key == wanted);
    let texts = |wanted| choices.iter().filter(move |(key, _)| *key == wanted).map(|(_, given)| given.text());
    if has(Key::Fields) {
        console.put(help_for(&fields::titles()));
        return Ok(());
    }
    let lists = texts(Key::Jobs).chain(operands.iter().map(|word| word.to_string_lossy()));
    let named = JobRef::parse_list(&lists.collect::<Vec<_>>().join(","))?;
    if named.is_empty() {
        return Err(Error::new("You didn't give me any jobs to stat.", "name one with -j"));
    }
    let format =
        has(Key::Pids).then_some(fields::PIDS.into()).into_iter().chain(texts(Key::Format)).collect::<Vec<_>>();
    let columns = fields::parse(&if format.is_empty() { fields::DEFAULT.to_owned() } else { format.join(",") })?;
    let style = choices.iter().rev().find_map(|(key, _)| match *key {
        Key::Parsable { trailing } => Some(Style::Parsable { delimiter: "|".to_owned(), trailing }),
        _ => None,
    });
    let table = ReportTable::new(style.unwrap_or(Style::Fixed), columns.clone());
    if !has(Key::NoHeader) {
        console.put(table.heading());
    }
    let mut report = Report {
        client: Client::find()?,
        columns,
        table,
        units: if has(Key::NoConvert) { Units::AsKept } else { Units::Scaled },
        all_steps: has(Key::AllSteps),
        by_node: has(Key::Pids),
        verbose: has(Key::Verbose),
        console,
    };
    // As in Slurm, a job that cannot be measured is no reason to fail: monitors poll jobs that come and go.
    for named in &named {
        if let Err(error) = report.add_job(named) {
            report.console.report(&error);
        }
    }
    Ok(())
}

impl Report<'_> {
    fn add_job(&mut self, named: &JobRef) -> Result {
        let filter = Some(JobFilter::of(vec![JobRef { step: None, ..named.clone() }]));
        let listing = self.client.jobs(ListJobs { filter, hidden: true, with_steps: true, ..ListJobs::default() });
        let unknown = |failure: drover_model::Failure| {
            Error::new(format_args!("couldn't get steps for job {}", named.id), failure)
        };
        let (site, jobs) = listing.map_err(unknown)?;
        let mut chosen: Vec<(&Job, Step)> = Vec::new();
        for job in &jobs {
            let mut steps = job.steps().filter(|step| step.state() == JobState::Running);
            match named.step {
                Some(id) => chosen.extend(steps.find(|step| step.id == id).map(|step| (job, step))),
                None if self.all_steps => chosen.extend(steps.map(|step| (job, step))),
                None => chosen.extend(steps.find(|step| step.id < INTERACTIVE_STEP).map(|step| (job, step))),
            }
        }
        if chosen.is_empty() {
            return Err(match named.step {
                Some(_) => Error::new(format_args!("StepId={named} not found running."), ""),
                None => Error::new(format_args!("No steps running for job {named}"), "--allsteps includes its script"),
            });
        }
        for (job, step) in chosen {
            let size = |mib| self.units.format(mib, Unit::Mebi);
            let tres = step.tres().to_text(&site.tracked_tres, TresOrder::Alphabetical, size);
            if let Err(error) = self.add_step(job, &step, &tres) {
                self.console.report(&error);
            }
        }
        Ok(())
    }

    fn add_step(&mut self, job: &Job, step: &Step, tres: &str) -> Result {
        let id = JobRef { step: Some(step.id), ..JobRef::whole(job.id()) }.to_string();
        if self.verbose {
            self.console.note(format_args!("measuring step {id} on {}", step.nodes));
        }
        // The extern step has no processes to measure.
        let granted =
            (step.id != drover_model::EXTERN_STEP).then(|| running_step::find(&self.client, job.id(), step.id));
        let granted =
            granted.transpose().map_err(|failure| Error::during(format_args!("problem getting step {id}"), failure))?;
        let mut places = granted.as_ref().map(running_step::places).unwrap_or_default();
        places.retain(|place| place.part.status.as_ref().is_some_and(|status| status.id == job.id()));
        let tasks = measure(&self.client, &places, &id)?;
        let rows: Vec<_> = if self.by_node { tasks.chunk_by(|a, b| a.0 == b.0).collect() } else { vec![&tasks[..]] };
        for tasks in rows {
            let row = Row { id: &id, tres, tasks, units: self.units };
            self.console.put(self.table.row(self.columns.iter().map(|column| row.cell(column.title).into())));
        }
        Ok(())
    }
}

/// Asks all the nodes at once.
pub(crate) fn measure<'a>(client: &Client, places: &'a [Place], id: &str) -> Result<Vec<(&'a str, TaskUsage)>> {
    let failed = |node: &str, why: String| Error::new(format_args!("problem measuring step {id} on {node}"), why);
    let open = |place: &Place| place.open(client, Purpose::Measure(Measure {}), NODE_PATIENCE);
    let mut streams = places.iter().map(open).collect::<Result<Vec<_>, _>>()?;
    let (mut answers, deadline) = (vec![Vec::new(); places.len()], Instant::now() + 2 * NODE_PATIENCE);
    while let Some(open) = streams.iter().find(|stream| !stream.is_closed()) {
        if Instant::now() >= deadline {
            return Err(failed(open.node(), format!("no answer came in {:?}", 2 * NODE_PATIENCE)));
        }
        let wakeups: Vec<_> = streams.iter().map(|it| it.wakeup(true)).chain([Wakeup::at(Some(deadline))]).collect();
        let due = wait(&wakeups);
        for ((stream, answer), _) in streams.iter_mut().zip(&mut answers).zip(due).filter(|(_, is_due)| *is_due) {
            stream.advance();
            while let Some(heard) = stream.take() {
                match heard {
                    Heard::Frame(Body::Usage(usages)) => *answer = usages.tasks,
                    Heard::Lost(failure) => return Err(failed(stream.node(), failure.to_string())),
                    Heard::Frame(_) | Heard::Silence(_) | Heard::Unready(_) => {}
                }
            }
        }
    }
    Ok(places
        .iter()
        .zip(answers)
        .flat_map(|(place, tasks)| tasks.into_iter().map(|task| (place.name(), task)))
        .collect())
}
