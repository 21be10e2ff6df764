//! Builds a [`Config`] from lines, and gathers every mistake on the way.

mod buffers;
mod dynamic;
mod gres;
mod helpers;
mod nodes;
mod partitions;
mod power;
mod topology;

use std::io::ErrorKind;
use std::path::Path;

pub(crate) use self::dynamic::SetRule;
use crate::keys::{self, node::NodeLine};
use crate::report::Report;
use crate::text::include;
use crate::text::line::{self, Line, Pair};
use crate::text::value::is_one_of;
use crate::{Config, Errors, Place};

const MAIN_FILE: &str = "slurm.conf";
const CGROUP_FILE: &str = "cgroup.conf";
const GRES_FILE: &str = "gres.conf";
const HELPERS_FILE: &str = "helpers.conf";
const TOPOLOGY_FILE: &str = "topology.conf";
/// Each of these takes the rest of its line for its own keys.
pub const RECORD_KEYS: &str = "NodeName DownNodes NodeSet FrontendName PartitionName";

impl Config {
    /// Reads `path`, what it includes, and the `gres.conf` and `cgroup.conf` beside it.
    pub fn load(path: &Path) -> Result<Self, Errors> {
        let mut report = Report::default();
        let whole = |file: &Path| Place { file: file.into(), line: 0 };
        let lines = match include::read(path, None, &mut report) {
            Ok(lines) => lines,
            Err(cause) => {
                report.mistake(&whole(path), format!("cannot read it: {cause}"));
                return Err(Errors { mistakes: report.mistakes, rest: None });
            }
        };
        if lines.is_empty() && report.mistakes.is_empty() {
            report.mistake(&whole(path), "it sets nothing; a cluster needs NodeName and PartitionName lines");
        }
        let mut config = read_main(&lines, &mut report);
        config.origin.path = std::path::absolute(path).ok();
        let [gres_lines, cgroup_lines] =
            [GRES_FILE, CGROUP_FILE].map(|name| read_optional(&path.with_file_name(name), &config, &mut report));
        read_cgroup_conf(&mut config, &cgroup_lines, &mut report);
        if config.helpers.is_enabled {
            let lines = read_optional(&path.with_file_name(HELPERS_FILE), &config, &mut report);
            helpers::read(&mut config, &lines, &mut report);
        }
        buffers::read(&mut config, path, &mut report);
        if config.uses_topology {
            let file = path.with_file_name(TOPOLOGY_FILE);
            let lines = read_optional(&file, &config, &mut report);
            if lines.is_empty() {
                let missing = crate::Verdict::NotSupported("with no switches in it, placement ignores the network");
                report.find(&whole(&file), "", TOPOLOGY_FILE, missing);
            }
            topology::read(&mut config, &lines, &mut report);
        }
        finish(config, &gres_lines, report)
    }

    /// Reads the text of a `slurm.conf` that includes nothing. It opens no file.
    pub fn parse(text: &str) -> Result<Self, Errors> {
        Self::parse_with_helpers(text, "")
    }

    /// As `parse`, with the text of a `helpers.conf`.
    pub fn parse_with_helpers(text: &str, helpers: &str) -> Result<Self, Errors> {
        let mut report = Report::default();
        let mut config = read_main(&line::split(&Path::new(MAIN_FILE).into(), text), &mut report);
        helpers::read(&mut config, &line::split(&Path::new(HELPERS_FILE).into(), helpers), &mut report);
        finish(config, &[], report)
    }
}

fn read_optional(path: &Path, config: &Config, report: &mut Report) -> Vec<Line> {
    include::read(path, Some(config.cluster_name.clone()), report).unwrap_or_else(|cause| {
        if cause.kind() != ErrorKind::NotFound {
            report.mistake(&Place { file: path.into(), line: 0 }, format!("cannot read it: {cause}"));
        }
        Vec::new()
    })
}

