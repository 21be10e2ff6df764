//! From sacct's rows to a job's record.

use anyhow::{Context, Result};
use drover_model::text::time::parse_seconds;
use drover_model::{
    Allocation, ArchivedJob, ArrayPart, ArrayRequest, BATCH_STEP, Exit, GresRequest, GresScope, GresShare, HetPart,
    Identity, JobRef, JobRequest, JobState, JobStatus, License, NodeShare, Resources, Step, StepRecord, Totals,
    TresAmounts, UNLIMITED, Usage,
};

use crate::migrate::slurm::{Row, tres};

/// All are in Slurm 21.08.
pub const FIELDS: &str = "JobID JobName User UID Group GID Account QOS WCKey Partition Reservation Constraints Comment \
    AdminComment WorkDir SubmitLine Submit Eligible Start End Suspended TimelimitRaw Priority Flags State Reason \
    ExitCode DerivedExitCode ReqTRES AllocTRES NodeList NTasks Layout UserCPU SystemCPU TotalCPU MaxRSS \
    TRESUsageInTot TRESUsageOutTot JobIDRaw";

/// Far more than any job has had. Each takes a place in the record.
const MAX_CPUS: u64 = 1 << 24;

pub fn job(row: &Row) -> Result<ArchivedJob> {
    let (asked, given) = (tres(row.raw("ReqTRES")), tres(row.raw("AllocTRES")));
    let (state, cancelled_by) = state(row).context("sacct shows a state that Drover does not have")?;
    let time_limit = if row.raw("TimelimitRaw") == "UNLIMITED" { Some(UNLIMITED) } else { row.number("TimelimitRaw") };
    let allocation = allocation(row.raw("NodeList"), &given)?;
    let requested =
        Totals { nodes: count(&asked, "node"), cpus: count(&asked, "cpu"), memory_mib: amount(&asked, "mem") };
    let mut status = JobStatus {
        id: row.number("JobIDRaw").context("sacct shows no number for it")?,
        state: state.into(),
        cancelled_by,
        reason: Some(row.text("Reason")).filter(|it| allocation.is_none() && it != "None").unwrap_or_default(),
        submit_time: row.number("Submit").unwrap_or_default(),
        eligible_time: row.number("Eligible"),
        start_time: row.number("Start"),
        end_time: row.number("End"),
        suspended_seconds: (microseconds(row.raw("Suspended")) / 1_000_000).cast_signed(),
        partition: allocation.iter().map(|_| row.raw("Partition")).collect(),
        time_limit: time_limit.unwrap_or_default(),
        requested: Some(requested),
        requested_billing: Some(amount(&asked, "billing")),
        billing: amount(&given, "billing"),
        priority: row.number("Priority").unwrap_or_default(),
        backfilled: row.raw("Flags").contains("SchedBackfill"),
        exit: exit(row.raw("ExitCode")),
        derived_exit: exit(row.raw("DerivedExitCode")),
        allocation,
        ..JobStatus::default()
    };
    let array = place(row.raw("JobID"), &mut status)?;
    let gres = |GresShare { name, kind, count, .. }| GresRequest { name, kind, count, scope: GresScope::Job.into() };
    let license =
        |name: &String| Some(License { name: name.strip_prefix("license/")?.to_owned(), count: count(&asked, name) });
    let request = JobRequest {
        owner: row.number("UID").zip(row.number("GID")).map(|(uid, gid)| Identity { uid, gid, groups: Vec::new() }),
        user_name: row.text("User"),
        group_name: row.text("Group"),
        name: row.raw("JobName").to_owned(),
        partitions: row.raw("Partition").split(',').map(str::to_owned).collect(),
        resources: Some(Resources {
            gres: gres_of(&asked).into_iter().map(gres).collect(),
            licenses: asked.keys().filter_map(license).collect(),
            constraint: row.text("Constraints"),
            ..Resources::default()
        }),
        time_limit,
        array,
        account: row.text("Account"),
        qos: row.text("QOS"),
        wckey: row.text("WCKey"),
        reservation: row.text("Reservation"),
        comment: row.raw("Comment").to_owned(),
        admin_comment: row.raw("AdminComment").to_owned(),
        work_dir: row.raw("WorkDir").to_owned(),
        submit_line: row.raw("SubmitLine").to_owned(),
        heterogeneous: status.het.is_some(),
        ..JobRequest::default()
    };
    Ok(ArchivedJob { request: Some(request), status: Some(status), ..ArchivedJob::default() })
}

pub fn add_step(job: &mut ArchivedJob, row: &Row) {
    // A step of a heterogeneous job may end in +N.
    let name = row.raw("JobIDRaw").rsplit('.').next().and_then(|name| name.split('+').next()).unwrap_or_default();
    let id = format!("1.{name}").parse::<JobRef>().ok().and_then(|name| name.step);
    let (Some(id), Some(status)) = (id, &mut job.status) else { return };
    let (given, nodes) = (tres(row.raw("AllocTRES")), row.raw("NodeList"));
    // One whose end slurmdbd never heard of has ended with its job.
    let (state, cancelled_by) = state(row).unwrap_or((JobState::Cancelled, None));
    if let Some(allocation) = status.allocation.as_mut().filter(|_| id == BATCH_STEP) {
        allocation.batch_share = allocation.shares.iter().position(|share| share.node == nodes).unwrap_or(0) as u32;
    }
    let step = Step {
        id,
        name: row.raw("JobName").to_owned(),
        state: state.into(),
        cancelled_by,
        start_time: row.number("Start").or(status.start_time).unwrap_or_default(),
        end_time: row.number("End").or(status.end_time),
        suspended_seconds: (microseconds(row.raw("Suspended")) / 1_000_000).cast_signed(),
        exit: exit(row.raw("ExitCode")),
        nodes: nodes.to_owned(),
        node_count: count(&given, "node").max(1),
        tasks: row.number("NTasks").unwrap_or_default(),
        cpus: count(&given, "cpu"),
        memory_mib: amount(&given, "mem"),
        gres: gres_of(&given),
        usage: usage(row),
        submit_line: row.raw("SubmitLine").to_owned(),
        distribution: row.raw("Layout").to_lowercase(),
        ..Step::default()
    };
    job.steps.push(StepRecord { step: Some(step), ..StepRecord::default() });
}

