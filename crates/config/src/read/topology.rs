//! `topology.conf`: a tree of switches, or blocks. Blocks become a tree too, of ever larger aligned groups.

use drover_model::Switch;

use crate::keys::Rule::{Needless, Read};
use crate::keys::{Table, set};
use crate::report::Report;
use crate::text::line::Line;
use crate::text::value::{Parsed, hosts, items, number};
use crate::{Config, Place};

#[derive(Default)]
struct Entry {
    name: String,
    nodes: Vec<String>,
    children: Vec<String>,
    is_block: bool,
    block_sizes: Vec<u32>,
}

const KEYS: Table<Entry> = Table {
    scope: "topology",
    topics: &[&[
        ("SwitchName", Read(|e, v| set(&mut e.name, Ok(v.to_owned())))),
        ("BlockName", Read(|e, v| set(&mut e.name, Ok(v.to_owned())).map(|()| e.is_block = true))),
        ("Nodes", Read(|e, v| set(&mut e.nodes, hosts(v)))),
        ("Switches", Read(|e, v| set(&mut e.children, hosts(v)))),
        ("BlockSizes", Read(|e, v| set(&mut e.block_sizes, items(v).map(number).collect()))),
        ("LinkSpeed", Needless("Slurm does not use it either")),
    ]],
};

pub fn read(config: &mut Config, lines: &[Line], report: &mut Report) {
    let mut entries: Vec<(&Place, Entry)> = Vec::new();
    for line in lines {
        let mut entry = Entry::default();
        KEYS.apply(&mut entry, &line.pairs(report), report);
        if report.accept(&line.place, check(&entry, &entries)).is_some() {
            entries.push((&line.place, entry));
        }
    }
    let sizes: Vec<u32> = entries.iter().flat_map(|(_, entry)| entry.block_sizes.clone()).collect();
    entries.retain(|(_, entry)| !entry.name.is_empty());
    let has_blocks = entries.iter().any(|(_, entry)| entry.is_block);
    let mut switches: Vec<Switch> = Vec::new();
    // Each round takes those whose children are all known.
    while let Some(ready) =
        entries.iter().position(|(_, it)| it.children.iter().all(|name| switches.iter().any(|it| it.name == *name)))
    {
        let (_, Entry { name, nodes, children, is_block, .. }) = entries.remove(ready);
        switches.push(Switch { is_block, ..above(name, nodes, &children, &switches) });
    }
    for (place, entry) in entries {
        report.mistake(place, format!("a switch beneath {} has no SwitchName line, or they form a circle", entry.name));
    }
    if has_blocks {
        group_blocks(&mut switches, &sizes);
    }
    config.selection.switches = switches;
}

fn check(entry: &Entry, earlier: &[(&Place, Entry)]) -> Parsed<()> {
    match entry {
        Entry { name, block_sizes, .. } if name.is_empty() && block_sizes.is_empty() => {
            Err("begin the line with SwitchName= or BlockName=".to_owned())
        }
        Entry { name, .. } if !name.is_empty() && earlier.iter().any(|(_, it)| it.name == *name) => {
            Err(format!("{name} is declared twice"))
        }
        Entry { nodes, children, .. } if !nodes.is_empty() && !children.is_empty() => {
            Err("give Nodes= or Switches=, not both".to_owned())
        }
        _ => Ok(()),
    }
}

fn above(name: String, mut nodes: Vec<String>, children: &[String], known: &[Switch]) -> Switch {
    let below = || known.iter().filter(|switch| children.contains(&switch.name));
    nodes.extend(below().flat_map(|switch| switch.nodes.iter().cloned()));
    let level = below().map(|switch| switch.level + 1).max().unwrap_or_default();
    Switch { name, level, nodes, children: children.to_vec(), is_block: false }
}

/// Without BlockSizes, groups double in size.
fn group_blocks(switches: &mut Vec<Switch>, sizes: &[u32]) {
    let blocks: Vec<String> = switches.iter().map(|block| block.name.clone()).collect();
    let mut widths: Vec<usize> = match sizes {
        [] => (1..usize::BITS).map(|power| 1 << power).take_while(|width| *width < blocks.len()).collect(),
        [base, larger @ ..] => larger.iter().map(|size| (size / (*base).max(1)).max(1) as usize).collect(),
    };
    widths.push(blocks.len());
    for (level, width) in (1..).zip(widths) {
        for group in blocks.chunks(width).filter(|group| group.len() > 1) {
            switches.push(Switch { level, is_block: true, ..above(group.join(","), Vec::new(), group, switches) });
        }
    }
}
