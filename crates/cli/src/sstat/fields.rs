//! The fields of `sstat`, worked out from what each task has used so far.

use drover_wire::stream::TaskUsage;

use crate::common::{Error, Result};
use crate::report_table::{Column, Overflow, split_width};
use crate::sacct::{INPUTS, Metric, OUTPUTS, Units, column_titled};

pub const DEFAULT: &str = "JobID,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,MaxRSSTask,AveRSS,\
    MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,AveCPUFreq,ReqCPUFreqMin,\
    ReqCPUFreqMax,ReqCPUFreqGov,ConsumedEnergy,MaxDiskRead,MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,\
    MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,\
    TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutAve,TRESUsageOutMax,\
    TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutMin,TRESUsageOutMinNode,TRESUsageOutMinTask,TRESUsageOutTot";
pub const PIDS: &str = "JobID,Nodelist,Pids";
const OTHERS: &str = "AllocTRES,ConsumedEnergyRaw,Nodelist,Pids,ReqCPUFreq";
/// Where the width is not that of `sacct`'s field.
const WIDTHS: [(&str, i32); 4] = [("AveDiskRead", 12), ("AveDiskWrite", 12), ("Nodelist", 20), ("Pids", 20)];
const METRICS: [(&str, Metric); 6] = [
    ("CPU", Metric::Cpu),
    ("DiskRead", Metric::Read),
    ("DiskWrite", Metric::Written),
    ("Pages", Metric::Pages),
    ("RSS", Metric::Memory),
    ("VMSize", Metric::VirtualMemory),
];

/// A step, or its part of one node.
pub struct Row<'a> {
    pub id: &'a str,
    pub tres: &'a str,
    /// Each task with its node.
    pub tasks: &'a [(&'a str, TaskUsage)],
    pub units: Units,
}

/// In alphabetical order, which decides what an abbreviation means.
pub fn titles() -> Vec<&'static str> {
    let mut titles: Vec<_> = DEFAULT.split(',').chain(OTHERS.split(',')).collect();
    titles.sort_by_key(|title| title.to_ascii_lowercase());
    titles
}

pub fn parse(format: &str) -> Result<Vec<Column>> {
    let titles = titles();
    let column = |word: &str| {
        let (name, width) = split_width(word)?;
        let begins = |title: &&&str| title.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name));
        let title = *titles.iter().find(begins).filter(|_| !name.is_empty())?;
        let usual = column_titled(title).unwrap_or(Column { title, width: 0, overflow: Overflow::Mark });
        let own = WIDTHS.iter().find(|(known, _)| *known == title).map(|(_, width)| *width);
        Some(Column { title, width: width.or(own).unwrap_or(usual.width), ..usual })
    };
    let invalid =
        |word| Error::new(format_args!("Invalid field requested: {word:?}"), "sstat --helpformat lists the fields");
    format
        .split(',')
        .map(str::trim)
        .filter(|word| !word.is_empty())
        .map(|word| column(word).ok_or_else(|| invalid(word)))
        .collect()
}

