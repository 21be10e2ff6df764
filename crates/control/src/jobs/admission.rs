//! Whether a request may enter the queue. Submissions and edits both come here.

use std::sync::Arc;

use drover_config::EnforceLimits;
use drover_model::{Code, Failure, Job, JobRequest, Memory, Partition, Totals, UNLIMITED};

use crate::queue::Fit;
use crate::state::Site;
use crate::{Caller, Control};

const MAX_NAME_BYTES: usize = 1024;
const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_PATH_BYTES: usize = 4096;

impl Control {
    /// Resolves the request's partitions, and returns its fit in the first where it can run.
    pub(super) fn admit(&mut self, caller: &Caller, request: &mut JobRequest) -> Result<Arc<Fit>, Failure> {
        check_texts(request)?;
        check_licenses(&self.site, request)?;
        if request.time_limit == Some(0) {
            request.time_limit = Some(UNLIMITED);
        }
        if request.time_min.zip(request.time_limit).is_some_and(|(least, most)| least > most) {
            return Err(Code::InvalidTimeLimit.because("--time-min is longer than --time"));
        }
        if request.deadline.is_some_and(|deadline| deadline < self.now) {
            return Err(Code::InvalidTimeLimit.because("the deadline has already passed"));
        }
        if let Some(reservation) = self.calendar.named(&request.reservation).filter(|_| request.partitions.is_empty()) {
            request.partitions.extend(Some(reservation.partition.clone()).filter(|name| !name.is_empty()));
        }
        request.partitions = resolve_partitions(&self.site, &request.partitions)?;
        self.site.bind(caller, request)?;
        self.admit_to_reservation(caller, request)?;
        let enforce = self.site.config.enforce_part_limits;
        let (mut admitted, mut refusal) = (Vec::new(), None);
        for name in &request.partitions {
            match self.admit_to(caller, request, name) {
                Ok(fit) => admitted.push(fit),
                Err(failure) if enforce == EnforceLimits::All => return Err(failure),
                Err(failure) => refusal = refusal.or(Some(failure)),
            }
        }
        let Some(best) = admitted.iter().find(|fit| fit.over_limit.is_none()).or(admitted.first()) else {
            return Err(refusal.unwrap_or_else(|| Code::InvalidPartition.because("name a partition with -p")));
        };
        request.partitions = admitted.iter().map(|fit| fit.partition.clone()).collect();
        Ok(best.clone())
    }

    fn admit_to(&mut self, caller: &Caller, request: &JobRequest, name: &str) -> Result<Arc<Fit>, Failure> {
        self.site.partition(name).map_or(Ok(()), |partition| check_access(&self.site, caller, request, partition))?;
        let fit = self.index.queue.fit(&self.site, request, name);
        fit.demand.as_ref().map_err(Clone::clone)?;
        self.check_terms(request, &fit)?;
        match &fit.over_limit {
            Some(failure) if self.site.config.enforce_part_limits != EnforceLimits::No => Err(failure.clone()),
            _ => Ok(fit),
        }
    }

    /// Brings what a pending job shows of its request up to date with its first partition.
    pub(crate) fn refit(&mut self, job: &mut Job) {
        if let Some(partition) = job.request.partitions.first() {
            let fit = self.index.queue.fit(&self.site, &job.request, partition);
            apply_fit(job, &fit);
        }
    }

    /// Whether `refit` would leave the job as it is.
    pub(crate) fn is_fitted(&mut self, Job { request, status }: &Job) -> bool {
        let fit = request.partitions.first().map(|partition| self.index.queue.fit(&self.site, request, partition));
        fit.is_none_or(|fit| {
            let amounts = (status.memory, status.requested, status.requested_billing);
            status.time_limit == fit.time_limit && amounts_of(&fit).is_none_or(|fitted| fitted == amounts)
        })
    }
}

pub(super) fn apply_fit(Job { status, .. }: &mut Job, fit: &Fit) {
    status.time_limit = fit.time_limit;
    if let Some(amounts) = amounts_of(fit) {
        (status.memory, status.requested, status.requested_billing) = amounts;
    }
}

