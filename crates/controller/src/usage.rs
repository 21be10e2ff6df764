//! Usage over a period, added up from the jobs' own records when someone asks. There is no other copy to fall behind.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use drover_control::{Caller, View};
use drover_model::{Failure, HistoryFilter, Job, NodeSpec, Reservation, Timestamp, Tres};
use drover_store::Reader;
use drover_wire::command::{ClusterUsage, ReservationUsage, TresSeconds, UsageGroup, UsagePage, UsageQuery};

#[derive(Clone, Copy)]
pub struct Period {
    pub from: Timestamp,
    pub until: Timestamp,
}

impl Period {
    pub fn overlap(self, start: Timestamp, end: Option<Timestamp>) -> u64 {
        (end.unwrap_or(self.until).min(self.until).saturating_sub(start.max(self.from))).max(0) as u64
    }

    /// Nobody knows when its suspensions were, so they are spread over its whole run.
    pub fn run_of(self, job: &Job, now: Timestamp) -> u64 {
        let start = job.status.start_time.unwrap_or_default();
        let end = job.status.end_time.filter(|_| job.status.state().has_ended()).unwrap_or(now);
        (u128::from(self.overlap(start, Some(end))) * job.elapsed(now) as u128 / (end - start).max(1) as u128) as u64
    }
}

fn add<'a>(total: &mut Option<TresSeconds>, amounts: impl IntoIterator<Item = (&'a str, u64)>, seconds: u64) {
    let total = &mut total.get_or_insert_default().amounts;
    for (name, amount) in amounts {
        match total.get_mut(name) {
            Some(sum) => *sum = sum.saturating_add(amount.saturating_mul(seconds)),
            None => drop(total.insert(name.to_owned(), amount.saturating_mul(seconds))),
        }
    }
}

fn amounts(tres: &Tres) -> impl Iterator<Item = (&str, u64)> {
    let fixed = [("cpu", tres.cpus), ("mem", tres.memory_mib), ("node", tres.nodes), ("billing", tres.billing)];
    fixed.into_iter().chain(tres.counted.iter().map(|(name, count)| (name.as_str(), *count)))
}

fn hardware<'a>(nodes: impl IntoIterator<Item = &'a NodeSpec>) -> Tres {
    let mut all = Tres::default();
    for node in nodes {
        (all.cpus, all.memory_mib, all.nodes) =
            (all.cpus + u64::from(node.cpus), all.memory_mib + node.memory_mib, all.nodes + 1);
        for gres in &node.gres {
            let typed = (!gres.kind.is_empty()).then(|| format!("gres/{}:{}", gres.name, gres.kind));
            typed
                .into_iter()
                .chain([format!("gres/{}", gres.name)])
                .for_each(|name| *all.counted.entry(name).or_default() += gres.count);
        }
    }
    Tres { billing: all.cpus, ..all }
}

