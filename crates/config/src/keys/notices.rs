//! The keys about completion records, mail and archives.

use drover_model::text::time::parse_age;

use super::Rule::{Judge, Read};
use super::{Rows, set, turns_off, why};
use crate::Verdict::{self, Honoured, NotNeeded, NotSupported};
use crate::text::value::{Parsed, yes_no};
use crate::{Completion, Config};

pub const ROWS: Rows<Config> = &[
    ("JobCompType", Judge(completion)),
    ("JobCompLoc", Read(|c, v| set(&mut c.notices.completion_path, Ok(v.to_owned())))),
    (
        "PurgeJobAfter",
        Read(|c, v| set(&mut c.archive.purge_after_seconds, parse_age(v).map(Some).map_err(|why| why.0))),
    ),
    ("ArchiveJobs", Read(|c, v| set(&mut c.archive.archives_jobs, yes_no(v)))),
    ("ArchiveDir", Read(|c, v| set(&mut c.archive.folder, Ok(Some(v.to_owned()))))),
    ("MailProg", Read(|c, v| set(&mut c.notices.mail_program, Ok(Some(v.to_owned()))))),
    ("MailDomain", Read(|c, v| set(&mut c.notices.mail_domain, Ok(v.to_owned())))),
];

fn completion(config: &mut Config, value: &str) -> Parsed<Verdict> {
    config.notices.completion = match value.to_lowercase().rsplit('/').next() {
        Some("filetxt") => Some(Completion::Log),
        Some("script") => Some(Completion::Script),
        _ if turns_off(value) => return Ok(NotNeeded(why::TURNED_OFF)),
        _ => return Ok(NotSupported("ended jobs are only in sacct; jobcomp/filetxt and jobcomp/script work")),
    };
    Ok(Honoured)
}
