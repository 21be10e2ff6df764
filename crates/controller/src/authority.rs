//! The cluster's authority, which is in the database if the store is, so that every controller has the same.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::Arc;

use drover_model::{Code, Failure};
use drover_net::{Authority, NetError, Records};
use drover_store::{Location, Papers, Store, StoreError, Term};
use drover_wire::ClusterDir;
use tracing::warn;

struct Stored(Papers);

impl Records for Stored {
    fn get(&self, name: &str) -> Result<Option<Vec<u8>>, NetError> {
        self.0.get(name).map_err(failed)
    }

    fn put(&self, name: &str, content: &[u8]) -> Result<(), NetError> {
        self.0.put(name, content).map_err(failed)
    }

    fn remove(&self, name: &str) -> Result<(), NetError> {
        self.0.remove(name).map_err(failed)
    }

    fn list(&self, prefix: &str) -> Result<Vec<String>, NetError> {
        self.0.names(prefix).map_err(failed)
    }
}

fn failed(error: StoreError) -> NetError {
    NetError::Records(error.into())
}

/// Refuses if the cluster's jobs are not at `location`, where it would start afresh and give their ids out again.
pub fn open(dir: &ClusterDir, location: &Location) -> Result<Authority, NetError> {
    open_with_papers(dir, location).map(|(authority, _)| authority)
}

/// Opens the authority, and then the store. Like the store, the roll takes no change after this term has ended.
pub fn open_with_store(
    dir: &ClusterDir,
    location: &Location,
    term: Option<Term>,
) -> anyhow::Result<(Authority, Store)> {
    let (authority, stored) = open_with_papers(dir, location)?;
    let store = Store::open_for(location.clone(), term)?;
    if let Some(stored) = stored {
        stored.0.fence(&store);
        note_database(dir, location);
    }
    Ok((authority, store))
}

fn open_with_papers(dir: &ClusterDir, location: &Location) -> Result<(Authority, Option<Arc<Stored>>), NetError> {
    let file = Location::from(&dir.state()).file().unwrap_or_default();
    if !location.is_shared() {
        refuse_if_left(dir, &file, "StateStore names none")?;
        return Ok((Authority::open(dir)?, None));
    }
    let stored = Arc::new(Stored(Papers::open(location).map_err(failed)?));
    let has_store = stored.0.has_store().map_err(failed)?;
    if !has_store {
        refuse_if_left(dir, &file, &format!("{location} is empty"))?;
        if file.exists() {
            let detail = format!("{location} is empty, and this cluster's jobs are in {}", file.display());
            return Err(Code::InvalidConfiguration.because(detail + "; run `drover store move`").into());
        }
    }
    let authority = Authority::open_shared(dir, stored.clone(), |records| stored.0.found(records).map_err(failed))?;
    if has_store {
        note_database(dir, location);
    }
    Ok((authority, Some(stored)))
}

/// Fails if `dir` shows that the store is in a database. `file` is where SQLite would have it.
fn refuse_if_left(dir: &ClusterDir, file: &Path, mistake: &str) -> Result<(), Failure> {
    let (note, moved) = (dir.database_note(), dir.moved_store());
    let signs = [note.exists().then_some(&note), (moved.exists() && !file.exists()).then_some(&moved)];
    let signs: Vec<String> = signs.into_iter().flatten().map(|path| path.display().to_string()).collect();
    if signs.is_empty() {
        return Ok(());
    }
    let place = fs::read_to_string(&note).unwrap_or_else(|_| "PostgreSQL".to_owned());
    Err(Code::InvalidConfiguration.because(format!(
        "this cluster's jobs are in a database ({}), and {mistake}. Set StateStore as it was, or use \
         `drover store move --from URL` or `drover restore`, or remove {} to start without those jobs",
        place.trim(),
        signs.join(" and ")
    )))
}

/// The note only guards against a mistake, so a full disk here must not keep a standby from taking over.
fn note_database(dir: &ClusterDir, location: &Location) {
    let (note, text) = (dir.database_note(), format!("{location}\n"));
    if fs::read_to_string(&note).is_ok_and(|old| old == text) {
        return;
    }
    let made = DirBuilder::new().recursive(true).mode(0o700).create(dir.state());
    if let Err(error) = made.and_then(|()| fs::write(&note, text)) {
        warn!("cannot write {}: {error}", note.display());
    }
}

/// Call when a store that may have come from PostgreSQL has been put in `dir`: its authority becomes files again.
pub fn reclaim(dir: &ClusterDir) -> Result<(), NetError> {
    let stored = Stored(Papers::open(&Location::from(&dir.state())).map_err(failed)?);
    Authority::reclaim(dir, &stored)?;
    stored.0.clear().map_err(failed)?;
    let note = dir.database_note();
    if note.exists() { Ok(fs::remove_file(note)?) } else { Ok(()) }
}
