//! Nodes, and the lines that name them: NodeSet and DownNodes.

use std::collections::{HashMap, HashSet};

use drover_hostlist::{MAX_NAMES, fold};
use drover_model::{DeclaredState, NodeSpec};

use crate::Verdict::NotSupported;
use crate::keys::node::{DOWN_KEYS, KEYS, MAX_CPUS, NodeLine, SET_KEYS, Sockets};
use crate::report::{Report, nearest, quoted};
use crate::text::line::Pair;
use crate::text::value::{Parsed, is_one_of};
use crate::{Config, Place};

const NODE_PORT: u32 = 6818;

pub fn declare<'a>(config: &mut Config, records: impl Iterator<Item = &'a [Pair]>, report: &mut Report) {
    let spec = NodeSpec { port: NODE_PORT, memory_mib: 1, weight: 1, ..NodeSpec::default() };
    let mut defaults = NodeLine { spec, ..NodeLine::default() };
    let mut declared: HashMap<String, &Place> = HashMap::new();
    for pairs in records {
        let Pair { place, value, .. } = &pairs[0];
        if is_one_of(value, "DEFAULT") {
            KEYS.apply(&mut defaults, pairs, report);
            continue;
        }
        let mut line = NodeLine { names: Vec::new(), ..defaults.clone() };
        KEYS.apply(&mut line, pairs, report);
        lay_out(&mut line, place, report);
        if let Err(message) = check(&line, value, config.nodes.len()) {
            report.mistake(place, message);
            continue;
        }
        for (index, name) in line.names.iter().enumerate() {
            if let Some(earlier) = declared.insert(name.clone(), place) {
                report.mistake(place, format!("node {name} is already declared at {earlier}; declare each node once"));
                continue;
            }
            let hostname = line.hostnames.get(index).or(line.hostnames.first()).unwrap_or(name).clone();
            let address = line.addresses.get(index).or(line.addresses.first()).unwrap_or(&hostname).clone();
            config.nodes.push(NodeSpec { name: name.clone(), hostname, address, ..line.spec.clone() });
        }
    }
}

/// Works out whichever of CPUs, boards, sockets, cores and threads the line leaves out, by Slurm's rules.
fn lay_out(line: &mut NodeLine, place: &Place, report: &mut Report) {
    let (boards, cores, threads) = (line.boards.unwrap_or(1), line.cores.unwrap_or(1), line.threads.unwrap_or(1));
    let per_socket = cores * threads;
    let sockets = match line.sockets {
        Some(Sockets::Total(sockets)) => sockets,
        Some(Sockets::PerBoard(sockets)) => sockets * boards,
        None => line.cpus.filter(|cpus| cpus.is_multiple_of(per_socket)).map_or(boards, |cpus| cpus / per_socket),
    };
    let all_threads = sockets.saturating_mul(per_socket);
    let cpus = line.cpus.filter(|cpus| [sockets, sockets.saturating_mul(cores), all_threads].contains(cpus));
    if cpus != line.cpus {
        let outcome = "it is not the number of sockets, cores or threads, so, as in Slurm, each thread counts as a CPU";
        report.overrule(place, KEYS.scope, "CPUs", NotSupported(outcome));
    }
    let spec = &mut line.spec;
    (spec.boards, spec.sockets) = (if sockets < boards { 1 } else { boards }, sockets);
    (spec.cores_per_socket, spec.threads_per_core, spec.cpus) = (cores, threads, cpus.unwrap_or(all_threads));
}

fn check(line: &NodeLine, written_names: &str, nodes_so_far: usize) -> Parsed<()> {
    let (count, spec) = (line.names.len(), &line.spec);
    if written_names.is_empty() || line.names.iter().any(|name| is_one_of(name, "ALL") || !is_plain(name)) {
        return Err(format!(
            "{} cannot name a node; write a host name or a list such as n[1-4]",
            quoted(written_names)
        ));
    }
    if nodes_so_far + count > MAX_NAMES {
        return Err(format!("a cluster can have at most {MAX_NAMES} nodes"));
    }
    if spec.cores().saturating_mul(spec.threads_per_core) > MAX_CPUS {
        return Err(format!("sockets, cores and threads multiply to more than the limit of {MAX_CPUS} CPUs"));
    }
    for (key, given) in [("NodeHostname", line.hostnames.len()), ("NodeAddr", line.addresses.len())] {
        if (2..count).contains(&given) {
            return Err(format!("{key} has {given} names for {count} nodes; give one for each, or one for all"));
        }
    }
    Ok(())
}

