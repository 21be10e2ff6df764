//! `#PBS` and `#BSUB` lines, put into the words of `sbatch` as Slurm puts them.

use drover_getopt::{Opt, Order, Table};

use crate::common::{Error, Result};
use crate::job_options::parse_umask;

const NO_COUNTERPART: &str = "sbatch has nothing like this directive; --ignore-pbs passes over them all";

#[derive(Clone, Copy)]
pub enum Meaning {
    /// The value goes to this option.
    Option(&'static str),
    Translated(fn(&str, &mut Translation) -> Result),
}

#[derive(Debug, Default)]
pub struct Translation {
    pub words: Vec<String>,
    pub umask: Option<u32>,
    /// The parts of a list that have no counterpart.
    pub dropped: Vec<String>,
}

pub const DIALECTS: [Table<Meaning>; 2] = [dialect("#BSUB", &[("", BSUB)]), dialect("#PBS", &[("", PBS)])];

const BSUB: &[Opt<Meaning>] = &[
    same('e', "error"),
    same('J', "job-name"),
    same('o', "output"),
    same('q', "partition"),
    same('W', "time"),
    same('c', "chdir").aliases(&["cwd"]),
    translated('m', |hosts, out| out.add("nodelist", hosts.split_whitespace().collect::<Vec<_>>().join(","))),
    translated('M', |size, out| {
        out.add("mem-per-cpu", if size.parse::<u64>().is_ok() { format!("{size}K") } else { size.to_owned() })
    }),
    translated('n', |range, out| out.add("ntasks", range.rsplit(',').next().unwrap_or(range))),
    Opt::flag(Meaning::Option("exclusive"), "", "").short('x'),
];

const PBS: &[Opt<Meaning>] = &[
    same('a', "begin"),
    same('A', "account"),
    same('e', "error"),
    same('J', "array"),
    same('M', "mail-user"),
    same('N', "job-name"),
    same('o', "output"),
    same('p', "nice"),
    same('q', "partition"),
    same('t', "array"),
    translated('l', |list, out| list.split(',').try_for_each(|item| out.add_resource(item))),
    translated('m', mail_events),
    translated('v', |list, out| out.add("export", format_args!("ALL,{list}"))),
    translated('W', attributes),
    Opt::flag(Meaning::Option("hold"), "", "").short('h'),
    // Joined streams and an exported environment are the defaults here.
    translated('j', |_, _| Ok(())),
    Opt::flag(Meaning::Translated(|_, _| Ok(())), "", "").short('V'),
    dropped('c').taking("VALUE"),
    dropped('C').taking("VALUE"),
    dropped('I'),
    dropped('k').taking("VALUE"),
    dropped('r').taking("VALUE"),
    dropped('S').taking("VALUE"),
    dropped('u').taking("VALUE"),
    dropped('z'),
];

const fn dialect(marker: &'static str, sections: &'static [(&str, &[Opt<Meaning>])]) -> Table<Meaning> {
    Table { command: marker, operands: "", about: "", order: Order::OptionsFirst, sections }
}

const fn same(letter: char, option: &'static str) -> Opt<Meaning> {
    Opt::value(Meaning::Option(option), "", "VALUE", "").short(letter)
}

const fn translated(letter: char, translate: fn(&str, &mut Translation) -> Result) -> Opt<Meaning> {
    Opt::value(Meaning::Translated(translate), "", "VALUE", "").short(letter)
}

const fn dropped(letter: char) -> Opt<Meaning> {
    Opt::ignored("", NO_COUNTERPART).short(letter)
}

impl Meaning {
    pub fn translate(self, value: Option<&str>) -> Result<Translation> {
        let mut out = Translation::default();
        match (self, value) {
            (Self::Option(option), None) => out.words.push(format!("--{option}")),
            (Self::Option(option), Some(value)) => out.add(option, value)?,
            (Self::Translated(translate), value) => translate(value.unwrap_or_default(), &mut out)?,
        }
        Ok(out)
    }
}

impl Translation {
    fn add(&mut self, option: &str, value: impl std::fmt::Display) -> Result {
        self.words.push(format!("--{option}={value}"));
        Ok(())
    }

    fn drop_part(&mut self, part: &str) -> Result {
        self.dropped.push(part.to_owned());
        Ok(())
    }

    fn add_resource(&mut self, item: &str) -> Result {
        let (name, value) = item.split_once('=').unwrap_or((item, ""));
        let option = match name {
            "nodes" => return self.add_nodes(value),
            "select" => return self.add_chunks(value),
            "naccelerators" | "ngpus" => return self.add("gres", format_args!("gpu:{value}")),
            "walltime" | "cput" | "pcput" => "time",
            "file" => "tmp",
            "mem" => "mem",
            "mpiprocs" | "mppnppn" => "ntasks-per-node",
            "mppdepth" => "cpus-per-task",
            "mppnodes" => "nodelist",
            "mppwidth" => "ntasks",
            "ncpus" => "mincpus",
            "nice" => "nice",
            "proc" => "constraint",
            _ => return self.drop_part(item),
        };
        self.add(option, value)
    }

    /// `2:ppn=4+n7`: groups of nodes, counted or named, with the tasks on each.
    fn add_nodes(&mut self, groups: &str) -> Result {
        let (mut nodes, mut tasks, mut named) = (0u32, 0u32, Vec::new());
        for group in groups.split('+') {
            let mut parts = group.split(':');
            let first = parts.next().unwrap_or_default();
            let count = first.parse().inspect_err(|_| named.push(first)).unwrap_or(1);
            let mut each = 1;
            for part in parts {
                match part.strip_prefix("ppn=") {
                    Some(text) => each = number(text)?,
                    None => self.drop_part(part)?,
                }
            }
            (nodes, tasks) = (nodes.saturating_add(count), tasks.saturating_add(count.saturating_mul(each)));
        }
        if !named.is_empty() {
            self.add("nodelist", named.join(","))?;
        }
        if groups.contains("ppn=") {
            self.add("ntasks", tasks)?;
        }
        self.add("nodes", nodes)
    }

    /// `2:ncpus=8:mpiprocs=4`: a number of nodes, and what each has.
    fn add_chunks(&mut self, chunks: &str) -> Result {
        let (count, each) = chunks.split_once(':').unwrap_or((chunks, ""));
        self.add("nodes", count)?;
        each.split_terminator(':').try_for_each(|item| self.add_resource(item))?;
        let amount = |name| each.split(':').find_map(|item| item.strip_prefix(name)).map(number).transpose();
        match (amount("ncpus=")?, amount("mpiprocs=")?) {
            (Some(cpus), Some(tasks)) if cpus > tasks && cpus.is_multiple_of(tasks) => {
                self.add("cpus-per-task", cpus / tasks)
            }
            _ => Ok(()),
        }
    }
}

fn number(text: &str) -> Result<u32> {
    text.parse().map_err(|_| Error::new(format_args!("Invalid numeric value \"{text}\""), "write a whole number"))
}

fn mail_events(letters: &str, out: &mut Translation) -> Result {
    let events = [('b', "BEGIN"), ('e', "END"), ('a', "FAIL"), ('n', "NONE")];
    let chosen: Vec<_> =
        events.iter().filter(|(letter, _)| letters.contains(*letter)).map(|(_, event)| *event).collect();
    out.add("mail-type", chosen.join(","))
}

fn attributes(text: &str, out: &mut Translation) -> Result {
    match text.split_once('=') {
        Some(("depend", conditions)) => out.add("dependency", conditions),
        Some(("umask", umask)) => parse_umask(umask).map(|umask| out.umask = Some(umask)),
        _ => out.drop_part(text),
    }
}
