//! `scontrol show assoc_mgr`: each limit, with what is in use under it in brackets.

use std::collections::HashMap;

use drover_model::{Accounts, AdminLevel, Code, Limits, Member, Qos, TresAmounts};
use drover_wire::command::{ListShares, ResourceUse, ScopeUse, Share, request};

use crate::common::{Error, Result};
use crate::scontrol::session::Session;
use crate::scontrol::words::{self, Keyword, Pair};

const CONTEXT: &str = "slurm_load_assoc_mgr_info error";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Users,
    Associations,
    Qos,
}

/// Each picks the records of one kind by name; `flags` picks the kinds.
const KEYS: &[Keyword<Option<Kind>>] = &[
    ("accounts", 1, Some(Kind::Associations)),
    ("flags", 1, None),
    ("qos", 1, Some(Kind::Qos)),
    ("users", 1, Some(Kind::Users)),
];
const KINDS: &[Keyword<Kind>] = &[("assoc", 1, Kind::Associations), ("qos", 1, Kind::Qos), ("users", 1, Kind::Users)];

#[derive(Default)]
struct Query {
    kinds: Vec<Kind>,
    names: Vec<(Kind, String)>,
}

impl Query {
    fn read(arguments: &[String]) -> Result<Self> {
        let mut query = Self::default();
        for Pair { key, value, .. } in arguments.iter().map(|word| Pair::of(word)) {
            let invalid = |word: &str, advice: String| {
                Error::new(format_args!("invalid entity: {word} for keyword:show assoc_mgr"), advice).bare()
            };
            let (&(.., kind), list) =
                words::find(KEYS, key).zip(value).ok_or_else(|| invalid(key, words::advice(KEYS, key)))?;
            for word in list.split(',').filter(|word| !word.is_empty()) {
                match (kind, words::find(KINDS, word)) {
                    (Some(kind), _) => query.names.push((kind, word.to_owned())),
                    (None, Some(&(.., kind))) => query.kinds.push(kind),
                    (None, None) => return Err(invalid(word, "the flags are assoc, qos and users".to_owned())),
                }
            }
        }
        Ok(query)
    }

    fn shows(&self, kind: Kind) -> bool {
        self.kinds.is_empty() || self.kinds.contains(&kind)
    }

    fn admits(&self, kind: Kind, name: &str) -> bool {
        let mut names = self.names.iter().filter(|(of, _)| *of == kind).peekable();
        names.peek().is_none() || names.any(|(_, wanted)| wanted.eq_ignore_ascii_case(name))
    }
}

struct Sheet<'a> {
    cluster: String,
    accounts: &'a Accounts,
    shares: HashMap<u32, Share>,
    /// By QOS and association, either of which may be 0.
    uses: HashMap<(u32, u32), &'a ScopeUse>,
    of_users: Vec<&'a ScopeUse>,
    nothing: ScopeUse,
}

pub fn run(session: &mut Session, arguments: &[String]) -> Result {
    let (query, client) = (Query::read(arguments)?, session.client()?);
    let refused = |failure| session.refusal(CONTEXT, failure);
    let in_use = client.limits_in_use().map_err(refused)?;
    let page = client.account_pages(request::Body::ListAccounts(Default::default())).map_err(refused)?;
    let accounts = Accounts::new(page.records);
    let shares = match client.shares(ListShares { all_users: true, ..ListShares::default() }) {
        Err(failure) if failure.code() == Code::NotSupported => Vec::new(),
        page => page.map_err(refused)?.shares,
    };
    let (of_users, others): (Vec<_>, Vec<_>) = in_use.iter().partition(|it| !it.user.is_empty());
    let sheet = Sheet {
        cluster: page.cluster,
        accounts: &accounts,
        shares: shares.into_iter().map(|share| (share.id, share)).collect(),
        uses: others.into_iter().map(|it| ((it.qos, it.association), it)).collect(),
        of_users,
        nothing: ScopeUse::default(),
    };
    let users = accounts.all_users().filter(|user| !user.deleted && query.admits(Kind::Users, &user.name));
    let users = users.map(|user| {
        let (name, account, wckey) = (with_uid(&user.name), &user.default_account, &user.default_wckey);
        let level: AdminLevel = user.admin_level();
        vec![format!("UserName={name} DefAccount={account} DefWckey={wckey} AdminLevel={level:?}")]
    });
    let is_wanted = |it: &&Member| {
        !it.deleted
            && query.admits(Kind::Associations, &it.account)
            && (!it.is_user() || query.admits(Kind::Users, &it.user))
    };
    let members = accounts.subtree(drover_model::ROOT_ASSOCIATION).map(|(_, member)| member).filter(is_wanted);
    let all_qos = accounts.all_qos().filter(|qos| !qos.deleted && query.admits(Kind::Qos, &qos.name));
    let sections: [(Kind, &str, &str, Vec<Vec<String>>); 3] = [
        (Kind::Users, "User", "users", users.collect()),
        (Kind::Associations, "Association", "associations", members.map(|it| sheet.association(it)).collect()),
        (Kind::Qos, "QOS", "QOS", all_qos.map(|qos| sheet.qos(qos, &query)).collect()),
    ];
    let one_line = session.settings.one_line;
    let gap = if one_line { "" } else { "\n" };
    writeln!(session.console, "Current Association Manager state");
    for (_, title, plural, records) in sections.into_iter().filter(|(kind, ..)| query.shows(*kind)) {
        match records.is_empty() {
            true => writeln!(session.console, "{gap}No {plural} currently cached in Slurm.{gap}"),
            false => writeln!(session.console, "{gap}{title} Records{gap}"),
        }
        for lines in records {
            let trimmed = || lines.iter().map(|line| line.trim()).collect::<Vec<_>>().join(" ");
            writeln!(session.console, "{}", if one_line { trimmed() } else { lines.join("\n    ") });
        }
    }
    Ok(())
}