/// A node's name becomes part of paths and of other lines.
fn is_plain(name: &str) -> bool {
    !name.starts_with('.') && !name.contains(|c: char| c.is_control() || "/=".contains(c))
}

pub fn add_set(config: &mut Config, pairs: &[Pair], report: &mut Report) {
    let mut line = NodeLine::default();
    SET_KEYS.apply(&mut line, pairs, report);
    let (place, name) = (&pairs[0].place, line.spec.name);
    if config.nodes.iter().any(|node| node.name == name) {
        return report.mistake(place, format!("{} is already the name of a node; rename the set", quoted(&name)));
    }
    let later = take_undeclared(config, &mut line.names);
    config.set_rules.insert(name.clone(), super::SetRule { names: later, features: line.spec.features.clone() });
    let listed: HashSet<String> = report.accept(place, resolve(config, &line.names)).into_iter().flatten().collect();
    let is_member = |node: &&NodeSpec| listed.contains(&node.name) || line.spec.features.iter().any(|f| has(node, f));
    let members = config.nodes.iter().filter(is_member).map(|node| node.name.clone()).collect();
    config.node_sets.insert(name, members);
}

/// `wanted` is a feature, or several joined by `&` or a comma (all of them) and `|` (any).
pub fn has(node: &NodeSpec, wanted: &str) -> bool {
    wanted.split('|').any(|all| all.split(['&', ',']).all(|feature| node.features.iter().any(|own| own == feature)))
}

pub fn mark_down(config: &mut Config, pairs: &[Pair], report: &mut Report) {
    let mut line = NodeLine::default();
    line.spec.set_declared_state(DeclaredState::Down);
    line.spec.declared_reason = "Set in slurm.conf".to_owned();
    DOWN_KEYS.apply(&mut line, pairs, report);
    let names: HashSet<String> =
        report.accept(&pairs[0].place, resolve(config, &line.names)).into_iter().flatten().collect();
    for node in config.nodes.iter_mut().filter(|node| names.contains(&node.name)) {
        node.declared_state = line.spec.declared_state;
        node.declared_reason.clone_from(&line.spec.declared_reason);
    }
}

/// Takes out the names of nodes that do not exist yet, if the site has room for dynamic nodes.
pub fn take_undeclared(config: &Config, names: &mut Vec<String>) -> Vec<String> {
    if config.power.max_node_count == 0 {
        return Vec::new();
    }
    let declared: HashSet<&String> =
        config.nodes.iter().map(|node| &node.name).chain(config.node_sets.keys()).collect();
    names.extract_if(.., |name| !declared.contains(name) && !is_one_of(name, "ALL")).collect()
}

/// The nodes that `names` stand for, with ALL and node sets resolved, in the order of the configuration.
pub fn resolve(config: &Config, names: &[String]) -> Parsed<Vec<String>> {
    let declared = || config.nodes.iter().map(|node| node.name.as_str());
    if names.iter().any(|name| is_one_of(name, "ALL")) {
        return Ok(declared().map(str::to_owned).collect());
    }
    let members =
        || names.iter().flat_map(|name| config.node_sets.get(name).map_or(std::slice::from_ref(name), Vec::as_slice));
    let mut missing: HashSet<&str> = members().map(String::as_str).collect();
    let found = declared().filter(|name| missing.remove(name)).map(str::to_owned).collect();
    let unknown: Vec<&str> = members().map(String::as_str).filter(|name| missing.contains(name)).collect();
    let Some(first) = unknown.first() else { return Ok(found) };
    let advice = nearest(first, declared().chain(config.node_sets.keys().map(String::as_str)))
        .map_or("add a NodeName line".to_owned(), |name| format!("the nearest is {name}"));
    Err(format!("no node or NodeSet is declared as {}; {advice}", quoted(&fold(unknown))))
}
