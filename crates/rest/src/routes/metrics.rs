//! `/metrics`, in Prometheus's text format. What PrivateData hides from the caller is left out.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use drover_cli::site::Node;
use drover_client::{Client, Nodes, unexpected_reply};
use drover_model::JobState;
use drover_sys::lock;
use drover_wire::command::{Census, Empty, Finding, LicenseUse, Statistics, reply, request};

use crate::problem::Result;

pub const MEDIA_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
const REST_PER_EFFORT: u32 = 100;
const LONGEST_REST: Duration = Duration::from_secs(300);

#[derive(Default)]
struct Page(String);

pub fn gather(client: &Client) -> Result<String> {
    let ask = |body| client.call(body).map(|reply| reply.body);
    let (Some(reply::Body::Census(census)), Some(reply::Body::Statistics(counts)), Some(reply::Body::Licenses(all))) = (
        ask(request::Body::Census(Empty {}))?,
        ask(request::Body::Statistics(Empty {}))?,
        ask(request::Body::Licenses(Empty {}))?,
    ) else {
        return Err(unexpected_reply().into());
    };
    let (listing, mut page) = (client.nodes()?, Page::default());
    let about = labels([("cluster", &listing.site.cluster), ("release", &listing.site.release)]);
    page.family("info", "The cluster, and its controller's release", [(about, 1)]);
    page.jobs(&census, &listing);
    page.nodes(&listing);
    page.licenses(&all.licenses);
    page.scheduler(&counts);
    // This is when the controller refuses them, and those that are kept were another caller's.
    if !listing.site.withheld.iter().any(|hidden| hidden == "nodes" || hidden == "partitions") {
        page.findings(&findings(client)?);
    }
    Ok(page.0)
}

/// The doctor reads every waiting job, so with a long queue its findings are kept for a while.
fn findings(client: &Client) -> Result<Vec<Finding>> {
    static KEPT: Mutex<Option<(Instant, Vec<Finding>)>> = Mutex::new(None);
    let began = Instant::now();
    if let Some((_, findings)) = lock(&KEPT).as_ref().filter(|(until, _)| began < *until) {
        return Ok(findings.clone());
    }
    let Some(reply::Body::Findings(found)) = client.call(request::Body::Doctor(Empty {}))?.body else {
        return Err(unexpected_reply().into());
    };
    *lock(&KEPT) = Some((began + (began.elapsed() * REST_PER_EFFORT).min(LONGEST_REST), found.findings.clone()));
    Ok(found.findings)
}

