//! The first message on every connection.

use drover_model::{Code, Failure, RELEASE};

include!(concat!(env!("OUT_DIR"), "/drover.hello.rs"));

const PRODUCT: &str = "drover";
const OLDEST_PROTOCOL: u32 = 1;
const NEWEST_PROTOCOL: u32 = 1;
/// What this release can do. A name, once released, keeps its meaning.
const CAPABILITIES: [&str; 3] = ["batch", "steps", "policy"];

impl Hello {
    /// Far more than any hello needs, so that a stranger's first bytes cost little.
    pub const MAX_BYTES: usize = 16 << 10;

    pub fn ours() -> Self {
        Self {
            product: PRODUCT.to_owned(),
            release: RELEASE.to_owned(),
            oldest_protocol: OLDEST_PROTOCOL,
            newest_protocol: NEWEST_PROTOCOL,
            capabilities: CAPABILITIES.map(str::to_owned).into(),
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
