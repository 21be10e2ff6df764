//! `drover efficiency`: what a job, an array or a user asked for and used, and what would have fitted.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail};
use clap::Args;
use drover_cli::common::{Clock, Console, Names, Paint, printable, size_text, uid_named};
use drover_cli::seff::{Tally, samples};
use drover_client::Client;
use drover_model::text::time::{Direction, format_duration};
use drover_model::{Code, HistoryFilter, JobFilter, JobRef, JobState};
use serde_json::{Value, json};

/// A user's table names this many scripts. JSON has them all.
const MAX_ROWS: usize = 20;
const NAME_WIDTH: usize = 20;

#[derive(Args)]
pub struct Subject {
    /// A job, an array or a task [default: your jobs that have finished, by their names]
    job: Option<JobRef>,
    /// Whose jobs
    #[arg(short, long, value_name = "USER", conflicts_with = "job")]
    user: Option<String>,
    /// How far back to take a user's jobs
    #[arg(long, value_name = "TIME", default_value = "now-7days", conflicts_with = "job")]
    since: String,
}

/// A job or an array, or one component of a heterogeneous job.
struct Part {
    name: String,
    title: String,
    tally: Tally,
}

pub fn report(client: &Client, subject: &Subject, console: &mut Console) -> Result<Value> {
    match &subject.job {
        Some(job) => of_job(client, job, console),
        None => of_user(client, subject, console),
    }
}

fn of_job(client: &Client, name: &JobRef, console: &mut Console) -> Result<Value> {
    let jobs = Some(JobFilter::of(vec![JobRef { step: None, ..name.clone() }]));
    // The components of a heterogeneous job each have their own request.
    let (mut parts, mut last) = (BTreeMap::<Option<u32>, Part>::new(), None);
    let site = client.history(HistoryFilter { jobs, with_steps: true, ..HistoryFilter::default() }, |site, job| {
        let offset = job.status.het.map(|het| het.offset);
        let label = if offset.is_some() { job.label() } else { name.to_string() };
        let title = format!("Job {label} ({}) of {}", printable(&job.request.name), job.request.user_name);
        let blank = || Part { name: job.request.name.clone(), title, tally: Tally::default() };
        let tally = &mut parts.entry(offset).or_insert_with(blank).tally;
        // What still runs has not been accounted for, and would only water the rest down.
        if job.is_finished() {
            tally.add(&job, None, site.now);
        } else {
            *tally.states.entry(job.status.state()).or_default() += u64::from(job.multiplicity());
        }
        last = Some(job);
    })?;
    let Some(last) = last else {
        bail!(Code::InvalidJobId.because(format!("no job {name} is known to you; `sacct` lists those that are")));
    };
    if let [Part { tally, .. }] = &mut parts.values_mut().collect::<Vec<_>>()[..]
        && tally.jobs() == 1
    {
        *tally = Tally::default();
        tally.add(&last, samples(client, &last).as_ref(), site.now);
    }
    for (position, Part { title, tally, .. }) in parts.values().enumerate() {
        write!(console, "{}", if position > 0 { "\n" } else { "" });
        describe(title, tally, console);
    }
    let parts = parts.iter().map(|(offset, part)| document(&part.name, *offset, &part.tally));
    Ok(json!({ "job": name.to_string(), "user": last.request.user_name, "groups": parts.collect::<Vec<_>>() }))
}

fn describe(title: &str, tally: &Tally, console: &mut Console) {
    let (paint, is_one) = (Paint::stdout(), tally.jobs() == 1);
    let state = |(state, count): (&JobState, &u64)| match is_one {
        true => state.name().to_owned(),
        false => format!("{count} {}", state.name()),
    };
    writeln!(console, "{}: {}", paint.bold(title), tally.states.iter().map(state).collect::<Vec<_>>().join(", "));
    if tally.launched == 0 {
        return writeln!(
            console,
            "There is nothing to measure until {}.",
            if is_one { "it runs" } else { "a task ends" }
        );
    }
    let (size, most) = (|kib: u64| size_text(kib.saturating_mul(1024)), if is_one { "" } else { " at most" });
    let mut rows = vec![
        ("CPUs", tally.cpus.to_string(), format!("{:.1} on average", tally.cpu_efficiency() * f64::from(tally.cpus))),
        ("Memory", size(tally.held_memory), format!("{} at its peak", size(tally.memory))),
        (
            "Time",
            tally.time_limit.map_or("no limit".to_owned(), format_duration),
            format_duration(tally.elapsed) + most,
        ),
    ];
    if tally.gpus > 0 {
        let busy = tally.busy_gpus.map_or("not measured".to_owned(), |busy| format!("{busy:.1} on average"));
        rows.push(("GPUs", tally.gpus.to_string(), busy));
    }
    let gpus = tally.busy_gpus.map(|busy| busy / tally.gpus.max(1) as f64);
    let shares = [Some(tally.cpu_efficiency()), Some(tally.memory_efficiency()), tally.time_efficiency(), gpus];
    writeln!(console, "\n{}", paint.dim(format_args!("{:8}{:13}USED", "", "ASKED FOR")));
    for ((what, asked, used), share) in rows.into_iter().zip(shares) {
        writeln!(console, "{what:8}{asked:13}{used:20}{}", percent(share, paint));
    }
    let options = tally.fitting_options();
    let heading = match options.is_empty() {
        true => "What would have fitted is known once it has completed, or has run out of memory or time.",
        false if tally.count(JobState::Completed) == 0 => "It ran out, so what it needs is not known. Try:",
        false => "These would have fitted:",
    };
    writeln!(console, "\n{heading}");
    options.iter().for_each(|option| writeln!(console, "#SBATCH {option}"));
}

