//! What associations and QOS have used, for fair share and for the limits on minutes.

use std::collections::BTreeMap;

use anyhow::Result;
use drover_wire::command::{Import, ImportedUsage};
use serde_json::json;

use super::Move;
use super::slurm::Pairs;

const PER_REQUEST: usize = 10_000;

type Seconds = BTreeMap<String, f64>;

/// What an account has used beyond what lies beneath it now.
#[derive(Default)]
struct Remainder {
    seconds: Seconds,
    children: u32,
}

impl Remainder {
    fn add(&mut self, seconds: &Seconds, sign: f64) {
        seconds.iter().for_each(|(name, amount)| *self.seconds.entry(name.clone()).or_default() += sign * amount);
        self.children += 1;
    }

    /// Nothing, if it is no more than what rounding leaves.
    fn beyond_rounding(mut self) -> Seconds {
        let is_real = self.seconds.get("raw").is_some_and(|raw| *raw > 0.01 * f64::from(self.children));
        self.seconds.retain(|_, amount| is_real && *amount > 0.0);
        self.seconds
    }
}

impl Move<'_> {
    pub(super) fn bring_usage(&mut self) -> Result<()> {
        let (mut usage, mut remainders) = (Vec::new(), BTreeMap::<String, Remainder>::new());
        self.slurm.each_line("scontrol", &["--oneliner", "show", "assoc_mgr", "flags=assoc,qos"], |line| {
            let pairs = Pairs::of(line);
            // A name is followed by its number, as in ann(1000).
            let name = |key| pairs.get(key).split('(').next().unwrap_or_default().to_owned();
            let (account, user, seconds) = (name("Account"), name("UserName"), seconds_of(&pairs));
            if line.starts_with("QOS=") {
                usage.push(ImportedUsage { qos: name("QOS"), seconds, ..ImportedUsage::default() });
            } else if line.starts_with("ClusterName=") && user.is_empty() {
                remainders.entry(name("ParentAccount")).or_default().add(&seconds, -1.0);
                remainders.entry(account).or_default().add(&seconds, 1.0);
            } else if line.starts_with("ClusterName=") {
                remainders.entry(account.clone()).or_default().add(&seconds, -1.0);
                usage.push(ImportedUsage { account, user, partition: name("Partition"), seconds, qos: String::new() });
            }
        })?;
        let count = usage.len();
        usage.extend(remainders.into_iter().filter(|(account, _)| !account.is_empty()).map(|(account, remainder)| {
            ImportedUsage { account, seconds: remainder.beyond_rounding(), ..ImportedUsage::default() }
        }));
        for page in usage.chunks(PER_REQUEST) {
            self.import(Import { usage: page.to_vec(), ..Import::default() })?;
        }
        self.report.state("usage", json!(count), format_args!("usage:        of {count} associations and QOS"));
        Ok(())
    }
}

fn seconds_of(pairs: &Pairs) -> Seconds {
    // A limit is followed by the minutes that have been used, as in cpu=N(12).
    let used = |text: &str| Some(text.split_once('(')?.1.strip_suffix(')')?.parse::<f64>().ok()? * 60.0);
    let raw = pairs.get("UsageRaw/Norm/Efctv").split('/').next().and_then(|raw| raw.parse().ok());
    let own = [("raw", raw.or(pairs.number("UsageRaw"))), ("wall", used(pairs.get("GrpWall")))];
    let tres = pairs.get("GrpTRESMins").split(',').filter_map(|item| item.split_once('='));
    let all = own.into_iter().chain(tres.map(|(name, text)| (name, used(text))));
    all.filter_map(|(name, seconds)| Some((name.to_owned(), seconds.filter(|it| *it > 0.0)?))).collect()
}
