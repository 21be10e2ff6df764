//! The node daemon: sockets and processes around `node`.