fn of_user(client: &Client, subject: &Subject, console: &mut Console) -> Result<Value> {
    let uid = match &subject.user {
        Some(user) => uid_named(user).with_context(|| format!("there is no user {user:?}"))?,
        None => drover_sys::users::own_uid(),
    };
    let (clock, paint, user) = (Clock::local(), Paint::stdout(), Names::default().user(uid));
    let from = clock.parse(&subject.since, Direction::Past).map_err(|why| anyhow!("--since: {why}"))?;
    let jobs = Some(JobFilter { uids: vec![uid], ..JobFilter::default() });
    let mut by_name = BTreeMap::<String, Tally>::new();
    client.history(HistoryFilter { jobs, from: Some(from), with_steps: true, ..Default::default() }, |site, job| {
        if job.is_finished() && job.has_launched() {
            by_name.entry(job.request.name.clone()).or_default().add(&job, None, site.now);
        }
    })?;
    let mut groups: Vec<_> = by_name.into_iter().collect();
    let idle = |tally: &Tally| tally.held_cpu_seconds.saturating_sub(tally.cpu_seconds as u64);
    groups.sort_by_key(|(_, tally)| std::cmp::Reverse(idle(tally)));
    let total = |part: fn(&Tally) -> f64| groups.iter().map(|(_, tally)| part(tally)).fold(0.0, |a, b| a + b);
    let [count, used, held] =
        [total(|it| it.jobs() as f64), total(|it| it.cpu_seconds), total(|it| it.held_cpu_seconds as f64)];
    let (since, used, held) = (clock.format(from), used / 3600.0, held / 3600.0);
    writeln!(
        console,
        "{user} has finished {count} job(s) since {since}, which used {used:.1} of their {held:.1} CPU hours."
    );
    if !groups.is_empty() {
        let heading = format!("{:NAME_WIDTH$}   JOBS  CPUS   MEM  TIME  WOULD HAVE FITTED", "NAME");
        writeln!(console, "\n{}", paint.dim(heading));
    }
    for (name, tally) in groups.iter().take(MAX_ROWS) {
        let shares = [Some(tally.cpu_efficiency()), Some(tally.memory_efficiency()), tally.time_efficiency()];
        let (shares, options) =
            (shares.map(|share| percent(share, paint)).join(" "), tally.fitting_options().join(" "));
        let row = format!("{:NAME_WIDTH$.NAME_WIDTH$} {:6} {shares}  {options}", printable(name), tally.jobs());
        writeln!(console, "{}", row.trim_end());
    }
    if groups.len() > MAX_ROWS {
        writeln!(
            console,
            "and {} more names, whose CPUs stood idle for less; --json has them",
            groups.len() - MAX_ROWS
        );
    }
    let groups: Vec<_> = groups.iter().map(|(name, tally)| document(name, None, tally)).collect();
    Ok(json!({ "user": user, "since": from, "groups": groups }))
}

fn percent(share: Option<f64>, paint: Paint) -> String {
    let Some(share) = share else { return format!("{:>5}", "-") };
    let text = format!("{:4.0}%", 100.0 * share);
    match share {
        ..0.25 => paint.bad(text),
        ..0.6 => paint.warn(text),
        _ => paint.good(text),
    }
}

fn document(name: &str, component: Option<u32>, tally: &Tally) -> Value {
    json!({
        "name": name,
        "component": component,
        "states": tally.states.iter().map(|(state, count)| (state.name(), count)).collect::<BTreeMap<_, _>>(),
        "cpus": tally.cpus,
        "cpu_s": tally.cpu_seconds,
        "held_cpu_s": tally.held_cpu_seconds,
        "cpu_efficiency": tally.cpu_efficiency(),
        "peak_memory_kib": tally.memory,
        "held_memory_kib": tally.held_memory,
        "memory_efficiency": tally.memory_efficiency(),
        "elapsed_s": tally.elapsed,
        "time_limit_s": tally.time_limit,
        "gpus": tally.gpus,
        "busy_gpus": tally.busy_gpus,
        "fitting_options": tally.fitting_options(),
    })
}
