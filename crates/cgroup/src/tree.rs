//! The agent's part of each hierarchy, beneath its own cgroup, and what that can be used for.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use drover_model::{CgroupVersion, Containment};

use crate::files::{self, Fault};
use crate::mounts::Hierarchy;
use crate::{Cgroup, Device, devices, limits};

/// Under v2, a cgroup that limits its children can hold no process, so Drover's own go into this child.
pub(crate) const DAEMONS: &str = "drover.daemons";
const V1_CONTROLLERS: [&str; 5] = ["memory", "cpuset", "devices", "cpuacct", "freezer"];
const MAX_VACATING_ROUNDS: usize = 5;

/// Something that the site asks for and that this node cannot do.
#[derive(Debug)]
pub struct Shortfall {
    /// What follows from it for jobs.
    pub consequence: &'static str,
    pub fault: Fault,
    /// Root, or a delegated cgroup, would mend it.
    pub wants_privilege: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Memory,
    Cores,
    Devices,
    CpuTime,
    Tracking,
}

#[derive(Default)]
pub struct Tree {
    /// The node's cgroup in each hierarchy that is used.
    pub roots: Vec<Cgroup>,
    pub counts_swap: bool,
    pub shortfalls: Vec<Shortfall>,
}

impl Tree {
    /// Makes a cgroup called `name` wherever `site` needs one, and tries each use of it. It is safe to repeat.
    pub fn plant(name: &str, site: &Containment, has_devices: bool) -> Self {
        let mut tree = Self::default();
        if !site.uses_cgroups() {
            return tree;
        }
        let hierarchies = of_version(site.version());
        let mut want = |purpose, consequence: Option<&'static str>| {
            if let (Err(fault), Some(consequence)) = (tree.prepare(&hierarchies, name, purpose), consequence) {
                tree.shortfalls.push(Shortfall { consequence, fault, wants_privilege: true });
            }
        };
        if site.limits_memory() {
            want(Purpose::Memory, Some("Memory limits are not enforced"));
        } else if site.account {
            want(Purpose::Memory, Some("A job's memory is measured only by samples and by its largest process"));
        }
        if site.limits_cores() {
            want(Purpose::Cores, Some("Jobs start on their own CPUs, but nothing keeps them there"));
        }
        if site.limits_devices() && has_devices {
            want(Purpose::Devices, Some("Jobs can open each other's devices"));
        }
        if site.account {
            want(Purpose::CpuTime, None);
        }
        // Any hierarchy will do for this.
        if site.track && tree.roots.is_empty() {
            let fault = tree.prepare(&hierarchies, name, Purpose::Tracking).err();
            let consequence = "A job's processes are tracked by their descent alone";
            tree.shortfalls.extend(fault.map(|fault| Shortfall { consequence, fault, wants_privilege: true }));
        }
        if site.swap && site.limits_memory() {
            tree.try_swap();
        }
        tree
    }

    fn prepare(&mut self, hierarchies: &[Hierarchy], name: &str, purpose: Purpose) -> Result<(), Fault> {
        let controller = V1_CONTROLLERS[purpose as usize];
        let hierarchy = hierarchies.iter().find(|it| it.is_v2() || it.has(controller)).ok_or_else(|| Fault {
            stage: format!("find the {controller} controller of cgroups"),
            error: io::Error::other("It is not mounted, in the version that CgroupPlugin names"),
        })?;
        let (is_v2, home) = (hierarchy.is_v2(), home(hierarchy));
        let root = home.join(name);
        let path = root.to_string_lossy().into_owned();
        let known = self.roots.iter().position(|known| known.path == path);
        files::make(&root)?;
        let readied = match purpose {
            Purpose::Memory | Purpose::Cores if is_v2 => hand_down(home, &root, controller),
            Purpose::Memory => files::write(&root, "memory.use_hierarchy", 1),
            Purpose::Cores => inherit_cpuset(home, &root),
            Purpose::Devices => try_devices(&root, is_v2),
            Purpose::CpuTime | Purpose::Tracking => may_move_into(if is_v2 { home } else { &root }),
        };
        if readied.is_err() && known.is_none() {
            let _ = fs::remove_dir(&root);
        }
        readied?;
        let position = known.unwrap_or_else(|| {
            self.roots.push(Cgroup { path, is_v2, ..Cgroup::default() });
            self.roots.len() - 1
        });
        let root = &mut self.roots[position];
        root.memory |= purpose == Purpose::Memory;
        root.cores |= purpose == Purpose::Cores;
        root.devices |= purpose == Purpose::Devices;
        root.cpu_time |= purpose == Purpose::CpuTime;
        Ok(())
    }

    fn try_swap(&mut self) {
        let Some(root) = self.roots.iter().find(|root| root.memory) else { return };
        let file = Path::new(&root.path).join(limits::swap_file(root.is_v2));
        let has_swap = files::read(Path::new("/proc"), "swaps").lines().count() > 1;
        match fs::metadata(&file) {
            Ok(_) => self.counts_swap = true,
            Err(error) if has_swap => {
                let consequence = "Swap is not limited, unless the kernel is booted with swapaccount=1";
                self.shortfalls.push(Shortfall {
                    consequence,
                    fault: Fault::at("find", &file, error),
                    wants_privilege: false,
                });
            }
            Err(_) => {}
        }
    }

    /// Removes the cgroups called `name`, except where a job is still beneath one.
    pub fn uproot(name: &str) {
        for hierarchy in Hierarchy::all() {
            let _ = fs::remove_dir(home(&hierarchy).join(name));
        }
    }
}

