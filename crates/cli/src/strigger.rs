//! `strigger`: sets, lists and clears the programs that run when something happens.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use drover_client::{Client, unexpected_reply};
use drover_getopt::{Opt, Order, Table};
use drover_model::Trigger;
use drover_wire::command::{ClearTriggers, Empty, reply, request};

use crate::common::{Console, Error, Names, Result, check_clusters, read_options, run, uid_named};

#[derive(Clone, Copy, PartialEq)]
pub enum Key {
    Set,
    Get,
    Clear,
    Event(&'static str),
    Node,
    Job,
    Id,
    User,
    Offset,
    Program,
    Flags,
    NoHeader,
    Quiet,
    Clusters,
}

const NO_DAEMON_EVENTS: &str = "only nodes, jobs and the configuration are watched";

pub const TABLE: Table<Key> = Table {
    command: "strigger",
    operands: "",
    about: "Runs a program on the controller's machine when something happens to a node or a job.",
    order: Order::Permute,
    sections: &[
        (
            "Options",
            &[
                Opt::flag(Key::Set, "set", "add a trigger"),
                Opt::flag(Key::Get, "get", "list triggers"),
                Opt::flag(Key::Clear, "clear", "remove the triggers that --id, --jobid or --user names"),
                Opt::flag(Key::Node, "node", "watch these nodes, or all").optionally_taking("NAMES").short('n'),
                Opt::value(Key::Job, "jobid", "ID", "watch this job, or its nodes").short('j'),
                Opt::value(Key::Id, "id", "ID", "this trigger").short('i'),
                Opt::value(Key::User, "user", "USER", "this user's triggers"),
                Opt::value(Key::Offset, "offset", "SECONDS", "run this long after the event").short('o'),
                Opt::value(Key::Program, "program", "PATH", "the program, with any arguments").short('p'),
                Opt::value(Key::Flags, "flags", "PERM", "keep the trigger once it has run"),
                Opt::flag(Key::NoHeader, "noheader", "print no heading").short('N'),
                Opt::flag(Key::Quiet, "quiet", "say nothing if there is nothing to clear").short('Q'),
                Opt::value(Key::Clusters, "clusters", "NAME", "this cluster").short('M'),
                Opt::ignored("verbose", "there is nothing more to tell").short('v'),
                Opt::HELP,
                Opt::USAGE,
                Opt::VERSION,
            ],
        ),
        (
            "Events",
            &[
                Opt::flag(Key::Event("down"), "down", "a node goes down").short('d'),
                Opt::flag(Key::Event("up"), "up", "a node is no longer down").short('u'),
                Opt::flag(Key::Event("draining"), "draining", "a node begins to drain"),
                Opt::flag(Key::Event("drained"), "drained", "a draining node has no jobs left").short('D'),
                Opt::flag(Key::Event("fail"), "fail", "a node is marked as failing").short('F'),
                Opt::flag(Key::Event("resume"), "resume", "a node returns to service").short('R'),
                Opt::flag(Key::Event("fini"), "fini", "the job ends").short('f'),
                Opt::flag(Key::Event("time"), "time", "the job reaches its time limit").short('t'),
                Opt::flag(Key::Event("reconfig"), "reconfig", "the configuration is read again").short('r'),
                Opt::flag(Key::Event("idle"), "idle", "a node has been idle for --offset").short('I'),
                Opt::refused("primary_slurmctld_resumed_operation", NO_DAEMON_EVENTS).short('A'),
                Opt::refused("primary_slurmctld_resumed_control", NO_DAEMON_EVENTS).short('b'),
                Opt::refused("primary_slurmctld_acct_buffer_full", NO_DAEMON_EVENTS).short('e'),
                Opt::refused("primary_slurmdbd_resumed_operation", NO_DAEMON_EVENTS).short('G'),
                Opt::refused("primary_database_resumed_operation", NO_DAEMON_EVENTS).short('H'),
                Opt::refused("backup_slurmctld_resumed_operation", NO_DAEMON_EVENTS).short('c'),
                Opt::refused("backup_slurmctld_assumed_control", NO_DAEMON_EVENTS).short('C'),
                Opt::refused("burst_buffer", NO_DAEMON_EVENTS),
                Opt::refused("primary_slurmctld_failure", NO_DAEMON_EVENTS).short('a'),
                Opt::refused("primary_slurmdbd_failure", NO_DAEMON_EVENTS).short('g'),
                Opt::refused("primary_database_failure", NO_DAEMON_EVENTS).short('h'),
                Opt::refused("backup_slurmctld_failure", NO_DAEMON_EVENTS).short('B'),
            ],
        ),
    ],
};

pub fn main(words: Vec<OsString>) -> ExitCode {
    run("strigger", |console| obey(words, console))
}

fn obey(words: Vec<OsString>, console: &mut Console) -> Result {
    let (choices, _) = read_options(&TABLE, words, console)?;
    let (client, mut trigger, mut which) = (Client::find()?, Trigger::default(), ClearTriggers::default());
    for (key, given) in &choices {
        let text = given.text();
        let invalid =
            || Error::new(format_args!("Invalid value {text:?} for {}", given.option.name()), "see strigger --help");
        match key {
            Key::Event(event) => trigger.events.push((*event).to_owned()),
            Key::Node => trigger.nodes = text.to_string(),
            Key::Job => which.job = Some(text.parse().map_err(|_| invalid())?),
            Key::Id => which.id = Some(text.parse().map_err(|_| invalid())?),
            Key::User => which.uid = Some(uid_named(&text).ok_or_else(invalid)?),
            Key::Offset => trigger.offset_seconds = text.parse().map_err(|_| invalid())?,
            Key::Program => trigger.program = text.to_string(),
            Key::Flags if text.eq_ignore_ascii_case("perm") => trigger.permanent = true,
            Key::Flags => return Err(invalid()),
            Key::Clusters => drop(check_clusters(&client, &text)?),
            Key::Set | Key::Get | Key::Clear | Key::NoHeader | Key::Quiet => {}
        }
    }
    let has = |wanted: Key| choices.iter().any(|(key, _)| *key == wanted);
    match [Key::Set, Key::Get, Key::Clear].map(has) {
        [true, false, false] => set(&client, Trigger { job: which.job, ..trigger }),
        [false, true, false] => list(&client, &trigger, which, !has(Key::NoHeader), console),
        [false, false, true] if which == ClearTriggers::default() => {
            Err(Error::new("You must specify a --id, --jobid, or --user to clear", ""))
        }
        [false, false, true] => match client.call(request::Body::ClearTriggers(which)) {
            Err(failure) if !has(Key::Quiet) => Err(Error::during("slurm_clear_trigger", failure).bare()),
            _ => Ok(()),
        },
        _ => Err(Error::new("You must use exactly one of the following options: --set, --get or --clear", "")),
    }
}

fn set(client: &Client, trigger: Trigger) -> Result {
    let path = Path::new(trigger.program.split_whitespace().next().unwrap_or_default());
    if !path.is_absolute() || !path.is_file() {
        return Err(Error::new("Invalid --program value", "give the absolute path of a program that exists"));
    }
    if trigger.job.is_none() && trigger.events.iter().any(|event| matches!(event.as_str(), "fini" | "time")) {
        return Err(Error::new("You must specify a --jobid value", "--fini and --time are events of a job"));
    }
    client
        .call(request::Body::SetTrigger(trigger))
        .map(drop)
        .map_err(|failure| Error::during("slurm_set_trigger", failure).bare())
}

fn list(client: &Client, like: &Trigger, which: ClearTriggers, has_header: bool, console: &mut Console) -> Result {
    let Some(reply::Body::Triggers(all)) = client.call(request::Body::Triggers(Empty {}))?.body else {
        return Err(unexpected_reply().into());
    };
    let is_like = |it: &&Trigger| {
        it.is_named_by(which.id, which.job, which.uid)
            && (like.nodes.is_empty() || like.nodes == it.nodes)
            && like.events.iter().all(|event| it.events.contains(event))
    };
    let mut line = |[id, kind, resource, events, offset, user, flags, program]: [&str; 8]| {
        writeln!(console, "{id:>7} {kind:<9} {resource:>7} {events:<35} {offset:>6} {user:<8} {flags:<5} {program}");
    };
    let names = Names::default();
    for (position, it) in all.triggers.iter().filter(is_like).enumerate() {
        if position == 0 && has_header {
            line(["TRIG_ID", "RES_TYPE", "RES_ID", "TYPE", "OFFSET", "USER", "FLAGS", "PROGRAM"]);
        }
        let nodes = if it.nodes.is_empty() { "*" } else { &it.nodes };
        let (kind, resource) = it.job.map_or(("node", nodes.to_owned()), |job| ("job", job.to_string()));
        let (id, offset, flags) =
            (it.id.to_string(), it.offset_seconds.to_string(), if it.permanent { "PERM" } else { "" });
        line([&id, kind, &resource, &it.events.join(","), &offset, &names.user(it.uid), flags, &it.program]);
    }
    Ok(())
}
