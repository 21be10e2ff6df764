//! The limits by name, with the reading and writing of their values.

use std::collections::BTreeMap;

use super::{Accounts, Sign, Term};
use crate::text::{Invalid, size, time};
use crate::{Limits, UNLIMITED};

/// By the names of trackable resources.
pub type TresAmounts = BTreeMap<String, u64>;

#[derive(Debug)]
pub struct Limit {
    /// The first is the one that a dump has.
    pub(super) names: &'static str,
    pub qos_only: bool,
    field: Field,
}

type Place<T> = (fn(&Limits) -> &T, fn(&mut Limits) -> &mut T);

#[derive(Debug)]
enum Field {
    Count(Place<Option<u64>>),
    Minutes(Place<Option<u64>>),
    Tres(Place<TresAmounts>),
    /// An older name for one resource of a list.
    OneTres(Place<TresAmounts>, &'static str),
}

macro_rules! limits {
    ($($qos_only:literal $names:literal $kind:ident $field:ident $($tres:literal)?;)*) => {
        &[$(Limit {
            names: $names,
            qos_only: $qos_only,
            field: Field::$kind((|limits| &limits.$field, |limits| &mut limits.$field) $(, $tres)?),
        }),*]
    };
}

/// In the order of a dump.
pub(super) const LIMITS: &[Limit] = limits! {
    false "GrpTRESMins" Tres grp_tres_mins;
    false "GrpTRESRunMins" Tres grp_tres_run_mins;
    false "GrpTRES" Tres grp_tres;
    false "GrpJobs" Count grp_jobs;
    false "GrpJobsAccrue" Count grp_jobs_accrue;
    false "GrpSubmitJobs" Count grp_submit_jobs;
    false "GrpWall" Minutes grp_wall;
    false "MaxTRESMinsPerJob MaxTRESMins" Tres max_tres_mins_per_job;
    false "MaxTRESPerJob MaxTRES MaxTRESPJ" Tres max_tres_per_job;
    false "MaxTRESPerNode MaxTRESPN" Tres max_tres_per_node;
    false "MaxJobs" Count max_jobs_per_user;
    false "MaxJobsAccrue" Count max_jobs_accrue_per_user;
    false "MaxSubmitJobs" Count max_submit_jobs_per_user;
    false "MaxWallDurationPerJob" Minutes max_wall;
    false "MinPrioThreshold MinPrioThresh" Count min_priority_threshold;
    true "MaxJobsPerUser MaxJobsPU" Count max_jobs_per_user;
    true "MaxJobsAccruePerUser MaxJobsAccruePU" Count max_jobs_accrue_per_user;
    true "MaxSubmitJobsPerUser MaxSubmitJobsPU MaxSubmitPU" Count max_submit_jobs_per_user;
    true "MaxTRESPerUser MaxTRESPU" Tres max_tres_per_user;
    true "MaxTRESRunMinsPerUser MaxTRESRunMinsPU" Tres max_tres_run_mins_per_user;
    true "MaxJobsPerAccount MaxJobsPA MaxJobsPerAcct" Count max_jobs_per_account;
    true "MaxJobsAccruePerAccount MaxJobsAccruePA MaxJobsAccruePerAcct" Count max_jobs_accrue_per_account;
    true "MaxSubmitJobsPerAccount MaxSubmitJobsPA MaxSubmitPA MaxSubmitJobsPerAcct" Count max_submit_jobs_per_account;
    true "MaxTRESPerAccount MaxTRESPA MaxTRESPerAcct" Tres max_tres_per_account;
    true "MaxTRESRunMinsPerAccount MaxTRESRunMinsPA MaxTRESRunMinsPerAcct" Tres max_tres_run_mins_per_account;
    true "MinTRESPerJob MinTRES" Tres min_tres_per_job;
    false "GrpCPUs" OneTres grp_tres "cpu";
    false "GrpCPUMins" OneTres grp_tres_mins "cpu";
    false "GrpCPURunMins" OneTres grp_tres_run_mins "cpu";
    false "GrpMemory" OneTres grp_tres "mem";
    false "GrpNodes" OneTres grp_tres "node";
    false "MaxCPUsPerJob" OneTres max_tres_per_job "cpu";
    false "MaxCPUMinsPerJob" OneTres max_tres_mins_per_job "cpu";
    false "MaxNodesPerJob" OneTres max_tres_per_job "node";
    true "MaxCPUsPerUser MaxCPUsPU" OneTres max_tres_per_user "cpu";
    true "MaxCPURunMinsPerUser MaxCPURunMinsPU" OneTres max_tres_run_mins_per_user "cpu";
    true "MaxNodesPerUser MaxNodesPU" OneTres max_tres_per_user "node";
    true "MinCPUsPerJob" OneTres min_tres_per_job "cpu";
};

impl PartialEq for Limit {
    fn eq(&self, other: &Self) -> bool {
        self.names == other.names
    }
}

impl Limit {
    pub fn is_number(&self) -> bool {
        matches!(self.field, Field::Count(_) | Field::OneTres(..))
    }

