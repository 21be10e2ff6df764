//! What jobs hold of one node.
//!
//! Holders are counted, not flagged: a resumed job, or one from before a reconfiguration, may overlap another.

use drover_model::{GresShare, NodeShare};

use super::{Hardware, Stock};
use crate::GPU;

#[derive(Clone, Debug)]
pub(crate) struct Usage {
    cpu_holders: Vec<u32>,
    core_holders: Vec<u32>,
    pub free_cores_by_socket: Vec<u32>,
    pub free_cores: u32,
    pub cpus: u32,
    /// Wide, because memory that is not consumable is given out many times over.
    memory_mib: u128,
    /// One for each of the hardware's stocks.
    stocks: Vec<StockUsage>,
    jobs_by_user: Vec<(u32, u32)>,
    cpus_by_capped_partition: Vec<(String, u32)>,
    exclusive_jobs: u32,
    user_exclusive_jobs: u32,
}

#[derive(Clone, Debug)]
struct StockUsage {
    count: u64,
    device_holders: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Change {
    Claim,
    Release,
}

impl Change {
    fn add(self, sum: &mut u32, amount: u32) {
        *sum = if self == Self::Claim { sum.saturating_add(amount) } else { sum.saturating_sub(amount) };
    }

    fn undone(self) -> Self {
        if self == Self::Claim { Self::Release } else { Self::Claim }
    }

    /// Adds or removes one holder, and says whether that was the first or the last.
    fn hold(self, holders: &mut u32) -> bool {
        let was_free = *holders == 0;
        self.add(holders, 1);
        was_free != (*holders == 0)
    }

    fn tally<K: PartialEq<Q>, Q: Copy + Into<K>>(self, sums: &mut Vec<(K, u32)>, key: Q, amount: u32) {
        match sums.iter_mut().find(|(known, _)| *known == key) {
            Some((_, sum)) => self.add(sum, amount),
            None if self == Self::Claim => sums.push((key.into(), amount)),
            None => {}
        }
        sums.retain(|(_, sum)| *sum > 0);
    }
}

impl Usage {
    pub fn idle(hardware: &Hardware) -> Self {
        let unused = |stock: &Stock| StockUsage { count: 0, device_holders: vec![0; stock.devices.len()] };
        Self {
            cpu_holders: vec![0; hardware.cpus() as usize],
            core_holders: vec![0; hardware.cores() as usize],
            free_cores_by_socket: vec![hardware.cores_per_socket; hardware.sockets as usize],
            free_cores: hardware.cores(),
            cpus: 0,
            memory_mib: 0,
            stocks: hardware.stocks.iter().map(unused).collect(),
            jobs_by_user: Vec::new(),
            cpus_by_capped_partition: Vec::new(),
            exclusive_jobs: 0,
            user_exclusive_jobs: 0,
        }
    }

    pub fn apply(&mut self, change: Change, hardware: &Hardware, share: &NodeShare, uid: u32, capped_partition: &str) {
        for &cpu in share.cpus.iter().filter(|cpu| **cpu < hardware.cpus()) {
            if !change.hold(&mut self.cpu_holders[cpu as usize]) {
                continue;
            }
            change.add(&mut self.cpus, 1);
            let core = cpu / hardware.cpus_per_core;
            if change.hold(&mut self.core_holders[core as usize]) {
                change.undone().add(&mut self.free_cores, 1);
                change.undone().add(&mut self.free_cores_by_socket[(core / hardware.cores_per_socket) as usize], 1);
            }
        }
        self.memory_mib = match change {
            Change::Claim => self.memory_mib + u128::from(share.memory_mib),
            Change::Release => self.memory_mib.saturating_sub(share.memory_mib.into()),
        };
        share.gres.iter().for_each(|gres| self.apply_gres(change, hardware, gres));
        change.tally(&mut self.jobs_by_user, uid, 1);
        if !capped_partition.is_empty() {
            change.tally(&mut self.cpus_by_capped_partition, capped_partition, share.cpus.len() as u32);
        }
        change.add(&mut self.exclusive_jobs, share.exclusive.into());
        change.add(&mut self.user_exclusive_jobs, share.exclusive_to_user.into());
    }

    fn apply_gres(&mut self, change: Change, hardware: &Hardware, gres: &GresShare) {
        let stocks = hardware.stocks.iter().zip(&mut self.stocks);
        for (stock, used) in stocks.filter(|(stock, _)| stock.name == gres.name && !stock.no_consume) {
            let mut amount = 0;
            for (device, holders) in stock.devices.iter().zip(&mut used.device_holders) {
                amount += u64::from(gres.devices.contains(&device.index) && change.hold(holders));
            }
            if stock.devices.is_empty() && gres.devices.is_empty() && stock.kind == gres.kind {
                amount = gres.count;
            }
            used.count = match change {
                Change::Claim => used.count.saturating_add(amount),
                Change::Release => used.count.saturating_sub(amount),
            };
        }
    }

    /// Whether any job at all could be added.
    pub fn is_open(&self) -> bool {
        self.free_cores > 0 && self.exclusive_jobs == 0
    }

    pub fn is_idle(&self) -> bool {
        self.jobs_by_user.is_empty()
    }

    /// Whether `--exclusive=user`, of this job or of those already here, lets the user in.
    pub fn admits(&self, uid: u32, exclusive_to_user: bool) -> bool {
        !(exclusive_to_user || self.user_exclusive_jobs > 0) || self.jobs_by_user.iter().all(|(user, _)| *user == uid)
    }

    pub fn owner(&self) -> Option<u32> {
        self.jobs_by_user.first().filter(|_| self.user_exclusive_jobs > 0).map(|(uid, _)| *uid)
    }

    pub fn core_is_free(&self, core: u32) -> bool {
        self.core_holders[core as usize] == 0
    }

    pub fn device_is_free(&self, stock: usize, device: usize) -> bool {
        self.stocks[stock].device_holders[device] == 0
    }

    pub fn memory_mib(&self) -> u64 {
        self.memory_mib.try_into().unwrap_or(u64::MAX)
    }

    pub fn cpus_of(&self, capped_partition: &str) -> u32 {
        self.cpus_by_capped_partition.iter().find(|(name, _)| name == capped_partition).map_or(0, |(_, cpus)| *cpus)
    }

    /// Each stock with how much of it is free.
    pub fn free_stocks<'a>(&'a self, hardware: &'a Hardware) -> impl Iterator<Item = (&'a Stock, u64)> {
        hardware.stocks.iter().zip(&self.stocks).map(|(stock, used)| (stock, stock.count.saturating_sub(used.count)))
    }

    pub fn free_gpus(&self, hardware: &Hardware) -> u64 {
        let gpus = self.free_stocks(hardware).filter(|(stock, _)| stock.name == GPU);
        gpus.fold(0, |sum, (_, free)| sum.saturating_add(free))
    }

    pub fn gres(&self, hardware: &Hardware) -> Vec<GresShare> {
        let stocks = hardware.stocks.iter().zip(&self.stocks).filter(|(_, used)| used.count > 0);
        let share = |(stock, used): (&Stock, &StockUsage)| {
            let held = stock.devices.iter().zip(&used.device_holders).filter(|(_, holders)| **holders > 0);
            stock.share(used.count, held.map(|(device, _)| device.index).collect())
        };
        stocks.map(share).collect()
    }
}

impl Stock {
    pub fn share(&self, count: u64, devices: Vec<u32>) -> GresShare {
        GresShare { name: self.name.clone(), kind: self.kind.clone(), count, devices }
    }
}
