//! Choosing and checking what a reservation keeps.

use std::collections::BTreeSet;

use drover_model::{Code, Failure, NodeShare, Partition, Reservation, Resources, Timestamp};
use drover_sched::NodeIndex;
use drover_wire::command::EditReservation;

use super::edit::edit_list;
use crate::Control;

impl Control {
    pub(super) fn set_resources(
        &self,
        new: &mut Reservation,
        old: Option<&Reservation>,
        edit: &EditReservation,
    ) -> Result<(), Failure> {
        new.partition = edit.partition.clone().unwrap_or(std::mem::take(&mut new.partition));
        new.features = edit.features.clone().unwrap_or(std::mem::take(&mut new.features));
        new.licenses = edit.licenses.as_ref().map_or(std::mem::take(&mut new.licenses), |list| list.licenses.clone());
        let is_reshaped = edit.nodes.is_some() || edit.node_count.is_some() || !edit.core_counts.is_empty();
        // A partition alone stands for all of its nodes.
        let takes_partition = !new.partition.is_empty() && new.licenses.is_empty();
        if is_reshaped || (old.is_none() && (new.has("PART_NODES") || takes_partition)) {
            new.shares = self.choose(new, edit)?;
        }
        let is_counted = !new.has("SPEC_NODES") && new.shares.iter().all(|share| share.cpus.is_empty());
        if (new.has("REPLACE") || new.has("REPLACE_DOWN")) && (!is_counted || new.has("STATIC") || new.has("MAINT")) {
            let detail = "REPLACE and REPLACE_DOWN go with NodeCnt=, and not with Nodes=, CoreCnt=, STATIC or MAINT";
            return Err(Code::NotSupported.because(detail));
        }
        if new.shares.is_empty() && new.licenses.is_empty() {
            return Err(
                Code::InvalidReservation.because("say what it keeps, with Nodes=, NodeCnt=, CoreCnt= or Licenses=")
            );
        }
        if is_reshaped || old.is_none_or(|old| new.start < old.start || new.end > old.end) {
            new.shares.iter().try_for_each(|share| self.check_free(new, share))?;
        }
        self.count_cpus(new);
        self.check_licenses(new)
    }

    pub(super) fn count_cpus(&self, new: &mut Reservation) {
        (new.cpus, new.cores) = new.shares.iter().fold((0, 0), |(cpus, cores), share| {
            let Some(spec) = self.site.inventory.index(&share.node).map(|node| &self.site.nodes[node]) else {
                return (cpus, cores);
            };
            let kept = if share.cpus.is_empty() { spec.cpus } else { share.cpus.len() as u32 };
            (cpus + kept, cores + kept / (spec.cpus / spec.cores().max(1)).max(1))
        });
    }

