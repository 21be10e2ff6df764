//! Decides which nodes, cores and devices a request gets. Pure: no IO, clock or threads.
//!
//! - `inventory` knows what the nodes have and what jobs hold of it.
//! - `demand` turns a request into a [`Demand`], once per shape, or says why no nodes could ever meet it.
//! - `place` finds room for a demand. It changes nothing: the caller claims the allocation, or drops it.
//! - [`step`] divides a job's allocation among its steps.

mod demand;
mod inventory;
mod node_set;
mod place;
pub mod step;

pub use demand::Demand;
pub use inventory::{Inventory, Pool};
pub use node_set::NodeSet;

/// A node's position in the slice given to [`Inventory::new`].
pub type NodeIndex = usize;

/// The one generic resource to which CPUs, memory and tasks can be tied.
const GPU: &str = "gpu";

/// A hash map for keys that no user chooses.
#[expect(clippy::disallowed_types, reason = "its hasher has no seed, so its order is the same in every run")]
pub type Lookup<K, V> = std::collections::HashMap<K, V, rustc_hash::FxBuildHasher>;
