//! The controller daemon: sockets, clock and disk around `control`.
