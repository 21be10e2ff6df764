//! Which devices a run may not open, and under which numbers it sees its GPUs.

use std::collections::HashMap;
use std::fs::{self, File};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

use drover_model::{GresDevice, GresSpec, NodeShare, NodeSpec};
use drover_sys::device_filter;
use rustix::fs::{major, minor};
use rustix::io::Errno;

use crate::files::{self, Fault};
use crate::{Device, Enclosure};

/// These are shares of no GPU in particular, so whoever has one may open them all.
const GPU_SHARES: [&str; 2] = ["mps", "shard"];

impl Device {
    pub(crate) fn at(file: &str) -> Result<Self, Fault> {
        let found = fs::metadata(file).and_then(|file| match file.file_type() {
            kind if kind.is_char_device() || kind.is_block_device() => {
                Ok(Self { is_block: kind.is_block_device(), major: major(file.rdev()), minor: minor(file.rdev()) })
            }
            _ => Err(Errno::NODEV.into()),
        });
        found.map_err(|error| Fault::at("find the device", Path::new(file), error))
    }
}

fn holds(share: &NodeShare, name: &str, position: u32) -> bool {
    share.gres.iter().any(|gres| {
        gres.name == name && gres.devices.contains(&position) || name == "gpu" && GPU_SHARES.contains(&&*gres.name)
    })
}

/// The node's devices that are not in `share`. They are looked up each time, since a driver may be loaded late.
pub fn denied(node: &NodeSpec, share: &NodeShare) -> Vec<Device> {
    let (mut allowed, mut denied) = (Vec::new(), Vec::new());
    let mut positions = HashMap::<&str, u32>::new();
    for gres in &node.gres {
        let position = positions.entry(&gres.name).or_default();
        for device in &gres.devices {
            let list = if holds(share, &gres.name, *position) { &mut allowed } else { &mut denied };
            list.extend(device.files.iter().filter_map(|file| Device::at(file).ok()));
            *position += 1;
        }
    }
    // Two devices may have a file in common.
    denied.retain(|device| !allowed.contains(device));
    denied
}

pub fn deny(cgroup: &Path, is_v2: bool, devices: &[Device]) -> Result<(), Fault> {
    if is_v2 {
        let devices: Vec<_> = devices
            .iter()
            .map(|&Device { is_block, major, minor }| device_filter::Device { is_block, major, minor })
            .collect();
        let attached = File::open(cgroup).and_then(|folder| device_filter::deny(folder.as_fd(), &devices));
        return attached.map_err(|error| Fault::at("attach a device filter to", cgroup, error));
    }
    devices.iter().try_for_each(|Device { is_block, major, minor }| {
        files::write(cgroup, "devices.deny", format!("{} {major}:{minor} rwm", if *is_block { 'b' } else { 'c' }))
    })
}

/// Each GPU's number by its position. A driver counts, in the order in which they were `found`, those it can open.
pub fn gpu_numbers(node: &NodeSpec, found: &[GresSpec], denied: &[Device]) -> HashMap<u32, u32> {
    let declared: Vec<&GresDevice> = GresSpec::devices_named(&node.gres, "gpu").map(|(_, gpu)| gpu).collect();
    let found: Vec<&GresDevice> = GresSpec::devices_named(found, "gpu").map(|(_, gpu)| gpu).collect();
    let is_same = |a: &GresDevice, b: &GresDevice| a.files.iter().any(|file| b.files.contains(file));
    let is_open =
        |gpu: &GresDevice| !gpu.files.iter().any(|file| Device::at(file).is_ok_and(|it| denied.contains(&it)));
    let all_were_found = declared.iter().all(|gpu| found.iter().any(|other| is_same(gpu, other)));
    let mut open = if all_were_found { found } else { declared.clone() };
    open.retain(|gpu| denied.is_empty() || is_open(gpu));
    let number = |gpu: &GresDevice| {
        let itself = open.iter().position(|&other| std::ptr::eq(gpu, other));
        itself.or_else(|| open.iter().position(|other| is_same(gpu, other)).filter(|_| all_were_found))
    };
    let numbers = (0..).zip(&declared).filter_map(|(position, gpu)| Some((position, number(gpu)? as u32)));
    numbers.filter(|(position, number)| position != number).collect()
}

impl Enclosure {
    /// Rewrites those of the `NAME=value` entries that list GPUs by their positions on the node.
    pub fn renumber_gpus(&self, environment: &mut [Vec<u8>]) {
        if self.gpu_numbers.is_empty() {
            return;
        }
        let shown = |word: &str| {
            word.parse()
                .ok()
                .and_then(|position| self.gpu_numbers.get(&position))
                .map_or(word.to_owned(), u32::to_string)
        };
        for entry in environment {
            let Some((name, list)) = str::from_utf8(entry).ok().and_then(|text| text.split_once('=')) else { continue };
            if self.gpu_variables.iter().any(|variable| variable == name) {
                *entry = format!("{name}={}", list.split(',').map(shown).collect::<Vec<_>>().join(",")).into_bytes();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use drover_model::GresShare;

    use super::*;

    fn gpus(names: &str) -> Vec<GresSpec> {
        let devices =
            names.split_whitespace().map(|name| GresDevice { files: vec![format!("/dev/{name}")], cores: vec![] });
        vec![GresSpec { name: "gpu".into(), devices: devices.collect(), ..GresSpec::default() }]
    }

    #[test]
    fn gpus_are_numbered_as_their_driver_will() {
        let node = NodeSpec { gres: gpus("null zero full"), ..NodeSpec::default() };
        for (why, found, is_filtered, name, expected) in [
            ("all can be opened", "", false, "gpu", "G=1,2"),
            ("the first is hidden", "", true, "gpu", "G=0,1"),
            ("the driver has another order", "full null zero", false, "gpu", "G=2,0"),
            ("and the first is hidden", "full null zero", true, "gpu", "G=1,0"),
            ("one that is not declared comes first", "random null zero full", true, "gpu", "G=1,2"),
            ("a share hides none", "", true, "shard", "G=1,2"),
        ] {
            let gres = vec![GresShare { name: name.into(), devices: vec![1, 2], ..GresShare::default() }];
            let denied = if is_filtered { denied(&node, &NodeShare { gres, ..NodeShare::default() }) } else { vec![] };
            let gpu_numbers = gpu_numbers(&node, &gpus(found), &denied);
            let mut environment = [b"G=1,2".to_vec(), b"OTHER=1,2".to_vec()];
            Enclosure { gpu_variables: vec!["G".into()], gpu_numbers, ..Enclosure::default() }
                .renumber_gpus(&mut environment);
            assert_eq!(environment, [expected.as_bytes(), b"OTHER=1,2"], "{why}");
        }
    }
}
