//! Decides which nodes, cores and devices a request gets. Pure: no IO, clock or threads.
