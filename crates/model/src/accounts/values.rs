//! The settings of associations and QOS, read from terms and written as text.

use std::str::FromStr;

use super::{Accounts, Key, Member, QosId, Sign, Term, spelt};
use crate::text::{Invalid, time};
use crate::{AdminLevel, Association, Qos, QosChoice, QosFlag};

/// How Slurm writes `Fairshare=parent` in a dump.
const PARENT_SHARES: u32 = i32::MAX.cast_unsigned();

const QOS_FLAGS: [(&str, usize, QosFlag); 11] = [
    ("DenyOnLimit", 2, QosFlag::DenyOnLimit),
    ("EnforceUsageThreshold", 2, QosFlag::EnforceUsageThreshold),
    ("NoReserve", 3, QosFlag::NoReserve),
    ("PartitionMaxNodes", 11, QosFlag::PartitionMaxNodes),
    ("PartitionMinNodes", 11, QosFlag::PartitionMinNodes),
    ("OverPartQOS", 2, QosFlag::OverPartQos),
    ("PartitionTimeLimit", 10, QosFlag::PartitionTimeLimit),
    ("RequiresReservation", 3, QosFlag::RequiresReservation),
    ("NoDecay", 3, QosFlag::NoDecay),
    ("UsageFactorSafe", 2, QosFlag::UsageFactorSafe),
    ("Relative", 3, QosFlag::Relative),
];

impl Term {
    pub(super) fn require_plain(&self) -> Result<(), Invalid> {
        if self.sign == Sign::Set { Ok(()) } else { Err(Invalid(format!("{} takes =, not += or -=", self.key.name()))) }
    }

    fn optional<T: FromStr>(&self, form: &str, is_fit: fn(&T) -> bool) -> Result<Option<T>, Invalid> {
        self.require_plain()?;
        if self.clears() || ["unlimited", "infinite"].iter().any(|word| self.value.eq_ignore_ascii_case(word)) {
            return Ok(None);
        }
        let value = self.value.parse().ok().filter(is_fit);
        value.map(Some).ok_or_else(|| Invalid(format!("{:?} is not {form}, or -1 to clear it", self.value)))
    }

    pub fn number(&self) -> Result<Option<u32>, Invalid> {
        self.optional("a whole number below 4294967294", |number| *number < u32::MAX - 1)
    }

    fn factor(&self) -> Result<Option<f64>, Invalid> {
        self.optional("a number such as 0.5", |factor: &f64| factor.is_finite() && *factor >= 0.0)
    }

    pub fn admin_level(&self) -> Result<AdminLevel, Invalid> {
        let levels = [
            ("None", 1, AdminLevel::None),
            ("Operator", 1, AdminLevel::Operator),
            ("Administrator SuperUser", 1, AdminLevel::Administrator),
        ];
        spelt(levels.into_iter(), &self.value)
            .ok_or_else(|| Invalid(format!("{:?} is not None, Operator or Admin", self.value)))
    }

    /// Applies the term to a list. Names with no sign replace it.
    pub fn edit_list<T: Ord>(
        &self,
        list: &mut Vec<T>,
        read: impl Fn(&str) -> Result<T, Invalid>,
    ) -> Result<(), Invalid> {
        let names: Vec<_> = self.signed_names().filter(|_| !self.clears()).collect();
        if self.sign == Sign::Set && names.iter().all(|(sign, _)| *sign == Sign::Set) {
            list.clear();
        }
        for (sign, name) in names {
            let item = read(&name)?;
            list.retain(|other| *other != item);
            list.extend((sign != Sign::Remove).then_some(item));
        }
        list.sort();
        Ok(())
    }
}

impl AdminLevel {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "None",
            Self::Operator => "Operator",
            Self::Administrator => "Administrator",
        }
    }
}

impl Accounts {
    fn qos_id(&self, name: &str) -> Result<QosId, Invalid> {
        let found = self.qos_named(name).or_else(|| self.qos(name.parse().ok()?));
        found.map(|qos| qos.id).ok_or_else(|| {
            let known = self.qos_text(self.all_qos().map(|qos| &qos.id));
            Invalid(format!("You gave a bad qos '{name}'. Valid QOS's are {known}"))
        })
    }

