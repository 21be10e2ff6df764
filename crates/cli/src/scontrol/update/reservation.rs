//! The keys of a reservation.

use drover_model::Reservation;
use drover_model::text::time::{self, Direction};
use drover_model::text::{Invalid, licenses, size};
use drover_wire::command::{Edit, EditReservation, LicenseList, ListEdit};

use super::{aborted, invalid_value, look_up, number};
use crate::common::{Clock, Error, Result};
use crate::scontrol::words::{Keyword, Pair};

type Reader = fn(&mut EditReservation, Given) -> Result<(), Invalid>;

#[derive(Clone, Copy)]
struct Given<'a> {
    text: &'a str,
    sign: Option<char>,
    clock: &'a Clock,
}

const KEYS: &[Keyword<Reader>] = &[
    ("ReservationName", 3, |edit, given| put(&mut edit.name, Ok(given.text.to_owned()))),
    ("Accounts", 1, |edit, given| put(&mut edit.accounts, Ok(given.list(split(&given.text.to_lowercase()))))),
    ("Comment", 3, |edit, given| put(&mut edit.comment, Ok(Some(given.text.to_owned())))),
    ("CoreCnt", 5, |edit, given| put(&mut edit.core_counts, given.text.split(',').map(count).collect())),
    ("CoreCount", 6, |edit, given| put(&mut edit.core_counts, given.text.split(',').map(count).collect())),
    ("Duration", 1, duration),
    ("EndTime", 1, |edit, given| put(&mut edit.end, given.time())),
    ("Features", 2, |edit, given| put(&mut edit.features, Ok(Some(given.text.to_owned())))),
    ("Flags", 2, flags),
    ("Groups", 1, |edit, given| put(&mut edit.groups, Ok(given.list(groups(given.text)?)))),
    ("Licenses", 1, |edit, given| reserve_licenses(edit, given.text)),
    ("NodeCnt", 5, |edit, given| put(&mut edit.node_count, count(given.text).map(Some))),
    ("NodeCount", 6, |edit, given| put(&mut edit.node_count, count(given.text).map(Some))),
    ("Nodes", 4, |edit, given| put(&mut edit.nodes, Ok(given.list(hosts(given.text)?)))),
    ("PartitionName", 1, |edit, given| put(&mut edit.partition, Ok(Some(given.text.to_owned())))),
    ("QOS", 1, |edit, given| put(&mut edit.qos, Ok(given.list(split(&given.text.to_lowercase()))))),
    ("StartTime", 2, |edit, given| put(&mut edit.start, given.time())),
    ("TRES", 1, tres),
    ("Users", 1, |edit, given| put(&mut edit.users, Ok(given.list(users(given.text)?)))),
];

const SIGNED: &[&str] = &["Accounts", "Duration", "Flags", "Groups", "Nodes", "QOS", "Users"];

pub fn read(edit: Edit, pairs: &[Pair], clock: &Clock) -> Result<EditReservation> {
    let mut request = EditReservation { edit: edit.into(), ..EditReservation::default() };
    // `create reservation` may stand alone, ahead of the keys.
    for &pair in pairs.iter().skip_while(|pair| edit == Edit::Create && pair.value.is_none()) {
        if edit == Edit::Update && pair.key.eq_ignore_ascii_case("Skip") && pair.value.is_none() {
            request.skip = true;
            continue;
        }
        let (name, reader, text) = look_up(KEYS, SIGNED, pair)?;
        if edit == Edit::Delete && name != "ReservationName" {
            return Err(aborted(format_args!("Invalid input: {pair}"), "delete takes only the reservation's name"));
        }
        reader(&mut request, Given { text, sign: pair.sign, clock }).map_err(|why| invalid_value(name, text, why))?;
    }
    if request.skip && pairs.len() > 2 {
        return Err(aborted(format_args!("Invalid input: Skip"), "Skip takes only the reservation's name beside it"));
    }
    if edit == Edit::Create {
        check_complete(&request)?;
    }
    Ok(request)
}

fn check_complete(edit: &EditReservation) -> Result {
    let missing = if edit.start.is_none() {
        ("A start time must be given.", "add StartTime=now, or a time")
    } else if edit.end.is_none() && edit.duration_minutes.is_none() {
        ("An end time or duration must be given.", "add Duration= or EndTime=")
    } else if [&edit.users, &edit.groups, &edit.accounts, &edit.qos].iter().all(|list| list.is_none()) {
        ("Either Users/Groups, Accounts and/or QOS must be specified.", "say whom the reservation is for")
    } else {
        return Ok(());
    };
    Err(Error::new(format_args!("{}  No reservation created.", missing.0), missing.1))
}

