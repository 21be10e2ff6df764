//! `scontrol token`.

use drover_client::unexpected_reply;
use drover_wire::command::{IssueToken, reply, request};

use super::session::Session;
use super::words::{Pair, abbreviates};
use crate::common::{Error, Result};

const DEFAULT_SECONDS: u32 = 1800;
const FOREVER: u32 = i32::MAX.cast_unsigned() - 1;

pub fn print(session: &mut Session, arguments: &[String]) -> Result {
    let mut asked = IssueToken { user: String::new(), seconds: DEFAULT_SECONDS };
    for word in arguments {
        let Pair { key, value, .. } = Pair::of(word);
        match value.filter(|value| !value.is_empty()) {
            Some(text) if abbreviates(key, "lifespan", 1) => asked.seconds = lifespan(text)?,
            Some(name) if abbreviates(key, "username", 1) => name.clone_into(&mut asked.user),
            _ => {
                let advice = "write lifespan=SECONDS or username=NAME";
                return Err(Error::new(format_args!("Invalid option: {word}"), advice));
            }
        }
    }
    let answer = session.call("Error fetching token", request::Body::IssueToken(asked))?;
    let Some(reply::Body::Lines(token)) = answer else { return Err(unexpected_reply().into()) };
    writeln!(session.console, "SLURM_JWT={}", token.names.concat());
    Ok(())
}

fn lifespan(text: &str) -> Result<u32> {
    if ["infinite", "unlimited"].iter().any(|word| text.eq_ignore_ascii_case(word)) {
        return Ok(FOREVER);
    }
    let invalid = || Error::new(format_args!("Invalid lifespan {text}"), "give a number of seconds, or infinite");
    text.parse().ok().filter(|seconds| *seconds > 0).ok_or_else(invalid)
}
