//! `sattach`: joins the input and output of a running step.

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use drover_client::{Client, Heard, NODE_PATIENCE};
use drover_getopt::{Opt, Order, Table};
use drover_model::JobRef;
use drover_sys::signals::{Signal, Signals};
use drover_wire::stream::Attach;
use drover_wire::stream::frame::Body;
use drover_wire::stream::open::Purpose;

use crate::common::{Console, Error, Result, job_id, read_options, run, with_chosen_code};
use crate::running_step::{self, Place};
use crate::task_io::{Inlet, Lines, Outlet, Port, RawTerminal, Roster, TaskIo};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Key {
    /// Of input, output or errors.
    Filter(usize),
    Label,
    Layout,
    Terminal,
    Quiet,
    Verbose,
}

pub const TABLE: Table<Key> = Table {
    command: "sattach",
    operands: "JOB.STEP",
    about: "Shows a running step's recent output, and then passes its input and output until it ends.",
    order: Order::Permute,
    sections: &[(
        "Options",
        &[
            Opt::value(
                Key::Filter(0),
                "input-filter",
                "TASK",
                "send input only to this task. Unlike Slurm: its whole node gets it",
            ),
            Opt::value(Key::Filter(1), "output-filter", "TASK", "show only this task's output"),
            Opt::value(Key::Filter(2), "error-filter", "TASK", "show only this task's errors"),
            Opt::flag(Key::Label, "label", "begin each line with its task's number").short('l'),
            Opt::flag(Key::Layout, "layout", "only list which tasks are on which node"),
            Opt::flag(Key::Terminal, "pty", "join the terminal of a step of srun --pty"),
            Opt::flag(Key::Quiet, "quiet", "print only errors").short('Q'),
            Opt::flag(Key::Verbose, "verbose", "say when a node has answered").short('v'),
            Opt::HELP.short('h'),
            Opt::USAGE.short('u'),
            Opt::VERSION,
        ],
    )],
};

pub fn main(words: Vec<OsString>) -> ExitCode {
    run("sattach", |console| match attach(words, console).map_err(with_chosen_code)? {
        0 => Ok(()),
        code => Err(Error::exit(code)),
    })
}

/// Gives the exit code of the tasks.
fn attach(words: Vec<OsString>, console: &mut Console) -> Result<u8> {
    let (choices, operands) = read_options(&TABLE, words, console)?;
    let has = |wanted| choices.iter().any(|(key, _)| *key == wanted);
    let usage = || Error::new("missing or invalid job step", "name one step, such as 7.0; `squeue -s` lists them");
    let [named] = &operands[..] else { return Err(usage()) };
    let named: JobRef = named.to_string_lossy().parse()?;
    let step = named.step.ok_or_else(usage)?;
    let client = Client::find()?;
    let granted = job_id(&client, &named).and_then(|job| running_step::find(&client, job, step));
    let granted = granted.map_err(|failure| Error::during("Could not get job step info", failure))?;
    let places = running_step::places(&granted);
    let task_count = places.iter().map(|place| place.tasks.len() as u32).sum();
    if has(Key::Layout) {
        print_layout(&places, task_count, console);
        return Ok(0);
    }

    let mut filters = [None; 3];
    for (key, given) in &choices {
        if let Key::Filter(stream) = key {
            let why = format!("the step's tasks are numbered from 0, and there are {task_count}");
            let task = given.text().parse().ok().filter(|task| *task < task_count);
            filters[*stream] =
                Some(task.ok_or_else(|| Error::new(format_args!("Invalid {}", given.option.name()), why))?);
        }
    }
    if has(Key::Terminal) && filters != [None; 3] {
        return Err(Error::new("don't specify both --pty and I/O filtering", ""));
    }
    let feeds = |place: &Place| filters[0].is_none_or(|task| place.tasks.contains(&task));
    if filters[0].is_some() && places.iter().any(|place| feeds(place) && place.tasks.len() > 1) {
        console.warn("--input-filter chooses a node: its other tasks that read srun's input get this too");
    }

    let _signals = Signals::catch(&[Signal::SIGTTIN, Signal::SIGTTOU]);
    let terminal = has(Key::Terminal).then(RawTerminal::enter).transpose();
    let terminal = terminal.map_err(|error| Error::new("Unable to set up the terminal", error))?;
    let ports = [Port::new(io::stdout()), Port::new(io::stderr()), Port::new(io::stderr())];
    let mut lines = Lines::new(task_count, has(Key::Label), terminal.is_some());
    lines.filters = [filters[1], filters[2]];
    // The tasks' input ends when that of their srun does.
    let inlet = Inlet::new(Port::new(io::stdin())).without_end();
    let (mut io, mut roster) =
        (TaskIo::new(Outlet::new("sattach", ports.map(Some)), lines, Some(inlet)), Roster::default());
    io.outlet.follow(terminal.as_ref());
    for place in &places {
        io.add(place.open(&client, Purpose::Attach(Attach {}), NODE_PATIENCE)?, feeds(place));
        roster.add(place.name(), place.tasks.clone());
    }
    Ok(follow(io, roster, has(Key::Verbose) && !has(Key::Quiet)))
}

fn follow(mut io: TaskIo, mut roster: Roster, verbose: bool) -> u8 {
    let mut has_failed = false;
    while io.has_streams() || io.outlet.backlog() > 0 {
        for (node, heard) in io.turn([]).1 {
            let name = io.nodes[node].stream.node().to_owned();
            match heard {
                Heard::Frame(Body::Started(_)) if verbose => io.outlet.note(format_args!("attached to {name}")),
                Heard::Frame(Body::Exited(exited)) => roster.end(node, exited.task, exited.exit.unwrap_or_default()),
                Heard::Frame(Body::Finished(_)) => {
                    roster.take_failures(Some(node)).into_iter().for_each(|line| io.outlet.error(line));
                }
                Heard::Frame(_) | Heard::Unready(_) => {}
                Heard::Silence(limit) => {
                    io.outlet.note(format_args!("{name} does not answer; trying for up to {limit:?}"))
                }
                Heard::Lost(failure) => {
                    io.outlet.error(format_args!("Unable to attach to {name}: {failure}"));
                    has_failed = true;
                }
            }
        }
        if io.outlet.take_failure().is_some() {
            return 1;
        }
    }
    roster.worst().max(has_failed.into())
}

fn print_layout(places: &[Place], task_count: u32, console: &mut Console) {
    let nodes = drover_hostlist::fold(places.iter().map(Place::name));
    writeln!(console, "Job step layout:\n\t{task_count} tasks, {} nodes ({nodes})\n", places.len());
    for (position, place) in places.iter().enumerate() {
        let tasks: String = place.tasks.iter().map(|task| format!("{task} ")).collect();
        writeln!(console, "\tNode {position} ({}), {} task(s): {tasks}", place.name(), place.tasks.len());
    }
}
