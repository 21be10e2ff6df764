//! `scontrol create`, `update` and `delete reservation`.

use drover_model::{Code, Failure, Reservation};
use drover_wire::command::{Edit, EditReservation, ListEdit, Names, Reply, reply};

use super::admits;
use super::lifetime::repeats;
use crate::{Caller, Control};

const MAX_RESERVATIONS: usize = 10_000;
const MAX_NAME_BYTES: usize = 255;
/// As in Slurm, "unlimited" is a year.
const LONGEST_SECONDS: i64 = 365 * 24 * 3600;
/// A start this far back is taken for "now", typed a little while ago.
const STALE_START_SECONDS: i64 = 600;
const DEFAULT_IDLE_SECONDS: u32 = 300;

impl Control {
    /// Answers with the reservation's name.
    pub(crate) fn edit_reservation(&mut self, caller: &Caller, edit: &EditReservation) -> Result<Reply, Failure> {
        let old = self.calendar.named(&edit.name).cloned();
        let is_own = |it: &Reservation| {
            it.has("USER_DELETE")
                && it.accounts.is_empty()
                && admits(it, &caller.user_name, &caller.group_names, "", "")
        };
        if !(caller.is_operator() || (edit.edit() == Edit::Delete && old.as_ref().is_some_and(is_own))) {
            return Err(Code::InvalidUserId.because("only an operator may change reservations"));
        }
        let name = match (edit.edit(), old) {
            (Edit::Create, Some(_)) => {
                return Err(Code::DuplicateReservation.because("change it with `scontrol update`"));
            }
            (Edit::Create, None) => self.save_reservation(None, edit)?,
            (_, None) => {
                return Err(Code::InvalidReservation.because(format!("there is no {:?}; see `sinfo -T`", edit.name)));
            }
            (Edit::Update, Some(old)) if edit.skip => {
                if !repeats(&old) {
                    let phrase = "Reservation given is not skipable, try deleting instead".to_owned();
                    return Err(Failure { phrase, ..Code::InvalidReservation.because("it does not repeat") });
                }
                self.check_unused(&old)?;
                self.move_on(&old);
                edit.name.clone()
            }
            (Edit::Update, Some(old)) => self.save_reservation(Some(&old), edit)?,
            (Edit::Delete, Some(old)) => {
                self.check_unused(&old)?;
                self.let_jobs_go(&old);
                self.retire(old);
                edit.name.clone()
            }
        };
        self.log(format!("uid {} changed reservation {name:?}: {:?}", caller.identity.uid, edit.edit()));
        Ok(reply::Body::Lines(Names { names: vec![name] }).into())
    }

    fn check_unused(&self, reservation: &Reservation) -> Result<(), Failure> {
        let jobs = self.jobs_in(reservation);
        let Some(job) = jobs.iter().find(|job| job.has_started() && !job.status.completing) else { return Ok(()) };
        Err(Code::ReservationInUse.because(format!(
            "job {} runs in it; see `squeue -R {}`",
            job.label(),
            reservation.name
        )))
    }

    fn save_reservation(&mut self, old: Option<&Reservation>, edit: &EditReservation) -> Result<String, Failure> {
        let fresh = || Reservation { id: self.calendar.last_id + 1, name: edit.name.clone(), ..Reservation::default() };
        let mut new = old.cloned().unwrap_or_else(fresh);
        set_flags(&mut new, edit)?;
        let floats = new.has("TIME_FLOAT");
        if old.is_some_and(|old| old.has("TIME_FLOAT") != floats) || floats && repeats(&new) {
            return Err(Code::NotSupported.because("TIME_FLOAT is given at creation, to one that does not repeat"));
        }
        self.set_times(&mut new, edit)?;
        self.set_members(&mut new, edit)?;
        new.comment = edit.comment.clone().unwrap_or(new.comment);
        if new.name.is_empty() {
            let first = [&new.accounts, &new.users, &new.groups, &new.qos].into_iter().flatten().next();
            new.name = format!("{}_{}", first.map_or("resv", |name| name.trim_start_matches('-')), new.id);
        }
        if new.name.len() > MAX_NAME_BYTES
            || new.name.contains([',', ' '])
            || self.calendar.iter().count() >= MAX_RESERVATIONS
        {
            let detail = format!(
                "a name has up to {MAX_NAME_BYTES} bytes and no comma or space, and there may be {MAX_RESERVATIONS}"
            );
            return Err(Code::InvalidReservation.because(detail));
        }
        self.set_resources(&mut new, old, edit)?;
        let name = new.name.clone();
        self.put_reservation(new);
        Ok(name)
    }

