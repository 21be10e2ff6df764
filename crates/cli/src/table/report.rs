//! What squeue and sinfo do alike: the options that shape a report, its heading, and its repetition.

use std::thread;
use std::time::Duration;

use drover_client::Client;
use drover_getopt::Given;
use drover_model::text::time::{TimeFormat, format_timestamp};

use super::{Catalogue, Cell, Field, Format, Layout};
use crate::common::{Clock, Console, Error, Result, check_clusters};
use crate::json::{Style, Syntax};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReportKey {
    Letters,
    Names,
    Sort,
    Long,
    NoHeader,
    Iterate,
    Verbose,
    Clusters,
    Structured(Syntax),
    ListLetters,
    ListNames,
}

#[derive(Debug, Default)]
pub struct Report {
    /// From the command line.
    pub format: Option<Format>,
    pub format_from_environment: Option<Format>,
    pub sort: Option<String>,
    pub is_long: bool,
    pub style: Option<Style>,
    pub omits_header: bool,
    is_verbose: bool,
    interval: Option<Duration>,
    clusters: Option<String>,
    /// List the fields in place of a report: only those with letters, or all.
    lists_fields: Option<bool>,
}

impl Report {
    pub fn choose<K>(&mut self, key: ReportKey, given: &Given<K>, console: &mut Console) -> Result {
        let text = given.text().into_owned();
        match key {
            ReportKey::Letters => self.choose_format(Format::Letters(text), given.variable.is_some())?,
            ReportKey::Names => self.choose_format(Format::Names(text), given.variable.is_some())?,
            ReportKey::Sort => self.sort = Some(text),
            ReportKey::Long => self.is_long = true,
            ReportKey::NoHeader => self.omits_header = true,
            ReportKey::Verbose => self.is_verbose = true,
            ReportKey::Clusters => self.clusters = Some(text).filter(|text| !text.is_empty()),
            ReportKey::Structured(syntax) => self.style = Some(Style::choose(syntax, &text, console)?),
            ReportKey::ListLetters => self.lists_fields = Some(true),
            ReportKey::ListNames => self.lists_fields = Some(false),
            ReportKey::Iterate => {
                let seconds = text.parse().ok().filter(|seconds| *seconds > 0);
                let invalid = || Error::new(format_args!("--iterate={text}"), "give a whole number of seconds, from 1");
                self.interval = Some(Duration::from_secs(seconds.ok_or_else(invalid)?));
            }
        }
        if self.is_long && matches!(self.format, Some(Format::Letters(_))) {
            let phrase = "Options -o(--format) and -l(--long) are mutually exclusive. Please remove one and retry.";
            return Err(Error::new(phrase, "").fatal());
        }
        Ok(())
    }

    fn choose_format(&mut self, format: Format, is_from_environment: bool) -> Result {
        match (&self.format, &format) {
            (_, Format::Letters(text) | Format::Names(text)) if is_from_environment => {
                if !text.is_empty() {
                    self.format_from_environment.get_or_insert(format);
                }
            }
            (Some(Format::Letters(_)), Format::Names(_)) | (Some(Format::Names(_)), Format::Letters(_)) => {
                return Err(Error::new("-O (--Format) is incompatible with -o (--format)", "give only one of them"));
            }
            _ => self.format = Some(format),
        }
        Ok(())
    }

    /// Ends the command with the list of fields, if that is what was asked for.
    pub fn answer_help<V>(&self, catalogue: &Catalogue<V>, console: &mut Console) -> Result {
        let Some(only_lettered) = self.lists_fields else { return Ok(()) };
        console.put(catalogue.describe(only_lettered));
        Err(Error::exit(0))
    }

    /// Calls `body` once, or at each interval until nobody reads. `context` precedes the failure to find a cluster.
    pub fn run(
        &self,
        console: &mut Console,
        context: &str,
        mut body: impl FnMut(&Client, &Clock, &mut Console) -> Result,
    ) -> Result {
        let client = Client::find().map_err(|failure| Error::during(context, failure).bare())?;
        let cluster = self.clusters.as_ref().map(|wanted| check_clusters(&client, wanted)).transpose()?;
        if self.is_verbose {
            console.note(format_args!("asking the cluster in {}", client.directory().root().display()));
        }
        loop {
            let clock = Clock::local();
            if self.style.is_none() && !self.omits_header {
                self.print_heading(cluster.as_deref(), &clock, console);
            }
            body(&client, &clock, console)?;
            let Some(interval) = self.interval else { return Ok(()) };
            console.put("\n");
            console.flush();
            if console.is_closed() {
                return Ok(());
            }
            thread::sleep(interval);
        }
    }

    fn print_heading(&self, cluster: Option<&str>, clock: &Clock, console: &mut Console) {
        if self.is_long || self.is_verbose || self.interval.is_some() {
            let as_ctime = TimeFormat::Strftime("%a %b %e %H:%M:%S %Y".to_owned());
            writeln!(console, "{}", format_timestamp(clock.now(), clock.now(), clock.zone(), &as_ctime));
        }
        if let Some(cluster) = cluster {
            writeln!(console, "CLUSTER: {cluster}");
        }
    }

    /// With the mistakes in the format before it.
    pub fn print_header<V>(&self, console: &mut Console, clock: &Clock, layout: &Layout<V>) {
        layout.mistakes.iter().for_each(|mistake| console.report(mistake));
        if !self.omits_header {
            let mut line = String::new();
            layout.header(&mut line, clock);
            console.put(&line);
        }
    }

    pub fn print<'a, V, R>(
        &self,
        console: &mut Console,
        clock: &Clock,
        layout: &Layout<V>,
        rows: &[R],
        cell: impl Fn(&Field<V>, &R) -> Cell<'a>,
    ) {
        self.print_header(console, clock, layout);
        let mut line = String::new();
        for row in rows {
            if console.is_closed() {
                break;
            }
            line.clear();
            layout.line(&mut line, clock, |field| cell(field, row));
            console.put(&line);
        }
    }
}

/// The items of a list that commas separate.
pub fn split_list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').filter(|item| !item.is_empty())
}
