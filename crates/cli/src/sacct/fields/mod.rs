//! The fields of `--format`.

mod catalog;

use std::borrow::Cow;

use drover_getopt::nearest;

use self::catalog::FIELDS;
use super::row::Row;
use super::usage::{self, Metric, Statistic};
use crate::common::{Error, Result};
use crate::report_table::{Column, split_width};

pub const DEFAULT: &str = "jobid,jobname,partition,account,alloccpus,state,exitcode";
pub const BRIEF: &str = "jobid,state,exitcode";
pub const LONG: &str = "jobid,jobidraw,jobname,partition,maxvmsize,maxvmsizenode,maxvmsizetask,avevmsize,maxrss,\
    maxrssnode,maxrsstask,averss,maxpages,maxpagesnode,maxpagestask,avepages,mincpu,mincpunode,mincputask,avecpu,\
    ntasks,alloccpus,elapsed,state,exitcode,avecpufreq,reqcpufreqmin,reqcpufreqmax,reqcpufreqgov,reqmem,\
    consumedenergy,maxdiskread,maxdiskreadnode,maxdiskreadtask,avediskread,maxdiskwrite,maxdiskwritenode,\
    maxdiskwritetask,avediskwrite,reqtres,alloctres,tresusageinave,tresusageinmax,tresusageinmaxnode,\
    tresusageinmaxtask,tresusageinmin,tresusageinminnode,tresusageinmintask,tresusageintot,tresusageoutmax,\
    tresusageoutmaxnode,tresusageoutmaxtask,tresusageoutave,tresusageouttot";

/// Names from before Slurm 23.02, which older tools still send.
const FORMER_NAMES: [(&str, &str); 3] =
    [("Reserved", "Planned"), ("ResvCPU", "PlannedCPU"), ("ResvCPURAW", "PlannedCPURAW")];

type Value = for<'a> fn(Row<'a>) -> Cow<'a, str>;

/// Where a field's value comes from, and on which rows it has one.
#[derive(Clone, Copy)]
enum Source {
    Both(Value),
    Job(Value),
    Step(Value),
    Used(Metric, Statistic),
    UsedList(&'static [Metric], Statistic),
    /// No job here has such a thing.
    Blank,
}

#[derive(Clone, Copy)]
pub struct Field {
    pub column: Column,
    source: Source,
}

impl Field {
    pub fn cell<'a>(&self, row: Row<'a>) -> Cow<'a, str> {
        let units = row.context.display.units;
        match (self.source, row.step) {
            (Source::Both(value), _) | (Source::Job(value), None) | (Source::Step(value), Some(_)) => value(row),
            (Source::Used(metric, statistic), Some(step)) => metric.cell(step, statistic, units).into(),
            (Source::UsedList(metrics, statistic), Some(step)) => usage::list(metrics, step, statistic, units).into(),
            _ => "".into(),
        }
    }
}

pub fn parse(format: &str) -> Result<Vec<Field>> {
    let mut fields = Vec::new();
    for word in format.split(',').map(str::trim).filter(|word| !word.is_empty()) {
        let (name, width) = split_width(word).ok_or_else(|| invalid(word, "a width is a number, as in JobName%30"))?;
        let former = FORMER_NAMES.iter().find(|(former, _)| former.eq_ignore_ascii_case(name));
        let name = former.map_or(name, |(_, present)| present);
        let named = if !name.is_empty() && begins("ALL", name) { FIELDS } else { std::slice::from_ref(find(name)?) };
        let sized = |&Field { column, .. }: &Field| Column {
            title: former.map_or(column.title, |(former, _)| former),
            width: width.unwrap_or(column.width),
            ..column
        };
        fields.extend(named.iter().map(|field| Field { column: sized(field), ..*field }));
    }
    if fields.is_empty() {
        Err(invalid(format, "name at least one; sacct --helpformat lists them"))
    } else {
        Ok(fields)
    }
}

pub fn help() -> String {
    help_for(&FIELDS.iter().map(|field| field.column.title).collect::<Vec<_>>())
}

/// The names, four to a line.
pub fn help_for(titles: &[&str]) -> String {
    let line = |four: &[&str]| four.iter().map(|title| format!("{title:<19}")).collect::<Vec<_>>().join(" ") + "\n";
    titles.chunks(4).map(line).collect()
}

pub fn column_titled(title: &str) -> Option<Column> {
    FIELDS.iter().map(|field| field.column).find(|column| column.title == title)
}

/// An abbreviation stands for the first field that it begins.
fn find(name: &str) -> Result<&'static Field> {
    let exact = FIELDS.iter().find(|field| field.column.title.eq_ignore_ascii_case(name));
    exact.or_else(|| FIELDS.iter().find(|field| !name.is_empty() && begins(field.column.title, name))).ok_or_else(
        || {
            let nearest = nearest(name, FIELDS.iter().map(|field| field.column.title));
            let hint = nearest.map(|title| format!("did you mean {title}? ")).unwrap_or_default();
            invalid(name, &format!("{hint}sacct --helpformat lists the fields"))
        },
    )
}

fn begins(title: &str, abbreviation: &str) -> bool {
    title.get(..abbreviation.len()).is_some_and(|start| start.eq_ignore_ascii_case(abbreviation))
}

fn invalid(name: &str, advice: &str) -> Error {
    Error::new(format_args!("Invalid field requested: {name:?}"), advice)
}