    fn set_times(&self, reservation: &mut Reservation, edit: &EditReservation) -> Result<(), Failure> {
        let invalid = |detail: &str| Err(Code::InvalidTime.because(detail));
        let length = reservation.end - reservation.start;
        if let Some(start) = edit.start {
            if length > 0
                && reservation.start <= self.now
                && !reservation.has("TIME_FLOAT")
                && start != reservation.start
            {
                return invalid("the reservation has begun, so its start cannot move");
            }
            if start < self.now - STALE_START_SECONDS || start > self.now + 100 * LONGEST_SECONDS {
                return invalid("StartTime is in the past, or too far off");
            }
            reservation.start = start;
            if reservation.has("TIME_FLOAT") {
                reservation.lead_seconds = lead(start - self.now);
                reservation.start = self.now + reservation.lead_seconds;
            }
        }
        let minutes = edit.duration_minutes.map(|minutes| (i64::from(minutes) * 60).min(LONGEST_SECONDS));
        let change = i64::from(edit.duration_change) * 60;
        reservation.end = edit.end.unwrap_or(reservation.start + minutes.unwrap_or(length) + change);
        if reservation.start == 0 || reservation.end <= reservation.start || reservation.end <= self.now {
            return invalid("give a StartTime, and a Duration or an EndTime that has not passed");
        }
        Ok(())
    }

    fn set_members(&self, reservation: &mut Reservation, edit: &EditReservation) -> Result<(), Failure> {
        let lists = [
            (&mut reservation.users, &edit.users),
            (&mut reservation.groups, &edit.groups),
            (&mut reservation.accounts, &edit.accounts),
            (&mut reservation.qos, &edit.qos),
        ];
        for (list, change) in lists {
            change.iter().for_each(|change| edit_list(list, change));
            if list.iter().any(|name| name.starts_with('-') != list[0].starts_with('-')) {
                return Err(Code::InvalidReservation.because("a list may admit names or refuse them, but not both"));
            }
        }
        let is_edited = edit.users.is_some() || edit.groups.is_some();
        if is_edited && !reservation.users.is_empty() && !reservation.groups.is_empty() {
            let phrase = "Users and Groups are mutually exclusive".to_owned();
            return Err(Failure { phrase, ..Code::InvalidReservation.because("clear one, with Users= or Groups=") });
        }
        let accounts = &self.site.accounts;
        let is_unknown = |name: &&String| accounts.account(name.trim_start_matches('-')).is_none();
        if let Some(name) =
            reservation.accounts.iter().find(is_unknown).filter(|_| self.site.config.accounting.enforce.associations)
        {
            return Err(Code::InvalidAccount.because(format!("there is no account {name:?}")));
        }
        if let Some(name) =
            reservation.qos.iter().find(|name| accounts.qos_named(name.trim_start_matches('-')).is_none())
        {
            return Err(Code::InvalidQos.because(format!("there is no QOS {name:?}")));
        }
        let lists = [&reservation.users, &reservation.groups, &reservation.accounts, &reservation.qos];
        if lists.iter().all(|list| list.is_empty()) {
            return Err(Code::InvalidReservation.because("say whom it is for, with Users=, Groups=, Accounts= or QOS="));
        }
        Ok(())
    }
}

/// `now+1hour` may have been read a second or two before it came, and must still let a job of an hour by.
fn lead(seconds: i64) -> i64 {
    let seconds = seconds.max(0);
    if seconds % 60 >= 58 { seconds + 60 - seconds % 60 } else { seconds }
}

pub(super) fn edit_list(list: &mut Vec<String>, change: &ListEdit) {
    if change.replaces {
        list.clear();
    }
    list.retain(|name| !change.removed.contains(name) && !change.added.contains(name));
    list.extend(change.added.iter().cloned());
}

fn set_flags(reservation: &mut Reservation, edit: &EditReservation) -> Result<(), Failure> {
    let Some(change) = &edit.flags else { return Ok(()) };
    if let Some(flag) = change.added.iter().chain(&change.removed).find(|it| !Reservation::FLAGS.contains(&it.as_str()))
    {
        return Err(Code::NotSupported.because(format!("Drover does not honour the flag {flag:?}")));
    }
    change.added.iter().for_each(|flag| reservation.set_flag(flag, true));
    change.removed.iter().for_each(|flag| reservation.set_flag(flag, false));
    if change.added.iter().any(|flag| flag == "PURGE_COMP") {
        reservation.idle_seconds = edit.idle_seconds.unwrap_or(DEFAULT_IDLE_SECONDS);
    }
    Ok(())
}
