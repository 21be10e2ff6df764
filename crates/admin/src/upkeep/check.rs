//! `drover check`: what Drover makes of a `slurm.conf`.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use drover_config::{Config, Errors, Finding, Verdict};
use serde_json::{Value, json};

/// Prints the report, then any mistakes. Only a mistake makes it fail.
pub fn run(file: &Path, as_json: bool) -> ExitCode {
    let (config, errors) = match Config::load(file) {
        Ok(config) => (Some(config), None),
        Err(mut errors) => (errors.rest.take().map(|rest| *rest), Some(errors)),
    };
    let report = match as_json {
        true => format!("{:#}\n", document(config.as_ref(), errors.as_ref())),
        false => config.map(|config| Report(&config).to_string()).unwrap_or_default(),
    };
    let complaint = match (errors, io::stdout().write_all(report.as_bytes())) {
        (Some(errors), _) if report.is_empty() || as_json => errors.to_string(),
        (Some(errors), _) => {
            format!("\nNo cluster starts until these are mended; the report leaves them out:\n{errors}")
        }
        (None, Err(cause)) if cause.kind() != io::ErrorKind::BrokenPipe => format!("cannot write the report: {cause}"),
        (None, _) => return ExitCode::SUCCESS,
    };
    let _ = writeln!(io::stderr(), "{complaint}");
    ExitCode::FAILURE
}

fn document(config: Option<&Config>, errors: Option<&Errors>) -> Value {
    let setting = |Finding { scope, key, verdict, place }: &Finding| {
        let (verdict, why) = match *verdict {
            Verdict::Honoured => ("honoured", None),
            Verdict::NotNeeded(why) => ("not needed", Some(why)),
            Verdict::NotSupported(why) => ("not supported", Some(why)),
        };
        json!({ "key": key, "scope": scope, "place": place.to_string(), "verdict": verdict, "why": why })
    };
    let mistakes = errors.iter().flat_map(|errors| &errors.mistakes);
    let mistakes: Vec<_> = mistakes.map(|it| json!({ "place": it.place.to_string(), "message": it.message })).collect();
    json!({
        "cluster": config.map(|config| &config.cluster_name),
        "nodes": config.map(|config| config.nodes.len()),
        "cpus": config.map(cpus),
        "partitions": config.map(|config| config.partitions.len()),
        "settings": config.iter().flat_map(|config| config.findings()).map(setting).collect::<Vec<_>>(),
        "mistakes": mistakes,
    })
}

fn cpus(config: &Config) -> u64 {
    config.nodes.iter().map(|node| u64::from(node.cpus)).sum()
}

struct Report<'a>(&'a Config);

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let config = self.0;
        writeln!(f, "cluster {}", config.cluster_name.escape_debug())?;
        match config.controllers.first() {
            Some(host) => writeln!(f, "controller {}:{}", host.address.escape_debug(), config.port)?,
            None => writeln!(f, "controller not named; set SlurmctldHost for other machines to find it")?,
        }
        for host in config.controllers.iter().skip(1).filter(|_| config.has_standbys()) {
            writeln!(f, "standby {}:{}", host.address.escape_debug(), config.port)?;
        }
        if let Some(database) = &config.database {
            writeln!(f, "store {database}")?;
        }
        writeln!(f, "nodes {}", config.nodes.len())?;
        writeln!(f, "cpus {}", cpus(config))?;
        writeln!(f, "partitions {}", config.partitions.len())?;

        // Keys with one verdict go together, and a key that many lines set is listed once.
        let mut groups: BTreeMap<Verdict, BTreeMap<(&str, &str), Vec<&Finding>>> = BTreeMap::new();
        for finding in config.findings() {
            groups.entry(finding.verdict).or_default().entry((finding.scope, &finding.key)).or_default().push(finding);
        }
        for (verdict, keys) in groups {
            match verdict {
                Verdict::Honoured => writeln!(f, "\nhonoured")?,
                Verdict::NotNeeded(reason) => writeln!(f, "\nnot needed: {reason}")?,
                Verdict::NotSupported(consequence) => writeln!(f, "\nnot supported: {consequence}")?,
            }
            for ((scope, key), findings) in keys {
                let name = if scope.is_empty() { key.to_owned() } else { format!("{key} ({scope})") };
                write!(f, "  {name:<39} {}", findings[0].place)?;
                match findings.len() - 1 {
                    0 => writeln!(f)?,
                    more => writeln!(f, " and {more} more")?,
                }
            }
        }
        Ok(())
    }
}
