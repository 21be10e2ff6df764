//! A node's side of renewing its certificate. The controller says whether it is time, so the node's clock does not matter.

use std::time::Duration;

use drover_wire::agent::{Open, open};
use drover_wire::join::Answer;

use crate::join::MAX_BYTES;
use crate::{Credentials, NetError, tls};

/// In the hello of a release that renews certificates.
pub(crate) const CAPABILITY: &str = "renewal";

impl Credentials {
    /// How long ago the certificate was written; absent if the clock has gone back since.
    pub fn age(&self) -> Option<Duration> {
        self.folder.certificate_age()
    }

    /// Gets a new key and certificate if they are due, and says whether it did. Open connections are not touched.
    pub async fn renew(&self) -> Result<bool, NetError> {
        let is_renewed = self.ask_for_certificate().await?;
        if is_renewed {
            // To ask with the new one strikes the old one off the roll.
            self.ask_for_certificate().await?;
        }
        Ok(is_renewed)
    }

    async fn ask_for_certificate(&self) -> Result<bool, NetError> {
        let (mut connection, hello) = self.connect().await?;
        if !hello.can(CAPABILITY) {
            return Ok(false);
        }
        let key = tls::new_key()?;
        let open = Open { purpose: Some(open::Purpose::Renew(key.public_key_raw().to_vec())) };
        let answer: Answer = tls::in_time(async {
            connection.writer.send(&open).await?;
            Ok(connection.reader.read(MAX_BYTES).await?)
        })
        .await?;
        if let Some(refusal) = answer.refusal {
            return Err(refusal.into());
        }
        if answer.certificate.is_empty() {
            return Ok(false);
        }
        self.folder.write_renewed(&key, &answer.certificate)?;
        self.holder.replace(self.folder.certificate()?, key.into()).map(|()| true)
    }
}