impl Sheet<'_> {
    fn in_use(&self, qos: u32, association: u32) -> &ScopeUse {
        self.uses.get(&(qos, association)).copied().unwrap_or(&self.nothing)
    }

    fn association(&self, member: &Member) -> Vec<String> {
        let (used, limits, id) = (self.in_use(0, member.id), &member.effective, member.id);
        let share = self.shares.get(&id).cloned().unwrap_or_default();
        let parent = self.accounts.association(member.parent).filter(|_| !member.is_user());
        let siblings = self.accounts.children(member.parent).filter_map(|it| it.shares).map(u64::from).sum::<u64>();
        let mut lineage: Vec<_> = self.accounts.lineage(id).filter(|it| it.parent != 0).collect();
        lineage.reverse();
        let step = |it: &&Member| if it.is_user() { format!("0-{}/", it.user) } else { format!("{}/", it.account) };
        let is_default = self.accounts.user(&member.user).is_some_and(|user| user.default_account == member.account);
        let own = |limit: Option<u64>, count: f64| limit.map(|limit| pair(Some(limit), count)).unwrap_or_default();
        let mut lines = vec![
            format!(
                "ClusterName={} Account={} UserName={} Partition={} Priority={} ID={id}",
                self.cluster,
                member.account,
                if member.is_user() { with_uid(&member.user) } else { String::new() },
                member.partition,
                member.effective_priority.unwrap_or_default()
            ),
            format!(
                "SharesRaw/Norm/Level/Factor={}/{:.2}/{}/{:.2}",
                member.shares.unwrap_or(i32::MAX.unsigned_abs()),
                share.normalized_shares,
                siblings,
                share.factor
            ),
            format!(
                "UsageRaw/Norm/Efctv={:.2}/{:.2}/{:.2}",
                used.raw_usage, share.normalized_usage, share.effective_usage
            ),
            format!(
                "ParentAccount={} Lineage=/{} DefAssoc={}",
                parent.map(|it| format!("{}({})", it.account, it.id)).unwrap_or_default(),
                lineage.iter().map(step).collect::<String>(),
                if is_default { "Yes" } else { "No" }
            ),
        ];
        let [jobs, submitted] = group_counts(member.own_limits(), used);
        lines.extend([jobs, submitted].into_iter().chain(self.group_resources(member.own_limits(), used)));
        lines.push(format!(
            "MaxJobs={} MaxJobsAccrue={} MaxSubmitJobs={} MaxWallPJ={}",
            own(limits.max_jobs_per_user, running(used)),
            own(limits.max_jobs_accrue_per_user, used.accruing as f64),
            own(limits.max_submit_jobs_per_user, used.submitted as f64),
            plain(limits.max_wall)
        ));
        lines.extend(self.per_job(limits));
        lines.push(format!("Comment={}", if member.comment.is_empty() { "(null)" } else { &member.comment }));
        lines
    }

    fn qos(&self, qos: &Qos, query: &Query) -> Vec<String> {
        let (used, limits) = (self.in_use(qos.id, 0), qos.limits());
        let mut lines = vec![format!("QOS={}({})", qos.name, qos.id), format!("UsageRaw={:.6}", used.raw_usage)];
        lines.push(group_counts(limits, used).join(" "));
        lines.extend(self.group_resources(limits, used));
        lines.push(format!("MaxWallPJ={}", plain(limits.max_wall)));
        lines.extend(self.per_job(limits));
        let modes = if qos.preempt_modes.is_empty() { "OFF".to_owned() } else { qos.preempt_modes.join(",") };
        lines.push(format!("MinTRESPJ={}", self.amounts(&limits.min_tres_per_job)));
        lines.extend([format!("PreemptMode={}", modes.to_uppercase()), format!("Priority={}", qos.priority)]);

        let accounts = self.accounts.all_associations().filter(|it| query.admits(Kind::Associations, &it.account));
        let accounts = accounts.filter_map(|it| Some((it.account.clone(), *self.uses.get(&(qos.id, it.id))?)));
        let counts =
            [limits.max_jobs_per_account, limits.max_jobs_accrue_per_account, limits.max_submit_jobs_per_account];
        let resources = [&limits.max_tres_per_account, &limits.max_tres_run_mins_per_account];
        lines.extend(self.members("Account", accounts.collect(), counts, resources));

        let users = self.of_users.iter().filter(|it| it.qos == qos.id && query.admits(Kind::Users, &it.user));
        let counts = [limits.max_jobs_per_user, limits.max_jobs_accrue_per_user, limits.max_submit_jobs_per_user];
        let resources = [&limits.max_tres_per_user, &limits.max_tres_run_mins_per_user];
        lines.extend(self.members(
            "User",
            users.map(|it| (format!("{}({})", it.user, it.uid), *it)).collect(),
            counts,
            resources,
        ));
        lines
    }

    /// The accounts or the users that have jobs in a QOS.
    fn members(
        &self,
        kind: &str,
        members: Vec<(String, &ScopeUse)>,
        [jobs, accruing, submitted]: [Option<u64>; 3],
        [held, minutes]: [&TresAmounts; 2],
    ) -> Vec<String> {
        let (mut lines, each) = (vec![format!("{kind} Limits")], format!("P{}", &kind[..1]));
        lines.extend(members.is_empty().then(|| format!("    No {kind}s")));
        for (name, used) in members {
            lines.push(format!("  {name}"));
            lines.push(format!(
                "    MaxJobs{each}={} MaxJobsAccrue{each}={} MaxSubmitJobs{each}={}",
                pair(jobs, running(used)),
                pair(accruing, used.accruing as f64),
                pair(submitted, used.submitted as f64)
            ));
            lines.push(format!("    MaxTRES{each}={}", self.pairs(held, used, |it| it.held)));
            let minutes = self.pairs(minutes, used, |it| it.remaining_seconds / 60.0);
            lines.push(format!("    MaxTRESRunMins{each}={minutes}"));
        }
        lines
    }

    fn group_resources(&self, limits: &Limits, used: &ScopeUse) -> [String; 3] {
        [
            format!("GrpTRES={}", self.pairs(&limits.grp_tres, used, |it| it.held)),
            format!("GrpTRESMins={}", self.pairs(&limits.grp_tres_mins, used, |it| it.used_seconds / 60.0)),
            format!("GrpTRESRunMins={}", self.pairs(&limits.grp_tres_run_mins, used, |it| it.remaining_seconds / 60.0)),
        ]
    }

    fn per_job(&self, limits: &Limits) -> [String; 4] {
        [
            format!("MaxTRESPJ={}", self.amounts(&limits.max_tres_per_job)),
            format!("MaxTRESPN={}", self.amounts(&limits.max_tres_per_node)),
            format!("MaxTRESMinsPJ={}", self.amounts(&limits.max_tres_mins_per_job)),
            format!("MinPrioThresh={}", plain(limits.min_priority_threshold)),
        ]
    }

    fn pairs(&self, limits: &TresAmounts, used: &ScopeUse, measure: fn(&ResourceUse) -> f64) -> String {
        let each = self.accounts.tres().map(|(_, name)| {
            let amount = used.resources.iter().find(|it| it.name == name).map_or(0.0, measure);
            format!("{name}={}", pair(limits.get(name).copied(), amount))
        });
        each.collect::<Vec<_>>().join(",")
    }

    fn amounts(&self, limits: &TresAmounts) -> String {
        let each = self.accounts.tres().filter_map(|(_, name)| Some(format!("{name}={}", limits.get(name)?)));
        each.collect::<Vec<_>>().join(",")
    }
}

