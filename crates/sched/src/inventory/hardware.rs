//! What placement needs to know of a node. Nodes that are alike in all of it form one class.

use drover_model::{Geometry, GresSpec, NodeSpec};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Hardware {
    /// First, so that classes sort by it.
    pub weight: u32,
    pub sockets: u32,
    pub cores_per_socket: u32,
    /// 1 where `CPUs=` counts cores, whatever threads they have.
    pub cpus_per_core: u32,
    /// Sockets, cores per socket and threads per core as declared, which requests are checked against.
    pub declared: [u32; 3],
    pub memory_mib: u64,
    pub tmp_disk_mib: u64,
    pub stocks: Vec<Stock>,
}

/// A node's supply of one generic resource.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Stock {
    pub name: String,
    pub kind: String,
    pub count: u64,
    pub no_consume: bool,
    /// Empty for a resource that is only counted.
    pub devices: Vec<Device>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Device {
    /// Its position among the node's devices of this name.
    pub index: u32,
    /// The sockets close to it; empty is all.
    pub sockets: Vec<u32>,
}

impl Hardware {
    pub fn of(spec: &NodeSpec) -> Self {
        let declared = [spec.sockets, spec.cores_per_socket, spec.threads_per_core].map(|count| count.max(1));
        let Geometry { sockets, cores_per_socket, cpus_per_core } = spec.geometry();
        let mut hardware = Self {
            weight: spec.weight,
            sockets,
            cores_per_socket,
            cpus_per_core,
            declared,
            memory_mib: spec.usable_memory_mib(),
            tmp_disk_mib: spec.tmp_disk_mib,
            stocks: Vec::new(),
        };
        spec.gres.iter().for_each(|gres| hardware.add_stock(gres));
        hardware
    }

    pub fn cores(&self) -> u32 {
        self.sockets * self.cores_per_socket
    }

    pub fn cpus(&self) -> u32 {
        self.cores() * self.cpus_per_core
    }

    fn add_stock(&mut self, gres: &GresSpec) {
        let earlier: usize = self.stocks.iter().filter(|it| it.name == gres.name).map(|it| it.devices.len()).sum();
        let devices = gres.devices.iter().zip(earlier as u32..).map(|(device, index)| {
            let mut sockets: Vec<u32> = device.cores.iter().map(|core| core / self.cores_per_socket).collect();
            sockets.retain(|socket| *socket < self.sockets);
            sockets.sort_unstable();
            sockets.dedup();
            Device { index, sockets }
        });
        let devices: Vec<Device> = devices.collect();
        let count = if devices.is_empty() { gres.count } else { devices.len() as u64 };
        let alike = |stock: &&mut Stock| {
            stock.name == gres.name && stock.kind == gres.kind && stock.devices.is_empty() == devices.is_empty()
        };
        if let Some(stock) = self.stocks.iter_mut().find(alike) {
            stock.count = stock.count.saturating_add(count);
            stock.devices.extend(devices);
        } else {
            let (name, kind) = (gres.name.clone(), gres.kind.clone());
            self.stocks.push(Stock { name, kind, count, no_consume: gres.no_consume, devices });
        }
    }
}
