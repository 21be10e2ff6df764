//! The numbers behind a wait for a limit, or for other jobs' priority.

use drover_model::text::time::format_short_duration;
use drover_model::{Job, JobId, Timestamp};

use crate::View;
use crate::policy::{Ask, Ledger, Measure, Rule, WALL, is_charged};
use crate::queue::{Fit, Place, Rank, factors, is_eligible, shown_priority, weights};
use crate::view::reasons::Annotator;

impl View {
    /// Says how much is in use, by which jobs, and when there should be room.
    pub(super) fn explain_limit(&self, job: &Job, rule: &Rule, now: Timestamp, lines: &mut Vec<String>) {
        let mut fits = job.request.partitions.iter().map(|name| Fit::new(&self.site, &job.request, name));
        let Some(fit) = fits.find(|fit| fit.terms.rules.iter().any(|own| **own == *rule)) else { return };
        let ledger = self.ledger(now);
        let is_broken = |ask: Ask<'_>| rule.is_broken_by(fit.terms.read(&self.site, &ledger, rule, ask, now));
        // Whole nodes or cores can come to more than a job asks for.
        let placed = fit.demand.as_ref().ok().filter(|_| !is_broken(fit.ask()));
        let allocation = placed.and_then(|demand| self.inventory().place(demand, &Default::default()));
        let given = allocation.as_ref().map(|it| self.site.billed(&fit.partition, job.request.tres_of(it)));
        let ask = Ask { tres: given.as_ref().unwrap_or(&fit.tres), allocation: allocation.as_ref(), ..fit.ask() };
        let reading = fit.terms.read(&self.site, &ledger, rule, ask, now);
        lines.push(format!("The limit is {}: {}.", rule.title(self.accounts()), rule.numbers(reading)));
        if fit.terms.breach_alone(&self.site, ask).is_some() {
            let id = job.submitted_id();
            return lines.push(format!(
                "It cannot start as it is. Change it with `scontrol update JobId={id}`, or have the limit changed."
            ));
        }
        let counts = |other: &Job| {
            is_charged(other)
                && rule.scope.counts(&self.site, other)
                && (rule.resource == WALL || other.allocated_tres().amount(&rule.resource) > 0)
        };
        if reading.held > 0.0 {
            lines.push(format!("That is by {}.", self.name_holders(counts)));
        }
        lines.push(match rule.measure {
            Measure::Held | Measure::RunMinutes => match self.room_by(&fit, ask, ledger, now) {
                Some(time) => format!(
                    "It should be within its limits in {}, or sooner if those end before their time limits.",
                    format_short_duration(time - now)
                ),
                None => "When it can start is not known, since some of those have no time limit.".to_owned(),
            },
            Measure::Budget => self.hope_for_budget(now),
            _ => "It starts when its owner's share has recovered; `sshare` shows it.".to_owned(),
        });
    }

    /// The first end of a running job after which no limit stands in the way.
    fn room_by(&self, fit: &Fit, ask: Ask<'_>, mut ledger: Ledger, now: Timestamp) -> Option<Timestamp> {
        let mut ends: Vec<_> = self.holders().filter_map(|job| Some((job.status.end_time?.max(now), job))).collect();
        ends.sort_by_key(|(end, _)| *end);
        let mut times = ends.into_iter().filter(|(end, job)| {
            ledger.count(&self.site, job, -1, *end, 0);
            fit.terms.breach(&self.site, &ledger, ask, *end).is_none()
        });
        times.next().map(|(end, _)| end)
    }

    fn hope_for_budget(&self, now: Timestamp) -> String {
        let priority = &self.config().priority;
        let decay = (priority.half_life_seconds > 0)
            .then(|| format!(" Past usage halves every {}.", format_short_duration(priority.half_life_seconds)));
        let reset =
            priority.reset.next_after(now).map(|at| format!(" It is reset in {}.", format_short_duration(at - now)));
        let (decay, reset) = (decay.unwrap_or_default(), reset.unwrap_or_default());
        format!("An administrator can raise the budget, or set RawUsage=0.{decay}{reset}")
    }

    /// Says how many jobs are ahead, and what puts `ahead` there.
    pub(super) fn explain_rank(&self, job: &Job, ahead: JobId, now: Timestamp, lines: &mut Vec<String>) {
        let (site, mut fits) = (&self.site, Annotator::new(self, now));
        let (Some(other), Some(partition)) = (self.jobs.get(ahead), job.request.partitions.first()) else { return };
        let mut rank =
            |job: &Job, partition: &str| Rank::new(site, fits.fit(job, partition), Place::of(site, job), now);
        let own_rank = rank(job, partition);
        let rivals =
            self.jobs.unfinished().filter(|it| is_eligible(it, now) && it.request.partitions.contains(partition));
        let count: u64 =
            rivals.filter(|it| rank(it, partition) < own_rank).map(|it| u64::from(it.multiplicity())).sum();
        let shared =
            other.request.partitions.iter().find(|name| *name == partition).or(other.request.partitions.first());
        let own_fit = Fit::new(site, &job.request, partition);
        let other_fit = Fit::new(site, &other.request, shared.unwrap_or(partition));
        let (own, theirs) = (shown_priority(site, &own_fit, job, now), shown_priority(site, &other_fit, other, now));
        lines.push(format!("Its priority is {own}, and {count} job(s) in partition {partition} are ahead of it."));
        let cause = if other_fit.tier > own_fit.tier {
            format!("is in partition {}, which has a higher PriorityTier", other_fit.partition)
        } else if own_fit.priority_is_fixed || other_fit.priority_is_fixed {
            format!("has priority {theirs}; an administrator set one of the two")
        } else {
            match &self.leads((other, &other_fit), (job, &own_fit), now)[..] {
                leads if leads.is_empty() || own == theirs => "was submitted first".to_owned(),
                leads => format!("has priority {theirs}: {}", leads.join(", ")),
            }
        };
        lines.push(format!("Job {} {cause}.", other.label()));
    }

    /// The parts of one job's priority that are larger than another's, the largest lead first.
    fn leads(&self, first: (&Job, &Fit), second: (&Job, &Fit), now: Timestamp) -> Vec<String> {
        let weights = weights(&self.config().priority);
        let parts = |(job, fit): (&Job, &Fit)| {
            let added =
                [("site factor", f64::from(job.request.site_factor)), ("nice", 0.0 - f64::from(job.request.nice))];
            factors(&self.site, fit, job, now).weighted(&weights).named().chain(added)
        };
        let mut leads: Vec<_> = parts(first).zip(parts(second)).filter(|((_, a), (_, b))| a - b >= 0.5).collect();
        leads.sort_by_key(|((_, a), (_, b))| (b - a) as i64);
        leads.into_iter().map(|((name, a), (_, b))| format!("{a:.0} points against {b:.0} for {name}")).collect()
    }
}
