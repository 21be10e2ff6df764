//! `sacctmgr archive`.

use drover_model::{Code, Failure};
use drover_wire::command::{Acted, ArchivePage, Names, PurgeJobs, Reply, reply};

use super::Call;
use crate::archive;

impl Call<'_> {
    pub(super) async fn purge_jobs(&self, purge: PurgeJobs) -> Result<Reply, Failure> {
        self.check_archivist()?;
        let settings = self.shared.view().config().archive.clone();
        let age = purge.age_seconds.or(settings.purge_after_seconds);
        let age = age.ok_or_else(|| Code::Other.because("say how old the jobs must be, with PurgeJobAfter="))?;
        let (count, file) = archive::purge(self.shared, age, purge.archives || settings.archives_jobs).await?;
        let place = file.filter(|_| count > 0).map(|file| format!(", and archived in {}", file.display()));
        Ok(reply::Body::Lines(Names { names: vec![format!("{count} jobs purged{}", place.unwrap_or_default())] })
            .into())
    }

    pub(super) async fn load_archive(&self, page: ArchivePage) -> Result<Reply, Failure> {
        self.check_archivist()?;
        let changed = archive::load(self.shared, page.jobs).await? as u32;
        Ok(reply::Body::Acted(Acted { changed, ..Acted::default() }).into())
    }

    fn check_archivist(&self) -> Result<(), Failure> {
        if self.caller.is_admin {
            Ok(())
        } else {
            Err(Code::AccessDenied.because("only an administrator may purge or load records"))
        }
    }
}