    /// Sorted.
    pub fn qos_names<'a>(&self, ids: impl IntoIterator<Item = &'a QosId>) -> Vec<&str> {
        let mut names: Vec<_> = ids.into_iter().filter_map(|id| Some(self.qos(*id)?.name.as_str())).collect();
        names.sort_unstable();
        names
    }

    pub fn qos_text<'a>(&self, ids: impl IntoIterator<Item = &'a QosId>) -> String {
        self.qos_names(ids).join(",")
    }
}

impl Association {
    /// The term's key is one for associations.
    pub fn set(&mut self, term: &Term, accounts: &Accounts) -> Result<(), Invalid> {
        match term.key {
            Key::Limit(limit) => limit.set(self.limits.get_or_insert_default(), term, accounts)?,
            Key::Shares if term.value.eq_ignore_ascii_case("parent") => self.shares = None,
            Key::Shares => self.shares = Some(term.number()?.unwrap_or(1)).filter(|shares| *shares != PARENT_SHARES),
            Key::Priority => self.priority = term.number()?,
            Key::DefaultQos if term.clears() || term.value.is_empty() => self.default_qos = None,
            Key::DefaultQos => self.default_qos = Some(accounts.qos_id(&term.value)?),
            Key::Comment => self.comment.clone_from(&term.value),
            Key::Qos => self.qos.get_or_insert_default().edit(term, accounts)?,
            other => return Err(Invalid(format!("an association has no {}", other.name()))),
        }
        self.limits.take_if(|limits| *limits == Default::default());
        self.qos.take_if(|choice| *choice == QosChoice::default());
        Ok(())
    }

    /// What is set on this association itself.
    pub fn own_text(&self, key: Key, accounts: &Accounts) -> String {
        match key {
            Key::Limit(limit) => limit.text(self.own_limits()),
            Key::Shares => self.shares.map_or_else(|| "parent".to_owned(), |shares| shares.to_string()),
            Key::Priority => self.priority.iter().map(u32::to_string).collect(),
            Key::DefaultQos => accounts.qos_text(&self.default_qos),
            Key::Comment => self.comment.clone(),
            Key::Qos => self.qos.iter().map(|choice| choice.text(accounts)).collect(),
            _ => String::new(),
        }
    }
}

impl Member {
    /// What holds for this association, set or inherited.
    pub fn text(&self, key: Key, accounts: &Accounts) -> String {
        match key {
            Key::Limit(limit) => limit.text(&self.effective),
            Key::Priority => self.effective_priority.iter().map(u32::to_string).collect(),
            Key::DefaultQos => accounts.qos_text(&self.effective_default_qos),
            Key::Qos => accounts.qos_text(&self.allowed_qos),
            _ => self.own_text(key, accounts),
        }
    }
}

impl QosChoice {
    fn edit(&mut self, term: &Term, accounts: &Accounts) -> Result<(), Invalid> {
        let names: Vec<_> = term.signed_names().filter(|_| !term.clears()).collect();
        let plain = names.iter().filter(|(sign, _)| *sign == Sign::Set).count();
        if plain > 0 && plain < names.len() {
            return Err(Invalid("You can't use '=' and '+' or '-' in the same line".to_owned()));
        }
        if term.sign == Sign::Set && plain == names.len() {
            *self = Self { replaces: plain > 0, ..Self::default() };
        }
        for (sign, name) in names {
            let id = accounts.qos_id(&name)?;
            self.forget(id);
            match sign {
                Sign::Remove if self.replaces => {}
                Sign::Remove => self.removed.push(id),
                Sign::Set | Sign::Add => self.added.push(id),
            }
        }
        self.added.sort_unstable();
        self.removed.sort_unstable();
        Ok(())
    }

    pub fn forget(&mut self, id: QosId) {
        self.added.retain(|other| *other != id);
        self.removed.retain(|other| *other != id);
    }

    fn text(&self, accounts: &Accounts) -> String {
        let signed = |sign, ids| accounts.qos_names(ids).into_iter().map(move |name| format!("{sign}{name}"));
        let added = signed(if self.replaces { "" } else { "+" }, &self.added);
        added.chain(signed("-", &self.removed)).collect::<Vec<_>>().join(",")
    }
}

