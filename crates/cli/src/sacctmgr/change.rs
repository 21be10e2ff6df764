//! `add`, `modify` and `delete`: the controller says what would change, and the user agrees to it.

use std::io::{self, IsTerminal};

use drover_client::{Client, unexpected_reply};
use drover_model::accounts::{Key, spelt};
use drover_wire::command::{AccountEdit, AccountsEdited, EditAccounts, Entity, Verb, reply, request};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::clauses::{Clauses, terms};
use super::{Session, complaint, jobs};
use crate::common::{self, Error, Result};

const SECONDS_TO_DECIDE: i64 = 30;

#[derive(Clone, Copy)]
enum Subject {
    Record(Entity),
    Job,
    Unsupported(&'static str),
}

const SUBJECTS: &[(&str, usize, Subject)] = &[
    ("accounts acct", 1, Subject::Record(Entity::Account)),
    ("clusters", 2, Subject::Record(Entity::Cluster)),
    ("coordinators", 2, Subject::Record(Entity::Coordinator)),
    ("qos", 1, Subject::Record(Entity::Qos)),
    ("users", 1, Subject::Record(Entity::User)),
    ("wckeys", 1, Subject::Record(Entity::Wckey)),
    ("jobs", 1, Subject::Job),
    ("federations", 1, Subject::Unsupported("a cluster is in no federation")),
    ("resources", 1, Subject::Unsupported("licences are declared with Licenses in slurm.conf")),
];

pub fn run(session: &mut Session, verb: Verb, entity: &str, words: &[String]) -> Result {
    let clauses = Clauses::of_change(words);
    match (verb, spelt(SUBJECTS.iter().copied(), entity)) {
        (Verb::Modify, Some(Subject::Job)) => jobs::amend(session, &clauses),
        (_, Some(Subject::Unsupported(why))) => Err(Error::new(format_args!("{entity} is not supported"), why)),
        (Verb::Modify, Some(Subject::Record(Entity::Coordinator | Entity::Wckey))) | (_, Some(Subject::Job) | None) => {
            let (name, choices) = match verb {
                Verb::Add => ("add", "account, coordinator, qos, user or wckey"),
                Verb::Modify => ("modify", "account, cluster, job, qos or user"),
                _ => ("delete", "account, coordinator, qos, user or wckey"),
            };
            Err(Error::new(format_args!("No valid entity in {name} command"), format_args!("name {choices}")).bare())
        }
        (_, Some(Subject::Record(entity))) => {
            let edit = edit_of(verb, entity, clauses)?;
            note_strangers(session, &edit)?;
            if verb == Verb::Modify
                && edit.conditions.is_empty()
                && entity != Entity::Cluster
                && !session.settings.immediate
            {
                writeln!(session.console, " You didn't set any conditions with 'WHERE'.");
            }
            if send(session, vec![edit])? { Ok(()) } else { Err(Error::exit(1)) }
        }
    }
}

pub(super) fn edit_of(
    verb: Verb,
    entity: Entity,
    Clauses { mut conditions, mut settings, .. }: Clauses,
) -> Result<AccountEdit> {
    match verb {
        Verb::Add => settings.splice(..0, conditions.drain(..)).for_each(drop),
        Verb::Remove if !settings.is_empty() => return Err(complaint("Unknown condition: set", "delete sets nothing")),
        _ => {}
    }
    let spell = |words: &[String], noun| {
        Ok::<_, Error>(terms(words, noun, |_| true)?.iter().map(ToString::to_string).collect())
    };
    let (conditions, settings) = (spell(&conditions, "condition")?, spell(&settings, "option")?);
    Ok(AccountEdit { verb: verb.into(), entity: entity.into(), conditions, settings, line: 0 })
}

/// A name that this machine does not know may be a slip, so it is pointed out before the user agrees.
fn note_strangers(session: &mut Session, edit: &AccountEdit) -> Result {
    if (edit.verb(), edit.entity()) == (Verb::Add, Entity::User) && !session.settings.immediate {
        let terms = terms(&edit.settings, "option", |_| true)?;
        let names = terms
            .iter()
            .filter(|term| matches!(term.key, Key::Name | Key::User))
            .flat_map(|term| term.value.split(','));
        for name in names.filter(|name| drover_sys::users::by_name(name).is_none()) {
            writeln!(session.console, " There is no uid for user '{name}'");
        }
    }
    Ok(())
}

/// Returns false if there was nothing to change.
pub fn send(session: &mut Session, edits: Vec<AccountEdit>) -> Result<bool> {
    session.require_writing()?;
    let client = Client::find()?;
    let call = |edits, preview| -> Result<AccountsEdited> {
        let reply = client.call(request::Body::EditAccounts(EditAccounts { edits, preview }));
        match reply.map_err(|failure| complaint(failure.phrase, failure.detail))?.body {
            Some(reply::Body::AccountsEdited(edited)) => Ok(edited),
            _ => Err(unexpected_reply().into()),
        }
    };
    let asks = !session.settings.immediate;
    let told = call(edits.clone(), asks)?;
    if asks || !told.changed || !session.settings.quiet {
        told.lines.iter().for_each(|line| writeln!(session.console, "{line}"));
    }
    if asks && told.changed && session.agrees()? {
        let done = call(edits, false)?;
        if done != told {
            session.console.warn("the records changed while you were deciding; this is what was done:");
            done.lines.iter().for_each(|line| writeln!(session.console, "{line}"));
        }
    }
    Ok(told.changed)
}

impl Session<'_> {
    pub fn require_writing(&self) -> Result {
        if self.settings.read_only {
            return Err(Error::new("Can't run this command in readonly mode.", "leave out --readonly").bare());
        }
        Ok(())
    }

    pub fn agrees(&mut self) -> Result<bool> {
        write!(
            self.console,
            "Would you like to commit changes? (You have {SECONDS_TO_DECIDE} seconds to decide)\n(N/y): "
        );
        self.console.flush();
        let input = io::stdin();
        // In a script of commands the answer may have been read ahead, where `poll` cannot see it.
        let is_read_ahead = self.is_dialogue && !input.is_terminal();
        let patience = Timespec { tv_sec: SECONDS_TO_DECIDE, tv_nsec: 0 };
        let is_answered = is_read_ahead
            || poll(&mut [PollFd::new(&input, PollFlags::IN)], Some(&patience)).is_ok_and(|ready| ready > 0);
        let answer = if is_answered { common::read_line()? } else { None };
        if answer.is_none() || !input.is_terminal() {
            writeln!(self.console, "{}", if is_answered { "" } else { "timeout" });
        }
        let agrees = answer.is_some_and(|answer| answer.trim_start().starts_with(['y', 'Y']));
        if !agrees {
            writeln!(self.console, " Changes Discarded");
        }
        Ok(agrees)
    }
}