fn of_version(version: CgroupVersion) -> Vec<Hierarchy> {
    let mut all = Hierarchy::all();
    let has_v1 = all.iter().any(|hierarchy| V1_CONTROLLERS.iter().any(|name| hierarchy.has(name)));
    let is_v2 = version == CgroupVersion::V2 || version == CgroupVersion::Detect && !has_v1;
    all.retain(|hierarchy| hierarchy.is_v2() == is_v2);
    all
}

/// The cgroup in which the agent was started.
fn home(hierarchy: &Hierarchy) -> &Path {
    let has_vacated = hierarchy.own.ends_with(DAEMONS) && hierarchy.own != hierarchy.mount_point;
    hierarchy.own.parent().filter(|_| has_vacated).unwrap_or(&hierarchy.own)
}

fn may_move_into(cgroup: &Path) -> Result<(), Fault> {
    let file = cgroup.join("cgroup.procs");
    fs::OpenOptions::new().write(true).open(&file).map(drop).map_err(|error| Fault::at("write to", &file, error))
}

/// Under v2, lets the cgroups beneath `root` use `controller`.
fn hand_down(home: &Path, root: &Path, controller: &str) -> Result<(), Fault> {
    let lists = |file| files::read(home, file).split_whitespace().any(|name| name == controller);
    if !lists("cgroup.controllers") {
        let error = io::Error::other("It has not been delegated to that cgroup");
        return Err(Fault::at(&format!("use the {controller} controller in"), home, error));
    }
    if !lists("cgroup.subtree_control") {
        // Only the top of the whole hierarchy has no type, and it may hold processes.
        if home.join("cgroup.type").exists() {
            vacate(home)?;
        }
        files::write(home, "cgroup.subtree_control", format!("+{controller}"))?;
    }
    files::write(root, "cgroup.subtree_control", format!("+{controller}"))
}

/// Moves the processes of `home` into a child, if they all run this very program.
fn vacate(home: &Path) -> Result<(), Fault> {
    let program = |pid: u32| fs::metadata(format!("/proc/{pid}/exe")).map(|file| (file.dev(), file.ino()));
    let own = program(std::process::id()).ok();
    let is_stranger = |pid: &&u32| match program(**pid) {
        Ok(other) => Some(other) != own,
        Err(error) => error.kind() != io::ErrorKind::NotFound,
    };
    for _ in 0..MAX_VACATING_ROUNDS {
        let members = files::members(home);
        if let Some(stranger) = members.iter().find(is_stranger) {
            let error = io::Error::other(format!("Process {stranger}, which is not Drover's, shares that cgroup"));
            return Err(Fault::at("limit the cgroups beneath", home, error));
        }
        if members.is_empty() {
            break;
        }
        files::make(&home.join(DAEMONS))?;
        // One may have ended meanwhile. If one is left, the caller's next write fails.
        members.iter().for_each(|pid| drop(files::write(&home.join(DAEMONS), "cgroup.procs", pid)));
    }
    Ok(())
}

/// Under v1, a new cpuset has no CPU and no memory until it is given some.
fn inherit_cpuset(home: &Path, root: &Path) -> Result<(), Fault> {
    for name in ["cpuset.cpus", "cpuset.mems"] {
        files::write(root, name, files::read(home, name).trim())?;
    }
    files::write(root, "cgroup.clone_children", 1)
}

fn try_devices(root: &Path, is_v2: bool) -> Result<(), Fault> {
    let trial = root.join("trial");
    files::make(&trial)?;
    let denied = devices::deny(&trial, is_v2, &[Device { is_block: true, major: 0, minor: 0 }]);
    let _ = fs::remove_dir(&trial);
    denied
}
