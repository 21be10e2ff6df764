//! Replays a workload through the real `control`, with a made-up clock and nodes that only keep time.

mod figures;
mod replay;
pub mod swf;
mod workload;

pub use figures::Figures;
pub use replay::replay;
pub use workload::Arrival;
