//! Finding the cluster's directory, even in an empty environment.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io, iter};

use drover_model::{Code, Failure};
use drover_wire::ClusterDir;

const MAX_LINKS: usize = 8;

pub fn cluster() -> Result<ClusterDir, Failure> {
    let program = || Path::new(OsStr::from_bytes(rustix::param::linux_execfn().to_bytes()));
    if let Some(directory) = ClusterDir::from_environment().or_else(|| around_program(program())) {
        return Ok(directory);
    }
    let own = ClusterDir::of_user(env::home_dir).filter(|own| own.run().is_dir());
    let system = || Some(ClusterDir::new(ClusterDir::SYSTEM)).filter(|system| system.root().is_dir());
    // A private cluster that was stopped must not hide the site's.
    let found = match own {
        Some(own) if sockets(&own).next().is_some() => Some(own),
        stopped => system().or(stopped),
    };
    found.ok_or_else(|| {
        Code::Unreachable.because("there is no cluster here. Start one with `drover up`, or set DROVER_DIR to one")
    })
}

/// Connects to the controller, or else to any agent. The error is the controller's.
pub fn any_daemon<T>(directory: &ClusterDir, connect: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    let controller = directory.socket("controller");
    connect(&controller).or_else(|error| {
        let mut others = sockets(directory).filter(|path| *path != controller).chain([directory.spare_socket()]);
        others.find_map(|path| connect(&path).ok()).ok_or(error)
    })
}

/// The sockets of the daemons in `directory`, live or not.
pub fn sockets(directory: &ClusterDir) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(directory.run()).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|extension| extension == "sock"))
}

/// The cluster in whose `bin` lies `program`, or a link on the way from it to the binary.
fn around_program(program: &Path) -> Option<ClusterDir> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    iter::successors(std::path::absolute(program).ok(), follow).take(MAX_LINKS).find_map(|path| {
        let bin = path.parent()?;
        let directory = ClusterDir::new(bin.parent()?);
        // /bin lies beside a /run too.
        let is_cluster = || directory.run().is_dir() && (directory.nodes().is_dir() || directory.authority().is_dir());
        (directory.bin() == bin && is_cluster()).then_some(directory)
    })
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_program_belongs_to_the_cluster_whose_link_started_it() {
        let top = tempfile::tempdir().unwrap();
        let at = |path: &str| top.path().join(path);
        for folder in ["cluster/bin", "cluster/run", "cluster/nodes", "usr/bin", "usr/run"] {
            fs::create_dir_all(at(folder)).unwrap();
        }
        symlink(at("usr/bin/drover"), at("cluster/bin/squeue")).unwrap();
        symlink("../../cluster/bin/squeue", at("usr/bin/linked")).unwrap();
        symlink("loop", at("usr/bin/loop")).unwrap();
        for (program, found) in
            [("cluster/bin/squeue", true), ("usr/bin/linked", true), ("usr/bin/drover", false), ("usr/bin/loop", false)]
        {
            let root = around_program(&at(program)).map(|directory| directory.root().canonicalize().unwrap());
            assert_eq!(root, found.then(|| at("cluster").canonicalize().unwrap()), "{program}");
        }
    }
}
