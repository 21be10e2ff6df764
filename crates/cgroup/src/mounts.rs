//! Where a process's cgroups are.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hierarchy {
    /// As /proc lists them; none for v2.
    pub controllers: Vec<String>,
    pub mount_point: PathBuf,
    pub own: PathBuf,
}

impl Hierarchy {
    pub fn all() -> Vec<Self> {
        Self::of("self")
    }

    pub fn of(process: impl Display) -> Vec<Self> {
        let read = |path: &str| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
        parse(&read(&format!("/proc/{process}/cgroup")), &read("/proc/self/mountinfo"))
    }

    pub fn is_v2(&self) -> bool {
        self.controllers.is_empty()
    }

    pub fn has(&self, controller: &str) -> bool {
        self.controllers.iter().any(|name| name == controller)
    }
}

fn parse(memberships: &str, mounts: &str) -> Vec<Hierarchy> {
    let hierarchy = |membership: &str| {
        let (names, own) = membership.split_once(':')?.1.split_once(':')?;
        let controllers: Vec<String> = names.split_terminator(',').map(str::to_owned).collect();
        // A later mount may hide an earlier one.
        mounts.lines().rev().find_map(|mount| {
            let (place, source) = mount.split_once(" - ")?;
            let (mut place, mut source) = (place.split(' ').skip(3), source.split(' '));
            let (root, mount_point, kind, options) = (place.next()?, place.next()?, source.next()?, source.nth(1)?);
            let is_it = match controllers.first() {
                None => kind == "cgroup2",
                Some(name) => kind == "cgroup" && options.split(',').any(|option| option == name),
            };
            // In a container, only a part of the hierarchy may be mounted.
            let below = Path::new(own).strip_prefix(root).ok().filter(|below| is_it && !below.starts_with(".."))?;
            let own = Path::new(mount_point).components().chain(below.components()).collect();
            Some(Hierarchy { controllers: controllers.clone(), mount_point: mount_point.into(), own })
        })
    };
    memberships.lines().filter_map(hierarchy).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_membership_leads_to_a_folder() {
        let mounts = "\
1 0 0:1 / /cg/cpu,cpuacct rw shared:1 - cgroup cgroup rw,cpu,cpuacct
2 0 0:2 /box /cg/memory rw - cgroup cgroup rw,memory
3 0 0:3 / /cg/unified rw - cgroup2 none rw,nsdelegate";
        for (why, membership, expected) in [
            ("v2", "0::/a.slice/b:c", Some("/cg/unified/a.slice/b:c")),
            ("two controllers in one mount", "2:cpu,cpuacct:/", Some("/cg/cpu,cpuacct")),
            ("a container's part", "4:memory:/box/in", Some("/cg/memory/in")),
            ("outside that part", "4:memory:/boxer", None),
            ("outside the namespace", "0::/../other", None),
            ("not mounted", "3:cpuset:/", None),
        ] {
            let found = parse(membership, mounts);
            assert_eq!(found.first().and_then(|hierarchy| hierarchy.own.to_str()), expected, "{why}");
        }
    }
}