fn read_cgroup_conf(config: &mut Config, lines: &[Line], report: &mut Report) {
    let mut pairs: Vec<Pair> = lines.iter().flat_map(|line| line.pairs(report)).collect();
    pairs.retain(|pair| !pair.value.is_empty());
    keys::containment::KEYS.apply(&mut config.containment, &pairs, report);
    if !lines.is_empty() {
        config.origin.files.push(written_out(CGROUP_FILE, lines));
    }
}

fn read_main(lines: &[Line], report: &mut Report) -> Config {
    let (mut settings, mut records) = (Vec::new(), Vec::new());
    for line in lines {
        let mut pairs = line.pairs(report);
        if let Some(start) = pairs.iter().position(|pair| is_one_of(&pair.key, RECORD_KEYS)) {
            records.push(pairs.split_off(start));
        }
        settings.extend(cluster_wide(pairs, report));
    }
    let of_kind =
        |kind: &'static str| records.iter().map(Vec::as_slice).filter(move |pairs| is_one_of(&pairs[0].key, kind));

    let mut config = Config::default();
    config.origin.files.push(written_out(MAIN_FILE, lines));
    let given = settings.iter().filter(|pair| !pair.value.is_empty());
    config.origin.values =
        given.filter_map(|pair| Some((keys::cluster::KEYS.key(&pair.key).ok()?.name, pair.value.clone()))).collect();
    config.origin.values.remove(line::SECRET_KEY);
    keys::cluster::KEYS.apply(&mut config, &settings, report);
    nodes::declare(&mut config, of_kind("NodeName"), report);
    of_kind("NodeSet").for_each(|pairs| nodes::add_set(&mut config, pairs, report));
    of_kind("DownNodes").for_each(|pairs| nodes::mark_down(&mut config, pairs, report));
    of_kind("FrontendName").for_each(|pairs| keys::node::FRONTEND_KEYS.apply(&mut NodeLine::default(), pairs, report));
    partitions::declare(&mut config, of_kind("PartitionName"), report);
    power::review(&config, report);
    config
}

/// The pairs whose keys are cluster-wide. Only the first other is reported, since the rest of the line hangs on it.
fn cluster_wide(pairs: Vec<Pair>, report: &mut Report) -> Vec<Pair> {
    let (known, strays): (Vec<_>, Vec<_>) =
        pairs.into_iter().partition(|pair| keys::cluster::KEYS.key(&pair.key).is_ok());
    if let Some(Pair { place, key, .. }) = strays.first() {
        let misplaced = |owner| format!("{key} must follow {owner}= on its line; end a line with \\ to continue it");
        let message = if keys::node::KEYS.key(key).is_ok() {
            misplaced("NodeName")
        } else if keys::partition::KEYS.key(key).is_ok() {
            misplaced("PartitionName")
        } else {
            keys::unknown(key, "key", keys::cluster::KEYS.names().chain(RECORD_KEYS.split(' ')))
        };
        report.mistake(place, message);
    }
    known
}

fn finish(mut config: Config, gres_lines: &[Line], mut report: Report) -> Result<Config, Errors> {
    gres::merge(&mut config, gres_lines, &mut report);
    if !gres_lines.is_empty() {
        config.origin.files.push(written_out(GRES_FILE, gres_lines));
    }
    let Report { mut findings, mut mistakes } = report;
    findings.sort_by(|a, b| a.place.cmp(&b.place));
    mistakes.sort_by(|a, b| a.place.cmp(&b.place));
    mistakes.dedup();
    config.origin.findings = findings;
    if mistakes.is_empty() { Ok(config) } else { Err(Errors { mistakes, rest: Some(Box::new(config)) }) }
}

fn written_out(name: &str, lines: &[Line]) -> (String, Vec<u8>) {
    (name.to_owned(), lines.iter().flat_map(|line| (line.public_text() + "\n").into_bytes()).collect())
}