impl Qos {
    /// The term's key is one for QOS.
    pub fn set(&mut self, term: &Term, accounts: &Accounts) -> Result<(), Invalid> {
        match term.key {
            Key::Limit(limit) => limit.set(self.limits.get_or_insert_default(), term, accounts)?,
            // That of a new cluster's QOS has capitals, which loading a dump must not change.
            Key::Description if term.value == self.description => {}
            Key::Description => self.description = term.value.to_lowercase(),
            Key::Priority => self.priority = term.number()?.unwrap_or(0),
            Key::Flags => term.edit_list(&mut self.flags, |name| {
                let known = || QOS_FLAGS.map(|(name, ..)| name).join(", ");
                let flag = spelt(QOS_FLAGS.into_iter(), name);
                flag.map(i32::from).ok_or_else(|| Invalid(format!("{name:?} is none of {}", known())))
            })?,
            Key::Preempt => term.edit_list(&mut self.preempts, |name| accounts.qos_id(name))?,
            Key::PreemptMode => self.preempt_modes = preempt_modes(term)?,
            Key::PreemptExemptTime => self.preempt_exempt_seconds = seconds(&term.value)?,
            Key::GraceTime if term.value.contains(':') => self.grace_seconds = seconds(&term.value)?.unwrap_or(0),
            Key::GraceTime => self.grace_seconds = term.number()?.unwrap_or(0),
            Key::UsageFactor => self.usage_factor = term.factor()?.unwrap_or(1.0),
            Key::UsageThreshold => self.usage_threshold = term.factor()?,
            Key::LimitFactor => self.limit_factor = term.factor()?,
            other => return Err(Invalid(format!("a QOS has no {}", other.name()))),
        }
        self.limits.take_if(|limits| *limits == Default::default());
        Ok(())
    }

    pub fn flag_names(&self) -> impl Iterator<Item = &'static str> {
        QOS_FLAGS.into_iter().filter(|(.., flag)| self.has(*flag)).map(|(name, ..)| name)
    }

    pub fn text(&self, key: Key, accounts: &Accounts) -> String {
        let factor = |factor: Option<f64>| factor.iter().map(|factor| format!("{factor:.6}")).collect();
        let duration = |seconds: Option<u32>| seconds.iter().map(|it| time::format_duration((*it).into())).collect();
        match key {
            Key::Limit(limit) => limit.text(self.limits()),
            Key::Name | Key::Qos => self.name.clone(),
            Key::Id => self.id.to_string(),
            Key::Description => self.description.clone(),
            Key::Priority => self.priority.to_string(),
            Key::Flags => self.flag_names().collect::<Vec<_>>().join(","),
            Key::Preempt => accounts.qos_text(&self.preempts),
            Key::PreemptMode if self.preempt_modes.is_empty() => "cluster".to_owned(),
            Key::PreemptMode => self.preempt_modes.join(","),
            Key::PreemptExemptTime => duration(self.preempt_exempt_seconds),
            Key::GraceTime => duration(Some(self.grace_seconds)),
            Key::UsageFactor => factor(Some(self.usage_factor)),
            Key::UsageThreshold => factor(self.usage_threshold),
            Key::LimitFactor => factor(self.limit_factor),
            _ => String::new(),
        }
    }
}

fn seconds(text: &str) -> Result<Option<u32>, Invalid> {
    let too_long = |_| Invalid(format!("{text:?} is too long"));
    time::parse_seconds(text)?.map(u32::try_from).transpose().map_err(too_long)
}

fn preempt_modes(term: &Term) -> Result<Vec<String>, Invalid> {
    term.require_plain()?;
    let mut modes: Vec<_> = term.names().filter(|name| !["cluster", "off", "-1"].contains(&name.as_str())).collect();
    let is_extra = |mode: &String| ["gang", "within", "priority"].contains(&mode.as_str());
    modes.sort_by_key(|mode| (!is_extra(mode), mode.clone()));
    modes.dedup();
    match modes.iter().filter(|mode| !is_extra(mode)).map(String::as_str).collect::<Vec<_>>()[..] {
        [] | ["cancel" | "requeue" | "suspend"] => Ok(modes),
        _ => Err(Invalid("give one of Cluster, Cancel, Requeue and Suspend, perhaps with Within".to_owned())),
    }
}
