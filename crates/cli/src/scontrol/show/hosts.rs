//! Expanding and folding host lists, which need no cluster.

use std::env;
use std::fs::File;
use std::io::{self, Read};

use crate::common::{Error, Result, read_at_most};
use crate::scontrol::session::Session;

const MAX_FILE_BYTES: usize = 64 << 20;

pub fn expand(session: &mut Session, list: Option<&str>) -> Result {
    let of_job = || ["SLURM_JOB_NODELIST", "SLURM_NODELIST"].into_iter().find_map(|name| env::var(name).ok());
    let Some(list) = list.map(str::to_owned).or_else(of_job) else {
        // Slurm exits with 0 here, and scripts that also run outside jobs rely on it.
        return Err(Error::new("host list is empty", "outside a job, give a list such as n[1-4]").code(0));
    };
    names_in(&list)?.iter().for_each(|name| writeln!(session.console, "{name}"));
    Ok(())
}

pub fn fold(session: &mut Session, source: Option<&str>, sorted: bool) -> Result {
    let unreadable = |path: &str, cause| Error::new(format_args!("Can not open {path}"), cause).bare();
    let list = match source {
        None => return Err(Error::new("invalid encode argument", "give names, /FILE, or - for standard input").bare()),
        Some("-") => read_list(io::stdin()).map_err(|cause| unreadable("standard input", cause))?,
        Some(path) if path.starts_with('/') => {
            File::open(path).and_then(read_list).map_err(|cause| unreadable(path, cause))?
        }
        Some(list) => list.to_owned(),
    };
    let names = names_in(&list)?;
    let names = names.iter().map(String::as_str);
    let folded = if sorted { drover_hostlist::fold_sorted(names) } else { drover_hostlist::fold(names) };
    writeln!(session.console, "{folded}");
    Ok(())
}

pub fn names_in(list: &str) -> Result<Vec<String>> {
    drover_hostlist::expand(list).map_err(|why| Error::new(format_args!("Invalid hostlist: {list:.200}"), why).bare())
}

fn read_list(source: impl Read) -> io::Result<String> {
    let text = read_at_most(source, MAX_FILE_BYTES)?;
    Ok(String::from_utf8_lossy(&text).split_whitespace().collect::<Vec<_>>().join(","))
}