    /// As a listing shows it; empty if it is not set.
    pub fn text(&self, limits: &Limits) -> String {
        let text = match &self.field {
            Field::Count((get, _)) => get(limits).map(|count| count.to_string()),
            Field::Minutes((get, _)) => get(limits).map(|minutes| time::format_duration(minutes.cast_signed() * 60)),
            Field::Tres((get, _)) => Some(tres_text(get(limits))),
            Field::OneTres((get, _), name) => get(limits).get(*name).map(|amount| amount_text(name, *amount)),
        };
        text.unwrap_or_default()
    }

    /// As a dump has it, with nothing rounded. Empty for an older name, and for a limit that is not set.
    pub fn exact_text(&self, limits: &Limits) -> String {
        match &self.field {
            Field::Count((get, _)) | Field::Minutes((get, _)) => get(limits).iter().map(u64::to_string).collect(),
            Field::Tres((get, _)) => {
                get(limits).iter().map(|(name, amount)| format!("{name}={amount}")).collect::<Vec<_>>().join(",")
            }
            Field::OneTres(..) => String::new(),
        }
    }

    pub(super) fn set(&self, limits: &mut Limits, term: &Term, accounts: &Accounts) -> Result<(), Invalid> {
        match &self.field {
            Field::Count((_, place)) => *place(limits) = term.number()?.map(u64::from),
            Field::Minutes((_, place)) => {
                term.require_plain()?;
                *place(limits) = Some(time::parse_limit(&term.value)?).filter(|it| *it != UNLIMITED).map(u64::from);
            }
            Field::OneTres((_, place), name) => set_amount(place(limits), name, term.sign, &term.value)?,
            Field::Tres((_, place)) if term.value.is_empty() || term.clears() => place(limits).clear(),
            Field::Tres((_, place)) => {
                for item in term.names() {
                    let (name, amount) = item.split_once('=').or_else(|| item.rsplit_once(':')).ok_or_else(|| {
                        Invalid(format!("{item:?} is not RESOURCE=AMOUNT, such as cpu=8 or gres/gpu=2"))
                    })?;
                    let (_, name) = accounts
                        .tres()
                        .find(|(id, known)| known.eq_ignore_ascii_case(name) || id.to_string() == name)
                        .ok_or_else(|| {
                            Invalid(format!(
                                "no TRES known by type {name}; AccountingStorageTRES in slurm.conf adds one"
                            ))
                        })?;
                    set_amount(place(limits), name, term.sign, amount)?;
                }
            }
        }
        Ok(())
    }

    /// Whether `new` raises or lifts this limit, to more than `bound` allows.
    pub fn is_loosened(&self, old: &Limits, new: &Limits, bound: &Limits) -> bool {
        let passes = |new: Option<&u64>, most: Option<&u64>| most.is_some_and(|most| new.is_some_and(|new| new > most));
        match &self.field {
            Field::Count((get, _)) | Field::Minutes((get, _)) => {
                get(old) != get(new) && passes(get(new).as_ref(), get(bound).as_ref())
            }
            Field::Tres((get, _)) => get(new)
                .iter()
                .any(|(name, amount)| get(old).get(name) != Some(amount) && passes(Some(amount), get(bound).get(name))),
            Field::OneTres(..) => false,
        }
    }
}

pub(crate) fn is_mebibytes(name: &str) -> bool {
    name == "mem" || name.starts_with("bb/")
}

fn amount_text(name: &str, amount: u64) -> String {
    if is_mebibytes(name) { size::format_mib(amount) } else { amount.to_string() }
}

/// `cpu=16,gres/gpu=2,mem=2G`.
pub fn tres_text(amounts: &TresAmounts) -> String {
    amounts.iter().map(|(name, amount)| format!("{name}={}", amount_text(name, *amount))).collect::<Vec<_>>().join(",")
}

fn set_amount(amounts: &mut TresAmounts, name: &str, sign: Sign, text: &str) -> Result<(), Invalid> {
    if text == "-1" {
        amounts.remove(name);
        return Ok(());
    }
    let given = if is_mebibytes(name) { size::parse_shown_mib(text)? } else { size::parse_count(text)? };
    let amount = match (sign, amounts.get(name)) {
        (Sign::Add, Some(old)) => old.saturating_add(given).min(i64::MAX.cast_unsigned()),
        (Sign::Remove, Some(old)) => old.saturating_sub(given),
        (Sign::Remove, None) => return Err(Invalid(format!("there is no limit on {name} to lower"))),
        _ => given,
    };
    amounts.insert(name.to_owned(), amount);
    Ok(())
}

impl Limits {
    /// Takes from an association's parent each limit on a job or a user that is not set here.
    pub(super) fn inherit(&mut self, parent: &Self) {
        for (own, inherited) in [
            (&mut self.max_wall, parent.max_wall),
            (&mut self.min_priority_threshold, parent.min_priority_threshold),
            (&mut self.max_jobs_per_user, parent.max_jobs_per_user),
            (&mut self.max_jobs_accrue_per_user, parent.max_jobs_accrue_per_user),
            (&mut self.max_submit_jobs_per_user, parent.max_submit_jobs_per_user),
        ] {
            *own = own.or(inherited);
        }
        for (own, inherited) in [
            (&mut self.max_tres_per_job, &parent.max_tres_per_job),
            (&mut self.max_tres_per_node, &parent.max_tres_per_node),
            (&mut self.max_tres_mins_per_job, &parent.max_tres_mins_per_job),
        ] {
            for (name, amount) in inherited {
                own.entry(name.clone()).or_insert(*amount);
            }
        }
    }
}
