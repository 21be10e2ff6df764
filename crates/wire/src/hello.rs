//! The first message on every connection.

use drover_model::{Code, Failure, RELEASE};

use crate::novelties::SCHEMAS;

include!(concat!(env!("OUT_DIR"), "/drover.hello.rs"));

const PRODUCT: &str = "drover";
const OLDEST_PROTOCOL: u32 = 1;
const NEWEST_PROTOCOL: u32 = 1;
/// What this release can do. A name, once released, keeps its meaning.
const CAPABILITIES: &[&str] =
    &["batch", "steps", "policy", "restart", "boots", "hooks", "buffers", "renewal", "inspect"];

impl Hello {
    /// Far more than any hello needs, so that a stranger's first bytes cost little.
    pub const MAX_BYTES: usize = 16 << 10;

    pub fn ours() -> Self {
        let schemas = SCHEMAS.iter().filter(|name| !CAPABILITIES.contains(name));
        Self {
            product: PRODUCT.to_owned(),
            release: RELEASE.to_owned(),
            oldest_protocol: OLDEST_PROTOCOL,
            newest_protocol: NEWEST_PROTOCOL,
            capabilities: CAPABILITIES.iter().chain(schemas).map(|name| (*name).to_owned()).collect(),
        }
    }

    /// The newest protocol that this release shares with the sender.
    pub fn shared_protocol(&self) -> Result<u32, Failure> {
        if self.product != PRODUCT {
            return Err(Code::Protocol.because("the other side is not Drover; check the address and the port"));
        }
        let newest = self.newest_protocol.min(NEWEST_PROTOCOL);
        if newest < self.oldest_protocol.max(OLDEST_PROTOCOL) {
            let theirs = self.release.escape_debug();
            let detail = format!("Drover {RELEASE} and Drover {theirs} share no protocol; upgrade the older one");
            return Err(Code::Protocol.because(detail));
        }
        Ok(newest)
    }

    pub fn can(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|name| name == capability)
    }
}
