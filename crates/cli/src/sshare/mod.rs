//! `sshare`: each association's shares, usage and fair-share factor.

mod fields;
mod json;
mod options;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::ffi::OsString;
use std::process::ExitCode;

use drover_client::Client;
use drover_wire::command::SharePage;

use self::fields::Row;
pub use self::json::shares as document;
use self::options::Options;
use crate::common::{Console, Error, Result, check_clusters, run};
use crate::report_table::ReportTable;

const LOAD_ERROR: &str = "Couldn't get shares from controller";

pub fn main(words: Vec<OsString>) -> ExitCode {
    run("sshare", |console| {
        let options = Options::read(words, console)?;
        let client = Client::find().map_err(|failure| Error::during(LOAD_ERROR, failure).bare())?;
        options.clusters.as_ref().map(|wanted| check_clusters(&client, wanted)).transpose()?;
        if options.is_verbose {
            console.note(format_args!("asking the cluster in {}", client.directory().root().display()));
        }
        let listing = client.shares(options.query.clone()).map_err(|it| Error::during(LOAD_ERROR, it).bare())?;
        print(&listing, &options, console)
    })
}

fn print(listing: &SharePage, options: &Options, console: &mut Console) -> Result {
    let shares = listing.shares.iter().filter(|share| !options.only_users || !share.user.is_empty());
    if let Some(style) = options.structured {
        style.print_value(console, "shares", document(shares, listing), &listing.cluster);
        return Ok(());
    }
    let (columns, values): (Vec<_>, Vec<_>) =
        fields::choose(&options.format(listing.is_fair_tree))?.into_iter().unzip();
    let mut table = ReportTable::new(options.style.clone(), columns);
    if options.clusters.is_some() {
        writeln!(console, "CLUSTER: {}", listing.cluster);
    }
    if !options.omits_header {
        console.put(table.heading());
    }
    // A line is indented beneath those of its ancestors that are shown.
    let mut depths = HashMap::new();
    for share in shares {
        let depth = depths.get(&share.parent).map_or(0, |depth| depth + 1);
        depths.insert(share.id, depth);
        console.put(table.row(values.iter().map(|value| value(&Row { share, depth, listing }).into())));
    }
    Ok(())
}
