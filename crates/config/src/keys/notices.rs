//! The keys about completion records and mail.

use super::Rule::{Judge, Read};
use super::{Rows, set, turns_off, why};
use crate::Verdict::{self, Honoured, NotNeeded, NotSupported};
use crate::text::value::Parsed;
use crate::{Completion, Config};

pub const ROWS: Rows<Config> = &[
    ("JobCompType", Judge(completion)),
    ("JobCompLoc", Read(|c, v| set(&mut c.notices.completion_path, Ok(v.to_owned())))),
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
