//! Telling a request that opens a stream from one for the controller.

use drover_model::{Code, Failure, RELEASE};
use prost::Message;

use crate::Hello;
use crate::command::Need;
use crate::stream::Open;

/// The fields of a `Request` that a stream uses.
#[derive(Clone, PartialEq, Message)]
struct Head {
    #[prost(message, repeated, tag = "2")]
    needs: Vec<Need>,
    #[prost(message, optional, tag = "100")]
    stream: Option<Open>,
}

pub struct Opening {
    pub open: Open,
    needs: Vec<Need>,
}

impl Opening {
    /// What an encoded `Request` opens, if anything.
    pub fn in_request(request: &[u8]) -> Option<Self> {
        let head = Head::decode(request).ok()?;
        Some(Self { open: head.stream?, needs: head.needs })
    }

    /// For the node that is to serve it. A relay need not understand it.
    pub fn understood(self) -> Result<Open, Failure> {
        let unmet = self.needs.iter().find(|need| !Hello::ours().can(&need.capability)).map(|need| &*need.option);
        let Some(option) = unmet.or(self.open.purpose.is_none().then_some("this request")) else {
            return Ok(self.open);
        };
        let (node, option) = (self.open.node.escape_debug(), option.escape_debug());
        Err(Code::Protocol.because(format!("{node} runs Drover {RELEASE}, which cannot honour {option}; upgrade it")))
    }
}
