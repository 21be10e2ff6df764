//! The messages between commands, agents and the controller, and where they find each other.

pub mod channel;
mod directory;
mod factors;
pub mod frame;
mod heartbeat;
mod hello;
pub mod novelties;
mod opening;
mod pages;
mod plain_page;
mod progress;
mod socket_path;
mod splice;

pub mod command {
    #![allow(clippy::large_enum_variant, reason = "generated, and each message is moved once")]
    include!(concat!(env!("OUT_DIR"), "/drover.command.rs"));
}

pub mod agent {
    #![allow(clippy::large_enum_variant, reason = "generated, and each message is moved once")]
    include!(concat!(env!("OUT_DIR"), "/drover.agent.rs"));
}

pub mod buffers {
    /// An agent that has been without its controller for this long stops its stages.
    pub const OUT_OF_TOUCH_SECONDS: i64 = 60;

    include!(concat!(env!("OUT_DIR"), "/drover.buffers.rs"));
}

pub mod inspect {
    pub const MAX_CHUNK_BYTES: u32 = 256 << 10;
    pub const MAX_POINTS: u32 = 240;

    include!(concat!(env!("OUT_DIR"), "/drover.inspect.rs"));
}

pub mod join {
    include!(concat!(env!("OUT_DIR"), "/drover.join.rs"));
}

pub mod stream {
    #![allow(clippy::large_enum_variant, reason = "generated, and each message is moved once")]
    include!(concat!(env!("OUT_DIR"), "/drover.stream.rs"));
}

pub use directory::ClusterDir;
pub use hello::Hello;
pub use opening::Opening;
pub use pages::{JobPager, PAGE_BYTES};
pub use plain_page::PlainPage;
pub use socket_path::with_socket_path;
