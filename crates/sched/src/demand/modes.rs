//! Expressions that name modes: features that a node has only after it has been put into them.

use drover_model::{Code, Failure};

use super::features::{self, Choice, SYMBOLS};
use crate::NodeSet;
use crate::inventory::Site;

/// Every combination of them is tried.
const MOST_MODES: usize = 10;

/// The ways to satisfy `text`, each with the modes that its nodes must be in. Those with the fewest come first.
pub(super) fn choices(text: &str, site: &Site, within: &NodeSet) -> Result<Vec<Choice>, Failure> {
    let with_all = features::choices(text, site, within, &[])?;
    let mut named: Vec<&str> = Vec::new();
    for name in text.split(SYMBOLS).map(|name| name.trim_start_matches('!')) {
        if site.modes.contains_key(name) && !named.contains(&name) {
            named.push(name);
        }
    }
    let invalid = |why: String| Err(Code::InvalidFeature.because(format!("{text:?} {why}")));
    let is_beyond_us = text.contains('!') || named.len() > MOST_MODES;
    match named.iter().find(|name| site.modes[**name]) {
        Some(mode) if is_beyond_us => {
            return invalid(format!("names the mode {mode}, so it may have no ! and at most {MOST_MODES} modes"));
        }
        _ if is_beyond_us || named.is_empty() => return Ok(with_all),
        _ => {}
    }
    let mut combinations: Vec<u32> = (0..1 << named.len()).collect();
    combinations.sort_by_key(|bits| bits.count_ones());
    let (mut found, mut clash) = (Vec::<Choice>::new(), None);
    for bits in combinations {
        let pick = |wanted: bool| named.iter().zip(0..).filter(move |(_, bit)| (bits >> bit & 1 == 1) == wanted);
        let modes: Vec<String> = pick(true).map(|(name, _)| (*name).to_owned()).collect();
        let absent: Vec<&str> = pick(false).map(|(name, _)| *name).collect();
        let clashes = |group: &&Vec<String>| modes.iter().filter(|mode| group.contains(mode)).count() > 1;
        for choice in features::choices(text, site, within, &absent)? {
            let is_possible = !choice.nodes.is_empty() && choice.counts.iter().all(|(nodes, _)| !nodes.is_empty());
            let is_covered = |earlier: &Choice| {
                earlier.modes.iter().all(|mode| modes.contains(mode))
                    && choice.nodes.is_subset(&earlier.nodes)
                    && choice.counts == earlier.counts
            };
            match site.selection.exclusive_modes.iter().find(clashes) {
                _ if !is_possible || found.iter().any(is_covered) => {}
                Some(group) => clash = Some(group),
                None => found.push(Choice { modes: modes.clone(), ..choice }),
            }
        }
    }
    match clash {
        _ if !found.is_empty() => Ok(found),
        Some(group) => invalid(format!("needs more than one of {} at once (MutuallyExclusive)", group.join(","))),
        None => Ok(with_all),
    }
}
