//! Picks the very cores and devices that a part gets on its node.

use std::cmp::Reverse;

use drover_model::{Granularity, GresShare, NodeShare};

use super::Fit;
use super::fit::Footprint;
use crate::demand::{GresNeed, Part};

impl Fit<'_> {
    /// The part fits. The share's `tasks` is how many it has room for.
    pub(super) fn share(&self, node: &str, part: &Part) -> NodeShare {
        let footprint = self.footprint(part);
        let mut near = Vec::new();
        NodeShare {
            node: node.to_owned(),
            gres: if self.shape.is_exclusive() { self.all_gres() } else { self.pick_gres(part, &mut near) },
            cpus: self.pick_cpus(footprint, &near),
            tasks: self.room_for_tasks(part, footprint).try_into().unwrap_or(u32::MAX),
            memory_mib: footprint.memory_mib,
            exclusive: self.shape.is_exclusive(),
            exclusive_to_user: self.shape.exclusive_to_user,
        }
    }

    fn room_for_tasks(&self, part: &Part, footprint: Footprint) -> u64 {
        let shape = self.shape;
        let planned = part.slots.saturating_mul(shape.tasks_per_slot);
        let tied_to_gres = shape.gres.iter().any(|need| need.per_slot > 0);
        if shape.distribution.arbitrary && !shape.required.is_empty() {
            return planned;
        }
        if tied_to_gres {
            return if shape.is_exclusive() { self.most(part).slots * shape.tasks_per_slot } else { planned };
        }
        if shape.overcommit && shape.tasks.is_some() {
            return shape.most_slots_per_node();
        }
        let by_cpus = self.tasks_on(footprint.cores).min(footprint.cpus / shape.cpus_per_task);
        let by_sockets = shape.tasks_per_socket.map_or(u64::MAX, |most| most * u64::from(self.hardware.sockets));
        by_cpus.min(by_sockets).min(shape.most_slots_per_node()).max(planned)
    }

    fn all_gres(&self) -> Vec<GresShare> {
        let stocks = self.hardware.stocks.iter().filter(|stock| stock.count > 0);
        stocks.map(|stock| stock.share(stock.count, stock.devices.iter().map(|it| it.index).collect())).collect()
    }

    /// Adds the sockets close to the devices to `near`.
    fn pick_gres(&self, part: &Part, near: &mut Vec<u32>) -> Vec<GresShare> {
        let mut shares = Vec::new();
        for (need, mut left) in self.shape.gres_for(part) {
            let picked = self.pick_devices(need, left);
            left -= picked.len() as u64;
            for (position, (stock, free)) in self.usage.free_stocks(self.hardware).enumerate() {
                let devices =
                    picked.iter().filter(|(of, _)| *of == position).map(|(_, device)| &stock.devices[*device]);
                near.extend(devices.clone().flat_map(|device| &device.sockets));
                let devices: Vec<u32> = devices.map(|device| device.index).collect();
                let counted = if need.accepts(stock) && stock.devices.is_empty() { free.min(left) } else { 0 };
                left -= counted;
                let count = counted + devices.len() as u64;
                if count > 0 {
                    shares.push(stock.share(count, devices));
                }
            }
        }
        shares
    }

    /// Up to `count` free devices, each as the positions of its stock and of itself there.
    fn pick_devices(&self, need: &GresNeed, count: u64) -> Vec<(usize, usize)> {
        let mut ranked = Vec::new();
        let mut seen_by_socket = vec![0; self.hardware.sockets as usize];
        for (position, stock) in self.hardware.stocks.iter().enumerate().filter(|(_, stock)| need.accepts(stock)) {
            for (number, device) in stock.devices.iter().enumerate() {
                if !self.usage.device_is_free(position, number) {
                    continue;
                }
                let seen = &mut seen_by_socket[device.sockets.first().map_or(0, |socket| *socket as usize)];
                let round = u64::checked_div(*seen, need.per_socket).unwrap_or(0);
                *seen += 1;
                let far = !device.sockets.is_empty() && device.sockets.iter().all(|it| self.free_cores_in(*it) == 0);
                ranked.push((round, far, position, number));
            }
        }
        ranked.sort_unstable();
        ranked.truncate(count.try_into().unwrap_or(usize::MAX));
        let mut picked: Vec<_> = ranked.into_iter().map(|(_, _, position, number)| (position, number)).collect();
        picked.sort_unstable();
        picked
    }

    fn pick_cpus(&self, footprint: Footprint, near: &[u32]) -> Vec<u32> {
        let (per_socket, threads) = (self.hardware.cores_per_socket, self.hardware.cpus_per_core);
        // Under CR_CPU a job may hold only some threads of a core, but one at least, so that the core stays its own.
        let mut spare = footprint.cpus.saturating_sub(footprint.cores);
        let mut cpus = Vec::with_capacity(footprint.cpus as usize);
        for (socket, count) in (0..).zip(self.cores_by_socket(footprint.cores, near)) {
            let free = (socket * per_socket..(socket + 1) * per_socket).filter(|core| self.usage.core_is_free(*core));
            for core in free.take(count as usize) {
                let more = spare.min(self.threads_held() - 1);
                spare -= more;
                cpus.extend(core * threads..=core * threads + more as u32);
            }
        }
        cpus
    }

    fn threads_held(&self) -> u64 {
        if self.shape.granularity == Granularity::Cpu { self.threads() } else { self.hardware.cpus_per_core.into() }
    }

    /// How many cores to take from each socket: first those close to the job's devices, and within `--ntasks-per-socket`.
    fn cores_by_socket(&self, mut left: u64, near: &[u32]) -> Vec<u64> {
        let shape = self.shape;
        let whole_sockets = matches!(shape.granularity, Granularity::Socket | Granularity::Node);
        let quota =
            shape.tasks_per_socket.filter(|_| !whole_sockets).map_or(u64::MAX, |most| self.cores_for_tasks(most));
        let in_turn =
            shape.granularity == Granularity::Core && !shape.distribution.fills_sockets && shape.cpus_per_task == 1;
        let mut taken = vec![0; self.hardware.sockets as usize];
        for (only_near, quota) in [(true, quota), (false, quota), (false, u64::MAX)] {
            while left > 0 {
                let room = |socket: u32| self.free_cores_in(socket).min(quota).saturating_sub(taken[socket as usize]);
                let sockets =
                    (0..self.hardware.sockets).filter(|it| room(*it) > 0 && (!only_near || near.contains(it)));
                let next = if in_turn {
                    sockets.min_by_key(|socket| taken[*socket as usize])
                } else {
                    // The first socket that holds all the rest, or else the one that holds most of it.
                    sockets.min_by_key(|socket| Reverse(room(*socket).min(left)))
                };
                let Some(socket) = next else { break };
                let more = if in_turn { 1 } else { room(socket).min(left) };
                taken[socket as usize] += more;
                left -= more;
            }
        }
        taken
    }
}
