//! The store's whole suite again, on a real PostgreSQL, and what only PostgreSQL has.

#[path = "postgres/lease.rs"]
mod lease;
#[path = "store/main.rs"]
mod suite;
