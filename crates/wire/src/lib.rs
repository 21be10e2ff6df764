//! The messages between commands, agents and the controller, and where they find each other.
