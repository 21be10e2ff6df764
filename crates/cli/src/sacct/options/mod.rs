//! What sacct's command line asks for.

mod table;
mod values;

use std::env;
use std::ffi::OsString;

use self::table::{Key, TABLE};
use super::fields;
use super::row::{Display, Units};
use super::selection::Selection;
use crate::common::{Clock, Console, Error, Result, read_options};
use crate::json;
use crate::report_table::Style;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stored {
    Script,
    Environment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Table,
    Document(json::Style),
    Stored(Stored),
}

pub struct Options {
    pub selection: Selection,
    pub display: Display,
    pub output: Output,
    /// Fields, separated by commas.
    pub format: String,
    pub style: Style,
    pub heading: bool,
    pub clusters: Option<String>,
    pub verbose: bool,
}

/// The options of the table that depend on each other, whatever their order.
#[derive(Default)]
struct Layout {
    formats: Vec<String>,
    is_brief: bool,
    is_long: bool,
    delimiter: Option<String>,
    /// Whether a line ends with the delimiter, if it has any.
    trailing: Option<bool>,
}

impl Layout {
    fn format(&self) -> String {
        let sets = [(self.is_long, fields::LONG), (self.is_brief, fields::BRIEF)];
        let sets = sets.into_iter().filter_map(|(is_chosen, fields)| is_chosen.then_some(fields));
        let chosen: Vec<&str> = self.formats.iter().map(String::as_str).chain(sets).collect();
        if chosen.is_empty() {
            let preferred = env::var("SACCT_FORMAT").ok().filter(|format| !format.is_empty());
            return preferred.unwrap_or_else(|| fields::DEFAULT.to_owned());
        }
        chosen.join(",")
    }

    fn style(self) -> Style {
        let delimiter = self.delimiter.unwrap_or_else(|| "|".to_owned());
        self.trailing.map_or(Style::Fixed, |trailing| Style::Parsable { delimiter, trailing })
    }
}

impl Options {
    pub fn read(words: Vec<OsString>, clock: &Clock, console: &mut Console) -> Result<Self> {
        let (choices, operands) = read_options(&TABLE, words, console)?;
        if let Some(operand) = operands.first() {
            let advice = "sacct takes only options; name jobs with -j, and put no spaces in a list";
            return Err(Error::new(format_args!("Unknown arguments: {}", operand.display()), advice));
        }
        let mut options = Self {
            selection: Selection::default(),
            display: Display::default(),
            output: Output::Table,
            format: String::new(),
            style: Style::Fixed,
            heading: true,
            clusters: None,
            verbose: false,
        };
        let mut layout = Layout::default();
        for (key, given) in choices {
            options.take(key, &given.text(), &mut layout, clock, console)?;
        }
        (options.format, options.style) = (layout.format(), layout.style());
        match options.output {
            Output::Stored(what) if options.selection.filter.jobs.is_empty() => {
                let what = if what == Stored::Script { "job scripts" } else { "the job environment" };
                let phrase =
                    format!("When requesting {what} you must also request specific jobs with the '-j' option.");
                Err(Error::new(phrase, "").fatal())
            }
            _ => Ok(options),
        }
    }

    fn take(&mut self, key: Key, text: &str, layout: &mut Layout, clock: &Clock, console: &mut Console) -> Result {
        let (selection, display) = (&mut self.selection, &mut self.display);
        let filter = &mut selection.filter;
        let names = || values::items(text).map(str::to_owned);
        match key {
            Key::Jobs => {
                let jobs = values::jobs(text)?;
                selection.steps.extend(jobs.iter().filter(|job| job.step.is_some()).cloned());
                filter.jobs.extend(jobs);
            }
            Key::AllUsers => selection.all_users = true,
            Key::Users if text == "-1" => selection.all_users = true,
            Key::Users => {
                selection.all_users = false;
                filter.uids.extend(values::users(text)?);
            }
            Key::Groups => filter.gids.extend(values::groups(text)?),
            Key::Start => selection.start = Some(values::point(text, clock)?),
            Key::End => selection.end = Some(values::point(text, clock)?),
            Key::States => {
                selection.by_state |= names().next().is_some();
                filter.states.extend(values::states(text)?);
            }
            Key::Accounts => filter.accounts.extend(names()),
            Key::Partitions => filter.partitions.extend(names()),
            Key::Qos => filter.qos.extend(names()),
            Key::Associations => filter.associations.extend(values::associations(text)?),
            Key::WcKeys => filter.wckeys.extend(names()),
            Key::Names => filter.names.extend(names()),
            Key::Nodes => filter.nodes.extend(values::nodes(text)?),
            Key::Constraints => selection.constraints.extend(names()),
            Key::Reasons => selection.reasons.extend(names()),
            Key::Flags => selection.flags.extend(values::flags(text)?),
            Key::NodeCount => selection.node_counts = Some(values::range(text, "node")?),
            Key::Cpus => selection.cpu_counts = Some(values::range(text, "cpu")?),
            Key::MinLimit => selection.min_limit = Some(values::limit(text)?),
            Key::MaxLimit => selection.max_limit = Some(values::limit(text)?),
            Key::Duplicates => selection.all_attempts = true,
            Key::Allocations => selection.without_steps = true,
            Key::Array => selection.expand_arrays = true,
            Key::Clusters => self.clusters = (!["all", "-1"].contains(&text)).then(|| text.to_owned()),
            Key::AllClusters => self.clusters = None,
            Key::NoHeader => self.heading = false,
            Key::Units => display.units = Units::In(values::unit(text)?),
            Key::NoConvert if display.units == Units::Scaled => display.units = Units::AsKept,
            Key::Truncate => display.truncate = true,
            Key::ExpandPatterns => display.expand_patterns = true,
            Key::LocalUid => display.local_uid = true,
            Key::Stored(what) if matches!(self.output, Output::Stored(other) if other != what) => {
                return Err(Error::new("Options --batch-script and --env-vars are mutually exclusive", "").fatal());
            }
            Key::Stored(what) => self.output = Output::Stored(what),
            Key::Verbose => self.verbose = true,
            Key::Format => layout.formats.push(text.to_owned()),
            Key::Brief => layout.is_brief = true,
            Key::Long => layout.is_long = true,
            Key::Delimiter => layout.delimiter = Some(text.to_owned()),
            Key::Parsable { trailing } => layout.trailing = Some(trailing),
            Key::Document(syntax) => self.output = Output::Document(json::Style::choose(syntax, text, console)?),
            Key::HelpFormat => {
                console.put(fields::help());
                return Err(Error::exit(0));
            }
            // --units wins over --noconvert.
            Key::NoConvert | Key::Scope => {}
        }
        Ok(())
    }
}
