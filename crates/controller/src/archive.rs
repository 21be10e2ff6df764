//! Archiving and purging old jobs, in small steps between the commits.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use drover_model::{ArchivedJob, Failure};
use drover_store::{Store, StoreError};
use tokio::sync::oneshot;
use tracing::{info, warn};

use crate::owner::Input;
use crate::shared::{Shared, now, stopping};

const INTERVAL: Duration = Duration::from_secs(3600);

/// Applies PurgeJobAfter at the start, and then hourly.
pub async fn keep_tidy(shared: Arc<Shared>) {
    loop {
        let settings = shared.view().config().archive.clone();
        if let Some(age) = settings.purge_after_seconds {
            match purge(&shared, age, settings.archives_jobs).await {
                Ok((0, _)) => {}
                Ok((count, file)) => info!("{count} old jobs were purged; archive: {file:?}"),
                Err(failure) => warn!("old jobs were not purged: {failure}"),
            }
        }
        tokio::time::sleep(INTERVAL).await;
    }
}

/// Returns how many jobs went, and the file that has them.
pub async fn purge(shared: &Shared, age_seconds: i64, archives: bool) -> Result<(usize, Option<PathBuf>), Failure> {
    let config = shared.view().config().clone();
    let folder = config.archive.folder.clone().map_or_else(|| shared.dir.state().join("archive"), PathBuf::from);
    let day = jiff::Timestamp::from_second(now()).unwrap_or_default().strftime("%F");
    let file = archives.then(|| folder.join(format!("{}_job_archive_{day}", config.cluster_name)));
    // The queue may yet requeue a job that it still has.
    let before = now().saturating_sub(age_seconds.max(i64::from(config.min_job_age) + 1));
    let mut total = 0;
    loop {
        let path = file.clone();
        match with_store(shared, move |store| store.purge(before, path.as_deref())).await? {
            0 => break,
            count => total += count,
        }
    }
    while total > 0 && with_store(shared, Store::sweep).await? {}
    Ok((total, file))
}

pub async fn load(shared: &Shared, jobs: Vec<ArchivedJob>) -> Result<usize, Failure> {
    with_store(shared, move |store| store.unarchive(jobs)).await
}

async fn with_store<T: Send + 'static>(
    shared: &Shared,
    work: impl FnOnce(&mut Store) -> Result<T, StoreError> + Send + 'static,
) -> Result<T, Failure> {
    let (done, result) = oneshot::channel();
    shared.tell(Input::Chore(Box::new(|store| drop(done.send(work(store)))))).await;
    Ok(result.await.map_err(|_| stopping())??)
}
