//! Usage and waits by account over time, added up in one pass over the jobs' records.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use drover_control::{Caller, View};
use drover_model::{Code, Failure, HistoryFilter, Job, Timestamp};
use drover_store::Reader;
use drover_wire::command::{AccountTrend, TrendQuery, Trends};

use crate::usage::Period;

const MAX_SPANS: u32 = 200;
const MAX_ACCOUNTS: usize = 100;
const GPUS: &str = "gres/gpu";

pub fn trends(
    view: &View,
    reader: &Reader,
    caller: &Caller,
    TrendQuery { step_seconds, count }: TrendQuery,
    now: Timestamp,
) -> Result<Trends, Failure> {
    if step_seconds == 0 || !(1..=MAX_SPANS).contains(&count) {
        return Err(Code::TooLarge.because(format!("ask for 1 to {MAX_SPANS} spans, of a second or more")));
    }
    let (step, count) = (i64::from(step_seconds), i64::from(count));
    let from = now - now % step - (count - 1) * step;
    let spans: Vec<_> =
        (0..count).map(|at| Period { from: from + at * step, until: now.min(from + (at + 1) * step) }).collect();
    let is_private = view.config().accounting.private.usage;

    let mut accounts = BTreeMap::new();
    let filter = HistoryFilter { from: Some(from), until: Some(now), all_attempts: true, ..Default::default() };
    reader.history_without_queue(&filter, now, |job| {
        let account = &job.request.account;
        if job.has_started() && caller.may_see(is_private, &job.request.user_name, account) {
            let trend = accounts.entry(account.clone()).or_insert_with(|| blank(account, spans.len()));
            let usage_factor = view.accounts().qos(job.request.qos_id).map_or(1.0, |qos| qos.usage_factor);
            add(trend, &job, usage_factor, &spans, now);
        }
        ControlFlow::Continue(())
    })?;

    let mut trends = Trends {
        from,
        now,
        accounts: busiest(accounts.into_values().collect(), spans.len()),
        half_life_seconds: view.config().priority.half_life_seconds,
        is_partial: is_private && !caller.is_operator(),
        ..Trends::default()
    };
    if !trends.is_partial {
        add_capacity(&mut trends, reader, &spans)?;
    }
    Ok(trends)
}

fn blank(account: &str, spans: usize) -> AccountTrend {
    let mut trend = AccountTrend { account: account.to_owned(), ..AccountTrend::default() };
    series(&mut trend).into_iter().for_each(|values| values.resize(spans, 0.0));
    trend
}

fn series(it: &mut AccountTrend) -> [&mut Vec<f64>; 5] {
    [&mut it.cpu_seconds, &mut it.gpu_seconds, &mut it.billing_seconds, &mut it.starts, &mut it.waited_seconds]
}

fn add(trend: &mut AccountTrend, job: &Job, usage_factor: f64, spans: &[Period], now: Timestamp) {
    let (tres, start) = (job.allocated_tres(), job.status.start_time.unwrap_or_default());
    let begun = spans.partition_point(|span| span.from <= start);
    if let Some(at) = begun.checked_sub(1) {
        trend.starts[at] += 1.0;
        trend.waited_seconds[at] += (start - job.status.eligible_time.unwrap_or(start)).max(0) as f64;
    }
    let end = job.status.end_time.filter(|_| job.status.state().has_ended()).unwrap_or(now);
    for (at, span) in spans.iter().enumerate().skip(begun.saturating_sub(1)).take_while(|(_, span)| span.from < end) {
        let seconds = span.run_of(job, now) as f64;
        trend.cpu_seconds[at] += seconds * tres.cpus as f64;
        trend.gpu_seconds[at] += seconds * tres.amount(GPUS) as f64;
        trend.billing_seconds[at] += seconds * tres.billing as f64 * usage_factor;
    }
}

fn busiest(mut accounts: Vec<AccountTrend>, spans: usize) -> Vec<AccountTrend> {
    accounts.sort_by_cached_key(|it| std::cmp::Reverse(it.cpu_seconds.iter().sum::<f64>() as u64));
    if accounts.len() > MAX_ACCOUNTS {
        let mut rest = AccountTrend { is_rest: true, ..blank("", spans) };
        for mut account in accounts.split_off(MAX_ACCOUNTS) {
            let pairs = series(&mut rest).into_iter().flatten().zip(series(&mut account).into_iter().flatten());
            pairs.for_each(|(sum, value)| *sum += *value);
        }
        accounts.push(rest);
    }
    accounts
}

fn add_capacity(trends: &mut Trends, reader: &Reader, spans: &[Period]) -> Result<(), Failure> {
    (trends.cpu_seconds, trends.gpu_seconds) = (vec![0.0; spans.len()], vec![0.0; spans.len()]);
    reader.node_events(|event| {
        // The cluster's own event says what it had, and a node's what was out of service.
        let sign = if event.node.is_empty() { 1.0 } else { -1.0 };
        for (name, sums) in [("cpu", &mut trends.cpu_seconds), (GPUS, &mut trends.gpu_seconds)] {
            let amount = sign * event.tres.get(name).copied().unwrap_or_default() as f64;
            for (sum, span) in sums.iter_mut().zip(spans) {
                *sum += amount * span.overlap(event.start_time, event.end_time) as f64;
            }
        }
        ControlFlow::Continue(())
    })?;
    Ok(())
}
