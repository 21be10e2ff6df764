//! How a command finds its cluster and talks to it. Blocking, so that commands start fast.
