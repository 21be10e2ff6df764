//! Reservations beginning, repeating and ending.

use std::sync::Arc;

use drover_model::{Job, JobRequest, JobState, Reservation, Timestamp, UNLIMITED};

use crate::Control;
use crate::jobs::Ending;
use crate::state::Timer;

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

/// The first span of a repeating reservation that ends after `time`. Days are those of UTC.
pub(super) fn span_after(reservation: &Reservation, time: Timestamp) -> Option<(Timestamp, Timestamp)> {
    let periods = [("HOURLY", HOUR), ("DAILY", DAY), ("WEEKDAY", DAY), ("WEEKEND", DAY), ("WEEKLY", 7 * DAY)];
    let (flag, period) = periods.into_iter().find(|(flag, _)| reservation.has(flag))?;
    let skipped = time.saturating_sub(reservation.end).max(0) / period + 1;
    // The first day of the epoch was a Thursday.
    let is_weekend = |start: Timestamp| matches!(start.div_euclid(DAY).rem_euclid(7), 2 | 3);
    let mut starts =
        (skipped..skipped + 7).filter_map(|count| reservation.start.checked_add(count.checked_mul(period)?));
    let start =
        starts.find(|start| !matches!(flag, "WEEKDAY" | "WEEKEND") || is_weekend(*start) == (flag == "WEEKEND"))?;
    Some((start, start.saturating_add(reservation.end - reservation.start)))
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
        self.jobs.unfinished().filter(|job| job.request.reservation == reservation.name).cloned().collect()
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
        self.retire(reservation.clone());
        if let Some((start, end)) = span_after(reservation, now) {
            self.put_reservation(Reservation { id: self.calendar.last_id + 1, start, end, ..reservation.clone() });
        } else if reservation.has("NO_HOLD_JOBS_AFTER_END") || reservation.has("FLEX") {
            for job in jobs.iter().filter(|job| job.status.state() == JobState::Pending) {
                let request = self.revise(JobRequest { reservation: String::new(), ..JobRequest::clone(&job.request) });
                self.edit(job.id(), |job| job.request = request);
            }
        }
        None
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
        self.retire(reservation.clone());
        None
    }
}