fn group_counts(limits: &Limits, used: &ScopeUse) -> [String; 2] {
    let (jobs, accruing) = (pair(limits.grp_jobs, running(used)), pair(limits.grp_jobs_accrue, used.accruing as f64));
    let minutes = used.jobs.as_ref().map_or(0.0, |jobs| jobs.used_seconds / 60.0);
    let (submitted, wall) = (pair(limits.grp_submit_jobs, used.submitted as f64), bound(limits.grp_wall));
    [
        format!("GrpJobs={jobs} GrpJobsAccrue={accruing}"),
        format!("GrpSubmitJobs={submitted} GrpWall={wall}({minutes:.2})"),
    ]
}

fn running(used: &ScopeUse) -> f64 {
    used.jobs.as_ref().map_or(0.0, |jobs| jobs.held)
}

fn pair(limit: Option<u64>, used: f64) -> String {
    format!("{}({})", bound(limit), used as u64)
}

fn bound(limit: Option<u64>) -> String {
    limit.map_or("N".to_owned(), |limit| limit.to_string())
}

fn plain(limit: Option<u64>) -> String {
    limit.map(|limit| limit.to_string()).unwrap_or_default()
}

/// Slurm shows a user whom the machine does not know with the number that stands for none.
fn with_uid(name: &str) -> String {
    format!("{name}({})", drover_sys::users::by_name(name).map_or(u32::MAX - 1, |user| user.uid))
}
