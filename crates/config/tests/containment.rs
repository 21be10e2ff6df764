//! `cgroup.conf`, and the keys that bring it into play.

use std::fs;

use drover_config::{Config, Errors};

fn load(site: &str, cgroup: &str) -> Result<Config, Errors> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    for (name, text) in [("slurm.conf", &*format!("NodeName=n\n{site}")), ("cgroup.conf", cgroup)] {
        fs::write(folder.path().join(name), text).expect("room for a file");
    }
    Config::load(&folder.path().join("slurm.conf"))
}

#[test]
fn cgroups_are_used_only_when_the_site_asks() {
    for (site, cgroup, uses_cgroups, limits_memory) in [
        ("", "ConstrainRAMSpace=yes", false, false),
        ("TaskPlugin=task/affinity", "ConstrainRAMSpace=yes", false, false),
        ("TaskPlugin=task/cgroup", "", false, false),
        ("TaskPlugin=affinity,cgroup", "ConstrainRAMSpace=yes", true, true),
        ("TaskPlugin=task/cgroup", "ConstrainSwapSpace=yes\nAllowedSwapSpace=1.5", true, true),
        ("TaskPlugin=task/cgroup", "ConstrainRAMSpace=yes\nCgroupPlugin=disabled", false, false),
        ("ProctrackType=proctrack/cgroup", "", true, false),
        ("JobAcctGatherType=jobacct_gather/cgroup", "CgroupAutomount=yes", true, false),
    ] {
        let found = load(site, cgroup).unwrap().containment;
        assert_eq!((found.uses_cgroups(), found.limits_memory()), (uses_cgroups, limits_memory), "{site} {cgroup}");
    }
}

#[test]
fn a_mistake_names_its_line_and_what_would_be_right() {
    for (cgroup, expected) in [
        ("\nConstrainRAMSpaec=yes", "the nearest is ConstrainRAMSpace"),
        ("\nAllowedRAMSpace=NaN", "is not a percentage"),
        ("\nAllowedSwapSpace=-1", "is not a percentage"),
        ("\nCgroupPlugin=cgroup/v3", "cgroup/v1, cgroup/v2"),
    ] {
        let message = load("", cgroup).unwrap_err().to_string();
        assert!(message.contains("cgroup.conf:2") && message.contains(expected), "{message}");
    }
}
