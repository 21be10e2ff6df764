//! What an administrator should hear about a cluster that has just started.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use drover_cli::common::Console;
use drover_config::{Config, Verdict};
use drover_wire::ClusterDir;

use crate::machine::daemons;
use crate::machine::shell::hint;

/// After an upgrade or a rebuild, the daemons that were left alone still run the old code.
pub fn report_other_binaries(dir: &ClusterDir, console: &mut Console) {
    let mut others = daemons::running(dir);
    others.retain(|(_, pid)| daemons::runs_another_binary(*pid));
    if !others.is_empty() {
        let (daemons, upgrade) = (daemons::describe(others.iter().map(|(name, _)| name)), hint(dir, "upgrade"));
        console.warn(format_args!("another binary runs {daemons}; `{upgrade}` changes to this one"));
    }
}

pub fn report_unsupported(config: &Config, file: &Path, console: &mut Console) {
    const NAMED: usize = 6;
    let keys = unsupported_keys(config);
    if !keys.is_empty() {
        let more = if keys.len() > NAMED { format!(" and {} more", keys.len() - NAMED) } else { String::new() };
        let named = keys[..keys.len().min(NAMED)].join(", ");
        console.warn(format_args!("not supported: {named}{more}. `drover check {}` says what follows", file.display()));
    }
}

pub fn unsupported_keys(config: &Config) -> Vec<&str> {
    let unsupported = config.findings().iter().filter(|finding| matches!(finding.verdict, Verdict::NotSupported(_)));
    unsupported.map(|finding| finding.key.as_str()).collect::<BTreeSet<_>>().into_iter().collect()
}

/// A folder on the way to the sockets or to the binary that keeps out the other users of a cluster run by root.
pub fn closed_folder(dir: &ClusterDir) -> Option<PathBuf> {
    let binary = std::env::current_exe().ok().filter(|_| drover_sys::users::own_uid() == 0)?;
    let is_closed = |path: &&Path| fs::metadata(path).is_ok_and(|found| found.mode() & 0o001 == 0);
    dir.root().ancestors().chain(binary.ancestors()).find(is_closed).map(Path::to_owned)
}
