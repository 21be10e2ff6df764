//! The cluster's authority, which is in the database if the store is, so that every controller has the same.

use std::sync::Arc;

use drover_model::{Code, Failure};
use drover_net::{Authority, NetError, Records};
use drover_store::{Location, Papers, StoreError, inspect};
use drover_wire::ClusterDir;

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
    let refuse = |detail: String| Err(Failure::into(Code::InvalidConfiguration.because(detail)));
    let (file, moved) = (Location::from(&dir.state()).file().unwrap_or_default(), dir.moved_store());
    if !location.is_shared() {
        if moved.exists() && !file.exists() {
            return refuse(format!(
                "this cluster's store was moved to PostgreSQL. Set StateStore again, or bring it back with \
                 `drover store move --from URL`, or remove {} to start with no jobs",
                moved.display()
            ));
        }
        return Authority::open(dir);
    }
    if file.exists() && inspect(location).map_err(failed)?.is_none() {
        let file = file.display();
        return refuse(format!("{location} is empty, and this cluster's jobs are in {file}; run `drover store move`"));
    }
    if moved.exists() && inspect(location).map_err(failed)?.is_none() {
        return refuse(format!(
            "{location} is empty, and this cluster's store was moved to a database. Check StateStore, or use \
             `drover store move --from URL` or `drover restore`, or remove {} to start with no jobs",
            moved.display()
        ));
    }
    let stored = Arc::new(Stored(Papers::open(location).map_err(failed)?));
    Authority::open_shared(dir, stored.clone(), |records| stored.0.found(records).map_err(failed))
}

/// Call when a store that may have come from PostgreSQL has been put in `dir`: its authority becomes files again.
pub fn reclaim(dir: &ClusterDir) -> Result<(), NetError> {
    let stored = Stored(Papers::open(&Location::from(&dir.state())).map_err(failed)?);
    Authority::reclaim(dir, &stored)?;
    stored.0.clear().map_err(failed)
}
