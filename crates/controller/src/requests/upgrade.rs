//! What `drover upgrade` and `drover backup` ask of the controller.

use std::fs;

use drover_model::{Code, Failure};
use drover_store::{Existing, Location};
use drover_sys::successor;
use drover_wire::command::{Agents, Empty, Names, Reply, Restart, reply};
use tracing::info;

use super::Call;
use crate::shared::off_loop;

impl Call<'_> {
    pub(super) fn agents(&self) -> Result<Reply, Failure> {
        self.require_admin("list the agents")?;
        Ok(reply::Body::Agents(Agents { agents: self.shared.agents.list() }).into())
    }

    pub(super) async fn restart(&self, Restart { node, release }: Restart) -> Result<Reply, Failure> {
        self.require_admin("restart a daemon")?;
        let daemon = if node.is_empty() { "the controller" } else { &node };
        info!("{} asks {daemon:?} to become Drover {release:?}", self.caller.user_name);
        if node.is_empty() {
            let link = self.shared.dir.bin().join("drover");
            off_loop(move || successor::appoint(&link, &release).map_err(|why| Code::Other.because(why))).await?;
        } else {
            self.shared.agents.restart(&node, release).await?;
        }
        Ok(reply::Body::Done(Empty {}).into())
    }

    /// There is one copy at a time, in a folder that only the controller's user can enter.
    pub(super) async fn snapshot(&self) -> Result<Reply, Failure> {
        self.require_admin("copy the store")?;
        self.read(|shared, _| {
            let folder = shared.dir.state().join("snapshot");
            drop(fs::remove_dir_all(&folder));
            drover_store::copy(&shared.post.location, &Location::from(folder.as_path()), Existing::Refuse)?;
            Ok(reply::Body::Lines(Names { names: vec![folder.to_string_lossy().into_owned()] }).into())
        })
        .await
    }
}
