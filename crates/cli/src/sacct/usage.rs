//! What a step used. Pages, virtual memory and energy are not measured, and read 0 as in Slurm with cgroup v2.

use drover_model::text::size::{self, Unit};
use drover_model::text::time::format_duration;
use drover_model::{Step, Usage};

use super::row::Units;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    Cpu,
    Energy,
    GpuMemory,
    GpuBusy,
    Read,
    Written,
    Memory,
    Pages,
    VirtualMemory,
}

/// What Slurm's `TRESUsageIn` and `TRESUsageOut` fields list.
pub const INPUTS: &[Metric] = &[
    Metric::Cpu,
    Metric::Energy,
    Metric::Read,
    Metric::GpuMemory,
    Metric::GpuBusy,
    Metric::Memory,
    Metric::Pages,
    Metric::VirtualMemory,
];
pub const OUTPUTS: &[Metric] = &[Metric::Energy, Metric::Written];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistic {
    /// What one task used. Tasks are measured together, so this stands for the least, the mean and the most.
    PerTask,
    Total,
    /// Where the least or the most was seen, which is known only if there is one place.
    Node,
    Task,
}

impl Metric {
    pub fn tres_name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Energy => "energy",
            Self::Read | Self::Written => "fs/disk",
            Self::GpuMemory => "gres/gpumem",
            Self::GpuBusy => "gres/gpuutil",
            Self::Memory => "mem",
            Self::Pages => "pages",
            Self::VirtualMemory => "vmem",
        }
    }

    pub fn is_measured_in(self, usage: Usage) -> bool {
        usage.gpus.is_some() || !matches!(self, Self::GpuMemory | Self::GpuBusy)
    }

    /// Milliseconds, bytes or percent.
    pub fn of(self, usage: &Usage) -> u64 {
        match self {
            Self::Cpu => total_cpu(usage) / 1000,
            Self::Read => usage.read_bytes,
            Self::Written => usage.written_bytes,
            Self::GpuMemory => u64::from(usage.gpus.unwrap_or_default().memory_mib) << 20,
            Self::GpuBusy => usage.gpus.unwrap_or_default().busy_percent.into(),
            Self::Memory => usage.max_rss_kib.saturating_mul(1024),
            Self::Energy | Self::Pages | Self::VirtualMemory => 0,
        }
    }

    pub fn amount(self, step: &Step, statistic: Statistic) -> u64 {
        let (amount, tasks) = (self.of(&step.usage.unwrap_or_default()), u64::from(step.tasks.max(1)));
        // Memory alone is kept for one task.
        let total = if self == Self::Memory { amount.saturating_mul(tasks) } else { amount };
        if statistic == Statistic::Total { total } else { total / tasks }
    }

    /// The value of a field such as `MaxRSS`; empty until the step has been measured.
    pub fn cell(self, step: &Step, statistic: Statistic, units: Units) -> String {
        self.text(step, statistic, self.units_alone(units))
    }

    /// The units in a field of its own, as against a list.
    pub fn units_alone(self, units: Units) -> Units {
        let is_disk = matches!(self, Self::Read | Self::Written);
        if is_disk && units == Units::Scaled { Units::In(Unit::Mebi) } else { units }
    }

    fn text(self, step: &Step, statistic: Statistic, units: Units) -> String {
        let amount = self.amount(step, statistic);
        match statistic {
            _ if !step.usage.is_some_and(|usage| self.is_measured_in(usage)) => String::new(),
            Statistic::Node if step.node_count == 1 => step.nodes.clone(),
            Statistic::Task if step.tasks == 1 => "0".to_owned(),
            Statistic::Node | Statistic::Task => String::new(),
            _ => self.format(amount, units),
        }
    }

    pub fn format(self, amount: u64, units: Units) -> String {
        match self {
            Self::Cpu => format_duration((amount / 1000).cast_signed()),
            Self::GpuBusy => amount.to_string(),
            _ if !matches!(self, Self::GpuMemory | Self::Memory | Self::VirtualMemory) && units == Units::Scaled => {
                size::format_in(amount, Unit::One, Unit::One)
            }
            _ => units.format(amount, Unit::One),
        }
    }
}

/// The value of a field such as `TRESUsageInMax`.
pub fn list(metrics: &[Metric], step: &Step, statistic: Statistic, units: Units) -> String {
    // Energy belongs to a node and not to a task.
    let metrics = metrics.iter().filter(|metric| statistic != Statistic::Task || **metric != Metric::Energy);
    let values = metrics.map(|metric| (metric.tres_name(), metric.text(step, statistic, units)));
    let words = values.filter(|(_, value)| !value.is_empty()).map(|(name, value)| format!("{name}={value}"));
    words.collect::<Vec<_>>().join(",")
}

pub fn total_cpu(usage: &Usage) -> u64 {
    usage.user_cpu_us.saturating_add(usage.system_cpu_us)
}

/// `00:01.931` under an hour, and `01:00:00` from then on and for nothing at all.
pub fn format_cpu_time(microseconds: u64) -> String {
    let (seconds, milliseconds) = (microseconds / 1_000_000, microseconds / 1000 % 1000);
    if microseconds == 0 || seconds >= 3600 {
        format_duration(seconds.cast_signed())
    } else {
        format!("{:02}:{:02}.{milliseconds:03}", seconds / 60, seconds % 60)
    }
}
