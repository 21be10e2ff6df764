//! The vocabulary that every other crate shares: jobs, nodes, partitions, times and sizes.
