//! The GPUs of this machine.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use drover_cgroup::Topology;
use drover_model::{GresDevice, GresSpec};
use drover_sys::nvml::{self, Gpu};
use tracing::warn;

use crate::folders;

const AMD_VENDOR: &str = "0x1002";
const NVIDIA_VARIABLE: &str = "CUDA_VISIBLE_DEVICES";
/// A driver that has hung must not keep the agent from starting.
const NVML_DEADLINE: Duration = Duration::from_secs(20);

/// In the order in which their driver counts them.
pub fn detect(topology: &Topology) -> Vec<GresSpec> {
    let (sender, answer) = mpsc::channel();
    let _ = std::thread::Builder::new().spawn(move || sender.send(nvml::gpus()));
    match answer.recv_timeout(NVML_DEADLINE) {
        Ok(Some(Ok(gpus))) if !gpus.is_empty() => return described(&gpus, topology),
        Ok(Some(Err(cause))) => warn!("GPUs are known only by their device files: {cause}"),
        Err(_) => warn!("GPUs are known only by their device files: NVML did not answer in {NVML_DEADLINE:?}"),
        Ok(_) => {}
    }
    by_device_files(Path::new("/"))
}

fn spec(kind: String, devices: Vec<GresDevice>, variable: &str) -> GresSpec {
    let (count, visibility_variables) = (devices.len() as u64, vec![variable.to_owned()]);
    GresSpec { name: "gpu".to_owned(), kind, count, devices, visibility_variables, ..GresSpec::default() }
}

fn described(gpus: &[Gpu], topology: &Topology) -> Vec<GresSpec> {
    let device = |gpu: &Gpu| GresDevice {
        files: vec![format!("/dev/nvidia{}", gpu.minor)],
        cores: topology.cores_of(&gpu.cpus),
    };
    let letter = |c: char| if c.is_ascii_alphanumeric() || "-.".contains(c) { c.to_ascii_lowercase() } else { '_' };
    let alike = |gpus: &[Gpu]| {
        spec(gpus[0].name.chars().map(letter).collect(), gpus.iter().map(device).collect(), NVIDIA_VARIABLE)
    };
    gpus.chunk_by(|a, b| a.name == b.name).map(alike).collect()
}

fn by_device_files(root: &Path) -> Vec<GresSpec> {
    let devices = |folder: &str, prefix: &str| -> Vec<PathBuf> {
        let mut numbers = folders::numbered(&root.join(folder), prefix, "").unwrap_or_default();
        numbers.sort_unstable();
        numbers.iter().map(|number| root.join(folder).join(format!("{prefix}{number}"))).collect()
    };
    let is_amd = |device: &PathBuf| {
        let vendor = root.join("sys/class/drm").join(device.file_name().unwrap_or_default()).join("device/vendor");
        // Without the compute driver, a render node is only a display's.
        root.join("dev/kfd").exists() && fs::read_to_string(vendor).is_ok_and(|id| id.trim() == AMD_VENDOR)
    };
    let amd = devices("dev/dri", "renderD").into_iter().filter(is_amd).collect();
    let makes = [(devices("dev", "nvidia"), NVIDIA_VARIABLE), (amd, "ROCR_VISIBLE_DEVICES")];
    // Each maker numbers its own from 0, so two makes cannot share one list.
    let found = makes.into_iter().find(|(files, _)| !files.is_empty());
    let device = |file: &PathBuf| GresDevice { files: vec![file.display().to_string()], cores: vec![] };
    Vec::from_iter(found.map(|(files, variable)| spec(String::new(), files.iter().map(device).collect(), variable)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gpus_are_found_by_their_device_files() {
        let vendors =
            ["sys/class/drm/renderD128/device/vendor=0x8086", "sys/class/drm/renderD129/device/vendor=0x1002"];
        let render = [&vendors[..], &["dev/dri/renderD128=", "dev/dri/renderD129="]].concat();
        for (files, expected) in [
            (vec!["dev/nvidia10=", "dev/nvidia2=", "dev/nvidiactl=", "dev/nvidia-uvm="], vec!["nvidia2", "nvidia10"]),
            ([&render[..], &["dev/kfd="]].concat(), vec!["renderD129"]),
            (render.clone(), vec![]),
        ] {
            let root = tempfile::tempdir().unwrap();
            for (name, content) in files.iter().filter_map(|file| file.split_once('=')) {
                fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
                fs::write(root.path().join(name), content).unwrap();
            }
            let specs = by_device_files(root.path());
            let devices = specs.iter().flat_map(|spec| &spec.devices);
            assert_eq!(devices.filter_map(|device| device.files[0].rsplit('/').next()).collect::<Vec<_>>(), expected);
        }
    }
}
