//! `seff`: how much of its CPUs and memory a job used. `drover efficiency` shows the same figures for many jobs.

mod fit;
mod tally;

use std::ffi::OsString;
use std::io::IsTerminal;
use std::process::ExitCode;

use drover_client::Client;
use drover_getopt::{Opt, Order, Table};
use drover_model::text::time::format_duration;
use drover_model::{HistoryFilter, Job, JobFilter, JobRef, JobState, MemoryScope};
use drover_wire::command::{reply, request};
use drover_wire::inspect::Samples;
pub use tally::Tally;

use crate::common::{Console, Error, Result, read_options, run};

pub const TABLE: Table<()> = Table {
    command: "seff",
    operands: "JOB",
    about: "Says how much of its CPUs and memory a job used. `drover efficiency` does so for an array or a user.",
    order: Order::Permute,
    sections: &[(
        "Options",
        &[
            Opt::ignored("debug", "`sacct -j JOB` has the raw figures").short('d'),
            Opt::HELP.short('h'),
            Opt::USAGE,
            Opt::VERSION.short('v'),
        ],
    )],
};

pub fn main(words: Vec<OsString>) -> ExitCode {
    run("seff", |console| report(words, console))
}

fn report(words: Vec<OsString>, console: &mut Console) -> Result {
    let (_, operands) = read_options(&TABLE, words, console)?;
    let [name] = &operands[..] else { return Err(Error::new("Name one job", "write seff JOB, or seff JOB_TASK")) };
    let (name, client): (JobRef, _) = (name.to_string_lossy().parse()?, Client::find()?);
    let filter = JobFilter::of(vec![JobRef { step: None, ..name.clone() }]);
    // As in Slurm, an array's own id stands for the one task that has it.
    let mut found: Option<Job> = None;
    let site =
        client.history(HistoryFilter { jobs: Some(filter), with_steps: true, ..Default::default() }, |_, job| {
            if found.as_ref().is_none_or(|found| found.id() != name.id) {
                found = Some(job);
            }
        })?;
    let Some(job) = found else {
        console.put_on_stderr("Job not found.\n");
        return Err(Error::exit(2));
    };
    let mut tally = Tally::default();
    tally.add(&job, samples(&client, &job).as_ref(), site.now);
    print(&job, &tally, &site.cluster, console);
    let options = tally.fitting_options();
    // Scripts parse the lines above, and expect no others.
    if !options.is_empty() && std::io::stdout().is_terminal() {
        writeln!(console, "\nThese would have fitted:");
        options.iter().for_each(|option| writeln!(console, "#SBATCH {option}"));
    }
    Ok(())
}

/// The accounts say enough without them, so nodes that cannot be asked are no failure.
pub fn samples(client: &Client, job: &Job) -> Option<Samples> {
    match client.call_once(request::Body::ReadSamples(JobRef::exactly(job))).ok()?.body {
        Some(reply::Body::Samples(samples)) => Some(samples),
        _ => None,
    }
}

fn print(job: &Job, tally: &Tally, cluster: &str, console: &mut Console) {
    let (state, request, cpus, nodes) = (job.status.state(), &job.request, job.cpu_count(), job.node_count().max(1));
    writeln!(console, "Job ID: {}", job.id());
    if job.status.array.is_some() {
        writeln!(console, "Array Job ID: {}", job.label());
    }
    writeln!(console, "Cluster: {cluster}\nUser/Group: {}/{}", request.user_name, request.group_name);
    match state.has_ended() {
        true => writeln!(console, "State: {} (exit code {})", state.name(), job.status.exit.unwrap_or_default().code),
        false => writeln!(console, "State: {}", state.name()),
    }
    match cpus {
        ..=1 => writeln!(console, "Cores: 1"),
        _ => writeln!(console, "Nodes: {nodes}\nCores per node: {}", cpus / nodes),
    }
    if state == JobState::Pending {
        return writeln!(console, "Efficiency not available for jobs in the PENDING state.");
    }
    let (used, held) = (format_duration(tally.cpu_seconds as i64), format_duration(tally.held_cpu_seconds as i64));
    writeln!(console, "CPU Utilized: {used}");
    writeln!(console, "CPU Efficiency: {:.2}% of {held} core-walltime", 100.0 * tally.cpu_efficiency());
    writeln!(console, "Job Wall-clock time: {}", format_duration(tally.elapsed));
    let caveat = if tally.is_estimate || !state.has_ended() { " (estimated maximum)" } else { "" };
    writeln!(console, "Memory Utilized: {}{caveat}", size(tally.memory));
    let held =
        tally.held_memory.max(job.status.requested.filter(|_| tally.launched == 0).map_or(0, |it| it.memory_mib << 10));
    let is_per_cpu = job.status.memory.is_some_and(|memory| memory.scope() == MemoryScope::Cpu);
    let (parts, part) = if is_per_cpu { (cpus.max(1), "core") } else { (nodes, "node") };
    let (percent, each) = (100.0 * tally.memory_efficiency(), size(held / u64::from(parts)));
    writeln!(console, "Memory Efficiency: {percent:.2}% of {} ({each}/{part})", size(held));
    if !state.has_ended() {
        writeln!(console, "WARNING: Efficiency statistics may be misleading for {} jobs.", state.name());
    }
}

fn size(kib: u64) -> String {
    let power = if kib == 0 { 1 } else { (kib.ilog2() / 10).min(4) };
    format!("{:.2} {}B", kib as f64 / 1024f64.powi(power as i32), ["K", "M", "G", "T", "P"][power as usize])
}
