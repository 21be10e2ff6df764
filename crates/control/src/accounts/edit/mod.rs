//! sacctmgr's changes. They are made on a draft, which replaces the records only if all of them hold.

mod accounts;
mod associations;
mod qos;
mod user_lists;
mod users;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use drover_model::account_record::Kind;
use drover_model::accounts::{Conditions, Key, Term};
use drover_model::text::Invalid;
use drover_model::{AccountRecord, Accounts, AssociationId, Code, Failure, QosId, Timestamp, Transaction};
use drover_wire::command::{AccountEdit, Entity, Verb};

use crate::Caller;

const MAX_LINES: usize = 10_000;
const MAX_NAME_BYTES: usize = 255;
const MAX_VALUE_BYTES: usize = 128 << 10;
const MAX_TEXT_BYTES: usize = 4096;
/// Bounds what one command can make, such as users times accounts times partitions.
const MAX_RECORDS: usize = 500_000;

type Outcome<T = ()> = Result<T, Failure>;

pub(super) struct Draft<'a> {
    caller: &'a Caller,
    cluster: &'a str,
    now: Timestamp,
    pub accounts: Accounts,
    /// What has changed, by key.
    pub records: BTreeMap<String, AccountRecord>,
    pub transactions: Vec<Transaction>,
    pub lines: Vec<String>,
    /// Whose usage is to be set, and to what.
    pub reset_associations: Vec<AssociationId>,
    pub reset_qos: Vec<QosId>,
    pub raw_usage: Option<u64>,
    touched_users: BTreeSet<String>,
    touched_associations: BTreeSet<AssociationId>,
}

/// The words of an edit.
struct Terms(Vec<Term>);

impl<'a> Draft<'a> {
    pub fn new(accounts: Accounts, caller: &'a Caller, cluster: &'a str, now: Timestamp) -> Self {
        Self {
            caller,
            cluster,
            now,
            accounts,
            records: BTreeMap::new(),
            transactions: Vec::new(),
            lines: Vec::new(),
            reset_associations: Vec::new(),
            reset_qos: Vec::new(),
            raw_usage: None,
            touched_users: BTreeSet::new(),
            touched_associations: BTreeSet::new(),
        }
    }

    pub fn apply(&mut self, edits: &[AccountEdit]) -> Outcome {
        for edit in edits {
            self.apply_one(edit).map_err(|failure| match edit.line {
                0 => failure,
                line => Failure { phrase: format!("{}\n Problem with line({line})", failure.phrase), ..failure },
            })?;
        }
        self.settle_users()?;
        self.check_default_qos()
    }

    fn apply_one(&mut self, edit: &AccountEdit) -> Outcome {
        let (conditions, settings) = (Terms::read(&edit.conditions)?, Terms::read(&edit.settings)?);
        let mut clusters = conditions.names(Key::Cluster).into_iter().chain(settings.names(Key::Cluster));
        if let Some(other) = clusters.find(|name| name != self.cluster) {
            return Err(self.foreign_cluster(&other));
        }
        self.raw_usage = settings.raw_usage()?.or(self.raw_usage);
        match (edit.verb(), edit.entity()) {
            (Verb::Define | Verb::Clear, _) if !self.caller.is_admin => Err(denied("only an administrator may load")),
            (Verb::Modify, _) if settings.0.is_empty() => {
                Err(refusal("You didn't give me anything to set", "write `set KEY=VALUE` after the conditions"))
            }
            (Verb::Remove, _) if conditions.0.is_empty() => {
                Err(refusal("No conditions given to remove, not executing.", "name what is to go"))
            }
            (verb, Entity::Cluster) => self.edit_cluster(verb, &conditions, &settings),
            (Verb::Add, Entity::Account) => self.add_accounts(&settings),
            (Verb::Modify, Entity::Account) => self.modify_accounts(&conditions, &settings),
            (Verb::Remove, Entity::Account) => self.remove_accounts(&conditions),
            (Verb::Define, Entity::Account) => self.define_account(&settings),
            (Verb::Add, Entity::User) => self.add_users(&settings),
            (Verb::Modify, Entity::User) => self.modify_users(&conditions, &settings),
            (Verb::Remove, Entity::User) => self.remove_users(&conditions),
            (Verb::Define, Entity::User) => self.define_user(&settings),
            (Verb::Add, Entity::Coordinator) => self.add_coordinators(&settings),
            (Verb::Remove, Entity::Coordinator) => self.remove_coordinators(&conditions),
            (Verb::Add, Entity::Qos) => self.add_qos(&settings),
            (Verb::Modify, Entity::Qos) => self.modify_qos(&conditions, &settings),
            (Verb::Remove, Entity::Qos) => self.remove_qos(&conditions),
            (Verb::Define, Entity::Qos) => self.define_qos(&settings),
            (Verb::Add, Entity::Wckey) => self.add_wckeys(&settings),
            (Verb::Remove, Entity::Wckey) => self.remove_wckeys(&conditions),
            _ => Err(Code::NotSupported.because("this release does not know that change")),
        }
    }

