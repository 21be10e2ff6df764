//! Lists of nodes that are kept in files.

use crate::common::{Error, Result, read_at_most};

const MAX_FILE_BYTES: usize = 4 << 20;
const MAX_HOSTS: usize = 1 << 20;

/// A hostlist as it is, or the hosts of the file that it names if it has a `/`.
pub fn read_hosts(text: &str) -> Result<String> {
    if text.contains('/') { read_host_file(text) } else { Ok(text.to_owned()) }
}

/// Keeps order and repeats, which `--distribution=arbitrary` needs. `n1*3` is three mentions of `n1`.
pub(super) fn read_host_file(path: &str) -> Result<String> {
    let unusable = |why: String| Error::new(format_args!("error opening file {path}"), why);
    let bytes = std::fs::File::open(path).and_then(|file| read_at_most(file, MAX_FILE_BYTES));
    let bytes = bytes.map_err(|error| unusable(format!("{error}; a list of nodes with a / in it names a file")))?;
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.trim_start_matches('\u{feff}').lines().filter_map(|line| line.split('#').next());
    let mut hosts = Vec::new();
    for word in lines.flat_map(str::split_whitespace) {
        let (list, times) = word.rsplit_once('*').unwrap_or((word, "1"));
        let names = drover_hostlist::expand(list.trim_matches(',')).map_err(|error| unusable(error.to_string()))?;
        let times: usize = times.parse().map_err(|_| unusable(format!("{word:?} is not like n1 or n1*3")))?;
        if names.len().saturating_mul(times) > MAX_HOSTS - hosts.len() {
            return Err(unusable(format!("it names over {MAX_HOSTS} hosts")));
        }
        hosts.extend(names.into_iter().flat_map(|name| std::iter::repeat_n(name, times)));
    }
    if hosts.is_empty() {
        return Err(unusable("it names no nodes; write one on each line".to_owned()));
    }
    Ok(drover_hostlist::fold(hosts.iter().map(String::as_str)))
}
