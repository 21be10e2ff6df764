//! Certificates, mutual TLS and framed connections between daemons.
