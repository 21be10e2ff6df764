//! `sinfo`: partitions, and the states of their nodes.

mod fields;
mod lines;
mod options;
mod releases;
mod reservations;
mod states;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::ffi::OsString;
use std::process::ExitCode;

use drover_client::Nodes;

use crate::common::{Clock, Console, Error, Result, run};
use crate::json::{self, Style};
use crate::site::{Group, Site};
use crate::table::{Format, Layout, Order};
use fields::FIELDS;
use lines::Line;
use options::Options;

const LOAD_ERROR: &str = "slurm_load_partitions";
/// The least width of the columns that grow to fit their names.
const NAME_WIDTH: usize = 9;
/// In structured output, the nodes of a group agree in these.
const STRUCTURED_COLUMNS: &str = "Partition,StateComplete,Features,Gres,GresUsed,AllocMem,Comment,Extra,Reason,\
                                  TimeStamp,User,CPUs,SocketCoreThread,Memory,Disk,Weight";

pub fn main(words: Vec<OsString>) -> ExitCode {
    run("sinfo", |console| {
        let options = Options::read(words, console)?;
        options.report.answer_help(&FIELDS, console)?;
        options.report.run(console, LOAD_ERROR, |client, clock, console| {
            let listing = if needs_each_node(&options) { client.nodes() } else { client.node_outline() };
            let listing = listing.and_then(|listing| listing.require("partitions")?.require("nodes"));
            let listing = listing.map_err(|failure| Error::during(LOAD_ERROR, failure).bare())?;
            // A script that chooses its columns may well read standard error with them.
            let is_plain = options.report.format.is_none() && options.report.style.is_none();
            if let Some(line) = is_plain.then(|| releases::mixture(&listing, client)).flatten() {
                console.warn(line);
            }
            print(&listing, &options, clock, console)
        })
    })
}

fn needs_each_node(options: &Options) -> bool {
    let (layout, order) = (Layout::new(&format(options, &[]), &FIELDS), Order::new(order(options), &FIELDS));
    let is_listing = options.report.style.is_some() || options.is_per_node || options.lists_reservations;
    let fits_outline = |order: Order<_>| layout.fields().chain(order.fields()).all(fields::is_in_outline);
    is_listing || options.nodes.is_some() || !order.is_ok_and(fits_outline)
}

fn order(options: &Options) -> &str {
    options.report.sort.as_deref().unwrap_or(if options.is_per_node { "N" } else { "#P,-t" })
}

fn print(listing: &Nodes, options: &Options, clock: &Clock, console: &mut Console) -> Result {
    let report = &options.report;
    if options.lists_reservations {
        match report.style {
            Some(style) => style.print(
                console,
                "reservations",
                listing.reservations.iter().map(json::reservation),
                &listing.site.cluster,
                [],
            ),
            None => reservations::print(&listing.reservations, listing.site.now, !report.omits_header, clock, console),
        }
        return Ok(());
    }
    let site = Site::new(listing);
    let partitions = lines::by_partition(listing, &site, options);
    let format = match report.style {
        Some(_) => Format::Names(STRUCTURED_COLUMNS.to_owned()),
        None => format(options, &partitions),
    };
    let layout = Layout::new(&format, &FIELDS);
    let lines = lines::regroup(&partitions, &layout.fields().collect::<Vec<_>>(), &site, options);
    let mut groups: Vec<Group<'_>> = lines.iter().map(Line::group).collect();
    if let Some(style) = report.style {
        print_structured(style, &groups, &site, console);
        return Ok(());
    }
    Order::new(order(options), &FIELDS)?.sort(&mut groups, |field, group| (field.value.read)(*group, &site));
    report.print(console, clock, &layout, &groups, |field, group| (field.value.read)(*group, &site));
    Ok(())
}

fn format(options: &Options, partitions: &[Line<'_>]) -> Format {
    let report = &options.report;
    let has_preset = options.is_summary || options.is_per_node || options.lists_reasons || report.is_long;
    if let Some(format) = report.format.as_ref().or(report.format_from_environment.as_ref().filter(|_| !has_preset)) {
        return format.clone();
    }
    let groups = || partitions.iter().map(Line::group);
    let name_width = |group: Group<'_>| group.partition.name.len() + usize::from(group.partition.is_default);
    let part = groups().map(name_width).fold(NAME_WIDTH, usize::max);
    let node = groups().flat_map(|group| group.nodes).map(|node| node.name().len()).fold(NAME_WIDTH, usize::max);
    Format::Letters(match (options, report.is_long) {
        (Options { is_summary: true, .. }, _) => format!("%{part}P %.5a %.10l %.16F %N"),
        (Options { is_per_node: true, .. }, false) => format!("%{node}N %.6D %.{part}P %6t"),
        (Options { is_per_node: true, .. }, true) => {
            format!("%{node}N %.6D %.{part}P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E")
        }
        (Options { lists_reasons: true, .. }, false) => "%20E %9u %19H %N".to_owned(),
        (Options { lists_reasons: true, .. }, true) => "%20E %12U %19H %6t %N".to_owned(),
        (_, false) => format!("%{part}P %.5a %.10l %.6D %.6t %N"),
        (_, true) => format!("%{part}P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %.11i %N"),
    })
}

fn print_structured(style: Style, groups: &[Group<'_>], site: &Site<'_>, console: &mut Console) {
    let mut described = HashMap::new();
    let items = groups.iter().map(|group| {
        let partition = described.entry(group.position).or_insert_with(|| json::partition(group.partition, site));
        json::group(*group, partition.clone(), site)
    });
    style.print(console, "sinfo", items, &site.facts.cluster, []);
}
