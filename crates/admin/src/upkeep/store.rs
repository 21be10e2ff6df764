//! `drover store move`.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use drover_cli::common::{Console, Progress};
use drover_config::{Config, Database};
use drover_controller::authority;
use drover_store::{Existing, Location, copy, inspect, is_controlled, retire};
use drover_wire::ClusterDir;
use serde_json::{Value, json};

use crate::machine::daemons::{self, CONTROLLER};
use crate::machine::{layout, up};

/// Long enough for a standby to show itself by taking over.
const STANDBY_WAIT: Duration = Duration::from_secs(1);

/// Carries the store to where `StateStore` now says. Only the controller stops for it.
pub fn carry(dir: &ClusterDir, from: Option<&str>, console: &mut Console) -> Result<Value> {
    let file = layout::config_file(dir).filter(|_| dir.authority().exists());
    let file = file.with_context(|| format!("{} is not a controller's directory; give --dir", dir.root().display()))?;
    layout::require_owner(dir)?;
    let lock = layout::lock(dir, console)?;
    let to = Location::new(&dir.state(), &Config::load(&file)?);
    let from = match from {
        Some(url) => url.parse::<Database>().map_err(|why| anyhow!("--from: {why}"))?.into(),
        None if to.is_shared() => Location::from(&dir.state()),
        None => bail!("first set StateStore=postgres://USER@HOST/DATABASE in {}", file.display()),
    };
    ensure!(inspect(&to)?.is_none(), "{to} already holds a store; name an empty database, or move that file aside");
    let is_there = match from.file() {
        Some(file) => file.exists(),
        None => inspect(&from)?.is_some(),
    };
    ensure!(is_there, "there is no store in {from}; if it is in another database, name that with --from");

    let was_running = daemons::is_running(dir, CONTROLLER);
    daemons::stop(dir, &[CONTROLLER.to_owned()], console)?;
    if from.is_shared() {
        sleep(STANDBY_WAIT);
        ensure!(!is_controlled(&from)?, "another controller is using {from}; stop every standby, and run this again");
    }
    let unmoved = || format!("nothing was moved, and {from} is whole; the controller is stopped until `drover up`");
    let tables = Progress::new("moving the store", None).during(|| 0, || copy(&from, &to, Existing::Refuse));
    let tables = tables.with_context(unmoved)?;
    if from.is_shared() {
        let unmarked = || format!("{to} has the store, and {from} can still be used; drop that, and run `drover up`");
        retire(&from, &to).with_context(unmarked)?;
    }
    if to.is_shared() {
        authority::open(dir, &to)?;
    } else {
        authority::reclaim(dir)?;
    }
    let rows: u64 = tables.iter().map(|(_, rows)| rows).sum();
    writeln!(console, "Moved {rows} rows of {} tables to {to}, and read them back the same.", tables.len());
    if let Some(file) = from.file() {
        let kept = dir.moved_store();
        fs::rename(&file, &kept).with_context(|| format!("cannot rename {}", file.display()))?;
        writeln!(console, "The old store is kept as {}.", kept.display());
    } else {
        writeln!(console, "The old store is kept in {from}, where no controller will use it.");
    }
    drop(lock);
    if was_running {
        up::up(dir, None, console)?;
    }
    Ok(json!({ "from": from.to_string(), "to": to.to_string(), "tables": tables.len(), "rows": rows }))
}