fn amounts_of(fit: &Fit) -> Option<(Option<Memory>, Option<Totals>, Option<u64>)> {
    let billing = Some(fit.tres.billing).filter(|billing| *billing != fit.tres.cpus);
    fit.demand.as_ref().ok().map(|demand| (demand.memory(), Some(demand.totals()), billing))
}

/// Only an administrator may move a job forward in the queue.
pub(super) fn check_standing(caller: &Caller, new: &JobRequest, old: &JobRequest) -> Result<(), Failure> {
    if new.shape().reboot && !old.shape().reboot && !caller.is_admin && !caller.has_site_standing {
        Err(Code::AccessDenied.because("only an administrator may have nodes rebooted; leave --reboot out"))
    } else if caller.is_admin
        || caller.has_site_standing
        || (caller.is_operator() && new.admin_comment == old.admin_comment)
    {
        Ok(())
    } else if new.nice < old.nice.min(0) {
        Err(Code::InvalidNice.because("only an administrator may give a negative value"))
    } else if new.priority != old.priority
        || new.admin_comment != old.admin_comment
        || new.site_factor != old.site_factor
    {
        Err(Code::AccessDenied
            .because("only an administrator may set a job's priority, its SiteFactor or its AdminComment"))
    } else {
        Ok(())
    }
}

pub(crate) fn check_texts(request: &JobRequest) -> Result<(), Failure> {
    // The address becomes an argument of MailProg, which must not read it as an option, a file or a command.
    if request
        .mail_user
        .split(',')
        .any(|address| address.trim().starts_with(['-', '+', '.']) || address.contains(['|', '/']))
    {
        return Err(Code::Other.because(format!("{:?} is not a mail address; correct --mail-user", request.mail_user)));
    }
    let shape = request.shape();
    let texts = [
        ("job name", &request.name, MAX_NAME_BYTES),
        ("account", &request.account, MAX_NAME_BYTES),
        ("QOS", &request.qos, MAX_NAME_BYTES),
        ("wckey", &request.wckey, MAX_NAME_BYTES),
        ("mail address", &request.mail_user, MAX_NAME_BYTES),
        ("host name", &request.submit_host, MAX_NAME_BYTES),
        ("distribution", &shape.distribution, MAX_NAME_BYTES),
        ("comment", &request.comment, MAX_PATH_BYTES),
        ("AdminComment", &request.admin_comment, MAX_PATH_BYTES),
        ("extra", &request.extra, MAX_PATH_BYTES),
        ("constraint", &shape.constraint, MAX_PATH_BYTES),
        ("working directory", &request.work_dir, MAX_PATH_BYTES),
        ("submit directory", &request.submit_dir, MAX_PATH_BYTES),
        ("script's path", &request.command, MAX_PATH_BYTES),
        ("input path", &request.stdin, MAX_PATH_BYTES),
        ("output path", &request.stdout, MAX_PATH_BYTES),
        ("error path", &request.stderr, MAX_PATH_BYTES),
        ("dependency", &request.dependency, MAX_TEXT_BYTES),
    ];
    for (what, text, limit) in texts {
        if text.len() > limit {
            return Err(
                Code::TooLarge.because(format!("the {what} has {} bytes, and the limit is {limit}", text.len()))
            );
        }
        if text.contains('\0') {
            return Err(Code::Other.because(format!("the {what} holds a NUL byte")));
        }
    }
    match prost::Message::encoded_len(request) {
        size if size > 4 * MAX_TEXT_BYTES => Err(Code::TooLarge.because(format!("the options take {size} bytes"))),
        _ => Ok(()),
    }
}

