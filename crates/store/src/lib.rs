//! Keeps the queue and the accounts on disk, in one transaction.