/// Reads `7_3`, `7_[1-4%2]` or `7+1`, and returns the array's indexes as far as that tells.
fn place(label: &str, status: &mut JobStatus) -> Result<Option<ArrayRequest>> {
    if let Some((leader, offset)) = label.split_once('+') {
        let offset: u32 = offset.parse()?;
        status.het = Some(HetPart { leader: leader.parse()?, offset, size: offset.saturating_add(1) });
    }
    let Some((job, tasks)) = label.split_once('_') else { return Ok(None) };
    let (task, array) = (tasks.parse().ok(), tasks.trim_matches(['[', ']']).parse::<ArrayRequest>()?);
    let waiting = array.indexes.clone().filter(|_| task.is_none());
    status.array = Some(ArrayPart { job: job.parse()?, task, waiting, throttle: array.throttle });
    Ok(Some(array))
}

fn state(row: &Row) -> Option<(JobState, Option<u32>)> {
    let (name, by) = row.raw("State").split_once(" by ").unwrap_or((row.raw("State"), ""));
    // As with a requeue, another record of the job follows.
    let state = if name == "RESIZING" { JobState::Requeued } else { JobState::named(name)? };
    state.has_ended().then(|| (state, by.parse().ok()))
}

fn exit(text: &str) -> Option<Exit> {
    let (code, signal) = text.split_once(':')?;
    Some(Exit { code: code.parse().ok()?, signal: signal.parse().ok()? })
}

fn amount(amounts: &TresAmounts, name: &str) -> u64 {
    amounts.get(name).copied().unwrap_or_default()
}

fn count(amounts: &TresAmounts, name: &str) -> u32 {
    amount(amounts, name).try_into().unwrap_or(u32::MAX)
}

/// `gres/gpu` counts those of `gres/gpu:a100` too.
fn gres_of(amounts: &TresAmounts) -> Vec<GresShare> {
    let share = |(resource, count): (&String, &u64)| {
        let gres = resource.strip_prefix("gres/")?;
        let (name, kind) = gres.split_once(':').unwrap_or((gres, ""));
        let is_a_kind = |other: &String| other.strip_prefix(resource).is_some_and(|rest| rest.starts_with(':'));
        let count =
            amounts.iter().filter(|(other, _)| is_a_kind(other)).fold(*count, |left, it| left.saturating_sub(*it.1));
        (count > 0).then(|| GresShare { name: name.to_owned(), kind: kind.to_owned(), count, devices: Vec::new() })
    };
    amounts.iter().filter_map(share).collect()
}

/// Slurm keeps only the sums, which are dealt out evenly.
fn allocation(nodes: &str, given: &TresAmounts) -> Result<Option<Allocation>> {
    if given.is_empty() || nodes.is_empty() || nodes.starts_with("None") {
        return Ok(None);
    }
    let (nodes, gres) = (drover_hostlist::expand(nodes)?, gres_of(given));
    let size = nodes.len() as u64;
    let share = |(position, node): (u64, String)| {
        let part = |total: u64| total / size + u64::from(position < total % size);
        let gres = gres.iter().map(|all| GresShare { count: part(all.count), ..all.clone() });
        NodeShare {
            node,
            cpus: (0..part(amount(given, "cpu").min(MAX_CPUS)) as u32).collect(),
            tasks: 1,
            memory_mib: part(amount(given, "mem")),
            gres: gres.filter(|gres| gres.count > 0).collect(),
            ..NodeShare::default()
        }
    };
    Ok(Some(Allocation { shares: (0..).zip(nodes).map(share).collect(), ..Allocation::default() }))
}

/// Reads `1-02:03:04` or `03:04.005`.
fn microseconds(text: &str) -> u64 {
    let (whole, thousandths) = text.split_once('.').unwrap_or((text, "0"));
    let seconds = parse_seconds(whole).ok().flatten().unwrap_or_default();
    seconds.saturating_mul(1_000_000).saturating_add(u64::from(thousandths.parse::<u16>().unwrap_or_default()) * 1000)
}

fn usage(row: &Row) -> Option<Usage> {
    let [user, system, total] = ["UserCPU", "SystemCPU", "TotalCPU"].map(|field| microseconds(row.raw(field)));
    // Each of the three has been rounded down.
    let lost = total.saturating_sub(user).saturating_sub(system);
    let disk = |field| amount(&tres(row.raw(field)), "fs/disk");
    let largest = drover_model::text::size::parse_count(row.raw("MaxRSS")).ok();
    (total > 0 || largest.is_some()).then(|| Usage {
        user_cpu_us: user + lost / 2,
        system_cpu_us: system + lost / 2,
        max_rss_kib: largest.unwrap_or_default() / 1024,
        read_bytes: disk("TRESUsageInTot"),
        written_bytes: disk("TRESUsageOutTot"),
        ..Usage::default()
    })
}
