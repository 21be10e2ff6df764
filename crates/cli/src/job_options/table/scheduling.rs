//! When a job runs, and for how long.

use drover_model::WarningSignal;

use super::{Section, Shared, flag, value};
use crate::job_options::{JobOptions, put};

const ON_OR_OFF: &[(&str, bool)] =
    &[("", true), ("set", true), ("yes", true), ("1", true), ("off", false), ("no", false), ("0", false)];

impl<T: 'static> Shared<T> {
    pub const SCHEDULING: Section<T> = &[
        value("time", "LIMIT", "time limit, such as 90, 1:30:00 or 2-12", |job, value| {
            put(&mut job.request.time_limit, value.limit()?)
        })
        .short('t')
        .env(&["SBATCH_TIMELIMIT"]),
        value("time-min", "LIMIT", "shortest limit to accept for an earlier start", |job, value| {
            put(&mut job.request.time_min, value.limit()?)
        }),
        value("begin", "TIME", "do not start before then", |job, value| put(&mut job.request.begin, value.point()?))
            .short('b'),
        value("deadline", "TIME", "give up if it cannot end by then", |job, value| {
            put(&mut job.request.deadline, value.point()?)
        }),
        value("dependency", "LIST", "jobs to wait for, such as afterok:7", |job, value| {
            put(&mut job.request.dependency, value.text()?)
        })
        .short('d'),
        flag("hold", "wait for scontrol release", |job, _| put(&mut job.request.hold, true)).short('H'),
        flag("nice", "lower its priority by N, or by 100", JobOptions::set_nice).optionally_taking("N"),
        value("priority", "N", "a fixed priority, or TOP; for administrators", JobOptions::set_priority),
        value("signal", "[B:]SIGNAL[@SECONDS]", "send a signal ahead of the time limit", |job, value| {
            put(&mut job.request.warning, value.read(str::parse::<WarningSignal>)?)
        })
        .env(&["SBATCH_SIGNAL"]),
        flag("no-kill", "go on if a node other than the first is lost", |job, value| {
            put(&mut job.request.no_kill, value.one_of(ON_OR_OFF)?)
        })
        .optionally_taking("off")
        .short('k')
        .env(&["SBATCH_NO_KILL"]),
        value("account", "NAME", "account to charge", |job, value| put(&mut job.request.account, value.text()?))
            .short('A')
            .env(&["SBATCH_ACCOUNT"]),
        value("qos", "NAME", "quality of service", |job, value| put(&mut job.request.qos, value.text()?))
            .short('q')
            .env(&["SBATCH_QOS"]),
        value("reservation", "NAME", "reservation to run in", |job, value| {
            put(&mut job.request.reservation, value.text()?)
        })
        .env(&["SBATCH_RESERVATION"]),
        value("wckey", "KEY", "workload characterization key", |job, value| put(&mut job.request.wckey, value.text()?))
            .env(&["SBATCH_WCKEY"]),
    ];
}
