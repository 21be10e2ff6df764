//! Reservations beginning, repeating and ending.

use std::sync::Arc;

use drover_model::{Job, JobRequest, JobState, Reservation, Timestamp, UNLIMITED};
use jiff::civil::Weekday;
use jiff::tz::TimeZone;
use jiff::{Span, Zoned};

use crate::Control;
use crate::jobs::Ending;
use crate::state::Timer;

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
const PERIODS: [(&str, i64); 5] =
    [("HOURLY", HOUR), ("DAILY", DAY), ("WEEKDAY", DAY), ("WEEKEND", DAY), ("WEEKLY", 7 * DAY)];

pub(super) fn repeats(reservation: &Reservation) -> bool {
    PERIODS.into_iter().any(|(flag, _)| reservation.has(flag))
}

/// The first later span of a repeating reservation that ends after `time`. It keeps its time of day in `zone`.
pub(super) fn span_after(
    reservation: &Reservation,
    time: Timestamp,
    zone: &TimeZone,
) -> Option<(Timestamp, Timestamp)> {
    let (flag, period) = PERIODS.into_iter().find(|(flag, _)| reservation.has(flag))?;
    let first = jiff::Timestamp::from_second(reservation.start).ok()?.to_zoned(zone.clone());
    let step = if period == HOUR { Span::new().hours(1) } else { Span::new().days(period / DAY) };
    // One short of the count, since a day may have 25 hours.
    let skipped = (time.saturating_sub(reservation.end) / period).max(1);
    let starts = (skipped..skipped + 9).filter_map(|count| first.checked_add(step.checked_mul(count).ok()?).ok());
    let is_weekend = |start: &Zoned| matches!(start.weekday(), Weekday::Saturday | Weekday::Sunday);
    starts
        .filter(|start| !matches!(flag, "WEEKDAY" | "WEEKEND") || is_weekend(start) == (flag == "WEEKEND"))
        .map(|start| start.timestamp().as_second())
        .map(|start| (start, start.saturating_add(reservation.end - reservation.start)))
        .find(|(_, end)| *end > time)
}

impl Control {
    pub(super) fn put_reservation(&mut self, reservation: Reservation) {
        Arc::make_mut(&mut self.calendar).put(&self.site, reservation.clone());
        self.out.changes.reservations.push(reservation);
        self.index.timers.set(Timer::Reservations, Some(self.now));
    }

    /// Ends it now, if it has not ended. What has passed of it stays on record.
    pub(super) fn retire(&mut self, reservation: Reservation) {
        let end = reservation.end.min(self.now);
        self.put_reservation(Reservation { start: reservation.start.min(end), end, retired: true, ..reservation });
    }

    pub(super) fn jobs_in(&self, reservation: &Reservation) -> Vec<Arc<Job>> {
        self.jobs.unfinished().filter(|job| job.request.reservation == reservation.name).collect()
    }

    pub(crate) fn on_reservation_timer(&mut self) {
        let calendar = self.calendar.clone();
        let times = calendar.iter().filter_map(|reservation| self.review_reservation(reservation));
        let next = times.min();
        if Arc::ptr_eq(&calendar, &self.calendar) {
            self.index.timers.set(Timer::Reservations, next);
        }
        self.index.queue.touch();
    }

    /// Returns when to look at it again.
    fn review_reservation(&mut self, reservation: &Reservation) -> Option<Timestamp> {
        let now = self.now;
        if let Some(next) = self.next_float(reservation) {
            return Some(next);
        }
        if now < reservation.start {
            return Some(reservation.start);
        }
        if now < reservation.end {
            return Some(self.purge_if_idle(reservation)?.min(reservation.end));
        }
        let jobs = self.jobs_in(reservation);
        let is_cut = |job: &&Arc<Job>| job.has_started() && !job.status.completing && !reservation.has("FLEX");
        let overrun = self.site.config.reservation_overrun;
        if overrun != UNLIMITED && jobs.iter().any(|job| is_cut(&job)) {
            let last = reservation.end + i64::from(overrun) * 60;
            if now < last {
                return Some(last);
            }
            jobs.iter().filter(is_cut).for_each(|job| self.end(job, Ending::TimeLimit));
        }
        self.move_on(reservation);
        None
    }

    /// Ends the present or coming span. The next one follows, if it repeats.
    pub(super) fn move_on(&mut self, reservation: &Reservation) {
        self.retire(reservation.clone());
        if let Some((start, end)) = span_after(reservation, self.now, &self.site.config.zone) {
            self.put_reservation(Reservation { id: self.calendar.last_id + 1, start, end, ..reservation.clone() });
        } else {
            self.let_jobs_go(reservation);
        }
    }

    /// For a reservation that is gone for good.
    pub(super) fn let_jobs_go(&mut self, reservation: &Reservation) {
        if reservation.has("NO_HOLD_JOBS_AFTER_END") || reservation.has("FLEX") {
            for job in self.jobs_in(reservation).iter().filter(|job| job.status.state() == JobState::Pending) {
                let request = self.revise(JobRequest { reservation: String::new(), ..JobRequest::clone(&job.request) });
                self.edit(job.id(), |job| job.request = request);
            }
        }
    }

    /// Applies PURGE_COMP. Returns when to look again, unless the reservation is gone.
    fn purge_if_idle(&mut self, reservation: &Reservation) -> Option<Timestamp> {
        if !reservation.has("PURGE_COMP") {
            return Some(reservation.end);
        }
        let members = self.jobs.iter().filter(|job| job.request.reservation == reservation.name);
        let last_used = members.map(|job| job.status.end_time.filter(|_| job.is_finished()).unwrap_or(self.now)).max();
        let due = last_used.unwrap_or_default().max(reservation.start) + i64::from(reservation.idle_seconds.max(1));
        if due > self.now {
            return Some(due);
        }
        self.move_on(reservation);
        None
    }
}