    fn foreign_cluster(&self, name: &str) -> Failure {
        let advice = format!("each cluster keeps its own records, and this one is {}", self.cluster);
        refusal(format_args!("This cluster '{name}' doesn't exist."), advice)
    }

    fn put(&mut self, kind: Kind) -> Outcome {
        if self.records.len() >= MAX_RECORDS {
            return Err(Code::TooLarge.because(format!("one command may change {MAX_RECORDS} records; split it")));
        }
        match &kind {
            Kind::User(user) => drop(self.touched_users.insert(user.name.clone())),
            Kind::Association(association) => {
                self.touched_associations.insert(association.id);
                self.touched_users.insert(association.user.clone());
            }
            _ => {}
        }
        let record = AccountRecord::from(kind.clone());
        self.records.insert(record.key(), record);
        self.accounts.put(kind);
        Ok(())
    }

    fn log(&mut self, action: &str, subject: String, (account, user): (&str, &str), settings: &[&Term]) {
        self.transactions.push(Transaction {
            time: self.now,
            action: action.to_owned(),
            actor: self.caller.user_name.clone(),
            subject,
            settings: settings.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "),
            account: account.to_owned(),
            user: user.to_owned(),
        });
    }

    fn say(&mut self, line: impl Display) {
        match self.lines.len() {
            ..MAX_LINES => self.lines.push(format!(" {line}")),
            MAX_LINES => self.lines.push(" (and more)".to_owned()),
            _ => {}
        }
    }

    /// Says nothing if there are no items.
    fn list(&mut self, heading: &str, items: impl IntoIterator<Item = impl Display>) {
        for (position, item) in items.into_iter().enumerate() {
            if position == 0 {
                self.say(heading);
            }
            self.say(format_args!(" {item}"));
        }
    }

    fn say_if_idle(&mut self, line: &str) {
        if self.transactions.is_empty() {
            self.say(line);
        }
    }

    fn conditions(&self, terms: &Terms, name: Key, is_allowed: impl Fn(Key) -> bool) -> Outcome<Conditions> {
        if let Some(term) = terms.0.iter().find(|term| term.key != Key::Name && !is_allowed(term.key)) {
            return Err(refusal(format_args!("Unknown condition: {term}"), "use the keyword `set` to change a value"));
        }
        let conditions = Conditions::new(&terms.0, name);
        conditions.check(&self.accounts).map_err(|invalid| refusal("Unknown condition", invalid.0))?;
        Ok(conditions)
    }

    fn require_power_over(&self, account: &str) -> Outcome {
        let who = || format!("only an operator or a coordinator of {account} may do that");
        if self.caller.governs(account) { Ok(()) } else { Err(denied(who())) }
    }

    fn require_operator(&self, deed: &str) -> Outcome {
        if self.caller.is_operator() { Ok(()) } else { Err(denied(format!("only an operator may {deed}"))) }
    }

    fn require_admin(&self, deed: &str) -> Outcome {
        if self.caller.is_admin { Ok(()) } else { Err(denied(format!("only an administrator may {deed}"))) }
    }

