//! How the ranks of an MPI program find each other, without any IO.
//!
//! Each node has a [`Server`] that speaks PMI-1 and PMI-2 to its ranks. srun has the one [`Hub`], which joins the
//! nodes' barriers and those of their PMIx servers, and finds out when ranks wait for one that will never come.

mod hub;
mod mail;
mod server;
mod table;
pub mod variables;
mod world;

pub mod protocol {
    include!(concat!(env!("OUT_DIR"), "/drover.pmi.rs"));

    impl Failure {
        pub fn new(cause: impl ToString, remedy: impl ToString) -> Self {
            Self { cause: cause.to_string(), remedy: remedy.to_string() }
        }
    }
}

pub use hub::{Hub, HubEffect, Verdict};
pub use mail::{Inbox, MAX_EXCHANGE_BYTES, Malformed, encode};
pub use server::{ClientId, Effect, Server};
pub use world::{Place, World};
