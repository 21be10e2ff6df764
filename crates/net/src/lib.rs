//! How daemons reach and recognise each other: the cluster's authority, mutual TLS, frames, and joining.

mod authority;
mod connection;
mod credentials;
mod error;
mod files;
mod gate;
mod holder;
mod join;
mod listener;
mod records;
mod relay;
mod renewal;
mod role;
mod roll;
mod standby;
mod tls;
mod tokens;

pub use authority::Authority;
pub use connection::{Connection, FrameReader, FrameWriter};
pub use credentials::Credentials;
pub use error::NetError;
pub use gate::{Arrival, Gate};
pub use join::{Terms, join};
pub use listener::{listen, loopback_address};
pub use records::Records;
pub use relay::{Door, Relay, Visitor};
pub use role::Member;
pub use roll::Lifetime;
pub use standby::Porter;
pub use tls::host_and_port;