impl Row<'_> {
    pub fn cell(&self, title: &str) -> String {
        match title {
            "JobID" => self.id.to_owned(),
            "AllocTRES" => self.tres.to_owned(),
            "NTasks" => self.tasks.len().to_string(),
            "Nodelist" => drover_hostlist::fold(self.tasks.chunk_by(|a, b| a.0 == b.0).map(|tasks| tasks[0].0)),
            "Pids" => {
                let pids = self.tasks.iter().filter(|(_, task)| task.pid > 0).map(|(_, task)| task.pid.to_string());
                pids.collect::<Vec<_>>().join(",")
            }
            "AveCPUFreq" | "ConsumedEnergy" | "ConsumedEnergyRaw" => "0".to_owned(),
            _ if title.starts_with("ReqCPUFreq") => "Unknown".to_owned(),
            _ => self.measured(title).unwrap_or_default(),
        }
    }

    /// Reads a title such as `MaxRSSNode` or `TRESUsageInMinTask` in its parts.
    fn measured(&self, title: &str) -> Option<String> {
        let (title, place) = ["Node", "Task", ""].into_iter().find_map(|end| Some((title.strip_suffix(end)?, end)))?;
        let lists = [("TRESUsageIn", INPUTS), ("TRESUsageOut", OUTPUTS)];
        if let Some((how, metrics)) =
            lists.into_iter().find_map(|(start, list)| Some((title.strip_prefix(start)?, list)))
        {
            let metrics = metrics.iter().filter(|metric| place != "Task" || **metric != Metric::Energy);
            let item = |metric: &Metric| {
                Some(format!("{}={}", metric.tres_name(), self.value(*metric, how, place, self.units)?))
            };
            return Some(metrics.filter_map(item).collect::<Vec<_>>().join(","));
        }
        let (how, name) = title.split_at_checked("Max".len())?;
        let metric = METRICS.iter().find(|(known, _)| *known == name)?.1;
        self.value(metric, how, place, metric.units_alone(self.units))
    }

    fn value(&self, metric: Metric, how: &str, place: &str, units: Units) -> Option<String> {
        self.tasks.iter().find(|(_, task)| metric.is_measured_in(task.usage.unwrap_or_default()))?;
        let is_peak = matches!(how, "Max" | "Min");
        let amounts = self.tasks.iter().map(|(node, task)| (amount(metric, task, is_peak), *node, task.id));
        let total = amounts.clone().fold(0, |sum: u64, (amount, ..)| sum.saturating_add(amount));
        let (amount, node, task) = match how {
            "Max" => amounts.rev().max_by_key(|(amount, ..)| *amount)?,
            "Min" => amounts.min_by_key(|(amount, ..)| *amount)?,
            "Ave" => (total.checked_div(self.tasks.len() as u64)?, "", 0),
            _ => (total, "", 0),
        };
        Some(match place {
            "Node" => node.to_owned(),
            "Task" => task.to_string(),
            _ => metric.format(amount, units),
        })
    }
}

/// Milliseconds, bytes or percent. Memory is what the task has now, unless its peak is wanted.
fn amount(metric: Metric, task: &TaskUsage, is_peak: bool) -> u64 {
    let usage = task.usage.unwrap_or_default();
    let bytes = |now: u64, peak: u64| if is_peak { now.max(peak) } else { now }.saturating_mul(1024);
    match metric {
        Metric::Cpu | Metric::Energy | Metric::Read | Metric::Written | Metric::GpuMemory | Metric::GpuBusy => {
            metric.of(&usage)
        }
        Metric::Memory => bytes(task.rss_kib, usage.max_rss_kib),
        Metric::Pages => task.major_faults,
        Metric::VirtualMemory => bytes(task.virtual_kib, task.max_virtual_kib),
    }
}

#[cfg(test)]
mod tests {
    use drover_model::Usage;

    use super::*;

    #[test]
    fn fields_tell_of_the_tasks() {
        let task = |id, rss_kib, max_rss_kib, seconds: u64| {
            let usage = Some(Usage { max_rss_kib, user_cpu_us: seconds * 1_000_000, ..Usage::default() });
            TaskUsage { id, pid: 100 + id, usage, rss_kib, ..TaskUsage::default() }
        };
        let tasks = [("n1", task(0, 100, 900, 70)), ("n1", task(1, 200, 200, 30)), ("n2", task(2, 600, 600, 20))];
        let row = Row { id: "7.0", tres: "", tasks: &tasks, units: Units::Scaled };
        for (field, expected) in [
            ("maxrss", "900K"),
            ("maxrssnode", "n1"),
            ("averss", "300K"),
            ("mincpu", "00:00:20"),
            ("mincputask", "2"),
            ("avecpu", "00:00:40"),
            ("nt", "3"),
            ("nodelist", "n[1-2]"),
            ("pids", "100,101,102"),
            ("tresusageintot", "cpu=00:02:00,energy=0,fs/disk=0,mem=900K,pages=0,vmem=0"),
            ("tresusageinmintask", "cpu=2,fs/disk=0,mem=1,pages=0,vmem=0"),
        ] {
            assert_eq!(row.cell(parse(field).unwrap()[0].title), expected, "{field}");
        }
        for column in parse(&titles().join(",")).unwrap() {
            assert!(
                column.width != 0 && (column.title == "AllocTRES" || !row.cell(column.title).is_empty()),
                "{column:?}"
            );
        }
    }
}
