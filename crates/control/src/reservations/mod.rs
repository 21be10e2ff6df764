//! Reservations: nodes, cores and licences that are kept for certain users for a time.

mod calendar;
mod edit;
mod lifetime;
mod resources;
mod upkeep;

use drover_model::{Code, Failure, JobRequest, Reservation};

pub(crate) use calendar::{Access, Calendar};

use crate::{Caller, Control};

/// Whether the reservation is open to this user, in this account and QOS.
pub(crate) fn admits(reservation: &Reservation, user: &str, groups: &[String], account: &str, qos: &str) -> bool {
    let passes = |list: &[String], is_named: &dyn Fn(&str) -> bool| match list.first() {
        None => true,
        Some(first) if first.starts_with('-') => !list.iter().any(|name| is_named(name.trim_start_matches('-'))),
        Some(_) => list.iter().any(|name| is_named(name)),
    };
    passes(&reservation.users, &|name| name == user)
        && passes(&reservation.groups, &|name| groups.iter().any(|group| group == name))
        && passes(&reservation.accounts, &|name| account.split(',').any(|it| it.eq_ignore_ascii_case(name)))
        && passes(&reservation.qos, &|name| name.eq_ignore_ascii_case(qos))
}

impl Control {
    /// Checks the reservation that a request names.
    pub(crate) fn admit_to_reservation(&self, caller: &Caller, request: &JobRequest) -> Result<(), Failure> {
        if request.reservation.is_empty() {
            return Ok(());
        }
        let name = &request.reservation;
        let Some(reservation) = self.calendar.named(name).filter(|it| it.end > self.now) else {
            return Err(Code::InvalidReservation.because(format!("there is no {name:?}; see `sinfo -T`")));
        };
        let own_group = std::slice::from_ref(&request.group_name);
        let groups = if caller.identity.uid == request.uid() { &caller.group_names } else { own_group };
        if reservation.has("TIME_FLOAT") {
            return Err(Code::ReservationAccess.because(format!("{name} floats ahead of the clock, and never begins")));
        }
        if self.is_open_to(reservation, request, groups) {
            return Ok(());
        }
        let lists = [&reservation.users, &reservation.groups, &reservation.accounts, &reservation.qos];
        let names = lists.into_iter().flatten().cloned().collect::<Vec<_>>().join(", ");
        let is_private = self.site.config.accounting.private.reservations && !caller.is_operator();
        Err(Code::ReservationAccess.because(format!("{name} is for {}", if is_private { "others" } else { &names })))
    }

    fn is_open_to(&self, reservation: &Reservation, request: &JobRequest, groups: &[String]) -> bool {
        // An account admits those beneath it.
        let lineage = self.site.accounts.lineage(request.association_id).map(|member| member.account.as_str());
        let accounts = lineage.chain([request.account.as_str()]).collect::<Vec<_>>().join(",");
        admits(reservation, &request.user_name, groups, &accounts, &request.qos)
    }

    /// The magnetic reservations under way that would take in a job that named none.
    pub(crate) fn magnets_for<'a>(&'a self, request: &'a JobRequest) -> impl Iterator<Item = &'a Reservation> {
        let groups = std::slice::from_ref(&request.group_name);
        let attracts = move |it: &&Reservation| {
            it.has("MAGNETIC") && it.is_active(self.now) && self.is_open_to(it, request, groups)
        };
        self.calendar.iter().filter(|_| request.reservation.is_empty()).filter(attracts)
    }
}
