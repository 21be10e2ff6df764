//! Merges `gres.conf` into the nodes. `slurm.conf` says how many a node has; `gres.conf` says which they are.

use std::collections::HashMap;

use drover_model::{GresDevice, GresSpec, NodeSpec};

use crate::Config;
use crate::keys::gres::{GPU_VARIABLES, GresLine, KEYS, MAX_DEVICES, SHARES};
use crate::report::Report;
use crate::text::line::Line;
use crate::text::value::{Parsed, is_one_of};

pub fn merge(config: &mut Config, lines: &[Line], report: &mut Report) {
    let lines: Vec<GresLine> = lines.iter().filter_map(|line| read(line, report)).collect();
    let everywhere: Vec<&GresLine> = lines.iter().filter(|line| line.nodes.is_none()).collect();
    let mut by_node: HashMap<&str, Vec<&GresLine>> = HashMap::new();
    for line in &lines {
        for node in line.nodes.iter().flatten() {
            by_node.entry(node).or_insert_with(|| everywhere.clone()).push(line);
        }
    }
    for node in &mut config.nodes {
        describe(node, by_node.get(node.name.as_str()).unwrap_or(&everywhere));
        for gres in &node.gres {
            if !config.gres_types.contains(&gres.name) {
                config.gres_types.push(gres.name.clone());
            }
        }
    }
}

fn read(line: &Line, report: &mut Report) -> Option<GresLine> {
    let earlier_mistakes = report.mistakes.len();
    let mut gres = GresLine::default();
    KEYS.apply(&mut gres, &line.pairs(report), report);
    if report.mistakes.len() > earlier_mistakes {
        return None;
    }
    report.accept(&line.place, check(&gres)).map(|()| gres)
}

fn check(line: &GresLine) -> Parsed<()> {
    let files = line.devices.len() as u64;
    match line.count {
        _ if line.name.is_empty() && line.vendor_variables.is_none() => {
            Err("the line names no resource; add Name=, such as Name=gpu".to_owned())
        }
        Some(count) if files > 1 && count != files && line.name == "gpu" => {
            Err(format!("Count is {count}, but File names {files} devices; leave Count out"))
        }
        _ => Ok(()),
    }
}

/// Gives the node's resources their types, devices and variables.
fn describe(node: &mut NodeSpec, lines: &[&GresLine]) {
    let detection = lines.iter().rfind(|line| line.vendor_variables.is_some());
    let vendor_variables = detection.and_then(|line| line.vendor_variables).unwrap_or(&GPU_VARIABLES);
    node.detects_gpus = detection.is_some_and(|line| line.detects) && node.gres.iter().any(|gres| gres.name == "gpu");
    let mut stock: Vec<Stock> = lines.iter().map(|line| Stock { line, taken: 0 }).collect();
    // Typed resources choose first, so that an untyped one cannot take their devices.
    let mut declared: Vec<(usize, GresSpec)> = std::mem::take(&mut node.gres).into_iter().enumerate().collect();
    declared.sort_by_key(|(_, gres)| gres.kind.is_empty());
    let mut described: Vec<_> = declared.iter().map(|(index, gres)| (index, draw(gres, &mut stock))).collect();
    described.sort_by_key(|(index, _)| **index);

    for mut gres in described.into_iter().flat_map(|(_, parts)| parts) {
        let own = || lines.iter().filter(|line| line.describes(&gres));
        let (count_only, variables) =
            (own().any(|line| line.count_only), own().find_map(|line| line.variables.as_deref()));
        let is_gpu = gres.name == "gpu" && !count_only && gres.count <= MAX_DEVICES as u64;
        if is_gpu {
            // A GPU that no line describes still has a number, by which jobs are kept apart.
            gres.devices.resize(gres.count as usize, GresDevice::default());
            gres.visibility_variables =
                variables.unwrap_or(vendor_variables).iter().map(|&name| name.to_owned()).collect();
        } else if count_only || gres.devices.len() as u64 != gres.count || is_one_of(&gres.name, SHARES) {
            gres.devices.clear();
        }
        let cores = node.cores();
        gres.devices.iter_mut().for_each(|device| device.cores.retain(|&core| core < cores));
        node.gres.push(gres);
    }
}

/// A line of `gres.conf`, and how many of its units have been given to a resource of the node.
struct Stock<'a> {
    line: &'a GresLine,
    taken: u64,
}

/// Takes the units of `declared` from the stock. One without a type splits into the types that it finds.
fn draw(declared: &GresSpec, stock: &mut [Stock]) -> Vec<GresSpec> {
    let mut parts: Vec<GresSpec> = Vec::new();
    let mut add =
        |kind: &str, count: u64, devices: Vec<GresDevice>| match parts.iter_mut().find(|part| part.kind == kind) {
            Some(part) => {
                part.count += count;
                part.devices.extend(devices);
            }
            None if count == 0 => {}
            None => parts.push(GresSpec { kind: kind.to_owned(), count, devices, ..declared.clone() }),
        };
    let mut wanted = declared.count;
    for Stock { line, taken } in stock.iter_mut().filter(|stock| stock.line.describes(declared)) {
        let count = wanted.min(line.count.unwrap_or(line.devices.len().max(1) as u64) - *taken);
        let files = line.devices.iter().skip(*taken as usize).take(count as usize);
        let devices = files.map(|files| GresDevice { files: files.clone(), cores: line.cores.clone() }).collect();
        add(if declared.kind.is_empty() { &line.kind } else { &declared.kind }, count, devices);
        *taken += count;
        wanted -= count;
    }
    add(&declared.kind, wanted, Vec::new());
    parts
}

impl GresLine {
    fn describes(&self, gres: &GresSpec) -> bool {
        let same_kind = self.kind.is_empty() || gres.kind.is_empty() || self.kind.eq_ignore_ascii_case(&gres.kind);
        self.name.eq_ignore_ascii_case(&gres.name) && same_kind
    }
}