pub fn usage(
    view: &View,
    reader: &Reader,
    caller: &Caller,
    query: UsageQuery,
    now: Timestamp,
) -> Result<UsagePage, Failure> {
    let (config, period) = (view.config(), Period { from: query.from, until: query.until.min(now) });
    let is_private = config.accounting.private.usage;
    let mut cluster = ClusterUsage::default();
    let mut reservations: Vec<_> =
        reader.reservations(period.from)?.into_iter().filter_map(|it| kept(view, it, period)).collect();
    let mut groups = BTreeMap::<_, UsageGroup>::new();
    let filter =
        HistoryFilter { from: Some(query.from), until: Some(query.until), all_attempts: true, ..Default::default() };
    reader.history(&filter, now, |job| {
        let (request, status) = (&job.request, &job.status);
        if let Some(eligible) = status.eligible_time {
            let waited =
                period.overlap(eligible, status.start_time.or(status.end_time)) * u64::from(job.multiplicity());
            add(&mut cluster.awaited, [("cpu", status.requested.unwrap_or_default().cpus.into())], waited);
        }
        let Some(start) = status.start_time.filter(|start| job.has_started() && *start < query.until) else {
            return ControlFlow::Continue(());
        };
        let (tres, seconds) = (job.allocated_tres(), period.run_of(&job, now));
        add(&mut cluster.allocated, amounts(&tres), seconds);
        let is_home = |it: &Reservation| it.name == request.reservation && it.is_active(start);
        if let Some(home) = reservations.iter_mut().find(|usage| usage.reservation.as_ref().is_some_and(is_home)) {
            add(&mut home.used, amounts(&tres), seconds);
        }
        if caller.may_see(is_private, &request.user_name, &request.account) {
            let names = [&request.account, &request.user_name, &request.wckey, &request.qos, &status.partition];
            let group = groups.entry((names.map(String::clone), request.gid(), job.cpu_count())).or_default();
            group.jobs += 1;
            add(&mut group.used, amounts(&tres), seconds);
        }
        ControlFlow::Continue(())
    })?;
    add_capacity(&mut cluster, view, reader, &reservations, period)?;
    if is_private && !caller.is_operator() {
        cluster = ClusterUsage::default();
    }
    if (is_private || config.accounting.private.reservations) && !caller.is_operator() {
        reservations.clear();
    }
    cluster.name.clone_from(&config.cluster_name);
    cluster.tres = view.accounts().tres().map(|(_, name)| name.to_owned()).collect();
    let named = |(([account, user, wckey, qos, partition], gid, cpus), sums): (([String; 5], u32, u32), UsageGroup)| {
        UsageGroup { account, user, gid, wckey, qos, partition, cpus, ..sums }
    };
    Ok(UsagePage { cluster: Some(cluster), reservations, groups: groups.into_iter().map(named).collect() })
}

fn kept(view: &View, reservation: Reservation, period: Period) -> Option<ReservationUsage> {
    let seconds = Some(period.overlap(reservation.start, Some(reservation.end))).filter(|seconds| *seconds > 0)?;
    let is_whole = |node: &&NodeSpec| reservation.shares.iter().any(|it| it.node == node.name && it.cpus.is_empty());
    let mut tres = Tres { cpus: reservation.cpus.into(), ..hardware(view.config().nodes.iter().filter(is_whole)) };
    tres.counted.extend(reservation.licenses.iter().map(|it| (format!("license/{}", it.name), it.count.into())));
    let mut usage = ReservationUsage::default();
    add(&mut usage.kept, amounts(&tres), seconds);
    Some(ReservationUsage { reservation: Some(reservation), ..usage })
}

/// What the cluster had, and how much of that was out of service.
fn add_capacity(
    cluster: &mut ClusterUsage,
    view: &View,
    reader: &Reader,
    reservations: &[ReservationUsage],
    period: Period,
) -> Result<(), Failure> {
    cluster.counts = amounts(&hardware(&view.config().nodes)).map(|(name, count)| (name.to_owned(), count)).collect();
    let is_maintenance = |usage: &&ReservationUsage| usage.reservation.as_ref().is_some_and(|it| it.has("MAINT"));
    let maintenance: Vec<_> = reservations.iter().filter(is_maintenance).collect();
    for kept in maintenance.iter().flat_map(|usage| &usage.kept) {
        add(&mut cluster.in_maintenance, kept.amounts.iter().map(|(name, sum)| (name.as_str(), *sum)), 1);
    }
    reader.node_events(|event| {
        let windows = maintenance.iter().flat_map(|usage| &usage.reservation);
        let windows = windows.filter(|it| it.shares.iter().any(|share| share.node == event.node));
        let planned = windows.map(|it| {
            period.overlap(it.start.max(event.start_time), Some(it.end.min(event.end_time.unwrap_or(it.end))))
        });
        let seconds = period.overlap(event.start_time, event.end_time).saturating_sub(planned.sum());
        let total = if event.node.is_empty() { &mut cluster.capacity } else { &mut cluster.down };
        add(total, event.tres.iter().map(|(name, count)| (name.as_str(), *count)), seconds);
        ControlFlow::Continue(())
    })?;
    Ok(())
}