impl Page {
    /// A name that ends in `_total` is a counter's.
    fn family(&mut self, name: &str, help: &str, samples: impl IntoIterator<Item = (String, impl Display)>) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        // Writing to a string cannot fail.
        let _ = writeln!(self.0, "# HELP drover_{name} {help}.\n# TYPE drover_{name} {kind}");
        for (labels, value) in samples {
            let _ = writeln!(self.0, "drover_{name}{labels} {value}");
        }
    }

    fn single(&mut self, name: &str, help: &str, value: impl Display) {
        self.family(name, help, [(String::new(), value)]);
    }

    fn jobs(&mut self, census: &Census, listing: &Nodes) {
        let hides_partitions = listing.site.withheld.iter().any(|hidden| hidden == "partitions");
        let key = |partition: &str, state: JobState| {
            labels([
                ("partition", if hides_partitions { "" } else { partition }),
                ("state", &state.name().to_lowercase()),
            ])
        };
        // An empty partition has zeros, so that a rule can tell it from a failed scrape.
        let partitions = listing.partitions.iter().filter_map(|info| info.partition.as_ref());
        let usual = partitions.flat_map(|it| [JobState::Pending, JobState::Running].map(|state| key(&it.name, state)));
        let mut jobs: BTreeMap<String, u64> = usual.map(|key| (key, 0)).collect();
        for count in &census.counts {
            *jobs.entry(key(&count.partitions, count.state())).or_default() += count.jobs;
        }
        self.family("jobs", "Unfinished jobs, counting each task of an array", jobs);
    }

    fn nodes(&mut self, listing: &Nodes) {
        let mut sums: [BTreeMap<String, u64>; 3] = Default::default();
        let [nodes, cpus, memory] = &mut sums;
        for node in listing.nodes.iter().filter(|node| !node.is_dormant()).map(Node::new) {
            let words = node.state().words();
            let (state, flags) = (words.first().copied().unwrap_or_default(), words.get(1..).unwrap_or_default());
            let (state, flags) = (state.to_lowercase(), flags.join(",").to_lowercase());
            let key = labels([("state", &state), ("flags", &flags), ("release", &node.info.release)]);
            *nodes.entry(key).or_default() += 1;
            let is_usable =
                !words.iter().any(|word| ["DOWN", "DRAIN", "FAIL", "NOT_RESPONDING", "UNKNOWN"].contains(word));
            let share = |sums: &mut BTreeMap<String, u64>, total: u64, used: u64| {
                let free = total.saturating_sub(used);
                let idle = if is_usable { free } else { 0 };
                for (state, amount) in [("allocated", used), ("idle", idle), ("other", free - idle)] {
                    let sum = sums.entry(labels([("state", state)])).or_default();
                    *sum = sum.saturating_add(amount);
                }
            };
            share(cpus, node.spec.cpus.into(), node.info.allocated_cpus.into());
            let bytes = |mib: u64| mib.saturating_mul(1 << 20);
            share(memory, bytes(node.spec.memory_mib), bytes(node.info.allocated_memory_mib));
        }
        let [nodes, cpus, memory] = sums;
        self.family("nodes", "Nodes, by state and by their agent's release", nodes);
        self.family("cpus", "CPUs; other is what is free on nodes that take no jobs", cpus);
        self.family("memory_bytes", "Memory; other is what is free on nodes that take no jobs", memory);
    }

    fn licenses(&mut self, licenses: &[LicenseUse]) {
        let samples = licenses.iter().flat_map(|it| {
            let states = [("used", it.used), ("free", it.total.saturating_sub(it.used))];
            states.map(|(state, count)| (labels([("name", &it.name), ("state", state)]), count))
        });
        self.family("licenses", "Licences", samples);
    }

    fn scheduler(&mut self, counts: &Statistics) {
        let ends = [("completed", counts.completed), ("cancelled", counts.cancelled), ("failed", counts.failed)];
        let seconds = |microseconds: u64| microseconds as f64 / 1e6;
        self.single("jobs_submitted_total", "Jobs submitted", counts.submitted);
        self.single("jobs_started_total", "Jobs started", counts.started);
        self.family("jobs_ended_total", "Jobs ended", ends.map(|(state, jobs)| (labels([("state", state)]), jobs)));
        self.single("jobs_backfilled_total", "Jobs started on nodes for which another waited", counts.backfilled);
        self.single("scheduler_passes_total", "Scheduling passes", counts.passes);
        self.single("scheduler_seconds_total", "Time in turns that held a pass", seconds(counts.all_cycles));
        self.single("scheduler_last_seconds", "The last turn that held a pass", seconds(counts.last_cycle));
        self.single("scheduler_classes", "Classes of waiting jobs", counts.classes);
    }

    fn findings(&mut self, findings: &[Finding]) {
        let count = |is_problem| findings.iter().filter(|it| it.is_problem == is_problem).count();
        let samples = [("problem", count(true)), ("note", count(false))];
        self.family("findings", "What drover doctor finds", samples.map(|(kind, it)| (labels([("kind", kind)]), it)));
    }
}

fn labels<const N: usize>(pairs: [(&str, &str); N]) -> String {
    let escaped = |value: &str| value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    format!("{{{}}}", pairs.map(|(name, value)| format!("{name}=\"{}\"", escaped(value))).join(","))
}
