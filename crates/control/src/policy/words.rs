//! The names of limits: Slurm's reasons, which tools parse, and our own sentences.

use drover_model::text::size;
use drover_model::{Accounts, Code, Failure};

use super::Measure::*;
use super::rules::Span;
use super::{Reading, Rule, Scope, WALL};

impl Rule {
    pub fn reason(&self) -> String {
        let is_qos = !self.is_of_association();
        let by = if is_qos { "QOS" } else { "Assoc" };
        if self.resource == WALL {
            return match (self.measure, self.span) {
                (Threshold, _) => "QOSUsageThreshold".to_owned(),
                (Submitted, Span::Group) => format!("{by}GrpSubmitJobsLimit"),
                (Submitted, Span::Account) => "MaxSubmitJobsPerAccount".to_owned(),
                (Submitted, _) if is_qos => "QOSMaxSubmitJobPerUserLimit".to_owned(),
                (Submitted, _) => "AssocMaxSubmitJobLimit".to_owned(),
                (Budget, _) => format!("{by}GrpWallLimit"),
                (_, Span::Group) => format!("{by}GrpJobsLimit"),
                (_, Span::Account) => "MaxJobsPerAccount".to_owned(),
                (_, Span::User) if is_qos => "QOSMaxJobsPerUserLimit".to_owned(),
                (_, Span::User) => "AssocMaxJobsLimit".to_owned(),
                (_, Span::Job) => format!("{by}MaxWallDurationPerJobLimit"),
            };
        }
        let kind = self.resource.split('/').next().unwrap_or_default();
        let word = match kind {
            "cpu" if matches!((self.measure, self.span), (Budget | RunMinutes, Span::Group)) => "CPU",
            "cpu" => "Cpu",
            "mem" if is_qos && (self.measure, self.span) != (Held, Span::Group) => "Memory",
            "mem" => "Mem",
            "energy" => "Energy",
            "node" => "Node",
            "billing" => "Billing",
            "gres" => "GRES",
            "license" => "License",
            "bb" => "BB",
            _ => "Unknown",
        };
        let end = |kinds: &[&str]| if kinds.contains(&kind) { "Limit" } else { "" };
        match (self.measure, self.span) {
            (Budget, _) => format!("{by}Grp{word}Minutes{}", end(&["cpu"])),
            (RunMinutes, Span::Account) => format!("Max{word}RunMinsPerAccount"),
            (RunMinutes, Span::User) => format!("Max{word}RunMinsPerUser"),
            (RunMinutes, _) => format!("{by}Grp{word}RunMinutes{}", end(&["cpu"])),
            (Minutes, _) => format!("{by}Max{word}MinutesPerJob{}", end(&["cpu"])),
            (SizePerNode, _) => format!("{by}Max{word}PerNode"),
            (LeastSize, _) => format!("QOSMin{word}{}", if kind == "cpu" { "NotSatisfied" } else { "" }),
            (_, Span::Job) => format!("{by}Max{word}PerJob{}", end(&["cpu", "node"])),
            (_, Span::Account) => format!("Max{word}PerAccount"),
            (_, Span::User) => format!("QOSMax{word}PerUser{}", end(&["cpu", "node"])),
            (_, Span::Group) => format!("{by}Grp{word}{}", end(&["cpu", "mem", "node"])),
        }
    }

    /// As in "GrpTRES=cpu=6 of account physics".
    pub fn title(&self, accounts: &Accounts) -> String {
        let name = if self.is_of_association() { self.name.trim_end_matches("PerUser") } else { self.name };
        let setting = match self.resource.as_str() {
            _ if self.measure == Threshold => return format!("{name}={} of its QOS", self.bound as f64 / 1e6),
            WALL => self.bound.to_string(),
            "mem" => format!("mem={}", size::format_mib(self.bound)),
            resource => format!("{resource}={}", self.bound),
        };
        let setter = match self.scope {
            Scope::Association(id) => accounts.past_association(id).map(|it| match it.user.as_str() {
                "" => format!("account {}", it.account),
                user => format!("user {user} in account {}", it.account),
            }),
            Scope::Qos(id) | Scope::QosUser(id, _) | Scope::QosAccount(id, _) => {
                accounts.qos(id).map(|qos| format!("QOS {}", qos.name))
            }
        };
        format!("{name}={setting} of {}", setter.unwrap_or_default())
    }

    /// What is in use and what is asked for, as part of a sentence.
    pub fn numbers(&self, reading: Reading) -> String {
        let unit = match (self.resource.as_str(), self.measure) {
            (WALL, Held | Submitted | Accruing) => "job(s)".to_owned(),
            (WALL, _) => "minute(s)".to_owned(),
            ("mem", Budget | RunMinutes | Minutes) => "MiB minutes".to_owned(),
            (resource, Budget | RunMinutes | Minutes) => format!("{resource} minutes"),
            ("mem", _) => "MiB".to_owned(),
            (resource, _) => resource.to_owned(),
        };
        let (bound, held, used, asked) =
            (self.bound, reading.held.ceil(), reading.used.unwrap_or_default().floor(), reading.asked.ceil());
        match self.measure {
            Threshold => format!("its owner's fair-share factor is {:.6}", reading.asked / 1e6),
            LeastSize => format!("it asks for {asked} {unit}, and must have at least {bound}"),
            SizePerNode => format!("it takes {asked} {unit} on a node, and may have {bound}"),
            Size | Minutes => format!("it takes {asked} {unit}, and may have {bound}"),
            Submitted | Accruing => format!("{held} of {bound} {unit} are in the queue, and this would add {asked}"),
            Held => format!("{held} of {bound} {unit} are in use, and it needs {asked}"),
            RunMinutes => format!("running jobs may still use {held} of {bound} {unit}, and it needs {asked}"),
            Budget if asked == 0.0 => format!("{used} of {bound} {unit} have been used"),
            Budget => format!(
                "{used} of {bound} {unit} have been used, running jobs may use {held} more, and it needs {asked}"
            ),
        }
    }

    pub fn refusal(&self, accounts: &Accounts, reading: Reading) -> Failure {
        let detail = format!("the limit is {}: {}", self.title(accounts), self.numbers(reading));
        Failure { preface: self.reason(), ..Code::AccountingPolicy.because(detail) }
    }
}