    fn choose(&self, new: &mut Reservation, edit: &EditReservation) -> Result<Vec<NodeShare>, Failure> {
        // `Nodes=` with no names lets it have any nodes, as many as before.
        if edit.nodes.as_ref().is_some_and(|it| it.replaces && it.added.is_empty()) && !new.shares.is_empty() {
            let node_count = edit.node_count.or(Some(new.shares.len() as u32));
            return self.choose(new, &EditReservation { nodes: None, node_count, ..edit.clone() });
        }
        let names_all =
            edit.nodes.as_ref().is_some_and(|it| it.added.iter().any(|name| name.eq_ignore_ascii_case("ALL")));
        let is_counted = edit.node_count.is_some() || !edit.core_counts.is_empty();
        let takes_all = !is_counted && (edit.nodes.is_none() || names_all);
        new.set_flag("PART_NODES", takes_all && (new.has("PART_NODES") || edit.nodes.is_none()));
        let is_named = edit.nodes.is_some() || takes_all;
        new.set_flag("SPEC_NODES", is_named);
        new.set_flag("ALL_NODES", names_all && new.partition.is_empty());
        let mut nodes = match &edit.nodes {
            Some(change) if !names_all => {
                let mut names = new.shares.iter().map(|share| share.node.clone()).collect();
                edit_list(&mut names, change);
                let mut nodes = if names.is_empty() { Vec::new() } else { self.named_nodes(&names.join(","))? };
                nodes.sort_unstable();
                nodes.dedup();
                nodes
            }
            _ => self.eligible_nodes(new, is_named)?,
        };
        if !is_named {
            // Those that it has already come first, so that growing or shrinking moves nothing.
            nodes.sort_by_key(|node| !new.shares.iter().any(|share| share.node == self.site.nodes[*node].name));
        }
        let mut shares = match (&edit.core_counts[..], edit.node_count) {
            ([], None) => nodes.iter().map(|node| self.whole(*node)).collect(),
            ([], Some(count)) => {
                let free = nodes.iter().map(|node| self.whole(*node)).filter(|it| self.check_free(new, it).is_ok());
                let shares: Vec<_> = free.take(count as usize).collect();
                if shares.len() < count as usize {
                    return Err(
                        Code::NodesBusy.because(format!("only {} nodes are free for all of that time", shares.len()))
                    );
                }
                shares
            }
            (counts, node_count) => {
                self.choose_cores(new, &nodes, counts, node_count.or(is_named.then_some(nodes.len() as u32)))?
            }
        };
        shares.sort_by_key(|share: &NodeShare| self.site.inventory.index(&share.node));
        Ok(shares)
    }

    /// The nodes of the reservation's partition that have its features. A count is taken from the default partition.
    pub(super) fn eligible_nodes(&self, new: &mut Reservation, takes_all: bool) -> Result<Vec<NodeIndex>, Failure> {
        let site = &self.site;
        if new.partition.is_empty() && !takes_all {
            new.partition =
                site.partitions.iter().rfind(|it| it.is_default).map(|it| it.name.clone()).unwrap_or_default();
        }
        let nodes = match site.partition(&new.partition) {
            Some(partition) => partition.nodes.clone(),
            None if new.partition.is_empty() => site.nodes.iter().map(|spec| spec.name.clone()).collect(),
            None => return Err(Code::InvalidPartition.because(format!("there is no partition {:?}", new.partition))),
        };
        let pool = site.inventory.pool(&Partition { nodes, ..Partition::named(&new.partition) });
        let demand =
            site.inventory.demand(&Resources { constraint: new.features.clone(), ..Resources::default() }, &pool, 0)?;
        Ok(demand.candidates().iter().filter(|node| takes_all || self.is_in_service(*node)).collect())
    }

    pub(super) fn is_in_service(&self, node: NodeIndex) -> bool {
        self.node_records.get(&self.site.nodes[node].name).is_none_or(|it| !(it.down || it.drain))
    }

    /// `counts` has one count for each node, or a total.
    fn choose_cores(
        &self,
        new: &Reservation,
        nodes: &[NodeIndex],
        counts: &[u32],
        node_count: Option<u32>,
    ) -> Result<Vec<NodeShare>, Failure> {
        let mut left = counts.iter().fold(0u32, |sum, count| sum.saturating_add(*count));
        let mut shares = Vec::new();
        for &node in nodes {
            let spec = &self.site.nodes[node];
            let width = (spec.cpus / spec.cores().max(1)).max(1);
            let taken = self.taken_cpus(new, node);
            let cpus_of = |core: u32| core * width..(core + 1) * width;
            let free: Vec<u32> =
                (0..spec.cpus / width).filter(|core| cpus_of(*core).all(|cpu| !taken.contains(&cpu))).collect();
            let wanted = match (counts, node_count) {
                ([_], Some(count)) => left.div_ceil(count.saturating_sub(shares.len() as u32).max(1)),
                ([_], None) => left.min(free.len() as u32),
                _ => counts.get(shares.len()).copied().unwrap_or_default(),
            };
            if wanted > 0 && wanted as usize <= free.len() {
                let cpus = free.into_iter().take(wanted as usize).flat_map(cpus_of).collect();
                shares.push(NodeShare { cpus, ..self.whole(node) });
                left -= wanted;
            }
        }
        if left > 0 {
            Err(Code::NodesBusy.because(format!("{left} of those cores are not free for all of that time")))
        } else {
            Ok(shares)
        }
    }

