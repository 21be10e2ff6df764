//! Signing a caller in to the dashboard, and the figures that only it asks for.

use drover_config::Dashboard as Settings;
use drover_model::{Code, Failure};
use drover_wire::command::{DashboardLink, Reply, TrendQuery, reply};
use tracing::info;

use super::{Call, tokens, with_reader};
use crate::shared::now;

/// The server, which the program supplies, since it is made of the commands' parts and not of the controller's.
pub trait Dashboard: Send + Sync {
    /// `token` gives the user's token for so many seconds.
    fn sign_in(
        &self,
        settings: &Settings,
        uid: u32,
        token: &dyn Fn(u32) -> Result<String, Failure>,
    ) -> Result<DashboardLink, Failure>;

    /// The configuration has been read again.
    fn adopt(&self, settings: &Settings);
}

impl Call<'_> {
    pub(super) async fn open_dashboard(self) -> Result<Reply, Failure> {
        self.read(|shared, caller| {
            let token = |seconds| tokens::issue(shared, caller, &caller.user_name, seconds);
            let absent = || Code::NotSupported.because("this controller was built without a dashboard");
            let dashboard = shared.post.dashboard.as_ref().ok_or_else(absent)?;
            let link = dashboard.sign_in(&shared.view().config().dashboard, caller.identity.uid, &token)?;
            info!("{} got a link to the dashboard on {}", caller.user_name, link.address);
            Ok(reply::Body::DashboardLink(link).into())
        })
        .await
    }

    pub(super) async fn trends(self, query: TrendQuery) -> Result<Reply, Failure> {
        self.read(move |shared, caller| {
            let trends =
                with_reader(shared, |reader| crate::trends::trends(&shared.view(), reader, caller, query, now()));
            Ok(reply::Body::Trends(trends?).into())
        })
        .await
    }
}
