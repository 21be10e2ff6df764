//! Reads options from a command line, a script's directives and the environment, by one table.
//!
//! The rules are those of glibc's `getopt_long`, which Slurm's commands use. The same table writes `--help`.

mod error;
mod help;
mod parse;
mod table;

pub use error::{Error, nearest};
pub use parse::{Given, Parsed};
pub use table::{Effect, Opt, Order, Table, Takes};