impl Given<'_> {
    fn time(self) -> Result<Option<i64>, Invalid> {
        self.clock.parse(self.text, Direction::Future).map(Some)
    }

    fn list(self, names: Vec<String>) -> Option<ListEdit> {
        Some(match self.sign {
            Some('-') => ListEdit { removed: names, ..ListEdit::default() },
            sign => ListEdit { replaces: sign.is_none(), added: names, ..ListEdit::default() },
        })
    }
}

fn put<T>(field: &mut T, value: Result<T, Invalid>) -> Result<(), Invalid> {
    value.map(|value| *field = value)
}

fn split(text: &str) -> Vec<String> {
    text.split(',').filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

fn count(text: &str) -> Result<u32, Invalid> {
    number(&size::parse_count(text)?.to_string())
}

fn hosts(text: &str) -> Result<Vec<String>, Invalid> {
    drover_hostlist::expand(text).map_err(|error| Invalid(error.to_string()))
}

/// Looks each name up, keeping the "-" that refuses it.
fn known(text: &str, kind: &str, look_up: impl Fn(&str) -> Option<String>) -> Result<Vec<String>, Invalid> {
    let each = |typed: String| {
        let (sign, name) = typed.split_at(usize::from(typed.starts_with('-')));
        look_up(name).map(|name| format!("{sign}{name}")).ok_or_else(|| Invalid(format!("there is no {kind} {name:?}")))
    };
    split(text).into_iter().map(each).collect()
}

fn users(text: &str) -> Result<Vec<String>, Invalid> {
    use drover_sys::users::{by_name, by_uid};
    known(text, "user", |name| by_name(name).or_else(|| by_uid(name.parse().ok()?)).map(|user| user.name))
}

fn groups(text: &str) -> Result<Vec<String>, Invalid> {
    use drover_sys::users::{group_id, group_name};
    known(text, "group", |name| group_name(group_id(name).or_else(|| name.parse().ok())?))
}

fn duration(edit: &mut EditReservation, given: Given) -> Result<(), Invalid> {
    let minutes = time::parse_limit(given.text)?;
    let Some(sign) = given.sign else { return put(&mut edit.duration_minutes, Ok(Some(minutes))) };
    let change: i32 = number(&minutes.to_string())?;
    put(&mut edit.duration_change, Ok(if sign == '-' { -change } else { change }))
}

/// Flags are added to those that it has, unless they come with a "-".
fn flags(edit: &mut EditReservation, given: Given) -> Result<(), Invalid> {
    let change = edit.flags.get_or_insert_default();
    for word in split(&given.text.to_uppercase()) {
        let (flag, value) = word.split_once('=').map_or((word.as_str(), None), |(flag, value)| (flag, Some(value)));
        let list =
            if flag.starts_with('-') || given.sign == Some('-') { &mut change.removed } else { &mut change.added };
        let typed = match flag.trim_start_matches(['+', '-']) {
            "MAINTENANCE" => "MAINT",
            "LICENSE_ONLY" => "ANY_NODES",
            "STATIC_ALLOC" => "STATIC",
            typed => typed,
        };
        let known = Reservation::FLAGS.into_iter().find(|flag| typed.len() > 1 && flag.starts_with(typed));
        let unknown =
            || Invalid(format!("Drover does not honour {typed:?}; its flags are {}", Reservation::FLAGS.join(", ")));
        list.push(known.ok_or_else(unknown)?.to_owned());
        if let Some(seconds) = value.map(time::parse_seconds).transpose()?.flatten() {
            edit.idle_seconds = Some(number(&seconds.to_string())?);
        }
    }
    Ok(())
}

fn reserve_licenses(edit: &mut EditReservation, text: &str) -> Result<(), Invalid> {
    let LicenseList { licenses: list } = edit.licenses.get_or_insert_default();
    list.extend(licenses::parse(text)?);
    Ok(())
}

fn tres(edit: &mut EditReservation, given: Given) -> Result<(), Invalid> {
    for item in split(given.text) {
        match item.split_once('=').unwrap_or((&item, "")) {
            ("cpu", amount) => edit.core_counts = vec![count(amount)?],
            ("node", amount) => edit.node_count = Some(count(amount)?),
            (name, amount) if name.starts_with("license/") => {
                reserve_licenses(edit, &format!("{}:{amount}", &name[8..]))?
            }
            (name, _) => return Err(Invalid(format!("Drover reserves cpu, node and license/NAME, but not {name:?}"))),
        }
    }
    Ok(())
}
