//! `sacctmgr archive dump` and `archive load`.

use drover_client::{Client, unexpected_reply};
use drover_model::ArchivedJob;
use drover_model::text::time::parse_age;
use drover_wire::PAGE_BYTES;
use drover_wire::command::{ArchivePage, PurgeJobs, reply, request};
use prost::Message;

use crate::common::{Console, Error, Result};
use crate::scontrol::words::{Pair, abbreviates};

pub fn run(console: &mut Console, words: &[String]) -> Result {
    let (verb, pairs) = (words.first().map_or("", String::as_str), words.iter().skip(1).map(|word| Pair::of(word)));
    let misuse = || {
        Error::new(
            "Invalid archive command",
            "write `archive dump [PurgeJobAfter=30days] [Jobs]` or `archive load File=PATH`",
        )
    };
    if abbreviates(verb, "dump", 1) {
        let mut purge = PurgeJobs::default();
        for Pair { key, value, .. } in pairs {
            match value {
                Some(age) if abbreviates(key, "PurgeJobAfter", 6) => {
                    purge.age_seconds =
                        Some(parse_age(age).map_err(|why| Error::new("Bad value for PurgeJobAfter", why))?);
                }
                None if abbreviates(key, "Jobs", 1) || abbreviates(key, "Steps", 2) => purge.archives = true,
                _ => return Err(misuse()),
            }
        }
        return print(console, &Client::find()?, request::Body::PurgeJobs(purge));
    }
    match pairs.collect::<Vec<_>>()[..] {
        [Pair { key, value, .. }]
            if abbreviates(verb, "load", 1) && (value.is_none() || abbreviates(key, "File", 1)) =>
        {
            load(console, value.unwrap_or(key))
        }
        _ => Err(misuse()),
    }
}

fn print(console: &mut Console, client: &Client, body: request::Body) -> Result {
    let Some(reply::Body::Lines(lines)) = client.call(body)?.body else { return Err(unexpected_reply().into()) };
    lines.names.iter().for_each(|line| writeln!(console, "{line}"));
    Ok(())
}

/// The file is read here, as the caller.
fn load(console: &mut Console, path: &str) -> Result {
    let unreadable =
        |cause: &dyn std::fmt::Display| Error::new(format_args!("Problem loading archive file {path}"), cause);
    let (bytes, client) = (std::fs::read(path).map_err(|error| unreadable(&error))?, Client::find()?);
    let (mut rest, mut loaded) = (&bytes[..], 0);
    while !rest.is_empty() {
        let (mut page, start) = (ArchivePage::default(), rest.len());
        while !rest.is_empty() && start - rest.len() < PAGE_BYTES {
            let job = ArchivedJob::decode_length_delimited(&mut rest);
            page.jobs.push(
                job.map_err(|_| unreadable(&format_args!("it is damaged after {loaded} jobs, or is not Drover's")))?,
            );
        }
        let Some(reply::Body::Acted(acted)) = client.call(request::Body::LoadArchive(page))?.body else {
            return Err(unexpected_reply().into());
        };
        loaded += acted.changed;
    }
    writeln!(console, "{loaded} jobs loaded");
    Ok(())
}
