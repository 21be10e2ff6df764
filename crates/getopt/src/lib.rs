//! Reads options from a command line, a script's directives and the environment, by one table.
