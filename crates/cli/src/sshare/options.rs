//! sshare's options.

use std::ffi::OsString;

use drover_getopt::{Opt, Order, Table};
use drover_wire::command::ListShares;

use super::fields;
use crate::common::{Console, Error, Names, Result, read_options};
use crate::json::{self, Syntax};
use crate::report_table::Style;
use crate::table::split_list;

#[derive(Clone, Copy, Debug)]
enum Key {
    Accounts,
    AllUsers,
    Users,
    OnlyUsers,
    Clusters,
    Format,
    Long,
    Partition,
    NoHeader,
    Parsable { trailing: bool },
    Structured(Syntax),
    Verbose,
    ListFields,
}

#[rustfmt::skip]
const TABLE: Table<Key> = Table {
    command: "sshare",
    operands: "",
    about: "Lists the shares and the usage of accounts and users.",
    order: Order::Permute,
    sections: &[
        ("Which lines", &[
            Opt::value(Key::Accounts, "accounts", "NAMES", "of these accounts").short('A'),
            Opt::value(Key::Users, "users", "NAMES", "of these users, in place of yours").short('u'),
            Opt::flag(Key::AllUsers, "all", "of every user").short('a'),
            Opt::flag(Key::OnlyUsers, "Users", "leave out the accounts' own").short('U'),
            Opt::value(Key::Clusters, "clusters", "NAMES", "check that this is the cluster named").short('M'),
        ]),
        ("How they are shown", &[
            Opt::value(Key::Format, "format", "FIELDS", "columns, each as NAME[%WIDTH]").short('o'),
            Opt::flag(Key::Long, "long", "more columns").short('l'),
            Opt::flag(Key::Partition, "partition", "with the partition of each association").short('m'),
            Opt::flag(Key::NoHeader, "noheader", "leave out the header").short('n'),
            Opt::flag(Key::Parsable { trailing: true }, "parsable", "end each field with |").short('p'),
            Opt::flag(Key::Parsable { trailing: false }, "parsable2", "put | between the fields").short('P'),
            Opt::flag(Key::Structured(Syntax::Json), "json", "print JSON. Unlike Slurm: each version has the shapes of v0.0.45").optionally_taking("PARSER"),
            Opt::flag(Key::Structured(Syntax::Yaml), "yaml", "print YAML. Unlike Slurm: each version has the shapes of v0.0.45").optionally_taking("PARSER"),
            Opt::flag(Key::Verbose, "verbose", "say which cluster is asked").short('v'),
        ]),
        ("Help", &[
            Opt::flag(Key::ListFields, "helpformat", "list the fields for -o").short('e'),
            Opt::HELP,
            Opt::USAGE,
            Opt::VERSION,
        ]),
    ],
};

#[derive(Debug)]
pub struct Options {
    pub query: ListShares,
    pub only_users: bool,
    pub clusters: Option<String>,
    pub style: Style,
    pub structured: Option<json::Style>,
    pub omits_header: bool,
    pub is_verbose: bool,
    fields: Vec<String>,
    is_long: bool,
    shows_partition: bool,
}

impl Options {
    pub fn read(words: Vec<OsString>, console: &mut Console) -> Result<Self> {
        let (choices, operands) = read_options(&TABLE, words, console)?;
        let mut options = Self {
            query: ListShares::default(),
            only_users: false,
            clusters: None,
            style: Style::Fixed,
            structured: None,
            omits_header: false,
            is_verbose: false,
            fields: Vec::new(),
            is_long: false,
            shows_partition: false,
        };
        for (key, given) in choices {
            let text = given.text();
            match key {
                Key::Accounts => options.query.accounts.extend(split_list(&text).map(str::to_owned)),
                Key::AllUsers => options.query.all_users = true,
                Key::Users if text == "-1" => options.query.all_users = true,
                Key::Users => options.query.users.extend(split_list(&text).map(user_name)),
                Key::OnlyUsers => options.only_users = true,
                Key::Clusters => options.clusters = Some(text.into_owned()),
                Key::Format => options.fields.push(fields::choose(&text).map(|_| text.into_owned())?),
                Key::Long => options.is_long = true,
                Key::Partition => options.shows_partition = true,
                Key::NoHeader => options.omits_header = true,
                Key::Parsable { trailing } => options.style = Style::Parsable { delimiter: "|".to_owned(), trailing },
                Key::Structured(syntax) => options.structured = Some(json::Style::choose(syntax, &text, console)?),
                Key::Verbose => options.is_verbose = true,
                Key::ListFields => {
                    let names: Vec<_> = fields::names().map(|name| format!("{name:<17}")).collect();
                    names.chunks(4).for_each(|line| writeln!(console, "{}", line.join(" ")));
                    return Err(Error::exit(0));
                }
            }
        }
        for operand in operands {
            console.warn(format_args!("{operand:?} has no effect: name users with -u and accounts with -A"));
        }
        Ok(options)
    }

    pub fn format(&self, is_fair_tree: bool) -> String {
        let usual = [
            (true, "Account,User"),
            (self.shows_partition, "Partition"),
            (true, "RawShares,NormShares,RawUsage"),
            (self.is_long, "NormUsage"),
            (true, "EffectvUsage,FairShare"),
            (self.is_long && is_fair_tree, "LevelFS"),
            (self.is_long, "GrpTRESMins,TRESRunMins"),
        ];
        let usual: Vec<_> = usual.into_iter().filter(|(is_shown, _)| *is_shown).map(|(_, names)| names).collect();
        if self.fields.is_empty() { usual.join(",") } else { self.fields.join(",") }
    }
}

fn user_name(text: &str) -> String {
    text.parse().map_or_else(|_| text.to_owned(), |uid| Names::default().user(uid))
}