    /// Keeps a user with no powers from learning what exists by trying to change it.
    fn require_some_power(&self) -> Outcome {
        if self.caller.coordinated.is_empty() { self.require_operator("do that, or a coordinator") } else { Ok(()) }
    }
}

impl Terms {
    fn read(words: &[String]) -> Outcome<Self> {
        let read = |word: &String| {
            let term = Term::parse(word).ok_or_else(|| refusal(format_args!("Unknown option: {word}"), ""))?;
            let is_text = matches!(term.key, Key::Description | Key::Organization | Key::Comment);
            let limit = if is_text { MAX_TEXT_BYTES } else { MAX_VALUE_BYTES };
            if term.value.len() > limit || term.value.contains(char::is_control) {
                let phrase = format_args!("Invalid value for {}", term.key.name());
                return Err(refusal(phrase, format!("a value is one line of at most {limit} bytes")));
            }
            Ok(term)
        };
        words.iter().map(read).collect::<Outcome<_>>().map(Self)
    }

    fn allow(&self, keys: &[Key], others: fn(Key) -> bool) -> Outcome {
        match self.0.iter().find(|term| !keys.contains(&term.key) && !others(term.key)) {
            Some(term) => Err(refusal(
                format_args!("Unknown option: {term}"),
                "it cannot be set here; use the keyword `where` for a condition",
            )),
            None => Ok(()),
        }
    }

    fn having(&self, is_wanted: impl Fn(Key) -> bool) -> Vec<&Term> {
        self.0.iter().filter(|term| is_wanted(term.key)).collect()
    }

    fn last(&self, key: Key) -> Option<&Term> {
        self.0.iter().rfind(|term| term.key == key)
    }

    fn lowered(&self, key: Key) -> Option<String> {
        self.last(key).map(|term| term.value.to_lowercase())
    }

    /// In the order given, each once.
    fn names(&self, key: Key) -> Vec<String> {
        self.names_of(&[key])
    }

    fn names_of(&self, keys: &[Key]) -> Vec<String> {
        let mut seen = BTreeSet::new();
        let names = self.0.iter().filter(|term| keys.contains(&term.key)).flat_map(Term::names);
        names.filter(|name| seen.insert(name.clone())).collect()
    }

    /// The names of what is to be added.
    fn new_names(&self, key: Key, what: &str) -> Outcome<Vec<String>> {
        let names = self.names_of(&[Key::Name, key]);
        if names.is_empty() {
            return Err(refusal(format_args!("Need name of {what} to add."), ""));
        }
        names.iter().try_for_each(|name| check_name(name)).map(|()| names)
    }

    fn raw_usage(&self) -> Outcome<Option<u64>> {
        let read = |term: &Term| term.value.parse().map_err(|_| invalid(term, Invalid("give a whole number".into())));
        self.last(Key::RawUsage).map(read).transpose()
    }
}

/// Refuses what a list, a dump or `-P` could not hold.
fn check_name(name: &str) -> Outcome {
    let is_odd = |letter: char| ",|'\"=".contains(letter);
    if name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains(is_odd) || name.starts_with(['+', '-', '*']) {
        let rule =
            format!("a name has up to {MAX_NAME_BYTES} bytes, none of , | ' \" =, and starts with none of + - *");
        return Err(refusal(format_args!("Invalid name {name:?}"), rule));
    }
    Ok(())
}

pub(super) fn refusal(phrase: impl Display, detail: impl Into<String>) -> Failure {
    Failure { phrase: phrase.to_string(), ..Code::Other.because(detail) }
}

fn denied(detail: impl Into<String>) -> Failure {
    Failure {
        phrase: format!("Error with request: {}", Code::AccessDenied.phrase()),
        ..Code::AccessDenied.because(detail)
    }
}

fn invalid(term: &Term, why: Invalid) -> Failure {
    refusal(format_args!("Invalid value for {} ({})", term.key.name(), term.value), why.0)
}
