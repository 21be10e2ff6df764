//! What `drover upgrade` and `drover backup` ask of the controller.

use drover_model::{Code, Failure};
use drover_sys::successor;
use drover_wire::command::{Agents, Empty, Reply, Restart, reply};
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
}