fn check_licenses(site: &Site, request: &JobRequest) -> Result<(), Failure> {
    let wanted = &request.shape().licenses;
    for (position, license) in wanted.iter().enumerate() {
        let (name, count) = (&license.name, license.count);
        let fault = match site.license_total(name) {
            None => format!("there is no licence {name:?}; `scontrol show licenses` lists them"),
            Some(total) if count > total => format!("it asks for {count} of {name}, and the site has {total}"),
            Some(_) if wanted[..position].iter().any(|other| other.name == *name) => format!("{name} is named twice"),
            Some(_) => continue,
        };
        return Err(Code::InvalidLicense.because(fault));
    }
    Ok(())
}

/// Applies the default and alternates, and puts higher tiers first.
fn resolve_partitions(site: &Site, asked: &[String]) -> Result<Vec<String>, Failure> {
    let known = || site.partitions.iter().map(|partition| partition.name.as_str()).collect::<Vec<_>>().join(", ");
    if asked.is_empty() {
        let default = site.partitions.iter().rfind(|partition| partition.is_default);
        let default =
            default.ok_or_else(|| Code::NoDefaultPartition.because(format!("choose with -p from {}", known())))?;
        return resolve_partitions(site, std::slice::from_ref(&default.name));
    }
    let mut partitions: Vec<&Partition> = Vec::new();
    for name in asked {
        let unknown = || Failure {
            preface: format!("invalid partition specified: {}", name.escape_debug()),
            ..Code::InvalidPartition.because(format!("there is no {name:?}; the partitions are {}", known()))
        };
        let named = site.partition(name).ok_or_else(unknown)?;
        let alternates = std::iter::successors(Some(named), |partition| site.partition(&partition.alternate));
        let open = alternates.take(site.partitions.len()).find(|it| it.state().accepts_jobs()).unwrap_or(named);
        if !partitions.iter().any(|partition| partition.name == open.name) {
            partitions.push(open);
        }
    }
    partitions.sort_by_key(|partition| std::cmp::Reverse(partition.priority_tier));
    Ok(partitions.into_iter().map(|partition| partition.name.clone()).collect())
}

fn check_access(site: &Site, caller: &Caller, request: &JobRequest, partition: &Partition) -> Result<(), Failure> {
    let name = &partition.name;
    let submitted_from_allowed_host = || {
        let short = request.submit_host.split('.').next().unwrap_or_default();
        let hosts = drover_hostlist::expand(&partition.alloc_nodes).unwrap_or_default();
        hosts.is_empty() || hosts.iter().any(|host| *host == request.submit_host || host == short)
    };
    Err(if !partition.state().accepts_jobs() {
        Code::PartitionUnavailable.because(format!("partition {name} takes no new jobs; see `sinfo`"))
    } else if partition.requires_reservation && request.reservation.is_empty() {
        Code::AccessDenied.because(format!("partition {name} takes only jobs that name a --reservation"))
    } else if partition.root_only && !caller.is_admin {
        Code::AccessDenied.because(format!("partition {name} takes jobs only from root"))
    } else if partition.disable_root_jobs && request.uid() == 0 {
        Code::InvalidUserId.because(format!("partition {name} takes no jobs from root (DisableRootJobs)"))
    } else if !caller.may_use(partition) {
        Code::GroupNotPermitted.because(format!("partition {name} is for {}", partition.allow_groups.join(", ")))
    } else if !site.admits_account(partition, &request.account) {
        Code::InvalidAccount.because(format!("partition {name} does not admit the account {:?}", request.account))
    } else if !Site::admits_qos(partition, &request.qos) {
        Code::InvalidQos.because(format!("partition {name} does not admit the QOS {:?}", request.qos))
    } else if !submitted_from_allowed_host() {
        Code::AccessDenied.because(format!("partition {name} takes jobs only from {}", partition.alloc_nodes))
    } else {
        return Ok(());
    })
}

impl Caller {
    /// Whether the partition admits one of the caller's groups.
    pub(crate) fn may_use(&self, partition: &Partition) -> bool {
        let groups = &partition.allow_groups;
        self.is_admin || groups.is_empty() || groups.iter().any(|group| self.group_names.contains(group))
    }
}
