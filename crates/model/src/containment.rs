//! What a site's settings come to, and the GPUs that a node has found.

use crate::{CgroupVersion, Containment, GresDevice, GresSpec, NodeSpec};

impl Containment {
    /// 0 is never.
    pub fn seconds_between_samples(&self) -> u32 {
        self.sample_seconds.unwrap_or(30)
    }

    pub fn limits_cores(&self) -> bool {
        self.constrains() && self.cores
    }

    pub fn limits_memory(&self) -> bool {
        self.constrains() && (self.memory || self.swap)
    }

    pub fn limits_devices(&self) -> bool {
        self.constrains() && self.devices
    }

    pub fn uses_cgroups(&self) -> bool {
        let limits = self.cores || self.memory || self.swap || self.devices;
        self.version() != CgroupVersion::Disabled && (self.track || self.account || self.constrain && limits)
    }

    fn constrains(&self) -> bool {
        self.constrain && self.version() != CgroupVersion::Disabled
    }
}

impl GresSpec {
    /// Each device of `all` that has this name, in the order of their positions.
    pub fn devices_named<'a>(all: &'a [Self], name: &'a str) -> impl Iterator<Item = (&'a Self, &'a GresDevice)> {
        let named = all.iter().filter(move |gres| gres.name == name);
        named.flat_map(|gres| gres.devices.iter().map(move |device| (gres, device)))
    }
}

impl NodeSpec {
    /// Gives each declared GPU the files and cores of one that was `found`, or says which are missing.
    ///
    /// A declared type matches any name that contains it. What gres.conf says of a device stands.
    pub fn adopt_gpus(&mut self, found: &[GresSpec]) -> Result<(), String> {
        let mut spare: Vec<_> = GresSpec::devices_named(found, "gpu").collect();
        let cores = self.cores();
        let mut declared: Vec<&mut GresSpec> = self.gres.iter_mut().filter(|gres| gres.name == "gpu").collect();
        // The most particular choose first, so that `a10` cannot take an `a100`.
        declared.sort_by_key(|gres| {
            (gres.devices.iter().all(|device| device.files.is_empty()), std::cmp::Reverse(gres.kind.len()))
        });
        for gres in declared {
            let (kind, mut matched) = (gres.kind.to_lowercase(), 0);
            for device in &mut gres.devices {
                let fits = |(spec, other): &(&GresSpec, &GresDevice)| {
                    let is_named = other.files.iter().any(|file| device.files.contains(file));
                    spec.kind.contains(&kind) && (is_named || device.files.is_empty())
                };
                let Some(position) = spare.iter().position(fits) else { continue };
                let (_, other) = spare.remove(position);
                if device.files.is_empty() {
                    device.files.clone_from(&other.files);
                }
                if device.cores.is_empty() {
                    device.cores = other.cores.iter().copied().filter(|&core| core < cores).collect();
                }
                matched += 1;
            }
            let wanted = gres.devices.len();
            if matched < wanted {
                let label = if kind.is_empty() { "gpu".to_owned() } else { format!("gpu:{}", gres.kind) };
                return Err(format!("gres/{label} count reported lower than configured ({matched} < {wanted})"));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `kind:file,file`, where `-` is a device of which nothing is known.
    fn gpus(text: &str) -> Vec<GresSpec> {
        let device =
            |file: &str| GresDevice { files: Vec::from_iter((file != "-").then(|| file.into())), cores: vec![] };
        let spec = |(kind, files): (&str, &str)| GresSpec {
            name: "gpu".into(),
            kind: kind.into(),
            devices: files.split(',').map(device).collect(),
            ..GresSpec::default()
        };
        text.split_whitespace().filter_map(|word| word.split_once(':')).map(spec).collect()
    }

    #[test]
    fn declared_gpus_are_matched_with_those_found() {
        let found = gpus("nvidia_a100:0,1 nvidia_a10:2");
        let low =
            |what: &str, counts: &str| Err(format!("gres/{what} count reported lower than configured ({counts})"));
        for (declared, expected) in [
            (":-,-", Ok(":0,1")),
            ("a10:- A100:-,-", Ok("a10:2 A100:0,1")),
            (":- a100:-,-", Ok(":2 a100:0,1")),
            ("a100:- :0", Ok("a100:1 :0")),
            (":-,-,-,-", low("gpu", "3 < 4")),
            ("h100:-", low("gpu:h100", "0 < 1")),
            (":7", low("gpu", "0 < 1")),
        ] {
            let mut node = NodeSpec { gres: gpus(declared), ..NodeSpec::default() };
            assert_eq!(node.adopt_gpus(&found).map(|()| node.gres), expected.map(gpus), "{declared}");
        }
    }
}