    pub(super) fn whole(&self, node: NodeIndex) -> NodeShare {
        NodeShare { node: self.site.nodes[node].name.clone(), ..NodeShare::default() }
    }

    fn taken_cpus(&self, new: &Reservation, node: NodeIndex) -> BTreeSet<u32> {
        let all = self.site.nodes[node].cpus;
        let cpus_of = |share: &NodeShare| if share.cpus.is_empty() { (0..all).collect() } else { share.cpus.clone() };
        self.rivals(new, node).into_iter().flat_map(|(share, _)| cpus_of(share)).collect()
    }

    pub(super) fn check_free(&self, new: &Reservation, share: &NodeShare) -> Result<(), Failure> {
        let Some(node) = self.site.inventory.index(&share.node) else { return Ok(()) };
        let clashes = |other: &NodeShare| {
            share.cpus.is_empty() || other.cpus.is_empty() || other.cpus.iter().any(|cpu| share.cpus.contains(cpu))
        };
        self.rivals(new, node).into_iter().find(|(other, _)| clashes(other)).map_or(Ok(()), |(_, failure)| Err(failure))
    }

    /// What others have of a node during the reservation, each with the refusal that it would cause.
    fn rivals(&self, new: &Reservation, node: NodeIndex) -> Vec<(&NodeShare, Failure)> {
        let name = &self.site.nodes[node].name;
        let is_here = |share: &&NodeShare| share.node == *name;
        let may_overlap = |it: &Reservation| it.has("MAINT") || it.has("OVERLAP");
        let reservations =
            self.others_during(new).filter(|other| !may_overlap(new) && !may_overlap(other)).filter_map(|other| {
                let detail = format!("{} has {name} then; add Flags=OVERLAP to share it", other.name);
                Some((other.shares.iter().find(is_here)?, Code::ReservationOverlap.because(detail)))
            });
        let jobs = self.index.jobs_by_node[node].iter().filter_map(|id| self.jobs.get(*id)).filter_map(|job| {
            let overruns = !job.status.completing && job.status.end_time.unwrap_or(Timestamp::MAX) > new.start;
            let detail = format!("job {} may still be running on {name} then; add Flags=IGNORE_JOBS", job.label());
            let counts = overruns && !new.has("IGNORE_JOBS") && job.request.reservation != new.name;
            Some((job.shares().iter().find(is_here).filter(|_| counts)?, Code::NodesBusy.because(detail)))
        });
        reservations.chain(jobs).collect()
    }

    fn others_during<'a>(&'a self, new: &Reservation) -> impl Iterator<Item = &'a Reservation> {
        let calendar = &self.calendar;
        let is_concurrent = |other: &&Reservation| {
            let floats = new.has("TIME_FLOAT") || other.has("TIME_FLOAT");
            let overlaps = new.start < other.end && other.start < new.end;
            overlaps
                || !floats && (calendar.meets(other, new.start, new.end) || calendar.meets(new, other.start, other.end))
        };
        self.calendar.iter().filter(|other| other.id != new.id).filter(is_concurrent)
    }

    fn check_licenses(&self, new: &Reservation) -> Result<(), Failure> {
        for license in &new.licenses {
            let kept: u32 = self.others_during(new).map(|other| other.license_count(&license.name)).sum();
            let open = self.site.license_total(&license.name).unwrap_or_default().saturating_sub(kept);
            if license.count > open {
                return Err(
                    Code::InvalidLicense.because(format!("only {open} of {:?} can be reserved then", license.name))
                );
            }
        }
        Ok(())
    }
}
